//! Recording traffic in the forms in which users already have it.
//!
//! Each record is told by its own keys: a call as [`Call::from_line`] reads it, a result of OpenAI's or Anthropic's
//! batch API, OpenTelemetry spans, or a provider's whole reply. All but the first are reduced to replies, so that the
//! one reader of replies decides what is a call and whether it arrived whole.

mod batch;
mod fields;
mod otel;
mod subject;

use std::borrow::Cow;

use callpact::guard::Guard;
use callpact::json::Span;
use callpact::reply::{ReadOptions, Reply};
use callpact::wire::Target;
use callpact_contract::contract::Contract;

pub use self::fields::FieldPath;
use self::fields::MappedFields;
use self::subject::ImportSubject;
use crate::call::{must_be, not_json};
use crate::outside_key::OutsideKey;
use crate::{Call, Error, ErrorKind, Labels, Ledger, Pending, RecordOptions, Result, Time};

/// A reply's id that is shorter than this is not trusted to be unique. Ollama's have three digits.
const SHORTEST_REPLY_ID: usize = 16;

const KNOWN_RECORDS: &str = "a call with request_id and text, a provider's reply, a batch's result, or \
    OpenTelemetry spans; for any other JSON, give the paths of its fields";

/// How records are read.
#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// Where records keep their fields, if not under the usual keys.
    pub fields: Vec<FieldPath>,
    /// The tool whose calls a contract describes, if that has another name. Replies with no call are then
    /// passed over. With a list of tools, it is the tool of each record that names none.
    pub tool: Option<String>,
    /// Whether to read OpenTelemetry's spans of tools that ran, in place of those with the model's output.
    pub tool_spans: bool,
    /// The wire form of each call that has none.
    pub target: Option<Target>,
    /// The contract's version of each call that has none.
    pub schema_version: Option<u32>,
    /// The prompt's label for each call that has none.
    pub prompt_version: Option<String>,
    /// Labels for each call that lacks them.
    pub labels: Labels,
}

/// One thing that a record held.
#[derive(Debug)]
pub enum Imported {
    /// A call or an answer, ready for [`Ledger::commit`].
    Call(Pending),
    /// Something that is no output under this contract or of these tools, and why it is not.
    PassedOver(&'static str),
}

/// Turns records of traffic into calls for one ledger. It may be used on any thread.
pub struct Importer {
    ledger: Ledger,
    subject: ImportSubject,
    options: ImportOptions,
}

/// A provider's reply, and what the record around it says.
#[derive(Default)]
struct FoundReply<'a> {
    body: Cow<'a, str>,
    /// What the record calls it, beside the reply's own id.
    name: Option<String>,
    time: Option<Time>,
    labels: Labels,
}

