"""Exceptions. Each keeps its arguments in `args`, so that it can be pickled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from ._results import Error, Refused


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
    errors: "tuple[Error, ...]"
    """What was wrong with the answer or the calls."""
    error_tools: tuple[str | None, ...] = field(repr=False)
    """For each of the `errors`, the tool whose call has it, if any."""


class AskError(CallpactError):
    """A request to a model gave nothing to act on. Its message may quote the model, with sensitive values masked."""

    def __init__(self, message: str, code: str, tries: Sequence[Try] = ()) -> None:
        super().__init__(message, code, tries)
        self.code = code
        self.tries = tuple(tries)

    @classmethod
    def of(cls, failure: Mapping[str, Any]) -> Self:
        """The error for a relay's failure."""
        # That module imports this one.
        from ._results import error_of

        tries = []
        for it in failure["tries"]:
            errors, tools = tuple(map(error_of, it["errors"])), tuple(error["tool"] for error in it["errors"])
            tries.append(Try(**it | {"errors": errors}, error_tools=tools))
        return cls(failure["message"], failure["code"], tries)


class ToolError(Exception):
    """A tool's function raises this to tell the model that the call failed, and why."""


class ModelError(Exception):
    """Tells the native module what a model's own validators found.

    A fault has a `code` and a `path`, and `expected` with the `input`, or a whole `problem`.
    """

    def __init__(self, faults: Sequence[Mapping[str, object]]) -> None:
        super().__init__()
        self.faults = faults
