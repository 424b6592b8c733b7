"""`callpact.testing`, and contracts that follow `write`."""

import dataclasses
import datetime
import json
import logging
import os
import re
import subprocess
import sys
import time
import typing
import uuid
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, Json, StringConstraints, WithJsonSchema, create_model, field_validator
from pydantic.json_schema import SkipJsonSchema

import callpact
from callpact import Contract
from callpact.testing import check, replay, samples, verify_wire, wire_stats


def command(*arguments, cwd):
    return subprocess.run([sys.executable, "-m", "callpact", *arguments], cwd=cwd, capture_output=True, text=True)


def one(model):
    return Contract({"contract": "c", "versions": {1: {}}}, schemas={1: model})


def two(old, new, **entry):
    return Contract({"contract": "c", "versions": {1: {}, 2: entry}}, schemas={1: old, 2: new})


def codes(report):
    return [it.code for it in report.errors]


@pytest.fixture
def lock(tmp_path):
    (tmp_path / "callpact.lock").write_text('{"format": 2, "contracts": {}}')
    return tmp_path / "callpact.lock"


class Note(BaseModel):
    text: str
    due: datetime.datetime
    id: uuid.UUID = Field(default_factory=uuid.uuid4)
    pinned: bool = False


class Tagged(Note):
    tag: str | None = None


class Short(Note):
    @field_validator("text")
    @classmethod
    def not_blank(cls, text):
        if not text:
            raise ValueError("blank")
        return text


class Picky(Note):
    @field_validator("text")
    @classmethod
    def not_secret(cls, text):
        if text == "a word that no sample has":
            raise ValueError("secret")
        return text


def test_models_with_formats_and_defaults_are_proved(lock):
    @dataclasses.dataclass
    class Loose:
        count: int = 1

    @dataclasses.dataclass
    class Firm:
        count: int

    for old, new in [(Note, Tagged), (Loose, Firm)]:
        assert check(two(old, new), lock=lock).assert_ok().contracts[0].migrations[0].up.verdict == "total"


@pytest.mark.parametrize(
    "narrower", [(datetime.date, ...), (str, Field(pattern=r"^\w+$")), (str, Field(pattern=r"\bx"))]
)
def test_a_rule_that_only_pydantic_checks_is_not_overlooked(lock, narrower):
    assert not check(two(create_model("A", a=(str, ...)), create_model("B", a=narrower)), lock=lock)


def test_a_validator_is_never_proved_and_is_accepted_apart_from_the_schema(lock):
    report = check(two(Note, Picky), lock=lock)
    assert codes(report) == ["unknown"]
    assert report.contracts[0].migrations[0].up.unproved == ("validators",)
    assert codes(check(two(Note, Picky, accept=["result"]), lock=lock)) == ["unknown"]
    accepted = check(two(Note, Picky, accept=["validators"]), lock=lock).assert_ok()
    assert accepted.contracts[0].migrations[0].up.verdict == "unknown"
    assert check(two(Picky, Note), lock=lock).contracts[0].migrations[0].back.verdict == "lossy"

    [refuted] = check(two(Note, Short, accept=["validators"]), lock=lock).errors
    assert (refuted.code, refuted.witness["text"]) == ("partial", "")
    assert codes(check(two(Tagged, Picky, accept=["validators"]), lock=lock)) == ["partial"]


def test_the_lock_notices_defaults_and_validators_and_is_the_same_in_every_process(lock):
    check(one(Picky), lock=lock, update=True).assert_ok()
    again = (
        "from test_gate import *; import sys; c = Contract({'contract': 'c', 'versions': {1: {}}}, schemas={1: Picky})"
    )
    again += "; print(check(c, lock=sys.argv[1], update=True).assert_ok().updated)"
    assert subprocess.check_output([sys.executable, "-c", again, lock], cwd=Path(__file__).parent) == b"()\n"

    assert codes(check(one(Note), lock=lock)) == ["validators_changed"]
    pinned = create_model("Picky", __base__=Picky, pinned=(bool, True))
    assert codes(check(one(pinned), lock=lock, update=True)) == ["released_changed"]

    # No search of a folder can find a contract that has no file.
    before = lock.read_text()
    assert command("check", "--update", cwd=lock.parent).returncode == 0
    assert lock.read_text() == before


