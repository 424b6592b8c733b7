/** The MCP server that offers the tools. In place of a library's work, each tool answers with its arguments. */

import { McpServer } from "@modelcontextprotocol/server";
import { guard } from "callpact/mcp";

import { tools } from "./tools.js";

export const server = guard(new McpServer({ name: "library", version: "1.0.0" }));

for (const [name, tool] of Object.entries(tools)) {
  server.registerTool(name, tool, (input) => ({ content: [{ type: "text", text: JSON.stringify(input) }] }));
}
