//! From a schema's graph to its program.
//!
//! A program may call text clean only if `parse` would do no more than its edits, and may fail on any text. So
//! it does not need the view's whole rule for keys: it allows an object the keys that one node declares,
//! which are always among the view's, and leaves any other to the interpreter.

use std::cell::OnceCell;

use hashbrown::HashMap;

use super::Clean;
use super::defaults::{DefaultFinder, KeyDefault, WhenAbsent, takes_stated_defaults};
use super::program::{ANY_LIST, ANY_OBJECT, Compound, Kind, List, Named, ObjectCheck, Op, Program, Tagged};
use super::short_numbers::ShortNumbers;
use super::word::{SCAN_LIMIT, Word};
use crate::json::{Map, Number, Value};
use crate::schema::{
    ArrayRules, Graph, Logic, Node, NodeId, NumberRules, ObjectRules, Types, Undeclared, Union, stack,
    with_stack,
};

/// Which objects may have keys that they do not declare, where they state no policy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ExtraKeys {
    /// Every object may. The check is then exact, so that its failure can be relied on.
    Everywhere,
    /// The value itself may, since another part checks its keys, but nothing inside it may.
    Here,
    Nowhere,
}

impl ExtraKeys {
    fn inside(self) -> Self {
        if self == Self::Everywhere { self } else { Self::Nowhere }
    }
}

/// A container's check is filled in after its position is known, which is what lets schemas recur.
enum PendingCheck<'g> {
    List(u32, &'g ArrayRules, ExtraKeys),
    Object(u32, &'g ObjectRules, ExtraKeys),
}

struct Compiler<'g> {
    graph: &'g Graph,
    finder: DefaultFinder<'g>,
    /// For each node, whether it leads to one that converts or has a callback.
    has_effects: OnceCell<Vec<bool>>,
    defaults: Vec<KeyDefault>,
    program: Program,
    done: HashMap<(NodeId, ExtraKeys), Op>,
    pending: Vec<PendingCheck<'g>>,
}

/// Whether the node has a step, or a function of the program.
fn has_callback(node: &Node) -> bool {
    !node.steps.is_empty() || node.calls_the_program()
}

pub(super) fn compile(graph: &Graph, clean: Clean) -> Program {
    let program = Program {
        root: Op::Unsure,
        root_check_address: 0,
        root_fields_address: 0,
        has_callbacks: graph.ids().any(|id| has_callback(&graph[id])),
        edits_in_unions: false,
        defaults: Default::default(),
        longest_key: 0,
        lists: vec![List::default()],
        objects: vec![ObjectCheck::default()],
        words: Vec::new(),
        short_numbers: Vec::new(),
        by_kind: Vec::new(),
        tagged: Vec::new(),
        compounds: Vec::new(),
        hasher: Default::default(),
    };
    let (finder, defaults) = (DefaultFinder::new(graph, clean), Vec::new());
    let mut compiler = Compiler {
        graph,
        finder,
        has_effects: OnceCell::new(),
        defaults,
        program,
        done: HashMap::new(),
        pending: Vec::new(),
    };
    let extra_keys = if clean == Clean::Valid { ExtraKeys::Everywhere } else { ExtraKeys::Nowhere };
    compiler.program.root = compiler.op(graph.root(), extra_keys);
    while let Some(next) = compiler.pending.pop() {
        match next {
            PendingCheck::List(at, rules, extra_keys) => {
                compiler.program.lists[at as usize] = compiler.list(rules, extra_keys.inside());
            }
            PendingCheck::Object(at, rules, extra_keys) => {
                compiler.program.objects[at as usize] = compiler.object_check(rules, extra_keys);
            }
        }
    }
    let Compiler { mut program, finder, defaults, .. } = compiler;
    // `parse` prefers a branch that needs none of JSON Schema's defaults to an earlier one that does.
    program.edits_in_unions =
        graph.converts() && clean != Clean::FittingWithDefaults && finder.foresees(graph.root());
    // The root's check comes right after the one for any object.
    let first_check = program.objects.get(1).unwrap_or(&program.objects[0]);
    program.root_check_address = std::ptr::from_ref(first_check).addr();
    program.root_fields_address = first_check.fields.as_ptr().addr();
    if !defaults.is_empty() {
        program.defaults = defaults.into();
    }
    program
}

