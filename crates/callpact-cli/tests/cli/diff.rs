//! `callpact diff` and `callpact snapshot`.

use crate::support::{Folder, json};

const TOOLS: &str = r#"{"tools": [{"name": "b"}, {"name": "a", "description": "Reads", "inputSchema": {"type": "object", "properties": {"x": {"type": "string"}}}}]}"#;

#[test]
fn the_exit_status_follows_the_backward_verdict() {
    let folder = Folder::with(&[
        ("old.yaml", "def: {a: string}"),
        ("new.yaml", "def: {a: string, b?: number}"),
        ("twins.json", r#"{"type": "string", "pattern": "^(a|b)\\1$"}"#),
        ("short.json", r#"{"maxLength": 2}"#),
    ]);
    folder.run("diff old.yaml new.yaml").exits(0).prints("safe      b: optional key added: number");
    folder.run("diff new.yaml old.yaml").exits(1).prints("breaking  b: optional key removed");
    folder.run("diff old.yaml new.yaml --exact").exits(1);
    folder.run("diff old.yaml old.yaml").exits(0).prints("no change");
    folder.run("diff twins.json short.json").exits(1).prints("backward: unknown");
    folder
        .run("diff new.yaml old.yaml --format markdown")
        .exits(1)
        .prints("- **breaking** `b`: optional key removed");
    let report = folder.run("diff new.yaml old.yaml --json").exits(1).json();
    assert_eq!(report["backward"], json(r#"{"verdict": "no", "witness": {"a": "a", "b": 1}}"#));
}

#[test]
fn formats_can_be_switched_off() {
    let folder = Folder::with(&[
        ("old.json", r#"{"type": "string"}"#),
        ("new.json", r#"{"type": "string", "format": "date"}"#),
    ]);
    folder.run("diff old.json new.json").exits(1);
    folder.run("diff old.json new.json --no-formats").exits(0);
}

#[test]
fn one_side_may_come_from_standard_input_as_editors_save_it() {
    let folder = Folder::with(&[("tools.json", TOOLS)]);
    folder.pipe("diff - tools.json", format!("\u{feff}{TOOLS}\r\n\r\n")).exits(0).prints("no change");
    folder.run("diff - -").exits(2).remarks("only one");
}

#[test]
fn tools_are_compared_by_name() {
    let folder = Folder::with(&[("old.json", TOOLS), ("new.json", &TOOLS.replace(r#"{"name": "b"}, "#, ""))]);
    let report = folder.run("diff old.json new.json --json").exits(1).json();
    assert_eq!(
        (&report["changes"][0]["tool"], &report["changes"][0]["code"]),
        (&"b".into(), &"tool_removed".into())
    );
    folder.run("diff old.json new.json --tool a").exits(0);
    folder.run("diff old.json new.json --tool b").exits(1).prints("tool removed");
    folder.run("diff old.json new.json --tool c").exits(2).remarks("no tool is named");
}

#[test]
fn a_faulty_schema_is_shown_in_its_file() {
    let folder = Folder::with(&[("old.json", TOOLS), ("new.json", &TOOLS.replace("string", "text"))]);
    folder
        .run("diff old.json new.json")
        .exits(2)
        .remarks("new.json: at tools[1].inputSchema.properties.x.type");
    folder.run("diff old.json absent.json").exits(2).remarks("absent.json");
}

#[test]
fn a_description_cannot_act_on_the_terminal() {
    let folder =
        Folder::with(&[("old.json", TOOLS), ("new.json", &TOOLS.replace("Reads", r"\u001b[2J\u009b\nsafe"))]);
    let report = folder.run("diff old.json new.json").exits(0).stdout;
    assert!(!report.contains(['\u{1b}', '\u{9b}']) && !report.contains("\nsafe"), "{report}");
}

#[test]
fn a_snapshot_is_checked_and_is_a_tools_file() {
    let folder = Folder::with(&[("tools.json", TOOLS), ("later.json", &TOOLS.replace("Reads", "Deletes"))]);
    folder.run("snapshot tools.json --out snap.json --check").exits(2).remarks("without --check");
    folder.run("snapshot tools.json --out snap.json").exits(0).remarks("wrote 2 tools");
    let text = folder.read("snap.json");
    assert_eq!(folder.run("snapshot snap.json").exits(0).stdout, text);
    folder.pipe("validate snap.json --tool a", r#"{"x": 1}"#).exits(1);

    folder.write("snap.json", text.replace('\n', "\r\n"));
    folder.run("snapshot tools.json --out snap.json --check").exits(0);
    folder
        .run("snapshot later.json --out snap.json --check")
        .exits(1)
        .prints(r#"was "Reads", is now "Deletes""#);
    assert!(folder.read("snap.json").contains("Reads"));
}

#[test]
fn a_snapshot_replaces_only_a_snapshot_that_it_understands() {
    let later = r#"{"callpactSnapshot": 2, "tools": []}"#;
    let folder = Folder::with(&[("tools.json", TOOLS), ("later.json", later), ("one.yaml", "def: string")]);
    folder.run("snapshot tools.json --out tools.json").exits(2).remarks("would be lost");
    folder.run("snapshot tools.json --out later.json").exits(2).remarks("format 1");
    folder.run("diff tools.json later.json").exits(2).remarks("format 1");
    folder.run("snapshot one.yaml").exits(2).remarks("expected tools");
    assert_eq!([folder.read("tools.json"), folder.read("later.json")], [TOOLS, later]);

    folder.write("conflict.json", "{\n\"callpactSnapshot\": 1,\n<<<<<<< ours\n");
    folder.run("snapshot tools.json --out conflict.json").exits(0);
    folder.run("snapshot tools.json --out conflict.json --check").exits(0);
}

#[test]
fn a_check_over_nothing_or_over_a_part_does_not_pass() {
    let folder = Folder::with(&[
        ("none.json", r#"{"tools": []}"#),
        (
            "page.json",
            r#"{"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "a"}], "nextCursor": "2"}}"#,
        ),
        ("last.json", r#"{"tools": [{"name": "a"}], "nextCursor": ""}"#),
        ("callpact.lock", r#"{"format": 1, "contracts": {}}"#),
    ]);
    folder.run("diff none.json none.json").exits(1).prints("nothing was compared");
    folder.run("snapshot none.json --out none.snapshot.json").exits(0);
    folder.run("snapshot none.json --out none.snapshot.json --check").exits(1);
    folder.run("diff page.json page.json").exits(2);
    folder.run("snapshot page.json").exits(2);
    folder.run("diff last.json last.json").exits(0);
    folder.run("check").exits(2);
}

#[test]
fn a_renamed_key_of_a_result_does_not_pass() {
    let tools = |key: &str| {
        format!("tools: [{{name: t, outputSchema: {{type: object, properties: {{{key}: {{}}}}}}}}]")
    };
    let folder = Folder::with(&[("old.yaml", &tools("next_cursor")), ("new.yaml", &tools("nextCursor"))]);
    folder.run("diff old.yaml new.yaml").exits(1).prints("breaking  output.next_cursor: probably renamed");
    folder.run("diff old.yaml new.yaml --exact").exits(0);
}
