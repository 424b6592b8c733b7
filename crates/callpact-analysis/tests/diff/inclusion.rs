//! Rules of inclusion that the case files do not reach.

use std::sync::Arc;

use callpact::schema::{Builder, Complaint, Host, HostAnswer, Node, Step, Types};
use callpact::{Path, Schema, Value};
use callpact_analysis::diff::{Objects, Verdict, inclusion, satisfiable};

use crate::support::{schema, value};

/// Each row is an inner schema, an outer one, and `yes`, `no`, `unknown` or the witness.
#[track_caller]
fn check(objects: Objects, rows: &[(&str, &str, &str)]) {
    let wrong = rows.iter().filter_map(|&(inner, outer, expected)| {
        let verdict = inclusion(&schema(inner), &schema(outer), objects);
        let right = verdict.as_str() == expected || verdict == Verdict::No { witness: value(expected) };
        (!right).then(|| format!("{inner} in {outer}: {verdict:?}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn numbers_are_exact() {
    check(
        Objects::Exact,
        &[
            ("{type: integer, maximum: 9007199254740993}", "{maximum: 9007199254740992}", "9007199254740993"),
            ("{const: 1234567890123456789012345}", "{const: 1234567890123456789012346}", "no"),
            ("{type: number, maximum: 0.30000000000000000001}", "{maximum: 0.3}", "no"),
            ("{type: number, multipleOf: 0.3}", "{multipleOf: 0.1}", "yes"),
            ("{type: integer, multipleOf: 0.4}", "{multipleOf: 2}", "yes"),
            ("{type: integer, multipleOf: 6}", "{anyOf: [{multipleOf: 4}, {multipleOf: 9}]}", "6"),
            ("{type: integer, minimum: -3, maximum: -1}", "{enum: [-1, -3]}", "-2"),
            ("{type: number, exclusiveMinimum: 1, exclusiveMaximum: 1.1}", "{multipleOf: 0.01}", "1.001"),
            ("{type: number, maximum: 1.7976931348623157e308}", "{maximum: 1e308}", "no"),
            ("{type: number, maximum: 1e5000}", "{maximum: 1e5001}", "yes"),
            ("{type: number, maximum: 1e5001}", "{maximum: 1e5000}", "unknown"),
        ],
    );
}

#[test]
fn patterns_are_compared_by_what_they_match() {
    check(
        Objects::Exact,
        &[
            (r"{type: string, pattern: '^\d+$'}", "{pattern: '^[0-9]{1,}$'}", "yes"),
            ("{type: string, pattern: '^a.b$'}", "{pattern: '^a[ -~]b$'}", "no"),
            (r"{type: string, pattern: '^[\s\S]$'}", "{pattern: '^.$'}", "no"),
            ("{type: string, pattern: '^(ab)+$', maxLength: 5}", "{enum: [ab, abab]}", "yes"),
            ("{type: string, pattern: '^(ab)+$', maxLength: 6}", "{enum: [ab, abab]}", "ababab"),
            (r"{type: string, pattern: '^\p{L}{2}$'}", "{maxLength: 2}", "yes"),
            (r"{type: string, pattern: '\bcat\b'}", "{pattern: cat}", "yes"),
            ("{type: string, pattern: cat}", r"{pattern: '\bcat\b'}", "no"),
            (
                r"{type: string, pattern: '^(?=.*\d)(?=.*[A-Z]).{8,}$'}",
                r"{pattern: '\d', minLength: 8}",
                "yes",
            ),
            (r"{type: string, pattern: '^(?=.*\d).{8,}$'}", r"{pattern: '^(?=.*\d)(?=.*[A-Z]).{8,}$'}", "no"),
            ("{type: string, pattern: '^(?!a)b|c'}", "{not: {pattern: '^a'}}", "ac"),
            ("{type: string, pattern: '^[a-z]+(?<!x)$'}", "{pattern: '^[a-z]+$'}", "yes"),
            (r"{type: string, pattern: '^(a|b)\1$'}", "{maxLength: 2}", "unknown"),
        ],
    );
}

#[test]
fn formats_count_only_as_far_as_they_are_known() {
    check(
        Objects::Exact,
        &[
            ("{type: string, format: email, maxLength: 50}", "{format: email}", "yes"),
            ("{type: string}", "{format: email}", "no"),
            ("{type: string, format: date}", "{format: date-time}", "no"),
            ("{type: string, format: uri}", "{maxLength: 2048}", "no"),
            ("{type: string, format: email}", "{format: email, maxLength: 50}", "no"),
            ("{enum: ['2024-02-29']}", "{format: date}", "yes"),
            ("{enum: ['2023-02-29']}", "{format: date}", "no"),
            (r"{type: string, pattern: '^2024-01-0[1-3]$'}", "{format: date}", "yes"),
            (r"{type: string, pattern: '^\d{4}-\d\d-\d\d$'}", "{format: date}", "no"),
            ("{type: string, format: uuid}", "{minLength: 1}", "yes"),
            ("{def: string.email}", "{type: string, format: email}", "yes"),
        ],
    );
}

#[test]
fn arrays_and_maps_are_counted() {
    check(
        Objects::Exact,
        &[
            ("{type: array, items: {type: boolean}, uniqueItems: true}", "{maxItems: 2}", "yes"),
            ("{type: array, items: {type: boolean}, minItems: 3}", "{not: {uniqueItems: true}}", "yes"),
            (
                "{type: array, prefixItems: [{enum: [1, 2]}, {const: 1}], minItems: 2, uniqueItems: true}",
                "false",
                "[2, 1]",
            ),
            (
                "{type: array, items: {const: 1}, contains: {const: 1}, maxContains: 2}",
                "{maxItems: 2}",
                "yes",
            ),
            (
                "{type: array, allOf: [{contains: {const: 1}}, {contains: {const: 2}}]}",
                "{minItems: 2}",
                "yes",
            ),
            ("{type: array, prefixItems: [{}], unevaluatedItems: false}", "{maxItems: 1}", "yes"),
            ("{type: object, propertyNames: {enum: [a, b]}}", "{maxProperties: 2}", "yes"),
            ("{type: object, propertyNames: {pattern: '^[a-c]$'}}", "{maxProperties: 2}", "no"),
            ("{type: object, minProperties: 1, propertyNames: {const: a}}", "{required: [a]}", "yes"),
            (
                "{def: [string, '...', 'number[]', boolean]}",
                "{minItems: 2, contains: {type: boolean}}",
                "yes",
            ),
            ("{def: [string, '...', 'number[]', boolean]}", "{maxItems: 2}", "[a, 1, true]"),
        ],
    );
}

#[test]
fn recursion_gives_the_shallowest_witness_or_a_proof() {
    let list = |item: &str| format!("{{type: object, properties: {{next: {{$ref: '#'}}, item: {item}}}}}");
    let (integers, numbers) = (list("{type: integer}"), list("{type: number}"));
    check(Objects::Exact, &[(&integers, &numbers, "yes"), (&numbers, &integers, "{item: 0.5}")]);
    let endless = schema("{type: object, required: [next], properties: {next: {$ref: '#'}}}");
    assert_eq!(satisfiable(&endless, Objects::Exact), Some(false));
    assert_eq!(satisfiable(&schema(&integers), Objects::Exact), Some(true));
}

#[test]
fn objects_are_read_as_parse_reads_them() {
    let (a, a_b) = ("{def: {a: string}}", "{def: {a: string, 'b?': number}}");
    check(
        Objects::AsParsed,
        &[
            (a, a_b, "yes"),
            (a_b, a, "{a: a, b: 1}"),
            ("{def: {a: string, '+': ignore}}", a, "{a: a, extra: a}"),
            (a, "{def: {a: string, '+': reject}}", "yes"),
            ("{def: {list: [{a: string}, '[]']}}", "{def: {list: [{a: string, 'b?': number}, '[]']}}", "yes"),
            (a_b, "{allOf: [{properties: {a: {}}}, {properties: {b: {}}}]}", "yes"),
            (a_b, "{allOf: [{properties: {a: {}}}, {properties: {c: {}}}]}", "no"),
            ("{type: object, additionalProperties: {type: string}}", "{type: object}", "yes"),
        ],
    );
    check(Objects::Exact, &[(a, a_b, "no"), (a_b, a, "yes")]);
}

#[test]
fn keys_are_declared_by_the_branches_and_conditions_that_hold() {
    let either =
        |policy| format!("{{def: [{{a: string, '+': {policy}}}, '|', {{b: string, '+': {policy}}}]}}");
    let open = "{def: [{a: string}, '|', {b: string}]}";
    let tiered = "{type: object, properties: {k: {}}, if: {required: [k]}, then: {properties: {x: {}}}}";
    check(
        Objects::AsParsed,
        &[
            (open, &either("reject"), "{a: a, b: a}"),
            (&either("reject"), open, "yes"),
            ("{const: {k: 1, x: 1}}", tiered, "yes"),
            ("{const: {x: 1}}", tiered, "no"),
            (
                "{const: [1, {a: 1, b: 1}]}",
                "{contains: {const: 1}, unevaluatedItems: {properties: {a: {}}}}",
                "no",
            ),
        ],
    );
}

#[test]
fn overlapping_key_rules_pool_their_keys() {
    let with = |kind: &str| {
        format!(
            "{{type: object, properties: {{n: {{}}}}, patternProperties: {{
                '^x-': {{type: object, properties: {{a: {{}}}}, required: [a]}},
                '^x-ext': {{type: object, properties: {{b: {{type: {kind}}}}}, required: [b]}}}}}}"
        )
    };
    let (strings, integers, numbers) = (with("string"), with("integer"), with("number"));
    check(Objects::AsParsed, &[(&strings, &integers, "{x-ext: {a: a, b: a}}"), (&integers, &numbers, "yes")]);
}

