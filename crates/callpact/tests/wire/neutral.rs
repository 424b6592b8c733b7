//! The `llm` and `mcp` forms.

use callpact::Schema;
use callpact::schema::{Builder, Node, Types};
use callpact::wire::Target;

use crate::{json, losses, required, schema};

#[test]
fn each_rewrite_of_the_llm_form() {
    let cases = [
        (r#"{"anyOf":[{"type":"string"},{"type":"null"}]}"#, r#"{"type":["string","null"]}"#),
        (r#"{"oneOf":[{"type":"string"},{"type":"null"}]}"#, r#"{"type":["string","null"]}"#),
        (r#"{"anyOf":[{"const":"x"},{"const":"y"},{"const":"x"}]}"#, r#"{"enum":["x","y"]}"#),
        (
            r#"{"anyOf":[{"type":"string","const":"x"},{"type":"string","enum":["y"]},{"type":"null"}]}"#,
            r#"{"type":["string","null"],"enum":["x","y",null]}"#,
        ),
        (
            r#"{"anyOf":[{"type":"integer","description":"D"},{"type":"null"}]}"#,
            r#"{"type":["integer","null"],"description":"D"}"#,
        ),
        (
            r#"{"description":"A","allOf":[{"type":"string","description":"B"}]}"#,
            r#"{"type":"string","description":"A\nB"}"#,
        ),
        (
            r#"{"type":"integer","minimum":-9007199254740991,"maximum":9007199254740991}"#,
            r#"{"type":"integer"}"#,
        ),
        (
            r#"{"type":"object","propertyNames":{"type":"string"},"additionalProperties":{"type":"null"}}"#,
            r#"{"type":"object","additionalProperties":{"type":"null"}}"#,
        ),
        (r#"{"type":"string","title":"A","x-order":1}"#, r#"{"type":"string"}"#),
        ("{}", "true"),
        (
            r#"{"allOf":[{"properties":{"x":{"type":"null"}},"required":["x"]},{"type":"object","properties":{"y":true}}]}"#,
            r#"{"type":"object","properties":{"x":{"type":"null"},"y":true},"required":["x"],"additionalProperties":false}"#,
        ),
    ];
    for (written, expected) in cases {
        assert_eq!(required(written, Target::Llm).schema()["properties"]["a"], json(expected), "{written}");
    }
}

#[test]
fn what_means_something_stays() {
    let cases = [
        r#"{"type":"object"}"#,
        r#"{"type":"object","properties":{"x":true},"additionalProperties":true}"#,
        r#"{"type":"string","title":"Airport code","examples":["OSL"],"default":"OSL"}"#,
        r#"{"anyOf":[{"const":"x","description":"X"},{"const":"y","description":"Y"}]}"#,
        r#"{"oneOf":[{"type":"integer"},{"type":"number"}]}"#,
        r#"{"const":1234567890123456789012345}"#,
    ];
    for written in cases {
        assert_eq!(required(written, Target::Llm).schema()["properties"]["a"], json(written));
    }
}

#[test]
fn closing_leaves_room_for_keys_that_a_condition_declares() {
    let wire = schema(
        r#"{"type":"object","properties":{"kind":{"type":"string"},"options":{"type":"object","properties":{"x":true}}},
            "if":{"properties":{"kind":{"const":"k"}}},
            "then":{"properties":{"more":{"type":"null"},"options":{"properties":{"y":{"type":"null"}}}}}}"#,
    )
    .wire(Target::Llm);
    let closed = Schema::from_json_schema(wire.schema()).unwrap();
    assert!(closed.allows(&json(r#"{"kind":"k","more":null,"options":{"x":1,"y":null}}"#)));
    assert!(!closed.allows(&json(r#"{"kind":"k","options":{"z":1}}"#)));
}

#[test]
fn zod_3s_intersections_keep_all_their_keys() {
    let wire = required(
        r#"{"allOf":[{"type":"object","properties":{"note":{"type":"string"}}},{"anyOf":[
            {"type":"object","properties":{"x":{"type":"null"}},"required":["x"],"additionalProperties":false},
            {"type":"object","properties":{"y":{"type":"null"}},"required":["y"],"additionalProperties":false}]}]}"#,
        Target::AnthropicStrict,
    );
    crate::travels(&wire, r#"{"a":{"note":"n","y":null}}"#, r#"{"a":{"note":"n","y":null}}"#);
}

#[test]
fn small_definitions_go_in_place_and_large_repeats_are_shared() {
    let large = format!(r#"{{"type":"string","enum":["{}","b"]}}"#, "a".repeat(160));
    let wire = schema(&format!(
        r##"{{"properties":{{"id":{{"$ref":"#/$defs/Outer"}},"other":{{"$ref":"#/$defs/Outer"}},"from":{large},"to":{large}}},
            "$defs":{{"Outer":{{"type":"array","items":{{"$ref":"#/$defs/Id"}}}},"Id":{{"type":"integer","title":"Id"}}}}}}"##
    ))
    .wire(Target::Llm);
    assert_eq!(wire.schema()["properties"]["id"], json(r#"{"type":"array","items":{"type":"integer"}}"#));
    assert_eq!(wire.schema()["properties"]["to"], json(r##"{"$ref":"#/$defs/from"}"##));
    assert_eq!(wire.schema()["$defs"], json(&format!(r#"{{"from":{large}}}"#)));
}

#[test]
fn a_host_only_branch_never_reaches_the_wire() {
    let mut builder = Builder::default();
    let branches = [Types::STRING, Types::FOREIGN].map(|types| builder.add(Node::of(types)));
    let root = builder.add(Node::any_of(branches.into()));
    let schema = Schema::from(builder.finish(root).unwrap());
    assert_eq!(*schema.wire(Target::Llm).schema(), json(r#"{"type":"string"}"#));
    for target in [Target::Mcp, Target::OpenAiStrict] {
        assert_eq!(schema.wire(target).schema()["properties"]["value"], json(r#"{"type":"string"}"#));
    }
}

#[test]
fn a_definition_is_sent_as_its_input() {
    let defined =
        Schema::define(&json(r#"{"a?": "string", "n": "string.integer.parse", "d": "number = 3"}"#));
    for target in [Target::Llm, Target::Mcp, Target::AnthropicStrict] {
        let wire = defined.as_ref().unwrap().wire(target);
        let properties = &wire.schema()["properties"];
        assert_eq!(properties["a"], json(r#"{"type":"string"}"#));
        assert_eq!(
            (properties["n"]["type"].as_str(), &properties["d"]["default"]),
            (Some("string"), &json("3"))
        );
        assert_eq!(
            wire.parse(r#"{"n":"7"}"#, &Default::default()).unwrap().into_value(),
            json(r#"{"n":7,"d":3}"#)
        );
    }
}

#[test]
fn mcp_stays_faithful_and_open() {
    let written = r#"{"type":"object","properties":{"a":{"type":"integer","title":"A","maximum":9007199254740991},"b":{}},
        "oneOf":[{"required":["a"]},{"required":["b"]}]}"#;
    assert_eq!(*schema(written).wire(Target::Mcp).schema(), json(written));
}

#[test]
fn mcp_keeps_a_mirrored_header_in_place_and_once() {
    let wire = schema(&format!(
        r##"{{"type":"object","properties":{{"region":{{"type":"string","description":"{}","x-mcp-header":"Region"}},
            "backup":{{"$ref":"#/properties/region"}},"list":{{"type":"array","items":{{"type":"string","x-mcp-header":"Item"}}}}}}}}"##,
        "long ".repeat(50)
    ))
    .wire(Target::Mcp);
    assert_eq!(wire.schema()["properties"]["region"]["x-mcp-header"].as_str(), Some("Region"));
    assert_eq!(wire.schema().to_string().matches("x-mcp-header").count(), 1);
    assert_eq!(losses(&wire), ["x-mcp-header"]);
}
