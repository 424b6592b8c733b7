"""Dataclasses, TypedDicts and plain annotations as schemas, with the standard library alone."""

import dataclasses
import enum
import functools
import inspect
import types
import typing
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, Required, Union

from . import _generated, _native
from ._builders import Build, ObjectBuilder, dict_of, list_of, to_float, tuple_of, unchanged
from ._model import FILLS, HOST_CHECKS, Fill, Model, identity, lasting_fill
from ._stored import StoredForm

_SCALARS: dict[object, str] = {str: "string", int: "integer", bool: "boolean", None: "null", type(None): "null"}

# What Pydantic applies to a value from the `metadata` of a dataclass's field.
_RULES = {"gt", "ge", "lt", "le", "multiple_of", "min_length", "max_length", "pattern", "max_digits", "decimal_places"}
_RULES |= {"alias", "validation_alias", "discriminator", "union_mode", "validate_default"}


class UnsupportedError(Exception):
    """An annotation that takes Pydantic to honour."""


class _Reading(NamedTuple):
    schema: dict[str, Any]
    build: Build = unchanged
    """Makes the Python value of a valid JSON value."""


def read(annotation: object) -> tuple[_native.Schema[Any], Model]:
    """The schema of `annotation`, and what makes its instances."""
    reader = _Reader()
    root = reader.part(annotation)
    schema = reader.schema(root)
    filled, compared, described = (
        functools.partial(it, root) for it in (reader.filled, reader.compared, reader.described)
    )
    stored = StoredForm() if reader.hooks else None
    return schema, Model(lambda value, _text: root.build(value), filled, compared, described, stored)


def _as_json(value: Any) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        value = {it.name: getattr(value, it.name) for it in dataclasses.fields(value) if it.init}
    if isinstance(value, dict):
        return {key: _as_json(it) for key, it in value.items()}
    return [_as_json(it) for it in value] if isinstance(value, list | tuple) else value


def _fill(field: dataclasses.Field[Any]) -> Fill:
    factory = field.default_factory
    return (_as_json(field.default),) if factory is dataclasses.MISSING else lambda: _as_json(factory())


def _extra_items(cls: Any) -> Any:
    """The type of a TypedDict's other keys: `Never` if it is closed, and `MISSING` if it does not say."""
    if getattr(cls, "__closed__", None):
        return typing.Never
    own = getattr(cls, "__extra_items__", dataclasses.MISSING)
    if own is not dataclasses.MISSING and not repr(own).endswith("NoExtraItems"):
        return own
    inherited = (_extra_items(base) for base in getattr(cls, "__orig_bases__", ()))
    return next((it for it in inherited if it is not dataclasses.MISSING), dataclasses.MISSING)


def _literals(choices: tuple[Any, ...]) -> _Reading:
    values = [it.value if isinstance(it, enum.Enum) else it for it in choices]
    if not all(type(value) in _SCALARS for value in values):
        raise UnsupportedError(choices)
    if not any(isinstance(it, enum.Enum) for it in choices):
        return _Reading({"enum": values})
    # To a dict, `True` is `1`.
    by_value = {(type(value), value): choice for value, choice in zip(values, choices, strict=True)}
    return _Reading({"enum": values}, lambda value: by_value[type(value), value])


def _description(cls: type) -> dict[str, str]:
    # A dataclass with no docstring is given its signature as one.
    written = cls.__doc__ and not cls.__doc__.startswith(f"{cls.__name__}(")
    return {"description": inspect.cleandoc(cls.__doc__ or "")} if written else {}


