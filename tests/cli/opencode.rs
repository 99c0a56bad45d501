//! OpenCode's database, and what our plugin is answered.

use std::fs;
use std::path::PathBuf;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::support::{World, merged, recordings, text};

const TABLES: [&str; 2] = [
    "CREATE TABLE session (id TEXT PRIMARY KEY, parent_id, directory, version, time_created);
     CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, data);
     CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, data)",
    "CREATE TABLE session_v2 (id TEXT PRIMARY KEY, parent_id, directory, version, time_created, agent DEFAULT 'build');
     CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id, seq, type, time_created, data)",
];
const SESSION: &str = "ses_one";

fn path(world: &World) -> PathBuf {
    world.home.join(".local/share/opencode/opencode.db")
}

fn create(world: &World, version: usize) -> Connection {
    fs::create_dir_all(path(world).parent().unwrap()).unwrap();
    let database = Connection::open(path(world)).unwrap();
    database.pragma_update(None, "journal_mode", "WAL").unwrap();
    database
        .execute_batch(&TABLES[..version].join(";"))
        .unwrap();
    database
}

/// A row as the recordings have it, with its table's name.
fn insert(database: &Connection, row: &Value) {
    let columns: Vec<_> = row
        .as_object()
        .unwrap()
        .keys()
        .filter(|name| *name != "table")
        .cloned()
        .collect();
    let values: Vec<_> = columns
        .iter()
        .map(|name| format!("?1 ->> '{name}'"))
        .collect();
    let sql = format!(
        "REPLACE INTO {} ({}) VALUES ({})",
        text(&row["table"]),
        columns.join(", "),
        values.join(", ")
    );
    database.execute(&sql, [row.to_string()]).unwrap();
}

/// A conversation of version 2.
struct Talk<'a> {
    world: &'a World,
    database: Connection,
}

impl<'a> Talk<'a> {
    fn new(world: &'a World) -> Self {
        let database = create(world, 2);
        insert(
            &database,
            &json!({ "table": "session_v2", "id": SESSION, "directory": world.project, "time_created": 1 }),
        );
        Self { world, database }
    }

    fn row(&self, seq: u64, kind: &str, data: Value) {
        let id = format!("msg_{seq}_{}", data.to_string().len());
        self.database
            .execute(
                "DELETE FROM session_message WHERE seq = ?",
                params![seq as i64],
            )
            .unwrap();
        let place = json!({ "table": "session_message", "id": id, "session_id": SESSION, "seq": seq, "time_created": 1 });
        insert(
            &self.database,
            &merged(place, json!({ "type": kind, "data": data })),
        );
    }

    fn prompt(&self, seq: u64, prompt: &str) {
        self.row(seq, "user", json!({ "text": prompt }));
    }

    fn reply(&self, seq: u64, reply: &str, tokens: u64) {
        let tokens =
            json!({ "input": tokens - 1050, "output": 50, "cache": { "read": 1000, "write": 0 } });
        let content = json!([{ "type": "reasoning", "text": "NOTE: a thought" }, { "type": "text", "text": reply }]);
        self.row(
            seq,
            "assistant",
            json!({ "time": { "completed": 2 }, "content": content, "tokens": tokens }),
        );
    }

    fn hook(&self, event: &str, fields: Value) -> Value {
        let limit = json!({ "context": 200_000, "output": 8000 });
        let common = json!({ "session_id": SESSION, "cwd": self.world.project, "limit": limit, "version": 2 });
        self.world
            .hook(&[event, "--host", "opencode"], &merged(common, fields))
    }
}

#[test]
fn the_recordings_give_every_trusted_marker_and_of_the_others_only_a_commands_body() {
    for (version, replies) in [(1, 8), (2, 7)] {
        let world = World::new();
        let database = create(&world, version);
        let rows = fs::read_to_string(recordings("opencode").join(format!("rows-{version}.jsonl")))
            .unwrap();
        for line in rows
            .replace(
                "/home/user/project",
                &world.project.to_str().unwrap().replace('\\', "/"),
            )
            .lines()
        {
            insert(&database, &serde_json::from_str(line).unwrap());
        }
        drop(database);
        let before = fs::read(path(&world)).unwrap();
        assert_eq!(world.json(&["backfill"])["conversations"], 1);
        assert_eq!(world.json(&["backfill"])["new_messages"], 0);
        assert_eq!(fs::read(path(&world)).unwrap(), before);

        let archived = world.ok(&["show", "c1"]);
        let mut found: Vec<_> = archived
            .split_whitespace()
            .filter(|word| word.contains("TRUSTED-"))
            .collect();
        found.sort_unstable();
        found.dedup();
        let mut expected: Vec<_> = (1..=replies)
            .map(|number| format!("TRUSTED-a{number}"))
            .collect();
        expected.extend((1..=4).map(|number| format!("TRUSTED-h{number}")));
        expected.push("UNTRUSTED-commandbody".into());
        assert_eq!(found, expected, "version {version}");
        assert!(!world.stores("PROMPT-CTX") && !world.stores("STOP-REASON"));
    }
}

