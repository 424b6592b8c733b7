//! What a transport logs, counts and traces. Nothing here holds a value that a model or a user wrote.

use super::{Try, TryOutcome};
use crate::guard::{Judged, is_plain_name};
use crate::json::Value;
use crate::object;

/// What an [`Event`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// A tool's calls cannot be checked, or an option misspells its name. This is reported when its list is
    /// first seen.
    Warning,
    /// The request's history was mended.
    Mended,
    /// A call or an answer was accepted after repairs.
    Repaired,
    /// A call, an answer or a whole reply was refused.
    Refused,
    /// A call was accepted with no schema to check it against.
    Unchecked,
    /// A try ended.
    Try,
}

impl EventKind {
    /// The name of the event on a span.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Warning => "callpact.warning",
            Self::Mended => "callpact.mended",
            Self::Repaired => "callpact.repaired",
            Self::Refused => "callpact.refused",
            Self::Unchecked => "callpact.unchecked",
            Self::Try => "callpact.try",
        }
    }
}

/// One thing that happened to a request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// What it reports.
    pub kind: EventKind,
    /// The line for the log, unless it is too ordinary for one.
    pub line: Option<String>,
    /// Its attributes for OpenTelemetry: strings, integers, booleans and lists of strings.
    pub attributes: Vec<(&'static str, Value)>,
}

impl Event {
    pub(super) fn warning(line: &str) -> Self {
        Self { kind: EventKind::Warning, line: Some(line.into()), attributes: Vec::new() }
    }

    /// `code` says what was wrong with a call of `tool` in the history.
    pub(super) fn mended(code: &'static str, tool: Option<&str>) -> Self {
        let name = tool.unwrap_or("(unknown tool)").replace(char::is_control, "\u{fffd}");
        let mut attributes = vec![("callpact.codes", vec![code].into())];
        attributes.extend(tool.map(|tool| ("gen_ai.tool.name", tool.into())));
        Self { kind: EventKind::Mended, line: Some(format!("{name}: history mended: {code}")), attributes }
    }

    /// The events of one try, of which the last reports the try itself.
    pub(super) fn of_try(attempt: &Try, is_observed: bool) -> Vec<Self> {
        let (number, mut events) = (attempt.number(), Vec::new());
        for (judged, id) in attempt.judged_with_ids() {
            events.extend(Self::of_call(judged, id, number, is_observed));
            if judged.is_ok() && judged.is_unchecked() {
                events.push(Self::unchecked(judged, id, number));
            }
        }
        if let Some(refusal) =
            attempt.refusal().filter(|_| events.is_empty() && attempt.outcome() != TryOutcome::Stopped)
        {
            let codes = distinct(refusal.errors().iter().map(|error| error.code.as_str()));
            let mood = if is_observed { "would be " } else { "" };
            let line = Some(format!("reply {mood}refused: {} (try {number})", codes.join(", ")));
            let attributes = vec![("callpact.try", number.into()), ("callpact.codes", codes.into())];
            events.push(Self { kind: EventKind::Refused, line, attributes });
        }
        let mut attributes = vec![
            ("callpact.try", number.into()),
            ("callpact.outcome", attempt.outcome().as_str().into()),
            ("callpact.observed", is_observed.into()),
        ];
        let usage = attempt.usage();
        attributes.extend(usage.input.map(|count| ("gen_ai.usage.input_tokens", count.into())));
        attributes.extend(usage.output.map(|count| ("gen_ai.usage.output_tokens", count.into())));
        let is_recovery = number > 1 && attempt.outcome() == TryOutcome::Accepted;
        let line = is_recovery.then(|| format!("reply accepted (try {number})"));
        events.push(Self { kind: EventKind::Try, line, attributes });
        events
    }

    fn of_call(judged: &Judged, id: Option<&str>, number: u32, is_observed: bool) -> Option<Self> {
        let line = if is_observed { judged.observed_log_line() } else { judged.log_line() }?;
        let (kind, codes) = match judged.outcome() {
            Ok(accepted) => {
                (EventKind::Repaired, distinct(accepted.repairs().iter().map(|it| it.code.as_str())))
            }
            Err(refusal) => {
                (EventKind::Refused, distinct(refusal.errors().iter().map(|it| it.code.as_str())))
            }
        };
        let mut event = Self::about_call(kind, &line, judged, id, number);
        event.attributes.insert(1, ("callpact.codes", codes.into()));
        Some(event)
    }

    fn unchecked(judged: &Judged, id: Option<&str>, number: u32) -> Self {
        let event = Self::about_call(EventKind::Unchecked, &judged.unchecked_log_line(), judged, id, number);
        // A client that lists a tool with no schema knows that, and a shell's every call would fill the log.
        let is_unlisted = judged.tool().is_some_and(|tool| tool.is_unlisted);
        Self { line: event.line.filter(|_| is_unlisted), ..event }
    }

    fn about_call(kind: EventKind, line: &str, judged: &Judged, id: Option<&str>, number: u32) -> Self {
        // Some servers let the model write the id, so one that could be anything else is left out.
        let id = id.filter(|id| is_plain_name(id));
        let mut attributes = vec![("callpact.try", number.into())];
        attributes.extend(judged.tool().map(|tool| ("gen_ai.tool.name", tool.name().into())));
        attributes.extend(id.map(|id| ("gen_ai.tool.call.id", id.into())));
        attributes.extend(judged.labels().request_id.as_deref().map(|id| ("callpact.request_id", id.into())));
        let call = id.map(|id| format!("call {id}, ")).unwrap_or_default();
        Self { kind, line: Some(format!("{line} ({call}try {number})")), attributes }
    }

    /// `{"name": …, "line": …, "attributes": {…}}`.
    pub fn to_json(&self) -> Value {
        let attributes = Value::Object(self.attributes.iter().cloned().collect());
        object! { "name" => self.kind.as_str(), "line" => self.line.clone(), "attributes" => attributes }
    }
}

fn distinct(codes: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    let mut found = Vec::new();
    for code in codes {
        if !found.contains(&code) {
            found.push(code);
        }
    }
    found
}

crate::serialize_as_json!(Event);
