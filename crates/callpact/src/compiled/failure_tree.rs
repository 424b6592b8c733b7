//! A tree of only the parts that fail, so that a refusal costs little more than an acceptance.
//!
//! The compiled checks run again on each member and item of the refused value. Those that pass become a
//! mark, and only the rest are built. The interpreter then words its errors from that small tree.
//!
//! The first pass leaves a list of the containers that it failed in. Those are entered without another try, and the
//! items before the failed one are not read again, so that a fault deep in the value is not met once for each level.

use super::pass::{Pass, Scan};
use super::program::{Kind, List, ObjectCheck, Op};
use crate::Limits;
use crate::check::{Error, Input, Run, View};
use crate::json::{Map, Scanner, Text, Value};

/// In a shorter text, reading again costs less than noting where the pass failed.
const NOTED_FROM_BYTES: usize = 256;

/// An array or object in which a part has failed.
pub(super) struct FailedContainer {
    pub(super) open: usize,
    /// For an array, how many items passed, and where the next one starts.
    pub(super) passed_items: usize,
    pub(super) resume: usize,
}

/// A value in which the parts that have passed their only check are left out.
#[derive(Clone)]
enum FailureTree {
    Proven,
    Scalar(Value),
    Array(Vec<FailureTree>),
    Object(Map<FailureTree>),
}

impl<'a> Pass<'a> {
    /// Fails with `reached`, because a part of `container` did.
    #[cold]
    #[inline(never)]
    pub(super) fn fail_inside(&mut self, container: FailedContainer, reached: usize) -> Scan {
        if self.compounds == 0 && self.text.len() >= NOTED_FROM_BYTES {
            self.failed.push(container);
        }
        Err(reached)
    }

    /// After the whole text has failed: the interpreter's errors, or `None` where it needs the whole value.
    #[inline(never)]
    pub(super) fn errors(&mut self, limits: &Limits) -> Option<Vec<Error>> {
        // Under a compound check nothing can be left out.
        if self.program.has_callbacks || self.unsure || matches!(self.program.root, Op::Compound(_)) {
            return None;
        }
        self.keys.clear();
        let mut scanner = Scanner::new(self.text);
        let tree = self.failed_tree(self.program.root, &mut scanner, limits.depth())?;
        scanner.finish().ok()?;
        Run::new(self.graph, *limits).check(self.graph.root(), &tree).err()
    }

    fn checked_tree(&mut self, op: Op, scanner: &mut Scanner<'a>, depth: usize) -> Option<FailureTree> {
        scanner.peek();
        if self.failed.last().is_some_and(|it| it.open == scanner.offset()) {
            return self.failed_tree(op, scanner, depth);
        }
        match self.attempt(op, scanner.offset(), depth).ok()? {
            Some(end) => {
                *scanner = Scanner::starting_at(self.text, end);
                Some(FailureTree::Proven)
            }
            None => self.failed_tree(op, scanner, depth),
        }
    }

    /// Only a plain list or object, or one that a tag picks, is known to check each part once. Any other value is built whole.
    fn failed_tree(&mut self, mut op: Op, scanner: &mut Scanner<'a>, depth: usize) -> Option<FailureTree> {
        let (program, first) = (self.program, scanner.peek()?);
        while let Op::ByKind(table) = op {
            op = program.by_kind[table as usize][Kind::of(first) as usize];
        }
        let failed = self.failed.pop_if(|it| it.open == scanner.offset());
        let mut tag = None;
        if let (Op::Tagged(at), b'{') = (op, first) {
            let union = &program.tagged[at as usize];
            if let case @ Op::Object(_) = self.case::<false>(union, scanner.offset()).ok()? {
                (op, tag) = (case, Some(union.name.as_str()));
            }
        }
        match (op, first) {
            (Op::List(at), b'[') => {
                self.array_tree(&program.lists[at as usize], failed, scanner, depth.checked_sub(1)?)
            }
            (Op::Object(at), b'{') if program.objects[at as usize].key_rules.is_empty() => {
                self.object_tree(&program.objects[at as usize], tag, scanner, depth.checked_sub(1)?)
            }
            _ => whole_tree(scanner, depth),
        }
    }

    fn array_tree(
        &mut self,
        list: &List,
        failed: Option<FailedContainer>,
        scanner: &mut Scanner<'a>,
        depth: usize,
    ) -> Option<FailureTree> {
        let mut items = Vec::new();
        let mut more = scanner.enter(b']');
        if let Some(failed) = failed {
            items.resize_with(failed.passed_items, || FailureTree::Proven);
            *scanner = Scanner::starting_at(self.text, failed.resume);
        }
        while more {
            items.push(self.checked_tree(
                *list.prefix.get(items.len()).unwrap_or(&list.rest),
                scanner,
                depth,
            )?);
            more = scanner.more(b']').ok()?;
        }
        Some(FailureTree::Array(items))
    }

    /// The interpreter needs the value of `tag` to pick the same branch.
    fn object_tree(
        &mut self,
        object_check: &ObjectCheck,
        tag: Option<&str>,
        scanner: &mut Scanner<'a>,
        depth: usize,
    ) -> Option<FailureTree> {
        let mut members = Map::with_capacity(object_check.named.len().min(16));
        let (named, mut expected) = (object_check.named.entries(), 0);
        let mut more = scanner.enter(b'}');
        while more {
            let key = scanner.key().ok()?;
            // While the keys come in the declared order, none can be a repeat.
            let in_order = named.get(expected).filter(|(name, _)| expected == members.len() && *name == *key);
            if in_order.is_none() && members.contains_key(&key) {
                return None;
            }
            expected += usize::from(in_order.is_some());
            let known = in_order.map(|(_, known)| known).or_else(|| object_check.named.get(&key));
            let op = known.and_then(|known| known.op).unwrap_or(object_check.undeclared);
            let tree = match tag == Some(&key) {
                true => whole_tree(scanner, depth)?,
                false => self.checked_tree(op, scanner, depth)?,
            };
            members.push_absent(Text::new(key), tree);
            more = scanner.more(b'}').ok()?;
        }
        Some(FailureTree::Object(members))
    }
}

fn whole_tree(scanner: &mut Scanner<'_>, depth: usize) -> Option<FailureTree> {
    scanner.value(depth).ok().map(FailureTree::from_value)
}

impl Input for FailureTree {
    fn view(&self) -> View<'_, Self> {
        match self {
            Self::Scalar(Value::Bool(flag)) => View::Bool(*flag),
            Self::Scalar(Value::Number(number)) => View::Number(number),
            Self::Scalar(Value::String(text)) => View::String(text),
            Self::Scalar(_) => View::Null,
            Self::Array(items) => View::Array(items),
            Self::Object(members) => View::Object(members),
            Self::Proven => View::Foreign("valid"),
        }
    }

    fn is_proven(&self) -> bool {
        matches!(self, Self::Proven)
    }

    fn from_value(value: Value) -> Self {
        match value {
            Value::Array(items) => Self::Array(items.into_iter().map(Self::from_value).collect()),
            Value::Object(members) => {
                Self::Object(members.into_iter().map(|(key, value)| (key, Self::from_value(value))).collect())
            }
            scalar => Self::Scalar(scalar),
        }
    }

    fn from_items(items: Vec<Self>) -> Self {
        Self::Array(items)
    }

    fn from_members(members: Map<Self>) -> Self {
        Self::Object(members)
    }
}
