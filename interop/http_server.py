"""A server on the official Python SDK's Streamable HTTP, which checks the mirrored headers. It prints its port."""

import socket
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import MCPServer
from pydantic import Field

server = MCPServer("regions", log_level="ERROR")


@server.tool()
def count(region_name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})], limit: int) -> str:
    return f"{limit} in {region_name}"


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
