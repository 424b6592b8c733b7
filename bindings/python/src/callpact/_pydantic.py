"""Pydantic models as schemas. Importing this fails without Pydantic."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic.version import version_short
from pydantic_core import ErrorDetails, core_schema, to_json

from . import _generated, _native
from ._errors import ModelError

if tuple(map(int, version_short().split("."))) < (2, 11):
    raise ImportError("Pydantic is older than 2.11")

# Marks an object with a field whose alias is a path. The schema shows such a field under its name.
_BY_NAME = "x-by-name"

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


class _WithAliases(GenerateJsonSchema):
    """Also writes a field's other names, which `parse` would otherwise drop as undeclared."""

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> dict[str, Any]:
        return self._add_aliases(super().model_fields_schema(schema), schema["fields"])

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> dict[str, Any]:
        return self._add_aliases(super().typed_dict_schema(schema), schema["fields"])

    def dataclass_args_schema(self, schema: core_schema.DataclassArgsSchema) -> dict[str, Any]:
        return self._add_aliases(super().dataclass_args_schema(schema), {it["name"]: it for it in schema["fields"]})

    def _add_aliases(self, json: dict[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
        properties = json.get("properties", {})
        for name, field in fields.items():
            alias = field.get("validation_alias", name)
            paths = [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]
            keys = [path[0] for path in paths if len(path) == 1]
            keys += [name] if self._config.validate_by_name else []
            if not keys:
                json[_BY_NAME] = True
            elif keys[0] in properties and (others := [key for key in keys if key not in properties]):
                properties[keys[0]] = properties[keys[0]] | {"x-aliases": others}
        return json


def read(annotation: Any) -> tuple[_native.Schema[Any], Callable[[Any], Any]]:
    """The schema of `annotation`, and the function that makes its instances."""
    adapter: TypeAdapter[Any] = TypeAdapter(annotation)
    by_name = None

    def unmarked(part: dict[str, Any]) -> dict[str, Any]:
        nonlocal by_name
        by_name = part.pop(_BY_NAME, by_name)
        return part

    schema = _generated.rewritten(adapter.json_schema(schema_generator=_WithAliases), unmarked)

    def finish(value: object) -> object:
        try:
            # As JSON, so that a strict model takes a date as text.
            return adapter.validate_json(to_json(value), by_alias=True, by_name=by_name)
        except ValidationError as error:
            raise ModelError([_fault(it, value) for it in error.errors(include_url=False)]) from None

    return _generated.read(schema), finish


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
