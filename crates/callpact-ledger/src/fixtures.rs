//! Stored calls as JSON Lines, for replay with no database.

use callpact::Value;
use callpact_contract::contract::Contract;

use crate::call::{Fields, must_be, read_line};
use crate::{Call, ErrorKind, Filter, Ledger, Record, Replay, ReplayOptions, Result, State, Versioned};

/// The version of a fixture's format, under the key `fixture`.
const FIXTURE_FORMAT: u32 = 1;

/// Whether fixtures hold the requests, which only model replay needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Requests {
    /// They are left out.
    #[default]
    Omit,
    /// They are written as they were stored, unmasked.
    Keep,
}

impl Ledger {
    /// The calls under `contract` that `filter` chooses, each as one line's value.
    ///
    /// They are masked by the contract's sensitive paths as these are today, also if they were stored
    /// before a path was named.
    pub fn fixtures(
        &self,
        contract: &Contract,
        filter: &Filter,
        requests: Requests,
    ) -> Result<impl Iterator<Item = Result<Value>> + use<>> {
        let replay = Replay::new(contract, &ReplayOptions::default());
        let records = self.records_under(contract, filter)?;
        let fixture = move |mut record: Record| {
            replay.renew_premises(&mut record);
            record.into_fixture(requests)
        };
        Ok(records.map(move |record| record.map(&fixture)))
    }

    /// The same for the calls of plain tools, which are masked by the paths that they were recorded with.
    pub fn tool_fixtures(
        &self,
        filter: &Filter,
        requests: Requests,
    ) -> Result<impl Iterator<Item = Result<Value>> + use<>> {
        Ok(self.tool_records(filter)?.map(move |record| Ok(record?.into_fixture(requests))))
    }
}

impl Record {
    fn into_fixture(mut self, requests: Requests) -> Value {
        let request = self.real().request.clone().filter(|_| requests == Requests::Keep);
        self.request = None;
        let mut fixture = callpact::json::Object::from_iter([("fixture", FIXTURE_FORMAT.into())]);
        let all = self.to_json();
        let wanted = all.as_object().into_iter().flat_map(|it| it.iter());
        let wanted =
            wanted.filter(|(key, _)| !matches!(*key, "digest" | "history" | "text_bytes" | "sealed"));
        fixture
            .extend(wanted.map(|(key, value)| (key, value.clone())).chain(request.map(|it| ("request", it))));
        fixture.extend(self.judged_by.map(|it| ("judged_by", it)));
        Value::Object(fixture)
    }

    /// Reads one line of fixtures.
    ///
    /// A line as `record` takes it will do too. It stands for a call that must be accepted, with the
    /// `value` and `decisions` that it gives, if any.
    pub fn from_fixture(line: &[u8]) -> Result<Self> {
        let mut fields = Fields::of(read_line(line)?)?;
        let format: Option<u32> = fields.read("fixture", "a format's number", |value| value.as_integer())?;
        if let Some(format) = format.filter(|&format| format > FIXTURE_FORMAT) {
            let message =
                format!("the fixture has format {format}, and this release reads up to {FIXTURE_FORMAT}");
            return Err(ErrorKind::NewerFormat.error(message));
        }
        let list = |mut value: Value| value.as_array_mut().map(std::mem::take);
        let versioned = |value: Value| {
            Some(Versioned {
                // A plain tool's correction has no version.
                version: if value["version"].is_null() { None } else { Some(value["version"].as_integer()?) },
                value: value.get("value")?.clone(),
            })
        };
        let (name, call): (_, Call) = (fields.label("name")?.unwrap_or_default(), fields.labels()?);
        let record = Self {
            fingerprint: fields.label("fingerprint")?,
            text: fields.text()?,
            state: fields
                .read("state", "a state", |it| it.as_str()?.parse().ok())?
                .unwrap_or(State::Migrated),
            masked: fields.read("masked", "true or false", |it| it.as_bool())?.unwrap_or_default(),
            value: fields.take("value"),
            repairs: fields.read("repairs", "an array", list)?.unwrap_or_default(),
            errors: fields.read("errors", "an array", list)?.unwrap_or_default(),
            correction: fields.read("correction", "a version and a value", versioned)?,
            migrated: fields.read("migrated", "a version and a value", versioned)?,
            decisions: fields
                .read("decisions", "an object", |it| it.as_object().cloned())?
                .unwrap_or_default(),
            judged_by: fields.read("judged_by", "an object", |it| it.as_object().is_some().then_some(it))?,
            ..Self::received(&name, call)
        };
        if record.text.is_none() && !record.masked { Err(must_be("text", "given")) } else { Ok(record) }
    }

    /// This fixture as a call under the contract with this name, or with none as a call of a plain tool.
    ///
    /// One that belongs to something else is an error, since leaving it out could let a replay pass on the rest.
    pub fn belonging_to(self, contract: Option<&str>) -> Result<Self> {
        let wrong = |wanted: &str| {
            Err(ErrorKind::Invalid.error(format!("the call belongs to {}, and not to {wanted}", self.name)))
        };
        match contract {
            Some(name) if self.name.is_empty() || self.name == name => Ok(Self { name: name.into(), ..self }),
            Some(name) => wrong(name),
            None if self.name.is_empty() => {
                Err(must_be("name", "given, as the name of the tool that was called"))
            }
            None if self.schema_version.is_some() => wrong("a plain tool"),
            None => Ok(self),
        }
    }
}
