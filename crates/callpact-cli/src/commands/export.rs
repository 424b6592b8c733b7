//! `callpact export`.

use std::path::PathBuf;

use callpact::SchemaError;
use callpact::json_schema::{Cycles, Draft, Export, Io, Reused};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::failure::{Exit, Failure};
use crate::load::SchemaOptions;
use crate::output::Output;

/// Print any schema as JSON Schema that gives the same verdicts
#[derive(clap::Args)]
#[command(after_help = "Example:\n  callpact export examples/forecast.schema.json --target draft-07")]
pub(crate) struct Args {
    /// A definition, a JSON Schema, tools or a contract, in JSON or YAML
    schema: PathBuf,
    /// The draft to write
    #[arg(long, default_value = "draft-2020-12",
        value_parser = one_of([("draft-07", Draft::V7), ("draft-2020-12", Draft::V2020)]))]
    target: Draft,
    /// Describe what the schema accepts, or what it gives after defaults and conversions
    #[arg(long, default_value = "input", value_parser = one_of([("input", Io::Input), ("output", Io::Output)]))]
    io: Io,
    /// Write shared parts in place, or once under $defs [default: named and large ones under $defs]
    #[arg(long, value_parser = one_of([("inline", Reused::Inline), ("ref", Reused::Ref)]))]
    reused: Option<Reused>,
    /// Write recursion with $ref, or refuse it
    #[arg(long, default_value = "ref", value_parser = one_of([("ref", Cycles::Ref), ("throw", Cycles::Throw)]))]
    cycles: Cycles,
    #[command(flatten)]
    options: SchemaOptions,
}

fn one_of<T: Copy + Send + Sync + 'static>(
    choices: [(&'static str, T); 2],
) -> impl TypedValueParser<Value = T> {
    let [(first, if_first), (second, if_second)] = choices;
    PossibleValuesParser::new([first, second])
        .map(move |name| if name == first { if_first } else { if_second })
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let Args { schema, target, io, reused, cycles, options } = args;
    let file = options.open(&schema)?;
    let export =
        Export { target: Some(target), io, reused: reused.unwrap_or_default(), cycles, fallback: None };
    // The error's path is a place in a value, so there is none in the file to show.
    let failure = |error: SchemaError| {
        let place = if error.path.is_empty() { String::new() } else { format!(" for {}", error.path) };
        let failure =
            Failure::usage(format_args!("{}: cannot export{place}: {}", file.source.name, error.message));
        error.hint.into_iter().fold(failure, Failure::with_hint)
    };
    out.document(&file.shown_schema()?.to_json_schema(&export).map_err(failure)?);
    file.remark_on_own_checks(out)?;
    Ok(Exit::Ok)
}
