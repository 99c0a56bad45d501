//! Three machines with skewed clocks sync through a bad carrier. Each has its own copy of the folder.

use std::path::Path;

use super::*;
use crate::ledger::sync::{Link, envelope};
use crate::time::{HOUR, MINUTE};

#[derive(Clone, Copy, Debug)]
enum Arrival {
    Whole,
    CutShort,
    AsConflictedCopy,
    /// With a second copy, which is cut short.
    Twice,
}

#[derive(Clone, Debug)]
enum Move {
    Work(Step),
    Sync,
    /// The nth of all files that were ever written, even if its machine has removed it since.
    Receive(usize, Arrival),
    /// All of one other machine's present files.
    CatchUp(usize),
}

fn a_move() -> impl Strategy<Value = Move> {
    let is_local = |step: &Step| {
        !matches!(
            step,
            Step::BackUp | Step::Restore(_) | Step::ForgetConversation(_)
        )
    };
    let arrivals = [
        Arrival::Whole,
        Arrival::CutShort,
        Arrival::AsConflictedCopy,
        Arrival::Twice,
    ];
    prop_oneof![
        6 => step().prop_filter("it needs a backup", is_local).prop_map(Move::Work),
        4 => Just(Move::Sync),
        4 => (0..12_usize, select(arrivals.to_vec())).prop_map(|(nth, how)| Move::Receive(nth, how)),
        2 => (0..3_usize).prop_map(Move::CatchUp),
    ]
}

struct Machines {
    world: World,
    /// The name of each one's folder in the sync folder.
    ids: Vec<PathBuf>,
    /// Each with its machine and its path in the folder, the newest last.
    written: Vec<(usize, PathBuf, Vec<u8>)>,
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

fn put(path: &Path, bytes: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

impl Machines {
    fn new() -> Self {
        let world = World {
            skews: [0, 5 * HOUR + 1, -40 * MINUTE + 2],
            ..World::after(&[])
        };
        let mut all = Self {
            world,
            ids: Vec::new(),
            written: Vec::new(),
        };
        let mut key = None;
        for machine in 0..3 {
            let workspace = all.world.workspace(machine);
            if machine > 0 {
                all.catch_up(machine, 0);
            }
            let name = machine.to_string();
            let mut link =
                Link::set_up(&all.folder(machine), key, Some(&name), &workspace.env).unwrap();
            link.choose(&workspace).unwrap();
            link.sync_all(&workspace).unwrap();
            all.ids.push(
                link.status(&workspace, false).unwrap().machines[0]
                    .id
                    .clone()
                    .into(),
            );
            key = Some(Link::key(&workspace.env).unwrap());
        }
        all
    }

    fn folder(&self, machine: usize) -> PathBuf {
        self.world.folder.path().join(format!("{machine}/carried"))
    }

    fn sync(&mut self, machine: usize) {
        let workspace = self.world.workspace(machine);
        Link::open(&workspace.env)
            .unwrap()
            .sync_all(&workspace)
            .unwrap();
        let folder = self.folder(machine);
        for file in files_in(&folder.join(&self.ids[machine])) {
            let path = file.strip_prefix(&folder).unwrap().to_owned();
            if self.written.iter().all(|(_, known, _)| *known != path) {
                self.written.push((machine, path, fs::read(file).unwrap()));
            }
        }
    }

    fn catch_up(&self, machine: usize, from: usize) {
        let [source, target] = [from, machine].map(|it| self.folder(it).join(&self.ids[from]));
        if machine != from {
            let _ = fs::remove_dir_all(&target);
            for file in files_in(&source) {
                put(
                    &target.join(file.strip_prefix(&source).unwrap()),
                    &fs::read(&file).unwrap(),
                );
            }
        }
    }

    fn receive(&self, machine: usize, nth: usize, arrival: Arrival) {
        let Some((writer, path, bytes)) = self.written.iter().rev().nth(nth) else {
            return;
        };
        let path = self.folder(machine).join(path);
        let copy = path.with_extension("sync-conflict-20260105-090000");
        let half = &bytes[..bytes.len() / 2];
        match arrival {
            Arrival::Whole => put(&path, bytes),
            Arrival::CutShort if *writer == machine => {}
            Arrival::CutShort => put(&path, half),
            Arrival::AsConflictedCopy => put(&copy, bytes),
            Arrival::Twice => {
                put(&path, bytes);
                put(&copy, half);
            }
        }
    }

    fn settle(&mut self) {
        for machine in [0, 1, 2].repeat(3) {
            for from in 0..3 {
                self.catch_up(machine, from);
            }
            self.sync(machine);
        }
    }

    /// All in the machine's data folder, and in its own sync files once they are opened.
    fn everything_of(&mut self, machine: usize) -> String {
        let env = self.world.workspace(machine).env.clone();
        let (key, folder) = (Link::key(&env).unwrap(), self.folder(machine));
        let stored = files_in(env.data_dir.as_ref().unwrap()).into_iter();
        let mut all: Vec<_> = stored.map(|file| fs::read(file).unwrap()).collect();
        for file in files_in(&folder.join(&self.ids[machine])) {
            let place = file.parent().unwrap().strip_prefix(&folder).unwrap();
            let place = place.to_str().unwrap().replace('\\', "/");
            all.push(envelope::Key::open(&key, &fs::read(&file).unwrap(), &place).unwrap());
        }
        String::from_utf8_lossy(&all.concat()).into_owned()
    }
}

fn cases() -> u32 {
    std::env::var("PROPTEST_CASES").map_or(8, |cases| cases.parse().unwrap())
}

proptest! {
    #![proptest_config(crate::seeded(cases()))]

    #[test]
    fn all_end_with_the_same_ledger_and_nothing_forgotten_is_anywhere(
        moves in prop::collection::vec((0..3_usize, a_move()), 30..70),
        (speaker, forgetter) in (0..3_usize, 0..3_usize),
    ) {
        let mut all = Machines::new();
        all.world.say(speaker, "passing", false, &["CONSTRAINT: feed the narwhal", "A narwhal."]);
        all.world.say(speaker, "lasting", false, &["Paint the ocelot", "DECISION: a zanzibar lemur"]);
        all.sync(speaker);
        all.catch_up(forgetter, speaker);
        all.sync(forgetter);
        let ledger = all.world.ledger(forgetter);
        let lemur = ledger.cards().unwrap().into_iter().find(|it| it.text.contains("lemur"));
        for subject in [Subject::Conversation("passing".into()), Subject::Card(lemur.unwrap().id)] {
            ledger.eraser().forget(&Forgettable::Subject(subject)).unwrap();
        }
        drop(ledger);
        for (machine, next) in moves {
            match next {
                Move::Work(step) => all.world.take(machine, &step),
                Move::Sync => all.sync(machine),
                Move::Receive(nth, arrival) => all.receive(machine, nth, arrival),
                Move::CatchUp(from) => all.catch_up(machine, from),
            }
        }
        all.settle();
        let first = contents(&all.world.ledger(0));
        let secrets = Vec::from_iter(all.world.forgotten.iter().map(|(_, secret)| *secret));
        for machine in 0..3 {
            let ledger = all.world.ledger(machine);
            check_cache(&ledger);
            check_same("the same ledger", &first, &contents(&ledger));
            let everything = all.everything_of(machine);
            prop_assert!(everything.contains("ocelot"));
            for gone in secrets.iter().chain(&["narwhal", "lemur"]) {
                prop_assert!(!everything.contains(gone), "{gone} is on machine {machine}");
            }
        }
    }
}
