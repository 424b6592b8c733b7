//! Every property, on its starting inputs and on the inputs that once broke one.

use callpact::Value;
use callpact_fuzz::{PROPERTIES, seeds};
use callpact_testkit::{read, repository};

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