class _Reader:
    def __init__(self) -> None:
        self._definitions: dict[str, Any] = {}
        self._classes: dict[type, _Reading] = {}
        self._defaults: list[dataclasses.Field[Any]] = []
        self.hooks: dict[str, object] = {}
        """The `__post_init__` of each definition that has one."""

    def schema(self, part: _Reading) -> _native.Schema[Any]:
        document = _generated.unmarked(part.schema | {"$defs": self._definitions})
        return _native.import_json_schema(document)

    def filled(self, part: _Reading) -> _native.Schema[Any]:
        marked = _native.import_json_schema(part.schema | {"$defs": self._definitions})
        return _native.with_defaults(marked, [_fill(it) for it in self._defaults])

    def _with_named_checks(self, part: _Reading) -> dict[str, Any]:
        checked = {name: self._definitions[name] | {HOST_CHECKS: [identity(it)]} for name, it in self.hooks.items()}
        return part.schema | {"$defs": self._definitions | checked}

    def compared(self, part: _Reading) -> _native.Schema[Any]:
        return _native.import_json_schema(_generated.unmarked(self._with_named_checks(part)))

    def described(self, part: _Reading) -> _native.Schema[Any]:
        fills = [lasting_fill(_fill(it), it.default_factory) for it in self._defaults]
        return _native.with_defaults(_native.import_json_schema(self._with_named_checks(part)), fills)

    def part(self, annotation: Any) -> _Reading:
        origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        if origin is Any or origin is object:
            return _Reading({})
        if origin is float:
            return _Reading({"type": "number"}, to_float)
        if origin in _SCALARS:
            return _Reading({"type": _SCALARS[origin]})
        if origin in (Required, NotRequired):
            return self.part(arguments[0])
        if isinstance(origin, typing.NewType):
            return self.part(origin.__supertype__)
        if origin is Annotated and all(isinstance(note, str) for note in arguments[1:]):
            inner = self.part(arguments[0])
            return _Reading(inner.schema | {"description": " ".join(arguments[1:])}, inner.build)
        if origin is Literal:
            return _literals(arguments)
        if origin in (Union, types.UnionType):
            return self._union([self.part(branch) for branch in arguments])
        if origin is list or (origin is tuple and (annotation is tuple or arguments[1:] == (...,))):
            item = self.part(arguments[0] if arguments else Any)
            as_list = list_of(item.build)
            build = as_list if origin is list else lambda value: tuple(as_list(value))
            return _Reading({"type": "array", "items": item.schema}, build)
        if origin is tuple and arguments:
            items = [self.part(it) for it in arguments]
            rules = {"prefixItems": [it.schema for it in items], "minItems": len(items), "maxItems": len(items)}
            return _Reading({"type": "array", **rules}, tuple_of([it.build for it in items]))
        if origin is dict and arguments[:1] in ((), (str,)):
            member = self.part(arguments[1] if arguments else Any)
            return _Reading({"type": "object", "additionalProperties": member.schema or True}, dict_of(member.build))
        if isinstance(annotation, type) and not arguments:
            return self._classes.get(annotation) or self._class(annotation)
        raise UnsupportedError(annotation)

    def _union(self, branches: list[_Reading]) -> _Reading:
        # Built late, since a class that holds itself is not yet defined.
        schemas = functools.cache(lambda: [self.schema(branch) for branch in branches[:-1]])
        takes_integers = any(it.schema.get("type") == "integer" for it in branches)
        others = [it for it in branches if it.schema.get("type") != "null"]

        def build(value: Any) -> Any:
            # An integer stays exact wherever a branch takes it as it is.
            if takes_integers and type(value) is int:
                return value
            if len(others) == 1 and (value is not None or others[0].schema.get("type") or "$ref" in others[0].schema):
                # An optional value needs no check to find its branch.
                return None if value is None else others[0].build(value)
            fitting = (it for it, schema in zip(branches, schemas(), strict=False) if schema._allows(value))
            return next(fitting, branches[-1]).build(value)

        converts = any(it.build is not unchanged for it in branches)
        return _Reading({"anyOf": [branch.schema for branch in branches]}, build if converts else unchanged)

    def _class(self, cls: type) -> _Reading:
        if any(name.startswith(("__pydantic", "__get_pydantic")) for name in dir(cls)):
            raise UnsupportedError(cls)
        if issubclass(cls, enum.Enum) and not issubclass(cls, enum.Flag):
            return _literals(tuple(cls))
        is_dataclass = dataclasses.is_dataclass(cls)
        if not is_dataclass and not hasattr(cls, "__required_keys__"):
            raise UnsupportedError(cls)
        fields: dict[str, _Reading] = {}
        builder = ObjectBuilder(cls if is_dataclass else None)
        name = cls.__name__ if cls.__name__.isidentifier() else "Model"
        name += str(len(self._definitions)) if name in self._definitions else ""
        definition = self._definitions[name] = {"type": "object", **_description(cls)}
        if hook := getattr(cls, "__post_init__", None):
            self.hooks[name] = hook
        part = self._classes[cls] = _Reading({"$ref": f"#/$defs/{name}"}, builder.build)
        hints = typing.get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
        required = self._dataclass(cls, hints, fields) if is_dataclass else self._typed_dict(cls, hints, fields)
        definition |= {"properties": {key: it.schema for key, it in fields.items()}, "required": required}
        # An instance has no place for another key.
        extra = typing.Never if is_dataclass else _extra_items(cls)
        is_closed = extra in (typing.Never, typing.NoReturn)
        other = self.part(Any if is_closed or extra is dataclasses.MISSING else extra)
        if extra is not dataclasses.MISSING:
            definition["additionalProperties"] = not is_closed and (other.schema or True)
        if dataclasses.is_dataclass(cls):
            optional = [it for it in dataclasses.fields(cls) if it.init and it.name not in required]
            definition[FILLS] = {it.name: at for at, it in enumerate(optional, len(self._defaults))}
            self._defaults += optional
        part = self._classes[cls] = part._replace(
            build=builder.finish({key: it.build for key, it in fields.items()}, other.build)
        )
        return part

    def _dataclass(self, cls: type, hints: dict[str, Any], fields: dict[str, _Reading]) -> list[str]:
        taken = [field for field in dataclasses.fields(cls) if field.init]
        has_init_var = any(isinstance(hint, dataclasses.InitVar) for hint in hints.values())
        if has_init_var or any(type(it.default).__name__ == "FieldInfo" or _RULES & it.metadata.keys() for it in taken):
            raise UnsupportedError(cls)
        for field in taken:
            part = self.part(hints[field.name])
            default = {"default": field.default} if type(field.default) in _SCALARS else {}
            remark = {"description": field.metadata["description"]} if "description" in field.metadata else {}
            fields[field.name] = _Reading(part.schema | default | remark, part.build)
        return [it.name for it in taken if it.default is it.default_factory is dataclasses.MISSING]

    def _typed_dict(self, cls: Any, hints: dict[str, Any], fields: dict[str, _Reading]) -> list[str]:
        fields.update((key, self.part(hint)) for key, hint in hints.items())
        # `__required_keys__` cannot see a mark in an annotation that is a string.
        marks = {key: typing.get_origin(hint) for key, hint in hints.items()}
        return [
            key
            for key, mark in marks.items()
            if mark is Required or (mark is not NotRequired and key in cls.__required_keys__)
        ]
