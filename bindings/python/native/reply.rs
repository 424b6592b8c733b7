//! A reply that a toolset has read, or that an exchange has handed on.

use callpact::Value;
use callpact::exchange::{SERVED, assistant_messages, assistant_messages_of, result_messages};
use callpact::reply::{self, Call, ProvisionalReply};
use callpact::wire::Api;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::checked::Checked;
use crate::dataclass::Dataclass;
use crate::fault::misuse;
use crate::guard::note_raised;
use crate::outcome::{raised, refused};
use crate::output::report;
use crate::toolset::Toolset;
use crate::{input, options};

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Reply {
    reply: reply::Reply,
    origin: Origin,
    /// What the Python half made of each call.
    checked: Vec<Checked>,
}

enum Origin {
    Toolset(Py<Toolset>),
    /// An exchange handed on this text and these calls, which have the ids that the client knows them by.
    Exchange(String, Vec<Call>),
}

impl Reply {
    /// `decoded` has the texts that Python wrote for a response that came as objects.
    pub(crate) fn new(
        py: Python<'_>,
        tools: Py<Toolset>,
        reply: ProvisionalReply,
        decoded: &[impl AsRef<[u8]>],
    ) -> PyResult<Self> {
        let guard = &tools.get().0;
        let mut checked = Vec::new();
        for call in reply.calls().unwrap_or_default() {
            let mut one = guard.check(py, call.judged(), |outcome| input::as_decoded(decoded, outcome));
            if let Some(error) = one.raised.take() {
                note_raised(py, error)?;
            }
            checked.push(one);
        }
        let reply = guard.recording(py, || reply.conclude(|position, _| checked[position].verdict.clone()));
        Ok(Self { reply, origin: Origin::Toolset(tools), checked })
    }

    pub(crate) fn handed_on(
        reply: reply::Reply,
        text: String,
        calls: Vec<Call>,
        checked: Vec<Checked>,
    ) -> Self {
        Self { reply, origin: Origin::Exchange(text, calls), checked }
    }

    fn all_calls(&self) -> &[Call] {
        match &self.origin {
            Origin::Toolset(_) => self.reply.calls().unwrap_or_default(),
            Origin::Exchange(_, calls) => calls,
        }
    }

    fn calls<'py>(this: &Bound<'py, Self>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let (py, reply) = (this.py(), this.get());
        let mut calls = Vec::with_capacity(reply.checked.len());
        for (position, (call, checked)) in reply.all_calls().iter().zip(&reply.checked).enumerate() {
            let judged = call.judged();
            let result = match &reply.origin {
                Origin::Toolset(tools) => tools.get().0.result(py, judged, checked)?,
                // The exchange has told the event hook already.
                Origin::Exchange(..) => checked.result(py, judged, None)?,
            };
            // One call's number must not cost the program the whole reply.
            let decisions = judged.decisions().map(|it| report(py, &it.clone().into())).transpose()?;
            let fields = [
                call.id().into_bound_py_any(py)?,
                call.name().into_bound_py_any(py)?,
                call.namespace().into_bound_py_any(py)?,
                call.raw().into_bound_py_any(py)?,
                result,
                call.sent_id().into_bound_py_any(py)?,
                judged.labels().request_id.as_deref().into_bound_py_any(py)?,
                decisions.into_bound_py_any(py)?,
                judged.is_unchecked().into_bound_py_any(py)?,
                this.clone().into_any(),
                position.into_bound_py_any(py)?,
            ];
            calls.push(CALL.make(py, &fields)?);
        }
        Ok(calls)
    }

    fn call(&self, index: usize) -> PyResult<&Call> {
        self.all_calls().get(index).ok_or_else(|| misuse("no such call"))
    }

    /// The reply's API, if the core can write a history for it.
    fn api_of_history(&self) -> PyResult<Api> {
        let message =
            "messages are written only for a reply of OpenAI's, Anthropic's, Gemini's or Ollama's API";
        self.reply.api().filter(|api| SERVED.contains(api)).ok_or_else(|| misuse(message))
    }
}

static CALL: Dataclass = Dataclass::new("callpact._reply", "Call");

/// A reply's API, stop reason, text, count of calls left in the text, refusal and calls.
type ReplyParts<'a, 'py> =
    (Option<&'a str>, Option<&'a str>, &'a str, usize, Option<Bound<'py, PyAny>>, Bound<'py, PyTuple>);

#[pymethods]
impl Reply {
    /// The event hook hears of each call here, so this is called once.
    fn parts<'a, 'py>(this: &'a Bound<'py, Self>) -> PyResult<ReplyParts<'a, 'py>> {
        let (py, Self { reply, origin, .. }) = (this.py(), this.get());
        let text = match origin {
            Origin::Toolset(_) => reply.text(),
            Origin::Exchange(text, _) => text,
        };
        let calls = PyTuple::new(py, Self::calls(this)?)?;
        let refusal = reply.refusal().map(|refusal| refused(py, refusal, None)).transpose()?;
        Ok((
            reply.api().map(|api| api.as_str()),
            reply.stop(),
            text,
            reply.calls_left_in_text(),
            refusal,
            calls,
        ))
    }

    /// It never changes, so the copy of a call can share it.
    fn __deepcopy__(this: Py<Self>, _memo: &Bound<'_, PyAny>) -> Py<Self> {
        this
    }

    fn usage<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &self.reply.usage().to_json())
    }

    fn reasoning(&self) -> &str {
        self.reply.reasoning()
    }

    fn answer(&self, py: Python<'_>) -> PyResult<&str> {
        let as_written = self.reply.answer().map_err(|refusal| raised(py, &refusal, None))?;
        Ok(match &self.origin {
            Origin::Toolset(_) => as_written,
            Origin::Exchange(text, _) => text,
        })
    }

    fn parse_answer<'py>(&self, options: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyAny>> {
        let (py, guard) = match &self.origin {
            Origin::Toolset(tools) if tools.get().0.tools.offered_answer().is_some() => {
                (options.py(), &tools.get().0)
            }
            _ => return Err(misuse("the toolset was given no `answer`")),
        };
        let options = options::reply(options)?.parse;
        Ok(guard.judge(py, self.reply.sent_answer(), &options, true, |it| it)?.1)
    }

    fn error_result<'py>(&self, py: Python<'py>, index: usize, message: &str) -> PyResult<Bound<'py, PyAny>> {
        report(py, &self.call(index)?.error_result_with(message))
    }

    fn success_result<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        output: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        report(py, &self.call(index)?.result_with(output))
    }

    /// What a history must hold of `response`, which is the one that was read or handed on.
    fn messages<'py>(&self, response: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (api, text) = (self.api_of_history()?, input::text(response)?);
        let messages = match self.origin {
            Origin::Toolset(_) => assistant_messages_of(&self.reply, &*text),
            Origin::Exchange(..) => assistant_messages(api, &*text),
        };
        report(response.py(), &messages.into())
    }

    fn result_messages<'py>(
        &self,
        py: Python<'py>,
        results: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (api, calls) = (self.api_of_history()?, self.all_calls());
        if results.len() != calls.len() {
            return Err(misuse(format!(
                "each of {} calls needs one result (was {})",
                calls.len(),
                results.len()
            )));
        }
        let results = results.iter().map(input::argument).collect::<PyResult<Vec<Value>>>()?;
        report(py, &result_messages(api, calls.iter().zip(results)).into())
    }
}
