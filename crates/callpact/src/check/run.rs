//! One run of the interpreter: its state, and the walk through one node.

use hashbrown::HashMap;

use super::cycles::Cycles;
use super::{Code, Error, Input, Quotes, Remedy, View, phrase};
use crate::Limits;
use crate::json::{Path, Segment, Text, Value};
use crate::schema::{Complaint, Fill, Graph, HostAnswer, Node, NodeId, Step, stack, with_stack};

/// Small checks end before remembering results would pay.
const VISITS_BEFORE_MEMO: usize = 512;

/// The value does not satisfy the node. Any errors are already in the [`Run`].
pub(super) struct Failed;

/// The output, where it differs from the input.
pub(super) type Checked<I> = Result<Option<I>, Failed>;

/// Which members or items, by position, a keyword has looked at. It is kept only for `unevaluated*`.
pub(super) type Seen<'s> = Option<&'s mut [bool]>;

/// A path as a chain through the call stack, so that a valid value allocates none.
#[derive(Clone, Copy)]
pub(super) struct PathChain<'p> {
    parent: Option<(&'p PathChain<'p>, PathStep<'p>)>,
    depth: usize,
}

#[derive(Clone, Copy)]
enum PathStep<'p> {
    Key(&'p str),
    Index(usize),
}

impl<'p> PathChain<'p> {
    const ROOT: Self = Self { parent: None, depth: 0 };

    pub(super) fn key(&'p self, key: &'p str) -> Self {
        Self { parent: Some((self, PathStep::Key(key))), depth: self.depth + 1 }
    }

    pub(super) fn index(&'p self, index: usize) -> Self {
        Self { parent: Some((self, PathStep::Index(index))), depth: self.depth + 1 }
    }

    pub(super) fn path(&self) -> Path {
        let turns =
            std::iter::successors(self.parent, |(place, _)| place.parent).map(|(_, turn)| match turn {
                PathStep::Key(key) => Segment::from(key),
                PathStep::Index(index) => Segment::Index(index),
            });
        let mut segments = Vec::with_capacity(self.depth);
        segments.extend(turns);
        segments.reverse();
        segments.into()
    }
}

/// The result of checking one value against one node, kept so that shared references stay linear.
struct Remembered<I> {
    /// `None` if the value is not valid, and otherwise its output where that differs from the value.
    outcome: Option<Option<I>>,
    seen: Option<Vec<bool>>,
}

/// The interpreter's state while it checks one value.
pub(crate) struct Run<'g, I> {
    pub(super) graph: &'g Graph,
    pub(super) limits: Limits,
    pub(super) errors: Vec<Error>,
    /// A fault that no union or negation may turn into a pass.
    fatal: Option<Error>,
    /// Only the verdict is wanted.
    quiet: bool,
    /// How many enclosing nodes may come back to the same value.
    forks: usize,
    visits: usize,
    /// How many branches have been run again only to explain a failed union.
    pub(super) explanations: usize,
    /// Outcomes by node and the value's address, which keep shared nodes under forks linear.
    memo: HashMap<(NodeId, usize), Remembered<I>>,
    pub(super) cycles: Cycles,
}

impl<'g, I: Input> Run<'g, I> {
    pub(crate) fn new(graph: &'g Graph, limits: Limits) -> Self {
        let (errors, memo, cycles) = (Vec::new(), HashMap::default(), Cycles::default());
        Self {
            graph,
            limits,
            errors,
            fatal: None,
            quiet: false,
            forks: 0,
            visits: 0,
            explanations: 0,
            memo,
            cycles,
        }
    }

    /// The output where it differs from `input`, or at least one error.
    pub(crate) fn check(mut self, id: NodeId, input: &I) -> Result<Option<I>, Vec<Error>> {
        let outcome = self.node(id, input, &PathChain::ROOT, None);
        if let Some(fatal) = self.fatal {
            return Err(vec![fatal]);
        }
        outcome.map_err(|Failed| {
            // Parts of an `allOf` often find the same fault.
            for at in (1..self.errors.len()).rev() {
                let last = &self.errors[at];
                let same =
                    |it: &Error| it.code == last.code && it.path == last.path && it.expected == last.expected;
                if self.errors[..at].iter().any(same) {
                    self.errors.remove(at);
                }
            }
            self.errors
        })
    }

    /// The output where it differs from `input`, or `None` if it is not valid. It builds no errors.
    pub(crate) fn verdict(mut self, id: NodeId, input: &I) -> Option<Option<I>> {
        self.quiet = true;
        self.node(id, input, &PathChain::ROOT, None).ok().filter(|_| self.fatal.is_none())
    }

    /// Whether a further error would be kept.
    #[inline]
    pub(super) fn collecting(&self) -> bool {
        !self.quiet && self.errors.len() < self.limits.errors.max(1) && self.fatal.is_none()
    }

