"""The `python` blocks of the READMEs and of every page under docs/. docs/development.md says how one is written."""

import os
import re
import shutil
import subprocess
import sys
import threading
import types
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import httpx2
import pytest
from support import EXAMPLES, ROOT
from upstream import URL, Upstream, says

BLOCK = re.compile(
    r'^(?P<script>(?:<!-- model .* -->\n)+\n)?(?P<fence>`{3,})(?P<language>\w*)(?: title="(?P<file>.+)")?.*\n'
    r"(?P<code>(?s:.*?))^(?P=fence)$",
    re.MULTILINE,
)
REPLY = re.compile(r"<!-- model (?:says|calls (\S+)): (.*) -->")
PRINTED = re.compile(r"\bprint\(.*\)(?:  # (.*)|((?:\n *# .*)+))")

PAGES = [
    str(page.relative_to(ROOT))
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("bindings/python/README.md"), *ROOT.glob("docs/**/*.md")])
    if "```python" in page.read_text("utf-8")
]


class Model(HTTPServer):
    """Serves the replies of `upstream` on loopback, so that an example makes its client as a user would."""

    upstream = Upstream()


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = httpx2.Request("POST", URL, content=self.rfile.read(int(self.headers["content-length"])))
        response = self.server.upstream.transport.handle_request(request)
        self.send_response(response.status_code)
        self.send_header("content-type", response.headers["content-type"])
        self.end_headers()
        self.wfile.write(response.read())

    def log_message(self, *_: object) -> None:
        pass


@pytest.fixture
def model(monkeypatch: pytest.MonkeyPatch) -> Iterator[Model]:
    with Model(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "key")
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def replies_in(script: str) -> list[dict[str, Any]]:
    return [says(None, (tool, text)) if tool else says(text) for tool, text in REPLY.findall(script)]


def expected_output(code: str) -> str:
    lines = [
        beside.replace(", then ", "\n") or re.sub(r"\n *# ", "\n", below)[1:] for beside, below in PRINTED.findall(code)
    ]
    return "".join(f"{line}\n" for line in lines)


def run_commands(code: str) -> None:
    """A guide's commands make what its programs then read. The command's own tests check what they print."""
    commands = re.findall(r"^[$>] (.*)", code, re.MULTILINE)
    script = "\n".join(['callpact() { "$PYTHON" -m callpact "$@"; }', *commands, "true"])
    subprocess.run(
        ["bash", "-c", script], env={**os.environ, "PYTHON": sys.executable}, capture_output=True, check=True
    )


@pytest.mark.parametrize("page", PAGES)
def test_examples_print_what_they_say(
    page: str, model: Model, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    text = (ROOT / page).read_text("utf-8")
    if "examples/" in text:
        shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    blocks = list(BLOCK.finditer(text))
    assert sum(block["language"] == "python" for block in blocks) == text.count("```python")

    replies = []
    for block in blocks:
        code, line = block["code"], text.count("\n", 0, block.start("code"))
        if block["script"]:
            replies = replies_in(block["script"])
        if block["file"]:
            Path(block["file"]).write_text(code, "utf-8")
        elif block["language"] == "console" and "guides" in page:
            run_commands(code)
        elif block["language"] == "python":
            model.upstream = Upstream(*replies)
            # The blank lines make a traceback name the page's own line.
            exec(compile("\n" * line + code, str(ROOT / page), "exec"), vars(module))
            assert capsys.readouterr().out == expected_output(code), f"{page}:{line}"
            assert len(model.upstream.requests) in (0, len(replies)), f"{page}:{line}"
