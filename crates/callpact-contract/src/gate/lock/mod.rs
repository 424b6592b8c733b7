//! The lock file: the versions that have been released, and the safeguards that they were released with.
//!
//! Format 1 has no safeguards and no `back`. What it lacks is unknown, and so is not compared.

mod compare;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use callpact::json::Object;
use callpact::json_schema::Export;
use callpact::{Value, object};
use callpact_analysis::canonical::Fingerprint;

use crate::contract::{Contract, Pointer, Rule, Version};

/// The format that this release writes, and the newest that it reads.
const FORMAT: u32 = 2;

/// The released versions of some contracts. It reads from, and displays as, a lock file's text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    contracts: BTreeMap<String, LockedContract>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct LockedContract {
    /// Whether it has no file, so that no search of a folder can find it.
    in_code: bool,
    version_key: Option<String>,
    safeguards: Option<Safeguards>,
    versions: BTreeMap<u32, Release>,
}

/// What a contract demands of all its versions. Each rule is kept as it is written, by its name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Safeguards {
    destructive: bool,
    invariants: Object,
    decisions: Object,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Release {
    fingerprint: Fingerprint,
    /// A digest of the program's validators and their places, if it has any.
    validators: Option<String>,
    prompt: Option<String>,
    /// In the version's own paths, so that a later version may move a sensitive key.
    sensitive: Vec<Pointer>,
    /// The steps from the version before, as they were written.
    migrate: Value,
    /// The steps to the version before, as they were written.
    back: Option<Value>,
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

impl Lock {
    /// The name of a lock file.
    pub const FILE_NAME: &str = "callpact.lock";

    /// The names of the contracts that have released versions.
    pub fn contracts(&self) -> impl Iterator<Item = &str> {
        self.contracts.keys().map(String::as_str)
    }

    /// Those of [`contracts`](Self::contracts) that were released from a file.
    pub fn contracts_in_files(&self) -> impl Iterator<Item = &str> {
        self.contracts.iter().filter(|(_, locked)| !locked.in_code).map(|(name, _)| name.as_str())
    }

    /// Notes that a released contract is written in a program's code, and has no file.
    pub fn note_in_code(&mut self, name: &str, in_code: bool) {
        if let Some(locked) = self.contracts.get_mut(name) {
            locked.in_code = in_code;
        }
    }

    /// Forgets a contract that is no longer in use.
    pub fn remove(&mut self, name: &str) {
        self.contracts.remove(name);
    }

    /// Records `contract` as it is, except that a released version whose shape has changed stays as it was.
    pub(super) fn update(&mut self, contract: &Contract) {
        let locked = self.contracts.entry(contract.name().to_owned()).or_default();
        locked.version_key = contract.version_key().map(str::to_owned);
        locked.safeguards = Some(Safeguards::of(contract));
        locked.versions.retain(|&number, _| contract.version(number).is_some());
        for version in contract.versions() {
            let now = Release::of(contract, version);
            let released = locked.versions.get(&version.number());
            if released.is_none_or(|it| it.fingerprint.shape == now.fingerprint.shape) {
                locked.versions.insert(version.number(), now);
            }
        }
    }
}

impl LockedContract {
    fn from_json(entry: &Value) -> Option<Self> {
        let mut versions = BTreeMap::new();
        for (number, release) in entry["versions"].as_object()?.iter() {
            versions.insert(number.parse().ok()?, Release::from_json(release)?);
        }
        let safeguards = match &entry["safeguards"] {
            Value::Null => None,
            recorded => Some(Safeguards::from_json(recorded)?),
        };
        let in_code = entry["in_code"].as_bool().unwrap_or(false);
        Some(Self {
            in_code,
            version_key: entry["version_key"].as_str().map(str::to_owned),
            safeguards,
            versions,
        })
    }

    fn to_json(&self) -> Value {
        let versions = self.versions.iter().map(|(number, release)| (number.to_string(), release.to_json()));
        let mut entry = Object::new();
        if self.in_code {
            entry.insert("in_code", true.into());
        }
        entry.insert("version_key", self.version_key.clone().into());
        entry.insert("safeguards", self.safeguards.as_ref().map(Safeguards::to_json).into());
        entry.insert("versions", versions.collect::<Object>().into());
        entry.into()
    }
}

impl Safeguards {
    fn of(contract: &Contract) -> Self {
        let written = |rules: &[Rule]| {
            let mut written: Object = rules.iter().map(|rule| (rule.name.as_str(), rule.written())).collect();
            written.sort_keys();
            written
        };
        let [invariants, decisions] = contract.rules_by_kind().map(written);
        Self { destructive: contract.destructive(), invariants, decisions }
    }

    fn from_json(entry: &Value) -> Option<Self> {
        Some(Self {
            destructive: entry["destructive"].as_bool()?,
            invariants: entry["invariants"].as_object()?.clone(),
            decisions: entry["decisions"].as_object()?.clone(),
        })
    }

    fn to_json(&self) -> Value {
        object! {
            "destructive" => self.destructive,
            "invariants" => self.invariants.clone(),
            "decisions" => self.decisions.clone(),
        }
    }
}

impl Release {
    fn of(contract: &Contract, version: &Version) -> Self {
        let mut sensitive = contract.sensitive(version.number()).to_vec();
        sensitive.sort();
        sensitive.dedup();
        let migration = version.migration.as_ref();
        let schema = contract.analysed().version(version.number()).unwrap_or(version).schema();
        Self {
            fingerprint: Fingerprint::of(schema),
            validators: version.validators().map(str::to_owned),
            prompt: version.prompt().map(str::to_owned),
            sensitive,
            migrate: migration.map_or(Value::Null, |it| it.written_up.clone()),
            back: Some(migration.map_or(Value::Null, |it| it.written_down.clone())),
            schema: schema.to_json_schema(&Export::default()).unwrap_or_default(),
        }
    }

    fn from_json(entry: &Value) -> Option<Self> {
        let text = |key: &str| entry[key].as_str().map(str::to_owned);
        let sensitive = entry.get("sensitive").map_or(Some(&[][..]), Value::as_array)?;
        Some(Self {
            fingerprint: Fingerprint { shape: text("shape")?, described: text("described")? },
            validators: text("validators"),
            prompt: text("prompt"),
            sensitive: sensitive.iter().map(|path| path.as_str()?.parse().ok()).collect::<Option<_>>()?,
            migrate: entry["migrate"].clone(),
            back: entry.get("back").cloned(),
            schema: entry["schema"].clone(),
        })
    }

    fn to_json(&self) -> Value {
        let mut entry = Object::new();
        entry.insert("shape", self.fingerprint.shape.clone().into());
        entry.insert("described", self.fingerprint.described.clone().into());
        if let Some(validators) = &self.validators {
            entry.insert("validators", validators.as_str().into());
        }
        entry.insert("prompt", self.prompt.clone().into());
        entry.insert("sensitive", self.sensitive.iter().map(Pointer::to_string).collect());
        entry.insert("migrate", self.migrate.clone());
        if let Some(back) = &self.back {
            entry.insert("back", back.clone());
        }
        entry.insert("schema", self.schema.clone());
        entry.into()
    }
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
            Some(format) if format > u64::from(FORMAT) => return Err(LockError::Newer(format)),
            Some(1..) => {}
            _ => return Err(damaged("it has no `format`")),
        }
        let mut contracts = BTreeMap::new();
        for (name, entry) in
            file["contracts"].as_object().ok_or_else(|| damaged("it has no `contracts`"))?.iter()
        {
            let locked = LockedContract::from_json(entry);
            let locked = locked.ok_or_else(|| damaged(&format!("the entry for `{name}` is damaged")))?;
            contracts.insert(name.to_owned(), locked);
        }
        Ok(Self { contracts })
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let contracts: Object =
            self.contracts.iter().map(|(name, it)| (name.as_str(), it.to_json())).collect();
        writeln!(f, "{:#}", object! { "format" => FORMAT, "contracts" => contracts })
    }
}