#[test]
fn any_number_of_conditions_pool_their_keys() {
    for count in [3, 4, 7, 12] {
        let with = |more: &str| {
            let condition = |n| {
                let config =
                    format!("{{type: object, properties: {{to{n}: {{type: string}}}}, required: [to{n}]}}");
                format!(
                    "{{if: {{required: [k{n}]}}, then: {{properties: {{config: {config}}}, required: [config]}}}}"
                )
            };
            let conditions: Vec<_> = (0..count).map(condition).collect();
            format!(
                "{{type: object, properties: {{config: {{type: object}}{more}, allOf: [{}]}}",
                conditions.join(", ")
            )
        };
        let (old, apart, wider) = (with("}"), with("}, not: {required: [k0, k1]}"), with(", note: {}}"));
        check(Objects::AsParsed, &[(&old, &apart, "no"), (&apart, &old, "yes"), (&old, &wider, "yes")]);
    }
}

#[test]
fn combinations_past_the_limit_are_never_taken_on_trust() {
    // Each condition gives the nested object a condition of its own, so that all 256 combinations differ.
    let with = |more: &str| {
        let condition = |n| {
            let config = format!("{{if: {{required: [on]}}, then: {{properties: {{to{n}: {{}}}}}}}}");
            format!("{{if: {{required: [k{n}]}}, then: {{properties: {{config: {config}}}}}}}")
        };
        format!("{{type: object, allOf: [{}]{more}}}", (0..8).map(condition).collect::<Vec<_>>().join(", "))
    };
    let (old, apart) = (with(""), with(", not: {required: [k0, k1]}"));
    let both = |config| format!("{{const: {{k0: 1, k1: 1, config: {config}}}}}");
    check(
        Objects::AsParsed,
        &[
            (&old, &apart, "no"),
            (&old, &old, "yes"),
            ("{const: {k3: 1, config: {on: 1, to3: 1}}}", &old, "yes"),
            (&both("{on: 1, to0: 1, to1: 1}"), &old, "unknown"),
            (&both("{on: 1, to0: 1, to2: 1}"), &old, "no"),
        ],
    );
}

