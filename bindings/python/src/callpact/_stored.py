"""An instance as the JSON data that a contract keeps: see `stored.rs` in `callpact-host`."""

import contextlib
import dataclasses
import datetime
import enum
import json
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

_ABSENT: Any = object()


@dataclasses.dataclass(frozen=True, slots=True)
class StoredForm:
    """Writes the instances of one model."""

    has_json_text: bool = False
    """Whether a field takes its value as JSON in a string."""
    aliases: Sequence[Mapping[str, str]] = ()
    """For each TypedDict, the key that is sent for each name. Its instances do not say which they are of."""

    def as_sent(self, made: Any, sent: Any) -> Any:
        """`sent`, with each change that the model's validators made when they built `made` of it.

        A model's serializers are not used, because what they write need not be an input of the model.
        """
        if self.has_json_text and isinstance(sent, str):
            with contextlib.suppress(ValueError):
                if self.as_sent(made, decoded := json.loads(sent)) == decoded:
                    return sent
        if isinstance(made, enum.Enum):
            made = made.value
        if made is None or isinstance(made, str | int) or (isinstance(made, float) and math.isfinite(made)):
            return made
        if getattr(made, "__pydantic_root_model__", False):
            return self.as_sent(made.root, sent)
        if isinstance(made, set | frozenset) and all(isinstance(it, str | int) for it in made):
            is_same = isinstance(sent, list) and all(isinstance(it, str | int) for it in sent) and set(sent) == made
            return sent if is_same else self.as_sent(sorted(made, key=str), _ABSENT)
        if isinstance(made, list | tuple) and not isinstance(sent, dict):
            before = sent if isinstance(sent, list) and len(sent) == len(made) else [_ABSENT] * len(made)
            items = [self.as_sent(it, old) for it, old in zip(made, before, strict=True)]
            return sent if any(it is _ABSENT for it in items) else items
        members = self._members(made, sent if isinstance(sent, dict) else {})
        if members is None:
            return _scalar(made, sent)
        members = {
            key: self.as_sent(it, sent.get(key, _ABSENT) if isinstance(sent, dict) else _ABSENT)
            for key, it in members.items()
        }
        return {key: it for key, it in members.items() if it is not _ABSENT}

    def _members(self, made: Any, sent: dict[str, Any]) -> dict[str, Any] | None:
        """What an object holds, by the keys under which it is sent."""
        if isinstance(made, dict):
            if all(isinstance(key, str) for key in made):
                renamed = (it for it in self.aliases if made.keys() <= it.keys() and sent.keys() <= set(it.values()))
                sent_keys = next(renamed, {})
                return {sent_keys.get(name, name): it for name, it in made.items()}
            return dict(zip(sent, made.values(), strict=True)) if len(sent) == len(made) else None
        if (fields := getattr(type(made), "__pydantic_fields__", None)) is not None:
            members = dict(getattr(made, "__pydantic_extra__", None) or {})
            for name, field in fields.items():
                alias = field.validation_alias or field.alias or name
                keys = [it for it in getattr(alias, "choices", [alias]) if isinstance(it, str)]
                key = next((it for it in (*keys, name) if it in sent), keys[0] if keys else None)
                if key is not None and field.init is not False and hasattr(made, name):
                    members[key] = getattr(made, name)
            return members
        if dataclasses.is_dataclass(made):
            return {it.name: getattr(made, it.name) for it in dataclasses.fields(made) if it.init}
        return None


def _scalar(made: object, sent: Any) -> Any:
    """A value that JSON has no form for keeps the spelling that was sent, unless that says something else."""
    if isinstance(made, Decimal) and made.is_finite():
        with contextlib.suppress(ArithmeticError):
            if Decimal(str(sent)) == made or (isinstance(sent, float) and float(made) == sent):
                return sent
            # Digits that a float would lose are kept in a string.
            if isinstance(sent, int | float) and Decimal(repr(float(made))) == made:
                return float(made)
        return str(made)
    if isinstance(made, datetime.date | datetime.time):
        with contextlib.suppress(TypeError, ValueError):
            if type(made).fromisoformat(sent) == made:
                return sent
        return made.isoformat()
    return sent
