//! The project's conversations, each with its branches, its files and its commits.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::links::{GAP_WITH_MOST, Linker};
use super::{Blamer, NamedCommit};
use crate::error::Result;
use crate::host::Ending;
use crate::store::{Conversation, ConversationFilter, ConversationId};
use crate::text::{self, count};
use crate::time::{MINUTE, Time};

/// A line names so many files, and so many commits get a line each.
const NAMED_FILES: usize = 6;
const NAMED_COMMITS: usize = 3;

/// A conversation in a list.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// Ours, and the host's.
    pub id: String,
    pub conversation: String,
    pub host: String,
    /// The last of its branches.
    pub branch: Option<String>,
    pub branches: BTreeSet<String>,
    pub title: String,
    pub time: Time,
    pub messages: usize,
    /// Those that it changed.
    pub files: BTreeSet<String>,
    /// The newest first.
    pub commits: Vec<NamedCommit>,
    pub unfinished: bool,
    pub ending: Option<Ending>,
    /// `None` for one that was had on another machine, which `machine` names.
    pub resume: Option<String>,
    pub machine: Option<String>,
    #[serde(skip)]
    span: (ConversationId, Time),
}

impl Summary {
    /// Each is one line.
    pub fn details(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.unfinished {
            lines.push(format!("Its last turn {}.", Ending::describe(self.ending)));
        }
        if self.branches.len() > 1 {
            lines.push(format!(
                "Branches: {}",
                text::listed(&self.branches, NAMED_FILES)
            ));
        }
        if !self.files.is_empty() {
            lines.push(format!(
                "Changed: {}",
                text::listed(&self.files, NAMED_FILES)
            ));
        }
        lines.extend(
            self.commits
                .iter()
                .take(NAMED_COMMITS)
                .map(|commit| format!("Commit {commit}")),
        );
        if let Some(more @ 1..) = self.commits.len().checked_sub(NAMED_COMMITS) {
            lines.push(format!("And {}", count(more as u64, "earlier commit")));
        }
        lines
    }
}

/// The newest conversations that pass a filter.
pub struct Timeline {
    pub summaries: Vec<Summary>,
    /// Earlier ones pass it too.
    pub has_more: bool,
}

impl Blamer<'_> {
    /// Up to `limit` conversations, each with its commits.
    pub fn timeline(&self, filter: &ConversationFilter, limit: usize) -> Result<Timeline> {
        let mut summaries = self.conversations(filter, limit.saturating_add(1))?;
        let has_more = summaries.len() > limit;
        summaries.truncate(limit);
        self.add_commits(&mut summaries)?;
        Ok(Timeline {
            summaries,
            has_more,
        })
    }

    /// What a filter needs for a file, under all of its names, or for a folder.
    pub fn names_of(&self, typed: &str) -> Result<Vec<String>> {
        let path = self.path_of(typed)?;
        match self.ledger.workspace.project.root.join(&path).is_dir() {
            true => Ok(vec![path]),
            false => Ok(self.history_of(&path)?.0.into_iter().collect()),
        }
    }

    /// Those in which anything was said, the newest first. They lack their commits.
    pub fn conversations(&self, filter: &ConversationFilter, limit: usize) -> Result<Vec<Summary>> {
        let store = &self.ledger.store;
        let _view = store.begin_reading()?;
        let all = store.conversations_with_words(filter, limit)?;
        all.iter()
            .map(|conversation| self.summary(conversation))
            .collect()
    }

    pub fn summary(&self, conversation: &Conversation) -> Result<Summary> {
        let (store, id) = (&self.ledger.store, conversation.id);
        let moments = store.moments_of(id)?;
        let changes = store
            .file_uses(id)?
            .into_iter()
            .filter(|file| file.is_changed);
        let ending = conversation.ending(self.ledger.now());
        let machine = conversation.state.machine.clone();
        Ok(Summary {
            id: id.to_string(),
            conversation: conversation.session.clone(),
            host: conversation.host.clone(),
            branch: conversation.branch.clone(),
            branches: store
                .branches_of(id)?
                .into_iter()
                .chain(conversation.branch.clone())
                .collect(),
            title: self.ledger.archive().label_of(conversation)?,
            time: conversation.active_at,
            messages: moments.len(),
            files: changes.map(|file| file.path).collect(),
            commits: Vec::new(),
            unfinished: ending.is_some(),
            ending,
            resume: machine.is_none().then(|| self.resume_command(conversation)),
            machine,
            span: (
                id,
                moments.first().map_or(conversation.active_at, |it| it.time),
            ),
        })
    }

    /// Gives each its commits. It reads git's log once, from the first one's start.
    pub fn add_commits(&self, summaries: &mut [Summary]) -> Result<()> {
        let Some(first) = summaries.iter().map(|it| it.span.1).min() else {
            return Ok(());
        };
        let last = summaries.iter().map(|it| it.time).max().unwrap_or(first);
        let mut commits = self
            .ledger
            .workspace
            .project
            .commits_since(Time(first.0 - MINUTE), &[])?;
        // A rebase leaves the same commit on two branches. The newer stands for both.
        let mut known = HashSet::new();
        commits.retain(|it| known.insert((it.authored.0, it.subject.clone())));
        commits.reverse();
        commits.sort_by_key(|commit| commit.authored);
        let places: HashMap<_, _> = summaries
            .iter()
            .enumerate()
            .map(|(place, it)| (it.span.0, place))
            .collect();
        let (mut linker, screen) = (Linker::new(self.ledger), self.screen()?);
        let mut last_changes = HashMap::new();
        for commit in commits
            .iter()
            .take_while(|it| it.authored.0 <= last.0 + GAP_WITH_MOST)
        {
            let of_path = |path: &String| Some((path.clone(), *last_changes.get(path)?));
            let links = linker.near(commit, &|| {
                Ok(commit.paths.iter().filter_map(of_path).collect())
            })?;
            if let Some(&place) = links
                .first()
                .and_then(|it| places.get(&it.work.conversation.id))
            {
                summaries[place]
                    .commits
                    .insert(0, NamedCommit::of(commit, &screen));
            }
            last_changes.extend(commit.paths.iter().map(|path| (path, commit.authored)));
        }
        Ok(())
    }

    /// A client looks for a conversation among those of the folder in which it runs.
    fn resume_command(&self, conversation: &Conversation) -> String {
        let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let command = conversation.host().profile().resume_command;
        let command = format!("{command} {}", quoted(&conversation.session));
        let folder = &conversation.folder;
        if *folder == self.ledger.workspace.project.folder || !folder.is_dir() {
            return command;
        }
        format!("cd {} && {command}", quoted(&folder.to_string_lossy()))
    }
}
