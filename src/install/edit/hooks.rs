//! Merges our hooks into the shape that all hosts share: `hooks` → event → groups → `hooks` →
//! handlers.

use serde_json::{Value, json};

use super::json::{Json, Node, Shape};
use super::{Fault, Step};
use crate::host::HookPoint;
use crate::install::command::{self, HookCall};

const HOOKS: &str = "hooks";
const MATCHER: &str = "matcher";

/// A hook as it should be.
#[derive(Clone, Debug)]
pub struct Hook {
    /// The host's name for the event.
    pub event: String,
    pub point: HookPoint,
    pub matcher: Option<String>,
    pub handler: Value,
}

/// A hook of ours as it is.
#[derive(Clone, Debug)]
pub struct Found {
    pub event: String,
    pub matcher: Option<String>,
    pub handler: Value,
    pub command: String,
    pub call: HookCall,
}

impl Hook {
    fn group(&self) -> Value {
        let mut group = json!({ HOOKS: [self.handler] });
        if let Some(matcher) = &self.matcher {
            group[MATCHER] = json!(matcher);
        }
        group
    }
}

pub struct Placed<'a> {
    all: &'a Node,
    event: &'a Node,
    group: &'a Node,
    handlers: &'a Node,
    handler: &'a Node,
    command: String,
    call: HookCall,
}

impl Placed<'_> {
    pub fn found(self) -> Found {
        Found {
            event: self.event.key.clone().unwrap_or_default(),
            matcher: self.matcher().map(str::to_owned),
            handler: self.handler.value(),
            command: self.command,
            call: self.call,
        }
    }

    fn matcher(&self) -> Option<&str> {
        self.group.get(MATCHER).and_then(Node::text)
    }

    fn is_alone(&self) -> bool {
        self.handlers.children.len() == 1
    }

    fn remove(&self, json: &Json) -> String {
        let trail = [
            &json.root,
            self.all,
            self.event,
            self.group,
            self.handlers,
            self.handler,
        ];
        json.remove(if self.is_alone() { &trail[..4] } else { &trail })
    }
}

/// What a handler runs, as a line.
fn line_of(handler: &Value) -> Option<String> {
    let command = handler["command"].as_str()?;
    Some(match handler["args"].as_array() {
        Some(args) => command::joined(command, args.iter().filter_map(Value::as_str)),
        None => command.to_owned(),
    })
}

/// Our handlers, in the file's order.
pub fn ours<'a>(json: &'a Json) -> impl Iterator<Item = Placed<'a>> {
    let mut placed = Vec::new();
    let all = json
        .root
        .get(HOOKS)
        .filter(|all| all.shape == Shape::Object);
    for (all, event) in all
        .iter()
        .flat_map(|all| all.children.iter().map(move |event| (*all, event)))
    {
        for (group, handlers) in event
            .items()
            .iter()
            .filter_map(|group| Some((group, group.get(HOOKS)?)))
        {
            placed.extend(handlers.items().iter().filter_map(|handler| {
                let command = line_of(&handler.value())?;
                Some(Placed {
                    all,
                    event,
                    group,
                    handlers,
                    handler,
                    call: command::hook_call(&command)?,
                    command,
                })
            }));
        }
    }
    placed.into_iter()
}

/// New groups go last and old ones keep their place, since a host may know a hook by its position.
pub fn add_step(json: &Json, wanted: &[Hook]) -> Step {
    // Check every event first, so that a fault's line is that of the untouched text.
    let lists: Vec<_> = wanted
        .iter()
        .map(|hook| groups(json, &hook.event))
        .collect::<Result<_, _>>()?;
    let mut unclaimed = Vec::from_iter(ours(json));
    for (hook, list) in wanted.iter().zip(lists) {
        let same = |placed: &Placed| {
            placed.event.key.as_ref() == Some(&hook.event) && placed.call.point == hook.point
        };
        let Some(placed) = unclaimed
            .iter()
            .position(same)
            .map(|place| unclaimed.remove(place))
        else {
            // One that we would not know again would be added for ever.
            let call = line_of(&hook.handler).and_then(|line| command::hook_call(&line));
            if call.is_none_or(|call| call.point != hook.point) {
                return Err(Fault {
                    line: 1,
                    cause: format!("{} is no hook of ours", hook.handler),
                });
            }
            return match list {
                Some(list) => Ok(Some(json.append(list, None, &hook.group()))),
                None => json
                    .set(&[HOOKS, &hook.event], &json!([hook.group()]))
                    .map(Some),
            };
        };
        if placed.matcher() != hook.matcher.as_deref() {
            // The matcher of a shared group is not ours to change. Ours moves out.
            let alone = placed.is_alone();
            return Ok(Some(if alone {
                json.replace(placed.group, &hook.group())
            } else {
                placed.remove(json)
            }));
        }
        if placed.handler.value() != hook.handler {
            return Ok(Some(json.replace(placed.handler, &hook.handler)));
        }
    }
    Ok(unclaimed.first().map(|left_over| left_over.remove(json)))
}

pub fn remove_step(json: &Json) -> Option<String> {
    ours(json).next().map(|placed| placed.remove(json))
}

/// The groups of an event, if the file lists it and they have the right types.
fn groups<'a>(json: &'a Json, event: &str) -> Result<Option<&'a Node>, Fault> {
    let Some(&list) = json.trail(&[HOOKS, event])?.get(2) else {
        return Ok(None);
    };
    json.expect(list, &Shape::Array, &format!("{event:?}"))?;
    for group in list.items() {
        json.expect(group, &Shape::Object, &format!("an item of {event:?}"))?;
        if let Some(handlers) = group.get(HOOKS) {
            json.expect(handlers, &Shape::Array, &format!("{HOOKS:?} in {event:?}"))?;
        }
    }
    Ok(Some(list))
}
