//! From a line, a file or a commit to the turn that made it.

mod links;
mod timeline;
mod work;

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use self::links::{LastChanges, Link, Linker, SQUASHED_WITHIN};
pub use self::timeline::{Summary, Timeline};
use self::work::Work;
use super::ContextLedger;
use super::screen::Screen;
use crate::card::{Author, Card};
use crate::error::{Error, Result};
use crate::harvest;
use crate::project::commits::{Commit, LineOrigin};
use crate::store::{MessageId, Moment};
use crate::text::stems::SHORT_HASH;
use crate::text::{self, secrets};
use crate::time::Time;

/// Of a file's commits, the newest so many are looked at.
pub const MAX_COMMITS: usize = 1000;
const QUOTED_CHARS: usize = 600;
const NAMED_CHARS: usize = 200;

pub struct Blamer<'a> {
    pub(super) ledger: &'a ContextLedger,
}

pub struct Blame {
    /// The best first, and for a file the newest.
    pub turns: Vec<Turn>,
    /// The file has more than [`MAX_COMMITS`].
    pub is_cut: bool,
}

#[derive(Clone, Serialize)]
pub struct Turn {
    /// Of the conversation: ours, and the host's.
    pub id: String,
    pub conversation: String,
    pub host: String,
    pub title: String,
    pub time: Time,
    pub evidence: String,
    pub commit: Option<NamedCommit>,
    pub request: Option<Quote>,
    pub reply: Option<Quote>,
    pub cards: Vec<Card>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NamedCommit {
    pub hash: String,
    pub subject: String,
}

#[derive(Clone, Serialize)]
pub struct Quote {
    pub id: MessageId,
    pub text: String,
}

impl std::fmt::Display for NamedCommit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", text::head(&self.hash, SHORT_HASH), self.subject)
    }
}

impl NamedCommit {
    /// Git still has the words that the ledger has forgotten.
    fn of(commit: &Commit, screen: &Screen) -> Self {
        let mut subject = secrets::redacted(&commit.subject);
        screen.cut_from_prose(&mut subject);
        Self {
            hash: commit.hash.clone(),
            subject: text::cut_chars(&text::one_line(&subject), NAMED_CHARS).into(),
        }
    }
}

impl Turn {
    pub fn heading(&self) -> String {
        format!("{}  {}  {}", self.id, self.time.minute(), self.title)
    }

    /// Each is one line.
    pub fn details(&self) -> Vec<String> {
        let quote = |name: &str, it: &Quote| {
            format!(
                "{name} {}: {}",
                it.id,
                text::cut_chars(&text::one_line(&it.text), QUOTED_CHARS)
            )
        };
        let mut lines = Vec::from_iter(self.request.iter().map(|it| quote("Request", it)));
        lines.extend(self.reply.iter().map(|it| quote("Reply", it)));
        for card in &self.cards {
            let words = text::cut_chars(&text::one_line(&card.text), QUOTED_CHARS).into_owned();
            lines.push(format!(
                "{} {} ({}): {words}",
                card.id,
                card.kind.noun(),
                card.state
            ));
        }
        lines.extend(self.commit.iter().map(|commit| format!("Commit {commit}")));
        lines.push(format!("Evidence: {}", self.evidence));
        lines
    }
}

/// `12` of `a.rs:12`, `a.rs:12:5`, `a.rs:12-20` and `a.rs#L12`.
fn split_line(target: &str) -> Option<(&str, u64)> {
    let mut starts = target.match_indices([':', '#']).map(|(at, _)| at);
    starts.find_map(|at| {
        let place = target[at + 1..].trim_start_matches('L');
        let is_place = place
            .chars()
            .all(|c| c.is_ascii_digit() || ":-,L".contains(c));
        let first = place.split(|c: char| !c.is_ascii_digit()).next()?;
        Some((&target[..at], first.parse().ok().filter(|_| is_place)?))
    })
}

