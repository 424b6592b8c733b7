"""Parsing a call against the JSON Schema that a framework holds for its tool."""

import functools
import json
from typing import Any, Unpack

from .. import _generated, _native
from .._errors import RefusedError
from .._options import ParseOptions
from .._results import Result


@functools.lru_cache(maxsize=1024)
def _schema(text: str) -> _native.Schema[Any]:
    return _generated.read(json.loads(text))


def parse(schema: dict[str, Any], arguments: object, **options: Unpack[ParseOptions]) -> Result[Any]:
    """Parse arguments that are text, decoded already, or absent."""
    built = _schema(json.dumps(schema))
    if isinstance(arguments, str):
        return built.parse(arguments, **options)
    try:
        return built.parse_value({} if arguments is None else arguments, **options)
    except RefusedError as error:
        return error.refused


def as_text(value: object) -> str:
    """Accepted arguments as JSON text."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
