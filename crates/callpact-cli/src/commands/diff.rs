//! `callpact diff`.

use std::path::PathBuf;

use callpact::Value;
use callpact::document::{Form, Tool};
use callpact_analysis::diff::{Diff, Objects, ToolList, ToolsDiff};
use callpact_analysis::snapshot::Snapshot;

use crate::failure::{Exit, Failure};
use crate::load::{SchemaFile, SchemaOptions};
use crate::output::Output;

/// Show what a change to a schema or a tool list does, with a proof or a value that breaks
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  callpact diff examples/diff/ticket-old.yaml examples/diff/ticket-new.yaml"
)]
pub(crate) struct Args {
    /// The schema or tools before the change; - for standard input
    old: PathBuf,
    /// The schema or tools after it
    new: PathBuf,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    options: SchemaOptions,
}

/// How a diff is judged and shown.
#[derive(clap::Args)]
pub(crate) struct ReportOptions {
    /// Read objects as JSON Schema does, and not as `parse` does
    #[arg(long)]
    exact: bool,
    /// The form of the report; markdown suits a pull request
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

impl ReportOptions {
    pub(crate) fn objects(&self) -> Objects {
        if self.exact { Objects::Exact } else { Objects::AsParsed }
    }

    pub(crate) fn print_tools(&self, diff: &ToolsDiff, out: &mut Output) {
        self.print(out, || diff.to_json(), || diff.to_markdown(), diff);
    }

    fn print(
        &self,
        out: &mut Output,
        json: impl Fn() -> Value,
        markdown: impl Fn() -> String,
        text: impl std::fmt::Display,
    ) {
        match if out.wants_json() { Format::Json } else { self.format } {
            Format::Json => out.json(&json()),
            Format::Markdown => out.line(markdown()),
            Format::Text => out.line(text),
        }
    }
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let Args { old, new, report, options } = args;
    if old.as_os_str() == "-" && new == old {
        return Err(Failure::usage("only one of OLD and NEW can be standard input"));
    }
    let (old, new) = (options.open_compared(&old)?, options.open_compared(&new)?);
    if old.form() != Form::Tools || new.form() != Form::Tools {
        let diff = Diff::between(&old.compared_schema()?, &new.compared_schema()?, report.objects());
        report.print(out, || diff.to_json(), || diff.to_markdown(), &diff);
        return Ok(Exit::from_verdict(!diff.is_breaking()));
    }
    let (mut was, mut is) = (Listed::read(&old)?, Listed::read(&new)?);
    if let Some(name) = &options.tool {
        // A tool that only one side has was added or removed, which is a result and no mistake.
        if was.keep_only(name) + is.keep_only(name) == 0 {
            new.tool()?;
        }
    }
    was.build_all()?;
    is.build_all()?;
    let diff = ToolsDiff::between(was.list(), is.list(), report.objects());
    report.print_tools(&diff, out);
    Ok(Exit::from_verdict(!diff.is_breaking()))
}

/// All that a tools file lists.
pub(crate) struct Listed<'f> {
    file: &'f SchemaFile,
    tools: Vec<Tool>,
    built_in: Vec<Value>,
}

impl<'f> Listed<'f> {
    pub(crate) fn read(file: &'f SchemaFile) -> Result<Self, Failure> {
        let document = file.source.document.value();
        let is_whole = Snapshot::check_version(document).and_then(|_| Snapshot::check_last_page(document));
        let tools = is_whole.and_then(|()| Tool::list(document));
        let tools = tools.map_err(|error| file.fault(error))?;
        Ok(Self { file, tools, built_in: Tool::built_in(document).into_iter().cloned().collect() })
    }

    pub(crate) fn list(&self) -> ToolList<'_> {
        ToolList { tools: &self.tools, built_in: &self.built_in, import: &self.file.import }
    }

    /// Leaves out all other tools, and gives the number left.
    pub(crate) fn keep_only(&mut self, name: &str) -> usize {
        self.built_in.clear();
        self.tools.retain(|tool| tool.name == name);
        self.tools.len()
    }

    /// Fails at the first schema that cannot be built.
    pub(crate) fn build_all(&self) -> Result<(), Failure> {
        let import = &self.file.import;
        for tool in &self.tools {
            tool.schema(import).and(tool.result_schema(import)).map_err(|error| self.file.fault(error))?;
        }
        Ok(())
    }
}
