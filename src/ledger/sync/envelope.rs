//! The form of every file in the sync folder: a few plain bytes, and then JSON lines that are
//! encrypted and authenticated with XChaCha20-Poly1305. No I/O.

use std::fmt;
use std::str::FromStr;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const MAGIC: [u8; 4] = [0x89, 0xc1, 0x1e, 0xd6];
const FORMAT: u8 = 1;
/// After the magic and the format come the key's sign, the length of the rest, and the nonce.
const SIGN: std::ops::Range<usize> = 5..13;
const LENGTH: std::ops::Range<usize> = 13..17;
const NONCE: std::ops::Range<usize> = 17..41;
const TAG_BYTES: usize = 16;
const MAX_RECORD_BYTES: usize = 1 << 20;
pub const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Key(#[serde(with = "hex")] pub [u8; 32]);

/// Why a file is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("is cut short")]
    CutShort,
    #[error("was altered")]
    Altered,
    #[error("was made with another key")]
    OtherKey,
    #[error("has a newer format than this release reads")]
    Newer,
    #[error("holds a record of more than 1 MiB")]
    LongRecord,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.replace(|c: char| c.is_whitespace() || "-\"'".contains(c), "");
        hex::FromHex::from_hex(&digits).map(Self).map_err(|_| {
            Error::invalid(
                format!(
                    "that is no key: a key is 64 hexadecimal digits, and this has {} characters",
                    digits.chars().count()
                ),
                "`ledger sync key` shows it on the other machine.",
            )
        })
    }
}

impl Key {
    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&blake3::derive_key("context-ledger sync cipher", &self.0).into())
    }

    /// It tells another key from damage.
    fn sign(&self) -> [u8; 32] {
        blake3::derive_key("context-ledger sync sign", &self.0)
    }

    /// `place` names the file's folder, so that it opens in no other.
    pub fn seal(&self, lines: &[u8], place: &str, nonce: [u8; 24]) -> Vec<u8> {
        let length = ((lines.len() + TAG_BYTES) as u32).to_le_bytes();
        let mut file = [
            &MAGIC[..],
            &[FORMAT],
            &self.sign()[..SIGN.len()],
            &length,
            &nonce,
        ]
        .concat();
        let aad = &[&file, place.as_bytes()].concat();
        let sealed = self
            .cipher()
            .encrypt(&nonce.into(), Payload { msg: lines, aad });
        file.extend(sealed.expect("the cipher takes 256 GiB"));
        file
    }

    pub fn open(&self, file: &[u8], place: &str) -> Result<Vec<u8>, Refusal> {
        if file.iter().zip(MAGIC).any(|(own, wanted)| *own != wanted) {
            return Err(Refusal::Altered);
        }
        if file.get(MAGIC.len()) > Some(&FORMAT) {
            return Err(Refusal::Newer);
        }
        let (start, msg) = file.split_at_checked(NONCE.end).ok_or(Refusal::CutShort)?;
        if start[SIGN] != self.sign()[..SIGN.len()] {
            return Err(Refusal::OtherKey);
        }
        let length = start[LENGTH].try_into().map_or(0, u32::from_le_bytes);
        if msg.len() < length as usize {
            return Err(Refusal::CutShort);
        }
        let nonce: [u8; 24] = start[NONCE].try_into().unwrap_or_default();
        let aad = &[start, place.as_bytes()].concat();
        let opened = self.cipher().decrypt(&nonce.into(), Payload { msg, aad });
        opened.map_err(|_| Refusal::Altered)
    }
}

pub fn add_line(lines: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(&mut *lines, value).expect("a record holds only text and numbers");
    lines.push(b'\n');
}

/// The first line, and the others. What the key vouches for and we cannot read is a later release's.
pub fn parse<F: DeserializeOwned, R: DeserializeOwned>(
    lines: &[u8],
) -> Result<(F, Vec<R>), Refusal> {
    fn one<T: DeserializeOwned>(line: &[u8]) -> Result<T, Refusal> {
        if line.len() > MAX_RECORD_BYTES {
            return Err(Refusal::LongRecord);
        }
        serde_json::from_slice(line).map_err(|_| Refusal::Newer)
    }
    let mut lines = lines.split_inclusive(|&byte| byte == b'\n');
    let first = one(lines.next().unwrap_or_default())?;
    Ok((first, lines.map(one).collect::<Result<_, _>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_and_no_changed_byte_goes_unnoticed() {
        let key = Key([1; 32]);
        let file = key.seal(b"1\n2\n", "here", [2; 24]);
        assert_eq!(parse(&key.open(&file, "here").unwrap()), Ok((1, vec![2])));
        assert_eq!(key.open(&file, "there"), Err(Refusal::Altered));
        assert_eq!(Key([3; 32]).open(&file, "here"), Err(Refusal::OtherKey));
        for at in 0..file.len() {
            assert_eq!(key.open(&file[..at], "here"), Err(Refusal::CutShort));
            let mut changed = file.clone();
            changed[at] ^= 1;
            assert!(key.open(&changed, "here").is_err(), "{at}");
        }
    }

    #[test]
    fn a_record_past_the_limit_refuses_its_file() {
        let lines = format!("1\n\"{}\"\n", "a".repeat(MAX_RECORD_BYTES));
        assert_eq!(
            parse::<u8, String>(lines.as_bytes()),
            Err(Refusal::LongRecord)
        );
    }
}
