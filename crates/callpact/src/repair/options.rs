//! What a caller can ask of `parse`.

use std::str::FromStr;

use crate::check::{Code, Error, show};
use crate::json::{Path, Value};

/// What `parse` does with a key that the schema does not declare.
///
/// Maps, objects that declare no key and objects opened on purpose keep their keys under each of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unknown {
    /// Drop it, unless it shows an intent that the call would lose; then refuse.
    #[default]
    Strip,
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
            "keep" => Ok(Self::Keep),
            "reject" => Ok(Self::Reject),
            "forward" => Ok(Self::Forward),
            _ => Err(format!("must be strip, keep, reject or forward (was {name:?})")),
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
    /// Whether an absent key gets its JSON Schema `default`.
    pub defaults: bool,
    /// Why the model stopped, in its provider's word. One that means cut short, filtered or malformed
    /// refuses the output.
    pub stop: Option<String>,
    /// The tool's name. A wrapper, tag or call that names another tool is refused.
    pub tool: Option<String>,
}

impl ParseOptions {
    pub(crate) const DEFAULT: Self =
        Self { unknown: Unknown::Strip, destructive: false, defaults: false, stop: None, tool: None };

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
