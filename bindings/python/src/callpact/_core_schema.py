"""What Pydantic will make of a value, read from its core schema. Importing this fails without Pydantic."""

import contextlib
import functools
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, is_dataclass
from decimal import Decimal
from typing import Any, NoReturn, TypeAlias

from pydantic_core import (
    ErrorDetails,
    SchemaSerializer,
    SchemaValidator,
    ValidationError,
    core_schema,
    from_json,
    to_json,
)

from ._core_nodes import (
    CHILDREN,
    OBJECTS,
    TIMES,
    UNIONS,
    Field,
    Node,
    Object,
    all_nodes,
    child_nodes,
    choices_of,
    converts_first,
    converts_keys,
    items_of,
    may_convert,
    may_lose_keys,
    read_object,
)
from ._model import Fill, Path
from ._stored import StoredForm
from ._unread_keys import missing_keys, unread_keys
from ._validators import validation_context

Fault: TypeAlias = dict[str, Any]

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


def new_validator(schema: Any, config: Any, *, is_rewritten: bool) -> SchemaValidator:
    """Unless it `is_rewritten`, Pydantic uses the validator that a model has in place of that model's part of it."""
    if not is_rewritten:
        return SchemaValidator(schema, config)
    try:
        return SchemaValidator(schema, config, _use_prebuilt=False)
    except TypeError as error:
        raise TypeError(
            "callpact cannot run async validators with this version of Pydantic, but can with 2.14"
        ) from error


def _holds_numeral(text: bytes) -> bool:
    # The first test is several times as fast as the second, and most text fails it.
    return b'""' in text.translate(None, b"+-.0123456789eE") and _NUMERAL.search(text) is not None


def _is_past_floats(number: int | str) -> bool:
    """Whether Pydantic would make infinity of an integer, or of a string that spells a number."""
    if isinstance(number, int):
        return abs(number) > sys.float_info.max
    try:
        return _NUMERAL.fullmatch(to_json(number)) is not None and math.isinf(float(number))
    except ValueError:
        return False


def _fractions(part: object, path: Path = ()) -> Iterator[tuple[Path, Decimal]]:
    """Each `Decimal` in JSON data, with its path."""
    if isinstance(part, Decimal):
        yield path, part
    elif isinstance(part, dict | list):
        for step, member in part.items() if isinstance(part, dict) else enumerate(part):
            yield from _fractions(member, (*path, step))


def _is_rounded(number: Decimal) -> bool:
    return number != number.to_integral_value() and number != Decimal(repr(float(number)))


def _copy(part: Any) -> Any:
    if isinstance(part, dict):
        return {key: _copy(it) for key, it in part.items()}
    return [_copy(it) for it in part] if isinstance(part, list) else part


def in_order(written: Any, default: object) -> Any:
    """`written`, the JSON data of `default`, with each set sorted. A set's own order is another in each process."""
    if hasattr(default, "__pydantic_serializer__") or is_dataclass(default):
        # This fails for a set of models, which are then left in their order.
        with contextlib.suppress(TypeError, ValueError):
            default = SchemaSerializer(core_schema.any_schema()).to_python(default, warnings=False)
    if isinstance(default, set | frozenset) and isinstance(written, list):
        holds_sets = all(isinstance(it, frozenset) for it in default)
        return sorted((in_order(it, set()) if holds_sets else it for it in written), key=repr)
    if isinstance(default, dict) and isinstance(written, dict) and len(default) == len(written):
        return dict(zip(written, map(in_order, written.values(), default.values()), strict=True))
    if isinstance(default, list | tuple) and isinstance(written, list) and len(default) == len(written):
        return list(map(in_order, written, default))
    return written


def _digits_lost(path: Path) -> Fault:
    return {"code": "limit", "path": path, "expected": "written in quotes, so that no digit is lost"}


class _Converted(BaseException):
    """Stops a validator at the point where it hands its value on. No `except Exception` in it can catch this."""


def _stop(value: object) -> NoReturn:
    raise _Converted(value)


