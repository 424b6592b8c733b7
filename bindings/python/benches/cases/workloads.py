"""From bytes to checked Python values: callpact beside Pydantic and msgspec, on cases/workloads."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import pydantic
from race import Case, plain

import callpact

WORKLOADS = Path(__file__).parents[4] / "cases/workloads"


def models(base: type, rule: Callable[..., object], tagged: Callable[[str], Any], by_tag: object) -> dict[str, Any]:
    """The workloads' schemas, with every constraint, in one peer's terms."""
    name = Annotated[str, rule(min_length=1, max_length=128)]

    class FlatSmall(base):
        city: Annotated[str, rule(min_length=1, max_length=100)]
        days: Annotated[int, rule(ge=1, le=14)]
        units: Literal["metric", "imperial"]
        include_hourly: bool

    class StringRule(tagged("string")):
        field: name
        op: Literal["equals", "not_equals", "starts_with", "contains"]
        values: Annotated[list[str], rule(min_length=1)]

    class NumberRule(tagged("number")):
        field: name
        op: Literal["eq", "lt", "gt", "between"]
        values: Annotated[list[float], rule(min_length=1)]

    class DateRule(tagged("date")):
        field: name
        op: Literal["before", "after", "on"]
        value: Annotated[str, rule(pattern="^[0-9]{4}-[0-9]{2}-[0-9]{2}$")]

    class BooleanRule(tagged("boolean")):
        field: name
        value: bool

    any_rule = Annotated[StringRule | NumberRule | DateRule | BooleanRule, by_tag]

    class Filters(base):
        combinator: Literal["and", "or"]
        rules: Annotated[list[any_rule], rule(max_length=50)]

    class Sort(base):
        field: name
        descending: bool

    class Query(base):
        title: Annotated[str, rule(max_length=200)]
        explore: name
        dimensions: Annotated[list[name], rule(max_length=20)]
        metrics: Annotated[list[name], rule(min_length=1, max_length=20)]
        filters: Filters
        sorts: list[Sort]
        limit: Annotated[int, rule(ge=1, le=5000)]
        chart: Literal["table", "bar", "line", "pie"] = "table"

    class FileEdit(base):
        path: Annotated[str, rule(min_length=1, max_length=4096)]
        content: Annotated[str, rule(max_length=1_000_000)]
        mode: Literal["create", "overwrite", "append"]
        backup: bool

    class Row(base):
        id: Annotated[int, rule(ge=0)]
        name: Annotated[str, rule(min_length=1, max_length=64)]
        score: Annotated[float, rule(ge=0, le=100)]
        active: bool
        status: Literal["new", "open", "closed"]
        tags: Annotated[list[str], rule(max_length=8)]

    class Rows(base):
        table: Annotated[str, rule(min_length=1)]
        rows: Annotated[list[Row], rule(max_length=10_000)]

    class Node(base):
        id: Annotated[int, rule(ge=0)]
        label: Annotated[str, rule(min_length=1)]
        kind: Literal["group", "task"]
        children: "list[Node]"

    # msgspec looks a forward reference up in the module.
    globals()["Node"] = Node

    class Tree(base):
        root: Node

    return {"flat-small": FlatSmall, "query": Query, "file-edit": FileEdit, "rows": Rows, "tree": Tree}


class Model(pydantic.BaseModel, extra="forbid"):
    pass


class Struct(msgspec.Struct, forbid_unknown_fields=True):
    pass


def tagged_model(tag: str) -> type:
    return pydantic.create_model(tag, __base__=Model, type=Literal[tag])


def tagged_struct(tag: str) -> type:
    return msgspec.defstruct("Tagged", [], bases=(Struct,), tag=lambda _name: tag)


def as_data(result: Any) -> object:
    value = plain(result)
    if isinstance(value, pydantic.BaseModel):
        return value.model_dump()
    return msgspec.to_builtins(value)


def cases() -> Iterator[Case]:
    pydantic_models = models(Model, pydantic.Field, tagged_model, pydantic.Discriminator("type"))
    structs = models(Struct, msgspec.Meta, tagged_struct, None)
    peers = {"Pydantic": "model.model_validate_json(text)", "msgspec": "decoder.decode(text)"}
    for name, model in pydantic_models.items():
        names = {
            "text": (WORKLOADS / name / "valid.json").read_bytes(),
            "plain": callpact.load(WORKLOADS / name / "schema.json"),
            "typed": callpact.Schema(model),
            "model": model,
            "decoder": msgspec.json.Decoder(structs[name]),
        }
        yield Case("parse to dicts", name, {"callpact": "plain.parse(text)"} | peers, names, result=as_data)
        yield Case("parse", name, {"callpact": "typed.parse(text)"} | peers, names, 1.4, as_data)
