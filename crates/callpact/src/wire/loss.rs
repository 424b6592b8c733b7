//! What a wire schema does not say.

use std::fmt;

use crate::json::{Path, Text, Value};

/// One thing that a schema says and its wire form does not. `parse` still enforces it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// The first place in a value that it concerns; `*` stands for every item or map entry.
    pub path: Path,
    /// The JSON Schema keyword; `strict` for a fallback, `predicate` for a check in code, or [`Loss::UNDECLARED`].
    pub keyword: Text,
    /// What became of it.
    pub kind: LossKind,
    /// The same in words.
    pub how: String,
}

crate::check::codes! {
    /// What became of something that a target cannot say.
    #[non_exhaustive]
    LossKind:
    /// It moved into the description, so that the provider does not enforce it.
    Described = "described",
    /// It is left out, so that the provider does not enforce it.
    Unsaid = "unsaid",
    /// The value travels in a form, such as JSON text, whose inside the provider does not check.
    Encoded = "encoded",
    /// The wire form refuses some values that the schema takes.
    Narrowed = "narrowed",
    /// A strict target used its non-strict sibling.
    Fallback = "fallback",
    /// The provider refuses the request for a reason that no rewrite removes.
    OverLimit = "over_limit",
}

impl Loss {
    /// The keyword of a loss that says only that the form allows a key which `parse` may not keep.
    pub const UNDECLARED: &str = "undeclared";

    pub(super) fn new(path: Path, keyword: &str, kind: LossKind, how: impl Into<String>) -> Self {
        Self { path, keyword: keyword.into(), kind, how: how.into() }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        crate::object! {
            "path" => self.path.to_json(),
            "keyword" => self.keyword.clone(),
            "how" => self.how.as_str(),
            "kind" => self.kind.as_str(),
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.to_string().replace(r#"["*"]"#, "[*]"))?;
        }
        write!(f, "{}: {}", self.keyword, self.how)
    }
}

crate::serialize_as_json!(Loss);
