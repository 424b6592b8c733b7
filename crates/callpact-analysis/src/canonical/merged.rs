//! A node with its references and `allOf` parts folded in.

use callpact::Value;
use callpact::json::Text;
use callpact::schema::{
    ArrayRules, Bound, Condition, Count, Graph, Node, NodeId, Notes, NumberRules, ObjectRules, Step,
    StringRules, Types, Undeclared, Union,
};
use hashbrown::HashSet;

/// All that some nodes and their conjuncts say. Rules for a type that it does not allow are left out.
#[derive(Clone)]
pub(crate) struct Merged<'g> {
    pub(crate) types: Types,
    pub(crate) values: Option<Vec<Value>>,
    pub(crate) number: NumberRules,
    pub(crate) string: StringRules,
    pub(crate) arrays: Vec<&'g ArrayRules>,
    /// Parts that only name different keys are joined into one.
    pub(crate) objects: Vec<ObjectRules>,
    pub(crate) any_of: Vec<&'g Union>,
    pub(crate) one_of: Vec<&'g Union>,
    pub(crate) not: Vec<NodeId>,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) steps: Vec<&'g Step>,
    /// Outermost first.
    pub(crate) notes: Vec<&'g Notes>,
}

impl<'g> Merged<'g> {
    pub(crate) fn of(graph: &'g Graph, ids: &[NodeId]) -> Self {
        let (mut merged, mut scalars) = (Self::anything(), Node::of(Types::JSON));
        for node in ids.iter().flat_map(|&id| graph.conjuncts(id)).map(|part| &graph[part]) {
            scalars.meet_scalars(node);
            merged.arrays.extend(node.array.as_deref());
            if let Some(rules) = &node.object {
                merged.add_object(rules);
            }
            if let Some(logic) = &node.logic {
                merged.any_of.extend(&logic.any_of);
                merged.one_of.extend(&logic.one_of);
                merged.not.extend(logic.not);
                merged.conditions.extend(logic.condition);
            }
            merged.steps.extend(&node.steps);
            merged.notes.extend(node.notes.as_deref());
        }
        merged.values = scalars.values.map(|values| values.to_vec());
        merged.number = *scalars.number.unwrap_or_default();
        merged.string = *scalars.string.unwrap_or_default();
        merged.only(scalars.types)
    }

    fn anything() -> Self {
        Self {
            types: Types::JSON,
            values: None,
            number: NumberRules::default(),
            string: StringRules::default(),
            arrays: Vec::new(),
            objects: Vec::new(),
            any_of: Vec::new(),
            one_of: Vec::new(),
            not: Vec::new(),
            conditions: Vec::new(),
            steps: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn add_object(&mut self, rules: &ObjectRules) {
        let is_plain = |rules: &ObjectRules| {
            rules.undeclared == Undeclared::Unstated
                && rules.key_rules.len() + rules.dependent_required.len() + rules.dependent_schemas.len() == 0
                && rules.names.or(rules.unevaluated).is_none()
        };
        let apart =
            |known: &ObjectRules| !rules.properties.keys().any(|key| known.properties.contains_key(key));
        match self.objects.iter_mut().find(|known| is_plain(known) && is_plain(rules) && apart(known)) {
            Some(known) => {
                known.properties.extend(rules.properties.clone());
                known.also_required.extend(rules.also_required.iter().cloned());
                known.size = known.size.intersect(rules.size);
            }
            None => self.objects.push(rules.clone()),
        }
    }

    /// What it says about the values of `types`.
    pub(crate) fn only(mut self, types: Types) -> Self {
        self.types = self.types & types;
        if self.number.multiple_of.contains(&1.into()) {
            self.types = self.types & !Types::FRACTION;
            self.number.multiple_of.retain(|divisor| *divisor != 1.into());
        }
        if let Some(values) = &mut self.values {
            let mut seen = HashSet::new();
            values.retain(|value| self.types.contains(Types::of(value)) && seen.insert(value.clone()));
            self.types = values.iter().fold(Types::NONE, |types, value| types | Types::of(value));
        }
        if !self.types.overlaps(Types::NUMBER) {
            self.number = NumberRules::default();
        } else if !self.types.overlaps(Types::FRACTION) {
            include_limit(&mut self.number.min, 1);
            include_limit(&mut self.number.max, -1);
        }
        if !self.types.overlaps(Types::STRING) {
            self.string = StringRules::default();
        }
        self.arrays.retain(|_| self.types.overlaps(Types::ARRAY));
        self.objects.retain(|_| self.types.overlaps(Types::OBJECT));
        self
    }

    /// Whether it has rules for some type, beyond a list of values.
    pub(crate) fn has_rules(&self) -> bool {
        let (number, string) = (&self.number, &self.string);
        number.min.is_some()
            || number.max.is_some()
            || string.length != Count::ANY
            || number.multiple_of.len() + string.patterns.len() + string.formats.len() > 0
            || self.arrays.len() + self.objects.len() > 0
    }

    /// Whether it says nothing about any value.
    pub(crate) fn takes_anything(&self) -> bool {
        self.types == Types::JSON && self.values.is_none() && !self.has_rules() && self.logic_count() == 0
    }

    /// How many unions, negations, conditions and steps it has.
    pub(crate) fn logic_count(&self) -> usize {
        self.any_of.len() + self.one_of.len() + self.not.len() + self.conditions.len() + self.steps.len()
    }

    /// Whether it is that union and, notes aside, nothing else.
    pub(crate) fn is_only(&self, graph: &Graph, union: &Union) -> bool {
        self.logic_count() == 1
            && self.values.is_none()
            && !self.has_rules()
            && union.iter().all(|&branch| self.types.contains(graph.kinds(branch) & Types::JSON))
    }

    /// JSON Schema's `default`.
    pub(crate) fn default(&self) -> Option<&'g Value> {
        self.notes.iter().find_map(|notes| notes.default.as_ref())
    }

    /// The other names of the key that has this node, sorted.
    pub(crate) fn aliases(&self) -> Vec<&'g Text> {
        let mut aliases: Vec<_> = self.notes.iter().flat_map(|notes| &notes.aliases).collect();
        aliases.sort_unstable();
        aliases.dedup();
        aliases
    }

    /// What it tells a model, by keyword: descriptions, titles, examples and the like. Of one
    /// keyword, the outermost comes first.
    pub(crate) fn words(&self) -> Vec<(&'g str, Value)> {
        let mut words: Vec<_> = self.notes.iter().flat_map(|notes| notes_in_words(notes)).collect();
        words.sort_by_key(|(keyword, _)| *keyword);
        words.dedup();
        words
    }
}

/// What `notes` tell a model, by keyword.
pub(crate) fn notes_in_words(notes: &Notes) -> impl Iterator<Item = (&str, Value)> {
    let own = [("description", &notes.description), ("title", &notes.title)];
    let own = own.into_iter().filter_map(|(keyword, text)| Some((keyword, text.clone()?.into())));
    own.chain(notes.extra.iter().filter(|(key, _)| !key.starts_with('$')).map(|(key, it)| (key, it.clone())))
}

/// Among integers, "more than 0" is "at least 1".
fn include_limit(bound: &mut Option<Bound>, inward: i128) {
    let limit = bound.as_ref().filter(|it| it.exclusive).and_then(|it| it.limit.to_integer::<i64>());
    if let Some(limit) = limit {
        *bound = Some(Bound { limit: (i128::from(limit) + inward).into(), exclusive: false });
    }
}
