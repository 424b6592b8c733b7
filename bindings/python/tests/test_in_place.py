"""Plain data is read in place, and gives exactly what a subclass gives, which is copied into the core first."""

import json
import random
from typing import Any

import pytest
from pydantic import RootModel
from support import cases

import callpact
from callpact._native import plain_json

SCALARS = [None, True, False, 0, 1, -7, 2**63 - 1, 2**63, -(10**30), 0.0, -0.0, 3.0, 0.1, 2.5, 1e-4, 1e-9, 1e15, 1e22]
SCALARS += [
    0.30000000000000004,
    "",
    "a",
    "3",
    "é",
    "😀\x7f\b\f",
    '"\\\n\x01',
    "\ud800",
    float("nan"),
    float("inf"),
    b"a",
]

SCHEMAS = [
    True,
    {"type": "array", "items": {"type": ["integer", "string", "array", "object"]}, "uniqueItems": True},
    {"items": {"exclusiveMinimum": 0.1, "maximum": 3, "maxLength": 1}},
    {"items": {"multipleOf": 0.1}, "additionalProperties": {"enum": [1, 0.1, None, "é", [], {}]}},
    {"properties": {"a": {"type": "integer", "default": 1}, "b": {"type": "string"}}},
    {"oneOf": [{"required": ["a"]}, {"required": ["b"]}], "additionalProperties": {"$ref": "#"}},
    {"properties": {"a": {"not": {"type": "number"}}}, "propertyNames": {"pattern": "^[ab]"}, "maxProperties": 2},
    callpact.define({"a": ["number", "=", 5], "b?": "unknown", "+": "delete"}),
    callpact.Schema(True, max_depth=2, max_bytes=12),
    RootModel[dict[str, float | str | list[int]] | list[int | None]],
]


class Dict(dict):
    pass


class List(list):
    pass


def random_value(rng, depth):
    form, count = rng.random(), rng.randint(0, 3)
    if depth == 0 or (form < 0.5 and depth < 3):
        return rng.choice(SCALARS)
    if form < 0.75:
        return rng.choice([list, list, tuple])(random_value(rng, depth - 1) for _ in range(count))
    return {rng.choice(["a", "b", "é"] * 9 + [1, "\ud800"]): random_value(rng, depth - 1) for _ in range(count)}


def outcome(run, value):
    try:
        result = run(value)
    except callpact.RefusedError as error:
        return "raised", error.refused
    return (repr(result.value), result.repairs) if result.ok else result


def assert_same_both_ways(schema, value):
    before, subclassed = repr(value), Dict(value) if isinstance(value, dict) else List(value)
    for run in (schema.validate, schema.parse_value, lambda it: schema.parse_value(it, defaults=True, stop="stop")):
        # A schema is compiled only once it has been used a few times.
        for _ in range(3):
            assert outcome(run, value) == outcome(run, subclassed), value
    assert repr(value) == before
    verdict = outcome(schema.validate, subclassed)
    if verdict and verdict[0] != "raised":
        assert (schema.validate(value).unwrap() is value) is (verdict[0] == before), value


@pytest.mark.parametrize("source", SCHEMAS)
def test_random_values_give_the_same_both_ways(source):
    rng, schema = random.Random(1), callpact.Schema(source)
    for _ in range(300):
        assert_same_both_ways(schema, random_value(rng, 3))


def test_the_parsing_cases_give_the_same_both_ways():
    tried = 0
    for case in cases("parsing.jsonl"):
        if isinstance(value := case["expect"].get("value"), dict | list):
            assert_same_both_ways(callpact.Schema(case["schema"]), value)
            tried += 1
    assert tried > 50


@pytest.mark.parametrize("method", ["validate", "parse_value"])
def test_a_changed_value_shares_no_container_with_the_input(method):
    run = getattr(callpact.Schema({"type": "object"}), method)
    for _ in range(4):
        shared = [{"n": 1}]
        value = {"a": shared, "b": (shared, {}), "c": 2.0}
        copy = run(value).unwrap()
        shared[0]["n"] = value["b"][1]["new"] = value["d"] = 5
        copy["a"].append(None)
        assert repr(copy) == "{'a': [{'n': 1}, None], 'b': [[{'n': 1}], {}], 'c': 2}"


@pytest.mark.parametrize(
    "source",
    [
        {"type": "object"},
        {"properties": {"a": {"writeOnly": True}}},
        callpact.define({"a": ["unknown", ":", lambda _: True], "b": ["number", "=", 1]}),
        dict[str, Any],
    ],
)
def test_validate_gives_back_a_plain_value_that_it_does_not_change_whether_cold_or_warm(source):
    schema = callpact.Schema(source)
    for _ in range(20):
        for member in [[{"n": 1.5}, None, True, "é"], 10**30]:
            value = {"a": member, "b": 2}
            assert schema.validate(value).unwrap() is value
            assert schema.parse_value(value).unwrap() is not value
        for member, given in [((1,), [1]), ([3.0], [3]), (List([1]), [1]), ([Dict()], [{}])]:
            copy = schema.validate({"a": member, "b": 2}).unwrap()
            assert repr(copy["a"]) == repr(given) and type(copy["a"]) is list and copy["a"] is not member


def test_a_value_that_is_given_back_stays_masked():
    schema, value = callpact.Schema({"properties": {"password": {"writeOnly": True}}}), {"password": "hunter2"}
    result = schema.validate(value)
    assert result.unwrap() is value and "hunter2" not in repr(result)


def test_a_reply_is_written_as_the_standard_library_would():
    rng, written = random.Random(2), 0
    for _ in range(2000):
        value = random_value(rng, 3)
        if (text := plain_json(value)) is not None:
            assert text == json.dumps(value)
            written += 1
    assert written > 500
