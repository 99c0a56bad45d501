//! The settings: their defaults, and the one place that decides which source wins.

mod closed;
mod keys;

use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, TableLike};

pub use closed::apply as keep_closed;
pub use keys::{KEYS, Key, key};

use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::named::named;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub enabled: bool,
    pub feedback: bool,
    pub budget: u64,
    pub window: Option<u64>,
    pub digest_file: bool,
    pub gate_threshold: u64,
    pub gate_skills: Vec<String>,
    pub gate_files: Vec<String>,
    pub handoff_threshold: u64,
    /// `None` leaves it to the way in which the hooks are installed.
    pub handoff_mode: Option<HandoffMode>,
    pub handoff_path: String,
    pub tiers: Tiers,
    pub report_every: u64,
    pub recall: bool,
    pub archive: Archive,
    pub weights: Weights,
}

impl Default for Settings {
    fn default() -> Self {
        let skills = [
            "executing-plans",
            "subagent-driven-development",
            "dispatching-parallel-agents",
        ];
        Self {
            enabled: true,
            feedback: true,
            budget: 4_000,
            window: None,
            digest_file: true,
            gate_threshold: 30,
            gate_skills: skills.map(|skill| format!("superpowers:{skill}")).into(),
            gate_files: vec!["MEMORY.md".into(), "FLOW.md".into()],
            handoff_threshold: 50,
            handoff_mode: None,
            handoff_path: crate::host::DEFAULT_HANDOFF_PATH.into(),
            tiers: Tiers {
                notice: 60,
                warning: 80,
                emergency: 90,
            },
            report_every: 10,
            recall: true,
            archive: Archive {
                enabled: true,
                keep_days: None,
            },
            weights: Weights {
                recency: 1.0,
                repeats: 1.0,
                kind: 1.0,
                author: 1.0,
                size: 1.0,
            },
        }
    }
}

named! {
    HandoffMode, "a handoff mode" {
        Auto = "auto",
        Ask = "ask",
        Off = "off",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Archive {
    pub enabled: bool,
    /// `None` keeps messages for good.
    pub keep_days: Option<u64>,
}

/// Percents of the usable window, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Tiers {
    pub notice: u64,
    pub warning: u64,
    pub emergency: u64,
}

/// How much each term of the score counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    pub recency: f64,
    pub repeats: f64,
    pub kind: f64,
    pub author: f64,
    pub size: f64,
}

/// The text of one `config.toml`, and the name by which messages call it.
pub struct ConfigFile {
    pub name: String,
    pub text: String,
}

/// Settings, and one line for each value that was refused and so keeps its weaker source.
#[derive(Clone, Debug, Default)]
pub struct Resolved {
    pub settings: Settings,
    pub problems: Vec<String>,
}

/// Applies `files`, weakest first, and then the environment.
pub fn resolve(files: &[ConfigFile], env: &Environment) -> Resolved {
    let mut resolved = unordered(files, env);
    if let Err(error) = check_order(resolved.settings.tiers) {
        resolved.problems.push(error.to_string());
        resolved.settings.tiers = Settings::default().tiers;
    }
    resolved
}

/// [`resolve`], with the tiers as they are given, even out of order.
pub fn unordered(files: &[ConfigFile], env: &Environment) -> Resolved {
    let mut resolved = Resolved::default();
    for file in files {
        let before = resolved.problems.len();
        match parse(file) {
            Ok(document) => resolved.apply_table(&file.name, "", document.as_table()),
            Err(error) => resolved.problems.push(error.to_string()),
        }
        if resolved.problems.len() > before {
            resolved.fail_closed(&file.text);
        }
    }
    if env
        .vars
        .keys()
        .any(|name| name.starts_with(keys::VARIABLE_PREFIX))
    {
        for key in KEYS {
            let variable = key.variable();
            if let Some(Err(error)) = env
                .var(&variable)
                .map(|value| key.set(&mut resolved.settings, value))
            {
                resolved.problems.push(format!("{variable}: {error}"));
                resolved.fail_closed(key.name);
            }
        }
    }
    resolved
}

impl Resolved {
    /// After a problem with `text`, which the last of the problems names.
    pub fn fail_closed(&mut self, text: &str) {
        let closed = closed::apply(text, &mut self.settings);
        if let (Some(name), Some(problem)) = (closed.first(), self.problems.last_mut()) {
            problem.push_str(&format!(" ({name} counts as false until that is mended)"));
        }
    }

    fn apply_table(&mut self, file: &str, prefix: &str, table: &dyn TableLike) {
        for (name, item) in table.iter() {
            let name = format!("{prefix}{name}");
            if let Some(inner) = item.as_table_like() {
                self.apply_table(file, &format!("{name}."), inner);
            } else if let Err(error) =
                key(&name).and_then(|key| key.set(&mut self.settings, &spelling(item)))
            {
                self.problems.push(format!("{file}: {error}"));
            }
        }
    }
}

