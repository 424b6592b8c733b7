"""Results, errors, logs and arguments."""

import gc
import json
import logging
import pickle
import random
import sys
import threading
from pathlib import Path

import pytest
from support import EXAMPLES, faults

import callpact

FORECAST = callpact.define({"city": "string", "days?": "1 <= number.integer <= 14"})


def test_an_accepted_result_reports_its_repairs() -> None:
    result = FORECAST.parse('{"city": "Oslo", "days": "3", "why": "a hike"}')
    assert result.ok
    assert result.value == result.unwrap() == {"city": "Oslo", "days": 3}
    assert result.repairs == (
        callpact.Repair("string_to_number", ("days",), "3"),
        callpact.Repair("dropped_key", ("why",), "a hike"),
    )
    assert "why" in result.notice
    assert pickle.loads(pickle.dumps(result)) == result
    assert repr(FORECAST.parse('{"city": "Oslo"}')) == "Accepted(value={'city': 'Oslo'}, repairs=())"
    assert callpact.parse("boolean", "false")


def test_a_refusal_is_false_and_raises_on_request() -> None:
    result = FORECAST.parse('{"city": "Oslo", "days": 30}')
    assert not result
    assert "days must be at most 14" in result.feedback
    with pytest.raises(callpact.RefusedError, match="days must be at most 14") as raised:
        result.unwrap()
    assert pickle.loads(pickle.dumps(raised.value)).refused == result


def test_text_of_every_kind_is_read() -> None:
    text = '{"city": "Tromsø"}'
    for form in (text, text.encode(), bytearray(text.encode()), memoryview(text.encode()), f"\ufeff{text}\r\n"):
        assert FORECAST.parse(form).unwrap() == {"city": "Tromsø"}
    assert faults(FORECAST.parse(text.encode("utf-16"))) == [("encoding",)]


def test_mistakes_of_the_program_raise() -> None:
    with pytest.raises(TypeError, match="parse_value"):
        FORECAST.parse({"city": "Oslo"})
    with pytest.raises(TypeError, match="distructive"):
        FORECAST.parse("{}", distructive=True)
    with pytest.raises(TypeError, match="expected a schema, not function"):
        callpact.parse(lambda city: city, '{"city": "Oslo"}')
    with pytest.raises(ValueError, match="strip"):
        FORECAST.parse("{}", unknown="discard")
    with pytest.raises(callpact.SchemaError, match=r"callpact\.define"):
        callpact.parse({"city": "string"}, "{}")
    with pytest.raises(callpact.SchemaError) as raised:
        callpact.define({"city": "strnig"})
    assert raised.value.path == ("city",)


def test_keys_that_look_alike_stay_apart() -> None:
    keys = ["", "a", "aa", "aaaa", "aaaaa", "aaaaaaaa-1-aaaaaaaa", "aaaaaaaa-2-aaaaaaaa", "é"]
    schema = callpact.Schema({"properties": {key: {} for key in keys[::2]}, "additionalProperties": True})
    value = {key: key for key in keys}
    assert schema.validate(value).unwrap() == value


def test_values_are_what_the_standard_library_reads() -> None:
    pick = random.Random(1)
    words = ["".join(pick.choices("abé", k=pick.randrange(20))) for _ in range(300)]

    def part() -> object:
        number = round(pick.uniform(-1, 1) * 10 ** pick.randrange(15), pick.randrange(15))
        return pick.choice([number, pick.choice(words), [pick.choice(words)], pick.randrange(-(10**20), 10**20)])

    shapes = ["abcdef", "abcdef", "abcdfe", "abcdefg", "ab", "bcdefa", ""]
    rows = [{key: part() for key in pick.choice(shapes)} for _ in range(2000)]
    read = callpact.parse(True, json.dumps(rows)).unwrap()
    assert [list(row.items()) for row in read] == [list(row.items()) for row in rows]


def test_a_schema_file_may_have_a_bom_and_any_name(tmp_path: Path) -> None:
    file = tmp_path / "予報.yaml"
    file.write_bytes("\ufeffdef:\r\n  city: string\r\n".encode())
    assert faults(callpact.validate(file, {})) == [("required", "city")]
    assert callpact.load(EXAMPLES / "replies/tools.json", tool="forecast").json_schema()["type"] == "object"


def test_logs_hold_codes_and_declared_keys_only(caplog: pytest.LogCaptureFixture) -> None:
    caplog.set_level(logging.DEBUG, "callpact")
    FORECAST.parse('{"city": "secret", "days": "3", "secret": 1}')
    FORECAST.parse('{"city": "Oslo", "days": "secret"}')
    callpact.Toolset({"forecast": FORECAST}).parse("secret", "{}")
    assert [(it.levelname, it.getMessage()) for it in caplog.records] == [
        ("DEBUG", "repaired: string_to_number at /days"),
        ("DEBUG", "repaired: dropped_key at /*"),
        ("INFO", "refused: domain at /days"),
        ("INFO", "refused: unknown_tool at the root"),
    ]


def test_functions_in_a_definition() -> None:
    def even(number: int) -> bool:
        return number % 2 == 0

    schema = callpact.define(
        {
            "n": ["number", ":", even],
            "word": ["string", "=>", str.upper],
            "tags": ["string[]", "=", list],
            "to?": FORECAST,
        }
    )
    assert schema.parse('{"n": "2", "word": "a"}').unwrap() == {"n": 2, "word": "A", "tags": []}
    assert "according to even" in str(schema.validate({"n": 1, "word": "a"}))
    with pytest.raises(TypeError, match="cannot stand here"):
        callpact.define({"n": int})


def test_the_collector_is_left_as_it_was() -> None:
    text = str(list(range(5000)))
    callpact.parse("number[]", text)
    assert gc.isenabled()
    gc.disable()
    try:
        callpact.parse("number[]", text)
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_long_work_lets_other_threads_run() -> None:
    schema, text = callpact.Schema("number[]"), "[" + "1," * 300_000 + '"x"]'
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    schema.validate_json('["x"]')
    interval = sys.getswitchinterval()
    # With so long an interval, the other thread runs only if the GIL is given up.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        schema.validate_json(text)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()
