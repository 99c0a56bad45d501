//! What a reading calls for. These are pure functions of the reading, the settings and what was
//! already said.

use serde::{Deserialize, Serialize};

use crate::config::{HandoffMode, Settings, Tiers};
use crate::window::meter::{self, Limits, Reading};

/// Where the host compacts early, the emergency comes at this percent of that point.
const EMERGENCY_BEFORE_COMPACTION: u64 = 95;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Clear,
    Over,
    /// No reading, or one that rests on a guess and so may only warn.
    Unknown,
}

pub fn gate(reading: Option<&Reading>, settings: &Settings) -> Verdict {
    match reading {
        Some(reading) if reading.is_estimate => Verdict::Unknown,
        Some(reading) if reading.percent() <= settings.gate_threshold => Verdict::Clear,
        Some(reading) if reading.is_firm() => Verdict::Over,
        _ => Verdict::Unknown,
    }
}

pub fn is_gated(skill: &str, settings: &Settings) -> bool {
    settings.gate_skills.iter().any(|gated| {
        gated
            .trim_start_matches('/')
            .eq_ignore_ascii_case(skill.trim_start_matches('/'))
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    #[default]
    Ok,
    Notice,
    Warning,
    Emergency,
}

impl Tier {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Notice => "notice",
            Self::Warning => "warning",
            Self::Emergency => "emergency",
        }
    }
}

/// The three tiers, scaled down together where the host would compact before the emergency.
pub fn scaled_tiers(limits: &Limits, tiers: Tiers) -> Tiers {
    let latest = limits.compacts_at * EMERGENCY_BEFORE_COMPACTION / limits.usable.max(1);
    if limits.compacts_at == limits.usable || tiers.emergency <= latest {
        return tiers;
    }
    let scale = |tier: u64| meter::percent(tier * latest, tiers.emergency * 100);
    Tiers {
        notice: scale(tiers.notice),
        warning: scale(tiers.warning),
        emergency: latest,
    }
}

pub fn tier(reading: &Reading, settings: &Settings) -> Tier {
    let tiers = scaled_tiers(&reading.limits, settings.tiers);
    match reading.percent() {
        percent if percent > tiers.emergency => Tier::Emergency,
        percent if percent > tiers.warning => Tier::Warning,
        percent if percent > tiers.notice => Tier::Notice,
        _ => Tier::Ok,
    }
}

/// The tier that should speak now, given the highest that has spoken since the last compaction.
pub fn newly_crossed(reading: &Reading, settings: &Settings, spoken: Tier) -> Option<Tier> {
    let tier = tier(reading, settings);
    (tier > spoken).then_some(tier)
}

/// `held_back` is set once Stop was blocked in this window, or while a Stop hook is active.
pub fn blocks_stop(reading: Option<&Reading>, settings: &Settings, held_back: bool) -> bool {
    !held_back
        && reading
            .is_some_and(|reading| reading.is_firm() && tier(reading, settings) == Tier::Emergency)
}

/// `mode` if a turn that ends at this reading calls for a handoff, else `Off`.
pub fn handoff_due(
    reading: Option<&Reading>,
    settings: &Settings,
    mode: HandoffMode,
) -> HandoffMode {
    let is_due = reading
        .is_some_and(|reading| reading.is_firm() && reading.percent() > settings.handoff_threshold);
    if is_due { mode } else { HandoffMode::Off }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Recommendation {
    KeepGoing,
    Compress,
    HandOff,
}

pub fn recommendation(reading: Option<&Reading>, settings: &Settings) -> Recommendation {
    match reading.map(|reading| tier(reading, settings)) {
        None | Some(Tier::Ok) => Recommendation::KeepGoing,
        Some(Tier::Notice) => Recommendation::Compress,
        Some(Tier::Warning | Tier::Emergency) => Recommendation::HandOff,
    }
}

#[cfg(test)]
mod tests {
    use super::{Tier::*, Verdict::*, *};
    use crate::window::meter::Basis;

    fn reading(tokens: u64, compacts_at: u64, window_basis: Basis) -> Reading {
        let limits = Limits {
            window: 200_000,
            window_basis,
            usable: 200_000,
            usable_basis: Basis::Window,
            compacts_at,
            compacts: true,
        };
        Reading {
            tokens,
            is_estimate: false,
            limits,
        }
    }

    #[test]
    fn each_reading_gives_its_actions() {
        let plain = |tokens| reading(tokens, 200_000, Basis::Host);
        let early = |tokens| reading(tokens, 167_000, Basis::Host);
        let settings = Settings::default();
        for (reading, verdict, hands_off, level, blocks) in [
            (plain(60_000), Clear, false, Ok, false),
            (plain(62_000), Over, false, Ok, false),
            (plain(100_000), Over, false, Ok, false),
            (plain(102_000), Over, true, Ok, false),
            (plain(120_000), Over, true, Ok, false),
            (plain(122_000), Over, true, Notice, false),
            (plain(162_000), Over, true, Warning, false),
            (plain(180_000), Over, true, Warning, false),
            (plain(182_000), Over, true, Emergency, true),
            (early(106_000), Over, true, Ok, false),
            (early(108_000), Over, true, Notice, false),
            (early(142_000), Over, true, Warning, false),
            (early(158_000), Over, true, Warning, false),
            (early(160_000), Over, true, Emergency, true),
            (
                reading(40_000, 200_000, Basis::Guess),
                Clear,
                false,
                Ok,
                false,
            ),
            (
                reading(190_000, 200_000, Basis::Guess),
                Unknown,
                false,
                Emergency,
                false,
            ),
            (
                Reading {
                    is_estimate: true,
                    ..plain(190_000)
                },
                Unknown,
                false,
                Emergency,
                false,
            ),
        ] {
            let actions = (
                gate(Some(&reading), &settings),
                handoff_due(Some(&reading), &settings, HandoffMode::Auto) == HandoffMode::Auto,
                tier(&reading, &settings),
                blocks_stop(Some(&reading), &settings, false),
            );
            assert_eq!(actions, (verdict, hands_off, level, blocks), "{reading:?}");
            assert!(!blocks_stop(Some(&reading), &settings, true));
        }
    }

    #[test]
    fn no_reading_calls_for_nothing() {
        let settings = Settings::default();
        assert_eq!(gate(None, &settings), Unknown);
        assert_eq!(
            handoff_due(None, &settings, HandoffMode::Auto),
            HandoffMode::Off
        );
        assert!(!blocks_stop(None, &settings, false));
    }

    #[test]
    fn only_a_tier_above_the_last_one_speaks() {
        let crossed = |spoken| {
            newly_crossed(
                &reading(170_000, 200_000, Basis::Host),
                &Settings::default(),
                spoken,
            )
        };
        assert_eq!(
            [Ok, Notice, Warning, Emergency].map(crossed),
            [Some(Warning), Some(Warning), None, None]
        );
    }
}