#[test]
fn a_witness_is_a_value_that_parse_treats_so() {
    let map =
        "{type: object, additionalProperties: {type: object, properties: {meta: {}}, required: [meta]}}";
    let either = format!("{{anyOf: [{map}, {{type: object, unevaluatedProperties: false}}]}}");
    let closed = "{properties: {a: {type: object}}, additionalProperties: false}";
    let all = format!("{{properties: {{k: {{}}}}, allOf: [{{properties: {{m: {{}}}}}}, {closed}]}}");
    let some = format!("{{properties: {{k: {{}}}}, anyOf: [{closed}, {{}}]}}");
    check(
        Objects::AsParsed,
        &[(&either, map, "yes"), ("{const: {a: {}}}", &all, "yes"), ("{const: {a: {}}}", &some, "yes")],
    );
}

#[test]
fn a_check_that_only_a_program_can_run_is_never_taken_on_trust() {
    let checked = |rules: &str, checks: &str| format!("{{{rules}, x-host-checks: [{checks}]}}");
    for rules in
        ["type: string", "enum: [a, b]", "type: boolean", "type: 'null'", "type: object, properties: {a: {}}"]
    {
        let (plain, f, g) = (format!("{{{rules}}}"), checked(rules, "f"), checked(rules, "g"));
        let (f_g, g_f) = (checked(rules, "f, g"), checked(rules, "g, f"));
        check(
            Objects::AsParsed,
            &[
                (&f, &f, "yes"),
                (&f, &plain, "yes"),
                (&f_g, &f, "yes"),
                (&plain, &f, "unknown"),
                (&f, &g, "unknown"),
                // The first check may have changed what the second one sees.
                (&f_g, &g, "unknown"),
                (&f_g, &g_f, "unknown"),
            ],
        );
    }
    let with_default = |n| checked(&format!("type: object, properties: {{a: {{default: {n}}}}}"), "f");
    let keyed = |names: &str| format!("{{type: object, propertyNames: {names}}}");
    let field = |rules: &str| {
        format!("{{type: object, properties: {{a: {}, b: {rules}}}}}", checked("type: string", "f"))
    };
    check(
        Objects::AsParsed,
        &[
            (&checked("enum: [a]", "f"), &checked("enum: [a, b]", "f"), "yes"),
            (&checked("type: string", "f"), &checked("type: string, maxLength: 2", "f"), "unknown"),
            ("{type: string}", &checked("type: string, maxLength: 2", "f"), "no"),
            (&with_default(1), &with_default(1), "yes"),
            (&with_default(1), &with_default(2), "unknown"),
            (&keyed("{enum: [a]}"), &keyed(&checked("enum: [a]", "f")), "unknown"),
            (&field("{type: integer}"), &field("{type: number}"), "yes"),
            (&field("{type: number}"), &field("{type: integer}"), "{b: 0.5}"),
        ],
    );
}

