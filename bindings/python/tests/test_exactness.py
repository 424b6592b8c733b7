"""Values that Python or Pydantic would change without a word."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import PurePath
from typing import Annotated, Any
from uuid import UUID

import pytest
from pydantic import UUID4, AliasPath, BaseModel, BeforeValidator, Field, Strict
from support import faults
from typing_extensions import TypedDict

import callpact


class Now(BaseModel):
    path: str


class Later(BaseModel):
    path: str
    at: datetime


def test_a_union_does_not_fall_back_on_a_branch_that_loses_a_key() -> None:
    text = '{"path": "a", "at": "next friday"}'
    assert faults(callpact.parse(Later | Now, text)) == [("format", "at")]
    assert faults(callpact.parse(list[Now] | list[Later], f"[{text}]")) == [("format", 0, "at")]
    assert callpact.parse(Later | Now, '{"path": "a"}').unwrap() == Now(path="a")
    timed = '{"path": "a", "at": "2026-03-02T09:00"}'
    assert isinstance(callpact.parse(Now | Later, timed).unwrap(), Later)
    in_order = Annotated[Now | Later, Field(union_mode="left_to_right")]
    assert faults(callpact.parse(in_order, timed)) == [("undeclared", "at")]


def test_a_model_that_ignores_other_keys_is_closed() -> None:
    class Empty(BaseModel):
        pass

    class Open(BaseModel, extra="allow"):
        path: str

    assert faults(callpact.parse(Empty, '{"dryRun": true}', destructive=True)) == [("undeclared", "dryRun")]
    assert "mood" in callpact.parse(Now, '{"path": "a", "mood": 1}', unknown="keep").notice
    assert faults(callpact.validate(Now, {"path": "a", "mood": 1})) == [("undeclared", "mood")]
    assert callpact.parse(Open, '{"path": "a", "mood": 1}').unwrap().mood == 1


@pytest.mark.parametrize("kind", [datetime, date, Annotated[datetime, Strict()], datetime | None])
@pytest.mark.parametrize("text", ["20240115", '"20240115"', "0", '"+1.5"'])
def test_a_number_is_no_date(kind: Any, text: str) -> None:
    assert faults(callpact.parse(list[kind], f"[{text}]")) == [("format", 0)]


def test_a_number_stays_where_the_model_has_a_use_for_it() -> None:
    compact = Annotated[date, BeforeValidator(lambda text: datetime.strptime(text, "%Y%m%d").date())]
    assert callpact.parse(compact, '"20240115"').unwrap() == date(2024, 1, 15)
    assert callpact.parse(tuple[date, str], '["2024-01-15", "7"]').unwrap() == (date(2024, 1, 15), "7")


def test_a_float_has_no_digits_to_make_a_string_of() -> None:
    schema = callpact.define({"version": "string"})
    tools = callpact.Toolset({"pin": schema})

    def reply(number: float) -> dict[str, Any]:
        use = {"type": "tool_use", "id": "1", "name": "pin", "input": {"version": number}}
        return {"type": "message", "content": [use], "stop_reason": "tool_use"}

    for parse in (
        lambda number: schema.parse_value({"version": number}),
        lambda number: callpact.wire(schema, "openai").parse_value({"version": number}),
        lambda number: tools.parse_value("pin", {"version": number}),
        lambda number: tools.read(reply(number)).calls[0].result,
    ):
        assert faults(parse(3.10)) == faults(parse(3.0)) == [("limit", "version")]
        assert parse(3).unwrap() == {"version": "3"}
    assert schema.parse('{"version": 3.10}').unwrap() == {"version": "3.10"}
    assert tools.read(json.dumps(reply(3.1))).ok


def test_a_float_field_never_becomes_infinite() -> None:
    class Size(BaseModel):
        size: float

    assert faults(callpact.validate(Size, {"size": 10**400})) == [("limit", "size")]


def test_two_keys_never_become_one() -> None:
    assert faults(callpact.parse(dict[int, str], '{"1": "a", "01": "b"}')) == [("duplicate_key", "1")]
    assert callpact.parse(dict[int, str], '{"1": "a", "2": "b"}').unwrap() == {1: "a", 2: "b"}


def test_an_alias_path_does_not_make_a_key_fill_two_fields() -> None:
    class Swapped(BaseModel):
        label: str = Field("", alias="name")
        name: str = Field("anon", alias="user")
        first: int = Field(0, validation_alias=AliasPath("all", 0))

    assert dict(callpact.parse(Swapped, '{"name": "x"}').unwrap()) == {"label": "x", "name": "anon", "first": 0}
    assert faults(callpact.parse(Swapped, '{"name": "x", "first": 1}')) == [("ambiguous", "name")]


def test_the_rules_in_a_fields_metadata_hold() -> None:
    @dataclass
    class Count:
        count: int = field(default=7, metadata={"ge": 5})

    assert faults(callpact.parse(Count, '{"count": 0}')) == [("min", "count")]


def test_a_typed_dict_says_what_other_keys_may_be() -> None:
    class Closed(TypedDict, closed=True):
        a: int

    class Heir(Closed):
        pass

    class Extra(TypedDict, extra_items=int):
        a: int

    for closed in (Closed, Heir):
        assert faults(callpact.validate(closed, {"a": 1, "z": 2})) == [("undeclared", "z")]
    assert callpact.parse(Extra, '{"a": 1, "z": "2"}').unwrap() == {"a": 1, "z": 2}


def matching(pattern: str) -> Any:
    return Annotated[str, Field(pattern=pattern)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (str, date),
        (UUID, date),
        (UUID, UUID4),
        (str, matching(r"^\w+$")),
        (matching(r"^\w+$"), matching("^[A-Za-z0-9_]+$")),
        (str, matching(r"\bx")),
        (matching(r"\bx"), matching(r"\by")),
    ],
)
def test_diff_sees_formats_and_patterns(old: Any, new: Any) -> None:
    assert not callpact.diff(list[old], list[new]).backward
    assert callpact.diff(list[new], list[new]).backward
    assert callpact.diff(list[new], list[str]).backward
    assert callpact.diff(list[old], list[PurePath]).backward


async def later(_value: object = None) -> bool:
    return False


def lazily(_value: object = None) -> Iterator[bool]:
    yield False


@pytest.mark.parametrize("function", [later, lazily])
def test_a_function_that_does_not_run_when_called_raises(function: Any) -> None:
    def contract(**terms: Any) -> callpact.Result[Any]:
        terms = {"contract": "c", "versions": {1: {"def": "string"}}} | terms
        return callpact.Contract(terms, functions={"f": function}).decide("a", version=1)

    step = {"def": "string", "migrate": [{"call": {"function": "f"}}]}
    for use in (
        lambda: callpact.define(["string", ":", function]).parse('"a"'),
        lambda: callpact.define(["string", "=>", function]).parse('"a"'),
        lambda: callpact.define({"a": ["string", "=", function]}).parse("{}"),
        lambda: contract(decisions={"d": {"call": "f"}}),
        lambda: contract(invariants={"i": {"call": "f"}}),
        lambda: contract(versions={1: {"def": "string"}, 2: step}),
    ):
        with pytest.raises(TypeError, match="awaitable"):
            use()
