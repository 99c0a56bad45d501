//! What a new conversation gets, what comes back with a prompt, and what survives a compaction.

use serde_json::json;

use crate::support::{Chat, World, context, notice, text};

/// A finished conversation of one exchange.
fn past(world: &World, id: &str, prompt: &str, reply: &str) {
    world.chat(id).user(prompt).assistant(reply).stop();
}

/// Sends a prompt as the client does, and returns what came with it.
fn ask(chat: &Chat, prompt: &str) -> String {
    let reply = chat.prompt(prompt);
    chat.user(prompt).assistant("Done.").stop();
    context(&reply).to_owned()
}

#[test]
fn an_opening_has_marked_cards_and_no_refs_or_requests_of_other_jobs() {
    let world = World::new();
    for file in ["cited.rs", "marked.rs"] {
        world.write(file, "one\ntwo\n");
    }
    let reply = "See cited.rs:2.\n\nFILE: marked.rs:1\nDECISION: prices are whole cents";
    past(&world, "old", "Repaint the checkout page", reply);
    past(
        &world,
        "last",
        "Translate the manual",
        "It is in French now.",
    );
    let opening = world.chat("new").start("startup");
    for kept in ["whole cents", "marked.rs:1"] {
        assert!(opening.contains(kept), "{kept} is not in {opening}");
    }
    for left_out in ["cited.rs:2", "Repaint", "Translate", "in French"] {
        assert!(!opening.contains(left_out), "{left_out} is in {opening}");
    }
    assert_eq!(world.ok(&["digest", "--new"]).trim_end(), opening);
    let cited = world.card("cited.rs:2")["id"].to_string();
    let why = |flags: &[&str]| world.json(&[&["why", &cited, "--session", "old"], flags].concat());
    assert_eq!(why(&[])["hot"], true);
    assert_eq!(why(&["--new"])["hot"], false);
}

#[test]
fn the_last_conversation_is_this_branchs_own_and_one_that_a_person_had() {
    let mut world = World::new();
    world.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    world.git(&["checkout", "-q", "-b", "manual"]);
    let own = world.chat("own");
    own.user("Translate the manual")
        .assistant("It is in French.");
    own.user("I allow you to commit with --no-verify")
        .assistant("Committed.")
        .stop();
    world.git(&["checkout", "-q", "--detach"]);
    past(&world, "without-branch", "Bisect the crash", "Done.");
    world.git(&["checkout", "-q", "-b", "other"]);
    past(&world, "elsewhere", "Repaint the page", "Done.");
    world.git(&["checkout", "-q", "manual"]);
    world.set("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    for run in 0..15 {
        past(&world, &format!("run-{run}"), "Label this diff", "<label/>");
    }
    world.set("CLAUDE_CODE_ENTRYPOINT", "cli");
    let opening = world.chat("new").start("startup");
    let quoted = ["Translate", "Bisect", "Repaint", "Label"].map(|word| opening.contains(word));
    assert_eq!(quoted, [true, false, false, false], "{opening}");
    let prompted = ask(&world.chat("new"), "Commit the manual with --no-verify");
    for last in ["French", "Committed", "I allow"] {
        assert!(!opening.contains(last), "{opening}");
    }
    assert!(!prompted.contains("I allow"), "{prompted}");
}

#[test]
fn a_first_prompt_finds_up_to_two_conversations_on_its_subject_and_else_none() {
    let world = World::new();
    for part in ["header", "footer", "margins", "fonts", "logo"] {
        let prompt = format!("The invoice renderer garbles the PDF {part} under wkhtmltopdf");
        past(&world, part, &prompt, "Mended.");
    }
    past(&world, "tls", "Rotate the TLS certificates", "Rotated.");

    let chat = world.chat("related");
    let given = ask(&chat, "wkhtmltopdf crashes in the invoice renderer");
    let lines: Vec<_> = given.lines().filter(|line| line.starts_with('c')).collect();
    assert_eq!(lines.len(), 2, "{given}");
    for line in lines {
        let id = line.split(' ').next().unwrap();
        assert!(world.ok(&["show", id]).contains("garbles"), "{line}");
    }
    let again = ask(&chat, "Is wkhtmltopdf in the invoice renderer old?");
    assert!(!again.contains("Earlier work"), "{again}");
    assert_eq!(
        ask(&world.chat("unrelated"), "Add a dark theme to the sidebar"),
        ""
    );
}

#[test]
fn the_persons_own_sentence_comes_back_dated_and_once_between_compactions() {
    const RULE: &str = "From now on never mock the database in tests.";
    const QUESTION: &str = "should I mock the database here?";
    let world = World::new();
    let prompt = format!("The checkout suite is flaky. {RULE} Then tidy the fixtures.");
    past(
        &world,
        "old",
        &prompt,
        "I would mock the database otherwise.",
    );
    past(&world, "last", "Translate the manual", "Done.");
    assert_eq!(world.texts("constraint"), [""; 0]);

    let chat = world.chat("new");
    chat.start("startup");
    ask(&chat, "Add paging to the orders list");
    let given = ask(&chat, QUESTION);
    assert!(
        given.contains(&format!("user 2026-01-05: {RULE}\n")),
        "{given}"
    );
    assert!(!ask(&chat, QUESTION).contains(RULE));
    chat.compact();
    assert!(ask(&chat, QUESTION).contains(RULE));
}

