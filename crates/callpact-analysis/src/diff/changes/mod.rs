//! Listing the changes between two schemas, by walking them side by side.
//!
//! The walk guesses from the keywords what each change does, and the solver corrects it at every
//! place: a guess that no value bears out is dropped, and a difference that no keyword explains is added.

mod alternatives;
mod arrays;
mod branches;
mod objects;
pub(super) mod phrases;
mod scalars;

use callpact::json::Segment;
use callpact::schema::{Graph, NodeId, pool_intersections, with_stack};
use callpact::{Schema, Value};
use hashbrown::HashMap;

use super::{ChangeCode, Objects};
use crate::solve::{Answer, Miss, SchemaSets, Set, Solver};

/// The most steps for the question about one place.
const STEPS_FOR_ONE: u64 = 300_000;
/// The most steps for all such questions.
const STEPS_FOR_ALL: u64 = 1_500_000;
/// The most changes that are listed.
pub(super) const LISTED: usize = 1000;
/// The most places that are compared.
const PLACES: usize = 50_000;
/// The key in a path that stands for every item or every undeclared key.
const EVERY: &str = "*";

/// What a change does to the set of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Effect {
    /// Some old value no longer fits.
    pub(super) loses: bool,
    /// Some new value did not fit before.
    pub(super) gains: bool,
}

impl Effect {
    pub(super) const NONE: Self = Self { loses: false, gains: false };
    const NARROWS: Self = Self { loses: true, gains: false };
    const WIDENS: Self = Self { loses: false, gains: true };

    pub(super) fn within(self, limit: Self) -> Self {
        Self { loses: self.loses && limit.loses, gains: self.gains && limit.gains }
    }
}

/// A change, seen from some place above it.
#[derive(Clone)]
pub(super) struct LocalChange {
    pub(super) code: ChangeCode,
    /// From the change outwards.
    pub(super) steps: Vec<Segment>,
    pub(super) effect: Effect,
    pub(super) message: String,
    /// Whether the effect rests on which keys `parse` drops. The solver is asked about exact schemas
    /// here, and so cannot correct such a guess.
    by_dropping: bool,
}

impl LocalChange {
    pub(super) fn new(code: ChangeCode, effect: Effect, message: String) -> Self {
        Self { code, steps: Vec::new(), effect, message, by_dropping: false }
    }

    fn under(mut self, step: impl Into<Segment>) -> Self {
        self.steps.push(step.into());
        self
    }

    fn qualified(mut self, when: &str) -> Self {
        self.message = format!("{} ({when})", self.message);
        self
    }
}

/// How objects are read by whoever writes a value, and by whoever reads it.
#[derive(Clone, Copy)]
pub(super) struct Readings {
    pub(super) writer: Objects,
    pub(super) reader: Objects,
}

/// The nodes that apply to one value in the old schema, and in the new.
type NodePair = [Vec<NodeId>; 2];

struct Comparison<'g> {
    graphs: [&'g Graph; 2],
    sides: [SchemaSets; 2],
    readings: Readings,
    solver: Solver,
    steps_left: u64,
    /// `None` while a place is open, and after that if it is part of a recursion.
    places: HashMap<NodePair, Option<Vec<LocalChange>>>,
    /// How often the walk has met a place whose changes are listed elsewhere.
    skipped: usize,
}

/// At most one more than [`LISTED`] changes.
pub(super) fn between(old: &Schema, new: &Schema, readings: Readings) -> Vec<LocalChange> {
    let schemas = [old, new].map(|schema| match readings.writer {
        Objects::AsParsed => Schema::from(pool_intersections(schema.graph()).into_owned()),
        Objects::Exact => schema.clone(),
    });
    let graphs = schemas.each_ref().map(Schema::graph);
    let (sides, solver) = (schemas.each_ref().map(SchemaSets::new), Solver::default());
    let mut comparison = Comparison {
        graphs,
        sides,
        readings,
        solver,
        steps_left: STEPS_FOR_ALL,
        places: HashMap::new(),
        skipped: 0,
    };
    comparison.place(graphs.map(|graph| vec![graph.root()]))
}

impl Comparison<'_> {
    fn place(&mut self, mut place: NodePair) -> Vec<LocalChange> {
        for (nodes, graph) in place.iter_mut().zip(self.graphs) {
            for id in nodes {
                while let Some(target) = graph[*id].alias_of().filter(|_| graph[*id].notes.is_none()) {
                    *id = target;
                }
            }
        }
        match self.places.get(&place) {
            Some(Some(known)) => return known.clone(),
            None if self.places.len() < PLACES => {}
            _ => {
                self.skipped += 1;
                return Vec::new();
            }
        }
        self.places.insert(place.clone(), None);
        let skipped = self.skipped;
        let mut found = with_stack(|| self.alternatives(&place));
        self.correct(&place, &mut found, self.skipped == skipped);
        found.truncate(LISTED + 1);
        self.places.insert(place, (self.skipped == skipped).then(|| found.clone()));
        found
    }

    /// The changes at `place`, which lies one `step` further in.
    fn inner(&mut self, step: impl Into<Segment>, place: NodePair) -> Vec<LocalChange> {
        let step = step.into();
        self.place(place).into_iter().map(|found| found.under(step.clone())).collect()
    }

    fn values(&mut self, side: usize, nodes: &[NodeId]) -> Set {
        let parts: Vec<_> =
            nodes.iter().map(|&id| self.sides[side].valid(&mut self.solver.sets, id)).collect();
        self.solver.sets.all(parts)
    }

    fn allows(&self, side: usize, nodes: &[NodeId], value: &Value) -> bool {
        nodes.iter().all(|&id| self.sides[side].schema.node_allows(id, value))
    }

    fn difference(&mut self, inside: Set, outside: Set) -> Answer {
        if inside == outside {
            return Err(Miss::Empty);
        }
        let (difference, steps) =
            (self.solver.sets.all([inside, !outside]), self.steps_left.min(STEPS_FOR_ONE));
        let answer = self.solver.solve(difference, steps);
        self.steps_left -= steps - self.solver.steps_left();
        answer
    }

    /// Brings the guessed effects into line with what is proved of the place.
    fn correct(&mut self, place: &NodePair, found: &mut Vec<LocalChange>, is_whole: bool) {
        let [old, new] = [0, 1].map(|side| self.values(side, &place[side]));
        let (lost, gained) = (self.difference(old, new), self.difference(new, old));
        let possible = Effect { loses: lost != Err(Miss::Empty), gains: gained != Err(Miss::Empty) };
        found.retain_mut(|found| {
            let guess = found.effect;
            found.effect = if found.by_dropping { guess } else { guess.within(possible) };
            guess == Effect::NONE || found.effect != Effect::NONE
        });
        for (answer, effect, words) in
            [(lost, Effect::NARROWS, "no longer takes"), (gained, Effect::WIDENS, "now also takes")]
        {
            // To an exact question, a key that is added or removed is a difference either way.
            let is_explained =
                found.iter().any(|found| found.by_dropping || found.effect.within(effect) == effect);
            if let Some(value) = answer.ok().filter(|_| is_whole && !is_explained) {
                let message = format!("{words} values such as {}", phrases::short(&value));
                found.push(LocalChange::new(ChangeCode::RuleChanged, effect, message));
            }
        }
    }
}