#[test]
fn a_reply_is_taken_once_it_is_finished_and_one_that_never_ends_holds_nothing_up() {
    let world = World::new();
    let talk = Talk::new(&world);
    let unfinished = |reply: &str| json!({ "time": { "created": 1 }, "content": [{ "type": "text", "text": reply }] });
    talk.prompt(1, "DECISION: use tabs");
    talk.row(2, "assistant", unfinished("DECISION: never use"));
    talk.prompt(3, "NOTE: typed meanwhile");
    talk.hook("stop", json!({}));
    assert_eq!(
        (world.texts("decision"), world.texts("note")),
        (vec!["use tabs".to_owned()], vec![])
    );

    talk.reply(2, "DECISION: never use globals", 20_000);
    talk.row(4, "assistant", unfinished("The client was killed."));
    talk.prompt(5, "NOTE: the next day");
    talk.reply(6, "Done.", 50_000);
    talk.hook("stop", json!({}));
    assert_eq!(world.texts("decision"), ["use tabs", "never use globals"]);
    assert_eq!(world.texts("note"), ["typed meanwhile", "the next day"]);
    let reading = world.json(&["check"]);
    assert_eq!(
        (&reading["tokens"], &reading["compacts_at"]),
        (&json!(50_000), &json!(170_000))
    );
}

#[test]
fn rows_that_take_the_place_of_undone_ones_are_read() {
    let world = World::new();
    let talk = Talk::new(&world);
    talk.prompt(1, "NOTE: first");
    talk.prompt(2, "NOTE: undone");
    talk.hook("stop", json!({}));
    talk.prompt(2, "NOTE: in its place");
    talk.hook("stop", json!({}));
    assert_eq!(world.texts("note"), ["first", "in its place"]);
}

#[test]
fn a_run_pins_nothing_and_its_piped_input_is_not_heard() {
    let world = World::new();
    let talk = Talk::new(&world);
    talk.database
        .execute_batch("UPDATE session_v2 SET agent = NULL")
        .unwrap();
    talk.prompt(
        1,
        "\"CONSTRAINT: say \\\"yes\\\" only\"\nDECISION: from a log\n",
    );
    talk.hook("stop", json!({}));
    assert_eq!(world.card("say \"yes\" only")["pinned"], false);
    assert!(!world.stores("from a log"));
}

#[test]
fn a_subagent_gets_the_pins_and_may_not_hand_off() {
    let world = World::new();
    let talk = Talk::new(&world);
    talk.prompt(1, "CONSTRAINT: keep v1\nNOTE: not for it");
    let digest = talk.hook("session-start", json!({ "agent_id": "ses_sub" }));
    assert!(
        text(&digest["context"]).contains("keep v1")
            && !text(&digest["context"]).contains("not for it")
    );
    let call = json!({ "agent_id": "ses_sub", "tool_name": "context-ledger_handoff_ready" });
    assert!(talk.hook("gate", call)["refusal"].is_string());
}

#[test]
fn a_database_that_cannot_be_read_is_named_and_is_never_taken_for_the_ledger() {
    let world = World::new();
    world.ok(&["add", "decision", "use tabs"]);
    world.write(path(&world).to_str().unwrap(), "no database ".repeat(500));
    assert!(
        world
            .ok(&["backfill"])
            .contains("opencode.db: file is not a database")
    );
    let payload = json!({ "session_id": SESSION, "cwd": world.project });
    let reply = world.hook(&["session-start", "--host", "opencode"], &payload);
    assert!(text(&reply["context"]).contains("use tabs"));
    assert_eq!(world.logged("set_aside"), [] as [Value; 0]);
}
