//! Every target on generated schemas.

use std::cell::RefCell;

use callpact::wire::{LossKind, Target};
use callpact::{ParseOptions, Schema, Value};
use callpact_analysis::diff::as_parsed;
use callpact_testkit::{generate, seeded};
use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};

use crate::rules;

/// A smaller seed gives no smaller schema.
fn runner(cases: u32) -> TestRunner {
    let cases = if std::env::var_os("CALLPACT_EXHAUSTIVE").is_some() { 30 * cases } else { cases };
    TestRunner::new(Config { max_shrink_iters: 0, ..seeded(cases) })
}

#[test]
fn every_form_passes_verification() {
    let check = |json| {
        let json = Value::from(json);
        let schema = Schema::from_json_schema(&json).unwrap();
        let verifier = crate::verifier(&schema, 12);
        for wire in Target::ALL.map(|target| schema.wire(target)) {
            let faults = verifier.verify(&wire).unwrap().faults;
            prop_assert!(faults.is_empty(), "{}: {}\n{json}\n{}", wire.target(), faults[0], wire.schema());
        }
        Ok(())
    };
    runner(60).run(&generate::schema(), check).unwrap_or_else(|why| panic!("{why}"));
}

#[callpact_testkit::needs(CALLPACT_PROVIDER_RULES)]
#[test]
fn every_form_keeps_the_providers_rules() {
    let cases = RefCell::new(Vec::new());
    let collect = |json| {
        let json = Value::from(json);
        let schema = Schema::from_json_schema(&json).unwrap();
        cases
            .borrow_mut()
            .extend(Target::ALL.map(|target| rules::case(&json.to_string(), &schema.wire(target))));
        Ok(())
    };
    runner(60).run(&generate::schema(), collect).unwrap();
    assert_eq!(rules::violations(cases.into_inner()).first(), None);
}

#[test]
fn parsing_an_encoded_value_gives_it_back_with_no_repair() {
    let check = |(json, values): (_, Vec<_>)| {
        let schema = Schema::from_json_schema(&Value::from(&json)).unwrap();
        let closed = as_parsed(&schema);
        let values: Vec<_> = values.iter().map(Value::from).filter(|value| closed.allows(value)).collect();
        for wire in Target::ALL.map(|target| schema.wire(target)) {
            let narrows = wire.losses().iter().any(|loss| loss.kind == LossKind::Narrowed);
            for value in &values {
                let Ok(encoded) = wire.encode(value).map(|it| it.to_string()) else {
                    prop_assert!(
                        narrows,
                        "{}: no wire form for {value}\n{json}\n{}",
                        wire.target(),
                        wire.schema()
                    );
                    continue;
                };
                let parsed = wire.parse(&encoded, &ParseOptions::default()).map(|it| it.into_parts());
                // These servers may have cut such a number, so refusing it is right too.
                let may_be_cut = matches!(wire.target(), Target::LlamaCpp | Target::Ollama)
                    && encoded.split(|it: char| !it.is_ascii_digit()).any(|digits| digits.len() >= 16);
                if may_be_cut
                    && parsed.as_ref().is_err_and(|it| it.errors()[0].code == callpact::Code::Ambiguous)
                {
                    continue;
                }
                prop_assert_eq!(
                    parsed,
                    Ok((value.clone(), Vec::new())),
                    "{}: {}\n{}",
                    wire.target(),
                    encoded,
                    json
                );
            }
        }
        Ok(())
    };
    runner(120).run(&generate::schema_with_values(12), check).unwrap_or_else(|why| panic!("{why}"));
}
