//! What the verdict on a masked record takes on trust, and whether that still holds.
//!
//! A record stores a digest of each schema, step and rule that needs one of its masked values. Replay
//! cannot run those, so it passes them only if they are as they were, or are proved for every value.

use std::collections::HashMap;

use callpact::Value;
use callpact::mask::{is_mask, masked_paths};
use callpact_contract::contract::{Contract, Judgement, Premise, Subject, digest_of};

use crate::Record;

/// The premises of `record`, which is masked. `blind` is the judgement on its masked value, and
/// `migrated` is that value in the version of the record's own migrated value.
pub(crate) fn of(record: &Record, blind: &Judgement, migrated: Option<&Value>) -> Vec<Premise> {
    let mut premises = blind.premises.clone();
    // A result that is stored masked, though no masked value went into it, is compared by its digest.
    let mut note_result = |name: String, subject: Subject, stored: &Value, made: &Value| {
        let places = masked_paths(stored);
        let known: Vec<_> =
            places.iter().filter_map(|path| made.at(path)).filter(|it| !is_mask(it)).cloned().collect();
        if !known.is_empty() {
            premises.push(Premise {
                name,
                digest: Some(digest_of(&Value::from(known).to_string())),
                subject,
            });
        }
    };
    if let Some((stored, made)) = record.migrated.as_ref().zip(migrated) {
        let version = stored.version.unwrap_or_default();
        note_result(
            format!("the masked part of the value in version {version}"),
            Subject::Result,
            &stored.value,
            made,
        );
    }
    for (name, stored) in record.decisions.iter() {
        if let Some(made) = blind.decisions.get(name) {
            note_result(format!("decision `{name}`"), Subject::Rule, stored, made);
        }
    }
    premises
}

/// The form in which a record stores its premises: each digest under its name.
pub(crate) fn to_json(premises: &[Premise]) -> Value {
    Value::Object(
        premises.iter().filter_map(|it| Some((it.name.as_str(), it.digest.as_deref()?.into()))).collect(),
    )
}

/// Finds the premises that no longer hold.
pub(crate) struct PremiseCheck<'a> {
    contract: &'a Contract,
    proofs: HashMap<Subject, bool>,
}

impl<'a> PremiseCheck<'a> {
    pub(crate) fn new(contract: &'a Contract) -> Self {
        Self { contract, proofs: HashMap::new() }
    }

    /// Whether today's `premise` is one that `record` was judged under, or is proved.
    pub(crate) fn holds(&mut self, premise: &Premise, record: &Record) -> bool {
        let stored = record.judged_by.as_ref().map(|all| all[premise.name.as_str()].as_str());
        if premise.digest.is_some() && stored == Some(premise.digest.as_deref()) {
            return true;
        }
        match &premise.subject {
            // The lock file holds the schema of a released version, where the record has no digests.
            Subject::Schema { version, .. } if stored.is_none() && Some(*version) <= reached(record) => true,
            Subject::Schema { .. } => {
                *self.proofs.entry(premise.subject.clone()).or_insert_with(|| self.contract.proves(premise))
            }
            // New steps have no earlier result to differ from.
            Subject::Route => stored.flatten().is_none(),
            Subject::Result => stored.is_none(),
            Subject::Rule => false,
        }
    }
}

/// The newest version in which the value of `record` has been checked.
fn reached(record: &Record) -> Option<u32> {
    record.latest().map_or(record.schema_version, |(_, version)| version)
}
