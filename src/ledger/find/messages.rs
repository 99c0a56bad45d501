//! Finds the messages that answer a question. `recall`, the MCP tool and the hooks all come here.

use std::collections::HashSet;

use super::gather::Gatherer;
use super::{Effort, LookUp, Terms, UNINDEXED_READ};
use crate::card::Author;
use crate::error::Result;
use crate::rank::dates::Period;
use crate::rank::holders::Holders;
use crate::rank::kinship::Kinship;
use crate::rank::literal::Literal;
use crate::rank::passages::{self, Ranker, Scored};
use crate::rank::question::Question;
use crate::store::{MessageFilter, MessageId, Side, Store};
use crate::text;

/// Of the messages that have the words of a literal, the newest so many are read on each side.
const LITERAL_HOLDERS: usize = 1000;

/// What a search has found.
pub struct Ranking {
    /// Of the question, cut to the terms that were scored.
    pub kinship: Kinship,
    /// Best first.
    pub hits: Vec<Scored>,
}

pub fn rank_messages(
    store: &Store,
    question: &Question,
    period: Option<Period>,
    filter: &MessageFilter,
    effort: Effort,
) -> Result<Ranking> {
    let _view = store.begin_reading()?;
    let prompts = store.archive_size(Some(Author::User))?;
    let replies = store.archive_size(Some(Author::Assistant))?;
    let with_replies = effort.sides.contains(&Side::Replied);
    let searched = prompts.messages + if with_replies { replies.messages } else { 0 };
    let Terms { kinship, look_ups } = Terms::look_up(store, question, searched, effort, &[])?;
    let ranker = Ranker {
        rarities: kinship.rarities.clone(),
        prompt_bytes: prompts.bytes as f64 / prompts.messages.max(1) as f64,
        reply_bytes: replies.bytes as f64 / replies.messages.max(1) as f64,
        period,
        is_asked: effort.is_asked,
    };

    let taken = filter
        .narrows()
        .then(|| store.messages_taken(filter))
        .transpose()?;
    let mut holders = Holders::default();
    for (term, LookUp { mut ids, .. }) in look_ups.into_iter().enumerate() {
        if let Some(taken) = &taken {
            ids.retain(|id| taken.binary_search(id).is_ok());
        }
        holders.add(term, &ids);
    }
    let mut candidates = holders.best(&ranker.rarities, effort.candidates);
    let mut weights = Vec::new();
    for literal in &kinship.question.literals {
        let mut holders = 0;
        for &side in effort.sides {
            let mut ids = store.holders_of_all(&literal.stems(), side, LITERAL_HOLDERS)?;
            holders += ids.len();
            ids.retain(|id| {
                taken
                    .as_ref()
                    .is_none_or(|taken| taken.binary_search(id).is_ok())
            });
            if literal.is_demanded || ids.len() < LITERAL_HOLDERS {
                candidates.extend(holding(literal, &ids, effort.candidates / 2, store)?);
            }
        }
        weights.push(passages::literal_weight(
            literal.is_demanded,
            holders as f64,
            searched as f64,
        ));
    }
    let indexed = store.indexed_message()?;
    if effort.is_asked {
        let newest = store.newest_message_id()?.0;
        candidates.extend(indexed.0.max(newest - UNINDEXED_READ) + 1..=newest);
    }
    let mut seen = HashSet::new();
    candidates.retain(|&id| seen.insert(id));
    let gatherer = Gatherer {
        store,
        question: &kinship.question,
        filter,
        effort,
        holders: &holders,
        // What the filter leaves out is no holder, and still lends its words.
        known_until: if taken.is_some() {
            MessageId(0)
        } else {
            indexed
        },
        weights,
    };
    let threads = gatherer.gather(candidates.into_iter().map(MessageId))?;
    let hits = ranker.rank(&threads, &kinship.question);
    Ok(Ranking { kinship, hits })
}

/// Up to `limit` of these messages that hold a literal, those that hold it best first.
fn holding(literal: &Literal, ids: &[i64], limit: usize, store: &Store) -> Result<Vec<i64>> {
    let (mut exact, mut others) = (Vec::new(), Vec::new());
    for &id in ids {
        let text = store
            .message(MessageId(id))?
            .map(|it| it.text)
            .unwrap_or_default();
        match literal.find_in(&text::stems::composed(&text)) {
            Some((1.0, _)) => exact.push(id),
            Some(_) => others.push(id),
            None => {}
        }
        if exact.len() == limit {
            break;
        }
    }
    Ok(exact.into_iter().chain(others).take(limit).collect())
}
