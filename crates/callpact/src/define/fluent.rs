//! Making new schemas from built ones. No method changes the schema that it is called on.

use super::bound::Measure;
use super::fault::Built;
use super::graph_builder::GraphBuilder;
use super::intersect::IntersectMode;
use super::relate::Keep;
use super::shape::Reshape;
use super::{Comparator, Definition};
use crate::json::{Number, Path, Segment, Text, Value};
use crate::schema::{Builder, Node, NodeId, Notes, Types, Undeclared, Wording};
use crate::{Schema, SchemaError};

type Made = Result<Schema, SchemaError>;

macro_rules! bounds {
    ($measure:ident $limit:ty: $($(#[$doc:meta])* $name:ident $comparator:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, limit: $limit) -> Made {
            let limit = number(limit.into())?;
            self.derived(|builder, root| builder.bound(root, Measure::$measure, &[(Comparator::$comparator, limit.as_str())]))
        }
    )*};
}

fn number(limit: Definition) -> Result<Number, SchemaError> {
    match limit {
        Definition::Json(Value::Number(number)) => Ok(number),
        _ => Err(SchemaError::new(Path::root(), "a limit must be a finite number")),
    }
}

fn unplaced<T>(built: Built<T>) -> Result<T, SchemaError> {
    built.map_err(|fault| fault.placed(|_| None))
}

impl Schema {
    /// For an operation that adds no loop, no union and no default, and so cannot fail.
    pub(super) fn from_parts(make: impl FnOnce(&mut GraphBuilder) -> NodeId) -> Self {
        let mut builder = GraphBuilder::new(Builder::default());
        let root = make(&mut builder);
        builder.nodes.finish(root).expect("nodes that lead only to finished schemas have no loop").into()
    }

    pub(super) fn extended(&self, extend: impl FnOnce(&mut GraphBuilder, NodeId) -> NodeId) -> Self {
        Self::from_parts(|builder| {
            let root = builder.adopt(self);
            extend(builder, root)
        })
        .with_limits(self.limits())
    }

    /// A builder that holds this schema, with a budget in proportion to its size.
    fn lend(&self, builder: &mut GraphBuilder) -> NodeId {
        let graph = self.graph();
        let listed = |id| graph[id].values.as_ref().map_or(0, |values| values.len());
        builder.grant(graph.ids().map(|id| 1 + listed(id)).sum());
        builder.adopt(self)
    }

    fn derived(&self, derive: impl FnOnce(&mut GraphBuilder, NodeId) -> Built) -> Made {
        let mut builder = GraphBuilder::new(Builder::default());
        let root = self.lend(&mut builder);
        let schema = unplaced(derive(&mut builder, root).and_then(|root| builder.finish(root)))?;
        Ok(schema.with_limits(self.limits()))
    }

    fn combined(
        &self,
        other: impl Into<Definition>,
        combine: impl FnOnce(&mut GraphBuilder, NodeId, NodeId) -> Built,
    ) -> Made {
        let other = match other.into() {
            Definition::Schema(schema) => schema,
            definition => definition.build()?,
        };
        self.derived(|builder, root| {
            let other = other.lend(builder);
            combine(builder, root, other)
        })
    }

    fn related(
        &self,
        other: &Self,
        holds: impl FnOnce(&mut GraphBuilder, NodeId, NodeId) -> Built<bool>,
    ) -> Result<bool, SchemaError> {
        let mut builder = GraphBuilder::new(Builder::default());
        let (own, other) = (self.lend(&mut builder), other.lend(&mut builder));
        unplaced(holds(&mut builder, own, other))
    }

    pub(super) fn with_notes(&self, change: impl FnOnce(&mut Notes)) -> Self {
        self.extended(|builder, root| {
            let mut node = builder.extension(root);
            change(node.notes_mut());
            builder.add(node)
        })
    }

    /// One of `values`, which may be known only at run time. With none, it takes nothing.
    pub fn enumerated(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::from_parts(|builder| builder.literals(values.into_iter().map(Into::into).collect()))
    }

    /// Tells the model what the value is. The text also follows "must be" in the value's own errors.
    #[must_use]
    pub fn describe(&self, description: &str) -> Self {
        self.with_notes(|notes| super::lower::describe(notes, description))
    }

    /// Replaces those words of the value's own errors that `wording` gives.
    #[must_use]
    pub fn configure(&self, wording: Wording) -> Self {
        self.with_notes(|notes| {
            let old = *notes.wording.take().unwrap_or_default();
            notes.wording = Some(Box::new(Wording {
                expected: wording.expected.or(old.expected),
                actual: wording.actual.or(old.actual),
                problem: wording.problem.or(old.problem),
                message: wording.message.or(old.message),
            }));
        })
    }

