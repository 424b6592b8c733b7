//! A migration step, ready to run on a value or on a schema.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use callpact::json::Text;
use callpact::mask::masked_paths;
use callpact::{Path, Schema, Value};

use super::convert::Conversion;
use super::expression::Expression;
use super::{Part, Pointer};

/// A function of the program that uses the contract. An `Err` says why it cannot take the value.
pub type HostFunction = Arc<dyn Fn(&Value) -> Result<Value, String> + Send + Sync>;

/// A host function as a contract names it. The command line has none, and can still check the file.
#[derive(Clone)]
pub(crate) struct HostCall {
    pub(super) name: String,
    pub(super) function: Option<HostFunction>,
    /// The places in its argument that it looks at, if the contract says. It passes the others on
    /// where they are, or leaves them out.
    pub(super) reads: Option<Vec<Pointer>>,
}

impl HostCall {
    pub(crate) fn is_bound(&self) -> bool {
        self.function.is_some()
    }

    /// Whether it would look at a mask in `argument`.
    pub(super) fn needs_mask_in(&self, argument: &Value) -> bool {
        let is_read =
            |path: &Path| self.reads.as_ref().is_none_or(|reads| reads.iter().any(|it| it.overlaps(path)));
        masked_paths(argument).iter().any(is_read)
    }

    /// Whether it leaves `place` alone when it is given the value at `scope`.
    pub(super) fn passes_on(&self, scope: &Pointer, place: &Pointer) -> bool {
        let is_read = |read: &Pointer| scope.join(read.iter().cloned()).meets(place);
        place.len() > scope.len() && self.reads.as_ref().is_some_and(|reads| !reads.iter().any(is_read))
    }

    pub(super) fn run(&self, value: &Value) -> Result<Value, String> {
        let missing = || format!("needs the host function `{}`, which only a program can supply", self.name);
        self.function.as_ref().ok_or_else(missing)?(value)
    }
}

impl fmt::Debug for HostCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// One condition of a `when`: `depth` steps into the scope, `keys` lead to one of `values`.
#[derive(Clone, Debug)]
pub(crate) struct WhenTest {
    pub(super) depth: usize,
    pub(super) keys: Vec<Text>,
    pub(super) values: Vec<Value>,
}

/// The pairs of a `map`, in the author's order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pairs {
    list: Vec<(Value, Value)>,
    positions: HashMap<Value, usize>,
    /// For a way back: the values into which several old ones merge.
    pub(super) merged: Vec<Value>,
}

impl Pairs {
    /// Up to this many pairs, a scan is quicker than hashing.
    const SCAN_LIMIT: usize = 8;

    /// Adds a pair, unless `from` has one.
    pub(super) fn add(&mut self, from: Value, to: Value) -> bool {
        let is_new = !self.positions.contains_key(&from);
        if is_new {
            self.positions.insert(from.clone(), self.list.len());
            self.list.push((from, to));
        }
        is_new
    }

    pub(crate) fn get(&self, from: &Value) -> Option<&Value> {
        let pair = match self.list.len() {
            ..=Self::SCAN_LIMIT => self.list.iter().find(|(old, _)| old == from),
            _ => self.positions.get(from).map(|&position| &self.list[position]),
        };
        pair.map(|(_, to)| to)
    }

    pub(crate) fn list(&self) -> &[(Value, Value)] {
        &self.list
    }
}

/// What a step does to each value in its scope. Keys count from that value, and lead through objects.
#[derive(Clone, Debug)]
pub(crate) enum Action {
    /// Objects that the move empties go too, except those at the first `kept` keys of `from`.
    Move {
        from: Vec<Text>,
        to: Vec<Text>,
        kept: usize,
    },
    Map(Pairs),
    /// With no value, an absent key is a failure.
    Add {
        keys: Vec<Text>,
        value: Option<Value>,
    },
    /// Objects that it empties on the way go too. `only` limits it to one value.
    Drop {
        keys: Vec<Text>,
        only: Option<Value>,
    },
    /// Into an object under the key, or else into an array.
    Wrap(Option<Text>),
    Unwrap(Option<Text>),
    Convert(Conversion),
    Compute {
        keys: Vec<Text>,
        expression: Arc<Expression>,
    },
    Call(HostCall),
    /// The way back of a step that has none, and why.
    OneWay(&'static str),
}

/// One step of a route between two versions.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// What messages and `accept` call it.
    pub(crate) name: String,
    /// Where it is in the contract.
    pub(crate) place: Path,
    pub(crate) scope: Pointer,
    pub(super) guards: Vec<WhenTest>,
    pub(crate) action: Action,
    /// Whether the contract says that values which it cannot take go to review.
    pub(crate) reviewed: bool,
    /// A schema that holds every value which can reach it.
    pub(crate) before: Schema,
}

/// The steps from one version to the next, or to the one before.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub(crate) steps: Vec<Step>,
    /// A schema that holds every value which the steps can give.
    pub(crate) after: Schema,
}

/// Data that a step takes from one place to another.
pub(crate) struct DataFlow {
    pub(crate) source: Pointer,
    pub(crate) target: Pointer,
    /// Whether it arrives as it was, so that its parts can be followed.
    pub(crate) intact: bool,
}

impl Step {
    /// Whether what it does is out of the prover's sight.
    pub(crate) fn is_opaque(&self) -> bool {
        matches!(self.action, Action::Compute { .. } | Action::Call(_))
    }

    /// Whether its `when` looks at the very place that it changes.
    pub(crate) fn tests_its_own_place(&self) -> bool {
        let tag =
            |guard: &WhenTest| Pointer::from_iter(self.scope[..guard.depth].to_vec()).with_keys(&guard.keys);
        self.guards.iter().any(|guard| tag(guard) == self.scope)
    }

    /// The place that it writes.
    pub(crate) fn target(&self) -> Pointer {
        match &self.action {
            Action::Move { to: keys, .. }
            | Action::Add { keys, .. }
            | Action::Drop { keys, .. }
            | Action::Compute { keys, .. } => self.scope.with_keys(keys),
            _ => self.scope.clone(),
        }
    }

    pub(crate) fn flows(&self) -> Vec<DataFlow> {
        let here = || self.scope.clone();
        let inner = |key: &Option<Text>| self.scope.join([key.clone().map_or(Part::Every, Part::Key)]);
        let intact = |source, target| vec![DataFlow { source, target, intact: true }];
        let mixed = |source| DataFlow { source, target: self.target(), intact: false };
        match &self.action {
            Action::Move { from, .. } => intact(self.scope.with_keys(from), self.target()),
            Action::Wrap(key) => intact(here(), inner(key)),
            Action::Unwrap(key) => intact(inner(key), here()),
            Action::Map(_) | Action::Convert(_) | Action::Call(_) => vec![mixed(here())],
            Action::Compute { expression, .. } => expression.reads(&self.target()).map(mixed).collect(),
            Action::Add { .. } | Action::Drop { .. } | Action::OneWay(_) => Vec::new(),
        }
    }
}
