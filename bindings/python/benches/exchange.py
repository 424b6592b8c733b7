"""What the exchange adds to a request with 50 real tools, beside `json.dumps` of that request.

    python bindings/python/benches/exchange.py TOOLS.json

The file holds MCP tools, to which one is added for the model to call. The upstream is a function, and the cost of the
same request without callpact is subtracted. The exit status is 1 if a wrapper adds twice `json.dumps` or more.
"""

import asyncio
import json
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import httpx2
import openai

import callpact

ROUNDS, CALLS, MAX_RATIO = 60, 20, 2
URL = "http://model.test/v1/chat/completions"


def microseconds(run: Callable[[], object], calls: int) -> float:
    # A program pays for the collection of its garbage, which `timeit` would turn off.
    return timeit.timeit(run, "import gc; gc.enable()", number=calls, timer=time.process_time) / calls * 1e6


def main() -> int:
    listed = json.loads(Path(sys.argv[1]).read_bytes())["tools"][:50]
    note = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    functions = [
        {"name": it["name"], "description": it["description"], "parameters": it["inputSchema"]} for it in listed
    ]
    functions.append({"name": "note", "description": "Take a note.", "parameters": note})
    tools = [{"type": "function", "function": it} for it in functions]
    request = {"model": "gpt-5", "messages": [{"role": "user", "content": "Take a note."}], "tools": tools}
    call = {"id": "c", "type": "function", "function": {"name": "note", "arguments": '{"text":"Buy milk."}'}}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [call]}}
    body, reply = json.dumps(request).encode(), json.dumps({"choices": [choice]}).encode()

    headers = {"content-type": "application/json"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=reply))
    http, async_http = httpx2.Client(transport=transport), httpx2.AsyncClient(transport=transport)
    sdk = openai.OpenAI(api_key="key", base_url="http://model.test/v1", http_client=http)
    kept, kept_sdk, loop = callpact.wrap(http), callpact.wrap(sdk), asyncio.new_event_loop()
    own = {it["name"]: callpact.Tool(callpact.Schema(it["parameters"]), it["description"]) for it in functions}

    http.post(URL, content=body)
    first = microseconds(lambda: kept.post(URL, content=body), 1)
    assert kept.post(URL, content=body).content == reply
    assert callpact.take_turn(sdk, own, "Take a note.", model="gpt-5").calls[0].result.value == {"text": "Buy milk."}

    def create(client: openai.OpenAI) -> object:
        # As `extra_body`, the tools escape the SDK's own slow walk, whose noise would hide the difference.
        return client.chat.completions.create(model="gpt-5", messages=[], extra_body=request)

    work: dict[str, Callable[[], object]] = {
        "json.dumps": lambda: json.dumps(request),
        "http": lambda: http.post(URL, content=body),
        "http, kept wrapper": lambda: kept.post(URL, content=body),
        "http, new wrapper": lambda: callpact.wrap(http).post(URL, content=body),
        "async http": lambda: loop.run_until_complete(async_http.post(URL, content=body)),
        "async http, new wrapper": lambda: loop.run_until_complete(callpact.wrap(async_http).post(URL, content=body)),
        "openai": lambda: create(sdk),
        "openai, kept wrapper": lambda: create(kept_sdk),
        "openai, new wrapper": lambda: create(callpact.wrap(sdk)),
        "openai, take_turn": lambda: callpact.take_turn(sdk, own, "Take a note.", model="gpt-5"),
    }
    best = dict.fromkeys(work, float("inf"))
    for _ in range(ROUNDS):
        for name, run in work.items():
            best[name] = min(best[name], microseconds(run, CALLS))
    loop.close()

    print(f"{len(body)} bytes; json.dumps takes {best['json.dumps']:.0f} µs")
    print(f"the first request with these tools, which encodes them, takes {first:.0f} µs")
    added = {name: best[name] - best[name.partition(",")[0]] for name in work if "," in name}
    for name, cost in added.items():
        print(f"{name}: adds {cost:.0f} µs, {cost / best['json.dumps']:.2f} times json.dumps")
    return int(max(added.values()) >= MAX_RATIO * best["json.dumps"])


if __name__ == "__main__":
    sys.exit(main())
