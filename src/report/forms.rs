//! The words that people may type for those of the cards, so that the page's search finds what
//! `ledger search` finds and needs no stemmer of its own. `stemOf` in script.js is the other end.

use std::collections::{BTreeMap, BTreeSet};

use crate::card::Card;
use crate::rank::language::Tongue;
use crate::text::stems;

/// Each is tried on every stem, and kept where the stemmer takes it off again.
const ENDINGS: &str = "s e es ed ing ings y ies ied ying ly er ers al ion ions ation ations ate ates \
    ated ating ment ments ize ized able ive ity ness ence ance ent";
/// A stem's last letters are not always those of its words.
const CHANGING_CHARS: usize = 2;

/// For each stem, what follows its unchanging start in each of its words, with spaces between.
pub type Forms = BTreeMap<String, String>;

pub fn of(cards: &[Card]) -> Forms {
    let mut words = BTreeSet::new();
    for text in cards.iter().map(Card::with_sentence) {
        let text = stems::composed(&text);
        stems::each_word(&text, |place| {
            words.insert(text[place].to_lowercase());
        });
    }
    let mut by_stem: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for word in words
        .iter()
        .filter(|it| it.chars().all(char::is_alphabetic))
    {
        let folded = stems::fold(word);
        let stem = match Tongue::English.stems_of(word).first() {
            Some(foreign) if !folded.is_ascii() => foreign.start().into(),
            _ => stems::stem(&folded).into_owned(),
        };
        by_stem.entry(stem).or_default().insert(folded.into_owned());
    }
    let with_tails = |(stem, mut words): (String, BTreeSet<String>)| {
        words.extend(inflections(&stem));
        let start = stem.char_indices().rev().nth(CHANGING_CHARS - 1);
        let start = &stem[..start.map_or(0, |(at, _)| at)];
        let tails: Vec<_> = words
            .iter()
            .filter_map(|it| it.strip_prefix(start))
            .collect();
        let tails = tails.join(" ");
        (stem, tails)
    };
    by_stem.into_iter().map(with_tails).collect()
}

/// The English words that have this stem.
fn inflections(stem: &str) -> Vec<String> {
    let Some(last) = stem.chars().last().filter(|_| stem.is_ascii()) else {
        return Vec::new();
    };
    let doubled = format!("{stem}{last}");
    let mut words = vec![stem.to_owned()];
    for root in [stem, &stem[..stem.len() - 1], &doubled] {
        words.extend(ENDINGS.split(' ').map(|ending| format!("{root}{ending}")));
    }
    words.retain(|word| stems::stem(word) == stem);
    words
}
