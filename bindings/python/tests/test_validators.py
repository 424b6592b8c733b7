"""A program's own validators, under `parse`, contracts and `diff`."""

import itertools
import json
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

import pytest
from pydantic import (
    AfterValidator,
    AnyUrl,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    Json,
    PlainValidator,
    SecretStr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    WrapValidator,
    create_model,
    field_validator,
    model_validator,
)
from support import faults
from typing_extensions import TypedDict

import callpact
from callpact.integrations._framework import FrameworkGuard, FrameworkTool


def to_cents(sent: Any) -> Any:
    return round(float(sent) * 100) if isinstance(sent, str) else sent


def split(sent: Any) -> Any:
    return sent.split(";") if isinstance(sent, str) else sent


Cents = Annotated[int, BeforeValidator(to_cents)]


def holding(annotation: Any) -> Any:
    return create_model("Holder", a=(annotation, ...))


class Pay(BaseModel):
    cents: Cents
    to: list[str]
    days: int = 1

    @field_validator("to", mode="before")
    @classmethod
    def split_to(cls, sent: Any, info: ValidationInfo) -> Any:
        return split(sent) if info.data["cents"] else sent


def test_a_before_validator_gets_the_value_as_sent_through_every_way_in() -> None:
    text, meant = '{"cents": "12.50", "to": "a;b", "days": 1}', Pay(cents=1250, to=["a", "b"])
    chunks = callpact.stream(Pay)
    chunks.push(text)
    results = [
        callpact.parse(Pay, text),
        callpact.parse_value(Pay, json.loads(text)),
        callpact.validate_json(Pay, text),
        chunks.finish(),
        callpact.wire(Pay, "openai-strict").parse(text),
        callpact.Toolset({"pay": Pay}).parse("pay", text),
        callpact.Contract({"contract": "pay", "versions": {1: {}}}, schemas={1: Pay}).parse(text),
    ]
    assert results == [callpact.Accepted(meant)] * len(results)
    assert "x-" not in json.dumps(callpact.wire(Pay, "mcp").schema)
    validator = TypeAdapter(Pay).validator
    assert FrameworkGuard({}).judge(
        FrameworkTool("pay", Pay.model_json_schema(), validator), text
    ).result.unwrap() == json.loads(text)


def test_whatever_pydantic_takes_gives_its_result() -> None:
    parts: list[Any] = [
        Cents,
        Annotated[list[str], BeforeValidator(split)],
        Annotated[float, WrapValidator(lambda sent, handler: handler(to_cents(sent)))],
        Annotated[int, PlainValidator(lambda sent: int(to_cents(sent)), json_schema_input_type=int)],
        Annotated[str, BeforeValidator(lambda sent: "none" if sent is None else sent)],
        Annotated[Literal["low", "high"], BeforeValidator(lambda sent: "high" if sent == "LOW" else sent)],
    ]
    scalars = [None, True, 0, 3.5, "", "5", "12.50", "null", "LOW", "a;b"]
    taken = 0
    for part, sent in itertools.product(parts, scalars):
        for annotation, value in ((part, sent), (part | None, sent), (list[part], [sent, sent])):
            model, text = holding(annotation), json.dumps({"a": value})
            try:
                own = model.model_validate_json(text)
            except (ValidationError, TypeError):
                continue
            taken += 1
            assert callpact.parse(model, text) == callpact.Accepted(own), (annotation, text)
    assert taken > 50


class Person(BaseModel):
    name: str = ""
    cents: int = 0
    days: int = Field(0, strict=True)

    @model_validator(mode="before")
    @classmethod
    def upgrade(cls, sent: Any) -> Any:
        return {"name": sent.get("old", "")} | sent | {"cents": to_cents(sent.get("cents", 0))}


