//! Masking what a replay reports. It judges real values wherever it has them, and shows none.

use callpact::mask::{MASK, is_mask};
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
