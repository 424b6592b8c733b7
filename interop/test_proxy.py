"""The official Python client, which opens with `server/discover`, on the calls of scenarios.json in each direction."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from contextlib import AsyncExitStack
from pathlib import Path

from mcp import Client, StdioServerParameters

HERE = Path(__file__).parent.resolve()
CALLPACT = os.environ.get("CALLPACT", str(HERE.parent / "target/debug/callpact"))
SCENARIOS = json.loads((HERE / "scenarios.json").read_text(encoding="utf-8"))
DIRECTIONS = ["stdio to stdio", "stdio to HTTP", "HTTP to stdio", "HTTP to HTTP"]


def serve(stack: AsyncExitStack, options: list[str], env: dict[str, str]) -> str:
    """Starts a proxy that listens, and gives its address."""
    command = [CALLPACT, "proxy", "--listen", "0", *options]
    process = stack.enter_context(subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True))
    stack.callback(process.communicate)
    stack.callback(process.terminate)
    assert process.stderr is not None
    return process.stderr.readline().split()[-1] + "/mcp"


async def connect(stack: AsyncExitStack, name: str, folder: str, direction: str) -> Client:
    program, *args = SCENARIOS[name]["command"]
    command = [str(HERE / program), *(arg.replace("{folder}", folder) for arg in args)]
    env = {"PATH": os.environ["PATH"], "MEMORY_FILE_PATH": f"{folder}/{direction}.jsonl"}
    server = ["--", *command]
    if direction.endswith("HTTP"):
        # These servers speak only stdio. A proxy that changes nothing gives each a URL.
        server = ["--url", serve(stack, ["--observe", *server], env)]
    if direction.startswith("HTTP"):
        return await stack.enter_async_context(Client(serve(stack, server, env)))
    if direction != "direct":
        command = [CALLPACT, "proxy", *server]
    return await stack.enter_async_context(Client(StdioServerParameters(command=command[0], args=command[1:], env=env)))


class Proxy(unittest.IsolatedAsyncioTestCase):
    async def walk(self, name: str) -> str:
        folder = self.enterContext(tempfile.TemporaryDirectory())
        note = Path(folder, "note.txt")
        note.write_text("one\n")
        async with AsyncExitStack() as stack:
            direct = await connect(stack, name, folder, "direct")
            proxies = {direction: await connect(stack, name, folder, direction) for direction in DIRECTIONS}
            for call in SCENARIOS[name]["calls"]:
                if call.get("valid") or call.get("lostWithout"):
                    expected = await direct.call_tool(call["tool"], call["arguments"])
                    self.assertTrue(call.get("valid") or expected.is_error)
                for direction, proxied in proxies.items():
                    result = await proxied.call_tool(call["tool"], call["arguments"])
                    self.assertEqual(result.is_error, call.get("fails", False), (direction, result))
                    self.assertIn(call["shows"], result.content[0].text, direction)
                    if call.get("valid"):
                        self.assertEqual(result, expected, direction)
                    self.assertEqual(note.read_text(), "one\n", direction)
            for direction, proxied in proxies.items():
                self.assertEqual(await proxied.list_tools(), await direct.list_tools(), direction)
                self.assertEqual(proxied.protocol_version, direct.protocol_version, direction)
            return direct.protocol_version

    async def test_filesystem(self) -> None:
        await self.walk("filesystem")

    async def test_memory(self) -> None:
        await self.walk("memory")

    async def test_everything(self) -> None:
        await self.walk("everything")

    async def test_time(self) -> None:
        self.assertEqual(await self.walk("time"), "2026-07-28")

    async def test_the_official_http_server_takes_the_headers_of_a_repaired_call(self) -> None:
        async with AsyncExitStack() as stack:
            command = [sys.executable, str(HERE / "http_server.py")]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(server.terminate)
            assert server.stdout is not None
            remote = ["--url", f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"]
            for options in ([], ["--for", "openai-strict"]):
                bridge = StdioServerParameters(command=CALLPACT, args=["proxy", *options, *remote])
                for target in (bridge, serve(stack, [*options, *remote], {})):
                    for mode, revision in (("auto", "2026-07-28"), ("legacy", "2025-11-25")):
                        async with Client(target, mode=mode) as client:
                            self.assertEqual(client.protocol_version, revision)
                            await client.list_tools()
                            for key in ("region_name", "regionName"):
                                result = await client.call_tool("count", {key: " Zürich", "limit": "3"})
                                self.assertEqual(result.content[0].text, "3 in  Zürich")
