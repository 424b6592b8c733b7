"""Pydantic models, dataclasses and TypedDicts as schemas."""

import enum
import subprocess
import sys
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
from pydantic import AliasChoices, AliasPath, BaseModel, Field, field_validator
from support import faults

import callpact


class Leg(BaseModel, strict=True):
    kind: Literal["leg"]
    on: date
    at: datetime | None = None


class Rest(BaseModel):
    kind: Literal["rest"]
    hours: int

    @field_validator("hours")
    @classmethod
    def even(cls, hours: int) -> int:
        if 24 % hours:
            raise ValueError("it must divide a day")
        return hours


class Trip(BaseModel):
    parts: list[Annotated[Leg | Rest, Field(discriminator="kind")]]
    days: int = Field(1, le=14)


def test_a_model_gives_its_instance() -> None:
    result = callpact.parse(Trip, "{parts: {kind: 'leg', on: '2026-03-02', at: '2026-03-02T09:00'}, days: '3'}")
    assert result.unwrap() == Trip(parts=[Leg(kind="leg", on=date(2026, 3, 2), at=datetime(2026, 3, 2, 9))], days=3)
    assert "string_to_number" in [repair.code for repair in result.repairs]
    assert callpact.parse(list[Rest], '[{"kind": "rest", "hours": 2}]').unwrap() == [Rest(kind="rest", hours=2)]


def test_validators_and_formats_fail_in_the_same_form() -> None:
    result = callpact.validate(Trip, {"parts": [{"kind": "rest", "hours": 5}, {"kind": "leg", "on": "soon"}]})
    assert faults(result) == [("predicate", "parts", 0, "hours"), ("format", "parts", 1, "on")]
    assert "parts[0].hours is not valid: it must divide a day" in result.feedback
    assert result.errors[1].actual == '"soon"'
    assert faults(callpact.validate(Trip, {"parts": [], "days": 15})) == [("max", "days")]


def test_a_fault_in_a_validator_is_raised() -> None:
    with pytest.raises(ZeroDivisionError):
        callpact.validate(Rest, {"kind": "rest", "hours": 0})


def test_no_aliased_field_is_lost() -> None:
    class Aliased(BaseModel):
        source: str = Field("", alias="from")
        first: str = Field("", validation_alias=AliasPath("names", 0))
        size: int = Field(0, validation_alias=AliasChoices("size", "magnitude"))

    value = callpact.parse(Aliased, '{"from": "a", "first": "b", "magnitude": 3}').unwrap()
    assert (value.source, value.first, value.size) == ("a", "b", 3)


def test_a_name_counts_only_where_the_model_says_so() -> None:
    class Swapped(BaseModel):
        a: int = Field(0, alias="b")
        b: int = Field(0, alias="a")

    class ByName(BaseModel, populate_by_name=True):
        source: str = Field("", alias="from")

    assert dict(callpact.validate(Swapped, {"a": 1}).unwrap()) == {"a": 0, "b": 1}
    assert callpact.parse(ByName, '{"source": "a"}').unwrap().source == "a"


def test_what_json_schema_cannot_say_is_left_to_pydantic() -> None:
    class Odd(BaseModel):
        word: str = Field(pattern=r"(?x)^ (?P<all>[[:alpha:]]+) \z")
        most: float = float("inf")

    assert callpact.validate(Odd, {"word": "ab"}).unwrap().word == "ab"
    assert faults(callpact.validate(Odd, {"word": "1"})) == [("pattern", "word")]


def test_a_pattern_means_what_it_does_to_pydantic() -> None:
    class Named(BaseModel):
        name: str = Field(pattern=r"^\w+$")

    assert callpact.validate(Named, {"name": "Zoë"}).unwrap().name == "Zoë"
    assert faults(callpact.validate(Named, {"name": "a b"})) == [("pattern", "name")]
    assert callpact.wire(Named, "openai").schema["properties"]["name"]["description"] == r"Must match ^\w+$"


class Colour(enum.Enum):
    RED = "red"


class Note(TypedDict):
    text: str
    pinned: "NotRequired[bool]"


@dataclass
class Task:
    """Something to do."""

    weight: float
    colour: Colour | None = None
    span: tuple[int, int] = (0, 0)
    notes: dict[str, Note] = field(default_factory=dict)
    steps: "list[Task | str]" = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.weight < 0:
            raise ValueError("weight is negative")


def test_dataclasses_and_typed_dicts() -> None:
    text = (
        '{"weight": 1, "colour": "Red", "span": [1, 2], "notes": {"a": {"text": "x"}}, "steps": [{"weight": 2}, "s"]}'
    )
    task = callpact.parse(Task, text).unwrap()
    assert task == Task(1.0, Colour.RED, (1, 2), {"a": {"text": "x"}}, [Task(2.0), "s"])
    assert type(task.weight) is float
    assert faults(callpact.validate(Task, {"weight": 1, "steps": [{"weight": -1}]})) == [("predicate", "steps", 0)]
    assert faults(callpact.validate(Note, {})) == [("required", "text")]
    assert callpact.wire(Task, "openai").schema["description"] == "Something to do."
    assert callpact.parse(float | int, "9007199254740993").unwrap() == 9007199254740993


def test_a_dataclass_with_other_types_goes_through_pydantic() -> None:
    @dataclass
    class Stay:
        on: date
        nights: Annotated[int, Field(gt=0)]

    assert callpact.parse(Stay, '{"on": "2026-03-02", "nights": "2"}').unwrap() == Stay(date(2026, 3, 2), 2)
    assert faults(callpact.validate(Stay, {"on": "2026-03-02", "nights": 0})) == [("min", "nights")]


def test_pydantic_is_optional() -> None:
    program = """
import sys; sys.modules["pydantic"] = None
import callpact, dataclasses, datetime
print(callpact.parse(dataclasses.make_dataclass("Point", [("x", int)]), "{x: '1'}").unwrap())
callpact.Schema(datetime.date)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert run.stdout == "Point(x=1)\n"
    assert "only with Pydantic" in run.stderr
