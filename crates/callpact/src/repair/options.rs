//! What a caller can ask of `parse`.

use std::str::FromStr;

use super::level::is_getter;
use super::{Level, Mark};
use crate::Refusal;
use crate::check::{Code, Error, show};
use crate::handle::Clean;
use crate::json::{Path, Value};

/// What `parse` does with a key that the schema does not declare.
///
/// Maps, objects that declare no key and objects opened on purpose keep their keys under each of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unknown {
    /// Drop it if that is known to lose nothing at the call's [`Level`], and otherwise refuse.
    #[default]
    Strip,
    /// Drop and report it, whatever it holds.
    Drop,
    /// Keep it where the schema allows that, and elsewhere do as [`Strip`](Self::Strip) does.
    Keep,
    /// Refuse it.
    Reject,
    /// Rename and refuse as [`Strip`](Self::Strip) does, but drop a key only where the schema forbids
    /// it. This is for a proxy, whose server is the judge of what its schema leaves open.
    Forward,
}

impl FromStr for Unknown {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "strip" => Ok(Self::Strip),
            "drop" => Ok(Self::Drop),
            "keep" => Ok(Self::Keep),
            "reject" => Ok(Self::Reject),
            "forward" => Ok(Self::Forward),
            _ => Err(format!("must be strip, drop, keep, reject or forward (was {name:?})")),
        }
    }
}

/// How [`Schema::parse_with`](crate::Schema::parse_with) reads a model's output.
///
/// ```
/// let options = callpact::ParseOptions { destructive: true, ..Default::default() };
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseOptions {
    /// What to do with undeclared keys.
    pub unknown: Unknown,
    /// Whether the call cannot be undone, so that less is repaired.
    pub destructive: bool,
    /// Whether the tool changes nothing, so that its arguments are read as data. `destructive` overrules it.
    pub read_only: bool,
    /// Whether the tool is known to destroy nothing, whatever its name suggests. `destructive` overrules it.
    pub not_destructive: bool,
    /// Whether an absent key gets its JSON Schema `default`.
    pub defaults: bool,
    /// Why the model stopped, in its provider's word. Any that is not known to mean a normal end
    /// refuses the output.
    pub stop: Option<String>,
    /// Further stop reasons that mean a normal end, for a server that has words of its own.
    pub normal_stops: Vec<String>,
    /// The tool's name. A wrapper, tag or call that names another tool is refused.
    pub tool: Option<String>,
}

impl ParseOptions {
    /// The default, for where a constant is needed.
    #[doc(hidden)]
    pub const DEFAULT: Self = Self {
        unknown: Unknown::Strip,
        destructive: false,
        read_only: false,
        not_destructive: false,
        defaults: false,
        stop: None,
        normal_stops: Vec::new(),
        tool: None,
    };

    /// What the single pass must show under these options.
    #[inline]
    pub(crate) fn clean(&self) -> Clean {
        if self.defaults { Clean::FittingWithDefaults } else { Clean::Fitting }
    }

    /// The level that the marks and the tool's name give. Without either, the output is data.
    pub fn level(&self) -> Level {
        match (self.tool.as_deref(), self.mark()) {
            (None, Mark::Unmarked) => Level::Data,
            (name, mark) => Level::of_tool(name.unwrap_or_default(), mark),
        }
    }

    /// These options for a call of the tool `name`, which has `mark`. Of two marks, the stricter holds.
    #[must_use]
    pub fn for_tool(&self, name: &str, mark: Mark) -> Self {
        let mark = mark.max(self.mark());
        Self {
            tool: Some(name.into()),
            destructive: mark == Mark::Destructive,
            not_destructive: mark == Mark::NotDestructive,
            read_only: mark == Mark::ReadOnly,
            ..self.clone()
        }
    }

    /// Whether the output is a tool's arguments, and not an answer.
    pub fn is_tool_call(&self) -> bool {
        self.tool.is_some() || self.mark() != Mark::Unmarked
    }

    /// Whether the tool is unmarked and is named as one that only gives something.
    pub(crate) fn is_for_getter(&self) -> bool {
        self.mark() == Mark::Unmarked && self.tool.as_deref().is_some_and(is_getter)
    }

    /// `refusal`, marked as that of a tool call if these options describe one.
    pub(crate) fn addressed(&self, refusal: Refusal) -> Refusal {
        if self.is_tool_call() { refusal.for_call() } else { refusal }
    }

    fn mark(&self) -> Mark {
        if self.destructive {
            Mark::Destructive
        } else if self.not_destructive {
            Mark::NotDestructive
        } else if self.read_only {
            Mark::ReadOnly
        } else {
            Mark::Unmarked
        }
    }

    pub(super) fn is_own_name(&self, name: &str) -> bool {
        // OpenAI's models know their tools under this namespace.
        self.tool.as_deref().is_some_and(|tool| tool == name || tool == name.trim_start_matches("functions."))
    }

    /// Refuses `name`, which stands at `path`, if the tool is known and is another.
    pub(super) fn check_tool(&self, name: &str, path: Path) -> Result<(), Error> {
        let Some(tool) = self.tool.as_deref().filter(|_| !self.is_own_name(name)) else { return Ok(()) };
        let relation = if path.is_empty() { "a call of" } else { "this tool's name," };
        let expected = format!("{relation} {}", Value::from(tool));
        Err(Error::new(Code::WrongTool, path, expected, show(&Value::from(name))))
    }
}

impl Default for ParseOptions {
    fn default() -> Self {
        Self::DEFAULT
    }
}
