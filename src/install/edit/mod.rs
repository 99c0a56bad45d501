//! The settings editor: text in, text out. It touches no file.

mod hooks;
mod json;
#[cfg(test)]
mod tests;
mod toml;

use serde_json::{Value, json};

pub use hooks::{Found, Hook};
use json::{Json, Node, Shape};

use super::command::{self, Launch};
use super::own_file;
use crate::environment::APP;
use crate::host::setup::Form;

const STATUS_LINE: &str = "statusLine";

/// Why a text cannot be edited.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Fault {
    pub line: usize,
    pub cause: String,
}

impl Fault {
    fn at(text: &str, offset: usize, cause: impl Into<String>) -> Self {
        let breaks = text.bytes().take(offset).filter(|&byte| byte == b'\n');
        Self {
            line: breaks.count() + 1,
            cause: cause.into(),
        }
    }
}

/// Something of ours in a host's settings.
#[derive(Clone, Debug)]
pub enum Entry {
    Hooks(Vec<Hook>),
    /// Our MCP server, in the JSON object that `keys` lead to.
    Server {
        keys: Vec<String>,
        launch: Launch,
    },
    TomlServer(toml::Server),
    /// The whole file.
    File {
        form: Form,
        text: String,
    },
    StatusLine {
        command: String,
    },
    /// Items of the list that `keys` lead to.
    Listed {
        keys: &'static [&'static str],
        items: &'static [&'static str],
    },
}
pub use toml::Server as TomlServer;

/// Who holds the place of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Nobody,
    Us,
    Other,
}

impl Holder {
    fn of(is_ours: Option<bool>) -> Self {
        is_ours.map_or(
            Self::Nobody,
            |is_ours| if is_ours { Self::Us } else { Self::Other },
        )
    }
}

/// Our entries in one file.
#[derive(Clone, Debug)]
pub struct Editor {
    pub entries: Vec<Entry>,
    /// Whether the file is JSON that may hold comments.
    pub comments: bool,
}

impl Editor {
    /// The text with our entries, each once and up to date. A place that another holds is left to
    /// them.
    pub fn add(&self, text: &str) -> Result<String, Fault> {
        // Check for all entries first, so that a fault's line is that of the untouched text.
        for entry in &self.entries {
            self.holder(entry, text)?;
        }
        self.settle(text, |entry, text| match entry {
            Entry::File { .. } if self.holder(entry, text)? == Holder::Other => {
                Err(Fault::at(text, 0, "the file has our name, and is not ours"))
            }
            // A checkout may have changed its line endings.
            Entry::File { text: whole, .. } => {
                Ok((!text.lines().eq(whole.lines())).then(|| whole.clone()))
            }
            Entry::TomlServer(server) => server.add(text),
            _ => match Json::parse(text, self.comments)? {
                Some(json) => entry.add_step(&json),
                None if text.is_empty() || text.ends_with('\n') => {
                    Ok(Some(format!("{text}{{}}{}", newline(text))))
                }
                None => Ok(Some(format!("{text}{}", newline(text)))),
            },
        })
    }

    /// The text without our entries.
    pub fn remove(&self, text: &str) -> Result<String, Fault> {
        self.settle(text, |entry, text| match entry {
            Entry::File { .. } => Ok((self.holder(entry, text)? == Holder::Us).then(String::new)),
            Entry::TomlServer(server) => server.remove(text),
            _ => match Json::parse(text, self.comments)? {
                Some(json) => entry.remove_step(&json),
                None => Ok(None),
            },
        })
    }

    pub fn holder(&self, entry: &Entry, text: &str) -> Result<Holder, Fault> {
        let text = crate::text::without_bom(text);
        match entry {
            Entry::File { .. } if text.trim().is_empty() => Ok(Holder::Nobody),
            Entry::File { form, .. } => Ok(Holder::of(Some(
                !own_file::hooks_in(*form, text)?.is_empty(),
            ))),
            Entry::TomlServer(server) => server.holder(text),
            _ => match Json::parse(text, self.comments)? {
                Some(json) => entry.holder(&json),
                None => Ok(Holder::Nobody),
            },
        }
    }

    pub fn is_for_whole_file(&self) -> bool {
        matches!(self.entries[..], [Entry::File { .. }])
    }

    /// Makes one small change after another, reading the text afresh for each, until none is left.
    /// So the result has been parsed too.
    fn settle(&self, text: &str, step: impl Fn(&Entry, &str) -> Step) -> Result<String, Fault> {
        let body = crate::text::without_bom(text);
        let mut edited = body.to_owned();
        for entry in &self.entries {
            while let Some(next) = step(entry, &edited)?.filter(|next| *next != edited) {
                edited = next;
            }
        }
        Ok([&text[..text.len() - body.len()], &edited].concat())
    }
}

/// The text after one change, or `None` if nothing is left to do.
type Step = Result<Option<String>, Fault>;

