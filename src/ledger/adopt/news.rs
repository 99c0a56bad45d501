//! What the person hears, once, about the ledger that a checkout has got.

use std::fs;
use std::path::{Path, PathBuf};

use super::projects::Whereabouts;
use crate::error::Result;
use crate::ledger::Workspace;
use crate::project::clones::{self, News};
use crate::window::messages;
use crate::{files, text};

const SEPARATE: &str = "`ledger projects --separate` gives it its own.";

fn shown(root: &Path) -> String {
    text::one_line(&root.to_string_lossy()).into_owned()
}

impl Workspace {
    fn untold(&self) -> PathBuf {
        let name = format!("untold-{}", self.project.worktree);
        self.project.state_dir.join(name)
    }

    /// It waits in a file, since not every hook can speak.
    pub(super) fn leave_news(&self, news: Option<News>, is_new_here: bool) -> Result<()> {
        let lines = match news {
            Some(News::Joined(root)) if root == self.project.root => vec![format!(
                "This clone has the ledger of the one that was here before. {SEPARATE}"
            )],
            Some(News::Joined(root)) => vec![format!(
                "This clone shares the ledger of {}. {SEPARATE}",
                shown(&root)
            )],
            Some(News::OtherOrigin) => vec![format!(
                "This clone has another origin now, and still shares its ledger. {SEPARATE}"
            )],
            None if is_new_here => self.other_ledgers(),
            None => Vec::new(),
        };
        if !lines.is_empty() {
            self.register();
            files::write_json(&self.untold(), &lines)?;
        }
        Ok(())
    }

    /// For exactly one caller.
    pub fn take_news(&self) -> Vec<String> {
        match files::read_json(&self.untold()) {
            Some(lines) if fs::remove_file(self.untold()).is_ok() => lines,
            _ => Vec::new(),
        }
    }

    /// A line for each that the person may have expected here.
    fn other_ledgers(&self) -> Vec<String> {
        let own = &self.project;
        let root = own.main_root();
        let clones = clones::all(&self.env);
        let mut lines = Vec::new();
        for known in self.known_projects() {
            let mut entries = clones.iter().filter(|it| it.has(&known.project.state_dir));
            // A repository is known again after a move, and a plain folder is not.
            let may_have_moved = entries.clone().next().is_none()
                && (known.root.parent() == root.parent()
                    || known.root.file_name() == root.file_name());
            let is_kin = own
                .entry
                .as_ref()
                .is_some_and(|(own, _)| entries.any(|it| it.ancestry.began_as(&own.ancestry)));
            match known.whereabouts {
                Whereabouts::Orphan if known.root == root || may_have_moved => {
                    lines.push(messages::orphan(&known.root));
                }
                Whereabouts::Orphan | Whereabouts::Elsewhere if is_kin && lines.is_empty() => {
                    let other = shown(&known.root);
                    lines.push(format!(
                        "This repository began as {other} did, but does not share its origin, so it \
                         has its own ledger. `ledger adopt {}` brings in that one's.",
                        shlex::try_quote(&other).unwrap_or_default()
                    ));
                }
                _ => {}
            }
        }
        lines
    }
}
