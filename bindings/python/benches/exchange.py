"""What the exchange adds to a request with 50 real tools, beside `json.dumps` of that request.

    python bindings/python/benches/exchange.py TOOLS.json

The file holds MCP tools, to which one is added for the model to call.
The upstream is a function, and the cost of the same request without callpact is subtracted.
"""

import json
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import httpx2
import openai

import callpact

ROUNDS, CALLS = 60, 20
URL = "http://model.test/v1/chat/completions"


def main() -> None:
    listed = json.loads(Path(sys.argv[1]).read_bytes())["tools"][:50]
    note = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    functions = [
        {"name": it["name"], "description": it["description"], "parameters": it["inputSchema"]} for it in listed
    ]
    tools = [{"type": "function", "function": it} for it in (*functions, {"name": "note", "parameters": note})]
    request = {"model": "gpt-5", "messages": [{"role": "user", "content": "Take a note."}], "tools": tools}
    call = {"id": "c", "type": "function", "function": {"name": "note", "arguments": '{"text":"Buy milk."}'}}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [call]}}
    body, reply = json.dumps(request).encode(), json.dumps({"choices": [choice]}).encode()

    headers = {"content-type": "application/json"}
    http = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=reply)))
    sdk = openai.OpenAI(api_key="key", base_url="http://model.test/v1", http_client=http)
    kept, kept_sdk = callpact.wrap(http), callpact.wrap(sdk)
    assert kept.post(URL, content=body).content == reply

    def create(client: openai.OpenAI) -> object:
        # As `extra_body`, the tools escape the SDK's own slow walk, whose noise would hide the difference.
        return client.chat.completions.create(model="gpt-5", messages=[], extra_body=request)

    work: dict[str, Callable[[], object]] = {
        "json.dumps": lambda: json.dumps(request),
        "http": lambda: http.post(URL, content=body),
        "http, kept wrapper": lambda: kept.post(URL, content=body),
        "http, new wrapper": lambda: callpact.wrap(http).post(URL, content=body),
        "openai": lambda: create(sdk),
        "openai, kept wrapper": lambda: create(kept_sdk),
        "openai, new wrapper": lambda: create(callpact.wrap(sdk)),
    }
    best = dict.fromkeys(work, float("inf"))
    for _ in range(ROUNDS):
        for name, run in work.items():
            best[name] = min(best[name], timeit.timeit(run, number=CALLS, timer=time.process_time) / CALLS * 1e6)
    print(f"{len(body)} bytes; json.dumps takes {best['json.dumps']:.0f} µs")
    for name in filter(lambda name: "wrapper" in name, work):
        added = best[name] - best[name.partition(",")[0]]
        print(f"{name}: adds {added:.0f} µs, {added / best['json.dumps']:.2f} times json.dumps")


if __name__ == "__main__":
    main()
