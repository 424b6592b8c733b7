//! What a node says beside its rules.

use crate::json::{Object, Text, Value};

/// What a node says beside its rules. None of it changes which values are valid.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// The name that the author gave it: an alias, or a key of `$defs`.
    pub name: Option<Text>,
    /// JSON Schema's `title`.
    pub title: Option<Text>,
    /// The text that tells a model what the value is for.
    pub description: Option<Text>,
    /// JSON Schema's `default`: a remark, which `parse` fills only on request.
    pub default: Option<Value>,
    /// Other names under which `parse` takes the property that has this node (`x-aliases`).
    pub aliases: Vec<Text>,
    /// Keywords that constrain nothing, such as `examples` or a `format` that is not asserted.
    pub extra: Object,
    /// Replacements for the words of this node's own errors.
    pub wording: Option<Box<Wording>>,
    /// JSON Schema to emit in place of this node.
    pub verbatim: Option<Value>,
}

/// Replacements for the parts of an [`Error`](crate::Error).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wording {
    /// What follows "must be".
    pub expected: Option<Text>,
    /// What follows "was".
    pub actual: Option<Text>,
    /// The message without the path.
    pub problem: Option<Text>,
    /// The whole message.
    pub message: Option<Text>,
}