def holding(kind, default=..., **config):
    return create_model("M", __config__=config, a=(kind, default))


NARROWED = [
    (holding(str, extra="allow"), holding(str)),
    (holding(dict[str, int]), holding(dict[int, int])),
    (holding(Json[list[int]]), holding(Json[list[str]])),
    (holding(Annotated[int, WithJsonSchema({})]), holding(Annotated[int, Field(le=3), WithJsonSchema({})])),
    tuple(holding(int, Field(le=it, json_schema_extra={"maximum": 9})) for it in (5, 3)),
    tuple(holding(int, Field(le=it, json_schema_extra=lambda json: json.pop("maximum"))) for it in (5, 3)),
    tuple(holding(int, Field(le=it), json_schema_extra={"properties": {"a": {"type": "integer"}}}) for it in (5, 3)),
    tuple(holding(Annotated[str, StringConstraints(strip_whitespace=True, pattern=it)]) for it in ("^#1", "^#2")),
    tuple(holding(Annotated[str, Field(pattern=re.compile("a?" * 100 + it)), WithJsonSchema({})]) for it in ("b", "c")),
]
ALTERED = [
    (holding(str), holding(Annotated[str, StringConstraints(to_lower=True)])),
    (holding(list[int], Field(default_factory=lambda: [1])), holding(list[int], Field(default_factory=lambda: [2]))),
    tuple(
        dataclasses.make_dataclass("M", [("a", list[int], dataclasses.field(default_factory=it))])
        for it in (list, lambda: [2])
    ),
]


@pytest.mark.parametrize(("old", "new"), NARROWED + ALTERED)
def test_an_edit_that_pydantics_json_schema_does_not_show_changes_a_release(lock, old, new):
    check(one(old), lock=lock, update=True).assert_ok()
    assert not check(one(new), lock=lock).ok


@pytest.mark.parametrize(("old", "new"), NARROWED)
def test_such_a_narrowing_is_not_proved(lock, old, new):
    assert not check(two(old, new), lock=lock).ok
    assert callpact.diff(old, new).breaking


def test_a_required_field_that_the_json_schema_leaves_out_is_found(lock):
    hidden = create_model("M", a=(str, ...), b=(SkipJsonSchema[int], ...))
    assert codes(check(two(holding(str), hidden), lock=lock)) == ["partial"]


class Made(Picky):
    word: Annotated[str, StringConstraints(to_lower=True)]
    kinds: set[str] = set("abcdefgh")
    more: set[str] = Field(default_factory=lambda: {"a", "b", "c", "d", "e", "f"})


class Kinds(BaseModel):
    kinds: set[str] = set("abcdefgh")


class HoldsSets(BaseModel):
    model: Kinds = Kinds()
    pair: tuple[set[str], list[int]] = (set("abcdefgh"), [2, 1])
    text: Json[Kinds]


def test_sets_deep_inside_defaults_are_locked_alike_in_every_process(lock):
    for seed, update in [("1", True), ("2", False)]:
        code = f"from test_gate import *; check(one(HoldsSets), lock=sys.argv[1], update={update}).assert_ok()"
        paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
        environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": paths}
        subprocess.run([sys.executable, "-c", code, lock], env=environment, check=True)
    assert "[2,1]" in "".join(lock.read_text().split())


def test_a_schema_that_init_wrote_agrees_with_its_model_until_a_validator_changes(tmp_path):
    assert command("init", "c", "--from", f"{__file__}:Made", cwd=tmp_path).returncode == 0
    assert command("check", "--update", cwd=tmp_path).returncode == 0
    check(Contract(tmp_path / "c.yaml", schemas={1: Made})).assert_ok()
    more = {"rule": field_validator("pinned")(lambda it: it)}
    for edited in (
        create_model("Made", __base__=Made, __validators__=more),
        create_model("Made", __base__=Made, word=(str, ...)),
    ):
        with pytest.raises(callpact.SchemaError, match="its validators are not those"):
            Contract(tmp_path / "c.yaml", schemas={1: edited})


