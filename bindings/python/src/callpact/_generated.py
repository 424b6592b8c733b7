"""JSON Schema that Pydantic wrote, and that Pydantic checks again afterwards."""

from collections.abc import Callable
from typing import Any

from . import _native
from ._errors import SchemaError

_SCHEMAS_BY_NAME = {"properties", "patternProperties", "$defs", "definitions"}
_SCHEMAS = {"items", "prefixItems", "additionalProperties", "propertyNames", "anyOf", "oneOf", "allOf"}


def rewritten(schema: Any, rewrite: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """A copy of `schema` in which `rewrite` has replaced every part."""
    if isinstance(schema, list):
        return [rewritten(branch, rewrite) for branch in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword in _SCHEMAS & copy.keys():
        copy[keyword] = rewritten(copy[keyword], rewrite)
    for keyword in _SCHEMAS_BY_NAME & copy.keys():
        copy[keyword] = {name: rewritten(part, rewrite) for name, part in copy[keyword].items()}
    return rewrite(copy)


def _import(schema: object) -> _native.Schema[Any]:
    # Formats are Pydantic's to apply: it takes a datetime with no zone, which JSON Schema does not.
    return _native.schema_in(schema, False, None, None, False, None)


def _is_json(value: object) -> bool:
    return _import(True)._allows(value)


def _readable(part: dict[str, Any]) -> dict[str, Any]:
    """`part` without a pattern in Python's own syntax, or a default or bound such as infinity."""
    try:
        _import({"pattern": part.get("pattern", "")})
    except SchemaError:
        del part["pattern"]
    return {keyword: value for keyword, value in part.items() if _is_json(value)}


def read(schema: dict[str, Any]) -> _native.Schema[Any]:
    """Import `schema`, leaving to Pydantic what JSON Schema cannot say."""
    try:
        return _import(schema)
    except SchemaError:
        return _import(rewritten(schema, _readable))
