//! A stored call.

use callpact::json::Object;
use callpact::{Value, object};

use crate::{Call, ErrorKind, Labels, Result, State, Time, Transition};

/// A value, and the contract's version that it is in. A plain tool's values have none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Versioned {
    /// The version.
    pub version: Option<u32>,
    /// The value.
    pub value: Value,
}

impl Versioned {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! { "version" => self.version, "value" => self.value.clone() }
    }
}

/// A record as it was before it was masked on its way out of the ledger. Only replay reads it.
#[derive(Clone, Default)]
pub(crate) struct Unmasked(pub(crate) Option<Box<Record>>);

impl std::fmt::Debug for Unmasked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

/// Records are equal if they show the same.
impl PartialEq for Unmasked {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Unmasked {}

/// A call as the ledger holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// What identifies the call.
    pub request_id: String,
    /// The name of its contract or tool.
    pub name: String,
    /// The fingerprint of a plain tool's schema. A call under a contract has none.
    pub fingerprint: Option<String>,
    /// The contract's version that the text is in, if that is known.
    pub schema_version: Option<u32>,
    /// The label of the prompt.
    pub prompt_version: Option<String>,
    /// The model's name.
    pub model: Option<String>,
    /// The label of the program that made the call.
    pub code_version: Option<String>,
    /// Why the model stopped.
    pub stop: Option<String>,
    /// The name of the wire form that the model wrote in. The text of a masked record is already decoded.
    pub target: Option<String>,
    /// The server whose tool was called.
    pub server: Option<String>,
    /// The user's own labels.
    pub labels: Labels,
    /// The request id of the refused call that this one tries again.
    pub retry_of: Option<String>,
    /// When the call was made.
    pub time: Time,
    /// Where it stands.
    pub state: State,
    /// Whether it was stored under sensitive paths, with [`MASK`](crate::MASK) in place of values.
    pub masked: bool,
    /// The raw output. In a masked record it is the masked JSON that was read from that, if any could be.
    pub text: Option<String>,
    /// What masking took out of the call, encrypted. [`to_json`](Self::to_json) says only whether it is there.
    pub sealed: Option<Vec<u8>>,
    /// The length of the raw output.
    pub text_bytes: u64,
    /// A hash of the raw output, keyed for this ledger. That of a masked record also has a key from outside it.
    pub digest: String,
    /// The request's body.
    pub request: Option<Value>,
    /// What the text parsed to, in its own version.
    pub value: Option<Value>,
    /// What parsing changed, as `--json` prints it. An undeclared key's entry also has its value's `type`.
    pub repairs: Vec<Value>,
    /// Why the text was refused, in the same form. They stay after a correction.
    pub errors: Vec<Value>,
    /// What a reviewer put in the text's place.
    pub correction: Option<Versioned>,
    /// The whole text of a masked correction, encrypted. It is not in [`to_json`](Self::to_json).
    pub sealed_correction: Option<Vec<u8>>,
    /// Who made the correction, if they gave a name.
    pub corrected_by: Option<String>,
    /// The accepted value in the version that was then the newest, if it was in an older one.
    pub migrated: Option<Versioned>,
    /// The contract's decisions on the accepted value.
    pub decisions: Object,
    /// Each change of state, the oldest first.
    pub history: Vec<Transition>,
    /// The rules under which the call was judged, so that replay can tell which have changed.
    pub(crate) judged_by: Option<Value>,
    /// What shows whether the masks in the correction stand for the values that the model sent.
    pub(crate) correction_check: Option<Value>,
    /// Whether it has the real values of a sealed call, because it was read with the private key.
    pub unsealed: bool,
    /// If it is unsealed, the masked record that the ledger has.
    pub(crate) as_stored: Option<Box<Record>>,
    pub(crate) unmasked: Unmasked,
}

impl Record {
    pub(crate) fn received(name: &str, call: Call) -> Self {
        let Call {
            request_id,
            text,
            schema_version,
            prompt_version,
            model,
            code_version,
            stop,
            request,
            time,
            target,
            server,
            labels,
            retry_of,
        } = call;
        let time = time.unwrap_or_else(Time::now);
        let mut history = Vec::with_capacity(4);
        history.push(Transition { state: State::Received, time, reason: "recorded".into(), by: None });
        Self {
            request_id,
            name: name.into(),
            schema_version,
            prompt_version,
            model,
            code_version,
            stop,
            time,
            target: target.map(|target| target.as_str().into()),
            server,
            labels,
            retry_of,
            text_bytes: text.len() as u64,
            text: Some(text),
            request,
            history,
            ..Self::default()
        }
    }

