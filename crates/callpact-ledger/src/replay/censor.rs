//! Masking what a replay reports. It judges real values wherever it has them, and shows none.

use callpact::json::MAX_DEPTH;
use callpact::mask::{MASK, is_mask};
use callpact::{Path, Value};

use super::{Change, Difference};
use crate::conceal::Conceal;
use crate::finding::{Findings, summarize};
use crate::judge::ContractJudge;
use crate::{Record, Versioned};

/// Takes each of `changes` anew from the masked forms of a call as it `was`, and as it is `now`.
pub(super) fn censor(
    judge: &ContractJudge,
    changes: &mut [Change],
    was: &Record,
    mut now: Record,
    findings: Findings,
) {
    judge.conceal(&mut now, findings);
    let concealed = judge.conceal_stored(was);
    if let Some(stored) = &was.as_stored
        && concealed.as_ref().is_none_or(|shown| shows_more_than_stored(shown, stored))
    {
        return hide_all(changes);
    }
    let was = concealed.as_ref().unwrap_or(was);
    for Change { difference, before, after, .. } in changes {
        match difference {
            Difference::Refused => *after = Some(summarize(&now.errors).into()),
            Difference::Accepted => *before = Some(summarize(&was.errors).into()),
            Difference::Decision(name) => {
                (*before, *after) = (was.decisions.get(name).cloned(), now.decisions.get(name).cloned());
            }
            Difference::Value(path, version) => {
                let depths = [(was, &mut *before), (&now, &mut *after)].map(|(record, side)| {
                    let (depth, shown) = shown_at(value_in(record, *version), path, side.is_some());
                    *side = shown;
                    depth
                });
                *path = path[..depths[0].min(depths[1])].iter().cloned().collect();
            }
            // The caller's code may have made anything of the values that it was given.
            Difference::Outcome if saw_real_values(was, concealed.is_some()) => {
                (*before, *after) = (Some(MASK.into()), Some(MASK.into()));
            }
            Difference::Outcome => {}
        }
    }
}

/// Whether a sealed call, `shown` as today's contract masks it, has anything that it was not `stored` with.
///
/// A secret may be in any part alone: a correction can add one, and a decision or a step can repeat one.
fn shows_more_than_stored(shown: &Record, stored: &Record) -> bool {
    fn value_of(part: Option<&Versioned>) -> Option<&Value> {
        part.map(|it| &it.value)
    }
    let is_within = |shown: Option<&Value>, stored: Option<&Value>| {
        shown.is_none_or(|shown| stored.is_some_and(|stored| shows_only(shown, stored)))
    };
    let read = |text: &str| Value::read(text, MAX_DEPTH).unwrap_or_else(|_| text.into());
    let [text, stored_text] = [shown, stored].map(|it| it.text.as_deref().map(read));
    let [decisions, stored_decisions] = [shown, stored].map(|it| Value::Object(it.decisions.clone()));
    // Masking may put the value in place of a text that needed repairs.
    let shows_no_more = [&stored_text, &stored.value].iter().any(|it| is_within(text.as_ref(), it.as_ref()))
        && is_within(shown.value.as_ref(), stored.value.as_ref())
        && is_within(value_of(shown.correction.as_ref()), value_of(stored.correction.as_ref()))
        && is_within(value_of(shown.migrated.as_ref()), value_of(stored.migrated.as_ref()))
        && shows_only(&decisions, &stored_decisions);
    !shows_no_more
}

/// Whether each key and scalar of `shown` is a mask, or stands at the same place in `stored`.
fn shows_only(shown: &Value, stored: &Value) -> bool {
    match (shown, stored) {
        (Value::Object(shown), Value::Object(stored)) => {
            shown.iter().all(|(key, member)| stored.get(key).is_some_and(|it| shows_only(member, it)))
        }
        (Value::Array(shown), Value::Array(stored)) if shown.len() == stored.len() => {
            shown.iter().zip(stored.iter()).all(|(item, stored)| shows_only(item, stored))
        }
        _ => is_mask(shown) || shown == stored,
    }
}

/// Leaves only the kind of each change, for a call whose secrets the contract does not know.
fn hide_all(changes: &mut [Change]) {
    for Change { difference, before, after, .. } in changes {
        let sides = match difference {
            Difference::Refused => [None, after.as_mut()],
            Difference::Accepted => [before.as_mut(), None],
            _ => [before.as_mut(), after.as_mut()],
        };
        for side in sides.into_iter().flatten() {
            *side = MASK.into();
        }
        // A key may be a secret too.
        if let Difference::Value(path, _) = difference {
            *path = Path::root();
        }
    }
}

fn saw_real_values(shown: &Record, was_concealed: bool) -> bool {
    was_concealed && shown.accepted().is_some_and(|(value, _)| callpact::mask::holds_mask(value))
}

fn value_in(record: &Record, version: Option<u32>) -> Option<&Value> {
    let migrated = record.migrated.as_ref().filter(|migrated| migrated.version == version);
    migrated.map(|migrated| &migrated.value).or(record.accepted().map(|(value, _)| value))
}

/// What the masked `value` shows at `path`, and how many steps of the path it shows.
///
/// Where the real value `exists` and the masked one has no such key, the key itself is masked.
fn shown_at(value: Option<&Value>, path: &Path, exists: bool) -> (usize, Option<Value>) {
    let mut here = value;
    for (depth, segment) in path.iter().enumerate() {
        let inner = here.and_then(|value| value.at(&Path::root().join(segment.clone())));
        if here.is_some_and(is_mask) || (exists && inner.is_none()) {
            return (depth, Some(MASK.into()));
        }
        here = inner;
    }
    (path.len(), here.cloned().filter(|_| exists))
}