fn add<T>(table: &mut Vec<T>, entry: T) -> u32 {
    table.push(entry);
    table.len() as u32 - 1
}

fn types_of(kind: Kind) -> Types {
    match kind {
        Kind::Null => Types::NULL,
        Kind::Boolean => Types::BOOLEAN,
        Kind::Number => Types::NUMBER,
        Kind::String => Types::STRING,
        Kind::Array => Types::ARRAY,
        Kind::Object => Types::OBJECT,
    }
}

impl<'g> Compiler<'g> {
    fn op(&mut self, id: NodeId, extra_keys: ExtraKeys) -> Op {
        if let Some(&op) = self.done.get(&(id, extra_keys)) {
            return op;
        }
        let op = if stack::has_room() { with_stack(|| self.node(id, extra_keys)) } else { Op::Unsure };
        self.done.insert((id, extra_keys), op);
        op
    }

    fn node(&mut self, id: NodeId, extra_keys: ExtraKeys) -> Op {
        let node = &self.graph[id];
        if !node.steps.is_empty() {
            return Op::Unsure;
        }
        if has_rare_keyword(node) {
            // The interpreter knows nothing of undeclared keys, so it cannot vouch for objects.
            let vouches = !self.program.has_callbacks
                && (extra_keys == ExtraKeys::Everywhere || !self.may_hold_objects(id));
            return if vouches { self.compound(Compound::Interpret(id)) } else { Op::Unsure };
        }
        let own = self.own_rules(id, extra_keys);
        let Some(logic) = &node.logic else { return own };
        let answers_for_keys = node.object.as_ref().is_some_and(|rules| {
            !rules.properties.is_empty()
                && matches!(rules.undeclared, Undeclared::Unstated | Undeclared::Closed | Undeclared::Reject)
        });
        let extra_keys =
            if answers_for_keys && extra_keys == ExtraKeys::Nowhere { ExtraKeys::Here } else { extra_keys };
        let mut parts = self.logic(logic, extra_keys);
        // A bare `type` beside a reference or a union often says nothing new.
        let implied = |part: NodeId| node.types.contains(self.graph.kinds(part) & Types::JSON);
        let redundant = !node.has_rules()
            && (logic.conjuncts().any(implied) || logic.unions().any(|it| it.iter().copied().all(implied)));
        if !redundant {
            parts.insert(0, own);
        }
        self.all(parts)
    }

    fn may_hold_objects(&self, id: NodeId) -> bool {
        let (graph, node) = (self.graph, &self.graph[id]);
        let scalar = |child| !graph.kinds(child).overlaps(Types::CONTAINER);
        node.object.is_some() || !node.children().into_iter().all(scalar)
    }

    fn logic(&mut self, logic: &'g Logic, extra_keys: ExtraKeys) -> Vec<Op> {
        let mut parts: Vec<_> = logic.conjuncts().map(|part| self.op(part, extra_keys)).collect();
        parts.extend(logic.any_of.as_ref().map(|union| self.union(union, Self::any_of, extra_keys)));
        parts.extend(logic.one_of.as_ref().map(|union| self.union(union, Self::one_of, extra_keys)));
        if let Some(excluded) = logic.not {
            let test = self.op(excluded, ExtraKeys::Everywhere);
            parts.push(self.compound(Compound::If { test, then: Op::Never, otherwise: Op::Any }));
        }
        if let Some(condition) = logic.condition {
            let test = self.op(condition.test, ExtraKeys::Everywhere);
            let mut then = vec![self.op(condition.then, extra_keys)];
            then.extend(Some(self.op(condition.test, extra_keys)).filter(|&fitting| fitting != test));
            let (then, otherwise) = (self.all(then), self.op(condition.otherwise, extra_keys));
            parts.push(self.compound(Compound::If { test, then, otherwise }));
        }
        parts
    }

    fn compound(&mut self, compound: Compound) -> Op {
        Op::Compound(add(&mut self.program.compounds, compound))
    }

