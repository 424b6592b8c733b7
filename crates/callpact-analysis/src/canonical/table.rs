//! A schema as a table of entries, each of which is JSON with gaps for other entries.
//!
//! Users store fingerprints. Any change to what this file writes changes them.

use callpact::schema::{
    ArrayRules, Count, Fill, Graph, NodeId, ObjectRules, Step, Types, Undeclared, with_stack,
};
use callpact::{Value, object};
use hashbrown::{HashMap, HashSet};

use super::{Detail, FAMILIES, Merged, normalized};

/// What one keyword of an entry holds.
#[derive(PartialEq)]
pub(super) enum Field {
    Value(Value),
    List(Vec<usize>),
    /// Entries whose order and repetition mean nothing.
    Set(Vec<usize>),
    /// Entries whose order means nothing. A repeat matters to `oneOf`.
    Bag(Vec<usize>),
}

pub(super) type Entry = Vec<(String, Field)>;

pub(super) struct TableBuilder<'g> {
    graph: &'g Graph,
    detail: Detail,
    converts: bool,
    pub(super) entries: Vec<Entry>,
    by_node: HashMap<NodeId, usize>,
}

/// An entry that leaves out what says nothing.
#[derive(Default)]
struct Fields(Entry);

impl Fields {
    fn value(&mut self, name: &str, value: Option<impl Into<Value>>) {
        self.0.extend(value.map(|value| (name.into(), Field::Value(normalized(&value.into())))));
    }

    fn values(&mut self, name: &str, values: impl IntoIterator<Item = impl Into<Value>>) {
        let mut values: Vec<_> = values.into_iter().map(|value| normalized(&value.into())).collect();
        values.sort_by_cached_key(Value::to_string);
        values.dedup();
        self.value(name, Some(values).filter(|values| !values.is_empty()));
    }

    fn count(&mut self, name: &str, count: Count) {
        self.value(&format!("min{name}"), Some(count.min).filter(|&min| min > 0));
        self.value(&format!("max{name}"), count.max);
    }

    fn list(&mut self, name: &str, entries: impl IntoIterator<Item = usize>) {
        let entries = Some(Vec::from_iter(entries)).filter(|entries| !entries.is_empty());
        self.0.extend(entries.map(|entries| (name.into(), Field::List(entries))));
    }

    fn set(&mut self, name: &str, entries: Vec<usize>) {
        self.0.extend((!entries.is_empty()).then(|| (name.into(), Field::Set(entries))));
    }

    fn fill(&mut self, name: &str, fill: Option<&Fill>) {
        self.value(
            name,
            fill.map(|fill| match fill {
                Fill::Value(value) => object! { "value" => value.clone() },
                Fill::Factory(_) => "callback".into(),
            }),
        );
    }
}

impl<'g> TableBuilder<'g> {
    pub(super) fn new(graph: &'g Graph, detail: Detail) -> Self {
        Self { graph, detail, converts: graph.converts(), entries: Vec::new(), by_node: HashMap::new() }
    }

    fn add(&mut self, fields: Fields) -> usize {
        self.entries.push(fields.0);
        self.entries.len() - 1
    }

    /// The entry for a node: its remarks, its listed values and its other alternatives.
    pub(super) fn node(&mut self, id: NodeId) -> usize {
        if let Some(&known) = self.by_node.get(&id) {
            return known;
        }
        let entry = self.add(Fields::default());
        self.by_node.insert(id, entry);
        let merged = Merged::of(self.graph, &[id]);
        let mut fields = self.remarks(&merged);
        let (mut values, mut alternatives) = (Vec::new(), Vec::new());
        let (mut work, mut seen) = (vec![(id, merged)], HashSet::new());
        let (mut kinds, mut overlap) = (Types::NONE, false);
        while let Some((branch, part)) = work.pop() {
            // Remarks belong to their branch, which therefore stays whole.
            let stays_whole = branch != id && !self.remarks(&part).0.is_empty();
            if let Some(union) = part.any_of.first().filter(|it| !stays_whole && part.is_only(self.graph, it))
            {
                let branches = union.iter().rev().filter(|&&branch| seen.insert(branch));
                work.extend(branches.map(|&branch| (branch, Merged::of(self.graph, &[branch]))));
                continue;
            }
            let is_list = part.values.is_some() && !part.has_rules() && part.logic_count() == 0;
            if is_list && !stays_whole {
                values.extend(part.values.into_iter().flatten());
                continue;
            }
            let own_kinds = self.graph.kinds(branch);
            (overlap, kinds) = (overlap || kinds.overlaps(own_kinds), kinds | own_kinds);
            if stays_whole {
                alternatives.push(with_stack(|| self.node(branch)));
            } else if part.values.is_some() || part.logic_count() > 0 {
                alternatives.push(with_stack(|| self.alternative(&part)));
            } else {
                let units = [Value::Null, true.into(), false.into()];
                values.extend(units.into_iter().filter(|unit| part.types.contains(Types::of(unit))));
                for family in FAMILIES.into_iter().filter(|&family| part.types.overlaps(family)) {
                    alternatives.push(with_stack(|| self.alternative(&part.clone().only(family))));
                }
            }
        }
        fields.values("values", values);
        // The first branch that holds gives the output, so that their order can matter.
        if self.converts && overlap {
            fields.list("or", alternatives)
        } else {
            fields.set("or", alternatives)
        }
        self.entries[entry] = fields.0;
        entry
    }

