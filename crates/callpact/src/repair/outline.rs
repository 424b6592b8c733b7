//! Repairing a value without building the parts of it that are clean.
//!
//! Most faults are small, and most of the text around them is clean. So the slow reader asks the single pass about
//! each member and item, and skips those that pass. That leaves an [outline](super::skipped), to which the usual
//! rules for text and values are applied. The result is written as JSON, with the skipped parts copied from the
//! input, and is accepted only if the single pass accepts that text.
//!
//! Nothing is refused here. In any other case the skipped parts are read, and the whole value is judged as usual.

use super::Repair;
use super::budget::RepairBudget;
use super::select::Selector;
use super::text::{Found, Read, Scan};
use super::value::Outline;
use crate::Accepted;

impl Selector<'_> {
    /// The result, if the text's one candidate is an outline that can be accepted. `None` leaves `scan` as it was.
    pub(super) fn accept_outline(&self, scan: &mut Scan) -> Option<Accepted<'static>> {
        let [Found { span, reading: Ok(read) }] = &scan.found[..] else { return None };
        if read.skipped.is_empty() {
            return None;
        }
        let mut repairs = self.removals(scan, span, &[], read).ok()?;
        self.check_comments(&read.repairs).ok()?;
        let earlier = repairs.len() + read.repairs.len();
        let as_read = if earlier > 0 { self.accept_as_read(read, scan.text) } else { None };
        let (accepted, mut later) = match as_read {
            Some(accepted) => (accepted, Vec::new()),
            None => self.accept_repaired(read, scan.text)?,
        };
        let count = earlier + later.len() + accepted.default_count();
        if !RepairBudget::within(self.schema.limits()).allow_repairs(count) {
            return None;
        }
        repairs.append(&mut scan.found.pop()?.reading.ok()?.repairs);
        repairs.append(&mut later);
        Some(accepted.after(repairs))
    }

    /// The value, if it needs no repair but to its syntax and of its defaults.
    fn accept_as_read(&self, read: &Read, text: &str) -> Option<Accepted<'static>> {
        let json = read.skipped.json(&read.value, text);
        if read.skipped.get(&read.value).is_some_and(|part| part.is_clean) {
            return Some(Accepted::clean(&json).into_owned());
        }
        self.schema.single_pass(&json, self.options.clean()).map(Accepted::into_owned)
    }

    /// The value after the value stage, and that stage's repairs.
    fn accept_repaired(&self, read: &Read, text: &str) -> Option<(Accepted<'static>, Vec<Repair>)> {
        let outline = Outline { skipped: &read.skipped, text };
        let (repaired, repairs) = self.stage().repair_outline(&read.value, outline)?;
        let json = read.skipped.json(&repaired, text);
        let accepted = self.schema.single_pass(&json, self.options.clean())?;
        // The stage has recorded the defaults among its other repairs, so the pass's record of them is left out.
        let accepted = match accepted.has_repairs() {
            true => Accepted::clean(&accepted.json()).into_owned(),
            false => accepted.into_owned(),
        };
        Some((accepted, repairs))
    }
}
