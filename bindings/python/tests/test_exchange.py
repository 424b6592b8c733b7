"""`wrap`: the shared cases through the transport, and what only a transport can get wrong."""

import asyncio
import gzip
import json
import logging
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2
import openai
import pytest
from opentelemetry import trace
from pydantic import BaseModel, field_validator
from support import cases
from upstream import URL, Body, Upstream, events, says

import callpact

PAY = {
    "type": "object",
    "properties": {"to": {"type": "string"}, "amount": {"type": "integer"}, "dry_run": {"type": "boolean"}},
    "required": ["to", "amount"],
}
REQUEST = {
    "model": "m",
    "messages": [{"role": "user", "content": "Pay Ada."}],
    "tools": [{"type": "function", "function": {"name": "pay", "parameters": PAY}}],
}
GOOD = says("On it.", ("pay", '{"to":"Ada","amount":15}'))
SLOPPY = says(None, ("pay", "{to: 'Ada', amount: '15'}"))
MISSPELT = says("On it.", ("pay", '{"to":"Ada","amount":15,"dry_rnu":true}'))


def post(transport: Any, url: str, content: bytes, is_async: bool) -> httpx2.Response:
    async def post_async() -> httpx2.Response:
        async with httpx2.AsyncClient(transport=transport) as client:
            return await client.post(url, content=content)

    return asyncio.run(post_async()) if is_async else httpx2.Client(transport=transport).post(url, content=content)


def check_text(expected: dict[str, Any], text: str, original: str) -> None:
    assert [part for part in expected.get("has", ()) if part not in text] == [], text
    assert [part for part in expected.get("lacks", ()) if part in text] == [], text
    assert "same_bytes" not in expected or text == original


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("case", cases("exchange.jsonl"), ids=lambda case: case["name"])
def test_case(case: dict[str, Any], is_async: bool) -> None:
    scripted, expected = case["upstream"], case["client"]
    bodies = [
        Body([it["body"].encode()[at : at + 61] for at in range(0, len(it["body"].encode()), 61)]) for it in scripted
    ]
    upstream = Upstream(
        *(
            httpx2.Response(it["status"], headers={"content-type": it["content_type"]}, stream=body)
            for it, body in zip(scripted, bodies, strict=True)
        )
    )
    request = json.dumps(case["request"], separators=(",", ":"), ensure_ascii=False)
    transport = callpact.wrap(upstream.transport, **case.get("options", {}))
    response = post(transport, f"http://model.test{case['url']}", request.encode(), is_async)

    assert len(upstream.requests) == len(scripted)
    assert all(body.is_closed for body in bodies)
    for step, sent in zip(scripted, upstream.requests, strict=True):
        check_text(step.get("sees", {}), sent.content.decode(), request)
        assert sent.headers["content-length"] == str(len(sent.content))
    check_text(expected, response.text, scripted[-1]["body"] if scripted else "")
    replies = [callpact.Toolset({}).read(response.content, choice=at) for at in range(expected.get("choices", 1))]
    reply = replies[0]
    found = {
        "status": response.status_code,
        "text": reply.text,
        "usage": [reply.usage.input, reply.usage.output],
        "stopped": reply.refusal is not None and reply.stop is not None,
    }
    assert {key: found[key] for key in found if key in expected} == {
        key: expected[key] for key in found if key in expected
    }
    if "calls" in expected:
        calls = [{"name": call.name, "arguments": json.loads(call.raw)} for it in replies for call in it._calls]
        assert calls == expected["calls"]
    if "error" in expected:
        assert f'"code":"{expected["error"]}"' in response.text


def test_importing_callpact_imports_no_http_library_or_sdk() -> None:
    names = ("httpx", "httpx2", "openai", "anthropic", "google", "ollama", "opentelemetry", "pydantic")
    code = f"import sys, callpact; print([name for name in {names} if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_the_clients_own_settings_hold_for_every_try_and_it_is_not_changed() -> None:
    upstream, hooked = Upstream(MISSPELT, GOOD, SLOPPY), []

    def sign(request: httpx2.Request) -> httpx2.Request:
        request.headers["signature"] = str(hash(request.content))
        return request

    http = httpx2.Client(
        mounts={"all://model.test": upstream.transport},
        transport=httpx2.MockTransport(lambda _: pytest.fail("the mount was passed over")),
        headers={"team": "a", "idempotency-key": "k"},
        event_hooks={"request": [hooked.append]},
        auth=sign,
        timeout=7,
    )
    assert callpact.wrap(http).post(URL, json=REQUEST).headers["callpact-tries"] == "2"
    assert hooked == upstream.requests
    for request in upstream.requests:
        assert (request.headers["team"], request.headers["signature"]) == ("a", str(hash(request.content)))
        assert request.extensions["timeout"]["read"] == 7
    assert [request.headers.get("idempotency-key") for request in upstream.requests] == ["k", None]
    assert "amount: '15'" in http.post(URL, json=REQUEST).text


