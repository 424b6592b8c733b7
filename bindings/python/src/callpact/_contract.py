"""Contracts: a schema's versions, and the way between them."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, Unpack, overload

from . import _following, _native
from ._options import Decisions, ParseOptions, T, Target, Text
from ._results import Result
from ._schema import Schema, SchemaLike, resolve

_logger = logging.getLogger("callpact")


@dataclass(frozen=True, slots=True)
class FileEdit:
    """What came of an edit of a contract's file. It prints as a line for a log."""

    write: int
    """The version that is written from now on."""
    switched: bool
    problem: str | None
    """Why the edit, or a part of it, has not taken effect."""
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class Contract(Generic[T, Decisions]):
    """A contract from a file, or from a dict in the form of one.

    `schemas` supplies the versions that have no schema there, and `functions` what a `call` names.
    Functions take and give JSON data. Every refusal by a version, step or rule is a `ContractRefused`.
    With `follow`, it calls `refresh` every second.

    For a type checker, give the types of the newest version and of the decisions: `Contract[Ticket, Routing]`.
    """

    if not TYPE_CHECKING:
        # Before Python 3.13, `Generic` would not let the second type be left out.
        __class_getitem__ = classmethod(GenericAlias)

    def __init__(
        self,
        source: str | os.PathLike[str] | dict[Any, Any],
        /,
        *,
        schemas: Mapping[int, SchemaLike[Any]] | None = None,
        functions: Mapping[str, Callable[[Any], object]] | None = None,
        follow: bool = False,
    ) -> None:
        if isinstance(source, dict) and isinstance(source.get("versions"), dict):
            source = source | {"versions": {str(number): it for number, it in source["versions"].items()}}
        resolved = {version: resolve(schema) for version, schema in (schemas or {}).items()}
        self._native = _native.Contract(source, not isinstance(source, dict), resolved, dict(functions or {}))
        self._awaits = any(it._model and it._model.awaits for it in resolved.values())
        about = self._native.about()
        self.name: str = about["name"]
        self.versions: tuple[int, ...] = tuple(about["versions"])
        self.newest: int = about["newest"]
        self.file: Path | None = None if about["file"] is None else Path(about["file"])
        self._prompts: dict[int, str | None] = dict(zip(self.versions, about["prompts"], strict=True))
        if follow:
            if self.file is None:
                raise TypeError("`follow` needs a contract from a file; set `write` on any other")
            _following.follow(self, about["follow_ms"] / 1000)

    @property
    def write(self) -> int:
        """The version that the model is asked for.

        Once it is set, each new request asks for that version. A `Toolset` keeps the one that it was made with.
        """
        return self._native.write()

    @write.setter
    def write(self, version: int) -> None:
        self._native.set_write(version)

    def refresh(self) -> FileEdit | None:
        """Take up a change of `write` in the file. Each edit is logged and given once. A broken one changes nothing."""
        if (found := self._native.refresh()) is None:
            return None
        edit = FileEdit(**found)
        _logger.log(logging.WARNING if edit.problem else logging.INFO, "%s", edit)
        return edit

    def prompt(self, version: int | None = None) -> str | None:
        """The label of the prompt that asks for a version, by default the one that the model is asked for."""
        if version is not None and version not in self._prompts:
            raise ValueError(f"the contract has no version {version}")
        return self._prompts[self.write if version is None else version]

    def schema(self, version: int | None = None) -> Schema[Any]:
        """The schema of a version, by default the one that the model is asked for."""
        return Schema(self._native.schema(self.write if version is None else version))

    @overload
    def parse(
        self,
        text: Text | None,
        /,
        *,
        version: int | None = None,
        to: None = None,
        target: Target | None = None,
        **options: Unpack[ParseOptions],
    ) -> Result[T]: ...
    @overload
    def parse(
        self,
        text: Text | None,
        /,
        *,
        version: int | None = None,
        to: int,
        target: Target | None = None,
        **options: Unpack[ParseOptions],
    ) -> Result[Any]: ...
    def parse(
        self,
        text: Text | None,
        /,
        *,
        version: int | None = None,
        to: int | None = None,
        target: Target | None = None,
        **options: Unpack[ParseOptions],
    ) -> Result[Any]:
        """Parse output that is in `version`, unless it names its own, and migrate it `to` one or the newest.

        `target` is the wire form in which the model was asked for it, and from which it is decoded.
        """
        every: Mapping[str, object] = options
        if version is not None or to is not None or target is not None:
            every = {"version": version, "to": to, "target": target, **options}
        return self._native.parse(text, every)

    @overload
    def migrate(self, value: object, /, *, version: int | None = None, to: None = None) -> Result[T]: ...
    @overload
    def migrate(self, value: object, /, *, version: int | None = None, to: int) -> Result[Any]: ...
    def migrate(self, value: object, /, *, version: int | None = None, to: int | None = None) -> Result[Any]:
        """Check a stored value that is in `version`, and migrate it `to` one or the newest."""
        return self._native.run_stored(value, False, {"version": version, "to": to})

    def decide(self, value: object, /, *, version: int | None = None) -> Result[Decisions]:
        """The contract's decisions for a stored value that is in `version`."""
        return self._native.run_stored(value, True, {"version": version})

    def __repr__(self) -> str:
        return f"<Contract {self.name}: versions {self.versions}, writing {self.write}>"
