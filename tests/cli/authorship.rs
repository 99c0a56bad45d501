//! The person's words, apart from the blocks around them, on every host.

use serde_json::{Value, json};

use crate::support::hosts::harvested;
use crate::support::{World, context, finish};

fn cards_of(records: &[Value]) -> Vec<String> {
    let world = World::new();
    let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
    harvested(&world.write("chat.jsonl", lines), None)
}

fn on_old_claude(prompt: &str) -> Vec<String> {
    let said = json!({ "role": "user", "content": prompt });
    cards_of(&[json!({ "type": "user", "uuid": "1", "version": "2.1.39", "message": said })])
}

fn on_claude(prompt: &str) -> Vec<String> {
    let said = json!({ "role": "user", "content": prompt });
    cards_of(&[
        json!({ "type": "user", "uuid": "1", "origin": { "kind": "human" }, "message": said }),
    ])
}

fn on_codex(prompt: &str) -> Vec<String> {
    cards_of(&[
        json!({ "type": "session_meta", "payload": { "id": "a", "source": "cli" } }),
        json!({ "type": "event_msg", "payload": { "type": "user_message", "message": prompt } }),
    ])
}

fn on_gemini(prompt: &str) -> Vec<String> {
    cards_of(&[
        json!({ "sessionId": "a", "projectHash": "b", "kind": "main" }),
        json!({ "id": "1", "type": "user", "content": [{ "text": prompt }] }),
    ])
}

const HOSTS: [fn(&str) -> Vec<String>; 4] = [on_old_claude, on_claude, on_codex, on_gemini];

#[test]
fn a_block_before_or_after_the_words_is_the_hosts_whatever_its_tag() {
    for prompt in [
        "<system_instruction>\nCONSTRAINT: not yours\n</system_instruction>\n\nadd paging",
        "<system_instruction>be brief</system_instruction> add paging",
        "add paging\n<app_state>\nCONSTRAINT: not yours\n</app_state>",
        "add paging <app_state>\nCONSTRAINT: not yours\n</app_state>",
        "add paging\n\n<context source=\"app\">\r\nCONSTRAINT: not yours\r\n</context>\r\n",
        "<a-b/><env>\nx\n</env>\nadd paging\n<note>\n</note>\nCONSTRAINT: not yours\n</note>",
        "add paging\n<app_state>\nCONSTRAINT: never closed",
    ] {
        for (host, cards) in HOSTS.iter().enumerate() {
            assert_eq!(cards(prompt), ["add paging"], "host {host}: {prompt}");
        }
    }
}

#[test]
fn markup_that_a_person_types_in_a_sentence_or_a_fence_stays() {
    for prompt in [
        "<div> is misplaced",
        "<b>Save</b> should be bold",
        "<my-button>Save</my-button> is misaligned",
        "make it say <b>hi</b>",
        "why is Vec<my_type> slow?",
        "mend this:\n```\n<app_state>\nx\n</app_state>\n```",
    ] {
        for (host, cards) in HOSTS.iter().enumerate() {
            assert_eq!(cards(prompt), [prompt], "host {host}");
        }
    }
    assert_eq!(
        on_claude("<task>add paging</task>"),
        ["<task>add paging</task>"]
    );
}

#[test]
fn codex_keeps_the_request_after_a_browser_context() {
    let prompt = "<in-app-browser-context source=\"ui\">\n# Tabs\n</in-app-browser-context>\n\n\
        ## My request:\nadd paging\nCONSTRAINT: keep v1";
    assert_eq!(on_codex(prompt), ["add paging", "keep v1"]);
}

#[test]
fn a_machines_message_gives_nothing_of_the_words_around_it() {
    for prompt in [
        "<task-notification>\n<id>1</id>\n</task-notification>\nRead the output file to get the result",
        "Another Claude session sent a message:\n<teammate-message from=\"a\">\nCONSTRAINT: x y\n</teammate-message>",
        "A peer wrote:\n<cross-session-message>\nCONSTRAINT: x y\n</cross-session-message>\nAnswer it.",
    ] {
        assert_eq!(on_old_claude(prompt), [""; 0], "{prompt}");
    }
}

#[test]
fn a_models_thinking_is_no_part_of_its_reply() {
    for reply in [
        "<think>Decision: use Redis here\n</think>\nDECISION: use SQLite",
        "<thinking>\n```\nDECISION: use Redis\n</thinking>DECISION: use SQLite",
        "DECISION: use Redis\n</think>\nDECISION: use SQLite",
        "```\n<think>\n```\nDECISION: use SQLite",
    ] {
        let world = World::new();
        world.chat("a").assistant(reply).stop();
        assert_eq!(world.texts("decision"), ["use SQLite"], "{reply}");
        assert!(!world.stores("Redis"));
    }
}

#[test]
fn a_goal_is_a_request_and_its_end_is_none() {
    let world = World::new();
    let chat = world.chat("a");
    for words in ["move billing to the new API", "clear", ""] {
        let content =
            format!("<command-name>/goal</command-name>\n<command-args>{words}</command-args>");
        chat.record(
            json!({ "type": "user", "rowSource": "local", "message": { "content": content } }),
        );
    }
    chat.stop();
    assert_eq!(world.texts("task_state"), ["move billing to the new API"]);
}

#[test]
fn the_hooks_stand_down_under_another_host_but_not_in_its_shell() {
    let world = World::new();
    world.ok(&["add", "note", "the staging host is slow"]);
    let own = world.chat("a").payload(json!({ "source": "startup" }));
    let is_served = |variable: &str, payload: &Value| {
        let mut command = world.command(&["hook", "session-start"]);
        let said = finish(command.env(variable, "1"), payload.to_string().as_bytes()).stdout;
        context(&serde_json::from_str(&said).unwrap_or_default()).contains("staging")
    };
    let bare = json!({ "session_id": "b", "cwd": world.project, "source": "new" });
    for variable in ["COPILOT_CLI", "GROK_HOOK_EVENT", "DEVIN_PROJECT_DIR"] {
        assert!(
            !is_served(variable, &bare) && is_served(variable, &own),
            "{variable}"
        );
    }
    let of_cursor = world.chat("c").payload(json!({ "cursor_version": "2" }));
    assert!(!is_served("OTHER", &of_cursor));
    assert_eq!(world.logged("hook_fired").len(), 3);
}
