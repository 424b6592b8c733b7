//! The proof that a migration is total, and the way back.

use callpact::ParseOptions;
use callpact_contract::gate::{self, Lock, Report, Totality};

use crate::support::{assert_has, contract, json, ticket, ticket_text, two};

fn check(text: &str) -> Report {
    let contract = contract(text);
    let report = gate::check(&contract, &Lock::default());
    if let Totality::Partial { witness, .. } = &report.migrations[0].totality {
        assert!(contract.migrate(witness.clone(), Some(1), 1).is_ok(), "{witness} is not valid");
        assert!(contract.migrate(witness.clone(), Some(1), 2).is_err(), "{witness} does not fail");
    }
    report
}

const PAY: &str = "[{k: \"'pay'\", n: number}, '|', {k: \"'note'\", n: string}]";

/// Old version, new version, steps, and the verdicts on the way up and back.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, &str, &str)] = &[
    ("{a: string}", "{a: string}", "", "total", "lossless"),
    ("{a: string}", "{a: string, b?: string}", "", "total", "lossy"),
    ("{a: string}", "{a: string, b: 'number = 1'}", "", "total", "lossy"),
    ("{a: 'number = 1'}", "{a: number}", "", "total", "lossless"),
    ("{a: string}", "{a: 'string|null'}", "", "total", "one-way"),
    ("{a: string}", "{a: string, b: string}", "", "partial", "lossy"),
    ("{a: string, b?: string}", "{a: string}", "", "partial", "lossless"),
    ("{a: string}", "{a: 'string <= 500'}", "", "partial", "lossless"),
    ("{a?: string}", "{b?: string}", "move: {from: /a, to: /b}", "total", "lossless"),
    ("{a?: string}", "{b: string}", "move: {from: /a, to: /b}", "partial", "lossless"),
    ("{a?: string, b?: string}", "{b?: string}", "move: {from: /a, to: /b}", "partial", "lossy"),
    ("{a: string, '+': ignore}", "{b: string, '+': ignore}", "move: {from: /a, to: /b}", "partial", "one-way"),
    ("{a: string, o: 'string|null'}", "object", "move: {from: /a, to: /o/a}", "partial", "one-way"),
    ("{c: string, z?: string}", "{o: {c: string, z?: string}}", "move: {from: /c, to: /o/c}, move: {from: /z, to: /o/z}", "total", "lossless"),
    ("{o: {c: string, z?: string}}", "{c: string, z?: string}", "move: {from: /o/c, to: /c}, move: {from: /o/z, to: /z}", "total", "lossless"),
    ("{c?: string}", "{o: {c?: string}}", "add: {at: /o, value: {}}, move: {from: /c, to: /o/c}", "total", "lossless"),
    ("{p: boolean}", "{p: '0|1'}", "map: {at: /p, pairs: [[false, 0], [true, 1]]}", "total", "lossless"),
    ("{p: string}", "{p: '1'}", "map: {at: /p, pairs: [[a, 1]]}", "partial", "lossless"),
    ("{p: '1|2'}", "{p: '1|2'}", "map: {at: /p, pairs: [[1, 1], [2, 3]]}", "partial", "one-way"),
    ("{p: '1|2'}", "{p: '1'}", "map: {at: /p, pairs: [[1, 1], [2, 1]]}", "total", "one-way"),
    ("{p: '1|2'}", "{p: '1'}", "map: {at: /p, pairs: [[1, 1], [2, 1]], back: [[1, 1]]}", "total", "lossy"),
    ("{r: [{p?: '1|2|3'}, '[]']}", "{r: [{q?: string}, '[]']}", "move: {from: /r/*/p, to: /r/*/q}, map: {at: /r/*/q, pairs: [[1, a], [2, b]]}", "partial", "one-way"),
    ("{'[string]': '1|2'}", "{'[string]': boolean}", "map: {at: /*, pairs: [[1, true], [2, false]]}", "total", "lossless"),
    ("{'[string]': '1|2'}", "{'[string]': boolean}", "map: {at: /*, pairs: [[1, true]]}", "partial", "one-way"),
    ("schema: {items: {enum: [1, 2]}, type: array, uniqueItems: true}", "schema: {items: {enum: [3, 4]}, type: array, uniqueItems: true}", "map: {at: /*, pairs: [[1, 3], [2, 4]]}", "total", "lossless"),
    ("schema: {items: {enum: [1, 2]}, type: array, uniqueItems: true}", "schema: {items: {enum: [3]}, type: array, uniqueItems: true}", "map: {at: /*, pairs: [[1, 3], [2, 3]]}", "partial", "one-way"),
    ("{a: string}", "{a: string, k: \"'x'\"}", "add: {at: /k, value: x}", "total", "lossless"),
    ("{a: string}", "{a: string, k: number}", "add: {at: /k, value: x}", "partial", "lossy"),
    ("{k?: string}", "{k: string}", "add: {at: /k, value: x}", "total", "lossless"),
    ("{a: string, b: string}", "{a: string}", "drop: {at: /b}", "total", "one-way"),
    ("{a: string, b: string}", "{a: string}", "drop: {at: /b, restore: x}", "total", "lossy"),
    ("{a: string, b?: string}", "{a: string}", "drop: {at: /b}", "total", "lossy"),
    ("{a: string}", "{a: {v: string}}", "wrap: {at: /a, key: v}", "total", "lossless"),
    ("{a: string}", "{a: 'string[]'}", "wrap: {at: /a}", "total", "one-way"),
    ("{a: 'string[]'}", "{a: string}", "unwrap: {at: /a}", "partial", "lossless"),
    ("{a: [string]}", "{a: string}", "unwrap: {at: /a}", "total", "lossless"),
    ("{n: number.integer}", "{n: string}", "convert: {at: /n, to: string}", "total", "one-way"),
    ("{n: string}", "{n: number.integer}", "convert: {at: /n, to: integer}", "partial", "lossy"),
    ("{n: '/^[0-9]+$/'}", "{n: number.integer}", "convert: {at: /n, to: integer}", "total", "one-way"),
    ("{n: '/^[0-9]+$/'}", "{n: 'number.integer >= 0'}", "convert: {at: /n, to: integer}", "total", "lossy"),
    ("{n: number}", "{n: number.integer}", "convert: {at: /n, to: integer, scale: 2}", "partial", "lossless"),
    ("schema: {type: number, multipleOf: 0.01, minimum: 0, maximum: 9}", "'0 <= number.integer <= 900'", "convert: {at: '', to: integer, scale: 2}", "total", "lossless"),
    ("'0 <= number.integer <= 1000'", "'number <= 9'", "convert: {at: '', to: number, scale: -2}", "partial", "one-way"),
    (PAY, "[{k: \"'pay'\", sum: number}, '|', {k: \"'note'\", n: string}]", "move: {from: /n, to: /sum, when: {k: pay}}", "total", "lossless"),
    (PAY, "[{k: \"'pay'\", sum: number}, '|', {k: \"'note'\", n: string}]", "move: {from: /n, to: /sum}", "partial", "lossy"),
    (PAY, "[{k: \"'pay'\", m: number}, '|', {k: \"'note'\", m: string}]", "move: {from: /n, to: /m}", "total", "lossless"),
    ("{a: string, kids?: 'this[]'}", "{b: string, kids?: 'this[]'}", "move: {from: /a, to: /b}", "partial", "one-way"),
    ("{a: string, kids?: 'this[]'}", "{a: string, kids?: 'this[]', b?: string}", "", "total", "lossy"),
    ("schema: {type: object, allOf: [{properties: {a: {type: string}}, required: [a]}, {properties: {z: {type: number}}}]}", "{b: string, z?: number}", "move: {from: /a, to: /b}", "total", "lossless"),
    ("schema: {type: object, properties: {a: {}, x: {}, y: {}}, if: {required: [x]}, then: {required: [y]}}", "schema: {type: object, properties: {b: {}, x: {}, y: {}}, if: {required: [x]}, then: {required: [y]}}", "move: {from: /a, to: /b}", "total", "lossless"),
    ("{s: string}", "{s: string.lower}", "", "total", "lossy"),
    ("{s: string.trim}", "{s: string}", "", "total", "lossy"),
    ("{s: 'string[]'}", "{t: 'string.normalize[]'}", "move: {from: /s, to: /t}", "total", "lossy"),
    ("{s: string.upper}", "{s: string.lower}", "", "total", "lossy"),
    ("{s: string.lower}", "{t: string.lower}", "move: {from: /s, to: /t}", "total", "lossless"),
    ("{s: [string.trim, '|>', 'string > 0']}", "{t: [string.trim, '|>', 'string > 0']}", "move: {from: /s, to: /t}", "total", "lossless"),
    ("{s: [string.trim, '|>', string.lower]}", "{s: [string.trim, '|>', string.lower]}", "", "total", "lossless"),
    ("{s: ['/^[a-z]+$/', '&', string.upper]}", "{s: string}", "", "unknown", "one-way"),
    ("{n: string.integer.parse}", "{n: number.integer}", "", "total", "lossless"),
    ("{n: 'number.integer|\"7\"'}", "{n: number.integer}", "convert: {at: /n, from: integer, to: integer}", "total", "lossy"),
    ("{p: '1|2'}", "{p: '3|4'}", "map: {at: /p, pairs: [[1, 3], [2, 4]], back: [[3, 2], [4, 1]]}", "total", "lossy"),
    ("{k: '1|2'}", "{k: '2'}", "map: {at: /k, pairs: [[1, 2]], when: {k: 1}}", "total", "lossy"),
    ("{a: string, '+': delete}", "[{a: string}, '|', {a: string, b: number}]", "", "total", "lossy"),
    ("{s: string}", "{s: string}", "compute: {at: /s, expr: 'value.trim()'}", "unknown", "one-way"),
    ("{s: string}", "{s: string}", "compute: {at: /s, expr: 'value.trim()', back: value}", "unknown", "lossy"),
    ("{s: string}", "{s: string}", "compute: {at: /s, expr: 'size(value)'}", "partial", "one-way"),
    ("{s: string}", "{s: number}", "call: {function: f}", "unknown", "one-way"),
];

