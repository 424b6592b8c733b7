"""The tools of a request, which read its reply."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypeAlias, Unpack

from . import _native
from ._contract import Contract
from ._functions import Function, function_of, is_function
from ._guard import Entry, GuardOptions, Setup, Terms
from ._options import Api, ParseOptions, T, Target, Text
from ._reply import Reply, as_text
from ._results import Result
from ._schema import SchemaLike, read_file
from ._wire import Partial, as_partial


@dataclass(frozen=True, slots=True)
class Tool:
    """A schema, a contract or a function, with what else is known. With no mark, the tool's name decides its level."""

    schema: Terms | Callable[..., Any]
    description: str | None = None
    destructive: bool = False
    """Whether a call cannot be undone, so that less is repaired."""
    read_only: bool = False
    """Whether a call changes nothing, so that its arguments are read as data."""
    not_destructive: bool = False
    """Whether a call is known to destroy nothing, whatever the tool's name suggests."""
    sensitive: Sequence[str] = ()
    """JSON Pointers to the arguments that the ledger masks."""
    strict: bool | None = None
    """Whether to send it in the strict or the loose form of the toolset's target."""
    aliases: Sequence[str] = ()
    """The names that it had before. A call by one of them reaches it, and none of them is offered."""


ToolLike: TypeAlias = Tool | Terms | Callable[..., Any]

Tools: TypeAlias = Mapping[str, ToolLike] | Iterable[Tool | Callable[..., Any]]
"""Tools by name, or functions, which have their own names."""


def _function(tool: ToolLike) -> Function | None:
    inner = tool.schema if isinstance(tool, Tool) else tool
    return function_of(inner) if is_function(inner) else None


def by_name(tools: Tools) -> Mapping[str, ToolLike]:
    if isinstance(tools, Mapping):
        return tools
    named: dict[str, ToolLike] = {}
    for tool in tools:
        function = _function(tool)
        if function is None or not function.name.isidentifier():
            raise TypeError("a list of tools must hold functions that have names; give any other tool in a dict")
        if function.name in named:
            raise ValueError(f"two tools are named `{function.name}`")
        named[function.name] = tool
    return named


def functions_of(tools: Mapping[str, ToolLike]) -> dict[str, Function]:
    return {name: function for name, tool in tools.items() if (function := _function(tool))}


def entry_of(name: str, tool: ToolLike, *, is_answer: bool) -> Entry:
    whole = tool if isinstance(tool, Tool) else Tool(tool)
    marks = {it.name: getattr(whole, it.name) for it in fields(whole) if it.name != "schema"}
    terms: Any = whole.schema
    if not is_answer and (function := _function(tool)):
        terms, marks["description"] = function.arguments, whole.description or function.description or None
    return Entry.of(name, terms, is_answer=is_answer, marks=marks)


@dataclass(frozen=True, slots=True)
class PartialCall:
    """A call that has started. It is for display."""

    id: str | None
    name: str
    arguments: Partial | None


class ReplyStream:
    """Gathers a provider's events, and gives the `Reply` at the end."""

    def __init__(self, native: _native.ReplyStream, tools: "Toolset", options: Mapping[str, object]) -> None:
        self._native, self._tools, self._options = native, tools, options
        self._decoded: list[str] = []
        self._calls: list[PartialCall] = []
        self._text = ""

    def push_event(self, event: object) -> None:
        """Take one whole event: JSON text, a dict, or an SDK's object."""
        text = as_text(event)
        self._native.push_event(text)
        if text is not event and isinstance(text, str):
            self._decoded.append(text)

    def push_sse(self, chunk: Text) -> None:
        """Take the next bytes of a body of server-sent events or of JSON Lines, split anywhere."""
        self._native.push_sse(chunk)

    @property
    def text(self) -> str:
        """The model's text so far."""
        new, is_all = self._native.new_text()
        # CPython extends a string in place if a local variable is all that holds it.
        text, self._text = "" if is_all else self._text, ""
        text += new
        self._text = text
        return text

    def partial_calls(self) -> list[PartialCall]:
        """The calls so far."""
        count, changed = self._native.changed_calls()
        for position, call_id, name, arguments in changed:
            self._calls[position : position + 1] = [PartialCall(call_id, name, as_partial(arguments))]
        del self._calls[count:]
        return self._calls.copy()

    def partial_answer(self) -> Partial | None:
        """The object or list in the text so far."""
        return as_partial(self._native.partial_answer())

    def finish(self) -> Reply:
        """End the stream. Unless the provider's closing event has come, every call is refused."""
        return Reply(self._native.finish(self._tools._native, self._decoded), self._options, self._tools._functions)


