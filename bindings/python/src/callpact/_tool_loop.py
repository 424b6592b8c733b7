"""A model's turn with plain functions as its tools, and the loop of such turns."""

from typing import Any

from ._errors import AskError
from ._reply import Reply
from ._request import Request
from ._sdks import Messages
from ._toolset import Tools, by_name, entry_of, functions_of
from ._trip import Trip


def _request(client: object, tools: Tools, messages: Messages, keywords: dict[str, Any], *, is_async: bool) -> Request:
    entries = [entry_of(name, tool, is_answer=False) for name, tool in by_name(tools).items()]
    if not entries:
        raise ValueError("a turn needs at least one tool")
    return Request(client, entries, messages, keywords, is_async=is_async)


def _reply(trip: Trip, tools: Tools) -> Reply:
    return Reply(trip.relay.take_reply(), {}, functions_of(by_name(tools)), trip.body)


def take_turn(client: object, tools: Tools, messages: Messages, /, **keywords: Any) -> Reply:
    """Ask a model for its next turn, in which it may call `tools`. Every call is accepted, and none has run.

    `keywords` are as for `ask`. If the tries are spent or the reply is cut off, this raises `AskError`.
    """
    tools = by_name(tools)
    return _reply(_request(client, tools, messages, keywords, is_async=False).send(), tools)


async def take_turn_async(client: object, tools: Tools, messages: Messages, /, **keywords: Any) -> Reply:
    """`take_turn` with an asynchronous client."""
    tools = by_name(tools)
    return _reply(await _request(client, tools, messages, keywords, is_async=True).send_async(), tools)


def _check_history(messages: object) -> None:
    if not isinstance(messages, list):
        raise TypeError("`messages` must be a list, to which each turn and its results are appended")


def _unfinished(max_turns: int) -> AskError:
    return AskError(f"the model still called tools after {max_turns} turns", "callpact_max_turns")


def run_tools(client: object, tools: Tools, messages: list[Any], /, *, max_turns: int = 20, **keywords: Any) -> str:
    """Take turns and run their calls until the model calls no tool, and give its last text.

    Each turn and its results are appended to `messages`, which says what has run even if a function raises.
    """
    _check_history(messages)
    tools = by_name(tools)
    for _ in range(max_turns):
        reply = take_turn(client, tools, messages, **keywords)
        try:
            reply.run()
        finally:
            messages += reply.messages + reply._results_so_far()
        if not reply.calls:
            return reply.text
    raise _unfinished(max_turns)


async def run_tools_async(
    client: object, tools: Tools, messages: list[Any], /, *, max_turns: int = 20, **keywords: Any
) -> str:
    """`run_tools` with an asynchronous client."""
    _check_history(messages)
    tools = by_name(tools)
    for _ in range(max_turns):
        reply = await take_turn_async(client, tools, messages, **keywords)
        try:
            await reply.run_async()
        finally:
            messages += reply.messages + reply._results_so_far()
        if not reply.calls:
            return reply.text
    raise _unfinished(max_turns)
