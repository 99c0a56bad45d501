//! The tools: `handoff_ready`, and the read-only `search`, `show`, `why`, `blame` and
//! `conversations`.

use std::str::FromStr;

use serde_json::{Value, json};

use super::history;
use crate::card::{Author, Card, CardId, Kind, State};
use crate::digest::results::{self, Block};
use crate::digest::safe_line;
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::host::json::Object;
use crate::host::{self, CallOrigin, Host};
use crate::ledger::{ContextLedger, HandoffReport, Selected, Workspace};
use crate::ledger::{Filter, Match, Patience};
use crate::ledger::{Hit, MessageFilter, Subject};
use crate::project::Project;
use crate::text::tokens::Room;
use crate::window::handoff_messages;

const RESULT_TOKENS: u64 = 1500;
const SHOWN_TOKENS: u64 = 4000;
/// Beside excerpts, cards that hold only some of the words say little.
const LOOSE_CARDS: usize = 3;
/// Among so many, the marked ones come first.
const CARDS_READ: usize = 400;
const PATH_CHARS: usize = 300;
const USUAL_MATCHES: u64 = 10;
pub(super) const MOST_MATCHES: u64 = 50;

pub fn list() -> Value {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let number = |description: &str| json!({ "type": "integer", "description": description });
    let one_of = |names: Vec<&str>| json!({ "type": "string", "enum": names });
    let read_only = json!({ "readOnlyHint": true, "openWorldHint": false });
    let at_hand: Value = serde_json::from_str(host::TOOL_AT_HAND).unwrap_or_default();
    json!([
        {
            "name": "handoff_ready",
            "description": "Reports that the wrap-up is done. Call it last, from the main \
                conversation, and then end the turn.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "mode": {
                        "type": "string",
                        "enum": ["continue", "end"],
                        "description": "continue: compact, then go on. end: save the kickoff for \
                            the next conversation",
                    },
                    "handoffPath": text("The handoff file that you wrote, inside the project"),
                    "handoffText": text("The handoff in Markdown, for the tool to save, instead of handoffPath"),
                    "compactInstructions": text("What the summariser should keep and drop"),
                    "kickoffPrompt": text("The prompt that starts the work again"),
                },
                "required": ["mode", "kickoffPrompt"],
            },
            "_meta": at_hand,
        },
        {
            "name": "search",
            "description": "Searches all that was said in this project's earlier conversations, \
                and its recorded decisions, constraints and tasks. Use it before you ask the \
                person something that may have been settled.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "query": text("A question, or words, identifiers or paths"),
                    "kind": one_of(Kind::ALL.iter().map(|kind| kind.name()).collect()),
                    "author": one_of(Author::ALL.iter().map(|author| author.name()).collect()),
                    "state": one_of(State::ALL.iter().map(|state| state.name()).collect()),
                    "limit": { "type": "integer", "minimum": 1, "maximum": MOST_MATCHES },
                },
                "required": ["query"],
            },
            "annotations": read_only,
            "_meta": at_hand,
        },
        {
            "name": "show",
            "description": "Shows a hit of search or a card with the exchange around it, or a \
                whole earlier conversation.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "id": text("A message (m12), a card (#12) or a conversation (c12)"),
                    "around": number("Messages on each side, instead of the exchange"),
                    "brief": { "type": "boolean", "description": "Only the requests and each turn's last reply" },
                    "part": number("Which part of a long answer, from 1"),
                },
                "required": ["id"],
            },
            "annotations": read_only,
            "_meta": at_hand,
        },
        {
            "name": "blame",
            "description": "Finds the earlier conversation behind a line, a file or a commit: what was \
                asked, what was answered, and the decisions of that turn.",
            "inputSchema": {
                "type": "object",
                "properties": { "target": text("PATH:LINE, a path, or a commit") },
                "required": ["target"],
            },
            "annotations": read_only,
            "_meta": at_hand,
        },
        {
            "name": "conversations",
            "description": "Lists this project's conversations, newest first, with their files and \
                commits. It answers what was done in a period.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "since": text("The first day, as 2026-01-31"),
                    "until": text("The last day"),
                    "file": text("A file or a folder that they changed"),
                    "branch": text("A branch that they were on"),
                    "limit": { "type": "integer", "minimum": 1, "maximum": MOST_MATCHES },
                },
            },
            "annotations": read_only,
        },
        {
            "name": "why",
            "description": "Shows who said a card, when and where, its history, and why it is hot or cold.",
            "inputSchema": {
                "type": "object",
                "properties": { "id": text("A card, as #12 or g3") },
                "required": ["id"],
            },
            "annotations": read_only,
        },
    ])
}

