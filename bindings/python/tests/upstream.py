"""A scripted provider with no network, behind the real `openai` client or a bare HTTP client."""

import json
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2
import openai

URL = "http://model.test/v1/chat/completions"


class Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Gives its parts one at a time. A part that is an exception is raised, and one that is a function is called."""

    def __init__(self, parts: list[Any]) -> None:
        self.parts, self.given, self.is_closed = parts, 0, False

    def __iter__(self) -> Iterator[bytes]:
        for part in self.parts:
            if isinstance(part, Exception):
                raise part
            self.given += 1
            yield part

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for part in self.parts:
            if isinstance(part, Exception):
                raise part
            self.given += 1
            yield await part() if callable(part) else part

    def close(self) -> None:
        self.is_closed = True

    async def aclose(self) -> None:
        self.is_closed = True


def says(text: str | None = None, *calls: tuple[str, str], stop: str | None = None) -> dict[str, Any]:
    listed = [
        {"index": at, "id": f"c{at}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for at, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text} | ({"tool_calls": listed} if calls else {})
    return {"message": message, "finish_reason": stop or ("tool_calls" if calls else "stop")}


def events(choice: dict[str, Any]) -> list[bytes]:
    """The stream of `choice`, with its text in pieces of five characters."""
    text, calls = choice["message"]["content"] or "", choice["message"].get("tool_calls", [])
    deltas = [{"role": "assistant"}, *({"content": text[at : at + 5]} for at in range(0, len(text), 5))]
    choices = [{"delta": it} for it in (*deltas, *({"tool_calls": [call]} for call in calls))]
    choices.append({"delta": {}, "finish_reason": choice["finish_reason"]})
    chunks = [{"id": "r", "object": "chat.completion.chunk", "choices": [{"index": 0, **it}]} for it in choices]
    return [f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks] + [b"data: [DONE]\n\n"]


class Upstream:
    """Answers each request with the next of `script`: a choice, the parts of a stream, a response or an exception."""

    def __init__(self, *script: Any) -> None:
        self.script, self.requests, self.bodies = script, [], []
        self.transport = httpx2.MockTransport(self._answer)

    def _answer(self, request: httpx2.Request) -> httpx2.Response:
        self.requests.append(request)
        reply = self.script[len(self.requests) - 1]
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, httpx2.Response):
            return reply
        if isinstance(reply, dict) and not json.loads(request.content).get("stream"):
            return httpx2.Response(
                200, json={"id": "r", "object": "chat.completion", "choices": [{"index": 0, **reply}]}
            )
        self.bodies.append(Body(reply if isinstance(reply, list) else events(reply)))
        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, stream=self.bodies[-1])

    def sent(self, number: int) -> Any:
        return json.loads(self.requests[number].content)

    def client(self, **options: Any) -> openai.OpenAI:
        http = httpx2.Client(transport=self.transport)
        return openai.OpenAI(api_key="sk-secret", base_url="http://model.test/v1", http_client=http, **options)

    def async_client(self, **options: Any) -> openai.AsyncOpenAI:
        http = httpx2.AsyncClient(transport=self.transport)
        return openai.AsyncOpenAI(api_key="sk-secret", base_url="http://model.test/v1", http_client=http, **options)
