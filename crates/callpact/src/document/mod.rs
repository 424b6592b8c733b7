//! Schema files: JSON or YAML text, the form that it has, and the tools in it.
//!
//! ```
//! use callpact::document::{Document, Syntax};
//! use callpact::json_schema::Import;
//!
//! let document = Document::read("type: integer\nmaximum: ten\n", Syntax::of_file("days.yaml"))?;
//! let error = document.schema(None, &Import::new()).unwrap_err();
//! assert_eq!(error.to_string(), "at maximum: `maximum` must be a number");
//! assert_eq!(document.line_of(document.locate_error(&error).start), 2);
//! # Ok::<(), callpact::document::DocumentError>(())
//! ```

mod aliases;
mod built_in;
mod form;
mod gemini;
mod text;
mod tool;
mod tool_list;
#[cfg(feature = "yaml")]
mod yaml;

pub(crate) use aliases::{ALIAS_KEYS, Alias, first_clash};
pub(crate) use built_in::{BuiltInInput, ClientTool};
pub use form::{Form, schema};
pub use text::{Document, DocumentError, Syntax};
pub use tool::Tool;
