"""What a change to a schema or a list of tools does."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._errors import ModelError
from ._schema import SchemaLike, resolve
from ._toolset import tool_list


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether one schema takes all that another does. "no" has a `witness`, and "unknown" a `reason`."""

    verdict: Literal["yes", "no", "unknown"]
    witness: Any = None
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.verdict == "yes"


@dataclass(frozen=True, slots=True)
class Change:
    """One difference. `tool` is set where lists of tools are compared."""

    code: str
    path: tuple[str | int, ...]
    breaking: bool
    message: str
    tool: str | None = None
    id: str = ""
    """What `accept` knows it by. No wording, key order or edit elsewhere changes it."""
    accepted: bool = False


@dataclass(frozen=True, slots=True)
class Diff:
    """`backward` asks whether the new takes every old value, and `forward` the reverse. It prints as a report."""

    breaking: bool
    backward: Verdict
    forward: Verdict
    changes: tuple[Change, ...]
    _report: str = field(repr=False)
    unmatched: tuple[str, ...] = ()
    """The ids in `accept` that no change has."""

    def __str__(self) -> str:
        return self._report


def _read(json: dict[str, Any]) -> Diff:
    backward, forward = (
        Verdict(it["verdict"], it.get("witness"), it.get("reason")) for it in (json["backward"], json["forward"])
    )
    changes = (
        Change(it["code"], tuple(it["path"]), it["breaking"], it["message"], it.get("tool"), it["id"], it["accepted"])
        for it in json["changes"]
    )
    return Diff(json["breaking"], backward, forward, tuple(changes), json["text"], tuple(json["unmatched"]))


def _ids(accept: Iterable[str]) -> list[str]:
    return [accept] if isinstance(accept, str) else [*accept]


def _compared(schema: _native.Schema[Any]) -> _native.Schema[Any]:
    return schema._model.compared() if schema._model else schema


def _takes(schema: _native.Schema[Any], value: object) -> bool | None:
    """Whether the schema and its validators take a value, unless one of them raises."""
    try:
        if not schema._allows(value):
            return False
        if schema._model:
            schema._model.build(value, None)
    except ModelError:
        return False
    except Exception:
        return None
    return True


def diff(
    old: SchemaLike[Any],
    new: SchemaLike[Any],
    *,
    exact: bool = False,
    outputs: bool = False,
    accept: Iterable[str] = (),
) -> Diff:
    """Compare two schemas as `parse` reads them, or `exact`ly. An added or changed validator gives "unknown".

    With `outputs` they describe results, so that taking more is what breaks a reader. `accept` has the ids of the
    breaking changes that are meant, or the lines of a file of them.
    """
    before, after = resolve(old), resolve(new)

    def takes(is_new: bool, value: object) -> bool | None:
        return _takes(after if is_new else before, value)

    options = {"exact": exact, "outputs": outputs, "accept": _ids(accept)}
    return _read(_native.diff(_compared(before), _compared(after), takes, options))


def diff_tools(old: object, new: object, *, exact: bool = False, accept: Iterable[str] = ()) -> Diff:
    """Compare two lists of tools or snapshots, or the files that hold them."""
    return _read(_native.diff_tools(tool_list(old), tool_list(new), {"exact": exact, "accept": _ids(accept)}))


def snapshot(tools: object) -> str:
    """The text of a canonical list of tools, to commit."""
    return _native.snapshot(tool_list(tools))
