//! Judges whether a text is enough like a prompt to be offered unasked.

use super::question::Question;
use crate::text::terms;

/// A word of this rarity counts in full. About one message in fifty holds it.
const FULL_RARITY: f64 = 4.0;
/// Shared words are beyond chance once their rarities add up to this part of what singles out one
/// message.
const BEYOND_CHANCE: f64 = 0.8;
/// A text is on a prompt's subject if it shares this weight of words, and this part of the
/// prompt's.
const SUBJECT_WEIGHT: f64 = 1.1;
const SUBJECT_SHARE: f64 = 0.17;
/// A sentence is like a prompt if it shares this weight, and on average this part of both.
const SENTENCE_WEIGHT: f64 = 0.7;
const SENTENCE_SHARE: f64 = 0.55;
/// A longer run without a full stop is pasted, or no single thought.
const MAX_SENTENCE_BYTES: usize = 300;
const MAX_SENTENCES: usize = 60;

/// A prompt's terms, each with its rarity among `messages`.
pub struct Kinship<'a> {
    pub question: &'a Question,
    pub rarities: &'a [f64],
    pub messages: f64,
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

impl Kinship<'_> {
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

    /// Among so many messages, some hold common words together by chance.
    fn is_beyond_chance(&self, shared: &Shared) -> bool {
        shared.rarity >= BEYOND_CHANCE * self.messages.ln()
    }

    pub fn shares_subject(&self, text: &str) -> bool {
        let shared = self.shared(text);
        shared.weight >= SUBJECT_WEIGHT
            && shared.weight >= SUBJECT_SHARE * self.whole_weight()
            && self.is_beyond_chance(&shared)
    }

    /// The sentence of `prose` that is most like the prompt, with how like it is, if any is like it
    /// enough.
    pub fn closest_sentence<'t>(&self, prose: &'t str, prompt: &str) -> Option<(f64, &'t str)> {
        let scored = sentences(prose)
            .take(MAX_SENTENCES)
            .filter_map(|sentence| Some((self.likeness(sentence, prompt)?, sentence)));
        scored.max_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn likeness(&self, sentence: &str, prompt: &str) -> Option<f64> {
        let shared = self.shared(sentence);
        let share_of_prompt = shared.weight / self.whole_weight();
        // An old question settles nothing.
        if shared.terms < 2
            || share_of_prompt.sqrt() < SENTENCE_SHARE
            || shared.weight < SENTENCE_WEIGHT
            || !self.is_beyond_chance(&shared)
            || sentence.len() > MAX_SENTENCE_BYTES
            || sentence.ends_with(['?', '？'])
        {
            return None;
        }
        let own_weight: f64 = Question::of_topics(sentence)
            .terms
            .iter()
            .map(|term| term.weight)
            .sum();
        let likeness = (share_of_prompt * shared.listed_weight / own_weight).sqrt();
        // The same words again, as in a routine request, tell the agent nothing.
        let prompt = prompt.to_lowercase();
        let adds_a_word = terms::words(sentence).any(|word| !prompt.contains(&word.to_lowercase()));
        (likeness >= SENTENCE_SHARE && adds_a_word).then_some(likeness)
    }
}

fn sentences(prose: &str) -> impl Iterator<Item = &str> {
    let mut rest = prose;
    std::iter::from_fn(move || {
        let ends = |&(at, c): &(usize, char)| {
            matches!(c, '\n' | '。' | '？' | '！')
                || matches!(c, '.' | '?' | '!') && rest[at + 1..].starts_with(' ')
        };
        let end = rest
            .char_indices()
            .find(ends)
            .map_or(rest.len(), |(at, c)| at + c.len_utf8());
        let (sentence, after) = rest.split_at(end);
        rest = after;
        (!sentence.is_empty()).then(|| sentence.trim())
    })
}
