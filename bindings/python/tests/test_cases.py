"""The case files that the core and every binding run."""

import json

import pytest
from support import ROOT, cases, same

import callpact

# Enough to meet both the interpreter and the compiled program.
RUNS = range(5)


@pytest.mark.parametrize("name", ["parsing.jsonl", "parsing-rules.jsonl", "parsing-text.jsonl", "guesses.jsonl"])
def test_parsing(name: str) -> None:
    for case in cases(name):
        schema, expect = callpact.from_json_schema(case["schema"]), case["expect"]
        options = case.get("options", {})
        reader = callpact.wire(schema, options.pop("for")) if "for" in options else schema
        for _ in RUNS:
            result = reader.parse(case["input"], **options)
            assert result.ok == ("value" in expect), (case["id"], result)
            assert not result.ok or same(result.value, expect["value"]), (case["id"], result)
            codes = list(dict.fromkeys(it.code for it in (result.repairs if result.ok else result.errors)))
            assert codes == expect.get("codes", codes), case["id"]
            assert not (case.get("clean") and codes), case["id"]


def test_definitions() -> None:
    for case in cases("definitions.jsonl"):
        expect = case["expect"]
        if "definitionError" in expect:
            with pytest.raises(callpact.SchemaError):
                callpact.define(case["def"], scope=case.get("scope"))
            continue
        schema = callpact.define(case["def"], scope=case.get("scope"))
        for result in [
            schema.validate(case["input"]),
            *(schema.validate_json(json.dumps(case["input"])) for _ in RUNS),
        ]:
            assert result.ok == expect["ok"], (case["id"], result)
            if result.ok:
                assert same(result.value, expect["value"]), case["id"]
            elif "path" in expect:
                assert list(result.errors[0].path) == expect["path"], case["id"]


@pytest.mark.parametrize("name", ["flat-small", "query", "file-edit", "rows", "tree"])
def test_workloads_give_what_the_standard_library_reads(name: str) -> None:
    folder = ROOT / "cases/workloads" / name
    schema, text = callpact.load(folder / "schema.json"), (folder / "valid.json").read_bytes()
    for _ in RUNS:
        assert schema.parse(text).unwrap() == json.loads(text)
    assert not schema.validate_json((folder / "invalid.json").read_bytes())


@pytest.mark.parametrize("name", ["text-calls.jsonl", "text-calls-rules.jsonl"])
def test_calls_written_as_text(name: str) -> None:
    for case in cases(name):
        tools = callpact.Toolset.from_list(case["tools"], target=case.get("options", {}).get("for"))
        response = {"choices": [{"message": {"content": case["text"]}, "finish_reason": "stop"}]}
        reply, expected = tools.read(response, text_calls=True), case["expect"].get("calls")
        assert reply.ok == (expected is not None), case["id"]
        if reply.ok:
            calls = [{"name": call.name, "arguments": call.result.unwrap()} for call in reply.calls]
            assert same(calls, expected), case["id"]
        refusal = tools.read(response).refusal
        assert (refusal.errors[0].code if refusal is not None else None) == (None if expected == [] else "lost_call")
