//! `callpact validate`.

use crate::failure::{Exit, Failure};
use crate::judge::{JudgeOptions, Verdict};
use crate::lines::TopArray;
use crate::output::Output;

/// Check JSON exactly against a schema
#[derive(clap::Args)]
#[command(after_help = "\
Nothing is repaired. Only a definition's defaults and conversions can change the value.

Examples:
  callpact validate forecast.schema.json call.json
  callpact validate tools.json --tool search --lines --field arguments calls.jsonl")]
pub(crate) struct Args {
    #[command(flatten)]
    judge: JudgeOptions,
}

pub(crate) fn run(Args { mut judge }: Args, out: &mut Output) -> Result<Exit, Failure> {
    let file = judge.open_schema()?;
    let (schema, mask) = (file.schema_for_values()?.with_limits(judge.limits()), file.mask()?);
    judge.is_sensitive = mask.applies();
    judge.top_array = Some(TopArray::under(&schema));
    judge.run(out, |json| {
        let outcome = schema.validate(json);
        let masked = (outcome.is_err() && mask.applies())
            .then(|| mask.outcome(&String::from_utf8_lossy(json), &outcome));
        Verdict::Value(outcome, masked.map(Box::new))
    })
}
