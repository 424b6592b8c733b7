//! A schema, with the way from its values to a model's instances.

use std::sync::{Arc, OnceLock};

use callpact::{Outcome, Refusal, Value, object};
use callpact_host::faults::no_content;
use callpact_host::rounding::rounding_matters;
use callpact_host::stored::OwnSchemas;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{PyTraverseError, PyVisit, intern};

use crate::callback::{check_stored, released, released_for};
use crate::direct::Direct;
use crate::fault::{bad_schema, raise};
use crate::interned::SchemaStrings;
use crate::outcome::{accepted, model_refusal, refused, unread, unrepaired, with_original};
use crate::output::CollectorPause;
use crate::tokens::FirstValue;
use crate::{input, options, output, token_text, tokens};

/// The base of `callpact.Schema`. Its methods are called with no Python frame between.
#[pyclass(frozen, subclass, generic, module = "callpact._native")]
pub(crate) struct Schema {
    pub(crate) core: callpact::Schema,
    /// Makes an instance of the user's model from a valid value, or raises `ModelError`.
    pub(crate) finish: Option<Py<PyAny>>,
    /// The `Model` that `finish` is of.
    #[pyo3(get, name = "_model")]
    model: Option<Py<PyAny>>,
    /// Whether `finish` takes the value's JSON too, for the digits of its numbers.
    pub(crate) reads_text: bool,
    /// The model's short way from text to an instance, if it has one.
    direct: Option<Py<Direct>>,
    /// `Model.validators`.
    validators: Vec<(Py<PyAny>, Py<PyAny>)>,
    /// Shared with the schemas that differ from this one only in their limits or their model.
    strings: Arc<OnceLock<SchemaStrings>>,
    rounding_matters: OnceLock<bool>,
}

impl From<callpact::Schema> for Schema {
    fn from(core: callpact::Schema) -> Self {
        Self {
            core,
            finish: None,
            model: None,
            reads_text: false,
            direct: None,
            validators: Vec::new(),
            strings: Arc::default(),
            rounding_matters: OnceLock::new(),
        }
    }
}

impl Schema {
    /// Whether none of the Pydantic classes that it was read from has been rebuilt since.
    #[inline]
    pub(crate) fn is_current(&self, py: Python<'_>) -> bool {
        self.validators.iter().all(|(namespace, validator)| {
            namespace
                .bind(py)
                .get_item(intern!(py, "__pydantic_validator__"))
                .is_ok_and(|it| it.is(validator))
        })
    }

