//! Input on which quadratic time would not end, or recursion would overflow the stack.

use callpact::{Limits, ParseOptions, Schema, Value};

use crate::support::{codes, schema};

const MEGABYTE: usize = 1 << 20;

fn search() -> Schema {
    schema(
        r#"{"type":"object","properties":{"query":{"type":"string"},"limit":{"type":"integer"}},"required":["query"]}"#,
    )
}

fn refusal(schema: &Schema, text: &str) -> Vec<&'static str> {
    let outcome = schema.parse(text);
    let feedback = outcome.as_ref().map(drop).expect_err("a refusal").feedback();
    assert!(feedback.len() < 6000, "{} bytes of feedback", feedback.len());
    codes(&outcome)
}

#[test]
fn a_flood_of_one_token_is_refused() {
    let tokens = [
        "{",
        "[",
        "}",
        "\"",
        "'",
        "{\"a\":",
        "{a ",
        "[x ",
        "{x}",
        "[1]",
        "<",
        "<a>",
        "`",
        "\\",
        "[/*",
        "{'",
        "<think>",
        "</think>",
        "<think></think>'",
        "'query':",
    ];
    for token in tokens {
        let size = if matches!(token, "{" | "[") { MEGABYTE } else { MEGABYTE / 16 };
        assert!(!refusal(&search(), &token.repeat(size / token.len())).is_empty(), "{token}");
    }
    assert_eq!(refusal(&search(), &"[]".repeat(100_001)), ["limit"]);
}

