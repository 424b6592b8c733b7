//! The list of changes: its codes, paths and words.

use callpact_analysis::diff::{Change, ChangeCode, Diff, Objects};

use crate::support::{schema, value};

fn line(change: &Change) -> String {
    let mark = if change.breaking { "!" } else { "" };
    format!("{mark}{} {}: {}", change.code.as_str(), change.path.to_pointer(), change.message)
}

#[track_caller]
fn lists(diff: Diff, expected: &[&str]) {
    assert_eq!(diff.changes.iter().map(line).collect::<Vec<_>>(), expected);
}

fn diff(old: &str, new: &str) -> Diff {
    Diff::between(&schema(old), &schema(new), Objects::AsParsed)
}

#[test]
fn keys() {
    let (old, new) = (
        "{def: {a: string, 'b?': number, c: boolean, 'gone?': 'string[]'}}",
        "{def: {'a?': string, b: number, c: boolean, 'new?': 'null', must: object}}",
    );
    lists(
        diff(old, new),
        &[
            "required_removed /a: is now optional",
            "!required_added /b: is now required",
            "!key_removed /gone: optional key removed",
            "key_added /new: optional key added: null",
            "!key_added /must: required key added: object",
        ],
    );
}

#[test]
fn a_key_that_is_added_or_removed_is_one_change() {
    let (less, more) = ("{def: {a: {x: string}}}", "{def: {a: {x: string, 'y?': number}}}");
    lists(diff(less, more), &["key_added /a/y: optional key added: number"]);
    lists(diff(more, less), &["!key_removed /a/y: optional key removed"]);
}

#[test]
fn a_change_beside_a_union_is_listed_once() {
    let either = |most| {
        format!(
            "{{type: object, properties: {{a: {{maximum: {most}}}, b: {{}}}}, anyOf: [{{required: [a]}}, {{required: [b]}}]}}"
        )
    };
    lists(diff(&either(1), &either(2)), &["bound_widened /a: maximum was 1, is now 2"]);
    lists(
        diff("{anyOf: [{not: {}}, {type: [number, 'null']}]}", "{type: number}"),
        &["!type_changed : type was number or null, is now number"],
    );
}

#[test]
fn exact_objects_turn_additions_and_removals_round() {
    let (old, new) = (schema("{def: {'a?': string}}"), schema("{def: {'b?': number}}"));
    lists(
        Diff::between(&old, &new, Objects::Exact),
        &[
            "key_removed /a: optional key removed",
            "!key_added /b: optional key added: number; until now it could hold other values, as an undeclared key",
        ],
    );
}

#[test]
fn renames() {
    lists(
        diff("{def: {user_id: string, x: number}}", "{def: {userId: 'string > 0', y: boolean}}"),
        &[
            "!key_renamed /user_id: probably renamed to \"userId\"",
            "!bound_narrowed /userId: minimum length added: 1",
            "!key_removed /x: required key removed",
            "!key_added /y: required key added: boolean",
        ],
    );
    lists(
        diff("{def: {q: string}}", "{def: {text: string}}"),
        &["!key_renamed /q: probably renamed to \"text\""],
    );
}

#[test]
fn types_enums_and_bounds() {
    lists(
        diff("{def: 'number.integer[]'}", "{def: '(number | null)[]'}"),
        &["type_changed /*: type was integer, is now number or null"],
    );
    lists(
        diff("{enum: [a, b]}", "{enum: [c, a]}"),
        &["!enum_narrowed : no longer takes \"b\"", "enum_widened : now also takes \"c\""],
    );
    lists(diff("{type: string}", "{enum: [a, b]}"), &["!enum_narrowed : is now limited to \"a\", \"b\""]);
    lists(
        diff("{def: '1 <= number <= 10'}", "{def: '0 < number <= 5'}"),
        &[
            "bound_widened : minimum was 1, is now 0 (exclusive)",
            "!bound_narrowed : maximum was 10, is now 5",
        ],
    );
    lists(
        diff("{type: string, pattern: ^ab}", "{type: string, pattern: ^a}"),
        &["pattern_changed : pattern was \"^ab\", is now \"^a\""],
    );
    lists(
        diff("{type: string}", "{type: string, format: date}"),
        &["!format_changed : format added: \"date\""],
    );
}

