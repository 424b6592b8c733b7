//! `callpact parse`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use callpact::document::Form;
use callpact::guard::{Guard, Judged, Offer, Policy, Sent, ToolNames};
use callpact::mask::Pointer;
use callpact::reply::{ReadOptions, Toolset};
use callpact::wire::Target;
use callpact::{Mark, ParseOptions, Unknown};
use callpact_ledger::Ledger;

use crate::failure::{Exit, Failure};
use crate::judge::{JudgeOptions, Verdict};
use crate::keys::PublicKey;
use crate::lines::TopArray;
use crate::load::SchemaFile;
use crate::output::Output;
use crate::policy::{AliasOptions, EVERY_TOOL, Pointers, target_parser, tool_names, unknown_parser};

/// Read a model's output: repair what has one reading, and refuse the rest
#[derive(clap::Args)]
#[command(after_help = include_str!("help/parse.txt").trim_ascii_end())]
pub(crate) struct Args {
    #[command(flatten)]
    judge: JudgeOptions,
    /// What to do with undeclared keys
    #[arg(long, value_name = "POLICY", default_value = "strip", value_parser = unknown_parser())]
    unknown: Unknown,
    /// Calls cannot be undone, so repair less; with =TOOL, those of that tool
    #[arg(long, value_name = "TOOL", num_args = 0..=1, require_equals = true, default_missing_value = EVERY_TOOL)]
    destructive: Vec<String>,
    /// Calls change nothing, so read them as data; with =TOOL, those of that tool
    #[arg(long, value_name = "TOOL", num_args = 0..=1, require_equals = true, default_missing_value = EVERY_TOOL)]
    read_only: Vec<String>,
    #[command(flatten)]
    aliases: AliasOptions,
    /// Give absent keys their JSON Schema defaults
    #[arg(long)]
    defaults: bool,
    /// Why the model stopped, in its provider's word, such as length or end_turn
    #[arg(long, value_name = "REASON")]
    stop: Option<String>,
    /// A further stop reason that means a normal end; repeat it for several
    #[arg(long = "normal-stop", value_name = "REASON")]
    normal_stops: Vec<String>,
    /// Decode output that answers the schema as `wire --for TARGET` wrote it
    #[arg(long = "for", value_name = "TARGET", value_parser = target_parser())]
    target: Option<Target>,
    /// Mask this path in remarks and the ledger, such as /password; may be repeated
    #[arg(long, value_name = "PATH", value_parser = Pointer::list)]
    sensitive: Vec<Pointers>,
    /// Record each call or answer in this SQLite file or postgres:// URL
    #[arg(long, value_name = "LEDGER")]
    ledger: Option<PathBuf>,
    #[command(flatten)]
    public_key: PublicKey,
    /// The input is a provider's whole response, or a recorded stream
    #[arg(long, help_heading = "Responses")]
    response: bool,
    /// Recover calls that the model wrote in its text
    #[arg(long, help_heading = "Responses", requires = "response")]
    text_calls: bool,
    /// The answer to read, from 0, where the response has several
    #[arg(long, help_heading = "Responses", requires = "response", value_name = "N")]
    choice: Option<usize>,
    /// The request's limit on output tokens; a reply that spent them all is refused as cut off
    #[arg(long, help_heading = "Responses", requires = "response", value_name = "N")]
    max_tokens: Option<u64>,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let Args { mut judge, response, text_calls, choice, max_tokens, stop, .. } = args;
    // A call is of the tool that `--tool` names, which may be by an old name.
    let called = judge.schema_options.tool.clone();
    let mut renames: Vec<_> = args.aliases.pairs.iter().collect();
    while let Some(at) = renames.iter().position(|(old, _)| Some(old) == judge.schema_options.tool.as_ref()) {
        judge.schema_options.tool = Some(renames.remove(at).1.clone());
    }
    let file = judge.open_schema()?;
    let policy = Policy {
        target: args.target,
        unknown: args.unknown,
        defaults: args.defaults,
        normal_stops: args.normal_stops,
        destructive: tool_names(args.destructive),
        read_only: tool_names(args.read_only),
        aliases: args.aliases.pairs,
        limits: Some(judge.limits()),
        sensitive: args.sensitive.concat(),
        ..Policy::default()
    };
    let mut guard = match file.form() {
        Form::Tools if response && !file.picks_tool() => file.guard(policy)?,
        Form::Tools => file.guard_of_one(policy)?,
        _ => guard_of_answer(&file, policy, out)?,
    };
    if let Some(path) = guard.unused_sensitive_paths().first() {
        return Err(Failure::usage(format_args!(
            "{} has nothing at the sensitive path {path}",
            file.source.name
        )));
    }
    for warning in guard.warnings() {
        out.remark(warning);
    }
    args.public_key.check_with(args.ledger.as_deref())?;
    let not_recorded = Arc::new(OnceLock::new());
    if let Some(location) = &args.ledger {
        let (ledger, first) =
            (args.public_key.give_to(|| Ok(Ledger::open(location)?))?, Arc::clone(&not_recorded));
        let recorder = ledger.guard_recorder(move |error| _ = first.set(error.to_string()));
        guard = guard.with_recorder(Arc::new(recorder)).map_err(Failure::usage)?;
    }
    if judge.reads_lines() && !response {
        judge.top_array = Some(TopArray::under(&file.schema()?));
    }
    judge.is_sensitive = guard
        .tools()
        .chain(guard.built_in_tools())
        .chain(guard.offered_answer())
        .any(|tool| tool.mask().applies());
    let options = ReadOptions {
        parse: ParseOptions { stop, ..ParseOptions::default() },
        text_calls,
        choice,
        max_tokens,
        max_calls: None,
    };
    let exit = judge_input(&judge, &guard.into(), called.as_deref(), response, &options, out)?;
    match not_recorded.get() {
        Some(why) => Err(Failure::usage(format_args!("not every call was recorded: {why}"))),
        None => Ok(exit),
    }
}

