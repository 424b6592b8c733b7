//! `callpact review`.

use std::path::PathBuf;

use callpact::json::utf8;
use callpact::{Limits, Value, object};
use callpact_contract::contract::Contract;
use callpact_ledger::{
    Action, CallChange, Cause, Correction, ErrorKind, Filter, Ledger, Paging, Plan, Progress, Record,
    Resolution, Reviewer, Scope, Selection, Settlement, State,
};

use super::group::{self, GroupArgs};
use super::{Location, Subject, counted, load_contract, or_dash, shortened};
use crate::failure::{Exit, Failure};
use crate::input::Input;
use crate::keys::{PrivateKey, PublicKey};
use crate::output::Output;
use crate::table::Table;

/// Work through the calls that were refused, or whose side effect was left unfinished
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  callpact review groups
  callpact review list
  callpact review show r7
  callpact review fix r7 corrected.json --contract ticket.yaml
  callpact review group refusal:max:/priority ticket.yaml --map /priority 5 3")]
pub(crate) struct Args {
    #[command(subcommand)]
    step: Step,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    public_key: PublicKey,
    #[command(flatten)]
    private_key: PrivateKey,
}

#[derive(clap::Subcommand)]
enum Step {
    /// List the calls in review, the oldest first
    List {
        #[command(flatten)]
        subject: Subject,
        /// The most calls to list [default: 100, or all with --json, one a line]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Only calls with this cause, as `review groups` prints it
        #[arg(long, value_name = "CAUSE")]
        cause: Option<Cause>,
    },
    /// Count the calls in review by cause, the largest group first
    Groups {
        #[command(flatten)]
        subject: Subject,
        /// The most groups to list
        #[arg(long, value_name = "N", default_value_t = LISTED)]
        limit: usize,
    },
    /// Show the faulty values of one group, or preview and then apply a change to all its calls
    Group(Box<GroupArgs>),
    /// Show any one call, with its errors, repairs and history
    Show {
        /// The call's request id
        id: String,
        /// Print only its value, in this version of the contract
        #[arg(long = "as", value_name = "N", requires = "contract")]
        version: Option<u32>,
        /// The contract's file
        #[arg(long, value_name = "FILE")]
        contract: Option<PathBuf>,
    },
    /// Correct a call. The correction is validated, and the original is kept
    Fix {
        /// The call's request id
        id: String,
        /// The corrected value as JSON [default: standard input]
        file: Option<PathBuf>,
        /// The contract's file; a plain tool's call needs none
        #[arg(long, value_name = "FILE")]
        contract: Option<PathBuf>,
        /// The correction's version [default: the original's]
        #[arg(long, value_name = "N")]
        version: Option<u32>,
        /// Only check the correction, and warn if its masked values could not be restored
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        signature: Signature,
    },
    /// Close a call without acting on it
    Dismiss {
        /// The call's request id
        id: String,
        #[command(flatten)]
        signature: Signature,
    },
    /// Say whether a side effect that was left unfinished has run
    #[command(group = clap::ArgGroup::new("found").required(true))]
    Settle {
        /// The call's request id
        id: String,
        /// The side effect's name
        action: String,
        /// It took effect, and is not to run again
        #[arg(long, group = "found")]
        ran: bool,
        /// It did not, and may be claimed again
        #[arg(long, group = "found")]
        did_not_run: bool,
        #[command(flatten)]
        signature: Signature,
    },
    /// List the changes that reviewers have made, the newest first
    Changes {
        /// The most changes to list
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
    },
    /// Put the calls of a change back in review, unless they have been acted on
    #[command(group = clap::ArgGroup::new("what").required(true))]
    Undo {
        /// The change's id, as `review changes` prints it
        #[arg(group = "what")]
        change: Option<String>,
        /// Undo only the latest change to the call with this request id
        #[arg(long, group = "what", value_name = "ID")]
        call: Option<String>,
        #[command(flatten)]
        signature: Signature,
    },
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Signature {
    /// Who makes the change
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl From<Signature> for Reviewer {
    fn from(Signature { by, reason }: Signature) -> Self {
        Self { name: by, reason }
    }
}

const LISTED: usize = 100;

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let ledger = args.private_key.give_to(args.public_key.give_to(|| args.location.open())?)?;
    let is_fix = matches!(args.step, Step::Fix { .. });
    let is_check = matches!(args.step, Step::Fix { check: true, .. });
    let changed = match args.step {
        Step::List { subject, limit, cause } => return list(&ledger, subject, cause, limit, out),
        Step::Groups { subject, limit } => return group::groups(ledger, subject, limit, out),
        Step::Group(args) => return group::group(ledger, *args, out),
        Step::Changes { limit } => return group::changes(&ledger, limit, out),
        Step::Undo { change, call, signature } => {
            let applied = match change {
                Some(change) => ledger.undo(&change, &signature.into())?,
                None => ledger.undo_call(&call.unwrap_or_default(), None, &signature.into())?,
            };
            return Ok(group::undone(&applied, out));
        }
        Step::Show { id, version, contract } => {
            let contract = contract.as_deref().map(load_contract).transpose()?;
            declare(&ledger, contract.as_ref(), out);
            let ledger = ledger.with_contracts(contract.clone());
            let record = ledger.get(&id)?;
            let Some((contract, version)) = contract.zip(version) else {
                return show(&ledger, &record, out);
            };
            out.document(&record.value_as(&contract, version)?);
            return Ok(Exit::Ok);
        }
        Step::Fix { id, file, contract, version, check, signature: Signature { by, reason } } => {
            let contract = contract.as_deref().map(load_contract).transpose()?;
            declare(&ledger, contract.as_ref().filter(|_| !check), out);
            if contract.is_none() && ledger.get(&id)?.fingerprint.is_none() {
                return Err(Failure::usage("a correction is checked against its contract")
                    .with_hint("name it with --contract FILE"));
            }
            let bytes = Input::open(file.as_deref())?.bytes(Limits::default())?;
            let text = utf8(&bytes)
                .map_err(|error| Failure::refused(format_args!("the correction: {error}")))?
                .into();
            let correction = Correction { text, version, reason, by, revision: None };
            if check {
                ledger.with_contracts(contract).check(&id, &correction)
            } else {
                ledger.fix(&id, &correction, contract.as_ref())
            }
        }
        Step::Dismiss { id, signature } => resolve(&ledger, id, Resolution::Dismiss, signature),
        Step::Settle { id, action, ran, signature, .. } => {
            let found = if ran { Settlement::Ran } else { Settlement::DidNotRun };
            resolve(&ledger, id, Resolution::Settle { action: Some(action), found }, signature)
        }
    };
    if changed.as_ref().is_ok_and(|record| is_fix && !record.is_correction_restorable()) {
        out.remark(
            "a sensitive value of the correction is stored only as a mask, so the call may return to review \
             when a program records it again; where the model's value is right, keep the mask instead",
        );
    }
    let verb = if is_check { "would be" } else { "is now" };
    match changed {
        Ok(record) if out.wants_json() => out.json(&record.to_json()),
        Ok(record) => out.line(format_args!("{} {verb} {}", record.request_id.escape_debug(), record.state)),
        Err(error) if out.wants_json() && error.kind() == ErrorKind::Refused => {
            out.json(&error.to_json());
            return Ok(Exit::Refused);
        }
        Err(error) => return Err(error.into()),
    }
    Ok(Exit::Ok)
}

fn resolve(
    ledger: &Ledger,
    id: String,
    resolution: Resolution,
    signature: Signature,
) -> callpact_ledger::Result<Record> {
    let scope = Scope::Call { request_id: id.clone(), revision: None };
    ledger.apply(&Plan { scope, resolution }, None, &signature.into())?;
    ledger.get(&id)
}

/// Lets the ledger mask the contract's sensitive paths for those who review without naming it.
pub(super) fn declare(ledger: &Ledger, contract: Option<&Contract>, out: &mut Output) {
    // A reviewer who may only read is still served, and this command masks by the contract itself.
    if let Some(Err(error)) = contract.map(|contract| ledger.declare_sensitive(contract)) {
        out.remark(format_args!("the ledger has not been given the contract's new sensitive paths: {error}"));
    }
}

fn list(
    ledger: &Ledger,
    subject: Subject,
    cause: Option<Cause>,
    limit: Option<usize>,
    out: &mut Output,
) -> Result<Exit, Failure> {
    let (contract, filter) = subject.resolve()?;
    declare(ledger, contract.as_ref(), out);
    let records = match &contract {
        Some(contract) => ledger.review_under(contract, &filter)?,
        None => ledger.review(&filter)?,
    };
    let state = filter.state.or(Some(State::ManualReview));
    let selection = Selection { filter: Filter { state, ..filter.clone() }, cause, outcome: None };
    let mut records = records.filter(|record| record.as_ref().map_or(true, |it| selection.matches(it)));
    if out.wants_json() {
        let mut records = records.take(limit.unwrap_or(usize::MAX));
        while let Some(record) = records.next().filter(|_| !out.is_closed()) {
            out.json(&record?.to_json());
        }
        return Ok(Exit::Ok);
    }
    let mut table = Table::new(["request id", "time", "name", "version", "model", "reason"]);
    let mut listed = 0;
    for record in records.by_ref().take(limit.unwrap_or(LISTED)) {
        let record = record?;
        let (reason, version, time) =
            (shortened(record.reason()), or_dash(record.schema_version), record.time.to_string());
        table.row([record.request_id, time, record.name, version, or_dash(record.model), reason]);
        listed += 1;
    }
    if listed > 0 {
        out.line(table);
    }
    if records.next().is_some() {
        let all = ledger
            .clone()
            .with_contracts(contract)
            .calls(&selection, &Paging { size: 1, ..Paging::default() })?
            .total;
        out.line(format_args!(
            "and {}; raise --limit to see them",
            counted(all.saturating_sub(listed), "more call")
        ));
    } else if listed == 0 {
        out.line(if filter.state.is_some() { "no call is in that state" } else { "nothing to review" });
    }
    Ok(Exit::Ok)
}

fn show(ledger: &Ledger, record: &Record, out: &mut Output) -> Result<Exit, Failure> {
    let (actions, changes) = (ledger.actions(&record.request_id)?, ledger.changes_of(&record.request_id)?);
    if out.wants_json() {
        let (mut json, actions) = (record.to_json(), actions.iter().map(Action::to_json).collect());
        if let Some(members) = json.as_object_mut() {
            members.insert("actions", actions);
            if !changes.is_empty() {
                members.insert("changes", changes.iter().map(CallChange::to_json).collect());
            }
        }
        out.json(&json);
        return Ok(Exit::Ok);
    }
    let mut facts = Table::default();
    let mut fact = |name: &str, text: Option<String>| {
        if let Some(text) = text {
            facts.row([name, &text]);
        }
    };
    fact("request id", Some(record.request_id.clone()));
    fact(if record.fingerprint.is_some() { "tool" } else { "contract" }, Some(record.name.clone()));
    fact("fingerprint", record.fingerprint.clone());
    fact("version", record.schema_version.map(|version| version.to_string()));
    fact("prompt", record.prompt_version.clone());
    fact("model", record.model.clone());
    fact("code", record.code_version.clone());
    fact("stop", record.stop.clone());
    fact("target", record.target.clone());
    fact("server", record.server.clone());
    fact("retry of", record.retry_of.clone());
    for (name, value) in &record.labels {
        fact("label", Some(format!("{name}={value}")));
    }
    fact("state", Some(record.state.to_string()));
    let seal = if record.unsealed { "unsealed" } else { "sealed; --private-key shows it" };
    fact("original", record.sealed.as_ref().map(|_| seal.into()));
    let lost = || format!("unreadable, and not kept: {}", counted(record.text_bytes, "byte"));
    fact("text", Some(record.text.clone().unwrap_or_else(lost)));
    fact("value", record.value.as_ref().map(Value::to_string));
    for repair in &record.repairs {
        let place = object! { "path" => repair["path"].clone(), "was" => repair["was"].clone() };
        fact("repair", Some(format!("{} {place}", repair["code"].as_str().unwrap_or_default())));
    }
    for error in &record.errors {
        fact("error", error["message"].as_str().map(String::from));
    }
    for change in changes.iter().filter(|change| change.undone) {
        fact("undone", change.correction.as_ref().map(|it| it.value.to_string()));
    }
    fact("correction", record.correction.as_ref().map(|it| it.value.to_string()));
    fact("corrected by", record.corrected_by.clone());
    fact("migrated", record.migrated.as_ref().map(|it| it.value.to_string()));
    for (name, outcome) in record.decisions.iter() {
        fact("decision", Some(format!("{name} = {outcome}")));
    }
    for action in &actions {
        fact("action", Some(format!("{}: {}", action.name, action.progress.as_str())));
    }
    let mut history = Table::new(["time", "state", "reason"]);
    for it in &record.history {
        let by = it.by.as_ref().map(|name| format!(" (by {name})")).unwrap_or_default();
        history.row([&it.time.to_string(), it.state.as_str(), &format!("{}{by}", it.reason)]);
    }
    out.line(format_args!("{facts}\n\n{history}"));
    if record.state == State::ManualReview
        && actions.iter().any(|action| action.progress == Progress::Unfinished)
    {
        out.remark("find out whether the unfinished action ran, and say so with `callpact review settle`");
    }
    Ok(Exit::Ok)
}
