//! Masking what a replay reports. It judges real values wherever it has them, and shows none.

use callpact::json::MAX_DEPTH;
use callpact::mask::{MASK, is_mask, masked_paths};
use callpact::{Path, Value};

use super::{Change, Difference};
use crate::Record;
use crate::conceal::Conceal;
use crate::finding::{Findings, summarize};
use crate::judge::ContractJudge;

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
    if was.unsealed && concealed.as_ref().is_none_or(|shown| shows_more_than_stored(shown, was)) {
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

/// Whether today's contract leaves a place of a sealed call in the clear that was masked when it was stored.
fn shows_more_than_stored(shown: &Record, real: &Record) -> bool {
    let read = |text: &Option<String>| Value::read(text.as_deref()?, MAX_DEPTH).ok();
    let Some((stored, shown)) = read(&real.stored_text).zip(read(&shown.text)) else { return false };
    masked_paths(&stored).iter().any(|path| shown.at(path).is_some_and(|it| !is_mask(it)))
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
