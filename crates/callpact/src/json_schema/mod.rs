//! JSON Schema, in and out.
//!
//! [`Schema::from_json_schema`](crate::Schema::from_json_schema) reads drafts 4, 6, 7, 2019-09 and
//! 2020-12. Nothing is fetched: see [`Import`] for references to other documents.

mod draft;
mod export;
pub(crate) mod formats;
mod import;
mod keyword;

pub use draft::{Draft, UnknownDraft};
pub(crate) use export::keywords;
pub use export::{Cycles, Export, Fallback, Io, Reused};
#[doc(hidden)]
pub use formats::format;
pub use import::Import;
pub(crate) use keyword::Keyword;
