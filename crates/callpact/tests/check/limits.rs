//! Inputs on which an exponential or quadratic check would not finish.

use callpact::{Code, Limits};

use crate::{import, validate};

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

fn code(schema: &str, text: &str) -> Code {
    validate(schema, text).unwrap_err().errors()[0].code
}

#[test]
fn nesting_stops_at_the_limit() {
    for schema in ["{}", r##"{"items":{"$ref":"#"}}"##, r##"{"not":{"type":"null"},"contains":true}"##] {
        assert!(validate(schema, &nested("[", "1", "]", 128)).is_ok());
        assert_eq!(code(schema, &nested("[", "1", "]", 129)), Code::Limit);
        assert_eq!(code(schema, &"[".repeat(100_000)), Code::Limit);
    }
}

#[test]
fn limits_can_be_moved() {
    let limits = Limits { input_bytes: 2000, depth: usize::MAX, errors: 2 };
    let schema =
        import(r##"{"type":"array","items":{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}}"##).with_limits(limits);
    for _ in 0..3 {
        assert!(schema.validate(&nested("[", "", "]", 512)).is_ok());
        assert_eq!(schema.validate(&nested("[", "", "]", 513)).unwrap_err().errors()[0].code, Code::Limit);
        assert_eq!(schema.validate(&" ".repeat(2001)).unwrap_err().errors()[0].code, Code::Limit);
        assert_eq!(schema.validate("[1,2,3]").unwrap_err().errors().len(), 2);
    }
}

#[test]
fn doubling_references_stay_linear() {
    for keyword in ["allOf", "anyOf"] {
        let level = |at: usize| {
            format!(
                r##""{at}":{{"{keyword}":[{{"$ref":"#/$defs/{0}"}},{{"$ref":"#/$defs/{0}","minimum":0}}]}},"##,
                at + 1
            )
        };
        let levels: String = (0..60).map(level).collect();
        let schema = format!(r##"{{"$ref":"#/$defs/0","$defs":{{{levels}"60":{{"maximum":5}}}}}}"##);
        assert!(validate(&schema, "1").is_ok());
        assert!(validate(&schema, "6").is_err());
    }
}

#[test]
fn nested_unions_stay_linear() {
    let branch =
        |key| format!(r##"{{"type":"object","properties":{{"next":{{"$ref":"#"}}}},"required":["{key}"]}}"##);
    let schema = format!(r#"{{"anyOf":[{},{},{{"type":"null"}}]}}"#, branch("a"), branch("b"));
    assert!(validate(&schema, &nested(r#"{"next":"#, "null", r#","b":1}"#, 100)).is_ok());
    assert!(validate(&schema, &nested(r#"{"next":"#, "1", r#","b":1}"#, 100)).is_err());
}

#[test]
fn many_distinct_items_and_keys_stay_linear() {
    let items: Vec<_> = (0..30_000).map(|number| format!("\"{number}\"")).collect();
    assert!(validate(r#"{"uniqueItems":true}"#, &format!("[{}]", items.join(","))).is_ok());
    assert_eq!(code(r#"{"uniqueItems":true}"#, &format!("[{},\"7\"]", items.join(","))), Code::Unique);
    let object = format!("{{{}:0}}", items.join(":0,"));
    assert_eq!(validate(r#"{"additionalProperties":false}"#, &object).unwrap_err().errors().len(), 100);
}

#[test]
fn huge_numbers_get_an_answer() {
    let schema = r#"{"type":"integer","minimum":1,"multipleOf":7}"#;
    assert!(validate(schema, &"7".repeat(1_000_000)).is_ok());
    assert_eq!(code(schema, "7e9999999999999999999"), Code::Limit);
}

#[test]
fn a_backtracking_pattern_gets_an_answer() {
    assert_eq!(code(r#"{"pattern":"^(a+)+$"}"#, &format!("\"{}!\"", "a".repeat(10_000))), Code::Pattern);
}
