//! One round: walking the old values and the new version side by side.
//!
//! The walk passes over whatever fits already. Where a value has another form, [`values`](super::values)
//! proposes the step. Keys that only one side has are gathered for as far as a move can reach, which is one
//! element of a list or one branch of a tagged union, and are then paired by [`keys`](super::keys).

use callpact::json::Text;
use callpact::schema::{Node, NodeId, Types, Undeclared};
use callpact::{Schema, Value};
use callpact_analysis::diff::{Objects, Verdict, inclusion};

use super::keys::LoneKey;
use super::proposal::{Proposal, ProposalKind};
use super::side::{Members, Side};
use crate::contract::{Action, Contract, Part, Pointer};

/// The most levels that are compared.
pub(super) const DEEPEST: usize = 32;
/// The most places that one round looks at.
const MOST_PLACES: usize = 5_000;
/// The most pairs of a gone key and an added one that one round looks at.
const MOST_PAIRS: usize = 250_000;

pub(super) struct Comparison {
    pub(super) old: Side,
    pub(super) new: Side,
    /// The source and the target of each move so far.
    pub(super) moves: Vec<(Pointer, Pointer)>,
    /// Whether the new version has an object that declares keys and also keeps others.
    has_open_objects: bool,
    /// The new version's nodes on the way to the current place.
    ancestors: Vec<NodeId>,
    /// One of those that has been met again inside itself, with old values that do not fit it.
    recurring: Option<NodeId>,
    places: usize,
    pairs: usize,
}

/// What has been found in a part of the value within which keys can move.
#[derive(Default)]
pub(super) struct MoveScope {
    pub(super) gone: Vec<LoneKey>,
    pub(super) added: Vec<LoneKey>,
    pub(super) proposals: Vec<Proposal>,
    /// How many causes have been found for old values not to fit.
    causes: usize,
}

impl MoveScope {
    fn propose(&mut self, proposals: impl IntoIterator<Item = Proposal>) {
        for proposal in proposals {
            self.proposals.push(proposal);
            self.causes += 1;
        }
    }
}

/// The values of a tag that select the same kinds of object, which are given by their positions.
struct Branch {
    tags: Vec<Value>,
    old: Vec<usize>,
    new: Vec<usize>,
}

/// The steps and holes that lead on from the steps of `trial`, which has two versions.
pub(super) fn proposals(trial: &Contract) -> Vec<Proposal> {
    let (route, goal) = (trial.route(0, 1), super::trial::goal(trial));
    let moves = route.steps.iter().filter_map(|step| match &step.action {
        Action::Move { from, .. } => Some((step.scope.with_keys(from), step.target())),
        _ => None,
    });
    let mut comparison = Comparison {
        old: Side::new(&route.after),
        new: Side::new(&goal),
        moves: moves.collect(),
        has_open_objects: has_open_objects(&goal),
        ancestors: Vec::new(),
        recurring: None,
        places: 0,
        pairs: 0,
    };
    let (whole, old, new) = (Pointer::default(), comparison.old.root(), comparison.new.root());
    let proposals = comparison.element(&whole, old, new);
    // With part of the keys unseen, no pair of them is known to be the only one.
    if comparison.places > MOST_PLACES {
        return vec![past_limit(trial, &format!("more than {MOST_PLACES} places to be compared"))];
    }
    if comparison.pairs > MOST_PAIRS {
        return vec![past_limit(trial, &format!("more than {MOST_PAIRS} pairs of keys to be compared"))];
    }
    proposals
}

/// The hole for a change that has `excess`, and so is not drafted.
pub(super) fn past_limit(trial: &Contract, excess: &str) -> Proposal {
    let decide = format!("the change needs {excess}: write the steps, or one `call`");
    let mut hole = Proposal::hole(&Pointer::default(), &decide, []);
    if has_open_objects(&super::trial::goal(trial)) {
        hole.kind = ProposalKind::HoleUnseenByGate;
    }
    hole
}

fn has_open_objects(schema: &Schema) -> bool {
    let graph = schema.graph();
    let is_open = |id: NodeId| {
        graph[id].object.as_ref().is_some_and(|rules| {
            let is_closed = matches!(rules.undeclared, Undeclared::Closed | Undeclared::Reject);
            let keeps_others = !is_closed || !rules.key_rules.is_empty();
            keeps_others && !rules.properties.is_empty()
        })
    };
    graph.reachable(graph.root()).into_iter().any(is_open)
}

impl Comparison {
    /// Counts one more place, and says whether it may be looked at.
    pub(super) fn admit_place(&mut self) -> bool {
        self.places += 1;
        self.places <= MOST_PLACES
    }

