//! One run of a program over a host's value, in place of text.
//!
//! It answers only "valid and unchanged" or "ask the interpreter". A value that needs an edit gets the second answer.

use hashbrown::HashSet;

use super::logic::NESTED_COMPOUNDS;
use super::pass::REREADS;
use super::program::{Compound, Kind, List, ObjectCheck, Op, Program, Tagged};
use super::scalar::own_rules_allow;
use crate::Limits;
use crate::check::{Run, Top, Walk};
use crate::json::{Number, Value};
use crate::schema::{Graph, NodeId, OverBudget, Types};

/// How many visits any value may spend on parts that are visited again.
const SPARE_VISITS: usize = 32 << 10;
/// Up to this size, a float holds every integer.
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

/// The state of one run. A check that gives false shows that the value breaks it, unless `unsure` is set.
struct ValuePass<'p> {
    program: &'p Program,
    graph: &'p Graph,
    limits: Limits,
    unsure: bool,
    /// Whether a check that has not failed would strip a key.
    strips_a_key: bool,
    visits: usize,
    /// How many of the visits were made for a check that failed, or for a second check of one value.
    repeated_visits: usize,
    compounds: usize,
}

/// An object's key, which is checked like a string value.
#[derive(Clone, Copy)]
struct KeyWalk<'a>(&'a str);

impl<'a> Walk<'a> for KeyWalk<'a> {
    fn top(self) -> Top<'a> {
        Top::String(self.0)
    }

    fn items(self) -> impl Iterator<Item = Self> {
        std::iter::empty()
    }

    fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        std::iter::empty()
    }
}

impl Program {
    /// True only if `value` is clean with no edit. False says nothing.
    #[inline]
    pub(crate) fn passes_value<'a>(&self, graph: &Graph, value: impl Walk<'a>, limits: Limits) -> bool {
        let mut pass = ValuePass {
            program: self,
            graph,
            limits,
            unsure: false,
            strips_a_key: false,
            visits: 0,
            repeated_visits: 0,
            compounds: 0,
        };
        pass.any_value(self.root, value) && !pass.unsure && !pass.strips_a_key
    }
}