#[test]
fn one_call_is_found_among_thousands_of_candidates() {
    let prose = "see [1] and {that} for more. ".repeat(2000);
    let text = format!("{prose}{}\nThe rest of it is prose, {prose}", r#"{"query":"x"} "#.repeat(2000));
    assert_eq!(search().parse(&text).unwrap().value().to_string(), r#"{"query":"x"}"#);
    assert_eq!(refusal(&search(), &(text + r#"{"query":"y"}"#)), ["ambiguous"]);
}

#[test]
fn a_flood_of_one_token_beside_a_call_is_read_in_linear_time() {
    let tokens = [
        "a",
        "a ",
        "(",
        "a(",
        "aa(b",
        "<",
        "<b>",
        "<a ",
        "`",
        "```\n",
        "\\n",
        "\"",
        "\"a\" ",
        "limit ",
        "limit: ",
        "to ",
        "[A",
        "Action: f\n",
        "=functions.",
        "我",
        ". ",
        "<answer>",
        "</think>",
        "{}",
        "\n",
    ];
    let action = ParseOptions { tool: Some("f".into()), ..ParseOptions::default() };
    for token in tokens {
        let flood = token.repeat(MEGABYTE / 16 / token.len());
        for text in [format!(r#"{flood} {{"query":"x"}}"#), format!("{{\"query\":\"x\"}}\n{flood}")] {
            if let Ok(call) = search().parse_with(&text, &action) {
                assert_eq!(call.value().to_string(), r#"{"query":"x"}"#, "{token}");
            }
        }
    }
}

#[test]
fn strings_inside_strings_come_to_an_end() {
    let encoded =
        |times| (0..times).fold(String::from(r#"{"query":"x"}"#), |text, _| Value::from(text).to_string());
    assert_eq!(codes(&search().parse(&encoded(8))), ["decoded_string"]);
    assert_eq!(refusal(&search(), &encoded(16)), ["domain"]);

    let nested = schema(r##"{"type":"array","items":{"$ref":"#"}}"##);
    let text = (0..12).fold(String::from("[]"), |text, _| format!("[{}]", Value::from(text)));
    assert_eq!(nested.parse(&text).unwrap().value().to_string(), "[".repeat(13) + &"]".repeat(13));
}

#[test]
fn nested_unions_that_all_need_repair_stay_linear() {
    let branch = |key| {
        format!(
            r##"{{"type":"object","properties":{{"next":{{"$ref":"#"}},"{key}":{{"type":"integer"}}}},"required":["{key}"]}}"##
        )
    };
    let chain = schema(&format!(
        r##"{{"anyOf":[{},{},{{"type":"array","items":{{"$ref":"#"}}}}]}}"##,
        branch("left"),
        branch("right")
    ));
    let nest = |level: &str, end: &str| level.repeat(28) + end + &"}".repeat(28);
    let repaired =
        chain.parse(&nest(r#"{"right":"1","zzz":0,"next":"#, r#"{"left":"2"}"#)).unwrap().into_value();
    assert_eq!(repaired.to_string(), nest(r#"{"right":1,"next":"#, r#"{"left":2}"#));
    assert!(chain.parse(&nest(r#"{"right":"1","next":"#, r#"{"left":"two"}"#)).is_err());
    assert!(chain.parse(&nest(r#"{"right":"1","next.right":"1","next.next":"#, r#"{"left":"2"}"#)).is_ok());
}

#[test]
fn many_unions_on_one_value_reach_a_limit() {
    let unions = vec![r#"{"anyOf":[{"minProperties":1},{"maxProperties":9}]}"#; 14].join(",");
    let schema = schema(&format!(r#"{{"required":["absent"],"allOf":[{unions}]}}"#));
    assert_eq!(refusal(&schema, r#"{"n":1}"#), ["limit"]);
}

#[test]
fn a_million_digits_are_kept() {
    let digits = "7".repeat(1_000_000);
    let value = search().parse(&format!(r#"{{"query":{digits},"limit":"{digits}"}}"#)).unwrap().into_value();
    assert_eq!(value.to_string(), format!(r#"{{"query":"{digits}","limit":{digits}}}"#));
    let repeats =
        format!(r#"{{"query":"x","limit":1.{}{}}}"#, "0".repeat(200_000), r#","limit":1"#.repeat(20_000));
    assert_eq!(codes(&search().parse(&repeats)), ["repeated_key"]);
}

#[test]
fn a_hundred_thousand_undeclared_keys_are_recorded() {
    let keys: String = (0..100_000).map(|index| format!(r#","k{index}":true"#)).collect();
    let text = format!(r#"{{"query":"x"{keys}}}"#);
    let accepted = search().parse(&text).unwrap();
    assert_eq!(accepted.repairs().len(), 100_000);
    assert!(accepted.notice().unwrap().ends_with("k9 and 99990 more."));
    let destructive = ParseOptions { destructive: true, ..ParseOptions::default() };
    assert_eq!(search().parse_with(&text, &destructive).unwrap_err().errors().len(), 100);
}

#[test]
fn a_long_key_over_many_repairs_reaches_a_limit() {
    let lists = schema(r#"{"additionalProperties":{"type":"array","items":{"type":"integer"}}}"#);
    let under_long_key = |item: &str| format!(r#"{{"{}":[{}1]}}"#, "k".repeat(MEGABYTE), item.repeat(1000));
    assert_eq!(refusal(&lists, &under_long_key("'1',")), ["limit"]);
    assert_eq!(refusal(&lists, &under_long_key("\"1\",")), ["limit"]);
}

#[test]
fn repairs_do_not_pass_the_limits() {
    let limits = Limits { depth: 2, input_bytes: 40, ..Limits::default() };
    let rows = schema(r#"{"properties":{"rows":{"type":"array","items":{"properties":{"a":{}}}}}}"#)
        .with_limits(limits);
    for text in [r#"{"rows":{"a":1}}"#, r#"{"rows":"[[1]]"}"#, r#"{"rows":[[1]]}"#, &" ".repeat(41)] {
        assert_eq!(refusal(&rows, text), ["limit"], "{text}");
    }
    let deepest = schema(r##"{"type":["array","integer"],"items":{"$ref":"#"}}"##)
        .with_limits(Limits { depth: 512, ..Limits::default() });
    assert!(deepest.parse(&("[".repeat(512) + "'1'" + &"]".repeat(512))).is_ok());
}

#[test]
fn a_long_chain_of_intersections_is_planned_quickly() {
    let link = |n| format!(r##""d{n}":{{"allOf":[{{"$ref":"#/$defs/d{}"}},{{"type":"object"}}]}},"##, n + 1);
    let links: String = (0..10_000).map(link).collect();
    let end = r#""d10000":{"properties":{"a":{"type":"integer"}},"additionalProperties":false}"#;
    let chain = schema(&format!(r##"{{"$ref":"#/$defs/d0","$defs":{{{links}{end}}}}}"##));
    assert_eq!(chain.parse(r#"{"a":"1"}"#).unwrap().value().to_string(), r#"{"a":1}"#);
}

#[test]
fn the_number_of_repairs_has_a_limit_that_grows_with_the_one_on_bytes() {
    let numbers = schema(r#"{"type":"array","items":{"type":"integer"}}"#);
    let list = |item: &str, count: usize| format!("[{}1]", item.repeat(count));
    for item in [r#""1","#, r"\n"] {
        assert_eq!(refusal(&numbers, &list(item, MEGABYTE + 1)), ["limit"], "{item}");
    }
    let (roomy, text) =
        (Limits { input_bytes: 128 * MEGABYTE, ..Limits::default() }, list(r"\n", MEGABYTE + 1));
    assert_eq!(numbers.with_limits(roomy).parse(&text).unwrap().repairs().len(), MEGABYTE + 1);
}
