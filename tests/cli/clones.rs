//! A ledger outlives its clone, and stays out of copies.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use crate::identity::{PIN, add_worktree, committed_world, inside, pin, rename};
use crate::support::faults::launch;
use crate::support::{World, context, finish, notice, text};

pub const HTTPS: &str = "https://forge.example/acme/shop";
pub const SSH: &str = "git@forge.example:acme/shop.git";

/// A project with an origin, and a bare copy that stands in for that.
pub fn published_world() -> World {
    let world = committed_world();
    world.git(&["commit", "-q", "--allow-empty", "-m", "second"]);
    world.git(&["remote", "add", "origin", HTTPS]);
    world.git(&["clone", "-q", "--bare", ".", "../upstream.git"]);
    world
}

pub fn clone(world: &World, upstream: &Path, name: &str, origin: &str, flags: &[&str]) -> PathBuf {
    let folder = world.home.join(name);
    let [from, to] = [upstream, &folder].map(|it| it.to_str().unwrap());
    let mut git = world.program("git");
    git.current_dir(&world.home)
        .args(["clone", "-q", "--no-local", from, to]);
    assert_eq!(finish(git.args(flags), b"").code, Some(0));
    let mut git = world.program("git");
    git.current_dir(&folder)
        .args(["remote", "set-url", "origin", origin]);
    assert_eq!(finish(&mut git, b"").code, Some(0));
    folder
}

fn clone_here(world: &World, name: &str, origin: &str, flags: &[&str]) -> PathBuf {
    clone(world, &world.home.join("upstream.git"), name, origin, flags)
}

fn copy(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry.unwrap();
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        match entry.file_type().is_dir() {
            true => fs::create_dir_all(target).unwrap(),
            false => drop(fs::copy(entry.path(), target).unwrap()),
        }
    }
}

pub fn holds(folder: &Path, words: &str) -> bool {
    let mut files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.any(|file| {
        let bytes = fs::read(file.path()).unwrap_or_default();
        let name = file.path().strip_prefix(folder).unwrap().to_string_lossy();
        name.contains(words) || memchr::memmem::find(&bytes, words.as_bytes()).is_some()
    })
}

/// What the model and the person get as a conversation starts.
fn open(world: &World, id: &str) -> (String, String) {
    let reply = world
        .chat(id)
        .hook("session-start", json!({ "source": "startup" }));
    (context(&reply).into(), notice(&reply).into())
}

#[test]
fn a_new_clone_has_the_pins_and_the_tasks_and_is_told_once() {
    for flags in [&[][..], &["--depth", "1"]] {
        let world = published_world();
        world
            .chat("old")
            .user(&format!("CONSTRAINT: {PIN}"))
            .assistant("TODO: dry the paint")
            .stop();
        fs::remove_dir_all(&world.project).unwrap();
        clone_here(&world, "project", SSH, flags);
        assert_eq!(world.texts("constraint"), [PIN]);
        let (digest, told) = open(&world, "new");
        assert!(
            digest.contains(PIN) && digest.contains("dry the paint"),
            "{digest}"
        );
        assert!(told.contains("projects --separate"), "{told}");
        assert!(!open(&world, "later").1.contains("--separate"));
    }
}

#[test]
fn an_origin_and_a_first_commit_that_come_later_count() {
    for has_later_hook in [true, false] {
        let world = World::new();
        pin(&world, PIN);
        world.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
        world.chat("a").stop();
        world.git(&["remote", "add", "origin", HTTPS]);
        world.git(&["clone", "-q", "--bare", ".", "../upstream.git"]);
        let mut world = world;
        if has_later_hook {
            world.chat("a").stop();
        }
        fs::remove_dir_all(&world.project).unwrap();
        let name = if has_later_hook {
            "elsewhere"
        } else {
            "project"
        };
        world.project = clone_here(&world, name, SSH, &[]);
        assert_eq!(world.texts("constraint"), [PIN]);
    }
}

