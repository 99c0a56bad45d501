//! The reading of a conversation that is rows of a host's database.

use super::Transcript;
use super::backward::Scan;
use crate::error::{IoContext, Result};
use crate::host::json::Object;
use crate::host::{Gauge, Host, Rows};

/// The scan gives up after this many rows that tell nothing of the window.
const REACH_ROWS: usize = 200;

impl Transcript {
    pub(super) fn scan_rows_back(
        &self,
        rows: &dyn Rows,
        host: &dyn Host,
        from: u64,
    ) -> Result<Option<Scan>> {
        let mut offset = from;
        let mut is_outrun = false;
        for _ in 0..REACH_ROWS {
            let Some(row) = rows.last_before(offset).context("read", &self.path)? else {
                break;
            };
            offset = row.key;
            match host.gauge(&Object::parse(&row.record).unwrap_or_default(), false) {
                Some(Gauge::Unmetered) => is_outrun = true,
                Some(gauge) => {
                    return Ok(Some(Scan {
                        gauge,
                        offset,
                        is_outrun,
                    }));
                }
                None => {}
            }
        }
        Ok(None)
    }
}
