//! Schemas that would make a naive rewrite explode, and values that would overflow its stack.

use callpact::ParseOptions;
use callpact::wire::Target;

use crate::{json, schema};

/// `count` definitions, each `step` with `@` for a reference to the next.
fn chain(count: usize, step: &str) -> String {
    let link = |at: usize| {
        format!(r#""d{at}":{}"#, step.replace('@', &format!(r##"{{"$ref":"#/$defs/d{}"}}"##, at + 1)))
    };
    let links: Vec<_> = (0..count).map(link).collect();
    let last = r#"{"type":"object","properties":{"z":{"type":"integer","maximum":1}}}"#;
    format!(r##"{{"$ref":"#/$defs/d0","$defs":{{{},"d{count}":{last}}}}}"##, links.join(","))
}

/// Asserts that each form is JSON within the default nesting, and at most `bytes` long.
#[track_caller]
fn stays_within(written: &str, bytes: usize) {
    let schema = schema(written);
    for target in Target::ALL {
        let text = schema.wire(target).schema().to_string();
        assert!(text.len() <= bytes, "{target}: {} bytes", text.len());
        json(&text);
    }
}

#[test]
fn doubling_references_stay_linear() {
    for step in [
        r#"{"type":"object","properties":{"l":@,"r":@}}"#,
        r#"{"anyOf":[@,@]}"#,
        r#"{"allOf":[@,@]}"#,
        r#"{"oneOf":[{"type":"array","items":@},@]}"#,
        r#"{"type":"array","prefixItems":[@,@]}"#,
        r#"{"type":"object","properties":{"k":@},"if":@,"then":@}"#,
    ] {
        stays_within(&chain(40, step), 1_000_000);
    }
}

#[test]
fn intersections_of_unions_do_not_multiply_without_bound() {
    let union =
        |at| format!(r#"{{"anyOf":[{{"properties":{{"a{at}":true}}}},{{"properties":{{"b{at}":true}}}}]}}"#);
    let parts: Vec<_> = (0..40).map(union).collect();
    stays_within(&format!(r#"{{"type":"object","allOf":[{}]}}"#, parts.join(",")), 100_000);
}

#[test]
fn recursive_intersections_do_not_merge_every_subset() {
    for count in [2, 3, 4, 8] {
        let reference = |at: usize| format!(r##"{{"$ref":"#/$defs/h{}"}}"##, at % count);
        let keys: Vec<_> = (0..count).map(|at| format!(r#""k{at}":{}"#, reference(at))).collect();
        let keys = keys.join(",");
        let beside_a_pattern = |at: usize| {
            let (own, next) = (format!(r#""own{at}":{{"type":"string"}}"#), reference(at + 1));
            format!(
                r#""h{at}":{{"type":"object","properties":{{{keys},{own}}},"patternProperties":{{"^k":{next}}}}}"#
            )
        };
        let under_all_of = |at: usize| {
            let values = format!(r#"{{"anyOf":[{{"type":"string"}},{}]}}"#, reference(at));
            let map = format!(r#"{{"type":"object","patternProperties":{{".*":{values}}}}}"#);
            format!(r##""h{at}":{{"allOf":[{{"$ref":"#/$defs/base"}},{map}]}}"##)
        };
        for definition in [&beside_a_pattern as &dyn Fn(usize) -> String, &under_all_of] {
            let definitions = (0..count).map(definition).collect::<Vec<_>>().join(",");
            let base = format!(r#""base":{{"type":"object","properties":{{{keys}}}}}"#);
            let written = format!(r##"{{"$ref":"#/$defs/h0","$defs":{{{definitions},{base}}}}}"##);
            stays_within(&written, 150_000);
        }
    }
}

#[test]
fn long_chains_overflow_nothing() {
    for step in [
        r#"{"type":"object","properties":{"k":@},"required":["k"]}"#,
        "@",
        r#"{"minProperties":1,"allOf":[@]}"#,
        r#"{"anyOf":[@,{"type":"object"}]}"#,
    ] {
        stays_within(&chain(600, step), 1_000_000);
    }
}

#[test]
fn a_deep_value_decodes_up_to_the_limit() {
    let wire = schema(r##"{"type":"object","properties":{"k":{"$ref":"#"}}}"##).wire(Target::OpenAiStrict);
    let nested = |depth| format!("{}null{}", r#"{"k":"#.repeat(depth), "}".repeat(depth));
    assert!(wire.parse(&nested(128), &ParseOptions::default()).is_ok());
    assert!(wire.parse(&nested(100_000), &ParseOptions::default()).is_err());
}
