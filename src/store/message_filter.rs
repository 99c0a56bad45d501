//! Which messages a search takes.

use rusqlite::params;

use super::{ArchivedMessage, ConversationId, Store};
use crate::card::Author;
use crate::error::Result;
use crate::time::Time;

/// An unset field takes all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MessageFilter {
    pub conversation: Option<ConversationId>,
    pub branch: Option<String>,
    pub author: Option<Author>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// It leaves out the turn that the agent is in.
    pub is_from_an_agent: bool,
}

impl MessageFilter {
    pub fn narrows(&self) -> bool {
        Self {
            is_from_an_agent: false,
            ..self.clone()
        } != Self::default()
    }

    pub fn takes(&self, message: &ArchivedMessage) -> bool {
        !message.is_rewound()
            && self
                .conversation
                .is_none_or(|conversation| conversation == message.conversation)
            && (self.branch.is_none() || self.branch == message.branch)
            && self.author.is_none_or(|author| author == message.author)
            && self.since.is_none_or(|since| message.time >= since)
            && self.until.is_none_or(|until| message.time < until)
    }
}

impl Store {
    /// The ids of the messages that a filter takes, in order.
    pub fn messages_taken(&self, filter: &MessageFilter) -> Result<Vec<i64>> {
        let MessageFilter {
            conversation,
            branch,
            author,
            since,
            until,
            ..
        } = filter;
        let from = match (conversation, since.or(*until)) {
            (Some(_), _) => "conversation = ?1",
            (None, Some(_)) => "at >= ?4 AND at < ?5",
            (None, None) => "true",
        };
        let sql = format!(
            "SELECT id FROM messages WHERE {from} AND (?2 IS NULL OR branch = ?2) AND (?3 IS NULL \
             OR author = ?3) AND +at >= ?4 AND +at < ?5"
        );
        let mut ids = self.rows(
            &sql,
            params![
                conversation,
                branch,
                author,
                since.unwrap_or(Time(i64::MIN)),
                until.unwrap_or(Time(i64::MAX))
            ],
            |row| row.get(0),
        )?;
        ids.sort_unstable();
        Ok(ids)
    }
}