#[test]
fn only_the_change_that_loses_values_is_breaking() {
    let old = "{type: object, properties: {a: {type: integer, multipleOf: 10}, b: {type: string}}}";
    let new =
        "{type: object, properties: {a: {type: integer, multipleOf: 5}, b: {type: string, maxLength: 3}}}";
    lists(
        diff(old, new),
        &["rule_changed /a: divisor was 10, is now 5", "!bound_narrowed /b: maximum length added: 3"],
    );
}

#[test]
fn branches_are_paired_by_their_tags() {
    let old = "{def: [{via: \"'card'\", 'n?': number}, '|', {via: \"'cash'\"}]}";
    let new = "{def: [{via: \"'bank'\"}, '|', {via: \"'card'\", n: number}]}";
    lists(
        diff(old, new),
        &[
            "!required_added /n: is now required (where \"via\" is \"card\")",
            "!branch_removed : branch removed: where \"via\" is \"cash\"",
            "branch_added : branch added: where \"via\" is \"bank\"",
        ],
    );
}

#[test]
fn conditions_and_negations() {
    let tiered = |most| {
        format!(
            "{{if: {{properties: {{tier: {{const: free}}}}}}, then: {{properties: {{seats: {{maximum: {most}}}}}}}}}"
        )
    };
    lists(
        diff(&tiered(5), &tiered(3)),
        &["!bound_narrowed /seats: maximum was 5, is now 3 (if \"tier\" is \"free\")"],
    );
    lists(
        diff("{items: {type: string}}", "{items: {type: string, not: {const: main}}}"),
        &["!rule_changed /*: no longer takes values such as \"main\""],
    );
}

#[test]
fn remarks_and_defaults_are_for_review() {
    let changed = diff(
        "{type: string, description: A path, default: a}",
        "{type: string, description: A glob, default: b}",
    );
    assert!(!changed.is_breaking() && changed.changes.iter().all(Change::needs_review));
    lists(
        changed,
        &[
            "default_changed : default was \"a\", is now \"b\"",
            "description_changed : description was \"A path\", is now \"A glob\"",
        ],
    );
    lists(
        diff("{def: {n: 'number = 1'}}", "{def: {n: 'number = 2'}}"),
        &["default_changed /n: default was 1, is now 2"],
    );
    lists(
        diff("{def: string.lower}", "{def: string.upper}"),
        &["conversion_changed : conversion was string.lower, is now string.upper"],
    );
    let hidden = diff("{not: {const: 1, description: a}}", "{not: {const: 1, description: b}}");
    assert_eq!(hidden.changes[0].code, ChangeCode::DescriptionChanged);
    let labelled = |a, b| format!("{{anyOf: [{{const: 1, title: {a}}}, {{const: 2, title: {b}}}]}}");
    assert_eq!(diff(&labelled("low", "high"), &labelled("high", "low")).changes.len(), 2);
}

#[test]
fn new_words_are_shown_whole_and_unchanged_ones_are_not() {
    let (same, added) = ("same ".repeat(200), "also send the keys ".repeat(50));
    let changed = diff(&format!("{{description: {same}.}}"), &format!("{{description: {same}{added}.}}"));
    let message = &changed.changes[0].message;
    assert!(message.contains(&added) && message.len() < added.len() + 200, "{message}");
}

