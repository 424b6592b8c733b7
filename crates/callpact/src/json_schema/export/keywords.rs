//! The keywords of 2020-12 that say one node's rules.

use super::key_pattern::{Keys, keys};
use crate::json::{Map, Object, Value};
use crate::json_schema::Keyword;
use crate::json_schema::keyword::Holds;
use crate::object;
use crate::schema::{
    ArrayRules, Count, Fill, Graph, Logic, Node, NodeId, NumberRules, ObjectRules, StringRules, Types,
    Undeclared,
};

type Child<'c> = &'c mut dyn FnMut(NodeId) -> Value;

struct Keywords<'c> {
    schema: Object,
    /// Schemas that must hold too, and go under `allOf` because their keyword is taken.
    also: Vec<Value>,
    child: Child<'c>,
}

/// The keywords that constrain as `node` does, its notes and steps aside. `child` writes the nodes inside.
pub(crate) fn keywords(graph: &Graph, node: &Node, child: Child) -> Object {
    let mut out = Keywords { schema: Object::new(), also: Vec::new(), child };
    out.types(node);
    if let Some(rules) = &node.number {
        out.number(rules);
    }
    if let Some(rules) = &node.string {
        out.string(rules);
    }
    if let Some(rules) = &node.array {
        out.array(rules);
    }
    if let Some(rules) = &node.object {
        out.object(graph, rules);
    }
    if let Some(logic) = &node.logic {
        out.logic(logic);
    }
    let Keywords { mut schema, also, .. } = out;
    match <[Value; 1]>::try_from(also) {
        Ok([only]) => schema = intersect(schema, only),
        Err(also) if also.is_empty() => {}
        Err(also) => _ = schema.insert("allOf", also.into()),
    }
    schema
}

/// Whether a keyword's meaning depends on the keywords beside it, or theirs on it.
fn is_structural(key: &str) -> bool {
    Keyword::named(key).is_some_and(|keyword| keyword.holds() != Holds::Plain || keyword == Keyword::Ref)
}

/// One schema that says both: side by side where that means the same, and else through `allOf`.
fn intersect(mut outer: Object, inner: Value) -> Object {
    let fits = |inner: &Object| {
        !(outer.keys().any(is_structural) && inner.keys().any(is_structural))
            && inner.iter().all(|(key, value)| outer.get(key).is_none_or(|own| own == value))
    };
    match inner {
        Value::Object(inner) if fits(&inner) => outer.extend(inner),
        inner => match outer.get_mut("allOf").and_then(Value::as_array_mut) {
            Some(parts) => parts.push(inner),
            None => _ = outer.insert("allOf", vec![inner].into()),
        },
    }
    outer
}

pub(super) fn into_object(schema: Value) -> Object {
    match schema {
        Value::Object(members) => members,
        Value::Bool(false) => Object::from_iter([("not", object! {})]),
        _ => Object::new(),
    }
}

