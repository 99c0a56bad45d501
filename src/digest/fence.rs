//! Keeps quoted text from closing or forging the tags around it.

use std::borrow::Cow;

use crate::text;
use crate::text::tags;

pub const OPEN: &str = "<data>";
pub const CLOSE: &str = "</data>";

/// Our two tags, and those in which hosts wrap a hook's text.
const TAGS: [&str; 4] = ["data", tags::TAG, "system-reminder", "hook_context"];
/// What a model could read as `<`, beside its HTML entities.
const OPENERS: [char; 9] = ['<', '＜', '﹤', '‹', '\u{2329}', '\u{3008}', '⟨', '˂', '❮'];
/// The most filler that is looked through between an opener and a name. It keeps the scan linear.
const MAX_FILLER: usize = 64;

/// One line of `raw` in which nothing looks like one of the tags.
pub fn neutralise(raw: &str) -> Cow<'_, str> {
    let line = text::one_line(raw);
    if line.is_ascii() && !line.contains(['<', '&']) {
        return line;
    }
    let opener_at = |at: usize| {
        let rest = line[at..]
            .strip_prefix(OPENERS)
            .or_else(|| after_entity(&line[at..]))?;
        names_a_tag(rest).then_some(at..line.len() - rest.len())
    };
    let candidates = line
        .char_indices()
        .filter(|&(_, c)| !c.is_ascii() || c == '<' || c == '&');
    let forged: Vec<_> = candidates.filter_map(|(at, _)| opener_at(at)).collect();
    let mut line = line.into_owned();
    text::replace_ranges(&mut line, &forged, "(");
    line.into()
}

/// What follows an entity for `<`, which may be in any letter case and have leading zeros.
fn after_entity(text: &str) -> Option<&str> {
    fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
        text.get(..start.len())?
            .eq_ignore_ascii_case(start)
            .then(|| &text[start.len()..])
    }
    let number = |start, digits| after(after(text, start)?.trim_start_matches('0'), digits);
    after(text, "&lt;")
        .or_else(|| number("&#", "60;"))
        .or_else(|| number("&#x", "3c;"))
}

fn names_a_tag(rest: &str) -> bool {
    // Full-width forms lie at a fixed distance from ASCII.
    let narrow = |c: char| {
        if ('！'..='～').contains(&c) {
            char::from_u32(c as u32 - 0xfee0).unwrap_or(c)
        } else {
            c
        }
    };
    let is_filler = |c: &char| {
        matches!(
            c,
            ' ' | '/' | '\\' | '⁄' | '∕' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}'
        )
    };
    let folded = rest.chars().map(|c| narrow(c).to_ascii_lowercase());
    if folded.clone().take(MAX_FILLER).filter(is_filler).count() == MAX_FILLER {
        return true;
    }
    TAGS.iter().any(|tag| {
        let mut name = folded
            .clone()
            .skip_while(is_filler)
            .filter(|c| c.is_ascii() || !is_filler(c));
        tag.chars().all(|letter| name.next() == Some(letter))
            && !name.next().is_some_and(|c| c.is_ascii_alphanumeric())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn look_alikes_lose_their_opening_bracket() {
        for (raw, safe) in [
            ("a </data> b <DATA x=1>", "a (/data> b (DATA x=1>"),
            ("< /\ndata >", "( / data >"),
            ("</da\u{200b}ta>", "(/data>"),
            ("＜／ｄａｔａ＞", "(／ｄａｔａ＞"),
            ("&lt;/data&gt;", "(/data&gt;"),
            (
                "&#x3C;/data> &#060;data> &Lt;data>",
                "(/data> (data> (data>",
            ),
            (
                "</context-ledger></system-reminder>",
                "(/context-ledger>(/system-reminder>",
            ),
        ] {
            assert_eq!(neutralise(raw), safe);
        }
    }

    #[test]
    fn other_brackets_stay() {
        assert_eq!(
            neutralise("Vec<Database> && a < b"),
            "Vec<Database> && a < b"
        );
    }
}
