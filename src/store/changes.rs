//! The list of what has changed, which only a ledger that is synced keeps. Its table and triggers
//! come and go with that choice and hold nothing of the person's, so they are no part of the schema.

use rusqlite::params;

use super::{ConversationId, MessageId, Store};
use crate::card::CardId;
use crate::error::Result;
use crate::time::Time;

/// The entry of `meta` that tells this list from any earlier one.
const EPOCH: &str = "changes";

/// What is listed, in the order in which a whole ledger is sent: its kind, the table, the columns
/// that name it, and the further events that change it.
const WATCHED: [(&str, &str, [&str; 2], Option<&str>); 7] = [
    ("turn", "turns", ["at", ""], None),
    ("card", "events", ["card", ""], None),
    ("card", "ties", ["card", ""], None),
    ("handoff", "handoffs", ["id", ""], Some("UPDATE OF waiting")),
    (
        "conversation",
        "titles",
        ["conversation", ""],
        Some("UPDATE"),
    ),
    (
        "work",
        "files",
        ["conversation", "exchange"],
        Some("UPDATE"),
    ),
    (
        "message",
        "messages",
        ["id", ""],
        Some("UPDATE OF key, rewinds"),
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Changed {
    Turn(i64),
    Card(CardId),
    Handoff(i64),
    Conversation(ConversationId),
    /// What an exchange did to files.
    Work(ConversationId, u32),
    Message(MessageId),
}

fn values(kind: &str, columns: [&str; 2], row: &str) -> String {
    let [id, part] = columns.map(|name| match name {
        "" => "0".to_owned(),
        name => format!("{row}.{name}"),
    });
    format!("'{kind}', {id}, {part}")
}

impl Store {
    /// `None` if it keeps no list.
    pub fn changes_epoch(&self) -> Result<Option<String>> {
        Ok(self.meta(EPOCH)?.filter(|epoch| !epoch.is_empty()))
    }

    /// Begins a new list under the caller's lock, and returns its epoch.
    pub fn start_listing_changes(&self) -> Result<String> {
        self.stop_listing_changes()?;
        let mut sql =
            "CREATE TABLE changes (serial INTEGER PRIMARY KEY, kind, id, part);".to_owned();
        for (kind, table, columns, update) in WATCHED {
            let values = values(kind, columns, "new");
            for (number, event) in ["INSERT"].into_iter().chain(update).enumerate() {
                sql += &format!(
                    "CREATE TRIGGER changes_{table}_{number} AFTER {event} ON {table} \
                     BEGIN INSERT INTO changes VALUES (NULL, {values}); END;"
                );
            }
        }
        sql += "CREATE TRIGGER changes_ending AFTER UPDATE OF state ON conversations \
            WHEN instr(new.state, '\"ending\"') AND NOT instr(old.state, '\"ending\"') \
            BEGIN INSERT INTO changes VALUES (NULL, 'conversation', new.id, 0); END";
        self.connection.execute_batch(&sql)?;
        let epoch = self.random()?.to_string();
        self.set_meta(EPOCH, &epoch)?;
        Ok(epoch)
    }

    pub fn stop_listing_changes(&self) -> Result<()> {
        let sql = "SELECT type, name FROM sqlite_schema WHERE name GLOB 'changes*'";
        for (sort, name) in self.rows::<(String, String)>(sql, [], |row| row.try_into())? {
            let name = name.replace('"', "");
            self.connection
                .execute_batch(&format!("DROP {sort} \"{name}\""))?;
        }
        self.run("DELETE FROM meta WHERE name = ?", [EPOCH])
    }

    /// Lists all that the ledger holds.
    pub fn list_all_as_changed(&self) -> Result<()> {
        for (kind, table, columns, _) in WATCHED {
            // Each card with a tie has events too.
            if table != "ties" {
                let values = values(kind, columns, table);
                let sql = format!(
                    "INSERT INTO changes (kind, id, part) SELECT DISTINCT {values} FROM {table} ORDER BY 2, 3"
                );
                self.connection.execute_batch(&sql)?;
            }
        }
        Ok(())
    }

    pub fn last_change(&self) -> Result<i64> {
        let sql = "SELECT ifnull(max(serial), 0) FROM changes";
        Ok(self.row(sql, [], |row| row.get(0))?.unwrap_or(0))
    }

    /// Each with its serial number, in order.
    pub fn changes_after(&self, serial: i64, limit: usize) -> Result<Vec<(i64, Changed)>> {
        let sql = "SELECT * FROM changes WHERE serial > ? ORDER BY serial LIMIT ?";
        self.rows(sql, params![serial, limit], |row| {
            let changed = match row.get_ref(1)?.as_str()? {
                "turn" => Changed::Turn(row.get::<_, Time>(2)?.0),
                "card" => Changed::Card(row.get(2)?),
                "handoff" => Changed::Handoff(row.get(2)?),
                "conversation" => Changed::Conversation(row.get(2)?),
                "work" => Changed::Work(row.get(2)?, row.get(3)?),
                _ => Changed::Message(row.get(2)?),
            };
            Ok((row.get(0)?, changed))
        })
    }

    /// For what has come from another machine.
    pub fn drop_changes_after(&self, serial: i64) -> Result<()> {
        self.run("DELETE FROM changes WHERE serial > ?", [serial])
    }

    /// The one with this number stays, so that the numbers go on from it.
    pub fn drop_changes_before(&self, serial: i64) -> Result<()> {
        self.run("DELETE FROM changes WHERE serial < ?", [serial])
    }
}