    fn nodes(&mut self, ids: impl IntoIterator<Item = NodeId>) -> Vec<usize> {
        ids.into_iter().map(|id| self.node(id)).collect()
    }

    fn remarks(&self, merged: &Merged) -> Fields {
        let mut fields = Fields::default();
        fields.value("default", merged.default().cloned());
        fields.values("aliases", merged.aliases().into_iter().cloned());
        let words =
            merged.words().into_iter().map(|(keyword, value)| Value::from(vec![keyword.into(), value]));
        fields.value(
            "words",
            Some(Vec::from_iter(words)).filter(|it| self.detail == Detail::Words && !it.is_empty()),
        );
        fields
    }

    fn alternative(&mut self, merged: &Merged) -> usize {
        let mut fields = Fields::default();
        fields.values("type", merged.types.names());
        fields.values("values", merged.values.iter().flatten().cloned());
        let (number, string) = (&merged.number, &merged.string);
        for (bound, names) in [(&number.min, ["atLeast", "above"]), (&number.max, ["atMost", "below"])] {
            if let Some(bound) = bound {
                fields.value(names[usize::from(bound.exclusive)], Some(bound.limit.clone()));
            }
        }
        fields.values("multipleOf", number.multiple_of.iter().cloned());
        fields.count("Length", string.length);
        fields.values("patterns", string.patterns.iter().map(|pattern| pattern.source()));
        fields.values("formats", string.formats.iter().map(|format| format.name));
        fields.set("array", merged.arrays.iter().filter_map(|rules| self.array(rules)).collect());
        fields.set("object", merged.objects.iter().filter_map(|rules| self.object(rules)).collect());
        for (name, unions) in [("anyOf", &merged.any_of), ("oneOf", &merged.one_of)] {
            let unions = unions.iter().map(|union| {
                let branches = self.nodes(union.iter().copied());
                let field = if self.converts && name == "anyOf" {
                    Field::List(branches)
                } else {
                    Field::Bag(branches)
                };
                self.add(Fields(vec![("of".into(), field)]))
            });
            fields.set(name, unions.collect());
        }
        fields.set("not", self.nodes(merged.not.iter().copied()));
        let conditions = merged.conditions.iter().map(|it| self.tuple([it.test, it.then, it.otherwise]));
        fields.set("ifThenElse", conditions.collect());
        fields.list("steps", merged.steps.iter().map(|step| self.step(step)));
        self.add(fields)
    }

    fn tuple<const N: usize>(&mut self, ids: [NodeId; N]) -> usize {
        let mut fields = Fields::default();
        fields.list("of", self.nodes(ids));
        self.add(fields)
    }

    fn step(&mut self, step: &Step) -> usize {
        let mut fields = Fields::default();
        match step {
            Step::Convert(morph) => fields.value("convert", Some(morph.name)),
            Step::Pipe(next) => fields.list("pipe", [self.node(*next)]),
            Step::Host(host) => {
                fields.value("callback", Some(if host.converts() { "converts" } else { "tests" }))
            }
        }
        self.add(fields)
    }

    fn array(&mut self, rules: &ArrayRules) -> Option<usize> {
        let mut fields = Fields::default();
        fields.count("Items", rules.length);
        fields.list("first", self.nodes(rules.prefix.iter().map(|element| element.node)));
        for (index, element) in rules.prefix.iter().enumerate() {
            fields.fill(&format!("fill:{index}"), element.default.as_ref());
        }
        fields.list("items", self.nodes(rules.rest));
        fields.list("last", self.nodes(rules.suffix.iter().copied()));
        fields.value("unique", rules.unique.then_some(true));
        if let Some(contains) = &rules.contains {
            fields.list("contains", [self.node(contains.node)]);
            fields.count("Contains", contains.count);
        }
        fields.list("unevaluated", self.nodes(rules.unevaluated));
        (!fields.0.is_empty()).then(|| self.add(fields))
    }

    fn object(&mut self, rules: &ObjectRules) -> Option<usize> {
        let mut fields = Fields::default();
        let mut properties = rules.properties.clone();
        properties.sort_keys();
        for (key, property) in properties.iter() {
            fields.list(&format!("key:{key}"), [self.node(property.node)]);
            fields.fill(&format!("fill:{key}"), property.default.as_ref());
        }
        fields.values("required", rules.required());
        fields.count("Keys", rules.size);
        fields
            .set("keyRules", rules.key_rules.iter().map(|rule| self.tuple([rule.key, rule.value])).collect());
        match rules.undeclared {
            Undeclared::Unstated => {}
            Undeclared::Keep => fields.value("undeclared", Some("keep")),
            Undeclared::Strip => fields.value("undeclared", Some("strip")),
            Undeclared::Closed => fields.value("undeclared", Some("closed")),
            Undeclared::Reject => fields.value("undeclared", Some("reject")),
            Undeclared::Match(node) => fields.list("others", [self.node(node)]),
        }
        fields.list("names", self.nodes(rules.names));
        let pairs =
            rules.dependent_required.iter().flat_map(|(cause, keys)| keys.iter().map(move |it| (cause, it)));
        fields.values("needs", pairs.map(|(cause, key)| vec![cause.clone(), key.clone()]));
        for (cause, node) in &rules.dependent_schemas {
            fields.list(&format!("with:{cause}"), [self.node(*node)]);
        }
        fields.list("unevaluated", self.nodes(rules.unevaluated));
        (!fields.0.is_empty()).then(|| self.add(fields))
    }
}
