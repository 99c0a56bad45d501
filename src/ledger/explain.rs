//! The account of one card: where it came from, and what brings it to the agent.

use serde::Serialize;

use super::compose::has_faded;
use super::stats::Accounts;
use super::{ContextLedger, Cue};
use crate::card::{Card, CardId, Kind, Scope, State};
use crate::error::Result;
use crate::project::Project;
use crate::project::ref_resolver::{RefResolver, Standing};
use crate::rank::score::{Features, Terms};
use crate::store::{Conversation, HistoryEntry};

/// A reason names this many files at most.
const NAMED_FILES: usize = 3;

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub card: Card,
    /// With recency counted back from the present turn.
    pub score: f64,
    pub score_terms: Terms,
    pub hot: bool,
    pub reason: String,
    /// Those that it is tied to, the closest first.
    pub files: Vec<String>,
    pub history: Vec<HistoryEntry>,
}

impl Accounts<'_> {
    /// The account of a card, against the digest of `conversation`, or of a new one in its agent.
    /// `home` is the ledger that holds the card.
    pub fn explain(
        &self,
        home: &ContextLedger,
        id: CardId,
        conversation: Option<&Conversation>,
        is_new: bool,
    ) -> Result<Explanation> {
        let card = home.store.card(id)?;
        let project = &self.ledger.workspace.project;
        let weights = &self.ledger.workspace.settings.weights;
        let budget = self.ledger.workspace.settings.budget;
        let digest = if is_new {
            self.ledger
                .composer()
                .opening_digest(conversation, budget)?
        } else {
            self.ledger.composer().digest_of(conversation, budget)?
        };
        let conversation = if is_new { None } else { conversation };
        let cue = conversation.and_then(|own| own.state.given.cue_of(id));
        let is_shown = conversation.is_some_and(|own| own.state.window.shown.contains(&id));
        let hot = digest.holds(id) || is_shown && cue.is_some() && card.state == State::Live;
        let files: Vec<_> = home
            .store
            .ties_of(id)?
            .into_iter()
            .map(|tie| tie.path)
            .collect();
        let is_cited = match conversation {
            Some(own) => self.ledger.composer().refs_of(own)?.contains(&id),
            None => false,
        };
        let turn = home.clock().turn_at(self.ledger.now())?;
        let session = conversation.map(|own| own.session.as_str());
        let is_here =
            id.is_global() || card.scope == Scope::of(card.kind, &project.worktree, session);
        let reason = match card.state {
            State::Done | State::Retired | State::Superseded => "only live cards reach a digest",
            _ if hot => what_brought(&card, cue, project),
            _ if card.pinned => {
                "it is pinned, but the budget has no room for it (pins_over_budget)"
            }
            _ if !is_here && card.kind == Kind::Request => {
                "it is a request of another conversation"
            }
            _ if !is_here => "it belongs to another worktree",
            _ if RefResolver::new(project).standing(&card.text, &card.anchor) == Standing::Gone => {
                "its file is gone"
            }
            _ if card.kind == Kind::FileRef && !is_cited && !card.is_marked => {
                "it is a ref that another conversation cited"
            }
            _ if has_faded(&card, turn) => "the assistant said it long ago, so it has faded",
            _ if card.is_marked => "nothing in this work has called for it",
            _ => "other cards fill the budget before it",
        };
        let mut reason = reason.to_owned();
        let may_come = self.ledger.workspace.settings.recall && !id.is_global();
        if !hot && may_come && self.ledger.card_finder().is_in_force(&card) {
            reason.push_str(". It comes with a prompt that shares its rarer words");
            if !files.is_empty() {
                reason.push_str(&format!(", or when the agent opens {}", listed(&files)));
            }
        }
        let features = Features {
            turn: card.turn - turn,
            ..Features::of(&card)
        };
        let score = features.score(weights);
        let score_terms = features.terms(weights);
        Ok(Explanation {
            history: home.store.history_of(id, card.kind)?,
            card,
            score,
            score_terms,
            hot,
            reason,
            files,
        })
    }
}

/// For a card that the digest holds, or that the conversation was given.
fn what_brought(card: &Card, cue: Option<Cue>, project: &Project) -> &'static str {
    let branch = card.source.branch.as_deref();
    let is_of_side_branch =
        branch.is_some_and(Project::is_side_branch) && branch == project.branch().as_deref();
    match (cue, card.kind) {
        _ if card.pinned => "it is pinned, and pins claim the budget first",
        (_, Kind::Request) => "it is a request of the conversation that the digest carries",
        (Some(Cue::Prompt), _) => "a prompt of this conversation shared its rarer words",
        (Some(Cue::File), _) => "the agent read or changed a file that it is tied to",
        (Some(Cue::OlderCard), _) => "it may replace an older card that the agent was given",
        (Some(Cue::NewerCard), _) => "this conversation marked a card that may replace it",
        (Some(Cue::Marked), _) => "this conversation marked it",
        _ if !card.is_marked => "this conversation cited it",
        _ if card.is_persons() => "it is your own, and your cards come after the pins",
        (_, Kind::Constraint) => "it is a constraint, and every conversation starts with those",
        (_, Kind::Task) if is_of_side_branch => "it is an open task of this branch",
        _ => "its score is among the best, or it may replace a card in the digest",
    }
}

fn listed(files: &[String]) -> String {
    let (named, rest) = files.split_at(files.len().min(NAMED_FILES));
    match rest.len() {
        0 => named.join(" or "),
        more => format!("{} or one of {more} more", named.join(", ")),
    }
}

impl Explanation {
    /// The account in words, without the card's text.
    pub fn lines(&self) -> Vec<String> {
        let Card {
            author,
            state,
            pinned,
            trusted,
            source,
            ..
        } = &self.card;
        let place = match source.host.as_ref().zip(source.conversation.as_ref()) {
            Some((host, id)) => format!("in {host} conversation {id}"),
            None => "outside any conversation".into(),
        };
        let branch = source
            .branch
            .as_ref()
            .map(|branch| format!(", on branch {branch}"))
            .unwrap_or_default();
        let Terms {
            recency,
            repeats,
            kind,
            author: by,
            size,
        } = self.score_terms;
        let mut lines = vec![
            format!(
                "Said by {author} at {}, {place}{branch}.",
                source.time.minute()
            ),
            format!(
                "It is {state}{}{}.",
                if *pinned { ", pinned" } else { "" },
                if *trusted { "" } else { ", untrusted" }
            ),
            format!(
                "{}: {}.",
                if self.hot { "Hot" } else { "Cold" },
                self.reason
            ),
            format!(
                "Score {:.2}: recency {recency:.2}, repeats {repeats:.2}, kind {kind:.2}, author \
                 {by:.2}, size {size:.2}.",
                self.score
            ),
        ];
        if self.hot && !self.files.is_empty() {
            lines.push(format!(
                "It comes when the agent opens {}.",
                listed(&self.files)
            ));
        }
        lines.extend(
            self.card
                .anchor
                .cited_in
                .iter()
                .map(|sentence| format!("Cited in: {sentence}")),
        );
        lines.extend(self.history.iter().map(|entry| {
            let by_card = entry
                .replaced_by
                .map(|id| format!(", with {id}"))
                .unwrap_or_default();
            format!(
                "{} {} ({}{by_card})",
                entry.time.minute(),
                entry.change.name().replace('_', " "),
                entry.by
            )
        }));
        lines
    }
}
