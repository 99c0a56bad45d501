//! `ledger report`. How the page behaves in a browser is tested in tests/e2e/test_report.py.

use std::fs;

use serde_json::{Value, json};

use crate::support::clients::{Format, Thread};
use crate::support::{World, text};

fn page(world: &World) -> String {
    fs::read_to_string(world.ok(&["report"]).trim_end()).unwrap()
}

fn cards(page: &str) -> Vec<Value> {
    let data = page.split_once(r#"type="application/json">"#).unwrap().1;
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn an_empty_ledger_gives_a_private_page_beside_the_database() {
    let world = World::new();
    let (written, path) = (
        world.json(&["report"]),
        world.database().with_file_name("report.html"),
    );
    let page = fs::read_to_string(&path).unwrap();
    assert_eq!(
        written,
        json!({ "path": path, "bytes": page.len(), "cards": 0, "conversations": 0 })
    );
    assert!(page.contains("No conversation yet") && page.contains("No cards yet"));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o777,
        0o600
    );
}

#[test]
fn the_page_has_the_digest_and_cards_in_every_state_with_their_history() {
    let world = World::new();
    world.ok(&["add", "task", "Write the changelog"]);
    world.ok(&["add", "decision", "Use SQLite", "--pin"]);
    world.ok(&["done", "1"]);
    let page = page(&world);
    let cards = cards(&page);
    assert_eq!(
        (&cards[0]["hot"], &cards[0]["pinned"]),
        (&json!(true), &json!(true))
    );
    assert_eq!(
        (text(&cards[1]["state"]), text(&cards[1]["history"][1][1])),
        ("done", "done (user)")
    );
    let shown = page
        .split_once(r#""digest-title">&"#)
        .unwrap()
        .1
        .split_once("</pre>")
        .unwrap()
        .0;
    let escapes = [
        ("&#60;", "<"),
        ("&#62;", ">"),
        ("&#34;", "\""),
        ("&#39;", "'"),
        ("&#38;", "&"),
    ];
    let shown = escapes
        .iter()
        .fold(format!("&{shown}"), |text, (escape, plain)| {
            text.replace(escape, plain)
        });
    assert_eq!(shown, world.ok(&["digest"]).trim_end());
}

#[test]
#[cfg_attr(windows, ignore = "a file's name cannot hold < or > there")]
fn markup_stays_text_wherever_the_page_quotes_it() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "400");
    let markup = r#"</script></pre><!--<marquee a="'">"#;
    world.git(&["switch", "-q", "-c", "<marquee>"]);
    let chat = world.chat("<marquee>");
    chat.user(&format!("Fix {markup} in the header"))
        .assistant("Done.")
        .stop();
    world.ok(&[
        "add",
        "note",
        &format!("{markup} {}", "long ".repeat(300)),
        "--pin",
    ]);
    let page = page(&world);
    assert!(page.contains("No room for 1 pin") && page.contains("Fix &#60;/script&#62;"));
    assert!(!page.contains("<marquee") && !page.contains("<!--"));
    assert!(
        cards(&page)
            .iter()
            .all(|card| text(&card["text"]).contains(markup))
    );
}

#[test]
fn a_conversation_of_thousands_of_turns_has_a_small_chart() {
    let world = World::new();
    let chat = world.chat("long");
    for turn in 1..=2000 {
        chat.user("yes")
            .assistant_at("Done.", 20_000 + turn % 20 * 7_000);
        if turn % 20 == 19 {
            chat.boundary("manual", 153_000);
        }
    }
    world.ok(&["harvest", chat.transcript.to_str().unwrap()]);
    let page = page(&world);
    let chart = page
        .split_once("<figure>")
        .unwrap()
        .1
        .split_once("</figure>")
        .unwrap()
        .0;
    assert!(
        chart.contains("peaks at 77%") && chart.contains("100 compactions"),
        "{chart}"
    );
    assert!(chart.len() < 16_000, "{}", chart.len());
}

#[test]
fn out_names_the_file_and_a_bad_place_is_refused() {
    let world = World::new();
    world.ok(&["add", "note", "Keep this"]);
    assert_eq!(
        world.json(&["report", "--out", "a page.html"])["path"],
        json!(world.project.join("a page.html"))
    );
    assert_eq!(
        cards(&fs::read_to_string(world.project.join("a page.html")).unwrap()).len(),
        1
    );
    assert!(
        world
            .fails(&["report", "--out", "missing/page.html"])
            .contains("missing")
    );
    assert!(
        world
            .fails(&["report", "--out", "."])
            .contains("not a regular file")
    );
    assert!(
        world
            .fails(&["report", "--out", world.database().to_str().unwrap()])
            .contains("database")
    );
    assert_eq!(world.texts("note"), ["Keep this"]);
}

