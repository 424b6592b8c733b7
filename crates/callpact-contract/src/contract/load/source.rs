//! What a contract was read from, so that it can be read again.

use std::collections::BTreeMap;
use std::path::Path;

use callpact::{Schema, Value};

use super::{ContractError, Loader, document_in};
use crate::contract::{Contract, write_variable};

pub(in crate::contract) struct Source {
    pub(super) loader: Loader,
    pub(super) value: Value,
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Source").field("file", &self.file()).finish_non_exhaustive()
    }
}

/// How a contract's file differs from what was read.
pub(in crate::contract) struct Difference {
    pub(in crate::contract) is_empty: bool,
    /// The version that it says to write. `None` is the newest.
    pub(in crate::contract) write: Option<u32>,
    /// Whether more than `write` has changed.
    pub(in crate::contract) has_others: bool,
}

fn without_write(contract: &Value) -> Value {
    let mut rest = contract.clone();
    if let Some(members) = rest.as_object_mut() {
        members.remove("write");
    }
    rest
}

impl Contract {
    /// The same contract, with `steps` as the `migrate` of `version`.
    pub(crate) fn with_steps(&self, version: u32, steps: &[Value]) -> Result<Self, ContractError> {
        let Source { loader, value } = &self.0.source;
        let mut value = value.clone();
        if let Some(Value::Object(entry)) = value.at_mut(&crate::gate::place_of(version)) {
            entry.insert("migrate", steps.to_vec().into());
        }
        loader.value(&value)
    }
}

impl Source {
    pub(in crate::contract) fn file(&self) -> Option<&Path> {
        self.loader.file.as_deref()
    }

    pub(in crate::contract) fn line_of(&self, place: &callpact::Path) -> Option<usize> {
        let document = self.loader.document.as_ref()?;
        Some(document.line_of(document.locate(place).start))
    }

    /// The contract with `schemas` in place of those of the same versions.
    pub(in crate::contract) fn read_with(&self, schemas: BTreeMap<u32, Schema>) -> Option<Contract> {
        Loader { replaced: schemas, ..self.loader.clone() }.value(&self.value).ok()
    }

    pub(in crate::contract) fn overrides_write(&self, name: &str) -> bool {
        self.loader.environment.variable(&write_variable(name)).is_some_and(|text| !text.is_empty())
    }

    /// What the file holds now, if there is a file.
    pub(in crate::contract) fn content(&self) -> Option<Result<Vec<u8>, String>> {
        let file = self.file()?;
        let content = self.loader.environment.schema_file(file);
        Some(content.map_err(|error| format!("{} cannot be read: {error}", file.display())))
    }

    /// What has changed in a file that holds `bytes`, or why its `write` cannot be followed.
    ///
    /// An edit may add a version that only a newer program can read, and an older one should still follow `write`.
    /// So the file is not loaded. It is enough that the version to write is written as it was.
    pub(in crate::contract) fn difference_in(&self, bytes: &[u8]) -> Result<Difference, String> {
        let file = self.file().unwrap_or(Path::new(""));
        let fault = |why: &dyn std::fmt::Display| format!("{}: {why}", file.display());
        let now = document_in(file, Ok(bytes.to_vec())).map_err(|error| fault(&error))?.into_value();
        if now["contract"] != self.value["contract"] {
            return Err(fault(&"it no longer holds this contract"));
        }
        let has_others = without_write(&now) != without_write(&self.value);
        let write = match now.get("write") {
            // The newest version may be another by now, or the file may have been cut short.
            None if has_others => return Err(fault(&"its changes take effect on a restart")),
            None => None,
            Some(stated) => {
                let number = stated.as_integer::<u32>();
                let entry = |contract: &Value| contract["versions"].get(&number?.to_string()).cloned();
                match (entry(&self.value), entry(&now)) {
                    (None, None) => return Err(fault(&format!("`write` must be a version (was {stated})"))),
                    (read, written) if read != written => {
                        return Err(fault(&format!("version {stated} has changed, which takes a restart")));
                    }
                    _ => number,
                }
            }
        };
        Ok(Difference { is_empty: now == self.value, write, has_others })
    }
}
