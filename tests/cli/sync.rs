//! Two homes and one folder. `src/ledger/tests` has the simulation with a bad carrier.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::clones::{HTTPS, SSH, clone, holds, published_world};
use crate::doctor::verdict;
use crate::identity::{PIN, inside, pin};
use crate::support::faults::wait_until;
use crate::support::{Ran, World, finish, text};

struct Pair {
    laptop: World,
    desktop: World,
    folder: PathBuf,
    key: String,
}

fn machine_beside(laptop: &World) -> World {
    let mut world = World::new();
    world.project = clone(
        &world,
        &laptop.home.join("upstream.git"),
        "checkout",
        SSH,
        &[],
    );
    world
}

fn join(world: &World, folder: &Path, key: impl AsRef<[u8]>, name: &str) -> Ran {
    let arguments = ["sync", "join", folder.to_str().unwrap(), "--name", name];
    finish(&mut world.command(&arguments), key.as_ref())
}

fn pair() -> Pair {
    let laptop = published_world();
    let folder = laptop.home.join("carried");
    pin(&laptop, PIN);
    let begun = laptop.json(&["sync", "init", "../carried", "--name", "laptop"]);
    let (desktop, key) = (machine_beside(&laptop), text(&begun["key"]).to_owned());
    let joined = join(&desktop, &folder, &key, "desktop");
    assert_eq!(joined.code, Some(0), "{}", joined.stderr);
    laptop.ok(&["sync"]);
    Pair {
        laptop,
        desktop,
        folder,
        key,
    }
}

/// Under load a hook stops waiting for its courier, and a later start has the words.
fn opens_with(world: &World, words: &str) {
    wait_until(|| world.chat("new").start("startup").contains(words));
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|it| it.file_type().is_file())
        .map(|it| it.into_path())
        .collect()
}

/// Makes a change on the laptop, and returns the file that carries it.
fn send(pair: &Pair, words: &str) -> PathBuf {
    let before = files_in(&pair.folder);
    pair.laptop.ok(&["add", "decision", words]);
    pair.laptop.ok(&["sync"]);
    let new = files_in(&pair.folder)
        .into_iter()
        .find(|it| !before.contains(it));
    new.unwrap()
}

#[test]
fn a_turn_on_one_machine_opens_the_next_conversation_on_the_other() {
    let Pair {
        laptop,
        desktop,
        folder,
        key,
    } = pair();
    assert_eq!(laptop.json(&["sync", "key"])["key"], key);
    laptop.ok(&["add", "note", "answer briefly", "--global"]);
    let chat = laptop.chat("a");
    chat.user("Repaint the walrus").edit("page.css");
    laptop.write(".claude/handoff.md", "Half is blue.");
    chat.hand_off("Paint the other half");
    chat.assistant("DECISION: use blue").stop();
    for words in [PIN, "use blue", "answer briefly"] {
        opens_with(&desktop, words);
    }
    assert_eq!(
        desktop.json(&["handoff", "status"])["saved"]["kickoff"],
        "Paint the other half"
    );
    assert_eq!(desktop.json(&["recall", "walrus"])[0]["conversation"], "a");
    let id = desktop.card("use blue")["id"].to_string();
    assert!(desktop.ok(&["why", &id]).contains("page.css"));
    let listed = &desktop.json(&["conversations"])[0];
    assert_eq!(
        (&listed["machine"], &listed["resume"]),
        (&json!("laptop"), &Value::Null)
    );
    assert!(!desktop.stores(laptop.home.to_str().unwrap()));
    for private in [
        "walrus", "blue", "page.css", "forge", "acme", "project", "laptop", "ledger", &key,
    ] {
        assert!(!holds(&folder, private), "{private}");
    }
    assert!(verdict(&desktop, "sync").1.contains("desktop"));
    assert!(
        desktop
            .ok(&["doctor"])
            .contains("was last heard less than a minute ago")
    );
}

#[test]
fn what_one_forgets_leaves_the_other_and_the_folder() {
    let Pair {
        laptop,
        desktop,
        folder,
        key,
    } = pair();
    laptop
        .chat("a")
        .user("Go")
        .assistant("DECISION: feed the walrus")
        .stop();
    opens_with(&desktop, "walrus");
    let old = files_in(&folder);
    let id = desktop.card("feed the walrus")["id"].to_string();
    assert!(desktop.ok(&["forget", &id]).contains("laptop"));
    wait_until(|| {
        laptop.chat("b").start("startup");
        !laptop.stores("walrus")
    });
    laptop.ok(&["sync"]);
    // Only those that describe the machines are left.
    assert_eq!(old.iter().filter(|file| file.exists()).count(), 2);
    let third = machine_beside(&laptop);
    join(&third, &folder, key, "third");
    assert!(third.stores(PIN) && !third.stores("walrus"));
}

