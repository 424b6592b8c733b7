//! Reading a model's output: repairing what has one reading, and refusing the rest.

mod budget;
mod feedback;
mod level;
mod names;
mod options;
mod parse;
mod pool;
mod record;
mod select;
mod stop;
mod text;
mod trace;
mod value;
mod vocabulary;

pub(crate) use feedback::{feedback, notice};
pub use level::{Level, Mark};
pub(crate) use names::Spelling;
#[doc(hidden)]
pub use names::fold;
pub use options::{ParseOptions, Unknown};
pub use parse::{Decoder, candidates};
#[doc(hidden)]
pub use pool::pool_intersections;
pub use record::{Repair, RepairCode};
pub(crate) use text::{Thinking, only_presents, text_withholds_call};
#[doc(hidden)]
pub use value::{WRAPPERS, flattened_path};
pub(crate) use vocabulary::Vocabulary;
