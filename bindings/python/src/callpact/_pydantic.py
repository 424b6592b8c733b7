"""Pydantic models as schemas. Importing this fails without Pydantic."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.version import version_short
from pydantic_core import ErrorDetails, to_json

from . import _generated, _native
from ._errors import ModelError

if tuple(map(int, version_short().split("."))) < (2, 11):
    raise ImportError("Pydantic is older than 2.11")

_CODES = {
    "required": ("missing",),
    "undeclared": ("extra_forbidden", "unexpected_keyword_argument"),
    "unit": ("literal_error", "enum"),
    "min": ("greater_than", "greater_than_equal", "too_short"),
    "max": ("less_than", "less_than_equal", "too_long"),
    "divisor": ("multiple_of",),
    "pattern": ("pattern_mismatch",),
    "format": ("_parsing", "url_scheme", "uuid_version", "timezone_aware", "timezone_naive"),
    "domain": ("_type",),
    "limit": ("recursion_loop", "json_invalid"),
}


def read(annotation: object) -> tuple[_native.Schema[Any], Callable[[Any], Any]]:
    """The schema of `annotation`, and the function that makes its instances."""
    adapter: TypeAdapter[Any] = TypeAdapter(annotation)

    def finish(value: object) -> object:
        try:
            # As JSON, so that a strict model takes a date as text. By name too, because the schema
            # shows a field whose alias is a path under its name.
            return adapter.validate_json(to_json(value), by_alias=True, by_name=True)
        except ValidationError as error:
            raise ModelError([_fault(it, value) for it in error.errors(include_url=False)]) from None

    return _generated.read(adapter.json_schema()), finish


def _fault(error: ErrorDetails, value: Any) -> dict[str, object]:
    path: list[str | int] = []
    # A location also names the branches of unions, which are no places in the value.
    for step in error["loc"]:
        is_key = isinstance(value, dict) and step in value
        if is_key or (isinstance(value, list) and isinstance(step, int) and step < len(value)):
            path.append(step)
            value = value[step]
    code = next((code for code, endings in _CODES.items() if error["type"].endswith(endings)), "predicate")
    if code == "required":
        return {"code": code, "path": [*path, *error["loc"][-1:]], "expected": "given"}
    fault: dict[str, object] = {"code": code, "path": path, "input": value}
    _, should_be, expected = error["msg"].partition("nput should be ")
    if should_be and code != "predicate":
        return fault | {"expected": expected}
    # A validator's own words may quote the input, which `expected` never does.
    reason = error["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
    return fault | {"problem": f"is not valid: {reason}"}
