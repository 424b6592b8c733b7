//! A schema in a provider's form, and text that arrives in pieces.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::callback::{released, released_for};
use crate::fault::raise;
use crate::outcome::raised;
use crate::output::report;
use crate::partial::LastPartial;
use crate::schema::Schema;
use crate::{input, options};

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Wire {
    wire: callpact::wire::Wire,
    schema: Py<Schema>,
}

#[pymethods]
impl Wire {
    #[new]
    fn new(py: Python<'_>, schema: Py<Schema>, target: &str) -> PyResult<Self> {
        let target = options::named("target", target)?;
        Ok(Self { wire: released(py, || schema.get().core.wire(target))?, schema })
    }

    fn original(&self, py: Python<'_>) -> Py<Schema> {
        self.schema.clone_ref(py)
    }

    fn form<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &self.wire.to_json())
    }

    fn output_format<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        api: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let options = options::of(callpact::object! { "api" => api });
        report(py, &callpact_host::wire::output_format(&self.wire, name, &options).map_err(raise)?)
    }

    fn encode<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, value) = (value.py(), input::argument(value)?);
        let encoded = released(py, || self.wire.encode(&value))?;
        report(py, &encoded.map_err(|refusal| raised(py, &refusal, Some(self.wire.original())))?)
    }

    fn parse<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        options: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if text.is_none() {
            return self.schema.get().conclude(text.py(), &Err(callpact_host::faults::no_content()), false);
        }
        let (py, text, options) = (text.py(), input::text(text)?, options::parse(Some(options))?);
        self.schema.get().conclude(
            py,
            &released_for(py, &text, || self.wire.parse(&*text, &options))?,
            options.is_tool_call(),
        )
    }

    fn parse_value<'py>(
        &self,
        value: &Bound<'py, PyAny>,
        options: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let options = options::parse(Some(options))?;
        self.schema
            .get()
            .conclude_value(value, options.is_tool_call(), |value| self.wire.parse_value(value, &options))
    }

    fn stream(&self, py: Python<'_>) -> TextStream {
        TextStream {
            stream: self.wire.stream(),
            schema: self.schema.clone_ref(py),
            last: LastPartial::default(),
        }
    }
}

#[pyclass(module = "callpact._native")]
pub(crate) struct TextStream {
    stream: callpact::reply::TextStream,
    schema: Py<Schema>,
    last: LastPartial,
}

#[pymethods]
impl TextStream {
    #[new]
    fn new(schema: Py<Schema>) -> Self {
        Self { stream: schema.get().core.stream(), schema, last: LastPartial::default() }
    }

    fn push(&mut self, chunk: &Bound<'_, PyAny>) -> PyResult<()> {
        input::text(chunk).map(|chunk| self.stream.push(&*chunk))
    }

    fn partial<'py>(&mut self, py: Python<'py>, has_ended: bool) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.last.after(py, self.stream.take_partial_changes(has_ended))
    }

    fn finish<'py>(&self, options: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyAny>> {
        let (py, options) = (options.py(), options::parse(Some(options))?);
        self.schema.get().conclude(
            py,
            &released(py, || self.stream.finish(&options))?,
            options.is_tool_call(),
        )
    }
}
