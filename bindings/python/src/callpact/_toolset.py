"""The tools of a request, and the replies that they read."""

import base64
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Self, Unpack

from . import _native
from ._contract import Contract
from ._errors import RefusedError
from ._guard import Entry, GuardOptions, Setup, Terms
from ._options import Api, ParseOptions, T, Target, Text
from ._results import Result
from ._schema import SchemaLike, read_file
from ._wire import Partial, partial_in


@dataclass(frozen=True, slots=True)
class Tool:
    """A schema or a contract, with what else a toolset can know. With no mark, the tool's name decides its level."""

    schema: Terms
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


def _entry(name: str, tool: Tool | Terms, *, is_answer: bool) -> Entry:
    whole = tool if isinstance(tool, Tool) else Tool(tool)
    marks = {it.name: getattr(whole, it.name) for it in fields(whole) if it.name != "schema"}
    return Entry.of(name, whole.schema, is_answer=is_answer, marks=marks)


@dataclass(frozen=True, slots=True)
class Call:
    """One call of a tool. `name` is the tool's own, or what the model wrote if no tool has that name."""

    id: str | None
    name: str
    namespace: str | None = field(repr=False)
    raw: str = field(repr=False)
    result: Result[Any]
    sent_id: str | None = field(repr=False)
    """The empty or repeated id that the provider gave, if `id` was made up. The history must then get `id` too."""
    request_id: str | None = field(repr=False)
    """What identifies the call in the toolset's ledger."""
    decisions: dict[str, Any] | None = field(repr=False)
    """The decisions of the tool's contract, if the call is accepted."""
    unchecked: bool = field(repr=False)
    """Whether its tool has no schema to check it against, as a provider's built-in tools have none."""
    _error_result: Callable[[str], dict[str, Any]] = field(repr=False, compare=False)

    def error_result(self, message: str | None = None) -> dict[str, Any]:
        """The result to send back, in the provider's shape: `message`, or else the refusal's feedback."""
        if message is None:
            if self.result.ok:
                raise ValueError("the call was accepted, so its error result needs a message")
            message = self.result.feedback
        return self._error_result(message)


@dataclass(frozen=True, slots=True)
class Usage:
    """How many tokens a reply took, as far as the provider says. `output` includes `reasoning`."""

    input: int | None
    output: int | None
    reasoning: int | None


class Reply:
    """What a model answered: its text, and every call that it made."""

    def __init__(self, native: _native.Reply, options: Mapping[str, object]) -> None:
        about, calls = native.about(), native.calls()
        self._native, self._options = native, options
        self._answer: Result[Any] | None = None
        self.api: Api | None = about["api"]
        self.stop: str | None = about["stop"]
        self.text: str = about["text"]
        """The model's text without its reasoning, however the reply ended."""
        self.reasoning: str = about["reasoning"]
        """The reasoning that the provider gave apart from the text, or its summary of that."""
        self.usage = Usage(**about["usage"])
        self.calls_left_in_text: int = about["calls_left_in_text"]
        """How many calls were left in the text because `text_calls` is off. Any refuses the reply."""
        self.refusal = native.refusal()
        """Why the reply as a whole is refused, if it is."""
        self._calls = tuple(Call(*call, partial(native.error_result, at)) for at, call in enumerate(calls))

    @property
    def ok(self) -> bool:
        """Whether the reply and all its calls are accepted."""
        return self.refusal is None and all(call.result.ok for call in self._calls)

    @property
    def calls(self) -> tuple[Call, ...]:
        """The calls, in order. A refused reply with none raises, so that a lost call cannot pass unseen."""
        if self.refusal is not None and not self._calls:
            raise RefusedError(self.refusal)
        return self._calls

    def answer(self) -> str:
        """The text, to parse as structured output. A reply that is refused, empty or a call raises `RefusedError`."""
        return self._native.answer()

    def parse_answer(self) -> Result[Any]:
        """The text, parsed as the toolset's `answer`. A reply that has no answer gives a refusal."""
        if self._answer is None:
            self._answer = self._native.parse_answer(self._options)
        return self._answer

    def __repr__(self) -> str:
        # The text may hold a call or an answer with a sensitive value, and no schema says where.
        text = f"<{len(self.text)} characters>"
        return f"Reply(stop={self.stop!r}, text={text}, calls={self._calls}, refusal={self.refusal!r})"


