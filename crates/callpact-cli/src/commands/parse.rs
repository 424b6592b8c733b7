//! `callpact parse`.

use callpact::document::Form;
use callpact::repair::Unknown;
use callpact::reply::{ReadOptions, Toolset};
use callpact::wire::{Target, ToolSpec, WireTools};
use callpact::{Accepted, Outcome, ParseOptions};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::failure::{Exit, Failure};
use crate::judge::{JudgeOptions, Verdict};
use crate::load::SchemaFile;
use crate::output::Output;

/// Read a model's output: repair what has one reading, and refuse the rest
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  callpact parse forecast.schema.json output.txt
  callpact parse forecast.schema.json --lines --field text outputs.jsonl
  callpact parse tools.json --response --for openai-strict response.json")]
pub(crate) struct Args {
    #[command(flatten)]
    judge: JudgeOptions,
    /// What to do with undeclared keys
    #[arg(long, value_name = "POLICY", default_value = "strip")]
    #[arg(value_parser = PossibleValuesParser::new(["strip", "keep", "reject"]).try_map(|name| name.parse::<Unknown>()))]
    unknown: Unknown,
    /// The call cannot be undone, so repair less
    #[arg(long)]
    destructive: bool,
    /// Give absent keys their JSON Schema defaults
    #[arg(long)]
    defaults: bool,
    /// Why the model stopped, in its provider's word, such as length or end_turn
    #[arg(long, value_name = "REASON")]
    stop: Option<String>,
    /// A further stop reason that means a normal end; repeat it for several
    #[arg(long = "normal-stop", value_name = "REASON")]
    normal_stops: Vec<String>,
    /// Decode output that answers the schema as `wire --for TARGET` wrote it
    #[arg(long = "for", value_name = "TARGET")]
    #[arg(value_parser = PossibleValuesParser::new(Target::ALL.map(Target::as_str)).try_map(|name| name.parse::<Target>()))]
    target: Option<Target>,
    /// The input is a provider's whole response, or a recorded stream
    #[arg(long, help_heading = "Responses")]
    response: bool,
    /// Recover calls that the model wrote in its text
    #[arg(long, help_heading = "Responses", requires = "response")]
    text_calls: bool,
    /// The answer to read, from 0, where the response has several
    #[arg(long, help_heading = "Responses", requires = "response", value_name = "N")]
    choice: Option<usize>,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let Args {
        judge,
        unknown,
        destructive,
        defaults,
        stop,
        normal_stops,
        target,
        response,
        text_calls,
        choice,
    } = args;
    let file = judge.open_schema()?;
    let parse =
        ParseOptions { unknown, destructive, defaults, stop, normal_stops, ..ParseOptions::default() };
    let options = ReadOptions { parse, text_calls, choice };
    let toolset = |tools: &[_]| {
        let tools = Toolset::from_tools(tools, &file.import).map_err(|error| file.fault(error))?;
        Ok::<_, Failure>(target.into_iter().fold(tools.with_limits(judge.limits()), Toolset::for_target))
    };
    if response && file.form() == Form::Tools {
        let tools = toolset(&file.tools()?)?;
        return judge.run(out, |response| Verdict::Reply(Box::new(tools.read_with(response, &options))));
    }
    let parse = value_parser(&file, &judge, target, options.parse.clone())?;
    if !response {
        return judge.run(out, |text| Verdict::Value(parse(text)));
    }
    // With a schema in place of tools, the response's text is structured output.
    let no_tools = toolset(&[])?;
    judge.run(out, |response| {
        let reply = no_tools.read_with(response, &options);
        if reply.calls().is_ok_and(|calls| !calls.is_empty()) {
            return Verdict::Reply(Box::new(reply));
        }
        Verdict::Value(reply.answer().and_then(|text| parse(text.as_bytes()).map(Accepted::into_owned)))
    })
}

type ValueParser = Box<dyn for<'a> Fn(&'a [u8]) -> Outcome<'a> + Sync>;

/// What parses one value of the file's schema.
fn value_parser(
    file: &SchemaFile,
    judge: &JudgeOptions,
    target: Option<Target>,
    mut options: ParseOptions,
) -> Result<ValueParser, Failure> {
    let schema = if target.is_some() { file.schema()? } else { file.schema_for_values()? };
    let schema = schema.with_limits(judge.limits());
    options.destructive |= file.is_destructive()?;
    if file.form() == Form::Tools {
        options.tool = Some(file.tool()?.name.into());
    }
    let wire = |target| match options.tool.as_deref() {
        Some(name) => WireTools::new(target, [ToolSpec { name, description: None, schema: &schema }]).tools()
            [0]
        .wire()
        .clone(),
        None => schema.wire(target),
    };
    Ok(match target.map(wire) {
        Some(wire) => Box::new(move |text| wire.parse(text, &options)),
        None => Box::new(move |text| schema.parse_with(text, &options)),
    })
}
