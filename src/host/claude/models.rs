//! The windows of Claude models, and how much of them Claude Code lets a conversation use.

use crate::environment::Environment;
use crate::host::Capacity;
use crate::host::json::Object;
use crate::text;

const STANDARD: u64 = 200_000;
const LARGE: u64 = 1_000_000;
/// What the client gives a model whose window is large by default.
const LARGE_USABLE: u64 = 400_000;
/// How far short of the usable window the client compacts.
const COMPACTION_MARGIN: u64 = 33_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    /// A standard window, compacted only when the API refuses the prompt.
    Standard,
    /// A standard window, compacted ahead of its end.
    CompactedEarly,
    /// A large window by default, of which the client uses a part.
    Large,
    /// A large window that the person chose with `[1m]`, all of it usable.
    Extended,
}

/// Reads names such as `claude-3-5-haiku-20241022` and `us.anthropic.claude-opus-4-7-v1:0`.
fn class(model: &str) -> Option<Class> {
    let model = model.to_ascii_lowercase();
    if model.contains("[1m]") {
        return Some(Class::Extended);
    }
    let (_, name) = model.split_once("claude-")?;
    let family = ["opus", "sonnet", "haiku", "fable"]
        .into_iter()
        .find(|family| name.contains(family))?;
    // A date is no version number.
    let mut numbers = name
        .split(['-', '.', '@'])
        .filter(|part| part.len() <= 2)
        .filter_map(|part| part.parse::<u8>().ok());
    match (family, numbers.next()?, numbers.next().unwrap_or(0)) {
        (_, 3, _) | (_, 4, 0..=5) => Some(Class::Standard),
        (_, 4, 6) => Some(Class::CompactedEarly),
        ("opus", 4, 7 | 8) | (_, 5, _) => Some(Class::Large),
        _ => None,
    }
}

pub fn capacity(model: &str, reported: Option<u64>, env: &Environment, settings: &str) -> Capacity {
    let large_is_off = env
        .var("CLAUDE_CODE_DISABLE_1M_CONTEXT")
        .is_some_and(|value| !matches!(value, "0" | "false"));
    let class = match class(model) {
        Some(Class::Large | Class::Extended) if large_is_off => Some(Class::CompactedEarly),
        class => class,
    };
    let table = class.map(|class| {
        if matches!(class, Class::Large | Class::Extended) {
            LARGE
        } else {
            STANDARD
        }
    });
    let window = reported.or(table).unwrap_or(STANDARD);
    let by_default = match class {
        Some(Class::Large) => Some(LARGE_USABLE),
        Some(Class::CompactedEarly) if window == STANDARD => Some(STANDARD),
        _ => None,
    };
    let usable = chosen_window(model, env, settings)
        .or(by_default)
        .map(|usable| usable.min(window));
    let by_margin = usable.map(|usable| usable.saturating_sub(COMPACTION_MARGIN));
    let percent = env
        .var("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
        .and_then(|percent| percent.parse::<u64>().ok());
    let by_percent = percent
        .filter(|percent| (1..100).contains(percent))
        .map(|percent| window / 100 * percent);
    Capacity {
        window: table,
        usable,
        compacts_at: by_margin.into_iter().chain(by_percent).min(),
    }
}

/// The auto-compact window that the person set in the environment or with `/autocompact`.
fn chosen_window(model: &str, env: &Environment, settings: &str) -> Option<u64> {
    const KEY: &str = "autoCompactWindow";
    let from_env = env
        .var("CLAUDE_CODE_AUTO_COMPACT_WINDOW")
        .and_then(|size| size.trim().parse().ok());
    let from_settings = || {
        let settings = Object::parse(text::without_bom(settings)).ok()?;
        let models = settings.object("modelSettings");
        let for_model = |name| models.object(name).number(KEY);
        for_model(model)
            .or_else(|| for_model(model.trim_end_matches("[1m]")))
            .or(settings.number(KEY))
    };
    from_env
        .or_else(|| settings.contains(KEY).then(from_settings)?)
        .filter(|&size| size > COMPACTION_MARGIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(model: &str, vars: &[(&str, &str)], settings: &str) -> [Option<u64>; 3] {
        let vars = vars
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        let found = capacity(
            model,
            None,
            &Environment {
                vars,
                ..Environment::default()
            },
            settings,
        );
        [found.window, found.usable, found.compacts_at]
    }

    #[test]
    fn the_table_reads_family_and_version() {
        for (model, expected) in [
            ("claude-opus-4-7[1m]", [Some(LARGE), None, None]),
            ("claude-3-haiku", [Some(STANDARD), None, None]),
            ("claude-sonnet-4-20250514", [Some(STANDARD), None, None]),
            ("claude-sonnet-4-5-20250929", [Some(STANDARD), None, None]),
            (
                "us.anthropic.claude-sonnet-4-6-v1:0",
                [Some(STANDARD), Some(STANDARD), Some(167_000)],
            ),
            (
                "claude-opus-5-6",
                [Some(LARGE), Some(400_000), Some(367_000)],
            ),
            ("claude-opus-9", [None; 3]),
            ("local-model", [None; 3]),
        ] {
            assert_eq!(figures(model, &[], ""), expected, "{model}");
        }
    }

    #[test]
    fn the_clients_settings_change_the_usable_part() {
        let model = "claude-opus-5-6";
        let saved = r#"{"autoCompactWindow": 500000, "modelSettings": {"claude-opus-5-6": {"autoCompactWindow": 600000}}}"#;
        assert_eq!(
            figures(model, &[], saved),
            [Some(LARGE), Some(600_000), Some(567_000)]
        );
        assert_eq!(figures("claude-opus-4-7", &[], saved)[1], Some(500_000));
        assert_eq!(
            figures(
                model,
                &[("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "300000")],
                saved
            )[1],
            Some(300_000)
        );
        assert_eq!(
            figures(model, &[("CLAUDE_CODE_DISABLE_1M_CONTEXT", "1")], "")[0],
            Some(STANDARD)
        );
        assert_eq!(
            figures(
                "claude-sonnet-4-6",
                &[("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "50")],
                ""
            )[2],
            Some(100_000)
        );
    }
}
