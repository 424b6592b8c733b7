//! Toolsets, and their streams.

use callpact::guard::{Judged, Sent};
use callpact::reply;
use callpact::{ParseOptions, Value, object};
use callpact_host::Options;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::callback::{LONG_TEXT, forgiving, recorded, released_for};
use crate::fault::{misuse, raise};
use crate::guard::{Entry, Guard, Setup, shown};
use crate::output::report;
use crate::partial::LastPartial;
use crate::reply::Reply;
use crate::{input, options};

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Toolset(pub(crate) Guard);

impl Toolset {
    /// Judges arguments that Python has decoded already. Without a `name` they are the answer.
    fn judge_value<'py>(
        &self,
        name: Option<&str>,
        value: &Bound<'py, PyAny>,
        options: &ParseOptions,
        model: Option<&str>,
    ) -> PyResult<(Judged<'static>, Bound<'py, PyAny>)> {
        let (py, tools) = (value.py(), &self.0.tools);
        let tool = name.map_or(tools.offered_answer(), |name| tools.tool(name));
        let limits = tool.map_or(tools.limits(), |tool| tool.schema().limits());
        let sent_as = |value| match name {
            Some(name) => Sent::value(name, value),
            None => Sent::answer_value(value),
        };
        let sent = match input::value(value, limits) {
            Ok(copy) => sent_as(copy),
            Err(error) => sent_as(Value::Null).refused((*error).into()),
        };
        self.0.judge(py, sent.by_model(model), options, true, |outcome| input::as_written(value, outcome))
    }
}

#[pymethods]
impl Toolset {
    #[new]
    fn new(py: Python<'_>, entries: Vec<Entry<'_>>, setup: Setup<'_>) -> PyResult<Self> {
        Guard::new(py, &entries, setup).map(Self)
    }

    #[staticmethod]
    fn from_list(list: &Bound<'_, PyAny>, setup: Setup<'_>) -> PyResult<Self> {
        Guard::from_list(list, setup).map(Self)
    }

    fn names(&self) -> Vec<&str> {
        self.0.tools.tools().map(|tool| tool.name()).collect()
    }

    /// The own name of the tool that a model calls `name`.
    fn find(&self, name: &str) -> Option<&str> {
        self.0.tools.tool(name).map(|tool| tool.name())
    }

    fn warnings(&self) -> Vec<String> {
        self.0.tools.warnings().collect()
    }