@dataclass(frozen=True, slots=True)
class PartialCall:
    """A call that has started. It is for display."""

    id: str | None
    name: str
    arguments: Partial | None


def _as_base64(blob: object) -> str:
    """Bytes as providers write them in JSON. Some SDKs decode those, as boto3 does with redacted reasoning."""
    if not isinstance(blob, bytes | bytearray):
        raise TypeError(f"a response must be JSON data, but it holds a value of type {type(blob).__name__}")
    return base64.b64encode(blob).decode()


def _as_text(message: Any) -> Text:
    if isinstance(message, str | bytes | bytearray | memoryview):
        return message
    if hasattr(message, "model_dump_json"):
        # A stream helper's snapshot repeats the whole reply so far in every event.
        return str(message.model_dump_json(by_alias=True, exclude={"snapshot"}))
    match message:
        # Bedrock's `invoke_model_with_response_stream` wraps the bytes of each of the model's own events.
        case {"chunk": {"bytes": bytes(event)}}:
            return event
    return json.dumps(message, default=_as_base64)


class ReplyStream:
    """Gathers a provider's events, and gives the `Reply` at the end."""

    def __init__(self, native: _native.ReplyStream, tools: _native.Toolset, options: Mapping[str, object]) -> None:
        self._native, self._tools, self._options = native, tools, options
        self._decoded: list[str] = []

    def push_event(self, event: object) -> None:
        """Take one whole event: JSON text, a dict, or an SDK's object."""
        text = _as_text(event)
        self._native.push_event(text)
        if text is not event and isinstance(text, str):
            self._decoded.append(text)

    def push_sse(self, chunk: Text) -> None:
        """Take the next bytes of a body of server-sent events or of JSON Lines, split anywhere."""
        self._native.push_sse(chunk)

    @property
    def text(self) -> str:
        """The model's text so far."""
        return self._native.text()

    def partial_calls(self) -> list[PartialCall]:
        """A copy of the calls so far."""
        return [PartialCall(it["id"], it["name"], partial_in(it)) for it in self._native.partial_calls()]

    def partial_answer(self) -> Partial | None:
        """A copy of the object or list in the text so far."""
        return partial_in(self._native.partial_answer())

    def finish(self) -> Reply:
        """End the stream. Unless the provider's closing event has come, every call is refused."""
        return Reply(self._native.finish(self._tools, self._decoded), self._options)


def tool_list(tools: object) -> object:
    """A list of tools, which may be in a file."""
    return read_file(tools) if isinstance(tools, str | os.PathLike) else tools


class Toolset:
    """Tools by name. With a `target` they can be sent in its form, and calls are decoded from it.

    `answer` is the schema or the contract of a structured answer, for `Reply.parse_answer`.
    """

    def __init__(
        self,
        tools: Mapping[str, Tool | Terms],
        *,
        answer: Tool | Terms | None = None,
        **options: Unpack[GuardOptions],
    ) -> None:
        entries = [_entry(name, tool, is_answer=False) for name, tool in tools.items()]
        if answer is not None:
            entries.append(_entry("output", answer, is_answer=True))
        self._native = _native.Toolset(entries, Setup.of(options))

    @classmethod
    def from_list(cls, tools: object, **options: Unpack[GuardOptions]) -> Self:
        """The toolset of a list in any provider's shape or in MCP's, or of the file that holds one."""
        toolset = cls.__new__(cls)
        toolset._native = _native.Toolset.from_list(tool_list(tools), Setup.of(options))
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
        text = _as_text(response)
        every = {"text_calls": text_calls, "choice": choice, "max_tokens": max_tokens, **options}
        return Reply(self._native.read(text, text is not response, every), every)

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
        return ReplyStream(self._native.stream(every), self._native, every)

    def __repr__(self) -> str:
        return f"<Toolset: {', '.join(self.names)}>"


def read_answer(
    schema: SchemaLike[T] | Contract,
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
