"""Wire forms, toolsets, streams and diffs."""

import copy
import json

import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk
from pydantic import BaseModel, field_validator
from support import EXAMPLES, faults

import callpact


class Forecast(BaseModel):
    city: str
    days: int = 1
    extras: dict[str, int] = {}

    @field_validator("city")
    @classmethod
    def known(cls, city: str) -> str:
        assert city != "Atlantis"
        return city


def test_a_wire_form_decodes_to_an_instance() -> None:
    wire = callpact.wire(Forecast, "openai-strict")
    assert wire.strict
    sent = wire.encode({"city": "Oslo", "extras": {"wind": 1}})
    assert sent != {"city": "Oslo", "extras": {"wind": 1}}
    expected = Forecast(city="Oslo", extras={"wind": 1})
    assert wire.parse(json.dumps(sent)).unwrap() == wire.parse_value(sent).unwrap() == expected
    assert "response_format" in wire.output_format("forecast", api="openai-chat")
    with pytest.raises(callpact.RefusedError):
        wire.encode({})


def test_a_text_stream_shows_its_progress() -> None:
    stream = callpact.stream(Forecast)
    assert stream.partial() is None
    stream.push('{"city": "Os')
    assert stream.partial() == callpact.Partial({"city": "Os"})
    assert faults(stream.finish()) == [("truncated",)]
    stream.push(b'lo"}')
    assert stream.finish().unwrap() == Forecast(city="Oslo")
    assert faults(stream.finish(stop="length")) == [("truncated",)]


def test_a_reply_gives_every_call() -> None:
    tools = callpact.Toolset.from_list(EXAMPLES / "replies/tools.json")
    reply = tools.read((EXAMPLES / "replies/anthropic.json").read_bytes())
    assert [call.result.ok for call in reply.calls] == [True, False, False]
    assert reply.calls[1].error_result()["tool_use_id"] == "toolu_2"
    assert not reply.ok


def test_a_validator_refuses_one_call_of_a_reply() -> None:
    tools = callpact.Toolset({"get.forecast": callpact.Tool(Forecast, "The weather")}, target="anthropic")
    name = tools.request()[0]["name"]
    uses = [{"type": "tool_use", "id": city, "name": name, "input": {"city": city}} for city in ("Oslo", "Atlantis")]
    good, bad = tools.read({"type": "message", "content": uses, "stop_reason": "tool_use"}).calls
    assert (good.name, good.result.unwrap()) == ("get.forecast", Forecast(city="Oslo"))
    assert "city is not valid" in bad.error_result()["content"]
    assert tools.parse(name, "{city: 'Oslo'}").unwrap() == Forecast(city="Oslo")


def test_a_lost_call_cannot_pass_for_an_answer() -> None:
    reply = callpact.Toolset({"forecast": Forecast}).read(
        {"type": "message", "content": [], "stop_reason": "max_tokens"}
    )
    with pytest.raises(callpact.RefusedError):
        _ = reply.calls
    with pytest.raises(callpact.RefusedError):
        reply.answer()


def test_a_reply_stream_takes_bytes_split_anywhere() -> None:
    stream, shown = callpact.Toolset({"forecast": Forecast}).stream(), []
    for byte in (EXAMPLES / "replies/openai.sse").read_bytes():
        stream.push_sse(bytes([byte]))
        shown += [call.arguments for call in stream.partial_calls()]
    assert callpact.Partial({"city": "Trom"}) in shown
    assert stream.finish().calls[0].result.unwrap() == Forecast(city="Tromsø", days=2)
    with pytest.raises(ValueError, match="finished"):
        stream.finish()


def test_a_diff_has_a_witness() -> None:
    class Next(Forecast):
        country: str

    diff = callpact.diff(Forecast, Next)
    assert diff.breaking
    assert not diff.backward
    assert faults(callpact.validate(Next, diff.backward.witness)) == [("required", "country")]
    assert "country" in str(diff)
    old, new = EXAMPLES / "diff/tools-old.json", EXAMPLES / "diff/tools-new.json"
    assert callpact.diff_tools(old, new).changes[0].tool
    assert not callpact.diff_tools(json.loads(callpact.snapshot(old)), old).changes


