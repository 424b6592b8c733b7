//! The release gate: released versions stay as they are, and every migration is proved.

mod back;
mod example;
mod gaps;
mod lint;
mod lock;
mod report;
mod totality;

use callpact::Path;

use crate::contract::Contract;
pub use lock::{Lock, LockError};
pub use report::{Finding, Level, MigrationReport, Report, Totality, WayBack};

/// Checks `contract`, whose released versions are those in `lock`.
///
/// The contract's host functions are called on sample values.
pub fn check(contract: &Contract, lock: &Lock) -> Report {
    let mut findings = lock.compare(contract);
    findings.extend(lint::findings(contract));
    let mut migrations = Vec::new();
    for (older, pair) in contract.versions().windows(2).enumerate() {
        let proof = totality::Proof::of(contract, older, older + 1);
        findings.extend(proof.findings(&pair[1]));
        let (from, to) = (pair[0].number(), pair[1].number());
        let (totality, back) = (proof.totality(), back::way_back(contract, older));
        migrations.push(MigrationReport { from, to, totality, back });
    }
    findings.sort_by_key(|finding| finding.level);
    Report { contract: contract.name().to_owned(), migrations, findings }
}

/// [`check`], and if that passes, records the contract as it is now in `lock`.
///
/// This releases its new versions, retires those that it no longer lists, and accepts changes to its
/// safeguards and steps. A released version whose schema has been changed still fails.
pub fn release(contract: &Contract, lock: &mut Lock) -> Report {
    let mut updated = lock.clone();
    updated.update(contract);
    let mut report = check(contract, &updated);
    // An update is also the routine way to release, so all that it accepts is shown once more.
    for finding in lock.compare(contract) {
        if finding.level != Level::Note && !report.findings.contains(&finding) {
            let hint = finding.hint.filter(|_| finding.level == Level::Review);
            report.findings.push(Finding { level: Level::Review, hint, ..finding });
        }
    }
    report.findings.sort_by_key(|finding| finding.level);
    if report.passes() {
        *lock = updated;
    }
    report
}

/// The way back from the version after the one at position `older`, and whether every value is proved to take it.
#[doc(hidden)]
pub fn way_back(contract: &Contract, older: usize) -> (WayBack, bool) {
    (
        back::way_back(contract, older),
        totality::Proof::of(contract, older + 1, older).totality() == Totality::Total,
    )
}

/// Where a version is in its contract.
fn place_of(version: u32) -> Path {
    ["versions", &version.to_string()].into_iter().collect()
}
