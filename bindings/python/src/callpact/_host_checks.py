"""Names for the checks of a Pydantic model that its JSON Schema does not say, which `diff` must know of.

Equal names must mean the same check, so a user's function is named by its identity, and never by its name.
"""

import contextlib
import copy
import dataclasses
import dis
import functools
import json
import re
import types
from collections.abc import Iterator
from typing import Any, get_origin

from pydantic import WithJsonSchema
from pydantic_core import to_jsonable_python

from ._core_nodes import CHILDREN, TEXT_CONVERSIONS, Node, all_nodes, converts_first, is_pydantics_own
from ._model import HOST_CHECKS, identity

# The kinds of node whose own rules are all in their JSON Schema.
_EXPORTED = {"any", "none", "bool", "int", "float", "str", "literal", "enum", "nullable", "default"}
_EXPORTED |= {"list", "tuple", "set", "frozenset", "dict", "union", "tagged-union", "definitions", "definition-ref"}
_EXPORTED |= {"model-fields", "model-field", "typed-dict-field", "dataclass-args", "dataclass-field"}
_EXPORTED |= {"json-or-python", "lax-or-strict"}
_NOT_RULES = {"type", "ref", "metadata", "serialization", "microseconds_precision", "field_name"}
_REMARKS = {"title", "description", "examples", "default", "deprecated"}

_CONVERSIONS = "x-host-conversions"
"""Names what is done to a string. That refuses nothing, so it is no check, but it decides what is stored."""

_INNER = "x-converted-to"
"""Holds the JSON Schema of what a converter must give, until its definitions are known."""


def _reads_first_argument(function: object) -> bool:
    if not isinstance(function, types.FunctionType) or function.__code__.co_argcount == 0:
        return True
    first = function.__code__.co_varnames[0]
    operands = (it.argval for it in dis.get_instructions(function))
    return any(first in it if isinstance(it, tuple) else first == it for it in operands)


def _name(part: object, depth: int = 0) -> str:
    """A name for a function, a setting or a core schema."""
    if depth > 32:
        return identity(part)
    inside = functools.partial(_name, depth=depth + 1)
    if isinstance(part, dict) and "schema_ref" in part:
        # Each number in a reference is the address of a class, so it is written as an identity is.
        return str(part["schema_ref"]).replace(":", "#fn:")
    if isinstance(part, dict):
        kept = (key for key in part if key == "type" or key not in _NOT_RULES)
        return repr({key: inside(part[key]) for key in kept})
    if isinstance(part, list | tuple):
        return repr([inside(it) for it in part])
    if isinstance(part, set | frozenset):
        return repr(sorted(inside(it) for it in part))
    if isinstance(part, functools.partial):
        return inside([part.func, part.args, list(part.keywords.items())])
    if isinstance(part, types.MethodType):
        # A validator that two models inherit is the same check in both, unless it looks at its class.
        is_shared = isinstance(part.__self__, type) and not _reads_first_argument(part.__func__)
        return inside([part.__func__, None if is_shared else part.__self__])
    if isinstance(part, types.FunctionType) and is_pydantics_own(part):
        # Pydantic makes its own functions anew for each model.
        return part.__qualname__ + inside([cell.cell_contents for cell in part.__closure__ or ()])
    if isinstance(get_origin(part) or part, type) and is_pydantics_own(part):
        return repr(part)
    if dataclasses.is_dataclass(part) and is_pydantics_own(type(part)) and not isinstance(part, type):
        return inside([type(part), *(getattr(part, it.name) for it in dataclasses.fields(part))])
    if isinstance(part, re.Pattern):
        # Its `repr` has only the first 200 characters.
        return repr((part.pattern, part.flags))
    is_data = not callable(part) and type(part).__module__ in ("builtins", "datetime", "decimal", "re")
    return repr(part) if is_data else identity(part)


def _makes_path(function: object) -> bool:
    """Whether it is Pydantic's conversion to a path, which takes every string."""
    return is_pydantics_own(function) and getattr(function, "__name__", None) == "path_validator"


def _has_written_json_schema(node: Node) -> bool:
    """Whether `WithJsonSchema` stands in place of what Pydantic would write for it."""
    writers = node.get("metadata", {}).get("pydantic_js_annotation_functions", ())
    return any(isinstance(getattr(it, "__self__", None), WithJsonSchema) for it in writers)


def _reads_keys_as_numbers(node: Node) -> bool:
    return any(it["type"] in ("int", "float", "bool") for it, _ in all_nodes(node.get("keys_schema"), {}))


