use super::*;

fn cards(author: Author, text: &str) -> Vec<(Kind, String)> {
    let card = |finding| {
        if let Finding::Card(draft) = finding {
            Some((draft.kind, draft.text))
        } else {
            None
        }
    };
    harvest(&TrustedText::assumed(author, text))
        .findings
        .into_iter()
        .filter_map(card)
        .collect()
}

fn texts(text: &str) -> Vec<String> {
    cards(Author::Assistant, text)
        .into_iter()
        .map(|(_, text)| text)
        .collect()
}

#[test]
fn a_marker_may_be_dressed_in_markdown() {
    for line in [
        "DECISION: use tabs",
        "\u{feff}decision: use tabs\r\n",
        "- **Decision:** use tabs",
        "12) __DECISION__: use tabs",
        "### DECISION：use tabs",
        "## 1. DECISION: use tabs",
        "**1. DECISION: use tabs**",
        "* [ ] DECISION : use tabs",
        "- plan\n    - DECISION: use tabs",
        "Text in a `<data>` tag, or a lone <data> tag.\nDECISION: use tabs",
        "```inline```\nDECISION: use tabs",
        "<data>x</data>\nDECISION: use tabs",
    ] {
        assert_eq!(
            cards(Author::Assistant, line),
            [(Kind::Decision, "use tabs".into())],
            "{line}"
        );
    }
}

#[test]
fn prose_code_quotations_and_data_hold_no_markers() {
    for text in [
        "Note: this is prose\nTodo: so is this\nthe DECISION: not at the start\nDECISIONS: \
         plural\nDECISION:\nTASK::new()",
        "```\nDECISION: x\n```",
        "````md\n```\nDECISION: x\n```\n````",
        "- item\n  ~~~\n  DECISION: x\n  ~~~",
        "```\nDECISION: never closed",
        "text\n\n    DECISION: x\n\t- DECISION: x",
        "> DECISION: x\n- > DECISION: x",
        "see <DATA source=web>\nDECISION: x a.rs:1\n</data>",
        "<data>\nDECISION: never closed",
        "<pasted_content id=\"a\">\nDECISION: x\n</pasted_content id=\"a\">",
        "[context-ledger] go on\nDECISION: x",
        "[context-ledger] [/CONTEXT-LEDGER]\nDECISION: x [/context-ledger]",
        "> <context-ledger>\n> </context-ledger>DECISION: x",
        "#12 assistant 2026-01-05: src/a.rs:3",
    ] {
        assert_eq!(texts(text), [""; 0], "{text}");
    }
}

#[test]
fn indented_lines_continue_a_marker() {
    let text = "- TODO: first\n  and more\n    - detail\n  - NOTE: own card\n\n  not this";
    assert_eq!(texts(text), ["first\n  and more\n    - detail", "own card"]);
}

#[test]
fn file_refs_keep_their_form() {
    let refs = [
        "src/a.rs:12",
        "a.py:10-20",
        "lib/x.ts#L12-L14",
        "Makefile:3",
        r"C:\work\main.c:7",
        "app/[id]/page.tsx:3",
        ".gitignore:2",
        "docs/说明.md:4",
        "../up/file.custom:9",
    ];
    for place in refs {
        assert_eq!(texts(&format!("See (`{place}`), or 见{place}.")), [place]);
    }
    assert_eq!(
        texts("[a.go:5](pkg/a.go#L5) at b.rs:3:14"),
        ["a.go:5", "pkg/a.go#L5", "b.rs:3"]
    );
}

#[test]
fn hosts_urls_ratios_and_times_are_no_file_refs() {
    let text = "localhost:3000 example.com:443 db.prod:5432 127.0.0.1:80 https://x.io/a.rs:12 \
        https://x.io/a.rs#L3 http://h:80/?f=a.js:1 16:9 1.5:1 12:30 me@box.sh:22 library/node:20 \
        a.py:3.11 issue#12";
    assert_eq!(texts(text), [""; 0]);
}

#[test]
fn a_ref_remembers_its_sentence() {
    let found = harvest(&TrustedText::assumed(
        Author::Assistant,
        "Done. The lock is in a.rs:3 now. Next.",
    ))
    .findings;
    let cited_in = Some("The lock is in a.rs:3 now.".to_owned());
    assert_eq!(
        found,
        [Finding::Card(Draft {
            cited_in,
            is_unmarked: true,
            ..Draft::new(Kind::FileRef, "a.rs:3")
        })]
    );
}

#[test]
fn a_request_is_the_prompt_without_its_markers_and_without_our_text() {
    let prompt = "[context-ledger] go on [/context-ledger] fix a.rs:3\nCONSTRAINT: keep \
        v1\n```\ncode\n```\n";
    let request = (Kind::Request, "fix a.rs:3\n```\ncode\n```".to_owned());
    assert_eq!(
        cards(Author::User, prompt),
        [request, (Kind::Constraint, "keep v1".into())]
    );
}

#[test]
fn bare_assent_is_no_request() {
    for assent in [
        "yes",
        "Push!",
        "ok, go ahead please",
        "commit and push",
        "2",
        "好的",
        "👍",
    ] {
        assert_eq!(cards(Author::User, assent), [], "{assent}");
    }
    for request in ["commit this change now", "use tabs", "stop", "不要改数据库"] {
        assert_eq!(
            cards(Author::User, request),
            [(Kind::Request, request.into())]
        );
    }
}

#[test]
fn closings_name_ids_or_exact_text() {
    let text =
        "DONE: #1, #2 and #3. Merged as #9\nRETIRE: use tabs\nDECISION: use spaces (replaces #4)";
    let closing = |id| Finding::Closing(State::Done, Target::Id(CardId(id)));
    let replaces = Some((Target::Id(CardId(4)), "use spaces".len()));
    let expected = [
        closing(1),
        closing(2),
        closing(3),
        Finding::Closing(State::Retired, Target::Text("use tabs".into())),
        Finding::Card(Draft {
            replaces,
            ..Draft::new(Kind::Decision, "use spaces (replaces #4)")
        }),
    ];
    assert_eq!(
        harvest(&TrustedText::assumed(Author::Assistant, text)).findings,
        expected
    );
}

#[test]
fn markers_past_the_limit_are_counted() {
    for (markers, dropped) in [(MAX_MARKERS, 0), (MAX_MARKERS + 1, 1)] {
        let text: String = (0..markers).map(|n| format!("NOTE: {n}\n")).collect();
        let found = harvest(&TrustedText::assumed(Author::Assistant, &text));
        assert_eq!(
            (found.findings.len(), found.dropped),
            (MAX_MARKERS, dropped)
        );
    }
}

#[test]
fn card_text_past_the_limit_is_cut_and_marked() {
    let whole = "é".repeat(MAX_TEXT_BYTES / 2);
    for (author, marker) in [(Author::User, ""), (Author::Assistant, "NOTE: ")] {
        assert_eq!(cards(author, &format!("{marker}{whole}"))[0].1, whole);
        let cut = cards(author, &format!("{marker}{whole}é")).remove(0).1;
        assert!(cut.len() <= MAX_TEXT_BYTES && cut.contains(text::CUT_MARK));
    }
}
