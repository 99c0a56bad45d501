//! Edits JSON by splicing its text, so that every byte outside an edit stays as it was.
//!
//! jsonc-parser's own editor tidies the text around a change. Here a removal undoes an insertion.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::Value;

use super::Fault;

/// The order in which people write these keys. Others follow by name.
const KEY_ORDER: &[&str] = &["name", "matcher", "type", "command"];
const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

pub struct Json<'a> {
    text: &'a str,
    pub root: Node,
}

pub struct Node {
    pub key: Option<String>,
    /// Where the key starts, or the value if there is no key.
    start: usize,
    span: Range<usize>,
    pub shape: Shape,
    pub children: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Object,
    Array,
    Scalar(Value),
}

impl Node {
    fn new(value: &ast::Value, key: Option<&ast::ObjectPropName>) -> Self {
        let (shape, children) = match value {
            ast::Value::Object(object) => {
                let members = object
                    .properties
                    .iter()
                    .map(|member| Self::new(&member.value, Some(&member.name)));
                (Shape::Object, members.collect())
            }
            ast::Value::Array(array) => (
                Shape::Array,
                array
                    .elements
                    .iter()
                    .map(|item| Self::new(item, None))
                    .collect(),
            ),
            ast::Value::StringLit(text) => (Shape::Scalar(text.value.as_ref().into()), vec![]),
            ast::Value::NumberLit(number) => (
                Shape::Scalar(number.value.parse().unwrap_or_default()),
                vec![],
            ),
            ast::Value::BooleanLit(flag) => (Shape::Scalar(flag.value.into()), vec![]),
            ast::Value::NullKeyword(_) => (Shape::Scalar(Value::Null), vec![]),
        };
        let start = key.map_or(value.start(), Ranged::start);
        Self {
            key: key.map(|key| key.as_str().to_owned()),
            start,
            span: value.start()..value.end(),
            shape,
            children,
        }
    }

    /// The member of this name. Of two, the last counts, as it does for the clients.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.children
            .iter()
            .rfind(|child| child.key.as_deref() == Some(key))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    /// The items of an array. Anything else has none.
    pub fn items(&self) -> &[Self] {
        if self.shape == Shape::Array {
            &self.children
        } else {
            &[]
        }
    }

    pub fn value(&self) -> Value {
        let named = |child: &Self| (child.key.clone().unwrap_or_default(), child.value());
        match &self.shape {
            Shape::Object => self.children.iter().map(named).collect(),
            Shape::Array => self.children.iter().map(Self::value).collect(),
            Shape::Scalar(value) => value.clone(),
        }
    }
}

impl Shape {
    fn name(&self) -> &'static str {
        match self {
            Self::Object => "an object",
            Self::Array => "an array",
            Self::Scalar(Value::String(_)) => "a string",
            Self::Scalar(Value::Bool(_)) => "true or false",
            Self::Scalar(Value::Null) => "null",
            Self::Scalar(_) => "a number",
        }
    }
}

