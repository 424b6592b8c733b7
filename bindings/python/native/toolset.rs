//! Toolsets, and the replies that they read.

use std::collections::HashMap;

use callpact::reply::{self, Offer, ReadOptions};
use callpact::{Mark, Outcome, Value, object};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::callback::{released, released_for};
use crate::fault::{bad_schema, misuse};
use crate::outcome::{refused, unread};
use crate::output::report;
use crate::schema::Schema;
use crate::{input, options};

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Toolset {
    tools: reply::Toolset,
    /// By each tool's own name.
    schemas: HashMap<String, Py<Schema>>,
}

impl Toolset {
    fn aimed(
        py: Python<'_>,
        tools: reply::Toolset,
        schemas: HashMap<String, Py<Schema>>,
        target: Option<&str>,
    ) -> PyResult<Self> {
        let target = target.map(|it| options::named("target", it)).transpose()?;
        Ok(Self {
            tools: released(py, || target.into_iter().fold(tools, reply::Toolset::for_target))?,
            schemas,
        })
    }

    /// The result of a call of the tool whose own name is `name`, if there is one.
    fn conclude<'py>(
        &self,
        py: Python<'py>,
        name: Option<&str>,
        outcome: &Outcome<'_>,
    ) -> PyResult<Bound<'py, PyAny>> {
        match (name.and_then(|name| self.schemas.get(name)), outcome) {
            (Some(schema), _) => schema.get().conclude(py, outcome, true),
            (None, Err(refusal)) => refused(py, refusal, None),
            (None, Ok(_)) => Err(misuse("a call of no tool was accepted")),
        }
    }
}

fn read_options(
    text_calls: bool,
    choice: Option<usize>,
    options: &Bound<'_, PyDict>,
) -> PyResult<ReadOptions> {
    Ok(ReadOptions { parse: options::parse(Some(options))?, text_calls, choice })
}

#[pymethods]
impl Toolset {
    /// Each of `tools` is a name, a description, a schema and whether it is destructive.
    #[new]
    fn new(
        py: Python<'_>,
        tools: Vec<(String, Option<String>, Py<Schema>, bool)>,
        target: Option<&str>,
    ) -> PyResult<Self> {
        let offers = tools.iter().map(|(name, description, schema, destructive)| Offer {
            description: description.clone(),
            mark: if *destructive { Mark::Destructive } else { Mark::Unmarked },
            ..Offer::new(name, schema.get().core.clone())
        });
        let toolset = reply::Toolset::new(offers).map_err(bad_schema)?;
        Self::aimed(
            py,
            toolset,
            tools.into_iter().map(|(name, _, schema, _)| (name, schema)).collect(),
            target,
        )
    }

    #[staticmethod]
    fn from_list(list: &Bound<'_, PyAny>, target: Option<&str>) -> PyResult<Self> {
        let (py, list) = (list.py(), input::document(list, None)?);
        let tools = released(py, || reply::Toolset::from_json(&list))?;
        let tools = tools.map_err(bad_schema)?;
        let schemas =
            tools.offers().map(|it| Ok((it.name.clone(), Py::new(py, Schema::from(it.schema.clone()))?)));
        let schemas = schemas.collect::<PyResult<_>>()?;
        Self::aimed(py, tools, schemas, target)
    }

    fn names(&self) -> Vec<&str> {
        self.tools.offers().map(|offer| offer.name.as_str()).collect()
    }

    /// The own name of the tool that a model calls `name`.
    fn find(&self, name: &str) -> Option<&str> {
        self.tools.find(name).map(|offer| offer.name.as_str())
    }

