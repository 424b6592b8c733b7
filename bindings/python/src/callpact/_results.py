"""Refusals and repairs. The native module makes them through the functions here, which also log them."""

import logging
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NoReturn, TypeAlias

from ._errors import RefusedError
from ._native import Accepted
from ._options import T

_logger = logging.getLogger("callpact")


@dataclass(frozen=True, slots=True)
class Repair:
    """One change that `parse` made, and what `was` there."""

    code: str
    path: tuple[str | int, ...]
    was: Any


@dataclass(frozen=True, slots=True)
class Error:
    """One fault in a value. `message` is `problem` with its place."""

    code: str
    path: tuple[str | int, ...]
    expected: str = field(repr=False)
    actual: str = field(repr=False)
    problem: str = field(repr=False)
    message: str

    def __str__(self) -> str:
        return self.message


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
        return "\n".join(error.message for error in self.errors)


@dataclass(frozen=True)
class ContractRefused(Refused):
    """A contract's refusal, with the version and the step, invariant or decision that failed."""

    code: str
    version: int | None
    step: str | None
    reason: str = field(repr=False)

    def __str__(self) -> str:
        return self.reason


Result: TypeAlias = Accepted[T] | Refused


def _log(level: int, event: str, places: list[list[str]]) -> None:
    """Log codes, and paths that hold the schema's own keys and nothing that the model wrote."""
    if _logger.isEnabledFor(level):
        for code, path in places:
            _logger.log(level, "%s: %s at %s", event, code, path or "the root", extra={"code": code, "path": path})


def repairs_from(repairs: list[dict[str, Any]], places: list[list[str]]) -> tuple[Repair, ...]:
    _log(logging.DEBUG, "repaired", places)
    return tuple(Repair(it["code"], tuple(it["path"]), it["was"]) for it in repairs)


def refused_from(json: dict[str, Any], places: list[list[str]]) -> Refused:
    _log(logging.INFO, "refused", places)
    errors = tuple(
        Error(it["code"], tuple(it["path"]), it["expected"], it["actual"], it["problem"], it["message"])
        for it in json["errors"]
    )
    if "reason" in json:
        return ContractRefused(errors, json["feedback"], json["code"], json["version"], json["step"], json["reason"])
    return Refused(errors, json["feedback"])
