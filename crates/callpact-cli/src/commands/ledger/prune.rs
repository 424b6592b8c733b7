//! `callpact prune`.

use std::time::Duration;

use callpact_ledger::{InReview, Time, parse_duration};

use super::{Location, Subject, calls_spinner, counted};
use crate::failure::{Exit, Failure};
use crate::output::Output;

/// Delete the calls that are older than a retention time
#[derive(clap::Args)]
#[command(after_help = "Example:\n  callpact prune --older-than 90d")]
pub(crate) struct Args {
    /// The retention time, such as 12h, 30d or 8w; 6m is refused, since it could be months or minutes
    #[arg(long, value_name = "AGE", value_parser = retention)]
    older_than: Duration,
    /// Also delete old calls that still wait for review
    #[arg(long)]
    include_review: bool,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    subject: Subject,
}

/// A retention time of `6m` is far more likely months than minutes, and nothing brings the calls back.
fn retention(text: &str) -> Result<Duration, String> {
    let length = parse_duration(text).map_err(|error| error.to_string())?;
    if text.ends_with('m') {
        return Err("`m` could be months or minutes; give days, as in 180d, or seconds".into());
    }
    Ok(length)
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let (_, filter) = args.subject.resolve()?;
    let in_review = if args.include_review { InReview::Delete } else { InReview::Keep };
    let (ledger, spinner) = (args.location.open()?, calls_spinner());
    let pruned =
        ledger.prune(Time::ago(args.older_than), &filter, in_review, |gone| spinner.set_position(gone))?;
    drop(spinner);
    if out.wants_json() {
        out.json(&pruned.to_json());
    } else if pruned.kept > 0 {
        let (deleted, kept) = (counted(pruned.deleted, "call"), pruned.kept);
        out.line(format_args!("deleted {deleted}; kept {kept} in review or with an action running"));
    } else {
        out.line(format_args!("deleted {}", counted(pruned.deleted, "call")));
    }
    Ok(Exit::Ok)
}
