"""From text to instances, beside Pydantic."""

from collections.abc import Callable, Iterator

import msgspec
import pydantic
from race import Case
from samples import MODELS, Forecast, RowData, Table, TableData, TableDict, as_text, rows

import callpact


def refuses(validate: Callable[[str], object], text: str) -> object:
    try:
        return validate(text)
    except pydantic.ValidationError as error:
        return error.errors()


def cases() -> Iterator[Case]:
    pydantics = "model.model_validate_json(text)"
    for name, (model, value) in MODELS.items():
        names = {"callpact": callpact, "model": model, "text": as_text(value)}
        most = 1.7 if model is Forecast else 1.4
        yield Case("parse", name, {"callpact": "callpact.parse(model, text)", "Pydantic": pydantics}, names, most)
        if name in ("two fields", "50 rows"):
            for option in ("stop='end_turn'", "stop='tool_calls', tool='save', destructive=True, unknown='reject'"):
                entrants = {"callpact": f"callpact.parse(model, text, {option})", "Pydantic": pydantics}
                yield Case("options", f"{name}, {option.count('=')}", entrants, names, most)
            entrants = {"callpact": "callpact.parse(model, fenced)", "Pydantic, clean": pydantics}
            yield Case("repair", f"{name}, fenced", entrants, names | {"fenced": f"```json\n{as_text(value)}\n```"})
            for method in ("validate", "parse_value"):
                entrants = {"callpact": f"callpact.{method}(model, value)", "Pydantic": "model.model_validate(value)"}
                yield Case(f"{method} to a model", name, entrants, names | {"value": value})

    for name, cls, value in [
        ("dataclass, 1 row", RowData, rows(2)[1]),
        ("dataclass, 50 rows", TableData, {"rows": rows(50)}),
        ("TypedDict, 50 rows", TableDict, {"rows": rows(50)}),
        ("list[int], 200", list[int], list(range(200))),
    ]:
        names = {"schema": callpact.Schema(cls), "text": as_text(value)}
        names |= {"adapter": pydantic.TypeAdapter(cls), "decoder": msgspec.json.Decoder(cls)}
        entrants = {
            "callpact": "schema.parse(text)",
            "Pydantic": "adapter.validate_json(text)",
            "msgspec": "decoder.decode(text)",
        }
        yield Case("standard types", name, entrants, names)

    for name, model, value in [
        ("two fields", Forecast, {"city": "Oslo", "days": "soon"}),
        ("1 row of 50", Table, {"rows": [*rows(49), rows(1)[0] | {"id": -1}]}),
    ]:
        names = {"callpact": callpact, "model": model, "text": as_text(value), "refuses": refuses}
        entrants = {
            "callpact": "callpact.parse(model, text).errors",
            "Pydantic": "refuses(model.model_validate_json, text)",
        }
        yield Case("invalid text", name, entrants, names, result=len)
