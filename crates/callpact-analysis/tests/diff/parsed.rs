//! Seeded properties of the default reading, with `parse` as the judge.

use callpact::{Schema, Value, object};
use callpact_analysis::diff::{Objects, Verdict, as_parsed, inclusion};

use crate::draw::{Draw, built, fits};
use crate::support::{case_count, schema, value};

#[test]
fn each_value_is_judged_as_parse_judges_it() {
    let mut draw = Draw::new();
    let (mut fitting, mut dropping, mut undecided) = (0, 0, 0);
    for _ in 0..case_count(40) {
        let file = draw.file();
        let Some(schema) = built(&file) else { continue };
        let closed = as_parsed(&schema);
        let valid: Vec<_> = draw.values(&file, &schema).into_iter().filter(|it| schema.allows(it)).collect();
        let (kept, lost): (Vec<_>, Vec<_>) = valid.into_iter().partition(|it| fits(&schema, it));
        for value in &kept {
            assert!(closed.allows(value), "parse leaves {value} alone in {file}");
        }
        fitting += kept.len();
        // A single value is within the schema only if it fits, whatever else was left undecided.
        for value in lost.iter().rev().take(6) {
            let only = Schema::from_json_schema(&object! { "const" => value.clone() }).unwrap();
            match inclusion(&only, &schema, Objects::AsParsed) {
                Verdict::Yes => panic!("parse drops a key of {value} in {file}"),
                Verdict::No { .. } => dropping += 1,
                Verdict::Unknown { .. } => undecided += 1,
            }
        }
    }
    println!("{fitting} values fit, {dropping} lose a key, {undecided} are undecided");
    assert!(fitting > 100 && dropping > 20 && undecided * 10 < dropping);
}

#[test]
fn parse_refutes_no_yes_and_confirms_each_witness() {
    let mut draw = Draw::new();
    let (mut yes, mut no, mut unknown) = (0, 0, 0);
    for _ in 0..case_count(30) {
        let old = draw.file();
        let new = draw.edited(&old);
        let [Some(was), Some(is)] = [&old, &new].map(built) else { continue };
        let values = [draw.values(&old, &was), draw.values(&new, &is)].concat();
        for (inner, outer, case) in
            [(&was, &is, format!("{old}\nin {new}")), (&is, &was, format!("{new}\nin {old}"))]
        {
            let refutes = |value: &Value| fits(inner, value) && !fits(outer, value);
            match inclusion(inner, outer, Objects::AsParsed) {
                Verdict::Yes => {
                    assert_eq!(values.iter().find(|it| refutes(it)).map(Value::to_string), None, "{case}");
                    yes += 1;
                }
                Verdict::No { witness } => {
                    assert!(refutes(&witness), "{witness}: {case}");
                    no += 1;
                }
                Verdict::Unknown { reason } => {
                    // That is the reason where `parse` does not bear out a witness which the solver was sure of.
                    assert!(!reason.contains("past the limits"), "{case}");
                    unknown += 1;
                }
            }
        }
    }
    println!("{yes} yes, {no} no, {unknown} unknown");
    assert!(yes > 5 && no > 5 && unknown * 2 < yes + no);
}

#[test]
fn a_branch_that_names_as_many_keys_as_it_needs_is_closed() {
    let closed =
        as_parsed(&schema("anyOf: [{properties: {a: {}}, minProperties: 1}, {properties: {b: {}}}]"));
    assert!(closed.allows(&value("{a: 1}")) && !closed.allows(&value("{a: 1, z: 1}")));
}
