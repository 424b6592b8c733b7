//! `callpact wire`.

use std::path::PathBuf;

use callpact::document::{Form, Tool};
use callpact::json::Text;
use callpact::json_schema::Export;
use callpact::wire::{Api, Target, Wire, WireTools};
use callpact::{Value, object};
use callpact_analysis::stats::{Size, Stats};
use callpact_analysis::verify::{Verification, verify};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::escape::one_line;
use crate::failure::{Exit, Failure};
use crate::load::{SchemaFile, SchemaOptions};
use crate::output::Output;
use crate::table::Table;

/// Print a schema, or a request's tools, in the form that a provider accepts
#[derive(clap::Args)]
#[command(after_help = "Example:\n  callpact wire examples/forecast.schema.json --for openai-strict")]
pub(crate) struct Args {
    /// A definition, a JSON Schema, tools or a contract, in JSON or YAML
    schema: PathBuf,
    /// The form to write
    #[arg(long = "for", value_name = "TARGET")]
    #[arg(value_parser = PossibleValuesParser::new(Target::ALL.map(Target::as_str)).try_map(|name| name.parse::<Target>()))]
    target: Target,
    /// The request shape, where the target has two [default: openai-chat for OpenAI]
    #[arg(long, value_parser = PossibleValuesParser::new(Api::ALL.map(Api::as_str)).try_map(|name| name.parse::<Api>()))]
    api: Option<Api>,
    /// Print the request's members that ask for structured output under this name
    #[arg(long, value_name = "NAME")]
    output_format: Option<String>,
    /// Check the form against the original on generated values; exit 1 if they differ
    #[arg(long)]
    verify: bool,
    /// Print bytes, tokens and $refs, before and after
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    options: SchemaOptions,
}

/// One schema of the file.
struct WiredSchema {
    tool: Option<String>,
    /// JSON Schema as the author wrote it, or as a definition exports.
    written: Value,
    wire: Wire,
}

impl WiredSchema {
    /// What starts a line about it.
    fn label(&self) -> String {
        self.tool.iter().map(|name| format!("{}: ", one_line(name))).collect()
    }
}

/// A file in the target's form.
struct Wired {
    entries: Vec<WiredSchema>,
    /// What is printed with `--json`, and without.
    report: Value,
    result: Value,
    /// Whether every schema of the file could be read.
    is_whole: bool,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let target = args.target;
    let api = target.api_or_usual(args.api).map_err(|why| Failure::usage(format_args!("--api {why}")))?;
    if args.output_format.is_some() && matches!(target, Target::Llm | Target::Prompt) {
        return Err(Failure::usage(format_args!(
            "--output-format needs a provider's target, and {target} is not one"
        )));
    }
    let file = args.options.open(&args.schema)?;
    let Wired { entries, mut report, result, is_whole } =
        if file.form() == Form::Tools && args.output_format.is_none() {
            tools(&file, &args, api, out)?
        } else {
            schema(&file, &args, api)?
        };
    let verified = |entry: &WiredSchema| {
        verify(&entry.wire).map_err(|why| Failure::refused(format_args!("{}{why}", entry.label())))
    };
    let verifications =
        entries.iter().filter(|_| args.verify).map(verified).collect::<Result<Vec<_>, _>>()?;
    let measured = entries.iter().filter(|_| args.stats);
    let stats: Vec<_> = measured.map(|entry| Stats::of(&entry.written, entry.wire.schema())).collect();
    let passed = is_whole && verifications.iter().all(Verification::passed);

    if out.wants_json() {
        attach(
            &mut report,
            "verify",
            verifications.iter().map(Verification::to_json),
            args.verify.then(|| object! { "ok" => passed }),
        );
        attach(
            &mut report,
            "stats",
            stats.iter().map(Stats::to_json),
            args.stats.then(|| Stats::total(&stats).to_json()),
        );
        out.json(&report);
        return Ok(Exit::from_verdict(passed));
    }
    if args.stats {
        out.line(stats_table(&entries, &stats));
    }
    if args.verify {
        print_verifications(&entries, &verifications, out);
    }
    if !args.stats && !args.verify {
        match result.as_str() {
            Some(text) => out.data(text),
            None => out.document(&result),
        }
        for entry in &entries {
            for loss in entry.wire.losses() {
                out.remark(format_args!("{}{}", entry.label(), one_line(&loss.to_string())));
            }
        }
    }
    Ok(Exit::from_verdict(passed))
}

