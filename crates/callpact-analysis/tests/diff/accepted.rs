//! The ids of changes, and accepting changes by them.

use callpact::Schema;
use callpact_analysis::diff::{AcceptedIds, Diff, Objects};

use crate::draw::{Draw, built, fits};
use crate::support::{case_count, real_pairs, schema};

fn diff(old: &Schema, new: &Schema, ids: &[String]) -> Diff {
    Diff::accepting(old, new, Objects::AsParsed, &AcceptedIds::read(&ids.join("\n")))
}

fn failing(diff: &Diff) -> Vec<String> {
    diff.changes.iter().filter(|change| change.fails()).map(|change| change.id.clone()).collect()
}

fn ids(old: &str, new: &str) -> Vec<String> {
    let mut ids = failing(&diff(&schema(old), &schema(new), &[]));
    ids.sort();
    assert!(!ids.is_empty(), "{old} {new}");
    ids
}

/// The ids that a person accepts to get the diff to pass, and whether the first list had them all.
fn until_it_passes(old: &Schema, new: &Schema) -> (Vec<String>, bool) {
    let mut ids = failing(&diff(old, new, &[]));
    let further = failing(&diff(old, new, &ids));
    ids.extend(further.iter().cloned());
    let last = diff(old, new, &ids);
    assert!(!last.is_breaking() && last.unmatched.is_empty(), "{last}");
    (ids, further.is_empty())
}

const TICKET: &str =
    "{properties: {level: {enum: [a, b, c]}, size: {type: integer, maximum: 100}, note: {type: string}}}";

#[test]
fn ids_are_the_same_in_every_release() {
    let new = "{properties: {level: {enum: [a, c]}, size: {type: integer, maximum: 50}, id: {type: integer}}, required: [id]}";
    assert_eq!(ids(TICKET, new), ["0de5b895ac07", "3336dcb07a59", "87ab9000807c", "da358df4a7f5"]);
}

#[test]
fn an_id_survives_wording_order_and_edits_elsewhere() {
    let new = "{properties: {level: {enum: [a]}, size: {type: integer, maximum: 50}}}";
    let old_reordered =
        "{properties: {note: {type: string}, size: {maximum: 1e2, type: integer}, level: {enum: [c, b, a]}}}";
    for (old, new_again) in [
        (old_reordered, "{properties: {size: {maximum: 50.0, type: integer}, level: {const: a}}}"),
        (
            TICKET,
            "{title: T, properties: {level: {enum: [z, a], description: d}, size: {type: integer, maximum: 50}}}",
        ),
        (
            TICKET,
            "{properties: {level: {enum: [a]}, size: {$ref: '#/$defs/n'}}, $defs: {n: {type: integer, maximum: 50}}}",
        ),
        (
            TICKET,
            "{properties: {level: {enum: [a]}, size: {type: integer, maximum: 50}, owner: {type: string}}}",
        ),
    ] {
        assert_eq!(ids(old, new_again), ids(TICKET, new), "{new_again}");
    }
    let with_not = |more| format!("{{properties: {{a: {{}}, b: {{}} {more}}}, not: {{required: [a, b]}}}}");
    let old = "{properties: {a: {}, b: {}}}";
    assert_eq!(ids(old, &with_not("")), ids(old, &with_not(", c: {type: string}")));
}

