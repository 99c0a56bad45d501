use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::host::HookPoint;

fn launch(command: &str) -> Launch {
    Launch {
        command: command.to_owned(),
        args: vec!["mcp".to_owned()],
    }
}

fn hook(event: &str, point: HookPoint, matcher: Option<&str>) -> Hook {
    let handler = json!({ "type": "command", "command": format!("context-ledger hook {point}") });
    Hook {
        event: event.to_owned(),
        point,
        matcher: matcher.map(str::to_owned),
        handler,
    }
}

fn stop() -> Editor {
    Editor {
        entries: vec![Entry::Hooks(vec![hook("Stop", HookPoint::Stop, None)])],
        comments: true,
    }
}

fn everything() -> Editor {
    let hooks = vec![
        hook("Stop", HookPoint::Stop, None),
        hook("PreToolUse", HookPoint::Gate, Some("Skill")),
    ];
    let entries = vec![
        Entry::Hooks(hooks),
        Entry::Server {
            keys: vec!["mcpServers".to_owned()],
            launch: launch("/new/context-ledger"),
        },
        Entry::StatusLine {
            command: "context-ledger statusline".to_owned(),
        },
    ];
    Editor {
        entries,
        comments: true,
    }
}

fn toml() -> Editor {
    let server = TomlServer {
        table: "mcp_servers",
        launch: launch("/new/context-ledger"),
        lists: &[],
    };
    Editor {
        entries: vec![Entry::TomlServer(server)],
        comments: false,
    }
}

fn value(text: &str) -> Value {
    Json::parse(crate::text::without_bom(text), true)
        .unwrap()
        .unwrap()
        .root
        .value()
}

const GROUP: &str = r#"{"hooks": [{"type": "command", "command": "context-ledger hook stop"}]}"#;

