//! `recall` puts first the message that holds what was asked for, and says what a hit is worth.

use serde_json::{Value, json};

use crate::support::{World, context, mcp_call, text};

/// Each reply in a conversation of its own, the last one newest.
fn having_said(replies: &[&str]) -> World {
    let world = World::new();
    for (number, reply) in replies.iter().enumerate() {
        let chat = world.chat(&format!("chat-{number}"));
        chat.user("go on").assistant(reply).stop();
    }
    world
}

fn hits(world: &World, question: &str) -> Vec<Value> {
    let found = world.json(&["recall", question]);
    found.as_array().unwrap().clone()
}

fn first(world: &World, question: &str) -> String {
    let found = hits(world, question);
    found.first().map_or("", |it| text(&it["excerpt"])).into()
}

/// Each row has a question, the message that answers it, and one that is newer and only looks so.
fn assert_firsts(rows: &[(&str, &str, &str)]) {
    let said = rows.iter().flat_map(|&(_, right, wrong)| [right, wrong]);
    let world = having_said(&Vec::from_iter(said));
    for (question, right, _) in rows {
        assert_eq!(first(&world, question), *right, "{question}");
    }
}

#[test]
fn the_exact_string_comes_first() {
    assert_firsts(&[
        (
            "GH_TOKEN",
            "The job reads GH_TOKEN from the vault at its start.",
            "gh needs a token, a gh token.",
        ),
        (
            "2.4.1",
            "After some thought we stay on 2.4.1 for now.",
            "2.1.4, not 4.1.2",
        ),
        (
            "C++",
            "The old engine was all written in C++ back then.",
            "C# and C",
        ),
        (
            "\"cold start\"",
            "The function has a slow cold start on Mondays.",
            "Start cold, start cold.",
        ),
        (
            "TRUSTED-a7",
            "The fixture prints TRUSTED-a7 and then ends.",
            "TRUSTED-a8 is a7 trusted",
        ),
        (
            "src/api/user.rs",
            "The handler moved to src/api/user.rs last week.",
            "src/user/api.rs",
        ),
        (
            "--no-verify",
            "Somebody pushed with --no-verify and broke it.",
            "No verify, verify no.",
        ),
        (
            "std::fs::read",
            "It calls std::fs::read on each of the inputs.",
            "read std fs",
        ),
        (
            "max_size",
            "The pool has a max_size of ten connections.",
            "max_size_bytes, max size",
        ),
        (
            "10.0.0.1",
            "The gateway answers at 10.0.0.1 as it should.",
            "10.0.0.12 and 10.1.0.0",
        ),
        (
            "@types/node",
            "The build needs @types/node to be there too.",
            "node types",
        ),
        (
            "WasIdle",
            "The trace reads info.WasIdle for each request.",
            "wasIdle=false",
        ),
        (
            "userId",
            "Each row of the export carries a userId field.",
            "user id, user_id",
        ),
    ]);
}

#[test]
fn a_version_and_a_hash_are_found_in_their_other_forms() {
    let hash = "9fceb02d0ae598e95dc970b74767f19372d61af8";
    let long = format!("Merged as {hash} today.");
    assert_firsts(&[
        ("18.3.0", "We are on React v18.3.0 since March.", "18.0.3"),
        (
            "v1.22.4",
            "The toolchain is Go 1.22.4 everywhere.",
            "v1.4.22",
        ),
        ("9fceb02", &long, "9fceb03"),
        ("9FCEB02D0AE5", &long, "9fceb0"),
        (
            "a1b2c3d4e5f60718293a4b5c6d7e8f9012345678",
            "The fix is in a1b2c3d now.",
            "a1b2c3e",
        ),
    ]);
}

