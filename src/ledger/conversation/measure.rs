//! Takes the reading of a conversation. It needs no database, so the gate answers without one.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::error::Result;
use crate::files;
use crate::host::setup::Roots;
use crate::host::{Gauge, Host, Session};
use crate::ledger::{ContextLedger, LockedConversation, Selected, Workspace};
use crate::store::Patience;
use crate::store::conversation_state::ConversationState;
use crate::text::tokens;
use crate::transcript::Transcript;
use crate::window::meter::{Limits, Reading, WindowHistory};

const MAX_HOST_SETTINGS_BYTES: u64 = 1 << 20;
/// A reading still holds after this much of responses that state no usage.
const MAX_UNMETERED_BYTES: u64 = 8 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Measured {
    pub reading: Option<Reading>,
    /// Known even when the tokens are not.
    pub limits: Limits,
}

impl Measured {
    /// The reading, unless it is only an estimate.
    pub fn exact(&self) -> Option<&Reading> {
        self.reading.as_ref().filter(|reading| !reading.is_estimate)
    }

    /// The figures of `reading`, as JSON output and the log give them.
    pub fn figures(&self, reading: Option<&Reading>) -> Value {
        json!({
            "tokens": reading.map(|reading| reading.tokens),
            "percent": reading.map(Reading::percent),
            "until_compaction": reading.map(Reading::until_compaction),
            "window": self.limits.window,
            "window_source": self.limits.window_basis,
            "usable": self.limits.usable,
            "usable_source": self.limits.usable_basis,
            "compacts_at": self.limits.compacts_at,
            "compacts": self.limits.compacts,
        })
    }
}

enum Fill {
    Known(u64),
    /// So many tokens were known before responses that state no usage, of so many bytes.
    Outrun {
        tokens: u64,
        bytes: u64,
    },
    /// A compaction came after the last response.
    Stale,
    /// The transcript, of this many bytes, records no usage.
    Unrecorded(u64),
}

impl Workspace {
    /// `subagent` is set when the session's transcript is a subagent's own.
    pub fn measure(
        &self,
        host: &dyn Host,
        session: &Session,
        state: &ConversationState,
        subagent: bool,
    ) -> Measured {
        let mut history = state.meter.clone();
        let fill =
            read_fill(host, session, state, subagent, &mut history).unwrap_or_else(|error| {
                self.log.failure("parse_error", error);
                Fill::Unrecorded(0)
            });
        history.see_payload(session);
        let (tokens, is_estimate) = match (fill, session.tokens) {
            (Fill::Known(tokens), _) | (Fill::Unrecorded(_), Some(tokens)) => (Some(tokens), false),
            (Fill::Outrun { tokens, bytes }, _) => {
                (Some(tokens + tokens::from_file_size(bytes)), true)
            }
            (Fill::Stale | Fill::Unrecorded(0), _) => (None, false),
            (Fill::Unrecorded(bytes), None) => (Some(tokens::from_file_size(bytes)), true),
        };
        let capacity = host.capacity(
            history.model(),
            history.reported_window(),
            &self.env,
            &self.host_settings(host),
        );
        // An estimate is no proof of a larger window.
        let proven = if is_estimate { 0 } else { tokens.unwrap_or(0) };
        let limits = history.limits(proven, self.settings.window, capacity);
        let reading = tokens.map(|tokens| Reading {
            tokens,
            is_estimate,
            limits,
        });
        Measured { reading, limits }
    }

    fn host_settings(&self, host: &dyn Host) -> Vec<String> {
        let project = &self.project;
        let main = project.main_checkout();
        let roots = Roots {
            worktree: &project.root,
            repository: main.as_ref().unwrap_or(&project.root),
        };
        let read = |path: &Path| {
            files::read_text(path, MAX_HOST_SETTINGS_BYTES)
                .ok()
                .flatten()
                .unwrap_or_default()
        };
        host.settings(&project.folder, &roots, &self.env, &read)
    }
}

