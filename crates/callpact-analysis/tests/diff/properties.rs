//! Seeded properties: no value refutes a `yes`, and every witness holds.

use callpact::{ParseOptions, Schema, Value, object};
use callpact_analysis::canonical::Fingerprint;
use callpact_analysis::diff::{Diff, Objects, Verdict, as_parsed, inclusion, satisfiable};
use callpact_analysis::sample::{mutations, samples_up_to};
use callpact_testkit::{generate, seeded};
use proptest::prelude::*;

use crate::support::{case_count, oracle, without_formats};

/// Schemas and values that fit them or nearly do.
fn material() -> impl Strategy<Value = (Value, Vec<Value>)> {
    generate::schema_with_values(12)
        .prop_map(|(schema, values)| (schema.into(), values.iter().map(Value::from).collect()))
}

/// Small edits to a schema. Two unrelated schemas seldom include each other; these often do.
fn edits(schema: &Value) -> Vec<Value> {
    let mut edits: Vec<_> =
        mutations(schema).into_iter().filter(|it| it.kind.as_str() == "missing_key").collect();
    for edit in edits.clone() {
        let Some(number) = schema.at(&edit.path).and_then(Value::as_integer::<i64>) else { continue };
        let mut value = schema.clone();
        *value.at_mut(&edit.path).unwrap() = (number + 1).into();
        edits.push(callpact_analysis::sample::Mutation { value, ..edit });
    }
    edits.into_iter().map(|edit| edit.value).filter(|it| Schema::from_json_schema(it).is_ok()).collect()
}

/// The given values, and samples of both schemas with their mutations.
fn probes(schemas: [&Schema; 2], mut values: Vec<Value>) -> Vec<Value> {
    for sample in schemas.into_iter().flat_map(|schema| samples_up_to(schema, 8)) {
        values.extend(mutations(&sample).into_iter().take(10).map(|mutation| mutation.value));
        values.push(sample);
    }
    values
}

fn check_both_ways(texts: [&Value; 2], values: Vec<Value>) -> Result<(), TestCaseError> {
    let schemas = texts.map(without_formats);
    let (values, judges) = (probes(schemas.each_ref(), values), texts.map(oracle));
    for (inner, outer) in [(0, 1), (1, 0)] {
        if inclusion(&schemas[inner], &schemas[outer], Objects::AsParsed).is_yes() {
            let lost = values.iter().find(|it| fits(&schemas[inner], it) && !fits(&schemas[outer], it));
            prop_assert_eq!(lost, None, "as parsed: {} in {}", texts[inner], texts[outer]);
        }
        let refutes = |value: &Value| judges[inner](value) && !judges[outer](value);
        match inclusion(&schemas[inner], &schemas[outer], Objects::Exact) {
            Verdict::Yes => prop_assert_eq!(
                values.iter().find(|it| refutes(it)),
                None,
                "{} in {}",
                texts[inner],
                texts[outer]
            ),
            Verdict::No { witness } => {
                prop_assert!(refutes(&witness), "{witness}: {} in {}", texts[inner], texts[outer])
            }
            Verdict::Unknown { reason } => {
                prop_assert!(!reason.contains("past the limits"), "{} in {}", texts[inner], texts[outer]);
            }
        }
    }
    Ok(())
}

/// Whether `parse` gives the value back as it is.
fn fits(schema: &Schema, value: &Value) -> bool {
    schema.parse_value(value.clone(), &ParseOptions::default()).is_ok_and(|it| it.repairs().is_empty())
}

proptest! {
    #![proptest_config(seeded(case_count(60)))]

    #[test]
    fn no_value_refutes_a_yes_between_unrelated_schemas((one, mut values) in material(), (other, more) in material()) {
        values.extend(more);
        check_both_ways([&one, &other], values)?;
    }

    #[test]
    fn no_value_refutes_a_yes_after_an_edit((old, values) in material(), pick: prop::sample::Index) {
        let edits = edits(&old);
        check_both_ways([&old, if edits.is_empty() { &old } else { pick.get(&edits) }], values)?;
    }

    #[test]
    fn a_schema_that_takes_a_value_is_never_called_empty((text, values) in material()) {
        // Asking for one value at a time reaches rules that a search for any value steps around.
        let schema = without_formats(&text);
        for value in values {
            let only = without_formats(&object! { "const" => value.clone() });
            let verdict = inclusion(&only, &schema, Objects::Exact);
            prop_assert_eq!(verdict.as_str(), if schema.allows(&value) { "yes" } else { "no" }, "{} in {}", value, text);
            prop_assert!(!schema.allows(&value) || satisfiable(&schema, Objects::Exact) != Some(false), "{text}");
        }
    }

    #[test]
    fn as_parsed_takes_what_parse_leaves_alone((text, values) in material()) {
        let schema = without_formats(&text);
        let closed = as_parsed(&schema);
        for value in probes([&schema, &schema], values) {
            if fits(&schema, &value) {
                prop_assert!(closed.allows(&value), "{} in {}", value, text);
            } else if closed.allows(&value) {
                // An object may stay open only where its keys were not worked out, and then nothing is proved.
                let only = without_formats(&object! { "const" => value.clone() });
                prop_assert!(!inclusion(&only, &schema, Objects::AsParsed).is_yes(), "{} in {}", value, text);
            }
        }
    }

    #[test]
    fn the_changes_agree_with_the_verdict((old, _) in material(), pick: prop::sample::Index, exact: bool) {
        let edits = edits(&old);
        let [old, new] = [&old, if edits.is_empty() { &old } else { pick.get(&edits) }].map(without_formats);
        let objects = if exact { Objects::Exact } else { Objects::AsParsed };
        for diff in [Diff::between(&old, &new, objects), Diff::between(&new, &old, objects)] {
            prop_assert_eq!(diff.is_breaking(), diff.changes.iter().any(|change| change.breaking), "{}", diff);
            if Fingerprint::of(&old).shape == Fingerprint::of(&new).shape {
                prop_assert!(!matches!(diff.backward, Verdict::No { .. }), "{diff}");
            }
        }
        prop_assert_eq!(Diff::between(&old, &old, objects).changes, []);
    }

    #[test]
    fn a_fingerprint_ignores_spelling(text in generate::schema(), seed: u64) {
        let respelled = generate::spell(&text, seed).parse().unwrap();
        prop_assert_eq!(Fingerprint::of(&without_formats(&text.into())), Fingerprint::of(&without_formats(&respelled)));
    }
}
