//! Valid calls of one tool, and the slips that models make in their keys.

use std::sync::LazyLock;

use callpact::json::Object;
use callpact::{Schema, Value, object};

use super::Choices;

pub(super) const TOOL: &str = "publish";

/// What strings are made of: code, paths, nested JSON, and every mark that `parse` acts on.
const SNIPPETS: &[&str] = &[
    "notes.txt",
    "plain words",
    " ",
    "\n",
    "\r\n",
    "\tindented",
    "it's",
    "the dogs' bowl",
    r#"say "hi" twice"#,
    r#"a 5" nail"#,
    r##"Use "# Title" for headings"##,
    r##"echo " # not a comment""##,
    r#"<script src="//cdn.example.com/a.js"></script>"#,
    r#"glob("/*.rs") + glob("*/")"#,
    r#"if (c == "}") { stop(); }"#,
    r#"sep = "}"; print(sep)"#,
    "close = '}'; open = '{'",
    r#"end = "]}" + rest"#,
    r#"s.split(",") // by comma"#,
    r#"join(", ", parts)"#,
    r#"x = "" # empty"#,
    r#"["a", "b"]"#,
    r#"{"path": "other.txt"}"#,
    r#"{"name": "demo", "private": true}"#,
    "{'path': 'other.txt'}",
    r#"{"on": {"path": "deep"}}"#,
    "{}",
    "}",
    "{",
    "]",
    "// a comment",
    "/* a block */",
    "# a heading",
    "...",
    r"C:\new\table.txt",
    r"C:\Users\Al",
    r"\\server\share",
    r"D:\out\",
    r"\d+\.\d+",
    r"\bword\b",
    r"\frac{a}{b}",
    r"\sqrt{2} \\ \alpha",
    r#"print("a\nb")"#,
    r#"printf "say \"%s\"""#,
    r"caf\xe9 \033[0m \u00e9",
    "make \\\n  all",
    "```json\n{\"path\": \"fenced.txt\"}\n```",
    "</think>",
    "<think>hm</think>",
    "</tool_call>",
    r#"<tool_call>{"path": "inner.txt"}</tool_call>"#,
    "他说：\"好\"。",
    "\"甲\"，\"乙\"",
    "“curly” and ‘single’",
    "é😀",
];

/// The tool's schema. With no required key, more pieces of a call would pass for the whole.
pub(super) fn schema(choices: &mut Choices) -> &'static Schema {
    static SCHEMAS: LazyLock<[Schema; 2]> = LazyLock::new(|| {
        [r#"["path"]"#, "[]"].map(|required| {
            let source = format!(
                r#"{{"type": "object", "required": {required}, "properties": {{
                    "path": {{"type": "string"}}, "content": {{"type": "string"}}, "body": {{"type": "object"}},
                    "tags": {{"type": "array", "items": {{"type": "string"}}}},
                    "max_count": {{"type": "integer"}}, "dry_run": {{"type": "boolean"}},
                    "filter": {{"type": "object", "properties": {{
                        "status": {{"enum": ["open", "closed"]}}, "owner": {{"type": "string"}}
                    }}}}
                }}}}"#
            );
            Schema::from_json_schema(&source.parse().expect("JSON")).expect("a schema")
        })
    });
    &SCHEMAS[choices.below(2)]
}

fn string(choices: &mut Choices) -> Value {
    (0..=choices.below(3)).map(|_| choices.pick(SNIPPETS)).collect::<String>().into()
}

/// A call that fits both schemas.
pub(super) fn call(choices: &mut Choices) -> Value {
    let mut members = Object::new();
    members.insert("path", if choices.one_in(3) { string(choices) } else { "a.txt".into() });
    if choices.one_in(4) {
        members.insert("max_count", 25.into());
    }
    if choices.one_in(5) {
        members.insert("tags", (0..=choices.below(2)).map(|_| string(choices)).collect());
    }
    if choices.one_in(5) {
        members.insert("filter", object! { "status" => "open", "owner" => string(choices) });
    }
    if choices.one_in(4) {
        // Either would itself pass for a call.
        members.insert(
            "body",
            if choices.one_in(3) {
                object! {}
            } else {
                object! { "path" => "b.txt" }
            },
        );
    }
    if !choices.one_in(3) {
        members.insert("content", string(choices));
    }
    if choices.one_in(4) {
        members.insert("dry_run", true.into());
    }
    members.into()
}

/// `call`, perhaps with a key under another name, in another place, or added.
pub(super) fn with_damaged_keys(call: &Value, choices: &mut Choices) -> Value {
    let members = call.as_object().expect("a call is an object");
    let mut members: Vec<_> = members.iter().map(|(key, value)| (key.to_owned(), value.clone())).collect();
    let at = choices.below(members.len());
    match choices.below(10) {
        // An empty value under an undeclared name says nothing, and is dropped by design.
        6 | 7 if members[at].1 != object! {} => members[at].0 = renamed(&members[at].0, choices),
        8 => {
            let key =
                choices.pick(&["reason", "note", "id", "name", "type", "extra", "paths", "input", "params"]);
            let values = [string(choices), Value::Null, true.into(), object! { "path" => "added.txt" }];
            members.insert(at, (key.into(), values[choices.below(values.len())].clone()));
        }
        9 => {
            let (key, value) = members.remove(at);
            match value.as_object().filter(|_| key == "filter") {
                Some(inner) => {
                    let prefix = choices.pick(&["", "filter.", "filter_"]);
                    members
                        .extend(inner.iter().map(|(key, value)| (format!("{prefix}{key}"), value.clone())));
                }
                None => members.push(("options".into(), object! { key.as_str() => value })),
            }
        }
        _ => {}
    }
    Value::Object(members.into_iter().collect())
}

fn renamed(key: &str, choices: &mut Choices) -> String {
    match choices.below(8) {
        0 => key.to_uppercase(),
        1 => format!("{key}s"),
        2 => key[..3].into(),
        3 => format!("{}{}", &key[..1], &key[2..]),
        4 => format!("new_{key}"),
        5 => key.rsplit('_').collect::<Vec<_>>().join("_"),
        6 => format!("\"{key}\""),
        _ => choices.pick(&["value", "where", "text", "description", "simulate"]).into(),
    }
}
