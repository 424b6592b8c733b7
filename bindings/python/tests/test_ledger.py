"""Contracts, and the ledger."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field, SecretStr, field_validator
from support import EXAMPLES, faults

import callpact


class Old(BaseModel):
    name: str


class New(BaseModel):
    first: str
    last: str

    @field_validator("last")
    @classmethod
    def capital(cls, last: str) -> str:
        assert last[0].isupper(), "it must start with a capital"
        return last


def split(old: dict[str, Any]) -> dict[str, Any]:
    first, last = old["name"].split(" ")
    return {"first": first, "last": last}


PEOPLE = callpact.Contract(
    {
        "contract": "person",
        "versions": {1: {}, 2: {"migrate": [{"call": {"function": "split"}}]}},
        "decisions": {"initial": {"call": "initial"}},
    },
    schemas={1: Old, 2: New},
    functions={"split": split, "initial": lambda new: new["last"][0]},
)


@pytest.fixture
def ledger(tmp_path: Path) -> callpact.Ledger:
    return callpact.Ledger(tmp_path / "ledger.db")


def test_a_contract_migrates_to_an_instance() -> None:
    result = PEOPLE.parse("{name: 'A B'}", version=1)
    assert result.unwrap() == New(first="A", last="B")
    assert result.repairs
    assert PEOPLE.migrate({"name": "A B"}, version=1, to=1).unwrap() == Old(name="A B")
    assert PEOPLE.decide({"name": "A B"}, version=1).unwrap() == {"initial": "B"}
    assert PEOPLE.schema(1).parse('{"name": "x"}').unwrap() == Old(name="x")


def test_a_contract_says_what_failed() -> None:
    assert faults(PEOPLE.migrate({"name": "A b"}, version=1)) == [("predicate", "last")]
    with pytest.raises(ValueError, match="unpack"):
        PEOPLE.migrate({"name": "A"}, version=1)
    ticket = {"title": "t", "priority": "high", "actions": []}
    refused = callpact.Contract(EXAMPLES / "support-ticket.yaml").migrate(ticket, version=1)
    assert isinstance(refused, callpact.ContractRefused)
    assert refused.step == "urgent-has-action"
    with pytest.raises(callpact.SchemaError, match="cannot be read"):
        callpact.Contract("absent.yaml")


def test_calls_are_recorded_reviewed_and_replayed(ledger: callpact.Ledger) -> None:
    recorder = ledger.recorder(PEOPLE)
    receipt = recorder.record("r1", '{"name": "A B"}', schema_version=1, time=datetime(2026, 3, 2))
    assert (receipt.result.unwrap(), receipt.decisions) == (New(first="A", last="B"), {"initial": "B"})
    assert not recorder.record("r1", '{"name": "A B"}', schema_version=1).is_new
    assert not recorder.record("r2", '{"name": "A"}', schema_version=1).result
    assert not recorder.record("r3", '{"name": "A b"}', schema_version=1).result
    assert [record["request_id"] for record in ledger.review()] == ["r2", "r3"]
    ledger.fix("r2", {"name": "A C"}, PEOPLE)
    ledger.dismiss("r3", "a test")
    assert ledger.value_as("r2", PEOPLE) == {"first": "A", "last": "C"}
    assert ledger.replay(PEOPLE, lambda value, _version: sorted(value))["ok"]
    with pytest.raises(ValueError, match="not JSON data"):
        ledger.replay(PEOPLE, lambda value, _version: set(value))
    assert ledger.status(PEOPLE)
    assert ledger.drift()
    ledger.prune(datetime.now() - timedelta(days=1))
    assert ledger.count() == 2
    with pytest.raises(callpact.LedgerError):
        ledger.get("r1")


def test_a_tool_is_recorded_as_its_model_judges_it(ledger: callpact.Ledger) -> None:
    recorder = ledger.tool_recorder("greet", New, sensitive=["/first"])
    assert recorder.record("r1", '{"first": "secret", "last": "B"}').result.unwrap().first == "secret"
    assert faults(recorder.record("r2", '{"first": "secret", "last": "b"}').result) == [("predicate", "last")]
    with pytest.raises(IndexError):
        recorder.record("r3", '{"first": "secret", "last": ""}')
    assert [record["request_id"] for record in ledger.review()] == ["r2", "r3"]
    assert "secret" not in str(list(ledger.records()))


def test_a_validator_that_quotes_a_sensitive_value_leaves_no_trace(ledger: callpact.Ledger) -> None:
    class Card(BaseModel):
        number: str

        @field_validator("number")
        @classmethod
        def known(cls, number: str) -> str:
            raise ValueError(f"{number} is unknown")

    def lookup(card: dict[str, Any]) -> object:
        raise KeyError(card["number"])

    terms = {"contract": "card", "sensitive": ["/number"]}
    judged = callpact.Contract(terms | {"versions": {1: {}}}, schemas={1: Card})
    raising = callpact.Contract(
        terms
        | {"contract": "raising", "versions": {1: {"def": {"number": "string"}}}, "decisions": {"d": {"call": "f"}}},
        functions={"f": lookup},
    )
    recorders = [ledger.tool_recorder("pay", Card, sensitive=["/number"]), *map(ledger.recorder, (judged, raising))]
    for at, recorder in enumerate(recorders):
        assert not recorder.record(f"r{at}", '{"number": "secret"}').result
    assert "secret" not in str(list(ledger.records()))


def test_a_side_effect_runs_once_among_threads(ledger: callpact.Ledger) -> None:
    recorder = ledger.recorder(PEOPLE)

    def act(_: int) -> bool:
        recorder.record("r1", '{"name": "A B"}', schema_version=1)
        with ledger.once("r1", "greet") as is_mine:
            return is_mine

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(act, range(8))) == 1


def test_a_side_effect_that_raises_goes_to_review(ledger: callpact.Ledger) -> None:
    ledger.recorder(PEOPLE).record("r1", '{"name": "A B"}', schema_version=1)
    with pytest.raises(TimeoutError), ledger.once("r1", "greet"):
        raise TimeoutError
    assert ledger.claim("r1", "greet") == "in_review"
    ledger.settle("r1", "greet", ran=True)
    assert ledger.claim("r1", "greet") == "done"


class Careful(BaseModel):
    dry_run: bool = True


@dataclass
class PlainCareful:
    dry_run: bool = True


def deciding(model: Any) -> callpact.Contract:
    terms = {"contract": "c", "versions": {1: {}}, "decisions": {"saw": {"call": "saw"}}}
    return callpact.Contract(terms, schemas={1: model}, functions={"saw": lambda value: value})


@pytest.mark.parametrize("model", [Careful, PlainCareful])
def test_steps_and_decisions_see_a_models_defaults(model: Any, ledger: callpact.Ledger) -> None:
    class Bold(BaseModel):
        dry_run: bool = False

    receipt = ledger.recorder(deciding(model)).record("r1", "{}")
    assert (receipt.result.unwrap(), receipt.decisions) == (model(), {"saw": {"dry_run": True}})
    assert deciding(list[model]).decide([{}]).unwrap() == {"saw": [{"dry_run": True}]}
    both = callpact.Contract({"contract": "c", "versions": {1: {}, 2: {}}}, schemas={1: model, 2: Bold})
    assert both.parse("{}", version=1).unwrap() == both.migrate({}, version=1).unwrap() == Bold(dry_run=True)


def test_a_factory_runs_once_for_the_value_and_its_decisions(ledger: callpact.Ledger) -> None:
    class Job(BaseModel):
        id: UUID = Field(default_factory=uuid4)
        how: Careful = Careful()

    receipt = ledger.recorder(deciding(Job)).record("r1", "{}")
    assert receipt.decisions == {"saw": {"id": str(receipt.result.unwrap().id), "how": {"dry_run": True}}}
    assert ledger.value_as("r1", deciding(Job)) == receipt.decisions["saw"]


def test_a_default_that_json_cannot_say_is_required() -> None:
    class Odd(BaseModel):
        most: float = float("inf")
        key: SecretStr = SecretStr("a")
        twice: float = Field(default_factory=lambda data: 2 * data["most"])

    assert faults(deciding(Odd).parse("{}")) == [("required", "most"), ("required", "key"), ("required", "twice")]


@pytest.mark.parametrize("number", ["1e-400", "1e400", "9" * 5000])
def test_a_number_that_python_cannot_hold_goes_to_review(number: str, ledger: callpact.Ledger) -> None:
    version = {"def": {"x": "number", "key": "string"}}
    contract = callpact.Contract({"contract": "n", "sensitive": ["/key"], "versions": {1: version}})
    recorder = ledger.recorder(contract)
    assert recorder.record("r1", '{"x": 1e-300, "key": "secret"}').result
    assert not recorder.record("r2", f'{{"x": {number}, "key": "secret"}}').result
    assert [record["request_id"] for record in ledger.review()] == ["r2"]
    assert "secret" not in str(list(ledger.records()))


def test_a_version_is_asked_for_only_where_there_is_a_choice() -> None:
    assert deciding(Careful).migrate({}).unwrap() == Careful()
    assert "`version=`" in str(PEOPLE.migrate({"name": "A B"}))


class Update(BaseModel):
    title: str | None = None
    assignee: str | None = None
    tags: dict[str, str] = Field(default_factory=dict)


WIRE_CALLS: list[tuple[str, dict[str, object]]] = [
    ('{"title": "x", "assignee": null, "tags": null}', {"title": "x"}),
    ('{"title": null, "assignee": {"is_null": true}, "tags": null}', {"assignee": None}),
    ('{"title": null, "assignee": null, "tags": [{"key": "a", "value": "b"}]}', {"tags": {"a": "b"}}),
]


@pytest.mark.parametrize(("text", "meant"), WIRE_CALLS)
def test_a_tools_wire_form_is_decoded_and_stored(text: str, meant: object, ledger: callpact.Ledger) -> None:
    receipts = [
        ledger.tool_recorder("update", Update, target="openai-strict").record("a", text),
        ledger.tool_recorder("update", callpact.wire(Update, "openai-strict")).record("b", text),
        ledger.tool_recorder("update", Update).record("c", text, target="openai-strict"),
    ]
    assert [it.result.unwrap().model_dump(exclude_unset=True) for it in receipts] == [meant] * 3
    assert [(it["text"], it["value"]) for it in ledger.records(target="openai-strict")] == [(text, meant)] * 3


def test_labels_a_retry_and_a_reviewer_are_stored(ledger: callpact.Ledger) -> None:
    recorder = ledger.tool_recorder("greet", Old)
    recorder.record("r1", "{", labels={"tenant": "acme"}, server="desk")
    recorder.record("r2", '{"name": "A"}', labels={"tenant": "other"}, retry_of="r1")
    assert [it["request_id"] for it in ledger.records(labels={"tenant": "acme"}, server="desk")] == ["r1"]
    assert [it["labels"] for it in ledger.records(retry_of="r1")] == [{"tenant": "other"}]
    assert ledger.fix("r1", {"name": "A"}, by="ann")["corrected_by"] == "ann"
    with pytest.raises(TypeError, match="lables"):
        recorder.record("r3", "{}", lables={})  # type: ignore[call-arg]