    fn wire<'py>(&self, py: Python<'py>, api: Option<&str>) -> PyResult<Bound<'py, PyAny>> {
        let wire = self.tools.wire().ok_or_else(|| misuse("a toolset needs a `target` to be sent"))?;
        report(py, &wire.to_json(options::api(wire.target(), api)?))
    }

    fn parse<'py>(
        &self,
        name: &str,
        text: &Bound<'py, PyAny>,
        options: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, text, options) = (text.py(), input::text(text)?, options::parse(Some(options))?);
        self.conclude(
            py,
            self.find(name),
            &released_for(py, &text, || self.tools.parse(name, &*text, &options))?,
        )
    }

    fn parse_value<'py>(
        &self,
        name: &str,
        value: &Bound<'py, PyAny>,
        options: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, options, offer) = (value.py(), options::parse(Some(options))?, self.tools.find(name));
        match input::value(value, offer.map_or(self.tools.limits(), |it| it.schema.limits())) {
            Ok(copy) => {
                let outcome = released(py, || self.tools.parse_value(name, copy, &options))?;
                self.conclude(py, self.find(name), &input::as_written(value, outcome))
            }
            Err(error) => unread(py, *error, offer.map(|it| &it.schema)),
        }
    }

    fn read(
        &self,
        response: &Bound<'_, PyAny>,
        text_calls: bool,
        choice: Option<usize>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Reply> {
        let (py, text, options) =
            (response.py(), input::text(response)?, read_options(text_calls, choice, options)?);
        released_for(py, &text, || Reply(self.tools.read_with(&*text, &options)))
    }

    fn stream(
        &self,
        text_calls: bool,
        choice: Option<usize>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<ReplyStream> {
        Ok(ReplyStream(Some(self.tools.stream_with(&read_options(text_calls, choice, options)?))))
    }
}

/// A call's id, name, namespace, raw arguments and result.
type CallParts<'a, 'py> = (Option<&'a str>, &'a str, Option<&'a str>, &'a str, Bound<'py, PyAny>);

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Reply(reply::Reply);

#[pymethods]
impl Reply {
    fn about<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let about = object! {
            "api" => self.0.api().map(|api| api.as_str()),
            "stop" => self.0.stop(),
            "text" => self.0.text(),
            "calls_left_in_text" => self.0.calls_left_in_text(),
        };
        report(py, &about)
    }

    fn refusal<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.refusal().map(|refusal| refused(py, refusal, None)).transpose()
    }

    /// Nothing if the reply is refused and has no call to carry that. `decoded` has the texts that Python wrote
    /// for a response that came as objects.
    fn calls<'py>(
        &self,
        py: Python<'py>,
        tools: &Toolset,
        decoded: Vec<String>,
    ) -> PyResult<Option<Vec<CallParts<'_, 'py>>>> {
        let Ok(calls) = self.0.calls() else { return Ok(None) };
        let parts = calls.iter().map(|call| {
            let outcome = input::as_decoded(&decoded, call.outcome().cloned());
            let result = tools.conclude(py, Some(call.name()), &outcome)?;
            Ok((call.id(), call.name(), call.namespace(), call.raw(), result))
        });
        parts.collect::<PyResult<_>>().map(Some)
    }

    fn error_result<'py>(&self, py: Python<'py>, index: usize, message: &str) -> PyResult<Bound<'py, PyAny>> {
        let call = self.0.calls().ok().and_then(|calls| calls.get(index));
        report(py, &call.ok_or_else(|| misuse("no such call"))?.error_result_with(message))
    }
}

/// Empty once it has been finished.
#[pyclass(module = "callpact._native")]
pub(crate) struct ReplyStream(Option<reply::ReplyStream>);

fn finished() -> PyErr {
    misuse("the stream has been finished")
}

impl ReplyStream {
    fn open(&mut self) -> PyResult<&mut reply::ReplyStream> {
        self.0.as_mut().ok_or_else(finished)
    }
}

#[pymethods]
impl ReplyStream {
    fn push_event(&mut self, event: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, stream, event) = (event.py(), self.open()?, input::text(event)?);
        released_for(py, &event, || stream.push_event(&*event))
    }

    fn push_sse(&mut self, chunk: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, stream, chunk) = (chunk.py(), self.open()?, input::text(chunk)?);
        released_for(py, &chunk, || stream.push_sse(&*chunk))
    }

    fn text(&mut self) -> PyResult<String> {
        Ok(self.open()?.text().into())
    }

    fn partial_calls<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &self.open()?.partial_calls().map(|call| call.to_json()).collect::<Value>())
    }

    fn partial_answer<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &self.open()?.partial_answer().map(|partial| partial.to_json()).into())
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<Reply> {
        let stream = self.0.take().ok_or_else(finished)?;
        released(py, || Reply(stream.finish()))
    }
}
