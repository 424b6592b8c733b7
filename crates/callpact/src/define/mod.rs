//! The definition language: a short way to write a schema, in files and in Rust.
//!
//! ```
//! let forecast = callpact::def!({ "city": "string > 0", "days": "1 <= number.integer <= 14 = 3" })?;
//! let call = forecast.validate(r#"{"city":"Oslo"}"#)?;
//! assert_eq!(call.value().to_string(), r#"{"city":"Oslo","days":3}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every mistake is found while building. A definition may nest 256 deep and generics 100 deep,
//! and the work of building is bounded in proportion to the definition's size.

mod alias;
mod ambiguity;
mod bound;
mod callback;
mod cursor;
mod definition;
mod expression;
mod fault;
mod flatten;
mod fluent;
mod formats;
mod graph_builder;
mod intersect;
mod keywords;
mod lower;
mod macros;
mod morphs;
mod notation;
mod object;
mod relate;
mod scope;
mod shape;
mod tuple;
mod union;

pub use bound::Comparator;
pub use definition::{Definition, Literal};
pub use scope::{Dialect, Scope};

use crate::json::{Path, Value};
use crate::schema::{Node, NodeId};
use crate::{Schema, SchemaError};
use definition::Source;
use lower::{Aliases, build};

/// What a definition file may hold. Any other key is most likely a field that slipped out of `def`.
const DOCUMENT_KEYS: [&str; 6] = ["def", "scope", "description", "title", "$schema", "$comment"];

impl Schema {
    /// Builds a definition that is plain JSON. See [`def!`](crate::def) for one that is written in Rust.
    pub fn define(definition: &Value) -> Result<Self, SchemaError> {
        build(Source::Json(definition), None, &Scope::EMPTY, Aliases::Used)
    }

    /// Builds a whole `{def, scope, description}` document. An error's path starts at the document.
    ///
    /// Every alias that is not generic is built, so that a broken one fails even if it is unused.
    pub fn define_document(document: &Value) -> Result<Self, SchemaError> {
        let at = |key: &str| Path::root().join(key);
        let Some((members, definition)) = document.as_object().zip(document.get("def")) else {
            return Err(SchemaError::new(Path::root(), "a definition file must be an object with `def`"));
        };
        if let Some(key) = members.keys().find(|key| !DOCUMENT_KEYS.contains(key)) {
            let hint = fault::did_you_mean(key, DOCUMENT_KEYS);
            return Err(SchemaError::new(
                at(key),
                "a definition file holds only `def`, `scope` and `description`",
            )
            .with_hint(hint.unwrap_or_else(|| "put a field under `def` and an alias under `scope`".into())));
        }
        let text = |key| match &document[key] {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.clone())),
            _ => Err(SchemaError::new(at(key), format!("`{key}` must be text"))),
        };
        let (title, description) = (text("title")?, text("description")?);
        let scope = match &document["scope"] {
            Value::Null => Scope::EMPTY,
            aliases => Scope::new(aliases)?,
        };
        let schema = build(Source::Json(definition), Some("def"), &scope, Aliases::All)?;
        if title.is_none() && description.is_none() {
            return Ok(schema);
        }
        // The notes go on the root itself, since a described copy would export a recursive definition twice.
        let (mut nodes, mut root) = (schema.graph().to_builder(), schema.graph().root());
        if root <= NodeId::NEVER {
            root = nodes.add(Node::reference(root));
        }
        let notes = nodes[root].notes_mut();
        notes.title = title.or(notes.title.take());
        notes.description = description.or(notes.description.take());
        nodes.finish(root).map(Self::from).map_err(|error| SchemaError::new(at("def"), error.to_string()))
    }
}
