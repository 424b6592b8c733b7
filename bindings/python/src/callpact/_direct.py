"""Working out, once for each model, when Pydantic may read valid text itself. `direct.rs` scans each text.

`CoreSchema.review` finds two kinds of fault. One is a value that Pydantic would misread, such as digits for a date.
That can stand only at certain places, which are listed here. A place stands for all the nodes that may read the value
there, whichever branches the unions around it pick.

The other is a key that is lost because a union picks a branch which ignores it. So a model with such a union is
validated with `extra="forbid"`, under which that branch fails. If the validation succeeds then nothing was lost, and
Pydantic would have picked the same branches anyway: it prefers the branch that sets the most fields, and one that sets
a field for every key sets more than one that loses a key. That holds only while each key counts once, which
`_counts_each_key_once` and `Place.reviews_objects` make sure of.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

from pydantic_core import ValidationError

from . import _native
from ._core_nodes import (
    OBJECTS,
    TIMES,
    UNIONS,
    Node,
    all_nodes,
    choices_of,
    converts_first,
    converts_keys,
    items_of,
    may_lose_keys,
)
from ._core_schema import CoreSchema, fault
from ._errors import ModelError
from ._validators import validation_context

_MOST_PLACES = 2000
_ANY: Node = {"type": "any"}

_SCALARS = {"none", "bool", "int", "float", "str", "bytes", "literal", "enum", "time", "timedelta"}
_SCALARS |= {"uuid", "url", "multi-host-url"}
_LISTS = {"list", "tuple", "set", "frozenset"}
_WRAPPERS = {"nullable", "default", "lax-or-strict", "json-or-python", "custom-error"}
_FUNCTIONS = {"function-before", "function-wrap", "function-plain", "function-after", "chain"}
_STRUCTURE = {"model", "model-field", "typed-dict-field", "dataclass", "dataclass-field", "dict", "definitions"}

_UNREVIEWED = {"any", *_SCALARS, *_LISTS, *_WRAPPERS, *_FUNCTIONS, *UNIONS}
"""The kinds of node at which the review finds nothing."""

_WITHOUT_CODE = {*_UNREVIEWED, *_STRUCTURE, *OBJECTS, *TIMES, "decimal", "definition-ref"} - _FUNCTIONS
"""The kinds of node that run no function, and whose inner nodes `all_nodes` finds."""


@dataclass(slots=True)
class Place:
    """What to look for in a value. Its numbers are positions in the list of places."""

    members: dict[str, int] = field(default_factory=dict)
    others: int = 0
    """The place of each key that is not among the `members`."""
    items: int = 0
    may_be_time: bool = False
    may_be_decimal: bool = False
    is_decimal: bool = False
    """Whether nothing else may read a number here."""
    reviews_objects: bool = False


def _kinds(node: Node) -> set[str]:
    return {it["type"] for it, _ in all_nodes(node, {})}


def _counts_each_key_once(core: CoreSchema) -> bool:
    """Whether `extra="forbid"` reaches every object, and the fields that a branch sets are just the keys it reads."""
    for node, config in core.nodes:
        is_known = node["type"] in _WITHOUT_CODE or node["type"] == "function-after"
        if not (is_known or _kinds(node) <= {*_UNREVIEWED, *TIMES, "decimal"}):
            return False
        if node.get("custom_init") or node.get("on_error", "raise") != "raise":
            return False
        validates_default = node["type"] == "default" and node.get("validate_default", config.get("validate_default"))
        if validates_default and not _kinds(node) <= _UNREVIEWED:
            return False
        if node.get("mode") == "left_to_right" and may_lose_keys(node):
            return False
    keys = {key for it in core.objects for key in it.by_key}
    for model in core.objects:
        # Pydantic need not take a field's name for another key where the field is read by its alias.
        hides_key = any(it.name in keys and it.name not in model.by_key for it in model.fields)
        shares_key = sum(len(set(it.keys)) for it in model.fields) > len(model.by_key)
        if model.is_open or hides_key or shares_key or any(it.heads for it in model.fields):
            return False
    return True


def _readers(core: CoreSchema, nodes: Iterable[Node]) -> list[Node]:
    """The nodes that read a value which is given to `nodes`, past unions and wrappers. An unknown one is `_ANY`."""
    waiting, seen, found = [*nodes], set(), {}
    while waiting:
        node = waiting.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if not converts_first(node) and (inner := core.inner(node)):
            waiting.append(inner)
        elif node["type"] in UNIONS:
            waiting += choices_of(node)
        else:
            is_known = node["type"] in _WITHOUT_CODE or items_of(node)
            found[id(node if is_known else _ANY)] = node if is_known else _ANY
    return [*found.values()]


def _member_nodes(core: CoreSchema, readers: list[Node], key: str | None) -> Iterator[Node]:
    """The nodes that may get the value of `key`, or without one of a key that no object declares."""
    for node in readers:
        if node["type"] in OBJECTS:
            model = core.object_of(node)
            yield from (it.schema for it in model.fields if key in it.keys)
            if model.is_open and key not in model.by_key:
                yield node.get("extras_schema", _ANY)
        elif node["type"] in ("dict", "any"):
            yield node.get("values_schema", _ANY)


def _item_nodes(readers: list[Node]) -> Iterator[Node]:
    for node in readers:
        yield from items_of(node) or ([_ANY] if node["type"] in (*_LISTS, "any") else [])


def _places(core: CoreSchema) -> list[Place] | None:
    """The places of a value, starting with that of the whole, unless there are too many."""
    positions: dict[frozenset[int], int] = {}
    listed: list[list[Node]] = []

    def position(nodes: Iterable[Node]) -> int:
        readers = _readers(core, nodes)
        # All places that hold only unreviewed scalars are one.
        readers = [] if all(it["type"] in _SCALARS for it in readers) else readers
        at = positions.setdefault(frozenset(map(id, readers)), len(listed))
        if at == len(listed):
            listed.append(readers)
        return at

    position([core.root])
    places: list[Place] = []
    # The list grows as places are found.
    for readers in listed:
        if len(listed) > _MOST_PLACES:
            return None
        kinds = {it["type"] for it in readers}
        keys = [key for it in readers if it["type"] in OBJECTS for key in core.object_of(it).by_key]
        others = position(_member_nodes(core, readers, None))
        members = {key: position(_member_nodes(core, readers, key)) for key in dict.fromkeys(keys)}
        # The keys of a dict do not count as fields.
        counts_unevenly = core.is_at_risk and not kinds.isdisjoint(OBJECTS) and not kinds.isdisjoint(("dict", "any"))
        place = Place({key: at for key, at in members.items() if at != others}, others, position(_item_nodes(readers)))
        place.may_be_time, place.may_be_decimal = not kinds.isdisjoint(TIMES), "decimal" in kinds
        place.is_decimal = kinds <= {"decimal", "none"}
        place.reviews_objects = counts_unevenly or any(it["type"] == "dict" and converts_keys(it) for it in readers)
        places.append(place)
    is_watched = any(it.may_be_time or it.may_be_decimal or it.reviews_objects for it in places)
    return places if is_watched else [Place()]


def _refuse(error: BaseException, value: object) -> NoReturn:
    if isinstance(error, ValidationError):
        raise ModelError([fault(it, value) for it in error.errors(include_url=False)]) from None
    raise error


def _leave_to_review(error: BaseException, _value: object) -> None:
    if not isinstance(error, ValidationError):
        raise error


def direct(core: CoreSchema, validator: Any, *, can_forbid: bool) -> _native.Direct | None:
    """The short way to the instances of `validator`, if it is known to give what the review would."""
    if core.has_paths:
        return None
    # A converter may move any part of a value to any place.
    moves_parts = any(converts_first(node) and not _kinds(node) <= _UNREVIEWED for node, _ in core.nodes)
    if core.is_at_risk and (moves_parts or not can_forbid or not _counts_each_key_once(core)):
        return None
    places = [Place(may_be_time=core.has_times, may_be_decimal=core.has_decimals)] if moves_parts else _places(core)
    if places is None:
        return None
    # Digits in a string then need the review wherever they stand, as they do where a time may be.
    for place in places if core.reads_floats_from_strings else ():
        place.may_be_time = True

    # Each keyword costs time, so only those are given that can matter.
    settings: dict[str, object] = {"extra": "forbid"} if core.is_at_risk else {}
    is_all_known = all(node["type"] in _WITHOUT_CODE or node["type"] in _FUNCTIONS for node, _ in core.nodes)
    if not is_all_known or any(config.get("validate_by_alias") is False for _, config in core.nodes):
        settings["by_alias"] = True
    runs_code = any(it["type"] not in _WITHOUT_CODE or it.get("post_init") for it, _ in core.nodes)
    context = validation_context.get if runs_code else None
    explain = _leave_to_review if core.is_at_risk else _refuse
    return _native.Direct(validator.validate_json, settings or None, context, explain, places)