impl Blamer<'_> {
    /// `target` is `PATH:LINE`, a path or a revision.
    pub fn blame(&self, target: &str) -> Result<Blame> {
        let project = &self.ledger.workspace.project;
        let exists = |path: &str| project.folder.join(path).exists();
        let whole = |turns| Blame {
            turns,
            is_cut: false,
        };
        if !exists(target) {
            if let Some((path, line)) = split_line(target) {
                return self.of_line(&self.path_of(path)?, line).map(whole);
            }
            if let Some(commit) = project.commit(target)? {
                return self.of_commit(&commit, None).map(whole);
            }
        }
        self.of_file(target)
    }

    /// As the project knows it.
    pub fn path_of(&self, typed: &str) -> Result<String> {
        let project = &self.ledger.workspace.project;
        let from_root = project.root.join(typed);
        let is_from_root = !project.folder.join(typed).exists() && from_root.exists();
        let path = if is_from_root {
            &from_root
        } else {
            Path::new(typed)
        };
        project.path_inside(&path.to_string_lossy()).ok_or_else(|| {
            let typed = text::cut_chars(typed, NAMED_CHARS);
            Error::invalid(
                format!("{typed:?} is no file of this project"),
                "Give a path inside it.",
            )
        })
    }

    fn screen(&self) -> Result<Screen<'_>> {
        Screen::of_stored(&self.ledger.store)
    }

    fn last_changes(&self, commit: &Commit) -> Result<LastChanges> {
        let oldest = Time(commit.authored.0.saturating_sub(SQUASHED_WITHIN));
        self.ledger
            .workspace
            .project
            .last_changes_before(commit, oldest)
    }

    fn of_commit(&self, commit: &Commit, path: Option<&str>) -> Result<Vec<Turn>> {
        let mut links = Linker::new(self.ledger).all(commit, &|| self.last_changes(commit))?;
        let has_path = |link: &Link| link.files.iter().any(|(own, _)| Some(own.as_str()) == path);
        if links.iter().any(has_path) {
            links.retain(has_path);
        }
        let named = NamedCommit::of(commit, &self.screen()?);
        let turn = |link: &Link| {
            self.turn(
                &link.work,
                link.exchange_for(path),
                &link.evidence,
                Some(named.clone()),
            )
        };
        links.iter().map(turn).collect()
    }

    fn of_line(&self, path: &str, line: u64) -> Result<Vec<Turn>> {
        let project = &self.ledger.workspace.project;
        if let LineOrigin::Commit { hash, path } = project.origin_of_line(path, line)? {
            return self.of_commit(&project.commit(&hash)?.unwrap_or_default(), Some(&path));
        }
        let committed = project.commits_of(path, 1)?.pop().map(|it| it.authored);
        let mut turns = Vec::new();
        for id in self
            .ledger
            .store
            .changers_of(path, committed.unwrap_or_default())?
        {
            let work = Work::of(id, &self.ledger.store)?;
            if let Some(exchange) = work.last_change_of(|it| it == path)
                && committed < Some(work.start_of(exchange))
                && work.conversation.worktree == project.worktree
            {
                let evidence = "The line is not committed, and this turn has changed the file since its last commit.";
                turns.push(self.turn(&work, exchange, evidence, None)?);
            }
        }
        turns.sort_by_key(|turn| std::cmp::Reverse(turn.time));
        Ok(turns)
    }

    /// A file's present name and its earlier ones, with its newest commits.
    fn history_of(&self, path: &str) -> Result<(BTreeSet<String>, Vec<Commit>)> {
        let commits = self
            .ledger
            .workspace
            .project
            .commits_of(path, MAX_COMMITS + 1)?;
        let earlier = commits.iter().flat_map(|commit| commit.paths.clone());
        Ok((earlier.chain([path.to_owned()]).collect(), commits))
    }

    fn of_file(&self, typed: &str) -> Result<Blame> {
        let path = self.path_of(typed)?;
        let on_disk = self.ledger.workspace.project.root.join(&path);
        if on_disk.is_dir() {
            return Err(Error::invalid(
                format!("{path} is a folder"),
                "`ledger conversations --file` takes a folder.",
            ));
        }
        let (names, mut commits) = self.history_of(&path)?;
        let is_cut = commits.len() > MAX_COMMITS;
        commits.truncate(MAX_COMMITS);
        let mut changers = BTreeSet::new();
        for name in &names {
            changers.extend(self.ledger.store.changers_of(name, Time(i64::MIN))?);
        }
        if !on_disk.exists() && commits.is_empty() && changers.is_empty() {
            let typed = text::cut_chars(typed, NAMED_CHARS);
            return Err(Error::invalid(
                format!("{typed:?} is neither a file nor a commit of this project"),
                "Give PATH, PATH:LINE or a commit.",
            ));
        }
        let (mut linker, screen) = (Linker::new(self.ledger), self.screen()?);
        let mut turns = Vec::new();
        for (number, commit) in commits.iter().enumerate() {
            let before = commits.get(number + 1).map(|it| it.authored);
            let last_changes = || {
                Ok(names
                    .iter()
                    .filter_map(|name| Some((name.clone(), before?)))
                    .collect())
            };
            let Some(link) = linker.near(commit, &last_changes)?.into_iter().next() else {
                continue;
            };
            let id = link.work.conversation.id;
            let last = link.work.last_change_of(|it| names.contains(it));
            // Of a conversation that has changed the file, only its last change is listed.
            if last <= Some(link.exchange)
                && turns.iter().all(|(known, _)| *known != id)
                && (last.is_some() || changers.is_empty())
            {
                let named = Some(NamedCommit::of(commit, &screen));
                turns.push((
                    id,
                    self.turn(
                        &link.work,
                        last.unwrap_or(link.exchange),
                        &link.evidence,
                        named,
                    )?,
                ));
                changers.remove(&id);
            }
        }
        let mut turns: Vec<_> = turns.into_iter().map(|(_, turn)| turn).collect();
        for id in changers {
            let work = linker.work(id)?;
            let last = work.last_change_of(|it| names.contains(it));
            turns.push(self.turn(
                &work,
                last.unwrap_or_default(),
                "A tool call of this turn changed the file.",
                None,
            )?);
        }
        turns.sort_by_key(|turn| std::cmp::Reverse(turn.time));
        Ok(Blame { turns, is_cut })
    }

    fn turn(
        &self,
        work: &Work,
        exchange: u32,
        evidence: &str,
        commit: Option<NamedCommit>,
    ) -> Result<Turn> {
        let (store, conversation) = (&self.ledger.store, &work.conversation);
        let quote = |moment: &Moment| -> Result<Option<Quote>> {
            let message = self
                .ledger
                .archive()
                .offerable(moment.id)?
                .filter(|_| !moment.is_rewound);
            Ok(message.map(|it| Quote {
                id: it.id,
                text: it.text,
            }))
        };
        let mut request = None;
        if let Some(opening) = work.moments.iter().position(|it| it.exchange == exchange) {
            // "Yes" and "go on" stand for the request before them.
            let prompts = work.moments[..=opening]
                .iter()
                .rev()
                .filter(|it| it.author == Author::User);
            for prompt in prompts {
                request = quote(prompt)?;
                if request
                    .as_ref()
                    .is_none_or(|it| !harvest::is_bare_assent(&it.text))
                {
                    break;
                }
            }
        }
        let last_reply = work
            .turn(exchange)
            .rfind(|it| it.author == Author::Assistant);
        let cards = store.marked_in(conversation.id, Some(exchange))?;
        Ok(Turn {
            id: conversation.id.to_string(),
            conversation: conversation.session.clone(),
            host: conversation.host.clone(),
            title: self.ledger.archive().label_of(conversation)?,
            time: work.start_of(exchange),
            evidence: evidence.into(),
            commit,
            request,
            reply: last_reply.map(quote).transpose()?.flatten(),
            cards: cards
                .into_iter()
                .map(|id| store.card(id))
                .collect::<Result<_>>()?,
        })
    }
}
