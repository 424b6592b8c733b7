//! Why a call in the text cannot be read, or cannot be trusted.

use crate::Refusal;
use crate::check::{Code, Error, Quotes};
use crate::json::Path;

/// What keeps a call from being read.
#[derive(Clone, Debug)]
pub(super) enum Flaw {
    /// The text ends before the call does.
    CutOff,
    /// The text ends inside one of its values, so that all the rest may be part of that value.
    OpenValue,
    /// It does not go on as its format demands.
    Malformed,
    /// A value holds the mark that starts an argument.
    HoldsNextKey,
    /// An argument has no key.
    Positional,
    /// A value is a variable, an expression, or a string that has lost its marks.
    NotLiteral,
    /// A backslash may start an escape or stand for itself.
    UnclearEscape,
    TooDeep,
    /// So many calls are started and not finished that the search for their ends was given up.
    TooMuchWork,
    /// It is a JSON object, which has this fault.
    Json(Refusal),
}

/// What makes it uncertain that a call is meant as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    /// It is in a think-block that never ends, or before an end mark that may be only a mention.
    Reasoning,
    /// It is inside other markup or a broken call, or is written as the value of something.
    Enclosed,
    /// It is in a list that is never closed, so that further calls may have been lost.
    OpenList,
    /// Its wrapper holds other text too, which may be a further argument or a further call.
    SharedWrapper,
    /// It is written as code, and may be a sample.
    Code,
}

/// A refusal that quotes nothing of the text.
pub(super) fn refusal(code: Code, path: Path, expected: &str, actual: &str) -> Refusal {
    Error::new(code, path, expected, actual).quoting(Quotes::Nothing).into()
}

impl From<Flaw> for Refusal {
    fn from(flaw: Flaw) -> Self {
        let (code, expected, actual) = match flaw {
            Flaw::Json(refusal) => return refusal,
            Flaw::CutOff | Flaw::OpenValue => {
                (Code::Truncated, "a complete call", "one that is never closed")
            }
            Flaw::Malformed => (Code::Syntax, "a well-formed call", "in markup that cannot be read"),
            Flaw::HoldsNextKey => (
                Code::Ambiguous,
                "a call in which each value is closed",
                "one whose value may hold the next key",
            ),
            Flaw::Positional => (Code::Ambiguous, "a call that names each argument", "one that does not"),
            Flaw::NotLiteral => (
                Code::Syntax,
                "a call whose values are literals, with each string quoted",
                "one with other text",
            ),
            Flaw::UnclearEscape => (
                Code::Ambiguous,
                "a call with JSON's escapes in its strings",
                "one with an unclear backslash",
            ),
            Flaw::TooDeep => (Code::Limit, "nested less deeply", "past the limit"),
            Flaw::TooMuchWork => (Code::Limit, "a complete call", "among many that are never closed"),
        };
        refusal(code, Path::root(), expected, actual)
    }
}

impl From<Doubt> for Refusal {
    fn from(doubt: Doubt) -> Self {
        let (code, expected, actual) = match doubt {
            Doubt::Reasoning => (Code::Prose, "a call after all reasoning", "in what may be reasoning"),
            Doubt::Enclosed => (Code::Prose, "a call that stands on its own", "inside something else"),
            Doubt::OpenList => {
                (Code::Truncated, "in a complete list of calls", "in one that is never closed")
            }
            Doubt::SharedWrapper => (Code::Prose, "alone between its marks", "beside other text there"),
            Doubt::Code => (Code::Prose, "made as a tool call", "written as code"),
        };
        refusal(code, Path::root(), expected, actual)
    }
}