impl<'a> FoundReply<'a> {
    fn of(body: Cow<'a, str>) -> Found<'a> {
        Found::Reply(Self { body, ..Self::default() })
    }
}

/// What one part of a record holds.
enum Found<'a> {
    Reply(FoundReply<'a>),
    /// No model's output, for this reason.
    Nothing(&'static str),
    Fault(Error),
}

impl Ledger {
    /// An importer of the answers or calls that `contract` describes.
    pub fn importer(
        &self,
        contract: &Contract,
        recording: &RecordOptions,
        options: ImportOptions,
    ) -> Result<Importer> {
        let subject = ImportSubject::of_contract(self, contract, recording, options.tool.as_deref())?;
        Ok(Importer { ledger: self.clone(), subject, options })
    }

    /// An importer of the calls of the tools that `guard` has.
    pub fn tool_importer(&self, guard: Guard, options: ImportOptions) -> Result<Importer> {
        let subject = ImportSubject::of_tools(self, guard, options.tool.as_deref())?;
        Ok(Importer { ledger: self.clone(), subject, options })
    }
}

impl Importer {
    /// The same importer of tools' calls, which judges those that name a server by `guard`, as the proxy does.
    #[must_use]
    pub fn with_proxy(self, guard: Guard) -> Self {
        Self { subject: self.subject.with_proxy(guard), ..self }
    }

    /// All that one record holds, in order. There is always at least one result.
    pub fn read(&self, record: &str) -> Vec<Result<Imported>> {
        self.try_read(record).unwrap_or_else(|fault| vec![Err(fault)])
    }

    fn try_read(&self, record: &str) -> Result<Vec<Result<Imported>>> {
        let as_call = self.options.fields.is_empty().then(|| Call::from_line(record.as_bytes()));
        let fault = match as_call {
            Some(Ok(call)) => return Ok(vec![self.call(call, record)]),
            Some(Err(fault)) => Some(fault),
            None => None,
        };
        let envelope = Span::read(record.as_bytes(), 1).map_err(not_json)?;
        let mapped = MappedFields::find(&self.options.fields, &envelope)?;
        let found = match mapped.reply()? {
            Some(body) => vec![FoundReply::of(body)],
            None if mapped.has("text") || is_call(&envelope) => {
                let edited = fault.map_or_else(|| mapped.written_into(&envelope), Err)?;
                return Ok(vec![self.call(Call::from_line(edited.as_bytes())?, &edited)]);
            }
            None if envelope.has("custom_id") => vec![batch::result(&envelope)?],
            None if otel::is_telemetry(&envelope) => otel::replies(&envelope, self.options.tool_spans)?,
            None => vec![FoundReply::of(record.into())],
        };
        let given = mapped.labels()?;
        let read = |found| match found {
            Found::Reply(reply) => self.reply(reply, &given).unwrap_or_else(|fault| vec![Err(fault)]),
            Found::Nothing(reason) => vec![Ok(Imported::PassedOver(reason))],
            Found::Fault(fault) => vec![Err(fault)],
        };
        Ok(found.into_iter().flat_map(read).collect())
    }

    fn call(&self, call: Call, record: &str) -> Result<Imported> {
        let has_path_to_tool = self.options.fields.iter().any(|field| field.leads_to("tool"));
        self.subject.call(self.with_defaults(call), record, has_path_to_tool)
    }

    fn with_defaults(&self, mut call: Call) -> Call {
        call.target = call.target.or(self.options.target);
        call.schema_version = call.schema_version.or(self.options.schema_version);
        call.prompt_version = call.prompt_version.or_else(|| self.options.prompt_version.clone());
        for (name, value) in &self.options.labels {
            call.labels.entry(name.clone()).or_insert_with(|| value.clone());
        }
        call
    }

    /// The calls or the answer of each choice in a reply. `given` has the fields that the user's paths found.
    fn reply(&self, found: FoundReply, given: &Call) -> Result<Vec<Result<Imported>>> {
        // A recorded stream is no single JSON value, and has none of these members.
        let envelope = Span::read(found.body.as_bytes(), 2).unwrap_or(Span::ABSENT);
        let mut call = self.with_defaults(given.clone());
        if call.request_id.is_empty() {
            call.request_id = self.id_of(&found, &envelope);
        }
        let created = envelope["created"].or(&envelope["created_at"]).or(&envelope["createTime"]);
        call.time = call.time.or(found.time).or_else(|| time_in(created));
        for (name, value) in found.labels {
            call.labels.entry(name).or_insert(value);
        }
        let choices = envelope["choices"].or(&envelope["candidates"]).as_array().map_or(1, <[_]>::len);
        let mut imported = Vec::new();
        for choice in 0..choices.max(1) {
            let mut options =
                ReadOptions { choice: (choices > 1).then_some(choice), ..ReadOptions::default() };
            options.parse.stop.clone_from(&call.stop);
            let reply = self.subject.tools_for(&call).read_with(&*found.body, &options);
            if reply.api().is_none() {
                return unknown_reply(&reply, &envelope);
            }
            let mut call = call.clone();
            if choices > 1 {
                call.request_id = format!("{}:choice-{choice}", call.request_id);
            }
            imported.extend(self.subject.reply(&reply, call));
        }
        Ok(imported)
    }

    /// The same reply always gets the same id, so that a file can be recorded again. A batch's own names are unique
    /// only within that batch.
    fn id_of(&self, found: &FoundReply, envelope: &Span) -> String {
        let own = envelope["id"].or(&envelope["responseId"]).as_str();
        let id = own.filter(|id| id.len() >= SHORTEST_REPLY_ID).map_or_else(
            || {
                let digest = self.ledger.store.digest(&found.body);
                if self.subject.has_secrets() { OutsideKey::get().protect(&digest) } else { digest }
            },
            String::from,
        );
        found.name.as_ref().map_or_else(|| id.clone(), |name| format!("{name}:{id}"))
    }
}

/// Whether a record that is not a whole call was meant for one. Some providers' replies have a `request_id` too.
fn is_call(record: &Span) -> bool {
    let has_text = record.has("text") && !record.has("output");
    has_text || (record.has("request_id") && !record.has("choices") && !record.has("error"))
}

fn unknown_reply(reply: &Reply, envelope: &Span) -> Result<Vec<Result<Imported>>> {
    if envelope.has("error") && !envelope["error"].is("false") && !envelope["error"].is(r#""""#) {
        return Ok(vec![Ok(Imported::PassedOver(batch::FAILED))]);
    }
    let is_too_large = reply.refusal().is_some_and(|it| it.errors()[0].code == callpact::Code::Limit);
    Err(match is_too_large {
        true => ErrorKind::Invalid.error("the reply is too large to read"),
        false => must_be("the line", KNOWN_RECORDS),
    })
}

/// The time that a string or a number gives.
fn time_in(member: &Span) -> Option<Time> {
    let text = member.as_str().or_else(|| Some(member.json().ok()??.into()))?;
    Time::from_rfc3339(&text).or_else(|| Time::from_epoch(&text))
}
