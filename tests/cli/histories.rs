//! Forks, rewinds and moves mean the same on every host.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::clients::{Format, Thread};
use crate::support::{World, text};

fn live_in(world: &World, folder: &Path, kind: &str) -> Vec<String> {
    let cards = world.json_in(folder, &["list", "--kind", kind]);
    let cards = cards.as_array().unwrap().iter();
    cards.map(|card| text(&card["text"]).to_owned()).collect()
}

fn those(can: fn(Format) -> bool) -> impl Iterator<Item = (Format, World)> {
    let formats = Format::ALL.into_iter().filter(move |&format| can(format));
    formats.map(|format| (format, World::new()))
}

#[test]
fn a_fork_brings_back_nothing_that_was_forgotten_or_retired() {
    for original_is_gone in [false, true] {
        for (format, world) in those(Format::can_fork) {
            let mut first = Thread::start(&world, format, &world.project);
            first.turn("CONSTRAINT: ship to acme only", "Noted.");
            first.turn("CONSTRAINT: tabs everywhere", "Fine.").stop();
            world.ok(&["forget", "1"]);
            world.ok(&["retire", "2"]);
            let mut fork = first.fork();
            if original_is_gone && format.host() == "opencode" {
                let sql = format!(
                    "DELETE FROM session WHERE id = '{0}'; DELETE FROM session_v2 WHERE id = '{0}'",
                    first.id
                );
                first.database().execute_batch(&sql).unwrap();
            } else if original_is_gone {
                fs::remove_file(&first.transcript).unwrap();
            }
            fork.turn("CONSTRAINT: spaces everywhere", "Agreed.").stop();
            fork.fork().turn("Go on with the parser", "Gladly.").stop();
            world.ok(&["backfill"]);
            assert_eq!(
                world.texts("constraint"),
                ["spaces everywhere"],
                "{format:?}"
            );
            assert!(!world.stores("acme"), "{format:?}");
            assert_eq!(world.archive_in(&world.project).len(), 8, "{format:?}");
        }
    }
}

#[test]
fn a_fork_is_all_that_is_left_of_an_original_that_was_never_read() {
    for (format, world) in those(|it| matches!(it, Format::OldCodex | Format::OpenCode1)) {
        let mut first = Thread::start(&world, format, &world.project);
        let mut fork = first.turn("NOTE: from the original", "Noted.").fork();
        match format {
            Format::OldCodex => fs::remove_file(&first.transcript).unwrap(),
            _ => drop(
                first
                    .database()
                    .execute("DELETE FROM session WHERE id = ?", [&first.id]),
            ),
        }
        fork.turn("NOTE: its own", "Fine.").stop();
        assert_eq!(
            world.texts("note"),
            ["from the original", "its own"],
            "{format:?}"
        );
    }
}

#[test]
fn a_rewind_retires_the_undone_pins_however_far_and_however_often_it_goes() {
    for (format, world) in those(|_| true) {
        let mut thread = Thread::start(&world, format, &world.project);
        thread.turn("CONSTRAINT: the very first", "Noted.").stop();
        let told = thread.rewind(1).turn("CONSTRAINT: one", "Noted.").stop();
        assert!(
            told.to_string().contains("the very first"),
            "{format:?}: {told}"
        );
        thread.turn("CONSTRAINT: two", "DECISION: with two").stop();
        thread.rewind(1).turn("CONSTRAINT: three", "Noted.").stop();
        thread.turn("CONSTRAINT: four", "Noted.").stop();
        thread.turn("CONSTRAINT: five", "Noted.").stop();
        thread.rewind(2).turn("CONSTRAINT: six", "Noted.").stop();
        for _ in 0..2 {
            assert_eq!(
                world.texts("constraint"),
                ["one", "three", "six"],
                "{format:?}"
            );
            assert_eq!(world.texts("decision"), [""; 0], "{format:?}");
            world.ok(&["backfill"]);
        }
    }
}

#[test]
fn a_rewind_in_a_fork_to_a_copied_prompt_takes_back_only_the_forks_own_turns() {
    for (format, world) in those(|it| it.can_fork() && it != Format::Codex) {
        let mut first = Thread::start(&world, format, &world.project);
        first
            .turn("CONSTRAINT: one", "Noted.")
            .turn("CONSTRAINT: two", "Fine.")
            .stop();
        let mut fork = first.fork();
        fork.turn("CONSTRAINT: three", "Good.").stop();
        fork.rewind(2).turn("CONSTRAINT: four", "Right.").stop();
        assert_eq!(
            world.texts("constraint"),
            ["one", "two", "four"],
            "{format:?}"
        );
    }
}

