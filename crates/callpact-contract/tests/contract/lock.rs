//! Released versions.

use callpact_contract::contract::Contract;
use callpact_contract::gate::{self, Level, Lock, LockError};

use crate::support::{assert_has, contract, ticket, ticket_text};

fn released() -> Lock {
    let mut lock = Lock::default();
    assert!(gate::release(&ticket(), &mut lock).passes());
    lock.to_string().parse().unwrap()
}

fn findings(text: &str) -> Vec<(Level, &'static str)> {
    gate::check(&contract(text), &released()).findings.iter().map(|it| (it.level, it.code)).collect()
}

#[test]
fn a_released_version_cannot_change_even_by_an_update() {
    for (from, to) in [
        ("{title: string, priority: \"'", "{title: 'string > 0', priority: \"'"),
        ("'medium' | 'high'", "'medium'"),
        ("customerId: string,", "customerId: string, tag?: string,"),
        ("customerId: string,", "customerId: \"string = 'x'\","),
    ] {
        let (edited, mut lock) = (contract(&ticket_text().replace(from, to)), released());
        assert_eq!(gate::check(&edited, &lock).findings[0].code, "released_changed", "{to}");
        assert!(!gate::release(&edited, &mut lock).passes());
        assert_eq!(lock, released());
    }
    let edited = contract(&ticket_text().replace("customerId: string,", "customerId: string, tag?: string,"));
    assert_has(&gate::check(&edited, &released()).findings[0].message, "tag");
}

#[test]
fn another_spelling_of_the_same_version_is_no_change() {
    assert_eq!(findings(&ticket_text()), []);
    assert_eq!(findings(&ticket_text().replace("'low' | 'medium' | 'high'", "'high'|'low'|'medium'")), []);
}

#[test]
fn what_may_change_the_meaning_is_shown_for_review() {
    let edit = |from, to| findings(&ticket_text().replace(from, to));
    assert_eq!(
        edit("customerId: string,", "customerId: [string, '@', the account],"),
        [(Level::Review, "description_changed")]
    );
    assert_eq!(edit("support-v2", "support-v3"), [(Level::Review, "prompt_changed")]);
    let reused = contract(&ticket_text().replace("support-v2", "support-v1"));
    assert_eq!(gate::check(&reused, &Lock::default()).findings[0].code, "prompt_reused");
}

#[test]
fn a_version_is_retired_only_by_an_update() {
    let text = ticket_text();
    let (start, end) = (text.find("  2:").unwrap(), text.len());
    let only_first = text.replace(&text[start..end], "").replace("[/customerId]", "[]");
    assert_eq!(findings(&only_first)[0], (Level::Error, "version_removed"));
    let mut lock = released();
    assert!(gate::release(&contract(&only_first), &mut lock).passes());
    assert!(gate::check(&contract(&only_first), &lock).findings.is_empty());
    assert_eq!(findings(&text.replace("schemaVersion", "v")), [(Level::Error, "version_key_changed")]);
}

#[test]
fn a_lost_safeguard_or_a_changed_step_fails_until_it_is_accepted() {
    let original = ticket_text().replace("destructive: false", "destructive: true");
    let mut lock = Lock::default();
    assert!(gate::release(&contract(&original), &mut lock).passes());
    let lock: Lock = lock.to_string().parse().unwrap();
    for (from, to, code) in [
        ("sensitive: [/customerId]", "", "sensitive_removed"),
        ("destructive: true", "destructive: false", "destructive_removed"),
        ("destructive: true", "", "destructive_removed"),
        ("  urgent-has-action:", "  # urgent-has-action:", "rule_removed"),
        ("  queue:", "  # queue:", "rule_removed"),
        ("size(self.actions) > 0", "size(self.actions) >= 0", "rule_changed"),
        ("'urgent' : 'normal'", "'normal' : 'urgent'", "rule_changed"),
        ("[low, 1], [medium, 2]", "[low, 2], [medium, 1]", "migration_changed"),
        (
            "    prompt: support-v2",
            "    prompt: support-v2\n    back: [drop: {at: /customerId}]",
            "migration_changed",
        ),
    ] {
        let (edited, mut lock) = (contract(&original.replace(from, to)), lock.clone());
        let levels =
            |report: gate::Report| report.findings.iter().map(|it| (it.level, it.code)).collect::<Vec<_>>();
        assert_eq!(levels(gate::check(&edited, &lock)), [(Level::Error, code)], "{from}");
        assert_eq!(levels(gate::release(&edited, &mut lock)), [(Level::Review, code)], "{from}");
        assert_eq!(levels(gate::check(&edited, &lock)), [], "{from}");
    }
}

