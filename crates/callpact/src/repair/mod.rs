//! Reading a model's output: repairing what has one reading, and refusing the rest.

mod feedback;
mod level;
mod names;
mod options;
mod parse;
mod plan;
mod pool;
mod record;
mod room;
mod select;
mod stop;
mod text;
mod trace;
mod value;

pub(crate) use feedback::{feedback, notice};
pub use level::{Level, Mark};
pub(crate) use names::Spelling;
pub use names::fold;
pub use options::{ParseOptions, Unknown};
pub use parse::{Decoder, candidates};
pub(crate) use plan::Plan;
pub use pool::pool_intersections;
pub use record::{Repair, RepairCode};
pub(crate) use text::Thinking;
pub use value::{WRAPPERS, flattened_path};
