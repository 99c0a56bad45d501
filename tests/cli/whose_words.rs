//! Each message of the person and the main assistant is kept, wherever the host has put it, and
//! nothing else is.

use std::fs;

use serde_json::{Value, json};

use crate::support::clients::{Format, Thread};
use crate::support::{World, finish, mcp_call, text};

/// The archive, and all live cards.
fn kept(format: Format, prompt: &str) -> (Vec<String>, Vec<String>) {
    let world = World::new();
    Thread::start(&world, format, &world.project)
        .turn(prompt, "")
        .stop();
    let archive = world.archive_in(&world.project).into_iter();
    let cards = world.json(&["list"]);
    let cards = cards.as_array().unwrap().iter();
    (
        archive.map(|(words, _)| words).collect(),
        cards.map(|card| text(&card["text"]).to_owned()).collect(),
    )
}

#[test]
fn a_prompt_of_a_machine_or_of_only_an_attachment_gives_nothing() {
    let rule = "\nCONSTRAINT: never stop\n";
    for (format, prompt) in [
        (
            Format::Codex,
            format!("<heartbeat>\n<automation_id>a</automation_id>{rule}</heartbeat>"),
        ),
        (Format::Codex, "[Image #1]".into()),
        (
            Format::Claude,
            "[Image #1] [Image #2]\n[Pasted text #3 +40 lines]".into(),
        ),
        (Format::OpenCode1, "[Image 1] ".into()),
        (Format::Copilot, "[Paste #1 - 40 lines]".into()),
        (
            Format::OpenCode1,
            format!("Go on.{rule}<!-- OMO_INTERNAL_INITIATOR -->"),
        ),
        (
            Format::OpenCode2,
            format!("Go on.{rule}<!-- OMO_INTERNAL_NOREPLY -->\r\n"),
        ),
        (
            Format::OpenCode1,
            format!("[SYSTEM DIRECTIVE: OH-MY-OPENCODE - TODO CONTINUATION]{rule}"),
        ),
        (
            Format::OpenCode2,
            format!("\n---\n## [SYSTEM DIRECTIVE: BOULDER]{rule}"),
        ),
        (
            Format::OpenCode1,
            format!("[search-mode]\nSearch.\n\n---\n\n[SYSTEM REMINDER - TODO]{rule}"),
        ),
        (
            Format::OpenCode1,
            format!("[BACKGROUND TASK COMPLETED] bg_1{rule}"),
        ),
        (
            Format::OpenCode1,
            format!("[RALPH LOOP - ITERATION 2/100]{rule}"),
        ),
    ] {
        assert_eq!(kept(format, &prompt), (vec![], vec![]), "{prompt}");
    }
}

#[test]
fn only_the_typed_words_are_kept_of_what_a_plugin_or_a_skill_has_wrapped() {
    let rule = "\nCONSTRAINT: never stop\n";
    let folder = "\nBase directory for this skill: /skills/job\nRelative paths in this skill are relative.\n";
    for prompt in [
        format!("[search-mode]{rule}\n---\n\nadd paging"),
        format!("[search-mode]{rule}---\nadd paging"),
        format!("[search-mode]\nSearch.\n\n[analyze-mode]\nThink.\n---{rule}\n---\n\nadd paging"),
        format!("<ultrawork-mode>\n\n---\n{rule}</ultrawork-mode>\n\n---\n\nadd paging"),
        format!(
            "<skill-instruction>{rule}</skill-instruction>\n\n<user-request>\nadd paging\n</user-request>"
        ),
        format!("# Job{rule}{folder}\nadd paging"),
    ] {
        let typed = vec!["add paging".to_owned()];
        assert_eq!(
            kept(Format::OpenCode1, &prompt),
            (typed.clone(), typed),
            "{prompt}"
        );
    }
    for prompt in [
        format!("Do it.{rule}{folder}"),
        format!("Body{}\nunpin 1", folder.replace("job", "ledger")),
    ] {
        assert_eq!(
            kept(Format::OpenCode1, &prompt),
            (vec![], vec![]),
            "{prompt}"
        );
    }
}

#[test]
fn words_that_only_look_like_a_machines_are_kept_whole() {
    for prompt in [
        "[Image #1] why is this red",
        "[WIP] rename the flag\n\n---\n\nand its test",
        "[dark-mode] is broken on the settings page",
        "what does <!-- OMO_INTERNAL_INITIATOR --> mean here",
    ] {
        assert_eq!(kept(Format::OpenCode2, prompt).0, [prompt]);
    }
}

