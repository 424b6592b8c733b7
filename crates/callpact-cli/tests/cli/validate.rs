//! `callpact validate`, and how every command loads schemas and reads input.

use std::io::Read;

use crate::support::{Folder, json};

pub(crate) const FORECAST: &str = r#"{
  "type": "object",
  "properties": {"city": {"type": "string"}, "days": {"type": "integer", "maximum": 14, "default": 1}},
  "required": ["city"]
}"#;

pub(crate) fn forecast() -> Folder {
    Folder::with(&[("s.json", FORECAST)])
}

#[test]
fn a_valid_value_is_printed_unchanged() {
    let call = "\u{feff}{\r\n \"city\": \"Tromsø\", \"id\": 12345678901234567890.10}\r\n";
    let compact = r#"{"city":"Tromsø","id":12345678901234567890.10}"#;
    let folder = Folder::with(&[("s.json", FORECAST), ("my ö.json", call)]);
    let ran = folder.pipe("validate s.json", call).exits(0);
    assert_eq!((ran.stdout.trim_end(), &*ran.stderr), (compact, ""));
    assert_eq!(crate::support::Ran::of(folder.command("validate s.json").arg("my ö.json"), b""), ran);
    let ran = folder.pipe("validate s.json - --json", call).exits(0);
    assert_eq!(ran.stdout, format!("{{\"ok\":true,\"value\":{compact},\"repairs\":[]}}\n"));
}

