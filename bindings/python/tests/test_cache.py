"""A schema that is given afresh is built once, and is never mistaken for another."""

import dataclasses
import gc
import subprocess
import sys
import weakref
from collections import OrderedDict
from typing import Literal

import pytest
from pydantic import BaseModel, Field
from support import faults
from typing_extensions import TypeAliasType, TypedDict

import callpact
from callpact._native import resolve


@dataclasses.dataclass
class First:
    name: str


@dataclasses.dataclass
class Second:
    name: str


@pytest.mark.parametrize(
    "make",
    [lambda: list[First], lambda: First | None, lambda: dict[str, list[int | str]], lambda: {"type": "string"}],
)
def test_the_same_source_is_built_once(make):
    assert make() is not make() and resolve(make()) is resolve(make())


def test_annotations_that_compare_equal_keep_their_meanings():
    assert list[First | Second] == list[Second | First]
    for _ in range(2):
        assert callpact.parse(list[First | Second], '[{"name": "a"}]').unwrap() == [First("a")]
        assert callpact.parse(list[Second | First], '[{"name": "a"}]').unwrap() == [Second("a")]
        assert callpact.validate(list[Literal[1]], [1]).ok and not callpact.validate(list[Literal[True]], [1]).ok
        assert callpact.validate(tuple[tuple[int], int], [[1], 2]).ok
        assert not callpact.validate(tuple[tuple[int, int]], [[1], 2]).ok


@pytest.mark.parametrize("kind", [dict, OrderedDict])
@pytest.mark.parametrize("read", [lambda it: it, callpact.from_json_schema])
def test_a_changed_dict_is_read_again(kind, read):
    allowed = [1]
    schema = kind(properties={"a": {"enum": allowed}})
    assert callpact.validate(read(schema), {"a": 1}).ok
    allowed[0] = True
    assert faults(callpact.validate(read(schema), {"a": 1})) == [("unit", "a")]
    schema["required"] = ["b"]
    assert faults(callpact.validate(read(schema), {"a": True})) == [("required", "b")]


def test_the_same_data_is_kept_apart_by_how_it_is_read():
    data = {"type": "string", "format": "email"}
    assert not callpact.from_json_schema(data).validate("a").ok
    assert callpact.from_json_schema(data, formats=False).validate("a").ok
    assert callpact.validate({"type": "string"}, "a").ok
    assert callpact.define({"type": "string"}).validate({"type": "a"}).ok
    assert callpact.define("id", scope={"id": "string"}).validate("a").ok
    assert not callpact.define("id", scope={"id": "number"}).validate("a").ok


def test_a_changed_file_is_read_again(tmp_path):
    file = tmp_path / "schema.json"
    for kind, is_valid in [("string", True), ("number", False)]:
        file.write_text(f'{{"type": "{kind}"}}')
        assert callpact.validate(file, "a").ok is is_valid


def test_a_class_that_is_no_longer_used_is_let_go():
    cls = dataclasses.make_dataclass("Passing", [("a", int)])
    assert callpact.validate(list[cls], [{"a": 1}]).ok and callpact.validate(cls, {"a": 1}).ok
    passing, kept = weakref.ref(cls), resolve(First)
    del cls
    for number in range(1100):
        assert callpact.validate(Literal[number], number).ok and resolve(First) is kept
    gc.collect()
    assert passing() is None


def test_importing_the_package_loads_only_the_native_module():
    code = """
import sys
before = set(sys.modules)
import callpact
assert callpact.validate({"type": "string"}, "a").ok
assert set(sys.modules) - before <= {"callpact", "callpact._native", "types"}, set(sys.modules) - before
assert set(callpact.__all__) <= set(dir(callpact)) and not hasattr(callpact, "prase")
from callpact import *
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_rebuilt_model_is_read_again():
    class Count(BaseModel):
        number: int

    class Holder(TypedDict):
        count: Count

    alias = TypeAliasType("alias", list[Count])
    for is_valid in (True, False):
        assert callpact.validate(Holder, {"count": {"number": 1}}).ok is is_valid
        assert callpact.validate(alias, [{"number": 1}]).ok is is_valid
        assert callpact.validate(Count, {"number": 1}).ok is is_valid
        assert callpact.validate(list[Count] | None, [{"number": 1}]).ok is is_valid
        assert resolve(Count) is resolve(Count)
        Count.model_fields["number"].metadata += Field(gt=5).metadata
        Count.model_rebuild(force=True)
