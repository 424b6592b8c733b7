//! `callpact migrate`.

use std::fmt::Write;
use std::fs::Metadata;
use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use callpact::json::Object;
use callpact::{Value, object};
use callpact_contract::contract::{self, Contract, FailureKind, Version};

use crate::failure::{Exit, Failure};
use crate::identity::{same_file, stream_into};
use crate::input::{Input, LimitOptions};
use crate::lines::{Layout, Line, TopArray, each_line};
use crate::load::{SchemaFile, SchemaOptions, version_of};
use crate::output::Output;
use crate::replace::{Readers, Replacement};
use crate::writers::WatchedFile;

/// Move stored values, one a line, to another version of their contract
#[derive(clap::Args)]
#[command(after_help = include_str!("help/migrate.txt").trim_ascii_end())]
pub(crate) struct Args {
    /// The contract file
    contract: PathBuf,
    /// The values, as JSON Lines, a JSON array or indented records [default: standard input]
    file: Option<PathBuf>,
    /// The version to move them to [default: the newest]
    #[arg(long, value_name = "N")]
    to: Option<u32>,
    /// The version of the values that do not hold one
    #[arg(long, value_name = "N")]
    from: Option<u32>,
    /// Replace this file, which may be the input, once all is written [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write each line that cannot be moved, with its reason, here [default: standard error]
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,
    #[command(flatten)]
    limit_options: LimitOptions,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    migrated: u64,
    rejected: u64,
    /// Rejected lines that were too long to be kept.
    overlong: u64,
}

#[derive(Default)]
struct MigratedLines {
    values: String,
    rejects: String,
    counts: Counts,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let limits = args.limit_options.limits();
    let file = SchemaOptions::default().open(&args.contract)?;
    let contract = file.contract_within(limits)?;
    let to = args.to.unwrap_or(contract.newest());
    for number in args.from.into_iter().chain([to]) {
        version_of(&contract, number)?;
    }
    let in_place = args.check_files(&file)?;
    let watched = args.out.as_deref().filter(|_| in_place).map(WatchedFile::new);
    let input = Input::open(args.file.as_deref())?;
    // Both files hold what the input does, so that they are for the same readers.
    let source = args.file.as_ref().and_then(|file| file.metadata().ok()).filter(Metadata::is_file);
    let readers =
        source.map_or(if contract.has_sensitive() { Readers::Owner } else { Readers::Usual }, Readers::Of);
    let begin = |path| Replacement::begin_for(path, &readers);
    // Standard error ends up in logs. There, the line's number leads back to it.
    let hides_rejects = contract.has_sensitive() && args.rejects.is_none();
    let mut values = args.out.as_deref().map(begin).transpose()?;
    let mut rejects = args.rejects.as_deref().map(begin).transpose()?;

