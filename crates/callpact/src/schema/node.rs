//! One node of a schema.

use super::{
    ArrayRules, Fill, Literals, Notes, NumberRules, ObjectRules, Step, StringRules, Types, Undeclared, Union,
};

/// A node's place in its [`Graph`](super::Graph).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(super) u32);

impl NodeId {
    /// In every graph, the node that every value satisfies.
    pub const ANY: Self = Self(0);
    /// In every graph, the node that no value satisfies.
    pub const NEVER: Self = Self(1);

    /// A number below the graph's size, for tables of facts about nodes.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of constraints, all of which a value must satisfy. The default accepts everything.
#[derive(Clone, Debug)]
pub struct Node {
    /// The types that it allows.
    #[doc(hidden)]
    pub types: Types,
    /// The only values that it allows.
    #[doc(hidden)]
    pub values: Option<Box<Literals>>,
    /// Rules for a value that is a number.
    #[doc(hidden)]
    pub number: Option<Box<NumberRules>>,
    /// Rules for a value that is a string.
    #[doc(hidden)]
    pub string: Option<Box<StringRules>>,
    /// Rules for a value that is an array.
    #[doc(hidden)]
    pub array: Option<Box<ArrayRules>>,
    /// Rules for a value that is an object.
    #[doc(hidden)]
    pub object: Option<Box<ObjectRules>>,
    /// Other nodes that apply to the same value.
    #[doc(hidden)]
    pub logic: Option<Box<Logic>>,
    /// What runs once all of the above holds.
    #[doc(hidden)]
    pub steps: Vec<Step>,
    /// Names, descriptions and other remarks.
    #[doc(hidden)]
    pub notes: Option<Box<Notes>>,
}

/// Nodes that apply to the same value as their parent.
///
/// Each sees the value as it was given. Where several convert an object, their changes to its keys
/// are pooled; for any other value the last conversion stands.
#[derive(Clone, Debug, Default)]
pub struct Logic {
    /// A node that must hold, reached by name: `$ref`, or an alias.
    pub reference: Option<NodeId>,
    /// Nodes that must all hold.
    pub all_of: Vec<NodeId>,
    /// Nodes of which one or more must hold. The first that does gives the output.
    pub any_of: Option<Union>,
    /// Nodes of which exactly one must hold.
    pub one_of: Option<Union>,
    /// A node that must not hold.
    pub not: Option<NodeId>,
    /// `if`, `then` and `else`.
    pub condition: Option<Condition>,
}

/// `if`, `then` and `else`. An absent branch is [`NodeId::ANY`].
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    /// The node that picks the branch.
    pub test: NodeId,
    /// What must hold if `test` does.
    pub then: NodeId,
    /// What must hold if `test` does not.
    pub otherwise: NodeId,
}

/// Whether a search for the nodes that apply to a value enters those that only test it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tests {
    /// It enters `if` and `not`.
    Include,
    /// It enters `if`, which a valid value may satisfy, but not `not`.
    SkipNot,
    /// It enters neither.
    Skip,
}

impl Logic {
    /// The nodes that only test the value: `not`, then `if`.
    pub fn tests(&self) -> impl Iterator<Item = NodeId> {
        self.not.into_iter().chain(self.condition.map(|it| it.test))
    }

    /// The nodes that must always hold: the reference, then `all_of`.
    pub fn conjuncts(&self) -> impl Iterator<Item = NodeId> {
        self.reference.iter().chain(&self.all_of).copied()
    }

    /// `any_of`, then `one_of`.
    pub fn unions(&self) -> impl Iterator<Item = &Union> {
        self.any_of.iter().chain(&self.one_of)
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::of(Types::ANY)
    }
}