impl ValuePass<'_> {
    #[cold]
    fn give_up(&mut self) -> bool {
        self.unsure = true;
        false
    }

    /// [`value`](Self::value), for the places that are not worth a copy of it.
    #[inline(never)]
    fn any_value<'a>(&mut self, op: Op, value: impl Walk<'a>) -> bool {
        self.value(&op, value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn value<'a>(&mut self, op: &Op, value: impl Walk<'a>) -> bool {
        let (program, top) = (self.program, value.top());
        self.visits += 1;
        let mut op = op;
        loop {
            return match (*op, top) {
                (Op::Text { node, shortest, longest }, Top::String(text)) => {
                    (shortest..=longest).contains(&text.len()) || self.string(node, text)
                }
                (Op::Number { node, least, most, .. }, Top::Integer(integer)) => {
                    (least..=most).contains(&integer) || self.scalar(node, top)
                }
                (Op::Number { fractions, is_free, node, least, most }, Top::Float(float)) => {
                    is_free || is_surely_within(float, fractions, least, most) || self.scalar(node, top)
                }
                (Op::RuledText(node) | Op::Literal { node, .. }, Top::String(text)) => {
                    self.string(node, text)
                }
                (Op::Literal { .. }, Top::Array | Top::Object) => false,
                (Op::Literal { node, .. }, _) => self.scalar(node, top),
                (Op::Any, _) | (Op::Boolean, Top::Bool(_)) | (Op::Null, Top::Null) => true,
                (Op::Object(at), Top::Object) => self.object(&program.objects[at as usize], value),
                (Op::List(at), Top::Array) => self.array(&program.lists[at as usize], value),
                (Op::Tagged(at), Top::Object) => self.tagged(&program.tagged[at as usize], value),
                (Op::ByKind(table), _) => {
                    op = &program.by_kind[table as usize][kind_of(top) as usize];
                    continue;
                }
                (Op::Compound(at), _) => self.compound(&program.compounds[at as usize], value),
                (Op::Unsure, _) => self.give_up(),
                _ => false,
            };
        }
    }

    fn string(&mut self, node: NodeId, text: &str) -> bool {
        let node = &self.graph[node];
        node.types.contains(Types::STRING)
            && node.values.as_ref().is_none_or(|values| values.contains_str(text))
            && self.verdict(node.string.as_ref().map_or(Ok(true), |rules| rules.allows(text)))
    }

    fn scalar(&mut self, node: NodeId, top: Top<'_>) -> bool {
        self.verdict(own_rules_allow(&self.graph[node], &scalar_value(top)))
    }

    fn verdict(&mut self, allowed: Result<bool, OverBudget>) -> bool {
        allowed.unwrap_or_else(|OverBudget| self.give_up())
    }

    #[inline(never)]
    fn array<'a>(&mut self, list: &List, value: impl Walk<'a>) -> bool {
        let mut count = 0;
        for item in value.items() {
            if !self.value(list.prefix.get(count).unwrap_or(&list.rest), item) {
                return false;
            }
            count += 1;
        }
        list.length.contains(count) && (count >= list.filled_below || self.give_up())
    }

    #[inline(never)]
    fn object<'a>(&mut self, object_check: &ObjectCheck, value: impl Walk<'a>) -> bool {
        let named = object_check.named.entries();
        let has_key_checks = !object_check.key_rules.is_empty() || object_check.names != Op::Any;
        let (mut seen, mut wanted_later, mut size, mut expected) = (0_u64, 0, 0, 0);
        for (key, member) in value.members() {
            size += 1;
            // Models mostly write keys in the declared order.
            let position = match named.get(expected) {
                Some((name, _)) if name == key => Some(expected),
                _ => object_check.named.position(key),
            };
            let mut declared = None;
            if let Some(position) = position {
                let (_, known) = &named[position];
                (declared, expected) = (known.op.as_ref(), position + 1);
                match position {
                    ..64 => seen |= 1 << position,
                    _ => wanted_later += usize::from(known.wanted),
                }
            }
            let passes = match has_key_checks {
                true => self.ruled_member(object_check, declared, key, member),
                false if declared.is_none() && object_check.strips => {
                    self.strips_a_key = true;
                    true
                }
                false => self.value(declared.unwrap_or(&object_check.undeclared), member),
            };
            if !passes {
                return false;
            }
        }
        let lacks_nothing =
            seen & object_check.wanted == object_check.wanted && wanted_later == object_check.wanted_later;
        seen & object_check.required == object_check.required
            && object_check.size.contains(size)
            && (lacks_nothing || self.give_up())
    }

    #[inline(never)]
    fn ruled_member<'a>(
        &mut self,
        object_check: &ObjectCheck,
        declared: Option<&Op>,
        key: &'a str,
        member: impl Walk<'a>,
    ) -> bool {
        if !self.any_value(object_check.names, KeyWalk(key))
            || declared.is_some_and(|&op| !self.any_value(op, member))
        {
            return false;
        }
        let mut is_checked = declared.is_some();
        for &(key_op, value_op) in &object_check.key_rules {
            if self.any_value(key_op, KeyWalk(key)) {
                let passes =
                    if is_checked { self.again(value_op, member) } else { self.any_value(value_op, member) };
                if !passes {
                    return false;
                }
                is_checked = true;
            }
        }
        !self.unsure && (is_checked || self.any_value(object_check.undeclared, member))
    }

    #[inline(never)]
    fn tagged<'a>(&mut self, union: &Tagged, value: impl Walk<'a>) -> bool {
        let case = match value.members().find(|(key, _)| union.name == key).map(|(_, tag)| tag.top()) {
            Some(Top::String(tag)) => union.by_value.get(tag),
            _ => None,
        };
        match *case.unwrap_or(&union.otherwise) {
            Op::Object(at) => self.object(&self.program.objects[at as usize], value),
            op => self.nested(|pass| pass.any_value(op, value)),
        }
    }

    fn nested(&mut self, check: impl FnOnce(&mut Self) -> bool) -> bool {
        if self.unsure || self.compounds == NESTED_COMPOUNDS {
            return self.give_up();
        }
        self.compounds += 1;
        let passes = check(self);
        self.compounds -= 1;
        passes
    }

    #[inline(never)]
    fn compound<'a>(&mut self, compound: &Compound, value: impl Walk<'a>) -> bool {
        self.nested(|pass| match compound {
            Compound::All(parts) => {
                pass.any_value(parts[0], value) && parts[1..].iter().all(|&part| pass.again(part, value))
            }
            Compound::AnyOf(branches) => branches.iter().any(|&branch| pass.attempt(branch, value)),
            Compound::FirstOf(branches) => pass.first_of(branches, value),
            Compound::OneOf(branches) => {
                let mut valid = branches.iter().filter(|(exact, _)| pass.attempt(*exact, value));
                match (valid.next(), valid.next()) {
                    (Some(&(exact, fitting)), None) => exact == fitting || pass.again(fitting, value),
                    _ => false,
                }
            }
            Compound::If { test, then, otherwise } => match pass.attempt(*test, value) {
                true => pass.again(*then, value),
                false => pass.any_value(*otherwise, value),
            },
            Compound::Distinct => {
                let mut earlier = HashSet::new();
                value.items().all(|item| earlier.insert(pass.tree(item)))
            }
            Compound::Interpret(node) => {
                let tree = pass.tree(value);
                // A failure could be a limit rather than a verdict.
                Run::new(pass.graph, pass.limits).verdict(*node, &tree) == Some(None) || pass.give_up()
            }
        })
    }

    fn first_of<'a>(&mut self, branches: &[(Op, Op)], value: impl Walk<'a>) -> bool {
        for &(exact, fitting) in branches {
            if self.attempt(fitting, value) {
                return true;
            }
            if exact != fitting && self.attempt(exact, value) {
                return self.give_up();
            }
        }
        false
    }

    /// Runs a check that is allowed to fail.
    fn attempt<'a>(&mut self, op: Op, value: impl Walk<'a>) -> bool {
        let (before, strips_a_key) = ((self.visits, self.repeated_visits), self.strips_a_key);
        let passes = !self.unsure && self.any_value(op, value);
        if !passes {
            self.strips_a_key = strips_a_key;
            self.charge(before);
        }
        passes
    }

    /// Checks a value that has passed another check.
    fn again<'a>(&mut self, op: Op, value: impl Walk<'a>) -> bool {
        let before = (self.visits, self.repeated_visits);
        let passes = !self.unsure && self.any_value(op, value);
        self.charge(before);
        passes
    }

    /// Counts all visits since these counts as repeated. Past a bound the interpreter, which remembers, takes over.
    fn charge(&mut self, (visits, repeated_visits): (usize, usize)) {
        self.repeated_visits = repeated_visits + (self.visits - visits);
        if self.repeated_visits > (self.visits - self.repeated_visits) * REREADS + SPARE_VISITS {
            self.give_up();
        }
    }

    fn tree<'a>(&mut self, value: impl Walk<'a>) -> Value {
        self.visits += 1;
        match value.top() {
            Top::Array => value.items().map(|item| self.tree(item)).collect(),
            Top::Object => {
                Value::Object(value.members().map(|(key, member)| (key, self.tree(member))).collect())
            }
            top => scalar_value(top),
        }
    }
}

fn kind_of(top: Top<'_>) -> Kind {
    match top {
        Top::Null => Kind::Null,
        Top::Bool(_) => Kind::Boolean,
        Top::Integer(_) | Top::Float(_) => Kind::Number,
        Top::String(_) => Kind::String,
        Top::Array => Kind::Array,
        Top::Object => Kind::Object,
    }
}

fn scalar_value(top: Top<'_>) -> Value {
    match top {
        Top::Bool(flag) => flag.into(),
        Top::Integer(integer) => integer.into(),
        Top::Float(float) => Number::from_f64(float).map_or(Value::Null, Value::Number),
        Top::String(text) => text.into(),
        Top::Null | Top::Array | Top::Object => Value::Null,
    }
}

/// Rounding keeps order. So a float that lies strictly between the rounded bounds stands for a number between them.
#[inline]
fn is_surely_within(float: f64, fractions: bool, least: i64, most: i64) -> bool {
    let whole = float as i64;
    (fractions && least < most && (least as f64) < float && float < most as f64)
        || (float.abs() < EXACT_INTEGERS && whole as f64 == float && (least..=most).contains(&whole))
}
