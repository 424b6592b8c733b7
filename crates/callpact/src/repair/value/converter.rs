//! Values that a program's own function converts before the schema's rules apply.
//!
//! Such a function may read `"12.50"` as 1250 cents, so a repair to `12.5` would change its result. What it
//! takes as sent is left alone. Where it refuses an object, only the parts that it finds fault with are
//! repaired, since it may still be reading the others in its own way.

use super::{ValueReading, ValueStage};
use crate::json::{Path, Value};
use crate::repair::{Repair, RepairCode};
use crate::schema::view::Shape;
use crate::schema::{Complaint, HostAnswer};

impl ValueStage<'_> {
    /// `reading` if the converters of `shape` allow it, and otherwise the reading that changes nothing.
    #[inline]
    pub(super) fn within_converters(
        &self,
        shape: &Shape,
        sent: &Value,
        reading: ValueReading,
    ) -> ValueReading {
        if !reading.is_repaired && !reading.refused {
            return reading;
        }
        match self.ask_converter(shape, sent) {
            None => reading,
            Some(HostAnswer::Reject(faults)) if reading.refused || cures_only(&reading, &faults) => reading,
            Some(_) => ValueReading::default(),
        }
    }

    /// Whether `shape` has a converter that does not refuse `sent`.
    pub(super) fn converter_takes(&self, shape: &Shape, sent: &Value) -> bool {
        !matches!(self.ask_converter(shape, sent), None | Some(HostAnswer::Reject(_)))
    }

    fn ask_converter(&self, shape: &Shape, sent: &Value) -> Option<HostAnswer<Value>> {
        // The outermost converter runs the others.
        let converter = shape.parts.iter().find_map(|&part| self.graph()[part].converter())?;
        Some(converter.call(sent, &Path::root()))
    }
}

fn cures_only(reading: &ValueReading, faults: &[Complaint]) -> bool {
    let is_at_fault =
        |path: &Path| faults.iter().any(|it| path.starts_with(&it.path) || it.path.starts_with(path));
    // Once the whole value has been decoded or unwrapped, the converter is asked about its content.
    let mut is_replaced = false;
    reading.all_repairs(|path, repair| {
        is_replaced |= path.is_empty();
        is_replaced
            || repair.code == RepairCode::Default
            || is_at_fault(&path)
            || path_as_sent(path, repair).is_some_and(|sent| is_at_fault(&sent))
    })
}

/// Where a key that has been renamed stood.
fn path_as_sent(mut path: Path, repair: &Repair) -> Option<Path> {
    let old_name =
        repair.was.as_str().filter(|_| matches!(repair.code, RepairCode::RenamedKey | RepairCode::Alias))?;
    path.pop();
    Some(path.join(old_name))
}
