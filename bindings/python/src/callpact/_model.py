"""What a Python type adds to its JSON Schema."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _native

Path: TypeAlias = tuple[str | int, ...]

Fill: TypeAlias = tuple[object] | Callable[[], object] | None
"""A default as JSON data, a function that gives one, or `None` for one that JSON cannot say."""

FILLS = "x-fills"
"""Marks an object that has defaults: for each such key, a place in a list of `Fill`."""


@dataclass(frozen=True, slots=True)
class Model:
    """Its other schemas are built on request, since few programs need them."""

    build: Callable[[Any], Any]
    """Makes an instance of a valid value, or raises `ModelError`."""
    filled: Callable[[], _native.Schema[Any]]
    """The schema that fills the type's defaults, for where values stay JSON."""
    compared: Callable[[], _native.Schema[Any]]
    """The schema with the formats and patterns that are otherwise left to `build`."""
