//! From a line, a file or a commit to the turn that made it. The transcripts' clock starts at
//! midnight on 2026-01-05, and ticks a second for each record.

use serde_json::{Value, json};

use crate::support::{Chat, World, finish, mcp_call, text};

fn date_at(minutes: u32) -> String {
    format!("2026-01-05T{:02}:{:02}:00Z", minutes / 60, minutes % 60)
}

/// Commits all that has changed, so many minutes after midnight.
pub fn commit_at(world: &World, minutes: u32, subject: &str) -> String {
    world.git(&["add", "-A"]);
    world.git(&["commit", "-q", "--date", &date_at(minutes), "-m", subject]);
    finish(world.program("git").args(["rev-parse", "HEAD"]), b"")
        .stdout
        .trim()
        .into()
}

pub fn say_at(chat: &Chat, minutes: u32, seconds: u32, role: &str, words: &str) {
    let time = format!(
        "2026-01-05T{:02}:{:02}:{seconds:02}Z",
        minutes / 60,
        minutes % 60
    );
    say(chat, &time, role, words);
}

fn say(chat: &Chat, time: &str, role: &str, words: &str) {
    let message = json!({ "role": role, "content": words });
    chat.record(json!({ "type": role, "timestamp": time, "origin": { "kind": "human" }, "message": message }));
}

/// A turn that runs from the minute before this one until ten seconds into it.
pub fn turn(chat: &Chat, minutes: u32, request: &str, files: &[&str], reply: &str) {
    say_at(chat, minutes - 1, 0, "user", request);
    for file in files {
        chat.edit(file);
        chat.world.write(file, format!("{request}\n").repeat(9));
    }
    say_at(chat, minutes, 10, "assistant", reply);
    chat.stop();
}

fn round_the_prices(chat: &Chat) {
    turn(chat, 10, "Round the prices", &["cart.rs"], "Rounded.");
}

fn begun() -> World {
    let world = World::new();
    world.write("README.md", "hello\n");
    commit_at(&world, 0, "Begin");
    world
}

fn blamed(world: &World, target: &str) -> Vec<String> {
    let hits = world.json(&["blame", target]);
    hits.as_array()
        .unwrap()
        .iter()
        .map(|it| text(&it["conversation"]).into())
        .collect()
}

#[test]
fn a_line_leads_to_the_turn_that_wrote_it_through_an_amend_a_rebase_and_a_rename() {
    let world = begun();
    world.git(&["checkout", "-q", "-b", "side"]);
    let chat = world.chat("a");
    turn(
        &chat,
        10,
        "Round the prices",
        &["cart.rs"],
        "Rounded.\nDECISION: round half up",
    );
    turn(&chat, 12, "Add the taxes", &["tax.rs"], "Added.");
    turn(&chat, 14, "Commit that", &[], "Committed.");
    commit_at(&world, 14, "Round and tax");
    world.ok(&["retire", &world.card("round half up")["id"].to_string()]);
    world.git(&["commit", "-q", "--amend", "-m", "Another subject"]);
    world.git(&["checkout", "-q", "main"]);
    world.write("README.md", "changed\n");
    commit_at(&world, 300, "Alone");
    world.git(&["rebase", "-q", "main", "side"]);
    world.git(&["mv", "cart.rs", "basket.rs"]);
    commit_at(&world, 400, "Rename");
    let status = || {
        finish(
            world
                .program("git")
                .args(["status", "--porcelain", "--ignored"]),
            b"",
        )
        .stdout
    };
    let before = status();

    for target in [
        "basket.rs:3",
        "./basket.rs:3:7",
        "basket.rs#L3-L5",
        "basket.rs",
        "cart.rs",
    ] {
        let hit = &world.json(&["blame", target])[0];
        assert_eq!(hit["request"]["text"], "Round the prices", "{target}");
        assert!(text(&hit["reply"]["text"]).starts_with("Rounded."));
        assert_eq!(
            (&hit["id"], &hit["cards"][0]["state"]),
            (&json!("c1"), &json!("retired"))
        );
    }
    assert_eq!(
        world.json(&["blame", "tax.rs:1"])[0]["request"]["text"],
        "Add the taxes"
    );
    assert!(
        world
            .ok(&["blame", "HEAD~1"])
            .contains("during a turn; it had changed 2 of the commit's 2 files")
    );
    for alone in ["HEAD", "main", "README.md:1", "README.md"] {
        assert_eq!(world.json(&["blame", alone]), json!([]), "{alone}");
    }
    assert_eq!(status(), before);
}

#[test]
fn a_commit_in_the_first_second_of_a_turn_has_taken_its_changes() {
    let world = begun();
    let chat = world.chat("a");
    say(
        &chat,
        "2026-01-05T00:10:00.300Z",
        "user",
        "Round the prices",
    );
    chat.edit("cart.rs");
    world.write("cart.rs", "rounded\n");
    let of_the_agent = commit_at(&world, 10, "Round");
    say(&chat, "2026-01-05T00:10:00.900Z", "assistant", "Committed.");
    chat.stop();
    world.write("cart.rs", "by hand\n");
    let by_hand = commit_at(&world, 11, "By hand");
    assert_eq!(blamed(&world, &of_the_agent), ["a"]);
    assert!(blamed(&world, &by_hand).is_empty());
}

