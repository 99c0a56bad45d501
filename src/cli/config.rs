//! `ledger config`.

use std::path::Path;

use serde_json::Value;

use super::{Context, output};
use crate::config::{self, ConfigFile, KEYS, Key, Settings};
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::files;
use crate::project::{self};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Change this project's settings instead of your own
    #[arg(long, global = true)]
    project: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the value in force, or all of them
    Get {
        /// The setting
        key: Option<String>,
    },
    /// Save a value
    Set {
        /// The setting
        key: String,
        /// Its value. Separate a list with commas
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove a saved value
    Unset {
        /// The setting
        key: String,
    },
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let (name, value) = match &args.action {
        Some(Action::Set { key, value }) => (key, Some(value.as_str())),
        Some(Action::Unset { key }) => (key, None),
        Some(Action::Get { key: Some(name) }) => {
            let value = config::key(name)?.get(&context.workspace()?.settings);
            return context.report(&value, || spelt(&value));
        }
        Some(Action::Get { key: None }) | None => {
            return show_all(&context.workspace()?.settings, context);
        }
    };
    let key = config::key(name)?;
    let saved = save(&[(key, value)], args.project, &context.env)?;
    let in_force = key.get(&context.workspace()?.settings);
    if value.is_some() && in_force != key.get(&saved) {
        output::warn(&format!(
            "Saved, but the project's settings or {} override it.",
            key.variable()
        ));
    }
    context.report(&in_force, || format!("{} = {}", key.name, spelt(&in_force)))
}

fn show_all(settings: &Settings, context: &Context) -> Result<()> {
    let values: serde_json::Map<_, _> = KEYS
        .iter()
        .map(|key| (key.name.to_owned(), key.get(settings)))
        .collect();
    context.report(&values, || {
        output::table(
            ["SETTING", "VALUE"],
            KEYS.iter()
                .map(|key| [key.name.into(), spelt(&key.get(settings))]),
        )
    })
}

pub fn spelt(value: &Value) -> String {
    match value {
        Value::Null => "unset".into(),
        Value::String(word) => text::one_line(word).into(),
        Value::Array(items) => items.iter().map(spelt).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// Saves in the user's file, and in the project's too if that would override it.
pub fn set_where_it_counts(key: &'static Key, value: &str, context: &Context) -> Result<()> {
    let saved = save(&[(key, Some(value))], false, &context.env)?;
    if key.get(&context.workspace()?.settings) != key.get(&saved) {
        save(&[(key, Some(value))], true, &context.env)?;
    }
    Ok(())
}

/// Sets or removes values in the project's file or the user's, and returns the settings as that
/// file leaves them.
pub fn save(
    changes: &[(&Key, Option<&str>)],
    in_project: bool,
    env: &Environment,
) -> Result<Settings> {
    let no_home = || {
        Error::invalid(
            "there is no home directory for your settings",
            "Set HOME, or use --project.",
        )
    };
    let user = project::user_config_path(env);
    let path = if in_project {
        crate::ledger::Workspace::project_of_command(env)?.config_path()
    } else {
        user.clone().ok_or_else(no_home)?
    };
    let weaker = match user {
        Some(path) if in_project => Some(project::read_config(&path)?),
        _ => None,
    };
    let mut file = project::read_config(&path)?;
    for &(key, value) in changes {
        let value = value.map(|text| checked(key, text)).transpose()?;
        file = ConfigFile {
            text: config::edit(&file, key, value)?,
            ..file
        };
    }
    let text = file.text.clone();
    let settings = config::unordered(
        &weaker.into_iter().chain([file]).collect::<Vec<_>>(),
        &Environment::default(),
    )
    .settings;
    if changes.iter().any(|(key, _)| key.name.starts_with("tier.")) {
        config::check_order(settings.tiers)?;
    }
    files::create_private_dir(path.parent().unwrap_or(Path::new(".")))?;
    files::replace(&path, text.as_bytes())?;
    Ok(settings)
}

/// A typed value as the file will hold it.
fn checked(key: &Key, text: &str) -> Result<toml_edit::Value> {
    let mut settings = Settings::default();
    key.set(&mut settings, text)?;
    Ok(toml(&key.get(&settings)))
}

fn toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(switch) => (*switch).into(),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::Array(items) => items.iter().map(toml).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}
