//! Sensitive paths and masked values.

use callpact_contract::contract::{Contract, FailureKind, Loader, MASK};

use crate::support::{contract, json, ticket, two};

fn old_paths(old: &str, new: &str, steps: &str, sensitive: &str) -> Vec<String> {
    let contract = contract(&format!("{}sensitive: [{sensitive}]", two(old, new, steps)));
    contract.sensitive(1).iter().map(ToString::to_string).collect()
}

#[test]
fn sensitive_paths_are_traced_back() {
    let moves = "move: {from: /who, to: /user}, move: {from: /user/no, to: /user/id}";
    assert_eq!(old_paths("{who: {no: string}}", "{user: {id: string}}", moves, "/user/id"), ["/who/no"]);
    let inward = "move: {from: /mail, to: /user/mail}";
    assert_eq!(
        old_paths("{mail: string, user: {n: string}}", "{user: {mail: string, n: string}}", inward, "/user"),
        ["/mail", "/user"]
    );
    let swap = "move: {from: /a, to: /t}, move: {from: /b, to: /a}, move: {from: /t, to: /b}";
    assert_eq!(old_paths("{a: string, b: string}", "{a: string, b: string}", swap, "/a"), ["/b"]);
    assert_eq!(
        old_paths("{a: {id: string}}", "{a: [{id: string}, '[]']}", "wrap: {at: /a}", "/a/*/id"),
        ["/a/id"]
    );
    assert_eq!(old_paths("{a: {v: string}}", "{a: string}", "unwrap: {at: /a, key: v}", "/a"), ["/a"]);
    assert_eq!(old_paths("{n: number, ssn: string}", "{n: number}", "drop: {at: /ssn}", "/ssn"), ["/ssn"]);
    let rename = "move: {from: /r/*/a, to: /r/*/b}";
    assert_eq!(
        old_paths("{r: [{a: string}, '[]']}", "{r: [{b: string}, '[]']}", rename, "/r/0/b"),
        ["/r/0/b", "/r/*/a"]
    );
}

#[test]
fn all_that_may_become_a_sensitive_value_is_sensitive() {
    let (old, new) = (
        "{first: string, last: string, n: number}",
        "{first: string, last: string, n: number, name: string}",
    );
    assert_eq!(
        old_paths(old, new, "compute: {at: /name, expr: 'self.first + self.last'}", "/name"),
        ["/first", "/last", "/name"]
    );
    assert_eq!(old_paths(old, new, "call: {function: f}", "/name"), ["/name"]);
    let renamed = "{name: string, n: number}";
    assert_eq!(old_paths(old, renamed, "call: {function: f}", "/name"), ["/first", "/last", "/name"]);
    assert_eq!(old_paths(old, renamed, "call: {function: f, reads: [/last]}", "/name"), ["/last", "/name"]);
    let back = "compute: {at: /name, expr: \"''\", back: [compute: {at: /last, expr: self.name}]}";
    assert_eq!(old_paths(old, new, back, "/name"), ["/last", "/name"]);
}

fn unjudged(contract: &Contract, value: &str) -> (String, Vec<String>) {
    let judgement = contract.judge_masked(json(value), Some(1)).unwrap();
    (
        judgement.value.to_string().replace(MASK, "*"),
        judgement.unjudged.iter().map(ToString::to_string).collect(),
    )
}

#[test]
fn a_mask_is_valid_and_hides_only_the_rules_that_read_it() {
    let ticket = ticket();
    let mut value = json(r#"{"title":"t","priority":3,"customerId":"c-1","actions":["a"]}"#);
    ticket.mask(&mut value, 2);
    assert_eq!(value["customerId"], MASK.into());
    let judgement = ticket.judge_masked(value, Some(2)).unwrap();
    assert_eq!((judgement.decisions.get("queue"), judgement.unjudged.len()), (Some(&"urgent".into()), 0));

    let hidden = r#"{"title":"t","priority":"[masked]","actions":[]}"#;
    assert_eq!(
        unjudged(&ticket, hidden).1,
        ["step `map /priority`", "invariant `urgent-has-action`", "decision `queue`"]
    );
    assert_eq!(ticket.judge(json(hidden), Some(1)).unwrap_err().kind, FailureKind::Invalid);
    let failure = ticket.judge_masked(json(&hidden.replace(r#""t""#, "1")), Some(1)).unwrap_err();
    assert_eq!(failure.to_string(), "not valid in version 1: title must be a string (was a number)");
    assert!(unjudged(&ticket, r#"{"title":"t","priority":"high","actions":["[masked]"]}"#).1.is_empty());
}

#[test]
fn masks_follow_the_steps() {
    let steps = "move: {from: /user/id, to: /id}, compute: {at: /n, expr: 'self.id + 1'}";
    let contract = contract(&two(
        "{user: {id: number.integer, x: string}}",
        "{user: {x: string}, id: number, n: number}",
        steps,
    ));
    let (value, missed) = unjudged(&contract, r#"{"user":"[masked]"}"#);
    assert_eq!(
        (value.as_str(), missed),
        (r#"{"user":"*","id":"*","n":"*"}"#, vec!["step `compute /n`".to_owned()])
    );
}

#[test]
fn a_mask_sways_no_union_condition_or_uniqueness() {
    let schema = "schema: {properties: {ids: {uniqueItems: true, items: {type: integer}}, n: {type: integer}}, \
        oneOf: [{properties: {k: {const: a}}}, {properties: {k: {const: b}}}], \
        if: {properties: {k: {const: a}}}, else: {required: [z]}}";
    let contract = contract(&two(schema, schema, ""));
    unjudged(&contract, r#"{"k":"[masked]","ids":["[masked]","[masked]"]}"#);
    assert!(contract.judge_masked(json(r#"{"k":"[masked]","ids":[1,1]}"#), Some(1)).is_err());
    assert!(contract.judge_masked(json(r#"{"k":"[masked]","n":"x"}"#), Some(1)).is_err());
}

#[test]
fn a_host_function_never_sees_a_mask() {
    let text = two("{s: string}", "{s: string}", "call: {at: /s, function: f}") + "decisions: {d: {call: f}}";
    let contract = Loader::new().function("f", |_| Err("was called".into())).text(&text).unwrap();
    assert_eq!(unjudged(&contract, r#"{"s":"[masked]"}"#).1, ["step `call f`", "decision `d`"]);
}
