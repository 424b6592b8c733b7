//! `callpact fixtures`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use callpact_ledger::{FixtureSample, Requests};

use super::basis::Basis;
use super::{Filters, Location, calls_bar, counted};
use crate::failure::{Exit, Failure};
use crate::identity::same_file;
use crate::keys::PrivateKey;
use crate::load::SchemaOptions;
use crate::output::Output;
use crate::replace::Replacement;

/// Export stored calls as JSON Lines, which `replay --fixtures` runs with no ledger
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  callpact fixtures ticket.yaml --since 7d --limit 500 --out tests/tickets.jsonl"
)]
pub(crate) struct Args {
    /// The file of the contract, or of tools for the calls of all plain tools
    contract: PathBuf,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    private_key: PrivateKey,
    /// Write to this file [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The most calls to export, the oldest first
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Keep only the first N calls of each kind: of each tool, version, state, decision, repair and error [default: 3]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "3")]
    sample: Option<NonZeroUsize>,
    /// Only calls of the tool with this name, where the file has tools
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Include the stored requests, unmasked, for model replay
    #[arg(long)]
    keep_requests: bool,
    #[command(flatten)]
    filters: Filters,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let file = SchemaOptions::default().open(&args.contract)?;
    if args.out.as_ref().is_some_and(|path| file.is_from(path)) {
        return Err(Failure::usage("--out names the contract itself"));
    }
    let basis = Basis::of(file)?;
    let (ledger, filter) = (
        args.private_key.give_to(args.location.open()?)?,
        args.filters.into_filter(basis.name().or(args.tool.as_deref())),
    );
    let requests = if args.keep_requests { Requests::Keep } else { Requests::Omit };
    let all: Box<dyn Iterator<Item = _>> = match &basis {
        Basis::Contract(contract) => Box::new(ledger.fixtures(contract, &filter, requests)?),
        Basis::Tools(_) => Box::new(ledger.tool_fixtures(&filter, requests)?),
    };
    let mut sample = args.sample.map(|count| FixtureSample::new(count.get()));
    let chosen = all.filter(|fixture| match (&mut sample, fixture) {
        (Some(sample), Ok(fixture)) => sample.keeps(fixture),
        _ => true,
    });
    let mut fixtures = chosen.take(args.limit.unwrap_or(usize::MAX));
    let Some(path) = args.out else {
        while let Some(fixture) = fixtures.next().filter(|_| !out.is_closed()) {
            out.json(&fixture?);
        }
        return Ok(Exit::Ok);
    };
    if same_file(&path, &args.location.path()) {
        return Err(Failure::usage("--out names the ledger itself"));
    }
    let (mut file, mut written) = (Replacement::begin(&path)?, 0);
    for fixture in calls_bar(&ledger, &filter)?.wrap_iter(fixtures) {
        file.write(&format!("{}\n", fixture?))?;
        written += 1;
    }
    file.commit()?;
    if out.wants_json() {
        out.json(&callpact::object! { "ok" => true, "calls" => written });
    } else {
        out.line(format_args!("wrote {} to {}", counted(written, "call"), path.display()));
    }
    Ok(Exit::Ok)
}