/// `None` if there is no such tool.
pub fn call(host: &'static dyn Host, params: &Object) -> Option<Result<String>> {
    let arguments = params.object("arguments");
    let meta = params.object("_meta");
    let open = || {
        let (env, project) = locate(host, &meta)?;
        ContextLedger::open_to_look(&Workspace::new(env, project), Patience::Command)
    };
    let room = Room::new(RESULT_TOKENS, host.profile().size_limit);
    Some(match params.name("name")? {
        "handoff_ready" => locate(host, &meta)
            .and_then(|(env, project)| {
                ContextLedger::open_in(&Workspace::for_writing(env, project), Patience::Command)
            })
            .and_then(|ledger| handoff_ready(&ledger, host, &arguments, &meta)),
        "search" => open().and_then(|ledger| search(&ledger, &arguments, room)),
        "show" => open().and_then(|ledger| {
            let room = Room::new(SHOWN_TOKENS, host.profile().size_limit);
            show(&ledger, &arguments, room)
        }),
        "blame" => open().and_then(|ledger| history::blame(&ledger, &arguments, room)),
        "conversations" => open().and_then(|ledger| {
            history::conversations(
                &ledger,
                &arguments,
                Room::new(SHOWN_TOKENS, host.profile().size_limit),
            )
        }),
        "why" => open().and_then(|ledger| why(&ledger, &arguments, room)),
        _ => return None,
    })
}

/// The server lives as long as the host does, so each call reads the clock and the settings anew.
/// It may have been started in any folder, and its conversation may have moved since.
fn locate(host: &dyn Host, meta: &Object) -> Result<(Environment, Project)> {
    let env = Environment::from_process();
    let folder = host.session(&Object::default(), &env).folder;
    let session = origin_of(meta).session;
    let session = session
        .as_deref()
        .or(host.session_of_shell(&env))
        .unwrap_or_default();
    let own = Project::of_conversation(folder.as_deref(), session, &env)?;
    let project = Workspace::new(env.clone(), own.clone()).project_of_session(session);
    Ok((env, project.unwrap_or(own)))
}

fn origin_of(meta: &Object) -> CallOrigin {
    host::ALL
        .iter()
        .find_map(|host| host.call_origin(meta))
        .unwrap_or_default()
}

/// The person's cards for every project.
fn global(ledger: &ContextLedger) -> Result<ContextLedger> {
    ContextLedger::open_to_look(&ledger.workspace.global()?, Patience::Command)
}

fn optional<T: FromStr<Err = Error>>(arguments: &Object, name: &str) -> Result<Option<T>> {
    arguments.text(name).map(|text| text.parse()).transpose()
}

pub(super) fn missing(name: &str) -> Error {
    Error::invalid(
        format!("the argument {name} is missing"),
        "Call the tool again with it.",
    )
}

fn handoff_ready(
    ledger: &ContextLedger,
    host: &'static dyn Host,
    arguments: &Object,
    meta: &Object,
) -> Result<String> {
    let ready = HandoffReport {
        sequel: optional(arguments, "mode")?.ok_or_else(|| missing("mode"))?,
        path: arguments.text("handoffPath"),
        text: arguments.text("handoffText"),
        instructions: arguments.text("compactInstructions").unwrap_or_default(),
        kickoff: arguments.text("kickoffPrompt").unwrap_or_default(),
    };
    let origin = origin_of(meta);
    let announced = ledger.handoffs().announcer_of(&origin, &ready.kickoff)?;
    if origin.subagent || announced.as_ref().is_some_and(|(_, call)| call.by_subagent) {
        return Err(Error::invalid(
            "a subagent called",
            handoff_messages::SUBAGENT_REFUSED,
        ));
    }
    let selected = match announced {
        Some((conversation, _)) => Some(Selected::of(conversation, false)),
        None => unannounced_caller(ledger, origin.session.as_deref())?,
    };
    let selected = selected.unwrap_or_else(|| Selected::outside(host));
    ledger.handoffs().report_ready(&selected, &ready)?;
    Ok(handoff_messages::reported(ready.sequel).into())
}

/// Without the gate's word, the server's own variable is all there is. Once that conversation has
/// ended, the variable is stale and the newest conversation has taken its place.
fn unannounced_caller(ledger: &ContextLedger, named: Option<&str>) -> Result<Option<Selected>> {
    match ledger.workspace.select(Some(ledger), named)? {
        Some(Selected {
            stored: Some(stale),
            ..
        }) if named.is_none() && stale.state.has_ended => Ok(ledger
            .conversations()
            .newest()?
            .map(|newest| Selected::of(newest, true))),
        selected => Ok(selected),
    }
}