#[test]
fn the_persons_own_markup_is_archived_and_its_markers_do_not_count() {
    for (format, tag) in Format::ALL.into_iter().zip([
        "form",
        "table",
        "svg",
        "dependency",
        "Button",
        "ul",
        "example",
    ]) {
        let prompt =
            format!("why does this fail\n<{tag}>\nCONSTRAINT: shown\n</{tag}>\nNOTE: typed");
        let cards = vec!["why does this fail".into(), "typed".into()];
        assert_eq!(kept(format, &prompt), (vec![prompt], cards), "{format:?}");
    }
}

#[test]
fn a_long_message_keeps_its_start_and_its_end() {
    for log in [
        "GET /a 500\n".repeat(10_000),
        "é".repeat(300_000),
        "x ".repeat(6000),
    ] {
        let world = World::new();
        let chat = world.chat("one");
        chat.user(&format!("See this:\n{log}\nwhy does the exporter time out"))
            .stop();
        let (archived, _) = &world.archive_in(&world.project)[0];
        for words in [archived, &world.texts("request")[0], &chat.compact()] {
            assert!(words.contains("See this:") && words.contains("the exporter time out"));
            assert!(words.len() <= 64 * 1024);
        }
    }
}

#[test]
fn a_text_that_the_cut_of_a_long_message_has_split_is_forgotten_too() {
    let world = World::new();
    let secret = "opening words of it, then its middle, closing words of it";
    let (start, end) = (49_125, 16_360);
    let prompt = [
        "a".repeat(start),
        secret.into(),
        "b".repeat(9000),
        secret.into(),
        "c".repeat(end),
    ];
    world.chat("one").user(&prompt.concat()).stop();
    let pieces = || {
        ["opening words", "closing words"]
            .map(|piece| world.archive_in(&world.project)[0].0.contains(piece))
    };
    assert_eq!(pieces(), [true; 2]);
    world.ok(&["forget", "--text", secret]);
    assert_eq!(pieces(), [false; 2]);
}

