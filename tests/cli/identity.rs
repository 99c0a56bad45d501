//! Cards follow the project, or the person is told where they are.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::doctor::verdict;
use crate::support::{Chat, World, context, finish, notice, text};

pub const PIN: &str = "keep the v1 routes";

fn plain_world() -> World {
    let world = World::new();
    fs::remove_dir_all(world.project.join(".git")).unwrap();
    world
}

pub fn committed_world() -> World {
    let world = World::new();
    world.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    world
}

pub fn pin(world: &World, words: &str) {
    world.ok(&["add", "constraint", words, "--pin"]);
}

pub fn rename(world: &mut World, name: &str) -> PathBuf {
    let new = world.home.join(name);
    fs::rename(&world.project, &new).unwrap();
    std::mem::replace(&mut world.project, new)
}

/// Runs `work` with another folder as the current one.
pub fn inside<T>(world: &mut World, folder: &Path, work: impl FnOnce(&World) -> T) -> T {
    let own = std::mem::replace(&mut world.project, folder.to_owned());
    let outcome = work(world);
    world.project = own;
    outcome
}

pub fn add_worktree(world: &World, path: &str, branch: &str) -> PathBuf {
    let folder = world.home.join(path);
    world.git(&[
        "worktree",
        "add",
        "-q",
        "-B",
        branch,
        folder.to_str().unwrap(),
    ]);
    folder
}

fn remove_worktree(world: &World, folder: &Path) {
    world.git(&["worktree", "remove", "--force", folder.to_str().unwrap()]);
}

fn all_files(world: &World) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(&world.home)
        .sort_by_file_name()
        .into_iter();
    entries.map(|entry| entry.unwrap().into_path()).collect()
}

#[test]
fn a_repository_takes_over_the_ledger_of_its_folder_with_the_ids() {
    let world = plain_world();
    world.ok(&["config", "set", "--project", "budget", "900"]);
    let chat = world.chat("a");
    chat.user(&format!("CONSTRAINT: {PIN}"))
        .assistant("TODO: write the docs")
        .stop();
    world.git(&["init", "-q"]);
    let before = all_files(&world);
    assert_eq!(world.texts("constraint"), [PIN]);
    assert_eq!(all_files(&world), before);

    chat.user("ok")
        .assistant("DONE: #2\nDECISION: use tabs")
        .stop();
    assert!(world.database().exists());
    assert_eq!(world.card("write the docs")["state"], "done");
    assert_eq!(world.json(&["config", "get", "budget"]), 900);
    chat.hook("session-end", json!({ "reason": "other" }));
    let copy = fs::read_to_string(world.project.join(".context/digest.md")).unwrap();
    assert!(copy.contains(PIN) && copy.contains("use tabs"), "{copy}");
    assert_eq!(world.json(&["projects"]).as_array().unwrap().len(), 1);
}

#[test]
fn an_empty_git_folder_is_no_repository_and_a_ledger_in_one_is_kept() {
    let world = plain_world();
    let old = world.write(
        ".git/context-ledger/ledger.db",
        include_bytes!("../fixtures/schemas/1.db"),
    );
    world.list_as_own();
    assert_eq!(world.card("keep v1")["pinned"], true);
    pin(&world, PIN);
    assert!(!old.exists());
    fs::remove_dir_all(world.project.join(".git")).unwrap();
    assert_eq!(world.texts("constraint"), ["keep v1", PIN]);
}

