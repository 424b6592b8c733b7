//! `callpact status`.

use std::path::PathBuf;

use callpact_ledger::{Phase, ReplayOptions, Status, WayBack};

use super::{Filters, Location, Parsing, calls_bar, counted, load_contract, or_dash};
use crate::escape::one_line;
use crate::failure::{Exit, Failure};
use crate::keys::PrivateKey;
use crate::output::Output;
use crate::table::Table;

/// Say where a rollout stands, whether its next phase is safe, and whether it can be rolled back
#[derive(clap::Args)]
#[command(after_help = "\
The next phase is not safe while there are no calls, or while calls are in review because their
version is not known. Where the way back is not proved, as with a function, each older call is
taken to the newest version and back.

Example:
  callpact status ticket.yaml")]
pub(crate) struct Args {
    /// The contract's file
    contract: PathBuf,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    private_key: PrivateKey,
    /// Pass this change although masks keep it from being judged, as `replay --accept` does
    #[arg(long, value_name = "NAME")]
    accept: Vec<String>,
    /// Exit with status 1 if the next phase is not safe
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    parsing: Parsing,
    #[command(flatten)]
    filters: Filters,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let contract = load_contract(&args.contract)?;
    let (ledger, filter) =
        (args.private_key.give_to(args.location.open()?)?, args.filters.into_filter(Some(contract.name())));
    let (options, bar) = (
        ReplayOptions { parse: args.parsing.options(), accept: args.accept, ..ReplayOptions::default() },
        calls_bar(&ledger, &filter)?,
    );
    let status = ledger.status(&contract, &filter, &options, || bar.inc(1))?;
    drop(bar);
    if out.wants_json() {
        out.json(&status.to_json());
    } else {
        describe(&status, out);
    }
    Ok(Exit::from_verdict(!args.check || status.blockers.is_empty()))
}

fn describe(status: &Status, out: &mut Output) {
    let Status { name, write, newest, .. } = status;
    let (phase, next) = match status.phase {
        Phase::ReadBoth => (
            format!("read both, write old: reads up to version {newest}, writes {write}"),
            format!("write version {newest}"),
        ),
        Phase::WriteNew => (
            format!("write new: writes version {write}, still reads older ones"),
            "retire the older versions".into(),
        ),
        Phase::RetireOld => (format!("only version {write} is read and written"), String::new()),
    };
    let mut traffic = Table::new(["version", "calls", "refused", "in review", "last call"]);
    for (version, it) in &status.traffic {
        let counts = [it.calls, it.refused, it.in_review].map(|count| count.to_string());
        traffic.row([or_dash(*version)].into_iter().chain(counts).chain([or_dash(it.last)]));
    }
    out.line(format_args!("{name}: {phase}\n\n{traffic}"));
    if let Some(safe) = status.next_is_safe() {
        out.line(format_args!("\nnext, {next}: {}", if safe { "safe" } else { "not safe" }));
    }
    for blocker in &status.blockers {
        out.line(format_args!("  {}", one_line(blocker)));
    }
    for rule in &status.unjudged {
        out.line(format_args!("  not judged: {rule}"));
    }
    if let Some(way_back) = &status.way_back {
        describe_way_back(way_back, out);
    }
}

fn describe_way_back(way_back: &WayBack, out: &mut Output) {
    let WayBack { to, values, lossy, unjudged, stuck, .. } = *way_back;
    let mut line = match values {
        0 => "no stored value is newer".into(),
        _ => format!("{} of {} can go back", values - stuck, counted(values, "newer value")),
    };
    for (count, what) in [(lossy, "with a loss"), (unjudged, "as far as masks let one see")] {
        line.extend((count > 0).then(|| format!(", {count} {what}")));
    }
    out.line(format_args!("back to version {to}: {line}"));
    for reason in &way_back.reasons {
        out.line(format_args!("  {}", one_line(reason)));
    }
}