def test_ollamas_json_lines_are_read_with_the_reasoning_and_the_counts() -> None:
    call = {"function": {"name": "functions.forecast", "arguments": {"city": "Oslo"}}}
    lines = [
        {"message": {"thinking": "Hm", "tool_calls": [call]}, "done": False},
        {"message": {"content": ""}, "done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 7},
    ]
    tools, body = callpact.Toolset({"forecast": Forecast}), "\n".join(map(json.dumps, lines))
    stream = tools.stream()
    for character in body:
        stream.push_sse(character)
    reply = stream.finish()
    assert (reply.api, reply.reasoning, reply.usage) == ("ollama", "Hm", callpact.Usage(9, 7, None))
    assert (reply.calls[0].name, reply.calls[0].result.unwrap()) == ("forecast", Forecast(city="Oslo"))
    assert faults(tools.read(body, max_tokens=7).calls[0].result) == [("truncated",)]


def test_a_custom_tool_passes_unchecked_and_a_bad_schema_fails_alone(caplog: pytest.LogCaptureFixture) -> None:
    listed = [{"name": "now"}, {"name": "odd", "parameters": {"$ref": "#/nowhere"}}, {"type": "custom", "name": "sql"}]
    tools = callpact.Toolset.from_list(listed, ledger=callpact.Ledger(":memory:"))
    assert "odd: left out" in caplog.text
    output = [{"type": "function_call", "call_id": name, "name": name, "arguments": "{}"} for name in ("now", "odd")]
    output.append({"type": "custom_tool_call", "call_id": "a", "name": "sql", "input": "SELECT 1"})
    now, odd, sql = tools.read({"status": "completed", "output": output}).calls
    assert (now.result.ok, now.unchecked, odd.result.ok) == (True, False, False)
    assert (sql.result.unwrap(), sql.unchecked) == ("SELECT 1", True)
    assert "not recorded" not in caplog.text


def test_the_bytes_in_boto3s_replies_are_read_or_passed_over() -> None:
    tools, arguments = callpact.Toolset({"forecast": Forecast}), {"city": "Oslo"}
    content = [
        {"reasoningContent": {"redactedContent": b"\xff"}},
        {"toolUse": {"toolUseId": "a", "name": "forecast", "input": arguments}},
    ]
    assert tools.read({"stopReason": "tool_use", "output": {"message": {"content": content}}}).calls[0].result.ok

    stream, block = tools.stream(), {"type": "tool_use", "id": "a", "name": "forecast", "input": arguments}
    for event in (
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        {"type": "message_stop"},
    ):
        stream.push_event({"chunk": {"bytes": json.dumps(event).encode()}})
    assert stream.finish().calls[0].result.unwrap() == Forecast(city="Oslo")


def test_the_events_of_openais_stream_helper_are_read() -> None:
    helper, stream = ChatCompletionStreamState(), callpact.Toolset({"forecast": Forecast}).stream()
    for line in (EXAMPLES / "replies/openai.sse").read_text().splitlines():
        if line.startswith("data: {"):
            chunk = {"id": "a", "object": "chat.completion.chunk", "created": 0, "model": "m", **json.loads(line[6:])}
            for event in helper.handle_chunk(ChatCompletionChunk.model_validate(chunk)):
                stream.push_event(event)
    assert [call.result.unwrap() for call in stream.finish().calls] == [Forecast(city="Tromsø", days=2)]


def test_a_call_can_be_copied() -> None:
    use = {"type": "tool_use", "id": "toolu_1", "name": "count", "input": {"n": 1}}
    reply = callpact.Toolset({"count": True}).read({"type": "message", "content": [use], "stop_reason": "tool_use"})
    copied = copy.deepcopy(reply.calls[0])
    assert copied == reply.calls[0] and copied.error_result("no")["tool_use_id"] == "toolu_1"
