//! The Python half of judging a call: its value, and the model's own validators.

use std::borrow::Cow;

use callpact::guard::{GuardedTool, HostCheck, Judged};
use callpact::{Accepted, Outcome};
use callpact_host::stored::unstamped;
use pyo3::prelude::*;

use crate::callback::forgiving;
use crate::fault::misuse;
use crate::outcome::{accepted, conceal, refused};
use crate::schema::Schema;

/// What makes the Python value of a tool's arguments.
pub(crate) struct ValueMaker {
    pub(crate) schema: Py<Schema>,
    /// A contract's version key, for which a model has no field.
    pub(crate) version_key: Option<String>,
    /// Whether a value must first pass `schema`, because a contract has judged it in that one's place.
    pub(crate) validates: bool,
}

impl ValueMaker {
    /// The maker of plain data, for a tool of which the program has no schema of its own.
    pub(crate) fn of_listed(py: Python<'_>, tool: &GuardedTool) -> PyResult<Self> {
        Ok(Self {
            schema: Py::new(py, Schema::from(tool.schema().clone()))?,
            version_key: None,
            validates: false,
        })
    }

    pub(crate) fn has_model(&self) -> bool {
        self.schema.get().finish.is_some()
    }

    /// Makes the Python value of an accepted call, which runs the model's validators. `exact` refuses what
    /// was repaired from a number that Python had rounded already.
    pub(crate) fn check(
        &self,
        py: Python<'_>,
        call: &Judged<'_>,
        exact: impl for<'a> FnOnce(Outcome<'a>) -> Outcome<'a>,
    ) -> Checked {
        let Ok(found) = call.outcome() else { return Checked::SKIPPED };
        let refusing = |refusal| Checked { verdict: HostCheck::Refused(refusal), ..Checked::SKIPPED };
        if found.has_repairs()
            && let Err(refusal) = exact(Ok(found.clone()))
        {
            return refusing(refusal);
        }
        let (schema, version_key) = (self.schema.get(), self.version_key.as_deref());
        let instance = |from: &Accepted<'_>| {
            if self.validates
                && let Err(refusal) = forgiving(py, schema.core.check(from.value()))?
            {
                return Ok(Err(refusal));
            }
            schema.instance(py, from)
        };
        let made = match version_key.map(|key| unstamped(&schema.core, Some(key), found.value())) {
            Some(Cow::Owned(value)) => instance(&Accepted::new(value, Vec::new())),
            _ => instance(found),
        };
        match made {
            Ok(Ok(value)) => Checked { value: Some(value.unbind()), ..Checked::SKIPPED },
            Ok(Err(refusal)) => refusing(refusal),
            Err(error) => {
                let kind = error.get_type(py).name().map_or("an exception".into(), |name| name.to_string());
                Checked { verdict: HostCheck::Threw(kind), value: None, raised: Some(error) }
            }
        }
    }
}

/// What the Python half made of a call that the core accepted.
pub(crate) struct Checked {
    pub(crate) verdict: HostCheck,
    pub(crate) value: Option<Py<PyAny>>,
    /// What a validator raised, other than a complaint about the value.
    pub(crate) raised: Option<PyErr>,
}

impl Checked {
    /// For a call that the core has refused.
    pub(crate) const SKIPPED: Self = Self { verdict: HostCheck::Passed, value: None, raised: None };

    /// The `Accepted` or `Refused` of `call`, once that is concluded. `on_event` hears of a repair or a refusal.
    pub(crate) fn result<'py>(
        &self,
        py: Python<'py>,
        call: &Judged<'_>,
        on_event: Option<&Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let schema = call.tool().map(|tool| tool.schema());
        let mut result = match (call.outcome(), &self.value, schema) {
            (Ok(found), Some(value), Some(schema)) => accepted(value.bind(py).clone(), found, schema)?,
            (Err(refusal), ..) => refused(py, &refusal, schema)?,
            _ => return Err(misuse("a call was accepted without a value")),
        };
        if let Some(tool) = call.tool().filter(|tool| !tool.sensitive().is_empty()) {
            result = match callpact_contract::contract::Contract::of(tool.offer()) {
                Some(contract) if call.is_ok() => {
                    let result = conceal(result, tool.mask(), None, &call.to_json())?;
                    conceal(result, contract.masks(), Some(contract.newest()), &call.to_json())?
                }
                _ => conceal(result, tool.mask(), None, &call.to_json())?,
            };
        }
        if let Some(hook) = on_event
            && let Some(summary) = call.log_line()
        {
            hook.call1(py, (call.name(), &call.labels().request_id, summary, call.text(), &result))?;
        }
        Ok(result)
    }
}