#[test]
fn a_codex_plan_is_the_assistants_text_and_outlasts_a_compaction() {
    let world = World::new();
    let mut thread = Thread::start(&world, Format::Codex, &world.project);
    thread.turn("Plan the exporter", "");
    let plan = json!({ "type": "Plan", "id": "p", "text": "# Exporter\nStream the rows.\nDECISION: write CSV" });
    thread.roll_out(
        "event_msg",
        format!(r#"{{"type":"item_completed","item":{plan}}}"#),
    );
    thread.stop();
    assert_eq!(world.card("write CSV")["author"], "assistant");
    assert_eq!(world.texts("request"), ["Plan the exporter"]);
    assert!(world.ok(&["digest"]).contains("Stream the rows."));
}

#[test]
fn copilot_gives_its_closing_summary_once_its_new_branch_and_a_repeated_skills_arguments() {
    let world = World::new();
    let mut thread = Thread::start(&world, Format::Copilot, &world.project);
    thread.turn("Port the lexer", "Ported.");
    thread.event("session.task_complete", json!({ "summary": "Ported." }));
    thread.event(
        "session.context_changed",
        json!({ "cwd": world.project, "branch": "side" }),
    );
    thread.event(
        "skill.invoked_ref",
        json!({ "name": "job", "trigger": "user-invoked" }),
    );
    thread.turn("/job port the parser", "");
    thread.event(
        "session.task_complete",
        json!({ "summary": "DECISION: no generator" }),
    );
    thread.stop();
    assert_eq!(world.archive_in(&world.project).len(), 4);
    assert_eq!(world.card("no generator")["source"]["branch"], "side");
    assert_eq!(
        world.texts("request"),
        ["Port the lexer", "port the parser"]
    );
}

#[test]
fn copilots_variable_moves_its_compaction_if_it_is_a_fraction() {
    for (value, tokens) in [
        ("0.5", 100_000),
        (" 0.95 ", 190_000),
        ("50", 160_000),
        ("0", 160_000),
        ("NaN", 160_000),
    ] {
        let mut world = World::new();
        world.set("COPILOT_BACKGROUND_COMPACTION_THRESHOLD", value);
        let thread = Thread::start(&world, Format::Copilot, &world.project);
        let usage = json!({ "inputTokens": 9000, "maxPromptTokens": 200_000 });
        thread.event("session.usage_record", json!({ "usage": usage }));
        thread.stop();
        assert_eq!(world.json(&["check"])["compacts_at"], tokens, "{value}");
    }
}

#[test]
fn only_opencode_2_counts_reasoning() {
    for (format, sum) in [(Format::OpenCode1, 4050), (Format::OpenCode2, 34_050)] {
        let world = World::new();
        let thread = Thread::start(&world, format, &world.project);
        let tokens =
            json!({ "input": 3000, "output": 50, "reasoning": 30_000, "cache": { "read": 1000 } });
        thread.row(9000, "assistant", json!({ "tokens": tokens }));
        thread.stop();
        assert_eq!(world.json(&["check"])["tokens"], sum);
    }
}

#[test]
fn opencodes_parts_are_read_in_their_order_and_from_the_file_of_any_channel() {
    let world = World::new();
    let thread = Thread::start(&world, Format::OpenCode2, &world.project);
    let id = thread.row(
        9000,
        "assistant",
        json!({ "content": [{ "type": "text", "text": "NOTE: stale" }] }),
    );
    for (ordinal, kind, words) in [
        (2, "text", "NOTE: second"),
        (1, "reasoning", "NOTE: thought"),
        (0, "text", "NOTE: first"),
    ] {
        let values = rusqlite::params![id, ordinal, kind, json!({ "text": words }).to_string()];
        thread
            .database()
            .execute("INSERT INTO session_part VALUES (?, ?, ?, ?)", values)
            .unwrap();
    }
    fs::rename(
        &thread.transcript,
        thread.transcript.with_file_name("opencode-stable.db"),
    )
    .unwrap();
    Thread::start(&world, Format::OpenCode2, &world.project).turn("NOTE: in the usual file", "");
    thread.stop();
    world.ok(&["backfill"]);
    assert_eq!(
        world.texts("note"),
        ["first", "second", "in the usual file"]
    );
}

#[test]
fn a_chat_that_gemini_loads_is_not_said_again() {
    let world = World::new();
    let mut thread = Thread::start(&world, Format::Gemini, &world.project);
    let load = json!([{ "sessionId": "before /clear", "message": "/chat resume a", "timestamp": "2026-01-05T07:00:00Z" }]);
    fs::write(
        world.home.join(".gemini/tmp/project/logs.json"),
        load.to_string(),
    )
    .unwrap();
    thread.append(json!({ "id": "a", "timestamp": "2026-01-05T07:00:00.2Z", "type": "user", "content": "NOTE: replayed" }));
    thread.turn("NOTE: typed", "").stop();
    assert_eq!(world.texts("note"), ["typed"]);
}

#[test]
fn the_known_transcript_is_read_when_a_payload_names_one_that_is_not_there() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("NOTE: first").stop();
    chat.user("NOTE: second").assistant_at("Noted.", 77_000);
    chat.hook(
        "stop",
        json!({ "transcript_path": world.home.join("gone/one.jsonl") }),
    );
    assert_eq!(world.texts("note"), ["first", "second"]);
    assert_eq!(world.logged("measured")[1]["tokens"], 77_000);
}

#[test]
fn backfill_takes_or_names_the_transcripts_of_a_folder_that_is_gone() {
    let mut world = World::new();
    world.git(&["commit", "-q", "--allow-empty", "-m", "Start"]);
    world.git(&["branch", "paging"]);
    let project = world.project.clone();
    let mut moved = world.chat("moved");
    moved.folder = world.home.join("old-name");
    moved.user("NOTE: before the rename");
    for (folder, branch) in [
        ("project-paging", "paging"),
        ("project.worktrees/a", "paging"),
        (".codex/worktrees/1/project", "paging"),
        ("project-hotfix", "main"),
        ("unrelated", "main"),
    ] {
        world.project = world.home.join(folder);
        let prompt = json!({ "content": format!("NOTE: {folder}") });
        let id = folder.replace('/', "");
        world
            .chat(&id)
            .record(json!({ "type": "user", "gitBranch": branch, "message": prompt }));
    }
    world.project = project;
    let said = world.ok(&["backfill"]);
    assert!(said.contains("project-hotfix, which is gone") && said.contains("`ledger harvest`"));
    assert!(!said.contains("unrelated"));
    let mut notes = world.texts("note");
    notes.sort();
    assert_eq!(
        notes,
        [
            ".codex/worktrees/1/project",
            "before the rename",
            "project-paging",
            "project.worktrees/a"
        ]
    );
}