def test_one_file_with_written_schemas_serves_the_program_the_test_and_the_command(tmp_path, lock):
    for name, model in [("v1", Note), ("v2", Tagged)]:
        (tmp_path / f"{name}.json").write_text(json.dumps(callpact.Schema(model).json_schema()))
    file = tmp_path / "c.yaml"
    file.write_text("contract: c\nversions:\n  1: {schema: v1.json}\n  2: {schema: v2.json}\n")
    contract = Contract(file, schemas={1: Note, 2: Tagged})
    assert isinstance(contract.parse('{"text": "", "due": "2026-01-01T00:00:00Z"}', version=1).unwrap(), Tagged)
    check(contract, update=True).assert_ok()
    by_test = lock.read_text()
    lock.unlink()
    assert command("check", "--update", cwd=tmp_path).returncode == 0
    assert lock.read_text() == by_test

    other_default = create_model("Note", __base__=Note, pinned=(bool, True))
    for other, cause in [(Tagged, "tag"), (Picky, "validators"), (other_default, "default")]:
        with pytest.raises(callpact.SchemaError, match=f"line 3.*another schema.*{cause}"):
            Contract(file, schemas={1: other, 2: Tagged})


def test_a_check_that_could_not_fail_is_refused(tmp_path):
    contract = two(Note, Tagged)
    (tmp_path / "empty.jsonl").write_text("\n")
    (tmp_path / "broken.jsonl").write_text("\n{\n")
    for run, cause in [
        (check, "no contract"),
        (lambda: check(contract), "`lock`"),
        (lambda: check(contract, lock=tmp_path / "mistyped.lock"), "no lock file"),
        (lambda: replay(contract, tmp_path / "empty.jsonl"), "has no calls"),
        (lambda: replay(contract, tmp_path / "broken.jsonl"), "line 2"),
        (lambda: replay(contract, tmp_path / "absent.jsonl"), "cannot read"),
        (lambda: samples(False), "no value"),
        (lambda: verify_wire([], "gemini"), "no tools"),
        (lambda: verify_wire(callpact.Toolset({"note": Note})), "no `target`"),
    ]:
        with pytest.raises((ValueError, callpact.SchemaError), match=cause):
            run()


def test_replay_runs_validators_and_a_business_function(tmp_path):
    calls = tmp_path / "calls.jsonl"
    text = json.dumps({"text": "", "due": "2026-01-01T00:00:00Z", "id": str(uuid.UUID(int=1))})
    call = {"request_id": "r\x1b1", "schema_version": 1, "text": text, "value": json.loads(text) | {"pinned": False}}
    calls.write_bytes(b"\xef\xbb\xbf" + json.dumps(call).encode() + b"\r\n\r\n")
    assert replay(two(Note, Tagged), calls).assert_ok().calls == 1
    assert [it.code for it in replay(two(Note, Tagged), calls, lambda value, _: "tag" in value).changes] == ["outcome"]
    with pytest.raises(AssertionError, match=r"r\\u001b1: state: accepted -> .*blank"):
        replay(two(Note, Short), calls).assert_ok()
    with pytest.raises(ValueError, match="not JSON"):
        replay(two(Note, Tagged), calls, lambda *_: object())


def test_samples_pass_the_models_own_checks():
    class Unpinned(Note):
        @field_validator("pinned")
        @classmethod
        def never(cls, pinned):
            assert not pinned
            return pinned

    assert any(it.get("pinned") for it in samples(Note))
    assert not any(Unpinned.model_validate(it).pinned for it in samples(Unpinned))
    assert len(samples(Note, limit=2)) == 2