fn search(ledger: &ContextLedger, arguments: &Object, room: Room) -> Result<String> {
    let query = arguments.text("query").ok_or_else(|| missing("query"))?;
    let state = optional(arguments, "state")?.or(Some(State::Live));
    let filter = Filter {
        kind: optional(arguments, "kind")?,
        author: optional(arguments, "author")?,
        state,
        ..Filter::default()
    };
    let limit = arguments
        .number("limit")
        .unwrap_or(USUAL_MATCHES)
        .clamp(1, MOST_MATCHES) as usize;
    // Only cards have a kind and a state.
    let mut hits = Vec::new();
    if !arguments.has("kind") && !arguments.has("state") {
        ledger.archive_keeper().freshen_if_behind()?;
        hits = ledger.archive().recall(
            &query,
            &MessageFilter {
                author: filter.author,
                is_from_an_agent: true,
                ..MessageFilter::default()
            },
            limit,
        )?;
    }
    let mut heading = "Cards that match, best first.";
    let global = global(ledger).ok();
    let cards_with = |matching| -> Result<Vec<Card>> {
        let find = |ledger: &ContextLedger| {
            ledger
                .card_finder()
                .search(&query, matching, &filter, CARDS_READ)
        };
        let mut cards = global
            .as_ref()
            .and_then(|it| find(it).ok())
            .unwrap_or_default();
        cards.extend(find(ledger)?);
        cards.sort_by_key(|card| !card.kind.is_always_marked());
        cards.truncate(limit);
        Ok(cards)
    };
    let mut cards = cards_with(Match::AllWords)?;
    if cards.is_empty() {
        heading = "No card has all the words. These have some.";
        cards = cards_with(Match::AnyWord)?;
        if !hits.is_empty() {
            cards.retain(|card| card.kind != Kind::Request);
            cards.truncate(LOOSE_CARDS);
        }
    }
    if cards.is_empty() && hits.is_empty() {
        let project = &ledger.workspace.project;
        let root = safe_line(&project.root.to_string_lossy(), PATH_CHARS);
        return Ok(match project.has_ledger() {
            true => {
                format!("No card matches, nor anything that was said, in the ledger of {root}.")
            }
            false => format!(
                "No card matches: this server looked in {root}, which has no ledger. Run \
                 `context-ledger recall` in the project's folder instead."
            ),
        });
    }
    let (marked, others): (Vec<_>, Vec<_>) = cards
        .into_iter()
        .partition(|card| card.kind.is_always_marked());
    let others = Block::of_cards("Requests and file refs that match.", &others);
    Ok(results::listing(
        vec![Block::of_cards(heading, &marked), excerpts(&hits), others],
        room,
    ))
}

fn excerpts(hits: &[Hit]) -> Block {
    let mut block = Block {
        heading: "Excerpts of what was said, best first. show gives the exchange around one.",
        lines: Vec::new(),
    };
    for hit in hits {
        let branch = hit
            .branch
            .as_ref()
            .map(|branch| format!(" on {branch}"))
            .unwrap_or_default();
        block.add(&format!(
            "{} {} {}{branch}: {}",
            hit.id,
            hit.speaker(),
            hit.time.date(),
            hit.excerpt.text
        ));
        for remark in hit.remarks() {
            block.add(&format!("- {remark}"));
        }
    }
    block
}

fn show(ledger: &ContextLedger, arguments: &Object, room: Room) -> Result<String> {
    let subject = match arguments.number("id") {
        Some(id) => Subject::Card(CardId(id as i64)),
        None => optional(arguments, "id")?.ok_or_else(|| missing("id"))?,
    };
    let is_global = matches!(subject, Subject::Card(id) if id.is_global());
    let global = is_global.then(|| global(ledger)).transpose()?;
    let ledger = global.as_ref().unwrap_or(ledger);
    ledger.archive_keeper().freshen_if_behind()?;
    let mut shown = ledger.archive().show(
        &subject,
        arguments.number("around").map(|reach| reach as usize),
    )?;
    if arguments.flag("brief") {
        shown.make_brief();
    }
    let mut block = Block::of_cards("What was said, in order.", shown.card.as_slice());
    if let Some(conversation) = &shown.conversation {
        block.add(&format!("Conversation {}", conversation.id));
    }
    if shown.messages.is_empty() {
        block.add("The archive holds no message of it.");
    }
    for message in &shown.messages {
        let rewound = if message.is_rewound() {
            " (taken back by a rewind)"
        } else {
            ""
        };
        block.add(&format!(
            "{} {} {}{rewound}",
            message.id,
            message.speaker(),
            message.time.minute()
        ));
        block.add_message(&message.text);
    }
    results::part(&block, arguments.number("part").unwrap_or(1), room)
        .ok_or_else(|| Error::invalid("there is no such part", "Leave it out to get the first."))
}

fn why(ledger: &ContextLedger, arguments: &Object, room: Room) -> Result<String> {
    let id: CardId = optional(arguments, "id")?
        .or(arguments.number("id").map(|id| CardId(id as i64)))
        .ok_or_else(|| missing("id"))?;
    let global = id.is_global().then(|| global(ledger)).transpose()?;
    let explanation = ledger.accounts().explain(
        global.as_ref().unwrap_or(ledger),
        id,
        ledger.conversations().newest()?.as_ref(),
        false,
    )?;
    let mut block = Block::of_cards(
        "A quotation and its record.",
        std::slice::from_ref(&explanation.card),
    );
    for line in explanation.lines() {
        block.add(&line);
    }
    Ok(results::listing(vec![block], room))
}
