//! Building schemas from definitions, JSON Schema and files.

use std::path::Path;

use callpact::document::{self, Document, Syntax};
use callpact::schema::{Fill, NodeId};
use callpact::{Definition, Scope, Value, object};
use callpact_host::{EMBEDDED, HostError, Language, Options};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::callback::{CallbackRole, callback, released};
use crate::fault::{bad_schema, mistake, raise};
use crate::schema::Schema;
use crate::{input, options, output};

/// The mark that `_model.py` describes.
const FILLS: &str = "x-fills";

fn read_definition(source: &Bound<'_, PyAny>) -> PyResult<Definition> {
    let mut parts = Vec::new();
    let json = input::document(
        source,
        Some(&mut |part| {
            parts.push(part.clone());
            (part.is_instance_of::<Schema>() || part.is_callable())
                .then(|| object! { EMBEDDED => parts.len() - 1 })
        }),
    )?;
    if parts.is_empty() { Ok(Definition::Json(json)) } else { with_parts(json, &parts, None) }
}

/// `role` is what the operator before `json` makes of a function.
fn with_parts(json: Value, parts: &[Bound<'_, PyAny>], role: Option<CallbackRole>) -> PyResult<Definition> {
    if let Some(part) = json[EMBEDDED].as_integer().and_then(|at: usize| parts.get(at)) {
        return match (part.cast::<Schema>().ok().map(Bound::get), role) {
            (Some(Schema { core, finish: None, .. }), _) => Ok(core.into()),
            (None, Some(role)) => Ok(callback(part, role).into()),
            _ => Err(PyTypeError::new_err(format!(
                "{} cannot stand here: a definition holds no class or model, \
                 and a function only after \":\", \"=>\" or \"=\"",
                part.repr()?
            ))),
        };
    }
    Ok(match json {
        Value::Array(items) => {
            let mut next = None;
            let item = |item: Value| {
                let role = match item.as_str() {
                    Some(":") => Some(CallbackRole::Narrow),
                    Some("=>") => Some(CallbackRole::Morph),
                    Some("=") => Some(CallbackRole::Factory),
                    _ => None,
                };
                with_parts(item, parts, std::mem::replace(&mut next, role))
            };
            Definition::Array(items.into_iter().map(item).collect::<PyResult<_>>()?)
        }
        Value::Object(members) => {
            let members = members.into_iter().map(|(key, it)| Ok((key, with_parts(it, parts, None)?)));
            Definition::Object(members.collect::<PyResult<_>>()?)
        }
        scalar => Definition::Json(scalar),
    })
}

#[pyfunction]
pub(crate) fn define(definition: &Bound<'_, PyAny>, scope: Option<&Bound<'_, PyAny>>) -> PyResult<Schema> {
    let (py, definition) = (definition.py(), read_definition(definition)?);
    let aliases = scope.map(read_definition).transpose()?;
    let built =
        released(py, || aliases.map_or_else(|| Ok(Scope::default()), Scope::new)?.build(&definition))?;
    built.map(Schema::from).map_err(bad_schema)
}

/// Imports JSON Schema.
#[pyfunction]
#[pyo3(signature = (schema, /, **options))]
pub(crate) fn import_json_schema(
    schema: &Bound<'_, PyAny>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Schema> {
    let (json, import) = (input::document(schema, None)?, options::read(options, Options::import)?);
    let built = released(schema.py(), || callpact::Schema::from_json_schema_with(&json, &import))?;
    built.map(Schema::from).map_err(bad_schema)
}

/// The schema in a document, whose form is told from its top level.
#[pyfunction]
#[pyo3(signature = (document, /, *, is_file, **options))]
pub(crate) fn schema_in(
    document: &Bound<'_, PyAny>,
    is_file: bool,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Schema> {
    let json = input::document(document, None)?;
    let (tool, import) = options::read(options, |it| Ok((it.text("tool")?, it.import()?)))?;
    match released(document.py(), || document::schema(&json, tool.as_deref(), &import))? {
        Ok(schema) => Ok(schema.into()),
        Err(error) if is_file => Err(bad_schema(error)),
        Err(error) => Err(raise(HostError::in_data(error, Language::Python))),
    }
}

/// `schema` with the defaults of its model, which are filled as a definition's are.
///
/// Each of `fills` is a value in a tuple, a factory or `None`. A key whose default cannot be filled is required.
#[pyfunction]
pub(crate) fn with_defaults(schema: &Schema, fills: Vec<Bound<'_, PyAny>>) -> PyResult<Schema> {
    let (schema, graph) = (&schema.core, schema.core.graph());
    let mut builder = graph.to_builder();
    for id in graph.ids().filter(|&id| id > NodeId::NEVER) {
        let node = &mut builder[id];
        let Some(marks) = node.notes.as_mut().and_then(|notes| notes.extra.remove(FILLS)) else { continue };
        for (key, property) in node.object.iter_mut().flat_map(|rules| rules.properties.iter_mut()) {
            let Some(fill) = marks[key].as_integer().and_then(|at: usize| fills.get(at)) else { continue };
            property.default = match fill.cast::<PyTuple>() {
                Ok(constant) => input::value(&constant.get_item(0)?, input::widest())
                    .ok()
                    .filter(|value| schema.node_allows(property.node, value))
                    .map(Fill::Value),
                Err(_) => fill.is_callable().then(|| Fill::Factory(callback(fill, CallbackRole::Factory))),
            };
            property.required = property.default.is_none();
        }
    }
    Ok(callpact::Schema::from(builder.finish(graph.root()).expect("a default adds no loop")).into())
}

/// `schema` with the `converters` that its marks name by their place, and `at_root` for the whole value.
#[pyfunction]
pub(crate) fn with_converters(
    schema: &Schema,
    converters: Vec<Bound<'_, PyAny>>,
    at_root: Option<usize>,
) -> Schema {
    let converter = |at| Some(callback(converters.get(at)?, CallbackRole::Converter));
    callpact_host::converters::attach(&schema.core, at_root, converter).into()
}

/// The value in the JSON or YAML file `name`, which holds `content`.
#[pyfunction]
pub(crate) fn read_document<'py>(py: Python<'py>, name: &str, content: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let document = py.detach(|| Document::read(content, Syntax::of_file(Path::new(name))));
    let document = document.map_err(|error| {
        mistake(format_args!("{name}, line {}: {}", error.line, error.message), &callpact::Path::root())
    })?;
    output::exact(py, document.value())
}
