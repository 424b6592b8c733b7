//! Expressions in CEL: bounded, deterministic, and exact about the numbers that they are given.

mod bind;
mod reads;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use callpact::json::Segment;
use callpact::schema::stack::with_room;
use callpact::{Path, Schema, Value};
use cel::common::types::{CelBool, CelList, CelMap, CelString, DYN_TYPE};
use cel::common::value::CowVal;
use cel::{Context, Env, ExecutionError, IdedExpr, RuntimeOptions, extensions};
use regex::Regex;

use super::Pointer;
use super::mask::MaskMode;
use bind::Need;
use reads::{Depth, Variable, VariableRead};

/// The most bytes in one expression.
const LONGEST: usize = 4096;
/// The most loop iterations in one evaluation.
const ITERATIONS: u64 = 1_000_000;
/// The most compiled patterns that a thread keeps. A pattern may come from the value.
const MOST_PATTERNS: usize = 16;
/// The function put around the range of each loop. No expression can spell its name.
const IN_ORDER: &str = "@in_order";
/// The stack for parsing an expression that nests to the parser's limit, in a debug build.
const PARSER_STACK: usize = 32 << 20;
/// The stack for evaluating one level of an expression, likewise.
const STACK_PER_LEVEL: usize = 128 << 10;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib().with_optional_support(true);
    env.set_options(RuntimeOptions::default().with_max_iterations(ITERATIONS));
    (env.add_extension(extensions::strings))
        .and_then(|()| env.add_extension(extensions::math))
        .and_then(|()| env.add_overload(IN_ORDER, IN_ORDER, vec![DYN_TYPE], in_order))
        .and_then(|()| cel::add_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>, id = "matches"))
        .and_then(|()| cel::add_member_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>))
        .expect("the extensions declare different functions");
    Arc::new(env)
});

/// CEL's `matches`. The crate's own would bring every engine of `regex` into the WebAssembly build.
fn matches(text: &CelString<'_>, pattern: &CelString<'_>) -> Result<CelBool, ExecutionError> {
    thread_local! {
        /// Compiling a pattern takes far longer than using it, and a contract uses the same few for every value.
        static COMPILED: RefCell<HashMap<String, Regex>> = RefCell::default();
    }
    let (text, pattern) = (text.inner(), pattern.inner());
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(pattern) {
            let unusable = |why| format!("'{pattern}' is not a valid pattern:\n{why}");
            let regex = Regex::new(pattern)
                .map_err(|why| ExecutionError::function_error("matches", unusable(why)))?;
            if compiled.len() >= MOST_PATTERNS {
                compiled.clear();
            }
            compiled.insert(pattern.into(), regex);
        }
        Ok(compiled[pattern].is_match(text).into())
    })
}

/// A map's keys, sorted: a loop would otherwise meet them in another order on each run.
fn in_order<'b, 'v>(mut arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let range = arguments.pop().ok_or(ExecutionError::MissingArgumentOrTarget)?;
    let Some(map) = range.as_ref().downcast_ref::<CelMap>() else { return Ok(range) };
    let mut keys: Vec<_> = map.inner().keys().collect();
    keys.sort();
    Ok(CowVal::owned(CelList::from(keys.iter().map(|key| key.inner().clone_as_boxed()).collect::<Vec<_>>())))
}

/// Where an expression stands, which decides the names that it can use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExpressionUse {
    /// An invariant or a decision: `self`.
    Rule,
    /// A `compute` step: also `value` and `parent`.
    Step,
}

/// Why an expression cannot be compiled, and the bytes at fault.
pub(super) struct CompileError {
    pub(super) message: String,
    pub(super) span: Option<Range<usize>>,
}

/// A compiled expression.
#[derive(Debug)]
pub(crate) struct Expression {
    pub(crate) source: String,
    tree: IdedExpr,
    height: usize,
    reads: Vec<VariableRead>,
    needs: Vec<(Variable, Need)>,
}

