//! JSON and YAML files, and their forms.

use callpact::document::{Document, Form, Syntax};
use callpact::json_schema::{Draft, Import};
use callpact::{Path, SchemaError};

#[track_caller]
fn yaml(text: &str) -> Document {
    Document::read(text, Syntax::Yaml).unwrap_or_else(|error| panic!("{error}: {text}"))
}

#[test]
fn yaml_follows_the_core_schema_with_exact_numbers() {
    for (text, expected) in [
        (
            "[no, on, ~, True, '1', !!str 2, 2024-01-01, 1_0, 1e, ., 0x]",
            r#"["no","on",null,true,"1","2","2024-01-01","1_0","1e",".","0x"]"#,
        ),
        (
            "[+1, 007, -.50, 1., 1E+3, 0xff, 0o17, 12345678901234567890123.10]",
            "[1,7,-0.50,1,1E+3,255,15,12345678901234567890123.10]",
        ),
        ("1: a\nnull: b\ndays?: x\nempty:", r#"{"1":"a","null":"b","days?":"x","empty":null}"#),
        (
            "a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}\nc: {'<<': 1}",
            r#"{"a":{"p":1,"q":2},"b":{"q":3,"p":1},"c":{"<<":1}}"#,
        ),
        ("\u{feff}---\r\na: |\r\n  x\r\n  y\r\n\r\n---\r\n", r#"{"a":"x\ny\n"}"#),
    ] {
        assert_eq!(yaml(text).value().to_string(), expected);
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let bomb = (1..40)
        .fold("a0: &a0 [x]".to_owned(), |text, n| format!("{text}\na{n}: &a{n} [*a{0}, *a{0}]", n - 1));
    let tower =
        (1..200).fold("a0: &a0 [x]".to_owned(), |text, n| format!("{text}\na{n}: &a{n} [*a{}]", n - 1));
    for (text, expected) in [
        ("é: 1\r\né: 2", r#"line 2: the key "é" is given twice"#),
        ("a: 1\n---\nb: 2", "line 3: expected one YAML document"),
        ("a: .inf", "JSON has no number .inf"),
        ("a: !include b", "the tag \"include\""),
        ("a: 1\nb: [", "invalid YAML"),
        ("a: 1\nb: {c: string[]}", "whole expression in double quotes"),
        ("? [a]\n: 1", "a key must be text"),
        ("a: &a [*a]", "inside the value"),
        ("a: 1\0\nb: 2", "NUL"),
        ("# nothing\n", "empty"),
        ("\u{feff}", "empty"),
        (&bomb, "too much data"),
        (&tower, "nested too deeply"),
        (&"- ".repeat(100_000), "nested too deeply"),
        (&"[".repeat(100_000), "nested too deeply"),
    ] {
        let message = Document::read(text, Syntax::Yaml).unwrap_err().to_string();
        assert!(message.contains(expected), "{text:.40}: {message}");
    }
    assert_eq!(Document::read("{\n'a': 1}", Syntax::of_file("A.JSON")).unwrap_err().line, 2);
    assert!(Document::read(b"\xFF\xFEa\0", Syntax::Yaml).unwrap_err().message.contains("UTF-16"));
}

#[test]
fn a_path_is_found_in_the_text() {
    for text in [
        "\u{feff}# 咖啡\r\né: |\r\n  咖啡\r\nb: 咖啡 é # é\r\nlist:\r\n  - 1\r\n  - k: \"a | strng\"\r\n",
        "{é: '咖啡', list: [1, {k: \"a | strng\"}]}",
        "\u{feff}{\"é\": 1, \"list\": [1, {\"k\": \"a | strng\"}]}",
    ] {
        let document = yaml(text);
        let mut path = Path::root().join("list").join(1);
        assert!(text[document.locate(&path.join("absent"))].contains("strng"), "{text}");
        path.push("k");
        assert_eq!(&text[document.locate(&path)], "\"a | strng\"");
        assert_eq!(&text[document.locate_error(&SchemaError::new(path, "").with_span(4..9))], "strng");
    }
}

#[test]
fn the_top_level_tells_the_form() {
    for (text, form) in [
        ("def: string", Form::Definition),
        ("contract: ticket", Form::Contract),
        ("tools: []", Form::Tools),
        ("[]", Form::Tools),
        ("{name: a, input_schema: {}}", Form::Tools),
        ("{type: function, function: {name: a}}", Form::Tools),
        ("{name: string, parameters: object}", Form::JsonSchema),
        ("properties: {def: {}, tools: {}}", Form::JsonSchema),
    ] {
        assert_eq!(yaml(text).form(), form, "{text}");
    }
}

#[test]
fn a_definition_without_def_is_refused() {
    for text in [
        "{title: string, priority: number}",
        "{format: string, description: string}",
        "{type: \"'bug' | 'task'\"}",
        "{pattern: string, path: string}",
        "{pattern: string, limit: number > 0}",
        "{type: object, city: {type: string}}",
        "{items: 'string[]'}",
        "{required: boolean}",
        "{format: string, pattern: string}",
        "{type: object, parameters: {city: {type: string}}}",
        "{type: object, properties: {}, fields: [{name: city, type: string}]}",
        "{$schema: 'http://json-schema.org/draft-07/schema', city: {type: string}}",
        "string",
    ] {
        let error = yaml(text).schema(None, &Import::new()).unwrap_err();
        assert!(error.to_string().contains("under `def`"), "{text}: {error}");
    }
    for text in
        ["{}", "true", "format: email", "{$schema: 'http://json-schema.org/draft-07/schema', title: a}"]
    {
        assert!(yaml(text).schema(None, &Import::new()).is_ok(), "{text}");
    }
    assert!(yaml("{$ref: '#/City', City: {type: string}}").schema(None, &Import::new()).is_ok());
    assert!(yaml("title: a").schema(None, &Import::new().draft(Draft::V7)).is_ok());
}

#[test]
fn a_schema_that_would_be_ignored_is_refused_with_its_place() {
    for (text, place) in [
        (
            "{$schema: 'http://json-schema.org/draft-07/schema#', definitions: {A: {type: object}}}",
            "definitions",
        ),
        ("[{name: x, parameter_definitions: {city: {type: str}}}]", "[0].parameter_definitions"),
        ("[{name: x, args: [{name: city}]}]", "[0].args"),
        ("[{name: x, argsSchema: '{}'}]", "[0].argsSchema"),
        (
            "[{name: x, inputSchema: {type: object, params: {city: {type: string}}}}]",
            "[0].inputSchema.params",
        ),
    ] {
        assert_eq!(yaml(text).schema(None, &Import::new()).unwrap_err().path.to_string(), place, "{text}");
    }
    for text in ["[{name: x, annotations: {readOnlyHint: true}}]", "{type: object, examples: [{a: 1}]}"] {
        assert!(yaml(text).schema(None, &Import::new()).is_ok(), "{text}");
    }
}

#[test]
fn comments_in_json_are_never_read_as_text() {
    let text = "// é\n{\"enum\": [\n\"c\", // celsius\n\"//f\",\n], /* cap */ \"maximum\": 100}";
    for syntax in [Syntax::Json, Syntax::Yaml] {
        let document = Document::read(text, syntax).unwrap();
        assert_eq!(document.value().to_string(), r#"{"enum":["c","//f"],"maximum":100}"#);
        assert_eq!(&text[document.locate(&Path::root().join("maximum"))], "100");
    }
    for text in [
        "{type: number, /* cap */ maximum: 100}",
        "{enum: [c, // celsius\n f]}",
        "type: number\n// maximum: 1",
    ] {
        assert!(Document::read(text, Syntax::Yaml).unwrap_err().message.contains("comment"), "{text}");
    }
    assert_eq!(yaml("{sensitive: [/*/ssn, /*], url: http://a}").value()["sensitive"][0], "/*/ssn".into());
}
