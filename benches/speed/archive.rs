//! The archive on 20,000 conversations with 200 MB of text, beside a plain FTS5 index of the same
//! text and beside a ledger of 20 conversations.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde_json::json;

use crate::prose::Prose;
use crate::report::{self, Table};
use crate::{Options, inputs, memory, process};

/// The first argument that makes this program the plain query.
pub const PLAIN: &str = "--plain-query";
const LIMIT_MIB: f64 = 64.0;
const EXCHANGES: usize = 5;
/// A prompt and its replies, in bytes: 10 kB a conversation.
const PROMPT_BYTES: usize = 200;
const REPLY_BYTES: [usize; 3] = [150, 450, 1200];
/// Each word by its rank. The first 60 are filler.
const QUESTIONS: [(&str, &[usize]); 5] = [
    ("a plain question", &[30, 12, 5, 900, 0, 150, 7000]),
    ("three common words", &[70, 110, 200]),
    ("three rare words", &[9000, 15_000, 21_000]),
    ("one rare word", &[21_000]),
    (TYPO, &[9000, 15_000, 21_000]),
];
const TYPO: &str = "three rare words, one mistyped";
const SIZE_LIMIT: f64 = 2.3;

/// Prints the ten best rows for any of the words.
pub fn plain_query(arguments: &[OsString]) -> ExitCode {
    let database = rusqlite::Connection::open(&arguments[0]).unwrap();
    let words: Vec<_> = arguments[1..]
        .iter()
        .map(|word| format!("\"{}\"", word.display()))
        .collect();
    let mut query = database
        .prepare("SELECT text FROM plain WHERE plain MATCH ? ORDER BY rank LIMIT 10")
        .unwrap();
    for text in query
        .query_map([words.join(" OR ")], |row| row.get::<_, String>(0))
        .unwrap()
    {
        println!("{}", text.unwrap());
    }
    ExitCode::SUCCESS
}

pub struct Home {
    folder: PathBuf,
    database: OnceCell<PathBuf>,
    pub prose: Prose,
}

impl Home {
    /// Builds it, unless an earlier run has done so with the same generator and schema.
    pub fn open(conversations: usize) -> Self {
        let folder = process::workspace().join(format!("archive-{conversations}"));
        let sources = ["migrations/0003_events.sql", "benches/speed/prose.rs"];
        inputs::fresh_for(
            &folder,
            &sources
                .map(|path| fs::read(process::source(path)).unwrap())
                .concat(),
        );
        let mut home = Self {
            folder,
            database: OnceCell::new(),
            prose: Prose::new(1),
        };
        if !home.folder.join("saved.db").exists() {
            home.fill(conversations);
        }
        inputs::empty(home.database().parent().unwrap());
        inputs::empty(&home.transcripts());
        fs::copy(home.folder.join("saved.db"), home.database()).unwrap();
        File::open(home.database()).unwrap().sync_all().unwrap();
        home.prose = Prose::new(2);
        home
    }

    /// A repository without a ledger.
    pub fn empty(name: &str) -> Self {
        let home = Self {
            folder: process::workspace().join(name),
            database: OnceCell::new(),
            prose: Prose::new(1),
        };
        inputs::empty(&home.folder);
        home.make_project();
        home
    }

    fn make_project(&self) {
        inputs::empty(&self.folder.join("project"));
        inputs::empty(&self.transcripts());
        process::run(
            self.program("git".into())
                .args(["init", "-q", "-b", "main"]),
            "",
        );
    }

    /// Where `backfill` looks for them.
    fn transcripts(&self) -> PathBuf {
        let project = self.folder.join("project");
        let name = project
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.folder.join(".claude/projects").join(name)
    }

    /// Returns their texts.
    pub fn write_transcripts(&mut self, conversations: usize) -> Vec<String> {
        let mut texts = Vec::new();
        for session in 0..conversations {
            for number in 0..EXCHANGES {
                let prompt = self.prose.text(PROMPT_BYTES);
                texts.extend(self.exchange(&format!("s{session}"), number, prompt));
            }
        }
        texts
    }

    fn database(&self) -> &Path {
        self.database
            .get_or_init(|| self.ledger(&["stats", "--json"]).database())
    }

    pub fn transcript(&self, session: &str) -> PathBuf {
        self.transcripts().join(format!("{session}.jsonl"))
    }

    pub fn program(&self, program: PathBuf) -> Command {
        let mut command = process::bare(program);
        command
            .env("HOME", &self.folder)
            .current_dir(self.folder.join("project"));
        command
    }

    pub fn ledger(&self, arguments: &[&str]) -> process::Ran {
        process::run(self.program(process::binary()).args(arguments), "")
    }

    pub fn hook(&self, event: &str, session: &str, prompt: &str) -> process::Ran {
        let payload = json!({ "session_id": session, "transcript_path": self.transcript(session), "prompt": prompt });
        process::run(
            self.program(process::binary()).args(["hook", event]),
            &payload.to_string(),
        )
    }

