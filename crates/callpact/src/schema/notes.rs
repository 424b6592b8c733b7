//! What a node says beside its rules.

use std::sync::Arc;

use super::Host;
use crate::json::{Object, Text, Value};

/// What a node says beside its rules. Only a `converter` changes which values are valid.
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
    /// A program's own function that converts the value before the node's rules apply, such as Zod's
    /// `preprocess`. It runs after `parse`, which only asks it about a value that does not fit as sent:
    ///
    /// - `Pass`: the value is valid, and is not repaired.
    /// - `Reject`: the value is repaired only at the paths of the complaints.
    /// - `Abort`: the function would guess at the value, which is neither valid nor repaired.
    pub converter: Option<Arc<dyn Host>>,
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
