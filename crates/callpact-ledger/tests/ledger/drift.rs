//! Drift, and the patches that it proposes.

use callpact::{Schema, Value};
use callpact_ledger::{Call, Drift, DriftOptions, Filter, Ledger, RecordOptions};
use callpact_testkit::{Place, on_both_stores};

use crate::support::*;

fn survey(ledger: &Ledger) -> Drift {
    ledger.drift(None, &Filter::default(), DriftOptions::default(), || {}).unwrap()
}

/// Applies the `add` operations of a JSON Patch.
fn patched(schema: &Schema, patch: &[Value]) -> Value {
    let mut schema = schema.to_json_schema(&Default::default()).unwrap();
    for operation in patch {
        assert_eq!(operation["op"].as_str(), Some("add"));
        let (holder, key) = operation["path"].as_str().unwrap().rsplit_once('/').unwrap();
        let holder = holder.parse::<callpact_contract::contract::Pointer>().unwrap().find(&schema).remove(0);
        schema.at_mut(&holder).unwrap().as_object_mut().unwrap().insert(key, operation["value"].clone());
    }
    schema
}

#[track_caller]
fn assert_clean(schema: &Value, texts: &[String]) {
    let schema = Schema::from_json_schema(schema).unwrap();
    texts.iter().for_each(|text| assert_eq!(schema.parse(text).unwrap().repairs(), [], "{text}"));
}

#[test]
fn a_key_that_models_keep_adding_gets_a_patch_that_ends_the_repairs() {
    // The key's value is stored, masked, or the cause of a refusal.
    for edits in [&[OPEN][..], &[], &[("write: 1", "write: 1\ndestructive: true")]] {
        on_both_stores(|place| {
            let contract = ticket(edits);
            let (ledger, recorder) = open(place, &contract);
            let texts: Vec<_> =
                (0..12)
                    .map(|n| {
                        if n % 3 > 0 { LOW.replace('}', &format!(r#","note":"n{n}"}}"#)) } else { LOW.into() }
                    })
                    .collect();
            let calls = texts.iter().enumerate().map(|(n, text)| Call {
                model: Some(format!("m{}", n / 9)),
                ..call(&n.to_string(), 1, text)
            });
            record_all(&recorder, calls.chain([call("once", 1, &LOW.replace('}', r#","mood":1}"#))]));

            let drift =
                ledger.drift(Some(&contract), &Filter::default(), DriftOptions::default(), || {}).unwrap();
            assert_eq!(drift, survey(&ledger));
            let top = &drift.patterns[0];
            assert_eq!((top.source.model.as_deref(), top.path.as_str(), top.calls), (Some("m0"), "/note", 6));
            assert_eq!(top.refusal, contract.destructive());
            assert_eq!(
                drift.traffic.iter().map(|it| (it.calls, it.repaired + it.refused)).collect::<Vec<_>>(),
                [(1, 1), (9, 6), (3, 2)]
            );

            let [proposal] = &drift.proposals[..] else { panic!("{:?}", drift.proposals) };
            assert_eq!(
                drift.to_json()["proposals"][0]["keys"],
                json(r#"[{"key":"note","path":"/note","calls":8,"type":"string"}]"#)
            );
            assert_eq!(patched(contract.version(1).unwrap().schema(), &proposal.patch), proposal.schema);
            assert_clean(&proposal.schema, &texts);
        });
    }
}

fn tool_drift(schema: &Schema, texts: &[String]) -> Drift {
    let place = Place::sqlite();
    let ledger = Ledger::open(&place.location).unwrap();
    let tool = ledger.tool_recorder("t", schema, &[], &RecordOptions::default()).unwrap();
    texts.iter().enumerate().for_each(|(n, text)| _ = tool.record(Call::new(n.to_string(), text)).unwrap());
    survey(&ledger)
}

#[test]
fn a_nested_key_is_adopted_where_it_is_declared_with_a_type_for_all_its_values() {
    let schema = r##"{"$ref":"#/$defs/node","$defs":{"node":{"type":"object","additionalProperties":false,"required":["id"],
        "properties":{"id":{"type":"integer"},"children":{"type":"array","items":{"$ref":"#/$defs/node"}}}}}}"##;
    let schema = Schema::from_json_schema(&json(schema)).unwrap();
    for (values, definition) in [
        (["1", "2", "3"], "number.integer"),
        (["1", "2.5", "null"], "null | number"),
        (["[]", r#"["a"]"#, "[]"], "string[]"),
        (["[1]", r#"["a",1]"#, r#"{"a":1}"#], "object | unknown[]"),
    ] {
        let texts = [
            r#"{"id":1,"weight":X}"#,
            r#"{"id":1,"children":[{"id":2,"weight":X}]}"#,
            r#"{"id":1,"children":[{"id":2},{"id":3,"weight":X}]}"#,
        ];
        let texts: Vec<_> = texts.iter().zip(values).map(|(text, value)| text.replace('X', value)).collect();
        let proposal = tool_drift(&schema, &texts).proposals.remove(0);
        assert_eq!((proposal.keys[0].calls, proposal.keys[0].definition.as_str()), (3, definition));
        assert_clean(&patched(&schema, &proposal.patch), &texts);
    }
}

#[test]
fn a_misspelling_of_a_declared_key_is_not_adopted() {
    let schema = Schema::define(&json(r#"{"path":"string","dry_run?":"boolean"}"#)).unwrap();
    let drift = tool_drift(&schema, &vec![r#"{"path":"a","dry_rnu":true}"#.into(); 5]);
    assert_eq!((drift.patterns[0].calls, drift.proposals), (5, vec![]));
}
