"""What Pydantic will make of a value, read from its core schema. Importing this fails without Pydantic."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from pydantic_core import ErrorDetails, SchemaValidator, ValidationError, core_schema, from_json, to_json

from ._model import Fill, Path

Node: TypeAlias = Mapping[str, Any]
Fault: TypeAlias = dict[str, Any]

_OBJECTS = ("model-fields", "typed-dict", "dataclass-args")
_UNIONS = ("union", "tagged-union")
_TIMES = ("date", "datetime")
_CONVERTERS = ("function-before", "function-wrap")
_CHILDREN = (
    *("schema", "items_schema", "keys_schema", "values_schema", "extras_schema", "lax_schema", "json_schema"),
    *("choices", "steps", "fields", "definitions"),
)

_NUMERAL = re.compile(rb'"[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?"')
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_PAST_FLOATS = b"0" * (sys.float_info.max_10_exp + 1)

_CODES = {
    "required": ("missing",),
    "undeclared": ("extra_forbidden", "unexpected_keyword_argument"),
    "unit": ("literal_error", "enum"),
    "min": ("greater_than", "greater_than_equal", "too_short"),
    "max": ("less_than", "less_than_equal", "too_long"),
    "divisor": ("multiple_of",),
    "pattern": ("pattern_mismatch",),
    "format": ("_parsing", "url_scheme", "uuid_version", "timezone_aware", "timezone_naive"),
    "domain": ("_type",),
    "limit": ("recursion_loop", "json_invalid"),
}


def fault(error: ErrorDetails, value: Any, at: Path = ()) -> Fault:
    """One of Pydantic's errors in `value`, which stands `at` a place, as `ModelError` holds it."""
    path = list(at)
    # A location also names the branches of unions, which are no places in the value.
    for step in error["loc"]:
        is_key = isinstance(value, dict) and step in value
        if is_key or (isinstance(value, list) and isinstance(step, int) and step < len(value)):
            path.append(step)
            value = value[step]
    code = next((code for code, endings in _CODES.items() if error["type"].endswith(endings)), "predicate")
    if code == "required":
        return {"code": code, "path": (*path, *error["loc"][-1:]), "expected": "given"}
    found: Fault = {"code": code, "path": tuple(path), "input": value}
    _, should_be, expected = error["msg"].partition("nput should be ")
    if should_be and code != "predicate":
        return found | {"expected": expected}
    # A validator's own words may quote the input, which `expected` never does.
    reason = error["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
    return found | {"problem": f"is not valid: {reason}"}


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


def _nodes(node: Any, config: Node) -> Iterator[tuple[Node, Node]]:
    """Every schema in `node`, with the settings that it is built under."""
    if isinstance(node, dict) and isinstance(node.get("type"), str):
        config = node.get("config", config)
        yield node, config
        node = [node[key] for key in _CHILDREN if key in node]
    if isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _nodes(child, config)


def _holds_numeral(text: bytes) -> bool:
    # The first test is several times as fast as the second, and most text fails it.
    return b'""' in text.translate(None, b"+-.0123456789eE") and _NUMERAL.search(text) is not None


def _choices(union: Node) -> list[Node]:
    choices = union["choices"]
    return [
        it[0] if isinstance(it, tuple) else it for it in (choices.values() if isinstance(choices, dict) else choices)
    ]


def _may_lose_keys(node: Node) -> bool:
    def has_keys(choice: Node) -> bool:
        return any(it["type"] in (*_OBJECTS, "dict", "definition-ref") for it, _ in _nodes(choice, {}))

    if node["type"] == "union" or callable(node.get("discriminator")):
        return sum(map(has_keys, _choices(node))) > 1
    return node["type"] == "dict" and _converts_keys(node)


def _converts_keys(node: Node) -> bool:
    keys = node.get("keys_schema", {"type": "any"})
    return keys["type"] not in ("any", "str") or bool(keys.keys() & {"to_lower", "to_upper", "strip_whitespace"})


@dataclass(slots=True)
class Review:
    """What is wrong with a value that Pydantic may well take."""

    faults: list[Fault] = field(default_factory=list)
    needs_names: bool = False
    """Whether a field whose alias is a path was sent under its name, as its JSON Schema asks."""
    clashes: list[Path] = field(default_factory=list)
    """The keys that would fill two fields if fields were read by name."""


class CoreSchema:
    """Finds where Pydantic would lose or change a part of a value without an error.

    With `is_ours`, callpact runs the validator, and so chooses whether it reads aliases and names.
    """

    def __init__(self, root: Node, config: Node | None = None, *, is_ours: bool = False) -> None:
        nodes = list(_nodes(root, config or {}))
        self._root, self._is_ours = root, is_ours
        self._configs = {id(node): config for node, config in nodes}
        self._definitions = {it["ref"]: it for node, _ in nodes for it in node.get("definitions", ())}
        self._validators: dict[tuple[int, bool], SchemaValidator] = {}
        self._key_maps: dict[int, Node] = {}
        self._objects = {
            id(node): read_object(node, config, by_alias=is_ours) for node, config in nodes if node["type"] in _OBJECTS
        }
        self.objects = list(self._objects.values())
        self.patterns = {str(getattr(it, "pattern", it)) for node, _ in nodes if (it := node.get("pattern"))}
        types = {node["type"] for node, _ in nodes}
        self._has_times, self._has_floats = not types.isdisjoint(_TIMES), "float" in types
        self._has_paths = any(not it.keys for model in self.objects for it in model.fields)
        self._is_at_risk = self._has_paths or any(_may_lose_keys(node) for node, _ in nodes)

    def review(self, value: object, text: bytes) -> Review | None:
        """Look through `value`, whose JSON is `text`. Most need no look, and give `None`."""
        if not (
            self._is_at_risk
            or (self._has_times and _holds_numeral(text))
            or (self._has_floats and len(text) >= len(_PAST_FLOATS) and _PAST_FLOATS in text.translate(_AS_ZEROS))
        ):
            return None
        review = Review()
        try:
            self._walk(self._root, value, (), review)
        except RecursionError:
            review.faults.append({"code": "limit", "path": (), "expected": "nested less deeply"})
        if review.needs_names:
            problem = "cannot be sent beside a field whose alias is a path"
            review.faults += [{"code": "ambiguous", "path": path, "problem": problem} for path in review.clashes]
        return review

    def fill(self, member: Field) -> Fill:
        """The default of a field that has one."""
        node = member.schema

        def as_json(default: object) -> tuple[object] | None:
            # A secret is written as stars, and a validator may change what it is given.
            for by_alias in (True, False):
                try:
                    text = to_json(default, by_alias=by_alias, inf_nan_mode="null")
                    if node.get("validate_default") or self._gives(node["schema"], text, default):
                        return (from_json(text),)
                except ValueError:
                    continue
            return None

        def make() -> object:
            made = as_json(node["default_factory"]())
            if made is None:
                raise TypeError(f"the default of `{member.name}` cannot be written as JSON data")
            return made[0]

        if "default_factory" in node:
            return None if node.get("default_factory_takes_data") else make
        return as_json(node.get("default"))

    def _gives(self, node: Node, text: bytes, expected: object) -> bool:
        try:
            return bool(self._validator(node).validate_json(text, by_alias=True) == expected)
        except ValidationError:
            return False
        except (TypeError, KeyError, AttributeError):
            # A validator that reads other fields cannot run alone.
            return bool(from_json(text) == expected)

    def _validator(self, node: Node, *, picks: bool = False) -> SchemaValidator:
        """The validator of one node. If it `picks`, it gives the branch of the union that takes a value."""

        def naming(choice: Any) -> core_schema.CoreSchema:
            return core_schema.no_info_after_validator_function(lambda _: choice, choice)

        if (id(node), picks) not in self._validators:
            schema: Any = node
            if picks:
                named, tags = list(map(naming, _choices(node))), node["choices"]
                schema = {**node, "choices": dict(zip(tags, named, strict=True)) if isinstance(tags, dict) else named}
                schema.pop("ref", None)
            whole = core_schema.definitions_schema(schema, list(self._definitions.values()))
            config: Any = self._configs.get(id(node))
            self._validators[id(node), picks] = SchemaValidator(whole, config)
        return self._validators[id(node), picks]

    def _run(self, node: Node, value: object, *, picks: bool = False) -> Any:
        by_name = (self._is_ours and self._has_paths) or None
        validator = self._validator(node, picks=picks)
        return validator.validate_json(to_json(value), by_alias=self._is_ours or None, by_name=by_name)

    def _walk(self, node: Node, value: Any, path: Path, review: Review) -> None:
        is_converted = False
        while inner := self._inner(node):
            is_converted |= node["type"] in _CONVERTERS
            node = inner
        kind = node["type"]
        members: Iterable[tuple[str | int, Node | None]] = ()
        if kind in _UNIONS:
            self._union(node, value, path, review)
        elif kind in _TIMES and isinstance(value, str):
            # Pydantic reads it as seconds since 1970, unless the model's own validator reads it first.
            if not is_converted and _NUMERAL.fullmatch(to_json(value)):
                expected = "a date such as 2024-01-15" if kind == "date" else "a time such as 2024-01-15T09:30:00Z"
                review.faults.append({"code": "format", "path": path, "expected": expected, "input": value})
        elif kind == "float" and isinstance(value, int):
            if abs(value) > sys.float_info.max:
                expected = "a number within the range of a Python float"
                review.faults.append({"code": "limit", "path": path, "expected": expected})
        elif kind in _OBJECTS and isinstance(value, dict):
            members = self._members(node, value, path, review)
        elif kind == "dict" and isinstance(value, dict):
            review.faults += self._merged_keys(node, value, path) if _converts_keys(node) else ()
            for key in value if "keys_schema" in node else ():
                self._walk(node["keys_schema"], key, (*path, key), review)
            members = ((key, node.get("values_schema")) for key in value)
        elif isinstance(value, list) and (items := node.get("items_schema")):
            items = items if isinstance(items, list) else [items]
            members = ((at, items[min(at, len(items) - 1)]) for at in range(len(value)))
        for step, member in members:
            if member is not None:
                self._walk(member, value[step], (*path, step), review)

    def _inner(self, node: Node) -> Node | None:
        """The schema to which `node` hands its input."""
        if node["type"] == "definition-ref":
            return self._definitions.get(node["schema_ref"])
        if node["type"] == "json" or "json_schema_input_schema" in node:
            return None
        inner: Node | None = node.get("schema") or node.get("lax_schema") or node.get("json_schema")
        return inner or next(iter(node.get("steps", ())), None)

    def _members(self, node: Node, value: dict[str, Any], path: Path, review: Review) -> list[tuple[str, Node | None]]:
        model, members = self._objects[id(node)], []
        for key in value:
            member = model.by_key.get(key)
            named = next((it for it in model.fields if it.name == key), None) if self._has_paths else None
            if named and self._is_ours and not member and not named.keys:
                member, review.needs_names = named, True
            elif named and member and named is not member and value.keys().isdisjoint(named.keys):
                review.clashes.append((*path, key))
            if not (member or model.is_open or any(key in it.heads for it in model.fields)):
                problem = "would be lost, since the value is read as a kind of object that has no such key"
                review.faults.append({"code": "undeclared", "path": (*path, key), "problem": problem})
            members.append((key, member.schema if member else node.get("extras_schema")))
        return members

    def _merged_keys(self, node: Node, value: dict[str, Any], path: Path) -> Iterator[Fault]:
        keys = self._key_maps.setdefault(id(node), {"type": "dict", "keys_schema": node["keys_schema"]})
        self._configs.setdefault(id(keys), self._configs[id(node)])
        try:
            kept = set(self._run(keys, {key: key for key in value}).values())
        except Exception:
            # The whole validation fails in the same way, and says why.
            return
        for key in value:
            if key not in kept:
                yield {"code": "duplicate_key", "path": (*path, key), "problem": "is read as the same key as another"}

    def _union(self, node: Node, value: Any, path: Path, review: Review) -> None:
        tag = node.get("discriminator")
        tag = value.get(tag) if isinstance(tag, str) and isinstance(value, dict) else None
        try:
            is_tagged = isinstance(tag, str) and tag in node["choices"]
            picked = node["choices"][tag] if is_tagged else self._run(node, value, picks=True)
        except ValidationError:
            # The whole validation fails in the same way, and says why.
            return
        except Exception:
            # A validator cannot run apart from its model or context.
            self._any_branch(node, value, path, review)
            return
        known = len(review.faults)
        self._walk(picked, value, path, review)
        lost = [it["path"] for it in review.faults[known:] if it["code"] == "undeclared"]
        # Why the branch that has the key was passed over tells the model more than that the key is lost.
        causes = [
            cause
            for choice in (_choices(node) if lost else ())
            for cause in self._errors(choice, value, path)
            if cause["code"] != "undeclared" and any(cause["path"][: len(it)] == it for it in lost)
        ]
        review.faults[known:] = causes or review.faults[known:]

    def _any_branch(self, node: Node, value: Any, path: Path, review: Review) -> None:
        """Refuse a value that a branch which is known to take it would change."""
        for choice in _choices(node):
            try:
                self._run(choice, value)
            except Exception:
                continue
            self._walk(choice, value, path, review)

    def _errors(self, node: Node, value: object, path: Path) -> list[Fault]:
        try:
            self._run(node, value)
        except ValidationError as error:
            return [fault(it, value, path) for it in error.errors(include_url=False)]
        except Exception:
            # The refusal stands without its cause.
            return []
        return []
