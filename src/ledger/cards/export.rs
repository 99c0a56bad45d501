//! Makes cards fit to leave this machine.

use super::Catalog;
use crate::card::Card;
use crate::text;

impl Catalog<'_> {
    /// The cards with their paths relative to the project, which is elsewhere on a teammate's
    /// machine.
    pub fn for_export(&self, cards: Vec<Card>, only_marked: bool) -> Vec<Card> {
        let project = &self.ledger.workspace.project;
        let mut roots = project.worktree_roots(&self.ledger.workspace.env);
        // A worktree can lie inside another.
        roots.sort_by_key(|root| std::cmp::Reverse(root.as_os_str().len()));
        let starts: Vec<_> = roots.iter().flat_map(|root| spellings(root)).collect();
        let mut kept = Vec::new();
        for mut card in cards {
            if only_marked && !card.is_marked {
                continue;
            }
            for start in &starts {
                let places = card
                    .text
                    .match_indices(start)
                    .map(|(at, _)| at..at + start.len());
                let is_whole = |place: &std::ops::Range<usize>| {
                    !card.text[..place.start]
                        .ends_with(|c: char| c.is_alphanumeric() || "./-_".contains(c))
                };
                let places: Vec<_> = places.filter(is_whole).collect();
                text::replace_ranges(&mut card.text, &places, "");
            }
            if !card.text.trim().is_empty() {
                kept.push(card);
            }
        }
        kept
    }
}

/// How a path inside `root` can start. On Windows people and agents write either separator.
fn spellings(root: &std::path::Path) -> Vec<String> {
    let root = root.to_string_lossy();
    if cfg!(windows) {
        vec![
            format!("{root}\\"),
            format!("{root}/"),
            format!("{}/", root.replace('\\', "/")),
        ]
    } else {
        vec![format!("{root}/")]
    }
}