#[test]
fn an_entry_takes_the_style_of_its_file() {
    let tabs = "\u{feff}{\r\n\t\"a\": 1 // one\r\n}\r\n";
    let expected = concat!(
        "\u{feff}{\n\t\"a\": 1, // one\n\t\"hooks\": {\n\t\t\"Stop\": \
         [\n\t\t\t{\n\t\t\t\t\"hooks\": [\n\t\t\t\t\t{\n",
        "\t\t\t\t\t\t\"type\": \"command\",\n\t\t\t\t\t\t\"command\": \"context-ledger hook \
         stop\"\n",
        "\t\t\t\t\t}\n\t\t\t\t]\n\t\t\t}\n\t\t]\n\t}\n}\n",
    );
    assert_eq!(stop().add(tabs).unwrap(), expected.replace('\n', "\r\n"));
    assert_eq!(
        stop().add(r#"{"a":1}"#).unwrap(),
        format!(r#"{{"a":1, "hooks": {{"Stop": [{GROUP}]}}}}"#)
    );
}

#[test]
fn a_file_without_a_value_is_an_empty_object() {
    for blank in ["", "\n", " ", "\u{feff}", "// nothing yet", "{}", "{ }\n"] {
        assert_eq!(
            value(&stop().add(blank).unwrap()),
            json!({ "hooks": { "Stop": [value(GROUP)] } }),
            "{blank:?}"
        );
    }
}

#[test]
fn a_fault_names_its_line_and_cause() {
    let strict = Editor {
        comments: false,
        ..everything()
    };
    for (text, line, cause) in [
        ("{\n\"a\": 1,\n}", 2, "Trailing commas"),
        ("{\n// note\n}", 2, "Comments"),
        ("{\n\"a\": \"two\nlines\"}", 2, "control character"),
        ("{\"a\": 1}\n{}", 2, "more than one"),
        ("\u{a0}", 1, "Unexpected character"),
        (
            "[]",
            1,
            "the top level is an array, but should be an object",
        ),
        (
            "{\n\"hooks\": null}",
            2,
            "\"hooks\" is null, but should be an object",
        ),
        (
            "{\"hooks\": {\n\n\"PreToolUse\": {}}}",
            3,
            "\"PreToolUse\" is an object, but should be an array",
        ),
        (
            "{\"hooks\": {\"Stop\": [\n\"x\"]}}",
            2,
            "an item of \"Stop\" is a string",
        ),
        (
            "{\"hooks\": {\"Stop\": [{\n\"hooks\": 1}]}}",
            2,
            "\"hooks\" in \"Stop\" is a number",
        ),
        (
            "{\"hooks\": {},\n\"hooks\": {}}",
            2,
            "\"hooks\" appears twice",
        ),
        (
            "{\n\"hooks\": {},\n\"mcpServers\": []}",
            3,
            "\"mcpServers\" is an array",
        ),
        (&"[".repeat(100_000), 1, "depth"),
    ] {
        let fault = strict.add(text).unwrap_err();
        assert!(
            fault.line == line && fault.cause.contains(cause),
            "{fault} for {text:.60}"
        );
    }
}

#[test]
fn a_hook_that_would_not_be_known_again_is_refused() {
    let stranger = Hook {
        handler: json!({ "command": "other" }),
        ..hook("Stop", HookPoint::Stop, None)
    };
    assert!(
        Editor {
            entries: vec![Entry::Hooks(vec![stranger])],
            comments: false
        }
        .add("{}")
        .is_err()
    );
}

#[test]
fn half_an_emoji_and_huge_numbers_stay_as_they_are() {
    let text = r#"{"cut": "a\ud83d", "whole": "\ud83d\ude00", "path": "\\ud83d", "n": 1.50e999}"#;
    let added = everything().add(text).unwrap();
    assert!(added.starts_with(&text[..text.len() - 1]));
    assert_eq!(everything().remove(&added).unwrap(), text);
}

#[test]
fn an_old_hook_is_upgraded_where_it_stands() {
    let other = json!({ "hooks": [{ "command": "other" }] });
    let old = json!({ "matcher": "narrow", "hooks": [{ "command": "/old/ledger hook stop" }] });
    let retired = json!([{ "hooks": [{ "command": "ledger hook prompt" }] }]);
    let text = json!({ "hooks": { "Stop": [old, other, old], "Retired": retired } }).to_string();
    assert_eq!(
        value(&stop().add(&text).unwrap()),
        json!({ "hooks": { "Stop": [value(GROUP), other] } })
    );
}

#[test]
fn one_group_becomes_two_for_the_same_hook_and_both_come_out() {
    let gates = |matchers: &[&str]| {
        let hooks = matchers
            .iter()
            .map(|matcher| hook("PreToolUse", HookPoint::Gate, Some(matcher)));
        Editor {
            entries: vec![Entry::Hooks(hooks.collect())],
            comments: false,
        }
    };
    let two = gates(&["Skill", "tool"]);
    let other = r#"{"hooks": {"PreToolUse": [{"hooks": []}]}}"#;
    let fresh = two.add(other).unwrap();
    let matchers = Vec::from_iter(
        hooks_in(&fresh, false)
            .unwrap()
            .into_iter()
            .filter_map(|hook| hook.matcher),
    );
    assert_eq!(matchers, ["Skill", "tool"]);
    for earlier in [
        &["Skill|tool"][..],
        &["tool"],
        &["tool", "Skill", "more"],
        &["Skill", "tool"],
    ] {
        assert_eq!(two.add(&gates(earlier).add(other).unwrap()).unwrap(), fresh);
    }
    assert_eq!(two.remove(&fresh).unwrap(), other);
}

#[test]
fn our_hook_moves_out_of_a_shared_group_with_a_narrow_matcher() {
    let group = |handlers: Value| json!({ "matcher": "narrow", "hooks": handlers });
    let text = json!({ "hooks": { "Stop": [group(json!([{ "command": "ledger hook stop" }, { "command": "other" }]))] } });
    let expected =
        json!({ "hooks": { "Stop": [group(json!([{ "command": "other" }])), value(GROUP)] } });
    assert_eq!(value(&stop().add(&text.to_string()).unwrap()), expected);
}

#[test]
fn another_status_line_or_server_is_left_alone_and_our_own_keeps_added_fields() {
    let foreign =
        json!({ "statusLine": { "command": "mine" }, "mcpServers": { APP: { "url": "x" } } });
    let added = everything().add(&foreign.to_string()).unwrap();
    assert_eq!(
        (&value(&added)["statusLine"], &value(&added)["mcpServers"]),
        (&foreign["statusLine"], &foreign["mcpServers"])
    );
    assert_eq!(everything().remove(&added).unwrap(), foreign.to_string());

    let ours = json!({ "mcpServers": { APP: { "command": "ledger", "args": ["mcp"], "env": { "A": "1" } } } });
    let upgraded =
        json!({ "command": "/new/context-ledger", "args": ["mcp"], "env": { "A": "1" } });
    assert_eq!(
        value(&everything().add(&ours.to_string()).unwrap())["mcpServers"][APP],
        upgraded
    );
}

#[test]
fn a_removal_keeps_comments_and_later_entries() {
    for (text, expected) in [
        (
            "{\"hooks\": {\"Stop\": [OURS, {}]}}",
            "{\"hooks\": {\"Stop\": [{}]}}",
        ),
        (
            "{\"hooks\": {\"Stop\": [\n  OURS,\n  {}\n]}}",
            "{\"hooks\": {\"Stop\": [\n  {}\n]}}",
        ),
        (
            "{\"hooks\": {\"Stop\": [{} /* a, b */, // c\nOURS]}}",
            "{\"hooks\": {\"Stop\": [{} /* a, b */ // c\n]}}",
        ),
        (
            "{\"hooks\": {\"Stop\": [\n// mine\nOURS\n]}}",
            "{\"hooks\": {\"Stop\": [\n// mine\n]}}",
        ),
        (
            "{\n \"hooks\": {\"Stop\": [OURS]},\n \"later\": 1\n}",
            "{\n \"later\": 1\n}",
        ),
    ] {
        assert_eq!(
            stop().remove(&text.replace("OURS", GROUP)).unwrap(),
            expected
        );
    }
}

#[test]
fn a_toml_server_is_appended_upgraded_and_removed_line_by_line() {
    let table =
        "[mcp_servers.context-ledger]\ncommand = \"/new/context-ledger\"\nargs = [\"mcp\"]\n";
    for before in [
        "model = 'x'\n# last words\n",
        "\u{feff}[mcp_servers.other]\r\ncommand = 'y'\r\n",
        "mcp_servers.a.url = ''\n",
    ] {
        let added = toml().add(before).unwrap();
        assert_eq!(
            added,
            format!(
                "{before}{}",
                format!("\n{table}").replace('\n', newline(before))
            )
        );
        assert_eq!(toml().remove(&added).unwrap(), before);
    }
    let old = "[mcp_servers.context-ledger]\ncommand = 'ledger' # mine\nargs = [\n  \
        'mcp',\n]\n\n[trust]\na = 1\n\n[mcp_servers.context-ledger.env]\nA = '1'\n";
    assert_eq!(
        toml().add(old).unwrap(),
        old.replace("'ledger'", "\"/new/context-ledger\"")
    );
    assert_eq!(toml().remove(old).unwrap(), "\n[trust]\na = 1\n");
    let foreign = "[mcp_servers.context-ledger]\ncommand = 'other'\n";
    assert_eq!(
        [
            toml().add(foreign).unwrap(),
            toml().remove(foreign).unwrap()
        ],
        [foreign, foreign]
    );
    for (text, line) in [
        ("a = 1\nb = \n", 2),
        ("\nmcp_servers = 3\n", 2),
        ("mcp_servers = { a = {} }\n", 1),
    ] {
        assert_eq!(toml().add(text).unwrap_err().line, line, "{text}");
    }
}

/// Settings with other tools' entries, laid out in any way. `~` stands where white space may.
fn settings() -> impl Strategy<Value = String> {
    let members = [
        r#""model"~:~"a // b""#,
        r#""permissions":~{~"allow":~[~"x"~,~"y"~]~}"#,
        r#""hooks"~:~{~"Stop":~[~{~"hooks":~[~{"command":~"other"}~]~}~]~,~"Other":~[~]~}"#,
        r#""mcpServers":~{~"other":~{~}~}"#,
    ];
    let gaps = [
        "",
        " ",
        "\n",
        "\n  ",
        "\r\n\t",
        "  \n\n    ",
        " /* a, \"b */ ",
        " // c, d\n",
        "// e \r\n  ",
    ];
    let gaps = prop::collection::vec(prop::sample::select(gaps.to_vec()), 64);
    (
        prop::sample::subsequence(members.to_vec(), 1..=4).prop_shuffle(),
        gaps,
    )
        .prop_map(|(members, gaps)| {
            let plain = format!("~{{~{}~}}~", members.join("~,~"));
            plain
                .split('~')
                .zip(gaps)
                .flat_map(|(piece, gap)| [piece, gap])
                .collect()
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn adding_twice_is_adding_once_and_removing_undoes_it(text in settings()) {
        let added = everything().add(&text).unwrap();
        prop_assert_eq!(hooks_in(&added, true).unwrap().len(), 2);
        prop_assert_eq!(&everything().add(&added).unwrap(), &added);
        prop_assert_eq!(everything().remove(&added).unwrap(), text);
    }

    #[test]
    fn damaged_settings_are_refused_or_edited_soundly(text in settings(), at in 0..400usize, stray in "[\\[\\]{},:\"/*\\\\\n\r\u{2028}é]{0,2}") {
        let mut text = everything().add(&text).unwrap();
        let at = at * text.len() / 400;
        text.replace_range(at..=at, &stray);
        if let Ok(added) = everything().add(&text) {
            prop_assert_eq!(hooks_in(&added, true).unwrap().len(), 2);
            prop_assert!(hooks_in(&everything().remove(&added).unwrap(), true).unwrap().is_empty());
        }
    }
}
