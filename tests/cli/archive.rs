//! The archive keeps what was said, and recall, show and conversations find it.

use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::faults::{assert_whole, open_database};
use crate::support::{World, files_in, recordings, text};

fn field(list: &Value, name: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| text(&item[name]).to_owned())
        .collect()
}

pub fn recalled(world: &World, arguments: &[&str]) -> Vec<String> {
    field(&world.json(&[&["recall"], arguments].concat()), "excerpt")
}

/// The texts of a conversation's messages, or of those around one.
pub fn shown(world: &World, arguments: &[&str]) -> Vec<String> {
    field(&world.json(&[&["show"], arguments].concat()), "text")
}

#[test]
fn a_reply_is_found_by_a_question_after_its_transcript_is_gone() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("Pick a queue for the exporter")
        .read_file("a.rs", "RabbitMQ in a file", 9000);
    chat.assistant("We take RabbitMQ, because it routes by topic.")
        .user("Now the tests")
        .assistant("They pass.")
        .stop();
    fs::remove_file(&chat.transcript).unwrap();

    let hits = world.json(&["recall", "Why did we choose \"rabbitmq\" -OR (NEAR* kafka?"]);
    assert_eq!(
        field(&hits, "excerpt"),
        ["We take RabbitMQ, because it routes by topic."]
    );
    let about = ["id", "conversation", "message", "author", "time", "branch"]
        .map(|name| text(&hits[0][name]));
    assert_eq!(
        about,
        [
            "m2",
            "one",
            "uuid-3",
            "assistant",
            "2026-01-05T00:00:03.000Z",
            "main"
        ]
    );
    assert_eq!(field(&world.json(&["show", "M2"]), "id"), ["m1", "m2"]);
    assert_eq!(
        field(&world.json(&["show", "m2", "--around", "1"]), "id"),
        ["m1", "m2", "m3"]
    );
    assert_eq!(shown(&world, &["#2"]), ["Now the tests", "They pass."]);
    assert_eq!(
        [shown(&world, &["one"]).len(), shown(&world, &["c1"]).len()],
        [4, 4]
    );
    assert_eq!(
        world.json(&["stats"])["archive"],
        json!({ "messages": 4, "bytes": 97 })
    );
    assert!(world.ok(&["search", "routes"]).contains("ledger recall"));
    assert!(world.fails(&["show", "m9"]).contains("no message m9"));
}

#[test]
fn recall_reads_other_languages_and_names_and_obeys_its_filters() {
    let world = World::new();
    world
        .chat("one")
        .user("数据库的缓存为什么失效了")
        .assistant("Le café est prêt: see parseHttpHeader")
        .stop();
    world.git(&["checkout", "-q", "-b", "other"]);
    world
        .chat("two")
        .user("Миграции базы данных сломались, cafe")
        .stop();
    for (question, count) in [
        ("缓存失效的原因是什么？", 2),
        ("CAFÉ", 2),
        ("http header", 1),
        ("почему сломались миграции", 1),
        ("?!", 0),
    ] {
        assert_eq!(recalled(&world, &[question]).len(), count, "{question}");
    }
    for (filter, count) in [
        (["--branch", "other"], 1),
        (["--author", "assistant"], 1),
        (["--session", "two"], 1),
        (["--since", "2026-01-06"], 0),
        (["--until", "2026-01-05"], 2),
        (["--limit", "1"], 1),
    ] {
        assert_eq!(
            recalled(&world, &["cafe", filter[0], filter[1]]).len(),
            count,
            "{filter:?}"
        );
    }
}

#[test]
fn search_finds_a_ref_by_its_sentence_and_shows_that() {
    let world = World::new();
    world
        .chat("one")
        .assistant("The deadlock starts at src/pool.rs:12 today.")
        .stop();
    assert!(
        world
            .ok(&["search", "deadlock"])
            .contains("The deadlock starts at src/pool.rs:12")
    );
}

