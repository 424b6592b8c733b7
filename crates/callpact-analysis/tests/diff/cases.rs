//! The case files, and the history of real tools.

use callpact::{Schema, Value};
use callpact_analysis::diff::{Diff, Objects, Verdict, inclusion};

use crate::support::{oracle, real_pairs, without_formats};

/// Whether `inner` is within `outer`. A witness must convince another validator too.
fn decide(inner: &Value, outer: &Value, id: &Value) -> bool {
    match inclusion(&without_formats(inner), &without_formats(outer), Objects::Exact) {
        Verdict::Yes => true,
        Verdict::No { witness } => {
            assert!(oracle(inner)(&witness) && !oracle(outer)(&witness), "{id}: {witness}");
            false
        }
        Verdict::Unknown { reason } => panic!("{id}: {reason}"),
    }
}

fn check_file(name: &str) {
    for case in callpact_testkit::case_lines(name).iter().map(|line| line.parse::<Value>().unwrap()) {
        let (old, new, id) = (&case["old"], &case["new"], &case["id"]);
        assert_eq!(Some(decide(old, new, id)), case["backward"].as_bool(), "{id}");
        decide(new, old, id);
    }
}

#[test]
fn every_plain_case_is_right() {
    check_file("compat.jsonl");
}

#[test]
fn every_hard_case_is_right() {
    check_file("compat-hard.jsonl");
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn real_changes_are_decided_both_ways() {
    for pair in real_pairs() {
        decide(&pair["old"], &pair["new"], &pair["id"]);
        decide(&pair["new"], &pair["old"], &pair["id"]);
    }
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn real_changes_are_decided_and_explained_by_default() {
    for pair in real_pairs() {
        let [old, new] = ["old", "new"].map(|side| Schema::from_json_schema(&pair[side]).unwrap());
        let diff = Diff::between(&old, &new, Objects::AsParsed);
        let id = &pair["id"];
        for verdict in [&diff.backward, &diff.forward] {
            assert_ne!(verdict.as_str(), "unknown", "{id}: {verdict:?}");
        }
        assert_eq!(diff.is_breaking(), diff.changes.iter().any(|change| change.breaking), "{id}");
        assert_eq!(Diff::between(&new, &new, Objects::AsParsed).changes, [], "{id}");
    }
}
