//! Small contracts on which steps are tried, so that the drafter judges a step as the gate does.

use std::io;
use std::path::Path;

use callpact::{Schema, Value, object};

use super::proposal::Proposal;
use crate::contract::{Contract, ContractError, Environment, Loader, RESULT, Version};
use crate::gate::{self, Totality};

/// A trial is given its schemas, and so needs no file.
struct NoEnvironment;

impl Environment for NoEnvironment {
    fn schema_file(&self, _: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }

    fn variable(&self, _: &str) -> Option<String> {
        None
    }
}

fn load(
    sides: [(u32, &Schema); 2],
    version_key: Option<&str>,
    newer_entry: Value,
) -> Result<Contract, ContractError> {
    let [(older, old), (newer, new)] = sides;
    let versions = object! { older.to_string() => object! {}, newer.to_string() => newer_entry };
    let loader = Loader::within(NoEnvironment).schema(older, old.clone()).schema(newer, new.clone());
    loader.value(&object! { "contract" => "trial", "version_key" => version_key, "versions" => versions })
}

/// Two neighbouring versions of `contract` alone, with `steps` between them and no hole.
pub(super) fn of_versions(
    contract: &Contract,
    older: &Version,
    newer: &Version,
    steps: &[Value],
) -> Result<Contract, ContractError> {
    let mut entry = object! { "migrate" => steps.to_vec() };
    if let (Some(migration), Some(members)) = (&newer.migration, entry.as_object_mut()) {
        let is_hole = |name: &str| migration.holes.iter().any(|hole| hole.name == name);
        members.insert("accept", migration.accepted.iter().filter(|it| !is_hole(it)).cloned().collect());
        if migration.reviewed {
            members.insert("otherwise", "review".into());
        }
    }
    load([older, newer].map(|it| (it.number(), it.schema())), contract.version_key(), entry)
}

/// The values that the steps of `trial` must give.
pub(super) fn goal(trial: &Contract) -> Schema {
    let newer = &trial.versions()[1];
    newer.without_key(&newer.exact, trial.version_key())
}

/// Whether the gate fails the result of the steps of `trial`. Unlike the gate, this seeks no example.
pub(super) fn fails_by_result(trial: &Contract) -> bool {
    let migration = trial.versions()[1].migration.as_ref();
    let is_excused = migration.is_some_and(|it| it.reviewed || it.accepted.iter().any(|name| name == RESULT));
    !is_excused && !gate::arrival(&trial.route(0, 1).after, &goal(trial)).is_yes()
}

/// Whether `step`, which is on the whole value, is proved to take all of `old` to `new` and to lose nothing.
pub(super) fn is_exact(step: &Proposal, old: &Schema, new: &Schema) -> bool {
    let Ok(trial) = load([(1, old), (2, new)], None, object! { "migrate" => vec![step.written()] }) else {
        return false;
    };
    let (up, down) = (trial.route(0, 1), trial.route(1, 0));
    gate::way_up(&trial, 0).0 == Totality::Total && up.steps.iter().all(|it| gate::loss(it, down).is_none())
}
