//! `callpact review`.

use std::path::PathBuf;

use callpact::json::utf8;
use callpact::{Limits, Value, object};
use callpact_contract::contract::Contract;
use callpact_ledger::{Action, Correction, ErrorKind, Filter, Ledger, Progress, Record, Settlement, State};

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
  callpact review list
  callpact review show r7
  callpact review fix r7 corrected.json --contract ticket.yaml")]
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
        /// The most calls to list [default: 100, or all with --json]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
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
        /// Why, for the history
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Who makes the correction
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
    },
    /// Close a call without acting on it
    Dismiss {
        /// The call's request id
        id: String,
        /// Why, for the history
        #[arg(long, value_name = "TEXT", default_value = "dismissed in review")]
        reason: String,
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
    },
}

const LISTED: usize = 100;

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let ledger = args.private_key.give_to(args.public_key.give_to(|| args.location.open())?)?;
    let changed = match args.step {
        Step::List { subject, limit } => return list(&ledger, subject, limit, out),
        Step::Show { id, version, contract } => {
            let contract = contract.as_deref().map(load_contract).transpose()?;
            declare(&ledger, contract.as_ref(), out);
            let record = contract.as_ref().map_or_else(|| ledger.get(&id), |it| ledger.get_under(&id, it))?;
            let Some((contract, version)) = contract.zip(version) else {
                return show(&record, &ledger.actions(&id)?, out);
            };
            out.document(&record.value_as(&contract, version)?);
            return Ok(Exit::Ok);
        }
        Step::Fix { id, file, contract, version, reason, by } => {
            let contract = contract.as_deref().map(load_contract).transpose()?;
            declare(&ledger, contract.as_ref(), out);
            if contract.is_none() && ledger.get(&id)?.fingerprint.is_none() {
                return Err(Failure::usage("a correction is checked against its contract")
                    .with_hint("name it with --contract FILE"));
            }
            let bytes = Input::open(file.as_deref())?.bytes(Limits::default())?;
            let text = utf8(&bytes)
                .map_err(|error| Failure::refused(format_args!("the correction: {error}")))?
                .into();
            ledger.fix(&id, &Correction { text, version, reason, by, revision: None }, contract.as_ref())
        }
        Step::Dismiss { id, reason } => ledger.dismiss(&id, &reason),
        Step::Settle { id, action, ran, .. } => {
            ledger.settle(&id, &action, if ran { Settlement::Ran } else { Settlement::DidNotRun })
        }
    };
    match changed {
        Ok(record) if out.wants_json() => out.json(&record.to_json()),
        Ok(record) => out.line(format_args!("{} is now {}", record.request_id.escape_debug(), record.state)),
        Err(error) if out.wants_json() && error.kind() == ErrorKind::Refused => {
            out.json(&error.to_json());
            return Ok(Exit::Refused);
        }
        Err(error) => return Err(error.into()),
    }
    Ok(Exit::Ok)
}

/// Lets the ledger mask the contract's sensitive paths for those who review without naming it.
fn declare(ledger: &Ledger, contract: Option<&Contract>, out: &mut Output) {
    // A reviewer who may only read is still served, and this command masks by the contract itself.
    if let Some(Err(error)) = contract.map(|contract| ledger.declare_sensitive(contract)) {
        out.remark(format_args!("the ledger has not been given the contract's new sensitive paths: {error}"));
    }
}

fn list(ledger: &Ledger, subject: Subject, limit: Option<usize>, out: &mut Output) -> Result<Exit, Failure> {
    let (contract, filter) = subject.resolve()?;
    declare(ledger, contract.as_ref(), out);
    let mut records = match &contract {
        Some(contract) => ledger.review_under(contract, &filter)?,
        None => ledger.review(&filter)?,
    };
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
        let all = ledger.count(&Filter { state: filter.state.or(Some(State::ManualReview)), ..filter })?;
        out.line(format_args!(
            "and {}; raise --limit to see them",
            counted(all.saturating_sub(listed), "more call")
        ));
    } else if listed == 0 {
        out.line(if filter.state.is_some() { "no call is in that state" } else { "nothing to review" });
    }
    Ok(Exit::Ok)
}

fn show(record: &Record, actions: &[Action], out: &mut Output) -> Result<Exit, Failure> {
    if out.wants_json() {
        let (mut json, actions) = (record.to_json(), actions.iter().map(Action::to_json).collect());
        json.as_object_mut().map(|members| members.insert("actions", actions));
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
    fact("correction", record.correction.as_ref().map(|it| it.value.to_string()));
    fact("corrected by", record.corrected_by.clone());
    fact("migrated", record.migrated.as_ref().map(|it| it.value.to_string()));
    for (name, outcome) in record.decisions.iter() {
        fact("decision", Some(format!("{name} = {outcome}")));
    }
    for action in actions {
        fact("action", Some(format!("{}: {}", action.name, action.progress.as_str())));
    }
    let mut history = Table::new(["time", "state", "reason"]);
    for it in &record.history {
        history.row([&it.time.to_string(), it.state.as_str(), &it.reason]);
    }
    out.line(format_args!("{facts}\n\n{history}"));
    if record.state == State::ManualReview
        && actions.iter().any(|action| action.progress == Progress::Unfinished)
    {
        out.remark("find out whether the unfinished action ran, and say so with `callpact review settle`");
    }
    Ok(Exit::Ok)
}