def test_only_what_a_validator_refuses_is_repaired() -> None:
    assert callpact.parse(Pay, '{"cents": "1.50", "to": [], "Days": "2"}').unwrap() == Pay(cents=150, to=[], days=2)
    assert callpact.parse(Person, '{"cents": 5, "days": "2"}').unwrap() == Person(cents=5, days=2)
    # Repairing `days` would repair `cents` too, to 12.
    assert not callpact.parse(Person, '{"cents": "12", "days": "2"}')
    raising = holding(Annotated[list[str], BeforeValidator(lambda sent: sent.copy())])
    assert callpact.parse(raising, '{"a": "x"}').unwrap().a == ["x"]


def test_a_key_is_not_lost_behind_a_validator_and_one_that_it_reads_is_not_dropped() -> None:
    assert callpact.parse(Person, '{"old": "a"}') == callpact.Accepted(Person(name="a"))
    assert ("undeclared", "filter") in faults(callpact.parse(Person, '{"filter": "id = 3"}', destructive=True))
    decoding = holding(Annotated[holding(int), BeforeValidator(lambda it: json.loads(it) if type(it) is str else it)])
    assert callpact.parse(decoding, r'{"a": "{\"a\": 1}"}').unwrap().a.a == 1
    assert not callpact.parse(decoding, r'{"a": "{\"a\": 1, \"tenant\": 2}"}', destructive=True)


def removal(validator: Any, mode: Any = "before") -> Any:
    class Removal(BaseModel):
        path: str
        dry_run: bool = False
        made: int = Field(default_factory=itertools.count().__next__)
        convert = model_validator(mode=mode)(classmethod(validator))

    return Removal


@pytest.mark.parametrize(
    "model",
    [
        removal(lambda _, sent: sent),
        removal(lambda cls, sent: {key: it for key, it in sent.items() if key in cls.model_fields}),
        removal(lambda _, sent: {"path": sent["path"]}),
        removal(lambda _, sent, handler: handler({"path": sent["path"]}), "wrap"),
        removal(lambda cls, sent, _: cls.model_construct(path=sent["path"]), "wrap"),
    ],
)
def test_a_key_that_a_validator_ignores_is_undeclared(model: Any) -> None:
    sent = {"path": "a", "dry_rnu": True}
    assert faults(callpact.parse_value(model, sent, destructive=True)) == [("undeclared", "dry_rnu")]
    assert not callpact.parse_value(list[model], [{"path": "b"}, sent])
    tool = FrameworkTool("delete", model.model_json_schema(), TypeAdapter(model).validator)
    assert not FrameworkGuard({}).judge(tool, sent).result
    chatty = callpact.parse_value(model, {"path": "a", "reason": "old"})
    assert chatty.ok
    assert [it.code for it in chatty.repairs] == ["dropped_key"]


def test_a_key_that_a_validator_removes_counts_if_it_has_an_effect() -> None:
    model = removal(lambda _, sent: {"path": sent["args"]["file"], "dry_run": sent["args"].get("test", False)})
    for is_test in (True, False):
        value = callpact.parse_value(model, {"args": {"file": "a", "test": is_test}}, destructive=True).unwrap()
        assert (value.path, value.dry_run) == ("a", is_test)
    assert not callpact.parse_value(model, {"args": {"file": "a", "tset": True}}, destructive=True)
    rows = holding(Annotated[list[holding(int)], BeforeValidator(lambda sent: [{"a": it["old"]} for it in sent])])
    assert len(callpact.parse_value(rows, {"a": [{"old": 1}] * 200}).unwrap().a) == 200


@pytest.mark.parametrize("digits", ["1.123456789012345678", "12345678901234567.89", "19.90", "5.00", "1E-30"])
def test_a_decimal_keeps_every_digit(digits: str) -> None:
    for annotation in (Decimal, Decimal | None, Annotated[Decimal, Field(strict=True)]):
        assert str(callpact.parse(holding(annotation), f'{{"a": {digits}}}').unwrap().a) == digits
    assert str(callpact.parse(Decimal, digits).unwrap()) == digits
    nested = callpact.parse(dict[str, list[Decimal]], f"{{a: [1, {digits}]}}").unwrap()
    assert [str(it) for it in nested["a"]] == ["1", digits]
    model = holding(Decimal)
    given = (
        FrameworkGuard({})
        .judge(FrameworkTool("pay", model.model_json_schema(), TypeAdapter(model).validator), f'{{"a": {digits}}}')
        .result
    )
    assert given.unwrap() == {"a": digits}


