"""Refusals and repairs. The native module makes them, by the order of their fields, and logs them."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NoReturn, TypeAlias

from ._errors import RefusedError
from ._native import Accepted
from ._options import T

logger = logging.getLogger("callpact")


class _Concealed:
    """Has a masked twin for `repr` and `str` to show, if it may quote a sensitive value. Its fields stay real."""

    _shown: Any = None

    def _fields(self, *names: str) -> str:
        shown = self._shown or self
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(shown, name)!r}' for name in names)})"


@dataclass(frozen=True, repr=False)
class Repair(_Concealed):
    """One change that `parse` made, and what `was` there."""

    code: str
    path: tuple[str | int, ...]
    was: Any

    def __repr__(self) -> str:
        return self._fields("code", "path", "was")


@dataclass(frozen=True, repr=False)
class Error(_Concealed):
    """One fault in a value. `message` is `problem` with its place."""

    code: str
    path: tuple[str | int, ...]
    expected: str
    actual: str
    problem: str
    message: str

    def __repr__(self) -> str:
        return self._fields("code", "path", "message")

    def __str__(self) -> str:
        return (self._shown or self).message


@dataclass(frozen=True)
class Refused:
    """Why an input cannot be used. It is false, and has no `value`."""

    ok: ClassVar[Literal[False]] = False
    errors: tuple[Error, ...]
    feedback: str = field(repr=False)
    """A short text for the model that says how to correct its output."""

    def unwrap(self) -> NoReturn:
        """Raise `RefusedError`."""
        raise RefusedError(self)

    def __bool__(self) -> Literal[False]:
        return False

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))


@dataclass(frozen=True)
class ContractRefused(Refused):
    """A contract's refusal, with the version and the step, invariant or decision that failed."""

    code: str
    version: int | None
    step: str | None
    reason: str = field(repr=False)

    def __str__(self) -> str:
        if any(error._shown for error in self.errors):
            return f"{self.step or self.code}: {'; '.join(map(str, self.errors))}"
        return self.reason


Result: TypeAlias = Accepted[T] | Refused


def log(level: int, event: str, places: list[tuple[str, str]]) -> None:
    """Log codes, and paths that hold the schema's own keys and nothing that the model wrote."""
    for code, path in places:
        logger.log(level, "%s: %s at %s", event, code, path or "the root", extra={"code": code, "path": path})


def _repair(it: dict[str, Any]) -> Repair:
    return Repair(it["code"], tuple(it["path"]), it["was"])


def error_of(it: dict[str, Any]) -> Error:
    return Error(it["code"], tuple(it["path"]), it["expected"], it["actual"], it["problem"], it["message"])


def conceal(result: Result[Any], shown: dict[str, Any]) -> None:
    """Give each repair or error of `result` its masked twin. One that has none is shown by its code alone."""
    findings: Iterable[Repair | Error] = result.repairs if result.ok else result.errors
    twins = [*map(_repair, shown["repairs"])] if result.ok else [*map(error_of, shown["errors"])]
    for position, finding in enumerate(findings):
        twin = twins[position] if position < len(twins) else Error(finding.code, (), "", "", "", "[masked]")
        object.__setattr__(finding, "_shown", twin)
