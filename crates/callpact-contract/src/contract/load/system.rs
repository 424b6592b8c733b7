//! The entry points that use the process's own files and environment variables.

use std::io::{self, Read as _};
use std::path::{Path, PathBuf};

use callpact::{Limits, Value};

use super::{ContractError, Environment, Loader};
use crate::contract::Contract;

struct System;

impl Environment for System {
    fn contract_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        // One byte past the limit is enough to have the text refused.
        let (mut bytes, most) = (Vec::new(), Limits::default().input_bytes as u64 + 1);
        std::fs::File::open(path)?.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// A pipe or a device could keep the caller waiting for ever, and the caller did not choose it.
    fn schema_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        if path.metadata().is_ok_and(|about| !about.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        self.contract_file(path)
    }

    fn lasting_path(&self, path: &Path) -> PathBuf {
        std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|text| text.to_string_lossy().into_owned())
    }
}

impl Loader {
    /// A loader that reads the process's own files and environment variables, with nothing added.
    pub fn new() -> Self {
        Self::within(System)
    }
}

impl Default for Loader {
    fn default() -> Self {
        Self::new()
    }
}

impl Contract {
    /// Reads a contract file. A [`Loader`] can add schemas and host functions.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ContractError> {
        Loader::new().open(path)
    }

    /// Reads a contract from YAML or JSON text.
    pub fn from_text(text: &str) -> Result<Self, ContractError> {
        Loader::new().text(text)
    }

    /// Reads a contract from a value in the form of a contract file.
    pub fn from_value(value: &Value) -> Result<Self, ContractError> {
        Loader::new().value(value)
    }
}
