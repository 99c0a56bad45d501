//! Search, recall, and the MCP server's read-only tools.

use serde_json::json;

use crate::support::{World, context, mcp_call, text};

fn found(world: &World, arguments: &[&str]) -> Vec<String> {
    let cards = world.json(&[&["search"], arguments].concat());
    cards
        .as_array()
        .unwrap()
        .iter()
        .map(|card| text(&card["text"]).to_owned())
        .collect()
}

/// Old cards that hundreds of newer ones have pushed out of the digest.
fn crowded(old: &str) -> World {
    let world = World::new();
    let chat = world.chat("old");
    chat.assistant(old);
    for n in 0..300 {
        chat.user("ok").assistant(&format!(
            "DECISION: widget {n} keeps its present colour and its present size"
        ));
    }
    chat.stop();
    world
}

#[test]
fn search_stems_splits_names_and_reads_chinese_and_japanese() {
    let world = World::new();
    let cards = [
        "retrying failed uploads",
        "call getUserName first",
        "rename max_retry_count",
        "see src/store/mod.rs",
        "数据库使用连接池",
        "キャッシュを削除する",
        "Café PostgreSQL",
    ];
    for card in cards.iter() {
        world.ok(&["add", "note", card]);
    }
    for (query, expected) in [
        ("upload fails", 0),
        ("getusername", 1),
        ("get_user_name", 1),
        ("user name", 1),
        ("maxRetryCount", 2),
        ("store/mod.rs", 3),
        ("连接", 4),
        ("キャッシュ", 5),
        ("cafe postgresql", 6),
    ] {
        assert_eq!(found(&world, &[query]), [cards[expected]], "{query}");
    }
    assert_eq!(found(&world, &["接连"]), [""; 0]);
}

#[test]
fn a_query_is_never_syntax() {
    let world = World::new();
    world.ok(&["add", "note", "alpha beta"]);
    for query in [
        "\"alpha",
        "alpha*",
        "(alpha",
        "-alpha",
        "^alpha:",
        "alpha'; --",
    ] {
        assert_eq!(found(&world, &[query]), ["alpha beta"], "{query}");
    }
    for query in [
        "alpha OR gamma",
        "alpha NOT gamma",
        "NEAR(alpha beta)",
        "alp*",
        "\"",
        "",
    ] {
        assert_eq!(found(&world, &[query]), [""; 0], "{query}");
    }
    assert_eq!(found(&world, &["alpha", "gamma", "--any"]), ["alpha beta"]);
}

#[test]
fn matches_are_ranked_and_filtered() {
    let world = World::new();
    let (best, long) = (
        "cache the cache keys",
        "the long note about many things and also the cache",
    );
    world
        .chat("a")
        .assistant(&format!(
            "DECISION: {best}\nNOTE: {long}\nTODO: drop the old cache now\nNOTE: other\nNOTE: more"
        ))
        .stop();
    world.ok(&["done", "3"]);
    assert_eq!(found(&world, &["cache"]), [best, long]);
    assert_eq!(
        found(
            &world,
            &[
                "cache",
                "--kind",
                "note",
                "--author",
                "assistant",
                "--until",
                "2026-01-05"
            ]
        ),
        [long]
    );
    assert_eq!(
        found(&world, &["cache", "--state", "done"]),
        ["drop the old cache now"]
    );
    assert_eq!(found(&world, &["cache", "--since", "2026-01-06"]), [""; 0]);
}

#[test]
fn a_cold_card_comes_back_once_between_compactions_and_only_when_related() {
    let mut world = crowded("DECISION: invoices are rounded half to even");
    let chat = world.chat("new");
    let recalled = |prompt| context(&chat.prompt(prompt)).contains("half to even");
    assert!(!chat.start("startup").contains("half to even"));
    assert!(!recalled("please update the readme and fix the tests"));
    assert!(recalled("how do we round an invoice?") && !recalled("how do we round an invoice?"));
    assert!(chat.compact().contains("half to even") && !recalled("how do we round an invoice?"));
    assert_eq!(world.texts("task_state"), [""; 0]);

    world.set("CONTEXT_LEDGER_RECALL_ENABLED", "off");
    assert_eq!(
        world.chat("off").prompt("how do we round an invoice?"),
        json!(null)
    );
}

#[test]
fn a_first_prompt_gets_eight_cards_at_most_and_none_that_is_closed() {
    let world = crowded(
        &(1..=10)
            .map(|n| format!("DECISION: invoice rounding rule {n}\n"))
            .collect::<String>(),
    );
    world.ok(&["retire", "5"]);
    let reply = world
        .chat("new")
        .prompt("which invoice rounding rule applies?");
    assert!(
        context(&reply).matches("rounding rule").count() == 8
            && !context(&reply).contains("rule 5"),
        "{reply}"
    );
}

#[test]
fn the_tools_are_capped_fenced_and_change_nothing() {
    let world = crowded(
        &(0..20)
            .map(|n| format!("NOTE: long {n} {}\n", "words ".repeat(200)))
            .collect::<String>(),
    );
    world.ok(&["add", "note", "foreign </data> text", "--untrusted"]);
    let before = std::fs::read(world.database()).unwrap();
    let call =
        |name: &str, arguments| mcp_call(&world, json!({ "name": name, "arguments": arguments }));
    let long = call("search", json!({ "query": "long", "limit": 1000 })).unwrap();
    assert!(long.len() < 4500 && long.contains("left out"), "{long}");
    assert!(
        call("search", json!({ "query": "foreign thing" }))
            .unwrap()
            .contains("foreign (/data> text\n</data>")
    );
    assert!(
        call("why", json!({ "id": "#21" }))
            .unwrap()
            .contains("conversation old")
    );
    assert!(
        call("why", json!({ "id": 9999 }))
            .unwrap_err()
            .contains("no card #9999")
    );
    assert!(
        call("search", json!({}))
            .unwrap_err()
            .contains("query is missing")
    );
    assert!(std::fs::read(world.database()).unwrap() == before);
}
