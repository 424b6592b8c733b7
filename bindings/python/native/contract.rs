//! Contracts, whose functions and schemas may be Python.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use callpact::guard::Terms;
use callpact::json::utf8;
use callpact::{Accepted, ParseOptions, Refusal, Value};
use callpact_contract::contract::{self, Failure, Loader};
use callpact_host::Language;
use callpact_host::contract::{self as operations, Route};
use callpact_host::faults::no_content;
use callpact_host::stored::{OwnSchemas, unstamped};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::callback::{call_with, released, released_for};
use crate::fault::{misuse, raise};
use crate::outcome::{accepted, refused_as, unread};
use crate::output::{from_text, report};
use crate::schema::Schema;
use crate::{input, options};

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Contract {
    pub(crate) core: contract::Contract,
    /// The schema of every version, with its model if it has one.
    schemas: BTreeMap<u32, Py<Schema>>,
    /// The filled schema of each version for which `parse` has nothing to add to that schema and the model.
    single_stage: BTreeMap<u32, callpact::Schema>,
    /// By the version that was written when they were made.
    terms: Mutex<BTreeMap<u32, Terms>>,
}

impl Contract {
    /// The same value each time, since an exchange knows the tools that it has encoded by their terms' address.
    pub(crate) fn terms(&self) -> Terms {
        let mut made = self.terms.lock().unwrap_or_else(PoisonError::into_inner);
        made.entry(self.core.write()).or_insert_with(|| self.core.clone().into()).clone()
    }

    pub(crate) fn schema_of(&self, version: u32) -> PyResult<&Py<Schema>> {
        Ok(&self.schemas[&operations::version(&self.core, version).map_err(raise)?.number()])
    }

    /// Refuses a value of the newest version that Python cannot hold, or that would not fit once it does.
    pub(crate) fn check_numbers(&self, value: &Value, max_digits: usize) -> Result<(), Refusal> {
        callpact_host::python::check_numbers(value, max_digits)?;
        match self.schemas.get(&self.core.newest()) {
            Some(schema) if schema.get().reads_text => Ok(()),
            _ => operations::check_as_doubles(&self.core, self.core.newest(), value),
        }
    }