    /// Notes a failed sibling in `all`, and stops the walk if the other siblings' errors are not wanted.
    #[inline]
    pub(super) fn go_on<T>(
        &self,
        all: &mut Result<(), Failed>,
        one: Result<T, Failed>,
    ) -> Result<Option<T>, Failed> {
        match one {
            Ok(output) => Ok(Some(output)),
            Err(Failed) if self.collecting() => {
                *all = Err(Failed);
                Ok(None)
            }
            Err(Failed) => Err(Failed),
        }
    }

    /// Records that the value at `at` breaks a rule of `id`. `words` gives `expected` and `actual`.
    #[cold]
    pub(super) fn fail<T, Expected: Into<Text>, Actual: Into<Text>>(
        &mut self,
        id: NodeId,
        code: Code,
        at: &PathChain,
        words: impl FnOnce() -> (Expected, Actual),
    ) -> Result<T, Failed> {
        if self.collecting() {
            let (expected, actual) = words();
            let mut error = Error::new(code, at.path(), expected, actual);
            error.node = Some(id);
            self.errors.push(match code {
                Code::Required => error.quoting(Quotes::Nothing),
                Code::Undeclared => error.with_remedy(Remedy::Remove),
                // It names the place of each branch's fault, which may be a key of the input.
                Code::Union => error.quoting(Quotes::Anything),
                _ => error,
            });
        }
        Err(Failed)
    }

    /// Ends the whole run in a refusal.
    #[cold]
    pub(super) fn give_up<T>(
        &mut self,
        at: &PathChain,
        expected: String,
        actual: String,
    ) -> Result<T, Failed> {
        self.fatal.get_or_insert_with(|| {
            Error::new(Code::Limit, at.path(), expected, actual).quoting(Quotes::Nothing)
        });
        Err(Failed)
    }