    fn all(&mut self, mut parts: Vec<Op>) -> Op {
        parts.retain(|&part| part != Op::Any);
        parts.dedup();
        match parts[..] {
            [] => Op::Any,
            [only] => only,
            _ => self.compound(Compound::All(parts)),
        }
    }

    /// Each of `ops` must fail on a value that none of them is listed for.
    fn by_kind(&mut self, ops: [Op; 6]) -> Op {
        let mut live = ops.into_iter().filter(|&op| op != Op::Never);
        let first = live.next().unwrap_or(Op::Never);
        if live.all(|op| op == first) { first } else { Op::ByKind(add(&mut self.program.by_kind, ops)) }
    }

    fn own_rules(&mut self, id: NodeId, extra_keys: ExtraKeys) -> Op {
        let node = &self.graph[id];
        if !node.has_rules() && node.types.contains(Types::JSON) {
            return Op::Any;
        }
        if let Some(short) = ShortNumbers::of(node) {
            let table = &mut self.program.short_numbers;
            table.resize_with(table.len().max(id.index() + 1), ShortNumbers::default);
            table[id.index()] = short;
        }
        if let Some(values) = &node.values {
            let verdicts: Vec<_> = values
                .iter()
                .take(SCAN_LIMIT)
                .map(|value| (value, super::scalar::own_rules_allow(node, value)))
                .collect();
            let are_all = values.len() <= SCAN_LIMIT && verdicts.iter().all(|(_, allowed)| allowed.is_ok());
            let strings = verdicts
                .iter()
                .filter(|(_, allowed)| *allowed == Ok(true))
                .filter_map(|(value, _)| value.as_str());
            let start = self.program.words.len() as u32;
            self.program.words.extend(strings.map(Word::string));
            let words = (start, self.program.words.len() as u32);
            return Op::Literal { node: id, words, are_all };
        }
        let ops = Kind::ALL.map(|kind| match kind {
            _ if !node.types.overlaps(types_of(kind)) => Op::Never,
            Kind::Null => Op::Null,
            Kind::Boolean => Op::Boolean,
            Kind::Number => number(id, node),
            Kind::String => string(id, node),
            Kind::Array => node.array.as_deref().map_or(ANY_LIST, |rules| {
                let at = add(&mut self.program.lists, List::default());
                self.pending.push(PendingCheck::List(at, rules, extra_keys));
                let distinct = if rules.unique { self.compound(Compound::Distinct) } else { Op::Any };
                self.all(vec![Op::List(at), distinct])
            }),
            Kind::Object => node.object.as_deref().map_or(ANY_OBJECT, |rules| {
                let at = add(&mut self.program.objects, ObjectCheck::default());
                self.pending.push(PendingCheck::Object(at, rules, extra_keys));
                Op::Object(at)
            }),
        });
        self.by_kind(ops)
    }

    fn any_of(&mut self, branches: &[NodeId], extra_keys: ExtraKeys) -> Compound {
        let has_effects = self
            .has_effects
            .get_or_init(|| self.graph.reaching(|node| node.converts() || has_callback(node)));
        if branches.iter().any(|branch| has_effects[branch.index()]) {
            return Compound::FirstOf(self.exact_and_fitting(branches, extra_keys));
        }
        Compound::AnyOf(branches.iter().map(|&branch| self.op(branch, extra_keys)).collect())
    }

    fn one_of(&mut self, branches: &[NodeId], extra_keys: ExtraKeys) -> Compound {
        Compound::OneOf(self.exact_and_fitting(branches, extra_keys))
    }

    fn exact_and_fitting(&mut self, branches: &[NodeId], extra_keys: ExtraKeys) -> Vec<(Op, Op)> {
        let checks = |&branch| (self.op(branch, ExtraKeys::Everywhere), self.op(branch, extra_keys));
        branches.iter().map(checks).collect()
    }

