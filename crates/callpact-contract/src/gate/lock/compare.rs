//! How a contract differs from what was released.
//!
//! Whatever takes a safeguard away, or gives stored values another meaning, is an error until someone
//! accepts it by updating the lock file, where a reviewer sees it.

use callpact::json::Object;
use callpact::{Path, Schema, Value};
use callpact_analysis::diff::{Change, Diff, Objects};

use super::{Lock, LockedContract, Release, Safeguards};
use crate::contract::{Contract, Part, Pointer, Version};
use crate::gate::{Finding, Level, place_of};

const ACCEPT: &str = "if that is meant, accept it with `callpact check --update`";

impl Lock {
    pub(in crate::gate) fn compare(&self, contract: &Contract) -> Vec<Finding> {
        let unreleased = LockedContract::default();
        let locked = self.contracts.get(contract.name()).unwrap_or(&unreleased);
        let mut findings = Vec::new();
        for (position, version) in contract.versions().iter().enumerate() {
            match locked.versions.get(&version.number()) {
                Some(release) => findings.extend(release.compare(&Release::of(contract, version), version)),
                None => findings.extend(new_version(version, &contract.versions()[..position])),
            }
        }
        findings.extend(locked.inserted_versions(contract));
        for number in locked.versions.keys().filter(|&&number| contract.version(number).is_none()) {
            let message =
                format!("version {number} was released and is gone, so that its values cannot be read");
            let hint = "once none is stored, retire it with `callpact check --update`";
            findings.push(error("version_removed", &["versions"], message).with_hint(hint));
        }
        if let Some(key) = locked.version_key.as_deref().filter(|&key| contract.version_key() != Some(key)) {
            let message = format!("released values hold their version in `{key}`, which is no longer read");
            let hint = "once none is stored, accept that with `callpact check --update`";
            findings.push(error("version_key_changed", &["version_key"], message).with_hint(hint));
        }
        findings.extend(locked.exposed_paths(contract));
        let now = Safeguards::of(contract);
        if let Some(released) = &locked.safeguards {
            findings.extend(released.compare(&now));
        }
        if !locked.versions.is_empty() && !locked.records(contract, &now) {
            let message =
                "the lock file lacks some of the contract's safeguards, so that losing them would pass";
            let note = Finding::new(Level::Note, "unrecorded", Path::root().join("contract"), message.into());
            findings.push(note.with_hint("record them with `callpact check --update`"));
        }
        findings
    }
}

impl LockedContract {
    /// A new version between two released ones changes the way from one to the other, though no step is edited.
    fn inserted_versions(&self, contract: &Contract) -> Vec<Finding> {
        let finding = |number: u32| {
            let (older, _) = self.versions.range(..number).next_back()?;
            let (newer, _) = self.versions.range(number..).next().filter(|(it, _)| **it != number)?;
            let message = format!(
                "version {number} is new between the released versions {older} and {newer}: \
                 values migrated earlier did not take its steps"
            );
            Some(Finding::new(Level::Error, "migration_changed", place_of(number), message).with_hint(ACCEPT))
        };
        contract.versions().iter().map(Version::number).filter_map(finding).collect()
    }

    /// One finding for each path that is no longer masked, with the versions that had it.
    fn exposed_paths(&self, contract: &Contract) -> Vec<Finding> {
        let mut exposed: Vec<(&Pointer, Vec<String>)> = Vec::new();
        for (&number, release) in
            self.versions.iter().filter(|(number, _)| contract.version(**number).is_some())
        {
            for path in release.sensitive.iter().filter(|path| !is_covered(path, contract.sensitive(number)))
            {
                match exposed.iter_mut().find(|(known, _)| *known == path) {
                    Some((_, versions)) => versions.push(number.to_string()),
                    None => exposed.push((path, vec![number.to_string()])),
                }
            }
        }
        let finding = |(path, versions): (&Pointer, Vec<String>)| {
            let (place, versions) = (path.shown(), versions.join(", "));
            let message =
                format!("{place} was released as sensitive in version {versions}, and is no longer masked");
            error("sensitive_removed", &["sensitive"], message)
        };
        exposed.into_iter().map(finding).collect()
    }

    /// Whether it has each safeguard of `contract`, whose rules are `now`, in its released versions.
    fn records(&self, contract: &Contract, now: &Safeguards) -> bool {
        let none = Safeguards::default();
        let known = self.safeguards.as_ref().unwrap_or(&none);
        let has_all = |known: &Object, now: &Object| now.keys().all(|name| known.contains_key(name));
        (known.destructive || !now.destructive)
            && has_all(&known.invariants, &now.invariants)
            && has_all(&known.decisions, &now.decisions)
            && self.versions.iter().all(|(&number, release)| {
                contract.sensitive(number).iter().all(|path| is_covered(path, &release.sensitive))
            })
    }
}

