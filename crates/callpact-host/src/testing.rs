//! The gate and the replay of fixtures, for a program's own tests. Each report has its `text` for people.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use callpact::Value;
use callpact::json::Span;
use callpact_contract::contract::Contract;
use callpact_contract::gate::Lock;
use callpact_contract::gate::project::{Project, nearest_lock, shown};
use callpact_ledger::{Record, Replay, ReplayOptions};

use crate::{HostError, Options, Result, with_text};

/// What a program makes of a value in a version of its contract.
pub type Business<'a> = &'a mut dyn FnMut(&Value, u32) -> Result<Value, String>;

/// The gate's report on `contracts`. The options are the `lock` file, and whether to `update` it.
pub fn check(contracts: &[Contract], options: &Options) -> Result<Value> {
    let (lock, updates) =
        options.read_all(|it| Ok((it.text("lock")?.map(PathBuf::from), it.is_set("update")?)))?;
    if contracts.is_empty() {
        return Err(HostError::value("there is no contract to check"));
    }
    // With a mistyped path, or a relative one from another folder, no edit of a release could fail the check.
    if let Some(lock) = lock.as_ref().filter(|it| !updates && !it.exists()) {
        let path = std::path::absolute(lock).map_err(HostError::value)?;
        let message = format!("there is no lock file {}; the option `update` makes one", path.display());
        return Err(HostError::Value(message));
    }
    let mut project = Project::default();
    for contract in contracts {
        let beside = |file: &Path| nearest_lock(file).unwrap_or_else(|| file.with_file_name(Lock::FILE_NAME));
        // The working folder would not do: from another one, no version would count as released.
        let no_lock =
            || format!("{} has no file, so the option `lock` must name its lock file", contract.name());
        let lock = lock.clone().or(contract.file().map(beside)).ok_or_else(|| HostError::Value(no_lock()))?;
        let source = contract.file().map_or_else(|| "in code".into(), shown);
        project.add(contract.clone(), source, &lock).map_err(HostError::value)?;
    }
    let report = if updates { project.release() } else { project.check() };
    for (path, lock) in &report.updates {
        replace(path, &lock.to_string())
            .map_err(|error| HostError::Value(format!("cannot write {}: {error}", shown(path))))?;
    }
    Ok(with_text(report.to_json(), report.lines()))
}

/// Replaces the file that `path` leads to only once `text` is whole, and keeps its permissions.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let Ok(real) = path.canonicalize() else { return fs::write(path, text) };
    let permissions = real.metadata()?.permissions();
    if permissions.readonly() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut new = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(permissions)?;
    new.persist(real).map(drop).map_err(|failed| failed.error)
}

/// The report on judging the calls in the file `fixtures` with `contract`.
pub fn replay(
    contract: &Contract,
    fixtures: &Path,
    options: &Options,
    business: Option<Business>,
) -> Result<Value> {
    let options = options.read_all(|it| {
        Ok(ReplayOptions { parse: it.parse()?, accept: it.texts("accept")?, ..ReplayOptions::default() })
    })?;
    let bytes = fs::read(fixtures);
    let bytes =
        bytes.map_err(|error| HostError::Value(format!("cannot read {}: {error}", fixtures.display())))?;
    let (unit, texts) = fixture_texts(&bytes);
    let records =
        texts.into_iter().zip(1_u64..).filter(|(text, _)| !text.is_empty()).map(|(text, number)| {
            let record = Record::from_fixture(text).and_then(|it| it.belonging_to(Some(contract.name())));
            record.map_err(|error| {
                HostError::Value(format!("{}: {unit} {number}: {error}", fixtures.display()))
            })
        });
    let replay = Replay::new(contract, &options);
    let report = match business {
        Some(business) => replay.run_with(records, business)?,
        None => replay.run(records)?,
    };
    // A failed export leaves such a file.
    if report.total().calls() == 0 {
        return Err(HostError::Value(format!("{} has no calls", fixtures.display())));
    }
    let changes = report.changes.iter().map(|change| {
        let [id, what, before, after] = change.in_words();
        format!("{id}: {what}: {before} -> {after}")
    });
    let left_out = (report.changes_left_out > 0).then(|| format!("not listed: {}", report.changes_left_out));
    Ok(with_text(report.to_json(), changes.chain(left_out).chain(report.summary())))
}

/// The items of the one array that `file` is, or else its lines, and the word for one of them.
fn fixture_texts(file: &[u8]) -> (&'static str, Vec<&[u8]>) {
    fn bare(text: &[u8]) -> &[u8] {
        text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii()
    }
    match Span::read(bare(file), 1).ok().as_ref().and_then(Span::as_array) {
        Some(items) => ("item", items.iter().map(Span::bytes).collect()),
        None => ("line", file.split(|&byte| byte == b'\n').map(bare).collect()),
    }
}
