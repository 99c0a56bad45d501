//! A hooks file that is wholly ours: flat JSON, or a module. It is written whole, and removed
//! whole.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::command::{self, HookCall, Writer};
use super::edit::{Fault, Found};
use crate::environment::APP;
use crate::host::HookPoint;
use crate::host::setup::{Form, Scope, Shell};
use crate::text;

/// The field of a flat handler that holds the command for each shell.
const SHELL_FIELDS: [(Shell, &str); 2] =
    [(Shell::Posix, "bash"), (Shell::PowerShell, "powershell")];
const PROGRAMS_LINE: &str = "const PROGRAMS = ";
const SCOPE_LINE: &str = "const SCOPE = ";

/// The flat `template` with commands that `writer` writes. `flags` follow each hook's name.
pub fn flat(template: &str, writer: &Writer, flags: &str) -> String {
    let mut file: Value =
        serde_json::from_str(template).expect("a test parses each embedded hooks file");
    for Found {
        event,
        call,
        mut handler,
        ..
    } in flat_hooks(&file)
    {
        let args = format!("hook {} {flags}", call.point);
        for (shell, field) in SHELL_FIELDS {
            // A committed file serves teammates on other systems too.
            if shell == writer.shell || writer.scope == Scope::Project {
                handler[field] = Writer { shell, ..*writer }.line_that_succeeds(&args).into();
            } else if let Some(fields) = handler.as_object_mut() {
                fields.remove(field);
            }
        }
        file["hooks"][event] = json!([handler]);
    }
    format!("{file:#}\n")
}

/// The module `template`, changed to run the program of `writer`.
pub fn module(template: &str, writer: &Writer) -> String {
    let line = |line: &str| {
        if line.starts_with(PROGRAMS_LINE) {
            format!("{PROGRAMS_LINE}{}\n", json!(writer.programs()))
        } else if line.starts_with(SCOPE_LINE) {
            format!("{SCOPE_LINE}'{}'\n", writer.scope)
        } else {
            format!("{line}\n")
        }
    };
    template.lines().map(line).collect()
}

/// Our hooks in such a file.
pub fn hooks_in(form: Form, text: &str) -> Result<Vec<Found>, Fault> {
    let text = text::without_bom(text);
    if form == Form::Module || text.trim().is_empty() {
        return Ok(module_hooks(text));
    }
    let file = serde_json::from_str(text).map_err(|error| Fault {
        line: error.line(),
        cause: "it is not valid JSON".into(),
    })?;
    Ok(flat_hooks(&file))
}

fn flat_hooks(file: &Value) -> Vec<Found> {
    let found = |event: &String, handler: &Value| {
        let mut commands = SHELL_FIELDS
            .iter()
            .filter_map(|(_, field)| handler[field].as_str());
        let command = if cfg!(windows) {
            commands.next_back()
        } else {
            commands.next()
        }?;
        Some(Found {
            event: event.clone(),
            matcher: handler["matcher"].as_str().map(str::to_owned),
            handler: handler.clone(),
            command: command.to_owned(),
            call: command::hook_call(command)?,
        })
    };
    let mut hooks = Vec::new();
    for (event, handlers) in file["hooks"].as_object().into_iter().flatten() {
        hooks.extend(
            handlers
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|handler| found(event, handler)),
        );
    }
    hooks
}

fn module_hooks(text: &str) -> Vec<Found> {
    let Some(listed) = text
        .lines()
        .find_map(|line| line.strip_prefix(PROGRAMS_LINE))
    else {
        return Vec::new();
    };
    // The template, and a copy that a formatter has been through, have single quotes.
    let programs: Vec<PathBuf> =
        jsonc_parser::parse_to_serde_value(listed.trim_end_matches(';'), &Default::default())
            .unwrap_or_else(|_| vec![APP.into()]);
    let is_called = |point: &&HookPoint| {
        ['\'', '"']
            .iter()
            .any(|quote| text.contains(&format!("{quote}{point}{quote}")))
    };
    let found = |&point: &HookPoint| Found {
        event: point.name().to_owned(),
        matcher: None,
        handler: Value::Null,
        command: String::new(),
        call: HookCall {
            point,
            programs: programs.clone(),
        },
    };
    HookPoint::ALL.iter().filter(is_called).map(found).collect()
}
