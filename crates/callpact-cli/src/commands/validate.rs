//! `callpact validate`.

use crate::failure::{Exit, Failure};
use crate::judge::{JudgeOptions, Verdict};
use crate::output::Output;

/// Check JSON exactly against a schema
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  callpact validate forecast.schema.json call.json
  callpact validate tools.json --tool search --lines --field arguments calls.jsonl")]
pub(crate) struct Args {
    #[command(flatten)]
    judge: JudgeOptions,
}

pub(crate) fn run(Args { judge }: Args, out: &mut Output) -> Result<Exit, Failure> {
    let schema = judge.open_schema()?.schema_for_values()?.with_limits(judge.limits());
    judge.run(out, |json| Verdict::Value(schema.validate(json)))
}
