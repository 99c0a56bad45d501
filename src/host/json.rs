//! A forgiving, borrowed view of the JSON that hosts write.
//!
//! Their formats are not stable, so a field of the wrong type reads as absent instead of failing
//! the record. Strings are decoded only when asked for, which keeps tool output out of memory.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// The most bytes in a hook's payload or in one line of a transcript.
pub const MAX_RECORD_BYTES: usize = 64 << 20;
/// The deepest nesting in a record.
const MAX_DEPTH: usize = 128;
/// The most objects and fields, together, that are taken from one array. Each costs many times its
/// text.
const MAX_LISTED: usize = 50_000;
/// No count comes near this. A larger one reads as absent, so that sums and percents cannot
/// overflow.
const MAX_NUMBER: u64 = 1 << 48;

/// Why bytes are not a record. It never quotes them, so it is safe to log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("it is longer than 64 MiB")]
    TooLong,
    #[error("it is nested more than 128 deep")]
    TooDeep,
    #[error("it is not a JSON object")]
    NotAnObject,
}

/// The bytes of a record as text: a BOM and NUL padding go, and invalid UTF-8 becomes U+FFFD.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    let start = bytes
        .iter()
        .position(|&byte| byte != 0)
        .unwrap_or(bytes.len());
    let bytes = &bytes[start..];
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    // The strict check is several times faster, and nearly always passes.
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// [`lossy`] that lets go of the bytes, so that a long record is never held twice.
pub fn into_lossy(bytes: Cow<'_, [u8]>) -> Cow<'_, str> {
    match bytes {
        Cow::Borrowed(bytes) => lossy(bytes),
        Cow::Owned(bytes) if bytes.starts_with(b"{") => String::from_utf8(bytes)
            .unwrap_or_else(|odd| lossy(odd.as_bytes()).into_owned())
            .into(),
        Cow::Owned(bytes) => lossy(&bytes).into_owned().into(),
    }
}

/// A whole document, in which a lone surrogate costs one character as it does in an [`Object`].
pub fn to_value(text: &str) -> Result<serde_json::Value, Malformed> {
    fn decode(value: Value) -> serde_json::Value {
        match value.0.as_bytes().first() {
            Some(b'"') => value.text().into(),
            Some(b'[') => value.items().map(decode).collect(),
            Some(b'{') => value
                .object()
                .0
                .into_iter()
                .map(|(key, field)| (unescape(key), decode(field)))
                .collect(),
            _ => serde_json::from_str(value.0).unwrap_or_default(),
        }
    }
    if is_too_deep(text.as_bytes()) {
        return Err(Malformed::TooDeep);
    }
    let whole: &RawValue = serde_json::from_str(text).map_err(|_| Malformed::NotAnObject)?;
    Ok(decode(Value(whole.get())))
}

/// A JSON object whose values are not yet decoded.
#[derive(Clone, Debug, Default)]
pub struct Object<'a>(Vec<(&'a str, Value<'a>)>);

/// One value as it stands in the source. An absent one is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Value<'a>(&'a str);

impl<'a> Object<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Malformed> {
        if is_too_deep(text.as_bytes()) {
            return Err(Malformed::TooDeep);
        }
        serde_json::from_str(text).map_err(|_| Malformed::NotAnObject)
    }

    pub fn get(&self, key: &str) -> Value<'a> {
        self.0
            .iter()
            .find(|(name, _)| *name == key)
            .map(|(_, value)| *value)
            .unwrap_or_default()
    }

    /// Whether the key is there with a value other than `null`.
    pub fn has(&self, key: &str) -> bool {
        !matches!(self.get(key).0, "" | "null")
    }

    /// Whether the key is there, with `null`.
    pub fn is_null(&self, key: &str) -> bool {
        self.get(key).0 == "null"
    }

    pub fn first_key(&self) -> Option<&'a str> {
        Some(self.0.first()?.0)
    }

    /// Whether any string in it, at any depth, has several words.
    pub fn holds_words(&self) -> bool {
        self.0.iter().any(|(_, value)| value.holds_words())
    }

    /// A string that is compared with known names. Escapes are left as they are.
    pub fn name(&self, key: &str) -> Option<&'a str> {
        self.get(key).raw_string()
    }

    /// A decoded string that is not empty.
    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).text().filter(|text| !text.is_empty())
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        let number = self.get(key).0;
        number
            .parse()
            .ok()
            .or_else(|| self.fraction(key).filter(|n| *n >= 0.0).map(|n| n as u64))
            .filter(|&n| n <= MAX_NUMBER)
    }

    pub fn fraction(&self, key: &str) -> Option<f64> {
        self.get(key).0.parse().ok()
    }

    /// Whether a flag is set. Anything but `false` and `null` counts, because flags mark the
    /// records that must not be trusted.
    pub fn flag(&self, key: &str) -> bool {
        self.has(key) && self.get(key).0 != "false"
    }

    /// The object under `key`, or an empty one.
    pub fn object(&self, key: &str) -> Self {
        self.get(key).object()
    }

    /// The objects in the array under `key`. An array past [`MAX_LISTED`] reads as absent, since
    /// the items that were left out could be those that make it untrusted.
    pub fn objects(&self, key: &str) -> Vec<Self> {
        let array = self.get(key).0;
        if !array.starts_with('[') {
            return Vec::new();
        }
        let all_objects = serde_json::Deserializer::from_str(array).deserialize_seq(Objects);
        all_objects
            .ok()
            .or_else(|| listed(self.get(key).items().map(Value::object)))
            .unwrap_or_default()
    }
}