#[test]
fn another_change_at_the_same_place_has_another_id() {
    let many = |count: usize| format!("{{enum: {:?}}}", Vec::from_iter(count..60));
    let groups = [
        ("{maximum: 9}", vec!["{maximum: 5}".into(), "{maximum: 4}".into(), "{exclusiveMaximum: 5}".into()]),
        (&many(0), vec![many(30), many(31)]),
        ("{type: string}", vec!["{type: string, pattern: a}".into(), "{type: string, pattern: b}".into()]),
        ("{type: string}", vec!["{type: integer}".into(), "{type: boolean}".into()]),
        (
            "{type: integer}",
            vec!["{type: integer, not: {const: 0}}".into(), "{type: integer, not: {enum: [0, 7]}}".into()],
        ),
        (
            "def: {a: string}",
            vec!["def: {a: string, b: string}".into(), "def: {a: string, b: number}".into()],
        ),
    ];
    for (old, news) in groups {
        let all: std::collections::HashSet<_> = news.iter().map(|new: &String| ids(old, new)).collect();
        assert_eq!(all.len(), news.len(), "{old}");
    }
    let both = ids("def: {a: string, b: string}", "def: {a: number, b: number}");
    assert_ne!(both[0], both[1]);
}

#[test]
fn accepting_the_listed_changes_is_enough_where_they_explain_all() {
    let tree = |most| {
        format!("{{type: object, properties: {{n: {{maximum: {most}}}, kids: {{items: {{$ref: '#'}}}}}}}}")
    };
    let shapes = |most, more| {
        let branch = |kind| {
            format!(
                "{{type: object, required: [kind], properties: {{kind: {{const: {kind}}}, n: {{maximum: {most}}}}}}}"
            )
        };
        format!("{{oneOf: [{}, {}]}}", branch("a"), branch(more))
    };
    for (old, new) in [
        (
            TICKET,
            "{properties: {level: {enum: [x]}, size: {type: string}, id: {type: string}}, required: [id, size]}",
        ),
        ("def: {user_id: string, tags: 'string[]'}", "def: {userId: string, tags: '(string < 5)[] <= 3'}"),
        ("def: {a: 'string | null'}", "def: {a: 'string.email'}"),
        ("{additionalProperties: {type: number}}", "{additionalProperties: {type: integer}}"),
        ("{type: object}", "{type: object, properties: {a: {type: string}}}"),
        ("{type: string}", "{type: string, x-host-checks: [is_slug]}"),
        (&tree(9), &tree(5)),
        (&shapes(9, "b"), &shapes(5, "c")),
    ] {
        assert!(until_it_passes(&schema(old), &schema(new)).1, "{old} {new}");
    }
}

#[test]
fn a_break_that_the_list_does_not_explain_still_fails() {
    let object =
        |a: &str, more: &str| format!("{{type: object, properties: {{a: {a}, b: {{type: string}}}} {more}}}");
    let (wide, narrow) = ("{type: integer, maximum: 9}", "{type: integer, maximum: 5}");
    let union = |first: &str| format!("{{oneOf: [{{enum: {first}}}, {{enum: [b]}}]}}");
    let closed = ", additionalProperties: false, patternProperties: {'^x': {type: string}}";
    for (old, meant, worse) in [
        (wide.into(), narrow.into(), "{type: integer, maximum: 5, not: {const: 2}}".into()),
        (object(wide, ""), object(narrow, ""), object(narrow, ", not: {required: [a, b]}")),
        (
            object(wide, ""),
            object(narrow, ""),
            object(narrow, ", if: {required: [a]}, then: {required: [b]}"),
        ),
        (object(wide, ""), object(narrow, ""), object(narrow, ", propertyNames: {const: a}")),
        (object(wide, ""), object(narrow, ""), object("{type: integer, maximum: 5, not: {const: 2}}", "")),
        // No old value is left once the type of a required key has changed, which proves nothing.
        (
            object(wide, ", required: [a]"),
            object("{type: string}", ", required: [a]"),
            object("{type: string}", ", required: [a], not: {required: [b]}"),
        ),
        (
            object(wide, closed),
            object(narrow, closed),
            object(narrow, &closed.replace("string", "string, maxLength: 1")),
        ),
        ("{type: string}".into(), "{enum: [a, b]}".into(), "{enum: [a, b], not: {const: b}}".into()),
        (union("[a, p]"), union("[a]"), union("[a, b]")),
        (
            "{type: array}".into(),
            "{type: array, maxItems: 5}".into(),
            "{type: array, maxItems: 5, contains: {const: 1}}".into(),
        ),
    ] {
        let [old, meant, worse]: [String; 3] = [old, meant, worse];
        let (ids, _) = until_it_passes(&schema(&old), &schema(&meant));
        let diff = diff(&schema(&old), &schema(&worse), &ids);
        assert!(diff.is_breaking() && !failing(&diff).is_empty(), "{worse}\n{diff}");
        until_it_passes(&schema(&old), &schema(&worse));
    }
}

