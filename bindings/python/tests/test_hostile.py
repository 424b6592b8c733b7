"""Input that is huge, deep or odd gets a right answer or a clear refusal."""

from typing import Any

import pytest
from support import faults

import callpact

ANYTHING = callpact.Schema(True)


def nested(depth: int) -> list[Any]:
    value: list[Any] = []
    for _ in range(depth - 1):
        value = [value]
    return value


def test_a_deep_list_raises_wherever_it_is_given() -> None:
    deep = nested(100_000)
    tools = callpact.Toolset({"any": True})
    for run in (ANYTHING.validate, ANYTHING.parse_value, lambda it: tools.parse_value("any", it).unwrap()):
        with pytest.raises(callpact.RefusedError, match="nested at most 128 deep"):
            run(deep)
    for build in (callpact.define, callpact.Toolset.from_list, lambda it: callpact.Schema({"const": it})):
        with pytest.raises(callpact.SchemaError, match="nested"):
            build(deep)
    assert faults(ANYTHING.parse("[" * 100_000 + "]" * 100_000)) == [("limit",)]


def test_limits_can_be_changed() -> None:
    assert ANYTHING.validate(nested(128)).ok
    assert callpact.Schema(True, max_depth=10_000).validate(nested(512)).ok
    assert faults(callpact.Schema(True, max_bytes=4).parse("[1, 2]")) == [("limit",)]


def test_a_cyclic_value_raises() -> None:
    value: dict[str, Any] = {"a": []}
    value["a"].append(value)
    with pytest.raises(callpact.RefusedError, match=r"a\[0\] must be a value that does not hold itself"):
        ANYTHING.validate(value)
    with pytest.raises(callpact.SchemaError, match="cyclic"):
        callpact.define(value)


def test_shared_parts_are_copied_up_to_a_limit() -> None:
    value: list[Any] = [1]
    for depth in range(60):
        value = [value, value]
        if depth == 8:
            assert ANYTHING.validate(value).unwrap() == value
    with pytest.raises(callpact.RefusedError, match="shared parts"):
        ANYTHING.validate(value)
    with pytest.raises(callpact.RefusedError, match="bytes"):
        ANYTHING.validate(["x" * 1_000_000] * 1_000_000)


@pytest.mark.parametrize("raised", [ZeroDivisionError, KeyboardInterrupt])
def test_a_callback_that_raises_raises(raised: type[BaseException]) -> None:
    def test(value: int) -> bool:
        if value:
            raise raised
        return True

    schema = callpact.define([["number", ":", test], "|", "string"])
    for run in (schema.parse, schema.validate_json):
        with pytest.raises(raised):
            run("1")
    assert schema.validate(0).ok


def test_a_callback_may_recurse_without_end_or_give_what_is_not_json() -> None:
    endless = callpact.define(["number", ":", lambda it: endless.validate(it).ok])
    with pytest.raises(RecursionError):
        endless.validate(1)
    with pytest.raises(ValueError, match="not JSON data"):
        callpact.define(["number", "=>", lambda it: {it}]).validate(1)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("9007199254740993", 9007199254740993),
        ("-1234567890123456789012345", -1234567890123456789012345),
        ("9007199254740993.0", 9007199254740993),
        ("3.0", 3),
        ("1e30", 10**30),
        ("0e999999", 0),
        ("0.1", 0.1),
        ("1.00000000000000000001", 1.0),
    ],
)
def test_integers_are_exact(text: str, number: float) -> None:
    assert repr(callpact.parse("number", text).unwrap()) == repr(number)
    assert callpact.validate({"const": number}, number).unwrap() == number


@pytest.mark.parametrize("text", ["9" * 1_000_000, "1e999999999", "1e400", "1e-400"], ids=len)
def test_a_number_that_python_cannot_hold_is_refused(text: str) -> None:
    assert faults(ANYTHING.parse(f'{{"a": [0, {text}]}}')) == [("limit", "a", 1)]
    dropped = callpact.define({"b": "number"}).parse(f'{{"b": 1, "note": {text}}}')
    assert dropped.repairs[0].was == text


def test_a_python_integer_past_the_limit_on_digits_raises() -> None:
    with pytest.raises(callpact.RefusedError, match="digits"):
        ANYTHING.validate(1 << 4_000_000)


def test_what_is_not_json_is_refused() -> None:
    assert faults(ANYTHING.validate({"a": [float("nan")]})) == [("domain", "a", 0)]
    assert faults(ANYTHING.validate({"a": {1}})) == [("domain", "a")]
    assert faults(ANYTHING.validate({1: 1})) == [("key",)]
    assert not callpact.validate("number", True)


def test_a_lone_surrogate_is_refused() -> None:
    assert faults(ANYTHING.parse('"\ud800"')) == [("encoding",)]
    assert faults(ANYTHING.validate(["\ud800"])) == [("encoding", 0)]
    assert not ANYTHING.validate_json('"\\ud800"')


def test_a_megabyte_of_braces_is_refused() -> None:
    assert not callpact.define({"a": "string"}).parse("{" * 1_000_000)


def test_doubling_references_are_not_expanded() -> None:
    parts = {f"d{at}": {"allOf": [{"$ref": f"#/$defs/d{at + 1}"}] * 2} for at in range(40)}
    schema = callpact.Schema({"$ref": "#/$defs/d0", "$defs": parts | {"d40": {"type": "integer"}}})
    assert schema.parse("1").unwrap() == 1
    assert not schema.validate("x")
    assert len(repr(schema)) + len(str(schema.json_schema())) + len(repr(callpact.wire(schema, "llm"))) < 100_000
