//! Finds `path:line` in text, and never takes a host and port, a URL or a ratio for one.

use std::ops::Range;

use super::{Draft, MAX_MARKERS};
use crate::card::Kind;
use crate::text;

const MAX_PATH_BYTES: usize = 400;
/// How far the citing sentence is followed on each side of a ref, in bytes.
const SENTENCE_REACH: usize = 200;

/// A name without a folder needs one of these endings, because `db.prod:5432` has the same shape.
const EXTENSIONS: &str = "adoc asm astro bash bat bazel bzl c cc cfg cjs clj cljs cmake conf cpp \
    cr cs csproj css csv cts cu cxx dart dockerfile ejs el elm env erb erl ex exs f90 feature \
    fish fs gd gemspec gleam glsl go gql gradle graphql groovy h hbs hcl heex hh hpp hrl hs htm \
    html ini ipynb j2 java jinja jl js json json5 jsonc jsonl jsx kt kts less lisp lock log lua \
    m md mdx mjs mk ml mli mm mod mts nim nix php pl plist pm prisma properties proto ps1 psm1 \
    py pyi pyx r rake razor rb rs rst sass scala scm scss sh sol sql sv svelte svg swift tcl tex \
    tf tfvars tmpl toml tpl ts tsv tsx twig txt v vb vim vue wgsl xaml xml yaml yml zig zsh";
const NAMES_WITHOUT_EXTENSION: &str = "Makefile makefile GNUmakefile Dockerfile Containerfile \
    Justfile justfile Gemfile Rakefile Procfile Jenkinsfile Vagrantfile Caddyfile BUILD \
    WORKSPACE CODEOWNERS LICENSE README";
/// Not a file's ending, even after a slash.
const DOMAINS: &str = "com org net io dev local internal";

/// A place in a file, as it stands in a text.
#[derive(Clone, Debug, PartialEq)]
pub struct FileRef<'a> {
    pub path: &'a str,
    /// The first line, and the last of a range.
    pub lines: Option<(usize, Option<usize>)>,
    pub span: Range<usize>,
}

impl<'a> FileRef<'a> {
    /// The place that a file ref's card names: its first `path:line`, or else its first word.
    pub fn of_card(text: &'a str) -> Option<Self> {
        find(text).next().or_else(|| {
            let path = text
                .split_whitespace()
                .next()?
                .trim_matches(['`', '"', '\'', ',', ':', '*']);
            let start = text.find(path)?;
            Some(Self {
                path,
                lines: None,
                span: start..start + path.len(),
            })
        })
    }
}

/// A text with an ellipsis for the line numbers of its refs.
pub fn without_line_numbers(text: &str) -> String {
    let mut numbers: Vec<_> = find(text)
        .map(|found| found.span.start + found.path.len() + 1..found.span.end)
        .collect();
    numbers.dedup_by(|next, kept| next.start < kept.end);
    let mut shorter = text.to_owned();
    text::replace_ranges(&mut shorter, &numbers, "…");
    shorter
}

/// Adds the refs in `line` to `drafts`, and returns how many were past the limit.
pub fn collect(line: &str, with_sentence: bool, drafts: &mut Vec<Draft>) -> u64 {
    let mut dropped = 0;
    for FileRef { span, .. } in find(line) {
        if drafts.len() == MAX_MARKERS {
            dropped += 1;
        } else if drafts.iter().all(|draft| draft.text != line[span.clone()]) {
            let cited_in = with_sentence
                .then(|| sentence(line, &span).to_owned())
                .filter(|words| words.contains(' '));
            drafts.push(Draft {
                cited_in,
                is_unmarked: true,
                ..Draft::new(Kind::FileRef, &line[span])
            });
        }
    }
    dropped
}

