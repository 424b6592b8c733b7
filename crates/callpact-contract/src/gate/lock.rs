//! The lock file: the versions that have been released.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use callpact::json::Object;
use callpact::json_schema::Export;
use callpact::{Path, Schema, Value, object};
use callpact_analysis::canonical::Fingerprint;
use callpact_analysis::diff::{Change, Diff, Objects};

use super::{Finding, Level, place_of};
use crate::contract::{Contract, Version};

/// The format that this release writes, and the newest that it reads.
const FORMAT: u32 = 1;

/// The released versions of some contracts. It reads from, and displays as, a lock file's text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    contracts: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Entry {
    version_key: Option<String>,
    versions: BTreeMap<u32, Release>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Release {
    fingerprint: Fingerprint,
    prompt: Option<String>,
    /// The steps as they were written.
    migrate: Value,
    /// Only for saying what has changed: the fingerprint decides whether anything has.
    schema: Value,
}

/// Why a text is no lock file that this release can use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LockError {
    /// It is damaged, perhaps by a merge.
    #[error("not a lock file: {0}")]
    Damaged(String),
    /// A later release wrote it.
    #[error("the lock file has format {0}, and this callpact reads up to {FORMAT}: upgrade callpact")]
    Newer(u64),
}

impl Release {
    fn of(version: &Version) -> Self {
        Self {
            fingerprint: Fingerprint::of(version.schema()),
            prompt: version.prompt().map(str::to_owned),
            migrate: version.migration.as_ref().map_or(Value::Null, |it| it.written.clone()),
            schema: version.schema().to_json_schema(&Export::default()).unwrap_or_default(),
        }
    }

    fn from_json(entry: &Value) -> Option<Self> {
        let text = |key: &str| entry[key].as_str().map(str::to_owned);
        Some(Self {
            fingerprint: Fingerprint { shape: text("shape")?, described: text("described")? },
            prompt: text("prompt"),
            migrate: entry["migrate"].clone(),
            schema: entry["schema"].clone(),
        })
    }

    fn to_json(&self) -> Value {
        object! {
            "shape" => self.fingerprint.shape.clone(),
            "described" => self.fingerprint.described.clone(),
            "prompt" => self.prompt.clone(),
            "migrate" => self.migrate.clone(),
            "schema" => self.schema.clone(),
        }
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

impl Lock {
    /// The name of a lock file.
    pub const FILE_NAME: &str = "callpact.lock";

    /// The names of the contracts that have released versions.
    pub fn contracts(&self) -> impl Iterator<Item = &str> {
        self.contracts.keys().map(String::as_str)
    }

    /// Forgets a contract that is no longer in use.
    pub fn remove(&mut self, name: &str) {
        self.contracts.remove(name);
    }

    /// Records `contract` as it is, but a released version whose shape has changed as it was.
    pub(super) fn update(&mut self, contract: &Contract) {
        let entry = self.contracts.entry(contract.name().to_owned()).or_default();
        entry.version_key = contract.version_key().map(str::to_owned);
        entry.versions.retain(|&number, _| contract.version(number).is_some());
        for version in contract.versions() {
            let now = Release::of(version);
            if entry
                .versions
                .get(&version.number())
                .is_none_or(|it| it.fingerprint.shape == now.fingerprint.shape)
            {
                entry.versions.insert(version.number(), now);
            }
        }
    }

    pub(super) fn compare(&self, contract: &Contract) -> Vec<Finding> {
        let unknown = Entry::default();
        let entry = self.contracts.get(contract.name()).unwrap_or(&unknown);
        let mut findings = Vec::new();
        for (position, version) in contract.versions().iter().enumerate() {
            match entry.versions.get(&version.number()) {
                Some(release) => findings.extend(compare_release(release, version)),
                None => findings.extend(new_version(version, &contract.versions()[..position])),
            }
        }
        for number in entry.versions.keys().filter(|&&number| contract.version(number).is_none()) {
            let message =
                format!("version {number} was released and is gone, so that its values cannot be read");
            let finding =
                Finding::new(Level::Error, "version_removed", Path::root().join("versions"), message);
            findings.push(finding.with_hint("once none is stored, retire it with `callpact check --update`"));
        }
        if let Some(key) = entry.version_key.as_deref().filter(|&key| contract.version_key() != Some(key)) {
            let message = format!("released values hold their version in `{key}`, which is no longer read");
            let finding =
                Finding::new(Level::Error, "version_key_changed", Path::root().join("version_key"), message);
            findings
                .push(finding.with_hint("once none is stored, accept that with `callpact check --update`"));
        }
        findings
    }
}

fn compare_release(release: &Release, version: &Version) -> Vec<Finding> {
    let (now, number) = (Release::of(version), version.number());
    let mut findings = Vec::new();
    let mut review = |code, place, message| findings.push(Finding::new(Level::Review, code, place, message));
    if now.fingerprint.shape != release.fingerprint.shape {
        let message = format!("version {number} is released and has been changed{}", release.changes(&now));
        let finding = Finding::new(Level::Error, "released_changed", place_of(number), message);
        return vec![finding.with_hint("put it back as it was, and make the change in a new version")];
    }
    if now.fingerprint.described != release.fingerprint.described {
        let message = format!("a description in version {number} has changed, and its meaning may have");
        review("description_changed", place_of(number), message + &release.changes(&now));
    }
    if now.prompt != release.prompt {
        let message =
            format!("version {number} was released with the prompt {}", Value::from(release.prompt.clone()));
        review("prompt_changed", place_of(number).join("prompt"), message);
    }
    if now.migrate != release.migrate && version.migration.is_some() {
        let message =
            format!("the steps to version {number} have changed: values migrated earlier took others");
        review("migration_changed", place_of(number).join("migrate"), message);
    }
    findings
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

impl FromStr for Lock {
    type Err = LockError;

    fn from_str(text: &str) -> Result<Self, LockError> {
        let damaged = |why: &str| LockError::Damaged(why.to_owned());
        let file = Value::read(text, callpact::json::MAX_DEPTH).map_err(|error| {
            let line = text.bytes().take(error.offset).filter(|&byte| byte == b'\n').count() + 1;
            damaged(&format!("line {line}: {}", error.kind))
        })?;
        match file["format"].as_integer::<u64>() {
            Some(format) if format > FORMAT.into() => return Err(LockError::Newer(format)),
            Some(1..) => {}
            _ => return Err(damaged("it has no `format`")),
        }
        let entry = |entry: &Value| {
            let release =
                |(number, release): (&str, _)| Some((number.parse().ok()?, Release::from_json(release)?));
            let versions = entry["versions"].as_object()?.iter().map(release).collect::<Option<_>>()?;
            Some(Entry { version_key: entry["version_key"].as_str().map(str::to_owned), versions })
        };
        let named = |(name, value): (&str, _)| {
            Ok((
                name.to_owned(),
                entry(value).ok_or_else(|| damaged(&format!("the entry for `{name}` is damaged")))?,
            ))
        };
        let contracts = file["contracts"].as_object().ok_or_else(|| damaged("it has no `contracts`"))?;
        Ok(Self { contracts: contracts.iter().map(named).collect::<Result<_, _>>()? })
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = |entry: &Entry| {
            let versions =
                entry.versions.iter().map(|(number, release)| (number.to_string(), release.to_json()));
            object! { "version_key" => entry.version_key.clone(), "versions" => versions.collect::<Object>() }
        };
        let contracts: Object = self.contracts.iter().map(|(name, it)| (name.as_str(), entry(it))).collect();
        writeln!(f, "{:#}", object! { "format" => FORMAT, "contracts" => contracts })
    }
}
