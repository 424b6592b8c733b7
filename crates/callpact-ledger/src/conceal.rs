//! Applying a [`Mask`] to a record.

use callpact::mask::{Envelope, MASK, Mask, MaskedCall, Pointer, holds_mask, is_mask, masked_paths};
use callpact::repair::candidates;
use callpact::wire::Wire;
use callpact::{Accepted, ParseOptions, Path, Schema, Unknown, Value};
use callpact_contract::contract::Contract;

use crate::finding::{Findings, summarize};
use crate::{Record, State, Versioned};

/// What masks the records of one tool or contract.
pub(crate) trait Conceal {
    fn mask(&self) -> &Mask;

    /// The wire form that the text of `record` was written in, if it had one and that is known.
    fn wire(&self, record: &Record) -> Option<Wire>;

    /// `value` as parsing would leave it, if it can be made valid in `version`.
    fn repaired(&self, value: Value, version: Option<u32>) -> Option<Value>;

    /// Masks `record`, whose repairs and errors are `findings`, if anything is sensitive.
    fn conceal(&self, record: &mut Record, findings: Findings);

    /// `text`, which is the raw text of `record`, in the schema's own form. Only there do paths hold.
    fn decoded(&self, record: &Record, text: &str) -> Option<String> {
        if record.target.is_none() {
            return Some(text.into());
        }
        let wire = self.wire(record)?;
        let [sent] = candidates(text, wire.original().limits()).ok()?.try_into().ok()?;
        // What is left of a text with more than this value in it could be a fragment of something broken.
        let is_whole = record.value.is_some() || Value::read(text, callpact::json::MAX_DEPTH).is_ok();
        Some(wire.decode(sent).ok().filter(|_| is_whole)?.to_string())
    }

    /// Masks each part of `record` by the mask alone.
    fn mask_record(&self, record: &mut Record, findings: Findings, migrated_by_function: bool) {
        if !self.mask().applies() {
            return;
        }
        let pair = |it: Versioned| (it.version, it.value);
        let text = record.text.take();
        let mut call = MaskedCall {
            version: record.schema_version,
            text: if record.masked || record.target.is_none() {
                text
            } else {
                text.and_then(|it| self.decoded(record, &it))
            },
            value: record.value.take(),
            repairs: findings.repairs,
            errors: findings.errors,
            correction: record.correction.take().map(pair),
            migrated: record.migrated.take().map(pair),
            migrated_by_function,
            decisions: std::mem::take(&mut record.decisions),
        };
        self.mask().apply(&mut call);
        let versioned = |(version, value)| Versioned { version, value };
        (record.text, record.value, record.decisions) = (call.text, call.value, call.decisions);
        (record.correction, record.migrated) = (call.correction.map(versioned), call.migrated.map(versioned));
        Findings { repairs: call.repairs, errors: call.errors }.overwrite(record);
        record.masked = true;
    }

    /// A stored record as it may be shown today, unless that is how it was stored.
    fn conceal_stored(&self, stored: &Record) -> Option<Record> {
        if !self.mask().applies() {
            return None;
        }
        let findings = Findings::of_stored(stored);
        if stored.masked {
            let mut trial = stored.clone();
            self.mask_record(&mut trial, findings.clone(), false);
            if mask_count(&trial) == mask_count(stored) {
                return None;
            }
        }
        let mut shown = stored.clone();
        self.conceal(&mut shown, findings);
        // What was judged before these places were masked is not known.
        shown.judged_by = if stored.masked { stored.judged_by.clone() } else { Some(callpact::object! {}) };
        let (old, new) = (summarize(&stored.errors), summarize(&shown.errors));
        for entry in
            shown.history.iter_mut().filter(|it| matches!(it.state, State::Rejected | State::ManualReview))
        {
            if entry.reason == old {
                entry.reason.clone_from(&new);
            } else if !stored.masked {
                // It says why an action failed, in the words of the program that ran it.
                entry.reason = MASK.into();
            }
        }
        Some(shown)
    }
}

fn mask_count(record: &Record) -> usize {
    let values = [&record.correction, &record.migrated].map(|it| it.as_ref().map(|it| &it.value));
    let in_values =
        values.into_iter().chain([record.value.as_ref()]).flatten().map(|it| masked_paths(it).len());
    in_values.sum::<usize>() + record.text.as_deref().map_or(0, |text| text.matches(MASK).count())
}

