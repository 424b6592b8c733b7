//! Invariants and decisions in CEL.

use callpact::Value;
use callpact_contract::contract::Contract;

use crate::support::{assert_has, contract, json, moved, two};

fn text(def: &str, expression: &str) -> String {
    format!("contract: c\nversions: {{1: {{def: {def}}}}}\ndecisions:\n  d: {}", Value::from(expression))
}

fn decided(def: &str, expression: &str, value: &str) -> String {
    let outcome = contract(&text(def, expression)).decide(&json(value), Some(1));
    outcome.map_or_else(|it| it.to_string(), |it| it.get("d").unwrap().to_string())
}

#[test]
fn numbers_have_the_type_that_the_schema_gives_them() {
    for spelling in ["3", "3.0", "30e-1"] {
        let value = format!(r#"{{"n":{spelling}}}"#);
        assert_eq!(decided("{n: number}", "self.n / 2.0", &value), "1.5");
        assert_eq!(decided("{n: number.integer}", "self.n / 2", &value), "1");
        assert_eq!(decided("{n: 'number.integer|null'}", "type(self.n) == int", &value), "true");
    }
    let union = "[{k: \"'i'\", n: number.integer}, '|', {k: \"'f'\", n: number}]";
    assert_eq!(decided(union, "type(self.n) == int", r#"{"k":"i","n":3}"#), "true");
    assert_eq!(decided(union, "type(self.n) == double", r#"{"k":"f","n":3}"#), "true");
}

#[test]
fn a_number_is_never_rounded_and_matters_only_to_rules_that_read_it() {
    let def = "{rows: [{id: number.integer, n: number}, '[]']}";
    let value = r#"{"rows":[{"id":123456789012345678901234567890,"n":0.1}]}"#;
    assert_eq!(
        decided(def, "size(self.rows) == 1 && self.rows.all(r, r.n == 0.1 && has(r.id))", value),
        "true"
    );
    assert_has(&decided(def, "self.rows[0].id > 0", value), "CEL would have to round 1234567890");
    assert_has(&decided("{n: number}", "self.n", r#"{"n":9007199254740993}"#), "would have to round");
    assert_eq!(
        decided("{n: number.integer}", "self.n", r#"{"n":18446744073709551615}"#),
        "18446744073709551615"
    );
    assert_has(&decided("{n: number}", "self.n / 0.0", r#"{"n":1}"#), "which JSON has no form for");
}

#[test]
fn every_way_of_reading_a_value_sees_it() {
    let value = r#"{"a":{"x y":1,"b":2},"l":[1,2,3],"k":"b","s":"Hi"}"#;
    for (expression, outcome) in [
        ("self.a['x y']", "1"),
        ("self.a[self.k]", "2"),
        ("self.l[1] + size(self.a)", "4"),
        ("self.l.filter(n, n > 1).map(n, n * 2)", "[4,6]"),
        ("'b' in self.a && 3 in self.l && !has(self.a.c)", "true"),
        ("self.?z.orValue(5) + self.a.?b.orValue(5)", "7"),
        ("self.?a.hasValue() ? self.?a.value().b : 0", "2"),
        ("self.s.lowerAscii() + string(math.greatest(self.l))", r#""hi3""#),
        ("(self.k == 'b' ? self.a : {'b': 0}).b", "2"),
        ("self.l.exists(self, self == 3)", "true"),
        ("timestamp('2026-01-02T00:00:00Z') > timestamp('2026-01-01T00:00:00Z')", "true"),
    ] {
        assert_eq!(decided("object", expression, value), outcome, "{expression}");
    }
}

#[test]
fn a_loop_over_a_map_runs_in_the_order_of_its_keys() {
    let value = r#"{"e":1,"b":1,"a":1,"d":1,"c":1,"g":1,"f":1}"#;
    assert_eq!(decided("object", "self.map(key, key).join('')", value), r#""abcdefg""#);
}

#[test]
fn work_is_bounded() {
    let list = Value::from((0..1100).collect::<Vec<_>>()).to_string();
    assert_has(&decided("'number[]'", "self.all(a, self.all(b, true))", &list), "iteration budget");
    let refusal =
        |expression: String| Contract::from_text(&text("object", &expression)).unwrap_err().to_string();
    assert_has(&refusal("1+".repeat(3000) + "1"), "at most 4096 bytes");
    assert_has(&refusal("(".repeat(2000) + "1" + &")".repeat(2000)), "not valid CEL");
    assert_has(&refusal("1+".repeat(2000) + "1"), "not valid CEL");
    assert_eq!(decided("object", &("1+".repeat(90) + "1"), "{}"), "91");
    assert_eq!(decided("object", &("!".repeat(4000) + "true"), "{}"), "true");
}

#[test]
fn an_invariant_that_is_not_true_fails() {
    let judged = |expression: &str, value| {
        moved(
            &contract(&(two("{n?: number}", "{n?: number}", "") + "invariants:\n  i: " + expression)),
            value,
            1,
            2,
        )
    };
    assert_eq!(judged("self.n > 0", r#"{"n":0.5}"#), r#"{"n":0.5}"#);
    assert_eq!(judged("self.n > 0", r#"{"n":0}"#), "invariant `i` failed: must satisfy self.n > 0");
    assert_has(&judged("self.n > 0", "{}"), "invariant `i` failed: cannot be worked out");
    assert_has(&judged("self.n", r#"{"n":1}"#), "not true or false");
}

#[test]
fn each_pattern_keeps_its_own_meaning_however_many_are_used() {
    let contract = contract(&text("{text: string, pattern: string}", "self.text.matches(self.pattern)"));
    let decide = |text: u32, pattern: &str| {
        let value = callpact::object! { "text" => text.to_string(), "pattern" => pattern };
        contract.decide(&value, Some(1)).map(|it| it.get("d").unwrap().to_string())
    };
    for number in (0..40).chain(0..40) {
        assert_eq!(decide(number, &format!("^{number}$")).unwrap(), "true");
        assert_eq!(decide(number + 1, &format!("^{number}$")).unwrap(), "false");
    }
    assert_has(&decide(1, "(").unwrap_err().to_string(), "is not a valid pattern");
}