#[test]
fn two_clones_share_as_worktrees_do_until_one_separates() {
    let mut world = published_world();
    pin(&world, PIN);
    world.ok(&["add", "task", "dry the paint"]);
    world.ok(&["config", "set", "--project", "budget", "900"]);
    let second = clone_here(&world, "second", SSH, &[]);
    inside(&mut world, &second, |world| {
        let (digest, told) = open(world, "a");
        assert!(
            digest.contains(PIN) && !digest.contains("paint"),
            "{digest}"
        );
        assert!(told.contains("shares the ledger of"), "{told}");
        world.ok(&["add", "decision", "use the walrus"]);
    });
    assert!(holds(&second, "walrus"));
    world.ok(&["forget", "3"]);
    assert!(!holds(&second, "walrus"));
    inside(&mut world, &second, |world| {
        world.git(&[
            "remote",
            "set-url",
            "origin",
            "https://forge.example/me/other",
        ]);
        assert!(open(world, "b").1.contains("another origin now"));
        world.ok(&["projects", "--separate"]);
        assert!(world.texts("constraint").is_empty());
        assert_eq!(world.json(&["config", "get", "budget"]), 900);
        assert!(
            world
                .fails(&["projects", "--separate"])
                .contains("no other clone")
        );
    });
    assert_eq!(world.texts("constraint"), [PIN]);
}

#[test]
fn a_fork_a_template_and_a_stranger_get_their_own_and_one_line() {
    let mut world = published_world();
    pin(&world, PIN);
    let fork = clone_here(&world, "fork", "https://forge.example/me/shop", &[]);
    let template = world.home.join("template");
    copy(&world.project, &template);
    inside(&mut world, &template, |world| {
        world.git(&["remote", "remove", "origin"]);
    });
    for folder in [fork, template] {
        let (digest, told) = inside(&mut world, &folder, |world| open(world, "a"));
        assert!(
            !digest.contains(PIN) && told.matches("ledger adopt").count() == 1,
            "{told}"
        );
    }
    assert_eq!(world.texts("constraint"), [PIN]);

    fs::remove_dir_all(world.project.join(".git")).unwrap();
    world.git(&["init", "-q"]);
    let (digest, told) = open(&world, "b");
    assert!(
        !digest.contains(PIN) && told.contains("No folder leads"),
        "{told}"
    );
    world.ok(&["adopt", "."]);
    assert_eq!(world.texts("constraint"), [PIN]);
}

#[test]
fn a_moved_repository_keeps_its_ledger_from_a_newcomer_at_its_place() {
    let mut world = committed_world();
    pin(&world, PIN);
    let old = rename(&mut world, "moved");
    fs::create_dir(&old).unwrap();
    inside(&mut world, &old, |world| {
        pin(world, "another rule");
        world.git(&["init", "-q"]);
        assert!(!open(world, "a").0.contains(PIN));
    });
    assert_eq!(world.texts("constraint"), [PIN]);
}

#[test]
fn a_copy_holds_no_prompt_or_reply_and_opens_empty_in_another_home() {
    let world = published_world();
    world.ok(&["add", "note", "my own quirk", "--global"]);
    let chat = world.chat("a");
    world.write("a.rs", "");
    chat.user("Repaint the walrus page")
        .assistant("The narwhal is in a.rs:1.\nDECISION: use blue")
        .stop();
    assert!(chat.compact().contains("walrus"));
    chat.hook("session-end", json!({ "reason": "other" }));
    world.ok(&["curate"]);
    world.ok(&["report"]);
    assert!(holds(&world.project, "use blue"));
    for private in ["walrus", "narwhal", "quirk", "a.rs:1"] {
        assert!(!holds(&world.project, private), "{private}");
    }
    let other = World::new();
    fs::remove_dir_all(&other.project).unwrap();
    copy(&world.project, &other.project);
    assert!(!open(&other, "b").0.contains("use blue"));
    assert_eq!(other.json(&["list", "--all"]), json!([]));
}

/// Puts the project's ledger where the last release kept it.
fn as_released(world: &World) -> PathBuf {
    let old = world.project.join(".git/context-ledger");
    fs::rename(world.database().with_file_name(""), &old).unwrap();
    fs::remove_file(old.join("of-a-repository")).unwrap();
    fs::remove_file(world.project.join(".git/context-ledger-id")).unwrap();
    fs::remove_dir_all(world.home.join(".local/share/context-ledger")).unwrap();
    old
}