fn judge_input(
    judge: &JudgeOptions,
    tools: &Toolset,
    called: Option<&str>,
    response: bool,
    options: &ReadOptions,
    out: &mut Output,
) -> Result<Exit, Failure> {
    if !response {
        let name = tools.offers().next().map(|offer| called.unwrap_or(&offer.name));
        return judge.run(out, |text| {
            let sent = name.map_or_else(|| Sent::answer(text), |name| Sent::text(name, text));
            verdict(tools.judge(sent.stopped(options.parse.stop.as_deref())))
        });
    }
    judge.run(out, |response| {
        let reply = tools.read_with(response, options);
        if tools.offered_answer().is_none() || reply.calls().is_ok_and(|calls| !calls.is_empty()) {
            return Verdict::Reply(Box::new(reply));
        }
        verdict(tools.judge(reply.sent_answer()).into_owned())
    })
}

/// The guard of a schema or a contract, which describes an answer unless an option marks it as a tool's.
fn guard_of_answer(file: &SchemaFile, policy: Policy, out: &mut Output) -> Result<Guard, Failure> {
    let mut offer = match file.form() {
        Form::Contract => offer_of_contract(file, &policy, out)?,
        _ => Offer::answer(file.stem(), file.schema()?),
    };
    if policy.destructive == ToolNames::All {
        offer.mark = Mark::Destructive;
    } else if policy.read_only == ToolNames::All {
        offer.mark = offer.mark.max(Mark::ReadOnly);
    }
    Guard::new([offer], policy).map_err(Failure::usage)
}

fn offer_of_contract(file: &SchemaFile, policy: &Policy, out: &mut Output) -> Result<Offer, Failure> {
    let contract = file.contract_within(policy.limits.unwrap_or_default())?;
    let version = file.version_in(&contract)?;
    let has_its_functions = file.own_contract().is_some() || !contract.calls_functions();
    if let Some(terms) = contract.asking_for(version.number()).filter(|_| has_its_functions) {
        return Ok(Offer::answer(contract.name(), terms));
    }
    out.remark("the contract calls a program's functions, so only its schema is checked here");
    let schema = if policy.target.is_some() { version.schema() } else { version.stamped_schema() };
    Ok(Offer {
        mark: if contract.destructive() { Mark::Destructive } else { Mark::Unmarked },
        sensitive: contract.sensitive(version.number()).to_vec(),
        ..Offer::answer(contract.name(), schema.clone())
    })
}

/// The verdict, with an accepted value in the version that the model wrote.
fn verdict(judged: Judged<'_>) -> Verdict<'_> {
    let masked = if judged.is_clean() { None } else { judged.masked().map(Box::new) };
    Verdict::Value(
        if judged.decisions().is_some() { judged.parsed().clone() } else { judged.into_outcome() },
        masked,
    )
}
