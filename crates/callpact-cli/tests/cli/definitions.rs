//! `cases/definitions.jsonl` through `callpact validate`, on `def` files in JSON and in YAML.

use callpact::{Value, object};

use crate::support::{Folder, json};

/// Block style, with an expression unquoted wherever YAML allows that.
fn yaml(value: &Value, indent: &str) -> String {
    let scalar = |text: &str| {
        let plain =
            text.starts_with(char::is_alphabetic) && !text.contains([':', '#']) && text.trim() == text;
        if plain && text.parse::<Value>().is_err() { text.to_owned() } else { Value::from(text).to_string() }
    };
    let inner = |part| yaml(part, &format!("{indent}  "));
    match value {
        Value::Object(members) if !members.is_empty() => {
            members.iter().map(|(key, part)| format!("\n{indent}{}:{}", scalar(key), inner(part))).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(|it| format!("\n{indent}-{}", inner(it))).collect()
        }
        Value::String(text) => format!(" {}", scalar(text)),
        other => format!(" {other}"),
    }
}

fn every_case_passes(file: &str, write: fn(&Value) -> String) {
    let folder = Folder::with(&[]);
    for line in callpact_testkit::case_lines("definitions.jsonl") {
        let case = json(&line);
        let mut document = object! { "def" => case["def"].clone() };
        document.as_object_mut().unwrap().extend(case.get("scope").map(|scope| ("scope", scope.clone())));
        folder.write(file, write(&document));
        let ran = folder.pipe(&format!("validate {file} --json"), case["input"].to_string());
        let expect = &case["expect"];
        let code = expect["ok"].as_bool().map_or(2, |ok| i32::from(!ok));
        assert_eq!(ran.code, code, "{line}\n{ran:?}");
        if let Some(value) = expect.get("value") {
            assert_eq!(&ran.json()["value"], value, "{line}");
        }
        if let Some(path) = expect.get("path") {
            assert_eq!(&ran.json()["errors"][0]["path"], path, "{line}");
        }
    }
}

#[test]
fn in_json() {
    every_case_passes("def.json", Value::to_string);
}

#[test]
fn in_yaml() {
    every_case_passes("def.yaml", |document| yaml(document, ""));
}
