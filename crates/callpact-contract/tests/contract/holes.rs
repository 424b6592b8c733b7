//! Marked holes.

use callpact_contract::contract::{Contract, FailureKind, MASK};
use callpact_contract::gate::{self, Level, Lock};

use crate::support::{assert_has, contract, json, moved, two};

const SAME: &str = "{a?: string}";

#[test]
fn a_hole_fails_the_gate_whatever_is_accepted() {
    let hole = "hole: {at: /a, decide: what it means, candidates: [drop: {at: /a}]}";
    for text in [
        two(SAME, SAME, hole),
        two(SAME, SAME, "hole: what it means"),
        two(SAME, SAME, "hole: {at: /a, decide: what it means, otherwise: review}"),
        two(SAME, SAME, hole) + "    accept: [hole /a, result]\n    otherwise: review\n",
    ] {
        let mut lock = Lock::default();
        let report = gate::release(&contract(&text), &mut lock);
        let errors: Vec<_> = report.findings.iter().filter(|it| it.level == Level::Error).collect();
        assert_eq!(errors.iter().map(|it| it.code).collect::<Vec<_>>(), ["hole"], "{text}");
        assert_has(&errors[0].message, "what it means");
        assert_eq!(errors[0].path.to_pointer(), "/versions/2/migrate/0");
        assert_eq!(report.migrations[0].totality.as_str(), "unknown");
        assert_eq!(report.migrations[0].back.as_str(), "one-way");
        assert_eq!(lock, Lock::default());
    }
}

#[test]
fn no_value_passes_a_hole() {
    let text = two(SAME, SAME, "hole: {at: /a, decide: later, when: {b: 1}}");
    for text in [text.clone(), text + "    back: []\n"] {
        let contract = contract(&format!("{text}  3: {{def: {SAME}}}\n"));
        for value in [json("{}"), json(r#"{"a":"x"}"#), MASK.into()] {
            for (from, to) in [(1, 2), (1, 3), (2, 1), (3, 1)] {
                let failure = contract.migrate_masked(value.clone(), Some(from), to).unwrap_err();
                assert_eq!((failure.kind, failure.step.as_deref()), (FailureKind::Step, Some("hole /a")));
            }
        }
        assert_has(&moved(&contract, "{}", 1, 2), "until the contract's hole is filled");
        assert!(contract.judge(json("{}"), Some(1)).is_err());
        assert_eq!(moved(&contract, "{}", 1, 1), "{}");
        assert_eq!(moved(&contract, "{}", 2, 3), "{}");
    }
}

#[test]
fn what_may_become_sensitive_is_masked_while_it_is_undecided() {
    let text = two("{ssn: string, a: string}", "{taxId: string, a: string}", "hole: {at: /ssn, decide: x}");
    let sensitive = |path: &str| {
        let contract = contract(&format!("{text}sensitive: [{path}]\n"));
        contract.sensitive(1).iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert!(sensitive("/taxId").contains(&"/ssn".to_owned()));
    assert_eq!(sensitive("/ssn"), ["/ssn"]);
    assert_eq!(sensitive("/a"), ["/a"]);
}

#[test]
fn a_misplaced_hole_is_a_mistake() {
    let mistake = |text: String| Contract::from_text(&text).unwrap_err().to_string();
    assert_has(&mistake(two(SAME, SAME, "") + "    back: [hole: x]\n"), "a hole goes in `migrate`");
    assert_has(&mistake(two(SAME, SAME, "hole: {at: /a}")), "needs `decide`");
    assert_has(&mistake(two(SAME, SAME, "{hole: x, drop: {at: /a}}")), "unknown key `drop`");
}
