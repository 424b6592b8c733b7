//! Every property, on its starting inputs and on the inputs that once broke one.

use callpact::Value;
use callpact_fuzz::{DamageOutcome, PROPERTIES, damage_outcomes, seeds};
use callpact_testkit::{read, repository, seeded};
use proptest::prelude::Rng;
use proptest::test_runner::TestRunner;

fn assert_all_hold(inputs: impl Fn(&str) -> Vec<String>) {
    let mut broken = Vec::new();
    for (name, check) in PROPERTIES {
        let fails = |input: &String| std::panic::catch_unwind(|| check(input.as_bytes())).is_err();
        broken.extend(inputs(name).into_iter().filter(fails).map(|input| format!("{name}: {input:?}")));
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_properties_hold_on_their_seeds() {
    assert_all_hold(seeds);
}

#[test]
fn past_findings_stay_fixed() {
    let findings: Vec<Value> =
        read(repository("fuzz/findings.jsonl")).lines().map(|it| it.parse().unwrap()).collect();
    assert!(findings.iter().all(|it| PROPERTIES.iter().any(|(name, _)| it["target"].as_str() == Some(name))));
    assert_all_hold(|name| {
        let own = findings.iter().filter(|finding| finding["target"].as_str() == Some(name));
        own.map(|finding| finding["input"].as_str().unwrap().to_owned()).collect()
    });
}

#[test]
fn a_damaged_call_is_restored_or_refused() {
    const CALLS: usize = 10_000;
    let mut runner = TestRunner::new(seeded(1));
    let (mut wrong, mut restored, mut undetectable) = (Vec::new(), [0; 4], [0; 4]);
    for _ in 0..CALLS {
        let mut choices = [0; 96];
        runner.rng().fill_bytes(&mut choices);
        for (level, outcome) in damage_outcomes(&choices).into_iter().enumerate() {
            match outcome {
                DamageOutcome::Restored => restored[level] += 1,
                DamageOutcome::Undetectable => undetectable[level] += 1,
                DamageOutcome::Wrong(case) => wrong.push(case),
                DamageOutcome::Refused => {}
            }
        }
    }
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong[..wrong.len().min(20)].join("\n"));
    // Refusing everything would satisfy the property, and so would leaving everything out.
    assert!(restored.iter().all(|&count| count > CALLS / 20), "only {restored:?} are restored");
    assert!(undetectable.iter().all(|&count| count < CALLS / 25), "{undetectable:?} are left out");
}