fn find(text: &str) -> impl Iterator<Item = FileRef<'_>> {
    memchr::memchr2_iter(b':', b'#', text.as_bytes()).filter_map(|mark| {
        let after = &text[mark + 1..];
        let digits = after
            .strip_prefix('L')
            .or((text.as_bytes()[mark] == b':').then_some(after))?;
        let (first, rest) = number(digits)?;
        let range_end = rest
            .strip_prefix(['-', '–'])
            .and_then(|end| number(end.strip_prefix('L').unwrap_or(end)));
        let rest = range_end.map_or(rest, |(_, rest)| rest);
        let goes_on = |text: &str| text.starts_with(|c: char| c.is_ascii_alphanumeric());
        let is_version = rest
            .strip_prefix('.')
            .is_some_and(|more| more.starts_with(|c: char| c.is_ascii_digit()));
        if goes_on(rest) || is_version {
            return None;
        }
        let start = path_start(&text[..mark])?;
        let path = &text[start..mark];
        let lines = Some((first, range_end.map(|(last, _)| last)));
        (is_file(path) && !is_in_url(text, start)).then(|| FileRef {
            path,
            lines,
            span: start..text.len() - rest.len(),
        })
    })
}

fn number(text: &str) -> Option<(usize, &str)> {
    let length = text.bytes().take(9).take_while(u8::is_ascii_digit).count();
    Some((
        text[..length].parse().ok().filter(|&line| line > 0)?,
        &text[length..],
    ))
}

/// Where the path that ends `before` starts.
fn path_start(before: &str) -> Option<usize> {
    let mut start = before.len();
    let mut brackets = 0;
    for (at, c) in before.char_indices().rev() {
        let rest = &before[start..];
        match c {
            _ if rest.len() > MAX_PATH_BYTES => return None,
            // Route folders such as `app/[id]/page.tsx`.
            ']' | ')' if brackets > 0 || rest.starts_with(['/', '.']) => brackets += 1,
            '[' | '(' if brackets > 0 => brackets -= 1,
            // Chinese and Japanese put no space before a path.
            _ if crate::text::terms::is_unspaced(c) && starts_a_path(rest) => break,
            _ if c.is_alphanumeric() || "._-/\\~@+$".contains(c) => {}
            _ => break,
        }
        start = at;
    }
    let drive = before[..start]
        .strip_suffix(':')
        .and_then(|rest| rest.strip_suffix(|c: char| c.is_ascii_alphabetic()));
    let drive = drive.filter(|rest| {
        !rest.ends_with(|c: char| c.is_ascii_alphanumeric())
            && before[start..].starts_with(['\\', '/'])
    });
    (brackets == 0).then_some(drive.map_or(start, str::len))
}

fn starts_a_path(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        || ["./", "../", "~/"].iter().any(|up| text.starts_with(up))
}

fn is_file(path: &str) -> bool {
    let listed = |list: &str, word: &str| list.split_ascii_whitespace().any(|known| known == word);
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let has_folder = name.len() < path.len();
    match name.rsplit_once('.') {
        _ if !has_folder && name.rfind('@').is_some_and(|at| at > 0) => false,
        None => listed(NAMES_WITHOUT_EXTENSION, name),
        Some((stem, extension)) => {
            let is_word = extension.starts_with(|c: char| c.is_ascii_alphabetic());
            let is_known = || {
                listed(EXTENSIONS, &extension.to_ascii_lowercase())
                    || listed(NAMES_WITHOUT_EXTENSION, stem)
            };
            is_word
                && ((has_folder || stem.is_empty()) && !listed(DOMAINS, extension) || is_known())
        }
    }
}

fn is_in_url(text: &str, start: usize) -> bool {
    let before = text.as_bytes()[..start].iter().rev().take(MAX_PATH_BYTES);
    let word_length = before.take_while(|byte| !b" \t(`".contains(byte)).count();
    let word = &text.as_bytes()[start - word_length..start];
    text[start..].starts_with("//")
        || text[start..].starts_with("www.")
        || memchr::memmem::find(word, b"://").is_some()
}

fn sentence<'a>(line: &'a str, span: &Range<usize>) -> &'a str {
    const ENDS: [&str; 4] = [". ", "? ", "! ", "。"];
    let reach = text::head(line, span.start.saturating_sub(SENTENCE_REACH)).len();
    let before = &line[reach..span.start];
    let after = text::head(&line[span.end..], SENTENCE_REACH);
    let start = ENDS
        .iter()
        .filter_map(|end| Some(before.rfind(end)? + end.len()))
        .max()
        .unwrap_or(0);
    let end = ENDS
        .iter()
        .filter_map(|end| Some(after.find(end)? + end.len()))
        .min()
        .unwrap_or(after.len());
    line[reach + start..span.end + end].trim()
}
