//! Choosing the cheapest way to match a pattern.

use std::sync::OnceLock;

use super::runs::Runs;
use super::syntax::{Expr, Group, Item};
use super::translate::{Flavour, translate};
use super::{OverBudget, PatternError};

/// The most memory that one compiled pattern may take.
const SIZE_LIMIT: usize = 32 << 20;
/// The most times that one match may backtrack.
const BACKTRACKS: usize = 1 << 20;
/// The most bytes that one match may read, where each backtrack can read the text again.
const REREADING: usize = 1 << 30;
/// Text of up to this length gets all of [`BACKTRACKS`]; each doubling halves them.
const SHORT_TEXT: usize = REREADING / BACKTRACKS;
const BUDGETS: usize = 18;
/// The most patterns that one is split into, as each may take [`SIZE_LIMIT`].
const MOST_PARTS: usize = 16;

pub(super) enum Engine {
    Runs(Runs),
    Linear(regex::Regex),
    /// Look-aheads just after `^` are patterns of their own. Each must give its answer.
    All(Vec<(Engine, bool)>),
    Backtracking(Box<Backtracking>),
}

pub(super) struct Backtracking {
    source: String,
    rereads: bool,
    /// The engine fixes its budget when it compiles, so there is one copy for each budget in use.
    by_budget: [OnceLock<Result<fancy_regex::Regex, PatternError>>; BUDGETS],
}

/// Whether compiling might fail, so that it should not wait for the first match.
pub(super) fn may_fail(expr: &Expr) -> bool {
    let is_hard = |it: &Expr| match it {
        Expr::Repeat { inner, .. } => matches!(**inner, Expr::Group(..)) && is_hollow(inner),
        _ => matches!(it, Expr::Again(_) | Expr::Group(Group::Behind { .. }, _)),
    };
    size(expr) > SIZE_LIMIT || expr.any(&is_hard)
}

/// Whether it has nothing that matches a character: the backtracking engine will not repeat that.
fn is_hollow(expr: &Expr) -> bool {
    match expr {
        Expr::Char(_) | Expr::Set { .. } | Expr::Dot => false,
        _ => expr.needs_backtracking() || expr.parts().iter().all(is_hollow),
    }
}

/// More bytes than the compiled form takes.
fn size(expr: &Expr) -> usize {
    let item = |item: &Item| match item {
        Item::Range(_, ..0x80) => 200,
        Item::Range(..) | Item::Class(_) => 4000,
        Item::Property(_) => 200_000,
    };
    match expr {
        Expr::Set { items, .. } => items.iter().map(item).fold(4000, usize::saturating_add),
        Expr::Dot => 4000,
        Expr::Repeat { inner, min, max, .. } => {
            size(inner).saturating_mul((max.unwrap_or(*min) as usize).saturating_add(1))
        }
        _ => expr.parts().iter().map(size).fold(400, usize::saturating_add),
    }
}

impl Engine {
    pub(super) fn new(expr: &Expr) -> Result<Self, PatternError> {
        if !expr.any(&Expr::needs_backtracking) {
            return Self::linear(&translate(expr, Flavour::Linear));
        }
        if let Some(parts) = independent_parts(expr).filter(|parts| parts.len() <= MOST_PARTS) {
            let compile = |(source, wanted): (String, bool)| Ok((Self::linear(&source)?, wanted));
            return parts.into_iter().map(compile).collect::<Result<_, _>>().map(Self::All);
        }
        if size(expr) > 4 * SIZE_LIMIT {
            return Err(too_large());
        }
        let source = translate(expr, Flavour::Backtracking);
        let engine = Backtracking { source, rereads: rereads(expr), by_budget: Default::default() };
        engine.compiled(0).map_err(Clone::clone)?;
        Ok(Self::Backtracking(Box::new(engine)))
    }

    fn linear(source: &str) -> Result<Self, PatternError> {
        if let Some(runs) = regex_syntax::parse(source).ok().and_then(|hir| Runs::new(&hir)) {
            return Ok(Self::Runs(runs));
        }
        let built = regex::RegexBuilder::new(source).size_limit(SIZE_LIMIT).build();
        built.map(Self::Linear).map_err(|_| too_large())
    }

    #[inline]
    pub(super) fn is_match(&self, text: &str) -> Result<bool, OverBudget> {
        match self {
            Self::Runs(runs) => Ok(runs.is_match(text)),
            Self::Linear(regex) => Ok(regex.is_match(text)),
            Self::All(parts) => Ok(parts.iter().all(|(part, wanted)| part.is_match(text) == Ok(*wanted))),
            Self::Backtracking(engine) => engine.is_match(text),
        }
    }
}

fn too_large() -> PatternError {
    PatternError("it is too large to compile; use smaller counts in `{}`".into())
}

/// For `^(?=a)(?!b)c`, the linear patterns `^a`, `^b` and `^c`, each with whether it must match.
fn independent_parts(expr: &Expr) -> Option<Vec<(String, bool)>> {
    let Expr::Sequence(terms) = expr else { return None };
    let [Expr::Start, terms @ ..] = &terms[..] else { return None };
    let linear = |it: &Expr| (!it.any(&Expr::needs_backtracking)).then(|| translate(it, Flavour::Linear));
    let (mut parts, mut rest) = (Vec::new(), String::new());
    for term in terms {
        match term {
            Expr::Group(Group::Ahead { negated }, inner) if rest.is_empty() => {
                parts.push((format!("^(?:{})", linear(inner)?), !negated));
            }
            _ => rest += &linear(term)?,
        }
    }
    parts.push((format!("^{rest}"), true));
    Some(parts)
}

/// Whether a single step of the backtracking engine can read far, many times over.
fn rereads(expr: &Expr) -> bool {
    let reads_far = |it: &Expr| it.any(&|it| matches!(it, Expr::Repeat { max: None | Some(1000..), .. }));
    let anchored = matches!(expr, Expr::Sequence(terms) if matches!(terms.first(), Some(Expr::Start)));
    expr.any(&|it| matches!(it, Expr::Again(_)) || it.needs_backtracking() && reads_far(it))
        || !anchored && reads_far(expr)
}

impl Backtracking {
    fn compiled(&self, halvings: usize) -> Result<&fancy_regex::Regex, &PatternError> {
        let compile = || {
            let mut builder = fancy_regex::RegexBuilder::new(&self.source);
            let built =
                builder.backtrack_limit(BACKTRACKS >> halvings).delegate_size_limit(SIZE_LIMIT).build();
            built.map_err(|why| PatternError(format!("it cannot be compiled ({why})")))
        };
        self.by_budget[halvings].get_or_init(compile).as_ref()
    }

    fn is_match(&self, text: &str) -> Result<bool, OverBudget> {
        let doublings = text.len().div_ceil(SHORT_TEXT).next_power_of_two().ilog2() as usize;
        let halvings = if self.rereads { doublings.min(BUDGETS - 1) } else { 0 };
        self.compiled(halvings).map_err(|_| OverBudget)?.is_match(text).map_err(|_| OverBudget)
    }
}
