//! The windows of Claude models, and how much of them Claude Code lets a conversation use.

use crate::environment::Environment;
use crate::host::Capacity;
use crate::host::json::Object;

const STANDARD: u64 = 200_000;
const LARGE: u64 = 1_000_000;
/// What the client gives a model whose window is large by default.
const LARGE_USABLE: u64 = 400_000;
/// The client compacts short of the usable window by this, and by the room that it keeps for a
/// reply.
const COMPACTION_MARGIN: u64 = 13_000;
const MAX_REPLY_ROOM: u64 = 20_000;
/// The auto-compact windows that it accepts.
const CHOICES: std::ops::RangeInclusive<u64> = 100_000..=LARGE;
/// Only a file that holds one of these is parsed.
const TELLING_WORDS: [&str; 2] = ["autoCompact", "\"env\""];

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
    let family = ["opus", "sonnet", "haiku", "fable", "mythos"]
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

/// The client's settings files, strongest first, and its environment.
struct Choices<'a> {
    files: Vec<Object<'a>>,
    env: &'a Environment,
}

impl<'a> Choices<'a> {
    fn new(settings: &'a [String], env: &'a Environment) -> Self {
        let telling = settings
            .iter()
            .filter(|text| TELLING_WORDS.iter().any(|word| text.contains(word)));
        Self {
            files: telling
                .filter_map(|text| Object::parse(text).ok())
                .collect(),
            env,
        }
    }

    /// The settings can give variables too, which a command in another terminal does not inherit.
    fn var(&self, name: &str) -> Option<&str> {
        let from_files = || {
            self.files
                .iter()
                .find_map(|file| file.object("env").name(name))
        };
        self.env.var(name).or_else(from_files).map(str::trim)
    }

    fn is_on(&self, name: &str) -> bool {
        let means_yes = |value: &str| {
            ["1", "true", "yes", "on"]
                .iter()
                .any(|yes| value.eq_ignore_ascii_case(yes))
        };
        self.var(name).is_some_and(means_yes)
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.var(name)?.parse().ok().filter(|&number| number > 0)
    }

    fn compacts(&self) -> bool {
        const KEY: &str = "autoCompactEnabled";
        let deciding = self.files.iter().find(|file| file.has(KEY));
        deciding.is_none_or(|file| file.flag(KEY))
            && !self.is_on("DISABLE_AUTO_COMPACT")
            && !self.is_on("DISABLE_COMPACT")
    }

    /// The auto-compact window. A variable is brought into range, and a setting outside it is
    /// ignored.
    fn window(&self, model: &str) -> Option<u64> {
        const KEY: &str = "autoCompactWindow";
        if let Some(size) = self.var("CLAUDE_CODE_AUTO_COMPACT_WINDOW").and_then(size) {
            return Some(size.clamp(*CHOICES.start(), *CHOICES.end()));
        }
        let valid = |holder: &Object| holder.number(KEY).filter(|size| CHOICES.contains(size));
        let for_model = |name| {
            self.files
                .iter()
                .find_map(|file| valid(&file.object("modelSettings").object(name)))
        };
        for_model(model)
            .or_else(|| for_model(model.trim_end_matches("[1m]")))
            .or_else(|| self.files.iter().find_map(valid))
    }
}

/// Reads `200000`, `200k` and `0.5m`.
fn size(text: &str) -> Option<u64> {
    let unit = match text.chars().last()? {
        'k' | 'K' => 1e3,
        'm' | 'M' => 1e6,
        _ => return text.parse().ok().filter(|&size| size > 0),
    };
    let number: f64 = text[..text.len() - 1].parse().ok()?;
    (number > 0.0).then_some((number * unit) as u64)
}

pub fn capacity(
    model: &str,
    reported: Option<u64>,
    env: &Environment,
    settings: &[String],
) -> Capacity {
    let choices = Choices::new(settings, env);
    let large_is_off = choices.is_on("CLAUDE_CODE_DISABLE_1M_CONTEXT");
    let class = match class(model) {
        Some(Class::Large | Class::Extended) if large_is_off => Some(Class::CompactedEarly),
        class => class,
    };
    let table = match class {
        Some(Class::Large | Class::Extended) => Some(LARGE),
        Some(Class::Standard | Class::CompactedEarly) => Some(STANDARD),
        None => choices.number("CLAUDE_CODE_MAX_CONTEXT_TOKENS"),
    };
    // These are the families that `[1m]` works with. A transcript can lack the suffix.
    let comes_larger = class.is_some() && !model.contains("haiku") && !model.contains("claude-3");
    let capacity = Capacity {
        window: table,
        larger: (comes_larger && !large_is_off).then_some(LARGE),
        never_compacts: !choices.compacts(),
        ..Capacity::default()
    };
    let (Some(window), false) = (reported.or(table), capacity.never_compacts) else {
        return capacity;
    };
    let percent = choices
        .number("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
        .filter(|percent| *percent < 100);
    let by_default = match class {
        Some(Class::Large) if percent.is_none() => Some(LARGE_USABLE),
        Some(Class::Standard) => None,
        _ => Some(window),
    };
    let usable = choices
        .window(model)
        .or(by_default)
        .map(|usable| usable.min(window));
    let reply_room = choices
        .number("CLAUDE_CODE_MAX_OUTPUT_TOKENS")
        .unwrap_or(MAX_REPLY_ROOM);
    let margin = COMPACTION_MARGIN + reply_room.min(MAX_REPLY_ROOM);
    let by_margin = usable.and_then(|usable| usable.checked_sub(margin));
    let by_percent = percent.map(|percent| usable.unwrap_or(window) / 100 * percent);
    Capacity {
        usable,
        compacts_at: by_margin.into_iter().chain(by_percent).min(),
        ..capacity
    }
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
            &[settings.to_owned()],
        );
        [found.window, found.usable, found.compacts_at]
    }

    #[test]
    fn the_table_reads_family_and_version() {
        for (model, expected) in [
            (
                "claude-opus-4-7[1m]",
                [Some(LARGE), Some(LARGE), Some(967_000)],
            ),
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