#[test]
fn a_neighbour_without_the_words_follows_the_message_that_has_them() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("Support the thermal printer").assistant("Done.");
    chat.user("Now rename the cash drawer").assistant(
        "That took a while, since many of the callers had to change too, and so did their tests \
         and each of the pages of the manual that speak of it in one way or another.",
    );
    chat.stop();
    assert_eq!(
        first(&world, "thermal printer"),
        "Support the thermal printer"
    );
    assert_eq!(first(&world, "cash drawer"), "Now rename the cash drawer");
}

#[test]
fn other_forms_of_a_word_are_found_in_other_languages() {
    let rows = [
        ("миграция", "Мы отложили миграцию до пятницы."),
        ("Rechnung", "Die Rechnungen gehen jetzt per Post hinaus."),
        ("enviar", "Ya no enviamos los correos de noche."),
        ("sauvegarder", "Nous sauvegardons la base chaque nuit."),
        ("fattura", "Le fatture partono il lunedì."),
        ("betaling", "De betalingen lopen via de bank."),
        ("пользователи", "Добавил пользователя в группу."),
        ("caf\u{e9}", "The cafe\u{301} has its own till."),
        ("re\u{301}sume\u{301}", "Upload a r\u{e9}sum\u{e9} here."),
        (
            "\u{1100}\u{1167}\u{11af}\u{110c}\u{1166}",
            "결제 모듈을 바꿨다",
        ),
        ("كتاب", "هذا كِتَاب جديد"),
        ("שָׁלוֹם", "אמרנו שלום לשרת"),
    ];
    let world = having_said(&rows.map(|(_, reply)| reply));
    for (question, reply) in rows {
        let [found, said] = [first(&world, question), reply.into()];
        assert_eq!(
            found.split(' ').next_back(),
            said.split(' ').next_back(),
            "{question}"
        );
    }
}

#[test]
fn the_subject_of_a_question_beats_its_filler() {
    assert_firsts(&[
        (
            "что мы уже было про кэш",
            "Кэш живёт час.",
            "Что мы уже было, то было, про что мы и не знаем.",
        ),
        (
            "was haben wir mit dem Lager",
            "Lager bleibt zu.",
            "Was haben wir mit dem und was haben wir mit der?",
        ),
        (
            "qué es lo que hay para el almacén",
            "Almacén cerrado.",
            "Es lo que hay para el que es, qué es lo que hay.",
        ),
        (
            "est-ce que nous avons une caisse",
            "Caisse fermée.",
            "Est-ce que nous avons une, est-ce que nous avons?",
        ),
    ]);
}

#[test]
fn a_word_that_was_never_said_is_tried_one_edit_away() {
    let said = "We run Postgres on Kubernetes behind a firewall, with a form for each.";
    let world = having_said(&[said, "The farms are far away."]);
    for typo in [
        "kuberntes",
        "kubernetees",
        "kubrenetes",
        "postgras",
        "firewal rules",
    ] {
        assert_eq!(first(&world, typo), said, "{typo}");
    }
    assert_eq!(
        hits(&world, "farms").len(),
        1,
        "a word that was said is taken as it is"
    );
    assert_eq!(hits(&world, "kbrntes"), [] as [Value; 0]);
}

#[test]
fn a_decision_that_no_longer_holds_is_marked_and_follows_the_one_that_does() {
    let world = having_said(&[
        "DECISION: Sessions are stored in Redis",
        "DECISION: Invoices are sent on Mondays",
        "TASK: Translate the receipts",
    ]);
    let chat = world.chat("later");
    chat.user("go on");
    chat.assistant("DECISION: Sessions are stored in Postgres (replaces #1)")
        .stop();
    world.ok(&["retire", "2"]);
    world.ok(&["done", "3"]);
    let found = hits(&world, "where are sessions stored");
    assert!(text(&found[0]["excerpt"]).contains("Postgres"));
    assert_eq!(
        (&found[0]["closed"], &found[1]["closed"]),
        (&json!([]), &json!([1]))
    );
    for (question, remark) in [
        (
            "redis",
            "Its decision #1 was replaced by #4: Sessions are stored in Postgres",
        ),
        ("invoices", "Its decision #2 no longer holds."),
        ("receipts", "Its task #3 is done."),
    ] {
        let call = json!({ "name": "search", "arguments": { "query": question } });
        for answer in [
            world.ok(&["recall", question]),
            mcp_call(&world, call).unwrap(),
        ] {
            assert!(answer.contains(remark), "{answer}");
        }
    }
}

