//! The exchange as both packages offer it: its options, and the JSON of what it tells a program.
//!
//! An event's JSON is the core's own [`Event::to_json`](callpact::exchange::Event::to_json).

use callpact::exchange::{ExchangeOptions, Head, HeaderEdits, Relay, ToolSettings, Try, TryOutcome};
use callpact::guard::{Judged, Offer, Policy, Purpose, Terms};
use callpact::mask::MASK;
use callpact::{Limits, Value, object};

use crate::guard::Arguments;
use crate::{Options, Result};

impl Options {
    /// The options of an exchange: those of [`policy`](Self::policy) and [`limits`](Self::limits), and
    /// `formats`, `retries`, `text_calls`, `observe` and `api`.
    pub fn exchange(&self) -> Result<ExchangeOptions> {
        let usual = ExchangeOptions::default();
        let limits = self.limits(Limits::default())?;
        let policy = Policy {
            formats: self.flag("formats")?.unwrap_or(usual.policy.formats),
            // Without limits of its own, an exchange leaves each schema those that it has.
            limits: (limits != Limits::default()).then_some(limits),
            ..self.policy(usual.policy)?
        };
        Ok(ExchangeOptions {
            policy,
            retries: self.count("retries")?.unwrap_or(usual.retries),
            text_calls: self.is_set("text_calls")?,
            observe: self.is_set("observe")?,
            api: self.named("api")?,
        })
    }

    /// What a program says about a tool that requests list, with the keys of [`offer`](Self::offer). `terms`
    /// take the place of the listed schema.
    pub fn tool_settings(&self, terms: Option<Terms>) -> Result<ToolSettings> {
        let has_terms = terms.is_some();
        let arguments = terms.map_or(Arguments::Listed, Arguments::Own);
        Ok(settings_of_listed(self.offer("", Purpose::Tool, &Value::Null, arguments)?, has_terms))
    }
}

/// What `offer` says about a tool that requests list themselves. Its schema counts only if it `has_terms`.
pub fn settings_of_listed(offer: Offer, has_terms: bool) -> ToolSettings {
    let settings = ToolSettings::from(offer);
    ToolSettings { terms: settings.terms.filter(|_| has_terms), is_added: false, ..settings }
}

/// `{"remove": [name], "set": [[name, value]]}`.
pub fn header_edits_json(edits: &HeaderEdits) -> Value {
    let pair = |(name, value): &(&str, String)| Value::from(vec![*name, value.as_str()]);
    object! { "remove" => edits.remove.clone(), "set" => edits.set.iter().map(pair).collect::<Value>() }
}

/// `{"status": …, "headers": …}`, with the edits to the upstream's headers.
pub fn head_json(head: &Head) -> Value {
    object! { "status" => u32::from(head.status), "headers" => header_edits_json(&head.headers) }
}

/// One try as a program sees it: `{number, outcome, stop, usage, text, calls, errors}`.
///
/// `text` is the answer as the model wrote it, if one was asked for. Each call has its `id`, `name` and `text`,
/// and each error its `tool`. Sensitive values are masked.
pub fn try_json(attempt: &Try) -> Value {
    let call = |call: &callpact::reply::Call| {
        object! { "id" => call.id(), "name" => call.name(), "text" => masked_text(call.judged()) }
    };
    object! {
        "number" => attempt.number(),
        "outcome" => attempt.outcome().as_str(),
        "stop" => attempt.replies().next().and_then(|reply| reply.stop()),
        "usage" => attempt.usage().to_json(),
        "text" => attempt.answer().map(masked_text),
        "calls" => attempt.calls().map(call).collect::<Value>(),
        "errors" => attempt.to_json()["errors"].clone(),
    }
}

fn masked_text(call: &Judged<'_>) -> String {
    match (call.tool(), call.masked()) {
        (Some(_), None) => call.text().into_owned(),
        (Some(_), Some(masked)) => masked.text.unwrap_or_else(|| MASK.into()),
        // No schema says which arguments of an unknown tool are sensitive, so all of them may be.
        (None, _) => MASK.into(),
    }
}

/// Why a request that has ended gave the program nothing to act on, as `{code, message, tries}`, or `None` if it
/// did. A program that `wants_answer` cannot act on calls.
///
/// The code is that of the relay's failure, or `callpact_stopped`, or `callpact_no_answer`.
pub fn failure_json(relay: &Relay, wants_answer: bool) -> Option<Value> {
    let (code, message) = match (relay.failure(), relay.tries().last()) {
        (Some(failure), _) => (failure.kind().as_str(), failure.to_string()),
        (None, Some(last)) if last.outcome() != TryOutcome::Accepted => {
            let faults: Vec<_> = last.faults().iter().map(|(_, error)| error.to_string()).collect();
            ("callpact_stopped", format!("the model's reply was stopped: {}", faults.join("; ")))
        }
        (None, Some(last)) if wants_answer && last.answer().is_none() => {
            ("callpact_no_answer", "the model called a tool where it was asked for an answer".into())
        }
        (None, Some(_)) => return None,
        (None, None) => ("callpact_no_answer", "no reply of a model passed through callpact".into()),
    };
    let tries: Value = relay.tries().iter().map(try_json).collect();
    Some(object! { "code" => code, "message" => message, "tries" => tries })
}
