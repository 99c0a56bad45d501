//! Seeded text whose words are as unevenly common as a language's, by Zipf's law.

const VOCABULARY: usize = 30_000;
/// The commonest words, in about their real order.
const FILLER: &str = "the to a and is of in it that for with this on we not be as are or if but \
    so i you now can will from an at was have by there which when all do no what why how did \
    should then they has its also just into only would these our been than my me here";
const CONSONANTS: &[u8] = b"bdfgklmnprstvz";
const VOWELS: &[u8] = b"aeiou";

pub struct Prose {
    words: Vec<String>,
    state: u64,
}

impl Prose {
    /// Every seed has the same vocabulary.
    pub fn new(seed: u64) -> Self {
        let mut prose = Self {
            words: FILLER.split(' ').map(str::to_owned).collect(),
            state: 7,
        };
        while prose.words.len() < VOCABULARY {
            let mut word = String::new();
            for _ in 0..3 + prose.below(2) {
                word.extend(
                    [CONSONANTS, VOWELS]
                        .map(|letters| char::from(letters[prose.below(letters.len())])),
                );
            }
            prose.words.push(word);
        }
        Self {
            state: seed,
            ..prose
        }
    }

    fn below(&mut self, end: usize) -> usize {
        self.state = self
            .state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.state >> 33) as usize % end
    }

    pub fn word(&self, rank: usize) -> &str {
        &self.words[rank]
    }

    /// One line of about this many bytes.
    pub fn text(&mut self, bytes: usize) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            let rank = (VOCABULARY as f64).powf(self.below(1 << 20) as f64 / f64::from(1 << 20))
                as usize
                - 1;
            let gap = if self.below(14) == 0 { ". " } else { " " };
            text.extend([self.word(rank), gap]);
        }
        text
    }
}
