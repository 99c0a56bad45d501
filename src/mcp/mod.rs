//! `ledger mcp`: a Model Context Protocol server on standard input and output.
//!
//! It speaks the four methods that three tools need. The usual crate, rmcp, would link an async
//! runtime into the binary that every hook starts.

mod tools;

use std::io::{self, BufRead, Read, Write};

use serde_json::{Value, json};

use crate::host::Host;
use crate::host::json::{self, MAX_RECORD_BYTES, Object};

/// Newest first. Nothing that we use differs between them.
const PROTOCOLS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const PARSE_ERROR: i32 = -32700;
const NO_SUCH_METHOD: i32 = -32601;
const BAD_PARAMS: i32 = -32602;

pub fn serve(host: &'static dyn Host) -> io::Result<()> {
    let mut input = io::stdin().lock();
    let mut output = io::stdout().lock();
    loop {
        let mut line = Vec::new();
        if input
            .by_ref()
            .take(MAX_RECORD_BYTES as u64)
            .read_until(b'\n', &mut line)?
            == 0
        {
            return Ok(());
        }
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        if let Some(response) = respond(host, &json::lossy(&line)) {
            writeln!(output, "{response}")?;
        }
    }
}

/// `None` for a blank line, a notification or a response.
fn respond(host: &'static dyn Host, line: &str) -> Option<Value> {
    let failure = |id: Value, code: i32, message: String| json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } });
    let request = match Object::parse(line) {
        Ok(request) => request,
        Err(_) if line.trim().is_empty() => return None,
        Err(cause) => {
            return Some(failure(
                Value::Null,
                PARSE_ERROR,
                format!("the message was refused: {cause}"),
            ));
        }
    };
    let id: Value = serde_json::from_str(request.get("id").source()).ok()?;
    let params = request.object("params");
    let result = match request.name("method")? {
        "initialize" => json!({
            "protocolVersion": params.name("protocolVersion").filter(|asked| PROTOCOLS.contains(asked)).unwrap_or(PROTOCOLS[0]),
            "capabilities": { "tools": {} },
            "serverInfo": { "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") },
        }),
        "ping" => json!({}),
        "tools/list" => json!({ "tools": tools::list() }),
        "tools/call" => match tools::call(host, &params) {
            Some(Ok(text)) => {
                json!({ "content": [{ "type": "text", "text": text }], "isError": false })
            }
            Some(Err(error)) => {
                json!({ "content": [{ "type": "text", "text": format!("Refused: {error}. {}", error.hint()) }], "isError": true })
            }
            None => return Some(failure(id, BAD_PARAMS, "there is no such tool".into())),
        },
        _ => {
            return Some(failure(
                id,
                NO_SUCH_METHOD,
                "there is no such method".into(),
            ));
        }
    };
    Some(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
}
