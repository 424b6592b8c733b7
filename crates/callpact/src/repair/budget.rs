//! The bound on what repairing one input may build.

use crate::check::{Code, Error, Quotes};
use crate::json::{Path, Segment, Value};

/// Every repair holds its whole path, and a decoded string may hold more strings to decode, so that
/// without a bound a short input could ask for memory in proportion to its square.
const BYTES: usize = 256 << 20;

/// How many more bytes of paths, decoded strings and defaults may be built.
#[derive(Debug)]
pub(super) struct RepairBudget(Option<usize>);

impl Default for RepairBudget {
    fn default() -> Self {
        Self(Some(BYTES))
    }
}

impl RepairBudget {
    /// Takes `bytes`, and says whether that many were left.
    pub(super) fn take(&mut self, bytes: usize) -> bool {
        self.0 = self.0.and_then(|left| left.checked_sub(bytes));
        !self.is_spent()
    }

    pub(super) fn take_path(&mut self, path: &[Segment]) -> bool {
        let keys = path.iter().map(|segment| if let Segment::Key(key) = segment { key.len() } else { 0 });
        self.take(size_of_val(path) + keys.sum::<usize>())
    }

    pub(super) fn take_value(&mut self, value: &Value) -> bool {
        self.take(size_of::<Value>() + value.as_str().map_or(0, str::len))
            && match value {
                Value::Array(items) => items.iter().all(|item| self.take_value(item)),
                Value::Object(members) => members.values().all(|member| self.take_value(member)),
                _ => true,
            }
    }

    pub(super) fn spend(&mut self) {
        self.0 = None;
    }

    pub(super) fn is_spent(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn error() -> Error {
        Error::new(Code::Limit, Path::root(), "closer to the schema", "in need of too many repairs")
            .quoting(Quotes::Nothing)
    }
}
