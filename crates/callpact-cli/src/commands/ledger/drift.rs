//! `callpact drift`.

use callpact::Value;
use callpact_ledger::{Drift, DriftOptions, Proposal, Source};

use super::{Location, Subject, adopt, calls_spinner, counted, or_dash, shortened};
use crate::failure::{Exit, Failure};
use crate::output::Output;
use crate::table::Table;

/// Count repairs and refusals, and propose to adopt the keys that models keep inventing
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  callpact drift ticket.yaml --since 7d\n  callpact drift --tool edit_file --json"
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
    if out.wants_json() {
        let mut json = drift.to_json();
        if let (Some(members), Some(adoption)) = (json.as_object_mut(), &adoption) {
            members.insert("adoption", adoption.to_json());
        }
        out.json(&json);
    } else {
        describe(&drift, args.limit, out);
        if let Some(adoption) = &adoption {
            adopt::describe(adoption, out);
        }
    }
    Ok(Exit::Ok)
}

fn cells(source: &Source) -> impl Iterator<Item = String> {
    [source.name.clone(), or_dash(source.model.as_ref()), or_dash(source.prompt_version.as_ref())].into_iter()
}

fn describe(drift: &Drift, limit: usize, out: &mut Output) {
    if drift.traffic.is_empty() {
        return out.line("no calls");
    }
    let mut traffic = Table::new(["name", "model", "prompt", "calls", "repaired", "refused"]);
    for it in &drift.traffic {
        traffic
            .row(cells(&it.source).chain([it.calls, it.repaired, it.refused].map(|count| count.to_string())));
    }
    out.line(traffic);
    if !drift.patterns.is_empty() {
        let mut patterns = Table::new(["name", "model", "prompt", "calls", "kind", "code", "path"]);
        for it in drift.patterns.iter().take(limit) {
            let kind = if it.refusal { "refusal" } else { "repair" };
            patterns.row(cells(&it.source).chain([
                it.calls.to_string(),
                kind.into(),
                it.code.clone(),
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
