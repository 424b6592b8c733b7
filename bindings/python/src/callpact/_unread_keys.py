"""Finding the keys that a `before` or `wrap` validator loses.

A key that is missing from the result may have been read, as an old name is, or ignored, as a misspelt one is. No schema
tells which, so the validator is run again without the key, and with another value in it. The key has been read if
either changes the result. That says nothing of the same key in another item of a list, so each item needs its own
evidence.
"""

import functools
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import ValidationError, from_json

from ._model import Path

# How many keys are tried, alone or in all items at once. Any further ones count as unread, which loses nothing.
_MOST_TRIED_KEYS = 128
_ABSENT, _RAISED = object(), object()


@dataclass
class _Refusal:
    places: list[Path]


def _decoded(part: object) -> object:
    """The object or array that `part` holds as JSON text, which a validator may decode for itself, or else `part`."""
    if not isinstance(part, str) or not part.lstrip().startswith(("{", "[")):
        return part
    try:
        return from_json(part)
    except ValueError:
        return part


def missing_keys(sent: object, given: object, path: Path = ()) -> Iterator[Path]:
    """The keys of `sent`, at any depth and also in JSON text, that `given` lacks."""
    if not isinstance(given, str):
        sent = _decoded(sent)
    if isinstance(sent, dict):
        kept = given if isinstance(given, dict) else {}
        for key, member in sent.items():
            if key not in kept:
                yield (*path, key)
            yield from missing_keys(member, kept.get(key), (*path, key))
    elif isinstance(sent, list):
        items = given if isinstance(given, list | tuple) else ()
        for at, item in enumerate(sent):
            yield from missing_keys(item, items[at] if at < len(items) else None, (*path, at))


def _changed(part: Any, paths: list[Path], change: Callable[[object], object]) -> Any:
    """A copy of JSON data in which `change` has replaced the member at each of `paths`, if there is one."""
    if () in paths:
        return change(part)
    if (inner := _decoded(part)) is not part:
        return json.dumps(_changed(inner, paths, change), ensure_ascii=False)
    below: dict[str | int, list[Path]] = {}
    for path in paths:
        if isinstance(part, dict) or len(path) > 1:
            below.setdefault(path[0], []).append(path[1:])
    if isinstance(part, dict):
        copy = part | {key: _changed(part[key], rest, change) for key, rest in below.items() if key in part}
        return {key: it for key, it in copy.items() if it is not _ABSENT}
    if isinstance(part, list):
        return [_changed(it, below[at], change) if at in below else it for at, it in enumerate(part)]
    return part


def _absent(_: object) -> object:
    return _ABSENT


def _another(member: object) -> object:
    """It keeps the type where it can, since a validator may treat all members alike, as by stripping them."""
    if isinstance(member, bool):
        return not member
    if isinstance(member, int | float):
        return member + 1
    return f"{member}1" if isinstance(member, str) else "1"


def _members(part: object) -> dict[Any, object]:
    if isinstance(part, list | tuple):
        return dict(enumerate(part))
    return part if isinstance(part, dict) else dict(getattr(part, "__dict__", {}))


def _differs(before: object, tried: object, after: object) -> bool:
    """Whether `tried` differs in a part that is the same `before` and `after` it, which a clock's time is not."""
    if before == after:
        return before != tried
    sides = [_members(it) for it in (before, tried, after)]
    return any(_differs(*(side.get(key) for side in sides)) for key in sides[0] | sides[1])


def _differences(before: object, tried: object, place: Path = ()) -> dict[Path, object]:
    """The smallest parts of `tried` that are not as they were `before`, by their places."""
    if before == tried:
        return {}
    old, new = _members(before), _members(tried)
    below: dict[Path, object] = {}
    if old and new:
        for key in old | new:
            below |= _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), (*place, key))
    return below or {place: tried}


def _traced_keys(paths: list[Path], before: object, probe: Callable[[list[Path]], object]) -> set[Path]:
    """Those of `paths`, which are one key in many items, that each have an effect of their own under `probe`.

    For each bit of an item's number, the items that have the bit are changed in one run and the others in a second. A
    place in the result that depends on one item reacts in just one run of each pair, and always in the same way, so its
    reactions spell that item's number, wherever the validator has moved the item. A place that follows several items,
    or a clock, reacts in both runs of some pair or in neither, and is evidence for no item.
    """
    traces: dict[Path, tuple[int, object]] = {}
    # No item has the first bit, so a key that all items ignore costs one pair of runs.
    first = (len(paths) - 1).bit_length()
    for bit in range(first, -1, -1):
        runs = [probe([path for item, path in enumerate(paths) if (item >> bit) & 1 == side]) for side in (0, 1)]
        if any(it is _RAISED for it in runs):
            return set()
        effects: list[dict[Path, object]]
        if any(isinstance(it, _Refusal) for it in runs):
            # A refusal hides the output, so the two runs can be compared only by their faults.
            effects = [dict.fromkeys(it.places, _Refusal) if isinstance(it, _Refusal) else {} for it in runs]
        else:
            effects = [_differences(before, it) for it in runs]
        if bit == first:
            traces = {place: (0, effect) for place, effect in effects[0].items()}
        traces = {
            place: (item | side << bit, effect)
            for place, (item, effect) in traces.items()
            for side in (0, 1)
            if place in effects[side] and place not in effects[1 - side] and effects[side][place] == effect
        }
        if not traces:
            break
    return {paths[item] for item, _ in traces.values() if item < len(paths)}


def unread_keys(validate: Callable[[object], object], value: object, keys: Iterable[Path]) -> list[Path]:
    """Those of the `keys` of `value` that are not shown to have an effect on what `validate` makes of it."""

    def run(sent: object) -> object:
        try:
            return validate(sent)
        except ValidationError as error:
            return _Refusal([it["loc"] for it in error.errors()])
        except Exception:
            return _RAISED

    def probe(change: Callable[[object], object], paths: list[Path]) -> object:
        return run(_changed(value, paths, change))

    def is_read(path: Path) -> bool:
        without, altered, after = probe(_absent, [path]), probe(_another, [path]), run(value)
        if without is _RAISED or isinstance(without, _Refusal) or isinstance(altered, _Refusal):
            return True
        return any(tried is not _RAISED and _differs(before, tried, after) for tried in (without, altered))

    keys = list(dict.fromkeys(keys))
    before = run(value) if keys else _RAISED
    if before is _RAISED or isinstance(before, _Refusal):
        return keys
    groups: dict[Path, list[Path]] = {}
    for path in keys:
        groups.setdefault(tuple(0 if isinstance(step, int) else step for step in path), []).append(path)
    read: set[Path] = set()
    tries = _MOST_TRIED_KEYS
    for group in groups.values():
        if len(keys) > _MOST_TRIED_KEYS and len(group) > 1 and tries > 0:
            tries -= 1
            for change in (_another, _absent):
                if not read.issuperset(group):
                    read |= _traced_keys(group, before, functools.partial(probe, change))
        rest = [path for path in group if path not in read]
        if len(rest) <= tries:
            tries -= len(rest)
            read.update(filter(is_read, rest))
    return [path for path in keys if path not in read]
