"""What the gateway costs: CPU time for a request beside nginx and SMG, and memory for open streams.

    python interop/gateway/cost.py target/release/callpact --nginx /usr/sbin/nginx --smg VENV/bin/python

Each request has the first 50 tools of GitHub's MCP server, from $CALLPACT_DATA, and a message of its own. A mock on
loopback answers with one valid call. The exit status is 1 if the gateway misses a bound. This needs Linux.
"""

import argparse
import asyncio
import ctypes
import http.client
import itertools
import json
import os
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from processes import START_SECONDS, Listening, free_port, gateway, running

REQUEST_BYTES = 46_000
MOST_OF_NGINX = 3.0
MOST_OF_SMG = 0.25
MOST_MIB = 150
PATHS = {"Chat": "/v1/chat/completions", "Messages": "/v1/messages"}
TOOL = "actions_get"
ARGUMENTS = {"method": "get_workflow", "owner": "octo-org", "repo": "octo-repo", "resource_id": "ci.yaml"}
CHAT_CALL = {"id": "call_1", "type": "function", "function": {"name": TOOL, "arguments": json.dumps(ARGUMENTS)}}
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off; keepalive_requests 1000000; client_body_buffer_size 1m;
  client_body_temp_path a; proxy_temp_path b; fastcgi_temp_path c; uwsgi_temp_path d; scgi_temp_path e;
  upstream mock {{ server 127.0.0.1:{upstream}; keepalive 4; keepalive_requests 1000000; }}
  server {{
    listen 127.0.0.1:{port};
    proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;
    location / {{ proxy_pass http://mock; }}
  }}
}}
"""


def compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def requests(api: str, *, stream: bool = False, new_tools: bool = False) -> Iterator[bytes]:
    """Endless requests, no two alike. With `new_tools`, no two have the same list of tools either."""
    listed = json.loads((Path(os.environ["CALLPACT_DATA"]) / "real/tools/github.json").read_text())["tools"][:50]
    key = "parameters" if api == "Chat" else "input_schema"
    tools = [{"name": tool["name"], "description": tool["description"], key: tool["inputSchema"]} for tool in listed]
    if new_tools:
        tools[-1]["description"] += " <number>"
    if api == "Chat":
        tools = [{"type": "function", "function": tool} for tool in tools]
    message = {"role": "user", "content": "Show me the CI workflow, for ticket <number>."}
    request = {"model": "mock", "max_tokens": 256, "stream": stream, "messages": [message], "tools": tools}
    message["content"] += " Thank you." * ((REQUEST_BYTES - len(json.dumps(request))) // 11)
    body = json.dumps(request)
    return (body.replace("<number>", str(number)).encode() for number in itertools.count())


def chat(kind: str, choice: dict[str, Any]) -> dict[str, Any]:
    return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "mock", "choices": [{"index": 0, **choice}]}


def event(delta: dict[str, Any], finish: str | None = None) -> bytes:
    return b"data: %s\n\n" % compact(chat("chat.completion.chunk", {"delta": delta, "finish_reason": finish}))


def whole_reply(path: str) -> dict[str, Any]:
    if path == PATHS["Chat"]:
        message = {"role": "assistant", "content": None, "tool_calls": [CHAT_CALL]}
        usage = {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18}
        return chat("chat.completion", {"message": message, "finish_reason": "tool_calls"}) | {"usage": usage}
    if path == PATHS["Messages"]:
        call = {"type": "tool_use", "id": "toolu_1", "name": TOOL, "input": ARGUMENTS}
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "content": [call]}
        return head | {"stop_reason": "tool_use", "usage": {"input_tokens": 9, "output_tokens": 9}}
    # SMG asks a worker for its health and its models before it sends it anything.
    return {"object": "list", "data": [{"id": "mock", "object": "model", "owned_by": "vllm"}], "model_path": "mock"}


class Mock:
    """The upstream. It sends a stream's first text, and the rest only once `finish_streams` is set."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.finish_streams = asyncio.Event()
        server = self.loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0, backlog=4096))
        self.port: int = server.sockets[0].getsockname()[1]
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while (first := await reader.readline()).endswith(b"HTTP/1.1\r\n"):
                headers = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = headers.partition(b"content-length:")[2].partition(b"\r\n")[0]
                if b'"stream": true' in await reader.readexactly(int(length or 0)):
                    await self.stream(writer)
                    break
                body = compact(whole_reply(first.split()[1].decode()))
                head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(body)
                writer.write(head + body)
        writer.close()

    async def stream(self, writer: asyncio.StreamWriter) -> None:
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")
        writer.write(event({"role": "assistant", "content": "Looking."}))
        await self.finish_streams.wait()
        writer.write(event({"tool_calls": [{"index": 0, **CHAT_CALL}]}) + event({}, "tool_calls") + b"data: [DONE]\n\n")


def post(connection: http.client.HTTPConnection, api: str, body: bytes) -> bool:
    """Whether the request was answered with the mock's call."""
    connection.request("POST", PATHS[api], body, {"content-type": "application/json"})
    response = connection.getresponse()
    return b"octo-repo" in response.read() and response.status == 200


