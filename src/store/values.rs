//! How the domain's types are stored in columns.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{ConversationId, MessageId, PointKind};
use crate::card::{Author, CardId, Kind, State};
use crate::event::Change;
use crate::time::Time;

macro_rules! stored_by_name {
    ($($type:ty),+) => {$(
        #[doc(hidden)]
        impl ToSql for $type {
            fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
                self.name().to_sql(slot)
            }
        }

        #[doc(hidden)]
        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(FromSqlError::other)
            }
        }
    )+};
}

macro_rules! stored_as_number {
    ($($type:ty),+) => {$(
        #[doc(hidden)]
        impl ToSql for $type {
            fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(slot)
            }
        }

        #[doc(hidden)]
        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )+};
}

stored_by_name!(Kind, Author, State, Change, PointKind);
stored_as_number!(CardId, ConversationId, MessageId, Time);

/// A value that is stored as JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(slot)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

/// The number in an id such as `m12`, which starts with `letter` in either case.
pub fn number_after(letter: char, id: &str) -> Option<i64> {
    let digits = id
        .trim()
        .strip_prefix([letter, letter.to_ascii_uppercase()])?;
    if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        digits.parse().ok()
    } else {
        None
    }
}
