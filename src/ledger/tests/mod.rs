//! The engine's laws, on random histories of three machines that share one project.

mod syncing;

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use tempfile::TempDir;

use super::portable::Portable;
use super::*;
use crate::card::State;
use crate::event;
use crate::store::MessageId;
use crate::window::handoff::Sequel;

/// Cards that every machine may say, forget and say anew.
const SHARED: [&str; 3] = [
    "only postgres here",
    "only mysql here",
    "write the walrus tests",
];
/// Texts that are forgotten wherever they stand.
const SECRETS: [&str; 2] = ["zanzibar", "quokka77"];
const MARKERS: [&str; 3] = ["CONSTRAINT", "DECISION", "TODO"];
const CHANGES: [Change; 5] = [
    Change::Pinned,
    Change::Unpinned,
    Change::Retired,
    Change::Restored,
    Change::Trusted,
];

#[derive(Clone, Debug)]
enum Step {
    /// In one of two conversations, a prompt and its reply.
    Turn(usize, String, String),
    /// The last prompt again, in other words.
    Rewind(usize, String),
    Add(&'static str),
    Import(&'static str, State),
    Handoff(&'static str),
    /// These take the nth of what there is.
    Change(usize, Change),
    Edit(usize, &'static str),
    ForgetCard(usize),
    ForgetMessage(usize),
    ForgetText(&'static str),
    /// A conversation whose cards no other says is had, passed on to a machine, and forgotten.
    ForgetConversation(usize),
    BackUp,
    /// The nth backup of any machine.
    Restore(usize),
    Repair,
}

fn words() -> impl Strategy<Value = &'static str> {
    select([&SHARED[..], &["keep zanzibar safe", "log in as quokka77"]].concat())
}

fn message() -> impl Strategy<Value = String> {
    let openings = select(
        [
            &MARKERS[..],
            &MARKERS,
            &["RETIRE", "DONE", "Look at a.rs:1"],
        ]
        .concat(),
    );
    (openings, words()).prop_map(|(opening, words)| format!("{opening}: {words}"))
}

fn step() -> impl Strategy<Value = Step> {
    let nth = || 0..8_usize;
    prop_oneof![
        6 => (0..2_usize, message(), message()).prop_map(|(chat, prompt, reply)| Step::Turn(chat, prompt, reply)),
        1 => (0..2_usize, message()).prop_map(|(chat, prompt)| Step::Rewind(chat, prompt)),
        1 => select(&SHARED[..]).prop_map(Step::Add),
        1 => (words(), select(State::ALL)).prop_map(|(words, state)| Step::Import(words, state)),
        1 => words().prop_map(Step::Handoff),
        4 => (nth(), select(&CHANGES[..])).prop_map(|(nth, change)| Step::Change(nth, change)),
        1 => (nth(), words()).prop_map(|(nth, words)| Step::Edit(nth, words)),
        2 => nth().prop_map(Step::ForgetCard),
        1 => nth().prop_map(Step::ForgetMessage),
        1 => select(&SECRETS[..]).prop_map(Step::ForgetText),
        1 => (0..3_usize).prop_map(Step::ForgetConversation),
        2 => Just(Step::BackUp),
        3 => nth().prop_map(Step::Restore),
        1 => Just(Step::Repair),
    ]
}

fn history() -> impl Strategy<Value = Vec<(usize, Step)>> {
    prop::collection::vec((0..3_usize, step()), 10..30)
}

struct World {
    folder: TempDir,
    now: Time,
    backups: Vec<PathBuf>,
    /// For each conversation, the record that its last prompt followed, and its last record.
    tips: std::collections::HashMap<String, (i64, i64)>,
    /// The machines on which a text was forgotten.
    forgotten: BTreeSet<(usize, &'static str)>,
    /// How far each machine's clock is ahead.
    skews: [i64; 3],
}

impl World {
    fn after(history: &[(usize, Step)]) -> Self {
        let mut world = Self {
            folder: tempfile::tempdir().unwrap(),
            now: Time(20_000 * DAY),
            backups: Vec::new(),
            tips: Default::default(),
            forgotten: BTreeSet::new(),
            skews: [0; 3],
        };
        for (machine, step) in history {
            world.take(*machine, step);
        }
        world
    }

    fn workspace(&mut self, machine: usize) -> Arc<Workspace> {
        self.now.0 += 1000;
        let root = dunce::canonicalize(self.folder.path())
            .unwrap()
            .join(machine.to_string());
        let shop = root.join("shop");
        fs::create_dir_all(&shop).unwrap();
        let env = Environment {
            now: self.clock_of(machine),
            data_dir: Some(root.join("data")),
            ..Environment::default()
        };
        Workspace::new(env.clone(), Project::outside_git(shop, &env).unwrap())
    }

    fn clock_of(&self, machine: usize) -> Time {
        Time(self.now.0 + self.skews.get(machine).unwrap_or(&0))
    }

    fn ledger(&mut self, machine: usize) -> ContextLedger {
        ContextLedger::open_in(&self.workspace(machine), Patience::Command).unwrap()
    }

    fn say(&mut self, machine: usize, session: &str, rewinds: bool, texts: &[&str]) {
        let path = self.folder.path().join(format!("{session}.jsonl"));
        let mut file = fs::File::options()
            .create(true)
            .append(true)
            .open(&path)
            .unwrap();
        let skew = self.clock_of(machine).0 - self.now.0;
        let (point, last) = self.tips.entry(session.into()).or_insert((1, 1));
        if !rewinds {
            *point = *last;
        }
        *last = *point;
        for (text, role) in texts.iter().zip(["user", "assistant"]) {
            self.now.0 += 1000;
            let record = json!({
                "type": role, "sessionId": session, "timestamp": Time(self.now.0 + skew), "origin": { "kind": "human" },
                "uuid": self.now.0.to_string(), "parentUuid": last.to_string(),
                "message": { "role": role, "content": text },
            });
            writeln!(file, "{record}").unwrap();
            *last = self.now.0;
        }
        self.ledger(machine).harvest(&path).unwrap();
    }

    fn back_up(&mut self, machine: usize) -> PathBuf {
        let workspace = self.ledger(machine).workspace;
        let path = self.folder.path().join(format!("{}.backup", self.now.0));
        workspace.back_up(&path).unwrap();
        path
    }

    fn take(&mut self, machine: usize, step: &Step) {
        let ledger = self.ledger(machine);
        let cards = ledger.store.cards(&Filter::default()).unwrap();
        let nth = |nth: usize| cards.get(nth % cards.len().max(1));
        let forget = |target| ledger.eraser().forget(&target).unwrap();
        match step {
            Step::Turn(chat, prompt, reply) => self.say(
                machine,
                &format!("{machine}-{chat}"),
                false,
                &[prompt, reply],
            ),
            Step::Rewind(chat, prompt) => {
                self.say(machine, &format!("{machine}-{chat}"), true, &[prompt]);
            }
            Step::Add(words) => {
                ledger.add(Kind::Decision, words).unwrap();
            }
            &Step::Import(words, state) => {
                let line = Portable {
                    kind: Kind::Decision,
                    text: words.into(),
                    state,
                    time: None,
                    branch: None,
                };
                ledger
                    .editor()
                    .import([Ok(line)].into_iter(), Time(DAY))
                    .unwrap();
            }
            Step::Handoff(words) => {
                let report = HandoffReport {
                    sequel: Sequel::End,
                    path: None,
                    text: Some(words.to_string()),
                    instructions: String::new(),
                    kickoff: format!("Go on: {words}"),
                };
                ledger
                    .handoffs()
                    .report_ready(&Selected::outside(crate::host::DEFAULT), &report)
                    .unwrap();
            }
            // A change that does not fit its card is refused.
            &Step::Change(number, change) => {
                if let Some(card) = nth(number) {
                    let _ = ledger.editor().change_one(card.id, change);
                }
            }
            &Step::Edit(number, words) => {
                // Forgetting a conversation takes its cards, whatever they were edited to.
                if let Some(card) = nth(number).filter(|card| !card.text.contains("narwhal")) {
                    let _ = ledger.editor().edit(card.id, words);
                }
            }
            &Step::ForgetCard(number) => {
                if let Some(card) = nth(number).filter(|card| SHARED.contains(&&*card.text)) {
                    forget(Forgettable::Subject(Subject::Card(card.id)));
                }
            }
            &Step::ForgetMessage(number) => {
                let mut messages = ledger.store.messages_after(MessageId(0), 99).unwrap();
                messages.retain(|message| SHARED.iter().any(|words| message.text.contains(words)));
                if let Some(message) = messages.get(number) {
                    forget(Forgettable::Subject(Subject::Message(message.id)));
                }
            }
            Step::ForgetText(secret) => {
                forget(Forgettable::Text(secret.to_string()));
                self.forgotten.insert((machine, secret));
            }
            &Step::ForgetConversation(other) => {
                let session = format!("passing-{}", self.now.0);
                let said = [
                    format!("CONSTRAINT: the narwhal of {session}"),
                    "A narwhal.".into(),
                ];
                self.say(machine, &session, false, &[&said[0], &said[1]]);
                let backup = self.back_up(machine);
                self.workspace(other).restore(&backup).unwrap();
                let target = Forgettable::Subject(Subject::Conversation(session));
                self.ledger(machine).eraser().forget(&target).unwrap();
            }
            Step::BackUp => {
                let backup = self.back_up(machine);
                self.backups.push(backup);
            }
            Step::Restore(number) => {
                if let Some(backup) = self.backups.get(number % self.backups.len().max(1)) {
                    ledger.workspace.restore(backup).unwrap();
                }
            }
            Step::Repair => {
                let workspace = ledger.workspace.clone();
                drop(ledger);
                let file = fs::File::options()
                    .write(true)
                    .open(workspace.project.database());
                file.unwrap().write_all(&[0; 100]).unwrap();
                workspace.repair().unwrap();
            }
        }
    }

    /// A backup of a new ledger into which these were restored in turn.
    fn merged(&mut self, backups: &[&PathBuf]) -> (PathBuf, BTreeSet<String>) {
        let machine = self.now.0 as usize;
        for backup in backups {
            self.workspace(machine).restore(backup).unwrap();
        }
        let ledger = self.ledger(machine);
        check_cache(&ledger);
        (self.back_up(machine), contents(&ledger))
    }
}

/// All that a ledger holds, without its own numbers.
fn contents(ledger: &ContextLedger) -> BTreeSet<String> {
    let store = &ledger.store;
    let mut lines = BTreeSet::new();
    for id in store.card_ids_after(CardId(0), 999).unwrap() {
        let card = store.card_row(id).unwrap();
        let history = store.history_of(id, card.wording.kind).unwrap();
        let history = Vec::from_iter(history.iter().map(|it| (it.time, it.change, it.by)));
        lines.insert(format!("{:?} {:?} {history:?}", card.wording, card.life));
    }
    for it in store.messages_after(MessageId(0), 999).unwrap() {
        lines.insert(format!("{:?} {} {}", it.message, it.is_rewound(), it.text));
    }
    for it in store.recent_conversations(999).unwrap() {
        lines.insert(format!("{} {:?}", it.session, it.active_at));
    }
    for it in (1..99).filter_map(|id| store.handoff(id).unwrap()) {
        lines.insert(format!(
            "{:?} {} {} {}",
            it.time, it.waiting, it.kickoff, it.text
        ));
    }
    lines
}

fn check_cache(ledger: &ContextLedger) {
    let store = &ledger.store;
    let mut live = 0;
    for id in store.card_ids_after(CardId(0), 999).unwrap() {
        let card = store.card_row(id).unwrap();
        let folded = event::fold(card.wording.kind, &store.events(id).unwrap());
        live += u64::from(card.life.state == State::Live);
        assert_eq!(folded.map(|folded| folded.life), Some(card.life));
    }
    assert_eq!(
        store
            .tallies()
            .unwrap()
            .iter()
            .map(|it| it.live)
            .sum::<u64>(),
        live
    );
}

#[track_caller]
fn check_same(law: &str, one: &BTreeSet<String>, other: &BTreeSet<String>) {
    let only = |a: &BTreeSet<String>, b| Vec::from_iter(a.difference(b).cloned()).join("\n");
    assert!(
        one == other,
        "{law}:\n{}\nagainst\n{}",
        only(one, other),
        only(other, one)
    );
}

proptest! {
    #![proptest_config(crate::seeded(16))]

    #[test]
    fn merging_is_commutative_associative_and_idempotent(history in history()) {
        let mut world = World::after(&history);
        let [a, b, c] = [0, 1, 2].map(|machine| world.back_up(machine));
        let (a_b, of_both) = world.merged(&[&a, &b]);
        check_same("commutative", &of_both, &world.merged(&[&b, &a]).1);
        check_same("idempotent", &of_both, &world.merged(&[&a_b, &a_b, &b, &a]).1);
        let (b_c, _) = world.merged(&[&b, &c]);
        check_same("associative", &world.merged(&[&a_b, &c]).1, &world.merged(&[&a, &b_c]).1);
    }

    #[test]
    fn the_cache_is_the_fold_and_no_file_holds_an_erased_text(history in history()) {
        let mut world = World::after(&[]);
        for (machine, step) in &history {
            world.take(*machine, step);
            let ledger = world.ledger(*machine);
            check_cache(&ledger);
            ledger.archive_keeper().complete(|_| {}).unwrap();
            let secrets = world.forgotten.iter().filter(|(own, _)| own == machine);
            let files = walkdir::WalkDir::new(&ledger.workspace.project.state_dir);
            let bytes = files.into_iter().flatten().filter_map(|it| fs::read(it.path()).ok());
            let text = String::from_utf8_lossy(&bytes.collect::<Vec<_>>().concat()).into_owned();
            for (_, secret) in secrets {
                prop_assert!(!text.contains(secret), "{secret} after {step:?}");
            }
        }
    }
}
