//! What the screen holds, and how it is filled from the ledger.

use super::actions::Undo;
use crate::card::{Card, CardId, State};
use std::collections::HashMap;

use crate::error::Result;
use crate::ledger::Conversation;
use crate::ledger::blame::{Quote, Turn};
use crate::ledger::{
    ContextLedger, Filter, Hit, Match, Matter, MessageFilter, Patience, Shown, Stats, Subject,
};

const LISTED_CARDS: usize = 100;
const LISTED_HITS: usize = 20;
/// The archive is asked from this many characters on.
const SHORTEST_QUESTION: usize = 3;

pub enum Row {
    Card(Box<Card>),
    Hit(Hit),
    /// Behind the file that was asked for.
    Turn(Box<Turn>),
    /// With its cards.
    Matter(Box<Matter>, Vec<Card>),
}

impl Row {
    pub fn subject(&self) -> Option<Subject> {
        match self {
            Self::Card(card) => Some(Subject::Card(card.id)),
            Self::Hit(hit) => Some(Subject::Message(hit.id)),
            Self::Turn(turn) => Some(Subject::Message(
                turn.reply.as_ref().or(turn.request.as_ref())?.id,
            )),
            Self::Matter(..) => None,
        }
    }
}

/// What a key does.
pub enum Mode {
    Searching,
    Choosing,
    /// The rows are what needs a decision.
    Reviewing,
    Editing {
        card: CardId,
        text: String,
        cursor: usize,
    },
    /// It waits for a yes. The sentence says what would go.
    Forgetting(String),
    /// Which of the person's lines is to become a card.
    Picking {
        lines: Vec<String>,
        place: usize,
    },
}

pub struct Screen {
    pub ledger: ContextLedger,
    pub mode: Mode,
    pub query: String,
    /// The query that the rows answer.
    answered: Option<String>,
    pub rows: Vec<Row>,
    pub place: usize,
    /// What surrounds the chosen row, and the lines of it that are scrolled away.
    pub shown: Shown,
    shown_for: Option<Subject>,
    /// The files and commits of the conversations that were shown, by their ids.
    pub work: HashMap<String, Vec<String>>,
    pub scroll: u16,
    /// Of the digest that a new conversation would get.
    pub stats: Stats,
    pub hot: Vec<CardId>,
    pub undos: Vec<Undo>,
    /// The outcome of the last key.
    pub notice: String,
    pub has_ended: bool,
}

impl Screen {
    pub fn new(ledger: ContextLedger, query: String) -> Result<Self> {
        let (stats, hot) = weigh(&ledger)?;
        Ok(Self {
            ledger,
            mode: Mode::Searching,
            query,
            answered: None,
            rows: Vec::new(),
            place: 0,
            shown: Shown::default(),
            shown_for: None,
            work: HashMap::new(),
            scroll: 0,
            stats,
            hot,
            undos: Vec::new(),
            notice: String::new(),
            has_ended: false,
        })
    }