#[test]
fn a_shared_part_is_listed_at_each_path_and_a_recursion_once() {
    let shared = |most| {
        format!(
            "{{properties: {{a: {{$ref: '#/$defs/n'}}, b: {{$ref: '#/$defs/n'}}, c: {{$ref: '#'}}}}, $defs: {{n: {{maximum: {most}}}}}}}"
        )
    };
    lists(
        diff(&shared(2), &shared(1)),
        &["!bound_narrowed /a: maximum was 2, is now 1", "!bound_narrowed /b: maximum was 2, is now 1"],
    );
}

#[test]
fn equal_values_in_another_shape_show_no_change() {
    lists(
        diff(
            "{def: '1 <= number.integer <= 9'}",
            "{def: '1 <= number.integer <= 4 | 5 <= number.integer <= 9'}",
        ),
        &[],
    );
    lists(diff("{def: '1 <= number.integer <= 3'}", "{enum: [1, 2, 3]}"), &[]);
    lists(diff(r"{pattern: '^\d+$'}", "{pattern: '^[0-9]+$'}"), &[]);
}

#[test]
fn outputs_are_judged_from_the_readers_side() {
    let (old, new) = (
        "{def: {state: \"'a' | 'b'\", n: number, id: string}}",
        "{def: {state: \"'a' | 'c'\", n: number.integer, more: boolean}}",
    );
    lists(
        Diff::of_outputs(&schema(old), &schema(new), Objects::AsParsed),
        &[
            "enum_narrowed /state: no longer takes \"b\"",
            "!enum_widened /state: now also takes \"c\"",
            "type_changed /n: type was number, is now integer",
            "!key_removed /id: required key removed",
            "key_added /more: required key added: boolean",
        ],
    );
}

#[test]
fn the_json_form() {
    let expected = "{backward: {verdict: 'no', witness: b}, forward: {verdict: 'yes'}, changes: [{code: enum_narrowed, path: [], breaking: true, review: false, message: 'no longer takes \"b\"', id: '931e9ac382b7', accepted: false}], breaking: true, unmatched: []}";
    assert_eq!(diff("{enum: [a, b]}", "{enum: [a]}").to_json(), value(expected));
}

#[test]
fn a_schemas_text_stays_text_in_markdown() {
    let old = r#"{properties: {"<b>`|": {description: "a\n# b"}}}"#;
    let new = r#"{properties: {"<b>`|": {description: "``@team [x](y)", examples: [{"<img>": 1}]}}}"#;
    let expected = [
        r#"- *review* `` ["<b>`|"] ``: description was `"a\n# b"`, is now ``` "``@team [x](y)" ```"#,
        r#"- *review* `` ["<b>`|"] ``: examples added: `[{"<img>":1}]`"#,
    ];
    assert!(diff(old, new).to_markdown().ends_with(&expected.join("\n")), "{}", diff(old, new).to_markdown());
}

#[test]
fn every_code_is_documented() {
    let page = callpact_testkit::read(callpact_testkit::repository("docs/reference/diff.md"));
    for code in ChangeCode::ALL {
        assert!(page.contains(&format!("`{}`", code.as_str())), "{}", code.as_str());
    }
}

#[test]
fn a_widening_that_the_walk_misses_is_still_listed() {
    let (old, new) = ("{items: {$ref: '#'}, contains: {items: {$ref: '#'}}}", "{items: {$ref: '#'}}");
    lists(diff(old, new), &["rule_changed : now also takes values such as []"]);
}

#[test]
fn a_check_that_only_a_program_can_run_is_listed_where_it_is() {
    let with = |checks: &str| {
        format!("{{type: object, properties: {{a: {{type: string, x-host-checks: [{checks}]}}}}}}")
    };
    let check = "rule_changed /a: a check that only the program can run";
    lists(diff(&with("f"), &with("f")), &[]);
    lists(
        diff("{type: object, properties: {a: {type: string}}}", &with("f")),
        &[&format!("!{check} was added")],
    );
    lists(diff(&with("f, g"), &with("f")), &[&format!("{check} was removed")]);
    lists(diff(&with("f"), &with("g")), &[&format!("!{check} has changed, or is given other values")]);
}
