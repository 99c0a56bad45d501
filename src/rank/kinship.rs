//! Judges whether a text is enough like a prompt to be offered unasked.

use super::question::Question;
use crate::text::terms;

/// A word of this rarity counts in full. About one message in fifty holds it.
const FULL_RARITY: f64 = 4.0;

/// One shared word is often a homonym, so it has to make up this much of both texts.
const LONE_WORD: f64 = 0.25;

/// What a text has to share with a prompt.
#[derive(Clone, Copy)]
pub struct Bar {
    terms: usize,
    weight: f64,
    /// The part of the prompt's weight, and the geometric mean of that and the part of its own.
    of_prompt: f64,
    of_both: f64,
    /// Among many texts, some hold common words together by chance. The shared words' rarities have
    /// to add up to this part of what singles out one text.
    beyond_chance: f64,
}

impl Bar {
    /// A message that is on the prompt's subject.
    pub const SUBJECT: Self = Self {
        terms: 1,
        weight: 1.1,
        of_prompt: 0.17,
        of_both: 0.0,
        beyond_chance: 0.8,
    };
    /// A sentence that shows what such a message has to do with the prompt.
    pub const EXCERPT: Self = Self {
        terms: 1,
        weight: 0.5,
        of_prompt: 0.0,
        of_both: 0.0,
        beyond_chance: 0.0,
    };
    /// A sentence that says much the same.
    pub const SENTENCE: Self = Self {
        terms: 2,
        weight: 0.7,
        of_prompt: 0.3025,
        of_both: 0.55,
        beyond_chance: 0.8,
    };
    /// A card that comes unasked with a conversation's first prompt.
    pub const CARD: Self = Self {
        terms: 1,
        weight: 1.15,
        of_prompt: 0.0,
        of_both: 0.19,
        beyond_chance: 0.7,
    };
    /// The same with a later prompt, which is most often a step of work that has its cards.
    pub const LATER_CARD: Self = Self {
        of_both: 0.25,
        ..Self::CARD
    };
    /// A card that may replace another, or be replaced by it.
    pub const ALIKE: Self = Self {
        terms: 2,
        weight: 1.2,
        of_prompt: 0.0,
        of_both: 0.37,
        beyond_chance: 1.0,
    };
}

const MAX_SENTENCES: usize = 60;

/// A prompt's terms, each with its rarity among so many texts.
#[derive(Default)]
pub struct Kinship {
    pub question: Question,
    pub rarities: Vec<f64>,
    pub texts: f64,
}

/// What a text shares with the prompt.
#[derive(Default)]
struct Shared {
    terms: usize,
    /// By the word lists alone.
    listed_weight: f64,
    /// That, lowered for the words that this project uses often.
    weight: f64,
    rarity: f64,
}

impl Kinship {
    fn weight(&self, term: usize) -> f64 {
        self.question.terms[term].weight * (self.rarities[term] / FULL_RARITY).min(1.0)
    }

    fn whole_weight(&self) -> f64 {
        (0..self.rarities.len()).map(|term| self.weight(term)).sum()
    }

    fn shared(&self, text: &str) -> Shared {
        let mut shared = Shared::default();
        for (term, count) in self.question.count(text).0.iter().enumerate() {
            if count.stem > 0.0 {
                shared.terms += 1;
                shared.listed_weight += self.question.terms[term].weight;
                shared.weight += self.weight(term);
                shared.rarity += self.rarities[term];
            }
        }
        shared
    }

    /// How like the prompt a text is, from 0 to 1, if it clears the bar.
    pub fn likeness(&self, text: &str, bar: Bar) -> Option<f64> {
        let shared = self.shared(text);
        let of_prompt = shared.weight / self.whole_weight();
        if shared.terms < bar.terms
            || shared.weight < bar.weight
            || of_prompt < bar.of_prompt
            || !self.is_beyond_chance(shared.rarity, bar)
        {
            return None;
        }
        // Weighing a text's own words costs more than all the rest.
        if bar.of_both == 0.0 {
            return Some(of_prompt);
        }
        let own_weight: f64 = Question::of_topics(text)
            .terms
            .iter()
            .map(|term| term.weight)
            .sum();
        let of_both = (of_prompt * shared.listed_weight / own_weight).sqrt();
        let least = if shared.terms == 1 { LONE_WORD } else { 0.0 };
        (of_both >= bar.of_both.max(least)).then_some(of_both)
    }

    /// Whether shared words with these rarities in all would be more than chance.
    pub fn is_beyond_chance(&self, rarity: f64, bar: Bar) -> bool {
        rarity >= bar.beyond_chance * self.texts.ln()
    }

    /// The sentence that is most like the prompt, with how like it is, if any is like it enough.
    pub fn closest<'t>(
        &self,
        sentences: &[&'t str],
        prompt: &str,
        bar: Bar,
    ) -> Option<(f64, &'t str)> {
        let prompt = prompt.to_lowercase();
        // An old question settles nothing. The same words again, as in a routine request, tell the
        // agent nothing.
        let tells = |sentence: &str| {
            !sentence.ends_with(['?', '？'])
                && terms::words(sentence).any(|word| !prompt.contains(&word.to_lowercase()))
        };
        let first = sentences.iter().take(MAX_SENTENCES);
        first
            .filter_map(|&sentence| Some((self.likeness(sentence, bar)?, sentence)))
            .filter(|(_, sentence)| tells(sentence))
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }
}
