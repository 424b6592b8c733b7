//! A contract as the terms of a guarded tool.

use std::any::Any;
use std::sync::Arc;

use callpact::guard::{Breach, Migrated, Offer, Terms, ToolContract};
use callpact::{Refusal, Schema, Value};

use super::mask::trace_back;
use super::{Action, Body, Contract, Pointer, Version};

/// A contract, and the version of it that a model is asked for.
#[derive(Debug)]
struct Asked {
    contract: Contract,
    /// The position of the version in the contract.
    position: usize,
    /// The terms for each version, if these follow `write`. An exchange knows terms by their address, so each is
    /// made once.
    followed: Vec<Arc<Self>>,
}

impl Asked {
    fn asked(&self) -> &Version {
        &self.contract.versions()[self.position]
    }
}

impl ToolContract for Asked {
    fn version(&self) -> u32 {
        self.asked().number()
    }

    fn successor(&self) -> Option<Arc<dyn ToolContract>> {
        let write = Some(self.contract.write()).filter(|&write| write != self.version())?;
        Some(self.followed.iter().find(|terms| terms.version() == write)?.clone())
    }

    fn schema(&self) -> &Schema {
        self.asked().schema()
    }

    fn stamped_schema(&self) -> &Schema {
        self.asked().stamped_schema()
    }

    fn sensitive(&self) -> &[Pointer] {
        self.contract.sensitive(self.version())
    }

    fn traced_back(&self, paths: &[Pointer]) -> Vec<Pointer> {
        let known = paths.iter().filter(|path| path.may_be_in(self.newest_schema())).cloned().collect();
        let later = self.contract.versions()[self.position + 1..].iter().rev();
        let migrations = later.filter_map(|version| version.migration.as_ref());
        migrations.fold(known, |paths: Vec<_>, migration| trace_back(&paths, migration))
    }

    fn newest_schema(&self) -> &Schema {
        self.contract.newest_version().schema()
    }

    fn is_destructive(&self) -> bool {
        self.contract.destructive()
    }

    fn apply(&self, parsed: &Value) -> Result<Migrated, Breach> {
        let stamped = self.contract.stamped_as_asked(parsed.clone(), self.asked());
        match stamped.and_then(|value| self.contract.judge(value, Some(self.version()))) {
            Ok(judgement) => Ok(Migrated { value: judgement.value, decisions: judgement.decisions }),
            Err(failure) => {
                Err(Breach { refusal: Refusal::new(failure.errors.clone()), cause: Arc::new(failure) })
            }
        }
    }

    fn as_asked(&self, newest: &Value) -> Option<Value> {
        let contract = &self.contract;
        // A host's function may have effects, and must not run again for every past call of every request.
        let migrations = contract.versions().iter().filter_map(|version| version.migration.as_ref());
        let mut steps_back = migrations.flat_map(|migration| &migration.down.steps);
        if contract.calls_functions() || steps_back.any(|step| matches!(step.action, Action::Call { .. })) {
            return None;
        }
        let stamped = contract.stamped_as_asked(newest.clone(), contract.newest_version()).ok()?;
        let mut asked = contract.migrate(stamped.clone(), Some(contract.newest()), self.version()).ok()?;
        // A way back that loses something would show the model another call than the one that ran.
        if self.apply(&asked).ok()?.value != stamped {
            return None;
        }
        if !self.asked().declares_stamp {
            contract.take_stamp(&mut asked);
        }
        Some(asked)
    }
}

impl Contract {
    /// The terms of a tool or an answer for which the model is asked for `version`, if there is one.
    ///
    /// The contract itself converts into the terms for the version that it [writes](Self::write), which an
    /// exchange keeps following.
    pub fn asking_for(&self, version: u32) -> Option<Terms> {
        let position = self.versions().iter().position(|known| known.number() == version)?;
        Some(Terms::Contract(Arc::new(Asked { contract: self.clone(), position, followed: Vec::new() })))
    }

    /// Whether taking a value to the newest version and judging it may call a function of the host's.
    pub fn calls_functions(&self) -> bool {
        let migrations = self.versions().iter().filter_map(|version| version.migration.as_ref());
        migrations
            .flat_map(|migration| &migration.up.steps)
            .any(|step| matches!(step.action, Action::Call { .. }))
            || self.rules().any(|rule| matches!(rule.body, Body::Call { .. }))
    }

    /// The contract behind an offer, if it has one.
    pub fn of(offer: &Offer) -> Option<&Self> {
        let terms: &dyn Any = offer.contract.as_deref()?;
        terms.downcast_ref::<Asked>().map(|asked| &asked.contract)
    }
}

impl From<Contract> for Terms {
    fn from(contract: Contract) -> Self {
        let fixed = |position| Arc::new(Asked { contract: contract.clone(), position, followed: Vec::new() });
        let followed: Vec<_> = (0..contract.versions().len()).map(fixed).collect();
        let write = contract.write();
        let position = followed.iter().position(|terms| terms.version() == write);
        let position = position.expect("a contract has the version that it writes");
        Self::Contract(Arc::new(Asked { contract, position, followed }))
    }
}
