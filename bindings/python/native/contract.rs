//! Contracts, whose functions and schemas may be Python.

use std::collections::BTreeMap;
use std::path::PathBuf;

use callpact::document::{Document, Syntax};
use callpact::{Accepted, Value, object};
use callpact_contract::contract::{self, Failure, Loader, Version};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict};

use crate::fault::{mistake, misuse};
use crate::host::{Role, attempt, callback, released, returned};
use crate::outcome::{refused_as, unread};
use crate::output::{exact, report};
use crate::schema::Schema;
use crate::{input, options};

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Contract {
    pub(crate) core: contract::Contract,
    /// The schema of every version, with its model if it has one.
    schemas: BTreeMap<u32, Py<Schema>>,
    /// What `core` was read with, and from.
    loader: Loader,
    document: Value,
}

impl Contract {
    /// The same contract, except that each version refuses a number that Python cannot hold.
    pub(crate) fn within_python(&self, py: Python<'_>) -> PyResult<contract::Contract> {
        // A judge is given the value, which fails for such a number. It need do nothing.
        let judge = callback(py.get_type::<PyBool>().as_any(), Role::Judge);
        let (mut loader, mut document) = (self.loader.clone(), self.document.clone());
        for version in self.core.versions() {
            loader = loader.schema(version.number(), version.schema().with_step(judge.clone()));
        }
        let versions =
            document.at_mut(&callpact::Path::root().join("versions")).and_then(Value::as_object_mut);
        for entry in
            versions.into_iter().flat_map(|it| it.iter_mut()).filter_map(|(_, it)| it.as_object_mut())
        {
            ["def", "scope", "description", "schema"].iter().for_each(|key| _ = entry.remove(key));
        }
        released(py, || loader.value(&document))?.map_err(misuse)
    }

    fn schema_of(&self, version: u32) -> PyResult<&Py<Schema>> {
        self.schemas.get(&version).ok_or_else(|| misuse(format!("the contract has no version {version}")))
    }

    /// The result for a value in `version`.
    pub(crate) fn conclude<'py>(
        &self,
        py: Python<'py>,
        version: u32,
        outcome: Result<Accepted<'_>, Failure>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let failure = match outcome {
            Ok(accepted) => return self.schema_of(version)?.get().conclude(py, &Ok(accepted)),
            Err(failure) => failure,
        };
        let mut json = failure.to_json();
        json.as_object_mut().into_iter().for_each(|it| _ = it.insert("feedback", failure.feedback().into()));
        let schema = self.schemas.get(&failure.version.unwrap_or(version));
        refused_as(py, &json, &failure.errors, schema.map(|it| &it.get().core))
    }
}

#[pymethods]
impl Contract {
    /// `source` is a file, or the value of one.
    #[new]
    fn new(
        source: &Bound<'_, PyAny>,
        is_file: bool,
        mut schemas: BTreeMap<u32, Py<Schema>>,
        functions: BTreeMap<String, Py<PyAny>>,
    ) -> PyResult<Self> {
        let py = source.py();
        let mut loader = Loader::new();
        for (&version, schema) in &schemas {
            loader = loader.schema(version, schema.get().judging(py)?);
        }
        for (name, function) in functions {
            let call =
                move |value: &Value| attempt(|py| returned(&function.bind(py).call1((exact(py, value)?,))?));
            loader = loader.function(&name, call);
        }
        let mistaken = |error: contract::ContractError| mistake(&error, &error.mistakes[0].error.path);
        let (core, document) = if is_file {
            let path: PathBuf = source.extract()?;
            let core = released(py, || loader.open(&path))?.map_err(mistaken)?;
            let document = Document::read(&std::fs::read(&path)?, Syntax::of_file(&path));
            (core, document.map_err(|error| misuse(error.message))?.value().clone())
        } else {
            let value = input::document(source, None)?;
            (released(py, || loader.value(&value))?.map_err(mistaken)?, value)
        };
        if let Some(stray) = schemas.keys().find(|&&number| core.version(number).is_none()) {
            return Err(misuse(format!("`schemas` has a version {stray}, which the contract does not")));
        }
        for version in core.versions() {
            let written = Py::new(py, Schema::from(version.schema().clone()))?;
            schemas.entry(version.number()).or_insert(written);
        }
        Ok(Self { core, schemas, loader, document })
    }

    fn about<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let about = object! {
            "name" => self.core.name(),
            "write" => self.core.write(),
            "newest" => self.core.newest(),
            "versions" => self.core.versions().iter().map(Version::number).collect::<Value>(),
        };
        report(py, &about)
    }

    fn schema(&self, py: Python<'_>, version: u32) -> PyResult<Py<Schema>> {
        Ok(self.schema_of(version)?.clone_ref(py))
    }

    fn parse<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        from: Option<u32>,
        to: u32,
        options: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, text, options) = (text.py(), input::text(text)?, options::parse(Some(options))?);
        let reading = released(py, || self.core.parse(&*text, from, to, &options))?;
        self.conclude(py, to, reading.map(|it| Accepted::new(it.value, it.repairs)))
    }

    /// Migrates to the version `to`, or without one gives the decisions.
    fn carry<'py>(
        &self,
        value: &Bound<'py, PyAny>,
        from: Option<u32>,
        to: Option<u32>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, newest) = (value.py(), self.core.newest());
        let schema = &self.schema_of(newest)?.get().core;
        let value = match input::value(value, schema.limits()) {
            Ok(value) => value,
            Err(error) => return unread(py, *error, Some(schema)),
        };
        let carried = released(py, || match to {
            Some(to) => self.core.migrate(value, from, to),
            None => self.core.judge(value, from).map(|it| Value::Object(it.decisions)),
        })?;
        match (to, carried.map(|value| Accepted::new(value, Vec::new()))) {
            (None, Ok(decisions)) => {
                crate::outcome::accepted(exact(py, decisions.value())?, &decisions, schema)
            }
            (_, outcome) => self.conclude(py, to.unwrap_or(newest), outcome),
        }
    }
}