#[test]
fn only_chosen_projects_go_and_each_is_asked_once() {
    let Pair {
        mut laptop,
        mut desktop,
        ..
    } = pair();
    let upstream = laptop.home.join("upstream.git");
    let work = format!("{HTTPS}-at-work");
    let [here, there] = [&laptop, &desktop].map(|it| clone(it, &upstream, "work", &work, &[]));
    let answer = |world: &World, line: &str| finish(&mut world.command(&["sync"]), line.as_bytes());
    inside(&mut desktop, &there, |world| answer(world, "Y\r\n"));
    inside(&mut laptop, &here, |world| {
        world.chat("a").user("DECISION: the employer's").stop();
        assert!(answer(world, "").stderr.contains("[y/N]"));
        assert!(answer(world, "n\n").stderr.contains("[y/N]"));
        let again = answer(world, "y\n");
        assert!(again.stderr.is_empty() && again.stdout.contains("not synced"));
    });
    assert_eq!(desktop.json(&["sync"])["received"], 0);
    inside(&mut laptop, &here, |world| world.ok(&["sync", "--yes"]));
    desktop.ok(&["sync"]);
    assert!(!desktop.stores("employer"));
    assert!(inside(&mut desktop, &there, |world| world.stores("employer")));
}

#[test]
fn a_project_that_is_off_exchanges_only_forgetting_and_old_messages_stay_out() {
    let Pair {
        laptop, desktop, ..
    } = pair();
    desktop.ok(&["config", "set", "--project", "archive.keep_days", "7"]);
    desktop.ok(&["off", "--project"]);
    laptop
        .chat("a")
        .user("An old walrus")
        .assistant("DECISION: use blue")
        .stop();
    laptop.ok(&["forget", "1"]);
    for world in [&laptop, &desktop] {
        world.ok(&["sync"]);
    }
    assert!(!desktop.stores(PIN) && !desktop.stores("use blue"));
    desktop.ok(&["on", "--project"]);
    desktop.ok(&["sync"]);
    assert!(desktop.stores("use blue") && !desktop.stores("walrus"));
    assert_eq!(
        laptop.json(&["config", "get", "archive.keep_days"]),
        Value::Null
    );
}

#[test]
fn a_key_is_taken_as_people_paste_it_and_a_wrong_one_is_named() {
    let Pair {
        laptop,
        folder,
        key,
        ..
    } = pair();
    let third = machine_beside(&laptop);
    let empty = third.home.clone();
    for (folder, key, cause) in [
        (&folder, "7".repeat(64), "wrong key"),
        (&folder, key[1..].to_owned(), "64 hexadecimal digits"),
        (&folder.join("absent"), key.clone(), "is missing"),
        (&empty, key.clone(), "no whole file"),
    ] {
        let ran = join(&third, folder, key, "third");
        assert!(
            ran.code == Some(1) && ran.stderr.contains(cause),
            "{}",
            ran.stderr
        );
    }
    assert!(
        third
            .fails(&["sync", "init", folder.to_str().unwrap()])
            .contains("sync join")
    );
    assert!(third.fails(&["sync"]).contains("not set up"));
    let wide = format!("\u{feff}{key}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for pasted in [
        format!("\u{feff}\r\n {}\r\n\r\n", key.to_uppercase()).into_bytes(),
        wide,
    ] {
        assert_eq!(join(&third, &folder, pasted, "laptop").code, Some(0));
    }
    let machines = third.json(&["sync", "status"])["machines"].clone();
    assert_eq!(
        (
            machines.as_array().unwrap().len(),
            text(&machines[0]["name"])
        ),
        (3, "laptop-2")
    );
}

#[test]
fn a_bad_file_is_named_the_others_are_read_and_its_machine_writes_it_anew() {
    type Spoil = fn(&mut Vec<u8>);
    let faults: [(Spoil, &str); 4] = [
        (|file| file.truncate(60), "cut short"),
        (|file| file[60] ^= 1, "altered"),
        (|file| file[4] += 1, "newer format"),
        (|file| file[6] ^= 1, "another key"),
    ];
    let pair = pair();
    for (spoil, cause) in faults {
        let path = send(&pair, &format!("before {cause}"));
        send(&pair, &format!("after {cause}"));
        let mut bytes = fs::read(&path).unwrap();
        spoil(&mut bytes);
        fs::write(&path, bytes).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        for line in [&["sync"][..], &["sync", "status"], &["doctor"]] {
            let ran = pair.desktop.run(line);
            let said = ran.stdout + &ran.stderr;
            assert!(
                said.contains(name) && said.contains(cause),
                "{line:?}: {said}"
            );
        }
        assert!(pair.desktop.stores(&format!("after {cause}")));
        pair.laptop.ok(&["sync"]);
        assert_eq!(pair.desktop.json(&["sync"])["problems"], json!([]));
        assert!(pair.desktop.stores(&format!("before {cause}")));
    }
}

