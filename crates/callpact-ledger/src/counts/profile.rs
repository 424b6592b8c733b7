//! What many calls have in common, and the number under which they are counted.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::reader::{Reader, Sealed};
use crate::store::{Cell, lock, row};
use crate::{Cause, CauseKind, Labels, Ledger, Record, Result};

/// The most profiles that a process remembers between reports.
const MOST_REMEMBERED: usize = 20_000;

/// All that reports tell calls apart by, and that stays as it was when a call was recorded.
#[derive(Debug)]
pub(crate) struct Profile {
    pub(crate) name: String,
    pub(crate) fingerprint: Option<String>,
    pub(crate) version: Option<u32>,
    pub(crate) model: Option<String>,
    pub(crate) prompt_version: Option<String>,
    pub(crate) target: Option<String>,
    pub(crate) server: Option<String>,
    pub(crate) has_value: bool,
    /// In order, which puts repairs before refusals.
    pub(crate) causes: Vec<Cause>,
}

impl Profile {
    pub(crate) fn of(record: &Record) -> Self {
        Self {
            name: record.name.clone(),
            fingerprint: record.fingerprint.clone(),
            version: record.schema_version,
            model: record.model.clone(),
            prompt_version: record.prompt_version.clone(),
            target: record.target.clone(),
            server: record.server.clone(),
            has_value: record.value.is_some(),
            causes: record.causes_when_recorded().into_iter().collect(),
        }
    }

    pub(crate) fn is_repaired(&self) -> bool {
        self.causes.first().is_some_and(|cause| cause.kind == CauseKind::Repair)
    }

    pub(crate) fn is_refused(&self) -> bool {
        self.causes.last().is_some_and(|cause| cause.kind == CauseKind::Refusal)
    }

    /// Whether a cause names a key, which masking may hide.
    fn has_path(&self) -> bool {
        self.causes.iter().any(|cause| !cause.path.is_empty())
    }

    /// What the column `profile` holds for a call that was masked by the paths in `sensitive`.
    ///
    /// A path that becomes sensitive later can hide a key in one call and not in another of the same profile. So the
    /// paths are part of the number, and a number from before then no longer fits its calls.
    pub(crate) fn id(&self, sensitive: &BTreeSet<String>) -> i64 {
        let mut hash = IdHash::default();
        hash.add(Some(&self.name));
        for text in [&self.fingerprint, &self.model, &self.prompt_version, &self.target, &self.server] {
            hash.add(text.as_deref());
        }
        hash.0.update(self.version.map_or(-1, i64::from).to_le_bytes());
        hash.0.update([u8::from(self.has_value)]);
        for Cause { kind, code, path, rule } in &self.causes {
            for text in [Some(kind.as_str()), Some(code), Some(path), rule.as_deref()] {
                hash.add(text);
            }
        }
        if self.has_path() {
            hash.add(None);
            for path in sensitive {
                hash.add(Some(path));
            }
        }
        hash.finish()
    }
}

#[derive(Default)]
struct IdHash(Sha256);

impl IdHash {
    /// Each text ends with a byte that UTF-8 never has, so that no two lists of texts give the same bytes.
    fn add(&mut self, text: Option<&str>) {
        self.0.update(text.unwrap_or_default());
        self.0.update([if text.is_some() { 0xff } else { 0xfe }]);
    }

    fn finish(self) -> i64 {
        self.0.finalize()[..8].iter().fold(0, |id, &byte| id << 8 | i64::from(byte))
    }
}

/// The number under which the calls with one label are counted.
pub(crate) fn label_id(name: &str, value: &str) -> i64 {
    let mut hash = IdHash::default();
    hash.add(Some(name));
    hash.add(Some(value));
    hash.finish()
}

/// What the column `label_ids` holds.
pub(crate) fn label_ids(labels: &Labels) -> Cell {
    if labels.is_empty() {
        return Cell::Null;
    }
    let ids: Vec<_> = labels.iter().map(|(name, value)| label_id(name, value).to_string()).collect();
    format!("[0,{}]", ids.join(",")).into()
}

/// The profiles that this process has read, by their numbers.
pub(crate) type KnownProfiles = HashMap<i64, Arc<Profile>>;

/// Finds the profiles of calls, as they may be shown today.
pub(super) struct Profiler {
    ledger: Ledger,
    pub(super) reader: Reader,
    /// By name and fingerprint.
    sensitive: HashMap<(String, Option<String>), BTreeSet<String>>,
    meanings: HashMap<i64, Option<Arc<Profile>>>,
}

impl Profiler {
    pub(super) fn new(ledger: &Ledger) -> Self {
        let reader = Reader::new(&ledger.without_keys(), None, Sealed::Open);
        Self { ledger: ledger.clone(), reader, sensitive: HashMap::new(), meanings: HashMap::new() }
    }

    /// The number that a call with `profile` is counted under today.
    pub(super) fn id_of(&mut self, profile: &Profile) -> Result<i64> {
        if !profile.has_path() {
            return Ok(profile.id(&BTreeSet::new()));
        }
        let key = (profile.name.clone(), profile.fingerprint.clone());
        if !self.sensitive.contains_key(&key) {
            let paths = self.ledger.sensitive_today(&key.0, key.1.as_deref())?;
            self.sensitive.insert(key.clone(), paths);
        }
        Ok(profile.id(&self.sensitive[&key]))
    }

    /// The counts hold only numbers, so what one stands for is read from any one of its calls.
    ///
    /// It is outdated, and stands for nothing, if that call has another number today or no call has it any more.
    pub(super) fn meaning(&mut self, id: i64) -> Result<Option<Arc<Profile>>> {
        if let Some(meaning) = self.meanings.get(&id) {
            return Ok(meaning.clone());
        }
        let remembered = lock(self.ledger.store.profiles.get()).get(&id).cloned();
        let meaning = match remembered {
            Some(profile) if self.id_of(&profile)? == id => Some(profile),
            _ => self.read_meaning(id)?,
        };
        self.meanings.insert(id, meaning.clone());
        Ok(meaning)
    }

    fn read_meaning(&mut self, id: i64) -> Result<Option<Arc<Profile>>> {
        let sql = format!(
            "SELECT {} FROM callpact_calls WHERE profile = ? ORDER BY state, recorded_at, seq LIMIT 1",
            row::column_list()
        );
        let Some(cells) = self.ledger.store.query(&sql, &[id.into()])?.pop() else {
            return Ok(None);
        };
        let profile = Arc::new(Profile::of(&self.reader.read(row::decode(cells)?)?));
        if self.id_of(&profile)? != id {
            return Ok(None);
        }
        let mut known = lock(self.ledger.store.profiles.get());
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.insert(id, profile.clone());
        Ok(Some(profile))
    }
}
