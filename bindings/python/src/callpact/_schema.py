"""Schemas, from whatever the program has already."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias, Unpack, get_origin

from . import _annotations, _native
from ._options import Draft, ParseOptions, T, T_co, Text
from ._results import Result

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


def resolve(source: object) -> _native.Schema[Any]:
    """The native schema for anything that stands for one."""
    if isinstance(source, _native.Schema):
        return source
    if isinstance(source, type):
        return _of_class(source)
    if isinstance(source, str):
        return _native.define(source, None)
    if isinstance(source, os.PathLike):
        return load(source)
    if isinstance(source, dict | bool):
        return _native.schema_in(source, is_file=False)
    # Pydantic would take a function too, and would call it with whatever the model wrote.
    if get_origin(source) is None and type(source).__module__ not in ("typing", "typing_extensions"):
        raise TypeError(
            f"expected a schema, not {type(source).__name__}; "
            "`callpact.define` takes any definition, and `Toolset.from_list` a list of tools"
        )
    return _of_type(source)


def _of_type(annotation: object) -> _native.Schema[Any]:
    try:
        schema, model = _annotations.read(annotation)
    except _annotations.UnsupportedError as unsupported:
        try:
            from . import _pydantic
        except ImportError as missing:
            raise TypeError(f"{unsupported} can be part of a schema only with Pydantic 2.11 or later") from missing
        schema, model = _pydantic.read(annotation)
    return _native.Schema(schema, dataclasses.replace(model, annotation=annotation))


# Only classes are kept: `int | str` equals `str | int`, and yet their order counts.
_of_class = functools.lru_cache(maxsize=512)(_of_type)


def define(definition: object, /, *, scope: dict[str, Any] | None = None) -> Schema[Any]:
    """Build a definition, such as `{"city": "string", "days?": "1 <= number.integer <= 14"}`.

    It may hold other schemas, and functions: `[D, ":", test]`, `[D, "=>", convert]` and `[D, "=", factory]`.
    """
    return Schema(_native.define(definition, scope))


def from_json_schema(
    schema: dict[str, Any] | bool,
    /,
    *,
    draft: Draft | None = None,
    formats: bool = True,
    documents: Mapping[str, Any] | None = None,
) -> Schema[Any]:
    """Import JSON Schema. Nothing is fetched: `documents` holds what an outside `$ref` may name, by URI."""
    return Schema(_native.import_json_schema(schema, draft=draft, formats=formats, documents=dict(documents or {})))


def read_file(path: str | os.PathLike[str]) -> Any:
    """The value in a JSON or YAML file."""
    return _native.read_document(Path(path).name, Path(path).read_bytes())


def load(
    path: str | os.PathLike[str], /, *, tool: str | None = None, draft: Draft | None = None, formats: bool = True
) -> Schema[Any]:
    """Read a JSON or YAML file that holds a definition, JSON Schema, or tools of which `tool` picks one."""
    return Schema(_native.schema_in(read_file(path), is_file=True, tool=tool, draft=draft, formats=formats))


def parse(schema: SchemaLike[T], text: Text | None, /, **options: Unpack[ParseOptions]) -> Result[T]:
    """Read a model's output: repair what has one reading, and refuse the rest."""
    return resolve(schema).parse(text, **options)


def parse_value(schema: SchemaLike[T], value: object, /, **options: Unpack[ParseOptions]) -> Result[T]:
    """`parse` for arguments that have been decoded already."""
    return resolve(schema).parse_value(value, **options)


def validate(schema: SchemaLike[T], value: object, /) -> Result[T]:
    """Check a value exactly, with no repair."""
    return resolve(schema).validate(value)


def validate_json(schema: SchemaLike[T], text: Text, /) -> Result[T]:
    """Check JSON text exactly, with no repair."""
    return resolve(schema).validate_json(text)
