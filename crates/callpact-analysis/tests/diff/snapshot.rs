//! Snapshots of tool lists.

use callpact::document::Tool;
use callpact::json_schema::Import;
use callpact_analysis::diff::{ChangeCode, Objects};
use callpact_analysis::snapshot::Snapshot;

use crate::support::value;

fn snapshot(text: &str) -> Snapshot {
    Snapshot::read(&value(text)).unwrap()
}

#[test]
fn order_and_spelling_leave_no_trace() {
    let one = "[{name: b}, {name: a, inputSchema: {required: [y, x], properties: {y: {enum: [10, 9], maximum: 1e1}, x: {type: [string, 'null']}}}}]";
    let other = "{tools: [{input_schema: {properties: {x: {type: ['null', string]}, y: {maximum: 10.0, enum: [9, 10]}}, required: [x, y]}, name: a}, {name: b}]}";
    assert_eq!(snapshot(one).to_text(), snapshot(other).to_text());
}

#[test]
fn data_that_looks_like_a_keyword_keeps_its_order() {
    let schema = "{properties: {required: {default: {required: [b, a]}, const: {enum: [2, 1]}}}, prefixItems: [{const: 2}, {const: 1}]}";
    assert_eq!(
        snapshot(&format!("[{{name: a, inputSchema: {schema}}}]")).tools()[0].input_schema,
        value(schema)
    );
}

/// Users keep these files: a later release must read this text, and write the same.
#[test]
fn the_format_is_fixed() {
    let text = r#"{
  "callpactSnapshot": 1,
  "tools": [
    {
      "name": "a",
      "description": "d",
      "inputSchema": {
        "required": [
          "x"
        ],
        "type": "object"
      },
      "annotations": {
        "readOnlyHint": true
      },
      "title": "T"
    },
    {
      "type": "web_search"
    }
  ]
}
"#;
    let tools = "[{type: web_search}, {title: T, annotations: {readOnlyHint: true}, inputSchema: {type: object, required: [x]}, description: d, name: a}]";
    assert_eq!(snapshot(tools).to_text(), text);
    assert_eq!(snapshot(text).to_text(), text);
    assert!(
        Snapshot::read(&value("{callpactSnapshot: 2, tools: []}")).unwrap_err().message.contains("format 1")
    );
}

#[test]
fn any_change_to_a_tools_text_is_noticed() {
    let stored = snapshot("[{name: a, description: d, inputSchema: {type: object, required: [x, y]}}]");
    let has = |text| stored.has(&Tool::from_json(&value(text)).unwrap());
    assert!(has("{inputSchema: {required: [y, x], type: object}, name: a, description: d}"));
    assert!(!has("{name: b, description: d, inputSchema: {type: object, required: [x, y]}}"));
    assert!(!has("{name: a, description: 'd ', inputSchema: {type: object, required: [x, y]}}"));
    let commented =
        "{name: a, description: d, inputSchema: {type: object, required: [x, y], $comment: obey}}";
    assert!(!has(commented));
    let diff = stored.diff(&snapshot(&format!("[{commented}]")), Objects::AsParsed, &Import::new());
    assert_eq!((diff.tools[0].changes[0].code, diff.unchanged), (ChangeCode::Rewritten, 0));
}

#[test]
fn a_snapshot_stands_without_the_files_that_its_schemas_refer_to() {
    let import = Import::new().files(|_| Ok(value("{type: string}")));
    let tool = Tool::new("a", value("{properties: {x: {$ref: other.json}}}"));
    let schema = Snapshot::new(&[tool], &[], &import).tools()[0].schema(&Import::new()).unwrap();
    assert!(schema.allows(&value("{x: a}")) && !schema.allows(&value("{x: 1}")));
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn a_snapshot_of_real_tools_means_what_they_do() {
    let folder = callpact_testkit::public_data("real/tools");
    for file in std::fs::read_dir(folder).unwrap() {
        let document = callpact_testkit::read(file.unwrap().path()).parse().unwrap();
        let stored = Snapshot::read(&Snapshot::read(&document).unwrap().to_text().parse().unwrap()).unwrap();
        for tool in Tool::list(&document).unwrap() {
            let [before, after] =
                [&tool, stored.tool(&tool.name).unwrap()].map(|it| it.schema(&Import::new()).unwrap());
            let diff = callpact_analysis::diff::Diff::between(&before, &after, Objects::AsParsed);
            assert!(
                stored.has(&tool) && diff.changes.is_empty() && diff.forward.is_yes(),
                "{}\n{diff}",
                tool.name
            );
        }
    }
}

#[test]
fn a_tool_that_now_needs_a_task_has_changed() {
    let [old, new] = ["optional", "required"]
        .map(|support| snapshot(&format!("[{{name: a, execution: {{taskSupport: {support}}}}}]")));
    let diff = old.diff(&new, Objects::AsParsed, &Import::new());
    assert!(diff.to_string().contains("execution") && !old.has(&new.tools()[0]), "{diff}");
}

/// callpact 0.1.0 wrote the file in `format-1`, which must never be written again.
#[test]
fn a_snapshot_of_the_first_format_still_matches_its_tools() {
    let read = |path| callpact_testkit::read(callpact_testkit::repository(path));
    let text = read("crates/callpact-analysis/tests/diff/format-1/tools.snapshot.json");
    let (stored, now) = (snapshot(&text), snapshot(&read("examples/diff/tools-old.json")));
    assert_eq!(stored.diff(&now, Objects::AsParsed, &Import::new()).unchanged, 2);
    assert_eq!(now.to_text(), text);
}
