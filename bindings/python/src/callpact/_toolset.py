"""The tools of a request, and the replies that they read."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, Unpack

from . import _native
from ._errors import RefusedError
from ._options import Api, ParseOptions, Target, Text
from ._results import Result
from ._schema import SchemaLike, read_file, resolve
from ._wire import Partial, partial_in


@dataclass(frozen=True, slots=True)
class Tool:
    """A schema with what else a toolset can know. Less is repaired in a call that is `destructive`."""

    schema: SchemaLike[Any]
    description: str | None = None
    destructive: bool = False


@dataclass(frozen=True, slots=True)
class Call:
    """One call of a tool. `name` is the tool's own, or what the model wrote if no tool has that name."""

    id: str | None
    name: str
    namespace: str | None = field(repr=False)
    raw: str = field(repr=False)
    result: Result[Any]
    _error_result: Callable[[str], dict[str, Any]] = field(repr=False, compare=False)

    def error_result(self, message: str | None = None) -> dict[str, Any]:
        """The result to send back, in the provider's shape: `message`, or else the refusal's feedback."""
        if message is None:
            if self.result.ok:
                raise ValueError("the call was accepted, so its error result needs a message")
            message = self.result.feedback
        return self._error_result(message)


class Reply:
    """What a model answered: its text, and every call that it made."""

    def __init__(self, native: _native.Reply, tools: _native.Toolset, decoded: Sequence[Text]) -> None:
        about, calls = native.about(), native.calls(tools, [str(text) for text in decoded])
        self.api: Api | None = about["api"]
        self.stop: str | None = about["stop"]
        self.text: str = about["text"]
        """The model's text without its reasoning, however the reply ended."""
        self.calls_left_in_text: int = about["calls_left_in_text"]
        """How many calls the model wrote in its text that `text_calls=True` would recover."""
        self.refusal = native.refusal()
        """Why the reply as a whole is refused, if it is."""
        self._calls = tuple(Call(*call, partial(native.error_result, at)) for at, call in enumerate(calls or ()))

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
        """The text, to parse as structured output. A refused reply raises `RefusedError`."""
        if self.refusal is not None:
            raise RefusedError(self.refusal)
        return self.text

    def __repr__(self) -> str:
        return f"Reply(stop={self.stop!r}, text={self.text!r}, calls={self._calls}, refusal={self.refusal!r})"


@dataclass(frozen=True, slots=True)
class PartialCall:
    """A call that has started. It is for display."""

    id: str | None
    name: str
    arguments: Partial | None


def _as_text(message: Any) -> Text:
    if isinstance(message, str | bytes | bytearray | memoryview):
        return message
    if hasattr(message, "model_dump_json"):
        return str(message.model_dump_json(by_alias=True))
    return json.dumps(message)


class ReplyStream:
    """Gathers a provider's events, and gives the `Reply` at the end."""

    def __init__(self, native: _native.ReplyStream, tools: _native.Toolset) -> None:
        self._native, self._tools = native, tools
        self._decoded: list[Text] = []

    def push_event(self, event: object) -> None:
        """Take one whole event: JSON text, a dict, or an SDK's object."""
        text = _as_text(event)
        self._native.push_event(text)
        if text is not event:
            self._decoded.append(text)

    def push_sse(self, chunk: Text) -> None:
        """Take the next bytes of a body of server-sent events, split anywhere."""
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
        return Reply(self._native.finish(), self._tools, self._decoded)


def tool_list(tools: object) -> object:
    """A list of tools, which may be in a file."""
    return read_file(tools) if isinstance(tools, str | os.PathLike) else tools


class Toolset:
    """Tools by name. With a `target` they can be sent in its form, and calls are decoded from it."""

    def __init__(self, tools: Mapping[str, Tool | SchemaLike[Any]], *, target: Target | None = None) -> None:
        whole = {name: tool if isinstance(tool, Tool) else Tool(tool) for name, tool in tools.items()}
        offers = [(name, it.description, resolve(it.schema), it.destructive) for name, it in whole.items()]
        self._native = _native.Toolset(offers, target)

    @classmethod
    def from_list(cls, tools: object, *, target: Target | None = None) -> Self:
        """The toolset of a list in any provider's shape or in MCP's, or of the file that holds one."""
        toolset = cls.__new__(cls)
        toolset._native = _native.Toolset.from_list(tool_list(tools), target)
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
        self, response: object, *, text_calls: bool = False, choice: int | None = None, **options: Unpack[ParseOptions]
    ) -> Reply:
        """Read a whole response: its JSON text, a dict, or an SDK's object."""
        text = _as_text(response)
        reply = self._native.read(text, text_calls, choice, options)
        return Reply(reply, self._native, () if text is response else (text,))

    def stream(
        self, *, text_calls: bool = False, choice: int | None = None, **options: Unpack[ParseOptions]
    ) -> ReplyStream:
        """A stream for one response."""
        return ReplyStream(self._native.stream(text_calls, choice, options), self._native)

    def __repr__(self) -> str:
        return f"<Toolset: {', '.join(self.names)}>"