#[test]
fn everywhere_names_each_project_and_a_plain_recall_stays_in_its_own() {
    let mut world = World::new();
    world.chat("one").user("the pelican service is slow").stop();
    let first = world.project.clone();
    world.git(&["init", "-q", "../second"]);
    world.project = world.home.join("second");
    world.chat("two").user("pelican again").stop();
    assert_eq!(recalled(&world, &["pelican"]), ["pelican again"]);
    let mut projects = field(
        &world.json(&["recall", "--everywhere", "pelican"]),
        "project",
    );
    projects.sort();
    assert_eq!(
        projects,
        [&first, &world.project].map(|root| root.to_str().unwrap())
    );
    fs::remove_dir_all(first).unwrap();
    assert!(
        world
            .run(&["recall", "--everywhere", "pelican"])
            .stderr
            .contains("has moved or is gone")
    );
}

#[test]
fn conversations_have_a_title_and_a_command_and_empty_ones_are_left_out() {
    let world = World::new();
    world
        .chat("it's one")
        .user("Add paging\nto the list")
        .stop();
    world.git(&["checkout", "-q", "-b", "other"]);
    world.chat("two").user("Mend the build").stop();
    world.chat("empty").start("startup");
    let listed = world.json(&["conversations"]);
    assert_eq!(
        field(&listed, "title"),
        ["Mend the build", "Add paging to the list"]
    );
    assert_eq!(
        field(&listed, "resume"),
        ["claude --resume two", "claude --resume \"it's one\""]
    );
    assert_eq!(
        field(
            &world.json(&["conversations", "--branch", "main"]),
            "conversation"
        ),
        ["it's one"]
    );
}

#[test]
fn a_plan_is_archived_whole_and_gives_only_its_opening_as_a_request() {
    let world = World::new();
    let plan =
        "# Split the parser\n\n## Context\n\nIt is too long.\n\n## Steps\nCONSTRAINT: in the plan";
    let content = format!("Implement the following plan:\n\n{plan}\n\nThe client's own words");
    world
        .chat("one")
        .record(json!({ "type": "user", "planContent": plan, "message": { "content": content } }))
        .stop();
    assert_eq!(shown(&world, &["one"]), [plan]);
    assert_eq!(
        field(&world.json(&["list"]), "text"),
        ["# Split the parser\n\n## Context\n\nIt is too long."]
    );
    assert_eq!(
        world.json(&["conversations"])[0]["title"],
        "Split the parser"
    );
}

#[test]
fn private_spans_other_peoples_words_and_ours_are_stored_nowhere() {
    let world = World::new();
    let chat = world.chat("one");
    chat.record(json!({ "type": "queue-operation", "operation": "enqueue", "content": "later <private>unkept</private>" }));
    chat.user(
        "use <PRIVATE>unkept\nDECISION: unkept</PRIVATE>it, see <pasted_content \
        id=\"1\">unkept</pasted_content id=\"1\">",
    );
    chat.assistant(
        "So:\n```\nlet kept = \
        1;\n```\n<context-ledger>\nunkept\n</context-ledger>\nEnd <private>unkept",
    );
    chat.hook(
        "stop",
        json!({ "last_assistant_message": "Early <private>unkept</private>" }),
    );
    world.ok(&["add", "note", "by hand <private>unkept</private>"]);
    assert_eq!(
        shown(&world, &["one"]),
        [
            "use it, see",
            "So:\n```\nlet kept = 1;\n```\n\nEnd",
            "Early"
        ]
    );
    assert!(!world.stores("unkept"));
    chat.assistant("It printed <data>foreign</data> and ended.")
        .stop();
    assert_eq!(recalled(&world, &["printed"]), ["It printed and ended."]);
}

#[test]
fn a_message_is_cut_at_64_kib_on_a_character() {
    let world = World::new();
    world
        .chat("one")
        .assistant(&"é".repeat(32 << 10))
        .assistant(&"é".repeat((32 << 10) + 1))
        .stop();
    let texts = shown(&world, &["one"]);
    assert_eq!(
        (
            texts[0].len(),
            texts[1].contains("é […cut] é"),
            texts[1].len() <= 64 << 10
        ),
        (64 << 10, true, true)
    );
}