    /// Appends an exchange, and returns its texts.
    fn exchange(&mut self, session: &str, number: usize, prompt: String) -> Vec<String> {
        let texts: Vec<_> = [prompt]
            .into_iter()
            .chain(REPLY_BYTES.map(|bytes| self.prose.text(bytes)))
            .collect();
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(self.transcript(session))
            .unwrap();
        for (place, text) in texts.iter().enumerate() {
            let id = |place: usize| format!("{session:0>28}{:08}", number * texts.len() + place);
            let record = json!({
                "type": if place == 0 { "user" } else { "assistant" },
                "uuid": id(place + 1),
                "parentUuid": id(place),
                "sessionId": session,
                "gitBranch": "main",
                "origin": { "kind": "human" },
                "message": { "content": text, "usage": { "input_tokens": 20_000 } },
            });
            file.write_all(format!("{record}\n").as_bytes()).unwrap();
        }
        texts
    }

    fn fill(&mut self, conversations: usize) {
        eprintln!("Filling an archive: {conversations} conversations");
        self.make_project();
        let plain = rusqlite::Connection::open(self.folder.join("plain.db")).unwrap();
        plain
            .execute_batch(
                "DROP TABLE IF EXISTS plain; CREATE VIRTUAL TABLE plain USING fts5 \
            (text, tokenize = porter); BEGIN",
            )
            .unwrap();
        for text in self.write_transcripts(conversations) {
            plain
                .prepare_cached("INSERT INTO plain (text) VALUES (?)")
                .unwrap()
                .execute([text])
                .unwrap();
        }
        plain
            .execute_batch("INSERT INTO plain (plain) VALUES ('optimize'); COMMIT")
            .unwrap();
        self.ledger(&["backfill"]);
        assert_eq!(
            self.ledger(&["stats", "--json"]).json()["archive"]["messages"],
            conversations * EXCHANGES * 4
        );
        fs::rename(self.database(), self.folder.join("saved.db")).unwrap();
        inputs::empty(self.database().parent().unwrap());
    }

    /// The times of a conversation's first prompt, of a later one, and of Stop.
    fn time_turns(&mut self, round: usize) -> [f64; 3] {
        let session = format!("new{round}");
        self.hook("session-start", &session, "");
        let [first, later] = [0, 1].map(|number| {
            let prompt = self.prose.text(PROMPT_BYTES);
            let asked = self.hook("prompt", &session, &prompt);
            self.exchange(&session, number, prompt);
            [asked.ms, self.hook("stop", &session, "").ms]
        });
        assert_eq!(
            self.ledger(&["show", &session, "--json"])
                .json()
                .as_array()
                .unwrap()
                .len(),
            8
        );
        [first[0], later[0], later[1]]
    }
}

pub fn run(options: &Options) {
    let [mut small, mut large] = [20, 20_000].map(Home::open);
    let text_bytes = large.ledger(&["stats", "--json"]).json()["archive"]["bytes"]
        .as_f64()
        .unwrap();
    let stored_bytes = large.database().metadata().unwrap().len() as f64;

    let mut table = Table::of_ratios("Recall on 20,000 conversations", "Question", "Plain FTS5");
    let mut peak = 0.0_f64;
    for (name, ranks) in QUESTIONS {
        let mut words: Vec<_> = ranks.iter().map(|&rank| large.prose.word(rank)).collect();
        let mistyped = format!("{}x{}", &words[0][..2], &words[0][2..]);
        if name == TYPO {
            words[0] = &mistyped;
        }
        let own = std::env::current_exe().unwrap();
        let times = process::medians(options.rounds, |_| {
            let recall = large.ledger(&[&["recall", "--json"], &words[..]].concat());
            let plain = process::run(
                large
                    .program(own.clone())
                    .args([PLAIN, "../plain.db"])
                    .args(&words),
                "",
            );
            assert_eq!(
                [
                    recall.json().as_array().unwrap().len(),
                    plain.stdout.lines().count()
                ],
                [10, 10]
            );
            vec![recall.ms, plain.ms]
        });
        table.ratio(["`recall`", name], times[0], times[1], Some(1.0));
        peak = peak.max(memory::peak_of(
            large
                .program(own)
                .arg(memory::LAUNCH)
                .arg(process::binary())
                .arg("recall")
                .args(&words),
            "",
        ));
    }

    let mut table = Table::of_ratios("Hooks on 20,000 conversations", "Turn", "On 20");
    let times = process::medians(options.rounds, |round| {
        [small.time_turns(round), large.time_turns(round)].concat()
    });
    for (place, (work, limit)) in [
        (["`prompt`", "the first"], 1.5),
        (["`prompt`", "a later one"], 1.5),
        (["`stop`", "a later one"], 1.2),
    ]
    .into_iter()
    .enumerate()
    {
        table.ratio(work, times[3 + place], times[place], Some(limit));
    }
    assert!(!large.ledger(&["log"]).stdout.contains("\"cause\""));

    let mut table = Table::new(
        "Size on 20,000 conversations",
        &["Figure", "Measured", "Target", "Result"],
    );
    table.row(&[
        "Peak memory of `recall`, MiB",
        &format!("{peak:.1}"),
        &LIMIT_MIB.to_string(),
        report::verdict(peak <= LIMIT_MIB),
    ]);
    let ratio = stored_bytes / text_bytes;
    table.row(&[
        &format!(
            "The database, as a multiple of its {:.0} MB of text",
            text_bytes / 1e6
        ),
        &format!("{ratio:.2}"),
        &SIZE_LIMIT.to_string(),
        report::verdict(ratio <= SIZE_LIMIT),
    ]);
}
