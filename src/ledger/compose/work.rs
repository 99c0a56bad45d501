//! Where a conversation's work stands: its requests, its refs, its plan and its last choices.

use super::Composer;
use crate::card::{Author, Card, CardId, Kind, Scope};
use crate::digest::{Choice, Earlier, Plan};
use crate::error::Result;
use crate::harvest;
use crate::ledger::conversation::Lineage;
use crate::store::Conversation;
use crate::time::Time;

/// No digest holds more requests than this, so no more are read.
const OLDEST_REQUESTS: usize = 40;
const NEWEST_REQUESTS: usize = 100;
/// A conversation's refs are looked for among this many of its last events.
const LAST_EVENTS: usize = 200;
/// Of the files that a conversation which was taken over changed last.
const LISTED_FILES: usize = 40;
const FILES_A_LINE: usize = 8;
/// A choice is looked for among this many last prompts.
const LAST_PROMPTS: usize = 3;
/// A plan opens a conversation, or is looked for among so many of its last messages.
const PLAN_WITHIN: u64 = 100;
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

impl Composer<'_> {
    /// Oldest first, with those that were added by hand in the worktree.
    pub(super) fn requests_of(&self, lineage: &Lineage, worktree: &str) -> Result<Vec<Card>> {
        let own = lineage
            .iter()
            .rev()
            .map(|(conversation, until)| (Some(conversation.session.as_str()), *until));
        let mut requests = Vec::new();
        for (session, until) in [(None, Time(i64::MAX))].into_iter().chain(own) {
            requests.extend(self.ledger.store.requests(
                &Scope::of(Kind::Request, worktree, session),
                until,
                OLDEST_REQUESTS,
                NEWEST_REQUESTS,
            )?);
        }
        // A hook erases only a slice of what has expired.
        let oldest = self.ledger.oldest_kept();
        requests.retain(|it| {
            Some(it.last_said) >= oldest || it.pinned || it.source.conversation.is_none()
        });
        requests.sort_by_key(|request| request.last_said);
        Ok(requests)
    }

    /// The refs that a conversation has cited, the newest last.
    pub fn refs_of(&self, conversation: &Conversation) -> Result<Vec<CardId>> {
        self.ledger
            .store
            .refs_cited_in(conversation.id, LAST_EVENTS)
    }

    /// What a digest says of the conversation that was taken over.
    pub(super) fn takeover_lines(&self, other: &Conversation) -> Result<Vec<String>> {
        let store = &self.ledger.store;
        let (title, time) = (other.host().profile().title, other.active_at.date());
        let ending = crate::host::Ending::describe(other.ending(self.ledger.now()));
        let mut lines = vec![format!(
            "This one continues {}, of {title} on {time}. Its last turn {ending}.",
            other.id
        )];
        let files = store.changed_before(other.id, u32::MAX, LISTED_FILES + 1)?;
        let (listed, more) = files.split_at(files.len().min(LISTED_FILES));
        for some in listed.chunks(FILES_A_LINE) {
            lines.push(format!("It changed: {}", some.join(", ")));
        }
        lines.extend(
            more.first()
                .map(|_| "It changed more files before those.".into()),
        );
        Ok(lines)
    }

    /// The last conversation on a side branch. On a trunk, that one is most often another job.
    pub(super) fn last_on_branch(
        &self,
        branch: &str,
        own: Option<&Conversation>,
    ) -> Result<Option<Earlier>> {
        let store = &self.ledger.store;
        let Some(last) = store.last_conversation(branch, own.map(|own| own.id))? else {
            return Ok(None);
        };
        if Some(last.active_at) < self.ledger.oldest_kept() {
            return Ok(None);
        }
        Ok(Some(Earlier {
            id: last.id.to_string(),
            time: last.active_at,
            title: self.ledger.archive().quotable_title(&last)?,
        }))
    }

    pub(super) fn plan_of(&self, lineage: &Lineage) -> Result<Option<Plan>> {
        for (conversation, _) in lineage {
            if let Some(message) = self.ledger.store.last_plan(conversation.id, PLAN_WITHIN)? {
                return Ok(Some(Plan {
                    id: message.id.to_string(),
                    text: message.text,
                }));
            }
        }
        Ok(None)
    }

    /// Last prompts that mean nothing without the reply before them, oldest first.
    pub(super) fn choices_of(&self, conversation: &Conversation) -> Result<Vec<Choice>> {
        let mut choices = Vec::new();
        let prompts = self.ledger.store.last_messages(
            conversation.id,
            Author::User,
            u64::MAX >> 1,
            LAST_PROMPTS,
        )?;
        for (age, prompt) in prompts.into_iter().enumerate() {
            let is_assent = age == 0
                && !conversation.state.intake.is_answered
                && harvest::is_bare_assent(&prompt.text);
            if (is_assent || picks_an_option(&prompt.text))
                && let Some(reply) = self
                    .ledger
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

/// A plan's request holds its opening too. Its title says enough beside the plan.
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
