"""Replies that were recorded from real providers. One that needs no repair must come through as it was."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anthropic
import httpx
import httpx2
import ollama
import openai
import pytest
from google import genai

import callpact

pytestmark = pytest.mark.skipif("CALLPACT_DATA" not in os.environ, reason="CALLPACT_DATA is not set")

BASE = "http://model.test"
PATHS = {
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/m:generateContent",
    "ollama": "/api/chat",
}


class Recording:
    def __init__(self, line: dict[str, Any]) -> None:
        self.id, self.stream, body = line["id"], line["stream"], line["body"]
        is_sse = self.stream and line["api"] != "ollama"
        if is_sse and body.startswith("{"):
            # These were kept as JSON Lines, without the names that Anthropic's SDK needs.
            events = [(json.loads(it).get("type"), it) for it in body.split("\n") if it]
            body = "".join((f"event: {name}\n" if name else "") + f"data: {data}\n\n" for name, data in events)
        self.body, self.content_type = body.encode(), "text/event-stream" if is_sse else "application/json"
        self.calls = [(call["name"], call["arguments"]) for call in line["calls"]]
        # A request with no tools would pass unread.
        self.tools = line["tools"] or [{"name": "unused"}]

    def needs_no_repair(self) -> bool:
        reply = callpact.Toolset.from_list(self.tools).read(self.body)
        return reply.ok and all(not call.result.repairs and call.sent_id is None for call in reply.calls)

    def response(self, library: Any, url: object, *, is_wrapped: bool) -> Any:
        headers = {"content-type": self.content_type}
        transport = library.MockTransport(lambda _: library.Response(200, headers=headers, content=self.body))
        # The recorded models saw the tools as they are listed, and this target changes no value.
        transport = callpact.wrap(transport, retries=0, target="mcp") if is_wrapped else transport
        return transport.handle_request(library.Request("POST", url, json={"tools": self.tools, "stream": self.stream}))


def recordings(api: str, stream: bool) -> list[Recording]:
    lines = map(json.loads, Path(os.environ["CALLPACT_DATA"], "replies/replies.jsonl").read_bytes().splitlines())
    found = [Recording(it) for it in lines if (it["api"], it["stream"], it["status"]) == (api, stream, 200)]
    clean = [it for it in found if it.needs_no_repair()]
    assert len(clean) > 0.7 * len(found)
    return clean


@pytest.mark.parametrize("api", PATHS)
def test_a_whole_reply_keeps_its_bytes(api: str) -> None:
    clean = recordings(api, False)
    assert [it.id for it in clean if it.response(httpx2, BASE + PATHS[api], is_wrapped=True).read() != it.body] == []


def reader(api: str, answer: Callable[[Any, Any], Any]) -> Callable[[], object]:
    """What reads a stream with the SDK's own helper, where it has one."""
    http = httpx2.Client(transport=httpx2.MockTransport(lambda request: answer(httpx2, request.url)))
    gpt = openai.OpenAI(base_url=f"{BASE}/v1", http_client=http, max_retries=0)
    claude = anthropic.Anthropic(base_url=BASE, http_client=http, max_retries=0)
    gemini = genai.Client(api_key="key", vertexai=False, http_options={"base_url": BASE, "httpx_client": http})
    local = ollama.Client(BASE, transport=httpx.MockTransport(lambda request: answer(httpx, request.url)))

    def chat() -> object:
        with gpt.chat.completions.stream(model="m", messages=[]) as events:
            final = events.get_final_completion()
        for choice in final.choices:
            # An empty text that came only beside a call is no text.
            choice.message.content = choice.message.content or None
        return final.model_dump(include={"choices", "usage", "id", "model"}, warnings=False)

    def responses() -> object:
        with gpt.responses.stream(model="m", input="") as events:
            items = [event.item for event in events if event.type == "response.output_item.done"]
            final = events.get_final_response()
        # Some servers leave the items out of their closing event, and the exchange puts them in.
        parsed = {"parsed_arguments": True, "content": {"__all__": {"parsed"}}}
        lists = [
            [it.model_dump(exclude=parsed, warnings=False) for it in own] for own in (items, final.output or items)
        ]
        return lists, final.model_dump(exclude={"output"}, warnings=False)

    def messages() -> object:
        with claude.messages.stream(model="m", max_tokens=1, messages=[]) as events:
            return events.get_final_message().model_dump(warnings=False)

    def contents() -> object:
        chunks = list(gemini.models.generate_content_stream(model="m", contents="Go."))
        choices = [choice for chunk in chunks for choice in chunk.candidates or []]
        parts = [part for choice in choices if choice.content for part in choice.content.parts or []]
        texts = ["".join(part.text or "" for part in parts if bool(part.thought) == it) for it in (False, True)]
        calls = [(call.name, call.args or {}) for part in parts if (call := part.function_call)]
        apart = {"text", "thought", "function_call"}
        others = [it for part in parts if (it := part.model_dump(exclude=apart, exclude_none=True))]
        return calls, texts, others, choices[-1].finish_reason, chunks[-1].usage_metadata

    def local_chat() -> object:
        chunks = list(local.chat("m", [], stream=True))
        texts = ["".join(getattr(chunk.message, key) or "" for chunk in chunks) for key in ("content", "thinking")]
        calls = [call for chunk in chunks for call in chunk.message.tool_calls or []]
        return texts, calls, chunks[-1].model_dump(exclude={"message"})

    return dict(zip(PATHS, (chat, responses, messages, contents, local_chat), strict=True))[api]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("api", PATHS)
def test_a_stream_keeps_its_meaning_to_the_sdk(api: str) -> None:
    current: dict[str, Any] = {}
    read = reader(api, lambda library, url: current["recording"].response(library, url, is_wrapped=current["wrapped"]))
    clean, compared, changed = recordings(api, True), 0, []
    for recording in clean:
        current.update(recording=recording, wrapped=False)
        try:
            direct = read()
        except Exception:
            # Another provider's stream may be past this SDK even with nothing between them.
            continue
        if b"willContinue" in recording.body:
            # Google's SDK does not join a call that comes in pieces, as the exchange and the data's own reader do.
            direct = (recording.calls, *direct[1:])
        current["wrapped"], compared = True, compared + 1
        if read() != direct:
            changed.append(recording.id)
    assert changed == []
    assert compared > 0.75 * len(clean)