/// A TOML value as a person would type it after `config set`.
fn spelling(item: &Item) -> String {
    let plain = |value: &toml_edit::Value| {
        value.as_str().map_or_else(
            || value.clone().decorated("", "").to_string(),
            str::to_owned,
        )
    };
    match (item.as_array(), item.as_value()) {
        (Some(list), _) => list.iter().map(plain).collect::<Vec<_>>().join(","),
        (None, value) => value.map(plain).unwrap_or_default(),
    }
}

fn parse(file: &ConfigFile) -> Result<DocumentMut> {
    file.text.parse().map_err(|error: toml_edit::TomlError| {
        let before = crate::text::head(&file.text, error.span().map_or(0, |span| span.start));
        let line = before.matches('\n').count() + 1;
        let cause = format!(
            "{} is not valid TOML in line {line}: {}",
            file.name,
            error.message().trim()
        );
        Error::invalid(cause, "Mend that line, or remove the file.")
    })
}

pub fn check_order(
    Tiers {
        notice,
        warning,
        emergency,
    }: Tiers,
) -> Result<()> {
    if notice < warning && warning < emergency {
        return Ok(());
    }
    Err(Error::invalid(
        format!(
            "the tiers are out of order: notice {notice}, warning {warning}, emergency {emergency}"
        ),
        "Keep tier.notice below tier.warning, and that below tier.emergency.",
    ))
}

/// The text of `file` with `key` set to `value` or, for `None`, removed. Comments and layout stay.
pub fn edit(file: &ConfigFile, key: &Key, value: Option<toml_edit::Value>) -> Result<String> {
    let mut document = parse(file)?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    let spelt = |table: &dyn TableLike, name: &str| {
        table
            .iter()
            .map(|(known, _)| known)
            .find(|known| known.eq_ignore_ascii_case(name))
            .map(str::to_owned)
    };
    let mut name = key.name;
    if let Some((section, inner)) = name.split_once('.')
        && spelt(table, name).is_none()
    {
        let section = spelt(table, section).unwrap_or(section.into());
        let not_a_table = || {
            Error::invalid(
                format!("{}: {section} is not a table", file.name),
                "Remove that line.",
            )
        };
        table = table
            .entry(&section)
            .or_insert(toml_edit::table())
            .as_table_like_mut()
            .ok_or_else(not_a_table)?;
        name = inner;
    }
    let name = spelt(table, name).unwrap_or(name.into());
    match (value, table.get_mut(&name).and_then(Item::as_value_mut)) {
        (Some(mut new), Some(old)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (Some(new), None) => {
            table.insert(&name, new.into());
        }
        (None, _) => {
            table.remove(&name);
        }
    }
    let text = document.to_string();
    Ok(if file.text.contains("\r\n") {
        text.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        text
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> ConfigFile {
        ConfigFile {
            name: "config.toml".into(),
            text: text.into(),
        }
    }

    #[test]
    fn the_environment_beats_the_project_which_beats_the_user() {
        let files = [
            file("budget = 100\nwindow = 5000\ngate.threshold = 10"),
            file("budget = 200\n[gate]\nthreshold = 20"),
        ];
        let vars = [("CONTEXT_LEDGER_GATE_THRESHOLD".to_owned(), "40".to_owned())].into();
        let Resolved { settings, problems } = resolve(
            &files,
            &Environment {
                vars,
                ..Environment::default()
            },
        );
        assert_eq!(
            (settings.window, settings.budget, settings.gate_threshold),
            (Some(5000), 200, 40)
        );
        assert!(problems.is_empty());
    }

    #[test]
    fn a_bad_value_keeps_its_default_and_is_named() {
        let text = "Budget = '2,500'\r\n\r\nbugdet = 1\r\n[Handoff]\r\nthreshold = 99\r\nmode = \
            'ASK'\r\n[tier]\r\nnotice = 85";
        let Resolved { settings, problems } = resolve(&[file(text)], &Environment::default());
        assert_eq!(
            settings,
            Settings {
                budget: 2500,
                handoff_mode: Some(HandoffMode::Ask),
                ..Settings::default()
            }
        );
        let named = ["bugdet", "handoff.threshold", "out of order"];
        assert!(
            problems.len() == 3
                && problems
                    .iter()
                    .zip(named)
                    .all(|(line, name)| line.contains(name)),
            "{problems:?}"
        );
    }

    #[test]
    fn an_edit_keeps_comments_spelling_and_line_ends() {
        let before = file("# mine\r\n[Gate]\r\nThreshold = 10 # low\r\n");
        let after = edit(&before, key("gate.threshold").unwrap(), Some(45.into())).unwrap();
        assert_eq!(after, "# mine\r\n[Gate]\r\nThreshold = 45 # low\r\n");
    }
}