    /// Checks as this schema does, but exports as `json_schema`, also inside another schema.
    ///
    /// It refuses a schema that converts, since one JSON Schema cannot describe both of its sides.
    pub fn with_json_schema(&self, json_schema: impl Into<Value>) -> Made {
        let json_schema = json_schema.into();
        if self.graph().converts() {
            return Err(SchemaError::new(
                Path::root(),
                "a schema that converts cannot export a fixed JSON Schema",
            ));
        }
        if !matches!(json_schema, Value::Object(_) | Value::Bool(_)) {
            return Err(SchemaError::new(Path::root(), "a JSON Schema must be an object or a boolean"));
        }
        Ok(self.with_notes(|notes| notes.verbatim = Some(json_schema)))
    }

    /// A property or element that may be absent.
    pub fn optional(&self) -> Definition {
        crate::definition!([self, "?"])
    }

    /// A property or element with a default, which is checked when the whole is built.
    pub fn default(&self, value: impl Into<Definition>) -> Definition {
        crate::definition!([self, "=", value.into()])
    }

    /// An array of this.
    #[must_use]
    pub fn array(&self) -> Self {
        self.extended(GraphBuilder::array)
    }

    /// What either takes: `A | B`.
    pub fn or(&self, other: impl Into<Definition>) -> Made {
        self.combined(other, |builder, own, other| builder.union(&[own, other]))
    }

    /// What both take: `A & B`.
    pub fn and(&self, other: impl Into<Definition>) -> Made {
        self.combined(other, GraphBuilder::intersect)
    }

    /// Runs `next` on the output: `A |> B`.
    pub fn to(&self, next: impl Into<Definition>) -> Made {
        self.combined(next, GraphBuilder::pipe)
    }

    bounds! { Value impl Into<Definition>:
        /// The numbers from `limit` up. A limit is an integer, an `f64` or a [`Number`].
        at_least AtLeast,
        /// The numbers up to `limit`.
        at_most AtMost,
        /// The numbers above `limit`.
        more_than Above,
        /// The numbers below `limit`.
        less_than Below,
    }

    bounds! { Length u64:
        /// The strings or arrays of length `limit` or more.
        at_least_length AtLeast,
        /// The strings or arrays of length `limit` or less.
        at_most_length AtMost,
        /// The strings or arrays that are longer than `limit`.
        more_than_length Above,
        /// The strings or arrays that are shorter than `limit`.
        less_than_length Below,
        /// The strings or arrays of length `limit`.
        exactly_length Exactly,
    }

    /// The multiples of the integer `divisor`.
    pub fn divisible_by(&self, divisor: impl Into<Number>) -> Made {
        self.derived(|builder, root| builder.divisible(root, &divisor.into()))
    }

    /// The strings in which the ECMAScript `pattern` matches.
    pub fn matching(&self, pattern: &str) -> Made {
        self.derived(|builder, root| {
            if builder.kinds(root)? != Types::STRING {
                return Err(builder.fault("a pattern applies only to strings"));
            }
            let pattern = builder.matching(pattern)?;
            builder.intersect(root, pattern)
        })
    }

    /// The object with only `keys` declared. A key that it does not declare is a mistake.
    pub fn pick(&self, keys: impl IntoIterator<Item = impl Into<Text>>) -> Made {
        let keys: Vec<Text> = keys.into_iter().map(Into::into).collect();
        self.derived(|builder, root| {
            builder.require_keys(root, &keys)?;
            builder.reshape(root, &Reshape::Pick(keys.into_iter().collect()))
        })
    }

    /// The object with `keys` undeclared.
    pub fn omit(&self, keys: impl IntoIterator<Item = impl Into<Text>>) -> Made {
        self.reshaped(&Reshape::Omit(keys.into_iter().map(Into::into).collect()))
    }

    /// The object with every property optional.
    pub fn partial(&self) -> Made {
        self.reshaped(&Reshape::Partial)
    }

    /// The object with every property required, and so with no defaults.
    pub fn required(&self) -> Made {
        self.reshaped(&Reshape::Required)
    }

    /// The object with another policy for its undeclared keys, one level deep.
    pub fn on_undeclared_key(&self, policy: Undeclared) -> Made {
        self.reshaped(&Reshape::Policy(fixed(policy)?))
    }

