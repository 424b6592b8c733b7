//! Reading a model's output: repairing what has one reading, and refusing the rest.

mod options;
mod parse;
mod plan;
mod pool;
mod record;
mod stop;
mod words;

pub use options::{ParseOptions, Unknown};
pub use parse::candidates;
pub(crate) use plan::Plan;
pub use pool::pool_intersections;
pub use record::{Repair, RepairCode};
pub use stop::check_stop;
pub(crate) use words::{feedback, notice};
