//! Why a piece of text has no single reading.

use crate::check::{Code, Error, Quotes};
use crate::json::{Path, SyntaxError, SyntaxErrorKind};
use crate::repair::budget::RepairBudget;

/// A fault in text. It is cheap to make, as most brackets in prose end in one.
#[derive(Clone, Debug)]
pub(in crate::repair) struct Flaw {
    pub(super) kind: Kind,
    pub(super) offset: usize,
    pub(super) path: Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Json(SyntaxErrorKind),
    MixedEscapes,
    EscapedApostrophe,
    ForeignEscape,
    BareQuote,
    NotANumber,
    Elision,
    SecondThinkEnd,
    NoRoom,
}

impl Kind {
    pub(super) const CUT_OFF: Self = Self::Json(SyntaxErrorKind::UnexpectedEnd);

    pub(super) fn at(self, offset: usize) -> Flaw {
        Flaw { kind: self, offset, path: Path::root() }
    }
}

impl From<SyntaxError> for Flaw {
    fn from(error: SyntaxError) -> Self {
        Kind::Json(error.kind).at(error.offset)
    }
}

impl Flaw {
    /// Whether it refuses the whole text, whatever else that holds.
    pub(super) fn is_final(&self) -> bool {
        matches!(self.kind, Kind::CUT_OFF | Kind::Json(SyntaxErrorKind::Depth) | Kind::NoRoom)
    }

    pub(in crate::repair) fn to_error(&self) -> Error {
        let syntax = |expected, actual| {
            Error::new(Code::Syntax, Path::root(), expected, actual).quoting(Quotes::Nothing)
        };
        let mut error = match self.kind {
            Kind::Json(kind) => kind.at(self.offset).into(),
            Kind::MixedEscapes => syntax(
                r"JSON with each literal backslash written as \\ and each line break as \n",
                "escaped in some places and not in others",
            ),
            Kind::EscapedApostrophe => {
                syntax(r"a string with ' for an apostrophe, or \\' to keep the backslash", r"\'")
            }
            Kind::ForeignEscape => syntax(
                r"a string with the character itself, or \\ to keep the backslash",
                "an escape that JSON does not have",
            ),
            Kind::SecondThinkEnd => {
                syntax("one JSON value after all reasoning", "one between two ends of it")
            }
            Kind::BareQuote => {
                syntax(r#"one string, with each quote inside it written as \""#, "ended by a bare quote")
            }
            Kind::NotANumber => {
                syntax("one finite number, written out in digits", "an expression or another form")
            }
            Kind::Elision => syntax("written out in full, with no comments", "a comment in place of content"),
            Kind::NoRoom => RepairBudget::error(),
        };
        error.offset = Some(self.offset);
        if !self.is_final() {
            error.path = self.path.clone();
        }
        error
    }
}
