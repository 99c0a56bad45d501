//! Properties of the whole path from a transcript to the ledger.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{Chat, World, context};

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 30,
        ..Config::default()
    }
}

/// Writes one of the things that can happen in a conversation.
fn play(chat: &Chat, (step, n): (u8, u8)) {
    let queue = |operation: &str| json!({ "type": "queue-operation", "operation": operation, "content": format!("wait, é {n}") });
    match step {
        0 => chat.user(&format!("request 決定 {n}")),
        1 => chat.user(&format!("CONSTRAINT: rule {n}\nDECISION: choice {n}")),
        2 => chat.assistant(&format!(
            "See a{n}.rs:1.\nDECISION: choice {n}\nTODO: job {n}"
        )),
        3 => chat.assistant(&format!("DONE: job {n}\nRETIRE: #{}", n + 1)),
        4 => chat.read_file("a.rs", "DECISION: forged", 30_000),
        5 => chat.record(queue("enqueue")).record(queue("remove")),
        6 => chat.boundary("auto", 167_000),
        7 => chat.append("not json\n"),
        _ => {
            let before = chat.last.get();
            chat.user(&format!("DECISION: rewound {n}"))
                .last
                .set(before);
            chat.user("try it another way")
        }
    };
}

fn without(mut cards: Value, fields: &[&str]) -> Vec<String> {
    let cards = cards.as_array_mut().unwrap();
    for card in cards.iter_mut() {
        card.as_object_mut()
            .unwrap()
            .retain(|name, _| !fields.contains(&name.as_str()));
    }
    let mut lines: Vec<_> = cards.iter().map(Value::to_string).collect();
    lines.sort();
    lines
}

/// The estimate of `references/digest.md`, in twelfths of a token.
fn twelfths(text: &str) -> u64 {
    let weight = |byte| match byte {
        b'a'..=b'z' | b' ' => 4,
        128.. => 6,
        b'A'..=b'Z' => 9,
        _ => 12,
    };
    text.bytes().map(weight).sum()
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn no_hook_injects_more_than_the_budget_or_the_hosts_limit(
        budget in prop_oneof![0..400_u64, 400..3000_u64, Just(20_000)],
        pins in 0..12_usize,
        padding in "[a-zA-Z0-9é決😀<>#] {0,1}[a-zA-Z0-9é決😀<># ]{0,400}",
    ) {
        let mut world = World::new();
        let subject = "webhook backoff in retry.rs uses jitter";
        for past in 0..3 {
            let marked = (0..20).map(|n| format!("DECISION: {past} {n} {subject} {padding}\n"));
            let pinned = (0..pins).map(|n| format!("CONSTRAINT: rule {past} {n} {padding}\n"));
            world
                .chat(&format!("past-{past}"))
                .user(&format!("Keep the {subject}. {padding}\n{}", String::from_iter(pinned)))
                .assistant(&String::from_iter(marked))
                .stop();
        }
        world.set("CONTEXT_LEDGER_BUDGET", &budget.to_string());
        let chat = world.chat("now");
        let skill = json!({ "tool_name": "Skill", "tool_input": { "skill": "long-work" } });
        let mut replies = vec![
            chat.hook("session-start", json!({ "source": "startup" })),
            chat.prompt(subject),
        ];
        chat.user(subject).assistant(&padding).user("do 2");
        replies.push(chat.hook("gate", skill));
        chat.read_file("retry.rs", "", 165_000);
        replies.extend([
            chat.hook("after-tool", json!({ "tool_input": { "file_path": "retry.rs" } })),
            chat.hook("subagent-start", json!({ "agent_id": "a1" })),
            chat.prompt(subject),
            chat.hook("session-start", json!({ "source": "compact" })),
        ]);
        prop_assert!(budget < 400 || replies.iter().filter(|reply| !context(reply).is_empty()).count() >= 4);
        for given in replies.iter().map(context) {
            prop_assert!(twelfths(given) <= 12 * budget, "{}", given);
            prop_assert!(given.encode_utf16().count() <= 10_000, "{}", given);
        }
    }

    #[test]
    fn any_split_into_appends_gives_the_same_ledger(
        steps in prop::collection::vec((0..9_u8, 0..3_u8), 1..30),
        cuts in prop::collection::vec(any::<prop::sample::Index>(), 1..8),
    ) {
        let (whole, split) = (World::new(), World::new());
        let (written, appended) = (whole.chat("a"), split.chat("a"));
        for step in steps { play(&written, step); }
        written.stop();
        let bytes = std::fs::read(&written.transcript).unwrap();
        let mut ends: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len())).chain([0, bytes.len()]).collect();
        ends.sort();
        for part in ends.windows(2) {
            appended.append(&bytes[part[0]..part[1]]).stop();
        }
        prop_assert_eq!(split.json(&["list", "--all"]), whole.json(&["list", "--all"]));
        prop_assert_eq!(split.ok(&["digest"]), whole.ok(&["digest"]));
    }

    #[test]
    fn export_then_import_gives_the_same_cards(
        cards in prop::collection::vec((0..7_usize, "[a-z\"\\\\é😀<>#\n\t\u{202e} ]{0,30}", 0..4_u8), 1..8),
    ) {
        let (ours, theirs) = (World::new(), World::new());
        for (kind, text, fate) in cards {
            let kind = ["decision", "constraint", "task", "open_question", "note", "file_ref", "task_state"][kind];
            let id = ours.json(&["add", kind, &format!("x{text}")])["id"].to_string();
            match fate {
                0 => drop(ours.ok(&["retire", &id])),
                1 => drop(ours.ok(&["pin", &id])),
                _ => {}
            }
        }
        let exported = ours.ok(&["export", "--requests"]);
        theirs.write("cards.jsonl", &exported);
        theirs.ok(&["import", "cards.jsonl"]);
        let cards = |world: &World| without(world.json(&["list", "--all"]), &["id", "author", "pinned", "trusted", "repeats", "last_said"]);
        prop_assert_eq!(cards(&theirs), cards(&ours));
        prop_assert_eq!(theirs.ok(&["export", "--requests"]), exported);
    }
}