    /// The Python value of `from`, unless it has none or the model's validators refuse it.
    #[inline]
    pub(crate) fn instance<'py>(
        &self,
        py: Python<'py>,
        from: &callpact::Accepted<'_>,
    ) -> PyResult<Result<Bound<'py, PyAny>, Refusal>> {
        self.instance_of(py, &from.json())
    }

    /// [`instance`](Self::instance) for the JSON of an output.
    fn instance_of<'py>(&self, py: Python<'py>, json: &str) -> PyResult<Result<Bound<'py, PyAny>, Refusal>> {
        // A model that reads the digits itself checks what it makes of them.
        let rounding_matters =
            *self.rounding_matters.get_or_init(|| !self.reads_text && rounding_matters(&self.core));
        let mut failure = None;
        if let Some(direct) = self.direct.as_ref().map(Py::get) {
            match direct.instance(py, json, rounding_matters) {
                Some(Ok(instance)) => return Ok(Ok(instance)),
                Some(Err(error)) => failure = Some((&direct.explain, error)),
                None => {}
            }
        }
        let strings = self.strings.get_or_init(|| SchemaStrings::of(py, self.core.graph()));
        let built = output::from_output(py, json, strings, rounding_matters.then_some(&self.core))?;
        let (Ok(value), Some(finish)) = (&built, &self.finish) else { return Ok(built) };
        let made = || {
            if let Some((explain, error)) = failure {
                explain.bind(py).call1((error.into_value(py), value))?;
            }
            finish.bind(py).call1((value, self.reads_text.then_some(json)))
        };
        match made() {
            Ok(instance) => Ok(Ok(instance)),
            Err(error) => model_refusal(py, error, self.core.limits().errors).map(Err),
        }
    }

    /// The `Accepted` or `Refused` for `outcome`. `is_call` says what the feedback of the model's own validators asks for.
    #[inline]
    pub(crate) fn conclude<'py>(
        &self,
        py: Python<'py>,
        outcome: &Outcome<'_>,
        is_call: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        // Making the result would set off the collection that building its value has put off.
        let is_plain = |from: &&callpact::Accepted<'_>| self.finish.is_none() && !from.has_repairs();
        let plain_text = outcome.as_ref().ok().filter(is_plain).and_then(callpact::Accepted::source);
        let mut pause = plain_text.and_then(|json| CollectorPause::for_text(py, json));
        match outcome {
            Ok(from) => match self.instance(py, from)? {
                Ok(value) => accepted(value, from, &self.core),
                Err(refusal) => {
                    drop(pause.take());
                    let refusal = if is_call { refusal.for_call() } else { refusal };
                    refused(py, &refusal, Some(&self.core))
                }
            },
            Err(refusal) => refused(py, refusal, Some(&self.core)),
        }
    }

    /// True only if `value` is plain data that satisfies the core's schema. False says nothing.
    #[inline]
    fn passes_in_place(&self, value: &Bound<'_, PyAny>) -> bool {
        tokens::read(value, self.core.limits(), |it| self.core.passes_value(FirstValue(it))) == Some(true)
    }

    /// The result for `value`, if that is plain data which `passes` as it stands. It is read in place.
    #[inline]
    fn conclude_in_place<'py>(
        &self,
        value: &Bound<'py, PyAny>,
        is_call: bool,
        passes: impl Send + FnOnce(FirstValue<'_>) -> bool,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, limits) = (value.py(), self.core.limits());
        if self.core.mask().is_some() {
            return Ok(None);
        }
        if self.finish.is_none() {
            let pause = CollectorPause::new(py);
            let copy = tokens::copy_if(value, limits, &pause, |tokens| passes(FirstValue(tokens)))?;
            return copy.map(unrepaired).transpose();
        }
        let text = tokens::read(value, limits, |tokens| {
            passes(FirstValue(tokens)).then(|| token_text::as_core(tokens))?
        });
        let Some(text) = text.flatten() else { return Ok(None) };
        match self.instance_of(py, &text)? {
            Ok(instance) => unrepaired(instance),
            Err(refusal) => {
                refused(py, &if is_call { refusal.for_call() } else { refusal }, Some(&self.core))
            }
        }
        .map(Some)
    }

    /// The result of an exact check of a copy of `value`.
    fn validate_copy<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        // In text the core fills defaults and finds errors with no tree.
        let (py, limits) = (value.py(), self.core.limits());
        let text = tokens::read(value, limits, token_text::as_core).flatten();
        if let Some(text) = text.filter(|text| text.len() <= limits.input_bytes) {
            return self.conclude(
                py,
                &released_for(py, text.as_bytes(), || self.core.validate(&text))?,
                false,
            );
        }
        self.conclude_value(value, false, |value| {
            self.core.validate_value(value).map(|output| callpact::Accepted::new(output, Vec::new()))
        })
    }

    /// [`conclude`](Self::conclude) for what `run` makes of a copy of `value`.
    pub(crate) fn conclude_value<'py>(
        &self,
        value: &Bound<'py, PyAny>,
        is_call: bool,
        run: impl Send + FnOnce(Value) -> Outcome<'static>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = value.py();
        match input::value(value, self.core.limits()) {
            Ok(copy) => self.conclude(py, &input::as_written(value, released(py, || run(copy))?), is_call),
            Err(error) => unread(py, *error, Some(&self.core)),
        }
    }

    /// Whether its model has checks that its JSON Schema does not say.
    pub(crate) fn has_validators(&self, py: Python<'_>) -> PyResult<bool> {
        let Some(model) = &self.model else { return Ok(false) };
        let compared: Py<Self> = model.call_method0(py, "compared")?.extract(py)?;
        Ok(callpact_host::stored::names_a_function(&compared.get().core))
    }

    /// What the gate can know of its model, if it has one.
    pub(crate) fn described(&self, py: Python<'_>) -> PyResult<Option<callpact::Schema>> {
        let Some(model) = &self.model else { return Ok(None) };
        let described: Py<Self> = model.call_method0(py, "described")?.extract(py)?;
        Ok(Some(described.get().core.clone()))
    }

    /// The schema with the model's defaults, and its validators as a step, for where values stay JSON.
    ///
    /// The second is the same without that step, if the model runs none of the program's validators.
    pub(crate) fn as_version(
        &self,
        py: Python<'_>,
        own: &OwnSchemas,
    ) -> PyResult<(callpact::Schema, Option<callpact::Schema>)> {
        let Some(model) = self.model.as_ref().map(|it| it.clone_ref(py)) else {
            return Ok((self.core.clone(), None));
        };
        let filled: Py<Self> = model.call_method0(py, "filled")?.extract(py)?;
        let filled = filled.get().core.clone().with_limits(self.core.limits());
        let compared: Py<Self> = model.call_method0(py, "compared")?.extract(py)?;
        let changes_nothing = model.getattr(py, "stored")?.is_none(py);
        let direct = self.direct.as_ref().filter(|_| changes_nothing).map(|it| it.clone_ref(py));
        let check = move |value: &Value| check_stored(&model, direct.as_ref().map(Py::get), value);
        let version = own.version(&filled, Some(compared.get().core.clone()), check);
        Ok((version, changes_nothing.then_some(filled)))
    }
}

