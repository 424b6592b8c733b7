"""A schema that is given anew in each call, beside a `Schema` that is kept.

A dict may have been changed since the last call, so it must be read whole, and has no target.
"""

from collections.abc import Iterator
from typing import Literal

from race import Case
from samples import FORECAST, Box, Circle, Forecast, Row, Table, as_text, real_calls, rows

import callpact


def cases() -> Iterator[Case]:
    names = {"callpact": callpact, "Literal": Literal} | {it.__name__: it for it in (Box, Circle, Forecast, Row)}
    names |= {"small": Forecast.model_json_schema(), "table": Table.model_json_schema()}
    for name, source, value, most in [
        ("a model", "Forecast", FORECAST, 1.5),
        ("list[Model], 1", "list[Forecast]", [FORECAST], 1.5),
        ("list[Model], 50", "list[Row]", rows(50), 1.5),
        ("a union of models", "Circle | Box", {"radius": 2.5}, 1.5),
        ("dict[str, list[int]]", "dict[str, list[int]]", {"a": [1, 2, 3], "b": []}, 1.5),
        ("list[Literal]", "list[Literal['a', 'b']]", ["a", "b", "a"], 1.5),
        ("an expression", "'string[]'", ["red", "green", "blue"], 1.5),
        ("a definition", "callpact.define({'city': 'string', 'days?': 'number.integer >= 1'})", FORECAST, None),
        ("a dict, two fields", "small", FORECAST, None),
        ("a dict, 50 rows", "table", {"rows": rows(50)}, None),
    ]:
        own = names | {"kept": callpact.Schema(eval(source, names)), "text": as_text(value)}
        entrants = {"callpact": f"callpact.parse({source}, text)", "kept": "kept.parse(text)"}
        if most and source.endswith("]"):
            # No cache can save what Python itself takes to make the annotation.
            entrants["kept, after making the annotation"] = f"({source}) and kept.parse(text)"
        yield Case("afresh", name, entrants, own, most)

    if calls := [(schema, callpact.Schema(schema), as_text(value)) for schema, value in real_calls(15)]:
        entrants = {
            "callpact": "[callpact.parse(schema, text) for schema, kept, text in calls]",
            "kept": "[kept.parse(text) for schema, kept, text in calls]",
        }
        yield Case("afresh", f"{len(calls)} real dicts", entrants, {"callpact": callpact, "calls": calls})
