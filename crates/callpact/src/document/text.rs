//! From a file's text to a value, and from a path back to its place.

use std::ops::Range;

use super::Form;
#[cfg(feature = "yaml")]
use super::yaml;
use crate::json::{self, Segment, SyntaxError, SyntaxErrorKind, Value};
use crate::json_schema::Import;
use crate::{Limits, Schema, SchemaError};

pub(super) const EMPTY: &str = "the file is empty";

/// The language of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// JSON, which may have comments and trailing commas.
    Json,
    /// YAML 1.2, of which JSON is a part.
    Yaml,
}

impl Syntax {
    /// JSON for a name that ends in `.json` or `.jsonc`, and YAML for any other.
    pub fn of_file(name: impl AsRef<std::path::Path>) -> Self {
        let extension = name.as_ref().extension().unwrap_or_default();
        if ["json", "jsonc"].iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            Self::Json
        } else {
            Self::Yaml
        }
    }
}

/// Why a file's text has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
#[non_exhaustive]
pub struct DocumentError {
    /// What is wrong.
    pub message: String,
    /// The byte at which it was found.
    pub offset: usize,
    /// That byte's line, from 1.
    pub line: usize,
}

impl DocumentError {
    pub(super) fn new(bytes: &[u8], offset: usize, message: impl Into<String>) -> Self {
        Self { message: message.into(), offset, line: line_of(bytes, offset) }
    }
}

fn line_of(bytes: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count()
}

/// `text` with spaces in place of JSON's comments and trailing commas. Text with a `/` that starts no
/// comment is given as it is, so that the JSON reader names that place.
fn without_comments(text: &str) -> String {
    let mut strict = String::from(text);
    if json_strip_comments::strip(&mut strict).is_ok() { strict } else { text.into() }
}

/// The text of a JSON or YAML file, and its value.
#[derive(Clone, Debug)]
pub struct Document {
    text: String,
    value: Value,
    positions: Positions,
}

/// How the bytes of a value are found.
#[derive(Clone, Debug)]
enum Positions {
    /// The text with spaces in place of its comments, which is strict JSON with the same offsets.
    Json(String),
    #[cfg(feature = "yaml")]
    Yaml(yaml::Position),
}

impl Document {
    /// Reads a file's bytes. A byte order mark and CRLF line ends change nothing.
    ///
    /// Refused: more than 64 MiB, nesting past 128, a repeated key, and whatever in YAML has no JSON form.
    pub fn read(bytes: &(impl AsRef<[u8]> + ?Sized), syntax: Syntax) -> Result<Self, DocumentError> {
        let (bytes, limits) = (bytes.as_ref(), Limits::default());
        if bytes.len() > limits.input_bytes {
            return Err(DocumentError::new(
                bytes,
                0,
                format!("the file is larger than {} MiB", limits.input_bytes >> 20),
            ));
        }
        let not_json = |error: SyntaxError| DocumentError::new(bytes, error.offset, error.kind.to_string());
        let text = json::utf8(bytes).map_err(not_json)?;
        if text.trim_start_matches('\u{feff}').trim().is_empty() {
            return Err(DocumentError::new(bytes, 0, EMPTY));
        }
        // JSON is tried first even in a YAML file, since YAML would take its comments for text.
        let strict = without_comments(text);
        let (value, positions) = match Value::read(&strict, limits.depth) {
            Ok(value) => (value, Positions::Json(strict)),
            Err(error) if syntax == Syntax::Json || error.kind == SyntaxErrorKind::Depth => {
                return Err(not_json(error));
            }
            #[cfg(not(feature = "yaml"))]
            Err(error) => {
                let message = "this is not JSON, and reading YAML needs callpact's feature `yaml`";
                return Err(DocumentError::new(bytes, error.offset, message));
            }
            #[cfg(feature = "yaml")]
            Err(_) => {
                let (value, position) = yaml::read(text, limits.depth)?;
                (value, Positions::Yaml(position))
            }
        };
        Ok(Self { text: text.into(), value, positions })
    }

    /// The text, with its byte order mark if it had one. Every offset counts in this.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The value.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The value, without the text.
    pub fn into_value(self) -> Value {
        self.value
    }

    /// What kind of schema file it is.
    pub fn form(&self) -> Form {
        Form::of(&self.value)
    }

    /// The schema that it holds: see [`schema`](super::schema).
    pub fn schema(&self, tool: Option<&str>, import: &Import) -> Result<Schema, SchemaError> {
        super::schema(&self.value, tool, import)
    }

    /// The bytes of the value at `path`, or of the deepest part of the path that exists.
    pub fn locate(&self, path: &[Segment]) -> Range<usize> {
        match &self.positions {
            Positions::Json(strict) => json::locate(strict, path).unwrap_or(0..0),
            #[cfg(feature = "yaml")]
            Positions::Yaml(position) => position.locate(&self.value, path),
        }
    }

    /// The bytes at fault, narrowed to the error's span where the string is written without escapes.
    pub fn locate_error(&self, error: &SchemaError) -> Range<usize> {
        let whole = self.locate(&error.path);
        let narrowed = || {
            let (span, string) = (error.span.clone()?, self.value.at(&error.path)?.as_str()?);
            string.get(span.clone())?;
            let start = whole.start + self.text.get(whole.clone())?.find(string)?;
            Some(start + span.start..start + span.end)
        };
        narrowed().unwrap_or(whole)
    }

    /// The line, from 1, of the byte at `offset`.
    pub fn line_of(&self, offset: usize) -> usize {
        line_of(self.text.as_bytes(), offset)
    }
}
