//! A short cut for values in which `parse` would only fill defaults.
//!
//! Writing a JavaScript value as text for the core costs several times more than checking it. So [`fitting`] makes
//! a stricter schema, whose objects refuse the keys that `parse` might act on, and the hot tier checks the value
//! against that. A second piece of generated code then fills the defaults in place, and lists them as repairs. It
//! checks nothing, so it also serves text in which the single pass has found only defaults to be missing.
//!
//! Like the single pass, this may turn down any value, and any schema. It takes only what is known to come out as
//! it does from `parse`.

use std::fmt::Write;

use callpact::schema::{Count, Fill, Graph, Node, NodeId, ObjectRules, Types, Undeclared, Union};
use callpact::{Schema, Value};

use super::numbers::BigNumbers;

/// `plain-copy.ts` hands over no deeper value. The hot tier does not look into a part that has no rules, so a schema
/// with a lower limit on depth is left to the core.
const PLAIN_DEPTH: usize = 64;
/// The code for defaults has no functions, so that each path is a literal. These limits end it for a schema that
/// recurs, or that uses one part in very many places.
const MOST_LEVELS: usize = 32;
const LONGEST_CODE: usize = 64 << 10;

/// The stricter schema, and the body of a function of `OP`, which is `Object.prototype`, that returns the function
/// which fills defaults. That gives the repairs, or nothing where it cannot tell which keys are absent.
///
/// With `stated_defaults`, JSON Schema's defaults are filled too.
pub fn fitting(schema: &Schema, stated_defaults: bool) -> Option<(Schema, String)> {
    let schema = &if stated_defaults { schema.with_stated_defaults()? } else { schema.clone() };
    let graph = schema.graph();
    let is_known = graph.reachable(graph.root()).into_iter().all(|id| is_simple(graph, &graph[id]));
    if !is_known || schema.limits().depth <= PLAIN_DEPTH {
        return None;
    }
    let code = Filler::code(schema)?;
    let stricter = schema.map_nodes(|id, builder| {
        let Some(rules) = &mut builder[id].object else { return };
        let names_a_key = !(rules.properties.is_empty() && rules.also_required.is_empty());
        if rules.undeclared == Undeclared::Strip || rules.undeclared == Undeclared::Unstated && names_a_key {
            rules.undeclared = Undeclared::Closed;
        }
        for (_, property) in rules.properties.iter_mut() {
            property.required &= property.default.take().is_none();
        }
    });
    Some((stricter, code))
}

/// Whether the node runs no code, and takes no more when the objects below it refuse more.
fn is_simple(graph: &Graph, node: &Node) -> bool {
    let has_rival_defaults =
        |union: &Union| union.tag(graph).is_some_and(|tag| tag.has_rival_defaults(union));
    node.steps.is_empty()
        && node.converter().is_none()
        && node.array.as_ref().is_none_or(|it| it.contains.is_none() && it.unevaluated.is_none())
        && node.object.as_ref().is_none_or(|it| it.dependent_schemas.is_empty() && it.unevaluated.is_none())
        && node.logic.as_ref().is_none_or(|logic| {
            logic.not.is_none()
                && logic.condition.is_none()
                && logic.one_of.as_ref().is_none_or(|union| union.is_disjoint(graph, Types::JSON))
                && !logic.unions().any(has_rival_defaults)
        })
}

/// Writes the code that fills defaults. The value at each level is in `v0`, `v1` and so on, and the repairs in `r`.
struct Filler<'a> {
    schema: &'a Schema,
    /// For each node, whether it leads to a default or strips keys.
    converts: Vec<bool>,
    /// For each node, whether it leads to a default.
    fills: Vec<bool>,
    /// An expression for each step from the root to the value at hand.
    path: Vec<String>,
    /// The keys that the code reads.
    keys: Vec<String>,
    code: String,
}

impl<'a> Filler<'a> {
    fn code(schema: &'a Schema) -> Option<String> {
        let graph = schema.graph();
        let mut filler = Self {
            schema,
            converts: graph.reaching(Node::converts),
            fills: graph.reaching(|node| node.defaults().next().is_some()),
            path: Vec::new(),
            keys: Vec::new(),
            code: String::new(),
        };
        // `parse` takes the first branch that fits once it has been converted, which the stricter schema cannot tell.
        let is_in_doubt = |union: &Union| {
            union.iter().any(|it| filler.converts[it.index()]) && !union.is_disjoint(graph, Types::JSON)
        };
        let mut logic = graph.reachable(graph.root()).into_iter().filter_map(|id| graph[id].logic.as_ref());
        if logic.any(|logic| logic.unions().any(is_in_doubt)) {
            return None;
        }
        filler.node(graph.root(), 0)?;
        // A key that the prototype lacks is absent exactly when it reads as `undefined`.
        let inherited: String = filler.keys.iter().map(|key| format!("{key} in OP||")).collect();
        let body = filler.code;
        Some(format!(
            "\"use strict\";return function(v0){{if({inherited}false)return;const r=[];{body}return r}}"
        ))
    }