#[test]
fn a_copy_and_an_early_reply_count_once_and_a_rewound_message_is_no_result() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("first question");
    chat.hook(
        "stop",
        json!({ "last_assistant_message": "the walrus answer" }),
    );
    assert_eq!(recalled(&world, &["walrus"]).len(), 1);
    chat.assistant("before it").assistant("the walrus answer");
    let point = chat.last.get();
    chat.user("try the narwhal")
        .assistant("narwhal done")
        .stop();
    chat.last.set(point);
    chat.user("try the orca").stop();
    let fork = world.chat("fork");
    fork.append(fs::read(&chat.transcript).unwrap()).stop();
    assert_eq!(
        shown(&world, &["one"]),
        [
            "first question",
            "before it",
            "the walrus answer",
            "try the orca"
        ]
    );
    assert_eq!(
        field(&world.json(&["recall", "walrus narwhal"]), "message"),
        ["uuid-3"]
    );
}

#[test]
fn the_settings_bound_the_archive_and_backfill_fills_its_gap() {
    let world = World::new();
    let chat = world.chat("one");
    world.ok(&["config", "set", "archive.enabled", "false"]);
    chat.user("a question")
        .assistant("the walrus answer\nDECISION: kept")
        .user("ok")
        .assistant("ok")
        .stop();
    assert!(!world.stores("walrus") && world.texts("decision") == ["kept"]);
    world.ok(&["config", "unset", "archive.enabled"]);
    assert!(recalled(&world, &["walrus"]).is_empty());
    assert_eq!(world.json(&["backfill"])["new_messages"], 4);

    world.ok(&["config", "set", "archive.keep_days", "1"]);
    assert!(recalled(&world, &["walrus"]).is_empty());
    assert_eq!(world.json(&["backfill"])["new_messages"], 0);
    assert_eq!(
        world.json(&["stats"])["archive"],
        json!({ "messages": 0, "bytes": 0 })
    );
    assert!(!world.stores("walrus"));
}

#[test]
fn backfill_rehearses_leaves_out_older_conversations_and_names_what_it_skips() {
    let world = World::new();
    world
        .chat("one")
        .user("a question")
        .assistant("DECISION: an answer");
    world.chat("broken").append("not a transcript\n");
    let rehearsed = world.json(&["backfill", "--dry-run"]);
    assert_eq!(
        (&rehearsed["new_messages"], &rehearsed["by_kind"]),
        (&json!(2), &json!({ "decision": 1, "task_state": 1 }))
    );
    assert!(!world.database().parent().unwrap().exists());
    let later = world.json(&["backfill", "--since", "2026-01-06"]);
    assert_eq!([&later["older"], &later["new_messages"]], [1, 0]);
    let before = fs::read(world.database()).unwrap();
    assert_eq!(world.json(&["backfill", "--dry-run"])["new_cards"], 2);
    assert!(fs::read(world.database()).unwrap() == before);
    let said = world.ok(&["backfill"]);
    assert!(
        said.contains("2 new messages") && said.contains("broken.jsonl: it holds no conversation"),
        "{said}"
    );
}

/// Rewrites the ledger as the first release would have left it, with these cards forgotten. Each is
/// a kind, a scope and a text.
pub fn downgrade(world: &World, forgotten: &[[&str; 3]]) {
    let newer = world.database().with_file_name("newer.db");
    std::fs::rename(world.database(), &newer).unwrap();
    let database = open_database(world);
    database
        .execute_batch(include_str!("../../migrations/0001_ledger.sql"))
        .unwrap();
    database
        .execute("ATTACH ? AS newer", [newer.to_str()])
        .unwrap();
    let copy = "PRAGMA user_version = 1;
        INSERT INTO conversations SELECT id, host, session, worktree, branch, folder, transcript,
            active_at, parent, copied_until, cursor_offset, cursor_hash, '', reader, state
            FROM newer.conversations;
        INSERT INTO seen SELECT key, conversation, 0, 0 FROM newer.seen;
        INSERT INTO cards SELECT id, key, kind, iif(scope LIKE 's:%', 'c:' || conversation, scope),
            state, pinned, trusted, author, rank, turn, repeats, first_said, last_said,
            conversation, exchange, message, branch, anchor, text FROM newer.cards;
        DETACH newer";
    database.execute_batch(copy).unwrap();
    for parts in forgotten {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part.as_bytes());
        }
        let key = hasher.finalize().as_bytes()[..16].to_vec();
        database
            .execute("INSERT INTO forgotten VALUES (?)", [key])
            .unwrap();
    }
    std::fs::remove_file(newer).unwrap();
}

