"""The contract layer between a language model and the code that acts on its output.

A call is never lost in silence, and never run on a guess.
"""

from ._native import Accepted, __version__, parse, parse_value, validate, validate_json

# Every other module is imported when one of its names is first used. Type checkers know this flag by its name, which
# spares the import of `typing`.
TYPE_CHECKING = False

if TYPE_CHECKING:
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
    from ._options import Api, Json, ParseOptions, Target
    from ._reply import Call, Reply, Usage
    from ._results import ContractRefused, Error, Refused, Repair, Result
    from ._schema import Schema, SchemaLike, define, from_json_schema, load
    from ._sdks import wrap
    from ._tool_loop import run_tools, run_tools_async, take_turn, take_turn_async
    from ._toolset import PartialCall, ReplyStream, Tool, Toolset, read_answer
    from ._wire import Loss, Partial, TextStream, Wire, stream, wire
else:
    _NAMES_BY_MODULE = {
        "_answer_stream": ["AnswerStream", "AsyncAnswerStream"],
        "_ask": ["ask", "ask_async", "ask_stream", "ask_stream_async"],
        "_async_ledger": ["AsyncLedger", "AsyncRecorder"],
        "_contract": ["Contract", "FileEdit"],
        "_diff": ["Change", "Diff", "Verdict", "diff", "diff_tools", "snapshot"],
        "_errors": ["AskError", "CallpactError", "LedgerError", "RefusedError", "SchemaError", "ToolError", "Try"],
        "_exchange": ["ExchangeOptions"],
        "_guard": ["CallEvent", "GuardOptions"],
        "_ledger": ["Filter", "Ledger", "Receipt", "Recorder"],
        "_ledger_reports": ["Drift", "LedgerReplay", "Pruned", "RolloutStatus"],
        "_options": ["Api", "Json", "ParseOptions", "Target"],
        "_reply": ["Call", "Reply", "Usage"],
        "_results": ["ContractRefused", "Error", "Refused", "Repair", "Result"],
        "_schema": ["Schema", "SchemaLike", "define", "from_json_schema", "load"],
        "_sdks": ["wrap"],
        "_tool_loop": ["run_tools", "run_tools_async", "take_turn", "take_turn_async"],
        "_toolset": ["PartialCall", "ReplyStream", "Tool", "Toolset", "read_answer"],
        "_wire": ["Loss", "Partial", "TextStream", "Wire", "stream", "wire"],
    }

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                globals()[name] = value = getattr(__import__(module, globals(), level=1), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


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
