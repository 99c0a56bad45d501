//! Forgetting: first a plan of what goes, which the person can read, and then the erasing.

mod plan;

use std::path::Path;

pub use plan::{Forgettable, Plan};

use super::ContextLedger;
use crate::card::Card;
use crate::error::Result;
use crate::files;
use crate::project::digest_file::DigestFile;
use crate::project::forgotten::Forgotten;
use crate::store::{Conversation, Filter};

const MAX_HANDOFF_BYTES: u64 = 1 << 20;

impl ContextLedger {
    /// What [`Self::forget`] would do. It first takes in what the transcripts still hold, so that
    /// nothing of it comes later.
    pub(crate) fn plan_to_forget(&self, target: &Forgettable) -> Result<Plan> {
        self.catch_up_on_recent(None)?;
        self.complete_archive()?;
        let _view = self.store.begin_reading()?;
        self.plan(target)
    }

    /// Erases from the database, its indexes and its free pages, and from the files that quote it.
    /// Returns what it did, and a sentence for each file that is out of reach.
    pub(crate) fn forget(&self, target: &Forgettable) -> Result<(Plan, Vec<String>)> {
        let transaction = self.store.begin()?;
        let plan = match target {
            Forgettable::Cards(ids) => {
                let mut all = Plan::default();
                for &id in ids {
                    all.absorb(self.erase(&Forgettable::Subject(super::Subject::Card(id)))?);
                }
                all
            }
            one => self.erase(one)?,
        };
        self.store.compact_indexes()?;
        transaction.commit()?;
        let out_of_reach = self.erase_files(&plan)?;
        self.store.vacuum()?;
        Ok((plan, out_of_reach))
    }

    fn erase(&self, target: &Forgettable) -> Result<Plan> {
        let plan = self.plan(target)?;
        Forgotten::record(
            &self.workspace.project,
            plan.items.iter().map(|&item| (item, self.now())),
        )?;
        self.erase_rows(&plan)?;
        self.erase_quotations(&plan)?;
        Ok(plan)
    }

    fn erase_rows(&self, plan: &Plan) -> Result<()> {
        for card in &plan.cards {
            // The cards of a conversation may well be said again in another.
            if plan.conversation.is_none() {
                self.store.mark_forgotten(card.id)?;
            }
            self.store.delete_card(card)?;
        }
        for (card, text) in &plan.cut_cards {
            self.store.rewrite_card(card, text)?;
        }
        for message in &plan.messages {
            self.store.delete_message(message)?;
        }
        for (message, text) in &plan.cut_messages {
            self.store.rewrite_message(message, text)?;
        }
        for handoff in &plan.cut_handoffs {
            self.store.rewrite_handoff(handoff)?;
        }
        if let Some(conversation) = &plan.conversation {
            self.store.delete_handoffs_of(conversation.id)?;
        }
        Ok(())
    }

    /// The pieces of messages that are kept elsewhere: a ref's sentence, and a conversation's last
    /// reply and queued prompts.
    fn erase_quotations(&self, plan: &Plan) -> Result<()> {
        let refs = Filter {
            kind: Some(crate::card::Kind::FileRef),
            ..Filter::default()
        };
        for mut card in self.store.cards(&refs)? {
            if card
                .anchor
                .cited_in
                .as_deref()
                .is_some_and(|sentence| plan.quotes(sentence) || plan.ends_exchange_of(&card))
            {
                card.anchor.cited_in = None;
                self.store.update_card(&card)?;
                self.store.reindex_card(&card)?;
            }
        }
        for old in self.store.recent_conversations(u32::MAX)? {
            let new = plan.without_quotations(old.clone());
            if new != old {
                self.store.update_conversation(&new)?;
            }
        }
        Ok(())
    }

    fn erase_files(&self, plan: &Plan) -> Result<Vec<String>> {
        let project = &self.workspace.project;
        // The report quotes every card.
        files::remove(&project.report_path())?;
        let mut out_of_reach = Vec::new();
        let mut reached = Vec::new();
        for root in project.worktree_roots() {
            let Some(worktree) = self.workspace.project_at(&root) else {
                continue;
            };
            let copy = DigestFile::of(&worktree);
            if let Err(error) = copy.empty() {
                out_of_reach.push(format!("A copy of the digest may still hold it: {error}."));
            } else if let Some(path) = copy.disowned() {
                out_of_reach.push(format!(
                    "{} may still hold it. Something else has changed that \
                    file, so remove it yourself.",
                    path.display()
                ));
            }
            let handoff = root.join(&self.workspace.settings.handoff_path);
            if holds_any(&handoff, plan) {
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
                    "The worktree {name:?} is not where git has it, so its \
                    .context/digest.md may still hold it."
                ));
            }
        }
        Ok(out_of_reach)
    }
}

fn holds_any(path: &Path, plan: &Plan) -> bool {
    let Ok(Some(content)) = files::read_text(path, MAX_HANDOFF_BYTES) else {
        return false;
    };
    plan.words
        .as_ref()
        .is_some_and(|words| content.contains(words))
}

impl Plan {
    /// Whether a piece of some message holds what goes.
    fn quotes(&self, piece: &str) -> bool {
        let piece = piece.trim_end_matches(crate::text::CUT_MARK);
        let is_lost = |old: &str, new: &str| old.contains(piece) && !new.contains(piece);
        self.text.as_ref().is_some_and(|text| piece.contains(text))
            || self
                .messages
                .iter()
                .any(|message| is_lost(&message.text, ""))
            || self
                .cut_messages
                .iter()
                .any(|(message, text)| is_lost(&message.text, text))
    }

    /// Whether a card was said in an exchange or a conversation that goes.
    fn ends_exchange_of(&self, card: &Card) -> bool {
        let session = card.source.conversation.as_deref().unwrap_or_default();
        self.conversation
            .as_ref()
            .is_some_and(|gone| gone.session == session)
            || self.ends_exchange(session, card.exchange)
    }

    fn ends_exchange(&self, session: &str, exchange: u32) -> bool {
        self.exchange
            .as_ref()
            .is_some_and(|(gone, number)| gone == session && *number == exchange)
    }

    fn without_quotations(&self, mut conversation: Conversation) -> Conversation {
        let is_gone = self
            .conversation
            .as_ref()
            .is_some_and(|gone| gone.id == conversation.id);
        let is_running =
            self.ends_exchange(&conversation.session, conversation.state.activity.recorded);
        // The last reply is kept without its markers, so only its lines are as they were said.
        let mut lines = conversation
            .last_reply
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let is_touched = self
            .messages
            .iter()
            .chain(self.cut_messages.iter().map(|(message, _)| message))
            .any(|message| message.conversation == conversation.id);
        let holds_words = self
            .words
            .as_ref()
            .is_some_and(|words| conversation.last_reply.contains(words));
        if is_gone || is_running || holds_words || is_touched && lines.any(|line| self.quotes(line))
        {
            conversation.last_reply.clear();
        }
        conversation.state.archive.withholds_replies |= is_running;
        let in_json = self
            .words
            .as_ref()
            .map(|words| serde_json::json!(words).to_string());
        let in_json = in_json.as_ref().map(|quoted| &quoted[1..quoted.len() - 1]);
        if in_json.is_some_and(|words| conversation.reader.contains(words))
            || is_gone && conversation.state.has_ended
        {
            conversation.reader.clear();
        }
        let activity = &mut conversation.state.activity;
        if is_gone
            || self
                .text
                .as_ref()
                .is_some_and(|text| activity.files().iter().any(|file| file.path.contains(text)))
        {
            activity.empty_window();
        }
        conversation
    }
}
