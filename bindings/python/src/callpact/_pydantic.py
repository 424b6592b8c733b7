"""Pydantic models as schemas. Importing this fails without Pydantic."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic.version import version_short
from pydantic_core import core_schema, from_json, to_json

from . import _generated, _host_checks, _native
from ._core_nodes import Field, Node, all_nodes, converts_first, is_validator, read_object
from ._core_schema import CoreSchema, fault, in_order, new_validator
from ._direct import direct
from ._errors import ModelError
from ._model import CONVERTER, FILLS, Model, is_constant, lasting_fill
from ._validators import has_async_validators, validation_context, with_plain_validators

_VERSION = tuple(map(int, version_short().split(".")))
if _VERSION < (2, 11):
    raise ImportError("Pydantic is older than 2.11")

_FIELDS = ("model-fields", "dataclass-args")


def _is_secret(node: Node) -> bool:
    """Whether it is a `Secret[T]`, which Pydantic does not mark in JSON Schema as it does `SecretStr`."""
    return getattr(node.get("serialization", {}).get("function"), "__name__", "") == "_serialize_secret"


class _Generator(GenerateJsonSchema):
    """Also writes a field's other names, which `parse` would otherwise drop, and marks the fields with defaults."""

    def __init__(
        self, mark: Callable[[Node, dict[str, Any]], dict[str, Any]], prepare: Callable[[Any], Any] = lambda it: it
    ) -> None:
        """`mark` gets each node once, with its JSON Schema, and gives what to write for it.

        `prepare` gives the node that Pydantic makes that JSON Schema from.
        """
        super().__init__()
        self.defaults: list[Field] = []
        self._mark = mark
        self._prepare = prepare
        self._marked_definitions: set[str] = set()

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        json = super().generate_inner(self._prepare(schema))
        if _is_secret(schema):
            json = json | {"writeOnly": True}
        if "ref" not in schema:
            return self._mark(schema, json)
        # Pydantic has written the node as a definition, and `json` only refers to that.
        name, _ = self.get_cache_defs_ref_schema(schema["ref"])
        if name in self.definitions and name not in self._marked_definitions:
            self._marked_definitions.add(name)
            self.definitions[name] = self._mark(schema, self.definitions[name])
        return json

    def encode_default(self, dft: Any) -> Any:
        return in_order(super().encode_default(dft), dft)

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> dict[str, Any]:
        return self._with_fields(super().model_fields_schema(schema), schema)

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> dict[str, Any]:
        return self._with_fields(super().typed_dict_schema(schema), schema)

    def dataclass_args_schema(self, schema: core_schema.DataclassArgsSchema) -> dict[str, Any]:
        return self._with_fields(super().dataclass_args_schema(schema), schema)

    def _with_fields(self, json: dict[str, Any], node: Node) -> dict[str, Any]:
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


class _CheckNamingGenerator(_Generator):
    """Also names the rules that a class's own `json_schema_extra` replaces, which Pydantic still runs."""

    def _update_class_schema(self, json_schema: dict[str, Any], cls: type[Any], config: Any) -> None:
        with _host_checks.naming_replaced_rules(json_schema):
            super()._update_class_schema(json_schema, cls, config)


def _closed(part: dict[str, Any]) -> dict[str, Any]:
    """Pydantic would drop another key without a word."""
    return part | {"additionalProperties": False} if FILLS in part and "additionalProperties" not in part else part


