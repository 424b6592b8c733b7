"""A schema in a provider's form, and text that arrives in pieces."""

from dataclasses import dataclass, field
from typing import Any, Generic, Unpack

from . import _native
from ._options import Api, ParseOptions, T, T_co, Target, Text
from ._results import Result
from ._schema import SchemaLike, resolve


@dataclass(frozen=True, slots=True)
class Partial(Generic[T_co]):
    """What has arrived of a value. It is for display: it is unchecked, and may yet be refused.

    It never changes afterwards. Later ones share its finished parts, so do not alter it.
    """

    unchecked: T_co = field(repr=False)
    """It is left out of `repr`, since no mask can be trusted on a fragment."""


def as_partial(value: Any) -> Partial | None:
    return None if value is None else Partial(value)


class TextStream(Generic[T]):
    """Gathers text that is split anywhere, and parses it at the end."""

    def __init__(self, native: _native.TextStream) -> None:
        self._native = native
        self._has_ended = False

    def push(self, chunk: Text) -> None:
        """Take the next chunk."""
        self._has_ended = False
        self._native.push(chunk)

    def partial(self) -> Partial | None:
        """The object or list so far, once it has started."""
        return as_partial(self._native.partial(self._has_ended))

    def finish(self, **options: Unpack[ParseOptions]) -> Result[T]:
        """Parse the whole text. Give the provider's reason as `stop`: text has no closing event."""
        self._has_ended = True
        return self._native.finish(options)


@dataclass(frozen=True, slots=True)
class Loss:
    """Something that a schema says and its wire form does not. `parse` still checks it."""

    path: tuple[str | int, ...]
    keyword: str
    how: str
    kind: str


class Wire(Generic[T]):
    """A schema in one target's form, with the way back from values of that form."""

    def __init__(self, native: _native.Wire) -> None:
        form = native.form()
        self._native = native
        self.target: Target = form["target"]
        self.schema: Any = form["schema"]
        """What to send: JSON Schema in the target's dialect, or a string for the target "prompt"."""
        self.strict: bool = form["strict"]
        """Whether to ask the provider to enforce it."""
        self.losses = tuple(Loss(tuple(it["path"]), it["keyword"], it["how"], it["kind"]) for it in form["losses"])

    def output_format(self, name: str, *, api: Api | None = None) -> dict[str, Any]:
        """The arguments of an SDK's request, or of Gemini's `config`, that ask for structured output in this form."""
        return self._native.output_format(name, api)

    def encode(self, value: object) -> Any:
        """The wire value that stands for `value`. One that the schema refuses raises `RefusedError`."""
        return self._native.encode(value)

    def parse(self, text: Text | None, /, **options: Unpack[ParseOptions]) -> Result[T]:
        """Decode a model's output, then repair and check it against the original schema."""
        return self._native.parse(text, options)

    def parse_value(self, value: object, /, **options: Unpack[ParseOptions]) -> Result[T]:
        """`parse` for arguments that have been decoded already."""
        return self._native.parse_value(value, options)

    def stream(self) -> TextStream[T]:
        """A stream for one value in this form."""
        return TextStream(self._native.stream())

    def __repr__(self) -> str:
        return f"Wire(target={self.target!r}, strict={self.strict}, schema={self.schema!r})"


def wire(schema: SchemaLike[T], target: Target) -> Wire[T]:
    """Encode a schema in the smallest form that `target` accepts."""
    return Wire(_native.Wire(resolve(schema), target))


def stream(schema: SchemaLike[T]) -> TextStream[T]:
    """A stream for one value of a schema."""
    return TextStream(_native.TextStream(resolve(schema)))
