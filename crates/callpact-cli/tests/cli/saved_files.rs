//! Records and schemas as other programs save them.

use crate::support::{Folder, json};
use crate::validate::forecast;

const CONTRACT: &str = "{contract: c, version_key: v, versions: {1: {def: {t: string}}}}";

fn contract() -> Folder {
    Folder::with(&[("c.yaml", CONTRACT)])
}

/// Each result's line, and its city or the code of its first error.
fn results(command: &str, input: &str) -> Vec<String> {
    let ran = forecast().pipe(&format!("{command} s.json --lines --json"), input);
    let seen = |result: &callpact::Value| {
        let city = result["value"]["city"].as_str();
        format!("{} {}", result["line"], city.or(result["errors"][0]["code"].as_str()).unwrap())
    };
    ran.json_lines().iter().map(seen).collect()
}

#[test]
fn arrays_and_indented_records_are_read_with_their_lines() {
    for (input, expected) in [
        (r#"[{"city":"]\"}"},{"city":"b"}]"#, ["1 ]\"}", "1 b"]),
        (
            "\u{feff}\r\n[\r\n  {\r\n    \"city\": \"a\"\r\n  },\r\n  {\"city\": \"b\"},\r\n]\r\n",
            ["3 a", "6 b"],
        ),
        ("[{\"city\":\"a\"}, \n {\"city\":\"b\"}]", ["1 a", "2 b"]),
        ("[{\"city\":\"a\"},\n{\"city\":\"b\"}]", ["1 a", "2 b"]),
        ("[{\"city\":\"a\"}\n,{\"city\":\"b\"}\n]", ["1 a", "2 b"]),
        ("[\n{\"city\":\"a\"}\n][\n{\"city\":\"b\"}\n]", ["2 a", "4 b"]),
        ("[\n{\"days\":1},\n{\"city\":\"b\"}\n]", ["2 required", "3 b"]),
        ("{\n  \"city\": \"a\"\n}\n\n{\n\"city\": \"b\"\n}", ["1 a", "5 b"]),
        ("{\"days\": 1,\n \"city\": \"a\"}\n{\"city\": \"b\"}\n", ["1 a", "3 b"]),
    ] {
        for command in ["validate", "parse"] {
            assert_eq!(results(command, input), expected, "{command} {input}");
        }
    }
    assert_eq!(results("parse", r#"[{"city":"a"},{"ci"#), ["1 truncated"]);
    assert_eq!(results("validate", "[\n12,null\n]"), ["2 domain", "2 domain"]);
    forecast().pipe("validate s.json --lines", "[]\n").exits(0).remarks("0 lines");
}

#[test]
fn a_bad_first_line_does_not_change_the_layout() {
    for first in [
        "{",
        "{\"city\":\"a\",",
        "[{\"city\":\"a\"},{\"city\":\"c\"}]",
        "[{\"city\":",
        "[{\"city\":\"a\"},",
        "[1]",
        "[note],",
    ] {
        let seen = results("validate", &format!("{first}\n{{\"city\":\"b\"}}\n"));
        assert!(seen.len() == 2 && seen[0] != "1 a" && seen[1] == "2 b", "{first}: {seen:?}");
    }
}

#[test]
fn an_array_is_one_record_where_the_schema_describes_arrays() {
    let folder = Folder::with(&[
        ("list.json", r#"{"type":"array"}"#),
        ("untyped.json", r#"{"properties":{"a":{"type":"string"}}}"#),
    ]);
    for input in ["[{\"a\":1},{\"a\":2}]\n", "[\n  {\"a\":1},\n  {\"a\":2}\n]\n"] {
        assert_eq!(
            folder.pipe("validate list.json --lines", input).exits(0).stdout,
            "[{\"a\":1},{\"a\":2}]\n"
        );
        folder.pipe("validate untyped.json --lines", input).exits(1).remarks("2 lines: 0 accepted");
    }
}

#[test]
fn broken_brackets_end_the_input_with_their_line() {
    for (input, cause) in [
        ("[\n{\"city\":\"a\"},\n", "line 1: the array that starts here is never closed"),
        (
            "[\n{\"city\":\"a\"},\n{\"x\":\n{\"city\":\"b\"}\n",
            "line 3: the record that starts here is never closed",
        ),
        (
            "[\n{\"city\":\"a\"},\n{\"x\":\"cut,\n\"y\":{\"city\":\"b\"}}]",
            "line 3: a string has no closing quote",
        ),
        ("{\n\"city\":\"a\"\n}\n\"y\":{\"city\":\"b\"}}", "line 4: expected the start of a record"),
    ] {
        let ran = forecast().pipe("validate s.json --lines", input).exits(1).remarks(cause);
        assert_eq!(ran.stdout, "{\"city\":\"a\"}\n");
    }
}

#[test]
fn the_limit_holds_for_each_item_of_an_array() {
    let item = |length: usize| format!("{{\"city\":\"{}\"}}", "a".repeat(length));
    let input = format!("[{},{},{}]", vec![item(80); 20_000].join(","), item(1 << 20), item(1));
    let counts = forecast().pipe("validate s.json --lines -q --json --max-bytes 100", input).exits(1).json();
    assert_eq!((&counts["accepted"], &counts["errors"]), (&json("20001"), &json(r#"{"limit":1}"#)));
}

#[test]
fn migrate_reads_an_array_and_does_not_turn_its_file_into_lines() {
    let (folder, array) = (contract(), "[\n  {\"v\": 1, \"t\": \"a\"}\n]\n");
    folder.write("a.json", array);
    assert_eq!(folder.run("migrate c.yaml a.json").exits(0).json(), json(r#"{"v":1,"t":"a"}"#));
    folder.run("migrate c.yaml a.json --out a.json").exits(1).remarks("would become JSON Lines");
    assert_eq!(folder.read("a.json"), array);
}

#[test]
fn times_are_read_in_every_unit_and_never_guessed() {
    let folder = contract();
    let call = |(id, time)| format!(r#"{{"request_id":"{id}","text":{{"t":"a"}},"time":{time}}}"#);
    let times = [
        "1767225600.25",
        "1767225600250",
        "1767225600250000",
        "1767225600250000000",
        r#""1767225600250""#,
        r#""2026-01-01 01:00:00.25+01""#,
    ];
    let calls: Vec<_> = times.into_iter().enumerate().map(call).collect();
    folder.pipe("record c.yaml --ledger l.db", format!("[{}]", calls.join(",\n"))).exits(0);
    let stored = folder.run("fixtures c.yaml --ledger l.db").exits(0).json_lines();
    let stored: Vec<_> = stored.iter().map(|fixture| fixture["time"].as_str()).collect();
    assert_eq!(stored, [Some("2026-01-01T00:00:00.250Z"); 6]);
    for time in ["20260101", "0", r#""2026-01-01 09:00:00""#] {
        folder.pipe("record c.yaml --ledger l.db", call((9, time))).exits(1).remarks("with its zone");
    }
}

#[test]
fn a_cut_off_emoji_loses_no_record_and_changes_no_value() {
    let calls = [
        r#"{"request_id":"a","text":"{\"t\":\"\ud83d\ude00\"}","request":{"prompt":"cut \ud83d"}}"#,
        r#"{"request_id":"b","text":"{\"t\":\"cut \ud83d\"}"}"#,
        r#"{"request_id":"c","text":{"t":"cut \ud83d"}}"#,
        r#"{"request_id":"d","text":"cut \ude00"}"#,
    ]
    .join("\n");
    let folder = contract();
    folder.pipe("record c.yaml --ledger l.db", &calls).exits(0).prints("1 accepted, 3 for review");
    let parsed =
        folder.pipe("parse c.yaml --lines --field text", &calls).exits(1).remarks("1 accepted, 3 refused");
    assert!(parsed.stdout.starts_with("{\"t\":\""), "{}", parsed.stdout);
}

#[test]
fn a_call_that_a_filter_stopped_needs_no_text() {
    let call = |stop: &str| format!(r#"{{"request_id":"a","text":null,"stop":"{stop}"}}"#);
    contract().pipe("record c.yaml --ledger l.db", call("content_filter")).exits(0).prints("1 for review");
    contract().pipe("record c.yaml --ledger l.db", call("stop")).exits(1).remarks("text must be given");
}

#[test]
fn a_schema_is_found_in_the_request_that_carries_it() {
    for file in [
        r#"{"model":"m","tools":null,"functions":[{"name":"a","parameters":S}]}"#,
        r#"{"name":"x","strict":true,"schema":S}"#,
        r#"{"type":"json_schema","json_schema":{"name":"x","schema":S}}"#,
        r#"{"type":"json_schema","schema":S}"#,
        r#"{"model":"m","response_format":{"type":"json_schema","json_schema":{"name":"x","schema":S}}}"#,
        r#"{"text":{"format":{"type":"json_schema","name":"x","schema":S}}}"#,
        r#"{"output_config":{"format":{"type":"json_schema","schema":S}}}"#,
    ] {
        let folder = Folder::with(&[("s.json", &file.replace('S', r#"{"type":"object","required":["a"]}"#))]);
        folder.pipe("validate s.json", r#"{"a":1}"#).exits(0);
        folder.pipe("validate s.json", "{}").exits(1);
    }
    let mistaken = Folder::with(&[("s.json", r#"{"json_schema":{"name":"x","schema":{"maximum":[]}}}"#)]);
    mistaken.run("export s.json").exits(2).remarks("json_schema.schema.maximum");
}
