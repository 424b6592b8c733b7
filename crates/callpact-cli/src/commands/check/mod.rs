//! `callpact check`.

mod find;
mod formats;

use std::path::{Path, PathBuf};

use callpact_contract::gate::Lock;
use callpact_contract::gate::project::{Project, nearest_lock};
use find::Found;

use crate::failure::{Exit, Failure};
use crate::load::SchemaOptions;
use crate::output::Output;
use crate::replace::write_file;
use crate::report_format::{Format, FormatOption};

/// Check that released versions are unchanged and that every migration is total
#[derive(clap::Args)]
#[command(after_help = include_str!("../help/check.txt").trim_ascii_end())]
pub(crate) struct Args {
    /// Contracts, or folders to search for them
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// If the check passes, release new versions in callpact.lock, and accept what was removed or changed
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    format: FormatOption,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let format = args.format.chosen(out);
    let project = match gather(&args.paths) {
        Ok(project) => project,
        Err(failure) => return Ok(format.report(&failure, out)),
    };
    let report = if args.update { project.release() } else { project.check() };
    for (path, lock) in &report.updates {
        write_file(path, &lock.to_string())?;
    }
    match format {
        Format::Json => out.json(&report.to_json()),
        Format::Markdown => formats::print_markdown(&report, out),
        Format::Github => formats::print_annotations(&report, out),
        Format::Text => {
            for line in report.lines() {
                out.line(line);
            }
        }
    }
    if args.update && !report.passes() && format != Format::Json {
        out.remark("nothing was released, since the check failed");
    }
    Ok(Exit::from_verdict(report.passes()))
}

/// The contracts at `paths`. A new lock file goes beside a contract that is named, or in the folder that is.
fn gather(paths: &[PathBuf]) -> Result<Project, Failure> {
    let (folders, named): (Vec<_>, Vec<_>) = paths.iter().partition(|path| path.is_dir());
    let (mut project, mut files) = (Project::default(), Vec::new());
    // These come first, since a program's contract takes the place of its file, which may not load alone.
    for path in named {
        files.extend(add(&mut project, path, None)?);
    }
    for folder in folders {
        let mut found = Found::default();
        found.search(folder)?;
        for lock in &found.locks {
            project.expect_all_of(lock).map_err(Failure::usage)?;
        }
        for path in &found.contracts {
            if !path.canonicalize().is_ok_and(|real| files.contains(&real)) {
                files.extend(add(&mut project, path, Some(folder))?);
            }
        }
    }
    if project.is_empty() {
        let failure = Failure::usage(format_args!("no contract in {}", paths[0].display()));
        return Err(failure.with_hint("start one with `callpact init NAME`"));
    }
    Ok(project)
}

/// Adds the contract at `path`, and gives the real path of its file.
fn add(project: &mut Project, path: &Path, searched: Option<&Path>) -> Result<Option<PathBuf>, Failure> {
    let opened = SchemaOptions::default().open(path)?;
    let contract = opened.contract()?;
    let file = opened.path.clone();
    let new_lock =
        || searched.map_or_else(|| file.with_file_name(Lock::FILE_NAME), |it| it.join(Lock::FILE_NAME));
    let lock = nearest_lock(&file).unwrap_or_else(new_lock);
    project.add(contract, opened.source.name, &lock).map_err(Failure::usage)?;
    Ok(file.canonicalize().ok())
}
