"""Exceptions. Each keeps its arguments in `args`, so that it can be pickled."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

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


class ModelError(Exception):
    """Tells the native module what a model's own validators found.

    A fault has a `code` and a `path`, and `expected` with the `input`, or a whole `problem`.
    """

    def __init__(self, faults: Sequence[Mapping[str, object]]) -> None:
        super().__init__()
        self.faults = faults