fn read_fill(
    host: &dyn Host,
    session: &Session,
    state: &ConversationState,
    subagent: bool,
    history: &mut WindowHistory,
) -> Result<Fill> {
    let Some(transcript) = session
        .transcript
        .as_deref()
        .map(Transcript::open_if_present)
        .transpose()?
        .flatten()
    else {
        return Ok(Fill::Unrecorded(0));
    };
    let Some(scan) = transcript.scan_back(host, subagent, transcript.length)? else {
        return Ok(Fill::Unrecorded(transcript.bytes_from(0)));
    };
    match scan.gauge {
        Gauge::Usage(usage) => {
            history.see_usage(&usage);
            if !history.knows_compaction()
                && state.intake.messages == 0
                && let Some(compaction) = transcript.compaction_before(host, scan.offset)?
            {
                history.see_compaction(&compaction);
            }
            let is_stale = state
                .window
                .stale_before
                .is_some_and(|offset| scan.offset < offset && offset <= transcript.length);
            let bytes = transcript.bytes_from(scan.offset);
            Ok(if is_stale {
                Fill::Stale
            } else if scan.is_outrun && bytes > MAX_UNMETERED_BYTES {
                Fill::Outrun {
                    tokens: usage.tokens,
                    bytes,
                }
            } else {
                Fill::Known(usage.tokens)
            })
        }
        Gauge::Unmetered => Ok(Fill::Unrecorded(transcript.bytes_from(0))),
        Gauge::Compaction(compaction) => {
            // The tokens are stale, but the response before still tells the model and so the
            // window.
            let mut end = scan.offset;
            while let Some(earlier) = transcript
                .scan_back(host, subagent, end)?
                .filter(|earlier| earlier.offset < end)
            {
                end = earlier.offset;
                if let Gauge::Usage(usage) = earlier.gauge {
                    history.see_usage(&usage);
                    break;
                }
            }
            history.see_compaction(&compaction);
            Ok(Fill::Stale)
        }
    }
}

impl Workspace {
    /// Measures with what the ledger remembers, and has it remember what the payload reports. It
    /// waits only briefly for the ledger, and also returns it and the conversation's state if it
    /// got them.
    pub fn measure_remembering(
        self: &Arc<Self>,
        host: &'static dyn Host,
        session: &Session,
    ) -> (Measured, ConversationState, Option<ContextLedger>) {
        let open = || -> Result<_> {
            let ledger = ContextLedger::open_without_rescoring(self, Patience::Glance)?;
            let known = ledger
                .store
                .conversation_named(Some(host.profile().name), &session.id)?;
            Ok((known.unwrap_or_default(), Some(ledger)))
        };
        let (known, ledger) = match open() {
            Ok(opened) => opened,
            Err(error) => {
                self.log.failure("error", error);
                Default::default()
            }
        };
        let session = &known.correct(session);
        let state = known.state;
        if let Some(ledger) = &ledger
            && state.meter.clone().see_payload(session)
        {
            ledger.conversations().try_update(host, session, |locked| {
                locked.conversation.state.meter.see_payload(session);
                Ok(())
            });
        }
        (self.measure(host, session, &state, false), state, ledger)
    }

    /// For a command, which knows only what is stored.
    pub fn measure_selected(&self, selected: Option<&Selected>) -> Measured {
        let outside = Selected::outside(crate::host::DEFAULT);
        let unknown = ConversationState::default();
        let Selected {
            host,
            session,
            stored,
            ..
        } = selected.unwrap_or(&outside);
        self.measure(
            *host,
            session,
            stored.as_ref().map_or(&unknown, |stored| &stored.state),
            false,
        )
    }
}

impl LockedConversation<'_> {
    pub fn measure(&self, session: &Session) -> Measured {
        self.ledger.workspace.measure(
            self.host,
            &self.conversation.correct(session),
            &self.conversation.state,
            false,
        )
    }
}
