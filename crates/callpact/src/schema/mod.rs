//! The one representation of a schema, which every other part reads.
//!
//! A [`Graph`] is an immutable arena of [`Node`]s that refer to each other by [`NodeId`]. A value
//! satisfies a node when it satisfies every part of it; as in JSON Schema, the rules for one type
//! say nothing about values of another. Most programs need only [`Schema`](crate::Schema).

mod error;
mod graph;
mod literals;
mod node;
mod notes;
mod pattern;
mod rules;
#[doc(hidden)]
pub mod sides;
mod step;
mod types;
mod union;
#[doc(hidden)]
pub mod view;

pub use error::SchemaError;
pub use graph::{Builder, EndlessLoop, Graph};
pub use literals::Literals;
pub use node::{Condition, Logic, Node, NodeId, Tests};
pub use notes::{Notes, Wording};
pub use pattern::{OverBudget, Pattern, PatternError};
pub use rules::{
    ArrayRules, Bound, Contains, Count, Element, Format, KeyRule, NumberRules, ObjectRules, Property,
    StringRules, Undeclared,
};
pub use step::{Complaint, Fill, Host, Morph, Reply, Step};
pub use types::Types;
pub use union::{Tag, Union};

/// Runs `work` with stack to spare, for recursion as deep as a schema's references go.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}
