//! Released versions.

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
    assert_eq!(edit("value: unknown", "value: none"), [(Level::Review, "migration_changed")]);
    assert_eq!(edit("support-v2", "support-v3"), [(Level::Review, "prompt_changed")]);
    let reused = contract(&ticket_text().replace("support-v2", "support-v1"));
    assert_eq!(gate::check(&reused, &Lock::default()).findings[0].code, "prompt_reused");
}

#[test]
fn a_version_is_retired_only_by_an_update() {
    let text = ticket_text();
    let (start, end) = (text.find("  2:").unwrap(), text.len());
    let only_first = text.replace(&text[start..end], "").replace("[/customerId]", "[]");
    assert_eq!(findings(&only_first), [(Level::Error, "version_removed")]);
    let mut lock = released();
    assert!(gate::release(&contract(&only_first), &mut lock).passes());
    assert!(gate::check(&contract(&only_first), &lock).findings.is_empty());
    assert_eq!(findings(&text.replace("schemaVersion", "v")), [(Level::Error, "version_key_changed")]);
}

#[test]
fn a_lock_of_the_first_format_still_holds_the_example() {
    let text = callpact_testkit::read(callpact_testkit::repository("examples/callpact.lock"));
    for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
        assert_eq!(gate::check(&ticket(), &text.parse().unwrap()).findings, []);
    }
}

#[test]
fn a_damaged_or_newer_lock_is_refused() {
    assert_eq!(r#"{"format":2}"#.parse::<Lock>(), Err(LockError::Newer(2)));
    let text = released().to_string();
    for damaged in [
        text.replacen('\n', "\n<<<<<<< HEAD\n", 1),
        text.replace("shape", "shap"),
        String::new(),
        "{}".into(),
    ] {
        assert!(matches!(damaged.parse::<Lock>(), Err(LockError::Damaged(_))), "{damaged}");
    }
}
