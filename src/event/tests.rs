//! The life cycle as a table. Each row is a card's events in order, and what they add up to.

use super::*;
use crate::card::Kind;

/// An event such as `user:said`, `assistant:retired` or `user:rewind 3`. After `@` stands the
/// conversation, which is `a` unless it is named. The nth event has the position n.
fn event(number: u64, written: &str) -> Event {
    let (written, session) = written.split_once('@').unwrap_or((written, "a"));
    let (by, what) = written.split_once(':').unwrap();
    let numbers: Vec<u64> = what.split(' ').filter_map(|it| it.parse().ok()).collect();
    let what = match what.split(' ').next().unwrap() {
        word @ ("said" | "rule") => What::Said(Saying {
            pins: word == "rule",
            ..Saying::default()
        }),
        "rewind" => What::Rewound(numbers[0]..number),
        "resume" => What::Resumed(numbers[0]..numbers[1]),
        change => What::Asked(change.parse().unwrap()),
    };
    Event {
        place: Some(Place {
            session: session.into(),
            position: number,
            ..Place::default()
        }),
        ..Event::new(Time(number as i64), by.parse().unwrap(), what)
    }
}

/// The state, the author, the marks, and after `|` the history.
fn outcome(kind: Kind, events: &str) -> String {
    let events: Vec<_> = (1..)
        .zip(events.split(", "))
        .map(|(number, written)| event(number, written))
        .collect();
    let Some(folded) = fold(kind, &events) else {
        return "no card".into();
    };
    let life = folded.life;
    let mut words = vec![life.state.name(), life.author.name()];
    words.extend(life.pinned.then_some("pinned"));
    words.extend((!life.trusted).then_some("untrusted"));
    words.push("|");
    words.extend(folded.history.iter().map(|(_, change)| change.name()));
    words.join(" ")
}

#[track_caller]
fn check(kind: Kind, rows: &[(&str, &str)]) {
    for (events, expected) in rows {
        assert_eq!(outcome(kind, events), *expected, "{events}");
    }
}

#[test]
fn only_the_person_repeats_adopts_and_revives() {
    check(
        Kind::Constraint,
        &[
            ("user:retired", "no card"),
            ("user:retired, assistant:said", "live assistant |"),
            ("user:rule", "live user pinned |"),
            ("assistant:said, assistant:said", "live assistant |"),
            (
                "assistant:said, user:rule",
                "live user pinned | repeated adopted pinned",
            ),
            (
                "user:said, user:retired, assistant:said",
                "retired user | retired",
            ),
            (
                "user:said, user:retired, user:said",
                "live user | retired repeated restored",
            ),
            (
                "user:rule, user:pinned, user:unpinned, user:looked_up",
                "live user | unpinned looked_up",
            ),
            ("assistant:said, user:edited", "live user | edited"),
        ],
    );
}

#[test]
fn the_assistant_closes_tasks_and_its_own_cards_and_nothing_else() {
    check(
        Kind::Decision,
        &[
            (
                "assistant:said, assistant:superseded",
                "superseded assistant | superseded",
            ),
            ("user:said, assistant:retired", "live user | refused"),
            (
                "import:said, assistant:retired",
                "live import untrusted | refused",
            ),
            (
                "assistant:said, user:pinned, assistant:retired",
                "live assistant pinned | pinned refused",
            ),
            (
                "assistant:said, assistant:pinned",
                "live assistant | refused",
            ),
            (
                "assistant:said, user:retired, assistant:restored",
                "retired assistant | retired",
            ),
        ],
    );
    check(
        Kind::Task,
        &[
            ("user:said, assistant:done", "done user | done"),
            (
                "user:said, assistant:done, assistant:retired",
                "done user | done",
            ),
        ],
    );
}

#[test]
fn an_import_changes_only_imports_that_nobody_here_has_touched() {
    check(
        Kind::Task,
        &[
            ("import:said, assistant:said", "live import untrusted |"),
            ("import:said, user:said", "live user | repeated adopted"),
            (
                "import:said, import:retired, import:restored",
                "live import untrusted | retired restored",
            ),
            ("user:said, import:retired", "live user |"),
            ("import:said, import:pinned", "live import untrusted |"),
            (
                "import:said, user:trusted, import:retired",
                "live import | trusted",
            ),
            (
                "import:said, assistant:done, import:restored",
                "done import untrusted | done",
            ),
            (
                "import:said, user:looked_up, import:done",
                "done import untrusted | looked_up done",
            ),
        ],
    );
}

#[test]
fn a_rewind_takes_back_what_its_branch_did_and_no_more() {
    check(
        Kind::Task,
        &[
            ("user:rule, user:rewind 1", "retired user pinned | rewound"),
            ("user:said, user:rewind 2", "live user |"),
            ("user:said@b, user:rewind 1", "live user |"),
            (
                "user:said, assistant:done, user:rewind 2",
                "live user | done restored",
            ),
            (
                "assistant:said, user:rule, user:rewind 2",
                "live assistant | repeated adopted pinned",
            ),
            (
                "assistant:said, user:rewind 1, assistant:said",
                "live assistant | rewound restored",
            ),
            (
                "user:said, assistant:said@b, user:rewind 1",
                "retired user | rewound",
            ),
            (
                "user:said, user:said@b, user:rewind 1",
                "live user | repeated",
            ),
            (
                "assistant:said, user:pinned@b, user:rewind 1",
                "live assistant pinned | pinned",
            ),
            (
                "user:said, user:rewind 1, user:resume 1 2",
                "live user | rewound restored",
            ),
            (
                "user:said, assistant:done, user:rewind 2, user:resume 2 3",
                "done user | done restored done",
            ),
            (
                "user:said, user:rewind 1, user:retired@b, user:resume 1 2",
                "retired user | rewound",
            ),
        ],
    );
}