#[test]
fn each_turn_goes_to_the_project_in_which_it_was_said_with_hooks_or_without() {
    for has_hooks in [true, false] {
        for (format, world) in those(Format::can_move) {
            let other = world.other_project();
            let mut thread = Thread::start(&world, format, &world.project);
            for (folder, note) in [
                (&world.project, "one"),
                (&other, "two"),
                (&world.project, "three"),
                (&other, "four"),
            ] {
                if *folder != thread.folder {
                    thread.move_to(folder);
                }
                thread.turn(&format!("NOTE: {note}"), "Noted.");
                if has_hooks {
                    thread.stop();
                }
            }
            thread.fork().turn("NOTE: five", "Noted.");
            for (folder, notes) in [
                (&world.project, &["one", "three"][..]),
                (&other, &["two", "four", "five"]),
            ] {
                world.json_in(folder, &["backfill"]);
                world.json_in(folder, &["doctor", "--repair"]);
                let mut found = live_in(&world, folder, "note");
                found.sort_by_key(|note| notes.iter().position(|it| it == note));
                assert_eq!(found, notes, "{format:?} {has_hooks}");
            }
        }
    }
}

#[derive(Clone, Debug)]
enum Deed {
    Turn {
        has_hook: bool,
    },
    Fork,
    Rewind(usize),
    Move,
    /// The nth turn, by its card or by its text.
    Forget(usize, bool),
    Backfill(bool),
    Switch(usize),
}

fn deed() -> impl Strategy<Value = Deed> {
    prop_oneof![
        5 => prop::bool::weighted(0.7).prop_map(|has_hook| Deed::Turn { has_hook }),
        2 => Just(Deed::Fork),
        2 => (1..3_usize).prop_map(Deed::Rewind),
        2 => Just(Deed::Move),
        2 => any::<(usize, bool)>().prop_map(|(turn, by_text)| Deed::Forget(turn, by_text)),
        1 => any::<bool>().prop_map(Deed::Backfill),
        1 => any::<usize>().prop_map(Deed::Switch),
    ]
}

/// What became of a turn. Its prompt marks `rule N.`, and its reply is `reply N.`
struct Fate {
    project: PathBuf,
    is_undone: bool,
    is_forgotten: bool,
}

struct Play<'a> {
    world: &'a World,
    format: Format,
    projects: [PathBuf; 2],
    /// Each with its turns since its last fork or move.
    threads: Vec<(Thread<'a>, Vec<usize>)>,
    fates: Vec<Fate>,
}

impl Play<'_> {
    fn turn(&mut self, has_hook: bool) {
        let number = self.fates.len();
        let (thread, own) = &mut self.threads[0];
        thread.turn(
            &format!("CONSTRAINT: rule {number}."),
            &format!("reply {number}."),
        );
        own.push(number);
        self.fates.push(Fate {
            project: thread.folder.clone(),
            is_undone: false,
            is_forgotten: false,
        });
        if has_hook {
            thread.stop();
        }
    }

    fn act(&mut self, deed: &Deed) {
        let (thread, own) = &mut self.threads[0];
        match *deed {
            Deed::Turn { has_hook } => self.turn(has_hook),
            Deed::Fork if self.format.can_fork() => {
                own.clear();
                let fork = thread.fork();
                self.threads.insert(0, (fork, Vec::new()));
            }
            Deed::Rewind(turns) if turns <= own.len() => {
                // The client runs a hook before it can be rewound.
                thread.stop();
                thread.rewind(turns);
                for number in own.split_off(own.len() - turns) {
                    self.fates[number].is_undone = true;
                }
                self.turn(true);
            }
            Deed::Move if self.format.can_move() => {
                own.clear();
                let other = self.projects.iter().find(|it| **it != thread.folder);
                thread.move_to(other.unwrap());
            }
            Deed::Forget(turn, by_text) => self.forget(turn % self.fates.len(), by_text),
            Deed::Backfill(is_other) => {
                self.world
                    .json_in(&self.projects[usize::from(is_other)], &["backfill"]);
            }
            Deed::Switch(thread) => {
                let count = self.threads.len();
                self.threads.swap(0, thread % count);
            }
            Deed::Fork | Deed::Rewind(_) | Deed::Move => {}
        }
    }

    fn forget(&mut self, number: usize, by_text: bool) {
        let words = format!("rule {number}.");
        let fate = &mut self.fates[number];
        let cards = self.world.json_in(&fate.project, &["list", "--all"]);
        let card = cards
            .as_array()
            .unwrap()
            .iter()
            .find(|card| card["text"] == words);
        let target = match card {
            _ if by_text => format!("--text={words}"),
            Some(card) => card["id"].to_string(),
            None => return,
        };
        self.world.json_in(&fate.project, &["forget", &target]);
        fate.is_forgotten = true;
    }

    fn check(&self) {
        for project in &self.projects {
            self.world.json_in(project, &["backfill"]);
            let archive = self.world.archive_in(project);
            let live = live_in(self.world, project, "constraint");
            for (number, fate) in self.fates.iter().enumerate() {
                let is_here = fate.project == *project;
                let copies = |words: &str| {
                    let holding = archive.iter().filter(|(text, _)| text.ends_with(words));
                    Vec::from_iter(holding.map(|(_, is_rewound)| *is_rewound))
                };
                let once = |is_kept: bool| Vec::from_iter(is_kept.then_some(fate.is_undone));
                let rule = format!("rule {number}.");
                assert_eq!(copies(&rule), once(is_here && !fate.is_forgotten), "{rule}");
                assert_eq!(
                    copies(&format!("reply {number}.")),
                    once(is_here),
                    "reply {number}"
                );
                assert_eq!(
                    live.contains(&rule),
                    is_here && !fate.is_forgotten && !fate.is_undone,
                    "{rule}"
                );
            }
        }
    }
}

