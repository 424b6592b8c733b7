"""Text that goes straight to Pydantic gives exactly what the long way through a Python value gives."""

import dataclasses
import datetime
import enum
import json
import random
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, Union

import pydantic
import pytest
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, RootModel, create_model
from support import faults
from typing_extensions import TypedDict

import callpact
from callpact import _native

NUMBERS = ["0", "7", "-3", "-0", "3.0", "-0.00", "2.50", "0.1", "1e2", "1E-3", "25e-1", "9007199254740993"]
NUMBERS += ["9007199254740993.0", "0.99999999999999999999", "0.30000000000000004", "1e400", "1e-400", "9" * 320]
INTEGERS = ["0", "7", "-3", "-0", "3.0", "1e2", "12345678901234567890"]
STRINGS = ['"a"', '"12345"', '"1.0"', '"é\\n"', '""']
DATES = ['"2024-01-15"'] * 5 + ['"1705276800"', '"\\u00317052768\\u00300"', '"-86400"', '"0.0"', '"soon"']
KEYS = ["a", "b", "c", "d"]


class Level(enum.Enum):
    LOW = 1
    HIGH = "high"


class Pair(NamedTuple):
    left: float
    right: str


def not_seven(number):
    if number == 7:
        raise ValueError("seven")
    return number


LEAVES = [
    (int, INTEGERS),
    (int, INTEGERS),
    (str, STRINGS),
    (str, STRINGS),
    (float, NUMBERS),
    (pydantic.StrictInt, INTEGERS),
    (Annotated[float, Field(lt=1)], NUMBERS),
    (Any, [*NUMBERS[:8], *STRINGS, '{"a": 1.0, "b": "x"}', "[1.0]"]),
    (Decimal, NUMBERS + STRINGS[1:3]),
    (datetime.date, DATES),
    (datetime.datetime, DATES),
    (Literal[1, "a"], ["1", "1.0", '"a"']),
    (Level, ["1", "1.0", '"high"']),
    (Pair, ['[1.0, "a"]']),
    (Annotated[int, AfterValidator(not_seven)], INTEGERS),
    (Annotated[str, BeforeValidator(repr)], STRINGS + INTEGERS),
    (dict[int, str], ['{"1": "a"}', '{"1": "a", "01": "b"}']),
]


def random_object(rng, depth):
    """A class, and a function that writes JSON which it mostly takes."""
    parts = {key: random_type(rng, depth - 1) for key in rng.sample(KEYS, rng.randint(0, 3))}
    optional = {key for key in parts if rng.random() < 0.4}
    form, name = rng.random(), f"Class{rng.getrandbits(32)}"
    if form < 0.15:
        cls = TypedDict(name, {key: it for key, (it, _) in parts.items()}, total=not optional)
        cls = pydantic.with_config(ConfigDict())(cls)
    elif form < 0.3:
        fields = [(key, it, *([None] if key in optional else [])) for key, (it, _) in parts.items()]
        cls = dataclasses.make_dataclass(name, fields, kw_only=True)
    else:
        config = rng.choice([{}] * 12 + [{"extra": "allow"}, {"strict": True}, {"validate_by_name": True}])
        fields = {}
        for key, (annotation, _) in parts.items():
            own = rng.choice([key] * 8 + [f"own_{key}", rng.choice(KEYS)])
            fields[own] = (annotation, Field(None if key in optional else ..., alias=None if own == key else key))
        cls = create_model(name, __config__=ConfigDict(**config), **fields)

    def write():
        members = [f'"{key}": {it()}' for key, (_, it) in parts.items() if key not in optional or rng.random() < 0.7]
        return "{" + ", ".join(members) + "}"

    return cls, write


def random_type(rng, depth):
    form = rng.random()
    if depth <= 0 or form < 0.3:
        annotation, texts = rng.choice(LEAVES[:4] if rng.random() < 0.4 else LEAVES)
        return annotation, lambda: rng.choice(texts)
    if form < 0.45:
        return random_object(rng, depth)
    if form < 0.8:
        branches = [(random_object if rng.random() < 0.8 else random_type)(rng, depth - 1) for _ in range(3)]
        union = Union[tuple(it for it, _ in branches)]  # noqa: UP007
        is_in_order = rng.random() < 0.1 and len(getattr(union, "__args__", ())) == 3
        annotation = Annotated[union, Field(union_mode="left_to_right")] if is_in_order else union
        return annotation, lambda: rng.choice(branches)[1]()
    inner, write = random_type(rng, depth - 1)
    return rng.choice(
        [
            (list[inner], lambda: f"[{write()}, {write()}]"),
            (tuple[inner, str], lambda: f'[{write()}, "5"]'),
            (dict[str, inner], lambda: f'{{"{rng.choice(KEYS)}": {write()}}}'),
            (inner | None, lambda: rng.choice([write(), "null"])),
            (RootModel[inner], write),
            (Annotated[inner, BeforeValidator(lambda it: it)], write),
        ]
    )


def both_ways(annotation):
    """The schema, the same without its short way, and a list that grows whenever the first takes the long way."""
    schema, builds = callpact.Schema(annotation), []

    def build(value, text):
        builds.append(value)
        return schema._model.build(value, text)

    watched = _native.Schema(schema, dataclasses.replace(schema._model, build=build))
    return watched, _native.Schema(schema, dataclasses.replace(schema._model, direct=None)), builds