fn listed<'a>(objects: impl Iterator<Item = Object<'a>>) -> Option<Vec<Object<'a>>> {
    /// A list as short as nearly all are is not worth trimming.
    const ROOMY: usize = 256;
    let mut size = 0;
    let admit = |mut object: Object<'a>| {
        size += 1 + object.0.len();
        if size > ROOMY {
            object.0.shrink_to_fit();
        }
        (size <= MAX_LISTED).then_some(object)
    };
    objects.map(admit).collect()
}

/// Reads an array of nothing but objects in one pass.
struct Objects;

impl<'de> Visitor<'de> for Objects {
    type Value = Vec<Object<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a short array of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut failure = None;
        let objects = listed(std::iter::from_fn(|| {
            items
                .next_element()
                .map_err(|error| failure = Some(error))
                .ok()?
        }));
        failure.map_or_else(
            || objects.ok_or_else(|| serde::de::Error::custom("too many items")),
            Err,
        )
    }
}

impl<'a> Value<'a> {
    fn raw_string(self) -> Option<&'a str> {
        self.0.strip_prefix('"')?.strip_suffix('"')
    }

    fn holds_words(self) -> bool {
        match self.text() {
            Some(text) => text
                .trim()
                .contains(|c: char| c.is_whitespace() || !c.is_ascii()),
            None => self.object().holds_words() || self.items().any(Self::holds_words),
        }
    }

    pub fn text(self) -> Option<String> {
        self.raw_string().map(unescape)
    }

    pub fn object(self) -> Object<'a> {
        if self.0.starts_with('{') {
            serde_json::from_str(self.0).unwrap_or_default()
        } else {
            Object::default()
        }
    }

    /// The items of an array, one at a time.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut rest = self.0.strip_prefix('[');
        std::iter::from_fn(move || {
            let text = rest?.trim_ascii_start();
            let item = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(text))
                .ok()?
                .get();
            rest = text[item.len()..].trim_ascii_start().strip_prefix(',');
            Some(Self(item))
        })
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// No record that we know has this many fields; the bound keeps memory flat.
        const MAX_FIELDS: usize = 1024;
        struct Fields;

        impl<'de> Visitor<'de> for Fields {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut fields = Vec::with_capacity(16);
                while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                    if fields.len() == MAX_FIELDS {
                        return Err(serde::de::Error::custom("too many fields"));
                    }
                    fields.push((
                        Value(key.get()).raw_string().unwrap_or_default(),
                        Value(value.get()),
                    ));
                }
                Ok(Object(fields))
            }
        }

        deserializer.deserialize_map(Fields)
    }
}

