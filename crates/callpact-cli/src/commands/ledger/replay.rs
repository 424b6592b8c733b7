//! `callpact replay`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use callpact::Limits;
use callpact::guard::Policy;
use callpact_ledger::{Filter, Record, Replay, ReplayOptions, Report, ToolReplay};

use super::basis::{Basis, guard_of};
use super::{Filters, Location, Parsing, calls_bar, counted, or_dash, shortened};
use crate::failure::{Exit, Failure};
use crate::input::Input;
use crate::keys::PrivateKey;
use crate::lines::{Line, TopArray, each_line};
use crate::output::Output;
use crate::policy::LevelOptions;
use crate::table::Table;

/// Judge the stored calls again with today's contract or tools, or send their requests to another model
#[derive(clap::Args)]
#[command(after_help = include_str!("../help/replay.txt").trim_ascii_end())]
pub(crate) struct Args {
    /// The file of the contract, or of the tools
    contract: PathBuf,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    private_key: PrivateKey,
    /// Replay the calls in this file, as `callpact fixtures` writes it, and use no ledger
    #[arg(long, value_name = "FILE", conflicts_with = "ledger")]
    fixtures: Option<PathBuf>,
    /// The most changes to list; all are counted [default: 50, or 1000 with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Pass this change although masks keep it from being judged, such as 'invariant odd'; may be repeated
    #[arg(long, value_name = "NAME")]
    accept: Vec<String>,
    #[command(flatten)]
    parsing: Parsing,
    /// Only calls of the tool with this name, where the file has tools
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    #[command(flatten, next_help_heading = "Tools")]
    levels: LevelOptions,
    #[command(flatten)]
    filters: Filters,
    #[cfg(feature = "model-replay")]
    #[command(flatten)]
    model: model::Options,
}

const LISTED: usize = 50;

type Calls<'a> = &'a mut dyn Iterator<Item = Result<Record, Failure>>;

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let basis = Basis::open(&args.contract)?;
    basis.check_options(&args.levels, false)?;
    let most_changes =
        args.limit.unwrap_or(if out.wants_json() { ReplayOptions::default().most_changes } else { LISTED });
    let options = ReplayOptions { parse: args.parsing.options(), most_changes, accept: args.accept };
    let filter = args.filters.into_filter(basis.name().or(args.tool.as_deref()));
    #[cfg(feature = "model-replay")]
    let (endpoint, filter) = args.model.split(filter)?;
    let tool_replay = |file| {
        let guard = |preset| guard_of(file, preset, &args.parsing, &args.levels);
        Ok::<_, Failure>(
            ToolReplay::new(guard(Policy::default())?, &options).with_proxy(guard(Policy::proxy())?),
        )
    };
    #[cfg(feature = "model-replay")]
    if endpoint.is_some() && matches!(basis, Basis::Tools(_)) {
        return Err(Failure::usage("--endpoint needs a contract"));
    }
    let report = match &args.fixtures {
        Some(path) => with_fixtures(path, basis.name(), &filter, |calls| match &basis {
            #[cfg(feature = "model-replay")]
            Basis::Contract(contract) if let Some(endpoint) = &endpoint => {
                Replay::new(contract, &options).run_model(calls, endpoint)
            }
            Basis::Contract(contract) => Replay::new(contract, &options).run(calls),
            Basis::Tools(file) => tool_replay(file)?.run(calls),
        })?,
        None => {
            let ledger = args.private_key.give_to(args.location.open()?)?;
            let bar = calls_bar(&ledger, &filter)?;
            match &basis {
                #[cfg(feature = "model-replay")]
                Basis::Contract(contract) if let Some(endpoint) = &endpoint => {
                    let records = bar.wrap_iter(ledger.records_under(contract, &filter)?);
                    Replay::new(contract, &options)
                        .run_model(records.map(|record| Ok::<_, Failure>(record?)), endpoint)?
                }
                Basis::Contract(contract) => {
                    ledger.replay_with(contract, &filter, &options, || bar.inc(1))?
                }
                Basis::Tools(file) => ledger.replay_tools(&tool_replay(file)?, &filter, || bar.inc(1))?,
            }
        }
    };
    if out.wants_json() {
        out.json(&report.to_json());
    } else {
        describe(&report, out);
    }
    if report.total().calls() == 0 {
        let hint = if filter.model.is_some() { "; without --endpoint, --model is a filter" } else { "" };
        let subject = basis.name().map_or("of a plain tool".into(), |name| format!("under {name}"));
        out.remark(format_args!("no call {subject} was chosen, so that nothing was checked{hint}"));
    }
    if !report.unproved.is_empty() {
        out.remark("replay with --private-key to judge sealed calls, or pass a change that you have checked with --accept NAME");
    }
    Ok(Exit::from_verdict(report.passed()))
}

