"""Pydantic models as schemas. Importing this fails without Pydantic."""

import functools
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic.version import version_short
from pydantic_core import core_schema, to_json

from . import _generated, _native
from ._core_schema import CoreSchema, Field, Node, fault, read_object
from ._errors import ModelError
from ._model import FILLS, Model

if tuple(map(int, version_short().split("."))) < (2, 11):
    raise ImportError("Pydantic is older than 2.11")


class _Generator(GenerateJsonSchema):
    """Also writes a field's other names, which `parse` would otherwise drop, and marks the fields with defaults."""

    def __init__(self) -> None:
        super().__init__()
        self.defaults: list[Field] = []

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> dict[str, Any]:
        return self._marked(super().model_fields_schema(schema), schema)

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> dict[str, Any]:
        return self._marked(super().typed_dict_schema(schema), schema)

    def dataclass_args_schema(self, schema: core_schema.DataclassArgsSchema) -> dict[str, Any]:
        return self._marked(super().dataclass_args_schema(schema), schema)

    def _marked(self, json: dict[str, Any], node: Node) -> dict[str, Any]:
        properties, fills = json.get("properties", {}), {}
        config = node.get("config") or {"validate_by_name": self._config.validate_by_name}
        for field in read_object(node, config, by_alias=True).fields:
            shown = field.shown if field.shown in properties else field.name
            if shown not in properties:
                continue
            if others := [key for key in field.keys if key not in properties]:
                properties[shown] = properties[shown] | {"x-aliases": others}
            if field.has_default:
                fills[shown] = len(self.defaults)
                self.defaults.append(field)
        return json | {FILLS: fills}


def _closed(part: dict[str, Any]) -> dict[str, Any]:
    """Pydantic would drop another key without a word."""
    return part | {"additionalProperties": False} if FILLS in part and "additionalProperties" not in part else part


def read(annotation: Any) -> tuple[_native.Schema[Any], Model]:
    """The schema of `annotation`, and what makes its instances."""
    adapter: TypeAdapter[Any] = TypeAdapter(annotation)
    # A model that names a later class is complete only now.
    adapter.rebuild()
    core, generator = CoreSchema(adapter.core_schema, is_ours=True), _Generator()
    marked = _generated.rewritten(generator.generate(adapter.core_schema), _closed)
    schema = _generated.unmarked(marked)

    def build(value: object) -> object:
        # As JSON, so that a strict model takes a date as text.
        text = to_json(value)
        review = core.review(value, text)
        if review and review.faults:
            raise ModelError(review.faults)
        try:
            return adapter.validate_json(text, by_alias=True, by_name=(review and review.needs_names) or None)
        except ValidationError as error:
            raise ModelError([fault(it, value) for it in error.errors(include_url=False)]) from None

    def filled() -> _native.Schema[Any]:
        fills = [core.fill(field) for field in generator.defaults]
        return _native.with_defaults(_generated.read(marked, core.patterns), fills)

    compared = functools.cache(lambda: _generated.read_whole(schema))
    return _generated.read(schema, core.patterns), Model(build, filled, compared)