/// serde_json skips values without counting their depth, so the limit is checked here.
fn is_too_deep(json: &[u8]) -> bool {
    if memchr::memchr2_iter(b'[', b'{', json)
        .nth(MAX_DEPTH)
        .is_none()
    {
        return false;
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    json.iter().any(|&byte| {
        match (in_string, byte) {
            _ if escaped => escaped = false,
            (true, b'\\') => escaped = true,
            (_, b'"') => in_string = !in_string,
            (false, b'[' | b'{') => depth += 1,
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    })
}

/// Decodes a string that serde_json has checked. Its own decoder refuses a lone surrogate, which
/// JavaScript hosts write when they cut an emoji in half, and holds a long string twice.
fn unescape(mut raw: &str) -> String {
    let mut text = String::with_capacity(raw.len());
    while let Some(slash) = memchr::memchr(b'\\', raw.as_bytes()) {
        text.push_str(&raw[..slash]);
        raw = &raw[slash..];
        let mut units = Vec::new();
        while let Some(unit) = raw
            .strip_prefix("\\u")
            .and_then(|hex| u16::from_str_radix(hex.get(..4)?, 16).ok())
        {
            units.push(unit);
            raw = &raw[6..];
        }
        if units.is_empty() {
            text.push(match raw.as_bytes().get(1) {
                Some(b'n') => '\n',
                Some(b't') => '\t',
                Some(b'r') => '\r',
                Some(b'b') => '\u{8}',
                Some(b'f') => '\u{c}',
                Some(&other) => char::from(other),
                None => break,
            });
            raw = raw.get(2..).unwrap_or_default();
        }
        text.extend(char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
    }
    text.push_str(raw);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_surrogate_costs_one_character() {
        let record = Object::parse(r#"{"t":"a\ud83d \ud83d\ude00\n\"\\u0041\/","n":5}"#).unwrap();
        assert_eq!(record.text("t").unwrap(), "a\u{fffd} 😀\n\"\\u0041/");
        assert_eq!(record.number("n"), Some(5));
    }

    #[test]
    fn a_field_of_the_wrong_type_reads_as_absent() {
        let record = Object::parse(r#"{"t":7,"n":"7","o":[1,{"k":"v"}],"z":null}"#).unwrap();
        assert_eq!(
            (record.text("t"), record.number("n"), record.has("z")),
            (None, None, false)
        );
        assert_eq!(record.object("o").name("k"), None);
        assert_eq!(record.objects("o")[1].name("k"), Some("v"));
    }

    #[test]
    fn an_array_is_read_item_by_item_and_a_vast_one_reads_as_absent() {
        let record = Object::parse(r#"{"a":[ 1 , "x,]" ,{"k":[2]}, null ],"e":[ ]}"#).unwrap();
        assert_eq!(
            Vec::from_iter(record.get("a").items().map(|item| item.0)),
            ["1", r#""x,]""#, r#"{"k":[2]}"#, "null"]
        );
        assert_eq!(record.get("e").items().count(), 0);
        for (item, count, read) in [
            ("{}", MAX_LISTED, MAX_LISTED),
            ("{}", MAX_LISTED + 1, 0),
            ("0", MAX_LISTED + 1, 0),
        ] {
            let text = format!(r#"{{"a":[{}]}}"#, vec![item; count].join(","));
            assert_eq!(Object::parse(&text).unwrap().objects("a").len(), read);
        }
    }

    #[test]
    fn nesting_is_limited_to_128_and_brackets_in_strings_do_not_count() {
        let nested = |depth: usize| {
            format!(
                r#"{{"a":{}{}}}"#,
                "[".repeat(depth - 1),
                "]".repeat(depth - 1)
            )
        };
        assert!(Object::parse(&nested(128)).is_ok());
        assert_eq!(Object::parse(&nested(129)).err(), Some(Malformed::TooDeep));
        assert!(Object::parse(&format!(r#"{{"a":"\"{}"}}"#, "[".repeat(500))).is_ok());
    }
}
