//! `callpact drift`.

use callpact::Value;
use callpact_ledger::{Counts, Drift, DriftOptions, Overview, Proposal, Rate, RateLimits, Source};

use super::{Location, Subject, adopt, calls_spinner, counted, or_dash, shortened};
use crate::failure::{Exit, Failure};
use crate::output::Output;
use crate::table::Table;

/// Count repairs and refusals, and propose to adopt the keys that models keep inventing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  callpact drift ticket.yaml --since 7d\n  callpact drift --tool edit_file --json\n  callpact drift --since 1d --max-refusal-rate 2%"
)]
pub(crate) struct Args {
    #[command(flatten)]
    location: Location,
    /// In how many calls a key must occur to be proposed
    #[arg(long, value_name = "N", default_value_t = DriftOptions::default().fewest_calls)]
    min_calls: u64,
    /// The most repairs and refusals to list; --json gives all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Add the next version to the contract's file, with the proposed keys as optional ones
    #[arg(long, requires = "contract")]
    adopt: bool,
    /// Also give the rates of each day in UTC, with the models, prompts and versions that came into use
    #[arg(long)]
    by_day: bool,
    /// Exit with 1 if a larger share of the calls was repaired, such as 10%, or if there are no calls
    #[arg(long, value_name = "RATE")]
    max_repair_rate: Option<Rate>,
    /// The same for the share that was refused
    #[arg(long, value_name = "RATE")]
    max_refusal_rate: Option<Rate>,
    #[command(flatten)]
    subject: Subject,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let adopting = args.subject.contract.clone().filter(|_| args.adopt);
    let ((contract, filter), options) =
        (args.subject.resolve()?, DriftOptions { fewest_calls: args.min_calls });
    let (ledger, spinner) = (args.location.open()?, calls_spinner());
    let drift = ledger.drift(contract.as_ref(), &filter, options, || spinner.inc(1))?;
    drop(spinner);
    let adoption = adopting.map(|path| adopt::write(&path, &drift.proposals)).transpose()?;
    let by_day = args.by_day.then(|| ledger.with_contracts(contract).overview(&filter.into())).transpose()?;
    let limits = RateLimits { repairs: args.max_repair_rate, refusals: args.max_refusal_rate };
    let breaches = limits.breaches(&drift.total());
    if out.wants_json() {
        let mut json = drift.to_json();
        if let Some(members) = json.as_object_mut() {
            members.extend(adoption.map(|adoption| ("adoption", adoption.to_json())));
            members.extend(by_day.map(|overview| ("days", overview.days_to_json())));
            if limits != RateLimits::default() {
                members.extend([("ok", breaches.is_empty().into()), ("breaches", breaches.clone().into())]);
            }
        }
        out.json(&json);
    } else {
        if let Some(overview) = by_day.filter(|overview| !overview.days.is_empty()) {
            out.line(format_args!("{}\n", days(&overview)));
        }
        describe(&drift, args.limit, out);
        if let Some(adoption) = &adoption {
            adopt::describe(adoption, out);
        }
        for breach in &breaches {
            out.remark(breach);
        }
    }
    Ok(Exit::from_verdict(breaches.is_empty()))
}

/// The cells under `calls`, `repaired`, `rate`, `refused` and `rate`.
fn rates(counts: Counts) -> [String; 5] {
    let (repairs, refusals) =
        (or_dash(counts.repair_rate().map(Rate)), or_dash(counts.refusal_rate().map(Rate)));
    [counts.calls.to_string(), counts.repaired.to_string(), repairs, counts.refused.to_string(), refusals]
}

fn days(overview: &Overview) -> Table {
    let mut table = Table::new(["day", "calls", "repaired", "rate", "refused", "rate", "new"]);
    for day in &overview.days {
        let new: Vec<_> =
            overview.switches_on(day.start).map(|it| format!("{} {}", it.kind, it.value)).collect();
        table.row([day.start.date()].into_iter().chain(rates(day.counts)).chain([new.join(", ")]));
    }
    table
}

fn cells(source: &Source) -> impl Iterator<Item = String> {
    [source.name.clone(), or_dash(source.model.as_ref()), or_dash(source.prompt_version.as_ref())].into_iter()
}

fn describe(drift: &Drift, limit: usize, out: &mut Output) {
    if drift.traffic.is_empty() {
        return out.line("no calls");
    }
    let mut traffic = Table::new(["name", "model", "prompt", "calls", "repaired", "rate", "refused", "rate"]);
    for it in &drift.traffic {
        traffic.row(cells(&it.source).chain(rates(it.counts())));
    }
    out.line(traffic);
    if !drift.patterns.is_empty() {
        let mut patterns = Table::new(["name", "model", "prompt", "calls", "kind", "code", "path"]);
        for it in drift.patterns.iter().take(limit) {
            let kind = if it.refusal { "refusal" } else { "repair" };
            patterns.row(cells(&it.source).chain([
                it.calls.to_string(),
                kind.into(),
                it.cause.rule.as_ref().map_or_else(|| it.code.clone(), |rule| format!("{} {rule}", it.code)),
                shortened(&it.path),
            ]));
        }
        out.line(format_args!("\n{patterns}"));
    }
    let unlisted = drift.patterns.len().saturating_sub(limit) as u64 + drift.left_out;
    if unlisted > 0 {
        out.line(format_args!("and {unlisted} more"));
    }
    for proposal in &drift.proposals {
        propose(proposal, out);
    }
}

fn propose(proposal: &Proposal, out: &mut Output) {
    let edition = proposal.version.map(|version| format!(" version {version}")).unwrap_or_default();
    let mut keys = Table::default();
    for key in &proposal.keys {
        let definition =
            format!("{}: {}", Value::from(format!("{}?", key.key)), Value::from(key.definition.as_str()));
        keys.row([String::new(), shortened(&key.path), counted(key.calls, "call"), definition]);
    }
    out.line(format_args!("\nkeys to adopt in {}{edition}:\n{keys}", proposal.name.escape_debug()));
    out.line(format_args!("as a patch on its JSON Schema:\n  {}", Value::from(proposal.patch.clone())));
}