def when_ready(server: Listening) -> Listening:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            if post(http.client.HTTPConnection("127.0.0.1", server.port, timeout=10), "Chat", next(requests("Chat"))):
                return server
        time.sleep(0.5)
    raise TimeoutError("a peer did not start")


@contextmanager
def nginx(program: str, upstream: int) -> Iterator[Listening]:
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        Path(folder, "nginx.conf").write_text(NGINX_CONFIG.format(port=port, upstream=upstream))
        with running([program, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as (pid, _):
            yield when_ready(Listening(pid, port))


@contextmanager
def smg(python: str, upstream: int) -> Iterator[Listening]:
    port = free_port()
    command = [python, "-m", "smg.launch_router", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--prometheus-host", "127.0.0.1", "--prometheus-port", str(free_port())]
    # It is spared a log line for each request, as the others are, and must not look for a tokenizer online.
    command += ["--worker-urls", f"http://127.0.0.1:{upstream}", "--log-level", "warn", "--disable-tokenizer-autoload"]
    with running(command, os.environ | {"HF_HUB_OFFLINE": "1"}) as (pid, _):
        yield when_ready(Listening(pid, port))


def cpu_milliseconds(pid: int) -> float:
    """The user and system time of all threads of a process."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(f"process {pid} has no CPU clock")
    return time.clock_gettime(clock.value) * 1000


def batch(server: Listening, api: str, bodies: Iterator[bytes], count: int) -> float:
    """The server's CPU milliseconds for one request, over `count` of them on one kept-alive connection."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    start = cpu_milliseconds(server.pid)
    for body in itertools.islice(bodies, count):
        if not post(connection, api, body):
            raise RuntimeError("a request was not answered with the call")
    spent = cpu_milliseconds(server.pid) - start
    connection.close()
    return spent / count


def compare_cpu(servers: dict[str, Listening], count: int) -> bool:
    """Prints the best of five batches for each server. They take turns, so that all meet the same machine."""
    is_within = True
    for api in PATHS:
        bodies = requests(api)
        rounds = [{name: batch(server, api, bodies, count) for name, server in servers.items()} for _ in range(5)]
        best = {name: min(times[name] for times in rounds) for name in servers}
        print(f"{api}, {len(next(bodies))} bytes: CPU time for a request")
        for name, spent in best.items():
            print(f"  {name:24} {spent:7.3f} ms")
        changing = batch(servers["callpact"], api, requests(api, new_tools=True), max(count // 10, 1))
        print(f"  {'callpact, new tool list':24} {changing:7.3f} ms")
        for peer, most in [("nginx", MOST_OF_NGINX), ("SMG", MOST_OF_SMG)]:
            ratio = best["callpact"] / best[peer]
            print(f"  callpact takes {ratio:.2f} times the time of {peer}; the bound is {most}")
            is_within &= ratio <= most
    return is_within


def peak_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


async def hold_streams(server: Listening, mock: Mock, count: int) -> None:
    """Opens `count` streams at once, sees the first text of each while the mock holds the rest back, and ends them."""

    async def open_stream(body: bytes) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        head = f"POST {PATHS['Chat']} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n"
        writer.write(f"{head}content-length: {len(body)}\r\n\r\n".encode() + body)
        await reader.readuntil(b"Looking.")
        return reader, writer

    streams = await asyncio.gather(*map(open_stream, itertools.islice(requests("Chat", stream=True), count)))
    mock.loop.call_soon_threadsafe(mock.finish_streams.set)
    for reader, writer in streams:
        if b"octo-repo" not in await reader.readuntil(b"[DONE]"):
            raise RuntimeError("a stream ended without its call")
        writer.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("callpact", help="the command, built with --release")
    parser.add_argument("--nginx", required=True, help="the nginx program")
    parser.add_argument("--smg", required=True, help="a Python that has the package smg")
    parser.add_argument("--requests", type=int, default=2000, help="how many requests a batch has")
    parser.add_argument("--streams", type=int, default=1000, help="how many streams are open at once")
    args = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    mock = Mock()
    upstream = f"http://127.0.0.1:{mock.port}"
    with ExitStack() as stack:
        servers = {
            "nginx": stack.enter_context(nginx(args.nginx, mock.port)),
            "SMG": stack.enter_context(smg(args.smg, mock.port)),
            "callpact": stack.enter_context(gateway(args.callpact, upstream)),
            "callpact --threads 2": stack.enter_context(gateway(args.callpact, upstream, "--threads", "2")),
        }
        is_within = compare_cpu(servers, args.requests)
    with gateway(args.callpact, upstream) as server:
        idle = peak_mib(server.pid)
        asyncio.run(asyncio.wait_for(hold_streams(server, mock, args.streams), 300))
        peak = peak_mib(server.pid)
    print(f"{args.streams} open streams: {peak:.1f} MiB at the peak, from {idle:.1f}; the bound is {MOST_MIB}")
    return 0 if is_within and peak <= MOST_MIB else 1


if __name__ == "__main__":
    sys.exit(main())
