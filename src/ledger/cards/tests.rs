//! The life cycle of a card, on a database in memory.

use super::findings::Closings;
use super::life_cycle::{Attribution, CardWriter, Era};
use crate::card::{Author, Card, CardId, State};
use crate::config::{Settings, Weights};
use crate::harvest;
use crate::host::TrustedText;
use crate::store::{Change, Conversation, ConversationId, Store};
use crate::time::{DAY, MINUTE, Time};

use Author::{Assistant, User};

struct Bench {
    store: Store,
    weights: Weights,
    conversation: ConversationId,
    now: Time,
}

impl Bench {
    fn new() -> Self {
        let store = Store::in_memory().unwrap();
        let mut conversation = Conversation::default();
        store.insert_conversation(&mut conversation).unwrap();
        Self {
            store,
            weights: Settings::default().weights,
            conversation: conversation.id,
            now: Time(DAY),
        }
    }

    fn writer(&self) -> CardWriter<'_> {
        CardWriter {
            store: &self.store,
            weights: &self.weights,
            now: self.now,
        }
    }

    fn by(&self, author: Author) -> Attribution {
        Attribution {
            author,
            time: self.now,
            turn: 0,
            worktree: String::new(),
            conversation: Some(self.conversation),
            exchange: 0,
            message: None,
            branch: None,
            era: Era::Present,
            is_marker: true,
        }
    }

    fn say(&mut self, author: Author, text: &str) -> Closings {
        self.now.0 += MINUTE;
        self.say_as(&self.by(author), text)
    }

    fn say_as(&self, attribution: &Attribution, text: &str) -> Closings {
        let found = harvest::harvest(&TrustedText::assumed(attribution.author, text));
        self.writer().apply(found, attribution, None, &[]).unwrap()
    }

    fn card(&self, id: i64) -> Card {
        self.store.card(CardId(id)).unwrap()
    }

    fn changes(&self, id: i64) -> Vec<Change> {
        self.store
            .history_of(CardId(id))
            .unwrap()
            .iter()
            .map(|entry| entry.change)
            .collect()
    }
}

#[test]
fn only_the_persons_constraint_is_pinned() {
    let mut bench = Bench::new();
    bench.say(User, "CONSTRAINT: keep v1\nDECISION: use tabs");
    bench.say(Assistant, "CONSTRAINT: keep v2");
    assert_eq!(
        [1, 2, 3].map(|id| bench.card(id).pinned),
        [true, false, false]
    );
}

#[test]
fn the_person_adopts_a_card_by_saying_it() {
    let mut bench = Bench::new();
    bench.say(Assistant, "CONSTRAINT: keep v1");
    bench.say(User, "CONSTRAINT: keep   v1");
    let card = bench.card(1);
    assert_eq!((card.author, card.pinned, card.repeats), (User, true, 1));
    assert_eq!(
        bench.changes(1),
        [Change::Repeated, Change::Adopted, Change::Pinned]
    );
}

#[test]
fn the_assistant_closes_tasks_and_its_own_cards_and_nothing_else() {
    let mut bench = Bench::new();
    bench.say(User, "DECISION: use tabs\nTODO: write the tests");
    bench.say(Assistant, "DECISION: use a trie");
    let closings = bench.say(Assistant, "RETIRE: #1, #3\nDONE: #2");
    assert_eq!(
        (closings.closed, closings.refused),
        (vec![CardId(3), CardId(2)], vec![CardId(1)])
    );
    assert_eq!(
        [1, 2, 3].map(|id| bench.card(id).state),
        [State::Live, State::Done, State::Retired]
    );
    assert_eq!(bench.changes(1), [Change::Refused]);
}

#[test]
fn a_card_replaces_the_one_that_it_names() {
    let mut bench = Bench::new();
    bench.say(User, "DECISION: use MySQL");
    bench.say(User, "DECISION: use Postgres (replaces #1)");
    assert_eq!(
        (bench.card(1).state, bench.card(2).text.as_str()),
        (State::Superseded, "use Postgres")
    );
}

#[test]
fn the_person_revives_a_card_and_neither_an_echo_nor_an_old_message_does() {
    let mut bench = Bench::new();
    bench.say(User, "DECISION: use tabs");
    let old = Attribution {
        era: Era::Past,
        ..bench.by(User)
    };
    bench.say(User, "RETIRE: #1");
    bench.say(Assistant, "DECISION: use tabs");
    bench.say_as(&old, "DECISION: use tabs");
    assert_eq!(bench.card(1).state, State::Retired);
    bench.say(User, "DECISION: use tabs");
    assert_eq!(bench.card(1).state, State::Live);
}

#[test]
fn a_rewind_takes_back_new_cards_and_closings() {
    let mut bench = Bench::new();
    bench.say(User, "TODO: write the tests");
    let marks = bench.store.marks().unwrap();
    bench.say(Assistant, "DONE: #1\nDECISION: use a trie");
    bench
        .writer()
        .rewind(bench.conversation, marks, &bench.by(User))
        .unwrap();
    assert_eq!(
        [1, 2].map(|id| bench.card(id).state),
        [State::Live, State::Retired]
    );
    bench.say(Assistant, "DECISION: use a trie");
    assert_eq!(bench.card(2).state, State::Live);
}