#[test]
fn a_sensitive_path_is_followed_through_a_later_version() {
    let first = "contract: c\nsensitive: [PATHS]\nversions:\n  1: {def: {ssn: string, n: string}}\n";
    let mut lock = Lock::default();
    assert!(gate::release(&contract(&first.replace("PATHS", "/ssn")), &mut lock).passes());
    let moved = "  2: {def: {who: {ssn: string}, n: string}, migrate: [move: {from: /ssn, to: /who/ssn}]}";
    let dropped = "  2: {def: {n: string}, migrate: [drop: {at: /ssn}]}";
    for (second, paths, passes) in [
        (moved, "/who/ssn", true),
        (moved, "/who", true),
        (moved, "/n", false),
        (dropped, "/ssn", true),
        (dropped, "", false),
        ("", "/*", true),
    ] {
        let report = gate::check(&contract(&(first.replace("PATHS", paths) + second)), &lock);
        assert_eq!(report.passes(), passes, "{second} with {paths}: {}", report.to_json());
    }
}

#[test]
fn a_mark_in_the_schema_is_a_safeguard_too() {
    let marked =
        "{contract: c, versions: {1: {schema: {properties: {key: {type: string, writeOnly: true}}}}}}";
    let mut lock = Lock::default();
    assert!(gate::release(&contract(marked), &mut lock).passes());
    let report = gate::check(&contract(&marked.replace("true", "false")), &lock);
    assert_eq!(report.findings[0].code, "sensitive_removed");
}

#[test]
fn a_new_safeguard_passes_and_asks_to_be_recorded() {
    for (from, to) in [
        ("[/customerId]", "[/customerId, /title]"),
        ("destructive: false", "destructive: true"),
        ("  queue:", "  other: self.title\n  queue:"),
    ] {
        assert_eq!(findings(&ticket_text().replace(from, to)), [(Level::Note, "unrecorded")], "{to}");
    }
}

#[test]
fn the_example_has_its_lock() {
    let text = callpact_testkit::read(callpact_testkit::repository("examples/callpact.lock"));
    for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
        assert_eq!(gate::check(&ticket(), &text.parse().unwrap()).findings, []);
    }
}

/// The files in `format-1` were released by callpact 0.1.0, and must never be written again.
#[test]
fn a_lock_of_the_first_format_holds_its_contracts() {
    let folder = callpact_testkit::repository("crates/callpact-contract/tests/contract/format-1");
    let text = callpact_testkit::read(folder.join("callpact.lock"));
    let old: Lock = text.parse().unwrap();
    assert_eq!(old.contracts().count(), 5);
    let mut upgraded = old.clone();
    for name in old.contracts() {
        let contract = Contract::open(folder.join(format!("{name}.yaml"))).unwrap();
        // The other contracts are carried into the new format before they are recorded in it.
        for lock in [&old, &upgraded.to_string().parse().unwrap()] {
            let report = gate::check(&contract, lock);
            assert!(report.findings.iter().all(|it| it.level == Level::Note), "{}", report.to_json());
            assert!(report.findings.iter().all(|it| it.code != "unreleased"), "{}", report.to_json());
        }
        assert!(gate::release(&contract, &mut upgraded).passes());
        assert!(gate::check(&contract, &upgraded).findings.iter().all(|it| it.code != "unrecorded"));
    }
    let scaled = callpact_testkit::read(folder.join("payment.yaml")).replace("scale: 2", "scale: 3");
    assert_eq!(gate::check(&contract(&scaled), &old).findings[0].code, "migration_changed");
}

#[test]
fn a_damaged_or_newer_lock_is_refused() {
    assert_eq!(r#"{"format":3}"#.parse::<Lock>(), Err(LockError::Newer(3)));
    let text = released().to_string();
    for damaged in [
        text.replacen('\n', "\n<<<<<<< HEAD\n", 1),
        text.replace("shape", "shap"),
        text.replace("invariants", "invariant"),
        text.replace("\"/customerId\"", "\"customerId\""),
        String::new(),
        "{}".into(),
    ] {
        assert!(matches!(damaged.parse::<Lock>(), Err(LockError::Damaged(_))), "{damaged}");
    }
}

#[test]
fn a_version_put_between_released_ones_fails_until_it_is_accepted() {
    let with = |more: &str| {
        contract(&format!("{{contract: c, versions: {{1: {{def: number}}, 3: {{def: number}}, {more}}}}}"))
    };
    let scaled = "{def: number, migrate: [convert: {at: '', to: number, scale: 2}]}";
    let mut lock = Lock::default();
    assert!(gate::release(&with(""), &mut lock).passes());
    assert!(gate::check(&with(&format!("4: {scaled}")), &lock).passes());
    let inserted = with(&format!("2: {scaled}"));
    let report = gate::check(&inserted, &lock);
    assert_eq!((report.passes(), report.findings[0].code), (false, "migration_changed"));
    assert!(gate::release(&inserted, &mut lock).passes());
    assert!(gate::check(&inserted, &lock).passes());
}