#[test]
fn a_missing_folder_is_named_and_an_empty_one_gets_everything() {
    let pair = pair();
    pair.desktop.ok(&["add", "note", "from the desktop"]);
    for world in [&pair.desktop, &pair.laptop] {
        world.ok(&["sync"]);
    }
    let Pair {
        laptop,
        folder,
        key,
        ..
    } = pair;
    fs::remove_dir_all(&folder).unwrap();
    laptop.chat("a").user("DECISION: meanwhile").stop();
    assert!(laptop.fails(&["sync"]).contains("is missing"));
    assert!(laptop.ok(&["sync", "status"]).contains("is missing"));
    assert_eq!(verdict(&laptop, "sync").0, "problem");
    assert!(!folder.exists());
    fs::create_dir(&folder).unwrap();
    laptop.ok(&["sync"]);
    let third = machine_beside(&laptop);
    join(&third, &folder, key, "third");
    assert!(third.stores("meanwhile") && third.stores("from the desktop"));
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs user namespaces"]
fn a_full_or_read_only_folder_is_named_and_nothing_is_lost() {
    let Pair {
        laptop, desktop, ..
    } = pair();
    for (mount, cause) in [
        ("mount --bind -o ro ../carried ../carried", "is read-only"),
        (
            "mount -t tmpfs -o size=4k none ../carried; echo >../carried/filler",
            "is full",
        ),
    ] {
        let script = format!(
            r#"{mount}; "$0" add note '{cause}'; "$0" sync 2>&1; "$0" sync status; "$0" doctor"#
        );
        let mut unshare = laptop.program("unshare");
        unshare.args(["-rm", "sh", "-c", &script, crate::support::BINARY]);
        let said = finish(&mut unshare, b"").stdout;
        assert_eq!(
            said.matches(&format!("carried {cause}")).count(),
            3,
            "{said}"
        );
        for world in [&laptop, &desktop] {
            world.ok(&["sync"]);
        }
        assert!(desktop.stores(cause));
    }
}

#[test]
fn many_turns_leave_few_files() {
    let pair = pair();
    for number in 0..40 {
        send(&pair, &format!("choice {number}"));
    }
    assert!(files_in(&pair.folder).len() < 20);
    pair.desktop.ok(&["sync"]);
    assert_eq!(pair.desktop.texts("decision").len(), 40);
}

#[test]
fn a_lost_machine_is_retired_and_what_it_said_survives() {
    let Pair {
        mut laptop,
        desktop,
        folder,
        key,
    } = pair();
    laptop.ok(&["add", "note", "the last word"]);
    let other = laptop.home.join("other");
    fs::create_dir(&other).unwrap();
    inside(&mut laptop, &other, |world| {
        pin(world, "only there");
        world.ok(&["sync", "--yes"]);
    });
    assert!(
        desktop
            .fails(&["sync", "leave", "phone"])
            .contains("no other machine")
    );
    assert!(
        desktop
            .fails(&["sync", "leave", "laptop"])
            .contains("not read, of other")
    );
    let left = desktop.json(&["sync", "leave", "Laptop", "--yes"]);
    assert_eq!(left["machines"].as_array().unwrap().len(), 1);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let third = machine_beside(&laptop);
    join(&third, &folder, key, "third");
    assert!(third.stores("the last word"));
}

#[test]
fn a_machine_that_leaves_keeps_its_ledger_and_its_forgetting_still_travels() {
    let Pair {
        laptop,
        desktop,
        folder,
        ..
    } = pair();
    laptop.ok(&["forget", "1"]);
    laptop.ok(&["add", "note", "stays here"]);
    laptop.ok(&["sync", "leave"]);
    let before = files_in(&folder);
    laptop.chat("a").user("DECISION: later").stop();
    assert_eq!(
        (files_in(&folder), laptop.texts("note")),
        (before, vec!["stays here".into()])
    );
    assert!(desktop.ok(&["sync"]).contains("has left") && !desktop.stores(PIN));
}

#[test]
fn a_ledger_that_was_damaged_gets_its_words_back_from_the_folder() {
    let Pair {
        laptop, desktop, ..
    } = pair();
    desktop.ok(&["sync", "leave"]);
    laptop.ok(&["sync"]);
    fs::write(laptop.database(), "").unwrap();
    laptop.chat("a").user("Go on").stop();
    opens_with(&laptop, PIN);
}

#[test]
fn the_files_of_the_first_format_can_be_read() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/sync");
    let mut world = World::new();
    world.project = world.write("../shop/file", "").with_file_name("");
    for file in files_in(&folder) {
        let path = Path::new("../carried").join(file.strip_prefix(&folder).unwrap());
        world.write(path.to_str().unwrap(), fs::read(file).unwrap());
    }
    let key = fs::read(folder.join("key")).unwrap();
    let ran = join(&world, &world.home.join("carried"), key, "new");
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
    assert_eq!(world.card("keep v1")["pinned"], true);
    assert_eq!(world.card("use a list")["state"], "superseded");
    assert_eq!(
        world.json(&["recall", "router"])[0]["conversation"],
        "first"
    );
    world.chat("a").user("NOTE: it is hunter22").stop();
    assert!(!world.stores("hunter22"));
}
