//! From JSON Schema to a [`Graph`](crate::schema::Graph).
//!
//! One walk lowers the document and queues its references, which are then followed one by one. Paths
//! for errors, URIs and anchors are worked out only when something asks for them.

mod dialect;
mod documents;
mod fault;
mod lower;
mod reference;
mod resource;
mod uri;

use std::fmt;
use std::sync::Arc;

use super::Draft;
use crate::json::Value;
use crate::{Schema, SchemaError};

type ReadFile = dyn Fn(&str) -> Result<Value, String> + Send + Sync;

/// How JSON Schema is read.
///
/// ```
/// use callpact::json_schema::{Draft, Import};
/// use callpact::{Schema, object};
///
/// let import = Import::new().draft(Draft::V7).document("urn:shop:price", object! { "minimum" => 0 });
/// let schema = Schema::from_json_schema_with(&object! { "$ref" => "urn:shop:price" }, &import)?;
/// assert!(schema.validate("-1").is_err());
/// # Ok::<(), callpact::SchemaError>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Import {
    draft: Option<Draft>,
    ignore_formats: bool,
    reads_optional_marks: bool,
    documents: Vec<(String, Arc<Value>)>,
    read_file: Option<Arc<ReadFile>>,
}

impl Import {
    /// The defaults: 2020-12 with older spellings, formats asserted, and no outside documents.
    pub fn new() -> Self {
        Self::default()
    }

    /// The draft of a document whose `$schema` does not name one.
    pub fn draft(self, draft: impl Into<Option<Draft>>) -> Self {
        Self { draft: draft.into(), ..self }
    }

    /// Whether known formats are asserted, as they are by default.
    pub fn formats(self, asserted: bool) -> Self {
        Self { ignore_formats: !asserted, ..self }
    }

    /// Registers the document that `$ref` and `$schema` mean by `uri`.
    pub fn document(mut self, uri: &str, document: Value) -> Self {
        let uri = uri.strip_suffix('#').unwrap_or(uri);
        self.documents.push((uri::join("", uri).unwrap_or_else(|| uri.into()), Arc::new(document)));
        self
    }

    /// Lets relative references such as `../common.yaml` reach files.
    ///
    /// `read` is given a path with `/` separators, relative to the folder of the first document, and
    /// gives the file's value or the reason that it cannot. It is never given a URL or an absolute path.
    pub fn files(self, read: impl Fn(&str) -> Result<Value, String> + Send + Sync + 'static) -> Self {
        Self { read_file: Some(Arc::new(read)), ..self }
    }

    /// For a listed tool's arguments, where a key under `x-optional` is not required. Mastra makes every key
    /// required and nullable for OpenAI, notes there which were optional, and accepts a call without them.
    pub(crate) fn with_optional_marks(self) -> Self {
        Self { reads_optional_marks: true, ..self }
    }

    /// The draft that was asked for, if any.
    pub(crate) fn chosen_draft(&self) -> Option<Draft> {
        self.draft
    }
}

impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import")
            .field("draft", &self.draft)
            .field("formats", &!self.ignore_formats)
            .field("documents", &self.documents.iter().map(|(uri, _)| uri).collect::<Vec<_>>())
            .field("files", &self.read_file.is_some())
            .finish()
    }
}

impl Schema {
    /// Reads JSON Schema. A keyword that cannot be honoured is an error that gives its place.
    ///
    /// ```
    /// let schema = callpact::Schema::from_json_schema(&r#"{"type": "integer", "maximum": 14}"#.parse()?)?;
    /// assert!(schema.validate("3").is_ok());
    /// assert!(schema.validate("15").is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_json_schema(document: &Value) -> Result<Self, SchemaError> {
        Self::from_json_schema_with(document, &Import::new())
    }

    /// [`from_json_schema`](Self::from_json_schema) with options.
    pub fn from_json_schema_with(document: &Value, import: &Import) -> Result<Self, SchemaError> {
        let arena = documents::DocumentArena::default();
        let mut importer = reference::Importer::new(document, import, &arena);
        importer.run().map(Self::from).map_err(|fault| importer.documents.explain(*fault))
    }
}
