//! A JSON scanner, and a value that keeps key order and exact numbers.

mod convert;
mod decimal;
mod half_pairs;
mod map;
mod number;
mod path;
mod read;
mod scan;
mod serialize;
mod span;
mod syntax_error;
pub(crate) mod token;
mod value;
pub(crate) mod vector;
mod write;

pub(crate) use decimal::Decimal;
#[doc(hidden)]
pub use half_pairs::{keep_half_pairs, text_with_half_pairs};
pub use map::Map;
pub use number::Number;
pub use path::{Path, Segment};
pub use read::{DEFAULT_DEPTH, MAX_DEPTH};
#[doc(hidden)]
pub use read::{locate, utf8};
#[doc(hidden)]
pub use scan::Scanner;
#[doc(hidden)]
pub use serde;
pub(crate) use span::loose_end;
pub use span::{Edit, Span, SpanError};
pub use syntax_error::{SyntaxError, SyntaxErrorKind};
pub use value::{Object, Value};
#[doc(hidden)]
pub use write::{write_minified, write_string};

/// A string that holds short text without allocating.
pub type Text = compact_str::CompactString;
