//! The MCP server keeps to the protocol and to its caps.