#[test]
fn a_renamed_folder_is_told_of_its_orphan_and_adopting_loses_nothing() {
    let mut world = plain_world();
    world
        .chat("old")
        .user(&format!("Repaint the page\nCONSTRAINT: {PIN}"))
        .assistant("DECISION: use blue\nTODO: dry it")
        .stop();
    world.ok(&["retire", "3"]);
    world.ok(&["forget", "--text", "hunter22"]);
    let old = rename(&mut world, "renamed");
    let old = old.to_str().unwrap();

    let chat = world.chat("new");
    assert!(notice(&chat.hook("session-start", json!({ "source": "startup" }))).contains(old));
    chat.user("Translate it")
        .assistant("DECISION: use French")
        .stop();
    assert!(
        verdict(&world, "projects")
            .1
            .contains(&format!("ledger adopt {}", shlex::try_quote(old).unwrap()))
    );
    let listed = world.json(&["projects"]);
    assert_eq!(
        (&listed[0]["status"], &listed[0]["pins"]),
        (&json!("orphan"), &json!(1))
    );

    assert_eq!(world.json(&["adopt", "../project"])["new_cards"], 4);
    assert_eq!(world.card(PIN)["pinned"], true);
    assert_eq!(world.texts("task"), ["dry it"]);
    let retired = world.json(&["why", &world.card("use blue")["id"].to_string()]);
    assert_eq!(retired["history"][0]["change"], "retired");
    assert_eq!(world.json(&["recall", "repaint"])[0]["conversation"], "old");
    assert!(
        world
            .ok(&["digest", "--session", "old"])
            .contains("Repaint the page")
    );
    assert_eq!(verdict(&world, "projects").0, "absent");
    assert!(world.fails(&["adopt", old]).contains("has no ledger"));
    chat.user("NOTE: it is hunter22").stop();
    assert_eq!(world.texts("note"), ["it is [forgotten]"]);
}

#[test]
fn adopting_a_living_project_leaves_it_whole_and_is_the_same_a_second_time() {
    let mut world = World::new();
    world.ok(&["add", "constraint", PIN]);
    let other = world.home.join("other");
    fs::create_dir(&other).unwrap();
    inside(&mut world, &other, |world| {
        world
            .chat("a")
            .user(&format!("CONSTRAINT: {PIN}"))
            .assistant("NOTE: theirs")
            .stop();
    });
    assert_eq!(world.json(&["adopt", "../other"])["new_messages"], 2);
    let once = world.json(&["list", "--all"]);
    assert_eq!(world.json(&["adopt", "../other"])["new_messages"], 0);
    assert_eq!(world.json(&["list", "--all"]), once);
    assert_eq!(world.card(PIN)["pinned"], true);
    assert_eq!(
        inside(&mut world, &other, |world| world.texts("note")),
        ["theirs"]
    );
}

#[test]
fn a_worktree_whose_main_checkout_has_moved_is_told_and_merges_back() {
    let mut world = committed_world();
    pin(&world, PIN);
    let linked = add_worktree(&world, "linked", "side");
    rename(&mut world, "moved");
    inside(&mut world, &linked, |world| {
        assert!(verdict(world, "projects").1.contains("git worktree repair"));
        assert_eq!(world.json(&["projects"])[0]["status"], "orphan");
        pin(world, "meanwhile");
    });
    world.git(&["worktree", "repair"]);
    let opening = inside(&mut world, &linked, |world| {
        world.chat("a").start("startup")
    });
    assert!(
        opening.contains(PIN) && opening.contains("meanwhile"),
        "{opening}"
    );
}

#[test]
fn a_command_that_only_looks_creates_nothing() {
    for world in [World::new(), plain_world()] {
        world.chat("a").user("hello").assistant("Hello.");
        let before = all_files(&world);
        let lines = "list,stats,digest,overview,search x,recall x,conversations,show 1,why 1,pin 1,export,\
            check,budget,doctor,log,projects,tune,config get,handoff status,backfill --dry-run";
        for line in lines.split(',') {
            let ran = world.run(&Vec::from_iter(line.split(' ')));
            assert_ne!(ran.code, Some(2), "{line}");
            assert_eq!(all_files(&world), before, "{line}");
        }
    }
}

#[test]
fn a_ledger_that_cannot_be_opened_fails_doctor_and_is_told_once() {
    let world = World::new();
    fs::create_dir_all(world.database()).unwrap();
    assert_eq!(verdict(&world, "database").0, "problem");
    let chat = world.chat("a");
    let told =
        [chat.prompt("hello"), chat.stop()].map(|reply| notice(&reply).contains("keeps nothing"));
    assert_eq!(told, [true, false]);
}

#[test]
fn a_conversation_goes_on_after_its_worktree_is_removed() {
    let mut world = committed_world();
    pin(&world, PIN);
    let linked = add_worktree(&world, "linked", "side");
    let transcript = inside(&mut world, &linked, |world| {
        let chat = world.chat("a");
        chat.user("Repaint the page").assistant("Done.").stop();
        chat.transcript
    });
    remove_worktree(&world, &linked);
    let chat = Chat {
        folder: linked.clone(),
        transcript,
        ..world.chat("a")
    };
    chat.last.set(2);
    chat.user("ok").assistant("DECISION: use blue").stop();
    let digest = chat.compact();
    assert!(
        [PIN, "use blue", "Repaint"]
            .iter()
            .all(|words| digest.contains(words)),
        "{digest}"
    );
    assert!(!linked.exists());
}

