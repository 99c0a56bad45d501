//! Our MCP server in a TOML file.
//!
//! toml_edit finds the spans and writes the values, and the text is spliced: printing its
//! document would change line endings and move comments.

use std::ops::Range;

use toml_edit::{Array, Document, Item, Table, TableLike, Value};

use super::{Fault, Holder, Step};
use crate::environment::APP;
use crate::install::command::{self, Launch};

#[derive(Clone, Debug)]
pub struct Server {
    /// The table that holds a table for each server.
    pub table: &'static str,
    pub launch: Launch,
    /// Further keys of a new entry.
    pub lists: &'static [(&'static str, &'static [&'static str])],
}

impl Server {
    pub fn holder(&self, text: &str) -> Result<Holder, Fault> {
        Ok(Holder::of(self.entry(&parse(text)?, text)?.map(is_ours)))
    }

    pub fn add(&self, text: &str) -> Step {
        let fields = [
            ("command", Value::from(&self.launch.command)),
            ("args", Array::from_iter(&self.launch.args).into()),
        ];
        let document = parse(text)?;
        let newline = super::newline(text);
        let Some(entry) = self.entry(&document, text)? else {
            let lists = self
                .lists
                .iter()
                .map(|(key, items)| (*key, Array::from_iter(items.iter().copied()).into()));
            let lines = fields
                .into_iter()
                .chain(lists)
                .map(|(key, value)| format!("{key} = {value}{newline}"));
            let gap = newline.repeat(
                usize::from(!text.is_empty())
                    + usize::from(!text.is_empty() && !text.ends_with('\n')),
            );
            return Ok(Some(format!(
                "{text}{gap}[{}.{APP}]{newline}{}",
                self.table,
                String::from_iter(lines)
            )));
        };
        if !is_ours(entry) {
            return Ok(None);
        }
        let stale = fields.iter().find_map(|(key, wanted)| {
            let present = entry.get(key)?.as_value()?;
            (words(present) != words(wanted)).then_some((present.span()?, wanted))
        });
        Ok(stale
            .map(|(span, wanted)| format!("{}{wanted}{}", &text[..span.start], &text[span.end..])))
    }

    pub fn remove(&self, text: &str) -> Step {
        let document = parse(text)?;
        let Some(entry) = self.entry(&document, text)?.filter(|entry| is_ours(entry)) else {
            return Ok(None);
        };
        let mut lines = Vec::new();
        collect_lines(entry, text, &mut lines);
        lines.sort_by_key(|line| line.start);
        let mut rest = String::new();
        let mut from = 0;
        for line in lines {
            rest.push_str(text.get(from..line.start).unwrap_or_default());
            // The blank line above a header goes with it.
            let is_header = text[line.clone()].trim_start().starts_with('[');
            if let Some(blank) = ["\n\n", "\n\r\n"]
                .iter()
                .find(|blank| is_header && rest.ends_with(**blank))
            {
                rest.truncate(rest.len() + 1 - blank.len());
            }
            from = from.max(line.end);
        }
        Ok(Some(rest + &text[from..]))
    }

    fn entry<'a>(
        &self,
        document: &'a Document<&str>,
        text: &str,
    ) -> Result<Option<&'a Item>, Fault> {
        let Some(servers) = document.get(self.table) else {
            return Ok(None);
        };
        let table = servers.as_table().ok_or_else(|| {
            let name = self.table;
            let kind = servers.type_name();
            let cause =
                format!("{name:?} has the type {kind}, but should be tables such as [{name}.NAME]");
            Fault::at(text, servers.span().unwrap_or_default().start, cause)
        })?;
        Ok(table.get(APP))
    }
}

fn parse(text: &str) -> Result<Document<&str>, Fault> {
    Document::parse(text).map_err(|error| {
        Fault::at(
            text,
            error.span().unwrap_or_default().start,
            error.message(),
        )
    })
}

fn is_ours(entry: &Item) -> bool {
    let field = |key| {
        entry
            .get(key)
            .and_then(Item::as_value)
            .map(words)
            .unwrap_or_default()
    };
    command::is_server(&field("command").concat(), field("args").into_iter())
}

/// A string, or the strings of an array.
fn words(value: &Value) -> Vec<&str> {
    value.as_array().map_or_else(
        || Vec::from_iter(value.as_str()),
        |items| items.iter().flat_map(words).collect(),
    )
}

/// The whole lines on which an item and all below it are written.
fn collect_lines(item: &Item, text: &str, lines: &mut Vec<Range<usize>>) {
    let whole = |span: Range<usize>| {
        let end = text[span.end..]
            .find('\n')
            .map_or(text.len(), |end| span.end + end + 1);
        text[..span.start].rfind('\n').map_or(0, |start| start + 1)..end
    };
    let tables: Vec<&Table> = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter().collect(),
        value => return lines.extend(value.span().map(whole)),
    };
    for table in tables {
        if let Some(header) = table.span()
            && !table.is_implicit()
            && !table.is_dotted()
        {
            lines.push(whole(header.start..header.start));
        }
        for (_, child) in TableLike::iter(table) {
            collect_lines(child, text, lines);
        }
    }
}
