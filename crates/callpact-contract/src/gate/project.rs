//! The gate for the contracts of a project, with the lock files that belong to them.
//!
//! The command and both packages run this, so that they agree on which lock file counts and on what it then holds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::path::{Path, PathBuf};

use callpact::{Value, object};

use super::{Lock, Report};
use crate::contract::Contract;

/// Why the gate could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProjectError {
    /// A file or a folder cannot be read.
    #[error("cannot read {path}: {1}", path = .0.display())]
    Unreadable(PathBuf, io::Error),
    /// A lock file cannot be used.
    #[error("{0}: {1}")]
    Lock(String, super::LockError),
    /// Two contracts of one lock file have one name.
    #[error("{0} and {1} are both called {2}")]
    SameName(String, String, String),
}

/// Contracts, by the lock file of each.
#[derive(Debug, Default)]
pub struct Project(BTreeMap<PathBuf, Locked>);

#[derive(Debug)]
struct Locked {
    lock: Lock,
    /// Each with what reports call its source.
    contracts: Vec<(String, Contract)>,
    /// Whether a search has found every contract file that it is for.
    is_complete: bool,
}

/// The gate's result for one contract of a project.
#[derive(Debug)]
#[non_exhaustive]
pub struct Checked {
    /// What the contract's source is called.
    pub source: String,
    /// What the gate found.
    pub report: Report,
    /// The line of each finding, if the contract was read from text.
    pub lines: Vec<Option<usize>>,
}

/// The gate's result for a project.
#[derive(Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct ProjectReport {
    /// One entry for each contract.
    pub contracts: Vec<Checked>,
    /// Each released contract whose file is gone, with its lock file.
    pub missing: Vec<(String, PathBuf)>,
    /// The lock files that the caller must write, with their new content. There are none unless the gate passes.
    pub updates: Vec<(PathBuf, Lock)>,
}

fn real_folder_of(file: &Path) -> Result<PathBuf, ProjectError> {
    let folder = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    folder.canonicalize().map_err(|error| ProjectError::Unreadable(folder.into(), error))
}

/// `path` from the working folder, if it lies there.
pub fn shown(path: &Path) -> String {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// The nearest lock file in or above the folder of `file`, within its repository.
pub fn nearest_lock(file: &Path) -> Option<PathBuf> {
    for folder in real_folder_of(file).ok()?.ancestors() {
        let lock = folder.join(Lock::FILE_NAME);
        if lock.exists() {
            return Some(lock);
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    None
}

impl Project {
    fn locked(&mut self, path: &Path) -> Result<&mut Locked, ProjectError> {
        let real = real_folder_of(path)?.join(path.file_name().unwrap_or_default());
        Ok(match self.0.entry(real) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let lock = match std::fs::read_to_string(new.key()) {
                    Ok(text) => text.parse().map_err(|error| ProjectError::Lock(shown(new.key()), error))?,
                    Err(error) if error.kind() == io::ErrorKind::NotFound => Lock::default(),
                    Err(error) => return Err(ProjectError::Unreadable(path.into(), error)),
                };
                new.insert(Locked { lock, contracts: Vec::new(), is_complete: false })
            }
        })
    }

    /// Adds `contract`, whose released versions are in the file `lock`. That need not exist yet. Reports name
    /// the contract's `source`.
    pub fn add(&mut self, contract: Contract, source: String, lock: &Path) -> Result<(), ProjectError> {
        let locked = self.locked(lock)?;
        if let Some((other, _)) = locked.contracts.iter().find(|(_, it)| it.name() == contract.name()) {
            return Err(ProjectError::SameName(other.clone(), source, contract.name().into()));
        }
        locked.contracts.push((source, contract));
        Ok(())
    }

    /// Says that every contract file of `lock` is added, so that a released one which is not has gone missing.
    pub fn expect_all_of(&mut self, lock: &Path) -> Result<(), ProjectError> {
        self.locked(lock)?.is_complete = true;
        Ok(())
    }

    /// Whether there is no contract, and none was released.
    pub fn is_empty(&self) -> bool {
        self.0.values().all(|it| it.contracts.is_empty() && it.lock == Lock::default())
    }

    /// [`check`](super::check) for each contract.
    pub fn check(self) -> ProjectReport {
        self.run(false)
    }

    /// [`release`](super::release) for each contract. Those that have gone missing are retired.
    pub fn release(self) -> ProjectReport {
        self.run(true)
    }

    fn run(self, releases: bool) -> ProjectReport {
        let mut all = ProjectReport::default();
        for (path, Locked { lock: before, contracts, is_complete }) in self.0 {
            let mut lock = before.clone();
            let is_gone = |name: &&str| is_complete && contracts.iter().all(|(_, it)| it.name() != *name);
            for name in before.contracts_in_files().filter(is_gone) {
                if releases { lock.remove(name) } else { all.missing.push((name.into(), path.clone())) }
            }
            for (source, contract) in contracts {
                let report = if releases {
                    super::release(&contract, &mut lock)
                } else {
                    super::check(&contract, &lock)
                };
                if releases {
                    lock.note_in_code(contract.name(), contract.file().is_none());
                }
                let lines = report.findings.iter().map(|it| contract.line_of(&it.path)).collect();
                all.contracts.push(Checked { source, report, lines });
            }
            if lock != before {
                all.updates.push((path, lock));
            }
        }
        if !all.passes() {
            all.updates.clear();
        }
        all
    }
}

impl ProjectReport {
    /// Whether every contract passes, and none is missing.
    pub fn passes(&self) -> bool {
        self.missing.is_empty() && self.contracts.iter().all(|checked| checked.report.passes())
    }

    /// The report for people, with no control character in a line.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Checked { source, report, lines: places } in &self.contracts {
            let verdict = if report.passes() { "ok" } else { "failed" };
            lines.push(format!("{} ({source}): {verdict}", report.contract));
            for it in &report.migrations {
                lines.push(format!("  {} -> {}: {}", it.from, it.to, it.totality.as_str()));
                lines.push(format!("  {} -> {}: {}", it.to, it.from, it.back));
            }
            for (finding, place) in report.findings.iter().zip(places) {
                let place = place.map(|line| format!(", line {line}")).unwrap_or_default();
                lines.push(format!("  {}{place}: {}", finding.level.as_str(), finding.message));
                lines.extend(finding.witness.as_ref().map(|witness| format!("    for example: {witness}")));
                lines.extend(finding.hint.as_ref().map(|hint| format!("    help: {hint}")));
            }
        }
        for (name, lock) in &self.missing {
            lines.push(format!("error: {name} is released in {}, and its file is gone", shown(lock)));
            lines.push(
                "  help: once no value of it is stored, retire it with `callpact check --update`".into(),
            );
        }
        lines.extend(self.updates.iter().map(|(path, _)| format!("updated {}", shown(path))));
        lines.iter().map(|line| callpact::escape::one_line(line).into_owned()).collect()
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "ok" => self.passes(),
            "contracts" => self.contracts.iter().map(Checked::to_json).collect::<Value>(),
            "missing" => self.missing.iter().map(|(name, _)| name.as_str()).collect::<Value>(),
            "updated" => self.updates.iter().map(|(path, _)| shown(path)).collect::<Value>(),
        }
    }
}

impl Checked {
    fn to_json(&self) -> Value {
        let mut json = self.report.to_json();
        let Some(members) = json.as_object_mut() else { return json };
        members.insert("file", self.source.as_str().into());
        let entries = members.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten();
        for (entry, &line) in entries.filter_map(Value::as_object_mut).zip(&self.lines) {
            entry.insert("line", line.into());
        }
        json
    }
}