impl Keywords<'_> {
    /// Sets a keyword, or adds it through `allOf` if it is taken.
    fn put(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        match self.schema.get(key) {
            None => self.schema.push_absent(key.into(), value),
            Some(same) if *same == value => {}
            Some(_) => self.also.push(object! { key => value }),
        }
    }

    fn put_child(&mut self, key: &str, id: Option<NodeId>) {
        if let Some(id) = id {
            let schema = (self.child)(id);
            self.put(key, schema);
        }
    }

    /// As `put_child`, for the keywords that people write with `true` and `false`.
    fn put_rest(&mut self, key: &str, id: Option<NodeId>) {
        match id {
            Some(id @ (NodeId::ANY | NodeId::NEVER)) => self.put(key, id == NodeId::ANY),
            _ => self.put_child(key, id),
        }
    }

    fn put_count(&mut self, min: &str, max: &str, count: Count) {
        if count.min > 0 {
            self.put(min, count.min);
        }
        if let Some(limit) = count.max {
            self.put(max, limit);
        }
    }

    fn children(&mut self, ids: impl IntoIterator<Item = NodeId>) -> Vec<Value> {
        ids.into_iter().map(&mut self.child).collect()
    }

    /// The schema of a value that must satisfy `first` and all of `others`.
    fn all(&mut self, first: NodeId, others: &[NodeId]) -> Value {
        let schema = (self.child)(first);
        let others =
            self.children(others.iter().copied().filter(|&other| other != first && other != NodeId::ANY));
        if others.iter().all(|other| *other == schema) {
            return schema;
        }
        object! { "allOf" => [schema].into_iter().chain(others).collect::<Value>() }
    }

    fn types(&mut self, node: &Node) {
        let types = node.types & Types::JSON;
        let values = node.values.as_deref().map(|values| &values[..]);
        if types == Types::NONE || values.is_some_and(<[_]>::is_empty) {
            return self.put("not", object! {});
        }
        let names: Vec<_> = types.names().collect();
        match names[..] {
            [name] => self.put("type", name),
            _ if types | Types::INTEGER == Types::JSON => {}
            _ => self.put("type", names),
        }
        if types & Types::NUMBER == Types::FRACTION {
            self.put("not", object! { "type" => "integer" });
        }
        match values {
            Some([only]) => self.put("const", only.clone()),
            Some(values) => self.put("enum", values.to_vec()),
            None => {}
        }
    }

    fn number(&mut self, rules: &NumberRules) {
        let ends = [(&rules.min, "minimum", "exclusiveMinimum"), (&rules.max, "maximum", "exclusiveMaximum")];
        for (bound, inclusive, exclusive) in ends {
            if let Some(bound) = bound {
                self.put(if bound.exclusive { exclusive } else { inclusive }, bound.limit.clone());
            }
        }
        for divisor in &rules.multiple_of {
            self.put("multipleOf", divisor.clone());
        }
    }

    fn string(&mut self, rules: &StringRules) {
        self.put_count("minLength", "maxLength", rules.length);
        for name in rules.formats.iter().filter_map(|format| format.format) {
            self.put("format", name);
        }
        for pattern in &rules.patterns {
            self.put("pattern", pattern.source());
        }
        for source in rules.formats.iter().filter_map(|format| format.pattern) {
            self.put("pattern", source);
        }
    }

    fn array(&mut self, rules: &ArrayRules) {
        let mut prefix: Vec<_> =
            rules.prefix.iter().map(|it| with_default((self.child)(it.node), &it.default)).collect();
        let (before, after) = (rules.prefix.len() as u64, rules.suffix.len() as u64);
        // With a fixed length, the last items have fixed positions.
        let middle = rules
            .length
            .max
            .filter(|&max| max == rules.length.min)
            .and_then(|max| max.checked_sub(before + after));
        let middle = if rules.rest == Some(NodeId::NEVER) { Some(0) } else { middle };
        let rest = rules.rest.unwrap_or(NodeId::ANY);
        let fixed = middle.filter(|&middle| after > 0 && middle <= 64);
        if let Some(middle) = fixed {
            prefix.extend(
                self.children(std::iter::repeat_n(rest, middle as usize).chain(rules.suffix.iter().copied())),
            );
        }
        if !prefix.is_empty() {
            self.put("prefixItems", prefix);
        }
        match (fixed, rules.rest) {
            (Some(_), _) => self.put("items", false),
            (None, Some(NodeId::ANY)) if rules.prefix.is_empty() && after == 0 => {
                self.put("items", object! {})
            }
            (None, rest) if after == 0 => self.put_rest("items", rest),
            // No keyword counts from the end, so the last items can only be required to occur.
            (None, _) => {
                let kinds = self.children([rest].into_iter().chain(rules.suffix.iter().copied()));
                self.also.extend(kinds[1..].iter().map(|last| object! { "contains" => last.clone() }));
                self.put("items", object! { "anyOf" => kinds });
            }
        }
        self.put_count("minItems", "maxItems", rules.length);
        if rules.unique {
            self.put("uniqueItems", true);
        }
        if let Some(contains) = &rules.contains {
            self.put_child("contains", Some(contains.node));
            if contains.count.min != 1 {
                self.put("minContains", contains.count.min);
            }
            if let Some(max) = contains.count.max {
                self.put("maxContains", max);
            }
        }
        self.put_rest("unevaluatedItems", rules.unevaluated);
    }

    fn object(&mut self, graph: &Graph, rules: &ObjectRules) {
        let (mut everywhere, mut matching, mut unsayable) = (Vec::new(), Map::<Vec<_>>::new(), Vec::new());
        for rule in &rules.key_rules {
            match keys(graph, rule.key) {
                Keys::All => everywhere.push(rule.value),
                Keys::Unsayable => unsayable.push(rule),
                Keys::Matching(pattern) => match matching.get_mut(&pattern) {
                    Some(values) => values.push(rule.value),
                    None => _ = matching.insert(pattern, vec![rule.value]),
                },
            }
        }
        // A signature for every key applies to declared keys too, which `additionalProperties` does not.
        if !rules.properties.is_empty() {
            let properties = rules.properties.iter();
            let written =
                properties.map(|(key, it)| (key, with_default(self.all(it.node, &everywhere), &it.default)));
            let written: Object = written.collect();
            self.put("properties", written);
        } else if rules.key_rules.is_empty()
            && matches!(rules.undeclared, Undeclared::Closed | Undeclared::Reject)
        {
            self.put("properties", object! {});
        }
        let required: Vec<_> = rules.required().collect();
        if !required.is_empty() {
            self.put("required", required);
        }
        if !matching.is_empty() {
            let written = matching
                .iter()
                .map(|(key, values)| (key, self.all(values[0], &[&values[1..], &everywhere].concat())));
            let written: Object = written.collect();
            self.put("patternProperties", written);
        }
        let rest = match rules.undeclared {
            Undeclared::Unstated | Undeclared::Strip => None,
            Undeclared::Keep => Some(NodeId::ANY),
            Undeclared::Closed | Undeclared::Reject => Some(NodeId::NEVER),
            Undeclared::Match(value) => Some(value),
        };
        match (&everywhere[..], &unsayable[..]) {
            ([], []) => self.put_rest("additionalProperties", rest),
            ([], [only])
                if rest == Some(NodeId::NEVER) && rules.properties.is_empty() && matching.is_empty() =>
            {
                self.put_child("propertyNames", Some(only.key));
                self.put_rest("additionalProperties", Some(only.value));
            }
            ([], _) => {}
            ([only], _) => self.put_rest("additionalProperties", Some(*only)),
            ([first, others @ ..], _) => {
                let schema = self.all(*first, others);
                self.put("additionalProperties", schema);
            }
        }
        self.put_child("propertyNames", rules.names);
        self.put_count("minProperties", "maxProperties", rules.size);
        self.dependencies(rules);
        self.put_rest("unevaluatedProperties", rules.unevaluated);
    }

    /// A key can come twice, from `dependencies` and from a newer keyword.
    fn dependencies(&mut self, rules: &ObjectRules) {
        let (mut required, mut schemas) = (Object::new(), Object::new());
        for (cause, keys) in &rules.dependent_required {
            let earlier = required.get(cause).and_then(Value::as_array).unwrap_or_default();
            let more = keys.iter().cloned().map(Value::from).filter(|key| !earlier.contains(key));
            required.insert(cause.clone(), earlier.iter().cloned().chain(more).collect());
        }
        for (cause, node) in &rules.dependent_schemas {
            let mut schema = (self.child)(*node);
            if let Some(earlier) = schemas.get(cause) {
                schema = object! { "allOf" => vec![earlier.clone(), schema] };
            }
            schemas.insert(cause.clone(), schema);
        }
        for (keyword, members) in [("dependentRequired", required), ("dependentSchemas", schemas)] {
            if !members.is_empty() {
                self.put(keyword, members);
            }
        }
    }

    fn logic(&mut self, logic: &Logic) {
        let conjuncts = self.children(logic.conjuncts());
        self.also.extend(conjuncts);
        for (keyword, union) in [("anyOf", &logic.any_of), ("oneOf", &logic.one_of)] {
            match union.as_ref().map(|union| self.children(union.iter().copied())) {
                Some(branches) if branches.is_empty() => self.put("not", object! {}),
                Some(branches) => self.put(keyword, branches),
                None => {}
            }
        }
        self.put_child("not", logic.not);
        if let Some(condition) = logic.condition {
            self.put_child("if", Some(condition.test));
            self.put_child("then", Some(condition.then).filter(|&then| then != NodeId::ANY));
            self.put_child("else", Some(condition.otherwise).filter(|&otherwise| otherwise != NodeId::ANY));
        }
    }
}

fn with_default(schema: Value, default: &Option<Fill>) -> Value {
    let Some(Fill::Value(default)) = default else { return schema };
    let mut schema = into_object(schema);
    schema.insert("default", default.clone());
    schema.into()
}
