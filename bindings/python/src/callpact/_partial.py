"""A partial answer in the shape of its type: with a model's attributes, but never as an instance of it."""

import dataclasses
import functools
import types
import typing
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, NotRequired, Required, Union


class Unchecked(types.SimpleNamespace):
    """Stands for a model or a dataclass that is still arriving. A field that has not started is `None`."""

    def __repr__(self) -> str:
        # No mask can be trusted on a fragment.
        return f"Unchecked({', '.join(name for name, value in vars(self).items() if value is not None)})"


def _branches(annotation: Any) -> list[Any]:
    """The types that a value of `annotation` may have."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (Annotated, Required, NotRequired):
        return _branches(arguments[0])
    if origin in (Union, types.UnionType):
        return [branch for argument in arguments for branch in _branches(argument)]
    if getattr(annotation, "__pydantic_root_model__", False):
        return _branches(annotation.model_fields["root"].annotation)
    if type(annotation).__name__ == "TypeAliasType":
        return _branches(annotation.__value__)
    return [annotation]


def _hints(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls, localns={cls.__name__: cls})
    except NameError:
        # Only Pydantic could find the class that it names, so that part stays plain data.
        return dict.fromkeys(cls.__annotations__, Any)


def _fields(cls: Any) -> list[tuple[str, str, Any]] | None:
    """The key, the attribute and the type of each field, if `cls` has attributes."""
    if (fields := getattr(cls, "__pydantic_fields__", None)) is not None:
        keys = {name: getattr(it.validation_alias, "choices", [it.validation_alias]) for name, it in fields.items()}
        named = [(name, name, it.annotation) for name, it in fields.items()]
        aliased = [(key, name, fields[name].annotation) for name in keys for key in keys[name] if isinstance(key, str)]
        return [it for it in named if it[0] not in {key for key, _, _ in aliased}] + aliased
    if isinstance(cls, type) and dataclasses.is_dataclass(cls):
        hints = _hints(cls)
        return [(it.name, it.name, hints.get(it.name, Any)) for it in dataclasses.fields(cls)]
    return None


class Shape:
    """What is known of one place in a value. A union's branch is not known yet, so it has the fields of all."""

    def __init__(self, annotations: Sequence[Any]) -> None:
        self._types = [branch for annotation in annotations for branch in _branches(annotation)]
        self._mappings = [it for it in self._types if self._is_a(it, Mapping)]

    @staticmethod
    def _is_a(annotation: Any, kind: type) -> bool:
        origin = typing.get_origin(annotation) or annotation
        return isinstance(origin, type) and issubclass(origin, kind)

    @functools.cached_property
    def attributes(self) -> dict[str, tuple[str, "Shape"]] | None:
        """By key, unless an object here stays a dict."""
        models = [fields for it in self._types if (fields := _fields(it)) is not None]
        if not models or self._mappings:
            return None
        fields = [field for model in models for field in model]
        return {key: (name, Shape([it[2] for it in fields if it[0] == key])) for key, name, _ in fields}

    @functools.cached_property
    def _inner(self) -> "Shape":
        """The shape of every item of a list, and of every value of a dict."""
        skipped = [(it, 1 if self._is_a(it, Mapping) else 0) for it in self._types if self._is_a(it, Collection)]
        return Shape([inner for it, keys in skipped for inner in typing.get_args(it)[keys:]])

    @functools.cached_property
    def _declared(self) -> dict[str, "Shape"]:
        """The shapes of a TypedDict's keys."""
        hints = [_hints(it) for it in self._mappings if hasattr(it, "__required_keys__")]
        return {key: Shape([it[key] for it in hints if key in it]) for own in hints for key in own}

    def of(self, value: Any) -> Any:
        """JSON data in this shape."""
        if isinstance(value, list):
            return [self._inner.of(item) for item in value]
        if not isinstance(value, dict):
            return value
        if self.attributes is None:
            return {key: self._declared.get(key, self._inner).of(it) for key, it in value.items()}
        empty = {name: None for name, _ in self.attributes.values()}
        known = ((self.attributes[key], it) for key, it in value.items() if key in self.attributes)
        return Unchecked(**empty | {name: shape.of(it) for (name, shape), it in known})

    def changed(self, value: Any, path: Sequence[Any], change: Mapping[str, Any], copies: dict[int, Any]) -> Any:
        """`value` with one of the relay's changes. Only what holds the change is copied, so `value` stays as it was.

        `copies` has, by their ids, the containers that no program has seen yet. Those are changed in place.
        """
        if not path:
            return self.of(change["set"]) if "set" in change else value + change["append"]
        step, rest = path[0], path[1:]
        if isinstance(value, list):
            items = _own_copy(value, copies)
            old = items[step] if step < len(items) else None
            items[step : step + 1] = [self._inner.changed(old, rest, change, copies)]
            return items
        if isinstance(value, dict):
            members = _own_copy(value, copies)
            members[step] = self._declared.get(step, self._inner).changed(members.get(step), rest, change, copies)
            return members
        if self.attributes is None or step not in self.attributes:
            return value
        name, shape = self.attributes[step]
        old = getattr(value, name)
        new = shape.changed(old, rest, change, copies)
        return value if new is old and rest else Unchecked(**vars(value) | {name: new})


def _own_copy(container: Any, copies: dict[int, Any]) -> Any:
    if id(container) not in copies:
        container = container.copy()
        copies[id(container)] = container
    return container