def test_digits_that_cannot_be_kept_are_refused() -> None:
    long = '{"a": 1.0000000000000000001}'
    assert not callpact.parse(holding(Annotated[Decimal, Field(decimal_places=2)]), long)
    for annotation in (str | Decimal, Annotated[Decimal, BeforeValidator(lambda sent: sent)]):
        assert faults(callpact.parse(holding(annotation), long)) == [("limit", "a")]
        assert callpact.parse(holding(annotation), '{"a": 1.5}').unwrap().a == Decimal("1.5")
    below = '{"a": 0.99999999999999999999}'
    assert callpact.parse(holding(Annotated[Decimal, Field(lt=1)]), below).unwrap().a < 1
    assert faults(callpact.define({"a": "number < 1"}).parse(below)) == [("limit", "a")]
    assert callpact.define({"a": "number <= 1"}).parse(below).unwrap() == {"a": 1}


class Shipment(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)
    country: Annotated[str, AfterValidator(str.upper)] = Field(alias="countryCode")
    on: date
    key: SecretStr


@dataclass
class Parcel:
    countryCode: str
    on: str
    key: str

    def __post_init__(self) -> None:
        self.countryCode = self.countryCode.strip().upper()


def ruled(schema: Any, decide: Any, **more: Any) -> callpact.Contract:
    source = {"contract": "c", "versions": {1: {}}, "decisions": {"it": {"call": "decide"}}, **more}
    return callpact.Contract(source, schemas={1: schema}, functions={"decide": decide})


@pytest.mark.parametrize("schema", [Shipment, Parcel])
def test_rules_see_the_value_that_parse_gives(schema: Any) -> None:
    sent = {"countryCode": " kp", "on": "2024-01-15", "key": "k"}
    for more in ({}, {"version_key": "v"}):
        contract = ruled(schema, lambda value: value, **more)
        assert contract.decide(sent).unwrap() == {"it": sent | {"countryCode": "KP"}}
        assert contract.parse(json.dumps(sent)) == callpact.parse(schema, json.dumps(sent))


class Aliased(TypedDict):
    zip_code: Annotated[str, Field(alias="zipCode"), AfterValidator(str.upper)]


class Spelt(BaseModel):
    text: Json[list[int]]
    place: Aliased
    by_number: dict[int, set[str]]
    price: Annotated[Decimal, AfterValidator(lambda it: round(it, 1))]
    link: HttpUrl


def test_a_stored_value_keeps_the_spelling_that_its_model_takes() -> None:
    same = {"text": "[1]", "by_number": {"1": ["b", "a"]}, "link": "http://a.example"}
    decided = ruled(Spelt, lambda value: value).decide(same | {"place": {"zipCode": "n1"}, "price": "1.26"})
    assert decided.unwrap() == {"it": same | {"place": {"zipCode": "N1"}, "price": "1.3"}}


@pytest.mark.parametrize("number", [10**320, -(10**320), 2**53 + 1], ids=["huge", "negative", "odd"])
def test_a_contract_keeps_every_digit_of_a_decimal_that_a_validator_has_seen(number: int) -> None:
    contract = ruled(holding(Annotated[Decimal, AfterValidator(lambda it: it)]), lambda value: value["a"])
    assert contract.parse(f'{{"a": {number}}}').unwrap().a == contract.migrate({"a": number}).unwrap().a == number
    assert contract.decide({"a": number}).unwrap() == {"it": number}
    raised = ruled(holding(Annotated[Decimal, AfterValidator(lambda it: max(it, Decimal(abs(number))))]), bool)
    assert raised.parse('{"a": 1}').unwrap().a == abs(number)