    pub(super) fn quietly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was = std::mem::replace(&mut self.quiet, true);
        let result = work(self);
        self.quiet = was;
        result
    }

    pub(super) fn forked<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.forks += 1;
        let result = work(self);
        self.forks -= 1;
        result
    }

    /// Checks a value that is not part of the input, whose address will be used again.
    pub(super) fn temporary(&mut self, id: NodeId, value: &I, at: &PathChain) -> Checked<I> {
        let memo = std::mem::take(&mut self.memo);
        let outcome = self.node(id, value, at, None);
        self.memo = memo;
        outcome
    }

    /// The output for an absent key or item that has a default.
    pub(super) fn fill(&mut self, id: NodeId, default: &Fill, at: &PathChain) -> Result<I, Failed> {
        let value = match default {
            Fill::Value(value) => I::from_value(value.clone()),
            Fill::Factory(host) => {
                let null = I::from_value(Value::Null);
                let reply = null.call(&**host, &at.path());
                self.reply(id, reply, &null, at)?.unwrap_or(null)
            }
        };
        Ok(self.temporary(id, &value, at)?.unwrap_or(value))
    }

    #[inline]
    pub(super) fn node(&mut self, id: NodeId, input: &I, at: &PathChain, seen: Seen) -> Checked<I> {
        if input.is_proven() {
            return Ok(None);
        }
        let node = &self.graph[id];
        let before = self.errors.len();
        let outcome =
            if node.logic.is_none() && node.object.is_none() && node.array.is_none() && node.steps.is_empty()
            {
                self.scalar(id, input, &input.view(), at).map(|()| None)
            } else if stack::has_room() {
                with_stack(|| self.remembering(id, input, at, seen))
            } else {
                self.give_up(at, stack::WITHIN_STACK.into(), "deeper".into())
            };
        if outcome.is_err() && node.notes.is_some() {
            if self.converter_takes(node, input, at) {
                self.errors.truncate(before);
                return self.steps(id, input, None, at);
            }
            self.reword(node, before, at);
        }
        outcome
    }

    #[cold]
    fn converter_takes(&self, node: &Node, input: &I, at: &PathChain) -> bool {
        let converter = node.converter().filter(|_| self.fatal.is_none());
        converter.is_some_and(|converter| matches!(input.call(&**converter, &at.path()), HostAnswer::Pass))
    }

    /// A node's wording touches its own faults, not those of the values inside.
    #[cold]
    fn reword(&mut self, node: &Node, from: usize, at: &PathChain) {
        if let Some(wording) = node.notes.as_ref().and_then(|notes| notes.wording.as_deref()) {
            for error in self.errors.iter_mut().skip(from).filter(|error| error.path.len() == at.depth) {
                let own = error.is_from_callback.then(|| error.expected.clone());
                *error = error.clone().reworded(wording);
                error.expected = own.unwrap_or_else(|| std::mem::take(&mut error.expected));
            }
        }
    }

    fn remembering(&mut self, id: NodeId, input: &I, at: &PathChain, seen: Seen) -> Checked<I> {
        self.visits += 1;
        if self.fatal.is_some() {
            return Err(Failed);
        }
        if (self.forks == 0 && !I::SHARES_PARTS) || self.visits < VISITS_BEFORE_MEMO {
            return self.visit(id, input, at, seen);
        }
        let key = (id, input.identity());
        match self.memo.get(&key) {
            Some(Remembered { outcome: None, .. }) if !self.collecting() => return Err(Failed),
            Some(Remembered { outcome: Some(output), seen: marks }) if seen.is_none() || marks.is_some() => {
                mark_all(seen, marks.as_deref().unwrap_or_default());
                return Ok(output.clone());
            }
            _ => {}
        }
        let mut marks = seen.as_ref().map(|seen| vec![false; seen.len()]);
        let outcome = self.visit(id, input, at, marks.as_deref_mut());
        mark_all(seen, marks.as_deref().unwrap_or_default());
        self.memo.insert(key, Remembered { outcome: outcome.as_ref().ok().cloned(), seen: marks });
        outcome
    }

    /// Forgets each remembered pass, and gives the number of results that it looked at.
    pub(super) fn forget_passes(&mut self) -> usize {
        let count = self.memo.len();
        self.memo.retain(|_, it| it.outcome.is_none());
        count
    }

    #[inline]
    fn visit(&mut self, id: NodeId, input: &I, at: &PathChain, seen: Seen) -> Checked<I> {
        if I::SHARES_PARTS && matches!(input.view(), View::Array(_) | View::Object(_)) {
            return self.watching_cycles(id, input, at, seen);
        }
        self.compound(id, input, at, seen)
    }

    pub(super) fn compound(&mut self, id: NodeId, input: &I, at: &PathChain, seen: Seen) -> Checked<I> {
        let node = &self.graph[id];
        let view = input.view();
        self.scalar(id, input, &view, at)?;
        if at.depth >= self.limits.depth() && matches!(view, View::Array(_) | View::Object(_)) {
            return self.give_up(at, format!("nested at most {} deep", self.limits.depth()), "deeper".into());
        }
        let output = if revisits(node) {
            self.forked(|run| run.applicators(id, input, &view, at, seen))?
        } else {
            self.applicators(id, input, &view, at, seen)?
        };
        self.steps(id, input, output, at)
    }

    /// Runs the node's steps on `output`, or on `input` if nothing has converted that.
    #[inline]
    fn steps(&mut self, id: NodeId, input: &I, mut output: Option<I>, at: &PathChain) -> Checked<I> {
        for step in &self.graph[id].steps {
            output = self.step(id, step, output.as_ref().unwrap_or(input), at)?.or(output);
        }
        Ok(output)
    }

    fn step(&mut self, id: NodeId, step: &Step, value: &I, at: &PathChain) -> Checked<I> {
        match step {
            Step::Pipe(next) => self.temporary(*next, value, at),
            Step::Host(host) => self.reply(id, value.call(&**host, &at.path()), value, at),
            Step::Convert(morph) => match value.converted(morph, self.limits.depth()) {
                Ok(output) => Ok(Some(output)),
                Err(expected) => self.fail(id, Code::Predicate, at, || (expected, phrase::show(value))),
            },
        }
    }

    fn reply(&mut self, id: NodeId, reply: HostAnswer<I>, value: &I, at: &PathChain) -> Checked<I> {
        let error = |complaint: &Complaint| {
            let path = at.path().iter().chain(complaint.path.iter()).cloned().collect();
            let actual = if complaint.path.is_empty() { phrase::show(value) } else { String::new() };
            let mut error = Error::new(Code::Predicate, path, "valid", actual).reworded(&complaint.wording);
            error.node = Some(id);
            error.quotes = Quotes::Anything;
            error.is_from_callback = complaint.wording.expected.is_some();
            error
        };
        match reply {
            HostAnswer::Pass => return Ok(None),
            HostAnswer::Convert(output) => return Ok(Some(output)),
            HostAnswer::Abort(complaint) => _ = self.fatal.get_or_insert_with(|| error(&complaint)),
            HostAnswer::Reject(mut complaints) => {
                complaints.resize_with(complaints.len().max(1), Complaint::default);
                for complaint in &complaints {
                    if self.collecting() {
                        self.errors.push(error(complaint));
                    }
                }
            }
        }
        Err(Failed)
    }
}

pub(super) fn mark_all(seen: Seen, marks: &[bool]) {
    for (seen, mark) in seen.into_iter().flatten().zip(marks) {
        *seen |= mark;
    }
}

/// Whether two parts of `node` can reach the same value.
fn revisits(node: &Node) -> bool {
    let own = usize::from(node.object.is_some() || node.array.is_some());
    let keyed = node.object.as_ref().map_or(0, |rules| rules.key_rules.len() + rules.dependent_schemas.len());
    let contains = usize::from(node.array.as_ref().is_some_and(|rules| rules.contains.is_some()));
    let logic = node.logic.as_ref().map_or(0, |logic| {
        logic.conjuncts().count()
            + logic.unions().count()
            + logic.not.iter().len()
            + 2 * logic.condition.iter().len()
    });
    own + keyed + contains + logic + node.steps.len() > 1
}