#[test]
fn whatever_happens_each_message_is_stored_once_where_it_was_said_and_nothing_forgotten_returns() {
    for (seed, format) in (0..).zip(Format::ALL) {
        let config = Config {
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            max_shrink_iters: 0,
            cases: std::env::var("PROPTEST_CASES").map_or(5, |cases| cases.parse().unwrap()),
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&prop::collection::vec(deed(), 8..20), |deeds| {
            let world = World::new();
            let mut play = Play {
                world: &world,
                format,
                projects: [world.project.clone(), world.other_project()],
                threads: vec![(Thread::start(&world, format, &world.project), Vec::new())],
                fates: Vec::new(),
            };
            play.turn(true);
            for deed in &deeds {
                play.act(deed);
            }
            play.check();
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{format:?}: {failure}"));
    }
}

fn title(world: &World) -> Value {
    world.json(&["conversations"])[0]["title"].take()
}

#[test]
fn the_title_is_the_last_rename_else_the_last_one_of_a_model_and_gives_no_card() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("Look at the acme invoices").stop();
    for (kind, field, words, shown) in [
        (
            "ai-title",
            "aiTitle",
            "DECISION: billing",
            "DECISION: billing",
        ),
        ("ai-title", "aiTitle", "Invoices", "Invoices"),
        ("custom-title", "customTitle", "Mine", "Mine"),
        ("ai-title", "aiTitle", "Later", "Mine"),
    ] {
        chat.append(format!("{}\n", json!({ "type": kind, field: words })))
            .stop();
        assert_eq!(title(&world), shown);
    }
    assert_eq!(world.texts("decision"), [""; 0]);
}

#[test]
fn each_host_gives_its_title_and_it_goes_with_what_is_forgotten() {
    for (format, world) in those(|_| true) {
        let mut thread = Thread::start(&world, format, &world.project);
        thread
            .turn("Look at the acme invoices", "Done.")
            .turn("Now the parser", "Done.");
        let words = "Billing of the big client";
        let write = |path: PathBuf, content: String| fs::write(path, content).unwrap();
        match format {
            Format::Claude => thread.append(json!({ "type": "ai-title", "aiTitle": words })),
            Format::Gemini => thread.append(json!({ "$set": { "summary": words } })),
            Format::Copilot => write(
                thread.transcript.with_file_name("workspace.yaml"),
                format!("name: {words}\n"),
            ),
            Format::Codex | Format::OldCodex => {
                let line = json!({ "id": thread.id, "thread_name": words });
                write(
                    world.home.join(".codex/session_index.jsonl"),
                    format!("{line}\n"),
                );
            }
            Format::OpenCode1 | Format::OpenCode2 => {
                let sql = format!(
                    "UPDATE session SET title = '{words}'; UPDATE session_v2 SET title = '{words}'"
                );
                thread.database().execute_batch(&sql).unwrap();
            }
        }
        thread.stop();
        assert_eq!(title(&world), words, "{format:?}");
        world.ok(&["forget", "1"]);
        thread.turn("And the lexer", "Done.").stop();
        assert_eq!(title(&world), "Now the parser", "{format:?}");
        assert!(!world.stores(words), "{format:?}");
    }
}
