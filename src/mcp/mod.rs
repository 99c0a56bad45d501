//! `ledger mcp`: a Model Context Protocol server on standard input and output.
//!
//! The protocol is `rmcp`'s. Its runtime starts here and nowhere else, so no hook pays for it.

mod history;
mod lines;
mod tools;

use std::io;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, serve_directly};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use crate::digest::safe_line;
use crate::host::Host;
use crate::host::json::Object;

/// A refusal may quote an argument, which can be of any length.
const REFUSAL_CHARS: usize = 300;

struct Server {
    host: &'static dyn Host,
}

pub fn serve(host: &'static dyn Host) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    runtime.block_on(async {
        // A client need not begin with `initialize`: the newest revision has none.
        serve_directly(Server { host }, lines::Lines::default(), None)
            .waiting()
            .await?;
        Ok(())
    })
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(
            Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")),
        )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(tools::list()).expect("a test lists the tools");
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call =
            json!({ "name": request.name, "arguments": request.arguments, "_meta": context.meta })
                .to_string();
        let call = Object::parse(&call)
            .map_err(|cause| ErrorData::invalid_params(cause.to_string(), None))?;
        let result = match tools::call(self.host, &call) {
            Some(Ok(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Some(Err(error)) => {
                let cause = safe_line(&error.to_string(), REFUSAL_CHARS);
                CallToolResult::error(vec![ContentBlock::text(format!(
                    "Refused: {cause}. {}",
                    error.hint()
                ))])
            }
            None => return Err(ErrorData::invalid_params("there is no such tool", None)),
        };
        Ok(result.into())
    }
}
