//! The part of a text that best shows why it matches a question.

use std::ops::Range;

use super::question::{Occurrence, Question};
use crate::text;

const ELLIPSIS: &str = "…";
/// A word that only starts as a term does is worth this part of it.
const PREFIX_WORTH: f64 = 0.3;
const SENTENCE_ENDS: [&str; 4] = [". ", "? ", "! ", "。"];

/// One line, verbatim but for white space and the ellipses at its ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Excerpt {
    pub text: String,
    /// The matching words in it, in order and apart.
    pub matches: Vec<Range<usize>>,
}

impl Excerpt {
    /// About `bytes` of `text`, around the place with most of the question's words.
    pub fn of(text: &str, question: &Question, bytes: usize) -> Self {
        let text = text::stems::composed(text);
        let line = text::one_line(&text);
        let bytes = bytes.min(line.len());
        let mut found = Vec::new();
        question.scan(&line, |occurrence| found.push(occurrence));
        found.sort_by_key(|occurrence| occurrence.place.start);
        let demanded = question.literals.iter().filter(|it| it.is_demanded);
        let string = demanded
            .filter_map(|it| it.find_in(&line))
            .map(|(_, place)| place)
            .next();
        let core = string.unwrap_or_else(|| densest(&found, question, bytes * 2 / 3));
        let shown = widen(&line, core, bytes);

        let before = if shown.start > 0 { ELLIPSIS } else { "" };
        let after = if shown.end < line.len() { ELLIPSIS } else { "" };
        found.retain(|found| shown.start <= found.place.start && found.place.end <= shown.end);
        if found.iter().any(|found| found.is_exact) {
            found.retain(|found| found.is_exact);
        }
        let mut matches: Vec<Range<usize>> = Vec::new();
        for Occurrence { place, .. } in found {
            let [start, end] = [place.start, place.end].map(|at| at - shown.start + before.len());
            match matches.last_mut() {
                Some(last) if start <= last.end => last.end = last.end.max(end),
                _ => matches.push(start..end),
            }
        }
        Self {
            text: format!("{before}{}{after}", &line[shown]),
            matches,
        }
    }

    /// The text with each match between `open` and `close`.
    pub fn highlighted(&self, open: &str, close: &str) -> String {
        let mut marked = String::new();
        let mut from = 0;
        for place in &self.matches {
            marked.extend([
                &self.text[from..place.start],
                open,
                &self.text[place.clone()],
                close,
            ]);
            from = place.end;
        }
        marked + &self.text[from..]
    }
}

/// The first stretch of at most `bytes` with the greatest weight of different terms.
fn densest(found: &[Occurrence], question: &Question, bytes: usize) -> Range<usize> {
    let mut best = 0..0;
    let mut best_weight = 0.0;
    for (number, first) in found.iter().enumerate() {
        let mut worth = vec![0.0_f64; question.terms.len()];
        let mut end = first.place.end;
        for next in found[number..]
            .iter()
            .take_while(|next| next.place.end <= first.place.start + bytes)
        {
            let own = (1.0 + question.terms[next.term].weight)
                * if next.is_exact { 1.0 } else { PREFIX_WORTH };
            if own > worth[next.term] {
                worth[next.term] = own;
                end = end.max(next.place.end);
            }
        }
        let weight = worth.iter().sum();
        if weight > best_weight {
            best = first.place.start..end;
            best_weight = weight;
        }
    }
    best
}

/// Grows `core` to `bytes`: back to the start of its sentence if that is near, and on to the end of
/// a word.
fn widen(line: &str, core: Range<usize>, bytes: usize) -> Range<usize> {
    if line.len() <= bytes {
        return 0..line.len();
    }
    let spare = bytes.saturating_sub(core.len());
    let earliest = core.start.saturating_sub(spare / 2).min(line.len() - bytes);
    let earliest = text::head(line, earliest).len();
    let lead = &line[earliest..core.start];
    let sentence = SENTENCE_ENDS
        .iter()
        .filter_map(|end| Some(lead.find(end)? + end.len()))
        .min();
    let start = match earliest {
        0 => 0,
        _ => {
            earliest
                + sentence
                    .or(lead.find(' ').map(|space| space + 1))
                    .unwrap_or(0)
        }
    };
    let latest = text::head(line, start + bytes).len().max(core.end);
    let word_end = line[core.end..latest]
        .rfind(' ')
        .map(|space| core.end + space);
    start..if latest == line.len() {
        latest
    } else {
        word_end.unwrap_or(latest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_excerpt_starts_at_the_sentence_with_most_of_the_words() {
        let filler = "Nothing of note stands here. ".repeat(20);
        let text = format!("Redis is named. {filler}We dropped\nRedis for its eviction. {filler}");
        let excerpt = Excerpt::of(&text, &Question::new("redis eviction?"), 70);
        assert_eq!(
            excerpt.highlighted("[", "]"),
            "…We dropped [Redis] for its [eviction]. Nothing of note stands here.…"
        );
    }

    #[test]
    fn a_text_without_a_match_shows_its_start_and_none_is_cut_inside_a_character() {
        assert_eq!(
            Excerpt::of("one two three four", &Question::new("redis"), 10).text,
            "one two…"
        );
        let text = format!("{0}缓存失效{0}", "文".repeat(99));
        for bytes in 0..60 {
            let excerpt = Excerpt::of(&text, &Question::new("缓存失效"), bytes);
            assert!(bytes < 20 || excerpt.highlighted("[", "]").contains("[缓存失效]"));
        }
    }
}
