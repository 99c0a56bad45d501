//! Links a commit to the turns that made it, by its author time, its files and what was said of it.
//! Nothing is stored for this, so it holds for any history. A wrong link is worse than none.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::work::Work;
use crate::card::Author;
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::project::commits::Commit;
use crate::store::ConversationId;
use crate::text::count;
use crate::text::stems::SHORT_HASH;
use crate::time::{DAY, HOUR, MINUTE, SECOND, Time};

/// A conversation counts if it spoke this long before or after the commit.
const BEFORE: i64 = 2 * HOUR;
const AFTER: i64 = 10 * MINUTE;
const MAX_NEAR: u32 = 32;
/// The most time between a commit and a message, if the conversation changed none of its files,
/// some of them, or most.
const GAP_WITHOUT_FILES: i64 = 30 * SECOND;
const GAP_WITH_SOME: i64 = 5 * MINUTE;
pub const GAP_WITH_MOST: i64 = 30 * MINUTE;
const MOST: f64 = 0.75;
/// Beside the share of the commit's files, which counts up to 1.
const OWN_TURN_MERIT: f64 = 0.2;
const QUOTATION_MERIT: f64 = 2.0;
/// A squash takes in work of this age at most.
pub const SQUASHED_WITHIN: i64 = 30 * DAY;
/// Of a larger commit, so many files are looked up.
const MAX_PATHS: usize = 200;
/// A shorter subject, such as "fix", stands in any reply.
const TELLING_SUBJECT_BYTES: usize = 12;

pub struct Link {
    pub work: Rc<Work>,
    /// The last one that had begun when the commit was made.
    pub exchange: u32,
    /// The commit's files that it had changed, each with the last exchange that did.
    pub files: Vec<(String, u32)>,
    pub evidence: String,
    merit: f64,
}

/// For each of a commit's files, when the commit before it changed that.
pub type LastChanges = HashMap<String, Time>;
/// When commits were made in a worktree, and since when that is known.
type Reflog = Option<(Time, Vec<Time>)>;

pub struct Linker<'a> {
    ledger: &'a ContextLedger,
    works: HashMap<ConversationId, Rc<Work>>,
    reflogs: HashMap<std::path::PathBuf, Reflog>,
}

/// Asks for the last changes once, and only if they are needed.
struct Asked<'a> {
    ask: &'a dyn Fn() -> Result<LastChanges>,
    answer: Option<LastChanges>,
}

impl Asked<'_> {
    /// Keeps the files whose change no earlier commit has taken.
    fn keep_uncommitted(&mut self, files: &mut Vec<(String, u32)>, work: &Work) -> Result<()> {
        if self.answer.is_none() && !files.is_empty() {
            self.answer = Some((self.ask)()?);
        }
        let last = |path: &String| self.answer.as_ref().and_then(|it| it.get(path).copied());
        files.retain(|(path, exchange)| {
            last(path).map(end_of_second) < Some(work.start_of(*exchange))
        });
        Ok(())
    }
}

fn shared_files(work: &Work, exchange: u32, commit: &Commit) -> Vec<(String, u32)> {
    let last: HashMap<_, _> = work
        .changes
        .iter()
        .filter(|it| it.exchange <= exchange)
        .map(|it| (&it.path, it.exchange))
        .collect();
    let changed = |path: &String| Some((path.clone(), *last.get(path)?));
    commit.paths.iter().filter_map(changed).collect()
}

fn paths_of<'a>(links: impl IntoIterator<Item = &'a Link>) -> BTreeSet<&'a String> {
    let files = links.into_iter().flat_map(|it| &it.files);
    files.map(|(path, _)| path).collect()
}

fn describe_files(files: usize, commit: &Commit) -> String {
    match commit.paths.len() {
        1 => "it had changed the commit's file".into(),
        all => format!(
            "it had changed {files} of the commit's {}",
            count(all as u64, "file")
        ),
    }
}

/// Git keeps whole seconds, so a commit may have been made as late as this.
fn end_of_second(authored: Time) -> Time {
    Time(authored.0.saturating_add(SECOND - 1))
}

impl<'a> Linker<'a> {
    pub fn new(ledger: &'a ContextLedger) -> Self {
        Self {
            ledger,
            works: HashMap::new(),
            reflogs: HashMap::new(),
        }
    }

    pub fn work(&mut self, id: ConversationId) -> Result<Rc<Work>> {
        /// Commits come in the order of time, so older conversations are not asked for again.
        const KEPT: usize = 256;
        if let Some(known) = self.works.get(&id) {
            return Ok(known.clone());
        }
        if self.works.len() == KEPT {
            self.works.clear();
        }
        let work = Rc::new(Work::of(id, &self.ledger.store)?);
        self.works.insert(id, work.clone());
        Ok(work)
    }

    /// The conversations that were at work when the commit was made, the likeliest first.
    pub fn near(
        &mut self,
        commit: &Commit,
        last_changes: &dyn Fn() -> Result<LastChanges>,
    ) -> Result<Vec<Link>> {
        self.near_with(
            commit,
            &mut Asked {
                ask: last_changes,
                answer: None,
            },
        )
    }