impl Entry {
    fn keys(&self) -> Vec<&str> {
        match self {
            Self::Server { keys, .. } => keys.iter().map(String::as_str).chain([APP]).collect(),
            Self::StatusLine { .. } => vec![STATUS_LINE],
            Self::Listed { keys, .. } => keys.to_vec(),
            Self::Hooks(_) | Self::TomlServer(_) | Self::File { .. } => vec![],
        }
    }

    fn holder(&self, json: &Json) -> Result<Holder, Fault> {
        let keys = self.keys();
        let node = json.trail(&keys)?.get(keys.len()).copied();
        fn command(node: &Node) -> &str {
            node.get("command").and_then(Node::text).unwrap_or_default()
        }
        Ok(Holder::of(match self {
            Self::Hooks(_) => hooks::ours(json).next().is_some().then_some(true),
            Self::StatusLine { .. } => node.map(|node| command::is_status_line(command(node))),
            Self::Listed { items, .. } => {
                if let Some(list) = node {
                    json.expect(list, &Shape::Array, &format!("{:?}", keys.join(".")))?;
                }
                node.and_then(|list| first_of(items, list)).map(|_| true)
            }
            _ => node.map(|node| {
                let args = node.get("args").map_or(&[][..], Node::items);
                command::is_server(command(node), args.iter().filter_map(Node::text))
            }),
        }))
    }

    fn add_step(&self, json: &Json) -> Step {
        let fields = match self {
            Self::Hooks(wanted) => return hooks::add_step(json, wanted),
            Self::Listed { keys, items } => {
                let Some(&list) = json.trail(keys)?.get(keys.len()) else {
                    return json.set(keys, &json!(items)).map(Some);
                };
                let missing = items.iter().find(|item| first_of(&[item], list).is_none());
                return Ok(missing.map(|item| json.append(list, None, &json!(item))));
            }
            Self::Server { launch, .. } => json!(launch),
            Self::StatusLine { command } => json!({ "type": "command", "command": command }),
            Self::TomlServer(_) | Self::File { .. } => return Ok(None),
        };
        let mut keys = self.keys();
        match self.holder(json)? {
            Holder::Nobody => json.set(&keys, &fields).map(Some),
            Holder::Other => Ok(None),
            // Field by field, so that those which the person added stay.
            Holder::Us => {
                let present = json.trail(&keys)?[keys.len()].value();
                let stale = fields
                    .as_object()
                    .into_iter()
                    .flatten()
                    .find(|(key, value)| present[key] != **value);
                let Some((key, value)) = stale else {
                    return Ok(None);
                };
                keys.push(key);
                json.set(&keys, value).map(Some)
            }
        }
    }

    fn remove_step(&self, json: &Json) -> Step {
        Ok(match self {
            Self::Hooks(_) => hooks::remove_step(json),
            Self::Listed { keys, items } => {
                let trail = json.trail(keys)?;
                let ours = trail.get(keys.len()).and_then(|list| first_of(items, list));
                ours.map(|item| json.remove(&[&trail[..], &[item]].concat()))
            }
            _ if self.holder(json)? == Holder::Us => Some(json.remove(&json.trail(&self.keys())?)),
            _ => None,
        })
    }
}

fn first_of<'a>(wanted: &[&str], list: &'a Node) -> Option<&'a Node> {
    let mut items = list.items().iter();
    items.find(|item| item.text().is_some_and(|text| wanted.contains(&text)))
}

/// Our hooks in a text of any form.
pub fn hooks_of(form: Form, text: &str, comments: bool) -> Result<Vec<Found>, Fault> {
    match form {
        Form::Grouped => hooks_in(text, comments),
        Form::Flat | Form::Module => own_file::hooks_in(form, text),
    }
}

/// Our hooks in a settings text.
pub fn hooks_in(text: &str, comments: bool) -> Result<Vec<Found>, Fault> {
    let json = Json::parse(crate::text::without_bom(text), comments)?;
    Ok(json
        .iter()
        .flat_map(hooks::ours)
        .map(|placed| placed.found())
        .collect())
}

/// What `keys` lead to in a JSON text, if it can be read.
pub fn get(text: &str, comments: bool, keys: &[&str]) -> Option<Value> {
    let json = Json::parse(crate::text::without_bom(text), comments).ok()??;
    keys.iter()
        .try_fold(&json.root, |node, key| node.get(key))
        .map(Node::value)
}

/// A JSON text with `value` in place of what `keys` lead to.
pub fn set(text: &str, keys: &[&str], value: &Value) -> Result<String, Fault> {
    Json::parse(text, false)?
        .ok_or_else(|| Fault::at(text, 0, "the file is empty"))?
        .set(keys, value)
}

/// The line ending of a text's first line.
fn newline(text: &str) -> &'static str {
    if text
        .split_once('\n')
        .is_some_and(|(line, _)| line.ends_with('\r'))
    {
        "\r\n"
    } else {
        "\n"
    }
}
