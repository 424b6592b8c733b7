use crate::validate;

fn faults(schema: &str, text: &str) -> Vec<String> {
    let refusal = validate(schema, text).unwrap_err();
    refusal.errors().iter().map(|error| format!("{}: {error}", error.code)).collect()
}

const SHAPES: &str = r#"{"items":{"oneOf":[
    {"properties":{"kind":{"const":"circle"},"radius":{"type":"number"}},"required":["kind","radius"]},
    {"properties":{"kind":{"const":"box"},"width":{"minimum":1}},"required":["kind","width"]}]}}"#;

#[test]
fn all_sibling_faults_are_reported() {
    let schema = r#"{"properties":{"a":{"type":"string"},"b":{"items":{"maximum":3}},"c":{"type":"null"}},
        "required":["c"],"additionalProperties":false}"#;
    assert_eq!(
        faults(schema, r#"{"z":0,"b":[1,4],"a":1}"#),
        [
            "domain: a must be a string (was a number)",
            "max: b[1] must be at most 3 (was 4)",
            "required: c must be null (was missing)",
            "undeclared: z must be removed",
        ]
    );
}

#[test]
fn a_union_reports_inside_the_branch_that_its_tag_selects() {
    assert_eq!(
        faults(SHAPES, r#"[{"width":0,"kind":"box"}]"#),
        ["min: [0].width must be at least 1 (was 0)"]
    );
    assert_eq!(
        faults(SHAPES, r#"[{"kind":"star"}]"#),
        [r#"unit: [0].kind must be "circle" or "box" (was "star")"#]
    );
    assert_eq!(faults(SHAPES, "[{}]"), [r#"required: [0].kind must be "circle" or "box" (was missing)"#]);
}

#[test]
fn a_nullable_value_reports_inside_its_type() {
    let schema = r#"{"anyOf":[{"type":"object","required":["a"]},{"type":"null"}]}"#;
    assert_eq!(faults(schema, "{}"), ["required: a must be present (was missing)"]);
    assert_eq!(faults(schema, "1"), ["domain: must be an object or null (was a number)"]);
}
