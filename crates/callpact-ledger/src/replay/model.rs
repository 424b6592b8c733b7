//! Sending stored requests to a model again.

use callpact::mask::is_mask;
use callpact::reply::Toolset;
use callpact::{Code, Refusal, Value};

use super::compare::Comparison;
use super::endpoint::{Client, Endpoint, Silence};
use super::{Replay, Report};
use crate::{Call, Error, ErrorKind, Record, Result};

/// After this many calls in a row with no answer, the rest are not sent.
const MOST_FAILURES: u32 = 3;

impl Replay {
    /// Sends each record's request to `endpoint`, one at a time, and compares the answer's acceptance
    /// and decisions with the stored ones. Values are not compared, since a model words them anew.
    ///
    /// It fails if the endpoint turns down the very first request for good, as for a wrong key.
    pub fn run_model<E: From<Error>>(
        &self,
        records: impl IntoIterator<Item = Result<Record, E>>,
        endpoint: &Endpoint,
    ) -> Result<Report, E> {
        let (mut client, mut report, mut failures) = (Client::new(endpoint)?, Report::default(), 0);
        let reader = Toolset::new([]).map_err(|error| ErrorKind::Invalid.error(error.to_string()))?;
        for record in records {
            let shown = record?;
            let record = shown.real();
            let version = record.schema_version;
            let Some(body) = body(record, &endpoint.model) else {
                report.skip(version, "it has no stored request");
                continue;
            };
            if failures >= MOST_FAILURES {
                report.skip(version, "the endpoint kept failing, and was asked no more");
                continue;
            }
            let why = match client.ask(&body).and_then(|answer| self.call_in(&reader, &answer, record)) {
                Ok(call) => {
                    failures = 0;
                    let call = Call { text: client.without_key(call.text), ..call };
                    self.compare_answer(record, call, &mut report);
                    continue;
                }
                Err(Silence::Capped) => {
                    report.skip(version, "the cap on requests was reached");
                    continue;
                }
                Err(Silence::Hopeless(why)) if client.sent == 1 => {
                    return Err(ErrorKind::Endpoint.error(why).into());
                }
                Err(Silence::Hopeless(why)) => {
                    failures = MOST_FAILURES;
                    why
                }
                Err(Silence::Failed(why)) => why,
            };
            failures += 1;
            report.failed += 1;
            report.skip(version, &why);
        }
        Ok(Report { requests: client.sent, ..report })
    }

    /// The arguments of the answer's tool call, the one named for the contract if there are several, or else its text.
    fn call_in(&self, reader: &Toolset, answer: &str, record: &Record) -> Result<Call, Silence> {
        // A provider may report its own failure under the status 200. That says nothing of the model.
        let json = answer.parse::<Value>().unwrap_or_default();
        let reply = reader.read(answer);
        if !json["error"].is_null() || !json["choices"][0]["error"].is_null() || reply.stop() == Some("error")
        {
            return Err(Silence::Failed("the endpoint answered with an error".into()));
        }
        let is_misshapen =
            |refusal: &Refusal| refusal.errors().iter().any(|error| error.code == Code::Response);
        if reply.api().is_none() || (reply.stop().is_none() && reply.refusal().is_some_and(is_misshapen)) {
            return Err(Silence::Failed("the endpoint's answer is no chat completion".into()));
        }
        let calls = reply.calls().unwrap_or_default();
        let call = calls.iter().find(|call| call.name() == self.judge.contract.name()).or(calls.first());
        // No answer at all is not the empty text that stands for `{}`.
        let text = call
            .map(|call| call.raw())
            .or(Some(reply.text()).filter(|text| !text.is_empty()))
            .unwrap_or("null");
        let stop = reply.stop().map(String::from);
        Ok(Call {
            schema_version: record.schema_version,
            target: record.wire_target(),
            stop,
            ..Call::new(&record.request_id, text)
        })
    }

    fn compare_answer(&self, record: &Record, call: Call, report: &mut Report) {
        let (mut answer, mut found) = (Record::received(&record.name, call), Comparison::new(record));
        let (verdict, findings) = self.judge.assess(&mut answer, |_| Ok(()));
        // A correction is a person's work: the model's own answer is what is compared.
        found.state(&record.errors, &answer.errors);
        let tally = report.versions.entry(record.schema_version).or_default();
        if verdict.is_ok() {
            tally.accepted += 1;
            found.decisions(&answer.decisions);
            // Another model is a change, and a masked decision cannot show what it does.
            let hidden = record.decisions.iter().filter(|(_, outcome)| record.masked && is_mask(outcome));
            found.unproved.extend(hidden.map(|(name, _)| format!("decision `{name}`")));
        } else {
            tally.refused += 1;
        }
        self.conclude(found, report, || (answer, findings));
    }
}

/// The stored request, for one answer of `model`, with no streaming.
fn body(record: &Record, model: &str) -> Option<String> {
    let mut request = record.request.as_ref()?.as_object().filter(|request| !request.is_empty())?.clone();
    request.retain(|key, _| !matches!(key, "stream" | "stream_options" | "n"));
    request.insert("model", model.into());
    Some(Value::Object(request).to_string())
}
