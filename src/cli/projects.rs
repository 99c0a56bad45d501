//! `ledger projects`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::{Context, output};
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::ledger::{KnownProject, Patience, Whereabouts, Workspace};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Erase the whole ledger that this folder has or had
    #[arg(long, value_name = "FOLDER", conflicts_with = "separate")]
    forget: Option<PathBuf>,
    /// Do not ask first
    #[arg(long, short, requires = "forget")]
    yes: bool,
    /// Give this clone an empty ledger of its own, in place of the one that it shares
    #[arg(long)]
    separate: bool,
}

#[derive(Serialize)]
struct Row {
    root: String,
    status: Whereabouts,
    database: String,
    /// Live ones. They are unknown if the ledger cannot be read.
    cards: Option<u64>,
    pins: Option<u64>,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    if let Some(folder) = &args.forget {
        return forget(folder, args.yes, context);
    }
    if args.separate {
        return separate(context);
    }
    let known = context.workspace()?.known_projects();
    let rows: Vec<_> = known
        .into_iter()
        .map(|known| row(known, &context.env))
        .collect();
    context.report(&rows, || describe(&rows))
}

fn forget(folder: &Path, is_sure: bool, context: &Context) -> Result<()> {
    let known = context.workspace()?.ledger_of(folder)?;
    let listed = context.workspace()?.known_projects();
    if listed
        .iter()
        .all(|it| it.project.state_dir != known.project.state_dir)
    {
        return Err(Error::invalid(
            format!("{} has no ledger of yours", folder.display()),
            "`ledger projects` lists the ledgers.",
        ));
    }
    let is_orphan = known.whereabouts == Whereabouts::Orphan;
    let workspace = Workspace::new(context.env.clone(), known.project.clone());
    let row = row(known, &context.env);
    let whose = if is_orphan {
        "orphaned ledger"
    } else {
        "ledger"
    };
    let cards = row
        .cards
        .map(|it| format!(", with {}", text::count(it, "card")));
    let what = format!(
        "the {whose} of {}{}",
        text::one_line(&row.root),
        cards.unwrap_or_default()
    );
    if !is_sure && output::can_ask() && !output::confirm(&format!("Erase {what}, for good?"))? {
        return Err(Error::invalid(
            "nothing was erased",
            "Answer y to erase it.",
        ));
    }
    workspace.erase_ledger(is_orphan)?;
    crate::ledger::sync::courier::exchange(&*context.workspace()?);
    context.report(&row, || {
        format!("Erased {what}. The agents' own transcripts stay, and no backfill takes from them what was said so far.")
    })
}

fn separate(context: &Context) -> Result<()> {
    let shared = context.workspace_for_writing()?;
    shared.take_news();
    if !shared.project.separate(&context.env)? {
        return Err(Error::invalid(
            "this folder shares its ledger with no other clone",
            "`ledger projects` lists the ledgers.",
        ));
    }
    let [own, other] = [context.project()?.database(), shared.project.database()];
    context.report(&json!({ "database": own, "shared": other }), || {
        let folder = text::one_line(&shared.project.state_dir.to_string_lossy()).into_owned();
        format!(
            "This clone now has an empty ledger of its own. What it has said so far stays in the other, and `ledger adopt {}` brings in all of that one.",
            shlex::try_quote(&folder).unwrap_or_default()
        )
    })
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
            "No folder leads to an orphan. `ledger adopt FOLDER` merges it into this project, and \
`ledger projects --forget FOLDER` erases it."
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
