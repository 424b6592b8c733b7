//! The way out of the ledger, on which every record is masked by what is sensitive today.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use callpact::mask::{Envelope, Mask, holds_mask, members};
use callpact::{ParseOptions, Value};
use callpact_contract::contract::Contract;

use crate::catalog::{Catalog, StoredEdition, sensitive_in};
use crate::conceal::{Conceal, SchemaMask, further_paths};
use crate::judge::ContractJudge;
use crate::record::Unmasked;
use crate::{Ledger, Record, Result, correction};

/// Whether a reader's caller is given the real values of sealed calls, if the ledger has the key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sealed {
    Open,
    /// Only replay, which masks its report, can reach them.
    KeepForReplay,
}

/// A record's name, fingerprint and version key, which decide its mask.
type MaskKey = (String, Option<String>, Option<String>);

type SharedConcealer = Arc<dyn Conceal + Send + Sync>;

/// Turns stored records into those that callers get.
pub(crate) struct Reader {
    ledger: Ledger,
    judge: Option<ContractJudge>,
    sealed: Sealed,
    masks: HashMap<MaskKey, Option<SharedConcealer>>,
}

impl Reader {
    /// The calls of `contract` are masked by it, and others by the paths that the ledger has stored.
    pub(crate) fn new(ledger: &Ledger, contract: Option<&Contract>, sealed: Sealed) -> Self {
        let judge = contract.map(|contract| ContractJudge::new(contract, &ParseOptions::default()));
        Self { ledger: ledger.clone(), judge, sealed, masks: HashMap::new() }
    }

    /// `stored` as it may be shown.
    pub(crate) fn read(&mut self, stored: Record) -> Result<Record> {
        let (mut unsealed, sealed) = (self.unsealed(&stored)?, self.sealed);
        if let Some(real) = unsealed.take_if(|real| real.unsealed && sealed == Sealed::Open) {
            return Ok(Record { request: None, ..real });
        }
        // A call from before a version brought the first sensitive place is shown as it was stored.
        let is_concerned = |concealer: &&dyn Conceal| {
            let text = stored.text.as_deref().unwrap_or_default();
            let is_plain = sealed == Sealed::Open && !stored.masked && stored.correction.is_none();
            !is_plain || concealer.mask().may_concern(text, stored.schema_version)
        };
        Ok(match self.concealer(&stored)?.filter(is_concerned).and_then(|it| it.conceal_stored(&stored)) {
            Some(shown) => Record {
                request: shown.request.clone().filter(|_| stored.masked),
                unmasked: Unmasked(Some(unsealed.unwrap_or(stored).into())),
                ..shown
            },
            None => Record { unmasked: Unmasked(unsealed.map(Box::new)), ..stored },
        })
    }

    /// `stored` with all the real values that the ledger has, which must not be shown. It is what
    /// [`Record::real`] gives after [`read`](Self::read), without the work of masking.
    pub(crate) fn read_real(&mut self, stored: Record) -> Result<Record> {
        Ok(self.unsealed(&stored)?.unwrap_or(stored))
    }

    /// `stored` with real values in place of its masks, if it has any masks for which those are known.
    fn unsealed(&mut self, stored: &Record) -> Result<Option<Record>> {
        // A call that was stored in the clear may have been corrected since a path became sensitive.
        let has_masked_correction = !stored.masked && stored.correction_check.is_some();
        let mut unsealed =
            self.ledger.keys.unseal(stored)?.or_else(|| has_masked_correction.then(|| stored.clone()));
        if let Some(real) = &mut unsealed
            && real.correction.as_ref().is_some_and(|it| holds_mask(&it.value))
        {
            let (ledger, text) = (self.ledger.clone(), real.text.clone().unwrap_or_default());
            let concealer = self.concealer(stored)?;
            let filled = concealer.and_then(|it| correction::real_value(&ledger, it, real, &text).ok());
            match filled.zip(real.correction.as_mut()) {
                Some((value, correction)) => correction.value = value,
                None => real.masked = true,
            }
        }
        Ok(unsealed)
    }

    /// What masks `stored`, if anything in it may be sensitive.
    fn concealer(&mut self, stored: &Record) -> Result<Option<&dyn Conceal>> {
        let is_own =
            |judge: &ContractJudge| judge.contract.name() == stored.name && stored.fingerprint.is_none();
        if self.judge.as_ref().is_some_and(is_own) {
            return Ok(self.judge.as_ref().map(|judge| judge as _));
        }
        Ok(self.stored_mask(stored)?.map(|mask| &**mask as _))
    }

    fn stored_mask(&mut self, record: &Record) -> Result<Option<&SharedConcealer>> {
        let key = (record.name.clone(), record.fingerprint.clone(), version_key_in(record));
        if !self.masks.contains_key(&key) {
            let mask = match self.ledger.contract_of(record) {
                Some(contract) => Some(self.ledger.contract_mask(contract)?),
                None => self.ledger.stored_mask(&key)?.map(|mask| Arc::new(mask) as _),
            };
            self.masks.insert(key.clone(), mask);
        }
        Ok(self.masks[&key].as_ref())
    }
}

