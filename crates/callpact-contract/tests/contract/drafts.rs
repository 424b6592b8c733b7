//! Which steps are drafted, and what is left as a hole.

use callpact::Value;
use callpact::document::{Document, Syntax};
use callpact_contract::draft::{Draft, draft};
use callpact_contract::gate::{self, Lock};

use crate::support::{assert_has, contract, json, moved, two};

/// The draft for the contract in `text`, and the text with it. The gate must agree with the draft, and
/// drafting again must add nothing.
#[track_caller]
pub(crate) fn drafted(text: &str) -> (Draft, String) {
    let first = draft(&contract(text)).unwrap();
    let written = first.written_into(&Document::read(text, Syntax::Yaml).unwrap());
    let written = written.unwrap_or_else(|error| panic!("{error}\n{text}"));
    let finished = contract(&written);
    let report = gate::check(&finished, &Lock::default());
    assert_eq!(report.passes(), first.passes(), "{written}\n{report:?}");
    let second = draft(&finished).unwrap();
    assert_eq!((second.steps, &second.holes), (Vec::new(), &first.holes), "{written}");
    (first, written)
}

/// A step in few words, such as `move /a /b` or `wrap /a when {"/kind":"x"}`.
fn summary(step: &Value) -> String {
    let (kind, body) = step.as_object().unwrap().iter().next().unwrap();
    let options = body.as_object().unwrap().iter().filter(|(key, _)| !["decide", "candidates"].contains(key));
    let word = |(key, value): (&str, &Value)| match value.as_str() {
        Some(text) => format!(" {text}"),
        None if key == "when" => format!(" when {value}"),
        None => format!(" {value}"),
    };
    format!("{kind}{}", options.map(word).collect::<String>()).trim_end().to_owned()
}

