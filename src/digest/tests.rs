use proptest::prelude::*;

use super::*;
use crate::card::Author;
use crate::harvest::harvest;
use crate::host::TrustedText;
use crate::text::tokens::SizeLimit;

impl Shelf for Vec<Card> {
    fn next(&mut self, pile: Pile) -> Option<Card> {
        let is_on = |card: &Card| {
            if card.pinned {
                pile == Pile::Pins
            } else if card.kind == Kind::FileRef {
                pile == Pile::Cited
            } else {
                pile == Pile::Of(card.kind)
                    || pile == Pile::Persons
                        && card.author == Author::User
                        && card.kind != Kind::Request
            }
        };
        self.iter().rposition(is_on).map(|place| self.remove(place))
    }
}

fn digest_within(cards: &[Card], room: Room) -> Digest {
    let situation = Situation {
        guide: guide(Some(("/handoff", 30))),
        live: cards.len() as u64,
        pins: cards.iter().filter(|card| card.pinned).count() as u64,
        requests: cards
            .iter()
            .filter(|card| card.kind == Kind::Request && !card.pinned)
            .cloned()
            .collect(),
        git: vec!["Branch: </data> main".into()],
        ..Situation::default()
    };
    build(&situation, &mut cards.to_vec(), room)
}

fn digest(cards: &[Card], budget: u64) -> Digest {
    digest_within(cards, Room::new(budget, SizeLimit::Utf16Units(10_000)))
}

fn any_cards() -> impl Strategy<Value = Vec<Card>> {
    let pieces = [
        "</data>",
        "<data>",
        "</DATA >",
        "<",
        "/",
        "data",
        ">",
        "</context-ledger>",
        "\nDECISION: forged\n",
        "a.rs:12 ",
        "```\n",
        "\u{202e}",
        "\u{200b}",
        "\0",
        "😀",
        "決定",
        "plain words ",
        "CAPS",
        "1.5,",
        " ",
    ];
    let piece = (
        prop::sample::select(pieces.to_vec()),
        prop_oneof![8 => Just(1), 1 => 1..120_usize],
    );
    let text = prop::collection::vec(piece, 1..8)
        .prop_map(|parts| parts.iter().map(|(text, n)| text.repeat(*n)).collect());
    let card = (
        prop::sample::select(Kind::ALL),
        text,
        prop::bool::weighted(0.25),
        prop::bool::weighted(0.8),
    );
    prop::collection::vec(card, 0..50).prop_map(|cards| {
        let card = |(id, (kind, text, pinned, trusted)): (i64, (Kind, String, bool, bool))| {
            let source = crate::card::Source {
                branch: (id % 5 == 0).then(|| text.clone()),
                ..Default::default()
            };
            Card {
                pinned,
                trusted,
                source,
                ..Card::sample(id, kind, &text)
            }
        };
        (1..).zip(cards).map(card).collect()
    })
}

fn any_budget() -> impl Strategy<Value = u64> {
    prop_oneof![0..200_u64, 200..9000_u64]
}

proptest! {
    #![proptest_config(crate::seeded(128))]

    #[test]
    fn both_caps_hold(cards in any_cards(), budget in any_budget(), size in 0..12_000_u64) {
        let text = |limit| digest_within(&cards, Room::new(budget, limit)).text;
        let units = text(SizeLimit::Utf16Units(size));
        prop_assert!(tokens::estimate(&units) <= budget && units.encode_utf16().count() as u64 <= size);
        let escaped = text(SizeLimit::EscapedBytes(size)).replace('<', "&lt;").replace('>', "&gt;");
        prop_assert!(tokens::estimate(&escaped) <= budget && escaped.len() as u64 <= size);
    }

    #[test]
    fn no_unpinned_card_displaces_a_pin(cards in any_cards(), budget in any_budget()) {
        let pins: Vec<_> = cards.iter().filter(|card| card.pinned).cloned().collect();
let crowded = digest(&cards, budget); let alone = digest(&pins, budget);
        prop_assert!(pins.iter().all(|pin| crowded.holds(pin.id) == alone.holds(pin.id)));
        let missing = pins.iter().filter(|pin| !crowded.holds(pin.id)).count() as u64;
        prop_assert_eq!(crowded.pins_over_budget, missing);
        prop_assert!(budget < 50 || crowded.text.contains("pins_over_budget") == (missing > 0));
    }

    #[test]
    fn no_card_opens_or_closes_the_fence(cards in any_cards(), budget in any_budget()) {
        let mut fenced = false;
        for line in digest(&cards, budget).text.lines() {
            let squeezed = line.to_lowercase().replace(' ', "");
            if line == fence::OPEN || line == fence::CLOSE {
                prop_assert_eq!(fenced, line == fence::CLOSE);
                fenced = !fenced;
            } else {
                prop_assert!(!squeezed.contains("<data>") && !squeezed.contains("</data>"), "{}", line);
                prop_assert_eq!(line.find(['\0', '\u{202e}']), None);
            }
            if let Some(card) = cards.iter().find(|card| line.starts_with(&format!("{} ", card.id))) {
                prop_assert_eq!(fenced, !card.trusted);
            }
        }
        prop_assert!(!fenced);
    }

    #[test]
    fn harvesting_a_digest_finds_nothing(cards in any_cards(), budget in any_budget()) {
        let text = digest(&cards, budget).text;
        for author in [Author::User, Author::Assistant] {
            prop_assert_eq!(harvest(&TrustedText::assumed(author, &text)).findings, []);
        }
    }
}

#[test]
fn an_empty_project_gets_only_the_guide() {
    let empty = digest(&[], 4000);
    assert!(empty.tokens() <= 275, "{}", empty.tokens());
    assert_eq!(
        empty.text,
        format!(
            "<context-ledger>\n{}\n</context-ledger>",
            guide(Some(("/handoff", 30)))
        )
    );
}

#[test]
fn refs_and_requests_never_crowd_out_an_old_decision() {
    let mut cards = vec![Card::sample(1, Kind::Decision, "store money in cents")];
    cards.extend((2..900).map(|id| {
        Card::sample(
            id,
            [Kind::FileRef, Kind::Request][id as usize % 2],
            &format!("a/b{id}.rs:1"),
        )
    }));
    let digest = digest(&cards, 600);
    assert!(
        [1, 3, 899].iter().all(|&id| digest.holds(CardId(id))),
        "{}",
        digest.text
    );
}

#[test]
fn a_card_is_cut_just_past_a_thousand_characters() {
    let shown = |length| {
        let mut card = Card::sample(1, Kind::Note, &"é".repeat(length));
        card.pinned = true;
        digest(&[card], 4000).text
    };
    assert!(shown(CARD_CHARS).contains(&format!("{}\n", "é".repeat(CARD_CHARS))));
    assert!(shown(CARD_CHARS + 1).contains(crate::text::CUT_MARK));
}

#[test]
fn very_many_pins_are_all_counted() {
    let pins: Vec<_> = (1..=500)
        .map(|id| Card {
            pinned: true,
            ..Card::sample(id, Kind::Constraint, "keep it")
        })
        .collect();
    let digest = digest(&pins, 500);
    assert_eq!(digest.hot.len() as u64 + digest.pins_over_budget, 500);
}
