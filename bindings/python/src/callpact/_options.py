"""The types of arguments that several functions share."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"
"""JSON data."""

# The value of a schema that is not a type is `Any`. Only Python 3.13 can say so at run time.
if TYPE_CHECKING:
    import typing_extensions

    T = typing_extensions.TypeVar("T", default=Any)
    T_co = typing_extensions.TypeVar("T_co", default=Any, covariant=True)
    Decisions = typing_extensions.TypeVar("Decisions", default=dict[str, Json])
else:
    from typing import TypeVar

    T = TypeVar("T")
    T_co = TypeVar("T_co", covariant=True)
    Decisions = TypeVar("Decisions")

Text: TypeAlias = str | bytes | bytearray | memoryview

Target: TypeAlias = Literal[
    "llm",
    "mcp",
    "openai",
    "openai-strict",
    "anthropic",
    "anthropic-strict",
    "gemini",
    "gemini-openapi",
    "llama-cpp",
    "ollama",
    "vllm",
    "bedrock",
    "prompt",
]

Api: TypeAlias = Literal[
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "bedrock",
    "ollama",
    "cohere",
    "gemini-interactions",
    "mcp",
]

Draft: TypeAlias = Literal["4", "6", "7", "2019-09", "2020-12"]

Unknown: TypeAlias = Literal["strip", "drop", "keep", "reject", "forward"]


class ParseOptions(TypedDict, total=False):
    """The keyword arguments of `parse`."""

    unknown: Unknown
    """What to do with undeclared keys. By default only those that are known to say nothing are dropped."""
    destructive: bool
    """Whether the call cannot be undone, so that less is repaired."""
    read_only: bool
    """Whether the tool changes nothing, so that its arguments are read as data."""
    not_destructive: bool
    """Whether the tool is known to destroy nothing, whatever its name suggests."""
    defaults: bool
    """Whether an absent key gets its JSON Schema `default`."""
    stop: str | None
    """Why the model stopped, in its provider's word. Any that is not known as a normal end refuses the output."""
    normal_stops: list[str] | tuple[str, ...]
    """More stop reasons that mean a normal end."""
    tool: str | None
    """The tool's name, which makes the output a call. A wrapper that names another tool is refused."""