#[test]
fn an_upgraded_ledger_gets_its_old_messages_in_order_from_hooks_alone() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("first").assistant("second");
    let point = chat.last.get();
    chat.user("taken back").stop();
    chat.last.set(point);
    chat.user("third");
    for _ in 0..3 {
        chat.read_file("a.rs", &"x".repeat(600_000), 9000);
    }
    chat.assistant("fourth").stop();
    downgrade(&world, &[]);

    chat.user("fifth").stop();
    let messages = || world.json(&["stats"])["archive"]["messages"].clone();
    assert_eq!(messages(), 1);
    world.chat("two").start("startup");
    assert_eq!(messages(), 6);
    assert_eq!(
        shown(&world, &["one"]),
        ["first", "second", "third", "fourth", "fifth"]
    );
    assert_whole(&world);
}

#[test]
fn a_repair_salvages_the_messages_of_a_transcript_that_is_gone() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("a question")
        .assistant("the walrus answer")
        .stop();
    fs::remove_file(&chat.transcript).unwrap();
    open_database(&world)
        .execute_batch("DROP TABLE word_index")
        .unwrap();
    assert!(world.ok(&["doctor", "--repair"]).contains("2 messages"));
    assert_eq!(
        field(&world.json(&["recall", "walrus"]), "conversation"),
        ["one"]
    );
}

#[test]
fn no_untrusted_text_of_a_recording_is_in_the_database() {
    let expected: Value =
        serde_json::from_slice(&fs::read(recordings("claude").join("expected.json")).unwrap())
            .unwrap();
    let planted = regex::bytes::RegexBuilder::new(r"(?i)UNTRUSTED-[0-9]+")
        .unicode(false)
        .build()
        .unwrap();
    for file in ["claude", "codex", "gemini"]
        .into_iter()
        .flat_map(|host| files_in(&recordings(host), "jsonl"))
    {
        let world = World::new();
        world.ok(&["harvest", file.to_str().unwrap()]);
        let name = file.file_name().unwrap().to_str().unwrap();
        let mut allowed = expected["files"][name]["indistinguishable"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        match name {
            // The approved plan is the assistant's own text. Its marker gives no card.
            "interactive-plan-continued.jsonl" => allowed.push(1.into()),
            // Gemini CLI joins piped input to the prompt.
            "headless-resumed.jsonl" => allowed.push(15.into()),
            _ => {}
        }
        for found in planted.find_iter(&fs::read(world.database()).unwrap()) {
            let found = String::from_utf8_lossy(found.as_bytes());
            assert!(
                allowed
                    .iter()
                    .any(|number| found == format!("UNTRUSTED-{number}")),
                "{name}: {found}"
            );
        }
        assert!(
            !world.stores("(left out)") || name.contains("plan"),
            "{name}"
        );
    }
}

fn archive_of(world: &World) -> String {
    let sql = "SELECT group_concat(concat_ws('|', key, position, exchange, author, rewinds, \
        at, text), char(10) ORDER BY id) FROM messages";
    open_database(world)
        .query_row(sql, [], |row| row.get(0))
        .unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_split_into_appends_gives_the_same_archive(
        (host, name) in prop::sample::select(&[
            ("claude", "interactive-typed"),
            ("claude", "interactive-rewind"),
            ("claude", "old-interactive-typed"),
            ("codex", "interactive"),
            ("gemini", "interactive"),
        ][..]),
        cuts in prop::collection::vec(any::<prop::sample::Index>(), 1..8),
    ) {
        let bytes = fs::read(recordings(host).join(format!("{name}.jsonl"))).unwrap();
        let mut ends: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len())).collect();
        ends.sort_unstable();
        let play = |ends: &[usize]| {
            let world = World::new();
            for &end in ends.iter().chain([&bytes.len()]) {
                let path = world.write("transcript.jsonl", &bytes[..end]);
                let payload = json!({ "session_id": "one", "transcript_path": path });
                world.hook(&["stop", "--host", host], &payload);
            }
            archive_of(&world)
        };
        prop_assert_eq!(play(&ends), play(&[]));
    }
}