#[test]
fn a_result_is_judged_from_its_readers_side() {
    let old = schema("{type: object, properties: {state: {enum: [a]}}, not: {required: [x]}}");
    let meant = schema("{type: object, properties: {state: {enum: [a, b]}}, not: {required: [x]}}");
    let worse = schema("{type: object, properties: {state: {enum: [a, b]}, x: {}}}");
    let accepted = AcceptedIds::read(&failing(&Diff::of_outputs(&old, &meant, Objects::AsParsed)).join("\n"));
    let breaks = |new| Diff::of_outputs_accepting(&old, new, Objects::AsParsed, &accepted).is_breaking();
    assert_eq!([breaks(&meant), breaks(&worse)], [false, true]);
}

#[test]
fn a_break_past_the_end_of_the_list_still_fails() {
    let object = |most: u32, last: u32| {
        let keys: Vec<_> = (0..1100).map(|at| format!("k{at}: {{maximum: {most}}}")).collect();
        schema(&format!("{{properties: {{{}, last: {{maximum: {last}}}}}}}", keys.join(", ")))
    };
    let (ids, _) = until_it_passes(&object(9, 9), &object(5, 9));
    assert!(diff(&object(9, 9), &object(5, 5), &ids).is_breaking());
}

#[test]
fn an_id_that_matches_nothing_is_reported() {
    let accepted = AcceptedIds::read("\u{feff}# comment\r\n\r\n  0123456789AB why\r\nnonsense#x\n");
    let diff = Diff::accepting(&schema(TICKET), &schema(TICKET), Objects::AsParsed, &accepted);
    assert_eq!(diff.unmatched, ["0123456789ab", "nonsense"]);
    assert!(diff.to_string().contains(r#"no change has the accepted id "nonsense""#));
}

/// The ids of one edit are accepted, and a second edit is made. If the diff passes, the second has lost no value.
#[test]
fn the_ids_of_one_edit_hide_no_other() {
    let (mut draw, mut tried) = (Draw::new(), 0);
    for _ in 0..case_count(12) {
        let old = draw.file();
        let meant = draw.edited(&old);
        let new = draw.edited(&meant);
        let [Some(was), Some(between), Some(is)] = [&old, &meant, &new].map(built) else { continue };
        let ids = failing(&diff(&was, &between, &[]));
        tried += usize::from(!ids.is_empty());
        if !ids.is_empty() && !diff(&was, &is, &ids).is_breaking() {
            let values = [draw.values(&old, &was), draw.values(&meant, &between)].concat();
            let lost = values.iter().find(|it| fits(&was, it) && fits(&between, it) && !fits(&is, it));
            assert_eq!(lost, None, "{old}\n{meant}\n{new}");
        }
    }
    assert!(tried > 0);
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn the_listed_changes_of_real_tools_explain_their_breaks() {
    let (mut breaking, mut explained) = (0, 0);
    for pair in real_pairs() {
        let [old, new] = ["old", "new"].map(|side| Schema::from_json_schema(&pair[side]).unwrap());
        let (ids, is_explained) = until_it_passes(&old, &new);
        breaking += usize::from(!ids.is_empty());
        explained += usize::from(!ids.is_empty() && is_explained);
    }
    println!("{explained} of {breaking} breaking pairs pass once their listed changes are accepted");
    assert!(breaking > 0 && explained * 10 >= breaking * 9);
}
