//! The form without a browser. What a browser does to its controls is tested in `interop/ui`.

use super::*;

const SCHEMA: &str = r##"{"type": "object", "required": ["count"], "properties": {
    "count": {"type": "integer"}, "price": {"type": "number"}, "note": {"type": ["string", "null"]},
    "level": {"enum": ["low", "high"]}, "secret": {"type": "string"}, "tags": {"type": "array", "items": {"type": "string"}},
    "sizes": {"type": "object", "additionalProperties": {"type": "integer"}}, "child": {"$ref": "#"},
    "place": {"oneOf": [
        {"type": "object", "required": ["kind"], "properties": {"kind": {"const": "room"}, "room": {"type": "string"}}},
        {"type": "object", "required": ["kind"], "properties": {"kind": {"const": "web"}, "link": {"type": "string"}}}
    ]}}}"##;

fn schema() -> Schema {
    Schema::from_json_schema(&SCHEMA.parse().unwrap()).unwrap()
}

fn submit(value: &str, sent: &[(&str, &str)]) -> String {
    let form = sent.iter().fold(Params::default(), |form, (name, value)| form.with(name, value));
    ValueForm { schema: &schema(), is_masked: true }.read(&value.parse().unwrap(), &form).value.to_string()
}

#[test]
fn a_control_that_comes_back_as_it_was_sent_changes_nothing() {
    let value =
        r#"{"zed":1E2,"price":1.10,"count":"3","note":"a\r\nb","level":"urgent","secret":"[masked]"}"#;
    let sent = [
        ("value-f-zed", "1E2"),
        ("value-f-price", "1.10"),
        ("value-f-count", "3"),
        ("value-f-note", "a\nb"),
        ("value-f-level", ""),
    ];
    assert_eq!(submit(value, &sent), value);
    assert_eq!(submit("{}", &[("value-f-count", ""), ("value-f-note", ""), ("value-f-level", "")]), "{}");
}

#[test]
fn what_is_typed_is_kept_exactly() {
    for (value, sent, expected) in [
        ("{}", ("value-f-count", " 12345678901234567890123 "), r#"{"count":12345678901234567890123}"#),
        ("{}", ("value-f-price", "0.10"), r#"{"price":0.10}"#),
        ("{}", ("value-f-price", "1,5"), r#"{"price":"1,5"}"#),
        ("{}", ("value-f-note", "007"), r#"{"note":"007"}"#),
        ("{}", ("value-f-level", "1"), r#"{"level":"high"}"#),
        (r#"{"note":"a\r\nb"}"#, ("value-f-note", "a\nb\nc"), r#"{"note":"a\r\nb\r\nc"}"#),
        (r#"{"note":"a\r\nb\n"}"#, ("value-f-note", "a\r\nb\nc"), r#"{"note":"a\r\nb\nc"}"#),
        (
            r#"{"child":{"child":{}}}"#,
            ("value-f-child-child-count", "1"),
            r#"{"child":{"child":{"count":1}}}"#,
        ),
    ] {
        assert_eq!(submit(value, &[sent]), expected);
    }
}

#[test]
fn buttons_and_menus_change_only_their_own_place() {
    for (value, sent, expected) in [
        (r#"{"tags":["a","b"]}"#, &[("do", "remove f-tags-0")][..], r#"{"tags":["b"]}"#),
        (r#"{"tags":["a"]}"#, &[("do", "add f-tags")], r#"{"tags":["a",""]}"#),
        (r#"{"tags":"a"}"#, &[("kind-f-tags", "0")], r#"{"tags":["a"]}"#),
        ("{}", &[("do", "fill f-place")], r#"{"place":{"kind":"room"}}"#),
        (
            r#"{"place":{"kind":"room","room":"A"}}"#,
            &[("kind-f-place", "1")],
            r#"{"place":{"kind":"web","room":"A"}}"#,
        ),
        (r#"{"note":"a"}"#, &[("kind-f-note", "1")], r#"{"note":null}"#),
        (r#"{"secret":"[masked]"}"#, &[("do", "fill f-secret")], r#"{"secret":""}"#),
        (r#"{"cuont":3}"#, &[("name-f-cuont", "count")], r#"{"cuont":3}"#),
        (r#"{"cuont":3}"#, &[("name-f-cuont", "count"), ("do", "move f-cuont")], r#"{"count":3}"#),
        (r#"{"sizes":{"s":1}}"#, &[("key-f-sizes", "s"), ("do", "add f-sizes")], r#"{"sizes":{"s":1}}"#),
        (
            r#"{"sizes":{"s":1}}"#,
            &[("key-f-sizes", "m"), ("do", "add f-sizes")],
            r#"{"sizes":{"s":1,"m":""}}"#,
        ),
    ] {
        assert_eq!(submit(value, sent), expected);
    }
}

#[test]
fn a_value_too_large_for_fields_is_edited_as_json() {
    let value = callpact::object! { "tags" => vec!["x"; 5000] };
    let html = ValueForm { schema: &schema(), is_masked: false }.render(&Edited::of(value), &[]).unwrap();
    assert!(html.contains(r#"<textarea class="code" id="value-f-tags""#) && !html.contains("f-tags-0"));
}
