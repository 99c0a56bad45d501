//! The clock of human turns, by which cards are scored.

use crate::error::Result;
use crate::store::Store;
use crate::time::{MINUTE, Time};

/// Before the clock's first tick, time stands in for turns at this rate.
const NOMINAL_TURN: i64 = 10 * MINUTE;

#[derive(Clone, Copy)]
pub struct Clock<'a> {
    pub store: &'a Store,
    pub now: Time,
}

impl Clock<'_> {
    /// One wrong date in the future must not stop the clock for good.
    fn believable(self, time: Time) -> Time {
        time.min(Time(self.now.0 + NOMINAL_TURN))
    }

    /// Notes a turn of the person's. Only one that is newer than all others moves the clock on.
    pub fn tick(self, time: Time) -> Result<()> {
        let time = self.believable(time);
        let mut last = self.store.tick_before(Time(i64::MAX))?;
        if let Some((at, turn)) = last
            && at != self.believable(at)
        {
            // The system's clock has stepped back.
            let at = time.max(Time(self.now.0 - NOMINAL_TURN));
            self.store.drop_ticks_after(at)?;
            self.store.tick(at, turn)?;
            last = Some((at, turn));
        }
        if last.is_none_or(|(at, _)| at <= time) {
            self.store
                .tick(time, last.map_or(0, |(_, turn)| turn) + 1)?;
        }
        Ok(())
    }

    /// Something old takes the turn of its day, so that it does not outrank what was said since.
    pub fn turn_at(self, time: Time) -> Result<i64> {
        let time = self.believable(time);
        if let Some((_, turn)) = self.store.tick_before(time)? {
            return Ok(turn);
        }
        let first = self.store.first_tick()?;
        Ok(first.map_or(0, |(at, turn)| turn - 1 - (at.0 - time.0) / NOMINAL_TURN))
    }
}
