"""Contracts, and the ledger."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import pytest
from pydantic import BaseModel, field_validator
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