    /// The same, and then those whose work was squashed into the commit.
    pub fn all(
        &mut self,
        commit: &Commit,
        last_changes: &dyn Fn() -> Result<LastChanges>,
    ) -> Result<Vec<Link>> {
        let mut asked = Asked {
            ask: last_changes,
            answer: None,
        };
        let mut links = self.near_with(commit, &mut asked)?;
        let squashed = self.squashed(commit, &links, &mut asked)?;
        links.extend(squashed);
        let folded = self.folded_in(commit, &links)?;
        links.extend(folded);
        Ok(links)
    }

    fn near_with(&mut self, commit: &Commit, asked: &mut Asked) -> Result<Vec<Link>> {
        let [from, until] = [-BEFORE, AFTER].map(|it| Time(commit.authored.0.saturating_add(it)));
        let mut links = Vec::new();
        for id in self
            .ledger
            .store
            .conversations_between(from, until, MAX_NEAR)?
        {
            let work = self.work(id)?;
            links.extend(self.link(work, commit, asked)?);
        }
        links.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        // Once one conversation has the files, another was only running beside it.
        if links.iter().any(|link| !link.files.is_empty()) {
            let best = links[0].merit;
            links.retain(|link| !link.files.is_empty() || link.merit == best);
        }
        Ok(links)
    }

    fn link(&mut self, work: Rc<Work>, commit: &Commit, asked: &mut Asked) -> Result<Option<Link>> {
        let time = commit.authored;
        let Some(exchange) = work.exchange_at(end_of_second(commit.authored)) else {
            return Ok(None);
        };
        let responses = work.responses().filter(|&(own, _)| own <= exchange);
        let gap = responses
            .map(|(_, at)| at.0.abs_diff(time.0) as i64)
            .min()
            .unwrap_or(i64::MAX);
        let is_in_turn = work.goes_on_after(exchange, time);
        let mut quoted = None;
        let replies = work
            .moments
            .iter()
            .filter(|it| it.author == Author::Assistant && it.exchange <= exchange);
        for reply in replies.filter(|it| it.time.0.abs_diff(time.0) <= AFTER as u64) {
            let words = self
                .ledger
                .store
                .message(reply.id)?
                .map(|it| it.text)
                .unwrap_or_default();
            if words.contains(crate::text::head(&commit.hash, SHORT_HASH)) {
                quoted = Some("hash");
            } else if commit.subject.len() >= TELLING_SUBJECT_BYTES
                && words.contains(&commit.subject)
            {
                quoted = quoted.or(Some("subject"));
            }
        }
        let was_made_there = self.was_made_in(&work, time);
        let is_its_own = is_in_turn && was_made_there.unwrap_or(gap <= GAP_WITHOUT_FILES);
        let is_certain = is_its_own || quoted.is_some();
        let mut files = shared_files(&work, exchange, commit);
        if !is_certain && gap <= GAP_WITH_MOST {
            asked.keep_uncommitted(&mut files, &work)?;
        }
        let share = files.len() as f64 / commit.paths.len().max(1) as f64;
        let longest = if share >= MOST {
            GAP_WITH_MOST
        } else {
            GAP_WITH_SOME
        };
        if !is_certain && (files.is_empty() || gap > longest) {
            return Ok(None);
        }
        let when = match (is_in_turn, was_made_there) {
            (true, Some(true)) => "The commit was made in its worktree during a turn".to_owned(),
            (true, _) => "The commit was made during a turn".to_owned(),
            (false, _) if gap < MINUTE => {
                "The commit was made within a minute of a reply".to_owned()
            }
            (false, _) => format!(
                "The commit was made {} after a reply",
                count((gap / MINUTE) as u64, "minute")
            ),
        };
        let grounds = [
            Some(when),
            (!files.is_empty()).then(|| describe_files(files.len(), commit)),
            quoted.map(|what| format!("a reply has the commit's {what}")),
        ];
        let of_work = match (is_its_own, is_in_turn) {
            (true, _) => OWN_TURN_MERIT + share,
            (false, true) => share / (1.0 + gap as f64 / AFTER as f64),
            (false, false) => share / (1.0 + gap as f64 / AFTER as f64) / 2.0,
        };
        Ok(Some(Link {
            merit: of_work + QUOTATION_MERIT * f64::from(quoted.is_some()),
            evidence: Vec::from_iter(grounds.into_iter().flatten()).join("; ") + ".",
            work,
            exchange,
            files,
        }))
    }

    /// What the reflog of its worktree says, if that reaches back so far.
    fn was_made_in(&mut self, work: &Work, time: Time) -> Option<bool> {
        let conversation = &work.conversation;
        if conversation.state.machine.is_some() {
            return None;
        }
        let read = || {
            self.ledger
                .workspace
                .project_at(&conversation.folder)?
                .own_commit_times()
        };
        let (since, times) = self
            .reflogs
            .entry(conversation.folder.clone())
            .or_insert_with(read)
            .as_ref()?;
        // A commit's own hooks run between its author time and its entry.
        let is_near = |made: &Time| (0..=2 * SECOND).contains(&made.0.saturating_sub(time.0));
        let is_later = |made: &Time| (0..=2 * MINUTE).contains(&made.0.saturating_sub(time.0));
        match times.iter().any(is_near) {
            true => Some(true),
            false => (*since <= time && !times.iter().any(is_later)).then_some(false),
        }
    }