def tool_list(tools: object) -> object:
    """A list of tools, which may be in a file."""
    return read_file(tools) if isinstance(tools, str | os.PathLike) else tools


@dataclass(frozen=True, slots=True)
class ToolsetSource:
    """What a toolset was built from, for the command. It has `tools` by name, or else a `listed` list."""

    policy: dict[str, object]
    tools: Mapping[str, ToolLike] | None = None
    answer: Tool | Terms | None = None
    listed: object = None


class Toolset:
    """Tools by name, or functions. With a `target` they can be sent in its form, and calls are decoded from it.

    `answer` is the schema or the contract of a structured answer, for `Reply.parse_answer`.
    """

    def __init__(
        self,
        tools: Tools,
        *,
        answer: Tool | Terms | None = None,
        **options: Unpack[GuardOptions],
    ) -> None:
        tools = by_name(tools)
        self._functions = functions_of(tools)
        entries = [entry_of(name, tool, is_answer=False) for name, tool in tools.items()]
        if answer is not None:
            entries.append(entry_of("output", answer, is_answer=True))
        setup = Setup.of(options)
        self._native = _native.Toolset(entries, setup)
        self._source = ToolsetSource(setup.policy, tools=dict(tools), answer=answer)

    @classmethod
    def from_list(cls, tools: object, **options: Unpack[GuardOptions]) -> Self:
        """The toolset of a list in any provider's shape or in MCP's, or of the file that holds one."""
        toolset = cls.__new__(cls)
        toolset._functions = {}
        listed, setup = tool_list(tools), Setup.of(options)
        toolset._native = _native.Toolset.from_list(listed, setup)
        toolset._source = ToolsetSource(setup.policy, listed=listed)
        return toolset

    @property
    def names(self) -> list[str]:
        """The tools' own names, in order."""
        return self._native.names()

    def find(self, name: str) -> str | None:
        """The own name of the tool that a model calls `name`."""
        return self._native.find(name)

    def request(self, api: Api | None = None) -> Any:
        """The value of `tools` in a request to `api`, by default the target's usual one."""
        return self._native.wire(api)["request"]

    def parse(self, name: str, text: Text, /, **options: Unpack[ParseOptions]) -> Result[Any]:
        """Parse the arguments of one call."""
        return self._native.parse(name, text, options)

    def parse_value(self, name: str, value: object, /, **options: Unpack[ParseOptions]) -> Result[Any]:
        """`parse` for arguments that have been decoded already."""
        return self._native.parse_value(name, value, options)

    def read(
        self,
        response: object,
        *,
        text_calls: bool = False,
        choice: int | None = None,
        max_tokens: int | None = None,
        **options: Unpack[ParseOptions],
    ) -> Reply:
        """Read a whole response: its JSON text, a dict, or an SDK's object.

        `max_tokens` is the request's limit. A reply that spent just that many is cut off, whatever it says.
        """
        text = as_text(response)
        every: Mapping[str, object] = options
        if text_calls is not False or choice is not None or max_tokens is not None:
            every = {"text_calls": text_calls, "choice": choice, "max_tokens": max_tokens, **options}
        return Reply(self._native.read(text, text is not response, every), every, self._functions, response)

    def stream(
        self,
        *,
        text_calls: bool = False,
        choice: int | None = None,
        max_tokens: int | None = None,
        **options: Unpack[ParseOptions],
    ) -> ReplyStream:
        """A stream for one response."""
        every = {"text_calls": text_calls, "choice": choice, "max_tokens": max_tokens, **options}
        return ReplyStream(self._native.stream(every), self, every)

    def __repr__(self) -> str:
        return f"<Toolset: {', '.join(self.names)}>"


def read_answer(
    schema: SchemaLike[T] | Contract[T, Any],
    response: object,
    /,
    *,
    target: Target | None = None,
    choice: int | None = None,
    **options: Unpack[ParseOptions],
) -> Result[T]:
    """Read the structured answer of a whole response, which is in the wire form of `target` if there is one.

    A response that was cut off, that declines, that has no text or that calls a tool is refused.
    """
    return Toolset({}, answer=schema, target=target).read(response, choice=choice, **options).parse_answer()