#[test]
fn each_case_gets_its_verdicts() {
    let wrong: Vec<_> = (CASES.iter())
        .filter_map(|&(old, new, steps, up, back)| {
            let report = check(&two(old, new, steps));
            let migration = &report.migrations[0];
            let found = (migration.totality.as_str(), migration.back.as_str(), report.passes());
            (found != (up, back, up == "total"))
                .then(|| format!("{old} -> {new} by {steps}:\n{}", report.to_json()))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn the_example_is_total_until_a_pair_is_taken_out() {
    let report = check(&ticket_text());
    assert!(report.passes());
    assert_eq!(report.migrations[0].totality, Totality::Total);
    assert_eq!(report.migrations[0].back.to_string(), "lossy (/customerId is dropped)");

    let report = check(&ticket_text().replace(" [medium, 2],", ""));
    assert!(!report.passes());
    assert_eq!(report.findings[0].witness.as_ref().unwrap()["priority"], "medium".into());
    assert_has(&report.findings[0].message, "step `map /priority`");
}

#[test]
fn a_declared_gap_passes_and_hides_no_other() {
    let gap = "add: {at: /id, otherwise: review}";
    let report = check(&two("{id?: string, s: string}", "{id: string, s: string}", gap));
    assert_eq!((report.passes(), report.migrations[0].totality.as_str()), (true, "partial"));
    let narrowed = two("{id?: string, s: string}", "{id: string, s: 'string <= 9'}", gap);
    assert!(!check(&narrowed).passes());
    assert!(check(&(narrowed + "    otherwise: review\n")).passes());
}

#[test]
fn what_is_not_proved_passes_only_by_name() {
    let steps = "compute: {at: /s, expr: 'value.trim()'}, {compute: {at: /t, expr: 'self.s'}, name: copy}";
    let with = |new, accept: &str| check(&(two("{s: string}", new, steps) + "    accept: " + accept));
    assert!(!with("{s: string, t: string}", "[copy]").passes());
    assert!(with("{s: string, t: string}", "[copy, compute /s]").passes());
    assert!(!with("{s: string, t: string, u: string}", "[copy, compute /s]").passes());
}

#[test]
fn keys_that_several_subschemas_declare_count_in_the_proof() {
    let patterns = |kind: &str| {
        let second =
            format!("'^x-ext': {{type: object, properties: {{b: {{type: {kind}}}}}, required: [b]}}");
        format!(
            "schema: {{type: object, patternProperties: {{'^x-': {{properties: {{a: {{}}}}, required: [a]}}, {second}}}}}"
        )
    };
    let conditions = |more: &str| {
        let condition = |n| {
            format!(
                "{{if: {{required: [k{n}]}}, then: {{properties: {{c: {{type: object, properties: {{to{n}: {{}}}}, required: [to{n}]}}}}, required: [c]}}}}"
            )
        };
        format!(
            "schema: {{type: object, allOf: [{}]{more}}}",
            (0..5).map(condition).collect::<Vec<_>>().join(", ")
        )
    };
    for (old, new) in [
        (patterns("string"), patterns("integer")),
        (conditions(""), conditions(", not: {required: [k0, k1]}")),
    ] {
        assert_eq!(check(&two(&old, &new, "")).migrations[0].totality.as_str(), "partial", "{old}");
        assert_eq!(check(&two(&old, &old, "")).migrations[0].totality.as_str(), "total", "{old}");
    }
}

#[test]
fn a_proof_about_no_values_does_not_pass() {
    let report = check(&two("schema: {type: string, minLength: 2, maxLength: 1}", "number", ""));
    assert_eq!((report.passes(), report.findings[0].code), (false, "empty_version"));
}

#[test]
fn slips_in_names_and_types_are_shown() {
    let codes = |text: String| {
        check(&text).findings.iter().map(|it| it.code).filter(|it| *it != "unreleased").collect::<Vec<_>>()
    };
    assert_eq!(codes(ticket_text().replace("self.actions", "self.actons")), ["unknown_path"]);
    assert_eq!(
        codes(ticket_text().replace("self.priority == 3 ?", "self.priority * 1.5 == 3.0 ?")),
        ["rule_fails"]
    );
    assert_eq!(codes(two("{a: string}", "{a: string}", "drop: {at: /b}")), ["idle_step"]);
}

#[test]
fn rules_that_see_the_version_key_count_in_the_proof() {
    let rules = [
        "title: plain",
        "maxProperties: 2",
        "minProperties: 2",
        "dependentRequired: {v: [a]}",
        "dependentRequired: {a: [v]}",
        "dependentSchemas: {v: {required: [b]}}",
        "dependentSchemas: {a: {not: {required: [v]}}}",
        "not: {required: [v, b]}",
        "if: {properties: {v: {const: 2}}, required: [v]}, then: {required: [a]}",
        "if: {required: [v]}, else: {required: [a]}",
        "oneOf: [{required: [v]}, {required: [a]}]",
        "anyOf: [{required: [a]}, {propertyNames: {enum: [a, b]}}]",
        "anyOf: [{required: [b]}, {patternProperties: {'^v': {type: string}}}]",
        "anyOf: [{required: [b]}, {properties: {a: {}}, additionalProperties: false}]",
        "allOf: [{properties: {a: {}, b: {}}, anyOf: [{properties: {v: {}}, required: [a]}, {}], unevaluatedProperties: false}]",
        "enum: [{v: 1}, {v: 2}, {v: 2, a: 0}]",
    ];
    let version = |number: u32, rule: &str| {
        let keys = format!("v: {{const: {number}}}, a: {{const: 0}}, b: {{const: 0}}");
        format!("schema: {{type: object, properties: {{{keys}}}, required: [v], {rule}}}")
    };
    // These are all the values that there are, so the verdict can be worked out by trying them.
    let values = ["{}", r#"{"a":0}"#, r#"{"b":0}"#, r#"{"a":0,"b":0}"#].map(json);
    for rule in rules {
        for (old, new) in
            [(rules[0], rule), (rule, rules[0]), (rule, rule), (rule, "not: {maxProperties: 1}")]
        {
            let text = two(&version(1, old), &version(2, new), "") + "version_key: v\n";
            let (contract, report) = (contract(&text), check(&text));
            let goes = |value: &callpact::Value, to| contract.migrate(value.clone(), Some(1), to).is_ok();
            let is_total = values.iter().all(|value| !goes(value, 1) || goes(value, 2));
            let expected = if is_total { "total" } else { "partial" };
            assert_eq!(report.migrations[0].totality.as_str(), expected, "{text}");
        }
    }
}

#[test]
fn results_serialize_in_their_json_form() {
    let contract = ticket();
    let text = r#"{"title":"a","priority":"low","actions":[]}"#;
    let reading = contract.read(text, Some(1), &ParseOptions::default()).unwrap();
    assert_eq!(serde_json::to_value(&reading).unwrap()["value"]["priority"], "low");
    let judgement = contract.judge(reading.value, None).unwrap();
    assert_eq!(serde_json::to_value(judgement).unwrap()["decisions"]["queue"], "normal");
    let migration = &check(&ticket_text()).migrations[0];
    assert_eq!(serde_json::to_value(migration).unwrap()["up"]["verdict"], "total");
    assert_eq!(serde_json::to_value(&migration.back).unwrap()["verdict"], "lossy");
}

#[test]
fn nothing_is_proved_of_keys_that_cannot_be_worked_out() {
    let named = |keys: &str| {
        format!("schema: {{type: object, properties: {{aa: {{type: object, properties: {{{keys}}}}}}}}}")
    };
    let patterned = |count: usize| {
        let rule = |at| format!("'^{}a': {{type: object, properties: {{x: {{}}}}}}", ".".repeat(at));
        let rules: Vec<_> = (0..count).map(rule).collect();
        format!("schema: {{type: object, patternProperties: {{{}}}}}", rules.join(", "))
    };
    let up = |old: &str, count| check(&two(old, &patterned(count), "")).migrations[0].totality.as_str();
    // `parse` drops `aa.y` under either count of patterns.
    assert_eq!([4, 5].map(|count| up(&named("x: {}, y: {}"), count)), ["partial", "unknown"]);
    assert_eq!(up(&named("x: {}"), 4), "total");
    // A key that matches only one pattern is still worked out.
    assert_eq!(up(&named("x: {}").replace("aa:", "a:"), 5), "total");
}
