"""A provider on loopback, which plays the replies of cases/exchange.jsonl."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).parents[3]

_CASES = {case["name"]: case for case in map(json.loads, (ROOT / "cases/exchange.jsonl").read_bytes().splitlines())}


def replies(api: str, stream: bool, *names: str) -> list[dict[str, Any]]:
    """The upstream's responses in the named cases."""
    prefix = f"{api}, {'streamed' if stream else 'whole'}: "
    return [response for name in names for response in _CASES[prefix + name]["upstream"]]


class _Handler(BaseHTTPRequestHandler):
    server: "Provider"

    def do_POST(self) -> None:
        requests, script = self.server.requests, self.server.script
        requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        unscripted = {"status": 400, "content_type": "application/json", "body": '{"error": "no reply is left"}'}
        response = script[len(requests) - 1] if len(requests) <= len(script) else unscripted
        self.send_response(response["status"])
        self.send_header("content-type", response["content_type"])
        self.end_headers()
        self.wfile.write(response["body"].encode())

    def log_message(self, *_: object) -> None:
        pass


class Provider(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.play([])

    def play(self, script: list[dict[str, Any]]) -> None:
        """Answer the next requests with `script`, and forget those that came before."""
        self.script, self.requests = script, []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
