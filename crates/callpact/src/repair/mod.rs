//! Reading a model's output: repairing what has one reading, and refusing the rest.

mod budget;
mod feedback;
mod level;
mod options;
mod outline;
mod parse;
mod record;
mod select;
mod skipped;
mod stop;
mod text;
mod trace;
mod value;
mod vocabulary;

pub(crate) use feedback::{feedback, notice};
pub use level::{Level, Mark};
pub use options::{ParseOptions, Unknown};
pub use parse::{Decoder, candidates};
pub use record::{Repair, RepairCode};
pub(crate) use text::{Thinking, only_presents, text_withholds_call};
#[doc(hidden)]
pub use value::{WRAPPERS, flattened_path};
pub(crate) use vocabulary::Vocabulary;
