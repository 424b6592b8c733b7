//! What a change to a schema or a tool list does.
//!
//! [`inclusion`] answers the one question, with a proof or a witness. [`Diff`] and [`ToolsDiff`] ask
//! it both ways and list the changes in words. Each [`Change`] has an id, by which a breaking one can be
//! [accepted](AcceptedIds).

mod accepted;
mod change;
mod changes;
mod host_checks;
mod inclusion;
mod report;
mod schemas;
mod tool_names;
mod tools;

pub use crate::as_parsed::{as_parsed, surely_as_parsed};
pub use accepted::AcceptedIds;
pub use change::{Change, ChangeCode};
pub use host_checks::HOST_CHECKS;
pub use inclusion::{Objects, Verdict, inclusion, satisfiable};
#[doc(hidden)]
pub use report::code_span;
pub use schemas::Diff;
pub use tools::{ToolDiff, ToolList, ToolsDiff};