/// Each line has an old version, a new one and the expected steps, with `=>` between them.
#[track_caller]
fn assert_drafts(table: &str) {
    let mut faults = Vec::new();
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let [old, new, expected] = line.split("=>").map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let steps: Vec<_> = drafted(&two(old, new, "")).0.steps.iter().map(summary).collect();
        if steps.join("; ") != expected {
            faults.push(format!("{line}\n    gave {}", steps.join("; ")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn keys_are_moved_on_evidence() {
    assert_drafts(
        r#"
        {a: string} => {a: string, b?: string} =>
        {issueNumber: number} => {issue_number: number} => move /issueNumber /issue_number
        {subject: string} => {title: [string, "@", {aliases: [subject]}]} => move /subject /title
        {q: [string, "@", The search]} => {query: [string, "@", The search]} => move /q /query
        {customer_id: string} => {customer: {id: string}} => move /customer_id /customer/id
        {user_id?: string, user: {a: "1"}} => {user: {a: "1", id?: string}} => move /user_id /user/id
        {customer: {id: string}} => {customerId: string} => move /customer/id /customerId
        {city: string, zip?: string} => {address: {city: string, zip?: string}} => move /city /address/city; move /zip /address/zip
        {id: string, wait?: number} => {options: {id: string, wait?: number}} => move /id /options/id; move /wait /options/wait
        {address: {city?: string}} => {city?: string} => move /address/city /city; drop /address
        {userInfo: {firstName: string}} => {user_info: {first_name: string}} => move /userInfo /user_info; move /user_info/firstName /user_info/first_name
        {lines: [{unitPrice: number}, "[]"]} => {lines: [{unit: {price: number}}, "[]"]} => move /lines/*/unitPrice /lines/*/unit/price
        {"[string]": {aB: string}} => {"[string]": {a_b: string}} => move /*/aB /*/a_b
        [string, {aB: string}] => [string, {a_b: string}] => move /1/aB /1/a_b
        {"a/B": string, "*": {xY: "1"}} => {"a/b": string, "*": {x_y: "1"}} => move /a~1B /a~1b; move /~2/xY /~2/x_y
        {assignee: string} => {assignees: "string[]"} => move /assignee /assignees; wrap /assignees
        {a: [{xY: string}, "|", "null"]} => {a: [{x_y: string}, "|", "null"]} => move /a/xY /a/x_y
        "#,
    );
}

#[test]
fn a_likeness_is_no_rename() {
    assert_drafts(
        r#"
        {min_price?: number} => {max_price?: number} => hole /min_price
        {min_price?: [number, "@", A price in cents]} => {max_price?: [number, "@", A price in cents]} => hole /min_price
        {timeout_s: number} => {timeout_ms: number} => hole /timeout_s; hole /timeout_ms
        {m?: [number, "@", The wait]} => {ms?: [number, "@", The wait]} => hole /m
        {wait_m?: number} => {wait_ms?: "number[]"} => hole /wait_m
        {maxWait?: [number, "@", In seconds]} => {max_wait?: [number, "@", In ms]} => hole /maxWait
        {subject?: string} => {title?: string} => hole /subject
        {user?: string} => {username?: string} => hole /user
        {enabled?: boolean} => {disabled?: boolean} => hole /enabled
        {_id?: string} => {id?: string} => hole /_id
        {billing?: {city: string}} => {shipping?: {city: string}} => hole /billing
        {price?: number} => {net?: {price?: number}, gross?: {price?: number}} => hole /price
        {id?: string} => {owner?: {id?: string}} => hole /id
        {email?: string} => {manager?: {email?: string}} => hole /email
        {id?: string, email?: string} => {user?: {id?: string, email?: string}} => hole /id; hole /email
        {price?: [number, "@", A price]} => {ceiling?: {price?: [number, "@", A price]}} => hole /price
        {omit?: {tags: "string[]"}} => {tags?: "string[]"} => hole /omit
        {city?: string} => {oldAddress?: {city?: string}} => hole /city
        {name?: string} => {location?: {name?: string}} => hole /name
        {price?: number} => {max?: {price?: number}} => hole /price
        {exclude?: {tags: "string[]"}} => {tags?: "string[]"} => hole /exclude
        {city?: string, firm: {a: "1"}} => {firm: {a: "1", city?: string}} => hole /city
        {city?: string, firm: {a: "1"}} => {home?: {city?: string}, firm: {a: "1", city?: string}} => hole /city
        {user_id?: string, userId?: string} => {UserId?: string} => hole /user_id; hole /userId
        {sku?: string, lines: [{n: "1"}, "[]"]} => {lines: [{n: "1", sku?: string}, "[]"]} => hole /sku
        {address: {city: string, note?: string}} => {city: string} => move /address/city /city; hole /address/note
        "#,
    );
}

#[test]
fn a_form_is_changed_only_where_nothing_is_lost() {
    assert_drafts(
        r#"
        {a: number.integer} => {a: string} => convert /a string
        {a: "number | null"} => {a: "string | null"} => convert /a string
        {a: "/^[1-9][0-9]{0,8}$/"} => {a: number.integer} => convert /a integer
        {a: "'1' | '2'"} => {a: "1 | 2"} => convert /a integer
        {zip: "/^[0-9]{5}$/"} => {zip: number.integer} => hole /zip
        {a: string} => {a: number} => hole /a
        {a: number} => {a: number.integer} => hole /a
        {a: "number | string"} => {a: string} => hole /a
        {a: [number, "@", Seconds since 1970]} => {a: [string, "@", A date]} => hole /a
        {a: number} => {a: "number[]"} => wrap /a
        {a: "'x' | 'y'"} => {a: "string[]"} => wrap /a
        {cc: string} => {cc: "string[]"} => hole /cc
        {tags: [string, "@", Split by semicolons]} => {tags: "string[]"} => hole /tags
        "string[]" => {rows?: "number[]", errors?: "string[]"} => hole
        {a: {xY: string}} => {a: [{x_y: string}, "[]"]} => wrap /a; move /a/*/xY /a/*/x_y
        {a: [string, "@", Comma-separated tags]} => {a: "string[]"} => hole /a
        {a: "string | null"} => {a: "string[] | null"} => hole /a
        {a: "string[]"} => {a: "string[][]"} => hole /a/*
        {a: "string[] == 1"} => {a: string} => unwrap /a
        {a: "string[]"} => {a: string} => hole /a
        {price: number} => {price: {amount: number, currency: string}} => wrap /price amount; hole /price/currency
        {price: number} => {price: {cents: number}} => hole /price
        {a: string} => {a: {name: string, email?: string}} => hole /a
        {a: {value: number}} => {a: number} => unwrap /a value
        {a: {value: number, unit: string}} => {a: number} => hole /a
        "string[]" => {tags: "string[]"} => wrap  tags
        {a: "'low' | 'in_progress'"} => {a: "'LOW' | 'InProgress'"} => map /a [["low","LOW"],["in_progress","InProgress"]]
        {a: "'true' | 'false'"} => {a: boolean} => map /a [["true",true],["false",false]]
        {a: "'low' | 'high'"} => {a: "1 | 2"} => hole /a
        {a: "'open' | 'closed'"} => {a: "'open' | 'merged'"} => hole /a
        {a: "'mb' | 'kb'"} => {a: "'Mb' | 'kb'"} => hole /a
        {a: "number > 0"} => {a: "number > 1"} => hole /a
        "#,
    );
}

#[test]
fn no_value_is_made_up_or_dropped() {
    assert_drafts(
        r#"
        {a: string, b?: string} => {a: string} => hole /b
        {a: string, b?: string} => {a: string, "+": delete} => hole /b
        {a: string} => {a: string, agreed: "true"} => hole /agreed
        {a: string} => {a: string, b: "number = 1"} =>
        {a?: string} => {a: string} => hole /a
        schema: {properties: {a: {type: integer, default: 5}}} => schema: {properties: {a: {type: integer}}, required: [a]} => add /a 5
        schema: {properties: {a: {type: integer}}} => schema: {properties: {a: {type: integer, default: 5}}, required: [a]} => hole /a
        schema: {anyOf: [{properties: {a: {default: 5}}}, {required: [b]}]} => schema: {properties: {a: {}, b: {}}, required: [a]} => hole /a
        {a: string, note?: string} => {a: string, "+": ignore} =>
        {a: string, note?: string} => {a: string, remark?: string, "+": ignore} => hole /note
        {userId: string} => {user_id?: string, "+": ignore} => move /userId /user_id
        "#,
    );
}

#[test]
fn branches_are_compared_with_their_own() {
    assert_drafts(
        r#"
        [{k: "'a'", xY: string}, "|", {k: "'b'", xY: string}] => [{k: "'a'", x_y: string}, "|", {k: "'b'", xY: string}] => move /xY /x_y when {"/k":"a"}
        [{k: "'a'", xY: string}, "|", {k: "'b'", xY: number}] => [{k: "'a'", x_y: string}, "|", {k: "'b'", x_y: number}] => move /xY /x_y
        [{k: "'one'", n: number}, "|", {k: "'two'", n: number}] => [{K: "'ONE'", n: string}, "|", {K: "'TWO'", n: number}] => move /k /K; map /K [["one","ONE"],["two","TWO"]]; convert /n string when {"/K":"ONE"}
        [{k: "'a'", x?: string}, "|", {k: "'b'"}] => [{k: "'a'"}, "|", {k: "'b'", X?: string}] => hole /x when {"/k":"a"}
        [{k: "'a'"}, "|", {k: "'b'"}] => {k: "'a'"} => hole /k
        "#,
    );
}

#[test]
fn a_recursive_change_is_a_hole() {
    let version = |key| {
        format!("{{{key}: string, root: Tree}}\n    scope: {{Tree: {{{key}: string, l?: Tree, r?: Tree}}}}")
    };
    let (draft, _) = drafted(&two(&version("aB"), &version("a_b"), ""));
    assert_eq!(draft.steps.iter().map(summary).collect::<Vec<_>>(), ["move /aB /a_b", "hole /root"]);
    assert_has(&draft.to_string(), "recurs at any depth");
}

#[test]
fn a_hole_has_candidates_that_can_be_copied() {
    let candidates = |old, new| drafted(&two(old, new, "")).0.steps[0]["hole"]["candidates"].clone();
    let found = candidates("{timeout_s?: number}", "{retries?: number, timeout_ms?: number, on?: boolean}");
    let found: Vec<_> = found.as_array().unwrap().iter().map(summary).collect();
    assert_eq!(found, ["move /timeout_s /timeout_ms", "move /timeout_s /retries", "drop /timeout_s"]);

    let (old, new) = (r#"{a: "string | null"}"#, r#"{a: "string[] | null"}"#);
    let filled = contract(&two(old, new, &candidates(old, new)[0].to_string()));
    assert_eq!(moved(&filled, r#"{"a":"x"}"#, 1, 2), r#"{"a":["x"]}"#);
    assert_eq!(moved(&filled, r#"{"a":null}"#, 1, 2), r#"{"a":null}"#);
}

#[test]
fn the_skeleton_of_a_map_cannot_run_as_it_is() {
    let (old, new) = (r#"{a: "'low' | 'Mid' | 'high'"}"#, r#"{a: "'low' | 'mid' | 'urgent'"}"#);
    let hole = &drafted(&two(old, new, "")).0.steps[0]["hole"];
    assert_has(hole["decide"].as_str().unwrap(), "'high' (new: 'urgent')");
    assert_eq!(hole["candidates"][0]["map"]["pairs"], json(r#"[["low","low"],["Mid","mid"],["high"]]"#));
    let copied =
        callpact_contract::contract::Contract::from_text(&two(old, new, &hole["candidates"][0].to_string()));
    assert_has(&copied.unwrap_err().to_string(), "must be a pair");
}

#[test]
fn the_authors_steps_and_decisions_stand() {
    let steps = |text: &str| drafted(text).0.steps.iter().map(summary).collect::<Vec<_>>();
    let text = two(
        "{subject: number, aB: string}",
        "{title: string, a_b: string}",
        "move: {from: /subject, to: /title}",
    );
    assert_eq!(steps(&text), ["convert /title string", "move /aB /a_b"]);
    let text = two(
        "{xY: {aB: string}, c: number}",
        "{x_y: {a_b: string}, c: string}",
        "hole: {at: /xY, decide: mine}",
    );
    assert_eq!(steps(&text), ["convert /c string", "hole /x_y"]);
    let text = two("{a: number, bC: string}", "{a: number > 1, b_c: string}", "") + "    otherwise: review\n";
    assert_eq!(steps(&text), ["move /bC /b_c"]);

    let (draft, _) = drafted(&two("{a: number}", "{a: string}", "compute: {at: /a, expr: 'string(value)'}"));
    assert_eq!((draft.steps.len(), draft.findings[0].code), (0, "unknown"));
}

#[test]
fn what_only_the_gate_sees_is_a_hole_too() {
    let (draft, _) = drafted(&two("{a: string, b: string}", "{b: string}", "move: {from: /b, to: /c}"));
    assert_eq!(draft.holes, ["hole /a", "hole /c", "hole /b"]);
    let new = "schema: {type: object, properties: {a_b: {type: string}, c: {type: string}}, dependentRequired: {a_b: [c]}}";
    assert_eq!(drafted(&two("{aB?: string}", new, "")).0.holes, ["hole"]);
}

#[test]
fn an_open_object_may_hold_the_new_name_already() {
    let (draft, _) = drafted(&two(r#"{aB?: string, "+": ignore}"#, r#"{a_b?: string, "+": ignore}"#, ""));
    assert_eq!(draft.steps.iter().map(summary).collect::<Vec<_>>(), ["move /aB /a_b", "hole /a_b"]);
    assert_has(&draft.to_string(), "as an undeclared key");
}

#[test]
fn validators_are_left_to_the_author() {
    let new = "schema: {type: object, properties: {a_b: {type: string, x-host-checks: [refine]}}}";
    let text = two("{aB?: string}", new, "");
    let (draft, _) = drafted(&text);
    assert_eq!((draft.steps.len(), draft.findings[0].code), (1, "unknown"));
    assert!(drafted(&format!("{text}    accept: [validators]\n")).0.passes());
}

#[test]
fn a_change_past_the_limits_is_one_hole() {
    let keys = |count: usize, suffix: &str, kind: &str| {
        format!("{{{}}}", (0..count).map(|n| format!("k{n}{suffix}?: {kind}, ")).collect::<String>())
    };
    let renamed = two(&keys(501, "Name", "string"), &keys(501, "_name", "string"), "");
    // The gate alone would pass this one, since the new version keeps the old keys.
    let open = renamed.replace("k0_name?", r#""+": ignore, k0_name?"#);
    for text in [renamed, open] {
        let draft = draft(&contract(&text)).unwrap();
        assert_eq!((draft.steps.len(), &draft.holes[..]), (1, &["hole".to_owned()][..]));
        assert_has(&draft.to_string(), "pairs of keys");
    }
}

#[test]
fn the_version_key_needs_no_step() {
    let text = two(r#"{v: "1", aB: string}"#, r#"{v: "2", a_b: string}"#, "") + "version_key: v\n";
    assert_eq!(moved(&contract(&drafted(&text).1), r#"{"v":1,"aB":"x"}"#, 1, 2), r#"{"v":2,"a_b":"x"}"#);
}
