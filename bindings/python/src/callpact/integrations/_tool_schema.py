"""The schema of what a framework holds for its tool: JSON Schema, and often a Pydantic model."""

import functools
from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

from .. import _generated, _native
from .._core_nodes import Field, Object
from .._core_schema import CoreSchema
from .._errors import ModelError, SchemaError
from .._model import CONVERTER, Model


@functools.lru_cache(maxsize=1024)
def _model(validator: object) -> CoreSchema | None:
    # Frameworks and Pydantic's plugins wrap the validator, which shows its schema only to `pickle`.
    while inner := getattr(validator, "validator", getattr(validator, "__pydantic_schema_validator__", None)):
        validator = inner
    if type(validator).__name__ != "SchemaValidator":
        return None
    model = CoreSchema(*validator.__reduce__()[1][:2])
    return model if model.objects else None


class _Identity:
    """A cache key for what may have no hash. It keeps its object alive, so that the address stays unique."""

    def __init__(self, validator: object) -> None:
        self.validator = validator

    def __hash__(self) -> int:
        return id(self.validator)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.validator is self.validator


class _Converters:
    """Puts each of a model's `before` and `wrap` validators at its field in a framework's JSON Schema.

    Whatever is asked takes all that Pydantic's lax mode does, such as "25.000" for an integer. So the whole model is
    asked only if a validator gets the whole value, or if its field cannot be found.
    """

    def __init__(self, model: CoreSchema) -> None:
        self._model = model
        fields = [it for part in model.objects for it in part.fields if model.converts_at(it.schema)]
        self._fields = {id(it): it for it in fields}
        self._numbers = {key: number for number, key in enumerate(self._fields)}
        self._placed: set[int] = set()

    def marked(self, member: dict[str, Any], fields: tuple[Field, ...]) -> dict[str, Any]:
        """`member`, which stands for one of `fields`."""
        if len(fields) > 1 or id(fields[0]) not in self._numbers:
            return member
        self._placed.add(id(fields[0]))
        return member | {CONVERTER: self._numbers[id(fields[0])]}

    def attached_to(self, schema: _native.Schema[Any]) -> _native.Schema[Any]:
        if not self._model.has_converters:
            return schema
        nodes = [*(it.schema for it in self._fields.values()), None]
        asks_whole = self._model.converts_at() or self._placed != self._fields.keys()
        converters: list[Callable[[object], object]] = [
            functools.partial(self._model.faults_as_sent, node) for node in nodes
        ]
        return _native.with_converters(schema, converters, len(self._fields) if asks_whole else None)


def _as_read(part: dict[str, Any], objects: list[Object], converters: _Converters) -> dict[str, Any]:
    """`part`, with the keys that the models which it may stand for really read."""
    if not isinstance(part.get("properties"), dict) or not isinstance(part.get("required", []), list):
        return part
    properties, required = dict(part["properties"]), part.get("required", [])
    fitting = [it for it in objects if properties.keys() <= {key for f in it.fields for key in (f.shown, f.name)}]
    exact = [it for it in fitting if len(it.fields) == len(properties)]
    models = exact or (fitting if properties else [])
    for fields in zip(*([_field(it, key) for key in properties] for it in models), strict=True):
        field = fields[0]
        shown = field.shown if field.shown in properties else field.name
        is_required = shown in required and not all(it.has_default for it in fields)
        required = [key for key in required if key != shown]
        if not isinstance(properties.get(shown), dict) or any(it.keys != field.keys for it in fields):
            # Models with the same keys cannot be told apart here, so the names of each are let through.
            properties = {key: True for it in fields for key in it.keys} | properties
            required += [shown] if is_required else []
            continue
        member = properties[shown] = converters.marked(properties[shown], fields)
        if field.keys:
            key = shown if shown in field.keys else field.keys[0]
            properties = {key if it == shown else it: schema for it, schema in properties.items()}
            others = [it for it in dict.fromkeys((*field.keys, shown, field.shown)) if it not in properties]
            properties[key] = member | {"x-aliases": others} if others else member
            required += [key] if is_required and not field.heads else []
        for head in field.heads:
            properties.setdefault(head, True)
    is_closed = bool(models) and not any(it.is_open for it in models)
    closing = {"additionalProperties": False} if is_closed else {}
    return closing | part | {"properties": properties, "required": required}


def _field(model: Object, key: str) -> Field:
    return next((it for it in model.fields if it.shown == key), None) or next(
        it for it in model.fields if it.name == key
    )


def _without_numerals(part: dict[str, Any]) -> dict[str, Any]:
    """Whatever reads a date afterwards might take "20240115" for seconds since 1970."""
    return {"pattern": "^[0-9]{4}-"} | part if part.get("format") in ("date", "date-time") else part


def _reviewed(schema: _native.Schema[Any], model: CoreSchema) -> _native.Schema[Any]:
    """`schema`, whose values stay JSON data, and are those that `model` reads without loss."""

    def review(value: object, written: str | None) -> object:
        found = model.review(value, to_json(value), written)
        if found and found.faults:
            raise ModelError(found.faults)
        return found.with_decimals(value) if found and found.decimals else value

    return _native.Schema(
        schema, Model(review, lambda: schema, lambda: schema, lambda: schema, reads_text=model.has_decimals)
    )


def model_of(validator: object) -> CoreSchema | None:
    """What Pydantic's `validator` reads, if it is one and reads objects."""
    return _model(_Identity(validator))


def as_read(schema: dict[str, Any], model: CoreSchema | None) -> _native.Schema[Any] | None:
    """A tool's schema as whatever comes next reads it, or `None` if it cannot be imported."""
    try:
        if model is None:
            return _generated.read(_generated.rewritten(schema, _without_numerals), None)
        converters = _Converters(model)
        rewritten = _generated.rewritten(schema, lambda it: _as_read(it, model.objects, converters))
        return _reviewed(converters.attached_to(_generated.read(rewritten, model.patterns)), model)
    except SchemaError:
        return None
