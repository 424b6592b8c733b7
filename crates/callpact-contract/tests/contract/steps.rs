//! Each step, up and back.

use callpact::Value;
use callpact_contract::contract::{FailureKind, Loader};

use crate::support::{assert_has, contract, json, moved, two};

/// Asserts that each old value becomes the new one, and comes back as it was.
#[track_caller]
fn both_ways(old: &str, new: &str, steps: &str, values: &[(&str, &str)]) {
    let contract = contract(&two(old, new, steps));
    for (before, after) in values {
        assert_eq!(moved(&contract, before, 1, 2), *after);
        assert_eq!(json(&moved(&contract, after, 2, 1)), json(before));
    }
}

#[test]
fn a_rename_keeps_its_place_and_skips_an_absent_key() {
    let values = [(r#"{"a":1,"z":2}"#, r#"{"b":1,"z":2}"#), (r#"{"z":2}"#, r#"{"z":2}"#)];
    both_ways("{a?: number, z: number}", "{b?: number, z: number}", "move: {from: /a, to: /b}", &values);
}

#[test]
fn a_move_makes_objects_and_the_way_back_removes_them() {
    both_ways(
        "{city: string, zip?: string}",
        "{address: {city: string, zip?: string}}",
        "move: {from: /city, to: /address/city}, move: {from: /zip, to: /address/zip}",
        &[
            (r#"{"city":"Oslo","zip":"0150"}"#, r#"{"address":{"city":"Oslo","zip":"0150"}}"#),
            (r#"{"city":"Oslo"}"#, r#"{"address":{"city":"Oslo"}}"#),
        ],
    );
    let values = [(r#"{"o":{"a":1}}"#, r#"{"o":{},"a":1}"#)];
    both_ways("{o: {a?: number}}", "{o: {b?: number}, a?: number}", "move: {from: /o/a, to: /a}", &values);
}

#[test]
fn a_move_never_overwrites() {
    let contract = contract(&two("{a: number}", "{b: number}", "move: {from: /a, to: /b}"));
    let failure = contract.migrate(json(r#"{"a":1,"b":2}"#), Some(1), 2).unwrap_err();
    assert_eq!((failure.kind, failure.step.as_deref()), (FailureKind::Step, Some("move /a")));
    assert_has(&failure.to_string(), "b must be absent, since a moves there (was 2)");
}

#[test]
fn a_star_is_every_item_or_member() {
    let values = [
        (r#"{"rows":[{"n":"a"},{"n":"b"}]}"#, r#"{"rows":[{"m":1},{"m":2}]}"#),
        (r#"{"rows":[]}"#, r#"{"rows":[]}"#),
    ];
    both_ways(
        "{rows: [{n: \"'a'|'b'\"}, '[]']}",
        "{rows: [{m: number}, '[]']}",
        "move: {from: /rows/*/n, to: /rows/*/m}, map: {at: /rows/*/m, pairs: [[a, 1], [b, 2]]}",
        &values,
    );
    let values = [(r#"{"x":"1","y":"2"}"#, r#"{"x":1,"y":2}"#)];
    both_ways("{'[string]': string}", "{'[string]': number}", "convert: {at: /*, to: integer}", &values);
}

#[test]
fn odd_keys_are_escaped() {
    let values = [(r#"{"a/b":1,"*":2}"#, r#"{"~":1,"名":2}"#)];
    let steps = "move: {from: /a~1b, to: /~0}, move: {from: /~2, to: /名}";
    both_ways("{a/b: number, '*': number}", "{'~': number, 名: number}", steps, &values);
}

#[test]
fn when_picks_a_branch_in_each_element() {
    let union =
        |key| format!("[[{{kind: \"'pay'\", {key}: number}}, '|', {{kind: \"'note'\", sum: string}}], '[]']");
    let values = [(
        r#"[{"kind":"pay","sum":1},{"kind":"note","sum":"x"}]"#,
        r#"[{"kind":"pay","total":1},{"kind":"note","sum":"x"}]"#,
    )];
    for step in [
        "{move: {from: /*/sum, to: /*/total}, when: {/*/kind: pay}}",
        "move: {from: /*/sum, to: /*/total, when: {kind: [pay, other]}}",
    ] {
        both_ways(&union("sum"), &union("total"), step, &values);
    }
}

#[test]
fn a_map_under_when_can_rename_its_own_tag() {
    let values = [(r#"{"k":"a"}"#, r#"{"k":"c"}"#), (r#"{"k":"b"}"#, r#"{"k":"b"}"#)];
    both_ways(
        "{k: \"'a'|'b'\"}",
        "{k: \"'c'|'b'\"}",
        "map: {at: /k, pairs: [[a, c]], when: {k: a}}",
        &values,
    );
}

#[test]
fn a_merge_goes_back_only_where_back_says_how() {
    let merge = |back| {
        let step = format!("map: {{at: /p, pairs: [[a, 1], [b, 1], [c, 2]]{back}}}");
        contract(&two("{p: \"'a'|'b'|'c'\"}", "{p: '1|2'}", &step))
    };
    assert_eq!(moved(&merge(""), r#"{"p":2}"#, 2, 1), r#"{"p":"c"}"#);
    assert_has(
        &moved(&merge(""), r#"{"p":1}"#, 2, 1),
        "to version 1 failed: p must be a value that `back` has a pair for",
    );
    assert_eq!(moved(&merge(", back: [[1, b]]"), r#"{"p":1.0}"#, 2, 1), r#"{"p":"b"}"#);
    assert_eq!(moved(&merge(", back: [[1, b]]"), r#"{"p":2}"#, 2, 1), r#"{"p":"c"}"#);
}

#[test]
fn add_keeps_and_checks_a_present_value() {
    let contract = contract(&two("{t: string}", "{t: string, id: string}", "add: {at: /id, value: none}"));
    assert_eq!(moved(&contract, r#"{"t":""}"#, 1, 2), r#"{"t":"","id":"none"}"#);
    assert_eq!(moved(&contract, r#"{"t":"","id":"7"}"#, 1, 2), r#"{"t":"","id":"7"}"#);
    assert_has(&moved(&contract, r#"{"t":"","id":7}"#, 1, 2), "after step `add /id`: id must be a string");
    assert_eq!(moved(&contract, r#"{"t":"","id":"7"}"#, 2, 1), r#"{"t":""}"#);
}

#[test]
fn the_way_back_of_add_keeps_what_the_old_version_declares() {
    let contract = contract(&two("{id?: 'number'}", "{id: 'number|null'}", "add: {at: /id, value: null}"));
    assert_eq!(moved(&contract, r#"{"id":7}"#, 2, 1), r#"{"id":7}"#);
    assert_eq!(moved(&contract, r#"{"id":null}"#, 2, 1), "{}");
}

#[test]
fn add_makes_a_new_parent_but_not_an_absent_optional_one() {
    let values = [(r#"{"t":1}"#, r#"{"t":1,"meta":{"by":"x"}}"#)];
    both_ways("{t: number}", "{t: number, meta: {by: string}}", "add: {at: /meta/by, value: x}", &values);
    let values = [("{}", "{}"), (r#"{"meta":{}}"#, r#"{"meta":{"by":"x"}}"#)];
    both_ways(
        "{meta?: {n?: number}}",
        "{meta?: {n?: number, by: string}}",
        "add: {at: /meta/by, value: x}",
        &values,
    );
}

#[test]
fn add_with_no_safe_default_fails_where_the_key_is_absent() {
    let contract = contract(&two("{id?: string}", "{id: string}", "add: {at: /id, otherwise: review}"));
    assert_eq!(moved(&contract, r#"{"id":"a"}"#, 1, 2), r#"{"id":"a"}"#);
    assert_has(&moved(&contract, "{}", 1, 2), "step `add /id` to version 2 failed: id must be given");
}

#[test]
fn drop_goes_back_with_its_restore_value() {
    let dropping = |step| contract(&two("{t: number, old: string}", "{t: number}", step));
    assert_eq!(moved(&dropping("drop: {at: /old}"), r#"{"t":1,"old":"x"}"#, 1, 2), r#"{"t":1}"#);
    assert_has(
        &moved(&dropping("drop: {at: /old}"), r#"{"t":1}"#, 2, 1),
        "old must be a string (was missing)",
    );
    assert_eq!(moved(&dropping("drop: {at: /old, restore: ''}"), r#"{"t":1}"#, 2, 1), r#"{"t":1,"old":""}"#);
}

#[test]
fn a_declared_key_that_no_step_takes_along_is_a_failure() {
    let contract = contract(&two("{t: number, note?: string}", "{t: number, remark?: string}", ""));
    assert_has(&moved(&contract, r#"{"t":1,"note":"x"}"#, 1, 2), "no step makes it valid in version 2: note");
    assert_eq!(moved(&contract, r#"{"t":1,"mine":true}"#, 1, 2), r#"{"t":1,"mine":true}"#);
}

#[test]
fn wrap_and_unwrap_are_each_others_way_back() {
    both_ways("{a: string}", "{a: 'string[]'}", "wrap: {at: /a}", &[(r#"{"a":"x"}"#, r#"{"a":["x"]}"#)]);
    both_ways(
        "{a: {v: number}}",
        "{a: number}",
        "unwrap: {at: /a, key: v}",
        &[(r#"{"a":{"v":1}}"#, r#"{"a":1}"#)],
    );
    both_ways(
        "'string[]'",
        "{all: 'string[]'}",
        "wrap: {at: '', key: all}",
        &[(r#"["x"]"#, r#"{"all":["x"]}"#)],
    );
    let contract = contract(&two("{a: 'string[]'}", "{a: string}", "unwrap: {at: /a}"));
    assert_has(&moved(&contract, r#"{"a":["x","y"]}"#, 1, 2), "a must be an array of one item");
}

#[test]
fn convert_is_exact() {
    let cents =
        [("19.99", "1999"), ("0.07", "7"), ("-1.1", "-110"), ("0", "0"), ("null", "null"), ("1e2", "10000")];
    both_ways("'number|null'", "'number.integer|null'", "convert: {at: '', to: integer, scale: 2}", &cents);
    let long = [("123456789012345678901234567890", r#""123456789012345678901234567890""#), ("7.0", r#""7""#)];
    both_ways("number.integer", "string", "convert: {at: '', to: string}", &long);
    both_ways("string", "number", "convert: {at: '', to: number}", &[(r#""3.10""#, "3.10")]);

    let contract = contract(&two("unknown", "number", "convert: {at: '', to: integer, scale: 2}"));
    assert_eq!(moved(&contract, r#""007.5""#, 1, 2), "750");
    assert_has(
        &moved(&contract, "1.005", 1, 2),
        "must be a multiple of 0.01, as nothing is rounded (was 1.005)",
    );
    for bad in [r#""1,000""#, r#"" 1""#, r#""""#, "true"] {
        assert_has(&moved(&contract, bad, 1, 2), "a number, or a string that spells one");
    }
    assert_has(&moved(&contract, "1e99999999", 1, 2), "at most 1024 zeros");
    assert_has(&moved(&contract, "1", 2, 1), "has no way back");
}

#[test]
fn compute_sees_the_value_its_parent_and_the_whole() {
    let step = "compute: {at: /rows/*/sum, expr: 'parent.n * self.rate', back: [drop: {at: /rows/*/sum}]}";
    both_ways(
        "{rate: number.integer, rows: [{n: number.integer}, '[]']}",
        "{rate: number.integer, rows: [{n: number.integer, sum: number.integer}, '[]']}",
        step,
        &[(
            r#"{"rate":3,"rows":[{"n":1},{"n":2}]}"#,
            r#"{"rate":3,"rows":[{"n":1,"sum":3},{"n":2,"sum":6}]}"#,
        )],
    );
    for source in ["value", "self.n"] {
        let step = format!("compute: {{at: /n, expr: '{source} + 1', back: 'value - 1'}}");
        both_ways(
            "{n?: number.integer}",
            "{n?: number.integer}",
            &step,
            &[(r#"{"n":1}"#, r#"{"n":2}"#), ("{}", "{}")],
        );
    }
}

#[test]
fn compute_without_back_is_one_way() {
    let contract =
        contract(&two("{n: number.integer}", "{n: number.integer}", "compute: {at: /n, expr: '6 / value'}"));
    assert_has(&moved(&contract, r#"{"n":0}"#, 1, 2), "step `compute /n` to version 2 failed");
    assert_has(&moved(&contract, r#"{"n":1}"#, 2, 1), "has no way back: the step has no `back`");
}

#[test]
fn a_version_can_write_its_own_way_back() {
    let text =
        two("{'+': reject, t: number}", "{t: number, tag?: string}", "") + "    back: [drop: {at: /tag}]\n";
    assert_eq!(moved(&contract(&text), r#"{"t":1,"tag":"x"}"#, 2, 1), r#"{"t":1}"#);
}

#[test]
fn host_functions_are_steps() {
    let text = two("{s: string}", "{s: 'string[]'}", "call: {at: /s, function: split, back: join}");
    let words = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(|it| it.split(' ').collect());
    let loader = Loader::new().function("split", move |value| words(value).ok_or("is empty".into()));
    assert_has(&loader.text(&text).unwrap_err().to_string(), "no function `join` was supplied");
    let join = |value: &Value| {
        Ok(value.as_array().unwrap().iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ").into())
    };
    let bound = loader.function("join", join).text(&text).unwrap();
    assert_eq!(moved(&bound, r#"{"s":"a b"}"#, 1, 2), r#"{"s":["a","b"]}"#);
    assert_eq!(moved(&bound, r#"{"s":["a","b"]}"#, 2, 1), r#"{"s":"a b"}"#);
    assert_eq!(moved(&bound, r#"{"s":""}"#, 1, 2), "step `call split` to version 2 failed: s is empty");
    assert_has(&moved(&contract(&text), r#"{"s":"a"}"#, 1, 2), "needs the host function `split`");
}
