//! Reading a contract.

mod environment;
mod error;
mod fields;
mod hole;
mod route;
mod source;
mod steps;
#[cfg(feature = "system")]
mod system;
mod terms;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use callpact::document::{self, Document, Syntax};
use callpact::json_schema::Import;
use callpact::{Limits, Schema, Value};

use super::analysed::{Analysed, difference, names_validators};
use super::expression::{Expression, ExpressionUse};
use super::step::HostCall;
use super::{Contract, HostFunction};
pub use environment::Environment;
pub use error::{ContractError, Mistake};
use fields::{Field, Read, suggestion};
pub(super) use source::Source;

/// Reads contracts, with the schemas and functions that a program supplies.
///
/// ```
/// use callpact::{Schema, Value};
/// use callpact_contract::contract::Loader;
///
/// let text = Schema::from_json_schema(&r#"{"type":"string"}"#.parse()?)?;
/// let contract = Loader::new()
///     .schema(1, text.clone())
///     .schema(2, text)
///     .function("shout", |value| Ok(value.as_str().ok_or("not a string")?.to_uppercase().into()))
///     .text("{contract: greeting, versions: {1: {}, 2: {migrate: [call: {function: shout}]}}}")?;
/// assert_eq!(contract.migrate("hi".into(), Some(1), 2)?, Value::from("HI"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Loader {
    environment: Arc<dyn Environment>,
    schemas: BTreeMap<u32, Schema>,
    /// What is known of the supplied schemas that run a program's validators.
    described: BTreeMap<u32, Schema>,
    /// These take the place of whatever their versions have.
    replaced: BTreeMap<u32, Schema>,
    functions: BTreeMap<String, HostFunction>,
    import: Import,
    folder: Option<PathBuf>,
    file: Option<PathBuf>,
    limits: Option<Limits>,
    /// The text of the contract that is being read, if it has any.
    document: Option<Arc<Document>>,
}

impl Loader {
    /// A loader that takes its files and variables from `environment`, with nothing added.
    pub fn within(environment: impl Environment + 'static) -> Self {
        Self {
            environment: Arc::new(environment),
            schemas: BTreeMap::new(),
            described: BTreeMap::new(),
            replaced: BTreeMap::new(),
            functions: BTreeMap::new(),
            import: Import::default(),
            folder: None,
            file: None,
            limits: None,
            document: None,
        }
    }

    /// Supplies the schema of a version. If that has a `def` or a `schema` too, the two must agree.
    pub fn schema(mut self, version: u32, schema: Schema) -> Self {
        self.schemas.insert(version, schema);
        self
    }

    /// Says what the supplied schema of a version takes, where that is a callback into a library such as Zod.
    /// `schema` names the checks that it cannot say under `x-host-checks`. The gate works with it.
    pub fn described(mut self, version: u32, schema: Schema) -> Self {
        self.described.insert(version, schema);
        self
    }

    /// Supplies the function that a `call` step, invariant or decision names. It must give the same
    /// answer for the same value.
    ///
    /// A loader with no functions reads any contract, and a value fails when it reaches a `call`.
    pub fn function(
        mut self,
        name: &str,
        function: impl Fn(&Value) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        self.functions.insert(name.to_owned(), Arc::new(function));
        self
    }

    /// How the versions' JSON Schemas are read.
    pub fn import(self, import: Import) -> Self {
        Self { import, ..self }
    }

    /// The folder that the paths of schema files count from. [`open`](Self::open) uses the file's own.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// The file that the contract's text is from, which is also where schema files count from.
    pub fn file(self, path: impl AsRef<Path>) -> Self {
        let (path, file) = (path.as_ref(), Some(self.environment.lasting_path(path.as_ref())));
        Self { file, ..self.folder(path.parent().unwrap_or(path)) }
    }