#[test]
fn an_earlier_releases_ledger_moves_whole_however_often_that_is_killed() {
    let mut world = committed_world();
    let linked = add_worktree(&world, "linked", "side");
    world
        .chat("a")
        .user(&format!("Repaint\nCONSTRAINT: {PIN}"))
        .assistant("TODO: dry it\nNOTE: hunter22")
        .stop();
    inside(&mut world, &linked, |world| {
        world.ok(&["add", "task", "of the side"])
    });
    world.ok(&["forget", "--text", "hunter22"]);
    world.ok(&["config", "set", "--project", "budget", "900"]);
    let view = |world: &World| {
        let lines = ["list --all", "show a", "config get budget", "digest --new"];
        lines.map(|line| world.json(&Vec::from_iter(line.split(' '))))
    };
    let before = view(&world);
    let old = as_released(&world);
    let mut midway = 0;
    for delay in (0..400).take_while(|_| old.exists()) {
        let mut hook = inside(&mut world, &linked, |world| {
            launch(world, "pre-compact", &world.chat("b").payload(json!({})))
        });
        std::thread::sleep(Duration::from_micros(delay * delay * 100));
        hook.kill().and_then(|()| hook.wait()).unwrap();
        midway += u32::from(old.exists() && world.project.join(".git/context-ledger-id").exists());
        assert_eq!(view(&world), before);
    }
    assert!(!old.exists() && midway > 0);
    assert!(!holds(&world.project, "Repaint"));
    world.chat("c").user("NOTE: it is hunter22").stop();
    assert!(!world.stores("hunter22"));
}

#[test]
fn a_move_that_was_killed_after_its_first_file_keeps_the_ids() {
    let world = committed_world();
    let chat = world.chat("a");
    chat.user("Repaint")
        .assistant("Done.")
        .user("Oil it")
        .assistant("Oiled.")
        .stop();
    world.ok(&["forget", "m2"]);
    let (before, list) = (
        world.json(&["show", "a"]),
        world.database().with_file_name("forgotten.jsonl"),
    );
    let old = as_released(&world);
    fs::create_dir_all(list.parent().unwrap()).unwrap();
    fs::copy(old.join("forgotten.jsonl"), &list).unwrap();
    world.ok(&["add", "note", "this moves it"]);
    assert!(!old.exists() && list.with_file_name("ledger.db").exists());
    assert_eq!(world.json(&["show", "a"]), before);
}

#[test]
fn one_that_came_with_a_copy_waits_for_adopt_and_its_off_holds() {
    let world = committed_world();
    world.chat("a").user(&format!("CONSTRAINT: {PIN}")).stop();
    as_released(&world);
    let other = World::new();
    copy(&world.project, &other.project);
    let config = other.write(".git/context-ledger/config.toml", "enabled = false");
    assert_eq!(other.json(&["config", "get", "enabled"]), false);
    fs::remove_file(config).unwrap();
    let (digest, told) = open(&other, "b");
    assert!(
        !digest.contains(PIN) && told.contains("ledger adopt"),
        "{told}"
    );
    other.ok(&["adopt", "."]);
    assert!(open(&other, "c").0.contains(PIN));
    assert!(!other.project.join(".git/context-ledger").exists());
}

