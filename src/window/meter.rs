//! The one reading of how full the window is. Every hook and command takes its figure from here.

use serde::{Deserialize, Serialize};

use crate::host::{Allowance, Capacity, Compaction, Session, Usage};

/// The window of a model that no table knows.
const GUESSED_WINDOW: u64 = 200_000;

/// Where a figure came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Setting,
    Host,
    ModelTable,
    /// More tokens were seen than the other sources allow.
    TokensSeen,
    /// For `usable`: the whole window.
    Window,
    Guess,
}

impl Basis {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Setting => "your `window` setting",
            Self::Host => "the host",
            Self::ModelTable => "the model table",
            Self::TokensSeen => "the tokens seen",
            Self::Window => "the window",
            Self::Guess => "a guess",
        }
    }
}

/// The window and the part of it that a conversation can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub window: u64,
    pub window_basis: Basis,
    pub usable: u64,
    pub usable_basis: Basis,
    /// Where the host compacts. Without better knowledge, the end of the usable part.
    pub compacts_at: u64,
    /// Otherwise the person has turned that off.
    pub compacts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    pub tokens: u64,
    /// The tokens are estimated from the transcript's size, since it records no usage.
    pub is_estimate: bool,
    pub limits: Limits,
}

impl Reading {
    /// Rounded as the host's own status line rounds it. Thresholds are compared with this figure,
    /// so that nobody is denied at a percent that reads the same as the threshold.
    pub fn percent(&self) -> u64 {
        percent(self.tokens, self.limits.usable).min(100)
    }

    pub fn until_compaction(&self) -> u64 {
        self.limits.compacts_at.saturating_sub(self.tokens)
    }

    /// Whether it may deny, block or start anything. Otherwise it only warns.
    pub fn is_firm(&self) -> bool {
        !self.is_estimate && self.limits.window_basis != Basis::Guess
    }
}

pub fn percent(part: u64, whole: u64) -> u64 {
    (part as f64 * 100.0 / whole.max(1) as f64).round() as u64
}

/// What a conversation has shown about its window so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WindowHistory {
    /// The model of the newest response.
    model: Option<String>,
    /// What the host last said, kept for the events that lack it.
    reported_model: Option<String>,
    reported_window: Option<u64>,
    allowance: Option<Allowance>,
    peak: u64,
    automatic_at: Option<u64>,
}

/// Whether two names are of one model, which a date or a suffix such as `[1m]` does not change.
fn same_model(a: &str, b: &str) -> bool {
    let bare = |name| str::split(name, '[').next().unwrap_or(name);
    let a = bare(a);
    let b = bare(b);
    let dated = |long: &str, short: &str| {
        long.strip_prefix(short)
            .is_some_and(|date| date.starts_with(['-', '@']) && date.len() > "-yyyy".len())
    };
    a == b || dated(a, b) || dated(b, a)
}

impl WindowHistory {
    pub fn see_usage(&mut self, usage: &Usage) {
        if let Some(model) = usage
            .model
            .as_ref()
            .filter(|&model| self.model.as_ref() != Some(model))
        {
            if self
                .model
                .as_ref()
                .is_some_and(|old| !same_model(old, model))
            {
                // What was learnt about the old model's window says nothing about this one's.
                let old = std::mem::take(self);
                if old
                    .reported_model
                    .as_ref()
                    .is_some_and(|reported| same_model(reported, model))
                {
                    self.reported_model = old.reported_model;
                    self.reported_window = old.reported_window;
                    self.allowance = old.allowance;
                }
            }
            self.model = Some(model.clone());
        }
        self.reported_window = usage.window.or(self.reported_window);
        self.peak = self.peak.max(usage.tokens);
    }

    pub fn see_compaction(&mut self, compaction: &Compaction) {
        self.automatic_at = compaction.automatic_at.or(self.automatic_at);
    }

    pub fn forget_usage(&mut self) {
        self.model = None;
        self.peak = 0;
        self.automatic_at = None;
    }

    /// Another process of the host may have other settings.
    pub fn forget_allowance(&mut self) {
        self.allowance = None;
    }

    pub fn knows_compaction(&self) -> bool {
        self.automatic_at.is_some()
    }

    /// Takes in what a payload reports, and returns whether that is news.
    pub fn see_payload(&mut self, session: &Session) -> bool {
        let before = self.clone();
        if session.model.is_some() && session.model != self.reported_model {
            if self.reported_model.is_some() {
                self.reported_window = None;
                self.allowance = None;
            }
            self.reported_model.clone_from(&session.model);
        }
        self.reported_window = session.window.or(self.reported_window);
        self.allowance = session.allowance.or(self.allowance);
        before != *self
    }

    /// The payload's name comes first, because only it is sure to carry a suffix such as `[1m]`.
    pub fn model(&self) -> Option<&str> {
        self.reported_model.as_deref().or(self.model.as_deref())
    }

    pub fn reported_window(&self) -> Option<u64> {
        self.reported_window
    }