    /// The `Accepted` of clean text that stays in its version. For any other text the whole route must tell.
    ///
    /// That route has the model check the value three times: as it is parsed, as it is stored, and for its instance.
    fn clean_result<'py>(
        &self,
        py: Python<'py>,
        route: Route<'_>,
        text: &[u8],
        options: &ParseOptions,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(filled) = self.single_stage.get(&route.to).filter(|_| route.from == Some(route.to)) else {
            return Ok(None);
        };
        let destructive = options.destructive || self.core.destructive();
        let options = ParseOptions { destructive, ..options.clone() };
        let Some(clean) = released_for(py, text, || filled.clean_pass(utf8(text).ok()?, &options))? else {
            return Ok(None);
        };
        let schema = self.schema_of(route.to)?.get();
        schema.instance(py, &clean)?.ok().map(|value| accepted(value, &clean, &schema.core)).transpose()
    }

    /// The result for a value in `version`.
    pub(crate) fn conclude<'py>(
        &self,
        py: Python<'py>,
        version: u32,
        outcome: Result<Accepted<'_>, Failure>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let failure = match outcome {
            Ok(mut accepted) => {
                let schema = self.schema_of(version)?.get();
                // A class has no field for the version key, unless it declares one.
                let key = self.core.version_key().filter(|_| schema.finish.is_some());
                if let Cow::Owned(value) = unstamped(&schema.core, key, accepted.value()) {
                    accepted = Accepted::new(value, accepted.repairs().to_vec());
                }
                let json = self.core.has_sensitive().then(|| accepted.to_json());
                return self.concealed(
                    schema.conclude(py, &Ok(accepted), false)?,
                    Some(version),
                    json.as_ref(),
                );
            }
            Err(failure) => failure,
        };
        let json = operations::route_failure_json(&failure, Language::Python);
        let schema = self.schemas.get(&failure.version.unwrap_or(version));
        let result = refused_as(py, &json, &failure.errors, schema.map(|it| &it.get().core))?;
        self.concealed(result, failure.version, Some(&json).filter(|_| self.core.has_sensitive()))
    }

    fn concealed<'py>(
        &self,
        result: Bound<'py, PyAny>,
        version: Option<u32>,
        json: Option<&Value>,
    ) -> PyResult<Bound<'py, PyAny>> {
        match json {
            Some(json) => crate::outcome::conceal(result, self.core.masks(), version, json),
            None => Ok(result),
        }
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
        let (mut loader, own) = (Loader::new(), OwnSchemas::default());
        let mut single_stage = BTreeMap::new();
        for (&version, schema) in &schemas {
            let (checked, filled) = schema.get().as_version(py, &own)?;
            single_stage.extend(filled.map(|filled| (version, filled)));
            loader = loader.schema(version, checked);
            if let Some(described) = schema.get().described(py)? {
                loader = loader.described(version, described);
            }
        }
        for (name, function) in functions {
            loader = loader.function(&name, move |value: &Value| call_with(&function, value));
        }
        let core = if is_file {
            let path: PathBuf = source.extract()?;
            released(py, || loader.open(&path))?
        } else {
            let value = input::document(source, None)?;
            released(py, || loader.value(&value))?
        };
        let core = core.map_err(|error| raise(error.into()))?;
        own.finish(&core).map_err(raise)?;
        if let Some(stray) = schemas.keys().find(|&&number| core.version(number).is_none()) {
            return Err(misuse(format!("`schemas` has a version {stray}, which the contract does not")));
        }
        for version in core.versions() {
            let written = Py::new(py, Schema::from(version.schema().clone()))?;
            schemas.entry(version.number()).or_insert(written);
        }
        if core.version_key().is_some() || core.has_sensitive() || core.invariants().next().is_some() {
            single_stage.clear();
        }
        for version in core.versions() {
            if let Some(filled) = single_stage.get_mut(&version.number()) {
                *filled = filled.clone().with_limits(version.schema().limits());
            }
        }
        Ok(Self { core, schemas, single_stage, terms: Mutex::default() })
    }

    fn about<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &operations::summary(&self.core))
    }

    fn write(&self) -> u32 {
        self.core.write()
    }

    fn set_write(&self, version: u32) -> PyResult<()> {
        operations::set_write(&self.core, version).map_err(raise)
    }

    /// It keeps the GIL, so that no thread can fork the process while the contract's lock is held.
    fn refresh<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &operations::refresh(&self.core))
    }

    fn schema(&self, py: Python<'_>, version: u32) -> PyResult<Py<Schema>> {
        Ok(self.schema_of(version)?.clone_ref(py))
    }

    fn parse<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        options: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = text.py();
        let (route, target, options) = if options.is_empty() {
            let route = Route::read(&self.core, &options::given(None)?).map_err(raise)?;
            (route, None, ParseOptions::default())
        } else {
            options::read(Some(options), |it| Ok((Route::read(&self.core, it)?, it.target()?, it.parse()?)))?
        };
        if text.is_none() {
            return self.conclude(py, route.to, Err(Failure::invalid(route.from, no_content())));
        }
        let text = input::text(text)?;
        if target.is_none()
            && let Some(result) = self.clean_result(py, route, &text, &options)?
        {
            return Ok(result);
        }
        let reading = released(py, || route.parse(&text, target, &options))?;
        self.conclude(py, route.to, reading.map(|it| Accepted::new(it.value, it.repairs)))
    }

    /// Migrates a stored value, or with `decides` gives its decisions.
    fn run_stored<'py>(
        &self,
        value: &Bound<'py, PyAny>,
        decides: bool,
        options: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, route) = (value.py(), options::read(Some(options), |it| Route::read(&self.core, it))?);
        let schema = &self.schema_of(self.core.newest())?.get().core;
        let value = match input::value(value, schema.limits()) {
            Ok(value) => value,
            Err(error) => return unread(py, *error, Some(schema)),
        };
        let outcome = released(py, || match decides {
            true => route.judge(value).map(|it| Value::Object(it.decisions)),
            false => route.migrate(value),
        })?;
        match outcome.map(|value| Accepted::new(value, Vec::new())) {
            Ok(decisions) if decides => match from_text(py, &decisions.json(), None) {
                Ok(value) => accepted(value, &decisions, schema),
                Err(why) => unread(py, why.into_error()?, Some(schema)),
            },
            outcome => self.conclude(py, route.to, outcome),
        }
    }
}
