"""The contract layer between a language model and the code that acts on its output.

A call is never lost in silence, and never run on a guess.
"""

from ._async_ledger import AsyncLedger, AsyncRecorder
from ._contract import Contract
from ._diff import Change, Diff, Verdict, diff, diff_tools, snapshot
from ._errors import CallpactError, LedgerError, RefusedError, SchemaError
from ._guard import CallEvent, GuardOptions
from ._ledger import Filter, Ledger, Receipt, Recorder
from ._native import Accepted, __version__
from ._options import Api, ParseOptions, Target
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
from ._toolset import Call, PartialCall, Reply, ReplyStream, Tool, Toolset, Usage, read_answer
from ._wire import Loss, Partial, TextStream, Wire, stream, wire

__all__ = [
    "Accepted",
    "Api",
    "AsyncLedger",
    "AsyncRecorder",
    "Call",
    "CallEvent",
    "CallpactError",
    "Change",
    "Contract",
    "ContractRefused",
    "Diff",
    "Error",
    "Filter",
    "GuardOptions",
    "Ledger",
    "LedgerError",
    "Loss",
    "ParseOptions",
    "Partial",
    "PartialCall",
    "Receipt",
    "Recorder",
    "Refused",
    "RefusedError",
    "Repair",
    "Reply",
    "ReplyStream",
    "Result",
    "Schema",
    "SchemaError",
    "SchemaLike",
    "Target",
    "TextStream",
    "Tool",
    "Toolset",
    "Usage",
    "Verdict",
    "Wire",
    "__version__",
    "define",
    "diff",
    "diff_tools",
    "from_json_schema",
    "load",
    "parse",
    "parse_value",
    "read_answer",
    "snapshot",
    "stream",
    "validate",
    "validate_json",
    "wire",
]
