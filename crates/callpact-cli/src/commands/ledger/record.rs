//! `callpact record`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use callpact::wire::Target;
use callpact::{Limits, Value, object};
use callpact_ledger::{Call, Ledger, Pending, Receipt, RecordOptions, Recorder, State};

use super::{Location, Parsing, counted, label, load_contract};
use crate::failure::{Exit, Failure};
use crate::input::Input;
use crate::keys::PublicKey;
use crate::lines::{Line, TopArray, each_line};
use crate::output::Output;

/// Store model outputs in the ledger, parsed and judged under a contract
#[derive(clap::Args)]
#[command(after_help = "\
Each line is an object with request_id and text, and perhaps schema_version, prompt_version, model,
code_version, stop (or finish_reason), request, time, target, server, labels and retry_of. With
--json, each line is answered once its call is on disk.

Example:
  callpact record ticket.yaml calls.jsonl")]
pub(crate) struct Args {
    /// The contract's file
    contract: PathBuf,
    /// The calls, as JSON Lines, a JSON array or indented records [default: standard input]
    file: Option<PathBuf>,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    public_key: PublicKey,
    #[command(flatten)]
    parsing: Parsing,
    /// Decode each line that has no `target` from the form that `wire --for TARGET` wrote
    #[arg(long = "for", value_name = "TARGET")]
    target: Option<Target>,
    /// Give this label to each call that lacks it; repeat it for several
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// Store each request, unmasked, even though the contract has sensitive paths
    #[arg(long)]
    keep_requests: bool,
}

/// Why a line was not stored.
struct Fault {
    request_id: Option<String>,
    code: &'static str,
    message: String,
}

impl Fault {
    fn of(error: &callpact_ledger::Error, request_id: Option<&str>) -> Self {
        Self {
            request_id: request_id.map(String::from),
            code: error.kind().as_str(),
            message: error.to_string(),
        }
    }
}

#[derive(Default)]
struct PreparedLines {
    /// Each line's number, and its fault if it is not among `pending`.
    lines: Vec<(u64, Option<Fault>)>,
    pending: Vec<Pending>,
}

#[derive(Default)]
struct Counts {
    accepted: u64,
    in_review: u64,
    known: u64,
    faulty: u64,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let (contract, input) = (load_contract(&args.contract)?, Input::open(args.file.as_deref())?);
    let ledger = args.public_key.give_to(|| Ok(Ledger::open(args.location.path())?))?;
    let options = RecordOptions { parse: args.parsing.options(), keep_requests: args.keep_requests };
    let recorder = ledger.recorder(&contract, &options)?;
    let mut counts = Counts::default();
    let work = |line: Line, batch: &mut PreparedLines| {
        let number = line.number;
        batch
            .lines
            .push((number, prepare(&recorder, &args, line).map(|call| batch.pending.push(call)).err()));
    };
    each_line(
        input,
        Limits::default(),
        TopArray::ListOfRecords,
        work,
        |PreparedLines { lines, pending }| {
            let first = lines.first().map_or(0, |(number, _)| *number);
            let receipts = ledger.commit(&pending).map_err(|error| {
                let hint = format!(
                    "nothing before line {first} is lost; the same command, run again, stores the rest"
                );
                Failure::from(error).with_hint(hint)
            })?;
            let answers = receipts.into_iter().zip(&pending);
            let mut answers = answers
                .map(|(receipt, call)| receipt.map_err(|error| Fault::of(&error, Some(call.request_id()))));
            for (number, fault) in lines {
                if let Some(answer) = fault.map(Err).or_else(|| answers.next()) {
                    counts.add(&answer);
                    show(out, number, answer);
                }
            }
            out.flush();
            Ok(ControlFlow::Continue(()))
        },
    )?;
    if !out.wants_json() {
        out.line(counts.summary());
    }
    Ok(Exit::from_verdict(counts.faulty == 0))
}

fn prepare(recorder: &Recorder, args: &Args, line: Line) -> Result<Pending, Fault> {
    let text = line.text.map_err(|refusal| Fault {
        request_id: None,
        code: "invalid",
        message: format!("the line {refusal}"),
    })?;
    let mut call = Call::from_line(text.as_bytes()).map_err(|error| Fault::of(&error, None))?;
    call.target = call.target.or(args.target);
    for (name, value) in &args.labels {
        call.labels.entry(name.clone()).or_insert_with(|| value.clone());
    }
    recorder.prepare(call).map_err(|error| Fault::of(&error, None))
}

fn show(out: &mut Output, number: u64, answer: Result<Receipt, Fault>) {
    let with_line = |mut json: Value| {
        if let Some(members) = json.as_object_mut() {
            members.insert("line", number.into());
        }
        json
    };
    match (answer, out.wants_json()) {
        (Ok(receipt), true) => out.json(&with_line(receipt.to_json())),
        (Ok(_), false) => {}
        (Err(Fault { request_id, code, message }), true) => {
            out.json(&with_line(
                object! { "ok" => false, "request_id" => request_id, "code" => code, "message" => message },
            ));
        }
        (Err(fault), false) => out.remark(format_args!("line {number}: {}", fault.message)),
    }
}

impl Counts {
    fn add(&mut self, answer: &Result<Receipt, Fault>) {
        *match answer {
            Err(_) => &mut self.faulty,
            Ok(receipt) if !receipt.is_new => &mut self.known,
            Ok(receipt) if receipt.state == State::ManualReview => &mut self.in_review,
            Ok(_) => &mut self.accepted,
        } += 1;
    }

    fn summary(&self) -> String {
        let Self { accepted, in_review, known, faulty } = *self;
        let recorded = counted(accepted + in_review, "call");
        let mut summary = format!("recorded {recorded}: {accepted} accepted, {in_review} for review");
        if known > 0 {
            summary += &format!("; {known} recorded before");
        }
        if faulty > 0 {
            summary += &format!("; {} not stored", counted(faulty, "line"));
        }
        summary
    }
}
