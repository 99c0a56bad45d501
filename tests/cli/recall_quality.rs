//! How often the prompt hook brings back a related cold card, and how often it speaks unasked.
//!
//! `cargo test --test cli recall_quality -- --nocapture` prints the figures. Tune on the first half
//! only: it alone prints its misses, so that the second stays unseen.

use std::collections::BTreeSet;

use crate::support::corpus::{self, Share};
use crate::support::{World, context, files_in, shared};

const HALVES: [&str; 2] = ["tuning half", "held-out half"];

fn data(file: &'static str) -> impl Iterator<Item = &'static str> {
    file.lines().filter(|line| !line.starts_with('#'))
}

/// Each marker with its related prompt.
fn cases() -> Vec<(&'static str, &'static str)> {
    data(include_str!("../data/recall-cases.txt"))
        .map(|line| line.split_once(" => ").unwrap())
        .collect()
}

fn card_text(marker: &str) -> &str {
    marker.split_once(": ").unwrap().1
}

/// A ledger in which these markers are cold, under hundreds of newer cards that are nearly the
/// same.
fn planted(markers: &[&str]) -> World {
    let world = World::new();
    let chat = world.chat("earlier");
    chat.user("go on").assistant(&markers.join("\n"));
    for turn in 0..100 {
        let newer = ["DECISION", "CONSTRAINT", "NOTE"]
            .map(|word| format!("{word}: Shelf {turn} holds crate {turn}b"));
        chat.user("go on").assistant(&newer.join("\n"));
    }
    chat.stop();
    let (cards, digest) = (world.ok(&["list", "--json"]), world.ok(&["digest"]));
    for card in markers.iter().map(|marker| card_text(marker)) {
        assert!(
            cards.contains(card) && !digest.contains(card),
            "not a cold card: {card}"
        );
    }
    world
}

fn full_ledger() -> World {
    let markers = cases().into_iter().map(|(marker, _)| marker);
    planted(
        &markers
            .chain(data(include_str!("../data/recall-filler.txt")))
            .collect::<Vec<_>>(),
    )
}

/// The cards that come with a prompt. Each prompt opens a conversation, since a window gets a card
/// only once.
fn recalled(world: &World, conversation: &str, prompt: &str) -> Vec<String> {
    let reply = world.chat(conversation).prompt(prompt);
    context(&reply)
        .lines()
        .filter(|line| line.starts_with('#') && !line.starts_with("##"))
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_related_prompt_brings_back_four_in_five_cold_cards() {
    let (world, mut halves) = (full_ledger(), [Share::default(), Share::default()]);
    for (number, (marker, prompt)) in cases().into_iter().enumerate() {
        let is_found = recalled(&world, &number.to_string(), prompt)
            .iter()
            .any(|line| line.contains(card_text(marker)));
        halves[number % 2].count(is_found);
        if !is_found && number % 2 == 0 {
            println!("missed: {marker} => {prompt}");
        }
    }
    for (name, share) in HALVES.iter().zip(&halves) {
        println!("Related cards found, {name}: {share}");
    }
    assert!(halves.iter().all(|share| share.percent() >= 80.0));
}

#[test]
#[ignore = "reads published data in ../shared"]
fn recall_is_silent_on_nineteen_in_twenty_real_prompts_about_other_things() {
    let folder = shared("corpus/claude");
    let (world, mut halves) = (full_ledger(), [Share::default(), Share::default()]);
    let mut seen = BTreeSet::new();
    for (number, file) in files_in(&folder, "jsonl").iter().enumerate() {
        for (_, prompt) in
            corpus::prompts(&corpus::records(&std::fs::read_to_string(file).unwrap()))
        {
            if seen.insert(prompt.clone()) {
                let cards = recalled(&world, &seen.len().to_string(), &prompt);
                halves[number % 2].count(!cards.is_empty());
                if !cards.is_empty() && number % 2 == 0 {
                    println!("fired: {:.300} => {cards:?}", prompt.replace('\n', " "));
                }
            }
        }
    }
    for (name, share) in HALVES.iter().zip(&halves) {
        println!("Unrelated prompts with a recall, {name}: {share}");
    }
    assert!(world.logged("error").is_empty() && halves.iter().all(|share| share.percent() <= 5.0));
}

#[test]
fn two_telling_words_find_one_card_among_hundreds_that_are_alike() {
    let marker = "DECISION: Shelf 7 holds the zinc gaskets, because the supplier delivers them on \
        pallets every week";
    let world = planted(&[marker]);
    for prompt in [
        "zinc gaskets?",
        "which shelf has the zinc gaskets",
        "when does the supplier bring pallets",
    ] {
        let cards = recalled(&world, prompt, prompt);
        assert!(
            cards.len() == 1 && cards[0].contains(card_text(marker)),
            "{prompt}: {cards:?}"
        );
    }
    assert_eq!(
        recalled(&world, "vague", "which shelf holds the crate"),
        [""; 0]
    );
}
