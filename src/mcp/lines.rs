//! The transport: one message a line, and one request at a time, so that answers keep their order.
//!
//! `rmcp`'s own passes over a broken line in silence and drops a last line without its break.
//! Scripts rely on an answer to both.

use std::io::{self, BufRead, Read, Write};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorData, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};

use crate::host::json::{self, MAX_RECORD_BYTES};
use crate::text;

/// The SDK's errors quote the request, which can be of any length.
const ERROR_CHARS: usize = 300;
const ERROR_DATA_BYTES: usize = 1000;

#[derive(Default)]
pub struct Lines {
    owes_answer: bool,
    batch: Option<Batch>,
}

/// Messages that came in one array, which revision 2025-03-26 allows. So do their answers.
struct Batch {
    waiting: std::vec::IntoIter<Value>,
    answers: Vec<Value>,
}

impl Lines {
    fn answer(&mut self, answer: Value) -> io::Result<()> {
        match &mut self.batch {
            Some(batch) => batch.answers.push(answer),
            None => write(&answer)?,
        }
        Ok(())
    }

    /// `None` at the end of the input.
    fn next_message(&mut self) -> io::Result<Option<Value>> {
        loop {
            if let Some(message) = self.batch.as_mut().and_then(|batch| batch.waiting.next()) {
                return Ok(Some(message));
            }
            if let Some(batch) = self.batch.take().filter(|batch| !batch.answers.is_empty()) {
                write(&batch.answers.into())?;
            }
            let Some(line) = read_line()? else {
                return Ok(None);
            };
            let line = json::lossy(&line);
            match json::to_value(&line) {
                Ok(Value::Array(messages)) if !messages.is_empty() => {
                    self.batch = Some(Batch {
                        waiting: messages.into_iter(),
                        answers: Vec::new(),
                    });
                }
                Ok(message) => return Ok(Some(message)),
                Err(_) if line.trim().is_empty() => {}
                Err(_) => {
                    let error = ErrorData::parse_error("the message is not JSON", None);
                    write(&refusal(&Value::Null, error))?;
                }
            }
        }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let JsonRpcMessage::Error(failure) = &mut message {
            let error = &mut failure.error;
            error.message = text::cut_chars(&error.message, ERROR_CHARS)
                .into_owned()
                .into();
            error
                .data
                .take_if(|data| data.to_string().len() > ERROR_DATA_BYTES);
        }
        self.owes_answer &= !matches!(
            message,
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)
        );
        std::future::ready(self.answer(json!(message)))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if self.owes_answer {
            // The server asks again once it has sent the answer.
            return std::future::pending().await;
        }
        loop {
            match parse(self.next_message().ok()??) {
                Ok(Some(message)) => {
                    self.owes_answer = matches!(message, JsonRpcMessage::Request(_));
                    return Some(message);
                }
                Ok(None) => {}
                Err(refusal) => self.answer(refusal).ok()?,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `None` at the end of the input. Of a line past the limit only the start is held.
fn read_line() -> io::Result<Option<Vec<u8>>> {
    let mut input = io::stdin().lock();
    let mut line = Vec::new();
    input
        .by_ref()
        .take(MAX_RECORD_BYTES as u64)
        .read_until(b'\n', &mut line)?;
    if line.len() == MAX_RECORD_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok((!line.is_empty()).then_some(line))
}

fn write(message: &Value) -> io::Result<()> {
    writeln!(io::stdout(), "{message}")
}

fn refusal(id: &Value, error: ErrorData) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": error })
}

/// `None` for a message that calls for nothing. The error is the whole answer.
fn parse(mut message: Value) -> Result<Option<ClientJsonRpcMessage>, Value> {
    if message["method"] == "initialize" {
        complete_greeting(&mut message);
    }
    let id = match &message["id"] {
        id @ (Value::String(_) | Value::Number(_)) => id.clone(),
        _ => Value::Null,
    };
    let is_notification = message["method"].is_string() && message.get("id").is_none();
    match serde_json::from_value(message) {
        Ok(message) => Ok(Some(message)),
        Err(_) if is_notification => Ok(None),
        Err(_) => Err(refusal(
            &id,
            ErrorData::invalid_request("the message is no request", None),
        )),
    }
}

/// We need nothing of what a client says about itself, so it may leave that out.
fn complete_greeting(message: &mut Value) {
    let mut params = json!({ "protocolVersion": "", "capabilities": {}, "clientInfo": { "name": "", "version": "" } });
    for (name, value) in message["params"].as_object().into_iter().flatten() {
        params[name] = value.clone();
    }
    message["params"] = params;
}
