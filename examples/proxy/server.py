"""A stand-in for an MCP server on standard input and output. Its one tool answers with the arguments that it got."""

import json
import sys

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "days": {"type": "integer", "maximum": 14}},
    "required": ["city", "days"],
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    answer: dict[str, object] = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] == "initialize":
        answer["result"] = {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "weather", "version": "1"},
        }
    elif request["method"] == "tools/list":
        answer["result"] = {"tools": [{"name": "forecast", "inputSchema": SCHEMA}]}
    elif request["method"] == "tools/call":
        answer["result"] = {"content": [], "structuredContent": request["params"].get("arguments", {})}
    else:
        answer["error"] = {"code": -32601, "message": "no such method"}
    print(json.dumps(answer), flush=True)