/// Masks all in `made` that was worked out from a masked value.
///
/// `blind` is what the same steps make of `source`, which is masked. Where they give a mask for a whole
/// object or array, the parts that `source` shows at the same place are kept.
pub(crate) fn mask_derived(made: &mut Value, blind: &Value, source: Option<&Value>) {
    let hidden = Some(blind).filter(|blind| is_mask(blind));
    match made {
        _ if !holds_mask(blind) || source == Some(made) => {}
        Value::Object(members)
            if blind.as_object().is_some() || source.is_some_and(|it| it.as_object().is_some()) =>
        {
            for (key, member) in members.iter_mut() {
                if let Some(blind) = hidden.or(blind.get(key)) {
                    mask_derived(member, blind, source.and_then(|it| it.get(key)));
                }
            }
        }
        Value::Array(items)
            if blind.as_array().is_some() || source.is_some_and(|it| it.as_array().is_some()) =>
        {
            for (index, item) in items.iter_mut().enumerate() {
                if let Some(blind) = hidden.or(blind.as_array().and_then(|it| it.get(index))) {
                    mask_derived(item, blind, source.and_then(|it| it.as_array()?.get(index)));
                }
            }
        }
        _ => *made = MASK.into(),
    }
}

/// Whether there is a mask at, around or inside `path` in `value`.
pub(crate) fn has_mask_near(value: &Value, path: &Path) -> bool {
    let mut around = (0..path.len()).filter_map(|length| value.at(&path[..length].iter().cloned().collect()));
    around.any(is_mask) || value.at(path).is_some_and(holds_mask)
}

/// A schema's mask, for records that no contract is at hand for.
pub(crate) struct SchemaMask {
    pub(crate) mask: Mask,
    /// The schema of each version, or the one of a tool.
    pub(crate) schemas: Vec<(Option<u32>, Schema)>,
}

impl SchemaMask {
    pub(crate) fn of_tool(name: &str, schema: &Schema, paths: &[Pointer]) -> Self {
        let envelope = Envelope { tool: Some(name.into()), version_key: None };
        Self { mask: Mask::new(schema, paths).with_envelope(envelope), schemas: vec![(None, schema.clone())] }
    }

    /// The mask of `contract` with `further` sensitive paths, if there are any. `tool` is the name that it is called by.
    pub(crate) fn wider_than(contract: &Contract, tool: &str, further: &[Pointer]) -> Option<Self> {
        if further.is_empty() {
            return None;
        }
        let schemas: Vec<_> =
            contract.versions().iter().map(|it| (Some(it.number()), it.schema().clone())).collect();
        let paths: Vec<_> = contract
            .versions()
            .iter()
            .map(|it| [contract.sensitive(it.number()), further].concat())
            .collect();
        let mask = Mask::of_versions(
            schemas.iter().zip(&paths).map(|((number, schema), paths)| (*number, schema, &paths[..])),
        );
        let envelope =
            Envelope { tool: Some(tool.into()), version_key: contract.version_key().map(String::from) };
        Some(Self { mask: mask.with_envelope(envelope), schemas })
    }
}

/// Those of `paths` that `contract` has a place for, and does not itself call sensitive in `version`.
pub(crate) fn further_paths(
    contract: &Contract,
    version: u32,
    paths: &[Pointer],
) -> impl Iterator<Item = Pointer> {
    let further = paths.iter().filter(move |path| !contract.sensitive(version).contains(path));
    further.filter(|path| contract.versions().iter().any(|it| path.may_be_in(it.schema()))).cloned()
}

impl Conceal for SchemaMask {
    fn mask(&self) -> &Mask {
        &self.mask
    }

    fn wire(&self, record: &Record) -> Option<Wire> {
        let (_, schema) = self.schemas.iter().find(|(version, _)| *version == record.schema_version)?;
        Some(schema.wire(record.wire_target()?))
    }

    fn repaired(&self, value: Value, version: Option<u32>) -> Option<Value> {
        let (_, schema) = self.schemas.iter().find(|(own, _)| *own == version)?;
        // A stored value has passed the schema's conversions, after which the schema may not take it.
        let parsed = schema
            .parse_value(value.clone(), &ParseOptions { unknown: Unknown::Keep, ..ParseOptions::default() });
        Some(parsed.map_or(value, Accepted::into_value))
    }

    /// With no steps and rules to follow, anything that they made may come from a masked value.
    fn conceal(&self, record: &mut Record, findings: Findings) {
        self.mask_record(record, findings, true);
        let Some(source) = record.accepted().map(|(value, _)| value.clone()).filter(holds_mask) else {
            return;
        };
        for (_, outcome) in record.decisions.iter_mut().filter(|_| self.mask.applies()) {
            *outcome = MASK.into();
        }
        if let Some(migrated) = record.migrated.as_mut().filter(|_| self.mask.applies()) {
            mask_derived(&mut migrated.value, &MASK.into(), Some(&source));
        }
    }
}