    /// The limits of a conversation that now holds `tokens`. `setting` is the user's `window`.
    pub fn limits(&self, tokens: u64, setting: Option<u64>, capacity: Capacity) -> Limits {
        let seen = tokens.max(self.peak);
        let (stated, basis, proven) = match (setting, self.reported_window, capacity.window) {
            (Some(window), ..) => (window, Basis::Setting, 0),
            (None, Some(window), _) => (window, Basis::Host, tokens),
            (None, None, Some(window)) => (window, Basis::ModelTable, seen),
            (None, None, None) => (GUESSED_WINDOW, Basis::Guess, 0),
        };
        // More tokens than the window holds mean that it is full, unless the model also comes
        // larger.
        let (window, window_basis) = match capacity.larger {
            Some(larger) if proven > stated && larger > stated => (larger, Basis::TokensSeen),
            _ => (stated, basis),
        };
        if let (Some(allowance), Basis::Host) = (self.allowance, window_basis) {
            return allowance.limits(window, capacity);
        }
        let table_holds = matches!(window_basis, Basis::Host | Basis::ModelTable);
        // A compaction comes a little after the last response, so it may overshoot the usable part.
        let reached = seen.max(self.automatic_at.unwrap_or(0) / 10 * 9);
        let part = capacity
            .usable
            .filter(|&usable| table_holds && (usable >= window || reached <= usable));
        let compacts = !capacity.never_compacts;
        let (usable, usable_basis) = match part {
            Some(usable) if usable < window => (usable, Basis::ModelTable),
            _ => (window, Basis::Window),
        };
        let by_table = if table_holds && part == capacity.usable {
            capacity.compacts_at
        } else {
            None
        };
        let by_past = self
            .automatic_at
            .filter(|&point| compacts && tokens <= point && point >= usable / 4);
        let compacts_at = by_table.into_iter().chain(by_past).fold(usable, u64::min);
        Limits {
            window,
            window_basis,
            usable,
            usable_basis,
            compacts_at,
            compacts,
        }
    }
}

impl Allowance {
    fn limits(self, window: u64, capacity: Capacity) -> Limits {
        // The host's answer leaves out a percent that the person has set, which the table has read.
        let by_table = if capacity.usable == Some(self.usable) {
            capacity.compacts_at
        } else {
            None
        };
        Limits {
            window,
            window_basis: Basis::Host,
            usable: self.usable,
            usable_basis: Basis::Host,
            compacts_at: self
                .compacts_at
                .into_iter()
                .chain(by_table)
                .fold(self.usable, u64::min),
            compacts: self.compacts_at.is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PART: Capacity = Capacity {
        window: Some(1_000_000),
        usable: Some(400_000),
        compacts_at: Some(367_000),
        larger: Some(1_000_000),
        never_compacts: false,
    };

    fn usage(model: &str, tokens: u64) -> Usage {
        Usage {
            time: None,
            tokens,
            model: Some(model.into()),
            window: None,
        }
    }

    #[test]
    fn the_strongest_source_gives_the_window_unless_the_tokens_exceed_it() {
        let reported = WindowHistory {
            reported_window: Some(300_000),
            ..WindowHistory::default()
        };
        for (history, tokens, setting, capacity, expected) in [
            (
                &reported,
                10,
                Some(50_000),
                PART,
                (50_000, Basis::Setting, 50_000, 50_000),
            ),
            (
                &reported,
                10,
                None,
                Capacity::default(),
                (300_000, Basis::Host, 300_000, 300_000),
            ),
            (
                &WindowHistory::default(),
                400_000,
                None,
                PART,
                (1_000_000, Basis::ModelTable, 400_000, 367_000),
            ),
            (
                &WindowHistory::default(),
                400_001,
                None,
                PART,
                (1_000_000, Basis::ModelTable, 1_000_000, 1_000_000),
            ),
            (
                &WindowHistory::default(),
                10,
                None,
                Capacity::default(),
                (200_000, Basis::Guess, 200_000, 200_000),
            ),
            (
                &WindowHistory::default(),
                450_000,
                None,
                Capacity::default(),
                (200_000, Basis::Guess, 200_000, 200_000),
            ),
            (
                &reported,
                450_000,
                None,
                Capacity::default(),
                (300_000, Basis::Host, 300_000, 300_000),
            ),
            (
                &reported,
                450_000,
                None,
                PART,
                (1_000_000, Basis::TokensSeen, 1_000_000, 1_000_000),
            ),
        ] {
            let limits = history.limits(tokens, setting, capacity);
            assert_eq!(
                (
                    limits.window,
                    limits.window_basis,
                    limits.usable,
                    limits.compacts_at
                ),
                expected
            );
        }
    }

    #[test]
    fn what_was_learnt_lasts_until_the_model_changes() {
        let mut history = WindowHistory::default();
        history.see_payload(&Session {
            model: Some("big[1m]".into()),
            window: Some(900_000),
            ..Session::default()
        });
        history.see_usage(&usage("big", 500_000));
        history.see_usage(&usage("big-20260101", 20_000));
        assert_eq!(history.limits(20_000, None, PART).usable, 900_000);
        history.see_usage(&usage("big-2", 20_000));
        assert_eq!(
            (history.model(), history.limits(20_000, None, PART).usable),
            (Some("big-2"), 400_000)
        );
    }
}
