//! The HTTP listener and client that the gateway and the MCP proxy share.