def test_wire_checks_give_the_commands_figures(tmp_path):
    tools = [{"name": "note", "inputSchema": Tagged.model_json_schema()}]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    arguments = ["wire", "tools.json", "--for", "openai-strict", "--verify", "--stats", "--json"]
    printed = json.loads(command(*arguments, cwd=tmp_path).stdout)
    stats = wire_stats(tools, "openai-strict")
    assert {"before": dataclasses.asdict(stats.before), "after": dataclasses.asdict(stats.after)} == printed["stats"]
    [verified] = verify_wire(tools, "openai-strict").assert_ok().schemas
    assert (verified.tool, verified.round_trips) == ("note", printed["tools"][0]["verify"]["round_trips"])
    assert verify_wire(callpact.Toolset({"a": Note}, answer=Tagged, target="gemini")).assert_ok().schemas[1].ok


PAY = """contract: pay
write: 1
versions:
  1: {prompt: dollars, def: {amount: number.integer}}
  2: {def: {amount: number.integer}, migrate: [convert: {at: /amount, to: integer, scale: 2}]}
"""


def test_a_toolset_keeps_the_version_that_it_was_made_with(tmp_path):
    (tmp_path / "pay.yaml").write_text(PAY)
    pay = Contract(tmp_path / "pay.yaml")
    before = callpact.Toolset({"pay": pay})
    assert pay.prompt() == "dollars"
    pay.write = 2
    assert (pay.prompt(), pay.prompt(1)) == (None, "dollars")
    assert before.parse("pay", '{"amount": 5}').unwrap() == {"amount": 500}
    assert callpact.Toolset({"pay": pay}).parse("pay", '{"amount": 5}').unwrap() == {"amount": 5}
    with pytest.raises(ValueError, match="no version 3"):
        pay.write = 3


def test_the_ledgers_reports_have_the_keys_that_their_types_name():
    def assert_fits(value, kind):
        for part in typing.get_args(kind):
            for item in value if isinstance(value, list) else [value]:
                assert_fits(item, part)
        if typing.is_typeddict(kind) and value is not None:
            assert kind.__required_keys__ <= value.keys() <= kind.__annotations__.keys(), kind
            for key, part in typing.get_type_hints(kind).items():
                if key in value and key not in ("patch", "schema", "before", "after"):
                    assert_fits(value[key], part)

    def versions(decision):
        entries = {1: {"def": {"a": "string"}}, 2: {"def": {"a": "string", "b?": "string"}}}
        return Contract({"contract": "c", "versions": entries, "decisions": {"d": decision}})

    ledger, changed = callpact.Ledger(":memory:"), versions("2")
    for number in range(20):
        ledger.recorder(versions("1")).record(f"r{number}", '{"a": "", "invented": 1}', schema_version=2)
    drift, replayed = ledger.drift(changed), ledger.replay(changed)
    assert drift["proposals"] and replayed["changes"]
    assert_fits(drift, callpact.Drift)
    assert_fits(replayed, callpact.LedgerReplay)
    assert_fits(ledger.status(changed), callpact.RolloutStatus)
    assert_fits(ledger.prune("2000-01-01"), callpact.Pruned)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_followed_file_is_followed_also_in_a_forked_worker(tmp_path, caplog):
    file = tmp_path / "pay.yaml"
    file.write_text(PAY)
    pay = Contract(file, follow=True)
    file.write_text("versions: [")
    assert eventually(lambda: any(it.levelno == logging.WARNING for it in caplog.records))
    assert pay.write == 1
    if (child := os.fork()) == 0:
        os._exit(0 if eventually(lambda: pay.write == 2) else 1)
    file.write_text(PAY.replace("write: 1", "write: 2"))
    assert os.waitpid(child, 0)[1] == 0
    assert eventually(lambda: pay.write == 2)


def test_a_class_that_only_drops_its_titles_hides_no_rule(lock):
    untitled = holding(int, json_schema_extra=lambda json: json["properties"]["a"].pop("title"))
    check(two(holding(int), untitled), lock=lock).assert_ok()