#[test]
fn forgetting_a_card_removes_the_report_that_quotes_it() {
    let world = World::new();
    world.ok(&["add", "note", "The staging door code"]);
    assert!(page(&world).contains("door code"));
    world.ok(&["forget", "1"]);
    assert!(!world.database().with_file_name("report.html").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn open_hands_the_file_to_the_desktop_and_says_when_that_fails() {
    let mut world = World::new();
    let bin = world.home.join("bin");
    fs::create_dir(&bin).unwrap();
    world.set("PATH", bin.to_str().unwrap());
    assert!(world.fails(&["report", "--open"]).contains("no browser"));
    // Another process writes the program: one that this process had open could be "busy" in a
    // parallel test.
    let opener = world.write("opener", "#!/bin/sh\nprintf %s \"$1\" > opened\n");
    let install = world
        .program("/usr/bin/install")
        .arg(opener)
        .arg(bin.join("xdg-open"))
        .status();
    assert!(install.unwrap().success());
    let path = world.ok(&["report", "--open", "--out", "$(a) b.html"]);
    assert_eq!(
        fs::read_to_string(world.project.join("opened")).unwrap(),
        path.trim_end()
    );
}

fn page_with(world: &World, flags: &[&str]) -> String {
    let report = world.json(&[&["report"], flags].concat());
    std::fs::read_to_string(report["path"].as_str().unwrap()).unwrap()
}

#[test]
fn each_compaction_and_denial_of_one_long_turn_is_shown_with_the_true_peak() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("Port it all");
    for tokens in [150_000, 180_000, 160_000] {
        chat.assistant_at("On.", tokens);
        world.hook(&["gate"], &crate::support::faults::guarded_skill(&chat));
        chat.boundary("auto", tokens);
    }
    chat.assistant("Done.").stop();
    let html = page_with(&world, &[]);
    assert!(
        html.contains("peaks at 90% and ends at 10%, 3 compactions, 3 denials."),
        "{html}"
    );
}

#[test]
fn cards_stand_by_date_and_the_size_limit_is_named_and_the_archive_stays_out() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "20000");
    world.ok(&["add", "note", "said today"]);
    let chat = world.chat("a");
    crate::support::faults::decide(&chat, 3, 100);
    chat.assistant("1. inline it\n2. use the zebra trait")
        .user("do 2")
        .assistant("Done.")
        .stop();
    world.ok(&["pin", "2-300"]);
    let html = page_with(&world, &[]);
    let data = html.split_once("application/json").unwrap().1;
    assert!(data.find("said today") < data.find("choice 0"));
    assert!(html.contains("takes at most 10,000 characters"));
    world.ok(&["unpin", "2-300"]);
    assert!(!page(&world).contains("zebra") && page_with(&world, &["--archive"]).contains("zebra"));
}

#[test]
fn a_title_that_comes_from_the_archive_stays_out() {
    let world = World::new();
    world.ok(&["add", "note", "said today"]);
    world
        .chat("a")
        .assistant("The zebra trait is ready now.")
        .stop();
    assert!(!page(&world).contains("zebra") && page_with(&world, &["--archive"]).contains("zebra"));
}

#[test]
fn global_cards_are_listed_until_they_are_forgotten_and_off_is_said() {
    let world = World::new();
    world.ok(&["add", "note", "said today"]);
    world.ok(&["add", "constraint", "Write British English", "--global"]);
    assert!(!page(&world).contains("The ledger is off"));
    world.ok(&["off", "--project"]);
    let html = page(&world);
    assert!(html.contains("The ledger is off") && cards(&html).iter().any(|it| it["id"] == "g1"));
    world.ok(&["forget", "g1", "--yes"]);
    assert!(!world.stores("British"));
}

#[test]
fn the_session_changes_only_the_digest_after_a_compaction() {
    let world = World::new();
    let mut codex = Thread::start(&world, Format::Codex, &world.project);
    codex.turn("Paint the shed", "DECISION: Use blue").stop();
    world
        .chat("a")
        .user("Oil the gate")
        .assistant("Done.")
        .stop();
    let digests = |flags: &[&str]| {
        let html = page_with(&world, flags);
        let blocks = html.split("<pre").skip(1);
        Vec::from_iter(blocks.map(|it| it.split_once("</pre>").unwrap().0.to_owned()))
    };
    let [newest, chosen] = [digests(&["--session", "a"]), digests(&["--session", "c1"])];
    assert!(newest[0] == chosen[0] && newest[1] != chosen[1]);
}

#[test]
fn the_size_limit_is_not_blamed_while_every_card_fits() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "20000");
    for number in 0..20 {
        world.ok(&[
            "add",
            "note",
            &format!("{number} {}", "word ".repeat(86)),
            "--pin",
        ]);
    }
    let digest = world.json(&["digest"]);
    assert!(text(&digest["text"]).len() > 9000 && world.json(&["stats"])["cold"] == 0);
    assert!(!page(&world).contains("takes at most"));
}
