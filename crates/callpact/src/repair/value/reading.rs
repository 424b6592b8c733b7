//! What the value stage makes of one value.

use std::rc::Rc;

use super::ValueStage;
use crate::Refusal;
use crate::check::{Code, Error, Run};
use crate::json::{Path, Segment, Text, Value};
use crate::repair::budget::RepairBudget;
use crate::repair::{Repair, RepairCode};

/// One reading of a value. Its paths start at that value, so that it can be reused wherever that goes.
#[derive(Clone, Default)]
pub(in crate::repair) struct ValueReading {
    /// The new value, where it differs.
    pub(super) value: Option<Value>,
    log: Vec<Entry>,
    /// How many repairs the log has, with those of members and items.
    pub(super) repairs: usize,
    /// Whether there is a repair other than a default.
    pub(super) is_repaired: bool,
    /// Whether the reading must not be accepted. The reason is in the log, or is one that validation finds.
    pub(super) refused: bool,
    /// How many of the keys sent are left out.
    pub(super) lost: usize,
    /// How many undeclared keys with content were let go.
    pub(super) ignored: usize,
    /// The undeclared keys that were let go, in this object or in this array's items.
    pub(super) strays: Vec<Stray>,
}

/// An undeclared key that did not refuse its object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Stray {
    /// The index of the item that had it, if it was not this object's own.
    pub(super) item: Option<usize>,
    pub(super) key: Text,
    pub(super) kind: StrayKind,
}

/// What dropping an undeclared key takes away, which decides whether enclosing values look at it again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum StrayKind {
    /// Nothing: it is null or a copy, or the caller asked for every such key to be dropped.
    Empty,
    /// An empty string, list or object, which may be a selection of nothing.
    Blank,
    /// The model's words about its own output.
    Talk,
    /// Any other value.
    Content,
}

#[derive(Clone)]
enum Entry {
    Repair(Repair),
    Fault(Box<Error>),
    Under(Segment, Rc<[Entry]>),
}

impl ValueReading {
    /// The reading that `sent` stands for `value`.
    pub(super) fn replacing(code: RepairCode, sent: &Value, value: Value) -> Self {
        let mut reading = Self { value: Some(value), ..Self::default() };
        reading.note(code, Path::root(), sent.clone());
        reading
    }

    pub(super) fn refusing(error: Error) -> Self {
        let mut reading = Self::default();
        reading.fault(error);
        reading
    }

    pub(in crate::repair) fn result<'v>(&'v self, sent: &'v Value) -> &'v Value {
        self.value.as_ref().unwrap_or(sent)
    }

    pub(super) fn note(&mut self, code: RepairCode, path: Path, was: Value) {
        self.repairs += 1;
        self.is_repaired |= code != RepairCode::Default;
        self.lost += usize::from(matches!(code, RepairCode::DroppedKey | RepairCode::NullAsAbsent));
        self.log.push(Entry::Repair(Repair { code, path, was }));
    }

    pub(super) fn fault(&mut self, error: Error) {
        self.refused = true;
        self.log.push(Entry::Fault(Box::new(error)));
    }

    /// Takes in the record of a member or item, and gives its new value.
    #[inline]
    pub(super) fn absorb(&mut self, at: impl Into<Segment>, inner: Self) -> Option<Value> {
        self.count_in(&inner);
        if !inner.log.is_empty() {
            self.log.push(Entry::Under(at.into(), inner.log.into()));
        }
        inner.value
    }

    /// This reading, followed by `next` on its result.
    pub(super) fn then(mut self, mut next: Self) -> Self {
        self.count_in(&next);
        self.log.append(&mut next.log);
        Self { value: next.value.or(self.value), strays: next.strays, ..self }
    }

    /// Whether `test` holds for each repair, which it gets with the path that leads to it.
    pub(super) fn all_repairs(&self, mut test: impl FnMut(Path, &Repair) -> bool) -> bool {
        visit_log(&self.log, &mut Path::root(), &mut |path, entry| match entry {
            Entry::Repair(repair) => test(joined(path, &repair.path), repair),
            _ => true,
        })
    }

    fn count_in(&mut self, other: &Self) {
        self.is_repaired |= other.is_repaired;
        self.repairs += other.repairs;
        self.refused |= other.refused;
        self.lost += other.lost;
        self.ignored += other.ignored;
    }
}

/// The path of one key.
pub(super) fn at(key: &str) -> Path {
    [key].into_iter().collect()
}

/// Calls `visit` on each repair and fault with the path that leads to it, until that answers false.
fn visit_log(log: &[Entry], path: &mut Path, visit: &mut impl FnMut(&Path, &Entry) -> bool) -> bool {
    log.iter().all(|entry| match entry {
        Entry::Under(segment, inner) => {
            path.push(segment.clone());
            let more = visit_log(inner, path, visit);
            path.pop();
            more
        }
        _ => visit(path, entry),
    })
}

fn joined(outer: &Path, inner: &Path) -> Path {
    outer.iter().chain(inner.iter()).cloned().collect()
}

impl ValueStage<'_> {
    /// The value that `reading` makes of `sent`, with its record added to `repairs`.
    pub(in crate::repair) fn apply(
        &self,
        reading: ValueReading,
        sent: Value,
        repairs: &mut Vec<Repair>,
    ) -> Result<Value, Refusal> {
        if reading.refused {
            return Err(self.explain(&reading, &sent));
        }
        let mut budget = RepairBudget::within(self.limits);
        if !budget.allow_repairs(repairs.len() + reading.repairs) {
            return Err(RepairBudget::error().into());
        }
        repairs.reserve_exact(reading.repairs);
        let complete = visit_log(&reading.log, &mut Path::root(), &mut |path, entry| {
            if let Entry::Repair(Repair { code, path: inner, was }) = entry {
                repairs.push(Repair { code: *code, path: joined(path, inner), was: was.clone() });
            }
            budget.take_path(path)
        });
        if !complete {
            return Err(RepairBudget::error().into());
        }
        if let Some(value) = &reading.value {
            self.check_depth(value)?;
        }
        Ok(reading.value.unwrap_or(sent))
    }

    fn explain(&self, reading: &ValueReading, sent: &Value) -> Refusal {
        let (graph, most) = (self.graphs.trial, self.limits.errors.max(1));
        let mut errors = Vec::new();
        visit_log(&reading.log, &mut Path::root(), &mut |path, entry| {
            if let Entry::Fault(fault) = entry {
                let mut error = Error::clone(fault);
                error.path = joined(path, &fault.path);
                errors.push(error);
            }
            errors.len() < most
        });
        let invalid = Run::new(graph, self.limits).check(graph.root(), reading.result(sent)).err();
        let mut invalid = invalid.unwrap_or_default();
        // A fault of this stage says more than validation does about the same value.
        invalid.retain(|it| !errors.iter().any(|fault| it.path.starts_with(&fault.path)));
        errors.append(&mut invalid);
        errors.truncate(most);
        if errors.is_empty() {
            errors.push(Error::new(
                Code::Union,
                Path::root(),
                "a value that fits one of its alternatives",
                "",
            ));
        }
        Refusal::new(errors)
    }

    pub(in crate::repair) fn check_depth(&self, value: &Value) -> Result<(), Error> {
        let depth = self.limits.depth();
        if nests_within(value, depth) {
            return Ok(());
        }
        Err(Error::new(Code::Limit, Path::root(), format!("nested at most {depth} deep"), "deeper"))
    }
}

fn nests_within(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(|item| nests_within(item, depth - 1)),
        Value::Object(members) => depth > 0 && members.values().all(|it| nests_within(it, depth - 1)),
        _ => true,
    }
}
