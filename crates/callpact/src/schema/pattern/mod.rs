//! ECMAScript regular expressions, checked when they are read and compiled when they are first used.

mod engine;
mod runs;
mod steps;
mod syntax;
mod translate;

use std::fmt;
use std::sync::{Arc, OnceLock};

use engine::Engine;
use syntax::{Expr, Spelling};
use translate::{Flavour, translate};

/// An ECMAScript regular expression, which may match anywhere in a string.
///
/// It works on code points, as with the `u` flag. Spellings that the flag forbids are taken where
/// they have one reading: `\-` and other escaped punctuation, a lone `{`, `(?P<name>`, a leading `(?i)`,
/// and `\A` and `\z` around the whole.
#[derive(Clone)]
pub struct Pattern(Arc<Shared>);

struct Shared {
    source: Box<str>,
    engine: OnceLock<Result<Engine, PatternError>>,
    linear: OnceLock<Option<String>>,
}

/// Why text is not a pattern.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct PatternError(String);

/// A pattern that needs backtracking used up its steps without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OverBudget;

/// Up to this many ways to match at one place, trying them all takes constant time.
const FEW_WAYS: u64 = 256;

impl Pattern {
    /// Reads a pattern.
    pub fn new(source: &str) -> Result<Self, PatternError> {
        let (source, expr) = syntax::parse_with_plain_anchors(source)?;
        let pattern = Self(Arc::new(Shared {
            source: source.into(),
            engine: OnceLock::new(),
            linear: OnceLock::new(),
        }));
        if engine::may_fail(&expr) {
            pattern.engine().map_err(Clone::clone)?;
        }
        Ok(pattern)
    }

    /// Whether `source` is a regular expression to ECMAScript itself. It compiles nothing.
    pub(crate) fn is_ecmascript(source: &str) -> bool {
        syntax::parse(source).is_ok_and(|(_, spelling)| spelling != Spelling::Foreign)
    }

    /// The pattern as it was written, but with `^` and `$` for `\A` and `\z`, which other readers lack.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// Whether it matches anywhere in `text`.
    #[inline]
    pub fn is_match(&self, text: &str) -> Result<bool, OverBudget> {
        self.engine().map_err(|_| OverBudget)?.is_match(text)
    }

    /// The same pattern in the `regex` crate's syntax, unless it has look-around or a back-reference.
    pub fn linear(&self) -> Option<&str> {
        let translated = || {
            let (expr, _) = self.parsed();
            (!expr.any(&Expr::needs_backtracking)).then(|| translate(&expr, Flavour::Linear))
        };
        self.0.linear.get_or_init(translated).as_deref()
    }

    /// Whether JavaScript's `new RegExp(source, "u")` takes it, and is sure to answer as
    /// [`is_match`](Self::is_match) does in linear time. False where that is not known.
    pub fn is_backtrack_free(&self) -> bool {
        let (expr, spelling) = self.parsed();
        let has_choices = |it: &Expr| it.any(&|it| matches!(it, Expr::Either(_) | Expr::Repeat { .. }));
        let branches = |it: &Expr| match it {
            Expr::Repeat { inner, .. } => has_choices(inner),
            _ => matches!(it, Expr::Either(_)),
        };
        spelling == Spelling::Unicode
            && !expr.any(&Expr::needs_backtracking)
            && (expr.ways() <= FEW_WAYS
                || !expr.any(&branches) && matches!(self.engine(), Ok(Engine::Runs(_))))
    }

    /// For a pattern that is not [backtrack free](Self::is_backtrack_free): the length of text up to which the same
    /// holds. It is 0 where none is known.
    #[doc(hidden)]
    pub fn longest_quick_text(&self) -> usize {
        let (expr, spelling) = self.parsed();
        if spelling == Spelling::Unicode { steps::longest_quick_text(&expr) } else { 0 }
    }

    fn parsed(&self) -> (Expr, Spelling) {
        syntax::parse(self.source()).expect("a pattern that was read once reads again")
    }

    #[inline]
    fn engine(&self) -> Result<&Engine, &PatternError> {
        self.0.engine.get_or_init(|| Engine::new(&self.parsed().0)).as_ref()
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/", self.source())
    }
}
