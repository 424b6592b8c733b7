"""A typed value from a model."""

from typing import Any

from ._answer_stream import AnswerStream, AsyncAnswerStream
from ._contract import Contract
from ._guard import Entry
from ._options import T
from ._request import Request
from ._schema import SchemaLike
from ._sdks import Messages
from ._toolset import Tool, entry_of


def _answer(schema: SchemaLike[Any] | Contract[Any, Any] | Tool) -> Entry:
    """The answer, under the name that logs and the ledger know it by."""
    terms = schema.schema if isinstance(schema, Tool) else schema
    name = terms.name if isinstance(terms, Contract) else terms.__name__ if isinstance(terms, type) else "output"
    return entry_of(name, schema, is_answer=True)


def ask(client: object, schema: SchemaLike[T] | Contract[T, Any] | Tool, messages: Messages, /, **keywords: Any) -> T:
    """Ask a model for a value of `schema`, and ask again with the feedback if its answer is refused.

    `keywords` are the SDK's own, such as `model`, beside the options of `wrap` and Pydantic's validation `context`.
    If no answer is accepted this raises `AskError`, which has every try.
    """
    value: T = Request(client, [_answer(schema)], messages, keywords, is_async=False).send().relay.answer()
    return value


async def ask_async(
    client: object, schema: SchemaLike[T] | Contract[T, Any] | Tool, messages: Messages, /, **keywords: Any
) -> T:
    """`ask` with an asynchronous client."""
    value: T = (await Request(client, [_answer(schema)], messages, keywords, is_async=True).send_async()).relay.answer()
    return value


def ask_stream(
    client: object, schema: SchemaLike[T] | Contract[T, Any] | Tool, messages: Messages, /, **keywords: Any
) -> AnswerStream[T]:
    """`ask`, which shows the answer while it arrives. The request is sent when the stream is first read."""
    answer = _answer(schema)
    return AnswerStream(Request(client, [answer], messages, keywords, is_async=False, is_streamed=True), answer)


def ask_stream_async(
    client: object, schema: SchemaLike[T] | Contract[T, Any] | Tool, messages: Messages, /, **keywords: Any
) -> AsyncAnswerStream[T]:
    """`ask_stream` with an asynchronous client."""
    answer = _answer(schema)
    return AsyncAnswerStream(Request(client, [answer], messages, keywords, is_async=True, is_streamed=True), answer)