#[test]
fn of_two_like_answers_the_later_comes_first() {
    let world = having_said(&[
        "The upload limit is 10 MB for each file.",
        "The upload limit is now 25 MB for each file.",
    ]);
    assert!(first(&world, "what is the upload limit").contains("25 MB"));
}

#[test]
fn a_text_that_was_said_often_is_shown_once_with_its_count() {
    let world = World::new();
    let prompt = "Check the staging deploy and report any failed health checks";
    for number in 0..15 {
        world
            .chat(&format!("chat-{number}"))
            .user(prompt)
            .assistant("Fine.")
            .stop();
    }
    let found = hits(&world, "staging deploy");
    let copies: Vec<_> = found.iter().filter(|it| it["excerpt"] == prompt).collect();
    assert_eq!((copies.len(), &copies[0]["count"]), (1, &json!(15)));
    assert!(found.len() <= 2 && world.ok(&["recall", "staging"]).contains("Said 15 times."));

    let looping = world.chat("loop");
    looping.start("startup");
    let mut given = 0;
    for _ in 0..6 {
        given += usize::from(context(&looping.prompt(prompt)).contains("staging"));
        looping.user(prompt).assistant("Fine.").stop();
    }
    assert!(given <= 1, "{given}");
}

#[test]
fn the_agent_is_not_given_the_question_that_it_is_answering() {
    let world = having_said(&["We dropped the cache because it served stale prices."]);
    let chat = world.chat("now");
    let question = "Why did we drop the cache?";
    chat.start("startup");
    chat.prompt(question);
    chat.user(question)
        .assistant("Let me look why we did drop the cache.");
    let found = chat.json(&["recall", question]);
    assert!(
        text(&found[0]["excerpt"]).contains("stale prices"),
        "{found}"
    );
    let call = json!({ "name": "search", "arguments": { "query": question } });
    let answer = mcp_call(&world, call).unwrap();
    assert!(
        answer.contains("stale prices") && !answer.contains("Let me look"),
        "{answer}"
    );
}

#[test]
fn a_match_of_one_common_word_is_called_weak() {
    let world = having_said(&["The test passes.", "Another test fails.", "Zebras graze."]);
    assert_eq!(hits(&world, "kafka consumer lag test")[0]["weak"], true);
    assert!(
        world
            .ok(&["recall", "kafka consumer lag test"])
            .contains("A weak match.")
    );
    assert_eq!(hits(&world, "do zebras graze")[0]["weak"], false);
}

#[test]
fn a_word_that_is_no_flag_of_ours_is_part_of_the_question() {
    let world = having_said(&["We pass --trust and -rf, as --limit-rate allows."]);
    for words in [
        "why --trust",
        "-rf",
        "--limit-rate",
        "--trust=yes --limit 1",
    ] {
        let arguments: Vec<_> = ["recall"].into_iter().chain(words.split(' ')).collect();
        assert!(world.ok(&arguments).contains("We pass"), "{words}");
    }
}

#[test]
fn through_mcp_decisions_and_excerpts_come_before_bare_refs() {
    let world = World::new();
    world.write("src/cache.rs", "one\n");
    let chat = world.chat("a");
    chat.user("go on").assistant("It is in src/cache.rs:1.");
    chat.user("go on")
        .assistant("DECISION: The cache lives for an hour")
        .stop();
    let call = json!({ "name": "search", "arguments": { "query": "cache" } });
    let answer = mcp_call(&world, call).unwrap();
    let places = ["decision:", "on main:", "file ref:"].map(|it| answer.find(it).unwrap());
    assert!(places.is_sorted(), "{answer}");
}
