//! The rescue rate on real conversations: of what the host's summary lost, the share that the
//! digest kept.
//!
//! `cargo test --test cli rescue -- --nocapture` prints the figures and each item that was lost.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::corpus;
use crate::support::{World, files_in, shared};

const RUN_WORDS: usize = 4;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    /// A prompt or a mid-turn message, as its words.
    Prompt(Vec<String>),
    /// The `name:line` of a file ref of the assistant's.
    Ref(String),
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn refs(text: &str) -> Vec<String> {
    let pattern = Regex::new(r"([A-Za-z0-9_.-]+\.[A-Za-z][A-Za-z0-9]{0,5}:[0-9]+)").unwrap();
    let outside_urls = text.split_whitespace().filter(|word| !word.contains("://"));
    outside_urls
        .flat_map(|word| pattern.find_iter(word))
        .map(|found| found.as_str().to_owned())
        .collect()
}

/// Each distinct item, with the number of the record that first held it.
fn items(records: &[Value]) -> BTreeMap<Item, usize> {
    let prompts = corpus::prompts(records)
        .into_iter()
        .map(|(number, prompt)| (words(&prompt), number));
    let prompts = prompts
        .filter(|(words, _)| words.len() >= RUN_WORDS)
        .map(|(words, at)| (Item::Prompt(words), at));
    let replies = records
        .iter()
        .filter(|record| record["type"] == "assistant" && corpus::is_main(record));
    let cited = refs(&replies.map(corpus::said).collect::<Vec<_>>().join("\n"));
    prompts
        .rev()
        .chain(cited.into_iter().map(|name| (Item::Ref(name), 0)))
        .collect()
}

/// A summary or a digest.
struct Memory {
    runs: HashSet<Vec<String>>,
    refs: Vec<String>,
}

impl Memory {
    fn of(text: &str) -> Self {
        Self {
            runs: words(text).windows(RUN_WORDS).map(<[_]>::to_vec).collect(),
            refs: refs(text),
        }
    }

    fn keeps(&self, item: &Item) -> bool {
        match item {
            Item::Ref(name) => self.refs.contains(name),
            Item::Prompt(words) => {
                let runs = words.windows(RUN_WORDS);
                runs.clone().filter(|run| self.runs.contains(*run)).count() * 5 >= runs.len() * 4
            }
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ref(name) => write!(f, "ref {name}"),
            Self::Prompt(words) => write!(
                f,
                "prompt of {} words: {:.80}",
                words.len(),
                words.join(" ")
            ),
        }
    }
}

#[derive(Default)]
struct Figures {
    compactions: usize,
    prompts: corpus::Share,
    refs: corpus::Share,
    rescued: corpus::Share,
    /// Prompts from before the previous compaction.
    older: corpus::Share,
}

impl Figures {
    /// Plays one transcript up to each of its compactions, and runs the hooks there.
    fn add(&mut self, file: &Path) {
        let transcript = std::fs::read_to_string(file).unwrap();
        let (records, lines) = (
            corpus::records(&transcript),
            transcript.split_inclusive('\n').collect::<Vec<_>>(),
        );
        let world = World::new();
        let chat = world.chat("real");
        let mut previous = 0;
        for cut in
            (0..records.len()).filter(|&number| records[number]["subtype"] == "compact_boundary")
        {
            chat.append(lines[previous..cut].concat());
            chat.hook("pre-compact", json!({ "trigger": "auto" }));
            let digest = Memory::of(&chat.start("compact"));
            let summary = records[cut..]
                .iter()
                .find(|record| record["isCompactSummary"] == true)
                .unwrap();
            let summary = Memory::of(&corpus::said(summary));
            for (item, number) in items(&records[..cut]) {
                let (is_kept, is_prompt) = (digest.keeps(&item), matches!(item, Item::Prompt(_)));
                let (is_dropped, is_older) =
                    (!summary.keeps(&item), is_prompt && number < previous);
                if is_dropped {
                    self.rescued.count(is_kept);
                    if is_prompt {
                        &mut self.prompts
                    } else {
                        &mut self.refs
                    }
                    .count(is_kept);
                }
                if is_older {
                    self.older.count(is_kept);
                }
                if !is_kept && (is_dropped || is_older) {
                    println!(
                        "lost at {}:{}: {item}",
                        file.file_name().unwrap().display(),
                        cut + 1
                    );
                }
            }
            self.compactions += 1;
            previous = cut;
        }
        assert!(previous == 0 || world.logged("error").is_empty());
    }
}

#[test]
#[ignore = "reads published data in ../shared"]
fn the_digest_keeps_what_the_summaries_of_real_conversations_lost() {
    let folder = shared("corpus/claude");
    let mut figures = Figures::default();
    for file in files_in(&folder, "jsonl").iter() {
        figures.add(file);
    }
    let Figures {
        compactions,
        prompts,
        refs,
        rescued,
        older,
    } = figures;
    println!(
        "Rescue rate over {compactions} compactions: {rescued}; prompts {prompts}; file refs \
         {refs}"
    );
    println!("Prompts from before the previous compaction: {older}");
    assert!(rescued.percent() >= 90.0 && older.percent() >= 94.0);
}

#[test]
fn an_item_is_kept_by_four_fifths_of_its_runs_or_by_its_exact_line() {
    let prompt = Item::Prompt(words("one two three four five six seven eight"));
    assert!(Memory::of("One, two three four five six seven").keeps(&prompt));
    assert!(!Memory::of("one two three four five six").keeps(&prompt));
    let cited = Item::Ref("a.rs:12".into());
    assert!(
        Memory::of("see src/a.rs:12-20").keeps(&cited)
            && !Memory::of("a.rs:120 data.rs:12").keeps(&cited)
    );
}
