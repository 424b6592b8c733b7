//! Values that hold themselves, as a host language's objects can.
//!
//! When the walk comes back to a value under a node that is still checking it, the value is assumed to pass
//! unchanged: any fault in it is found by the check that is under way. If that check then fails, the passes that were
//! remembered meanwhile may rest on a false assumption, and are forgotten. If it converts the value, the output would
//! have to hold itself, and the run is refused.
//!
//! An assumed pass must never make another rule fail, so a schema with `not`, `oneOf` or the like assumes nothing, and
//! meets the limit on depth.

use hashbrown::HashMap;

use super::run::{Checked, PathChain, Seen};
use super::{Input, Run};
use crate::schema::{Graph, Node, NodeId};

/// How much work a cyclic value may take for each pair of a node and a value that it has.
const WORK_PER_PAIR: usize = 64;
/// The work that any cyclic value may take.
const BASE_WORK: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Open,
    /// It is open, and the walk has come back to it.
    Assumed,
    Done,
}

/// What a run knows of the cycles in its value.
#[derive(Default)]
pub(super) struct Cycles {
    pairs: HashMap<(NodeId, usize), Progress>,
    /// Whether passes may be assumed. It is worked out at the first cycle.
    may_assume: Option<bool>,
    /// The work since the first cycle.
    work: usize,
}

impl<I: Input> Run<'_, I> {
    /// Checks an array or an object that may hold itself.
    pub(super) fn watching_cycles(
        &mut self,
        id: NodeId,
        input: &I,
        at: &PathChain,
        seen: Seen,
    ) -> Checked<I> {
        let (pair, graph, cycles) = ((id, input.identity()), self.graph, &mut self.cycles);
        cycles.work += usize::from(cycles.may_assume.is_some());
        if cycles.work > BASE_WORK + WORK_PER_PAIR * cycles.pairs.len() {
            return self.give_up(at, "free of cycles that take this long to check".into(), String::new());
        }
        let progress = cycles.pairs.entry(pair).or_insert(Progress::Done);
        if *progress != Progress::Done {
            if !*cycles.may_assume.get_or_insert_with(|| !has_negation(graph)) {
                return self.compound(id, input, at, seen);
            }
            *progress = Progress::Assumed;
            return Ok(None);
        }
        *progress = Progress::Open;
        let outcome = self.compound(id, input, at, seen);
        if self.cycles.pairs.insert(pair, Progress::Done) == Some(Progress::Assumed) {
            match outcome {
                Ok(None) => {}
                Ok(Some(_)) => {
                    return self.give_up(at, "free of cycles, since it is converted".into(), String::new());
                }
                Err(_) => self.cycles.work += self.forget_passes(),
            }
        }
        outcome
    }
}

/// Whether a part that passes can make the whole fail.
fn has_negation(graph: &Graph) -> bool {
    let negates = |node: &Node| {
        node.logic.as_ref().is_some_and(|it| it.one_of.is_some() || it.tests().next().is_some())
            || node.array.as_ref().is_some_and(|it| it.contains.is_some() || it.unevaluated.is_some())
            || node.object.as_ref().is_some_and(|it| it.unevaluated.is_some())
    };
    graph.ids().any(|id| negates(&graph[id]))
}