#[test]
fn every_error_is_shown_at_its_place() {
    let call = "{\r\n  \"city\": 5,\r\n  \"days\": 99\r\n}";
    let ran = forecast().pipe("validate s.json", call).exits(1);
    let ran =
        ran.remarks("city must be a string").remarks("standard input:2:11").remarks("3 │   \"days\": 99\n");
    assert_eq!(ran.stdout, "");
    let refusal = forecast().pipe("validate s.json --json", call).exits(1).json();
    assert_eq!(refusal["errors"][1]["path"], json(r#"["days"]"#));
    let capped = forecast().pipe("validate s.json --json --max-errors 1", call).json();
    assert_eq!(capped["errors"].as_array().unwrap().len(), 1);
    let quiet = forecast().pipe("validate s.json --quiet", call).exits(1);
    assert_eq!(quiet.stdout + &quiet.stderr, "");
}

#[test]
fn a_place_in_a_long_line_is_shown_in_a_window() {
    let call = format!(r#"{{"city":"{}","days":99,"note":"{}"}}"#, "é".repeat(100_000), "字".repeat(100_000));
    let ran = forecast().pipe("validate s.json", call).exits(1).remarks(":1:100019]").remarks(r#""days":99"#);
    assert!(ran.stderr.len() < 1000);
}

#[test]
fn control_characters_never_reach_the_messages() {
    let folder = Folder::with(&[
        ("s.json", r#"{"additionalProperties": false}"#),
        ("bad.json", "{\"type\": \"\u{9b}31m\u{202e}\"}"),
    ]);
    for args in ["validate s.json", "validate s.json --lines", "parse s.json", "validate bad.json"] {
        for input in ["{\"\u{9b}2J\u{202e}\": 1}", "\u{1b}]0;title\u{7}", r#"{"\u001b[2J\r": 1}"#] {
            let ran = folder.pipe(args, input);
            let printed = ran.stdout + &ran.stderr;
            assert!(!printed.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r', '\u{7}']), "{printed:?}");
        }
    }
}

#[test]
fn input_that_is_not_utf8_is_named() {
    let utf16: Vec<u8> = "\u{feff}{}\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = forecast();
    for command in ["validate s.json", "parse s.json"] {
        folder.pipe(command, b"{\"city\":\"\xff\"}").exits(1).remarks("not valid UTF-8 at byte 9");
        folder.pipe(command, &utf16).exits(1).remarks("UTF-16");
        folder.pipe(&format!("{command} --lines"), &utf16).exits(1).remarks("UTF-16");
    }
    folder.write("wide.json", utf16);
    folder.run("validate wide.json").exits(2).remarks("UTF-16");
}

#[test]
fn lines_that_end_in_a_carriage_return_alone_are_named() {
    let call = r#"{"city":"Oslo","days":3}"#;
    for command in ["validate s.json --lines", "parse s.json --lines"] {
        forecast().pipe(command, format!("{call}\r{call}\r")).exits(1).remarks("carriage return alone");
        forecast().pipe(command, format!("{call}\r")).exits(0);
    }
}

#[test]
fn the_limits_refuse_and_can_be_moved() {
    let folder = Folder::with(&[("any.json", "true")]);
    let text = |bytes: usize| format!("\"{}\"", "a".repeat(bytes - 2));
    folder.pipe("validate any.json --max-bytes 1K", text(1024)).exits(0);
    folder.pipe("validate any.json --max-bytes 1K", text(1025)).exits(1).remarks("at most 1024 bytes");
    let deep = |depth| "[".repeat(depth) + &"]".repeat(depth);
    folder.pipe("validate any.json", deep(129)).exits(1).remarks("nested too deeply");
    folder.pipe("validate any.json --max-depth 512 --lines", deep(512)).exits(0);
    folder.pipe("validate any.json --max-depth 512", deep(100_000)).exits(1);
    folder.run("validate any.json --max-depth 513").exits(2);
    folder.run("validate any.json --max-bytes lots").exits(2).remarks("such as");
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let folder = Folder::with(&[("s.json", FORECAST), ("folder/file", "")]);
    folder.run("validate absent.json").exits(2).remarks("cannot read absent.json");
    folder.run("validate s.json absent.json").exits(2).remarks("cannot read absent.json");
    folder.run("validate s.json folder").exits(2).remarks("cannot read folder");
    folder.run("validate s.json folder --lines").exits(2).remarks("cannot read folder");
    folder.run("validate -").exits(2).remarks("cannot both");
}

#[test]
fn a_closed_pipe_leaves_the_verdict() {
    let folder = Folder::with(&[("s.json", FORECAST), ("bad.json", "{}")]);
    folder.write("good.json", format!(r#"{{"city":"{}"}}"#, "a".repeat(1 << 20)));
    for (file, code) in [("good.json", 0), ("bad.json", 1)] {
        let mut child = folder.command(&format!("validate s.json {file} --json")).spawn().unwrap();
        drop(child.stdout.take());
        let mut remarks = String::new();
        child.stderr.take().unwrap().read_to_string(&mut remarks).unwrap();
        assert_eq!((child.wait().unwrap().code(), &*remarks), (Some(code), ""));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_failure() {
    let (folder, full) = (forecast(), std::fs::File::create("/dev/full").unwrap());
    let ran = crate::support::Ran::of(folder.command("validate s.json").stdout(full), br#"{"city":""}"#);
    ran.exits(2).remarks("cannot write standard output");
}

#[test]
fn a_bad_schema_is_shown_at_its_place() {
    let folder = Folder::with(&[
        ("type.yaml", "properties:\n  days:\n    type: int\n"),
        ("syntax.json", "{\n  \"type\": \"object\",\n]"),
        ("fields.yaml", "title: string\npriority: number\n"),
        ("empty.json", ""),
    ]);
    folder.run("validate type.yaml").exits(2).remarks("type.yaml:3:11");
    folder.run("validate syntax.json").exits(2).remarks("syntax.json:3:1");
    folder.run("validate fields.yaml").exits(2).remarks("`def`");
    folder.run("validate empty.json").exits(2).remarks("empty");
}

#[test]
fn options_say_how_the_schema_is_read() {
    let folder = Folder::with(&[
        ("date.json", r#"{"type": "string", "format": "date"}"#),
        ("ref.json", r##"{"$ref": "#/definitions/a", "maximum": 1, "definitions": {"a": {}}}"##),
        ("tools.json", r#"[{"name":"a","input_schema":{"required":["x"]}},{"name":"b","input_schema":{}}]"#),
    ]);
    folder.pipe("validate date.json", "\"soon\"").exits(1);
    folder.pipe("validate date.json --no-formats", "\"soon\"").exits(0);
    folder.pipe("validate ref.json", "2").exits(1);
    folder.pipe("validate ref.json --draft 7", "2").exits(0);
    folder.pipe("validate tools.json --tool a", "{}").exits(1);
    folder.pipe("validate tools.json --tool b", "{}").exits(0);
    folder.pipe("validate tools.json", "{}").exits(2).remarks("--tool");
    folder.pipe("validate date.json --tool a", "{}").exits(2);
    folder.pipe("validate date.json --version 1", "{}").exits(2).remarks("contract");
}

#[test]
fn references_reach_files_beside_the_schema() {
    let folder = Folder::with(&[
        ("api/call.json", r#"{"properties": {"days": {"$ref": "../common/days.yaml"}}}"#),
        ("common/days.yaml", "$ref: most.json\n"),
        ("common/most.json", r#"{"maximum": 14}"#),
        ("lost.json", r#"{"$ref": "absent.json"}"#),
    ]);
    folder.pipe("validate api/call.json", r#"{"days": 14}"#).exits(0);
    folder.pipe("validate api/call.json", r#"{"days": 15}"#).exits(1);
    folder.run("validate lost.json").exits(2).remarks("absent.json").remarks("lost.json:1:10");
}

#[test]
fn definitions_and_contracts_are_schemas_too() {
    let contract = "contract: note\nwrite: 1\ndestructive: true\nversions:\n  1:\n    def: {text: string}\n  \
                    2:\n    def: {body: string}\n";
    let folder = Folder::with(&[("def.yaml", "def: {days: number = 3}"), ("note.yaml", contract)]);
    assert_eq!(folder.pipe("validate def.yaml", "{}").exits(0).json(), json(r#"{"days":3}"#));
    folder.pipe("validate note.yaml", r#"{"text":""}"#).exits(0);
    folder.pipe("validate note.yaml --version 2", r#"{"text":""}"#).exits(1).remarks("body");
    folder.pipe("validate note.yaml --version 3", "{}").exits(2).remarks("no version 3");
    folder.pipe("parse note.yaml", r#"{"text":"", "urgent": true}"#).exits(1).remarks("urgent");
}
