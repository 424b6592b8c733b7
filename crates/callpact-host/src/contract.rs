//! Running a contract for a program.

use callpact::wire::Target;
use callpact::{ParseOptions, Refusal, Value, object};
use callpact_contract::contract::{
    Contract, FOLLOW_INTERVAL, Failure, FailureKind, FileEdit, Judgement, Reading, Version,
};

use crate::{HostError, Language, Options, Result, rounding};

/// The version that a value is in, and the one that is wanted.
#[derive(Clone, Copy, Debug)]
pub struct Route<'a> {
    contract: &'a Contract,
    /// The version of a value that does not name its own.
    pub from: Option<u32>,
    /// The version that is wanted.
    pub to: u32,
}

impl<'a> Route<'a> {
    /// Reads the route. A version is never guessed, but a contract's only one needs no naming.
    pub fn read(contract: &'a Contract, options: &Options) -> Result<Self> {
        let only = (contract.versions().len() == 1).then(|| contract.newest());
        let from = options.count(options.key_for("from", "version"))?.or(only);
        Ok(Self { contract, from, to: options.count("to")?.unwrap_or(contract.newest()) })
    }

    /// Parses a model's text, which is in the wire form of `target` if there is one, and migrates it.
    pub fn parse(
        self,
        text: &[u8],
        target: Option<Target>,
        options: &ParseOptions,
    ) -> Result<Reading, Failure> {
        self.contract.parse_wire(text, self.from, self.to, target, options)
    }

    /// Migrates a stored value.
    pub fn migrate(self, value: Value) -> Result<Value, Failure> {
        self.contract.migrate(value, self.from, self.to)
    }

    /// Takes a stored value to the newest version, and makes the decisions.
    pub fn judge(self, value: Value) -> Result<Judgement, Failure> {
        self.contract.judge(value, self.from)
    }
}

/// The version with this number.
pub fn version(contract: &Contract, number: u32) -> Result<&Version> {
    contract.version(number).ok_or_else(|| HostError::Value(format!("the contract has no version {number}")))
}

/// Refuses a value of the version `number` that would break its rules once each fraction is a double.
pub fn check_as_doubles(contract: &Contract, number: u32, value: &Value) -> Result<(), Refusal> {
    contract.version(number).map_or(Ok(()), |it| rounding::check_as_doubles(it.stamped_schema(), value))
}

/// What a program can ask of a contract without running it.
pub fn summary(contract: &Contract) -> Value {
    object! {
        "name" => contract.name(),
        "file" => contract.file().map(|file| file.to_string_lossy().into_owned()),
        "follow_ms" => FOLLOW_INTERVAL.as_millis() as u64,
        "prompts" => contract.versions().iter().map(Version::prompt).collect::<Value>(),
        "newest" => contract.newest(),
        "version_key" => contract.version_key(),
        "versions" => contract.versions().iter().map(Version::number).collect::<Value>(),
    }
}

/// Asks for `version` from now on.
pub fn set_write(contract: &Contract, version: u32) -> Result<()> {
    contract.set_write(version).map_err(HostError::value)
}

/// Takes up a change of `write` in the contract's file. It is `null` unless there is an edit to report.
pub fn refresh(contract: &Contract) -> Value {
    let report = |edit: FileEdit| {
        let text = edit.to_string();
        object! { "write" => edit.write, "switched" => edit.has_switched, "problem" => edit.problem, "text" => text }
    };
    contract.refresh().map(report).into()
}

/// The form of `failure` that `--json` prints, with the feedback for the model.
pub fn failure_json(failure: &Failure) -> Value {
    let mut json = failure.to_json();
    if let Some(members) = json.as_object_mut() {
        members.insert("feedback", failure.feedback().into());
    }
    json
}

/// [`failure_json`] for a failure on a [`Route`], whose reason says how to give a version that is missing.
pub fn route_failure_json(failure: &Failure, language: Language) -> Value {
    let mut json = failure_json(failure);
    if let (FailureKind::NoVersion, Some(members)) = (failure.kind, json.as_object_mut()) {
        let advice = match language {
            Language::JavaScript => "give the option `from`",
            Language::Python => "pass the value's version as `version=`",
        };
        members.insert("reason", format!("{failure}; {advice}").into());
    }
    json
}