def test_another_request_passes_unread() -> None:
    def upload() -> Iterator[bytes]:
        yield b"part"

    class Inner(httpx2.BaseTransport):
        def handle_request(self, request: httpx2.Request) -> httpx2.Response:
            with pytest.raises(httpx2.RequestNotRead):
                _ = request.content
            return answer

    answer = httpx2.Response(200)
    assert (
        callpact.wrap(httpx2.Client(transport=Inner())).post("http://model.test/v1/files", content=upload()) is answer
    )


@pytest.mark.parametrize("observe", [False, True])
def test_a_reply_that_is_compressed_all_the_same_is_checked(observe: bool) -> None:
    body = gzip.compress(json.dumps({"choices": [SLOPPY]}).encode())
    headers = {"content-type": "application/json", "content-encoding": "gzip", "content-length": str(len(body))}
    upstream = Upstream(httpx2.Response(200, headers=headers, stream=Body([body])))
    completion = callpact.wrap(upstream.client(), observe=observe).chat.completions.create(**REQUEST)
    arguments = completion.choices[0].message.tool_calls[0].function.arguments
    assert arguments == ("{to: 'Ada', amount: '15'}" if observe else '{"to":"Ada","amount":15}')


def test_a_time_out_and_a_lost_connection_are_the_sdks_own_errors() -> None:
    client = callpact.wrap(Upstream(MISSPELT, httpx2.ReadTimeout("slow")).client(max_retries=0))
    with pytest.raises(openai.APITimeoutError):
        client.chat.completions.create(**REQUEST)
    client = callpact.wrap(Upstream(httpx2.ConnectError("down")).client(max_retries=0))
    with pytest.raises(openai.APIConnectionError):
        client.chat.completions.create(**REQUEST)


def test_a_stream_that_times_out_after_a_whole_call_hands_on_no_call() -> None:
    upstream, seen = Upstream([*events(GOOD)[:-2], httpx2.ReadTimeout("slow")]), []
    stream = callpact.wrap(upstream.client()).chat.completions.create(**REQUEST, stream=True)
    with pytest.raises((httpx2.ReadTimeout, openai.APITimeoutError)):
        seen.extend(chunk.choices[0].delta for chunk in stream)
    assert "".join(delta.content or "" for delta in seen) == "On it."
    assert not any(delta.tool_calls for delta in seen)
    assert upstream.bodies[0].is_closed


def test_a_stream_that_is_closed_early_frees_its_connection_and_is_recorded() -> None:
    parts = events(GOOD)
    upstream, ledger = Upstream([parts[0], parts[3], parts[1], parts[2], *parts[4:]]), callpact.Ledger(":memory:")
    with callpact.wrap(upstream.client(), ledger=ledger).chat.completions.create(**REQUEST, stream=True) as stream:
        next(chunk for chunk in stream if chunk.choices[0].delta.content)
    assert (upstream.bodies[0].given, upstream.bodies[0].is_closed, len(upstream.requests)) == (3, True, 1)
    assert [("value" in record) for record in ledger.records()] == [False]


def test_an_observer_records_a_stream_that_the_sdk_closes_at_its_last_event() -> None:
    ledger = callpact.Ledger(":memory:")
    client = callpact.wrap(Upstream(GOOD).client(), ledger=ledger, observe=True)
    list(client.chat.completions.create(**REQUEST, stream=True))
    assert [record["value"] for record in ledger.records()] == [{"to": "Ada", "amount": 15}]


def test_cancelling_closes_the_connection_and_asks_no_more() -> None:
    async def cancel() -> None:
        waiting = asyncio.Event()

        async def forever() -> None:
            waiting.set()
            await asyncio.Event().wait()

        async def read() -> None:
            async for _ in await client.chat.completions.create(**REQUEST, stream=True):
                pass

        upstream, ledger = Upstream([*events(MISSPELT)[:-2], forever]), callpact.Ledger(":memory:")
        client = callpact.wrap(upstream.async_client(), ledger=ledger)
        task = asyncio.create_task(read())
        await waiting.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (upstream.bodies[0].is_closed, len(upstream.requests), ledger.count()) == (True, 1, 1)

    asyncio.run(cancel())


