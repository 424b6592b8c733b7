"""Reading the nodes of a Pydantic core schema."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

Node: TypeAlias = Mapping[str, Any]

CHILDREN = (
    *("schema", "items_schema", "keys_schema", "values_schema", "extras_schema", "lax_schema", "json_schema"),
    *("choices", "steps", "fields", "definitions", "arguments_schema"),
)
OBJECTS = ("model-fields", "typed-dict", "dataclass-args")
UNIONS = ("union", "tagged-union")
TIMES = ("date", "datetime")
TEXT_CONVERSIONS = ("to_lower", "to_upper", "strip_whitespace")


@dataclass(frozen=True, slots=True)
class Field:
    """One field. It is read from the first of its `keys` that is present, or from a path that starts at a head."""

    name: str
    schema: Node
    shown: str
    """Its key in the JSON Schema that Pydantic writes."""
    keys: tuple[str, ...]
    heads: tuple[str, ...]

    @property
    def has_default(self) -> bool:
        return bool(self.schema["type"] == "default")


@dataclass(frozen=True, slots=True)
class Object:
    """A model, a dataclass or a TypedDict."""

    fields: tuple[Field, ...]
    is_open: bool
    by_key: Mapping[str, Field]


def read_object(node: Node, config: Node, *, by_alias: bool) -> Object:
    """With `by_alias`, aliases count even where the model turns them off."""
    listed = node["fields"]
    by_alias = by_alias or config.get("validate_by_alias", True)
    fields = []
    for name, it in listed.items() if isinstance(listed, dict) else ((it["name"], it) for it in listed):
        alias = it.get("validation_alias", name)
        paths = [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]
        aliases = [path[0] for path in paths if len(path) == 1]
        keys = (aliases if by_alias else []) + ([name] if config.get("validate_by_name") or not by_alias else [])
        heads = [path[0] for path in paths if len(path) > 1 and by_alias]
        fields.append(Field(name, it["schema"], (*aliases, name)[0], tuple(keys), tuple(heads)))
    is_open = (node.get("extra_behavior") or config.get("extra_fields_behavior")) == "allow"
    return Object(tuple(fields), is_open, {key: it for it in fields for key in it.keys})


def all_nodes(node: Any, config: Node) -> Iterator[tuple[Node, Node]]:
    """Every schema in `node`, with the settings that it is built under."""
    if isinstance(node, dict) and isinstance(node.get("type"), str):
        config = node.get("config", config)
        yield node, config
        node = [node[key] for key in CHILDREN if key in node]
    if isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            yield from all_nodes(child, config)


def child_nodes(holder: object) -> Iterator[Node]:
    """The outermost schemas in `holder`."""
    if isinstance(holder, dict) and isinstance(holder.get("type"), str):
        yield holder
    elif isinstance(holder, dict | list | tuple):
        for child in holder.values() if isinstance(holder, dict) else holder:
            yield from child_nodes(child)


def choices_of(union: Node) -> list[Node]:
    choices = union["choices"]
    return [
        it[0] if isinstance(it, tuple) else it for it in (choices.values() if isinstance(choices, dict) else choices)
    ]


def items_of(node: Node) -> list[Node]:
    """The schemas of the items of an array that `node` reads. The last is also that of any further item."""
    # Before Pydantic had a node for a `NamedTuple`, it read one as a call.
    if node["type"] in ("named-tuple", "call"):
        fields = node.get("fields") or node.get("arguments_schema", {}).get("arguments_schema", ())
        return [it["schema"] for it in fields]
    items = node.get("items_schema", [])
    return items if isinstance(items, list) else [items]


def is_pydantics_own(function: object) -> bool:
    """Whether Pydantic made a function or a class, to build a type such as a URL or to apply a constraint.

    pydantic-ai wraps a tool's only model in a function of its own, which converts nothing.
    """
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__module__", "")).partition(".")[0] in ("pydantic", "pydantic_core", "pydantic_ai")


def is_validator(node: Node) -> bool:
    """Whether the node runs a function of the program."""
    return node["type"].startswith("function-") and not is_pydantics_own(node["function"]["function"])


def converts_first(node: Node) -> bool:
    """Whether it is a `before`, `wrap` or `plain` validator, which may take what its JSON Schema does not."""
    return is_validator(node) and node["type"] != "function-after"


def may_convert(node: Node, config: Node) -> bool:
    """Whether the program's own code or settings may change a value here."""
    changes_text = node["type"] == "str" and any(node.get(it) or config.get(f"str_{it}") for it in TEXT_CONVERSIONS)
    return changes_text or is_validator(node) or bool(node.get("post_init") or node.get("custom_init"))


def may_lose_keys(node: Node) -> bool:
    """Whether it may pick a branch that ignores a key, or may read two keys as one."""

    def has_keys(choice: Node) -> bool:
        return any(it["type"] in (*OBJECTS, "dict", "definition-ref") for it, _ in all_nodes(choice, {}))

    if node["type"] == "union" or callable(node.get("discriminator")):
        return sum(map(has_keys, choices_of(node))) > 1
    return node["type"] == "dict" and converts_keys(node)


def converts_keys(node: Node) -> bool:
    keys = node.get("keys_schema", {"type": "any"})
    return keys["type"] not in ("any", "str") or not keys.keys().isdisjoint(TEXT_CONVERSIONS)