/// Whether one of `masked` names every place that `path` does, or a place around it.
fn is_covered(path: &Pointer, masked: &[Pointer]) -> bool {
    masked.iter().any(|outer| {
        outer.len() <= path.len() && outer.iter().zip(path.iter()).all(|(a, b)| a == b || *a == Part::Every)
    })
}

impl Safeguards {
    fn compare(&self, now: &Self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.destructive && !now.destructive {
            let message =
                "the contract was released as destructive, and `parse` now repairs more of its calls";
            findings.push(error("destructive_removed", &["destructive"], message.into()));
        }
        let kinds = [
            ("invariant", "invariants", &self.invariants, &now.invariants),
            ("decision", "decisions", &self.decisions, &now.decisions),
        ];
        for (kind, key, released, now) in kinds {
            for (name, was) in released.iter() {
                match now.get(name) {
                    Some(is) if is == was => {}
                    Some(_) => {
                        let message = format!("{kind} `{name}` has changed: it was released as {was}");
                        findings.push(error("rule_changed", &[key, name], message));
                    }
                    None => findings.push(error(
                        "rule_removed",
                        &[key],
                        format!("{kind} `{name}` was released and is gone"),
                    )),
                }
            }
        }
        findings
    }
}

impl Release {
    fn compare(&self, now: &Self, version: &Version) -> Vec<Finding> {
        let (number, place) = (version.number(), place_of(version.number()));
        if now.fingerprint.shape != self.fingerprint.shape {
            let message = format!("version {number} is released and has been changed{}", self.changes(now));
            let finding = Finding::new(Level::Error, "released_changed", place, message);
            return vec![finding.with_hint("put it back as it was, and make the change in a new version")];
        }
        let mut findings = Vec::new();
        if now.fingerprint.described != self.fingerprint.described {
            let message = format!("a description in version {number} has changed, and its meaning may have");
            findings.push(Finding::new(
                Level::Review,
                "description_changed",
                place.clone(),
                message + &self.changes(now),
            ));
        }
        if now.validators != self.validators {
            let message = format!(
                "the validators of version {number} have changed, so that values may now be refused or altered"
            );
            findings.push(
                Finding::new(Level::Error, "validators_changed", place.clone(), message).with_hint(ACCEPT),
            );
        }
        if now.prompt != self.prompt {
            let message =
                format!("version {number} was released with the prompt {}", Value::from(self.prompt.clone()));
            findings.push(Finding::new(Level::Review, "prompt_changed", place.join("prompt"), message));
        }
        let routes = [
            ("migrate", "to", Some(&self.migrate), Some(&now.migrate)),
            ("back", "back from", self.back.as_ref(), now.back.as_ref()),
        ];
        for (key, way, was, is) in routes {
            // The steps of the oldest version go when the one before it is retired.
            if was.is_some() && was != is && version.migration.is_some() {
                let message = format!(
                    "the steps {way} version {number} have changed: values migrated earlier took others"
                );
                findings.push(
                    Finding::new(Level::Error, "migration_changed", place.join(key), message)
                        .with_hint(ACCEPT),
                );
            }
        }
        findings
    }

    /// The changes from this to `now`, as the end of a sentence.
    fn changes(&self, now: &Self) -> String {
        let [Ok(old), Ok(new)] = [self, now].map(|it| Schema::from_json_schema(&it.schema)) else {
            return String::new();
        };
        let changes = Diff::between(&old, &new, Objects::AsParsed).changes;
        let place =
            |it: &Change| if it.path.is_empty() { String::new() } else { format!("at {}, ", it.path) };
        let words: Vec<_> = changes.iter().map(|change| place(change) + &change.message).collect();
        if words.is_empty() { String::new() } else { format!(": {}", words.join("; ")) }
    }
}

/// An error at the place that `keys` lead to, which an update of the lock file accepts.
fn error(code: &'static str, keys: &[&str], message: String) -> Finding {
    Finding::new(Level::Error, code, keys.iter().copied().collect(), message).with_hint(ACCEPT)
}

fn new_version(version: &Version, earlier: &[Version]) -> Vec<Finding> {
    let number = version.number();
    let note = Finding::new(
        Level::Note,
        "unreleased",
        place_of(number),
        format!("version {number} is not released"),
    );
    let mut findings = vec![note.with_hint("release it with `callpact check --update`")];
    if let Some(label) = version.prompt()
        && let Some(other) = earlier.iter().rfind(|other| other.prompt() == Some(label))
    {
        let message = format!("version {number} has the prompt `{label}` of version {}", other.number());
        let finding = Finding::new(Level::Review, "prompt_reused", place_of(number).join("prompt"), message);
        findings.push(finding.with_hint("make sure that the prompt asks for the new shape"));
    }
    findings
}
