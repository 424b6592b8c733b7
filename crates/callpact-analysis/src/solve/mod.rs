//! Finding a value in a set that schemas describe, or proving that there is none.
//!
//! Inclusion asks for a value of one schema outside another; a sample is a value of a schema that
//! reaches some place. The question is split by type, then by alternative, then by key and item,
//! until only numbers and strings are left. Work is counted in steps, not in time, so that every
//! machine gives the same answer.

mod arrays;
mod automaton;
mod case;
mod distinct;
mod lookaround;
mod membership;
mod numbers;
mod objects;
mod search;
mod sets;
mod steps;
mod strings;
mod translate;
mod unevaluated;

use std::rc::Rc;

use callpact::Value;
use hashbrown::HashMap;

pub(crate) use numbers::{digits_and_exponent, shifted};
pub(crate) use search::KINDS;
pub(crate) use sets::{ItemRange, Set, Sets, exactly};
pub(crate) use steps::NamedCheck;
pub(crate) use translate::SchemaSets;

/// Why no value was found. Where several ways were tried, the greatest of their misses stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Miss {
    /// It is proved that there is none.
    Empty,
    /// Undecided, for this reason.
    Unsure(&'static str),
    /// There may be one that nests deeper than this round looks.
    Deep,
}

impl Miss {
    /// Whether the miss stands for this round whatever else is assumed. An unsure case may yet be
    /// settled by further rules.
    fn is_final(self) -> bool {
        !matches!(self, Self::Unsure(_))
    }
}

pub(crate) type Answer = Result<Rc<Value>, Miss>;

pub(crate) const OUT_OF_STEPS: &str = "the question is too large to decide within the step limit";
pub(crate) const TOO_DEEP: &str = "it depends on values that nest too deeply";
/// How deep a value that is built may nest. Proofs may go deeper.
const DEEPEST: usize = callpact::json::DEFAULT_DEPTH;
const TOO_LARGE: Miss = Miss::Unsure("it depends on values that are too large to build");

/// The sets of one or more schemas, and what is known about them so far.
#[derive(Default)]
pub(crate) struct Solver {
    pub(crate) sets: Sets,
    known: search::SearchMemo,
    automata: HashMap<Set, Option<automaton::Automaton>>,
    /// At zero, no result is trusted or remembered.
    steps_left: u64,
}

impl Solver {
    /// A small value of `set`, found in at most `steps` steps.
    pub(crate) fn solve(&mut self, set: Set, steps: u64) -> Answer {
        self.steps_left = steps;
        // Shallow rounds come first, so that a recursive schema gives a shallow value.
        let mut rounds =
            [2, 3, 5, 8, 16, 40, 130, 1024].into_iter().map(|depth| self.find_within(set, depth));
        rounds.find(|answer| !matches!(answer, Err(Miss::Deep))).unwrap_or(Err(Miss::Deep))
    }

    /// The steps that the last [`solve`](Self::solve) did not use.
    pub(crate) fn steps_left(&self) -> u64 {
        self.steps_left
    }

    fn charge(&mut self, steps: usize) -> Result<(), Miss> {
        self.steps_left = self.steps_left.saturating_sub(steps as u64);
        if self.steps_left == 0 { Err(Miss::Unsure(OUT_OF_STEPS)) } else { Ok(()) }
    }

    /// A copy of `value`, paid for by its size: shared nodes can double a value at every level.
    fn copy(&mut self, value: &Value) -> Result<Value, Miss> {
        self.charge(weight(value))?;
        if !nests_within(value, DEEPEST) {
            return Err(Miss::Unsure(TOO_DEEP));
        }
        Ok(value.clone())
    }
}

fn nests_within(value: &Value, levels: usize) -> bool {
    let mut inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|it| it.values()));
    inner.all(|inner| levels > 0 && nests_within(inner, levels - 1))
}

fn weight(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / 64,
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(members) => members.values().map(weight).sum(),
        _ => 0,
    }
}
