//! `callpact record`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use callpact::guard::Policy;
use callpact::mask::Pointer;
use callpact::wire::Target;
use callpact::{Limits, Value, object};
use callpact_ledger::{
    FieldPath, ImportOptions, Imported, Importer, Ledger, Pending, Receipt, RecordOptions, State,
};

use super::basis::{Basis, guard_of};
use super::{Location, Parsing, counted, label};
use crate::failure::{Exit, Failure};
use crate::input::Input;
use crate::keys::PublicKey;
use crate::lines::{Line, TopArray, each_line};
use crate::output::Output;
use crate::policy::{LevelOptions, Pointers};

/// Store model outputs in the ledger, parsed and judged under a contract or by a list of tools
#[derive(clap::Args)]
#[command(after_help = include_str!("../help/record.txt").trim_ascii_end())]
pub(crate) struct Args {
    /// The file of the contract, or of the tools
    contract: PathBuf,
    /// The calls, as JSON Lines, a JSON array or indented records [default: standard input]
    file: Option<PathBuf>,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    public_key: PublicKey,
    #[command(flatten)]
    parsing: Parsing,
    /// Take a field from this JSON Pointer, such as text=/output or reply=/response; end it with ? if a line may lack it
    #[arg(long = "field", value_name = "NAME=PATH")]
    fields: Vec<FieldPath>,
    /// The tool whose calls the contract describes; with a list of tools, that of each line that names none
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Read OpenTelemetry's spans of tools that ran, in place of those with the model's output
    #[arg(long)]
    tool_spans: bool,
    /// Decode each line that has no `target` from the form that `wire --for TARGET` wrote
    #[arg(long = "for", value_name = "TARGET")]
    target: Option<Target>,
    /// The version that the model was asked for, in each line that does not say
    #[arg(long, value_name = "N")]
    schema_version: Option<u32>,
    /// The prompt's label, for each line that has none
    #[arg(long, value_name = "LABEL")]
    prompt_version: Option<String>,
    /// Give this label to each call that lacks it; repeat it for several
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// Store each request, unmasked, even though the contract has sensitive paths
    #[arg(long)]
    keep_requests: bool,
    /// Mask this path of the tools' arguments, such as /password; may be repeated
    #[arg(long, help_heading = "Tools", value_name = "PATH", value_parser = Pointer::list)]
    sensitive: Vec<Pointers>,
    #[command(flatten, next_help_heading = "Tools")]
    levels: LevelOptions,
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
    /// The line's number for each thing that a line held, and what became of that if it is not among `pending`.
    lines: Vec<(u64, Option<Answer>)>,
    pending: Vec<Pending>,
}

enum Answer {
    Stored(Receipt),
    PassedOver(&'static str),
    NotStored(Fault),
}

#[derive(Default)]
struct Counts {
    accepted: u64,
    in_review: u64,
    known: u64,
    faulty: u64,
    passed_over: BTreeMap<&'static str, u64>,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let (basis, input) = (Basis::open(&args.contract)?, Input::open(args.file.as_deref())?);
    basis.check_options(&args.levels, !args.sensitive.is_empty())?;
    let (ledger, importer) = importer_for(&basis, &args)?;
    let mut counts = Counts::default();
    let work = |line: Line, batch: &mut PreparedLines| prepare(&importer, line, batch);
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
            let mut answers = answers.map(|(receipt, call)| match receipt {
                Ok(receipt) => Answer::Stored(receipt),
                Err(error) => Answer::NotStored(Fault::of(&error, Some(call.request_id()))),
            });
            for (number, answer) in lines {
                if let Some(answer) = answer.or_else(|| answers.next()) {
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
        for (reason, count) in &counts.passed_over {
            out.line(format_args!("passed over {count}: {reason}"));
        }
    }
    // A file of which nothing is used is probably not the one that was meant, or lacks an option.
    let used_nothing =
        counts.accepted + counts.in_review + counts.known == 0 && !counts.passed_over.is_empty();
    Ok(Exit::from_verdict(counts.faulty == 0 && !used_nothing))
}

fn importer_for(basis: &Basis, args: &Args) -> Result<(Ledger, Importer), Failure> {
    let options = ImportOptions {
        fields: args.fields.clone(),
        tool: args.tool.clone(),
        tool_spans: args.tool_spans,
        target: args.target,
        schema_version: args.schema_version,
        prompt_version: args.prompt_version.clone(),
        labels: args.labels.iter().cloned().collect(),
    };
    let open = || args.public_key.give_to(|| Ok(Ledger::open(args.location.path())?));
    match basis {
        Basis::Contract(contract) => {
            let recording =
                RecordOptions { parse: args.parsing.options(), keep_requests: args.keep_requests };
            let ledger = open()?;
            Ok((ledger.clone(), ledger.importer(contract, &recording, options)?))
        }
        Basis::Tools(file) => {
            let guard = |preset| {
                let policy = Policy { sensitive: args.sensitive.concat(), ..preset };
                guard_of(file, policy, &args.parsing, &args.levels)
            };
            let (guard, served) = (guard(Policy::default())?, guard(Policy::proxy())?);
            if let Some(path) = guard.unused_sensitive_paths().first() {
                return Err(Failure::usage(format_args!("no tool has the sensitive path {path}")));
            }
            let ledger = open()?;
            Ok((ledger.clone(), ledger.tool_importer(guard, options)?.with_proxy(served)))
        }
    }
}

fn prepare(importer: &Importer, line: Line, batch: &mut PreparedLines) {
    let text = match line.text {
        Ok(text) => text,
        Err(refusal) => {
            let fault = Fault { request_id: None, code: "invalid", message: format!("the line {refusal}") };
            return batch.lines.push((line.number, Some(Answer::NotStored(fault))));
        }
    };
    for imported in importer.read(text) {
        let answer = match imported {
            Ok(Imported::Call(call)) => {
                batch.pending.push(call);
                None
            }
            Ok(Imported::PassedOver(reason)) => Some(Answer::PassedOver(reason)),
            Err(error) => Some(Answer::NotStored(Fault::of(&error, None))),
        };
        batch.lines.push((line.number, answer));
    }
}

fn show(out: &mut Output, number: u64, answer: Answer) {
    let with_line = |mut json: Value| {
        if let Some(members) = json.as_object_mut() {
            members.insert("line", number.into());
        }
        json
    };
    match (answer, out.wants_json()) {
        (Answer::Stored(receipt), true) => out.json(&with_line(receipt.to_json())),
        (Answer::PassedOver(reason), true) => {
            out.json(&with_line(object! { "ok" => true, "passed_over" => reason }));
        }
        (Answer::NotStored(Fault { request_id, code, message }), true) => {
            out.json(&with_line(
                object! { "ok" => false, "request_id" => request_id, "code" => code, "message" => message },
            ));
        }
        (Answer::NotStored(fault), false) => out.remark(format_args!("line {number}: {}", fault.message)),
        (_, false) => {}
    }
}

impl Counts {
    fn add(&mut self, answer: &Answer) {
        *match answer {
            Answer::NotStored(_) => &mut self.faulty,
            Answer::PassedOver(reason) => self.passed_over.entry(reason).or_default(),
            Answer::Stored(receipt) if !receipt.is_new => &mut self.known,
            Answer::Stored(receipt) if receipt.state == State::ManualReview => &mut self.in_review,
            Answer::Stored(_) => &mut self.accepted,
        } += 1;
    }

    fn summary(&self) -> String {
        let Self { accepted, in_review, known, faulty, .. } = *self;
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
