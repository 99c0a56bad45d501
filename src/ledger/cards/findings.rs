//! Turns what one message holds into events of cards.

use crate::card::{Anchor, Author, CardId, Kind, State};
use crate::error::{Error, Result};
use crate::event::{CardKey, Change, Event, Saying, What};
use crate::harvest::{Draft, Finding, Target};
use crate::ledger::admit::{Admission, Admitted, Origin};
use crate::project::ref_resolver::RefResolver;
use crate::store::conversation_state::News;
use crate::store::{CardRow, Conversation};

/// One message, as its events name it.
pub struct Speech<'a> {
    pub admission: &'a Admission<'a>,
    pub conversation: &'a Conversation,
    /// `None` if the conversation's worktree is gone.
    pub resolver: Option<&'a RefResolver<'a>>,
    /// Its time, its author and its place.
    pub event: Event,
    /// The ids in it are this ledger's.
    pub knows_ids: bool,
    /// An earlier copy of the message has had its say on these, and the person may have restored
    /// them since.
    pub settled: Vec<CardId>,
}

impl Speech<'_> {
    pub fn take(&self, findings: Vec<Finding>) -> Result<News> {
        let mut news = News::default();
        for finding in findings {
            match finding {
                Finding::Card(draft) => self.take_draft(draft, &mut news)?,
                Finding::Closing(state, target) => {
                    let mut targets = self.targets(&target)?;
                    // `DONE: #2` is as likely to be about an issue as about a card.
                    targets.retain(|card| state != State::Done || card.wording.kind.is_closable());
                    self.close(targets, Change::to(state), None, &mut news)?;
                }
            }
        }
        Ok(news)
    }

    fn take_draft(&self, mut draft: Draft, news: &mut News) -> Result<()> {
        let mut replaced = Vec::new();
        if let Some((target, length)) = &draft.replaces {
            replaced = self.targets(target)?;
            // Words that name no card, as in "(replaces the old job)", are part of the text.
            if matches!(target, Target::Id(_)) || !replaced.is_empty() {
                draft.text = crate::text::head(&draft.text, *length).to_owned();
            }
        }
        let wording = self.conversation.wording(draft.kind, &draft.text);
        let is_marked = draft.kind != Kind::Request && !draft.is_unmarked;
        let what = What::Said(self.saying(draft, is_marked));
        let saying = Event {
            what,
            ..self.event.clone()
        };
        let Some(Admitted { before, card }) = self.admission.say(wording, saying)? else {
            return Ok(());
        };
        // It was only the echo of a closed card.
        if card.life.state != State::Live {
            return Ok(());
        }
        let was_live = before.filter(|before| before.state == State::Live);
        match was_live {
            _ if !is_marked => {}
            Some(before) if before.pinned == card.life.pinned => {}
            _ if card.life.pinned => news.pinned.push(card.id),
            _ => news.saved.push(card.id),
        }
        replaced.retain(|old| old.id != card.id);
        self.close(replaced, Change::Superseded, Some(card.wording.key()), news)
    }

    /// A prompt that a program sent only may be the person's.
    fn is_piped(&self) -> bool {
        self.conversation.state.headless && self.event.by == Author::User
    }

    fn saying(&self, draft: Draft, is_marked: bool) -> Saying {
        let anchor = match self.resolver {
            // Today's line says nothing about what an old conversation cited.
            Some(resolver) if draft.kind == Kind::FileRef => {
                resolver.anchor(&draft.text, self.admission.origin == Origin::Present)
            }
            _ => Anchor::default(),
        };
        let is_persons = self.event.by == Author::User && !self.is_piped();
        Saying {
            is_marked,
            pins: is_persons && draft.kind == Kind::Constraint,
            is_piped: is_marked && self.is_piped(),
            uncut: None,
            branch: self.conversation.branch.clone(),
            anchor: Anchor {
                cited_in: draft.cited_in,
                ..anchor
            },
        }
    }

    /// The cards that a closing names, in any state.
    fn targets(&self, target: &Target) -> Result<Vec<CardRow>> {
        let store = &self.admission.ledger.store;
        let mut found = Vec::new();
        match target {
            Target::Id(_) if !self.knows_ids => {}
            Target::Id(id) => match store.card_row(*id) {
                Err(Error::NoCard(_)) => {}
                card => found.push(card?),
            },
            Target::Text(text) => {
                let mut spellings = vec![text.as_str(), text.trim_matches(['"', '`', '“', '”'])];
                spellings.dedup();
                for text in spellings {
                    for &kind in Kind::ALL {
                        found.extend(
                            store.card_row_by_key(self.conversation.wording(kind, text).key())?,
                        );
                    }
                }
            }
        }
        Ok(found)
    }

    fn close(
        &self,
        cards: Vec<CardRow>,
        change: Change,
        other: Option<CardKey>,
        news: &mut News,
    ) -> Result<()> {
        for card in cards {
            if card.life.state != State::Live || self.settled.contains(&card.id) {
                continue;
            }
            let is_persons = card.life.author == Author::User && !card.life.is_piped;
            if self.is_piped() && (is_persons || card.life.pinned) {
                news.refused.push(card.id);
                continue;
            }
            let closing = Event {
                other,
                what: What::Asked(change),
                ..self.event.clone()
            };
            let after = self.admission.change(card, closing)?.card;
            match after.life.state {
                State::Live => news.refused.push(after.id),
                _ => news.closed.push(after.id),
            }
        }
        Ok(())
    }
}
