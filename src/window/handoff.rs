//! The handoff's state machine: idle → wrapping → ready → compacting → idle.

use serde::{Deserialize, Serialize};

use crate::config::HandoffMode;
use crate::named::named;

named! {
    Step, "a step" {
        Idle = "idle",
        Wrapping = "wrapping",
        Ready = "ready",
        Compacting = "compacting",
    }
}

named! {
    /// What follows a wrap-up.
    Sequel, "a mode" {
        /// Compact, then send the kickoff.
        Continue = "continue",
        /// Save the kickoff for the next conversation.
        End = "end",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handoff {
    pub step: Step,
    /// The person's `on` or `off` for this conversation.
    pub enabled: Option<bool>,
    /// It was started or offered since the last compaction.
    spent: bool,
    /// The request that belongs to this step has gone out.
    asked: bool,
    kickoff_due: bool,
    /// The person has not typed since our last kickoff.
    unattended: bool,
}

impl Default for Handoff {
    fn default() -> Self {
        Self {
            step: Step::Idle,
            enabled: None,
            spent: false,
            asked: false,
            kickoff_due: false,
            unattended: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    TurnEnded {
        /// The mode in force if the turn ended above the threshold, else `Off`.
        due: HandoffMode,
        /// The window was above the threshold straight after the last compaction.
        began_full: bool,
    },
    /// `handoff now`. `asked` is set when the agent ran it and so has the procedure.
    Requested {
        asked: bool,
    },
    Reported(Sequel),
    PersonTyped,
    Aborted,
    Switched {
        on: bool,
    },
    CompactionStarted,
    Compacted,
    /// The compaction that we ran has returned.
    CompactionReturned,
    /// Whoever sends the kickoff asks for it.
    KickoffWanted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Offer,
    WrapUp,
    Compact,
    InstructSummariser,
    Kickoff,
    Cancelled(Cause),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Interrupted,
    NeverReady,
    NotCompacted,
    CompactedEarly,
    SwitchedOff,
}

impl Handoff {
    /// The mode in force. `by_default` depends on whether a module can act without the person.
    pub fn mode(&self, setting: Option<HandoffMode>, has_module: bool) -> HandoffMode {
        let by_default = if has_module {
            HandoffMode::Auto
        } else {
            HandoffMode::Ask
        };
        match (self.enabled, setting) {
            (Some(false), _) => HandoffMode::Off,
            (Some(true), Some(HandoffMode::Off)) | (_, None) => by_default,
            (_, Some(mode)) => mode,
        }
    }

    /// Whether a compaction now, or the one just past, is followed by a kickoff.
    pub fn leads_to_kickoff(&self) -> bool {
        self.kickoff_due || matches!(self.step, Step::Ready | Step::Compacting)
    }

    /// Lets it start again, after a compaction that no hook announced.
    pub fn rearm(&mut self) {
        self.spent = self.step != Step::Idle;
    }

    pub fn advance(&mut self, input: Input) -> Option<Output> {
        use {Input::*, Step::*};
        match input {
            PersonTyped => {
                self.unattended = false;
                self.kickoff_due = false;
            }
            // A kickoff that nobody fetched must not follow some later compaction.
            CompactionStarted | Requested { .. } | Reported(_) => self.kickoff_due = false,
            Switched { on } => self.enabled = Some(on),
            _ => {}
        }
        match (self.step, input) {
            (_, Requested { asked }) => self.enter(Wrapping, asked, None),
            (_, Reported(Sequel::Continue)) => self.enter(Ready, false, None),
            (_, Reported(Sequel::End)) => self.enter(Idle, false, None),
            (step, Compacted) => {
                let kickoff_due = self.leads_to_kickoff();
                *self = Self {
                    step: Idle,
                    spent: false,
                    kickoff_due,
                    ..*self
                };
                (step == Wrapping).then_some(Output::Cancelled(Cause::CompactedEarly))
            }
            (_, KickoffWanted) if self.kickoff_due => {
                self.kickoff_due = false;
                self.unattended = true;
                Some(Output::Kickoff)
            }
            // Compacting again would free nothing, and nobody is there to stop the loop.
            (Idle, TurnEnded { began_full, .. })
                if self.spent || (began_full && self.unattended) =>
            {
                None
            }
            (
                Idle,
                TurnEnded {
                    due: HandoffMode::Auto,
                    ..
                },
            ) => self.enter(Wrapping, true, Some(Output::WrapUp)),
            (
                Idle,
                TurnEnded {
                    due: HandoffMode::Ask,
                    ..
                },
            ) => self.enter(Idle, false, Some(Output::Offer)),
            (Idle, _) => None,
            (Wrapping, TurnEnded { .. }) if !self.asked => {
                self.enter(Wrapping, true, Some(Output::WrapUp))
            }
            (Wrapping, TurnEnded { .. }) => self.cancel(Cause::NeverReady),
            (Wrapping, PersonTyped) if self.asked => self.cancel(Cause::Interrupted),
            (Ready, TurnEnded { .. }) if !self.asked => {
                self.enter(Ready, true, Some(Output::Compact))
            }
            (Ready | Compacting, CompactionStarted) => {
                self.enter(Compacting, true, Some(Output::InstructSummariser))
            }
            (Ready | Compacting, TurnEnded { .. } | PersonTyped | CompactionReturned) => {
                self.cancel(Cause::NotCompacted)
            }
            (_, Aborted) => self.cancel(Cause::Interrupted),
            (_, Switched { on: false }) => self.cancel(Cause::SwitchedOff),
            _ => None,
        }
    }

    fn enter(&mut self, step: Step, asked: bool, output: Option<Output>) -> Option<Output> {
        *self = Self {
            step,
            asked,
            spent: true,
            ..*self
        };
        output
    }

    fn cancel(&mut self, cause: Cause) -> Option<Output> {
        self.enter(Step::Idle, false, Some(Output::Cancelled(cause)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Input::*;
    use super::*;

    const FULL: Input = TurnEnded {
        due: HandoffMode::Auto,
        began_full: true,
    };
    const INPUTS: [Input; 16] = [
        FULL,
        TurnEnded {
            due: HandoffMode::Auto,
            began_full: false,
        },
        TurnEnded {
            due: HandoffMode::Ask,
            began_full: false,
        },
        TurnEnded {
            due: HandoffMode::Off,
            began_full: false,
        },
        Requested { asked: true },
        Requested { asked: false },
        Reported(Sequel::Continue),
        Reported(Sequel::End),
        PersonTyped,
        Aborted,
        Switched { on: true },
        Switched { on: false },
        CompactionStarted,
        Compacted,
        CompactionReturned,
        KickoffWanted,
    ];

    #[test]
    fn the_whole_chain_runs_once() {
        let mut handoff = Handoff::default();
        let inputs = [
            FULL,
            Reported(Sequel::Continue),
            FULL,
            CompactionStarted,
            Compacted,
            Compacted,
            KickoffWanted,
            KickoffWanted,
            FULL,
        ];
        let outputs: Vec<_> = inputs
            .into_iter()
            .filter_map(|input| handoff.advance(input))
            .collect();
        assert_eq!(
            outputs,
            [
                Output::WrapUp,
                Output::Compact,
                Output::InstructSummariser,
                Output::Kickoff
            ]
        );
        assert_eq!(handoff.step, Step::Idle);
    }

    proptest! {
            #![proptest_config(crate::seeded(1024))]

            #[test]
            fn any_events_give_no_second_kickoff_no_loop_and_a_way_back_to_idle(
                inputs in prop::collection::vec(prop::sample::select(&INPUTS[..]), 0..60),
            ) {
                let mut handoff = Handoff::default();
    let mut ready = false; let mut compacted_after_ready = false; let mut may_start = true;
                for input in inputs {
                    match input {
                        Reported(Sequel::Continue) => { ready = true; compacted_after_ready = false; }
                        Compacted => { compacted_after_ready = ready; may_start = true; }
                        Requested { .. } => may_start = true,
                        _ => {}
                    }
                    match handoff.advance(input) {
                        Some(Output::Kickoff) => {
                            prop_assert!(compacted_after_ready);
    ready = false; compacted_after_ready = false;
                        }
                        Some(Output::WrapUp | Output::Offer) => prop_assert!(std::mem::take(&mut may_start)),
                        _ => {}
                    }
                }

                // Turns alone lead back to idle and to silence.
                let mut ignored = handoff;
                for _ in 0..3 { ignored.advance(FULL); }
                prop_assert_eq!((ignored.advance(FULL), ignored.step), (None, Step::Idle));

                // An obedient agent in a window that is always full comes to rest as well.
                let mut rounds = 0;
                while let Some(output) = handoff.advance(FULL) {
                    let answers: &[Input] = match output {
                        Output::WrapUp => &[Reported(Sequel::Continue)],
                        Output::Compact => &[CompactionStarted, Compacted, KickoffWanted],
                        _ => &[],
                    };
                    for &answer in answers.iter() { handoff.advance(answer); }
                    rounds += 1;
                    prop_assert!(rounds <= 2);
                }
            }
        }
}
