"""JSON Schema that Pydantic wrote, and that Pydantic checks again afterwards."""

import re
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


_ANYTHING = _import(True)


def _is_portable(pattern: object) -> bool:
    """Whether JSON Schema reads `pattern` as Pydantic does. Its word characters are ASCII only."""
    try:
        _import({"pattern": pattern})
    except SchemaError:
        return False
    return not re.search(r"\\[wWbB]|\[\[:", str(pattern))


def _portable(part: dict[str, Any]) -> dict[str, Any]:
    if "pattern" in part and not _is_portable(part["pattern"]):
        part["description"] = f"{part.get('description', '')} Must match {part.pop('pattern')}".lstrip()
    # A default or a bound may be infinite.
    return {key: it for key, it in part.items() if key in _SCHEMAS | _SCHEMAS_BY_NAME or _ANYTHING._allows(it)}


def read(schema: dict[str, Any]) -> _native.Schema[Any]:
    """Import `schema`, leaving to Pydantic what JSON Schema cannot say."""
    return _import(rewritten(schema, _portable))