    /// A failure is shown, and the screen goes on.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = work(self) {
            self.notice = format!("{}.", crate::text::capitalised(&error.to_string()));
        }
    }

    pub fn row(&self) -> Option<&Row> {
        self.rows.get(self.place)
    }

    /// Runs `work` on the ledger that holds a card.
    pub fn with_home<T>(
        &self,
        id: CardId,
        work: impl FnOnce(&ContextLedger) -> Result<T>,
    ) -> Result<T> {
        if id.is_global() {
            work(&ContextLedger::open_to_look(
                &self.ledger.workspace.global()?,
                Patience::Command,
            )?)
        } else {
            work(&self.ledger)
        }
    }

    /// Brings the rows up to the query, and the exchange up to the chosen row.
    pub fn catch_up(&mut self) -> Result<()> {
        if self.answered.as_ref() != Some(&self.query) {
            self.answered = Some(self.query.clone());
            self.place = 0;
            self.rows = self.search()?;
        }
        let subject = self.row().and_then(Row::subject);
        if subject != self.shown_for {
            self.shown_for.clone_from(&subject);
            self.scroll = 0;
            self.shown = Shown::default();
            self.shown = match &subject {
                Some(card @ Subject::Card(id)) => {
                    self.with_home(*id, |home| home.archive().show(card, None))?
                }
                Some(message) => self.ledger.archive().show(message, None)?,
                None => Shown::default(),
            };
        }
        Ok(())
    }

    /// It starts git, so it waits until no key does. Returns whether there is more to show.
    pub fn look_up_work(&mut self) -> Result<bool> {
        let is_new = |it: &&Conversation| !self.work.contains_key(&it.session);
        let Some(conversation) = self.shown.conversation.as_ref().filter(is_new) else {
            return Ok(false);
        };
        let details = self.work.entry(conversation.session.clone()).or_default();
        let mut summary = [self.ledger.blamer().summary(conversation)?];
        self.ledger.blamer().add_commits(&mut summary)?;
        *details = summary[0].details();
        Ok(!details.is_empty())
    }

    /// The turns behind a file or one of its lines, if the query names one that is there.
    fn turns_behind(&self, query: &str) -> Vec<Row> {
        let project = &self.ledger.workspace.project;
        let path = query.rsplit_once(':').map_or(query, |(path, _)| path);
        let is_file = [&project.folder, &project.root]
            .iter()
            .any(|it| it.join(path).is_file());
        let blame = is_file
            .then(|| self.ledger.blamer().blame(query).ok())
            .flatten();
        let turns = blame.into_iter().flat_map(|blame| blame.turns);
        turns.map(|turn| Row::Turn(turn.into())).collect()
    }

    pub fn begin_review(&mut self) -> Result<()> {
        let mut rows = Vec::new();
        for matter in self.ledger.upkeep().review()? {
            let cards = matter
                .cards
                .iter()
                .map(|&id| self.ledger.catalog().card(id));
            let cards = cards.collect::<Result<_>>()?;
            rows.push(Row::Matter(matter.into(), cards));
        }
        self.rows = rows;
        self.place = 0;
        self.mode = Mode::Reviewing;
        Ok(())
    }

    pub fn end_review(&mut self) {
        self.mode = Mode::Choosing;
        self.answered = None;
    }

    fn search(&self) -> Result<Vec<Row>> {
        let query = self.query.trim();
        let cards = match query.parse() {
            _ if query.is_empty() => self.ledger.catalog().foremost(LISTED_CARDS)?,
            Ok(id) if query.starts_with(['#', 'g']) => {
                Vec::from_iter(self.with_home(id, |home| home.catalog().card(id)).ok())
            }
            _ => self.ledger.card_finder().search(
                query,
                Match::AsTyped,
                &Filter::LIVE,
                LISTED_CARDS,
            )?,
        };
        let mut rows = self.turns_behind(query);
        rows.extend(cards.into_iter().map(|card| Row::Card(card.into())));
        if query.len() >= SHORTEST_QUESTION {
            let hits =
                self.ledger
                    .archive()
                    .recall(query, &MessageFilter::default(), LISTED_HITS)?;
            rows.extend(hits.into_iter().map(Row::Hit));
        }
        Ok(rows)
    }

    /// After a change. The rows stay in their places, so that a closed card is still in sight.
    pub fn note_change(&mut self, notice: String) -> Result<()> {
        self.notice = notice;
        for mut row in std::mem::take(&mut self.rows) {
            let is_kept = match &mut row {
                Row::Card(card) => {
                    match self.with_home(card.id, |home| home.catalog().card(card.id)) {
                        Ok(new) => {
                            **card = new;
                            true
                        }
                        Err(_) => false,
                    }
                }
                Row::Hit(hit) => self.ledger.archive().message(hit.id).is_ok(),
                Row::Turn(turn) => {
                    let is_whole = |it: &Quote| {
                        self.ledger
                            .archive()
                            .message(it.id)
                            .is_ok_and(|now| now.text == it.text)
                    };
                    turn.request.iter().chain(&turn.reply).all(is_whole)
                }
                Row::Matter(matter, _) => {
                    let is_live = |&id| {
                        self.ledger
                            .catalog()
                            .card(id)
                            .is_ok_and(|it| it.state == State::Live)
                    };
                    matter.cards.iter().all(is_live)
                }
            };
            if is_kept {
                self.rows.push(row);
            }
        }
        self.place = self.place.min(self.rows.len().saturating_sub(1));
        self.work.clear();
        self.shown_for = None;
        self.shown = Shown::default();
        self.ledger.composer().refresh_digest_file(None)?;
        (self.stats, self.hot) = weigh(&self.ledger)?;
        Ok(())
    }
}

fn weigh(ledger: &ContextLedger) -> Result<(Stats, Vec<CardId>)> {
    let digest = ledger.composer().plain_digest_of(None)?;
    Ok((
        ledger.accounts().stats(&digest, None)?,
        digest.hot.iter().map(|card| card.id).collect(),
    ))
}
