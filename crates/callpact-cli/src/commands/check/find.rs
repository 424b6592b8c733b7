//! Finding contracts and lock files in a folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use callpact::Limits;
use callpact::document::{Document, Form, Syntax};
use callpact_contract::gate::Lock;

use crate::failure::Failure;
use crate::input::Input;

/// Folders of other people's files, beside the hidden ones.
const SKIPPED: [&str; 4] = ["node_modules", "target", "venv", "site-packages"];

/// The contracts and the lock files in and below a folder, in the order of their names.
#[derive(Default)]
pub(super) struct Found {
    pub(super) contracts: Vec<PathBuf>,
    pub(super) locks: Vec<PathBuf>,
}

impl Found {
    pub(super) fn search(&mut self, folder: &Path) -> Result<(), Failure> {
        let unread = |error: io::Error| Failure::io("read", folder, &error);
        let mut entries: Vec<_> = fs::read_dir(folder).and_then(Iterator::collect).map_err(unread)?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let (path, name) = (entry.path(), entry.file_name());
            let path = path.strip_prefix(".").unwrap_or(&path).to_owned();
            let is_data =
                path.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it == *known));
            // A link to a folder is not followed, since it may lead back here.
            if entry.file_type().map_err(unread)?.is_dir() {
                if !name.as_encoded_bytes().starts_with(b".")
                    && SKIPPED.iter().all(|skipped| name != *skipped)
                {
                    self.search(&path)?;
                }
            } else if name == Lock::FILE_NAME {
                self.locks.push(path);
            } else if is_data && path.is_file() && is_contract(&path)? {
                self.contracts.push(path);
            }
        }
        Ok(())
    }
}

/// A file that cannot be parsed counts if it looks like a contract, so that its fault is shown.
fn is_contract(path: &Path) -> Result<bool, Failure> {
    let bytes = Input::open(Some(path))?.bytes(Limits::default())?;
    // Without its zero bytes, UTF-16 shows its keys too.
    let text = String::from_utf8_lossy(&bytes).replace('\0', "");
    let syntax = Syntax::of_file(path);
    // Other programs write JSON with a `contract` of their own.
    if !text.contains("contract") || (syntax == Syntax::Json && !text.contains("\"versions\"")) {
        return Ok(false);
    }
    let names_one = |line: &str| match syntax {
        Syntax::Json => line.contains("\"contract\""),
        Syntax::Yaml => line.trim_start_matches(['\u{feff}', '\u{fffd}', '{']).starts_with("contract:"),
    };
    Ok(Document::read(&bytes, syntax)
        .map_or_else(|_| text.lines().any(names_one), |it| it.form() == Form::Contract))
}
