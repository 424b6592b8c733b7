"""Finding the keys that a `before` or `wrap` validator loses.

A key that is missing from the result may have been read, as an old name is, or ignored, as a misspelt one is. No schema
tells which, so the validator is run again without the key, and with another value in it. The key has been read if
either changes the result.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic_core import ValidationError, from_json

from ._model import Path

# How many different keys are tried. Any further ones count as unread, which loses nothing.
_MOST_TRIED_KEYS = 128
_ABSENT, _REFUSED, _RAISED = object(), object(), object()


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


def _changed(part: Any, path: Path, change: Callable[[object], object]) -> Any:
    """A copy of JSON data in which `change` has replaced the member at `path`, if there is one."""
    if not path:
        return change(part)
    if (inner := _decoded(part)) is not part:
        return json.dumps(_changed(inner, path, change), ensure_ascii=False)
    step, rest = path[0], path[1:]
    if isinstance(part, dict) and step in part:
        copy = part | {step: _changed(part[step], rest, change)}
        return {key: it for key, it in copy.items() if it is not _ABSENT}
    if isinstance(part, list) and rest:
        return [_changed(it, rest, change) if at == step else it for at, it in enumerate(part)]
    return part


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


def unread_keys(validate: Callable[[object], object], value: object, keys: Iterable[Path]) -> list[Path]:
    """Those of the `keys` of `value` that have no effect on what `validate` makes of it."""

    def run(sent: object) -> object:
        try:
            return validate(sent)
        except ValidationError:
            return _REFUSED
        except Exception:
            return _RAISED

    def is_read(path: Path) -> bool:
        without, altered = run(_changed(value, path, lambda _: _ABSENT)), run(_changed(value, path, _another))
        after = run(value)
        if without is _REFUSED or without is _RAISED or altered is _REFUSED:
            return True
        return any(tried is not _RAISED and _differs(before, tried, after) for tried in (without, altered))

    keys = list(dict.fromkeys(keys))
    before = run(value) if keys else _REFUSED
    if before is _REFUSED or before is _RAISED:
        return keys
    # The items of a list are taken to be read alike, which keeps the work linear.
    verdicts: dict[Path, bool] = {}
    unread = []
    for path in keys:
        pattern = tuple(0 if isinstance(step, int) else step for step in path)
        if pattern not in verdicts and len(verdicts) < _MOST_TRIED_KEYS:
            verdicts[pattern] = is_read(path)
        if not verdicts.get(pattern):
            unread.append(path)
    return unread
