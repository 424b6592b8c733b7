"""Checking a dict against JSON Schema. `validate` gives a result, and the peers only a verdict."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import corvus_json_schema_rs
import jsonschema_rs
from race import Case
from samples import MODELS, Forecast, Table, as_text, real_calls, rows

import callpact

WORKLOADS = Path(__file__).parents[4] / "cases/workloads"


def validators(schema: dict[str, Any]) -> dict[str, Any]:
    return {
        "own": callpact.from_json_schema(schema, formats=False),
        "rs": jsonschema_rs.validator_for(schema, validate_formats=False),
        "corvus": corvus_json_schema_rs.compile(schema),
    }


def cases() -> Iterator[Case]:
    pairs = {name: (model.model_json_schema(), as_text(value)) for name, (model, value) in MODELS.items()}
    for folder in sorted(it for it in WORKLOADS.iterdir() if it.is_dir()):
        pairs[folder.name] = json.loads((folder / "schema.json").read_bytes()), (folder / "valid.json").read_text()
    entrants = {"callpact": "own.validate(value)", "jsonschema-rs": "rs.is_valid(value)", "Corvus": "corvus(value)"}
    for name, (schema, text) in pairs.items():
        yield Case("validate", name, entrants, validators(schema) | {"value": json.loads(text)}, 1.0, bool)
        if name in ("two fields", "50 rows"):
            lenient = entrants | {"callpact": "own.parse_value(value)"}
            yield Case("parse_value", name, lenient, validators(schema) | {"value": json.loads(text)}, result=bool)

    if calls := [(*validators(schema).values(), value) for schema, value in real_calls(5)]:
        each = {name: f"all({code} for own, rs, corvus, value in calls)" for name, code in entrants.items()}
        yield Case("validate", f"{len(calls)} real calls", each, {"calls": calls}, 1.0)
        texts = [(own, rs, as_text(value)) for own, rs, _, value in calls]
        each = {
            "callpact": "all(own.validate_json(text) for own, rs, text in texts)",
            "json and jsonschema-rs": "all(rs.is_valid(json.loads(text)) for own, rs, text in texts)",
        }
        yield Case("validate_json", f"{len(calls)} real calls", each, {"texts": texts, "json": json})

    entrants = {"callpact": "own.validate(value).errors", "jsonschema-rs": "list(rs.iter_errors(value))"}
    for name, model, value in [
        ("two fields", Forecast, {"city": "Oslo", "days": "soon"}),
        ("1 row of 50", Table, {"rows": [*rows(49), rows(1)[0] | {"id": -1}]}),
    ]:
        names = validators(model.model_json_schema()) | {"value": value}
        yield Case("invalid value", name, entrants, names, result=len)
