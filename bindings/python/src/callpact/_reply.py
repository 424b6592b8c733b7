"""What a model answered, and what a tool loop appends to its history."""

import base64
import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from . import _native
from ._errors import RefusedError, ToolError
from ._functions import Function, output_text
from ._options import Json, Text
from ._results import Result


def _as_base64(blob: object) -> str:
    """Bytes as providers write them in JSON. Some SDKs decode those, as boto3 does with redacted reasoning."""
    if not isinstance(blob, bytes | bytearray):
        raise TypeError(f"a response must be JSON data, but it holds a value of type {type(blob).__name__}")
    return base64.b64encode(blob).decode()


def as_text(message: Any, *, exclude_none: bool = False) -> Text:
    """A response or an event as JSON text."""
    if type(message) is dict and (text := _native.plain_json(message)):
        return text
    if isinstance(message, (str, bytes, bytearray, memoryview)):
        return message
    if hasattr(message, "model_dump_json"):
        # A stream helper's snapshot repeats the whole reply so far in every event.
        return str(message.model_dump_json(by_alias=True, exclude={"snapshot"}, exclude_none=exclude_none))
    match message:
        # Bedrock's `invoke_model_with_response_stream` wraps the bytes of each of the model's own events.
        case {"chunk": {"bytes": bytes(event)}}:
            return event
    return json.dumps(message, default=_as_base64)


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
    decisions: dict[str, Json] | None = field(repr=False)
    """The decisions of the tool's contract, if the call is accepted."""
    unchecked: bool = field(repr=False)
    """Whether its tool has no schema to check it against, as a provider's built-in tools have none."""
    _reply: _native.Reply = field(repr=False, compare=False)
    _position: int = field(repr=False, compare=False)

    def success_result(self, output: object) -> Any:
        """The result that gives the model the tool's `output`, and the notice of any key that was dropped."""
        if not self.result.ok:
            raise ValueError("the call was refused, so it must not run, and its result is `error_result()`")
        return self._reply.success_result(self._position, output_text(output))

    def error_result(self, message: str | None = None) -> Any:
        """The result to send back, in the provider's shape: `message`, or else the refusal's feedback."""
        if message is None:
            if self.result.ok:
                raise ValueError("the call was accepted, so its error result needs a message")
            message = self.result.feedback
        return self._reply.error_result(self._position, message)


@dataclass(frozen=True, slots=True)
class Usage:
    """How many tokens a reply took, as far as the provider says. `output` includes `reasoning`."""

    input: int | None
    output: int | None
    reasoning: int | None


class Reply:
    """What a model answered: its text, and every call that it made."""

    def __init__(
        self,
        native: _native.Reply,
        options: Mapping[str, object],
        functions: Mapping[str, Function],
        response: object = None,
    ) -> None:
        api, stop, text, calls_left_in_text, refusal, self._calls = native.parts()
        self._native, self._options = native, options
        self._functions, self._response = functions, response
        self._results: list[Any] = []
        """The result of each call that has started to run."""
        self._answer: Result[Any] | None = None
        self.api = api
        self.stop = stop
        self.text = text
        """The model's text without its reasoning, however the reply ended."""
        self.calls_left_in_text = calls_left_in_text
        """How many calls were left in the text because `text_calls` is off. Any refuses the reply."""
        self.refusal = refusal
        """Why the reply as a whole is refused, if it is."""

    @property
    def usage(self) -> Usage:
        """How many tokens the reply took."""
        return Usage(**self._native.usage())

    @property
    def reasoning(self) -> str:
        """The reasoning that the provider gave apart from the text, or its summary of that."""
        return self._native.reasoning()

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

    @property
    def messages(self) -> list[Any]:
        """What the history must hold of this reply: one message, or the items of the Responses API."""
        if self._response is None:
            raise ValueError("a stream keeps no message; read the final response that the SDK's stream helper gives")
        # An SDK's object has `None` for each member that did not come, which providers refuse to take back.
        return self._native.messages(as_text(self._response, exclude_none=True))

    def result_messages(self, results: Iterable[Any]) -> list[Any]:
        """The messages that carry `results`: a `success_result` or an `error_result` for each call, in order."""
        return self._native.result_messages([*results])

    def run(self) -> list[Any]:
        """Run the function of each accepted call in order, and give the messages that carry every call's result.

        A refused call gets its feedback, and a `ToolError` goes to the model. Any other exception is raised.
        No call runs twice: after an exception, calling this again goes on with the next call.
        """
        for call, function in self._waiting_calls(can_await=False):
            with self._running(call) as position:
                output = function()
                if inspect.iscoroutine(output):
                    output.close()
                    raise TypeError(f"the tool `{call.name}` gave a coroutine, which only an async loop can run")
                self._results[position] = call.success_result(output)
        return self._results_so_far()

    async def run_async(self) -> list[Any]:
        """`run`, which awaits an `async` function, and runs a plain one on a thread."""
        # It is slow to import, and is loaded already wherever this runs.
        import asyncio

        for call, function in self._waiting_calls(can_await=True):
            with self._running(call) as position:
                output = function() if self._functions[call.name].is_async else await asyncio.to_thread(function)
                self._results[position] = call.success_result(await output if inspect.isawaitable(output) else output)
        return self._results_so_far()

    def _waiting_calls(self, *, can_await: bool) -> Iterator[tuple[Call, Callable[[], Any]]]:
        """The accepted calls that have not started, once all of them are known to have a function that can run."""
        for call in filter(lambda it: it.result.ok, self.calls):
            if call.name not in self._functions or call.namespace:
                raise TypeError(f"the tool `{call.name}` has no function to run; give its call a result yourself")
            if self._functions[call.name].is_async and not can_await:
                raise TypeError(f"the tool `{call.name}` is async, so use the function whose name ends in `_async`")
        # This raises for an API whose results cannot be written, which must be known before anything runs.
        self._results_so_far()
        while len(self._results) < len(self._calls):
            call = self._calls[len(self._results)]
            if call.result.ok:
                yield call, partial(self._functions[call.name], call.result.value)
            else:
                self._results.append(call.error_result())

    @contextmanager
    def _running(self, call: Call) -> Iterator[int]:
        """Gives the position of the call's result, since another task may start the next call meanwhile."""
        position = len(self._results)
        # Another exception's message may hold what the model must not see.
        self._results.append(call.error_result("The tool started and then failed. It may have had effects."))
        try:
            yield position
        except ToolError as error:
            self._results[position] = call.error_result(str(error))

    def _results_so_far(self) -> list[Any]:
        waiting = self._calls[len(self._results) :]
        return self.result_messages([*self._results, *(it.error_result("The tool was not run.") for it in waiting)])

    def __repr__(self) -> str:
        # The text may hold a call or an answer with a sensitive value, and no schema says where.
        text = f"<{len(self.text)} characters>"
        return f"Reply(stop={self.stop!r}, text={text}, calls={self._calls}, refusal={self.refusal!r})"