/// Whether a JSON Schema may mark a place as sensitive, which only importing it can tell.
fn may_mark(json_schema: &Value) -> bool {
    json_schema.get("writeOnly").is_some()
        || json_schema["format"].as_str() == Some("password")
        || members(json_schema).any(|(_, member)| may_mark(member))
}

/// The key that holds the version in a record's value. The ledger does not store a contract's own.
fn version_key_in(record: &Record) -> Option<String> {
    let (value, version) =
        record.accepted().or(record.value.as_ref().map(|it| (it, record.schema_version)))?;
    let is_version = |value: &Value| version.is_some() && value.as_integer() == version;
    value.as_object()?.iter().find(|(_, value)| is_version(value)).map(|(key, _)| key.into())
}

impl Ledger {
    /// `record` as it may be shown.
    pub(crate) fn shown(&self, record: Record, contract: Option<&Contract>) -> Result<Record> {
        Reader::new(self, contract, Sealed::Open).read(record)
    }

    /// The record of one call, masked by `contract` if it is that contract's.
    pub fn get_under(&self, request_id: &str, contract: &Contract) -> Result<Record> {
        self.shown(self.stored(request_id)?, Some(contract))
    }

    /// Stores the sensitive paths of `contract`, if it has any that the ledger does not know for its calls.
    ///
    /// Those who read the ledger with no contract at hand then get them masked. Recording does this too.
    pub fn declare_sensitive(&self, contract: &Contract) -> Result<()> {
        let known = self.stored_editions(contract.name())?;
        let is_new = |version: u32| {
            let stored = known.iter().find(|it| it.edition == version.to_string());
            contract.sensitive(version).iter().any(|path| stored.is_none_or(|it| !it.paths.contains(path)))
        };
        if !known.is_empty() && contract.versions().iter().any(|version| is_new(version.number())) {
            self.store_catalog(&Catalog::of_contract(contract))?;
        }
        Ok(())
    }

    /// The mask of `contract`, with any further paths that the ledger has stored for its versions.
    fn contract_mask(&self, contract: &Contract) -> Result<SharedConcealer> {
        let mut further = Vec::new();
        for stored in self.stored_editions(contract.name())? {
            if let Some(version) = stored.edition.parse().ok().filter(|&it| contract.version(it).is_some()) {
                further.extend(further_paths(contract, version, &stored.paths));
            }
        }
        Ok(match SchemaMask::wider_than(contract, contract.name(), &further) {
            Some(wider) => Arc::new(wider),
            None => Arc::new(ContractJudge::new(contract, &ParseOptions::default())),
        })
    }

    /// Every path by which a reader masks the calls of a contract, or of the tool with this `fingerprint`.
    pub(crate) fn sensitive_today(&self, name: &str, fingerprint: Option<&str>) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::new();
        for stored in self.stored_editions(name)? {
            paths.extend(stored.paths.iter().map(ToString::to_string));
            if fingerprint.is_none_or(|own| own == stored.edition) && may_mark(&stored.json_schema) {
                paths.extend(sensitive_in(&stored.schema(name)?, &[]));
            }
        }
        if let Some(contract) = self.contract(name).filter(|_| fingerprint.is_none()) {
            for version in contract.versions() {
                paths.extend(sensitive_in(version.schema(), contract.sensitive(version.number())));
            }
        }
        Ok(paths)
    }

    /// The mask for the calls of a contract, or of one schema of a tool, if anything in them is sensitive.
    ///
    /// A path that was named for a later version, or for any schema of a tool, holds for the older calls too.
    fn stored_mask(&self, (name, fingerprint, version_key): &MaskKey) -> Result<Option<SchemaMask>> {
        let editions = self.stored_editions(name)?;
        if editions.iter().all(|it| it.paths.is_empty() && !may_mark(&it.json_schema)) {
            return Ok(None);
        }
        let number = |it: &StoredEdition| it.edition.parse::<u32>().ok();
        let mut versions = Vec::new();
        for own in &editions {
            if fingerprint.as_ref().map_or(number(own).is_none(), |it| *it != own.edition) {
                continue;
            }
            let later = editions.iter().filter(|it| number(it) >= number(own));
            let paths: Vec<_> = later.flat_map(|it| it.paths.clone()).collect();
            versions.push((number(own), own.schema(name)?, paths));
        }
        if versions.is_empty() {
            return Ok(None);
        }
        versions.sort_by_key(|(version, ..)| std::cmp::Reverse(*version));
        let mask =
            Mask::of_versions(versions.iter().map(|(version, schema, paths)| (*version, schema, &paths[..])));
        Ok(Some(SchemaMask {
            mask: mask.with_envelope(Envelope { tool: Some(name.clone()), version_key: version_key.clone() }),
            schemas: versions.into_iter().map(|(version, schema, _)| (version, schema)).collect(),
        }))
    }
}
