//! Transcripts from `gen_transcript.py`, made once and kept.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use crate::process;

pub const MAX_ROUNDS: i64 = 200;
/// A working vocabulary: a few words are in thousands of cards, and most in a handful.
pub const VOCABULARY: &str = "--vocabulary 30000";

#[derive(Deserialize)]
pub struct Transcript {
    #[serde(skip)]
    pub path: PathBuf,
    pub session: String,
    pub decoys: u64,
    pub turns: Vec<Turn>,
}

#[derive(Deserialize)]
pub struct Turn {
    /// The offset at which its records end.
    pub end: u64,
    pub tokens: u64,
    pub prompt: String,
    pub reply: String,
    pub markers: Vec<String>,
}

impl Transcript {
    /// The generator's output for these arguments.
    pub fn generated(arguments: &str) -> Self {
        let generator = process::source("benches/gen_transcript.py");
        let folder = fresh_for(
            &process::workspace().join("inputs"),
            &fs::read(&generator).unwrap(),
        );
        let path = folder.join(arguments.replace("--", "").replace(' ', "-") + ".jsonl");
        let truth = path.with_extension("truth.json");
        if !truth.exists() {
            eprintln!("Generating a transcript: {arguments}");
            process::run(
                Command::new("python3")
                    .arg(generator)
                    .arg(&path)
                    .args(arguments.split(' ')),
                "",
            );
            File::open(&path).unwrap().sync_all().unwrap();
        }
        Self {
            path,
            ..serde_json::from_slice(&fs::read(truth).unwrap()).unwrap()
        }
    }

    /// Turns to append to any transcript of this host, each with a marker.
    pub fn sequel(host: &str, arguments: &str) -> Self {
        Self::generated(&format!(
            "--host {host} --first-turn 200000 --marker-every 1 {VOCABULARY} {arguments}"
        ))
    }

    pub fn length(&self) -> u64 {
        self.turns.last().map_or(0, |turn| turn.end)
    }

    pub fn records_of(&self, turn: usize) -> impl Read {
        let start = turn
            .checked_sub(1)
            .map_or(0, |before| self.turns[before].end);
        let mut file = File::open(&self.path).unwrap();
        file.seek(SeekFrom::Start(start)).unwrap();
        file.take(self.turns[turn].end - start)
    }
}

/// A cache folder, emptied if what it holds was made from another `recipe`.
pub fn fresh_for(folder: &Path, recipe: &[u8]) -> PathBuf {
    let (stamp, hash) = (folder.join("recipe"), blake3::hash(recipe).to_string());
    if !fs::read_to_string(&stamp).is_ok_and(|known| known == hash) {
        empty(folder);
        fs::write(stamp, hash).unwrap();
    }
    folder.to_owned()
}

pub fn empty(folder: &Path) {
    if folder.exists() {
        fs::remove_dir_all(folder).unwrap();
    }
    fs::create_dir_all(folder).unwrap();
}
