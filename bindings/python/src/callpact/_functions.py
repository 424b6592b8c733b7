"""A plain function as a tool: its signature gives the schema, and its docstring the descriptions."""

import dataclasses
import enum
import functools
import inspect
import json
import re
import typing
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Set, ValuesView
from typing import Any, TypeGuard

_HEADING = re.compile(r"(Args|Arguments|Parameters|Keyword Args|Keyword Arguments):?")
_SPHINX_ENTRY = re.compile(r":param (?:[^:]* )?(\w+):(.*)")
_GOOGLE_ENTRY = re.compile(r"(\w+)(?: *\(.*?\))?:(.*)")
_NUMPY_ENTRY = re.compile(r"(\w+)(?: *:.*)?()")


def is_function(candidate: object) -> TypeGuard[Callable[..., Any]]:
    return inspect.isroutine(candidate) or isinstance(candidate, functools.partial)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The text without what it says of each parameter, and that by name. It reads Google's, NumPy's and Sphinx's form.

    An entry goes on for as long as lines are indented further. A section ends at a line that is no entry of it.
    """
    lines, kept, described = text.splitlines(), [], {}
    entry: re.Pattern[str] | None = None
    position = 0
    while position < len(lines):
        line, position = lines[position], position + 1
        is_underlined = position < len(lines) and lines[position].strip().startswith("---")
        if _HEADING.fullmatch(line.strip()) and (is_underlined or line.rstrip().endswith(":")):
            entry, position = (_NUMPY_ENTRY, position + 1) if is_underlined else (_GOOGLE_ENTRY, position)
            continue
        if is_underlined or (entry is _GOOGLE_ENTRY and line.strip() and _indent(line) == 0):
            entry = None
        found = _SPHINX_ENTRY.fullmatch(line.strip()) or (entry and entry.fullmatch(line.strip()))
        if not found:
            kept += [] if line.lstrip().startswith(":type ") else [line]
            continue
        words = found[2].split()
        while position < len(lines) and lines[position].strip() and _indent(lines[position]) > _indent(line):
            words, position = words + lines[position].split(), position + 1
        described[found[1]] = " ".join(words)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip(), described


def _field(parameter: inspect.Parameter, description: str | None) -> Any:
    default, metadata = parameter.default, {"description": description} if description else {}
    if default is parameter.empty:
        return dataclasses.field(metadata=metadata)
    if type(default).__hash__ is None:
        return dataclasses.field(default_factory=lambda: default, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


class Function:
    """A function, with a dataclass for its arguments. What `functools.partial` has bound is not the model's to give."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = inner = function
        bound: set[str] = set()
        while isinstance(inner, functools.partial):
            bound.update(inner.keywords)
            inner = inner.func
        self.name: str = getattr(inner, "__name__", "")
        self.is_async = inspect.iscoroutinefunction(inner)
        if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
            raise TypeError(f"the tool `{self.name}` is a generator, whose body a call would not run")
        self.description, described = read_docstring(inspect.getdoc(inner) or "")
        self._parameters = [it for it in inspect.signature(function).parameters.values() if it.name not in bound]
        for parameter in self._parameters:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(f"the tool `{self.name}` takes `{parameter}`, for which there is no schema")
        # Only these are resolved, since the type of the result may be known to a type checker alone.
        written = {it.name: it.annotation for it in self._parameters if it.annotation is not it.empty}
        namespace = getattr(inspect.unwrap(inner), "__globals__", {})
        hints = typing.get_type_hints(type("", (), {"__annotations__": written}), namespace, {}, include_extras=True)
        fields = [(it.name, hints.get(it.name, Any), _field(it, described.get(it.name))) for it in self._parameters]
        self.arguments = dataclasses.make_dataclass("Arguments", fields, kw_only=True)

    def __call__(self, arguments: object) -> Any:
        values = [(it, getattr(arguments, it.name)) for it in self._parameters]
        by_place = [value for it, value in values if it.kind is it.POSITIONAL_ONLY]
        by_name = {it.name: value for it, value in values if it.kind is not it.POSITIONAL_ONLY}
        return self._function(*by_place, **by_name)


function_of = functools.lru_cache(maxsize=512)(Function)


def _as_key(key: object) -> object:
    data = _as_data(key)
    return str(data) if isinstance(data, list | dict) else data


def _as_data(value: Any) -> object:
    if isinstance(value, enum.Enum):
        return _as_data(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {_as_key(key): _as_data(it) for key, it in value.items()}
    # Not all that is iterable gives its content so: a data frame gives only the names of its columns.
    if isinstance(value, list | tuple | deque | Set | ValuesView | Iterator):
        return [_as_data(it) for it in value]
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {it.name: _as_data(getattr(value, it.name)) for it in dataclasses.fields(value)}
    return str(value)


def output_text(output: object) -> str:
    """What the model is told of a tool's output: a string as it is, and anything else as JSON."""
    text = output if isinstance(output, str) else json.dumps(_as_data(output), ensure_ascii=False)
    # A file's name may hold a lone surrogate, which cannot be sent.
    return text.encode(errors="backslashreplace").decode()