    /// Counts the pairs of keys in `scope`, and says whether they may be looked at.
    pub(super) fn admit_pairs(&mut self, scope: &MoveScope) -> bool {
        self.pairs += scope.gone.len() * scope.added.len();
        self.pairs <= MOST_PAIRS && self.places <= MOST_PLACES
    }

    pub(super) fn fit(&self, old: NodeId, new: NodeId) -> Verdict {
        inclusion(&self.old.schema(old), &self.new.schema(new), Objects::Exact)
    }

    /// Compares a place that no move leads into or out of.
    fn element(&mut self, at: &Pointer, old: NodeId, new: NodeId) -> Vec<Proposal> {
        // An open object also takes a key that it has renamed, so that fitting it does not settle the matter.
        if old == NodeId::NEVER || (!self.has_open_objects && self.fit(old, new).is_yes()) {
            return Vec::new();
        }
        let mut scope = MoveScope::default();
        self.place(at, old, new, &mut scope);
        self.pair_keys(scope)
    }

    fn place(&mut self, at: &Pointer, old: NodeId, new: NodeId, scope: &mut MoveScope) {
        if old == NodeId::NEVER || self.recurring.is_some() || !self.admit_place() {
            return;
        }
        let fit = self.fit(old, new);
        // Even where the old values fit, an object may have gained a key to which another has moved.
        let (old_types, new_types) = (self.old.types(old), self.new.types(new));
        let is_alike = || inclusion(&self.new.schema(new), &self.old.schema(old), Objects::Exact).is_yes();
        if fit.is_yes() && (!(old_types & new_types).overlaps(Types::CONTAINER) || is_alike()) {
            return;
        }
        let identity = self.new.resolved(new);
        if self.ancestors.contains(&identity) {
            self.recurring = (!fit.is_yes()).then_some(identity);
            return;
        }
        if at.len() >= DEEPEST {
            let decide = "nothing this deep is compared: write the steps for it";
            return scope.propose((!fit.is_yes()).then(|| Proposal::hole(at, decide, [])));
        }
        if !fit.is_yes()
            && let Some(proposal) = self.change_of_form(at, old, new)
        {
            return scope.propose([proposal]);
        }

        let (causes, before) = (scope.causes, [scope.gone.len(), scope.added.len(), scope.proposals.len()]);
        self.ancestors.push(identity);
        // A `*` would reach the members of objects as well as the items of arrays.
        if old_types & Types::CONTAINER == Types::ARRAY && new_types.overlaps(Types::ARRAY) {
            self.arrays(at, old, new, scope);
        } else if (old_types & new_types).overlaps(Types::OBJECT)
            && !(old_types.overlaps(Types::ARRAY) && self.old.members_of(old).declared.is_empty())
        {
            self.objects(at, old, new, scope);
        }
        self.ancestors.pop();
        if self.recurring.take_if(|node| *node == identity).is_some() {
            // Steps for its first levels would only be in the way of the one function that is needed.
            scope.gone.truncate(before[0]);
            scope.added.truncate(before[1]);
            scope.proposals.truncate(before[2]);
            let decide = "the change recurs at any depth, and a path reaches only one: write a `call` for it";
            scope.propose([Proposal::hole(at, decide, [])]);
        } else if !fit.is_yes() && (scope.causes == causes || !new_types.contains(old_types)) {
            scope.propose([self.narrowing(at, old, new, fit)]);
        }
    }

    fn arrays(&mut self, at: &Pointer, old: NodeId, new: NodeId, scope: &mut MoveScope) {
        let ((old_positions, old_item), (new_positions, new_item)) =
            (self.old.items(old), self.new.items(new));
        if old_positions.len() != new_positions.len() {
            return;
        }
        for (index, (old, new)) in old_positions.into_iter().zip(new_positions).enumerate() {
            scope.propose(self.element(&at.with_keys(&[index.to_string().into()]), old, new));
        }
        scope.propose(self.element(&at.join([Part::Every]), old_item, new_item));
    }

    fn objects(&mut self, at: &Pointer, old: NodeId, new: NodeId, scope: &mut MoveScope) {
        let (old, new) = (self.old.objects(old), self.new.objects(new));
        match self.tagged(&old, &new) {
            Some((tag, branches)) => self.branches(at, &tag, &branches, [&old, &new], scope),
            None => {
                let (old, new) = (self.old.members(&old), self.new.members(&new));
                self.members(at, &old, &new, scope);
            }
        }
    }