fn schema(file: &SchemaFile, args: &Args, api: Api) -> Result<Wired, Failure> {
    let schema = file.shown_schema()?;
    let written = match file.form() {
        Form::JsonSchema => file.source.document.value().clone(),
        _ if args.stats => schema.to_json_schema(&Export::default()).map_err(|error| file.fault(error))?,
        _ => Value::Null,
    };
    let wire = schema.wire(args.target);
    let (mut report, mut result) = (wire.to_json(), wire.schema().clone());
    if let Some(name) = &args.output_format {
        result = wire.output_format(api, name);
        set(&mut report, "request", result.clone());
    }
    Ok(Wired { entries: vec![WiredSchema { tool: None, written, wire }], report, result, is_whole: true })
}

fn tools(file: &SchemaFile, args: &Args, api: Api, out: &mut Output) -> Result<Wired, Failure> {
    let mut tools = file.tools()?;
    let mut unreadable = Vec::new();
    let encode = |tools: &[Tool]| WireTools::from_tools(args.target, tools, &file.import);
    let wired = encode(&tools).or_else(|first_error| {
        tools.retain(|tool| {
            let error = tool.schema(&file.import).err();
            unreadable.extend(error.iter().map(|error| (tool.name.clone(), error.to_string())));
            error.is_none()
        });
        if tools.is_empty() { Err(first_error) } else { encode(&tools) }
    });
    let wired = wired.map_err(|error| file.fault(error))?;
    let wired =
        if args.options.tool.is_none() { wired.with_built_in(built_in(file, api, out)) } else { wired };
    let mut report = wired.to_json(api);
    for (name, error) in &unreadable {
        out.remark(one_line(&format!("{name}: left out, as its schema cannot be read: {error}")));
    }
    if !unreadable.is_empty() {
        let entry =
            |(name, error): &(Text, String)| object! { "name" => name.as_str(), "error" => error.as_str() };
        set(&mut report, "unreadable", unreadable.iter().map(entry).collect());
    }
    if args.options.tool.is_some()
        && let Value::Object(members) = wired.tools()[0].wire().to_json()
    {
        // One tool is one schema as well.
        for (key, value) in members {
            set(&mut report, &key, value);
        }
    }
    for tool in
        wired.tools().iter().filter(|tool| tool.wire_name() != tool.name() && !args.stats && !args.verify)
    {
        out.remark(format_args!("{}: sent as {}", one_line(tool.name()), tool.wire_name()));
    }
    let entries = tools.into_iter().zip(wired.tools()).map(|(tool, wired)| WiredSchema {
        tool: Some(tool.name.into()),
        written: tool.input_schema,
        wire: wired.wire().clone(),
    });
    Ok(Wired {
        entries: entries.collect(),
        result: report["request"].clone(),
        report,
        is_whole: unreadable.is_empty(),
    })
}

/// The entries of the file that `api` defines. Another provider's would make it refuse the request.
fn built_in(file: &SchemaFile, api: Api, out: &mut Output) -> Vec<Value> {
    let entries = Tool::built_in_entries(file.source.document.value());
    let (kept, foreign): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|it| Tool::is_built_in_for(it, api));
    for entry in foreign {
        out.remark(format_args!("left out, as a built-in tool of another API: {entry}"));
    }
    kept
}

fn set(report: &mut Value, key: &str, value: Value) {
    if let Some(members) = report.as_object_mut() {
        members.insert(key, value);
    }
}

/// Puts each entry's result under `key` with its schema, and for tools the `total` at the top.
fn attach(report: &mut Value, key: &str, mut each: impl Iterator<Item = Value>, total: Option<Value>) {
    let Some(total) = total else { return };
    match report.as_object_mut().and_then(|members| members.get_mut("tools")?.as_array_mut()) {
        Some(tools) => {
            for (tool, value) in tools.iter_mut().zip(each) {
                set(tool, key, value);
            }
            set(report, key, total);
        }
        None => set(report, key, each.next().unwrap_or(total)),
    }
}

fn stats_table(entries: &[WiredSchema], stats: &[Stats]) -> Table {
    let mut table = Table::new(["", "bytes", "after", "tokens", "after", "$refs", "after"]);
    let mut row = |name: &str, Stats { before, after }: Stats| {
        let columns: [fn(Size) -> Option<usize>; 3] =
            [|it| Some(it.bytes), |it| it.tokens, |it| Some(it.refs)];
        let counts = columns.into_iter().flat_map(|column| [before, after].map(column));
        let cells = counts.map(|count| count.map_or_else(|| "-".into(), |count| count.to_string()));
        table.row([name.to_owned()].into_iter().chain(cells));
    };
    for (entry, &stats) in entries.iter().zip(stats) {
        row(entry.tool.as_deref().unwrap_or("schema"), stats);
    }
    if entries.len() != 1 {
        row("total", Stats::total(stats));
    }
    table
}

fn print_verifications(entries: &[WiredSchema], verifications: &[Verification], out: &mut Output) {
    for (entry, found) in entries.iter().zip(verifications) {
        for line in found.lines() {
            out.line(format_args!("{}{}", entry.label(), one_line(&line)));
        }
    }
}
