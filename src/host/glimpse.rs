//! Reads a little from the first bytes of a line that is too long to parse.
//!
//! Inside a JSON string a quote is escaped, so text can never pose as one of these keys.

use memchr::memmem::Finder;

/// What follows each key that `key` finds. The needle includes the key's quotes and its colon.
pub fn after<'a>(key: &'a Finder, bytes: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    key.find_iter(bytes)
        .map(|at| bytes[at + key.needle().len()..].trim_ascii_start())
}

/// The names under each such key, in order and at any depth.
pub fn names<'a>(key: &'a Finder, bytes: &'a [u8]) -> impl Iterator<Item = &'a str> {
    after(key, bytes).filter_map(|rest| {
        let rest = rest.strip_prefix(b"\"")?;
        std::str::from_utf8(&rest[..memchr::memchr(b'"', rest)?]).ok()
    })
}
