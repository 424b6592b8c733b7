//! What `validate` and `parse` share: one input or many lines, and the report on each.

mod counts;
mod verdict;

use std::ops::ControlFlow;
use std::path::PathBuf;

use callpact::Limits;
use callpact::json::utf8;
use counts::Counts;
pub(crate) use verdict::Verdict;

use crate::failure::{Exit, Failure};
use crate::field::field;
use crate::input::{Input, LimitOptions};
use crate::lines::{Line, TopArray, each_line};
use crate::load::{SchemaFile, SchemaOptions};
use crate::output::Output;

/// The arguments of both commands.
#[derive(clap::Args)]
pub(crate) struct JudgeOptions {
    /// A JSON Schema, a definition, tools or a contract, in JSON or YAML
    schema: PathBuf,
    /// The input [default: standard input]
    file: Option<PathBuf>,
    /// Read one input a line, or each record of a JSON file; print one result a line, and end with counts
    #[arg(long)]
    lines: bool,
    /// Take the input from this field of each record: a string's text, or any other value
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// Give only the exit status, and the counts of --lines
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    pub(crate) schema_options: SchemaOptions,
    #[command(flatten)]
    limit_options: LimitOptions,
    /// Whether the schema has sensitive places, so that no excerpt of the input may be shown.
    #[arg(skip)]
    pub(crate) is_sensitive: bool,
    /// What an array is under the schema, if each input is a value of it.
    #[arg(skip)]
    pub(crate) top_array: Option<TopArray>,
}

/// What judges one input.
trait Judge: for<'a> Fn(&'a [u8]) -> Verdict<'a> + Sync {}

impl<F: for<'a> Fn(&'a [u8]) -> Verdict<'a> + Sync> Judge for F {}

/// What a batch of lines has to say.
#[derive(Default)]
struct BatchOutput {
    results: String,
    remarks: String,
    counts: Counts,
}

impl JudgeOptions {
    pub(crate) fn limits(&self) -> Limits {
        self.limit_options.limits()
    }

    pub(crate) fn reads_lines(&self) -> bool {
        self.lines
    }

    pub(crate) fn open_schema(&self) -> Result<SchemaFile, Failure> {
        if self.schema.as_os_str() == "-" && self.file.as_ref().is_none_or(|file| file.as_os_str() == "-") {
            return Err(Failure::usage("the schema and the input cannot both be standard input"));
        }
        self.schema_options.open(&self.schema)
    }

    /// Judges the input and prints the results.
    pub(crate) fn run(
        &self,
        out: &mut Output,
        judge: impl for<'a> Fn(&'a [u8]) -> Verdict<'a> + Sync,
    ) -> Result<Exit, Failure> {
        let input = Input::open(self.file.as_deref())?;
        if self.lines { self.each_line(input, out, judge) } else { self.whole(input, out, judge) }
    }

    fn whole(&self, mut input: Input, out: &mut Output, judge: impl Judge) -> Result<Exit, Failure> {
        let bytes = input.bytes(self.limits())?;
        let picked = self.field.as_ref().map(|name| {
            self.limits().admit(bytes.len())?;
            field(utf8(&bytes)?, name)
        });
        let (verdict, judged) = match &picked {
            None => (judge(&bytes), &*bytes),
            Some(Ok(text)) => {
                input.name = format!("a field of {}", input.name);
                (judge(text.as_bytes()), text.as_bytes())
            }
            Some(Err(refusal)) => (
                Verdict::Value(Err(callpact::Refusal::clone(refusal)), None),
                if self.is_sensitive { &[][..] } else { &*bytes },
            ),
        };
        if !self.quiet {
            verdict.print(&input.name, judged, out);
        }
        Ok(Exit::from_verdict(verdict.is_ok()))
    }

    fn each_line(&self, input: Input, out: &mut Output, judge: impl Judge) -> Result<Exit, Failure> {
        let json = out.wants_json();
        let work = |Line { number, text, .. }: Line<'_>, report: &mut BatchOutput| {
            let text =
                text.and_then(|text| self.field.as_ref().map_or(Ok(text.into()), |name| field(text, name)));
            let verdict = match &text {
                Ok(text) => judge(text.as_bytes()),
                Err(refusal) => Verdict::Value(Err(refusal.clone()), None),
            };
            report.counts.count(&verdict);
            match (self.quiet, json) {
                (true, _) => {}
                (false, true) => verdict.write_json_line(number, &mut report.results),
                (false, false) => verdict.write_line(number, &mut report.results, &mut report.remarks),
            }
        };
        let mut counts = Counts::default();
        let top_array = self.top_array.filter(|_| self.field.is_none()).unwrap_or(TopArray::ListOfRecords);
        each_line(input, self.limits(), top_array, work, |report: BatchOutput| {
            counts.add(report.counts);
            out.data(&report.results);
            out.flush();
            if out.is_closed() {
                return Ok(ControlFlow::Break(()));
            }
            if let Some(remarks) = report.remarks.strip_suffix('\n') {
                out.remark(remarks);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if self.quiet && json {
            out.json(&counts.to_json());
        } else if !out.is_closed() {
            out.remark(&counts);
        }
        Ok(Exit::from_verdict(counts.all_accepted()))
    }
}
