//! A machine in trouble: the hook returns, the gate still answers, and the next healthy run catches
//! up.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::faults::*;
use crate::support::{BINARY, Chat, World, context, start, text};

/// A conversation with one harvested decision and more that are not, at 95% of its window.
fn behind(world: &World) -> (Chat<'_>, Vec<String>) {
    let chat = world.chat("troubled");
    let mut decisions = decide(&chat, 1, 1);
    chat.stop();
    decisions.extend(decide(&chat, 20, 10));
    chat.assistant_at("nearly full", 190_000);
    (chat, decisions)
}

/// Fires every hook through `launch`, all at once, and returns what SessionStart injected.
fn fire_all(chat: &Chat, launch: impl Fn(&str, &Value) -> Child) -> String {
    let payload = crate::support::merged(
        guarded_skill(chat),
        json!({ "source": "compact", "prompt": "go on" }),
    );
    let events = [
        "gate",
        "session-start",
        "stop",
        "prompt",
        "pre-compact",
        "session-end",
    ];
    let [gate, begun, stop, ..] = events.map(|event| launch(event, &payload)).map(reply_of);
    assert!(is_denial(&gate), "{gate}");
    // A block that cannot be remembered would come at every turn.
    assert_eq!(stop["decision"], Value::Null);
    context(&begun).into()
}

/// Another conversation's start is enough.
fn assert_catches_up(world: &World, decisions: &[String]) {
    assert!(
        world.texts("decision").len() < decisions.len(),
        "the fault stopped nothing"
    );
    world.chat("next").start("startup");
    assert_decisions(world, decisions);
    assert_whole(world);
}

/// No file grows past `blocks` of 512 bytes. Without its signal that is an error, as on a full
/// disk.
fn on_full_disk(world: &World, blocks: u64) -> impl Fn(&str, &Value) -> Child {
    move |event, payload| {
        let limits = format!("trap '' XFSZ; ulimit -f {blocks}");
        start(
            &mut limited(world, &limits, &["hook", event]),
            payload.to_string().as_bytes(),
        )
    }
}

#[test]
fn a_full_disk_loses_nothing() {
    // With room for nothing, for a part of the journal, and for all but the database's new pages.
    // A whole journal must not fit sooner: unlike a full disk, the limit also refuses overwriting.
    for room in [0, 6_000, u64::MAX] {
        let world = World::new();
        let (chat, decisions) = behind(&world);
        let blocks = world.database().metadata().unwrap().len().min(room) / 512;
        assert!(fire_all(&chat, on_full_disk(&world, blocks)).contains(&decisions[0]));
        assert_catches_up(&world, &decisions);
    }
}

#[test]
fn a_disk_that_fills_while_the_database_is_created_loses_nothing() {
    let world = World::new();
    let chat = world.chat("first");
    let decisions = decide(&chat, 1, 2);
    fire_all(
        chat.assistant_at("nearly full", 190_000),
        on_full_disk(&world, 20),
    );
    assert_catches_up(&world, &decisions);
}

#[test]
fn a_read_only_folder_loses_nothing() {
    const NOBODY: u32 = 65_534;
    let world = World::new();
    let (chat, decisions) = behind(&world);
    // Root may write anywhere, so then the hooks run as somebody else, from a place that they can
    // reach.
    let is_root = world.home.metadata().unwrap().uid() == 0;
    let binary = world.home.parent().unwrap().join("ledger");
    assert!(
        world
            .program("cp")
            .arg(BINARY)
            .arg(&binary)
            .status()
            .unwrap()
            .success()
    );
    let chmod = |modes| {
        assert!(
            world
                .program("chmod")
                .args(["-R", modes])
                .arg(&world.home)
                .status()
                .unwrap()
                .success()
        );
    };
    fs::set_permissions(world.home.parent().unwrap(), Permissions::from_mode(0o755)).unwrap();
    if is_root {
        world
            .program("chown")
            .args(["-R", &NOBODY.to_string()])
            .arg(&world.home)
            .status()
            .unwrap();
    }
    chmod("a+rX,a-w");
    let injected = fire_all(&chat, |event, payload| {
        let mut hook = world.program(&binary);
        if is_root {
            hook.uid(NOBODY).gid(NOBODY);
        }
        start(
            hook.args(["hook", event, "--scope", "user"]),
            payload.to_string().as_bytes(),
        )
    });
    chmod("u+w");
    if is_root {
        world
            .program("chown")
            .args(["-R", "0"])
            .arg(&world.home)
            .status()
            .unwrap();
    }
    assert!(injected.contains(&decisions[0]));
    assert_catches_up(&world, &decisions);
}

/// The lock is held until every hook has returned.
fn held_lock_loses_nothing(statements: &str, can_be_read: bool) {
    let world = World::new();
    let (chat, decisions) = behind(&world);
    let holder = open_database(&world);
    holder.execute_batch(statements).unwrap();
    let injected = fire_all(&chat, |event, payload| launch(&world, event, payload));
    assert!(injected.contains(&decisions[0]) || !can_be_read);
    drop(holder);
    assert!(
        world
            .logged("error")
            .iter()
            .any(|record| text(&record["cause"]).contains("locked"))
    );
    assert_catches_up(&world, &decisions);
}

