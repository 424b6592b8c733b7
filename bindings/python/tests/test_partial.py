"""Partial values, which share their finished parts and never change once they have been given."""

from typing import Any

import pytest

import callpact

TEXT = 'See [ this ] or { that {"a": {"b": [1]}, "rows": [{"n": 12345678901234567890}, [], ["é\\n😀"]], "": "end"}'


def shown(stream: Any) -> Any:
    partial = stream.partial()
    return partial and partial.unchecked


@pytest.mark.parametrize("size", [1, 5, 40])
def test_each_partial_value_stays_what_a_new_stream_would_show_of_the_same_text(size: int) -> None:
    stream, kept = callpact.stream(True), {}
    for start in range(0, len(TEXT), size):
        stream.push(TEXT[start : start + size])
        kept[start + size] = shown(stream)
    for end, partial in kept.items():
        fresh = callpact.stream(True)
        fresh.push(TEXT[:end])
        assert partial == shown(fresh)
    assert shown(stream)["rows"] == [{"n": 12345678901234567890}, [], ["é\n😀"]]


def test_what_has_not_changed_keeps_its_identity() -> None:
    stream = callpact.Toolset({"save": {"type": "object"}}).stream()

    def push(index: int, text: str, **name: str) -> Any:
        call = {"index": index, "id": f"c{index}", "function": {"arguments": text, **name}}
        stream.push_event({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]})
        return stream.partial_calls()

    push(0, '{"a":1}', name="save")
    assert push(1, "", name="save")[1] == callpact.PartialCall("c1", "save", None)
    before, after = push(1, '{"rows":[{"a":1},{"a":"x'), push(1, 'y"}')
    old, new = (calls[1].arguments.unchecked["rows"] for calls in (before, after))
    assert after[0] is before[0]
    assert new[0] is old[0]
    assert (old[1], new[1]) == ({"a": "x"}, {"a": "xy"})


def test_a_very_long_list_is_not_copied_for_each_chunk_and_is_shown_whole_once_the_text_has_ended() -> None:
    stream, copied, last = callpact.stream(True), 0, None
    stream.push("[")
    for _ in range(30_000):
        stream.push("1,")
        if (items := shown(stream)) is not last:
            copied, last = copied + len(items), items
    assert copied < 30_000 * 1500
    assert not stream.finish().ok
    assert len(shown(stream)) == 30_000


def test_the_text_of_a_reply_grows_and_follows_a_provider_that_replaces_it() -> None:
    stream, kept = callpact.Toolset({"save": True}).stream(), []
    for delta in ("Hé", "", "lo"):
        stream.push_event({"type": "response.output_text.delta", "delta": delta})
        kept.append(stream.text)
    output = [{"type": "message", "content": [{"type": "output_text", "text": "Héllo"}]}]
    stream.push_event({"type": "response.completed", "response": {"status": "completed", "output": output}})
    assert [*kept, stream.text, stream.text] == ["Hé", "Hé", "Hélo", "Héllo", "Héllo"]
