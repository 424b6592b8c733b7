//! One fault in a value, as data.

use crate::json::{Path, SyntaxError, SyntaxErrorKind, Text, Value};
use crate::schema::{NodeId, Wording};

/// Defines an enum of codes, each with a stable name.
#[doc(hidden)]
#[macro_export]
macro_rules! codes {
    ($(#[$about:meta])* $enum:ident: $($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        $(#[$about])*
        /// The names that [`as_str`](Self::as_str) gives are stable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $enum { $($(#[$doc])* $variant,)* }

        impl $enum {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in JSON output.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl std::fmt::Display for $enum {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

codes! {
    /// The kind of a fault.
    #[non_exhaustive]
    Code:
    /// A required key is absent.
    Required = "required",
    /// A key is not declared, and cannot be dropped.
    Undeclared = "undeclared",
    /// The value is of the wrong type.
    Domain = "domain",
    /// The value is not one of the allowed literals.
    Unit = "unit",
    /// A number, length or count is too small.
    Min = "min",
    /// A number, length or count is too large.
    Max = "max",
    /// A number is not an integer, or not a multiple of the divisor.
    Divisor = "divisor",
    /// A string does not match a pattern.
    Pattern = "pattern",
    /// A string is not in a named format.
    Format = "format",
    /// A callback or a converting keyword refused the value.
    Predicate = "predicate",
    /// An array repeats an item.
    Unique = "unique",
    /// An array holds too few or too many matching items.
    Contains = "contains",
    /// A key is not an allowed name.
    Key = "key",
    /// The value fits no branch of a union, or more than one of a `oneOf`.
    Union = "union",
    /// The value is one that the schema rules out.
    Not = "not",
    /// The text is not JSON.
    Syntax = "syntax",
    /// The text was cut off.
    Truncated = "truncated",
    /// An object gives one key two different values.
    DuplicateKey = "duplicate_key",
    /// The bytes are not UTF-8.
    Encoding = "encoding",
    /// A limit on size, nesting or work was reached.
    Limit = "limit",
    /// The output has more than one reading.
    Ambiguous = "ambiguous",
    /// The stop reason is not known to mean a normal end.
    Stopped = "stopped",
    /// The text holds no value.
    NoValue = "no_value",
    /// Prose or a comment beside the value may change it, or say not to run it.
    Prose = "prose",
    /// Nothing that the model sent would be left of an object.
    Emptied = "emptied",
    /// The arguments are wrapped in a call of another tool.
    WrongTool = "wrong_tool",
    /// The output repeats the schema instead of giving a value.
    SchemaEcho = "schema_echo",
    /// The model called a tool that it was not offered.
    UnknownTool = "unknown_tool",
    /// A provider's response does not have the shape that its API gives it.
    Response = "response",
    /// The call was not handed on, because another call of the same turn was refused.
    Withheld = "withheld",
    /// The model made a call that did not arrive as one: it is in the text or the reasoning, or was dropped.
    LostCall = "lost_call",
}

/// What to do about a key that is refused for its name or its place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Leave the key out. The schema has no place for it, so its author may want to add one.
    Remove,
    /// Send declared keys instead, since the object has no others.
    Replace,
    /// Use one of these declared names.
    RenameTo(Vec<Text>),
    /// Move the value to this path, counted from the object that holds the key.
    MoveTo(Path),
    /// Move the value to the enclosing object, under this declared name.
    MoveUp(Text),
    /// Take the arguments out of the key's value, and leave the key out.
    Unwrap,
}

/// Which of an error's texts may quote the input. The keys in its path may always come from the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quotes {
    /// None of them does: they are made of callpact's words and the schema's.
    Nothing,
    /// Only `actual` may, and so the problem and the message that are built from it.
    Actual,
    /// Any of them may, as when a callback wrote it.
    Anything,
}

/// One fault in a value. It displays as its [`message`](Self::message).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.message())]
#[non_exhaustive]
pub struct Error {
    /// The kind of fault.
    pub code: Code,
    /// Where it is. A missing key's path ends in that key.
    pub path: Path,
    /// What the value must be, such as "a string" or "at most 14".
    pub expected: Text,
    /// What it was. This may quote the input, and may be empty.
    pub actual: Text,
    /// The byte of the input at which a fault in the text was found.
    pub offset: Option<usize>,
    /// The node whose rule was broken.
    pub node: Option<NodeId>,
    /// Which texts may quote the input, for those who store or log the error.
    pub quotes: Quotes,
    remedy: Option<Box<Remedy>>,
    wording: Option<Box<Wording>>,
    /// A callback has said what it `expected`, which the node's description would only blur.
    pub(super) is_from_callback: bool,
}

impl Error {
    /// The fault that the value at `path` must be `expected` and was `actual`.
    ///
    /// Only `actual` may quote the input, unless [`quoting`](Self::quoting) says otherwise.
    pub fn new(code: Code, path: Path, expected: impl Into<Text>, actual: impl Into<Text>) -> Self {
        let (expected, actual) = (expected.into(), actual.into());
        Self {
            quotes: if actual.is_empty() { Quotes::Nothing } else { Quotes::Actual },
            remedy: None,
            code,
            path,
            expected,
            actual,
            offset: None,
            node: None,
            wording: None,
            is_from_callback: false,
        }
    }

    /// The same fault, with a statement of which texts may quote the input.
    #[must_use]
    pub fn quoting(self, quotes: Quotes) -> Self {
        Self { quotes, ..self }
    }

    /// The same fault, with what to do about it.
    #[must_use]
    pub fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(Box::new(remedy)), ..self }
    }

    /// What to do about the key at `path`, if the fault is its name or its place.
    pub fn remedy(&self) -> Option<&Remedy> {
        self.remedy.as_deref()
    }

    /// The same fault in other words.
    #[must_use]
    pub fn reworded(mut self, wording: &Wording) -> Self {
        self.expected = wording.expected.clone().unwrap_or(self.expected);
        self.actual = wording.actual.clone().unwrap_or(self.actual);
        if wording.problem.is_some() || wording.message.is_some() {
            self.wording = Some(Box::new(wording.clone()));
        }
        self
    }

    /// The fault without its place: `must be a string (was a number)`.
    pub fn problem(&self) -> String {
        let mut problem = String::new();
        self.write_problem(&mut problem);
        problem
    }

    fn write_problem(&self, out: &mut String) {
        match self.wording.as_ref().and_then(|wording| wording.problem.as_ref()) {
            Some(problem) => out.push_str(problem),
            None => {
                out.push_str("must be ");
                out.push_str(&self.expected);
                if !self.actual.is_empty() {
                    out.push_str(" (was ");
                    out.push_str(&self.actual);
                    out.push(')');
                }
            }
        }
    }

    /// The fault with its place: `a.b[1] must be a string (was a number)`.
    pub fn message(&self) -> String {
        self.own_message().map_or_else(|| self.usual_message(), String::from)
    }

    /// The message that a schema's author wrote in place of the path and the problem.
    pub(crate) fn own_message(&self) -> Option<&str> {
        // A binding hands errors back with all their texts, of which the message is then the usual one.
        self.wording.as_ref()?.message.as_deref().filter(|message| *message != self.usual_message())
    }

    fn usual_message(&self) -> String {
        let mut message = String::with_capacity(64 + self.expected.len() + self.actual.len());
        if !self.path.is_empty() {
            self.path.write(&mut message);
            message.push(' ');
        }
        self.write_problem(&mut message);
        message
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        crate::object! {
            "code" => self.code.as_str(),
            "path" => self.path.to_json(),
            "expected" => self.expected.clone(),
            "actual" => self.actual.clone(),
            "problem" => self.problem(),
            "message" => self.message(),
        }
    }
}

impl From<SyntaxError> for Error {
    fn from(error: SyntaxError) -> Self {
        let (code, expected) = match error.kind {
            SyntaxErrorKind::UnexpectedEnd => (Code::Truncated, "complete JSON"),
            SyntaxErrorKind::DuplicateKey => (Code::DuplicateKey, "JSON that gives each key once"),
            SyntaxErrorKind::Encoding | SyntaxErrorKind::Utf16 => (Code::Encoding, "UTF-8 text"),
            SyntaxErrorKind::Depth | SyntaxErrorKind::Breadth | SyntaxErrorKind::Exponent => {
                (Code::Limit, "within the limits")
            }
            _ => (Code::Syntax, "valid JSON"),
        };
        let problem = Some(format!("must be {expected}: {error}").into());
        let fault = Self::new(code, Path::root(), expected, error.kind.to_string()).quoting(Quotes::Nothing);
        Self { offset: Some(error.offset), ..fault.reworded(&Wording { problem, ..Wording::default() }) }
    }
}

crate::serialize_as_json!(Error);