    fn union(
        &mut self,
        union: &'g Union,
        join: fn(&mut Self, &[NodeId], ExtraKeys) -> Compound,
        extra_keys: ExtraKeys,
    ) -> Op {
        let graph = self.graph;
        let choice = |this: &mut Self, branches: &[NodeId]| match branches {
            [] => Op::Never,
            [only] => this.op(*only, extra_keys),
            _ => {
                let compound = join(this, branches, extra_keys);
                this.compound(compound)
            }
        };
        let mut ops = Kind::ALL.map(|kind| {
            let takes_kind = |&branch: &NodeId| graph.kinds(branch).overlaps(types_of(kind));
            choice(self, &union.iter().copied().filter(takes_kind).collect::<Vec<_>>())
        });
        if let Some(tag) = union.tag(graph).filter(|tag| tag.path.len() == 1) {
            let case = |value: &'g Value| Some((value.as_str()?, choice(self, tag.select(value))));
            let by_value: Map<Op> = tag.literals.iter().filter_map(case).collect();
            let cases =
                by_value.iter().take(SCAN_LIMIT).map(|(text, &op)| (Word::string(text), op)).collect();
            // `parse` may refuse a valid object that leaves the choice of its branch to a default.
            let is_in_doubt = extra_keys != ExtraKeys::Everywhere && tag.has_rival_defaults(union);
            let otherwise = if is_in_doubt { Op::Unsure } else { ops[Kind::Object as usize] };
            let key = Word::key(&tag.path[0]);
            let initial =
                tag.path[0].bytes().next().filter(|it| it.is_ascii_alphabetic() || b"_$@".contains(it));
            let tagged = Tagged { name: tag.path[0].clone(), key, initial, cases, by_value, otherwise };
            ops[Kind::Object as usize] = Op::Tagged(add(&mut self.program.tagged, tagged));
        }
        self.by_kind(ops)
    }

    fn list(&mut self, rules: &ArrayRules, extra_keys: ExtraKeys) -> List {
        List {
            prefix: rules.prefix.iter().map(|element| self.op(element.node, extra_keys)).collect(),
            rest: rules.rest.map_or(Op::Any, |node| self.op(node, extra_keys)),
            length: rules.length,
            filled_below: rules.prefix.iter().rposition(|it| it.default.is_some()).map_or(0, |at| at + 1),
        }
    }

    fn object_check(&mut self, rules: &ObjectRules, extra_keys: ExtraKeys) -> ObjectCheck {
        let inside = extra_keys.inside();
        let mut object_check = ObjectCheck {
            size: rules.size,
            undeclared: self.undeclared(rules, extra_keys),
            strips: rules.undeclared == Undeclared::Strip && extra_keys == ExtraKeys::Everywhere,
            first_default: self.defaults.len(),
            ..ObjectCheck::default()
        };
        let takes_more_keys = takes_stated_defaults(rules);
        for (position, (key, property)) in rules.properties.iter().enumerate() {
            let when_absent = match property.required {
                true => WhenAbsent::Unsure,
                false => self.finder.when_absent(key, property, takes_more_keys),
            };
            let wanted = !matches!(when_absent, WhenAbsent::Nothing);
            if let (WhenAbsent::Fill(default), ..64) = (when_absent, position) {
                object_check.fillable |= 1 << position;
                self.defaults.push(default);
            }
            object_check.named.insert(key, Named { op: Some(self.op(property.node, inside)), wanted });
        }
        for key in rules.also_required.iter().filter(|key| !rules.properties.contains_key(key)) {
            object_check.named.insert(key.clone(), Named { op: None, wanted: true });
        }
        let longest_key = object_check.named.keys().map(str::len).max().unwrap_or(0);
        self.program.longest_key = self.program.longest_key.max(longest_key);
        let bit = |position: usize| 1_u64.checked_shl(position.min(64) as u32).unwrap_or(0);
        for position in rules.required().filter_map(|key| object_check.named.position(key)) {
            object_check.required |= bit(position);
        }
        for (position, _) in object_check.named.values().enumerate().filter(|(_, named)| named.wanted) {
            object_check.wanted |= bit(position);
            object_check.wanted_later += usize::from(position >= 64);
        }
        for rule in &rules.key_rules {
            object_check
                .key_rules
                .push((self.op(rule.key, ExtraKeys::Everywhere), self.op(rule.value, inside)));
        }
        let any_string = |node: &Node| node.types.contains(Types::STRING) && !node.has_rules();
        let trivial = |node: &Node| any_string(node) && node.logic.is_none() && node.steps.is_empty();
        if let Some(names) = rules.names.filter(|&names| !trivial(&self.graph[names])) {
            object_check.names = self.op(names, ExtraKeys::Everywhere);
        }
        let takes_any_key = object_check.key_rules.is_empty() && object_check.names == Op::Any;
        object_check.is_plain_map = takes_any_key && object_check.named.is_empty() && !object_check.strips;
        if takes_any_key {
            let field =
                |(key, named): (&str, &Named)| (Word::key(key), named.op.unwrap_or(object_check.undeclared));
            object_check.fields = object_check.named.iter().take(64).map(field).collect();
            object_check.field_bits = bit(object_check.fields.len()).wrapping_sub(1);
        }
        object_check
    }

