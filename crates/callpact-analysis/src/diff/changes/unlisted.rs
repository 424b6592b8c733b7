//! Proving that the breaking changes in the list are all that breaks.
//!
//! A verdict is about the whole schema, while the walk knows only some keywords. One listed change is enough to
//! explain a `no`, so another break, such as a new `not`, can stand behind it unseen. That matters once the listed
//! change is accepted.
//!
//! So at each place that has a breaking change, a schema is built from the side that writes the values, with
//! just the listed breaking changes [applied](super::applied), and the solver is asked whether the reading side
//! takes all its values. An inner place that has been examined in this way counts as applied as a whole. If the
//! answer is not `yes`, one more breaking change is listed at that place, with an id that covers the rules which the
//! walk does not compare or, where that is not enough, everything there. The root is always examined.

use callpact::Value;
use callpact::schema::{Node, NodeId, Types};
use hashbrown::{HashMap, HashSet};

use super::alternatives::{Alternative, Spread};
use super::applied::Applier;
use super::copier::Copier;
use super::{Comparison, Edit, Effect, LocalChange, NodePair, phrases};
use crate::diff::inclusion::{STEPS, Side};
use crate::diff::{Objects, Verdict};
use crate::solve::Solver;

/// The most steps for all the proofs of one diff.
pub(super) const STEPS_FOR_PROOFS: u64 = 4 * STEPS;
/// How many steps the building of one node counts for.
const STEPS_FOR_NODE: u64 = 20;

/// What the walk has found at one place.
#[derive(Default)]
pub(super) struct Findings {
    /// The inner places that have been examined.
    pub(super) examined: HashSet<NodePair>,
    /// By the nodes of an alternative of the writing side, what has become of its values of each type.
    pub(super) fates: HashMap<Vec<NodeId>, Vec<(Types, Fate)>>,
}

pub(super) enum Fate {
    /// A listed change covers all of them.
    Gone,
    /// They were compared with the reading side's alternative that has these nodes, with these breaking changes.
    Compared(Vec<NodeId>, Vec<LocalChange>),
}

impl Comparison<'_> {
    /// Notes that two alternatives were compared, and which of the changes `found` in them break.
    pub(super) fn note_pair(&mut self, sides: [&Alternative; 2], family: Types, found: &[LocalChange]) {
        if self.looks_for_unlisted {
            let own = found.iter().filter(|it| it.steps.len() <= 1 && self.breaks(it)).cloned().collect();
            let fate = Fate::Compared(sides[1 - self.writer].nodes.clone(), own);
            self.findings.fates.entry(sides[self.writer].nodes.clone()).or_default().push((family, fate));
        }
    }

    /// Notes that a listed change covers the values of `family` in an alternative of the writing side.
    pub(super) fn note_gone(&mut self, alternative: &Alternative, family: Types) {
        if self.looks_for_unlisted {
            self.findings.fates.entry(alternative.nodes.clone()).or_default().push((family, Fate::Gone));
        }
    }

    /// The effect of a change that breaks.
    pub(super) fn breaking_effect(&self) -> Effect {
        if self.writer == 0 { Effect::NARROWS } else { Effect::WIDENS }
    }

    pub(super) fn breaks(&self, change: &LocalChange) -> bool {
        change.effect.within(self.breaking_effect()) != Effect::NONE
    }

    /// Whether the rules of `place` that the walk does not compare have changed.
    pub(super) fn has_other_changes(&mut self, place: &NodePair) -> bool {
        self.values(0, &place[0]) != self.values(1, &place[1])
            && self.change_of_other_rules(place, Effect::NONE, "").is_some()
    }

    /// The change that stands for all that breaks at `place` beside what was `found`, unless nothing does.
    pub(super) fn unlisted(
        &mut self,
        place: &NodePair,
        findings: &Findings,
        found: &[LocalChange],
    ) -> Option<LocalChange> {
        let edits: Vec<_> =
            found.iter().filter(|it| it.steps.is_empty() && self.breaks(it)).map(|it| &it.edit).collect();
        if edits.contains(&&Edit::Everything) {
            return None;
        }
        let (checks, others) = (edits.contains(&&Edit::HostChecks), edits.contains(&&Edit::OtherRules));
        let message = match self.ask(place, findings, checks, others) {
            Verdict::Yes => return None,
            verdict => phrases::unexplained(&verdict, self.readings.new_writes),
        };
        let effect = self.breaking_effect();
        let narrow = self.change_of_other_rules(place, effect, &message).filter(|_| !others);
        let change = match narrow {
            Some(change) if self.ask(place, findings, checks, true).is_yes() => change,
            _ => self.change_of_everything(place, effect, message),
        };
        // The questions that correct a guess are about exact schemas, and must leave this alone.
        Some(LocalChange { is_unlisted: true, by_dropping: true, ..change })
    }

    /// Whether the reading side takes all that the writing side does, with the listed changes applied.
    fn ask(&mut self, place: &NodePair, findings: &Findings, checks: bool, others: bool) -> Verdict {
        if self.steps_for_proofs == 0 {
            // The place goes unexamined, and one change that covers the whole schema is listed instead.
            self.is_cut_short = true;
            return Verdict::Yes;
        }
        let (writer, reader) = (self.writer, 1 - self.writer);
        let spreads = [writer, reader].map(|side| Spread::of(self.graphs[side], &place[side]));
        let copier = Copier::new(self.graphs);
        let mut applier = Applier { copier, graphs: self.graphs, writer, findings, checks, others };
        // The walk lists each single value that is refused, but for `null` and those that the reader names itself.
        let named: HashSet<_> = spreads[1].listed.iter().collect();
        let stays = |value: &Value| {
            let is_unlisted =
                named.contains(value) || value.is_null() && spreads[1].unlisted.contains(Types::NULL);
            self.allows(writer, &place[writer], value)
                && (is_unlisted || self.allows(reader, &place[reader], value))
        };
        let branches = applier.place(&spreads, stays);
        let written = match branches[..] {
            [] => Node::of(Types::NONE),
            [only] => Node::reference(only),
            _ => Node::any_of(branches),
        };
        let written = applier.copier.finish(written);
        let mut copier = Copier::new(self.graphs);
        let read = copier.all_of(reader, &place[reader]);
        let read = copier.finish(read);

        let mut solver = Solver::default();
        let sides: [(_, Objects); 2] = [(&written, self.readings.writer), (&read, self.readings.reader)];
        let [inner, outer] = sides.map(|(schema, objects)| Side::new(&mut solver, schema, objects));
        let verdict = inner.is_within(&outer, &mut solver);
        let nodes = (written.graph().size() + read.graph().size()) as u64;
        let spent = STEPS.saturating_sub(solver.steps_left()) + nodes * STEPS_FOR_NODE;
        self.steps_for_proofs = self.steps_for_proofs.saturating_sub(spent);
        verdict
    }
}
