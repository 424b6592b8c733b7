"""Wire forms, toolsets, streams and diffs."""

import json

import pytest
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