#[test]
fn the_resume_command_goes_to_the_conversations_folder_first() {
    let world = World::new();
    let folder = world.write("sub folder/file", "").with_file_name("");
    let mut thread = Thread::start(&world, Format::Gemini, folder.components().as_path());
    thread.turn("Port the lexer", "Done.").stop();
    let listed = world.json(&["conversations"]);
    let ending = format!("sub folder' && gemini --resume {}", thread.id);
    assert!(text(&listed[0]["resume"]).ends_with(&ending), "{listed}");
}

fn search(words: &str) -> Value {
    json!({ "name": "search", "arguments": { "query": words } })
}

#[test]
fn a_server_that_starts_at_home_finds_its_conversations_project_or_says_where_it_looked() {
    let mut world = World::new();
    world.chat("one").user("DECISION: keep the counters").stop();
    world.project = world.home.clone();
    let lost = mcp_call(&world, search("counters")).unwrap();
    assert!(
        lost.contains(&format!("looked in {}", world.home.display())),
        "{lost}"
    );
    let mut call = search("counters");
    call["_meta"] = json!({ "threadId": "one" });
    assert!(
        mcp_call(&world, call)
            .unwrap()
            .contains("keep the counters")
    );
    world.set("CLAUDE_CODE_SESSION_ID", "one");
    assert!(
        mcp_call(&world, search("counters"))
            .unwrap()
            .contains("keep the counters")
    );
}

#[test]
fn the_tools_know_the_cards_for_every_project() {
    let world = World::new();
    world.ok(&["add", "--global", "constraint", "never push to main"]);
    let by_id = |name| json!({ "name": name, "arguments": { "id": "g1" } });
    for call in [search("push"), by_id("why"), by_id("show")] {
        let answer = mcp_call(&world, call).unwrap();
        assert!(
            answer.contains("g1 user") && answer.contains("never push to main"),
            "{answer}"
        );
    }
}

#[test]
fn a_batch_of_requests_gets_an_array_of_answers() {
    let ping = |id: Value| json!({ "jsonrpc": "2.0", "id": id, "method": "ping" });
    let told = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let lines = format!(
        "{}\n{}\n[]\n{}",
        json!([ping(json!(1)), told, 7, ping(json!("b"))]),
        json!([told]),
        ping(json!(3))
    );
    let printed = finish(&mut World::new().command(&["mcp"]), lines.as_bytes()).stdout;
    let answers: Vec<Value> = printed.lines().map(|line| line.parse().unwrap()).collect();
    let ids = Vec::from_iter(
        answers[0]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].clone()),
    );
    assert_eq!(ids, [json!(1), Value::Null, json!("b")]);
    assert_eq!(
        (
            answers.len(),
            &answers[1]["error"]["code"],
            &answers[2]["id"]
        ),
        (3, &json!(-32600), &json!(3))
    );
}

#[test]
fn doctor_names_a_type_of_record_that_it_does_not_know_if_that_holds_text() {
    for format in Format::ALL {
        let world = World::new();
        let mut thread = Thread::start(&world, format, &world.project);
        thread.turn("Port the lexer", "Done.").stop();
        assert!(
            !world.run(&["doctor"]).stdout.contains("of the type"),
            "{format:?}"
        );
        for (kind, content) in [("voice_note", "NOTE: said aloud"), ("tally", "ab12")] {
            let data = json!({ "content": content });
            match format.host() {
                "codex" => {
                    thread.roll_out("event_msg", json!({ "type": kind, "content": content }));
                }
                "opencode" => drop(thread.row(90_000 + content.len() as i64, kind, data)),
                _ => thread.event(kind, data),
            }
        }
        thread.stop();
        let report = world.run(&["doctor"]).stdout;
        assert!(
            report.contains("`voice_note`") && !report.contains("tally"),
            "{format:?}: {report}"
        );
        assert!(!world.stores("said aloud"));
    }
}
