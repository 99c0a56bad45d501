//! What one conversation did, and when.

use std::collections::BTreeSet;

use crate::card::Author;
use crate::error::Result;
use crate::store::{Conversation, ConversationId, FileUse, Moment, Point, PointKind, Store};
use crate::time::Time;

pub struct Work {
    pub conversation: Conversation,
    /// In order.
    pub moments: Vec<Moment>,
    /// In the order of their exchanges.
    pub changes: Vec<FileUse>,
    /// The last response of each exchange, which need not have had any words.
    fills: Vec<Point>,
}

impl Work {
    pub fn of(id: ConversationId, store: &Store) -> Result<Self> {
        let mut changes = store.file_uses(id)?;
        changes.retain(|file| file.is_changed);
        let mut fills = store.timeline(id)?;
        fills.retain(|point| point.kind == PointKind::Fill);
        Ok(Self {
            fills,
            conversation: store.conversation(id)?.unwrap_or_default(),
            moments: store.moments_of(id)?,
            changes,
        })
    }

    pub fn turn(&self, exchange: u32) -> impl DoubleEndedIterator<Item = &Moment> {
        self.moments
            .iter()
            .filter(move |it| it.exchange == exchange)
    }

    /// When the assistant was at work, each time with its exchange.
    pub fn responses(&self) -> impl Iterator<Item = (u32, Time)> {
        let replies = self
            .moments
            .iter()
            .filter(|it| it.author == Author::Assistant);
        let replies = replies.map(|it| (it.exchange, it.time));
        replies.chain(self.fills.iter().map(|it| (it.exchange, it.time)))
    }

    /// When an exchange began, or else the last thing before it.
    pub fn start_of(&self, exchange: u32) -> Time {
        let before = || self.moments.iter().rfind(|it| it.exchange < exchange);
        let known = self.turn(exchange).next().or_else(before);
        known.map_or(self.conversation.active_at, |it| it.time)
    }

    /// The last exchange that had begun by `time`.
    pub fn exchange_at(&self, time: Time) -> Option<u32> {
        Some(self.moments.iter().rfind(|it| it.time <= time)?.exchange)
    }

    /// Whether an exchange had yet to end at `time`.
    pub fn goes_on_after(&self, exchange: u32, time: Time) -> bool {
        let state = &self.conversation.state;
        let is_running = state.is_in_turn
            && state.activity.recorded == exchange
            && self.conversation.ending(time).is_none();
        is_running
            || self
                .responses()
                .any(|(own, at)| own == exchange && at >= time)
    }

    /// The last exchange that changed a file whose path passes a test.
    pub fn last_change_of(&self, is_it: impl Fn(&str) -> bool) -> Option<u32> {
        Some(self.changes.iter().rfind(|it| is_it(&it.path))?.exchange)
    }

    pub fn files(&self, until: u32) -> BTreeSet<&str> {
        let earlier = self.changes.iter().filter(|it| it.exchange <= until);
        earlier.map(|it| it.path.as_str()).collect()
    }
}
