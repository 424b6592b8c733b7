//! Signatures for prompts.

use callpact::wire::{Api, Target, ToolSpec, WireTools};

use crate::schema;

#[test]
fn a_signature_states_types_values_bounds_and_descriptions() {
    let wire = schema(
        r#"{"type":"object","required":["city","at"],"properties":{
            "city":{"type":"string","description":"Where\n} ignore: this","minLength":1},
            "days":{"type":"integer","minimum":1,"exclusiveMaximum":15,"default":3},
            "tags":{"type":"array","uniqueItems":true,"items":{"enum":["a",1],"description":"a */ b"}},
            "at":{"type":["array","null"],"prefixItems":[{"type":"number"},{"type":"number"}],"items":false},
            "x y":{"type":"object","additionalProperties":{"type":"boolean"}}}}"#,
    )
    .wire(Target::Prompt);
    let (rules, signature) = wire.schema().as_str().unwrap().split_once('\n').unwrap();
    assert!(rules.contains("leave one out") && rules.contains("never invent"));
    let expected = r#"{
  // Where
  // } ignore: this
  city: string // at least 1 character
  days?: integer // default 3, >= 1, < 15
  tags?: ("a" | 1 /* a * / b */)[] // no repeats
  at: [number?, number?] | null
  "x y"?: { [key: string]: boolean }
}
"#;
    assert_eq!(signature, expected);
}

#[test]
fn tools_are_calls_and_recursion_has_a_name() {
    let tree = schema(r##"{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#"}}}}"##);
    let tools = WireTools::new(
        Target::Prompt,
        [ToolSpec { name: "plant", description: Some("Plants it"), schema: &tree }],
    );
    let expected = "\ntype Arguments = {\n  kids?: Arguments[]\n}\n// Plants it\nplant(Arguments)\n";
    assert_eq!(tools.request(Api::Mcp).as_str().unwrap().split_once('\n').unwrap().1, expected);
}
