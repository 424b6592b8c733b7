"""Sensitive values stay out of the ledger and of `repr`, and corrections run with their real values."""

from pathlib import Path

import pytest
from pydantic import BaseModel, Secret, SecretStr, model_validator

import callpact

PUBLIC = "age1zwlyl6h27gzv0lfntr7fcqrjrzqazap8sy5zylkxwneh7llf0dksu37mwt"
PRIVATE = "AGE-SECRET-KEY-1QURSWPC8QURSWPC8QURSWPC8QURSWPC8QURSWPC8QURSWPC8QURSKMP32K"


class Login(BaseModel):
    user: str
    password: SecretStr
    pin: Secret[int] | None = None


class Split(BaseModel):
    parts: list[int]
    total: int

    @model_validator(mode="after")
    def sums(self) -> "Split":
        if sum(self.parts) != self.total:
            raise ValueError("parts must sum to total")
        return self


MAIL = callpact.Contract(
    {"contract": "mail", "sensitive": ["/to"], "versions": {1: {"def": {"to": "string.email", "n": "number <= 3"}}}}
)


def test_secrets_are_sensitive_without_being_named() -> None:
    ledger = callpact.Ledger(":memory:")
    receipt = ledger.tool_recorder("login", Login).record("1", '{"user":"a","password":481516,"pin":2342}')
    assert receipt.result.unwrap().password.get_secret_value() == "481516"
    assert ledger.get("1")["value"] == {"user": "a", "password": "[masked]", "pin": "[masked]"}
    assert "481516" not in repr(receipt) + repr(callpact.parse(Login, '{"user":"a","password":481516}'))


def test_a_contracts_results_print_masked_and_hold_the_real_values() -> None:
    accepted, refused = MAIL.parse('{"to":"zq7@example.com","n":1}'), MAIL.parse('{"to":"zq7","n":1}')
    assert not refused.ok
    assert "zq7" not in f"{accepted!r} {refused!r} {refused}"
    assert accepted.unwrap()["to"] == "zq7@example.com"
    assert "zq7" in refused.feedback


def test_a_reply_prints_no_secret_of_a_call_or_of_its_text() -> None:
    arguments = '{"user":"ann","password":"zq7"}'
    in_text = {"content": f'<tool_call>{{"name":"login","arguments":{arguments}}}</tool_call>'}
    native = {"tool_calls": [{"id": "c", "type": "function", "function": {"name": "login", "arguments": arguments}}]}
    for message in (in_text, native):
        response = {"choices": [{"finish_reason": "stop", "message": {"role": "assistant", **message}}]}
        reply = callpact.Toolset({"login": Login}).read(response, text_calls=True)
        assert reply.calls[0].result.unwrap().password.get_secret_value() == "zq7"
        assert "ann" in repr(reply)
        assert "zq7" not in repr(reply)


def test_a_partial_value_prints_no_secret() -> None:
    stream = callpact.stream(Login)
    stream.push('{"password":"zq7","user')
    partial = stream.partial()
    assert partial is not None
    assert partial.unchecked["password"] == "zq7"
    assert "zq7" not in repr(partial)


def test_a_models_contract_replays_while_its_sensitive_field_is_unchanged() -> None:
    class Wider(Login):
        note: str = ""

    ledger = callpact.Ledger(":memory:")
    first = callpact.Contract({"contract": "login", "versions": {1: {}}}, schemas={1: Login})
    ledger.recorder(first).record("1", '{"user":"a","password":"hunter2"}')
    second = callpact.Contract({"contract": "login", "versions": {1: {}, 2: {}}}, schemas={1: Login, 2: Wider})
    assert [ledger.replay(it)["unproved"] for it in (first, second)] == [[], []]


def test_a_sealed_call_is_read_with_the_private_key(tmp_path: Path) -> None:
    writer, text = callpact.Ledger(tmp_path / "l.db", public_key=PUBLIC), '{"to":"ann@example.com","n":5}'
    recorder = writer.recorder(MAIL)
    recorder.record("m", text)
    reviewer = callpact.Ledger(tmp_path / "l.db", private_key=PRIVATE)
    assert [it["text"] for it in reviewer.review()] == [text]
    reviewer.fix("m", {"to": "[masked]", "n": 3}, MAIL)
    assert recorder.record("m", text).result.unwrap() == {"to": "ann@example.com", "n": 3}
    assert writer.value_as("m", MAIL, masked=True) == {"to": "[masked]", "n": 3}
    assert reviewer.value_as("m", MAIL)["to"] == "ann@example.com"
    with pytest.raises(callpact.LedgerError, match="private key"):
        writer.value_as("m", MAIL)


def test_a_tools_correction_must_pass_its_validators(tmp_path: Path) -> None:
    ledger, text = callpact.Ledger(tmp_path / "l.db"), '{"parts":[1,2],"total":"x"}'
    recorder = ledger.tool_recorder("split", Split)
    recorder.record("s", text)
    with pytest.raises(callpact.LedgerError, match="parts must sum"):
        ledger.fix("s", {"parts": [1, 2], "total": 4})
    elsewhere = callpact.Ledger(tmp_path / "l.db")
    with pytest.raises(callpact.LedgerError, match="validators"):
        elsewhere.fix("s", {"parts": [1, 2], "total": 4})
    elsewhere.fix("s", {"parts": [1, 2], "total": 3}, schema=Split)
    assert recorder.record("s", text).result.unwrap() == Split(parts=[1, 2], total=3)
