"""What one repair adds to a call of 5 KB. Each fault is put in each call at its first, middle and last place."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel
from race import Case

import callpact


class Record(BaseModel):
    id: int
    title: str
    count: int
    state: Literal["open", "in_review", "closed"]
    owner: str = ""
    tags: list[str] = []
    body: str = ""


class Rows(BaseModel):
    table: str
    rows: list[Record]


def lines(name: str) -> list[Any]:
    file = Path(__file__).parents[4] / "cases/one-repair" / f"{name}.jsonl"
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def damaged(clean: str, fault: dict[str, Any]) -> dict[str, str]:
    """Each text that `fault` makes of `clean`, by the name of its place."""
    old, new = fault["from"], fault["to"]
    if old is None:
        return {"around": fault["before"] + clean + fault["after"]}
    parts = clean.split(old)
    count = len(parts) - 1
    places = {"start": 0, "middle": count // 2, "end": count - 1} if count > 1 else dict.fromkeys(["once"] * count, 0)
    return {name: old.join(parts[: at + 1]) + new + old.join(parts[at + 1 :]) for name, at in places.items()}


def cases() -> Iterator[Case]:
    for call in lines("calls"):
        clean = json.dumps(call["value"], separators=(",", ":"))
        forms: dict[str, Any] = {"JSON Schema": callpact.Schema(call["schema"])}
        if call["name"] == "rows":
            forms["Pydantic"] = Rows
        for form, schema in forms.items():
            for fault in lines("faults"):
                for place, text in damaged(clean, fault).items():
                    if callpact.parse(schema, text).repairs[0].code != fault["code"]:
                        raise AssertionError(f"{call['name']}, {fault['name']}: another repair")
                    yield Case(
                        f"one repair, {call['name']}, {form}",
                        f"{fault['name']}, {place}",
                        {"callpact": "parse(schema, text).value", "clean": "parse(schema, clean).value"},
                        {"parse": callpact.parse, "schema": schema, "text": text, "clean": clean},
                        most=2,
                        # A raw newline stays in the value, which then differs from the clean one.
                        result=type if fault["code"] == "control_character" else lambda value: value,
                    )