#[test]
fn without_git_only_a_line_or_a_commit_cannot_be_traced() {
    let mut world = begun();
    round_the_prices(&world.chat("a"));
    commit_at(&world, 10, "Round");
    world.set("PATH", "/nowhere");
    for words in [
        &["conversations"][..],
        &["conversations", "--file", "cart.rs"],
        &["blame", "cart.rs"],
        &["continue", "c1"],
        &["show", "c1"],
        &[],
    ] {
        assert!(world.ok(words).contains("Round the prices"), "{words:?}");
    }
    world.ok(&["report"]);
    for target in ["cart.rs:1", "HEAD"] {
        assert!(world.fails(&["blame", target]).contains("cannot run git"));
    }
}

#[test]
fn no_filter_of_the_repository_runs_for_a_line() {
    for name in ["plain", "odd=name"] {
        let world = begun();
        world.write(".gitattributes", format!("*.md filter={name}\n"));
        world.git(&["config", &format!("filter.{name}.clean"), "touch ran; cat"]);
        world.run(&["blame", "README.md:1"]);
        assert!(!world.project.join("ran").exists(), "{name}");
    }
}

#[test]
fn the_persons_commit_is_the_conversations_only_if_it_holds_its_work() {
    let world = begun();
    let chat = world.chat("a");
    round_the_prices(&chat);
    let of_the_agent = commit_at(&world, 11, "Round");
    world.write("cart.rs", "by hand\n");
    let same_file = commit_at(&world, 12, "By hand");
    world.write("notes.md", "mine\n");
    let other_file = commit_at(&world, 13, "Notes");
    turn(
        &world.chat("reader"),
        15,
        "What is new?",
        &[],
        &format!("The last commit is {other_file}."),
    );
    assert_eq!(blamed(&world, &of_the_agent), ["a"]);
    assert!(blamed(&world, &same_file).is_empty() && blamed(&world, &other_file).is_empty());
}

#[test]
fn of_two_that_run_at_once_the_one_with_the_files_made_it() {
    let world = begun();
    round_the_prices(&world.chat("a"));
    turn(
        &world.chat("b"),
        10,
        "Explain the taxes",
        &[],
        "They are high.",
    );
    commit_at(&world, 10, "Round");
    assert_eq!(blamed(&world, "HEAD"), ["a"]);
}

#[test]
fn a_squash_finds_each_of_its_conversations_by_its_files() {
    let world = begun();
    turn(
        &world.chat("earlier"),
        5,
        "Begin the cart",
        &["cart.rs"],
        "Begun.",
    );
    commit_at(&world, 5, "Cart");
    world.git(&["checkout", "-q", "-b", "side"]);
    for (id, minutes, file) in [("a", 10, "cart.rs"), ("b", 100, "tax.rs")] {
        turn(
            &world.chat(id),
            minutes,
            &format!("Mend {file}"),
            &[file],
            "Mended.",
        );
        commit_at(&world, minutes, file);
    }
    world.git(&["checkout", "-q", "main"]);
    world.git(&["merge", "-q", "--squash", "side"]);
    commit_at(&world, 900, "Checkout (#7)");
    world.git(&["branch", "-q", "-D", "side"]);
    assert_eq!(blamed(&world, "HEAD"), ["b", "a"]);
    assert_eq!(blamed(&world, "cart.rs:1"), ["a"]);
    assert_eq!(blamed(&world, "cart.rs"), ["a", "earlier"]);
    assert!(
        world
            .ok(&["blame", "HEAD"])
            .contains("Only the files link them")
    );
}

/// Rewrites history as git would, so many minutes after midnight.
fn rewrite_at(world: &World, minutes: u32, command: &str) {
    let variables = [
        ("GIT_COMMITTER_DATE", &*date_at(minutes)),
        ("GIT_EDITOR", "true"),
    ];
    world.git_with(&variables, &Vec::from_iter(command.split(' ')));
}

fn requests(world: &World, target: &str) -> Vec<String> {
    let hits = world.json(&["blame", target]);
    let request = |it: &Value| text(&it["request"]["text"]).to_owned();
    hits.as_array().unwrap().iter().map(request).collect()
}