    fn wire<'py>(&self, py: Python<'py>, api: Option<&str>) -> PyResult<Bound<'py, PyAny>> {
        let options = options::of(object! { "api" => api });
        report(py, &callpact_host::wire::tools(&self.0.tools, &options).map_err(raise)?)
    }

    fn shown<'py>(&self, py: Python<'py>, name: Option<&str>) -> PyResult<Bound<'py, PyAny>> {
        let tool = name.map_or(self.0.tools.offered_answer(), |name| self.0.tools.tool(name));
        shown(py, tool.ok_or_else(|| misuse("no such tool"))?)
    }

    fn parse<'py>(
        &self,
        name: &str,
        text: &Bound<'py, PyAny>,
        options: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, text, options) = (text.py(), input::text(text)?, options::parse(Some(options))?);
        if let Some(result) = self.0.clean_result(py, name, &text, &options)? {
            return Ok(result);
        }
        Ok(self.0.judge(py, Sent::text(name, &*text), &options, text.len() >= LONG_TEXT, |it| it)?.1)
    }

    fn parse_value<'py>(
        &self,
        name: &str,
        value: &Bound<'py, PyAny>,
        options: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Ok(self.judge_value(Some(name), value, &options::parse(Some(options))?, None)?.1)
    }

    /// For a framework: the result, whether the arguments can pass as they came, and the repaired
    /// arguments in the form that the model was shown.
    fn judge<'py>(
        &self,
        name: Option<&str>,
        arguments: &Bound<'py, PyAny>,
        stop: Option<String>,
        model: Option<&str>,
    ) -> PyResult<(Bound<'py, PyAny>, bool, Option<String>)> {
        let (py, options) = (arguments.py(), ParseOptions { stop, ..ParseOptions::default() });
        let text = arguments.is_instance_of::<PyString>().then(|| input::text(arguments)).transpose()?;
        let (call, result) = match &text {
            Some(text) => {
                let sent = name.map_or(Sent::answer(&**text), |name| Sent::text(name, &**text));
                self.0.judge(py, sent.by_model(model), &options, text.len() >= LONG_TEXT, |it| it)?
            }
            None => self.judge_value(name, arguments, &options, model)?,
        };
        Ok((result, call.is_unchanged(), call.repaired_as_shown().map(|it| it.to_string())))
    }

    /// What an MCP server answers to a refused call, and whether that is a JSON-RPC error.
    #[staticmethod]
    fn mcp_refusal<'py>(
        py: Python<'py>,
        feedback: &str,
        asked_for_task: bool,
    ) -> PyResult<(Bound<'py, PyAny>, bool)> {
        let answer = Judged::mcp_refusal(feedback, asked_for_task);
        Ok((report(py, answer.as_ref().unwrap_or_else(|error| error))?, answer.is_err()))
    }

    /// `is_decoded` says that Python wrote the text, for a response that came as objects.
    fn read(
        this: Py<Self>,
        response: &Bound<'_, PyAny>,
        is_decoded: bool,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Reply> {
        let (py, text) = (response.py(), input::text(response)?);
        let (tools, options) = (&this.get().0.tools, options::reply(options)?);
        let examine = || tools.examine_reply(&*text, &options);
        let reply = if text.len() < LONG_TEXT { forgiving(py, examine())? } else { recorded(py, examine)? };
        Reply::new(py, this, reply, is_decoded.then_some(&*text).as_slice())
    }

    fn stream(&self, options: &Bound<'_, PyDict>) -> PyResult<ReplyStream> {
        let stream = self.0.tools.stream_with(&options::read(Some(options), Options::reply)?);
        Ok(ReplyStream { stream: Some(stream), ..ReplyStream::default() })
    }
}

#[pyclass(module = "callpact._native")]
#[derive(Default)]
pub(crate) struct ReplyStream {
    /// Empty once it has been finished.
    stream: Option<reply::ReplyStream>,
    last_answer: LastPartial,
    /// The arguments of each call.
    last_calls: Vec<LastPartial>,
}

/// A call's position, id, name and arguments so far.
type ChangedCall<'py> = (usize, Option<String>, String, Option<Bound<'py, PyAny>>);

fn finished() -> PyErr {
    misuse("the stream has been finished")
}

impl ReplyStream {
    fn open(&mut self) -> PyResult<&mut reply::ReplyStream> {
        self.stream.as_mut().ok_or_else(finished)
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

    /// The text that is new since this was last called, and whether that is all of it.
    fn new_text(&mut self) -> PyResult<(String, bool)> {
        let (text, is_all) = self.open()?.take_new_text();
        Ok((text.into(), is_all))
    }

    /// How many calls have started, and those that have changed since this was last called.
    fn changed_calls<'py>(&mut self, py: Python<'py>) -> PyResult<(usize, Vec<ChangedCall<'py>>)> {
        let (count, calls) = self.stream.as_mut().ok_or_else(finished)?.take_call_changes();
        self.last_calls.resize_with(count, LastPartial::default);
        let mut changed = Vec::new();
        for call in calls {
            let arguments = self.last_calls[call.position].after(py, call.changes)?;
            changed.push((call.position, call.id.map(String::from), call.name.into(), arguments));
        }
        Ok((count, changed))
    }

    fn partial_answer<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let changes = self.open()?.take_answer_changes();
        self.last_answer.after(py, changes)
    }

    fn finish(&mut self, py: Python<'_>, tools: Py<Toolset>, decoded: Vec<String>) -> PyResult<Reply> {
        let stream = self.stream.take().ok_or_else(finished)?;
        Reply::new(py, tools, recorded(py, || stream.examine())?, &decoded)
    }
}