impl Expression {
    pub(super) fn compile(source: &str, used_in: ExpressionUse) -> Result<Self, CompileError> {
        if source.len() > LONGEST {
            let message = format!("an expression has at most {LONGEST} bytes (this has {})", source.len());
            return Err(CompileError { message, span: None });
        }
        let parsed = with_room(PARSER_STACK, || ENVIRONMENT.parser().parse(source));
        let mut tree = parsed.map_err(|all| {
            let first = all.errors.first();
            let start = first.and_then(|error| offset(source, error.pos));
            let message = format!("not valid CEL: {}", first.map_or("", |error| &error.msg));
            CompileError { message, span: start.map(|start| start..start) }
        })?;
        let (reads, height) = reads::study(&mut tree, used_in).map_err(|(name, message)| CompileError {
            message,
            span: source.find(&name).map(|start| start..start + name.len()),
        })?;
        let need = |variable| Some((variable, Need::of_variable(&reads, variable)?));
        let needs = Variable::ALL.into_iter().filter_map(need).collect();
        Ok(Self { source: source.to_owned(), tree, height, reads, needs })
    }

    /// The places whose content it can depend on, when it stands at `at`.
    pub(crate) fn reads(&self, at: &Pointer) -> impl Iterator<Item = Pointer> + use<> {
        let content = self.reads.iter().filter(|read| read.depth != Depth::Presence);
        content.map(|read| read.place(at)).collect::<Vec<_>>().into_iter()
    }

    /// Whether it reads the value that it replaces.
    pub(super) fn needs_its_target(&self, at: &Pointer) -> bool {
        self.reads(at).any(|read| read.starts_with(at))
    }
}

/// The byte at a line and column, both counted from 1.
fn offset(source: &str, (line, column): (isize, isize)) -> Option<usize> {
    let start: usize = source.split_inclusive('\n').take(usize::try_from(line - 1).ok()?).map(str::len).sum();
    let found = source[start..].char_indices().nth(usize::try_from(column - 1).ok()?);
    Some(found.map_or(source.len(), |(at, _)| start + at))
}

/// An expression at work on one value, perhaps at many places in it.
pub(super) struct Evaluation<'a> {
    expression: &'a Expression,
    schema: &'a Schema,
    root: &'a Value,
    masks: MaskMode,
    context: Context<'a, 'a>,
    /// Where each variable was last bound, and whether a mask hid it. Binding `self` anew for each
    /// element of a list would take quadratic time.
    bound: [Option<(Path, bool)>; Variable::ALL.len()],
}

impl<'a> Evaluation<'a> {
    /// `schema` tells which of the numbers in `root` are integers.
    pub(super) fn new(
        expression: &'a Expression,
        schema: &'a Schema,
        root: &'a Value,
        masks: MaskMode,
    ) -> Self {
        let context = Context::with_env(Arc::clone(&ENVIRONMENT));
        Self { expression, schema, root, masks, context, bound: Default::default() }
    }

    /// The result for a step at `at`, or for a rule. It is `None` if a mask hides what is needed.
    pub(super) fn evaluate(&mut self, at: Option<&Path>) -> Result<Option<Value>, String> {
        let at: &[Segment] = at.map_or(&[], |path| path);
        for (variable, need) in &self.expression.needs {
            let place = &at[..variable.depth(at.len())];
            let bound = &mut self.bound[*variable as usize];
            if bound.as_ref().is_none_or(|(last, _)| **last != *place) {
                let place: Path = place.iter().cloned().collect();
                let value = self.root.at(&place);
                let hidden =
                    self.masks == MaskMode::Honoured && value.is_some_and(|value| need.meets_mask(value));
                let value = value.ok_or_else(|| format!("has no `{}` to read", variable.name()))?;
                if !hidden {
                    let typed = bind::bind(self.schema, self.root, &place, value, need)?;
                    self.context.add_variable_as_val(variable.name(), typed);
                }
                *bound = Some((place, hidden));
            }
            if bound.as_ref().is_some_and(|(_, hidden)| *hidden) {
                return Ok(None);
            }
        }
        let stack = (self.expression.height + 1) * STACK_PER_LEVEL;
        let result = with_room(stack, || self.context.resolve(&self.expression.tree));
        bind::to_json(&result.map_err(|error| format!("cannot be worked out: {error}"))?).map(Some)
    }
}
