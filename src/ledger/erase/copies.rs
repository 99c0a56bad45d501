//! The files of ours that quote the database, or that are copies of it.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use crate::error::{IoContext, Result};
use crate::files;
use crate::ledger::Workspace;
use crate::ledger::screen::Screen;
use crate::project::digest_file::DigestFile;

const MAX_HANDOFF_BYTES: u64 = 1 << 20;
/// A file is scrubbed in pieces of this size, which overlap by half.
const PIECE_BYTES: u64 = 1 << 20;
/// How the scratch folders and drafts begin that a killed command leaves beside the database.
const LEFTOVERS: [&str; 3] = ["restore-", "dry-run-", ".tmp"];

/// Returns a sentence for each file that is out of reach. A card for every project stands in the
/// files of them all.
pub fn erase(
    workspace: &Arc<Workspace>,
    screen: &Screen,
    has_changed_cards: bool,
) -> Result<Vec<String>> {
    let mut out_of_reach = Vec::new();
    if !workspace.is_global() {
        empty_quotations(workspace, screen, &mut out_of_reach)?;
    } else if has_changed_cards {
        for project in workspace.all_projects().0.iter().skip(1) {
            if let Err(error) = empty_quotations(project, screen, &mut out_of_reach) {
                out_of_reach.push(format!(
                    "Another project's files may still hold it: {error}."
                ));
            }
        }
    }
    for damaged in workspace.set_aside() {
        if damaged.is_salvaged() {
            files::remove(&damaged.path)?;
        } else if damaged.is_unread() {
            scrub(&damaged.path, screen).context("write", &damaged.path)?;
        }
    }
    Ok(out_of_reach)
}

fn empty_quotations(
    workspace: &Workspace,
    screen: &Screen,
    out_of_reach: &mut Vec<String>,
) -> Result<()> {
    let project = &workspace.project;
    // The report quotes every card.
    files::remove(&project.report_path())?;
    let mut reached = Vec::new();
    for root in project.worktree_roots(&workspace.env) {
        let Some(worktree) = workspace.project_at(&root).filter(|_| root.exists()) else {
            continue;
        };
        let copy = DigestFile::of(&worktree);
        if let Err(error) = copy.empty() {
            out_of_reach.push(format!("A copy of the digest may still hold it: {error}."));
        } else if let Some(path) = copy.disowned() {
            out_of_reach.push(format!(
                "{} may still hold it. Something else has changed that file, so remove it \
                 yourself.",
                path.display()
            ));
        }
        let handoff = root.join(&workspace.settings.handoff_path);
        if files::read(&handoff, MAX_HANDOFF_BYTES)
            .is_ok_and(|bytes| !places_in(&bytes, screen).is_empty())
        {
            out_of_reach.push(format!(
                "The handoff file {} holds it too.",
                handoff.display()
            ));
        }
        reached.push(worktree.worktree);
    }
    for name in DigestFile::worktrees_with_one(project) {
        if !reached.contains(&name) {
            out_of_reach.push(format!(
                "The worktree {name:?} is not where git has it, so its .context/digest.md may \
                 still hold it."
            ));
        }
    }
    Ok(())
}

fn places_in(bytes: &[u8], screen: &Screen) -> Vec<std::ops::Range<usize>> {
    [
        screen.texts.places_in(bytes),
        screen.echoes.places_in(bytes),
    ]
    .concat()
}

/// Overwrites the words in a file that no repair can read, and leaves the rest for a better tool.
fn scrub(path: &Path, screen: &Screen) -> io::Result<()> {
    let mut file = fs::File::options().read(true).write(true).open(path)?;
    for start in (0..file.metadata()?.len()).step_by(PIECE_BYTES as usize / 2) {
        let mut piece = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        (&file).take(PIECE_BYTES).read_to_end(&mut piece)?;
        for place in places_in(&piece, screen) {
            file.seek(SeekFrom::Start(start + place.start as u64))?;
            file.write_all(&vec![b'x'; place.len()])?;
        }
    }
    file.sync_all()
}

/// One that cannot be removed is in use, and its command removes it.
pub fn remove_leftovers(workspace: &Workspace) {
    for entry in fs::read_dir(&workspace.project.state_dir)
        .into_iter()
        .flatten()
        .flatten()
    {
        let name = entry.file_name();
        if LEFTOVERS
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            let _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
        }
    }
}
