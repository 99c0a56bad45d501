//! `ledger projects`.

use std::path::Path;

use serde::Serialize;

use super::{Context, output};
use crate::environment::Environment;
use crate::error::Result;
use crate::ledger::{KnownProject, Patience, Whereabouts, Workspace};
use crate::text;

#[derive(Serialize)]
struct Row {
    root: String,
    status: Whereabouts,
    database: String,
    /// Live ones. They are unknown if the ledger cannot be read.
    cards: Option<u64>,
    pins: Option<u64>,
}

pub fn run(context: &Context) -> Result<()> {
    let known = context.workspace()?.known_projects();
    let rows: Vec<_> = known
        .into_iter()
        .map(|known| row(known, &context.env))
        .collect();
    context.report(&rows, || describe(&rows))
}

fn row(known: KnownProject, env: &Environment) -> Row {
    let shown = |path: &Path| path.to_string_lossy().into_owned();
    let workspace = Workspace::new(env.clone(), known.project);
    let ledger = workspace.existing_ledger(Patience::Hook).ok().flatten();
    let tallies = ledger
        .as_ref()
        .map(|ledger| ledger.catalog().tallies_with(&[]))
        .and_then(Result::ok);
    Row {
        root: shown(&known.root),
        status: known.whereabouts,
        database: shown(&workspace.project.database()),
        cards: tallies
            .as_ref()
            .map(|all| all.iter().map(|tally| tally.live).sum()),
        pins: tallies
            .as_ref()
            .map(|all| all.iter().map(|tally| tally.pinned).sum()),
    }
}

fn describe(rows: &[Row]) -> String {
    if rows.is_empty() {
        return "No project has a ledger yet.".into();
    }
    let number = |count: Option<u64>| count.map_or("-".into(), |count| count.to_string());
    let cells = |row: &Row| {
        let status = match row.status {
            Whereabouts::Here => "here",
            Whereabouts::Elsewhere => "",
            Whereabouts::Orphan => "orphan",
            Whereabouts::Gone => "gone",
        };
        [
            status.into(),
            number(row.cards),
            number(row.pins),
            text::one_line(&row.root).into(),
        ]
    };
    let mut blocks = vec![output::table(
        ["STATUS", "CARDS", "PINS", "FOLDER"],
        rows.iter().map(cells),
    )];
    let has = |status| rows.iter().any(|row| row.status == status);
    if has(Whereabouts::Orphan) {
        blocks.push(
            "No folder leads to an orphan. `ledger adopt FOLDER` merges it into this project."
                .into(),
        );
    }
    if has(Whereabouts::Gone) {
        blocks.push(
            "A ledger that is gone lay inside its repository, and is wherever that is now.".into(),
        );
    }
    blocks.join("\n\n")
}