#[test]
fn backfill_finds_a_removed_sibling_worktree_and_no_stranger() {
    let mut world = committed_world();
    for (folder, branch, is_ours) in [
        ("followed", "one", true),
        ("unseen", "two", true),
        ("stranger", "main", false),
    ] {
        let path = if is_ours {
            add_worktree(&world, folder, branch)
        } else {
            world.home.join(folder)
        };
        inside(&mut world, &path, |world| {
            if folder == "followed" {
                world.chat("earlier").start("startup");
            }
            let said = json!({ "role": "user", "content": format!("DECISION: {folder}") });
            world
                .chat(folder)
                .record(json!({ "type": "user", "gitBranch": branch, "message": said }));
        });
        if is_ours {
            remove_worktree(&world, &path);
        }
    }
    world.git(&["branch", "-q", "-D", "one"]);
    world.ok(&["backfill"]);
    assert_eq!(world.texts("decision"), ["followed", "unseen"]);
}

#[test]
fn a_worktree_keeps_its_tasks_through_a_move_and_a_namesake_starts_clean() {
    let mut world = committed_world();
    let first = add_worktree(&world, "a/linked", "one");
    inside(&mut world, &first, |world| {
        world.ok(&["add", "task", "dry the paint"])
    });
    let moved = world.home.join("moved");
    world.git(&[
        "worktree",
        "move",
        first.to_str().unwrap(),
        moved.to_str().unwrap(),
    ]);
    let opening = |world: &World| world.ok(&["digest", "--new"]);
    assert!(inside(&mut world, &moved, opening).contains("dry the paint"));
    remove_worktree(&world, &moved);
    let second = add_worktree(&world, "b/linked", "two");
    assert!(!inside(&mut world, &second, opening).contains("dry the paint"));
}

#[test]
fn a_handoff_from_a_terminal_is_for_this_worktrees_conversation() {
    let mut world = committed_world();
    world.chat("here").user("Repaint").assistant("Done.").stop();
    let linked = add_worktree(&world, "linked", "side");
    inside(&mut world, &linked, |world| {
        world
            .chat("there")
            .user("Translate")
            .assistant("Done.")
            .stop()
    });
    world.ok(&["handoff", "now"]);
    let step = |id| world.json(&["handoff", "status", "--session", id])["state"].clone();
    assert_eq!([step("here"), step("there")], ["wrapping", "idle"]);
}

#[test]
fn the_agents_shell_in_a_submodule_has_its_conversations_ledger() {
    let world = World::new();
    world.chat("a").user(&format!("CONSTRAINT: {PIN}")).stop();
    world.git(&["init", "-q", "vendor/lib"]);
    let search = |session| {
        let mut command = world.command(&["search", "routes"]);
        command
            .current_dir(world.project.join("vendor/lib"))
            .env("CLAUDE_CODE_SESSION_ID", session);
        finish(&mut command, b"").stdout.contains(PIN)
    };
    assert_eq!([search("a"), search("")], [true, false]);
}

#[test]
fn a_moved_conversation_leaves_its_earlier_words_in_the_old_project() {
    let mut world = World::new();
    let start = world.project.clone();
    world.set("CLAUDE_PROJECT_DIR", start.to_str().unwrap());
    let transcript = {
        let chat = world.chat("a");
        chat.user("DECISION: before").assistant("Done.").stop();
        chat.transcript
    };
    let other = world.home.join("other");
    fs::create_dir(&other).unwrap();
    inside(&mut world, &other, |world| {
        pin(world, PIN);
        let chat = world.chat("a");
        fs::rename(transcript, &chat.transcript).unwrap();
        chat.last.set(2);
        chat.append(format!(
            "{}\n",
            json!({ "type": "relocated", "relocatedCwd": other })
        ));
        assert!(context(&chat.prompt("DECISION: after")).contains(PIN));
        chat.user("DECISION: after").stop();
        assert_eq!(world.texts("decision"), ["after"]);
    });
    assert_eq!(world.texts("decision"), ["before"]);
}

