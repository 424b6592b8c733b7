"""Exceptions. Each keeps its arguments in `args`, so that it can be pickled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from ._results import Refused


class CallpactError(Exception):
    """The base of this package's exceptions."""

    def __str__(self) -> str:
        return str(self.args[0])


class SchemaError(CallpactError, ValueError):
    """A mistake in a definition, a JSON Schema or a contract, at `path` in it."""

    def __init__(self, message: str, path: Sequence[str | int] = ()) -> None:
        super().__init__(message, path)
        self.path = tuple(path)


class RefusedError(CallpactError, ValueError):
    """A refusal as an exception. Its message may quote the input."""

    def __init__(self, refused: "Refused") -> None:
        super().__init__(refused)
        self.refused = refused
        self.errors = refused.errors
        self.feedback = refused.feedback


class LedgerError(CallpactError):
    """A failure of the ledger. `errors` says what is wrong with a correction that was refused."""

    def __init__(self, message: str, code: str, errors: Sequence[Any] = ()) -> None:
        super().__init__(message, code, errors)
        self.code = code
        self.errors = tuple(errors)


@dataclass(frozen=True, slots=True)
class Try:
    """One request to a model, and what was made of its reply. Sensitive values are masked."""

    number: int
    outcome: Literal["accepted", "stopped", "refused", "failed"]
    stop: str | None
    usage: dict[str, int | None]
    text: str | None = field(repr=False)
    """The answer as the model wrote it, if one was asked for."""
    calls: list[dict[str, Any]] = field(repr=False)
    """The `id`, `name` and `text` of each call."""
    errors: list[dict[str, Any]]
    """Each has the members of an `Error`, and its `tool`."""


class AskError(CallpactError):
    """A request to a model gave nothing to act on. Its message may quote the model, with sensitive values masked."""

    def __init__(self, message: str, code: str, tries: Sequence[Try] = ()) -> None:
        super().__init__(message, code, tries)
        self.code = code
        self.tries = tuple(tries)

    @classmethod
    def of(cls, failure: Mapping[str, Any]) -> Self:
        """The error for a relay's failure."""
        return cls(failure["message"], failure["code"], [Try(**it) for it in failure["tries"]])


class ToolError(Exception):
    """A tool's function raises this to tell the model that the call failed, and why."""


class ModelError(Exception):
    """Tells the native module what a model's own validators found.

    A fault has a `code` and a `path`, and `expected` with the `input`, or a whole `problem`.
    """

    def __init__(self, faults: Sequence[Mapping[str, object]]) -> None:
        super().__init__()
        self.faults = faults
