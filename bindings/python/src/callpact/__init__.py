"""The contract layer between a language model and the code that acts on its output.

A call is never lost in silence, and never run on a guess.
"""

from ._answer_stream import AnswerStream, AsyncAnswerStream
from ._ask import ask, ask_async, ask_stream, ask_stream_async
from ._async_ledger import AsyncLedger, AsyncRecorder
from ._contract import Contract, FileEdit
from ._diff import Change, Diff, Verdict, diff, diff_tools, snapshot
from ._errors import AskError, CallpactError, LedgerError, RefusedError, SchemaError, ToolError, Try
from ._exchange import ExchangeOptions
from ._guard import CallEvent, GuardOptions
from ._ledger import Filter, Ledger, Receipt, Recorder
from ._ledger_reports import Drift, LedgerReplay, Pruned, RolloutStatus
from ._native import Accepted, __version__
from ._options import Api, Json, ParseOptions, Target
from ._reply import Call, Reply, Usage
from ._results import ContractRefused, Error, Refused, Repair, Result
from ._schema import (
    Schema,
    SchemaLike,
    define,
    from_json_schema,
    load,
    parse,
    parse_value,
    validate,
    validate_json,
)
from ._sdks import wrap
from ._tool_loop import run_tools, run_tools_async, take_turn, take_turn_async
from ._toolset import PartialCall, ReplyStream, Tool, Toolset, read_answer
from ._wire import Loss, Partial, TextStream, Wire, stream, wire

__all__ = [
    "Accepted",
    "AnswerStream",
    "Api",
    "AskError",
    "AsyncAnswerStream",
    "AsyncLedger",
    "AsyncRecorder",
    "Call",
    "CallEvent",
    "CallpactError",
    "Change",
    "Contract",
    "ContractRefused",
    "Diff",
    "Drift",
    "Error",
    "ExchangeOptions",
    "FileEdit",
    "Filter",
    "GuardOptions",
    "Json",
    "Ledger",
    "LedgerError",
    "LedgerReplay",
    "Loss",
    "ParseOptions",
    "Partial",
    "PartialCall",
    "Pruned",
    "Receipt",
    "Recorder",
    "Refused",
    "RefusedError",
    "Repair",
    "Reply",
    "ReplyStream",
    "Result",
    "RolloutStatus",
    "Schema",
    "SchemaError",
    "SchemaLike",
    "Target",
    "TextStream",
    "Tool",
    "ToolError",
    "Toolset",
    "Try",
    "Usage",
    "Verdict",
    "Wire",
    "__version__",
    "ask",
    "ask_async",
    "ask_stream",
    "ask_stream_async",
    "define",
    "diff",
    "diff_tools",
    "from_json_schema",
    "load",
    "parse",
    "parse_value",
    "read_answer",
    "run_tools",
    "run_tools_async",
    "snapshot",
    "stream",
    "take_turn",
    "take_turn_async",
    "validate",
    "validate_json",
    "wire",
    "wrap",
]
