//! What the guard needs of a contract. Contracts themselves live in `callpact-contract`.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use crate::json::{Object, Value};
use crate::mask::Pointer;
use crate::{Refusal, Schema};

/// A schema in several versions, of which the model is asked for one.
pub trait ToolContract: Any + Debug + Send + Sync {
    /// The version that the model is asked for.
    fn version(&self) -> u32;

    /// The terms that take the place of these in a new request, if another version is to be asked for by now.
    fn successor(&self) -> Option<Arc<dyn ToolContract>> {
        None
    }

    /// That version's schema, as the model is shown it.
    fn schema(&self) -> &Schema;

    /// The schema that arguments are parsed against, which also takes the contract's version key.
    fn stamped_schema(&self) -> &Schema;

    /// The sensitive paths of that version.
    fn sensitive(&self) -> &[Pointer];

    /// Where the values at `paths` of the newest version are in the version that is asked for.
    fn traced_back(&self, paths: &[Pointer]) -> Vec<Pointer> {
        paths.to_vec()
    }

    /// The schema of the newest version, in which the client gets its values.
    fn newest_schema(&self) -> &Schema {
        self.schema()
    }

    /// Whether its values lead to actions that cannot be undone.
    fn is_destructive(&self) -> bool;

    /// Takes a parsed value to the newest version, checks the invariants and makes the decisions.
    fn apply(&self, parsed: &Value) -> Result<Migrated, Breach>;

    /// The value that the model would have had to write for [`apply`](Self::apply) to give `newest`, if there is
    /// one. A past call is shown to the model in that form, so that it does not learn to write another version.
    fn as_asked(&self, newest: &Value) -> Option<Value> {
        let _ = newest;
        None
    }
}

/// What a contract makes of a value that it accepts.
#[derive(Clone, Debug)]
pub struct Migrated {
    /// The value in the newest version.
    pub value: Value,
    /// The outcome of each decision.
    pub decisions: Object,
}

/// Why a contract refuses a value that fits its own version.
#[derive(Clone, Debug)]
pub struct Breach {
    /// What the model is told.
    pub refusal: Refusal,
    /// The contract's own account, with the step or the rule at fault, for a recorder to downcast.
    pub cause: Arc<dyn std::error::Error + Send + Sync>,
}