    /// `level` counts nodes, since a reference leads on without a step in the path.
    fn node(&mut self, id: NodeId, level: usize) -> Option<()> {
        if !self.fills[id.index()] {
            return Some(());
        }
        let node = &self.schema.graph()[id];
        if level > MOST_LEVELS || self.code.len() > LONGEST_CODE || node.values.is_some() {
            return None;
        }
        let value = format!("v{}", self.path.len());
        match (&node.object, &node.array, &node.logic) {
            (Some(rules), None, None) => {
                _ = write!(self.code, "if({}){{", is_object(&value));
                self.members(rules, level)?;
                self.defaults(rules)?;
            }
            (None, Some(rules), None)
                if rules.prefix.is_empty() && rules.suffix.is_empty() && !rules.unique =>
            {
                let index = format!("i{}", self.path.len());
                _ = write!(
                    self.code,
                    "if(Array.isArray({value}))for(let {index}=0;{index}<{value}.length;{index}++){{"
                );
                self.part(index, rules.rest?, level)?;
            }
            (None, None, Some(logic)) => {
                let (conjuncts, unions): (Vec<_>, Vec<_>) =
                    (logic.conjuncts().collect(), logic.unions().collect());
                return match (&conjuncts[..], &unions[..]) {
                    ([only], []) => self.node(*only, level + 1),
                    ([], [union]) => self.union(union, level + 1),
                    _ => None,
                };
            }
            _ => return None,
        }
        self.code.push('}');
        Some(())
    }

    /// Fills the member or item under the expression `key`.
    fn part(&mut self, key: String, id: NodeId, level: usize) -> Option<()> {
        let depth = self.path.len();
        _ = write!(self.code, "{{const v{}=v{depth}[{key}];", depth + 1);
        self.path.push(key);
        self.node(id, level + 1)?;
        self.path.pop();
        self.code.push('}');
        Some(())
    }

    /// `parse` reports what it fills inside members in the order in which they were sent.
    fn members(&mut self, rules: &ObjectRules, level: usize) -> Option<()> {
        let has_other_rules = rules.size != Count::ANY
            || !(rules.key_rules.is_empty()
                && rules.also_required.is_empty()
                && rules.dependent_required.is_empty())
            || rules.names.is_some()
            || matches!(rules.undeclared, Undeclared::Match(other) if self.fills[other.index()]);
        // JavaScript lists a key such as "2" first, wherever it was sent.
        if has_other_rules
            || rules.properties.keys().any(|key| key.starts_with(|it: char| it.is_ascii_digit()))
        {
            return None;
        }
        let filled: Vec<_> = rules.properties.iter().filter(|(_, it)| self.fills[it.node.index()]).collect();
        if let [(key, property)] = filled[..] {
            let key = self.key(key);
            return self.part(key, property.node, level);
        }
        if !filled.is_empty() {
            _ = write!(self.code, "for(const k in v{})switch(k){{", self.path.len());
            for (key, property) in filled {
                let key = self.key(key);
                _ = write!(self.code, "case {key}:");
                self.part(key, property.node, level)?;
                self.code.push_str("break;");
            }
            self.code.push('}');
        }
        Some(())
    }

    fn defaults(&mut self, rules: &ObjectRules) -> Option<()> {
        for (key, property) in rules.properties.iter() {
            let default = match &property.default {
                Some(Fill::Value(default)) => default,
                Some(Fill::Factory(_)) => return None,
                None => continue,
            };
            let output = self.schema.check_node(property.node, default).ok()?;
            let output = output.as_ref().unwrap_or(default);
            // In a literal, this key would set the prototype.
            let literal = Some(output.to_string()).filter(|json| !json.contains("__proto__"))?;
            if !BigNumbers::is_always_plain(&literal, self.schema) {
                return None;
            }
            let key = self.key(key);
            let member = format!("v{}[{key}]", self.path.len());
            let path: String = self.path.iter().map(|step| format!("{step},")).collect();
            _ = write!(
                self.code,
                "if({member}===undefined){{{member}={literal};r.push({{code:\"default\",path:[{path}{key}],was:null}})}}"
            );
        }
        Some(())
    }

    /// The code of a branch tests for the kind of its value, so only objects need a tag to tell them apart.
    fn union(&mut self, union: &Union, level: usize) -> Option<()> {
        let graph = self.schema.graph();
        let takers = |kind| union.iter().filter(|&&branch| graph.kinds(branch).overlaps(kind)).count();
        if takers(Types::ARRAY) <= 1 && takers(Types::OBJECT) <= 1 {
            for &branch in union.iter() {
                let is_of_one_kind = !graph.kinds(branch).contains(Types::CONTAINER);
                self.node(branch, level).filter(|()| is_of_one_kind || !self.fills[branch.index()])?;
            }
            return Some(());
        }
        let tag = union.tag(graph).filter(|tag| tag.when_absent.is_empty() && takers(Types::ARRAY) == 0)?;
        let [key] = &tag.path[..] else { return None };
        let (key, value) = (self.key(key), format!("v{}", self.path.len()));
        _ = write!(self.code, "if({})switch({value}[{key}]){{", is_object(&value));
        for literal in &tag.literals {
            let ([branch], Value::String(_) | Value::Bool(_)) = (tag.select(literal), literal) else {
                return None;
            };
            _ = write!(self.code, "case {literal}:");
            self.node(*branch, level)?;
            self.code.push_str("break;");
        }
        self.code.push('}');
        Some(())
    }

    /// The literal of a key that the code reads.
    fn key(&mut self, key: &str) -> String {
        let literal = Value::from(key).to_string();
        if !self.keys.contains(&literal) {
            self.keys.push(literal.clone());
        }
        literal
    }
}

fn is_object(value: &str) -> String {
    format!("typeof {value}===\"object\"&&{value}!==null&&!Array.isArray({value})")
}