#[test]
fn a_writer_that_keeps_its_lock_loses_nothing() {
    held_lock_loses_nothing("BEGIN IMMEDIATE", true);
}

#[test]
fn an_exclusive_lock_loses_nothing() {
    held_lock_loses_nothing("BEGIN EXCLUSIVE", false);
}

#[test]
fn a_reader_that_keeps_its_lock_loses_nothing() {
    // A hook that waits to commit keeps out new readers, so the digest may be missing.
    held_lock_loses_nothing("BEGIN; SELECT count(*) FROM cards", false);
}

#[test]
fn a_closed_stdout_loses_nothing() {
    let world = World::new();
    let (chat, mut decisions) = behind(&world);
    let payload = chat.payload(json!({ "source": "compact" }));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    reply_of(start(
        world.command(&["hook", "session-start"]).stdout(writer),
        payload.to_string().as_bytes(),
    ));
    assert_decisions(&world, &decisions);
    decisions.extend(decide(&chat, 1, 1));
    limited_hook(&world, "exec >&- 2>&-", "session-start", &payload);
    assert_decisions(&world, &decisions);
    assert_whole(&world);
}

#[test]
fn a_git_that_hangs_is_ended_and_the_digest_comes_without_it() {
    let mut world = World::new();
    let (folder, pids) = (world.home.join("bin"), world.home.join("pids"));
    // The shell writes it: a file that this process had open for writing could not be run at once.
    let script = r#"mkdir "$0"; printf '#!/bin/sh\necho $$ >>"$HOME/pids"\nexec sleep 1000\n' >"$0/git"; chmod +x "$0/git""#;
    assert!(
        world
            .program("sh")
            .args(["-ec", script])
            .arg(&folder)
            .status()
            .unwrap()
            .success()
    );
    world.set(
        "PATH",
        &format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()),
    );
    let chat = world.chat("one");
    // A name without a folder makes the harvest ask git too.
    chat.user("CONSTRAINT: keep the routes")
        .assistant("The fault is in routes.rs:12.");
    let mut hook = launch(
        &world,
        "session-start",
        &chat.payload(json!({ "source": "compact" })),
    );
    wait_until(|| hook.try_wait().unwrap().is_some());
    assert!(context(&reply_of(hook)).contains("keep the routes"));
    assert_eq!(world.texts("file_ref"), ["routes.rs:12"]);
    for pid in fs::read_to_string(pids).unwrap().lines() {
        let is_alive = world
            .program("sh")
            .args(["-c", "kill -0 $0", pid])
            .stderr(Stdio::null())
            .status();
        assert!(!is_alive.unwrap().success());
    }
}

#[test]
fn no_hook_holds_the_write_lock_while_it_waits_for_git() {
    for (event, fields) in [
        ("session-start", json!({ "source": "compact" })),
        (
            "stop",
            json!({ "last_assistant_message": "And in other.rs:3." }),
        ),
    ] {
        let mut world = World::new();
        world.ok(&["add", "note", "first"]);
        // This git writes to the ledger once the hook has had time to take the lock.
        let git = format!(
            "#!/bin/sh\nsleep 0.1\n'{}' add note beside >/dev/null && touch bin/wrote-$8\n",
            crate::support::BINARY
        );
        world.write("git", git);
        let copy = world
            .program("sh")
            .args(["-ec", "mkdir bin; cp git bin; chmod +x bin/git"])
            .status();
        assert!(copy.unwrap().success());
        let path = std::env::var("PATH").unwrap();
        world.set("PATH", &format!("{}/bin:{path}", world.project.display()));
        let chat = world.chat("one");
        chat.assistant("The fault is in routes.rs:12.");
        // Git is ended after 700 ms, which on a busy machine can be before it has written.
        wait_until(|| {
            chat.assistant("See also main.rs:1.")
                .hook(event, fields.clone());
            let has_written = |verb| world.project.join(format!("bin/wrote-{verb}")).exists();
            has_written("ls-files") && (event == "stop" || has_written("status"))
        });
    }
}

#[test]
fn bad_arguments_and_payloads_are_logged_and_exit_0() {
    let world = World::new();
    let cases: [(&[&str], &str); 7] = [
        (&[], "{}"),
        (&["stopp"], "{}"),
        (&["stop", "--host"], "{}"),
        (&["stop", "--loud"], "{}"),
        (&["stop"], ""),
        (&["stop"], "[]"),
        (&["stop"], "{\"session_id\":"),
    ];
    for (arguments, payload) in cases {
        let hook = start(world.command(&["hook"]).args(arguments), payload.as_bytes());
        assert_eq!(reply_of(hook), Value::Null);
    }
    assert_eq!(world.logged("error").len(), cases.len());
}
