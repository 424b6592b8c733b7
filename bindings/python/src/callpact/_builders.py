"""Functions that make the value of a standard type from valid JSON data. They never change their input.

A part that needs no conversion has the builder `unchanged`, and is not visited. The path of a fault is put together on
the way out, so that a valid value pays nothing for it.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from ._errors import ModelError

Build: TypeAlias = Callable[[Any], Any]


def unchanged(value: object) -> object:
    return value


def _inside(step: str | int, error: ModelError) -> ModelError:
    faults: list[Any] = [*error.faults]
    return ModelError([it | {"path": (step, *it["path"])} for it in faults])


def to_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        expected = "a number within the range of a Python float"
        raise ModelError([{"code": "limit", "path": (), "expected": expected}]) from None


def list_of(item: Build) -> Build:
    def build(value: list[object]) -> list[object]:
        made = []
        try:
            for it in value:
                made.append(item(it))
        except ModelError as error:
            raise _inside(len(made), error) from None
        return made

    return unchanged if item is unchanged else build


def tuple_of(items: list[Build]) -> Build:
    def build(value: list[object]) -> tuple[object, ...]:
        made = []
        try:
            for item, it in zip(items, value, strict=True):
                made.append(item(it))
        except ModelError as error:
            raise _inside(len(made), error) from None
        return tuple(made)

    return build


def dict_of(member: Build) -> Build:
    def build(value: dict[str, object]) -> dict[str, object]:
        made = {}
        try:
            for key, it in value.items():
                made[key] = member(it)
        except ModelError as error:
            raise _inside(key, error) from None
        return made

    return unchanged if member is unchanged else build


class ObjectBuilder:
    """Makes the instances of a dataclass, or without one of a TypedDict.

    A class may hold itself, so `build` can be handed out before the builders of the fields are known.
    """

    def __init__(self, cls: type | None) -> None:
        self._cls = cls
        self._fields: dict[str, Build] = {}
        self._converted: dict[str, Build] = {}
        self._other: Build = unchanged

    def finish(self, fields: dict[str, Build], other: Build) -> Build:
        """Take the builders of the fields and of any other key, and give that of the whole."""
        self._fields, self._other = fields, other
        self._converted = {key: it for key, it in fields.items() if it is not unchanged}
        return self.build if self._cls is not None or self._converted or other is not unchanged else unchanged

    def build(self, value: dict[str, Any]) -> object:
        converted = self._converted
        if self._other is not unchanged:
            converted = {key: self._fields.get(key, self._other) for key in value}
        if converted:
            value = value.copy()
            try:
                for key in converted:
                    if key in value:
                        value[key] = converted[key](value[key])
            except ModelError as error:
                raise _inside(key, error) from None
        if self._cls is None:
            return value
        try:
            return self._cls(**value)
        except (ValueError, AssertionError) as error:
            raise ModelError([{"code": "predicate", "path": (), "problem": f"is not valid: {error}"}]) from None