#[test]
fn a_union_inside_a_union_is_split_only_once() {
    let nested = |more: &str| {
        let tagged =
            |tag| format!("{{type: object, required: [kind], properties: {{kind: {{const: {tag}}}{more}}}}}");
        let plain = "{type: object, properties: {a: {type: integer}, c: {type: array}}}";
        format!("{{oneOf: [{{type: string}}, {plain}, {{anyOf: [{}, {}]}}]}}", tagged("x"), tagged("y"))
    };
    let (old, new) = (nested(""), nested(", b: {type: object}"));
    // A tagged object stays out of the plain branch only by a key that `parse` would drop.
    check(Objects::AsParsed, &[(&old, &new, "yes"), (&new, &old, "yes")]);
}

#[test]
fn a_large_union_with_optional_tags_is_decided() {
    let union = |extra: &str| {
        let branch = |n| {
            format!(
                "{{type: object, required: [k{n}], properties: {{type: {{const: t{n}}}, k{n}: {{type: string}}, style: {{properties: {{s{n}: {{}}}}}}{extra}}}}}"
            )
        };
        format!("{{anyOf: [{}]}}", (0..12).map(branch).collect::<Vec<_>>().join(", "))
    };
    let (old, new) = (union(""), union(", note: {type: string}"));
    check(Objects::AsParsed, &[(&old, &new, "yes"), (&new, &old, "no")]);
}

#[test]
fn an_intersection_of_closed_objects_is_empty_only_when_read_exactly() {
    let part = |key| {
        format!(
            "{{type: object, properties: {{{key}: {{}}}}, required: [{key}], additionalProperties: false}}"
        )
    };
    let both = schema(&format!("{{allOf: [{}, {}]}}", part("a"), part("b")));
    assert_eq!(satisfiable(&both, Objects::Exact), Some(false));
    assert_eq!(satisfiable(&both, Objects::AsParsed), Some(true));
}

#[test]
fn conversions_count_where_they_refuse() {
    check(
        Objects::AsParsed,
        &[
            ("{def: {a: string.json.parse}}", "{def: {a: string.json.parse, 'b?': string}}", "yes"),
            ("{def: string}", "{def: string.json.parse}", "no"),
            ("{def: string.integer.parse}", "{def: string}", "yes"),
            ("{def: string}", "{def: string.trim}", "yes"),
            ("{def: 'string > 0'}", "{def: [string.trim, '|>', 'string > 0']}", "no"),
            (
                "{def: [string.integer.parse, '|>', 'number < 9']}",
                "{def: [string.integer.parse, '|>', 'number < 5']}",
                "no",
            ),
            ("{def: {a: 'number = 1'}}", "{def: {a: number}}", "{}"),
            ("{def: {a: number}}", "{def: {a: 'number = 1'}}", "yes"),
        ],
    );
}

#[derive(Debug)]
struct AnythingBut(&'static str);

impl Host for AnythingBut {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, value: &Value, _: &Path) -> HostAnswer<Value> {
        let text = value.as_str().expect("a callback sees only what has passed the rules before it");
        if text == self.0 { HostAnswer::Reject(vec![Complaint::default()]) } else { HostAnswer::Pass }
    }
}

#[test]
fn a_callback_is_never_taken_on_trust() {
    let tested = |host: Arc<dyn Host>| {
        let mut builder = Builder::default();
        let root = builder.add(Node { steps: vec![Step::Host(host)], ..Node::of(Types::STRING) });
        Schema::from(builder.finish(root).unwrap())
    };
    let (rare, other): (Arc<dyn Host>, _) = (Arc::new(AnythingBut("rare")), Arc::new(AnythingBut("other")));
    let verdict = |inner: &Schema, outer: &Schema| inclusion(inner, outer, Objects::Exact).as_str();
    let (text, picky) = (schema("{type: string}"), tested(rare.clone()));
    assert_eq!(verdict(&picky, &text), "yes");
    assert_eq!(verdict(&picky, &tested(rare)), "yes");
    assert_eq!(verdict(&text, &picky), "unknown");
    assert_eq!(verdict(&picky, &tested(other)), "unknown");
    assert_eq!(verdict(&schema("{enum: [fine, rare]}"), &picky), "no");
    assert_eq!(verdict(&schema("{type: [string, integer]}"), &picky), "no");
}
