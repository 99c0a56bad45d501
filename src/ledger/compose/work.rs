//! Where a conversation's work stands: its requests, its refs, its plan and its last choices.

use crate::card::{Author, Card, CardId, Kind};
use crate::digest::{Choice, Earlier, Plan};
use crate::error::Result;
use crate::harvest;
use crate::ledger::ContextLedger;
use crate::store::conversation_state::MAX_CITED;
use crate::store::{Conversation, Scope};
use crate::time::Time;

/// No digest holds more requests than this, so no more are read.
const OLDEST_REQUESTS: usize = 40;
const NEWEST_REQUESTS: usize = 100;
/// Copied histories are followed back through this many conversations.
const MAX_ANCESTORS: usize = 7;
/// A choice is looked for among this many last prompts.
const LAST_PROMPTS: usize = 3;
/// A plan opens a conversation, at most after a few messages that the client copied.
const PLAN_WITHIN: u64 = 3;
/// A choice that picks no option is bare assent, which matters only while its turn runs.
const MAX_CHOICE_WORDS: usize = 8;
const PICKING_WORDS: [&str; 14] = [
    "first",
    "second",
    "third",
    "fourth",
    "last",
    "latter",
    "former",
    "both",
    "option",
    "options",
    "one",
    "two",
    "three",
    "recommended",
];

/// A conversation and those whose history it copied, itself first, each with the time up to which
/// it counts.
pub type Lineage = Vec<(Conversation, Time)>;

impl ContextLedger {
    pub(in crate::ledger) fn lineage(&self, conversation: &Conversation) -> Result<Lineage> {
        let mut lineage = vec![(conversation.clone(), Time(i64::MAX))];
        while lineage.len() < MAX_ANCESTORS
            && let Some((id, until)) = lineage.last().and_then(|(last, _)| last.parent)
            && lineage.iter().all(|(known, _)| known.id != id)
            && let Some(ancestor) = self.store.conversation(id)?
        {
            lineage.push((ancestor, until));
        }
        Ok(lineage)
    }

    /// Oldest first, with those that were added by hand in the worktree.
    pub(super) fn requests_of(&self, lineage: &Lineage, worktree: &str) -> Result<Vec<Card>> {
        let own = lineage
            .iter()
            .rev()
            .map(|(conversation, until)| (Some(conversation.id), *until));
        let mut requests = Vec::new();
        for (id, until) in [(None, Time(i64::MAX))].into_iter().chain(own) {
            requests.extend(self.store.requests(
                &Scope::of(Kind::Request, worktree, id),
                until,
                OLDEST_REQUESTS,
                NEWEST_REQUESTS,
            )?);
        }
        requests.sort_by_key(|request| request.last_said);
        Ok(requests)
    }

    /// The newest last.
    pub(super) fn refs_of(&self, lineage: &Lineage) -> Result<Vec<CardId>> {
        let mut cited = Vec::new();
        for (conversation, _) in lineage.iter().rev() {
            match &conversation.state.cited {
                Some(own) => cited.extend(own),
                None => cited.extend(self.refs_first_cited_in(conversation)?),
            }
        }
        Ok(cited)
    }

    /// For a conversation of an earlier release, which kept no list.
    pub(in crate::ledger) fn refs_first_cited_in(
        &self,
        conversation: &Conversation,
    ) -> Result<Vec<CardId>> {
        let scope = Scope::of(Kind::FileRef, &conversation.worktree, None);
        let best = self
            .store
            .ranked(&scope, Kind::FileRef, None, 2 * MAX_CITED)?;
        let own = best
            .iter()
            .rev()
            .filter(|card| card.source.conversation.as_ref() == Some(&conversation.session));
        Ok(own.map(|card| card.id).collect())
    }

