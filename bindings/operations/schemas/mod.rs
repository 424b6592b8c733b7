//! Building schemas, checking values and parsing text.

mod converters;
mod mask;
pub(crate) mod options;
pub(crate) mod parse;
mod schema;
mod unheld;
