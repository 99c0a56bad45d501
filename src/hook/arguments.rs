//! A hook's arguments. They do not go through clap, which exits with 2, and hosts read that as
//! "block".

use std::ffi::OsString;

use crate::error::{Error, Result};
use crate::host::{self, HookPoint, Host};

pub struct Arguments {
    pub point: HookPoint,
    pub host: &'static dyn Host,
    /// The installation that this command belongs to.
    pub scope: Option<String>,
}

impl Arguments {
    pub fn parse(arguments: &[OsString]) -> Result<Self> {
        let bad = |cause: String| Error::invalid(cause, "Run `ledger install` to mend the hook.");
        let mut point = None;
        let mut host = host::DEFAULT;
        let mut scope = None;
        let mut words = arguments.iter().map(|word| word.to_string_lossy());
        while let Some(word) = words.next() {
            let (flag, attached) = word
                .split_once('=')
                .map_or((&*word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || {
                attached
                    .map(str::to_owned)
                    .or_else(|| Some(words.next()?.into()))
                    .ok_or_else(|| bad(format!("{flag} needs a value")))
            };
            match flag {
                "--host" => host = host::named(&value()?)?,
                "--scope" => scope = Some(value()?),
                _ if point.is_none() && !flag.starts_with('-') => point = Some(word.parse()?),
                _ => return Err(bad(format!("the hook does not take {word:?}"))),
            }
        }
        Ok(Self {
            point: point.ok_or_else(|| bad("the hook names no event".into()))?,
            host,
            scope,
        })
    }
}
