//! `callpact check`.

mod find;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use callpact::{Value, object};
use callpact_contract::contract::Contract;
use callpact_contract::gate::{self, Finding, Lock, Report};
use find::{Found, lock_of};

use crate::escape::one_line;
use crate::failure::{Exit, Failure};
use crate::load::{SchemaOptions, Source};
use crate::output::Output;
use crate::replace::write_file;

/// Check that released versions are unchanged and that every migration is total
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  callpact check
  callpact check contracts/support-ticket.yaml --update")]
pub(crate) struct Args {
    /// A contract file, or a folder to search for them
    #[arg(default_value = ".")]
    path: PathBuf,
    /// If the check passes, release new versions in callpact.lock, and accept what was removed or changed
    #[arg(long)]
    update: bool,
}

/// A lock file, and the contracts that it is for.
struct Locked {
    before: Lock,
    lock: Lock,
    contracts: Vec<(Source, Contract)>,
    /// Whether the search has covered all that the lock file is for.
    is_complete: bool,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let mut groups = gather(&args.path)?;
    let (mut results, mut missing, mut passes) = (Vec::new(), Vec::new(), true);
    for (path, Locked { before, lock, contracts, is_complete }) in &mut groups {
        let is_gone = |name: &&str| *is_complete && contracts.iter().all(|(_, it)| it.name() != *name);
        for name in before.contracts().filter(is_gone) {
            if args.update { lock.remove(name) } else { missing.push((name.to_owned(), shown(path))) }
        }
        for (source, contract) in &*contracts {
            let report =
                if args.update { gate::release(contract, lock) } else { gate::check(contract, lock) };
            passes &= report.passes();
            results.push((source, report));
        }
    }
    passes &= missing.is_empty();
    if !out.wants_json() {
        for (source, report) in &results {
            print(source, report, out);
        }
        for (name, lock) in &missing {
            out.line(format_args!("error: {} is released in {lock}, and its file is gone", one_line(name)));
            out.line("  help: once no value of it is stored, retire it with `callpact check --update`");
        }
    }
    let contracts: Value = results.iter().map(|(source, report)| to_json(source, report)).collect();

    let mut updated = Vec::new();
    for (path, group) in groups.iter().filter(|(_, group)| passes && group.lock != group.before) {
        write_file(path, &group.lock.to_string())?;
        updated.push(shown(path));
    }
    if out.wants_json() {
        let missing: Value = missing.into_iter().map(|(name, _)| name).collect();
        out.json(
            &object! { "ok" => passes, "contracts" => contracts, "missing" => missing, "updated" => updated },
        );
    } else if args.update && !passes {
        out.remark("nothing was released, since the check failed");
    } else {
        for path in &updated {
            out.line(format_args!("updated {path}"));
        }
    }
    Ok(Exit::from_verdict(passes))
}

/// The contracts at `path`, by lock file. A new lock file goes in the folder that `path` names.
fn gather(path: &Path) -> Result<BTreeMap<PathBuf, Locked>, Failure> {
    let real = |path: &Path| path.canonicalize().map_err(|error| Failure::io("read", path, &error));
    let mut found = Found::default();
    let folder = if real(path)?.is_dir() {
        found.search(path)?;
        path
    } else {
        found.contracts.push(path.to_owned());
        path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    };
    let mut groups = BTreeMap::new();
    for lock in &found.locks {
        let folder = lock.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        groups.insert(real(folder)?.join(Lock::FILE_NAME), Locked::read(lock, true)?);
    }
    if found.contracts.is_empty() && groups.values().all(|group| group.lock == Lock::default()) {
        let failure = Failure::usage(format_args!("no contract in {}", path.display()));
        return Err(failure.with_hint("start one with `callpact init NAME`"));
    }
    for path in &found.contracts {
        let file = SchemaOptions::default().open(path)?;
        let contract = file.contract()?;
        let lock = lock_of(path).unwrap_or(real(folder)?.join(Lock::FILE_NAME));
        let group = match groups.entry(lock) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let group = Locked::read(new.key(), false)?;
                new.insert(group)
            }
        };
        if let Some((other, _)) = group.contracts.iter().find(|(_, other)| other.name() == contract.name()) {
            let message =
                format!("{} and {} are both called {}", other.name, file.source.name, contract.name());
            return Err(Failure::usage(message));
        }
        group.contracts.push((file.source, contract));
    }
    Ok(groups)
}

impl Locked {
    fn read(path: &Path, is_complete: bool) -> Result<Self, Failure> {
        let mut lock = Lock::default();
        if path.exists() {
            let text = std::fs::read_to_string(path).map_err(|error| Failure::io("read", path, &error))?;
            lock = text.parse().map_err(|error| Failure::usage(format_args!("{}: {error}", shown(path))))?;
        }
        Ok(Self { before: lock.clone(), lock, contracts: Vec::new(), is_complete })
    }
}

/// `path` from the working folder, if it lies there.
fn shown(path: &Path) -> String {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

fn line_of(source: &Source, finding: &Finding) -> usize {
    source.document.line_of(source.document.locate(&finding.path).start)
}

fn print(source: &Source, report: &Report, out: &mut Output) {
    let mut line = |text: String| out.line(one_line(&text));
    let verdict = if report.passes() { "ok" } else { "failed" };
    line(format!("{} ({}): {verdict}", report.contract, source.name));
    for migration in &report.migrations {
        line(format!("  {} -> {}: {}", migration.from, migration.to, migration.totality.as_str()));
        line(format!("  {} -> {}: {}", migration.to, migration.from, migration.back));
    }
    for finding in &report.findings {
        line(format!("  {}, line {}: {}", finding.level.as_str(), line_of(source, finding), finding.message));
        if let Some(witness) = &finding.witness {
            line(format!("    for example: {witness}"));
        }
        if let Some(hint) = &finding.hint {
            line(format!("    help: {hint}"));
        }
    }
}

fn to_json(source: &Source, report: &Report) -> Value {
    let mut json = report.to_json();
    let Some(members) = json.as_object_mut() else { return json };
    members.insert("file", source.name.as_str().into());
    let entries = members.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten();
    for (entry, finding) in entries.filter_map(Value::as_object_mut).zip(&report.findings) {
        entry.insert("line", line_of(source, finding).into());
    }
    json
}
