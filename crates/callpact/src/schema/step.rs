//! What runs on a value after it has passed a node's rules.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use super::{NodeId, Types, Wording};
use crate::json::{Path, Value};

/// One stage after a node's rules. Each sees the output of the one before.
#[derive(Clone, Debug)]
pub enum Step {
    /// A converting keyword.
    Convert(&'static Morph),
    /// Runs another node.
    Pipe(NodeId),
    /// A callback of the program that built the schema.
    Host(Arc<dyn Host>),
}

impl Step {
    /// The node that it runs, if it is a pipe.
    pub fn piped(&self) -> Option<NodeId> {
        if let Self::Pipe(next) = self { Some(*next) } else { None }
    }
}

/// A built-in conversion.
#[derive(Debug)]
pub struct Morph {
    /// Its keyword, such as `string.trim`.
    pub name: &'static str,
    /// What an input that it fails on must be, such as "a JSON string".
    pub expected: &'static str,
    /// The types of which it refuses no value.
    pub takes: Types,
    /// The types that it gives.
    pub output: Types,
    /// The conversion; `None` refuses the value.
    pub convert: fn(&Value) -> Option<Value>,
}

/// A callback in Rust, JavaScript or Python.
///
/// A binding overrides [`Input::call`](crate::check::Input::call) and downcasts its own hosts there,
/// so that they see the language's values.
pub trait Host: Any + Debug + Send + Sync {
    /// Whether it may answer [`HostAnswer::Convert`] with a value that it would not itself pass unchanged.
    fn converts(&self) -> bool;

    /// The one kind of foreign value that it passes, such as `Date`. No value is of two kinds.
    fn kind(&self) -> Option<&str> {
        None
    }

    /// What a definition calls it, such as `Date` or `10n`. A program's own function has no name.
    fn name(&self) -> Option<String> {
        None
    }

    /// Whether `other` is the same function, though it was added to a schema at another time.
    fn is_same_as(&self, _other: &dyn Host) -> bool {
        false
    }

    /// Whether no value passes both this and `other`.
    fn excludes(&self, other: &dyn Host) -> bool {
        self.kind().zip(other.kind()).is_some_and(|(own, other)| own != other)
    }

    /// For the factory of a default that is tried while building: why `node` of `schema` refuses what it makes.
    fn refusal_of_default(&self, _schema: &crate::Schema, _node: NodeId) -> Option<crate::Refusal> {
        None
    }

    /// For a callback on the whole value: a schema that says all that the value must satisfy, with the
    /// checks that JSON Schema cannot say named under `x-host-checks`.
    fn stands_for(&self) -> Option<&crate::Schema> {
        None
    }

    /// Judges or converts the value at `path`.
    fn call(&self, value: &Value, path: &Path) -> HostAnswer<Value>;
}

/// What a [`Host`] says about a value.
#[derive(Clone, Debug)]
pub enum HostAnswer<V> {
    /// It is valid as it is.
    Pass,
    /// It is valid, and this is the output.
    Convert(V),
    /// It is not valid.
    Reject(Vec<Complaint>),
    /// The callback failed. The whole check ends in a refusal, even inside a union or a negation.
    Abort(Complaint),
}

/// One fault that a [`Host`] found.
#[derive(Clone, Debug, Default)]
pub struct Complaint {
    /// Where it is, counted from the value that the host was given.
    pub path: Path,
    /// Its words; what is left out is worked out from the value.
    pub wording: Wording,
}

impl Complaint {
    /// What a host aborts with where its output is no [`Value`]. A default is then checked only when it is used.
    pub const NOT_JSON: &str = "a value whose output is JSON data";

    /// The complaint that the value must be `expected`, such as "an even number".
    pub fn must_be(expected: &str) -> Self {
        Self {
            path: Path::root(),
            wording: Wording { expected: Some(expected.into()), ..Wording::default() },
        }
    }
}

/// A definition's default. It is an input: it passes through the node that it stands in for.
#[derive(Clone, Debug)]
pub enum Fill {
    /// A copy of this value.
    Value(Value),
    /// What this callback converts `null` to.
    Factory(Arc<dyn Host>),
}
