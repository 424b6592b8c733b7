//! Listing the changes between two schemas, by walking them side by side.
//!
//! The walk guesses from the keywords what each change does, and the solver corrects it at every
//! place: a guess that no value bears out is dropped, and a difference that no keyword explains is added.

mod alternatives;
mod applied;
mod arrays;
mod branches;
mod copier;
pub(super) mod facts;
mod objects;
pub(super) mod phrases;
mod scalars;
mod unlisted;

use callpact::json::{Segment, Text};
use callpact::schema::{Graph, NodeId, pool_intersections, with_stack};
use callpact::{Schema, Value};
use hashbrown::{HashMap, HashSet};

use self::unlisted::Findings;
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
    /// All that tells it from another change at the same place, for its id.
    pub(super) facts: Vec<Value>,
    /// Whether it stands for what the other changes do not explain: see [`unlisted`].
    pub(super) is_unlisted: bool,
    edit: Edit,
}

/// Which rules a change covers.
#[derive(Clone, PartialEq, Eq)]
enum Edit {
    /// The keyword that its code names.
    Keyword,
    RenamedTo(Text),
    HostChecks,
    /// Those that the walk does not compare keyword by keyword.
    OtherRules,
    Everything,
}

impl LocalChange {
    pub(super) fn new(code: ChangeCode, effect: Effect, message: String) -> Self {
        let (steps, facts) = (Vec::new(), vec![code.as_str().into()]);
        Self {
            code,
            steps,
            effect,
            message,
            by_dropping: false,
            facts,
            is_unlisted: false,
            edit: Edit::Keyword,
        }
    }

    fn about(mut self, facts: impl IntoIterator<Item = Value>) -> Self {
        self.facts.extend(facts);
        self
    }

    /// The key that it is directly under.
    fn key(&self) -> Option<&str> {
        match &self.steps[..] {
            [Segment::Key(key)] => Some(key),
            _ => None,
        }
    }

    fn under(mut self, step: impl Into<Segment>) -> Self {
        self.steps.push(step.into());
        self
    }

    /// The same change, where it holds only in some case. `facts` say which, and `when` says it in words.
    fn qualified(mut self, when: &str, facts: Value) -> Self {
        self.message = format!("{} ({when})", self.message);
        self.facts.push(facts);
        // It covers the rules of that case alone, and not those of the place around it.
        if !matches!(self.edit, Edit::RenamedTo(_)) {
            self.edit = Edit::Keyword;
        }
        self
    }
}

/// How objects are read by whoever writes a value, and by whoever reads it.
#[derive(Clone, Copy)]
pub(super) struct Readings {
    pub(super) writer: Objects,
    pub(super) reader: Objects,
    /// Whether the new schema describes the writer, as for a tool's result.
    pub(super) new_writes: bool,
}

impl Readings {
    pub(super) fn of_inputs(objects: Objects) -> Self {
        Self { writer: objects, reader: objects, new_writes: false }
    }

    pub(super) fn of_outputs(objects: Objects) -> Self {
        Self { writer: objects, reader: Objects::Exact, new_writes: true }
    }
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
    /// The places that the walk is inside, and how often it has met one of them again.
    open: HashSet<NodePair>,
    recursions: usize,
    /// The side that writes the values: 0 for the old one.
    writer: usize,
    shapes: [HashMap<Vec<NodeId>, Value>; 2],
    nodes_to_hash: usize,
    looks_for_unlisted: bool,
    /// Those of the innermost open place.
    findings: Findings,
    steps_for_proofs: u64,
    /// Whether a limit has cut a list short or left a place unexamined.
    is_cut_short: bool,
}

/// The changes, of which more than [`LISTED`] mean that the list is cut short. If it `looks_for_unlisted` breaks,
/// the breaking ones among them cover all that breaks.
pub(super) fn between(
    old: &Schema,
    new: &Schema,
    readings: Readings,
    looks_for_unlisted: bool,
) -> Vec<LocalChange> {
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
        open: HashSet::new(),
        recursions: 0,
        writer: usize::from(readings.new_writes),
        shapes: Default::default(),
        nodes_to_hash: facts::NODES_TO_HASH,
        looks_for_unlisted,
        findings: Findings::default(),
        steps_for_proofs: unlisted::STEPS_FOR_PROOFS,
        is_cut_short: false,
    };
    let root = graphs.map(|graph| vec![graph.root()]);
    let mut found = comparison.place(root.clone());
    if looks_for_unlisted && comparison.is_cut_short {
        let message = "there are too many changes to prove that no other breaks".into();
        let change = comparison.change_of_everything(&root, comparison.breaking_effect(), message);
        found.push(LocalChange { is_unlisted: true, ..change });
    }
    found
}

impl Comparison<'_> {
    fn place(&mut self, given: NodePair) -> Vec<LocalChange> {
        let recursions = self.recursions;
        let found = self.changes_at(given.clone());
        if self.looks_for_unlisted && self.is_examined(&found, recursions) {
            self.findings.examined.insert(given);
        }
        found
    }

    /// Whether a place with the changes `found` is examined for unlisted breaks. One that leads back to an open
    /// place is, since the changes of that one are not known yet.
    fn is_examined(&self, found: &[LocalChange], recursions_before: usize) -> bool {
        self.recursions > recursions_before || found.iter().any(|it| self.breaks(it))
    }

    fn changes_at(&mut self, mut place: NodePair) -> Vec<LocalChange> {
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
                self.recursions += usize::from(self.open.contains(&place));
                return Vec::new();
            }
        }
        self.places.insert(place.clone(), None);
        self.open.insert(place.clone());
        let (skipped, recursions, outer) =
            (self.skipped, self.recursions, std::mem::take(&mut self.findings));
        let mut found = with_stack(|| self.alternatives(&place));
        self.correct(&place, &mut found, self.skipped == skipped, Edit::OtherRules);
        let findings = std::mem::replace(&mut self.findings, outer);
        self.open.remove(&place);
        if self.looks_for_unlisted
            && (self.open.is_empty()
                || self.is_examined(&found, recursions)
                || self.has_other_changes(&place))
        {
            found.extend(self.unlisted(&place, &findings, &found));
        }
        self.is_cut_short |= found.len() > LISTED;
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

    /// Brings the guessed effects into line with what is proved of the place. A difference that no change explains
    /// is added, and covers at least the rules of `narrowest`.
    fn correct(&mut self, place: &NodePair, found: &mut Vec<LocalChange>, is_whole: bool, narrowest: Edit) {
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
            let mut listed = found.iter().filter(|found| !found.is_unlisted);
            let is_explained = listed.any(|found| found.by_dropping || found.effect.within(effect) == effect);
            if let Some(value) = answer.ok().filter(|_| is_whole && !is_explained) {
                let message = format!("{words} values such as {}", phrases::short(&value));
                let narrow = (narrowest == Edit::OtherRules)
                    .then(|| self.change_of_other_rules(place, effect, &message));
                found.push(
                    narrow.flatten().unwrap_or_else(|| self.change_of_everything(place, effect, message)),
                );
            }
        }
    }
}