impl<'a> Json<'a> {
    /// Reads an object as strictly as the clients do, or returns `None` for a text without a value.
    pub fn parse(text: &'a str, comments: bool) -> Result<Option<Self>, Fault> {
        let options = ParseOptions {
            allow_comments: comments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let masked = without_lone_surrogates(text);
        let parsed = jsonc_parser::parse_to_ast(&masked, &CollectOptions::default(), &options)
            .map_err(|error| Fault::at(text, error.range().start, error.kind().to_string()))?;
        // That parser lets through line breaks in strings and white space that JSON does not have.
        let bare = without_comments(text);
        let Some(value) = parsed.value else {
            let stray = bare.find(|c| !BLANKS.contains(&c));
            return match stray {
                Some(at) => Err(Fault::at(text, at, "Unexpected character")),
                None => Ok(None),
            };
        };
        serde_json::from_str::<serde::de::IgnoredAny>(&bare).map_err(|error| {
            let cause = error.to_string();
            Fault {
                line: error.line(),
                cause: cause
                    .split(" at line ")
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            }
        })?;
        let json = Self {
            text,
            root: Node::new(&value, None),
        };
        json.expect(&json.root, &Shape::Object, "the top level")?;
        Ok(Some(json))
    }

    pub fn expect(&self, node: &Node, shape: &Shape, what: &str) -> Result<(), Fault> {
        let cause = || {
            format!(
                "{what} is {}, but should be {}",
                node.shape.name(),
                shape.name()
            )
        };
        if node.shape == *shape {
            Ok(())
        } else {
            Err(Fault::at(self.text, node.start, cause()))
        }
    }

    /// The root and the nodes that `keys` lead through, as far as they exist. All but the last must
    /// be objects.
    pub fn trail(&self, keys: &[&str]) -> Result<Vec<&Node>, Fault> {
        let mut trail = vec![&self.root];
        let mut parent = &self.root;
        for &key in keys {
            self.expect(
                parent,
                &Shape::Object,
                &format!("{:?}", parent.key.as_deref().unwrap_or_default()),
            )?;
            let mut found = parent
                .children
                .iter()
                .filter(|child| child.key.as_deref() == Some(key));
            let Some(child) = found.next() else { break };
            if let Some(second) = found.next() {
                return Err(Fault::at(
                    self.text,
                    second.start,
                    format!("{key:?} appears twice"),
                ));
            }
            trail.push(child);
            parent = child;
        }
        Ok(trail)
    }

    /// The text with `value` at `keys`, and with the objects that lead there.
    pub fn set(&self, keys: &[&str], value: &Value) -> Result<String, Fault> {
        let trail = self.trail(keys)?;
        let last = trail[trail.len() - 1];
        Ok(match keys[trail.len() - 1..].split_first() {
            None => self.replace(last, value),
            Some((key, deeper)) => {
                let nested = deeper.iter().rfold(
                    value.clone(),
                    |inner, key| serde_json::json!({ *key: inner }),
                );
                self.append(last, Some(key), &nested)
            }
        })
    }

    pub fn replace(&self, node: &Node, value: &Value) -> String {
        if node.value() == *value {
            return self.text.to_owned();
        }
        let indent = self
            .starts_line(node.start)
            .then(|| self.indent_at(node.start));
        self.splice(node.span.clone(), &self.render(value, indent))
    }

    /// The text with one more member or item at the end of `parent`.
    pub fn append(&self, parent: &Node, key: Option<&str>, value: &Value) -> String {
        let label = key
            .map(|key| format!("{}: ", Value::from(key)))
            .unwrap_or_default();
        let close = parent.span.end - 1;
        let newline = super::newline(self.text);
        let Some(last) = parent.children.last() else {
            let inside = parent.span.start + 1..close;
            if !self.root.children.is_empty() && !self.text[self.root.span.clone()].contains('\n') {
                return self.splice(
                    close..close,
                    &format!("{label}{}", self.render(value, None)),
                );
            }
            let outer = self.indent_at(parent.start);
            let indent = format!("{outer}{}", self.indent_unit());
            let comments = self.text[inside.clone()].trim_end_matches(BLANKS);
            let value = self.render(value, Some(&indent));
            return self.splice(
                inside,
                &format!("{comments}{newline}{indent}{label}{value}{newline}{outer}"),
            );
        };
        let end = last.span.end;
        let Some(model) = parent
            .children
            .iter()
            .rfind(|child| self.starts_line(child.start))
        else {
            return self.splice(end..end, &format!(", {label}{}", self.render(value, None)));
        };
        // Comments after the last item stay with it.
        let tail = &self.text[end..close];
        let comments = tail.trim_end_matches(BLANKS).len();
        let kept = &tail[..comments + tail[comments..].find(['\r', '\n']).unwrap_or(0)];
        let indent = self.indent_at(model.start);
        let value = self.render(value, Some(indent));
        self.splice(
            end..end + kept.len(),
            &format!(",{kept}{newline}{indent}{label}{value}"),
        )
    }

    /// The text without the last node of `trail`, which starts at the root, and without the
    /// containers that held nothing else.
    pub fn remove(&self, trail: &[&Node]) -> String {
        let [.., parent, node] = trail else {
            return self.text.to_owned();
        };
        let inside = parent.span.start + 1..parent.span.end - 1;
        let before = parent
            .children
            .iter()
            .rfind(|child| child.span.end <= node.start);
        let after = parent
            .children
            .iter()
            .find(|child| child.start >= node.span.end);
        let lead = before.map_or(inside.start, |child| child.span.end)..node.start;
        let tail = node.span.end..after.map_or(inside.end, |child| child.start);
        let mut gaps = [&lead, &tail].map(|gap| self.text[gap.clone()].to_owned());
        let with_comma = &mut gaps[usize::from(after.is_some())];
        if let Some(comma) = without_comments(with_comma).find(',') {
            with_comma.remove(comma);
        }
        let [lead_text, tail_text] = &gaps;
        let is_blank = gaps.iter().all(|gap| gap.trim().is_empty());
        let rest = if parent.children.len() == 1 && is_blank {
            if trail.len() > 2 {
                return self.remove(&trail[..trail.len() - 1]);
            }
            String::new()
        } else if tail_text
            .trim_start_matches([' ', '\t'])
            .starts_with(['\r', '\n'])
        {
            // The node's line goes with it.
            let line = lead_text.trim_end_matches([' ', '\t']);
            let line = line
                .strip_suffix('\n')
                .map_or(line, |line| line.strip_suffix('\r').unwrap_or(line));
            format!("{line}{tail_text}")
        } else if after.is_some() || lead_text.contains("//") {
            format!("{lead_text}{}", tail_text.trim_start_matches([' ', '\t']))
        } else {
            format!("{}{tail_text}", lead_text.trim_end_matches(BLANKS))
        };
        self.splice(lead.start..tail.end, &rest)
    }

    fn splice(&self, range: Range<usize>, with: &str) -> String {
        [&self.text[..range.start], with, &self.text[range.end..]].concat()
    }

    fn line_before(&self, at: usize) -> &str {
        self.text[..at].rsplit('\n').next().unwrap_or_default()
    }

    fn indent_at(&self, at: usize) -> &str {
        let line = self.line_before(at);
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    fn starts_line(&self, at: usize) -> bool {
        self.indent_at(at) == self.line_before(at)
    }

    fn indent_unit(&self) -> &str {
        let first = self
            .root
            .children
            .iter()
            .find(|child| self.starts_line(child.start));
        first.map_or("  ", |child| self.indent_at(child.start))
    }

    /// A value in this file's style, for a line with this `indent`, or else on one line.
    fn render(&self, value: &Value, indent: Option<&str>) -> String {
        let deeper = indent.map(|indent| format!("{indent}{}", self.indent_unit()));
        let (open, close, parts): (_, _, Vec<String>) = match value {
            Value::Object(members) => {
                let mut members = Vec::from_iter(members);
                members.sort_by_key(|(key, _)| {
                    KEY_ORDER
                        .iter()
                        .position(|known| known == key)
                        .unwrap_or(usize::MAX)
                });
                let member = |(key, value): (&String, _)| {
                    format!(
                        "{}: {}",
                        Value::from(key.as_str()),
                        self.render(value, deeper.as_deref())
                    )
                };
                ('{', '}', members.into_iter().map(member).collect())
            }
            Value::Array(items) if items.iter().all(Value::is_string) => {
                return format!(
                    "[{}]",
                    Vec::from_iter(items.iter().map(Value::to_string)).join(", ")
                );
            }
            Value::Array(items) => (
                '[',
                ']',
                items
                    .iter()
                    .map(|item| self.render(item, deeper.as_deref()))
                    .collect(),
            ),
            scalar => return scalar.to_string(),
        };
        let newline = super::newline(self.text);
        match indent.zip(deeper) {
            Some((indent, deeper)) => {
                let parts = parts.join(&format!(",{newline}{deeper}"));
                format!("{open}{newline}{deeper}{parts}{newline}{indent}{close}")
            }
            None => format!("{open}{}{close}", parts.join(", ")),
        }
    }
}

/// The text with a space for each byte of a comment. Line breaks stay.
fn without_comments(text: &str) -> String {
    let mut bare = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(['"', '/']) {
        bare.push_str(&rest[..start]);
        rest = &rest[start..];
        let length = match rest.as_bytes() {
            [b'/', b'/', ..] => rest.find('\n'),
            [b'/', b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
            [b'/', ..] => Some(1),
            _ => {
                // The opening quote counts as escaped.
                let mut escaped = true;
                let closes = |byte: u8| {
                    let ends = byte == b'"' && !escaped;
                    escaped = byte == b'\\' && !escaped;
                    ends
                };
                rest.bytes().position(closes).map(|end| end + 1)
            }
        };
        let (piece, after) = rest.split_at(length.unwrap_or(rest.len()));
        if piece.starts_with("//") || piece.starts_with("/*") {
            bare.extend(
                piece
                    .bytes()
                    .map(|byte| if byte == b'\n' { '\n' } else { ' ' }),
            );
        } else {
            bare.push_str(piece);
        }
        rest = after;
    }
    bare + rest
}

/// JavaScript clients write and read half an emoji as `\ud83d`, which the parser refuses.
/// The stand-in has the same length, so every position holds for the real text.
fn without_lone_surrogates(text: &str) -> String {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut masked = text.to_owned();
    let mut from = 0;
    while let Some(found) = text
        .as_bytes()
        .get(from..)
        .and_then(|rest| memchr::memchr(b'\\', rest))
    {
        let at = from + found;
        from = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => from = at + 12,
            (Some(0xd800..=0xdfff), _) => masked.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    masked
}
