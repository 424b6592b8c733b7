//! The exchange for JavaScript, behind `guardedFetch` and `ask`: see `exchange/relay.ts`.
//!
//! JavaScript's checks may be asynchronous, so a try ends in two calls. [`JsRelay::examine`] gives what is to be
//! checked, and [`JsRelay::conclude`] takes the verdicts.

use std::borrow::Cow;

use callpact::exchange::{
    Begin, BodyEnd, Event, Exchange, Failure, Next, Relay, ToolSettings, Try, assistant_messages,
    result_messages,
};
use callpact::guard::{Guard, HostCheck, Judged, Purpose};
use callpact::reply::Call;
use callpact::{Code, Error, Path, Quotes, Value, object};

use super::guard::{JsGuard, JsOffer, verdict_of};
use super::tape;
use crate::exchange::{failure_json, head_json, header_edits_json, settings_of_listed, try_json};
use crate::{HostError, Options, Result};

/// The exchange for what a program says of the tools that requests list, and for those `added` to each request.
pub fn exchange(listed: &[&JsOffer], added: &[&JsOffer], options: &Options) -> Result<Exchange> {
    let mut exchange = Exchange::new(options.read_all(Options::exchange)?)?;
    let listed = listed.iter().map(|it| (&it.offer, settings_of_listed(it.offer.clone(), it.has_terms)));
    let added = added.iter().map(|it| (&it.offer, ToolSettings::from(it.offer.clone())));
    for (offer, settings) in listed.chain(added) {
        exchange = match offer.purpose {
            Purpose::Answer => exchange.with_answer(&offer.name, settings),
            _ => exchange.with_tool(&offer.name, settings),
        };
    }
    Ok(exchange)
}

/// The `head` and the `body` of the response to a request that cannot be sent, and its `failure` for `ask`.
pub fn refused_request(failure: &Failure) -> Value {
    let (code, tries) = (failure.kind().as_str(), Vec::<Value>::new());
    object! {
        "head" => head_json(&failure.head()),
        "body" => failure.to_json().to_string(),
        "failure" => object! { "code" => code, "message" => failure.to_string(), "tries" => tries },
    }
}

/// One request on its way through an exchange.
pub struct JsRelay {
    relay: Relay,
    guard: Option<JsGuard>,
    /// The verdicts that were reached without JavaScript, by position, while a try waits for its other checks.
    early_verdicts: Option<Vec<(usize, HostCheck)>>,
    /// How many tries JavaScript has been told of.
    tries_reported: usize,
}

impl From<Relay> for JsRelay {
    fn from(relay: Relay) -> Self {
        let guard = relay.guard().cloned().map(JsGuard::from);
        Self { relay, guard, early_verdicts: None, tries_reported: 0 }
    }
}

impl JsRelay {
    /// The relay itself, for what needs no conversion.
    pub fn relay(&mut self) -> &mut Relay {
        &mut self.relay
    }

    /// The body of the next try and the edits to the client's headers, unless the client's request will do.
    pub fn changed_request(&self) -> Option<(Cow<'_, str>, Value)> {
        if !self.relay.is_request_changed() {
            return None;
        }
        let mut edits = self.relay.request_headers();
        // `fetch` chooses an encoding itself, and decodes the body before anyone can read it.
        edits.set.retain(|(name, _)| *name != "accept-encoding");
        let bytes = self.relay.request().as_ref();
        let body = callpact::json::utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        Some((body, header_edits_json(&edits)))
    }

    /// What to do with a response: `{step}`, and the `head` of a stream.
    pub fn begin(&mut self, status: u16, content_type: Option<&str>) -> Value {
        match self.relay.begin(status, content_type) {
            Begin::Pass => object! { "step" => "pass" },
            Begin::Read => object! { "step" => "read" },
            Begin::Stream(head) => object! { "step" => "stream", "head" => head_json(&head) },
        }
    }

    /// Ends the body of a try, which broke off if there is a `breakage`. Gives the tape of the requests for
    /// JavaScript's checks, if there are any.
    pub fn examine(&mut self, breakage: Option<&str>) -> Option<String> {
        self.relay.examine(breakage.map_or(BodyEnd::Complete, BodyEnd::Broken));
        let (mut requests, mut verdicts) = (Vec::new(), Vec::new());
        if let Some(guard) = &self.guard {
            for (position, call) in self.relay.to_check() {
                match guard.check_request(position, call) {
                    Ok(request) => requests.push(request),
                    Err(verdict) => verdicts.push((position, verdict)),
                }
            }
        }
        self.early_verdicts = Some(verdicts);
        (!requests.is_empty()).then(|| tape::report(requests.into()))
    }