def test_a_contract_refuses_what_a_validator_makes_that_json_cannot_hold() -> None:
    contract = ruled(holding(Annotated[int, AfterValidator(lambda it: it * it)]), bool)
    assert faults(contract.parse(f'{{"a": {10**3000}}}')) == [("predicate", "a")]


@pytest.mark.parametrize("number", ["1e400", "1e-400", "1" * 5000], ids=["huge", "tiny", "long"])
@pytest.mark.parametrize(
    "terms",
    [
        {"invariants": {"it": {"call": "f"}}},
        {"decisions": {"it": {"call": "f"}}},
        {"decisions": {"it": "self.a"}},
        {
            "versions": {
                1: {"def": {"a": "number"}},
                2: {"def": {"a": "number"}, "migrate": [{"call": {"function": "f"}}]},
            }
        },
    ],
)
def test_a_number_that_python_cannot_hold_is_refused_before_a_contracts_function(terms: Any, number: str) -> None:
    source = {"contract": "c", "write": 1, "versions": {1: {"def": {"a": "number"}}}} | terms
    contract, text = callpact.Contract(source, functions={"f": bool}), f'{{"a": {number}}}'
    assert not contract.parse(text, version=1).ok
    use = {"type": "tool_use", "id": "1", "name": "c", "input": "INPUT"}
    reply = json.dumps({"type": "message", "content": [use], "stop_reason": "tool_use"}).replace('"INPUT"', text)
    assert [call.result.ok for call in callpact.Toolset({"c": contract}).read(reply).calls] == [False]


def test_a_conversion_that_rules_cannot_see_is_refused() -> None:
    model = holding(Annotated[int, AfterValidator(lambda it: it * 100)])
    assert "rules cannot see" in str(ruled(model, bool).decide({"a": 2}))
    without_rules = callpact.Contract({"contract": "c", "versions": {1: {}}}, schemas={1: model})
    assert without_rules.parse('{"a": 2}').unwrap().a == 200


class Update(BaseModel):
    assignee: str | None = "unchanged"
    labels: dict[str, str] = {}


def test_a_contract_decodes_the_wire_form_that_it_was_asked_for_in() -> None:
    contract = callpact.Contract({"contract": "update", "versions": {1: {}}}, schemas={1: Update})
    for meant in ({}, {"assignee": None}, {"labels": {"a": "b"}}):
        text = json.dumps(callpact.wire(contract.schema(), "openai-strict").encode(meant))
        assert contract.parse(text, target="openai-strict").unwrap() == Update.model_validate(meant)


def test_no_content_is_no_answer() -> None:
    contract = callpact.Contract({"contract": "update", "versions": {1: {}}}, schemas={1: Update})
    for read in (callpact.Schema(Update).parse, callpact.wire(Update, "openai-strict").parse, contract.parse):
        assert faults(read(None)) == [("no_value",)]


def is_short(text: str) -> str:
    assert len(text) < 3
    return text


@dataclass
class Checked:
    a: str

    def __post_init__(self) -> None:
        is_short(self.a)


class Hooked(BaseModel):
    a: str

    def model_post_init(self, _context: Any) -> None:
        is_short(self.a)


class Whole(BaseModel):
    a: str

    @model_validator(mode="after")
    def check(self) -> "Whole":
        is_short(self.a)
        return self


Short = Annotated[str, AfterValidator(is_short)]
NARROWED: list[tuple[Any, Any]] = [
    (str, Short),
    (Short, Annotated[str, AfterValidator(lambda it: is_short(it * 2))]),
    (str, Annotated[Short, WithJsonSchema({"type": "string"})]),
    (Cents, int),
    (Cents, Annotated[int, Field(le=5), BeforeValidator(to_cents)]),
    (Annotated[holding(int), BeforeValidator(split)], Annotated[holding(bool), BeforeValidator(split)]),
    (Any, Annotated[Any, PlainValidator(is_short)]),
    (holding(str), Hooked),
    (holding(str), Whole),
    (datetime, AwareDatetime),
    (date, Annotated[date, Field(gt=date(2030, 1, 1))]),
    (AnyUrl, HttpUrl),
    (Annotated[Decimal, Field(le=9)], Annotated[Decimal, Field(le=9, max_digits=2)]),
]