#[pymethods]
impl Schema {
    #[new]
    #[pyo3(signature = (base, model, /, **limits))]
    fn new(
        py: Python<'_>,
        base: &Self,
        model: Option<Py<PyAny>>,
        limits: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let limits = options::read(limits, |it| it.limits(base.core.limits()))?;
        let model = model.or_else(|| base.model.as_ref().map(|it| it.clone_ref(py)));
        let finish = model.as_ref().map(|it| it.getattr(py, "build")).transpose()?;
        let reads_text =
            model.as_ref().map_or(Ok(false), |it| it.getattr(py, "reads_text")?.is_truthy(py))?;
        let direct =
            model.as_ref().map_or(Ok(None), |it| Ok::<_, PyErr>(it.getattr(py, "direct")?.extract(py)?))?;
        let validators =
            model.as_ref().map_or(Ok(Vec::new()), |it| it.getattr(py, "validators")?.extract(py))?;
        let strings = Arc::clone(&base.strings);
        Ok(Self {
            finish,
            model,
            reads_text,
            direct,
            validators,
            strings,
            ..base.core.clone().with_limits(limits).into()
        })
    }

    /// Reads a model's output: repairs what has one reading, and refuses the rest.
    // The keywords are spelt out because `**options` costs every call a tuple.
    #[pyo3(signature = (
        text, /, *, unknown = None, destructive = None, read_only = None, not_destructive = None,
        defaults = None, stop = None, normal_stops = None, tool = None,
    ))]
    #[allow(clippy::too_many_arguments)]
    pub(crate) fn parse<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        unknown: Option<&Bound<'py, PyAny>>,
        destructive: Option<&Bound<'py, PyAny>>,
        read_only: Option<&Bound<'py, PyAny>>,
        not_destructive: Option<&Bound<'py, PyAny>>,
        defaults: Option<&Bound<'py, PyAny>>,
        stop: Option<&Bound<'py, PyAny>>,
        normal_stops: Option<&Bound<'py, PyAny>>,
        tool: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let options = options::parse_spelt_out([
            ("unknown", unknown),
            ("destructive", destructive),
            ("read_only", read_only),
            ("not_destructive", not_destructive),
            ("defaults", defaults),
            ("stop", stop),
            ("normal_stops", normal_stops),
            ("tool", tool),
        ])?;
        if text.is_none() {
            return self.conclude(text.py(), &Err(no_content()), false);
        }
        let (py, text) = (text.py(), input::text(text)?);
        self.conclude(
            py,
            &released_for(py, &text, || self.core.parse_with(&*text, &options))?,
            options.is_tool_call(),
        )
    }

    /// `parse` for arguments that have been decoded already.
    #[pyo3(signature = (value, /, **options))]
    pub(crate) fn parse_value<'py>(
        &self,
        value: &Bound<'py, PyAny>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let options = options::parse(options)?;
        let is_call = options.is_tool_call();
        if let Some(result) =
            self.conclude_in_place(value, is_call, |it| self.core.fits_value(it, &options))?
        {
            return Ok(result);
        }
        self.conclude_value(value, is_call, |value| self.core.parse_value(value, &options))
    }

    /// Checks a value exactly, with no repair. The result holds the value itself if that is plain and unchanged.
    #[pyo3(signature = (value, /))]
    pub(crate) fn validate<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let mut passes = None;
        if self.finish.is_none() && self.core.mask().is_none() {
            passes = tokens::read_unconverted(value, self.core.limits(), |it| {
                self.core.passes_value(FirstValue(it))
            });
        }
        let copied = match passes {
            Some(true) => return unrepaired(value.clone()),
            Some(false) => None,
            None => self.conclude_in_place(value, false, |it| self.core.passes_value(it))?,
        };
        match copied {
            // With no model, only a value that has a tuple or a whole float is copied in place.
            Some(result) if self.finish.is_none() => Ok(result),
            Some(result) => with_original(result, value),
            // The result must not show whether the schema has been compiled yet.
            None => with_original(self.validate_copy(value)?, value),
        }
    }

    /// Checks JSON text exactly, with no repair.
    #[pyo3(signature = (text, /))]
    pub(crate) fn validate_json<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, text) = (text.py(), input::text(text)?);
        self.conclude(py, &released_for(py, &text, || self.core.validate(&*text))?, false)
    }

    /// The schema as JSON Schema: what it accepts, or with `output` what it gives.
    #[pyo3(signature = (*, draft = None, output = false))]
    fn json_schema<'py>(
        &self,
        py: Python<'py>,
        draft: Option<&str>,
        output: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let options = options::of(object! { "draft" => draft, "io" => output.then_some("output") });
        let export = options.export().map_err(raise)?;
        output::report(py, &released(py, || self.core.to_json_schema(&export))?.map_err(bad_schema)?)
    }

    /// What follows "must be".
    fn _describe(&self) -> String {
        callpact::check::describe(self.core.graph(), self.core.graph().root())
    }

    /// Whether a value is valid. It logs nothing, and does not ask the model's validators.
    fn _allows(&self, value: &Bound<'_, PyAny>) -> bool {
        self.passes_in_place(value)
            || input::value(value, input::widest())
                .is_ok_and(|value| self.core.clone().with_limits(input::widest()).allows(&value))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.model)?;
        visit.call(&self.direct)?;
        for (namespace, validator) in &self.validators {
            visit.call(namespace)?;
            visit.call(validator)?;
        }
        visit.call(&self.finish)
    }
}