    /// Ends the try, with JavaScript's `answers` by position. Gives what to do next, as `{step, head}`, and the
    /// bytes for the client.
    pub fn conclude(&mut self, answers: &Value) -> (Value, Vec<u8>) {
        let early = self.early_verdicts.take().unwrap_or_default();
        let verdict = |position: usize, _: &Judged<'_>| match early.binary_search_by_key(&position, |it| it.0)
        {
            Ok(found) => early[found].1.clone(),
            Err(_) => verdict_of(answers.as_array().and_then(|answers| answers.get(position))),
        };
        match self.relay.conclude(verdict) {
            Next::Again { bytes } => (object! { "step" => "again" }, bytes),
            Next::Done { head, bytes } => {
                (object! { "step" => "done", "head" => head.as_ref().map(head_json) }, bytes)
            }
            Next::Abort => (object! { "step" => "abort" }, Vec::new()),
        }
    }

    /// Ends the try because the client has gone. No ledger must then show a call as accepted that it never got.
    pub fn abandon(&mut self) {
        if self.early_verdicts.take().is_none() {
            self.relay.examine(BodyEnd::Broken("the request was cancelled"));
        }
        let withheld =
            Error::new(Code::Withheld, Path::root(), "handed on", "in a request that was cancelled");
        let verdict = HostCheck::Refused(withheld.quoting(Quotes::Nothing).into());
        _ = self.relay.conclude(|_, _| verdict.clone());
    }

    /// The events since this was last called, if there are any.
    pub fn take_events(&mut self) -> Option<Value> {
        let events = self.relay.take_events();
        (!events.is_empty()).then(|| events.iter().map(Event::to_json).collect())
    }

    /// The calls and answers that have been judged since this was last called, by position, each with its report.
    pub fn take_judged(&mut self) -> impl Iterator<Item = (&Guard, &Judged<'static>, Value)> {
        let tries = self.relay.tries();
        let new = &tries[std::mem::replace(&mut self.tries_reported, tries.len())..];
        self.guard.iter().flat_map(move |guard| {
            new.iter().flat_map(Try::judged).map(move |call| (&**guard.tools(), call, guard.report(call)))
        })
    }

    /// Whether any argument of a tool, or any part of the answer, is sensitive.
    pub fn has_secrets(&self) -> bool {
        self.guard.as_ref().is_some_and(JsGuard::has_secrets)
    }

    /// The tape of the new changes to the part of the answer that has arrived, if there are any.
    pub fn take_partial_changes(&mut self) -> Option<String> {
        super::partial::changes_tape(&self.relay.take_paced_partial_changes())
    }

    /// The new items of an answer that is a list, each as its index and its JSON text, if there are any.
    pub fn take_items(&mut self) -> Option<Value> {
        let items = self.relay.take_items();
        let pairs = items
            .iter()
            .map(|item| Value::from(vec![Value::from(item.index), item.value.to_string().into()]));
        (!items.is_empty()).then(|| pairs.collect())
    }

    /// The `tries` so far, whether the exchange gave the client an error, and the `failure`, if there is one.
    pub fn summary(&self, wants_answer: bool) -> Value {
        object! {
            "tries" => self.relay.tries().iter().map(try_json).collect::<Value>(),
            "gaveError" => self.relay.failure().is_some(),
            "failure" => failure_json(&self.relay, wants_answer),
        }
    }

    /// The `text`, the `calls` and the history's `messages` of the whole `response` that the client got.
    pub fn turn(&self, response: &[u8]) -> Value {
        let call = |call: &Call| object! { "id" => call.id(), "name" => call.name() };
        object! {
            "text" => self.relay.text(),
            "calls" => self.relay.calls().iter().map(call).collect::<Value>(),
            "messages" => assistant_messages(self.relay.api(), response),
        }
    }

    /// The messages that carry one of `results` for each call of the turn: `{output}` or `{error}`.
    pub fn result_messages(&self, results: &Value) -> Result<Value> {
        let (calls, results) = (self.relay.calls(), results.as_array().unwrap_or_default());
        if calls.len() != results.len() {
            return Err(HostError::value("each call needs one result"));
        }
        let results = calls.iter().zip(results).map(|(call, result)| match result["error"].as_str() {
            Some(message) => (call, call.error_result_with(message)),
            None => (call, call.result_with(result["output"].as_str().unwrap_or_default())),
        });
        Ok(result_messages(self.relay.api(), results).into())
    }
}
