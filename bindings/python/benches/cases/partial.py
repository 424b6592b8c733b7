"""Asking for the partial value after every chunk, beside asking once at the end.

The work is linear if the ratio does not grow with the size. `PARTIAL_KB=28,280,2800` gives other sizes, of which the
last takes minutes.
"""

import json
import os
from collections.abc import Callable, Iterator
from typing import Any

import httpx2
import openai
from pydantic import BaseModel, create_model
from race import Case

import callpact

SIZES = [int(size) for size in os.environ.get("PARTIAL_KB", "28").split(",")]
CHUNK = 16
SENTENCE = "The parcel left the harbour on time, and it should reach the market in two days. "

Run = Callable[[bool], int]
"""Reads one stream, with partial values or without, and gives the length of its content."""


class Row(BaseModel):
    id: int
    name: str


SHAPES: dict[str, tuple[Any, Callable[[int], Any]]] = {
    "long string": (str, lambda size: SENTENCE * (size // len(SENTENCE))),
    "long array": (list[Row], lambda size: [{"id": at, "name": SENTENCE[:18]} for at in range(size // 40)]),
    "wide object": (dict[str, str], lambda size: {f"key{at}": SENTENCE[:18] for at in range(size // 32)}),
}


def chunks_of(value: object) -> list[str]:
    text = json.dumps(value, separators=(",", ":"))
    return [text[at : at + CHUNK] for at in range(0, len(text), CHUNK)]


def event(delta: dict[str, Any], finish_reason: str | None = None) -> str:
    return json.dumps({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


def length(partial: callpact.Partial[Any] | None) -> int:
    return len(partial.unchecked["content"]) if partial else 0


def text_stream(model: Any, value: object) -> Run:
    chunks = chunks_of(value)

    def run(is_watched: bool) -> int:
        stream = callpact.stream(model)
        for chunk in chunks:
            stream.push(chunk)
            if is_watched:
                stream.partial()
        return length(stream.partial())

    return run


def reply_stream(model: Any, value: object) -> Run:
    tools = callpact.Toolset({"save": model})
    start = {"id": "c", "type": "function", "function": {"name": "save", "arguments": ""}}
    pieces = [start, *({"function": {"arguments": chunk}} for chunk in chunks_of(value))]
    events = [event({"tool_calls": [{"index": 0, **piece}]}) for piece in pieces]

    def run(is_watched: bool) -> int:
        stream = tools.stream()
        for text in events:
            stream.push_event(text)
            if is_watched:
                stream.partial_calls()
        return length(stream.partial_calls()[0].arguments)

    return run


def asking(model: Any, value: object) -> Run:
    """The answer comes in the strict wire form, in which a dict is a list of pairs."""
    deltas = [event({"content": chunk}) for chunk in chunks_of(callpact.wire(model, "openai-strict").encode(value))]
    events = [f"data: {data}\n\n".encode() for data in [*deltas, event({}, "stop"), "[DONE]"]]
    headers = {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=iter(events)))
    client = openai.OpenAI(
        api_key="key", base_url="http://127.0.0.1/v1", http_client=httpx2.Client(transport=transport)
    )

    def run(is_watched: bool) -> int:
        stream = callpact.ask_stream(client, model, "Go.", model="gpt-5")
        last: Any = None
        for partial in stream if is_watched else ():
            last = partial.unchecked
        return len((last if is_watched else stream.value()).content)

    return run


def cases() -> Iterator[Case]:
    for group, prepare in {"text": text_stream, "reply": reply_stream, "ask": asking}.items():
        for shape, (content, make) in SHAPES.items():
            for size in SIZES:
                run = prepare(create_model("Answer", content=(content, ...)), {"content": make(size * 1000)})
                entrants = {"callpact": "run(True)", "at the end": "run(False)"}
                yield Case(f"partial values, {group}", f"{shape}, {size} KB", entrants, {"run": run})