    /// The correction, or else the value if nothing was wrong with it, and the version that it is in.
    pub fn accepted(&self) -> Option<(&Value, Option<u32>)> {
        match &self.correction {
            Some(correction) => Some((&correction.value, correction.version)),
            None => self
                .value
                .as_ref()
                .filter(|_| self.errors.is_empty())
                .map(|value| (value, self.schema_version)),
        }
    }

    /// The accepted value in the version that was the newest when it was stored.
    pub fn latest(&self) -> Option<(&Value, Option<u32>)> {
        self.migrated.as_ref().map(|migrated| (&migrated.value, migrated.version)).or_else(|| self.accepted())
    }

    /// The record with as much of its real values as the ledger has.
    pub(crate) fn real(&self) -> &Self {
        self.unmasked.0.as_deref().unwrap_or(self)
    }

    /// The wire form that the model wrote in.
    pub(crate) fn wire_target(&self) -> Option<callpact::wire::Target> {
        self.target.as_deref()?.parse().ok()
    }

    /// Why the call is in its state.
    pub fn reason(&self) -> &str {
        self.history.last().map_or("", |transition| &transition.reason)
    }

    /// How many changes the record has had. Each adds an entry to its history, which is never shortened, so two
    /// readers who see the same revision see the same record.
    pub fn revision(&self) -> usize {
        self.history.len()
    }

    /// Refuses an edit that was made on the revision `seen`, if the record has changed since.
    pub(crate) fn check_revision(&self, seen: Option<usize>) -> Result<()> {
        if seen.is_none_or(|seen| seen == self.revision()) {
            return Ok(());
        }
        let (id, state) = (&self.request_id, self.state);
        Err(ErrorKind::Conflict
            .error(format!("call {id:?} has changed since it was read, and is now {state}")))
    }

    /// Names the person who made the latest change.
    pub(crate) fn sign(&mut self, by: Option<&str>) -> Result<()> {
        if let (Some(latest), Some(by)) = (self.history.last_mut(), by) {
            crate::call::check_name("a reviewer's name", by)?;
            latest.by = Some(by.into());
        }
        Ok(())
    }

    pub(crate) fn check_leads_to(&self, state: State) -> Result<()> {
        if self.state.leads_to(state) {
            return Ok(());
        }
        let (id, now) = (&self.request_id, self.state);
        Err(ErrorKind::State.error(format!("call {id:?} is {now}, and cannot become {state}")))
    }

    pub(crate) fn enter(&mut self, state: State, time: Time, reason: impl Into<String>) -> Result<()> {
        self.check_leads_to(state).map(|()| self.note(state, time, reason.into()))
    }

    /// Adds an entry to the history, also one that keeps the state or that undoes the entry before.
    pub(crate) fn note(&mut self, state: State, time: Time, reason: String) {
        self.state = state;
        self.history.push(Transition { state, time, reason, by: None });
    }

    /// The form that `--json` prints. It leaves out what is absent, and a masked record's request.
    pub fn to_json(&self) -> Value {
        let list = |items: &[Value]| Some(Value::from(items.to_vec()));
        let label = |label: &Option<String>| label.as_deref().map(Value::from);
        let labels = self.labels.iter().map(|(name, value)| (name.as_str(), Value::from(value.as_str())));
        let members = [
            ("request_id", Some(self.request_id.as_str().into())),
            ("name", Some(self.name.as_str().into())),
            ("fingerprint", label(&self.fingerprint)),
            ("schema_version", self.schema_version.map(Value::from)),
            ("prompt_version", label(&self.prompt_version)),
            ("model", label(&self.model)),
            ("code_version", label(&self.code_version)),
            ("stop", label(&self.stop)),
            ("target", label(&self.target)),
            ("server", label(&self.server)),
            ("labels", (!self.labels.is_empty()).then(|| Value::Object(labels.collect()))),
            ("retry_of", label(&self.retry_of)),
            ("time", Some(self.time.to_string().into())),
            ("state", Some(self.state.as_str().into())),
            ("masked", Some(self.masked.into())),
            ("sealed", self.sealed.is_some().then_some(true.into())),
            ("unsealed", self.unsealed.then_some(true.into())),
            ("text", label(&self.text)),
            ("text_bytes", Some(self.text_bytes.into())),
            ("digest", Some(self.digest.as_str().into())),
            ("request", self.request.clone().filter(|_| !self.masked)),
            ("value", self.value.clone()),
            ("repairs", list(&self.repairs)),
            ("errors", list(&self.errors)),
            ("correction", self.correction.as_ref().map(Versioned::to_json)),
            ("corrected_by", label(&self.corrected_by)),
            ("migrated", self.migrated.as_ref().map(Versioned::to_json)),
            ("decisions", Some(Value::Object(self.decisions.clone()))),
            ("history", Some(self.history.iter().map(Transition::to_json).collect())),
        ];
        Value::Object(members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
    }
}

callpact::serialize_as_json!(Versioned, Record);
