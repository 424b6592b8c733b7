"""Contracts: a schema's versions, and the way between them."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Unpack

from . import _native
from ._options import ParseOptions, Target, Text
from ._results import Result
from ._schema import Schema, SchemaLike, resolve


class Contract:
    """A contract from a file, or from a dict in the form of one.

    `schemas` supplies the versions that have no schema there, and `functions` what a `call` names.
    Functions take and give JSON data. Every refusal by a version, step or rule is a `ContractRefused`.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | dict[Any, Any],
        /,
        *,
        schemas: Mapping[int, SchemaLike[Any]] | None = None,
        functions: Mapping[str, Callable[[Any], object]] | None = None,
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
        self.write: int = about["write"]
        """The version that the model is asked for."""

    def schema(self, version: int | None = None) -> Schema[Any]:
        """The schema of a version, by default the one that the model is asked for."""
        return Schema(self._native.schema(self.write if version is None else version))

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
        return self._native.parse(text, {"version": version, "to": to, "target": target, **options})

    def migrate(self, value: object, /, *, version: int | None = None, to: int | None = None) -> Result[Any]:
        """Check a stored value that is in `version`, and migrate it `to` one or the newest."""
        return self._native.run_stored(value, False, {"version": version, "to": to})

    def decide(self, value: object, /, *, version: int | None = None) -> Result[dict[str, Any]]:
        """The contract's decisions for a stored value that is in `version`."""
        return self._native.run_stored(value, True, {"version": version})

    def __repr__(self) -> str:
        return f"<Contract {self.name}: versions {self.versions}, writing {self.write}>"