def read(annotation: Any) -> tuple[_native.Schema[Any], Model]:
    """The schema of `annotation`, and what makes its instances."""
    adapter: TypeAdapter[Any] = TypeAdapter(annotation)
    # A model that names a later class is complete only now.
    adapter.rebuild()
    awaits = has_async_validators(adapter.core_schema)
    # An older Pydantic may not let a model's validators be replaced.
    has_validators = _VERSION >= (2, 14) and any(is_validator(it) for it, _ in all_nodes(adapter.core_schema, {}))
    is_rewritten = awaits or has_validators
    root = with_plain_validators(adapter.core_schema, awaits=awaits) if is_rewritten else adapter.core_schema
    validator = new_validator(root, None, is_rewritten=True) if is_rewritten else adapter.validator
    core = CoreSchema(root, is_ours=True, is_rewritten=is_rewritten)
    converters: list[Callable[[object], object]] = []

    def with_converter(node: Node, json: dict[str, Any]) -> dict[str, Any]:
        if not converts_first(node):
            return json
        converters.append(functools.partial(core.faults_as_sent, node))
        return json | {CONVERTER: len(converters) - 1}

    generator = _Generator(with_converter)
    marked = _generated.rewritten(generator.generate(root), _closed)

    def imported(json: dict[str, Any]) -> _native.Schema[Any]:
        schema = _generated.read(json, core.patterns)
        return _native.with_converters(schema, converters, None) if converters else schema

    def build(value: object, written: str | None) -> object:
        # As JSON, so that a strict model takes a date as text.
        text = to_json(value)
        review = core.review(value, text, written)
        if review and review.faults:
            raise ModelError(review.faults)
        if review and review.decimals:
            text = to_json(review.with_decimals(value))
        try:
            by_name = (review and review.needs_names) or None
            return validator.validate_json(text, by_alias=True, by_name=by_name, context=validation_context.get())
        except ValidationError as error:
            raise ModelError([fault(it, value) for it in error.errors(include_url=False)]) from None

    def filled() -> _native.Schema[Any]:
        return _native.with_defaults(imported(marked), [core.fill(field) for field in generator.defaults])

    checked = functools.cache(lambda: _with_named_checks(adapter.core_schema))
    compared = functools.cache(lambda: _generated.read_whole(_generated.unmarked(checked()[0])))

    def described() -> _native.Schema[Any]:
        json, defaults = checked()
        fills = [lasting_fill(core.fill(field), field.schema.get("default_factory")) for field in defaults]
        return _native.with_defaults(_generated.read_whole(json), fills)

    # What `_direct.py` says of unions has been tested from this version on.
    short_way = direct(core, validator, can_forbid=_VERSION >= (2, 14))
    model = Model(build, filled, compared, described, core.stored_form, core.has_decimals, awaits, short_way)
    return imported(_generated.unmarked(marked)), dataclasses.replace(model, validators=_validators(annotation, core))


def _validators(annotation: object, core: CoreSchema) -> tuple[tuple[Mapping[str, object], object], ...]:
    """`Model.validators`. A Pydantic class keeps the schemas of the classes in it until it is rebuilt itself."""

    def has_validator(it: object) -> bool:
        return isinstance(it, type) and "__pydantic_validator__" in vars(it)

    classes = [annotation] if has_validator(annotation) else [node.get("cls") for node, _ in core.nodes]
    return tuple((vars(it), vars(it)["__pydantic_validator__"]) for it in classes if has_validator(it))


def _with_named_checks(root: core_schema.CoreSchema) -> tuple[dict[str, Any], list[Field]]:
    """The JSON Schema that names every check which it cannot say, and the fields whose defaults it marks."""
    written: set[int] = set()

    def with_checks(node: Node, json: dict[str, Any]) -> dict[str, Any]:
        # A type that writes its own JSON Schema hides the nodes inside it, so their checks count as its own.
        unwritten = [it for it, _ in all_nodes(node, {}) if id(it) not in written]
        written.update(map(id, unwritten))
        names = [name for it in unwritten for name in _host_checks.names_of(it)]
        if is_constant(node.get("default_factory")):
            with contextlib.suppress(ValueError):
                default = node["default_factory"]()
                json = json | {"default": in_order(from_json(to_json(default)), default)}
        # Pydantic says whether a class allows other keys only after it has written the fields, so these stay open here.
        return _host_checks.marked(node, json if node["type"] in _FIELDS else _closed(json), names)

    generator = _CheckNamingGenerator(with_checks, _host_checks.naming_hidden_rules)
    whole = generator.generate(root)
    completed = _generated.rewritten(whole, lambda it: _closed(_host_checks.completed(it, whole.get("$defs", {}))))
    return completed, generator.defaults