#[test]
fn codex_hooks_of_a_linked_worktree_go_to_the_main_checkout() {
    let mut world = committed_world();
    let linked = add_worktree(&world, "linked", "side");
    inside(&mut world, &linked, |world| {
        world.ok(&["install", "--host", "codex"])
    });
    assert!(world.project.join(".codex/hooks.json").exists());
    assert!(!linked.join(".codex/hooks.json").exists());
}

#[test]
fn a_project_install_says_where_it_does_not_reach() {
    let mut world = committed_world();
    assert!(world.ok(&["install"]).contains("--local or --global"));
    let below = world.write("sub/file", "").with_file_name("");
    let places = [below, add_worktree(&world, "linked", "side")];
    for folder in &places {
        let (status, said) = inside(&mut world, folder, |world| verdict(world, "hooks"));
        assert!(
            status == "problem" && said.contains("--local or --global"),
            "{said}"
        );
    }
    world.ok(&["install", "--local"]);
    for folder in &places {
        assert_eq!(
            inside(&mut world, folder, |world| verdict(world, "hooks")).0,
            "ok"
        );
    }
}

#[test]
#[ignore = "needs git 2.45"]
fn a_reftable_repository_has_a_branch() {
    let world = plain_world();
    world.git(&["init", "-q", "--ref-format=reftable", "-b", "side"]);
    assert_eq!(
        world.json(&["add", "note", "x"])["source"]["branch"],
        "side"
    );
}

/// The pins that the current folder's ledger holds, after adopting every orphan that `projects`
/// names.
fn reachable_pins(world: &World) -> Vec<String> {
    for known in world.json(&["projects"]).as_array().unwrap() {
        if known["status"] == "orphan" {
            world.ok(&["adopt", text(&known["root"])]);
        }
    }
    let cards = world.json(&["list"]);
    let is_pin = |card: &&Value| card["pinned"] == true;
    let pins = cards.as_array().unwrap().iter().filter(is_pin);
    let mut pins: Vec<_> = pins.map(|pin| text(&pin["text"]).to_owned()).collect();
    pins.sort();
    pins
}

proptest! {
    #![proptest_config(crate::properties::seeded(24))]

    #[test]
    fn no_pin_is_lost_or_closed_whatever_happens_to_the_project(
        steps in prop::collection::vec(0..9_u8, 4..14),
    ) {
        let mut world = plain_world();
        let mut worktrees: Vec<PathBuf> = Vec::new();
        let mut pins = Vec::new();
        for (number, step) in steps.into_iter().enumerate() {
            let is_git = world.project.join(".git").exists();
            let rule = format!("rule {number:02}");
            let date = ["2026-01-05", "2019-03-01", "2099-01-01"][number % 3];
            let turn = |world: &World, is_hooked: bool| {
                let chat = world.chat(&format!("chat-{number}"));
                let said = json!({ "role": "user", "content": format!("CONSTRAINT: {rule}") });
                chat.record(json!({ "type": "user", "timestamp": format!("{date}T09:00:00Z"), "message": said }))
                    .assistant("DONE: #1\nDECISION: another way (replaces #2)");
                if is_hooked {
                    chat.stop();
                } else {
                    chat.user("RETIRE: #1");
                    world.ok(&["backfill"]);
                }
            };
            match (step, worktrees.last().cloned()) {
                (0, _) if !is_git => {
                    world.git(&["init", "-q"]);
                    world.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
                }
                (1, _) => {
                    rename(&mut world, &format!("renamed-{number}"));
                    if is_git {
                        world.git(&["worktree", "repair"]);
                    }
                }
                (2 | 3, _) if is_git => worktrees.push(add_worktree(&world, &format!("{number}/linked"), &rule.replace(' ', "-"))),
                (4, Some(linked)) => {
                    remove_worktree(&world, &linked);
                    worktrees.pop();
                }
                (5 | 6, Some(linked)) => {
                    inside(&mut world, &linked, |world| turn(world, true));
                    pins.push(rule.clone());
                }
                _ => {
                    turn(&world, step != 7);
                    pins.push(rule.clone());
                }
            }
        }
        prop_assert_eq!(reachable_pins(&world), pins);
    }
}