    let work = |line: Line<'_>, batch: &mut MigratedLines| match migrate(
        &contract,
        &line,
        args.from,
        to,
        limits.depth,
    ) {
        Ok(value) => {
            value.write(&mut batch.values);
            batch.values.push('\n');
            batch.counts.migrated += 1;
        }
        Err(failure) => {
            let record = if hides_rejects {
                let text = String::from_utf8_lossy(line.bytes);
                reject(line.number, &contract.masked_failure(&failure, &text, args.from))
            } else {
                with_input(reject(line.number, &failure), line.bytes)
            };
            _ = writeln!(batch.rejects, "{}", Value::from(record));
            batch.counts.rejected += 1;
            batch.counts.overlong += u64::from(line.bytes.is_empty());
        }
    };
    let mut total = Counts::default();
    let takes_arrays = |version: &Version| TopArray::under(version.schema()) == TopArray::OneRecord;
    let top_array = if contract.versions().iter().any(takes_arrays) {
        TopArray::OneRecord
    } else {
        TopArray::ListOfRecords
    };
    let layout = each_line(input, limits, top_array, work, |batch: MigratedLines| {
        total.migrated += batch.counts.migrated;
        total.rejected += batch.counts.rejected;
        total.overlong += batch.counts.overlong;
        match &mut values {
            Some(file) => file.write(&batch.values)?,
            None => out.data(&batch.values),
        }
        out.flush();
        match &mut rejects {
            Some(file) => file.write(&batch.rejects)?,
            None if batch.rejects.is_empty() => {}
            None => out.remark(batch.rejects.trim_end_matches('\n')),
        }
        Ok(if out.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    let exit = Exit::from_verdict(total.rejected == 0);
    if out.is_closed() {
        return Ok(exit);
    }
    if in_place && (total.overlong > 0 || (total.rejected > 0 && rejects.is_none())) {
        let hint = if total.overlong > 0 { "raise --max-bytes" } else { "give --rejects FILE to keep them" };
        return Err(Failure::refused("the file was left as it is, since rejected lines would be lost")
            .with_hint(hint));
    }
    if in_place && layout == Layout::Array && args.file.is_some() {
        return Err(Failure::refused("the file was left as it is, since its array would become JSON Lines")
            .with_hint("give --out another file"));
    }
    if watched.is_some_and(|file| file.has_other_writer()) {
        return Err(Failure::refused("the file was left as it is, since another program writes to it")
            .with_hint("stop that program, or give --out another file"));
    }
    // The rejects first: with the input replaced, they are the only copy of their lines.
    for replacement in rejects.into_iter().chain(values) {
        replacement.commit()?;
    }
    report(&args, total, to, out);
    Ok(exit)
}

fn report(args: &Args, Counts { migrated, rejected, .. }: Counts, to: u32, out: &mut Output) {
    let counts =
        object! { "ok" => rejected == 0, "to" => to, "migrated" => migrated, "rejected" => rejected };
    // Where the rejects go to a program through standard error, nothing else may.
    let may_remark = args.rejects.is_some() || io::stderr().is_terminal();
    match (out.wants_json(), &args.out) {
        (true, Some(_)) => out.json(&counts),
        (true, None) if may_remark => out.remark(counts),
        (false, _) if may_remark => {
            out.remark(format_args!("{migrated} in version {to}, {rejected} rejected"))
        }
        _ => {}
    }
}

impl Args {
    /// Refuses files whose replacement would lose lines, and says whether `--out` may be the input.
    fn check_files(&self, contract: &SchemaFile) -> Result<bool, Failure> {
        let stdin = PathBuf::from("/dev/stdin");
        let input = self.file.as_ref().filter(|file| file.as_os_str() != "-").unwrap_or(&stdin);
        let is =
            |option: &Option<PathBuf>, other: &Path| option.as_deref().is_some_and(|it| same_file(it, other));
        if self.contract.as_os_str() == "-" && *input == stdin {
            return Err(Failure::usage("the contract and the input cannot both be standard input"));
        }
        if self.out.iter().chain(&self.rejects).any(|path| contract.is_from(path)) {
            return Err(Failure::usage("the contract cannot be an output file"));
        }
        if is(&self.rejects, input) || self.out.as_deref().is_some_and(|out| is(&self.rejects, out)) {
            return Err(Failure::usage("--rejects needs a file of its own"));
        }
        let has_lines = |path: &&PathBuf| {
            path.metadata()
                .is_ok_and(|about| about.is_file() && about.len() > 0 && stream_into(&about).is_none())
        };
        // A pipe does not say where its lines come from: `cat FILE | callpact migrate --out FILE`.
        let is_piped = input.metadata().map_or(*input == stdin, |about| !about.is_file());
        let in_place = is(&self.out, input) || is_piped && self.out.as_ref().filter(has_lines).is_some();
        if let Some(path) = self.rejects.as_ref().filter(has_lines).filter(|_| in_place) {
            let message = format!(
                "{} may hold the only copy of the lines that an earlier run rejected",
                path.display()
            );
            return Err(Failure::usage(message).with_hint("remove it, or name another file"));
        }
        Ok(in_place)
    }
}

fn migrate(
    contract: &Contract,
    line: &Line<'_>,
    from: Option<u32>,
    to: u32,
    depth: usize,
) -> Result<Value, contract::Failure> {
    let value = line.text.clone().and_then(|text| Ok(Value::read(text, depth)?));
    contract.migrate(value.map_err(|refusal| contract::Failure::invalid(None, refusal))?, from, to)
}

/// The record of a rejected line: its number and the failure.
fn reject(number: u64, failure: &contract::Failure) -> Object {
    let mut record = Object::from_iter([("line", Value::from(number))]);
    if let Value::Object(members) = failure.to_json() {
        record.extend(members.into_iter().filter(|(key, _)| key != "ok"));
    }
    if failure.kind == FailureKind::NoVersion {
        record.insert("reason", format!("{failure}; give it with --from").into());
    }
    record
}

/// The record of a rejected line, with the whole line.
fn with_input(mut record: Object, bytes: &[u8]) -> Object {
    let text = String::from_utf8_lossy(bytes);
    record.insert("input", (!bytes.is_empty()).then_some(&*text).into());
    if text.as_bytes() != bytes {
        let hex = bytes.iter().fold(String::new(), |mut hex, byte| {
            _ = write!(hex, "{byte:02x}");
            hex
        });
        record.insert("input_hex", hex.into());
    }
    record
}