@pytest.mark.parametrize(("old", "new"), NARROWED)
def test_diff_never_says_yes_to_a_check_that_it_cannot_see(old: Any, new: Any) -> None:
    found = callpact.diff(holding(old), holding(new))
    assert (bool(found.backward), found.breaking) == (False, True)
    for same in (old, new):
        assert callpact.diff(holding(same), create_model("Wider", a=(same, ...), b=(int, 0))).backward


def test_diff_sees_through_a_check_that_goes() -> None:
    assert callpact.diff(Short, str).backward
    assert callpact.diff(Checked, holding(str)).backward
    assert callpact.diff(holding(str), Checked).backward.verdict == "unknown"


class Limited(BaseModel):
    most: ClassVar[int] = 9
    a: str

    @field_validator("a")
    @classmethod
    def within_limit(cls, text: str) -> str:
        assert len(text) <= cls.most
        return text


class Tighter(Limited):
    most: ClassVar[int] = 2


class Named(BaseModel):
    a: str

    @field_validator("a")
    @classmethod
    def short(cls, text: str) -> str:
        return is_short(text)


def test_an_inherited_validator_is_the_same_unless_it_reads_its_class() -> None:
    assert callpact.diff(Named, create_model("Wider", __base__=Named, b=(int, 0))).backward
    assert not callpact.diff(Limited, Tighter).backward


def test_a_validator_that_decodes_a_string_loses_no_key() -> None:
    class Job(BaseModel):
        path: str
        dry_run: bool = False

    def decode(sent: object) -> object:
        return Job.model_validate_json(sent) if isinstance(sent, str) else sent

    class Removal(BaseModel):
        job: Annotated[Job, BeforeValidator(decode)]

    def parse(**job: object) -> Any:
        return callpact.parse(Removal, json.dumps({"job": json.dumps(job)}), destructive=True)

    for dry_run in (True, False):
        assert parse(path="a", dry_run=dry_run).unwrap().job == Job(path="a", dry_run=dry_run)
    assert [(it.code, it.path) for it in parse(path="a", dry_rnu=True).errors] == [("undeclared", ("job", "dry_rnu"))]


@pytest.mark.parametrize("count", [2, 300])
def test_a_key_counts_as_read_only_in_the_items_where_it_has_an_effect(count: int) -> None:
    class Job(BaseModel):
        mode: Literal["dry", "real"]
        dry_run: bool = False

    def codes(convert: Any, **item: object) -> set[str]:
        class Batch(BaseModel):
            jobs: Annotated[list[Job], BeforeValidator(convert)]

        result = callpact.parse(Batch, json.dumps({"jobs": [item] * count}), destructive=True)
        return set() if result.ok else {it.code for it in result.errors}

    def renamed(it: Any) -> object:
        return {"mode": "real", "dry_run": it.get("test", False)}

    assert not codes(lambda its: [renamed(it) for it in its], test=True)
    assert not codes(lambda its: [renamed(it) for it in reversed(its)], test=False)
    assert not codes(lambda its: [{"mode": it["kind"]} for it in its], kind="dry")
    assert "undeclared" in codes(lambda its: [*map(renamed, its[:-1]), renamed({})], test=True)
    assert "undeclared" in codes(lambda its: [renamed({}), *map(renamed, its[:-1])], test=True)
    # Every item of the result changes with the key, but only with that of the first item.
    assert "undeclared" in codes(lambda its: [renamed(its[0]) for _ in its], test=True)
