//! The case files, and real outputs.

use callpact::ParseOptions;
use callpact_testkit::{case_lines, public_data, read};

use crate::support::{assert_settled, codes, import, json, options};

/// Enough runs to meet both the interpreter and the compiled program.
const RUNS: usize = 5;

fn run_cases(file: &str) {
    let mut failures = Vec::new();
    for case in case_lines(file).iter().map(|line| json(line)) {
        let (schema, options) = (import(&case["schema"]), options(&case["options"]));
        let (id, input, expect) =
            (case["id"].as_str().unwrap(), case["input"].as_str().unwrap(), &case["expect"]);
        let wire = case["options"]["for"].as_str().map(|target| schema.wire(target.parse().unwrap()));
        for run in 0..RUNS {
            let outcome = match &wire {
                Some(wire) => wire.parse(input, &options),
                None => schema.parse_with(input, &options),
            };
            let is_right = match (&outcome, expect.get("value")) {
                (Ok(accepted), Some(value)) => {
                    let untouched = input.parse().as_ref() == Ok(value) && !input.starts_with('\u{feff}');
                    accepted.value() == value
                        && (untouched || wire.is_some() || !accepted.repairs().is_empty())
                        && (case["clean"].is_null() || accepted.repairs().is_empty())
                }
                (Err(_), None) => {
                    case["kind"].as_str() != Some("truncated") || codes(&outcome) == ["truncated"]
                }
                _ => false,
            };
            if !is_right || expect.get("codes").is_some_and(|wanted| *wanted != codes(&outcome).into()) {
                let got = outcome.map_or_else(|refusal| refusal.to_json(), |accepted| accepted.to_json());
                failures.push(format!("{id}, run {run}: {input}\n  wanted {expect}\n  got {got}"));
                break;
            }
            if let (Ok(accepted), true) = (outcome, case["pooled"].is_null()) {
                assert_settled(&schema, accepted.value(), &options, id);
            }
        }
    }
    assert!(failures.is_empty(), "{} cases fail:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn every_case_passes() {
    run_cases("parsing.jsonl");
}

#[test]
fn every_rule_gives_its_codes() {
    run_cases("parsing-rules.jsonl");
}

#[test]
fn no_value_is_guessed() {
    run_cases("guesses.jsonl");
}

#[test]
fn text_that_may_say_more_than_the_value_is_refused() {
    run_cases("parsing-text.jsonl");
}

/// The number of accepted outputs. Each must be settled, and each refusal must give short feedback.
fn accepted_of(lines: impl Iterator<Item = impl AsRef<str>>) -> usize {
    let mut accepted = 0;
    for record in lines.map(|line| json(line.as_ref())) {
        let (schema, id) = (import(&record["schema"]), record["id"].as_str().unwrap());
        let options =
            ParseOptions { stop: record["finish"].as_str().map(String::from), ..Default::default() };
        match schema.parse_with(record["text"].as_str().unwrap(), &options) {
            Ok(call) => {
                assert_ne!(options.stop.as_deref(), Some("length"), "{id}");
                assert_settled(&schema, call.value(), &options, id);
                accepted += 1;
            }
            Err(refusal) => {
                assert!(refusal.feedback().len() < 2000, "{id}: {}", refusal.feedback())
            }
        }
    }
    accepted
}

#[test]
fn a_small_model_is_refused_or_settled() {
    assert_eq!(accepted_of(case_lines("small-model-outputs.jsonl").iter()), 67);
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn most_real_outputs_are_accepted() {
    let path = public_data("real/calls/raw-outputs.jsonl");
    let accepted = accepted_of(read(path).lines());
    assert!(accepted >= 735, "only {accepted} are accepted");
}