    fn members(&mut self, at: &Pointer, old: &Members, new: &Members, scope: &mut MoveScope) {
        if old.declared.is_empty() && new.declared.is_empty() && new.others != NodeId::NEVER {
            return scope.propose(self.element(&at.join([Part::Every]), old.others, new.others));
        }
        for (key, was) in old.declared.iter() {
            let inner = at.with_keys(&[key.into()]);
            let Some(is) = new.declared.get(key) else {
                self.gather_gone(inner, *was, new.others != NodeId::NEVER, &mut scope.gone);
                scope.causes += 1;
                continue;
            };
            if is.required && !was.required {
                scope.propose([self.absence(&inner, Some(*was), is.node)]);
            }
            self.place(&inner, was.node, is.node, scope);
        }
        for (key, is) in new.declared.iter().filter(|(key, _)| !old.declared.contains_key(key)) {
            self.gather_added(at.with_keys(&[key.into()]), *is, &mut scope.added);
            scope.causes += usize::from(is.required);
        }
    }

    /// The key that both sides have and that best tells their kinds of object apart, with its branches.
    fn tagged(&mut self, old: &[Node], new: &[Node]) -> Option<(Text, Vec<Branch>)> {
        if old.len() < 2 && new.len() < 2 {
            return None;
        }
        let mut best: Option<(Text, Vec<Branch>)> = None;
        for key in old.first()?.object.as_ref()?.properties.keys() {
            let Some(branches) = self.branches_by(key, old, new) else { continue };
            let is_useful = branches.iter().any(|it| !it.new.is_empty())
                && branches.iter().any(|it| it.old.len() < old.len() || it.new.len() < new.len());
            if is_useful && best.as_ref().is_none_or(|(_, known)| branches.len() > known.len()) {
                best = Some((key.into(), branches));
            }
        }
        best
    }

    fn branches_by(&mut self, key: &str, old: &[Node], new: &[Node]) -> Option<Vec<Branch>> {
        let old: Vec<_> = old.iter().map(|it| self.old.tag_values(it, key)).collect::<Option<_>>()?;
        let new: Vec<_> = new.iter().map(|it| self.new.tag_values(it, key)).collect::<Option<_>>()?;
        let mut branches: Vec<Branch> = Vec::new();
        for tag in old.iter().flatten() {
            let [old, new] = [&old, &new]
                .map(|lists| (0..lists.len()).filter(|&at| lists[at].contains(tag)).collect::<Vec<_>>());
            match branches.iter_mut().find(|it| it.old == old && it.new == new) {
                Some(branch) if branch.tags.contains(tag) => {}
                Some(branch) => branch.tags.push(tag.clone()),
                None => branches.push(Branch { tags: vec![tag.clone()], old, new }),
            }
        }
        Some(branches)
    }

    /// Compares each branch with its own counterpart. What several branches need is proposed once.
    fn branches(
        &mut self,
        at: &Pointer,
        tag: &Text,
        branches: &[Branch],
        [old, new]: [&[Node]; 2],
        scope: &mut MoveScope,
    ) {
        let tag_at = at.with_keys(std::slice::from_ref(tag));
        let (all_old, all_new) = (self.old.members(old), self.new.members(new));
        if let (Some(was), Some(is)) = (all_old.declared.get(tag), all_new.declared.get(tag)) {
            self.place(&tag_at, was.node, is.node, scope);
        }

        let mut needed: Vec<(Proposal, Vec<Value>)> = Vec::new();
        for branch in branches.iter().filter(|branch| !branch.new.is_empty()) {
            let pick =
                |all: &[Node], picked: &[usize]| Vec::from_iter(picked.iter().map(|&it| all[it].clone()));
            let mut old = self.old.members(&pick(old, &branch.old));
            let mut new = self.new.members(&pick(new, &branch.new));
            // The tag has been compared, and within its branch it fits.
            if let Some(is) = new.declared.get_mut(tag) {
                is.node = NodeId::ANY;
            }
            if let Some(was) = old.declared.get_mut(tag) {
                was.node = NodeId::NEVER;
            }
            let mut inner = MoveScope::default();
            self.members(at, &old, &new, &mut inner);
            for proposal in self.pair_keys(inner) {
                match needed.iter_mut().find(|(known, _)| *known == proposal) {
                    Some((_, tags)) => tags.extend(branch.tags.iter().cloned()),
                    None => needed.push((proposal, branch.tags.clone())),
                }
            }
        }

        let all_tags: usize = branches.iter().map(|branch| branch.tags.len()).sum();
        for (mut proposal, tags) in needed {
            if tags.len() < all_tags {
                let values = match &tags[..] {
                    [only] if only.as_array().is_none() => only.clone(),
                    _ => tags.into(),
                };
                proposal.when.insert(tag_at.to_string(), values);
            }
            scope.propose([proposal]);
        }
    }
}
