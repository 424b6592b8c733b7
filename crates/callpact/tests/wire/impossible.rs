//! Parts of a schema that no value satisfies.

use callpact::wire::Target::{AnthropicStrict, OpenAiStrict};

use crate::{json, optional, required, travels};

const IMPOSSIBLE: [&str; 7] = [
    r#"{"type":"object","properties":{},"required":["x"],"additionalProperties":false}"#,
    r#"{"type":"object","properties":{"s":{"allOf":[{"enum":["NY"]},{"enum":["ON"]}]}},"required":["s"]}"#,
    r#"{"type":"array","items":{"enum":["ab"],"maxLength":1},"minItems":1}"#,
    r#"{"type":"array","minItems":2,"maxItems":1}"#,
    r#"{"type":"string","minLength":2,"maxLength":1}"#,
    r#"{"type":"number","minimum":1,"exclusiveMaximum":1}"#,
    r#"{"enum":[1,2],"minimum":3}"#,
];

#[test]
fn an_impossible_branch_or_optional_key_is_left_out() {
    for target in [OpenAiStrict, AnthropicStrict] {
        for part in IMPOSSIBLE {
            let union = required(&format!(r#"{{"anyOf":[{{"type":"boolean"}},{part}]}}"#), target);
            assert_eq!(union.schema()["properties"], json(r#"{"a":{"type":"boolean"}}"#), "{part}");
            let key = optional(part, target);
            assert_eq!(key.schema()["properties"], json("{}"), "{part}");
            let list = required(&format!(r#"{{"type":"array","items":{part}}}"#), target);
            assert!(union.strict() && key.strict() && list.strict(), "{part}");
        }
    }
}

#[test]
fn a_branch_that_contradicts_the_keys_beside_it_is_left_out() {
    let wire = required(
        r#"{"type":"object","properties":{"s":{"enum":["NY","CA"]}},"required":["s"],"anyOf":[
            {"properties":{"s":{"enum":["NY"]},"zip":{"type":"string"}}},
            {"properties":{"s":{"enum":["ON"]},"code":{"type":"string"}}}]}"#,
        OpenAiStrict,
    );
    assert!(wire.strict() && !wire.schema().to_string().contains("code"), "{}", wire.schema());
    travels(&wire, r#"{"a":{"s":"NY"}}"#, r#"{"a":{"s":"NY","zip":null}}"#);
}