def test_an_async_stream_that_is_left_unread_is_closed_with_its_loop() -> None:
    upstream, kept = Upstream(GOOD), []

    async def main() -> None:
        client = callpact.wrap(upstream.async_client(), ledger=callpact.Ledger(":memory:"))
        kept.append(await client.chat.completions.create(**REQUEST, stream=True))
        await anext(kept[0])

    asyncio.run(main())
    assert upstream.bodies[0].is_closed


def test_the_loop_runs_while_the_ledger_waits_for_a_lock(tmp_path: Path) -> None:
    ledger = callpact.Ledger(tmp_path / "ledger.db")
    other = sqlite3.connect(tmp_path / "ledger.db", isolation_level=None)
    other.execute("begin immediate")

    async def main() -> None:
        upstream = Upstream(GOOD)
        client = callpact.wrap(upstream.async_client(), ledger=ledger)
        task = asyncio.create_task(client.chat.completions.create(**REQUEST))
        while not upstream.requests:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        assert not task.done()
        other.execute("rollback")
        await task

    asyncio.run(main())
    assert ledger.count() == 1


def test_a_model_by_tool_name_takes_part_in_the_retries() -> None:
    class Pay(BaseModel):
        to: str
        amount: int

        @field_validator("to")
        @classmethod
        def is_known(cls, to: str) -> str:
            assert to == "Ada", "no such payee"
            return to

    upstream, heard = Upstream(says(None, ("pay", '{"to":"Eve","amount":15}')), SLOPPY), []
    client = callpact.wrap(callpact.wrap(upstream.client(), tools={"pay": Pay}), on_event=heard.append)
    call = client.chat.completions.create(**REQUEST).choices[0].message.tool_calls[0]
    assert call.function.arguments == '{"to":"Ada","amount":15}'
    assert "no such payee" in upstream.sent(1)["messages"][-1]["content"]
    assert [event.result.ok for event in heard] == [False, True]
    assert heard[1].result.value == Pay(to="Ada", amount=15)


def test_spans_and_logs_name_the_tool_and_the_call_and_hold_no_value_or_key(
    caplog: pytest.LogCaptureFixture, tmp_path: Path
) -> None:
    class Span(trace.NonRecordingSpan):
        def is_recording(self) -> bool:
            return True

        def add_event(self, name: str, attributes: Any = None, timestamp: Any = None) -> None:
            added.append((name, attributes))

    added, ledger = [], callpact.Ledger(tmp_path / "ledger.db")
    client = callpact.wrap(Upstream(MISSPELT, SLOPPY).client(default_query={"key": "sk-secret"}), ledger=ledger)
    with caplog.at_level(logging.DEBUG, "callpact"), trace.use_span(Span(trace.INVALID_SPAN_CONTEXT)):
        client.chat.completions.create(**REQUEST)
    ledger.close()
    assert [name for name, _ in added] == ["callpact.refused", "callpact.try", "callpact.repaired", "callpact.try"]
    assert (added[0][1]["gen_ai.tool.name"], added[0][1]["gen_ai.tool.call.id"]) == ("pay", "c0")
    lines = [record.getMessage() for record in caplog.records if record.name == "callpact"]
    assert lines[0].startswith("pay: call refused")
    assert "call c0" in lines[0]
    assert not any(word in repr((added, lines)) for word in ("Ada", "dry_rnu", "sk-secret"))
    assert not any(b"sk-secret" in path.read_bytes() for path in tmp_path.iterdir())


def test_threads_share_a_wrapped_client() -> None:
    client, found = callpact.wrap(Upstream(*[SLOPPY] * 8).client()), []
    threads = [
        threading.Thread(target=lambda: found.append(client.chat.completions.create(**REQUEST))) for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [it.choices[0].message.tool_calls[0].function.arguments for it in found] == ['{"to":"Ada","amount":15}'] * 8


def test_a_mistake_raises_at_once() -> None:
    with pytest.raises(TypeError, match="expected a client of openai"):
        callpact.wrap(object())
    with pytest.raises(TypeError, match="no option `retrys`"):
        callpact.wrap(Upstream().transport, retrys=1)
    with pytest.raises(TypeError, match="must hold contracts"):
        callpact.wrap(Upstream().transport, contracts={"pay": PAY})