/// Runs `judge` on the calls that `filter` chooses in a file. They are those of `contract`, or else of plain tools.
fn with_fixtures(
    path: &Path,
    contract: Option<&str>,
    filter: &Filter,
    judge: impl FnOnce(Calls) -> Result<Report, Failure>,
) -> Result<Report, Failure> {
    let input = Input::open(Some(path))?;
    let file = input.name.clone();
    let has_calls = AtomicBool::new(false);
    let read = |line: Line, batch: &mut Vec<Result<Record, Failure>>| {
        has_calls.store(true, Ordering::Relaxed);
        let fault = |why: String| Failure::usage(format_args!("{file}: line {}: {why}", line.number));
        let text = line.text.map_err(|refusal| fault(format!("the line {refusal}")));
        let read = |text: &str| Record::from_fixture(text.as_bytes())?.belonging_to(contract);
        match text.and_then(|text| read(text).map_err(|error| fault(error.to_string()))) {
            Ok(record) => batch.extend(filter.matches(&record).then_some(Ok(record))),
            Err(failure) => batch.push(Err(failure)),
        }
    };
    let report = std::thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(1);
        scope.spawn(move || {
            let send = |batch| Ok(sender.send(batch).map_or(ControlFlow::Break(()), ControlFlow::Continue));
            if let Err(failure) = each_line(input, Limits::default(), TopArray::ListOfRecords, read, send) {
                _ = sender.send(vec![Err(failure)]);
            }
        });
        judge(&mut batches.into_iter().flatten())
    })?;
    // A failed export leaves such a file, and a check of it could never fail.
    if !has_calls.load(Ordering::Relaxed) {
        return Err(Failure::usage(format_args!("{file} has no calls")));
    }
    Ok(report)
}

fn describe(report: &Report, out: &mut Output) {
    if report.total().calls() == 0 {
        return;
    }
    let (heading, rows): (_, Vec<_>) = match report.tools.is_empty() {
        true => ("version", report.versions.iter().map(|(version, it)| (or_dash(*version), it)).collect()),
        false => ("tool", report.tools.iter().map(|(name, it)| (name.clone(), it)).collect()),
    };
    let mut versions = Table::new([heading, "calls", "accepted", "refused", "skipped"]);
    for (label, it) in rows {
        let counts = [it.calls(), it.accepted, it.refused, it.skipped].map(|count| count.to_string());
        versions.row([label].into_iter().chain(counts));
    }
    out.line(format_args!("{versions}\n"));
    if !report.changes.is_empty() {
        let mut changes = Table::new(["request id", "change", "before", "after"]);
        for change in &report.changes {
            let [id, what, before, after] = change.in_words();
            changes.row([id, shortened(&what), shortened(&before), shortened(&after)]);
        }
        out.line(format_args!("{changes}\n"));
    }
    if report.changes_left_out > 0 {
        out.line(format_args!(
            "not listed: {}; raise --limit to see them",
            counted(report.changes_left_out, "change")
        ));
    }
    for line in report.summary() {
        out.line(line);
    }
}

#[cfg(feature = "model-replay")]
mod model {
    use std::time::Duration;

    use callpact_ledger::{Endpoint, Filter, parse_duration};

    use crate::failure::Failure;

    #[derive(clap::Args)]
    #[command(next_help_heading = "Model replay", about = None, long_about = None)]
    pub(super) struct Options {
        /// Send the stored requests to this OpenAI-compatible endpoint. --model then names the model to ask
        #[arg(long, value_name = "URL", requires = "model")]
        endpoint: Option<String>,
        /// Only calls that this model made
        #[arg(long, value_name = "NAME", requires = "endpoint")]
        recorded_model: Option<String>,
        /// The environment variable that holds the key [default: CALLPACT_API_KEY]
        #[arg(long, value_name = "NAME", requires = "endpoint")]
        key_env: Option<String>,
        /// How long one request may take [default: 60s]
        #[arg(long, value_name = "TIME", requires = "endpoint", value_parser = parse_duration)]
        timeout: Option<Duration>,
        /// How often a failed request is sent again [default: 3]
        #[arg(long, value_name = "N", requires = "endpoint")]
        retries: Option<u32>,
        /// The most requests to send, retries included [default: 100]
        #[arg(long, value_name = "N", requires = "endpoint")]
        max_requests: Option<u64>,
    }

    impl Options {
        /// The endpoint, if there is one, and the filter that is then left.
        pub(super) fn split(self, filter: Filter) -> Result<(Option<Endpoint>, Filter), Failure> {
            let (Some(url), Some(model)) = (self.endpoint, &filter.model) else { return Ok((None, filter)) };
            // The name is not shown, since it may be the key itself, given by mistake.
            if self.key_env.as_ref().is_some_and(|name| std::env::var_os(name).is_none()) {
                return Err(Failure::usage("the variable that --key-env names is not set"));
            }
            let usual = Endpoint::new(url, model);
            let endpoint = Endpoint {
                key_variable: self.key_env.unwrap_or_else(|| usual.key_variable.clone()),
                timeout: self.timeout.unwrap_or(usual.timeout),
                retries: self.retries.unwrap_or(usual.retries),
                most_requests: self.max_requests.unwrap_or(usual.most_requests),
                ..usual
            };
            Ok((Some(endpoint), Filter { model: self.recorded_model, ..filter }))
        }
    }
}
