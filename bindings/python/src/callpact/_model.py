"""What a Python type adds to its JSON Schema."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from . import _native
from ._stored import StoredForm

Path: TypeAlias = tuple[str | int, ...]

Fill: TypeAlias = tuple[object] | Callable[[], object] | None
"""A default as JSON data, a function that gives one, or `None` for one that JSON cannot say."""

FILLS = "x-fills"
"""Marks an object that has defaults: for each such key, a place in a list of `Fill`."""

CONVERTER = "x-converter"
"""Marks a part whose value a validator converts first: see `converters.rs` in `callpact-host`."""

HOST_CHECKS = "x-host-checks"
"""Names the checks of a part that its JSON Schema does not say, for `diff`."""


def is_constant(factory: object) -> bool:
    """Whether a default's factory reads no name, as `lambda: ["a"]`, so that a lock file can hold its value."""
    if not isinstance(factory, FunctionType):
        return False
    code = factory.__code__
    has_inner_code = any(isinstance(it, CodeType) for it in code.co_consts)
    return not (code.co_names or code.co_varnames or code.co_freevars or has_inner_code)


def lasting_fill(fill: Fill, factory: object) -> Fill:
    """`fill`, as its value if that comes from a `factory` which is constant."""
    try:
        return (fill(),) if callable(fill) and is_constant(factory) else fill
    except TypeError:
        # Its value is not JSON data.
        return fill


def identity(check: object) -> str:
    """A name that only this object has, for as long as it lives."""
    return f"#fn:{id(check)}"


@dataclass(frozen=True, slots=True)
class Model:
    """Its other schemas are built on request, since few programs need them."""

    build: Callable[[Any, str | None], Any]
    """Makes an instance of a valid value, whose JSON it gets if it `reads_text`, or raises `ModelError`."""
    filled: Callable[[], _native.Schema[Any]]
    """The schema that fills the type's defaults, for where values stay JSON."""
    compared: Callable[[], _native.Schema[Any]]
    """The schema with the formats, patterns and validators that are otherwise left to `build`."""
    described: Callable[[], _native.Schema[Any]]
    """`compared`, which also fills the defaults. The gate works with this."""
    stored: StoredForm | None = None
    """Set if the program's own code may change a value while its instance is built."""
    reads_text: bool = False
    """Whether `build` needs the digits of numbers, which a float does not keep."""
    awaits: bool = False
    """Whether it has an `async` validator."""
    direct: _native.Direct | None = None
    """The short way from JSON text to an instance, which most values can take in place of `build`."""
    annotation: object = Any
    """The type itself."""
    validators: tuple[tuple[Mapping[str, object], object], ...] = ()
    """The namespace of each Pydantic class that the type was read from, and its validator, which a rebuild replaces."""

    def check(self, value: Any, text: str) -> Any:
        """The JSON data that the instance of `value` stands for, or `value` itself. It raises as `build` does."""
        instance = self.build(value, text if self.reads_text else None)
        return self.stored.as_sent(instance, value) if self.stored else value