    /// The last conversation on this branch, with its first request and its last.
    pub(super) fn last_on_branch(
        &self,
        branch: Option<&str>,
        own: Option<&Conversation>,
    ) -> Result<Option<(Earlier, Vec<Card>)>> {
        let Some(last) = self
            .store
            .last_conversation(branch, own.map(|own| own.id))?
        else {
            return Ok(None);
        };
        let mut requests = self.requests_of(&self.lineage(&last)?, &last.worktree)?;
        if requests.len() > 2 {
            requests.drain(1..requests.len() - 1);
        }
        cut_plans_to_titles(&mut requests);
        // Nothing checks the refs of another job, whose lines have most often moved.
        for request in &mut requests {
            request.text = harvest::without_line_numbers(&request.text);
        }
        Ok(Some((
            Earlier {
                id: last.id.to_string(),
                branch: last.branch,
                last_reply: harvest::without_line_numbers(&last.last_reply),
            },
            requests,
        )))
    }

    pub(super) fn plan_of(&self, lineage: &Lineage) -> Result<Option<Plan>> {
        for (conversation, _) in lineage {
            for id in self
                .store
                .message_ids_around(conversation.id, 0, PLAN_WITHIN)?
                .into_iter()
                .rev()
            {
                if let Some(message) = self.store.message(id)?
                    && message.is_plan
                    && !message.is_rewound
                {
                    return Ok(Some(Plan {
                        id: id.to_string(),
                        text: message.text,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// Last prompts that mean nothing without the reply before them, oldest first.
    pub(super) fn choices_of(&self, conversation: &Conversation) -> Result<Vec<Choice>> {
        let mut choices = Vec::new();
        let prompts =
            self.store
                .last_messages(conversation.id, Author::User, u64::MAX >> 1, LAST_PROMPTS)?;
        for (age, prompt) in prompts.into_iter().enumerate() {
            let is_assent = age == 0
                && !conversation.state.intake.is_answered
                && harvest::is_bare_assent(&prompt.text);
            if (is_assent || picks_an_option(&prompt.text))
                && let Some(reply) = self
                    .store
                    .last_messages(conversation.id, Author::Assistant, prompt.position, 1)?
                    .pop()
            {
                choices.insert(
                    0,
                    Choice {
                        prompt_id: prompt.id.to_string(),
                        prompt: prompt.text,
                        reply_id: reply.id.to_string(),
                        reply: reply.text,
                    },
                );
            }
        }
        Ok(choices)
    }
}

/// A plan's request holds its opening too. Its title says enough beside the plan, or of another
/// job.
pub fn cut_plans_to_titles(requests: &mut [Card]) {
    for request in requests {
        if request.author == Author::Assistant
            && let Some(end) = request.text.find('\n')
        {
            request.text.truncate(end);
        }
    }
}

/// As `do 2`, `B please` and `go with the second one` do.
fn picks_an_option(prompt: &str) -> bool {
    let words: Vec<_> = prompt
        .split(|c: char| !c.is_alphanumeric() && !matches!(c, '\'' | '’'))
        .filter(|word| !word.is_empty())
        .take(MAX_CHOICE_WORDS + 1)
        .collect();
    let is_label = |(place, word): (usize, &&str)| match word.as_bytes() {
        [b'1'..=b'9'] | [b'1'..=b'9', b'0'..=b'9' | b'a'..=b'f'] | [b'b'..=b'f' | b'B'..=b'F'] => {
            true
        }
        // Elsewhere it is the article.
        [b'a' | b'A'] => place + 1 == words.len(),
        _ => PICKING_WORDS.contains(&word.to_lowercase().as_str()),
    };
    words.len() <= MAX_CHOICE_WORDS && words.iter().enumerate().any(is_label)
}

#[cfg(test)]
mod tests {
    use super::picks_an_option;

    #[test]
    fn a_choice_is_short_and_names_an_option() {
        for choice in [
            "do 2",
            "1 and 3",
            "B please",
            "go with A",
            "Let's take the second.",
            "2b",
        ] {
            assert!(picks_an_option(choice), "{choice}");
        }
        for request in [
            "add a test",
            "I'd mend the parser",
            "raise the limit to 2 in all of the other services",
        ] {
            assert!(!picks_an_option(request), "{request}");
        }
    }
}