def names_of(node: Node) -> list[str]:
    """The checks that `node` itself runs, and that its JSON Schema does not say."""
    kind = node["type"]
    if kind == "json" or _has_written_json_schema(node):
        return [_name(node)]
    if kind == "dict" and _reads_keys_as_numbers(node):
        return [f"keys {_name(node['keys_schema'])}"]
    if kind in ("model", "dataclass", "typed-dict"):
        hooks = ["__init__"] if node.get("custom_init") else []
        hooks += [node["post_init"] if kind == "model" else "__post_init__"] if node.get("post_init") else []
        settings = [f"{key}={it}" for key, it in node.get("config", {}).items() if key.startswith("str_") and it]
        return [_name(getattr(node["cls"], hook)) for hook in hooks] + settings
    if kind == "chain":
        return [_name(node["steps"][1:])]
    if kind == "tagged-union" and callable(node["discriminator"]):
        return [_name(node["discriminator"])]
    if kind in _EXPORTED or (kind == "function-after" and _makes_path(node["function"]["function"])):
        return []
    return [f"{kind} {key}={_name(it)}" for key, it in node.items() if key not in (*_NOT_RULES, *CHILDREN)]


def _rules(schema: dict[str, Any]) -> dict[str, Any]:
    """A copy of `schema` without its own remarks and those of its properties."""
    rules = {key: copy.deepcopy(it) for key, it in schema.items() if key not in _REMARKS}
    if isinstance(properties := rules.get("properties"), dict):
        rules["properties"] = {name: _rules(it) if isinstance(it, dict) else it for name, it in properties.items()}
    return rules


@contextlib.contextmanager
def naming_replaced_rules(schema: dict[str, Any]) -> Iterator[None]:
    """Names in `schema` each of its rules that the block changes or removes."""
    before = _rules(schema)
    yield
    after = _rules(schema)
    if hidden := {key: it for key, it in before.items() if after.get(key) != it}:
        schema[HOST_CHECKS] = [*schema.get(HOST_CHECKS, ()), f"hidden {json.dumps(hidden, default=str)}"]


def naming_hidden_rules(node: Node) -> Node:
    """`node`, with a `json_schema_extra` that also names each rule that it replaces. Pydantic still runs those."""
    extra = node.get("metadata", {}).get("pydantic_js_extra")
    if not extra:
        return node

    def write(schema: dict[str, Any]) -> None:
        with naming_replaced_rules(schema):
            if callable(extra):
                extra(schema)
            else:
                schema.update(to_jsonable_python(extra))

    return {**node, "metadata": node["metadata"] | {"pydantic_js_extra": write}}


def marked(node: Node, schema: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """`schema`, which is the JSON Schema of `node`, with the `names` of its checks."""
    if conversions := [it for it in TEXT_CONVERSIONS if node.get(it)]:
        schema = schema | {_CONVERSIONS: conversions}
    is_stripped = node["type"] == "str" and node.get("strip_whitespace")
    if is_stripped and (rules := {key: schema[key] for key in ("minLength", "maxLength", "pattern") if key in schema}):
        # These rules hold for the stripped string.
        others = {key: it for key, it in schema.items() if key not in rules}
        return others | {HOST_CHECKS: [f"stripped {rules}", *names]}
    if converts_first(node):
        return {HOST_CHECKS: names, _INNER: schema}
    return schema | {HOST_CHECKS: list(dict.fromkeys([*schema.get(HOST_CHECKS, ()), *names]))} if names else schema


def completed(part: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """`part`, in which a converter's name includes all that its output must satisfy."""
    if _INNER not in part:
        return part
    places: dict[str, int] = {}

    def spelt_out(inner: Any) -> Any:
        if isinstance(inner, list):
            return [spelt_out(it) for it in inner]
        if not isinstance(inner, dict):
            return inner
        remarks = [key for key in ("title", "description") if isinstance(inner.get(key), str)]
        spelt = {key: spelt_out(it) for key, it in inner.items() if key not in remarks}
        if isinstance(reference := inner.get("$ref"), str):
            is_new = reference not in places
            place = places.setdefault(reference, len(places))
            spelt["$ref"] = spelt_out(definitions.get(reference.rpartition("/")[2], reference)) if is_new else place
        return spelt

    return {HOST_CHECKS: [json.dumps([part[HOST_CHECKS], spelt_out(part[_INNER])], default=str)]}
