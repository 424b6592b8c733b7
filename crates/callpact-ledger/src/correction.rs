//! Getting back the real values of a correction that is stored masked.
//!
//! Each mask in it stands for one of two things. The reviewer may have left it there, meaning the
//! value that the model sent. Or the reviewer gave a value, which was masked when it was stored. Both
//! can be filled in from the model's text when that is at hand again. The second is right only if the
//! reviewer did not change it, which a keyed hash of the correction shows. Where the model's text can be
//! read when the correction is made, that is settled at once, and no real value goes into the hash.

use std::collections::{HashMap, HashSet};

use callpact::json::Segment;
use callpact::mask::{MASK, holds_mask, is_mask, masked_paths, read_path};
use callpact::repair::candidates;
use callpact::{Code, Error, Limits, Path, Refusal, Value, object};

use crate::conceal::Conceal;
use crate::finding::{is_of_undeclared_key, path_of};
use crate::outside_key::{self, OutsideKey};
use crate::{Ledger, Receipt, Record, Result, State};

/// What is stored with a correction so that [`real_value`] can vouch for its result.
///
/// `given` is the reviewer's value, and `fixed` has it masked.
pub(crate) fn check_for(
    ledger: &Ledger,
    concealer: &dyn Conceal,
    original: &Record,
    fixed: &Record,
    given: &Value,
) -> Value {
    let shown = fixed.value.as_ref().unwrap_or(given);
    let text = original.unmasked.0.as_ref().and_then(|real| real.text.as_deref());
    let (hashed, may_be_in_text) = match text.filter(|_| !holds_mask(given)) {
        Some(text) => {
            let as_sent = filled(concealer, original, text, shown);
            (
                shown,
                as_sent.and_then(|it| concealer.repaired(it, fixed.schema_version)).as_ref() == Some(given),
            )
        }
        None => {
            (given, is_traceable(original, given, &masked_paths(given)) && !replaces_secret(original, shown))
        }
    };
    let has_secret = masked_paths(hashed) != masked_paths(shown);
    let digest = may_be_in_text.then(|| ledger.store.digest(&hashed.to_string()));
    let digest = digest.map(|it| if has_secret { OutsideKey::get().protect(&it) } else { it });
    let kept: Value = masked_paths(hashed).iter().map(Path::to_json).collect();
    object! {
        "digest" => digest,
        "kept" => kept,
        // Only a review reads these two, to tell in advance whether the real values can be had.
        "whole" => !holds_mask(given),
        "misplaced" => has_misplaced_mask(concealer, original, given),
    }
}

/// Whether the reviewer has put a mask where the masked `original` has none, as by moving it to another key. A mask is
/// filled from the same place in the model's text, so that one may stay empty.
fn has_misplaced_mask(concealer: &dyn Conceal, original: &Record, given: &Value) -> bool {
    let text = original.text.as_deref().unwrap_or_default();
    let mut places: HashSet<Path> = HashSet::new();
    for sent in [original.value.clone(), text.parse().ok()].iter().flatten() {
        places.extend(masked_paths(sent));
    }
    // The text has the model's spelling of each key, and the correction the schema's.
    places
        .extend(concealer.mask().hidden_in(text, original.schema_version).into_iter().map(|(path, _)| path));
    masked_paths(given).iter().any(|path| !places.contains(path))
}

/// Whether `original` was at fault in a value that `shown` masks, so that the reviewer's value is another one.
/// A value of the wrong type is left out, since it may be the same one in another spelling. So is that of an
/// undeclared key, since the fault was in the key.
fn replaces_secret(original: &Record, shown: &Value) -> bool {
    let is_of_value =
        |it: &&Value| it["code"].as_str() != Some(Code::Domain.as_str()) && !is_of_undeclared_key(it);
    let mut faults = original.errors.iter().filter(is_of_value);
    faults.any(|fault| shown.at(&path_of(fault)).is_some_and(is_mask))
}

/// Whether each of the `kept` masks of `value` is where it was in the masked `original`.
///
/// In a list that is so only if the reviewer has changed at most one item, and moved none.
pub(crate) fn is_traceable(original: &Record, value: &Value, kept: &[Path]) -> bool {
    let sent = original.value.clone().or_else(|| original.text.as_deref()?.parse().ok()).unwrap_or_default();
    let is_in_order = |list: &Path| match (sent.at(list).and_then(Value::as_array), value.at(list)) {
        (Some(old), Some(Value::Array(new))) => {
            old.len() == new.len() && old.iter().zip(new).filter(|(old, new)| old != new).count() <= 1
        }
        (None, Some(Value::Array(new))) => new.len() == 1,
        _ => false,
    };
    let mut lists: Vec<Path> = Vec::new();
    for path in kept {
        let ends = (0..path.len()).filter(|&end| matches!(path[end], Segment::Index(_)));
        lists.extend(ends.map(|end| path[..end].iter().cloned().collect()));
    }
    lists.into_iter().collect::<HashSet<_>>().iter().all(is_in_order)
}