    fn undeclared(&mut self, rules: &ObjectRules, extra_keys: ExtraKeys) -> Op {
        let names_a_key = !(rules.properties.is_empty() && rules.also_required.is_empty());
        match rules.undeclared {
            Undeclared::Unstated if extra_keys == ExtraKeys::Nowhere && names_a_key => Op::Never,
            Undeclared::Unstated | Undeclared::Keep => Op::Any,
            Undeclared::Strip if extra_keys == ExtraKeys::Everywhere => Op::Unsure,
            // `parse` judges each undeclared key before it drops one.
            Undeclared::Strip => Op::Never,
            Undeclared::Closed | Undeclared::Reject => Op::Never,
            Undeclared::Match(node) => self.op(node, extra_keys.inside()),
        }
    }
}

fn has_rare_keyword(node: &Node) -> bool {
    let array = |it: &ArrayRules| !it.suffix.is_empty() || it.contains.is_some() || it.unevaluated.is_some();
    let object = |it: &ObjectRules| {
        it.unevaluated.is_some() || !it.dependent_required.is_empty() || !it.dependent_schemas.is_empty()
    };
    let container = |value: &Value| matches!(value, Value::Array(_) | Value::Object(_));
    node.array.as_deref().is_some_and(array)
        || node.object.as_deref().is_some_and(object)
        || node.values.as_ref().is_some_and(|values| values.iter().any(container))
}

fn string(id: NodeId, node: &Node) -> Op {
    let Some(rules) = &node.string else { return Op::Text { node: id, shortest: 0, longest: usize::MAX } };
    if !(rules.patterns.is_empty() && rules.formats.is_empty()) {
        return Op::RuledText(id);
    }
    // A code point takes one to four bytes.
    let shortest = if rules.length.min <= 1 { rules.length.min } else { rules.length.min.saturating_mul(4) };
    let size = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
    Op::Text { node: id, shortest: size(shortest), longest: rules.length.max.map_or(usize::MAX, size) }
}

fn number(id: NodeId, node: &Node) -> Op {
    let integers = node.types.contains(Types::INTEGER);
    let range = node.number.as_deref().map_or(Some((i64::MIN, i64::MAX)), certain_range);
    let (least, most) = range.filter(|_| integers).unwrap_or((i64::MAX, i64::MIN));
    let is_free = node.number.is_none() && node.types.contains(Types::NUMBER);
    Op::Number { is_free, fractions: node.types.contains(Types::FRACTION), node: id, least, most }
}

/// Two integers between which every number keeps the rules. Floats only suggest them.
fn certain_range(rules: &NumberRules) -> Option<(i64, i64)> {
    let near = |limit: &Number| {
        let guess = limit.to_f64() as i64;
        [guess.saturating_sub(1), guess, guess.saturating_add(1)].into_iter()
    };
    let least = match &rules.min {
        Some(min) => near(&min.limit).find(|&it| rules.broken_min(&it.into()).is_none())?,
        None => i64::MIN,
    };
    let most = match &rules.max {
        Some(max) => near(&max.limit).rfind(|&it| rules.broken_max(&it.into()).is_none())?,
        None => i64::MAX,
    };
    rules.multiple_of.is_empty().then_some((least, most))
}