def described(result):
    """`repr` tells `1` from `1.0`, one branch from another, and `Decimal("2.5")` from `Decimal("2.50")`."""
    return (repr(result.value), result.repairs) if result.ok else result


@pytest.mark.parametrize("seed", range(4))
def test_random_models_give_the_same_both_ways(seed):
    rng, short, refused = random.Random(seed), 0, 0
    for _ in range(60):
        annotation, write = random_type(rng, 3)
        model = create_model("Whole", value=(annotation, ...))
        schema, long_way, builds = both_ways(model)
        for text in sorted({f'{{"value": {write()}}}' for _ in range(30)}):
            builds.clear()
            result = schema.parse(text)
            assert described(result) == described(long_way.parse(text)), (text, model.model_json_schema())
            short += result.ok and not builds
            refused += not result.ok and bool(builds)
    assert short > 100 and refused > 5


class Named(BaseModel):
    name: str


class Dated(Named):
    born: datetime.date


class Entry(BaseModel):
    who: Named | Dated
    postcode: str
    price: Decimal
    weight: float


def test_usual_text_builds_no_value():
    schema, _, builds = both_ways(Entry)
    text = '{"who": {"name": "7", "born": "%s"}, "postcode": "90210", "price": 2.50, "weight": 3.0}'
    entry = schema.parse(text % "2024-01-15").unwrap()
    assert (type(entry.who), str(entry.price), builds) == (Dated, "2.50", [])
    # Pydantic would read the first as a time in seconds, and would drop the second by picking `Named`.
    assert faults(schema.parse(text % "1705276800")) == [("format", "who", "born")]
    assert faults(schema.parse(text % "soon")) == [("format", "who", "born")]


def test_a_branch_that_wins_by_other_fields_and_loses_a_key_is_refused():
    class Point(BaseModel):
        x: int
        y: int
        z: int

    class Loose(BaseModel):
        at: dict[str, int]
        note: str

    class Typed(BaseModel):
        at: Point

    text = json.dumps({"at": {"x": 1, "y": 2, "z": 3}, "note": "kept"})
    assert type(pydantic.TypeAdapter(Loose | Typed).validate_json(text)) is Typed
    assert faults(callpact.parse(Loose | Typed, text)) == [("undeclared", "note")]


def test_a_validator_runs_once_whether_it_takes_or_refuses():
    seen = []

    class Count(BaseModel):
        number: Annotated[int, AfterValidator(lambda it: seen.append(it) or not_seven(it))]

    assert callpact.parse(Count, '{"number": 1}').ok
    assert faults(callpact.parse(Count, '{"number": 7}')) == [("predicate", "number")]
    assert seen == [1, 7]


def test_the_fields_of_a_named_tuple_are_reviewed_like_any_others():
    class Visit(NamedTuple):
        on: datetime.date
        price: Decimal
        who: Named | Dated

    text = '["%s", 2.50, {"name": "Ada", "born": "%s"}]'
    assert str(callpact.parse(Visit, text % ("2024-01-15", "2024-01-15")).unwrap().price) == "2.50"
    assert faults(callpact.parse(Visit, text % ("1705276800", "2024-01-15"))) == [("format", 0)]
    assert faults(callpact.parse(Visit, text % ("2024-01-15", "soon"))) == [("format", 2, "born")]


def test_digits_in_a_string_never_become_infinity():
    class Reading(BaseModel):
        level: Annotated[float, BeforeValidator(lambda it: it, json_schema_input_type=float | str)] = 0
        phase: complex = 0j

    for _ in range(4):
        assert callpact.parse(Reading, '{"level": "1e300", "phase": "2"}').unwrap() == Reading(level=1e300, phase=2)
        assert faults(callpact.parse(Reading, '{"level": "1e400"}')) == [("limit", "level")]
        assert faults(callpact.parse(Reading, '{"phase": "-1e400"}')) == [("limit", "phase")]


def test_a_key_that_a_converter_makes_a_date_is_not_read_as_seconds():
    class Days(BaseModel):
        days: Annotated[list[datetime.date], BeforeValidator(list, json_schema_input_type=dict[str, int])]

    assert callpact.parse(Days, '{"days": {"2024-01-15": 1}}').unwrap().days == [datetime.date(2024, 1, 15)]
    assert [code for code, *_ in faults(callpact.parse(Days, '{"days": {"1705276800": 1}}'))] == ["format"]


@pytest.mark.parametrize("seed", range(2))
def test_a_contract_gives_the_same_with_and_without_its_short_way(seed):
    rng, accepted = random.Random(seed), 0
    for _ in range(40):
        annotation, write = random_type(rng, 2)
        model = create_model("Whole", value=(annotation, ...), count=(int, 5), tags=(list[str], []))
        if callpact.Schema(model)._model.stored:
            continue
        source = {"contract": "whole", "versions": {1: {}}}
        short = callpact.Contract(source, schemas={1: model})
        # Any invariant sends all text the long way.
        long_way = callpact.Contract(source | {"invariants": {"holds": "true"}}, schemas={1: model})
        for _ in range(20):
            rest = rng.choice(["", ', "count": 1.0, "tags": []', ', "count": "2"'])
            text, options = f'{{"value": {write()}{rest}}}', rng.choice([{}, {}, {"version": 1}, {"stop": "length"}])
            result = short.parse(text, **options)
            assert described(result) == described(long_way.parse(text, **options)), text
            accepted += result.ok
    assert accepted > 100