/// `value` with each mask replaced by what `text`, the raw text of `record`, has at that place.
pub(crate) fn filled(concealer: &dyn Conceal, record: &Record, text: &str, value: &Value) -> Option<Value> {
    let text = concealer.decoded(record, text)?;
    let hidden = concealer.mask().hidden_in(&text, record.schema_version);
    let (hidden, mut value) = (hidden.into_iter().collect::<HashMap<_, _>>(), value.clone());
    // The value of an undeclared key was masked, and is no longer hidden once the schema has adopted the key.
    let was_undeclared =
        |path: &Path| record.errors.iter().any(|it| is_of_undeclared_key(it) && path_of(it) == *path);
    let adopted = |path: &Path| match &candidates(&text, Limits::default()).ok()?[..] {
        [sent] if was_undeclared(path) => sent.at(path).cloned(),
        _ => None,
    };
    for path in masked_paths(&value) {
        *value.at_mut(&path)? = hidden.get(&path).cloned().or_else(|| adopted(&path))?;
    }
    Some(value).filter(|value| !holds_mask(value))
}

/// Why a correction's masks cannot be filled in.
#[derive(Clone, Copy)]
pub(crate) enum Unrestorable {
    /// A release that stored no check made the correction.
    Unchecked,
    OtherKey,
    NotInText,
}

impl From<Unrestorable> for Refusal {
    fn from(why: Unrestorable) -> Self {
        let expected = match why {
            Unrestorable::Unchecked => {
                "recorded as corrected under a new request id, since callpact 0.1.0 masked its correction and kept \
                 no way to restore it"
            }
            Unrestorable::OtherKey => {
                "recorded with the CALLPACT_HASH_KEY of its first writer and its reviewer, since only that restores its masked correction"
            }
            Unrestorable::NotInText => {
                "recorded as corrected under a new request id, since its correction has a masked value that the \
                 text does not give"
            }
        };
        // A value is missing. The words of a `predicate` would be masked when shown, as they may be a callback's.
        Error::new(Code::Required, Path::root(), expected, "").into()
    }
}

/// The correction of `record` as the reviewer meant it, if `text`, its raw text, has all that is masked.
pub(crate) fn real_value(
    ledger: &Ledger,
    concealer: &dyn Conceal,
    record: &Record,
    text: &str,
) -> Result<Value, Unrestorable> {
    use Unrestorable::{NotInText, OtherKey, Unchecked};

    let correction = record.correction.as_ref().ok_or(NotInText)?;
    if !(record.masked || record.correction_check.is_some()) || !holds_mask(&correction.value) {
        return Ok(correction.value.clone());
    }
    let check = record.correction_check.as_ref().ok_or(Unchecked)?;
    let as_sent = filled(concealer, record, text, &correction.value).ok_or(NotInText)?;
    // The model may have sent a value in a form that needs repair, such as a number in quotes.
    let value = concealer.repaired(as_sent, correction.version).ok_or(NotInText)?;
    let mut given = value.clone();
    for path in check["kept"].as_array().ok_or(NotInText)?.iter().map(read_path) {
        *given.at_mut(&path).ok_or(NotInText)? = MASK.into();
    }
    let stored = check["digest"].as_str().ok_or(NotInText)?;
    let is_same = outside_key::matches(stored, &ledger.store.digest(&given.to_string())).ok_or(OtherKey)?;
    is_same.then_some(value).ok_or(NotInText)
}

/// A correction's version, and its real value or why that cannot be had.
type Redelivered = (Option<u32>, Result<Value, Refusal>);

/// The correction of the call that `receipt` is for, if it has one. `text` is the call's raw text.
///
/// A correction that turns out to be of use to no program is undone, since the call would otherwise be out of the
/// queue and never run. The receipt then has the call's new state.
pub(crate) fn redelivered(
    ledger: &Ledger,
    concealer: &dyn Conceal,
    receipt: &mut Receipt,
    text: &str,
) -> Result<Option<Redelivered>> {
    if receipt.is_new {
        return Ok(None);
    }
    let stored = ledger.stored(&receipt.request_id)?;
    let Some(version) = stored.correction.as_ref().map(|correction| correction.version) else {
        return Ok(None);
    };
    let record = ledger.keys.unseal(&stored)?.unwrap_or(stored);
    // Under another key, `text` may be another call's, whose values must not fill this one's correction.
    let needs_text = record.correction.as_ref().is_some_and(|it| record.masked && holds_mask(&it.value));
    if needs_text && outside_key::matches(&record.digest, &ledger.store.digest(text)).is_none() {
        return Ok(Some((version, Err(Unrestorable::OtherKey.into()))));
    }
    let value = real_value(ledger, concealer, &record, text);
    if value.is_ok() && !ledger.hand_over(&record)? {
        return redelivered(ledger, concealer, receipt, text);
    }
    let may_open_elsewhere = record.sealed_correction.is_some() && !record.unsealed;
    if value.is_err() && !may_open_elsewhere && ledger.undo_unrestorable(&record)? {
        receipt.state = State::ManualReview;
    }
    Ok(Some((version, value.map_err(Refusal::from))))
}
