//! The release gate: released versions stay as they are, and every migration is proved.

mod back;
mod example;
mod gaps;
mod lint;
mod lock;
#[cfg(feature = "system")]
pub mod project;
mod report;
mod totality;

use callpact::Path;

use crate::contract::{Contract, Hole};
pub(crate) use back::loss;
pub use lock::{Lock, LockError};
pub use report::{Finding, Level, MigrationReport, Report, Totality, WayBack};
pub(crate) use totality::arrival;

/// Checks `contract`, whose released versions are those in `lock`.
///
/// The contract's host functions are called on sample values.
pub fn check(contract: &Contract, lock: &Lock) -> Report {
    let mut findings = lock.compare(contract);
    findings.extend(lint::findings(contract.analysed()));
    let mut migrations = Vec::new();
    for (older, pair) in contract.versions().windows(2).enumerate() {
        let (totality, found) = way_up(contract, older);
        findings.extend(found);
        let (from, to) = (pair[0].number(), pair[1].number());
        migrations.push(MigrationReport { from, to, totality, back: back::way_back(contract, older) });
    }
    findings.sort_by_key(|finding| finding.level);
    Report { contract: contract.name().to_owned(), migrations, findings }
}

/// The verdict on the way up from the version at position `older`, and what the gate says of it.
pub(crate) fn way_up(contract: &Contract, older: usize) -> (Totality, Vec<Finding>) {
    let holes = contract.holes(older, older + 1);
    if holes.is_empty() {
        let proof = totality::Proof::of(contract, older, older + 1);
        return (proof.totality(), proof.findings(&contract.versions()[older + 1]));
    }
    // The other steps are not judged yet: what reaches them depends on how the holes are filled.
    let finding = |hole: &Hole| {
        let message = format!("`{}` is still to be decided: {}", hole.name, hole.decide);
        Finding::new(Level::Error, "hole", hole.place.clone(), message)
            .with_hint("replace the hole with the steps that you decide on")
    };
    let unproved = holes.iter().map(|hole| hole.name.clone()).collect();
    (Totality::Unknown { unproved }, holes.iter().map(finding).collect())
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
        contract.holes(older, older + 1).is_empty()
            && totality::Proof::of(contract, older + 1, older).totality() == Totality::Total,
    )
}

/// Where a version is in its contract.
pub(crate) fn place_of(version: u32) -> Path {
    ["versions", &version.to_string()].into_iter().collect()
}
