//! Enums that people, JSON and the database know by name.

/// Defines an enum whose variants have one stable name in JSON, in the database and on the
/// command line. Further spellings are accepted on input only.
macro_rules! named {
    ($(#[$meta:meta])* $type:ident, $noun:literal {
        $($(#[$doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)+
        }

        impl $type {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),+];

            /// The stable name, as JSON output has it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::error::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let spelt = |name: &str| {
                    let fold = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
                    text.trim().bytes().map(fold).eq(name.bytes().map(fold))
                };
                $(if spelt($name) $(|| spelt($alias))* {
                    return Ok(Self::$variant);
                })+
                let names: Vec<_> = Self::ALL.iter().map(|known| known.name()).collect();
                Err($crate::error::Error::invalid(
                    format!("{text:?} is not {} ({})", $noun, names.join(", ")),
                    "Use one of those names.",
                ))
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use named;
