"""The official Python client, which opens with `server/discover`, on the calls of scenarios.json."""

import json
import os
import tempfile
import unittest
from pathlib import Path

from mcp import Client, StdioServerParameters

HERE = Path(__file__).parent.resolve()
CALLPACT = os.environ.get("CALLPACT", str(HERE.parent / "target/debug/callpact"))
SCENARIOS = json.loads((HERE / "scenarios.json").read_text(encoding="utf-8"))


def connect(name: str, folder: str, prefix: list[str]) -> Client:
    program, *args = SCENARIOS[name]["command"]
    command = [*prefix, str(HERE / program), *(arg.replace("{folder}", folder) for arg in args)]
    env = {"PATH": os.environ["PATH"], "MEMORY_FILE_PATH": f"{folder}/memory-{len(prefix)}.jsonl"}
    return Client(StdioServerParameters(command=command[0], args=command[1:], env=env))


class Proxy(unittest.IsolatedAsyncioTestCase):
    async def walk(self, name: str) -> str:
        folder = self.enterContext(tempfile.TemporaryDirectory())
        note = Path(folder, "note.txt")
        note.write_text("one\n")
        async with connect(name, folder, []) as direct, connect(name, folder, [CALLPACT, "proxy", "--"]) as proxied:
            for call in SCENARIOS[name]["calls"]:
                result = await proxied.call_tool(call["tool"], call["arguments"])
                self.assertEqual(result.is_error, call.get("fails", False), result)
                self.assertIn(call["shows"], result.content[0].text)
                if call.get("valid"):
                    self.assertEqual(result, await direct.call_tool(call["tool"], call["arguments"]))
                if call.get("lostWithout"):
                    self.assertTrue((await direct.call_tool(call["tool"], call["arguments"])).is_error)
                self.assertEqual(note.read_text(), "one\n")
            self.assertEqual(await proxied.list_tools(), await direct.list_tools())
            self.assertEqual(proxied.protocol_version, direct.protocol_version)
            return proxied.protocol_version

    async def test_filesystem(self) -> None:
        await self.walk("filesystem")

    async def test_memory(self) -> None:
        await self.walk("memory")

    async def test_everything(self) -> None:
        await self.walk("everything")

    async def test_time(self) -> None:
        self.assertEqual(await self.walk("time"), "2026-07-28")