    fn changers_of(&self, commit: &Commit, since: Time) -> Result<BTreeSet<ConversationId>> {
        let mut changers = BTreeSet::new();
        for path in commit.paths.iter().take(MAX_PATHS) {
            changers.extend(self.ledger.store.changers_of(path, since)?);
        }
        Ok(changers)
    }

    /// An amend, or a squash in a rebase, keeps the first commit's author time. Files that the `known`
    /// do not account for came from a turn between then and the rewrite, if no other commit has taken
    /// that change. In their own files, a later change is more often a mended conflict.
    fn folded_in(&mut self, commit: &Commit, known: &[Link]) -> Result<Vec<Link>> {
        let rewritten_after = commit.committed.0.saturating_sub(commit.authored.0);
        if known.is_empty() || !(1..=SQUASHED_WITHIN).contains(&rewritten_after) {
            return Ok(Vec::new());
        }
        let explained = paths_of(known);
        let mut changes = Vec::new();
        for id in self.changers_of(commit, commit.authored)? {
            let work = self.work(id)?;
            let Some(exchange) = work.exchange_at(end_of_second(commit.committed)) else {
                continue;
            };
            let mut files = shared_files(&work, exchange, commit);
            files.retain(|(path, exchange)| {
                work.start_of(*exchange) > end_of_second(commit.authored)
                    && !explained.contains(path)
            });
            if !files.is_empty() {
                changes.push((work, files));
            }
        }
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let project = &self.ledger.workspace.project;
        let mut others = project.commits_since(commit.authored, &commit.paths)?;
        // A change may have lain in a stash during the rebase.
        others.retain(|it| it.authored.0.saturating_sub(commit.committed.0) <= GAP_WITH_MOST);
        let mut links = Vec::new();
        for (work, mut files) in changes {
            files.retain(|(path, exchange)| {
                let changed = work.start_of(*exchange);
                let takes =
                    |it: &Commit| end_of_second(it.authored) >= changed && it.paths.contains(path);
                !others.iter().any(takes)
            });
            if let Some(exchange) = files.iter().map(|(_, exchange)| *exchange).max() {
                let evidence = format!(
                    "The commit was rewritten later; {}, and no other commit has those changes.",
                    describe_files(files.len(), commit)
                );
                links.push(Link {
                    work,
                    exchange,
                    files,
                    evidence,
                    merit: 0.0,
                });
            }
        }
        Ok(links)
    }

    /// Those whose changes lie mostly in this commit and in none before it. Together with the `known`
    /// they have to account for most of its files.
    fn squashed(
        &mut self,
        commit: &Commit,
        known: &[Link],
        asked: &mut Asked,
    ) -> Result<Vec<Link>> {
        let oldest = Time(commit.authored.0.saturating_sub(SQUASHED_WITHIN));
        let mut changers = self.changers_of(commit, oldest)?;
        changers.retain(|id| known.iter().all(|link| link.work.conversation.id != *id));
        let mut links = Vec::new();
        for id in changers {
            let work = self.work(id)?;
            let Some(exchange) = work.exchange_at(end_of_second(commit.authored)) else {
                continue;
            };
            let is_mostly_in =
                |files: &[_]| files.len() as f64 >= MOST * work.files(exchange).len().max(1) as f64;
            let mut files = shared_files(&work, exchange, commit);
            files.retain(|(_, exchange)| work.start_of(*exchange) >= oldest);
            if is_mostly_in(&files) {
                asked.keep_uncommitted(&mut files, &work)?;
            }
            if is_mostly_in(&files) {
                let evidence = format!(
                    "Only the files link them: {}, and no commit before this one has those changes.",
                    describe_files(files.len(), commit)
                );
                let last = files
                    .iter()
                    .map(|(_, exchange)| work.start_of(*exchange))
                    .max();
                links.push(Link {
                    merit: last.unwrap_or_default().0 as f64,
                    work,
                    exchange,
                    files,
                    evidence,
                });
            }
        }
        let explained = paths_of(known.iter().chain(&links));
        if (explained.len() as f64) < MOST * commit.paths.len() as f64 {
            return Ok(Vec::new());
        }
        links.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        Ok(links)
    }
}

impl Link {
    /// The exchange that last changed `path`, or else most of the commit's files, or else made it.
    pub fn exchange_for(&self, path: Option<&str>) -> u32 {
        let of_path = self
            .files
            .iter()
            .find(|(own, _)| Some(own.as_str()) == path);
        let weight = |exchange: &u32| {
            (
                self.files.iter().filter(|(_, own)| own == exchange).count(),
                *exchange,
            )
        };
        let of_most = || {
            self.files
                .iter()
                .take(MAX_PATHS)
                .map(|(_, exchange)| *exchange)
                .max_by_key(weight)
        };
        of_path
            .map(|(_, exchange)| *exchange)
            .or_else(of_most)
            .unwrap_or(self.exchange)
    }
}
