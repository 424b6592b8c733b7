//! `callpact fixtures`.

use std::path::PathBuf;

use callpact_ledger::Requests;

use super::{Filters, Location, calls_bar, counted, load_contract};
use crate::failure::{Exit, Failure};
use crate::identity::same_file;
use crate::keys::PrivateKey;
use crate::output::Output;
use crate::replace::Replacement;

/// Export stored calls as JSON Lines, which `replay --fixtures` runs with no ledger
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  callpact fixtures ticket.yaml --since 7d --limit 500 --out tests/tickets.jsonl"
)]
pub(crate) struct Args {
    /// The contract's file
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
    /// Include the stored requests, unmasked, for model replay
    #[arg(long)]
    keep_requests: bool,
    #[command(flatten)]
    filters: Filters,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let contract = load_contract(&args.contract)?;
    let (ledger, filter) =
        (args.private_key.give_to(args.location.open()?)?, args.filters.into_filter(Some(contract.name())));
    let requests = if args.keep_requests { Requests::Keep } else { Requests::Omit };
    let mut fixtures = ledger.fixtures(&contract, &filter, requests)?.take(args.limit.unwrap_or(usize::MAX));
    let Some(path) = args.out else {
        while let Some(fixture) = fixtures.next().filter(|_| !out.is_closed()) {
            out.json(&fixture?);
        }
        return Ok(Exit::Ok);
    };
    for (input, what) in [(&*args.location.path(), "ledger"), (&*args.contract, "contract")] {
        if same_file(&path, input) {
            return Err(Failure::usage(format_args!("--out names the {what} itself")));
        }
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
