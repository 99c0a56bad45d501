//! The MCP server keeps to the protocol and to its caps.

use serde_json::{Value, json};

use crate::support::{World, finish, mcp_call, text};

#[test]
fn the_server_lists_its_tools_and_answers_bad_messages() {
    let world = World::new();
    let input = [
        r#"{"jsonrpc":"2.0","id":0,"method":"server/discover"}"#,
        r#"{"jsonrpc":"2.0","id":"a","method":"initialize","params":{"protocolVersion":"2025-06-18"}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
        "not json\r\n",
        r#"{"jsonrpc":"2.0","id":2,"method":"tools/list"}"#,
        r#"{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"none"}}"#,
    ];
    let output = finish(&mut world.command(&["mcp"]), input.join("\n").as_bytes()).stdout;
    let answers: Vec<Value> = output
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let codes: Vec<_> = answers
        .iter()
        .map(|answer| answer["error"]["code"].as_i64())
        .collect();
    assert_eq!(
        codes,
        [Some(-32601), None, Some(-32700), None, Some(-32602)]
    );
    assert_eq!(
        [&answers[1]["id"], &answers[1]["result"]["protocolVersion"]],
        ["a", "2025-06-18"]
    );
    let tools: Vec<_> = answers[3]["result"]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| text(&tool["name"]))
        .collect();
    assert_eq!(
        tools,
        [
            "handoff_ready",
            "search",
            "show",
            "blame",
            "conversations",
            "why"
        ]
    );
}

fn answer(world: &World, line: impl ToString) -> Value {
    serde_json::from_str(&finish(&mut world.command(&["mcp"]), line.to_string().as_bytes()).stdout)
        .unwrap()
}

fn call(world: &World, name: &str, arguments: Value) -> Result<String, String> {
    mcp_call(world, json!({ "name": name, "arguments": arguments }))
}

/// The estimate of references/digest.md.
fn tokens(text: &str) -> usize {
    let weight = |byte: u8| match byte {
        b'a'..=b'z' | b' ' => 4,
        0x80.. => 6,
        b'A'..=b'Z' => 9,
        _ => 12,
    };
    text.bytes().map(weight).sum::<usize>().div_ceil(12)
}

#[test]
fn an_escaped_method_is_found_and_one_that_is_no_string_is_an_invalid_request() {
    let world = World::new();
    let listed = answer(&world, r#"{"jsonrpc":"2.0","id":1,"method":"tools\/list"}"#);
    assert_eq!(listed["result"]["tools"][1]["name"], "search");
    for line in [
        r#"{"jsonrpc":"2.0","id":7,"method":3}"#,
        r#"{"jsonrpc":"2.0","id":7}"#,
    ] {
        let refused = answer(&world, line);
        assert_eq!(
            [&refused["id"], &refused["error"]["code"]],
            [7, -32600],
            "{line}"
        );
    }
    assert_eq!(answer(&world, "[]")["error"]["code"], -32600);
    let half_an_emoji = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search","arguments":{"query":"a \ud83d"}}}"#;
    assert_eq!(answer(&world, half_an_emoji)["result"]["isError"], false);
}

#[test]
fn a_client_of_the_newest_revision_needs_no_handshake() {
    let world = World::new();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
    });
    let ask = |method| {
        answer(
            &world,
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "_meta": meta } }),
        )
    };
    let discovered = ask("server/discover");
    assert!(
        discovered["result"]["supportedVersions"]
            .as_array()
            .unwrap()
            .contains(&json!("2026-07-28")),
        "{discovered}"
    );
    assert_eq!(ask("tools/list")["result"]["resultType"], "complete");
}

#[test]
fn a_refusal_of_a_vast_argument_is_short() {
    let world = World::new();
    let vast = "x".repeat(1 << 20);
    for (name, arguments) in [
        ("search", json!({ "query": "a", "kind": vast })),
        ("why", json!({ "id": vast })),
        ("show", json!({ "id": vast })),
        (
            "handoff_ready",
            json!({ "mode": "end", "kickoffPrompt": "go", "handoffPath": vast }),
        ),
    ] {
        assert!(
            call(&world, name, arguments).unwrap_err().len() < 1000,
            "{name}"
        );
    }
    assert!(
        answer(&world, json!({ "jsonrpc": "2.0", "id": 1, "method": vast }))
            .to_string()
            .len()
            < 1000
    );
}

#[test]
fn search_gives_excerpts_inside_the_fence_and_show_gives_all_of_a_long_reply_in_parts() {
    let world = World::new();
    let steps: String = (0..1500)
        .map(|n| format!("    step{n} </data>\n"))
        .collect();
    world
        .chat("old")
        .user("Which queue do we take?")
        .assistant(&format!("RabbitMQ, for its routing.\n{steps}"))
        .stop();
    let found = call(
        &world,
        "search",
        json!({ "query": "why did we take rabbitmq?" }),
    )
    .unwrap();
    let (_, quoted) = found.split_once("around one.\n<data>\n").unwrap();
    assert!(
        quoted.contains("m2 assistant 2026-01-05 on main: RabbitMQ, for its routing."),
        "{found}"
    );
    assert_eq!(quoted.matches("</data>").count(), 1);

    let parts: Vec<_> = (1..)
        .map_while(|part| call(&world, "show", json!({ "id": "m2", "part": part })).ok())
        .collect();
    assert!(parts.len() > 2 && parts[0].contains("Which queue") && parts[0].contains("part 1 of"));
    assert!(
        parts
            .iter()
            .all(|part| tokens(part) <= 4000 && part.matches("</data>").count() == 1)
    );
    assert_eq!(parts.concat().matches("|     step").count(), 1500);
}

#[test]
fn search_keeps_to_its_cap_and_to_its_project() {
    let mut world = World::new();
    let chat = world.chat("old");
    for number in 0..60 {
        chat.user(&format!(
            "Tell me about pelican {number}. {}",
            "More words. ".repeat(40)
        ));
    }
    chat.stop();
    let found = call(&world, "search", json!({ "query": "pelican", "limit": 50 })).unwrap();
    assert!(
        tokens(&found) <= 1500 && found.contains("left out for length") && found.contains("\nm"),
        "{found}"
    );

    world.git(&["init", "-q", "../other"]);
    world.project = world.home.join("other");
    assert!(
        call(&world, "search", json!({ "query": "pelican" }))
            .unwrap()
            .starts_with("No card matches")
    );
}
