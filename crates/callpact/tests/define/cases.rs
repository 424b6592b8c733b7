//! `cases/definitions.jsonl`, on the interpreter and then on the compiled program.

use callpact::{Schema, Value, object};

#[test]
fn every_case_passes_on_first_and_later_runs() {
    let lines = callpact_testkit::case_lines("definitions.jsonl");
    assert_eq!(lines.len(), 309);
    for line in lines {
        let case: Value = line.parse().unwrap();
        let expect = &case["expect"];
        let built = Schema::define_document(
            &object! { "def" => case["def"].clone(), "scope" => case["scope"].clone() },
        );
        if expect.get("definitionError").is_some() {
            assert!(built.is_err(), "{line}");
            continue;
        }
        let schema = built.unwrap_or_else(|error| panic!("{line}: {error}"));
        let input = case["input"].to_string();
        for _run in 0..5 {
            match schema.validate(&input) {
                Ok(accepted) => assert_eq!(Some(accepted.value()), expect.get("value"), "{line}"),
                Err(refusal) => {
                    assert_eq!(expect["ok"], false.into(), "{line}: {refusal}");
                    let path = refusal.errors()[0].path.to_json();
                    assert_eq!(expect.get("path").unwrap_or(&path), &path, "{line}: {refusal}");
                }
            }
        }
        assert_eq!(Value::from(schema.allows(&case["input"])), expect["ok"], "{line}");
        if let Some(value) = expect.get("value").filter(|&value| *value == case["input"]) {
            // `parse` may drop undeclared keys, but not when it is told to keep them.
            let keep = callpact::repair::ParseOptions {
                unknown: callpact::repair::Unknown::Keep,
                ..Default::default()
            };
            assert_eq!(
                schema.parse_with(&input, &keep).map(|it| it.into_value()).as_ref(),
                Ok(value),
                "{line}"
            );
        }
    }
}