macro_rules! parts {
    ($($(#[$doc:meta])* $accessor:ident: $field:ident, $part:ty;)*) => {$(
        $(#[$doc])*
        pub fn $accessor(&mut self) -> &mut $part {
            self.$field.get_or_insert_default()
        }
    )*};
}

impl Node {
    /// The node that accepts exactly the values of `types`.
    pub const fn of(types: Types) -> Self {
        let (values, number, string, array, object) = (None, None, None, None, None);
        Self { types, values, number, string, array, object, logic: None, steps: Vec::new(), notes: None }
    }

    /// The node that accepts exactly `values`.
    pub fn literals(values: Vec<crate::Value>) -> Self {
        let types = values.iter().fold(Types::NONE, |types, value| types | Types::of(value));
        let types = if types.overlaps(Types::FRACTION) { types | Types::NUMBER } else { types };
        Self { values: Some(Box::new(values.into())), ..Self::of(types) }
    }

    /// The node that accepts what `target` does.
    pub fn reference(target: NodeId) -> Self {
        let mut node = Self::default();
        node.logic_mut().reference = Some(target);
        node
    }

    /// The node that accepts what any of `branches` does.
    pub fn any_of(branches: Vec<NodeId>) -> Self {
        let mut node = Self::default();
        node.logic_mut().any_of = Some(branches.into());
        node
    }

    parts! {
        /// The rules for numbers, made empty if there were none.
        number_mut: number, NumberRules;
        /// The rules for strings, made empty if there were none.
        string_mut: string, StringRules;
        /// The rules for arrays, made empty if there were none.
        array_mut: array, ArrayRules;
        /// The rules for objects, made empty if there were none.
        object_mut: object, ObjectRules;
        /// The logic, made empty if there was none.
        logic_mut: logic, Logic;
        /// The notes, made empty if there were none.
        notes_mut: notes, Notes;
    }

    /// Adds the types, values and rules for numbers and strings of `other`.
    ///
    /// Arrays and objects have no one intersection: it may be exact, pooled or only an upper bound.
    pub fn meet_scalars(&mut self, other: &Self) {
        self.types = self.types & other.types;
        match (&mut self.values, &other.values) {
            (Some(values), Some(others)) => values.meet(others),
            (values @ None, others) => values.clone_from(others),
            (Some(_), None) => {}
        }
        if let Some(rules) = &other.number {
            self.number_mut().meet(rules);
        }
        if let Some(rules) = &other.string {
            self.string_mut().meet(rules);
        }
    }

    /// The description in its own notes.
    pub fn description(&self) -> Option<&str> {
        self.notes.as_ref()?.description.as_deref()
    }

    /// The [`converter`](Notes::converter) in its own notes.
    pub fn converter(&self) -> Option<&std::sync::Arc<dyn super::Host>> {
        self.notes.as_ref()?.converter.as_ref()
    }

    /// Whether it has `values`, or rules for any type.
    pub fn has_rules(&self) -> bool {
        self.values.is_some()
            || self.number.is_some()
            || self.string.is_some()
            || self.array.is_some()
            || self.object.is_some()
    }

    /// Whether its own steps, defaults or policy can make an output differ from the input.
    pub fn converts(&self) -> bool {
        let step = |step: &Step| match step {
            Step::Convert(_) => true,
            Step::Pipe(_) => false,
            Step::Host(host) => host.converts(),
        };
        self.steps.iter().any(step)
            || self.defaults().next().is_some()
            || self.object.as_ref().is_some_and(|rules| rules.undeclared == Undeclared::Strip)
    }

    /// Whether it has a function of the program: a callback, a converter or the factory of a default.
    pub fn calls_the_program(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Host(_)))
            || self.converter().is_some()
            || self.defaults().any(|default| matches!(default, Fill::Factory(_)))
    }

    /// The node that this one stands for, if it only refers to it or wraps it, notes aside.
    pub fn alias_of(&self) -> Option<NodeId> {
        let logic = self.logic.as_deref()?;
        let mut conjuncts = logic.conjuncts();
        let alone = self.types == Types::ANY && !self.has_rules() && self.steps.is_empty();
        let plain = logic.unions().next().is_none() && logic.not.is_none() && logic.condition.is_none();
        conjuncts.next().filter(|_| alone && plain && conjuncts.next().is_none())
    }

    /// The defaults that a definition gives its keys and items.
    pub fn defaults(&self) -> impl Iterator<Item = &Fill> {
        let properties = self.object.iter().flat_map(|rules| rules.properties.values()).map(|it| &it.default);
        let elements = self.array.iter().flat_map(|rules| &rules.prefix).map(|it| &it.default);
        properties.chain(elements).flatten()
    }

    /// The place for the default of each of its keys and items.
    pub fn defaults_mut(&mut self) -> impl Iterator<Item = &mut Option<Fill>> {
        let properties = self.object.iter_mut().flat_map(|rules| rules.properties.iter_mut());
        let elements = self.array.iter_mut().flat_map(|rules| &mut rules.prefix);
        properties.map(|(_, it)| &mut it.default).chain(elements.map(|it| &mut it.default))
    }

    /// The nodes that it refers to which run on the same value, or on its output.
    pub fn in_place(&self) -> Vec<NodeId> {
        self.beside(Tests::Include)
    }

    /// The same, with or without its tests.
    pub fn beside(&self, tests: Tests) -> Vec<NodeId> {
        self.beside_with(tests, |union| union)
    }

    /// The same, with only the `branches` of each union.
    pub(super) fn beside_with(&self, tests: Tests, branches: impl Fn(&Union) -> &[NodeId]) -> Vec<NodeId> {
        let mut found = Vec::new();
        if let Some(logic) = &self.logic {
            found.extend(logic.conjuncts().chain(logic.not.filter(|_| tests == Tests::Include)));
            found.extend(logic.unions().flat_map(branches));
            if let Some(Condition { test, then, otherwise }) = logic.condition {
                found.extend((tests != Tests::Skip).then_some(test));
                found.extend([then, otherwise]);
            }
        }
        found.extend(self.object.iter().flat_map(|rules| &rules.dependent_schemas).map(|(_, node)| node));
        found.extend(self.steps.iter().filter_map(Step::piped));
        found
    }

    /// Every node that this one refers to.
    pub fn children(&self) -> Vec<NodeId> {
        let mut found = self.in_place();
        if let Some(rules) = &self.array {
            found.extend(rules.prefix.iter().map(|element| element.node).chain(rules.rest));
            found.extend(rules.suffix.iter().copied().chain(rules.unevaluated));
            found.extend(rules.contains.as_ref().map(|contains| contains.node));
        }
        if let Some(rules) = &self.object {
            found.extend(rules.properties.values().map(|property| property.node));
            found.extend(rules.key_rules.iter().flat_map(|rule| [rule.key, rule.value]));
            found.extend(rules.names.into_iter().chain(rules.unevaluated));
            if let Undeclared::Match(node) = rules.undeclared {
                found.push(node);
            }
        }
        found
    }

    /// Replaces every node that this one refers to.
    pub fn map_children(&mut self, mut replace: impl FnMut(NodeId) -> NodeId) {
        let replace = &mut replace;
        if let Some(logic) = self.logic.as_deref_mut() {
            replace_each(logic.reference.iter_mut().chain(&mut logic.all_of).chain(&mut logic.not), replace);
            replace_each(
                logic.any_of.iter_mut().chain(&mut logic.one_of).flat_map(Union::branches_mut),
                replace,
            );
            if let Some(Condition { test, then, otherwise }) = &mut logic.condition {
                replace_each([test, then, otherwise], replace);
            }
        }
        if let Some(rules) = self.array.as_deref_mut() {
            replace_each(
                rules.prefix.iter_mut().map(|element| &mut element.node).chain(&mut rules.rest),
                replace,
            );
            replace_each(rules.suffix.iter_mut().chain(&mut rules.unevaluated), replace);
            replace_each(rules.contains.as_mut().map(|contains| &mut contains.node), replace);
        }
        if let Some(rules) = self.object.as_deref_mut() {
            replace_each(rules.properties.iter_mut().map(|(_, property)| &mut property.node), replace);
            replace_each(
                rules.key_rules.iter_mut().flat_map(|rule| [&mut rule.key, &mut rule.value]),
                replace,
            );
            replace_each(rules.names.iter_mut().chain(&mut rules.unevaluated), replace);
            replace_each(rules.dependent_schemas.iter_mut().map(|(_, node)| node), replace);
            if let Undeclared::Match(node) = &mut rules.undeclared {
                *node = replace(*node);
            }
        }
        for step in &mut self.steps {
            if let Step::Pipe(node) = step {
                *node = replace(*node);
            }
        }
    }
}

fn replace_each<'a>(
    ids: impl IntoIterator<Item = &'a mut NodeId>,
    replace: &mut impl FnMut(NodeId) -> NodeId,
) {
    for id in ids {
        *id = replace(*id);
    }
}