@dataclass(slots=True)
class Review:
    """What is wrong with a value that Pydantic may well take."""

    faults: list[Fault] = field(default_factory=list)
    is_unchecked: bool = False
    """Whether the value may hold undeclared keys, which a validator could remove before any object sees them."""
    needs_names: bool = False
    """Whether a field whose alias is a path was sent under its name, as its JSON Schema asks."""
    clashes: list[Path] = field(default_factory=list)
    """The keys that would fill two fields if fields were read by name."""
    written: dict[Path, Decimal] = field(default_factory=dict)
    """The numbers that were written with a point or an exponent. After a converter their paths are unknown."""
    rounded: frozenset[float] = frozenset()
    """The floats that stand for numbers with more digits."""
    decimals: dict[Path, str] = field(default_factory=dict)
    """The digits of each number that is read as a `Decimal`, which Pydantic would read through a float."""

    def with_decimals(self, value: Any) -> Any:
        """A copy of the value in which each of the `decimals` is a string."""
        holder = [_copy(value)]
        for path, digits in self.decimals.items():
            *parents, last = (0, *path)
            parent: Any = holder
            for step in parents:
                parent = parent[step]
            parent[last] = digits
        return holder[0]


class CoreSchema:
    """Finds where Pydantic would lose or change a part of a value without an error.

    With `is_ours`, callpact runs the validator, and so chooses whether it reads aliases and names.
    """

    def __init__(
        self, root: Node, config: Node | None = None, *, is_ours: bool = False, is_rewritten: bool = False
    ) -> None:
        self.nodes = nodes = list(all_nodes(root, config or {}))
        self.root, self._is_ours, self._is_rewritten = root, is_ours, is_rewritten
        self._configs = {id(node): config for node, config in nodes}
        self._definitions = {it["ref"]: it for node, _ in nodes for it in node.get("definitions", ())}
        self._validators: dict[tuple[int, bool], SchemaValidator] = {}
        self._key_maps: dict[int, Node] = {}
        self._stopping: dict[int, Node] = {}
        self._objects = {
            id(node): read_object(node, config, by_alias=is_ours) for node, config in nodes if node["type"] in OBJECTS
        }
        self.objects = list(self._objects.values())
        self.patterns = {str(getattr(it, "pattern", it)) for node, _ in nodes if (it := node.get("pattern"))}
        types = {node["type"] for node, _ in nodes}
        self.has_times, self._has_floats = not types.isdisjoint(TIMES), "float" in types
        self.has_decimals = "decimal" in types
        self.has_converters = any(converts_first(node) for node, _ in nodes)
        # Only these are given a number inside a string, which the core has not held to a float's range.
        self.reads_floats_from_strings = "complex" in types or (self._has_floats and self.has_converters)
        typed_dicts = (self._objects[id(node)] for node, _ in nodes if node["type"] == "typed-dict")
        aliases = [{it.name: it.shown for it in model.fields} for model in typed_dicts]
        converts = any(may_convert(node, config) for node, config in nodes)
        self.stored_form = StoredForm("json" in types, aliases) if converts else None
        self.has_paths = any(not it.keys for model in self.objects for it in model.fields)
        self.is_at_risk = self.has_paths or any(may_lose_keys(node) for node, _ in nodes)

    def object_of(self, node: Node) -> Object:
        """The fields of a node that is one of `OBJECTS`."""
        return self._objects[id(node)]

    def review(self, value: object, text: bytes, written: str | None = None) -> Review | None:
        """Look through `value`, whose JSON is `text` and was `written` so. Most need no look, and give `None`."""
        fractions = dict(_fractions(json.loads(written, parse_float=Decimal))) if written else {}
        if not (
            self.is_at_risk
            or fractions
            or ((self.has_times or self.reads_floats_from_strings) and _holds_numeral(text))
            or (self._has_floats and len(text) >= len(_PAST_FLOATS) and _PAST_FLOATS in text.translate(_AS_ZEROS))
        ):
            return None
        review = Review(written=fractions, rounded=frozenset(float(it) for it in fractions.values() if _is_rounded(it)))
        try:
            self._walk(self.root, value, (), review)
        except RecursionError:
            review.faults.append({"code": "limit", "path": (), "expected": "nested less deeply"})
        if review.needs_names:
            problem = "cannot be sent beside a field whose alias is a path"
            review.faults += [{"code": "ambiguous", "path": path, "problem": problem} for path in review.clashes]
        return review

    def faults_as_sent(self, node: Node | None, value: object) -> list[Path]:
        """Where the validator of `node`, or of the whole model, refuses `value` or would lose a part of it."""
        node = node or self.root
        try:
            self._run(node, value)
        except ValidationError as error:
            return [fault(it, value)["path"] for it in error.errors(include_url=False)]
        except Exception:
            # One that reads other fields or a context cannot run alone, so the whole validation must tell.
            functions = (it["function"] for it, _ in all_nodes(node, {}) if it["type"].startswith("function-"))
            if all(it["type"] == "no-info" for it in functions):
                return [()]
        review = Review(is_unchecked=True)
        try:
            self._walk(node, value, (), review)
        except RecursionError:
            return [()]
        return [it["path"] for it in review.faults]

    def converts_at(self, node: Node | None = None) -> bool:
        """Whether a validator gets the value of `node` or of the model, or a part that is in no field of it."""
        waiting, seen = [node or self.root], set()
        while waiting:
            part = waiting.pop()
            if converts_first(part):
                return True
            if id(part) not in seen and part["type"] not in OBJECTS:
                seen.add(id(part))
                inner = self.inner(part)
                waiting += [inner] if inner else []
                waiting += child_nodes([part[key] for key in CHILDREN if key in part and key != "definitions"])
        return False

    def fill(self, member: Field) -> Fill:
        """The default of a field that has one."""
        node = member.schema

        def as_json(default: object) -> tuple[object] | None:
            # A secret is written as stars, and a validator may change what it is given.
            for by_alias in (True, False):
                try:
                    data = in_order(from_json(to_json(default, by_alias=by_alias, inf_nan_mode="null")), default)
                    if node.get("validate_default") or self._gives(node["schema"], to_json(data), default):
                        return (data,)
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
                named, tags = list(map(naming, choices_of(node))), node["choices"]
                schema = {**node, "choices": dict(zip(tags, named, strict=True)) if isinstance(tags, dict) else named}
                schema.pop("ref", None)
            whole = core_schema.definitions_schema(schema, list(self._definitions.values()))
            config: Any = self._configs.get(id(node))
            self._validators[id(node), picks] = new_validator(whole, config, is_rewritten=self._is_rewritten)
        return self._validators[id(node), picks]

    def _run(self, node: Node, value: object, *, picks: bool = False) -> Any:
        by_name = (self._is_ours and self.has_paths) or None
        validator = self._validator(node, picks=picks)
        return validator.validate_json(
            to_json(value), by_alias=self._is_ours or None, by_name=by_name, context=validation_context.get()
        )

    def _walk(self, node: Node, value: Any, path: Path, review: Review) -> None:
        while not converts_first(node) and (inner := self.inner(node)):
            node = inner
        kind = node["type"]
        members: Iterable[tuple[str | int, Node | None]] = ()
        if converts_first(node):
            self._converter(node, value, path, review)
        elif kind == "decimal" and type(value) in (int, float):
            if path in review.written:
                review.decimals[path] = str(review.written[path])
            elif value in review.rounded:
                review.faults.append(_digits_lost(path))
        elif kind in UNIONS:
            self._union(node, value, path, review)
        elif kind in TIMES and isinstance(value, str):
            # Pydantic reads it as seconds since 1970.
            if _NUMERAL.fullmatch(to_json(value)):
                expected = "a date such as 2024-01-15" if kind == "date" else "a time such as 2024-01-15T09:30:00Z"
                review.faults.append({"code": "format", "path": path, "expected": expected, "input": value})
        elif kind in ("float", "complex") and isinstance(value, int | str):
            if _is_past_floats(value):
                expected = "a number within the range of a Python float"
                review.faults.append({"code": "limit", "path": path, "expected": expected})
        elif kind in OBJECTS and isinstance(value, dict):
            members = self._members(node, value, path, review)
        elif kind == "dict" and isinstance(value, dict):
            review.faults += self._merged_keys(node, value, path) if converts_keys(node) else ()
            for key in value if "keys_schema" in node else ():
                self._walk(node["keys_schema"], key, (*path, key), review)
            members = ((key, node.get("values_schema")) for key in value)
        elif isinstance(value, list) and (items := items_of(node)):
            members = ((at, items[min(at, len(items) - 1)]) for at in range(len(value)))
        for step, member in members:
            if member is not None:
                self._walk(member, value[step], (*path, step), review)

    def inner(self, node: Node) -> Node | None:
        """The schema to which `node` hands its input."""
        if node["type"] == "definition-ref":
            return self._definitions.get(node["schema_ref"])
        if node["type"] == "json":
            return None
        inner: Node | None = node.get("schema") or node.get("lax_schema") or node.get("json_schema")
        return inner or next(iter(node.get("steps", ())), None)

    def _converter(self, node: Node, value: object, path: Path, review: Review) -> None:
        """Look through what a `before` or `wrap` validator hands on."""
        if "schema" not in node:
            return
        if id(node) not in self._stopping:
            stopping = {key: it for key, it in node.items() if key != "ref"}
            stopping["schema"] = core_schema.no_info_plain_validator_function(_stop)
            self._configs[id(self._stopping.setdefault(id(node), stopping))] = self._configs[id(node)]
        inner, is_known = Review(is_unchecked=review.is_unchecked, rounded=review.rounded), True
        try:
            handed_on = self._run(self._stopping[id(node)], value)
        except _Converted as converted:
            handed_on = converted.args[0]
            self._walk(node["schema"], handed_on, path, inner)
        except ValidationError:
            # The whole validation fails in the same way, and says why.
            return
        except Exception:
            # It cannot run apart from its model. It may be there to read a date, but cannot excuse a lost key.
            self._walk(node["schema"], value, path, inner)
            handed_on, is_known = value, False
        stripped = [it["path"][len(path) :] for it in inner.faults if it["code"] == "undeclared"]
        removed = list(missing_keys(value, handed_on)) if review.is_unchecked else []
        unread = unread_keys(functools.partial(self._run, node), value, stripped + removed)
        read = {(*path, *key) for key in set(stripped).difference(unread)}
        review.faults += [it for it in inner.faults if it["path"] not in read and (is_known or it["code"] != "format")]
        review.faults += [{"code": "undeclared", "path": (*path, *key)} for key in set(unread).difference(stripped)]
        review.needs_names |= inner.needs_names
        review.clashes += inner.clashes

    def _members(self, node: Node, value: dict[str, Any], path: Path, review: Review) -> list[tuple[str, Node | None]]:
        model, members = self._objects[id(node)], []
        for key in value:
            member = model.by_key.get(key)
            named = next((it for it in model.fields if it.name == key), None) if self.has_paths else None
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
        if path in review.decimals and not self._picks(node, review.decimals[path], picked):
            # As a string it would go to another branch.
            del review.decimals[path]
            review.faults += [_digits_lost(path)] if value in review.rounded else []
        lost = [it["path"] for it in review.faults[known:] if it["code"] == "undeclared"]
        # Why the branch that has the key was passed over tells the model more than that the key is lost.
        causes = [
            cause
            for choice in (choices_of(node) if lost else ())
            for cause in self._errors(choice, value, path)
            if cause["code"] != "undeclared" and any(cause["path"][: len(it)] == it for it in lost)
        ]
        review.faults[known:] = causes or review.faults[known:]

    def _picks(self, union: Node, value: object, choice: Node) -> bool:
        try:
            return self._run(union, value, picks=True) is choice
        except ValidationError:
            # Its digits break a rule that the float kept, which the whole validation will say.
            return True

    def _any_branch(self, node: Node, value: Any, path: Path, review: Review) -> None:
        """Refuse a value that a branch which is known to take it would change."""
        for choice in choices_of(node):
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