    /// The same with `policy` for every object, at any depth, that declares keys and is not a map.
    pub fn on_deep_undeclared_key(&self, policy: Undeclared) -> Made {
        let policy = fixed(policy)?;
        self.derived(|builder, _| {
            let whole = self.part(self.graph().root());
            builder.nodes = whole.graph().to_builder();
            for id in whole.graph().ids().filter(|&id| id > NodeId::NEVER) {
                let rules = builder.nodes[id].object.as_deref_mut();
                if let Some(rules) = rules.filter(|rules| !matches!(rules.undeclared, Undeclared::Match(_))) {
                    rules.undeclared = policy;
                }
                if builder.nodes[id].logic.as_ref().is_some_and(|logic| logic.any_of.is_some()) {
                    builder.unions.push((builder.site, id));
                }
            }
            Ok(whole.graph().root())
        })
    }

    fn reshaped(&self, change: &Reshape) -> Made {
        self.derived(|builder, root| builder.reshape(root, change))
    }

    /// The object with the properties of `other` laid over its own.
    pub fn merge(&self, other: impl Into<Definition>) -> Made {
        self.combined(other, |builder, own, other| builder.overlay(own, other, "`merge`"))
    }

    /// The names of the declared keys.
    pub fn keyof(&self) -> Made {
        self.derived(GraphBuilder::keyof)
    }

    /// The schema of the member or item at `path`.
    pub fn get(&self, path: impl IntoIterator<Item = impl Into<Segment>>) -> Made {
        self.derived(|builder, root| {
            path.into_iter().try_fold(root, |node, segment| builder.get(node, &segment.into()))
        })
    }

    /// The schema of the members or items under any of `keys`, such as `string` or `Array.index`.
    pub fn get_each(&self, keys: impl Into<Definition>) -> Made {
        self.combined(keys, GraphBuilder::get_each)
    }

    /// The branches of a union, with one for each literal; only this schema if it is not a union.
    pub fn branches(&self) -> Result<Vec<Self>, SchemaError> {
        let mut builder = GraphBuilder::new(Builder::default());
        let root = self.lend(&mut builder);
        let branches = unplaced(builder.branches(root))?;
        let all = unplaced(builder.finish(root))?.with_limits(self.limits());
        Ok(branches.into_iter().map(|branch| all.part(branch)).collect())
    }

    /// What the first of `branches` that fits gives. Unlike those of [`or`](Self::or), the branches may take one
    /// input and convert it differently.
    pub fn first_of<'s>(branches: impl IntoIterator<Item = &'s Self>) -> Self {
        Self::from_parts(|builder| {
            let branches: Vec<_> = branches.into_iter().map(|branch| builder.adopt(branch)).collect();
            if branches.is_empty() { NodeId::NEVER } else { builder.add(Node::any_of(branches)) }
        })
    }

    /// The same schema in which each of `nodes` has `notes`, which are what may follow `@`.
    #[doc(hidden)]
    pub fn with_notes_at(&self, nodes: &[NodeId], notes: &Definition) -> Made {
        let mut builder = self.graph().to_builder();
        for &node in nodes.iter().filter(|&&node| node > NodeId::NEVER) {
            unplaced(super::lower::annotate(builder[node].notes_mut(), notes.into()))?;
        }
        let graph = builder.finish(self.graph().root()).expect("notes add no loop");
        Ok(Self::from(graph).with_limits(self.limits()))
    }

    /// The branches that are subtypes of `other`.
    pub fn extract(&self, other: impl Into<Definition>) -> Made {
        self.combined(other, |builder, own, other| builder.select(own, other, Keep::Subtypes))
    }

    /// The branches that are not subtypes of `other`.
    pub fn exclude(&self, other: impl Into<Definition>) -> Made {
        self.combined(other, |builder, own, other| builder.select(own, other, Keep::Others))
    }

    /// Whether the rules show that `other` takes every input that this does. Patterns and callbacks
    /// are compared by identity, so false may mean only that it was not shown.
    pub fn extends(&self, other: &Self) -> Result<bool, SchemaError> {
        self.related(other, GraphBuilder::extends)
    }

    /// False if the rules show that no input satisfies both.
    pub fn overlaps(&self, other: &Self) -> Result<bool, SchemaError> {
        self.related(other, |builder, own, other| {
            Ok(builder.meet(own, other, IntersectMode::Inputs)? != NodeId::NEVER)
        })
    }
}

/// A policy that names no node, as a node's id means nothing outside its own graph.
fn fixed(policy: Undeclared) -> Result<Undeclared, SchemaError> {
    match policy {
        Undeclared::Match(_) => Err(SchemaError::new(Path::root(), "a policy cannot name a node")
            .with_hint("merge an index signature instead")),
        _ => Ok(policy),
    }
}
