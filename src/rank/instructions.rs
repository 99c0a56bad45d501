//! Tells when the person asks for the same thing in other words. It guesses nothing of what they
//! mean: the same thing is two telling words side by side.

use super::weights;
use crate::text::stems;

/// A longer message is a plan or a paste, and no instruction that somebody types again and again.
pub const MAX_MESSAGE_BYTES: usize = 600;
/// So many conversations have to hold it.
pub const MIN_CONVERSATIONS: usize = 3;
/// Two everyday words, as in "run the tests", are routine work and no habit worth a rule.
const MAX_ROUTINE: f64 = 0.7;
/// In a clause of more telling words than this, two of them are only its subject.
const MAX_TOPICS: usize = 6;

/// The stems of two neighbouring words of a clause, in the order of the alphabet.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Phrase(pub [String; 2]);

/// Each phrase of a message, with the sentence or the clause that holds it.
pub fn phrases(message: &str) -> Vec<(Phrase, &str)> {
    let mut phrases = Vec::new();
    for sentence in crate::text::sentences::of(message) {
        let clauses = if topics(sentence).len() <= MAX_TOPICS {
            vec![sentence]
        } else {
            sentence.split([',', ';', '，']).map(str::trim).collect()
        };
        for clause in clauses.into_iter().filter(|clause| may_instruct(clause)) {
            let topics = topics(clause);
            for pair in topics.windows(2).filter(|_| topics.len() <= MAX_TOPICS) {
                let is_a_name = pair.iter().all(|topic| topic.is_capitalised);
                let mut stems = [pair[0].stem.clone(), pair[1].stem.clone()];
                stems.sort();
                if pair[0].weight + pair[1].weight > MAX_ROUTINE
                    && stems[0] != stems[1]
                    && !is_a_name
                {
                    phrases.push((Phrase(stems), clause));
                }
            }
        }
    }
    phrases
}

/// It is no question for a fact, and no line of a program's output.
fn may_instruct(clause: &str) -> bool {
    let first = clause.split(' ').next().unwrap_or_default().to_lowercase();
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    !["why", "what", "how", "is", "does", "did"].contains(&first.as_str())
        && !clause.rsplit(' ').next().is_some_and(is_number)
}

struct Topic {
    stem: String,
    weight: f64,
    is_capitalised: bool,
}

fn topics(clause: &str) -> Vec<Topic> {
    let mut topics = Vec::new();
    for token in clause.split_whitespace() {
        let mut words = Vec::new();
        stems::each_word(token, |place| words.push(&token[place]));
        // The parts of a name always stand together, so its first stands for it.
        if !token.contains(crate::text::terms::is_unspaced) {
            words.truncate(usize::from(!token.contains('/')));
        }
        for word in words {
            let lower = stems::fold(word);
            topics.extend(weights::topic_weight(&lower).map(|weight| Topic {
                stem: stems::stem(&lower).into_owned(),
                weight,
                is_capitalised: word.starts_with(char::is_uppercase),
            }));
        }
    }
    topics
}

impl Phrase {
    pub fn is_in(&self, text: &str) -> bool {
        let mut held = [false; 2];
        stems::each_word(text, |place| {
            let word = stems::fold(&text[place]);
            let stem = stems::stem(&word);
            for (is_held, own) in held.iter_mut().zip(&self.0) {
                *is_held |= *own == stem;
            }
        });
        held == [true; 2]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_has_the_same_phrase_however_it_is_put() {
        let first = &phrases("update changelog.md as well")[0].0;
        for message in [
            "ok, then update the @CHANGELOG",
            "keep the changelog updated",
        ] {
            assert!(phrases(message).contains(&(first.clone(), message)));
        }
        for other in [
            "run the tests",
            "why is the changelog updated?",
            "GitHub Copilot too",
        ] {
            assert_eq!(phrases(other), []);
        }
    }
}