#[test]
fn what_was_forgotten_or_unheard_stays_out_of_every_ledger_that_reads_the_transcript() {
    let mut world = committed_world();
    let chat = world.chat("a");
    chat.user("CONSTRAINT: mind the walrus")
        .assistant("I will mind the walrus, with hunter22.\nDECISION: use blue")
        .stop();
    world.ok(&["forget", "1"]);
    world.ok(&["forget", "--text", "hunter22"]);
    world.ok(&["off"]);
    chat.user("DECISION: the narwhal")
        .assistant("Noted.")
        .stop();
    world.ok(&["on"]);
    let transcript = chat.transcript.to_str().unwrap().to_owned();
    let check = |world: &World| {
        assert_eq!(world.texts("decision"), ["use blue"]);
        for gone in ["walrus", "hunter22", "narwhal"] {
            assert!(!world.stores(gone), "{gone}");
        }
    };
    let other = world.home.join("other");
    fs::create_dir(&other).unwrap();
    inside(&mut world, &other, |world| {
        world.ok(&["harvest", &transcript]);
        check(world);
        // In another conversation the same words are this project's own.
        world.chat("b").assistant("NOTE: mind the walrus").stop();
        assert_eq!(world.texts("note"), ["mind the walrus"]);
    });
    fs::remove_dir_all(world.project.join(".git")).unwrap();
    world.git(&["init", "-q"]);
    world.ok(&["backfill"]);
    check(&world);
}

#[test]
fn a_ledger_is_erased_whole_and_no_backfill_brings_it_back() {
    for is_gone in [true, false] {
        let mut world = published_world();
        world
            .chat("a")
            .user("Repaint the walrus")
            .assistant("DECISION: a blue walrus")
            .stop();
        let project = world.project.clone();
        if is_gone {
            fs::remove_dir_all(&project).unwrap();
        }
        let home = world.home.clone();
        inside(&mut world, &home, |world| {
            let listed = world.json(&["projects"]);
            assert_eq!(listed[0]["status"] == "orphan", is_gone);
            world.ok(&["projects", "--forget", text(&listed[0]["root"])]);
            assert_eq!(world.json(&["projects"]), json!([]));
            assert!(
                world
                    .fails(&["projects", "--forget", "project"])
                    .contains("no ledger")
            );
        });
        if is_gone {
            clone_here(&world, "project", HTTPS, &[]);
        }
        world.ok(&["backfill"]);
        assert!(!holds(&home.join(".local"), "walrus") && !holds(&project, "walrus"));
    }
}

#[cfg(unix)]
#[test]
fn only_a_clones_first_hook_starts_git_to_find_the_ledger() {
    let mut world = published_world();
    world.chat("a").stop();
    let git = world.write("../bin/git", "#!/bin/sh\necho \"$@\" >>\"$HOME/asked\"\n");
    fs::set_permissions(&git, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    world.set("PATH", git.parent().unwrap().to_str().unwrap());
    world.chat("a").user("DECISION: use blue").stop();
    assert_eq!(world.texts("decision"), ["use blue"]);
    assert!(!world.home.join("asked").exists());
}

/// Runs a line in a new root file system, into which the project and the system's programs are mounted.
#[cfg(target_os = "linux")]
fn in_container(world: &World, line: &str) -> String {
    let script = r#"mkdir -p "$HOME/root" && cd "$HOME/root" && mount -t tmpfs none "$PWD" && cd "$PWD"
        for part in usr bin lib lib64 dev proc; do
            [ ! -e /$part ] || { mkdir $part && mount --rbind /$part $part; }
        done
        mkdir work home tmp && mount --bind "$HOME/project" work && : >ledger && mount --bind "$0" ledger
        HOME=/home PATH=$PATH:/usr/sbin chroot . sh -ec "cd /work; $1""#;
    let mut unshare = world.program("unshare");
    unshare.args(["-rm", "sh", "-ec", script, crate::support::BINARY, line]);
    let ran = finish(&mut unshare, b"");
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stdout
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs user namespaces"]
fn a_container_that_is_made_again_keeps_its_ledger_and_the_outside_uses_it() {
    let world = committed_world();
    pin(&world, "said outside");
    in_container(&world, &format!("/ledger add constraint '{PIN}' --pin"));
    assert!(in_container(&world, "/ledger list").contains(PIN));
    let (digest, told) = open(&world, "a");
    assert!(
        digest.contains(PIN) && told.contains("ledger adopt"),
        "{told}"
    );
    world.ok(&["adopt", "."]);
    assert!(in_container(&world, "/ledger list").contains("said outside"));
    let other = World::new();
    copy(&world.project, &other.project);
    assert!(!open(&other, "b").0.contains(PIN));
}