    /// The limits on the values of every version.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits: Some(limits), ..self }
    }

    /// Reads a contract file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Contract, ContractError> {
        let path = path.as_ref();
        let beside = self.clone().file(path);
        let contract = document_in(path, self.environment.contract_file(path))
            .and_then(|document| beside.document(&document));
        contract.map_err(|error| ContractError { file: Some(path.to_owned()), ..error })
    }

    /// Reads a contract from YAML or JSON text.
    pub fn text(&self, text: &str) -> Result<Contract, ContractError> {
        self.document(&read_text(text.as_bytes(), Syntax::Yaml)?)
    }

    /// Reads a contract from a document, in which each mistake has a line.
    pub fn document(&self, document: &Document) -> Result<Contract, ContractError> {
        let with_text = Self { document: Some(Arc::new(document.clone())), ..self.clone() };
        with_text.value(document.value()).map_err(|error| error.located(document))
    }

    /// Reads a contract from a value in the form of a contract file.
    pub fn value(&self, value: &Value) -> Result<Contract, ContractError> {
        terms::read(self, &Field { value, path: callpact::Path::root() }).map_err(ContractError::new)
    }

    fn call(&self, field: &Field, reads: Option<Field>) -> Read<HostCall> {
        let name = field.name()?;
        let function = self.functions.get(name).cloned();
        if function.is_none() && !self.functions.is_empty() {
            let known: Vec<_> = self.functions.keys().map(String::as_str).collect();
            return Err(field
                .mistake(format!("no function `{name}` was supplied"))
                .with_hint(suggestion(name, &known)));
        }
        let reads = reads.map(|list| list.items()?.iter().map(Field::pointer).collect()).transpose()?;
        Ok(HostCall { name: name.to_owned(), function, reads })
    }

    /// The schema of the version `entry`, which is numbered `number`, and what the prover sees in its place.
    fn version_schema(&self, number: u32, entry: &Field) -> Read<(Schema, Option<Analysed>)> {
        let limited = |schema: Schema| match self.limits {
            Some(limits) => schema.with_limits(limits),
            None => schema,
        };
        if let Some(schema) = self.replaced.get(&number) {
            return Ok((limited(schema.clone()), None));
        }
        let described = self.described.get(&number);
        let (schema, analysed) = match (self.schemas.get(&number), self.written_schema(entry)?) {
            (Some(supplied), None) => (supplied.clone(), described.map(Analysed::of)),
            (None, Some(written)) => {
                let analysed = names_validators(&written).then(|| Analysed::of(&written));
                (written, analysed)
            }
            // The gate takes the written schema, so that it says the same with the program and without it.
            (Some(supplied), Some(written)) => {
                if let Some(how) = difference(&written, described.unwrap_or(supplied)) {
                    let field = entry.get("def").or(entry.get("schema"));
                    let message = format!("the program supplies another schema for this version: {how}");
                    let hint = "make the two agree, or leave the schema out here";
                    return Err(field.as_ref().unwrap_or(entry).mistake(message).with_hint(hint));
                }
                (supplied.clone(), Some(Analysed::of(&written)))
            }
            (None, None) => {
                let hint = "if a program supplies it, give the command the program's contract in place of this \
                            file, as in `app.contracts:ticket` or `./contracts.js#ticket`";
                let mistake = entry.mistake("needs `def` or `schema`");
                return Err(if self.schemas.is_empty() { mistake.with_hint(hint) } else { mistake });
            }
        };
        Ok((limited(schema), analysed))
    }

    fn written_schema(&self, entry: &Field) -> Read<Option<Schema>> {
        let schema = match (entry.get("def"), entry.get("schema")) {
            (None, None) => return Ok(None),
            (Some(_), None) => {
                let parts = ["def", "scope", "description"].into_iter();
                let file = Value::Object(
                    parts.filter_map(|key| Some((key, entry.value.get(key)?.clone()))).collect(),
                );
                document::schema(&file, None, &self.import).map_err(|error| error.inside(&entry.path))?
            }
            (None, Some(field)) => match (field.value.as_str(), entry.get("scope")) {
                (_, Some(scope)) => return Err(scope.mistake("`scope` goes with `def`")),
                (Some(relative), None) => self.schema_file(relative).map_err(|why| field.mistake(why))?,
                (None, None) => {
                    document::schema(field.value, None, &self.import_from(self.folder.as_deref()))
                        .map_err(|error| error.inside(&field.path))?
                }
            },
            (Some(_), Some(second)) => return Err(second.mistake("this version has a schema already")),
        };
        Ok(Some(schema))
    }

    fn schema_file(&self, relative: &str) -> Result<Schema, String> {
        let no_folder =
            || format!("cannot read {relative}: the contract is not from a file, and has no folder");
        let path = self.folder.as_ref().ok_or_else(no_folder)?.join(relative);
        let built = document_in(&path, self.environment.schema_file(&path)).and_then(|document| {
            let schema = document.schema(None, &self.import_from(path.parent()));
            schema.map_err(|error| ContractError::new(vec![error]).located(&document))
        });
        built.map_err(|error| format!("{relative}: {error}"))
    }

    /// The import whose relative references count from `folder`.
    fn import_from(&self, folder: Option<&Path>) -> Import {
        let Some(folder) = folder.map(Path::to_owned) else { return self.import.clone() };
        let environment = Arc::clone(&self.environment);
        self.import.clone().files(move |relative| {
            let path = folder.join(relative);
            let document = document_in(&path, environment.schema_file(&path));
            document.map(Document::into_value).map_err(|error| error.to_string())
        })
    }
}

fn expression(field: &Field, used_in: ExpressionUse) -> Read<Expression> {
    let source = field.value.as_str().ok_or_else(|| field.must_be("a CEL expression in a string"))?;
    Expression::compile(source, used_in).map_err(|fault| match fault.span {
        Some(span) => field.mistake(fault.message).with_span(span),
        None => field.mistake(fault.message),
    })
}

fn read_text(bytes: &[u8], syntax: Syntax) -> Result<Document, ContractError> {
    Document::read(bytes, syntax).map_err(|error| ContractError::unreadable(error.message, Some(error.line)))
}

/// The document in the file at `path`, whose content has been asked for.
fn document_in(path: &Path, content: io::Result<Vec<u8>>) -> Result<Document, ContractError> {
    let bytes =
        content.map_err(|error| ContractError::unreadable(format!("cannot be read: {error}"), None))?;
    read_text(&bytes, Syntax::of_file(path))
}