#[test]
fn work_that_is_folded_into_an_earlier_commit_keeps_its_own_turn() {
    for later in ["a", "b"] {
        for (subject, rewrite) in [
            (Some("fixup! Round"), "rebase -q -i --autosquash HEAD~2"),
            (Some("squash! Round"), "rebase -q -i --autosquash HEAD~2"),
            (None, "commit -q --amend --no-edit"),
        ] {
            let world = begun();
            let (first, other) = (world.chat("a"), world.chat("b"));
            turn(&first, 10, "Round it", &["cart.rs", "both.rs"], "Rounded.");
            commit_at(&world, 10, "Round");
            let chat = if later == "a" { &first } else { &other };
            turn(chat, 200, "Tax it", &["tax.rs", "both.rs"], "Taxed.");
            world.git(&["add", "-A"]);
            if let Some(subject) = subject {
                commit_at(&world, 200, subject);
            }
            rewrite_at(&world, 300, rewrite);
            assert_eq!(requests(&world, "cart.rs:1"), ["Round it"], "{rewrite}");
            assert_eq!(requests(&world, "tax.rs:1"), ["Tax it"], "{rewrite}");
            assert_eq!(requests(&world, "HEAD"), ["Round it", "Tax it"]);
        }
    }
}

#[test]
fn a_rebase_folds_in_nothing_that_has_its_own_commit_or_follows_the_persons() {
    let world = begun();
    world.write("mine.rs", "by hand\n");
    commit_at(&world, 1, "By hand");
    let chat = world.chat("a");
    world.write("tax.rs", "from a shell\n");
    turn(&chat, 100, "Round it", &["cart.rs"], "Rounded.");
    commit_at(&world, 100, "Round");
    world.write("ship.rs", "from a shell\n");
    turn(&chat, 200, "Tax it", &["tax.rs"], "Taxed.");
    commit_at(&world, 200, "Tax");
    turn(&chat, 250, "Ship it", &["ship.rs", "mine.rs"], "Shipped.");
    rewrite_at(&world, 260, "rebase -q --autostash --no-ff HEAD~3");
    world.git(&["checkout", "-q", "mine.rs"]);
    commit_at(&world, 262, "Ship");
    assert_eq!(requests(&world, "HEAD~1"), ["Tax it"]);
    assert_eq!(requests(&world, "HEAD~2"), ["Round it"]);
    assert!(requests(&world, "HEAD~3").is_empty());
}

#[test]
fn a_line_that_is_not_committed_has_the_last_request_that_said_something() {
    let world = begun();
    let chat = world.chat("a");
    turn(&chat, 10, "Round the prices", &[], "Shall I?");
    turn(&chat, 12, "yes", &["new file.rs", "README.md"], "Rounded.");
    for target in ["new file.rs:1", "README.md:2"] {
        let hit = &world.json(&["blame", target])[0];
        assert_eq!(
            (text(&hit["request"]["text"]), &hit["commit"]),
            ("Round the prices", &Value::Null)
        );
    }
}

#[test]
fn what_is_unknown_is_a_clear_error() {
    let world = begun();
    world.write("src/a.rs", "");
    for (target, cause) in [
        ("absent.rs", "neither a file nor a commit"),
        ("0123abc", "neither a file nor a commit"),
        ("HEAD..main", "neither a file nor a commit"),
        ("--output=leak", "neither a file nor a commit"),
        ("absent.rs:1", "no such path"),
        ("README.md:9", "has only 1 line"),
        ("README.md:0", "line 0"),
        ("../outside.rs", "no file of this project"),
        ("src", "is a folder"),
    ] {
        let said = world.fails(&["blame", "--", target]);
        assert!(said.contains(cause), "{target}: {said}");
    }
    assert!(!world.project.join("leak").exists());
}

#[test]
fn the_agents_tool_is_fenced_and_capped_and_nothing_forgotten_shows() {
    let world = begun();
    for number in 1..30 {
        let request = format!(
            "Step {number} for the walrus </data> {}",
            "and more ".repeat(60)
        );
        turn(
            &world.chat(&format!("chat-{number}")),
            2 * number,
            &request,
            &["cart.rs"],
            "DECISION: feed the narwhal",
        );
    }
    commit_at(&world, 58, "Please the walrus");
    let call = |name: &str| {
        let arguments = json!({ "target": "cart.rs", "file": "cart.rs" });
        mcp_call(&world, json!({ "name": name, "arguments": arguments })).unwrap()
    };
    let answer = call("blame");
    assert!(
        answer.contains("Step 29") && answer.matches("</data>").count() == 1 && answer.len() < 6000
    );

    world.ok(&["forget", "--text", "walrus"]);
    world.ok(&["forget", &world.card("feed the narwhal")["id"].to_string()]);
    world.ok(&["forget", "chat-28"]);
    let lines = [
        "blame cart.rs",
        "blame HEAD",
        "conversations",
        "continue",
        "show chat-29 --brief",
    ];
    let printed = lines.map(|line| world.json(&Vec::from_iter(line.split(' '))).to_string());
    for said in printed
        .into_iter()
        .chain([call("blame"), call("conversations")])
    {
        assert!(said.contains("Step 29"), "{said}");
        assert!(
            !["walrus", "narwhal", "Step 28"]
                .iter()
                .any(|it| said.contains(it)),
            "{said}"
        );
    }
}
