"""JSON Schema that Pydantic wrote, and that Pydantic checks again afterwards."""

import re
from collections.abc import Callable, Collection
from typing import Any

from . import _native
from ._errors import SchemaError
from ._model import FILLS, HOST_CHECKS

_SCHEMAS_BY_NAME = {"properties", "patternProperties", "$defs", "definitions"}
_SCHEMAS = {"items", "prefixItems", "additionalProperties", "propertyNames", "anyOf", "oneOf", "allOf"}

_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\u200c\u200d"
# Those that the core asserts, and those that take any string.
_KNOWN_FORMATS = {"date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid", "regex"}
_KNOWN_FORMATS |= {"binary", "password", "path"}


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
        if isinstance(copy[keyword], dict):
            copy[keyword] = {name: rewritten(part, rewrite) for name, part in copy[keyword].items()}
    return rewrite(copy)


def unmarked(schema: Any) -> Any:
    """A copy of `schema` without the marks of its defaults."""
    return rewritten(schema, lambda part: {key: it for key, it in part.items() if key != FILLS})


def _import(schema: object) -> _native.Schema[Any]:
    # Formats are Pydantic's to apply: it takes a datetime with no zone, which JSON Schema does not.
    return _native.import_json_schema(schema, formats=False)


_ANYTHING = _import(True)


def _is_readable(pattern: object) -> bool:
    try:
        _import({"pattern": pattern})
    except SchemaError:
        return False
    return True


def _is_portable(pattern: object) -> bool:
    """Whether JSON Schema reads `pattern` as Pydantic does. Its word characters are ASCII only."""
    return _is_readable(pattern) and not re.search(r"\\[wWbBAz]|\[\[:", str(pattern))


def _finite(part: dict[str, Any]) -> dict[str, Any]:
    """A default or a bound may be infinite."""
    return {key: it for key, it in part.items() if key in _SCHEMAS | _SCHEMAS_BY_NAME or _ANYTHING._allows(it)}


def finite(schema: dict[str, Any]) -> Any:
    """A copy of `schema` that is JSON data."""
    return rewritten(schema, _finite)


def read(schema: dict[str, Any], checked: Collection[str] | None) -> _native.Schema[Any]:
    """Import `schema`. `checked` has the patterns that Pydantic applies afterwards, if it has a say at all."""

    def portable(part: dict[str, Any]) -> dict[str, Any]:
        pattern = part.get("pattern")
        if checked is not None and pattern and not (_is_portable if pattern in checked else _is_readable)(pattern):
            part["description"] = f"{part.get('description', '')} Must match {part.pop('pattern')}".lstrip()
        return _finite(part)

    return _import(rewritten(schema, portable))


def _with_unicode_words(pattern: str) -> str:
    def spelt(token: re.Match[str]) -> str:
        if token[0].startswith("["):
            return re.sub(r"\\.", lambda it: _WORD if it[0] == r"\w" else it[0], token[0])
        return {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}.get(token[0], token[0])

    return re.sub(r"\\.|\[(?:\\.|[^]\\])*]", spelt, pattern)


def _whole(part: dict[str, Any]) -> dict[str, Any]:
    names = []
    if "pattern" in part:
        part["pattern"] = _with_unicode_words(part["pattern"])
        if not _is_portable(part["pattern"]):
            names.append(f"pattern {part.pop('pattern')}")
    elif part.get("type") == "string" and part.get("format", "path") not in _KNOWN_FORMATS:
        names.append(f"format {part['format']}")
    return _finite(part | {HOST_CHECKS: names + part.get(HOST_CHECKS, [])} if names else part)


def read_whole(schema: dict[str, Any]) -> _native.Schema[Any]:
    """Import `schema` with what `read` leaves to Pydantic. This is for comparing, and not for checking."""
    return _native.import_json_schema(rewritten(schema, _whole))
