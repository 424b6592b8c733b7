"""Schemas, from whatever the program has already."""

import os
from collections.abc import Mapping
from typing import Any, Self, TypeAlias, get_origin

from . import _native
from ._native import resolve as resolve
from ._options import Draft, T, T_co

SchemaLike: TypeAlias = type[T] | _native.Schema[T] | dict[str, Any] | str | bool | os.PathLike[str]
"""A model or another type, a `Schema`, JSON Schema, an expression such as "string[]", or a schema file."""


class Schema(_native.Schema[T_co]):
    """A schema, built once and safe to share between threads. The keyword arguments are its limits."""

    __slots__ = ()

    def __new__(
        cls,
        source: SchemaLike[T_co],
        /,
        *,
        max_bytes: int | None = None,
        max_depth: int | None = None,
        max_errors: int | None = None,
    ) -> Self:
        return super().__new__(
            cls, resolve(source), None, max_bytes=max_bytes, max_depth=max_depth, max_errors=max_errors
        )

    def __repr__(self) -> str:
        return f"<Schema: {self._describe()}>"


def of_type(annotation: object) -> _native.Schema[Any]:
    """Build the schema of a class or an annotation. `resolve` calls this, and remembers the result."""
    is_typing = get_origin(annotation) or type(annotation).__module__ in ("typing", "typing_extensions")
    # Pydantic would take a function too, and would call it with whatever the model wrote.
    if not (isinstance(annotation, type) or is_typing):
        raise TypeError(
            f"expected a schema, not {type(annotation).__name__}; "
            "`callpact.define` takes any definition, and `Toolset.from_list` a list of tools"
        )
    # Only a program that has types for schemas pays for these imports.
    import dataclasses

    from . import _annotations

    try:
        schema, model = _annotations.read(annotation)
    except _annotations.UnsupportedError as unsupported:
        try:
            from . import _pydantic
        except ImportError as missing:
            raise TypeError(f"{unsupported} can be part of a schema only with Pydantic 2.11 or later") from missing
        schema, model = _pydantic.read(annotation)
    return _native.Schema(schema, dataclasses.replace(model, annotation=annotation))


def _defined(definition: object, scope: dict[str, Any] | None = None) -> Schema[Any]:
    return Schema(_native.define(definition, scope))


def define(definition: object, /, *, scope: dict[str, Any] | None = None) -> Schema[Any]:
    """Build a definition, such as `{"city": "string", "days?": "1 <= number.integer <= 14"}`.

    It may hold other schemas, and functions: `[D, ":", test]`, `[D, "=>", convert]` and `[D, "=", factory]`.
    """
    return _native.remembered("definition", definition, _defined) if scope is None else _defined(definition, scope)


def _imported(arguments: list[Any]) -> Schema[Any]:
    schema, draft, formats, documents = arguments
    return Schema(_native.import_json_schema(schema, draft=draft, formats=formats, documents=documents))


def from_json_schema(
    schema: dict[str, Any] | bool,
    /,
    *,
    draft: Draft | None = None,
    formats: bool = True,
    documents: Mapping[str, Any] | None = None,
) -> Schema[Any]:
    """Import JSON Schema. Nothing is fetched: `documents` holds what an outside `$ref` may name, by URI."""
    return _native.remembered("JSON Schema", [schema, draft, formats, dict(documents or {})], _imported)


def read_file(path: str | os.PathLike[str]) -> Any:
    """The value in a JSON or YAML file."""
    with open(os.fspath(path), "rb") as file:
        return _native.read_document(os.path.basename(path), file.read())


def load(
    path: str | os.PathLike[str], /, *, tool: str | None = None, draft: Draft | None = None, formats: bool = True
) -> Schema[Any]:
    """Read a JSON or YAML file that holds a definition, JSON Schema, or tools of which `tool` picks one."""
    return Schema(_native.schema_in(read_file(path), is_file=True, tool=tool, draft=draft, formats=formats))