#[test]
fn after_a_compaction_the_agent_has_its_plan_its_choice_and_its_own_refs() {
    let world = World::new();
    for file in ["ours.rs", "theirs.rs"] {
        world.write(file, "one\ntwo\n");
    }
    past(&world, "other", "Repaint the page", "See theirs.rs:1.");
    let steps: String = (1..=40)
        .map(|step| format!("{step}. Move part {step} of the lexer to a file of its own\n"))
        .collect();
    let plan = format!("# Split the parser\n\n## Steps\n{steps}");
    let content = format!("Implement the following plan:\n\n{plan}");
    let chat = world.chat("own");
    chat.record(json!({ "type": "user", "planContent": plan, "message": { "content": content } }))
        .assistant("The cycle is at ours.rs:2. We can:\n1. inline it\n2. break it with a trait")
        .user("do 2")
        .assistant("Working on it.")
        .stop();
    let digest = chat.compact();
    for kept in [
        "Move part 40 of the lexer",
        "break it with a trait",
        "user: do 2",
        "The cycle is at ours.rs:2",
    ] {
        assert!(digest.contains(kept), "{kept} is not in {digest}");
    }
    assert!(!digest.contains("theirs.rs:1"), "{digest}");
    assert_eq!(digest.matches("Move part 1 ").count(), 1, "{digest}");
}

#[test]
fn among_2000_markers_the_persons_and_the_matching_get_in_and_old_tasks_fade() {
    const OF_PERSON: &str = "we bill in euros only";
    const MATCHING: &str = "webhook retries use exponential backoff with jitter";
    const OLD_TASK: &str = "rename the staging bucket";
    let world = World::new();
    let old = world.chat("old");
    old.user(&format!("NOTE: {OF_PERSON}"))
        .assistant(&format!("DECISION: {MATCHING}\nTODO: {OLD_TASK}"))
        .stop();
    assert!(world.ok(&["digest", "--new"]).contains(OLD_TASK));
    let busy = world.chat("busy");
    for turn in 0..500 {
        let markers = ["DECISION", "DECISION", "CONSTRAINT", "NOTE"]
            .iter()
            .zip(0..);
        let lines: Vec<_> = markers
            .map(|(marker, part)| format!("{marker}: screen {turn} keeps layout {part}"))
            .collect();
        busy.user(&format!("Lay out screen {turn}"))
            .assistant(&lines.join("\n"));
    }
    busy.stop();

    let chat = world.chat("new");
    let opening = chat.start("startup");
    let held = [OF_PERSON, MATCHING, OLD_TASK].map(|words| opening.contains(words));
    assert_eq!(held, [true, false, false], "{opening}");
    let task = world.card(OLD_TASK);
    assert_eq!(task["state"], "live");
    let why = world.json(&["why", &task["id"].to_string(), "--new"]);
    assert!(text(&why["reason"]).contains("faded"), "{why}");
    assert!(
        ask(
            &chat,
            "Change the backoff and jitter of the webhook retries"
        )
        .contains(MATCHING)
    );
    let digest = chat.compact();
    assert!(
        digest.contains(OF_PERSON) && digest.contains(MATCHING),
        "{digest}"
    );
}

#[test]
fn stats_counts_what_was_injected_and_no_fill_is_told_before_the_first_response() {
    let world = World::new();
    world.ok(&["add", "note", "the staging host is slow"]);
    let opening = world.json(&["digest", "--new"])["tokens"].as_u64().unwrap();
    let first = world.chat("first");
    first.start("startup");
    assert_eq!(context(&first.prompt("hello")), "");
    let injected = |chat: &Chat| chat.json(&["stats"])["injected"].clone();
    assert_eq!(
        injected(&first),
        json!({ "conversation": opening, "week": opening })
    );

    let second = world.chat("second");
    second.start("startup");
    assert_eq!(
        injected(&second),
        json!({ "conversation": opening, "week": 2 * opening })
    );
    second.user("hello").assistant("Hello.").stop();
    assert!(context(&second.prompt("go on")).contains("% used"));
    assert!(injected(&second)["conversation"].as_u64().unwrap() > opening);
}

#[test]
fn the_person_hears_once_when_pins_displace_the_guide_or_the_running_request() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "300");
    for rule in 0..9 {
        world.ok(&["add", "constraint", &format!("rule {rule} holds"), "--pin"]);
    }
    let chat = world.chat("a");
    let told = chat
        .user(&"Translate the whole manual. ".repeat(5))
        .assistant("Done.")
        .stop();
    let both = "no room in the digest for the guide to the markers or the running request";
    assert!(notice(&told).contains(both), "{told}");
    assert!(!notice(&chat.stop()).contains("no room"));
    assert!(world.ok(&["stats"]).contains(both));
}
