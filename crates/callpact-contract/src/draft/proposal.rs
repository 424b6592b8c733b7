//! One step or hole, before it is written.

use callpact::json::Object;
use callpact::{Value, object};

use crate::contract::Pointer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProposalKind {
    Step,
    Hole,
    /// A hole for a key that an open object keeps. The gate would pass it, though nothing reads it any more.
    HoleUnseenByGate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Proposal {
    pub(super) kind: ProposalKind,
    pub(super) at: Pointer,
    /// Where a move leads.
    pub(super) target: Option<Pointer>,
    /// It as a contract writes it, but for `when`.
    entry: Value,
    /// The tags of the branches that it is limited to, each with its value or values.
    pub(super) when: Object,
}

impl Proposal {
    /// The step `name` at the path `at`, with `options`.
    pub(super) fn step<'k>(
        name: &str,
        at: &Pointer,
        options: impl IntoIterator<Item = (&'k str, Value)>,
    ) -> Self {
        let body: Object = [("at", at.to_string().into())].into_iter().chain(options).collect();
        let entry = object! { name => body };
        Self { kind: ProposalKind::Step, at: at.clone(), target: None, entry, when: Object::new() }
    }

    pub(super) fn moving(from: &Pointer, to: &Pointer) -> Self {
        let entry = object! { "move" => object! { "from" => from.to_string(), "to" => to.to_string() } };
        let (at, target) = (from.clone(), Some(to.clone()));
        Self { kind: ProposalKind::Step, at, target, entry, when: Object::new() }
    }

    pub(super) fn hole(at: &Pointer, decide: &str, candidates: impl IntoIterator<Item = Self>) -> Self {
        let candidates: Vec<_> = candidates.into_iter().map(|candidate| candidate.entry).collect();
        let candidates = (!candidates.is_empty()).then(|| ("candidates", candidates.into()));
        let options = [("decide", decide.into())].into_iter().chain(candidates);
        Self { kind: ProposalKind::Hole, ..Self::step("hole", at, options) }
    }

    /// The same step, which sends the values that it cannot take to review.
    pub(super) fn reviewed(mut self) -> Self {
        set_option(&mut self.entry, "otherwise", "review".into());
        self
    }

    /// It as an item of `migrate`.
    pub(super) fn written(&self) -> Value {
        let mut entry = self.entry.clone();
        if self.when.is_empty() {
            return entry;
        }
        set_option(&mut entry, "when", self.when.clone().into());
        // A candidate is there to be copied, and must then apply to the same branch.
        let candidates = entry.at_mut(&["hole", "candidates"].into_iter().collect());
        for candidate in candidates.and_then(Value::as_array_mut).into_iter().flatten() {
            set_option(candidate, "when", self.when.clone().into());
        }
        entry
    }
}

fn set_option(entry: &mut Value, key: &str, value: Value) {
    let body = entry.as_object_mut().and_then(|kinds| kinds.iter_mut().next());
    if let Some((_, Value::Object(options))) = body {
        options.insert(key, value);
    }
}
