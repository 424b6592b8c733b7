//! The bound on what repairing one input may build.

use crate::Limits;
use crate::check::{Code, Error, Quotes};
use crate::json::{Path, Segment, Value};

/// Every repair holds its whole path, and a decoded string may hold more strings to decode, so that
/// without a bound a short input could ask for memory in proportion to its square.
const BYTES: usize = 256 << 20;

/// A repair can stand for two bytes of text, and takes a few hundred in a record and in each form that is made of it.
/// So an input may have one for every so many bytes of its limit, which gives 1,048,576 by default.
const LIMIT_BYTES_PER_REPAIR: usize = 64;

/// How many more bytes of paths, decoded strings and defaults may be built, and how many repairs.
#[derive(Clone, Debug)]
pub(super) struct RepairBudget {
    bytes: Option<usize>,
    most_repairs: usize,
    /// The repairs to the syntax so far.
    syntax_repairs: usize,
}

impl Default for RepairBudget {
    fn default() -> Self {
        Self::within(Limits::default())
    }
}

impl RepairBudget {
    /// The budget for one input. It grows with a raised limit on bytes, and does not shrink with a lowered one.
    pub(super) fn within(limits: Limits) -> Self {
        let usual = Limits::default().input_bytes;
        let input_bytes = limits.input_bytes.max(usual);
        let bytes = Some(input_bytes.saturating_mul(BYTES / usual));
        Self { bytes, most_repairs: input_bytes / LIMIT_BYTES_PER_REPAIR, syntax_repairs: 0 }
    }

    /// Takes `bytes`, and says whether that many were left.
    pub(super) fn take(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.and_then(|left| left.checked_sub(bytes));
        !self.is_spent()
    }

    /// Takes what one repair to the syntax at `path` needs, and says whether that was left.
    pub(super) fn take_syntax_repair(&mut self, path: &[Segment]) -> bool {
        self.syntax_repairs += 1;
        self.allow_repairs(self.syntax_repairs) && self.take_path(path)
    }

    /// Says whether one record may have `count` repairs. If not, the budget is spent.
    pub(super) fn allow_repairs(&mut self, count: usize) -> bool {
        if count > self.most_repairs {
            self.spend();
        }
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
        self.bytes = None;
    }

    pub(super) fn is_spent(&self) -> bool {
        self.bytes.is_none()
    }

    pub(super) fn error() -> Error {
        Error::new(Code::Limit, Path::root(), "closer to the schema", "in need of too many repairs")
            .quoting(Quotes::Nothing)
    }
}
