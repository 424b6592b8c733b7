//! The one representation of a schema, which every other part reads.
//!
//! A `Graph` is an immutable arena of `Node`s that refer to each other by `NodeId`. A value satisfies
//! a node when it satisfies every part of it; as in JSON Schema, the rules for one type say nothing
//! about values of another.
//!
//! The graph is public only for callpact's own crates, and may change in any release. Programs use
//! [`Schema`](crate::Schema), and the items here to write a [`Host`] callback.

mod error;
mod graph;
mod literals;
mod node;
mod notes;
mod pattern;
mod pool;
mod rules;
#[doc(hidden)]
pub mod sides;
#[doc(hidden)]
pub mod spelling;
#[doc(hidden)]
pub mod stack;
mod step;
mod types;
mod union;
#[doc(hidden)]
pub mod view;

pub use error::SchemaError;
#[doc(hidden)]
pub use graph::{Builder, EndlessLoop, Graph};
#[doc(hidden)]
pub use literals::Literals;
#[doc(hidden)]
pub use node::{Condition, Logic, Node, NodeId, Tests};
#[doc(hidden)]
pub use notes::Notes;
pub use notes::Wording;
#[doc(hidden)]
pub use pattern::{OverBudget, Pattern, PatternError};
#[doc(hidden)]
pub use pool::pool_intersections;
pub use rules::Undeclared;
#[doc(hidden)]
pub use rules::{
    ArrayRules, Bound, Contains, Count, Element, Format, KeyRule, NumberRules, ObjectRules, Property,
    StringRules,
};
#[doc(hidden)]
pub use stack::with_stack;
pub use step::{Complaint, Host, HostAnswer};
#[doc(hidden)]
pub use step::{Fill, Morph, Step};
pub use types::Types;
#[doc(hidden)]
pub use union::{Tag, Union};
