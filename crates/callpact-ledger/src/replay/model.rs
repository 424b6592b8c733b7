//! Sending stored requests to a model again.

use callpact::Value;
use callpact::reply::{Reply, Toolset};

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
            let record = record?;
            let version = record.schema_version;
            let Some(body) = body(&record, &endpoint.model) else {
                report.skip(version, "it has no stored request");
                continue;
            };
            if failures >= MOST_FAILURES {
                report.skip(version, "the endpoint kept failing, and was asked no more");
                continue;
            }
            let why = match client.ask(&body).and_then(|answer| self.call_in(&reader.read(&answer), &record))
            {
                Ok(call) => {
                    failures = 0;
                    let call = Call { text: client.without_key(call.text), ..call };
                    self.compare_answer(&self.concealed(record), call, &mut report)?;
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
    fn call_in(&self, reply: &Reply, record: &Record) -> Result<Call, Silence> {
        if reply.api().is_none() {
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
        Ok(Call { schema_version: record.schema_version, stop, ..Call::new(&record.request_id, text) })
    }

    fn compare_answer(&self, record: &Record, call: Call, report: &mut Report) -> Result<()> {
        let (mut answer, mut found) = (Record::received(&record.name, call), Comparison::new(record));
        let accepted = self.judge.receive(&mut answer, |_| Ok(()))?.is_ok();
        // A correction is a person's work: the model's own answer is what is compared.
        found.state(&record.errors, &answer.errors);
        let tally = report.versions.entry(record.schema_version).or_default();
        if accepted {
            tally.accepted += 1;
            found.decisions(&answer.decisions);
        } else {
            tally.refused += 1;
        }
        self.conclude(found, report);
        Ok(())
    }
}

/// The stored request, for `model` and with no streaming.
fn body(record: &Record, model: &str) -> Option<String> {
    let mut request = record.request.as_ref()?.as_object().filter(|request| !request.is_empty())?.clone();
    request.retain(|key, _| !matches!(key, "stream" | "stream_options"));
    request.insert("model", model.into());
    Some(Value::Object(request).to_string())
}
