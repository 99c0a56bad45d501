//! CommonMark decides what is code, a quotation or a comment.

use crate::support::World;

/// The constraints and decisions that a prompt gives.
fn marked(prompt: &str) -> Vec<String> {
    let world = World::new();
    world.chat("a").user(prompt).stop();
    [world.texts("constraint"), world.texts("decision")].concat()
}

#[test]
fn data_comments_and_quotations_hold_no_marker() {
    for prompt in [
        "ERROR: duplicate key\nconstraint: users_email_key",
        "-    constraint: max_length",
        "+    constraint: at most ten",
        "rules:\n    constraint: at most ten",
        "constraint: { max: 10 }",
        "<!--\nCONSTRAINT: hidden away\n-->",
        "see <!-- this\nCONSTRAINT: hidden away -->",
        "<details>\n<!--\n\nCONSTRAINT: hidden away\n-->\n</details> and so on",
        "> they wrote\nCONSTRAINT: not my words",
        "- > they wrote\nCONSTRAINT: not my words",
        "run `one\nCONSTRAINT: inside code` now",
        "1. step\n\n       CONSTRAINT: indented code",
        "```\ncode\n    ```\nCONSTRAINT: still code\n```",
    ] {
        assert_eq!(marked(prompt), [""; 0], "{prompt}");
    }
}

#[test]
fn a_marker_counts_once_code_or_a_quotation_has_ended() {
    let long_code = format!("```\n{}```\n", "CONSTRAINT: in code\n\n".repeat(20_000));
    for before in [
        "",
        "```xml\n<data android:scheme=\"https\" />\n```\n",
        "```xml\n<data>\n```\n",
        "<data android:scheme=\"https\" />\n\n",
        "> they wrote\n\n",
        "<!-- a comment -->\n",
        "- item\n  ```\n  never closed\n\n",
        "<data>\n```\n</data>\n",
        "It starts with -----BEGIN PRIVATE KEY----- as usual.\n",
        &long_code,
    ] {
        let prompt = format!("{before}constraint: keep the v1 routes");
        assert_eq!(marked(&prompt), ["keep the v1 routes"], "{before:.80}");
    }
    assert_eq!(marked("Decision: Postgres"), ["Postgres"]);
}

#[test]
fn a_list_after_a_colon_belongs_to_the_card() {
    for gap in ["\n", "\n\n", "\r\n"] {
        let prompt =
            format!("DECISION: we go with:{gap}- Postgres\n  unlogged\n- Redis\n\n- not this");
        assert_eq!(
            marked(&prompt),
            ["we go with:\n- Postgres\n  unlogged\n- Redis"]
        );
    }
    assert_eq!(marked("DECISION: use tabs\n- not this"), ["use tabs"]);
    assert_eq!(
        marked("- DECISION: we go with:\n- not this"),
        ["we go with:"]
    );
}

#[test]
fn every_kind_of_line_ending_gives_the_same_cards() {
    for ending in ["\n", "\r\n", "\r"] {
        let world = World::new();
        let lines = [
            "Mend it.",
            "DECISION: use tabs",
            "```",
            "DECISION: in code",
            "```",
        ];
        world.chat("a").user(&lines.join(ending)).stop();
        assert_eq!(world.texts("decision"), ["use tabs"], "{ending:?}");
    }
}
