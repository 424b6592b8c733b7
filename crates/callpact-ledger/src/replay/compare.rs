//! Finding what differs between a stored call and its replay.

use callpact::json::Object;
use callpact::mask::is_mask;
use callpact::{Path, Value};

use super::{Change, Difference};
use crate::Record;
use crate::finding::summarize;

/// The most places that are reported for one value.
const MOST_PLACES: usize = 20;

/// What one call's replay has found so far.
pub(super) struct Comparison<'a> {
    pub(super) record: &'a Record,
    pub(super) changes: Vec<Change>,
    /// The rules that could not be judged.
    pub(super) unjudged: Vec<String>,
    /// What has changed, or may have, and could not be judged.
    pub(super) unproved: Vec<String>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(record: &'a Record) -> Self {
        Self { record, changes: Vec::new(), unjudged: Vec::new(), unproved: Vec::new() }
    }

    /// Whether a mask on either side stands for a hidden value. A correction may have been stored masked alone.
    fn is_hidden(&self, before: &Value, after: &Value) -> bool {
        (self.record.masked || self.record.correction.is_some()) && (is_mask(before) || is_mask(after))
    }

    pub(super) fn was_accepted(&self) -> bool {
        self.record.errors.is_empty() || self.record.correction.is_some()
    }

    pub(super) fn push(&mut self, difference: Difference, before: Option<Value>, after: Option<Value>) {
        self.changes.push(Change { request_id: self.record.request_id.clone(), difference, before, after });
    }

    /// Notes that the call is now refused for `errors`, or accepted if there are none.
    pub(super) fn state(&mut self, before: &[Value], errors: &[Value]) {
        let verdict = |errors: &[Value]| {
            Some(if errors.is_empty() { "accepted".into() } else { summarize(errors).into() })
        };
        if before.is_empty() != errors.is_empty() {
            let difference = if errors.is_empty() { Difference::Accepted } else { Difference::Refused };
            self.push(difference, verdict(before), verdict(errors));
        }
    }

    pub(super) fn decisions(&mut self, now: &Object) {
        for (name, before) in self.record.decisions.iter() {
            match now.get(name) {
                None => self.unproved.push(format!("the removal of decision `{name}`")),
                Some(after) if self.is_hidden(before, after) => {
                    self.unjudged.push(format!("decision `{name}`"));
                }
                Some(after) if before != after => {
                    self.push(Difference::Decision(name.into()), Some(before.clone()), Some(after.clone()));
                }
                Some(_) => {}
            }
        }
    }

    pub(super) fn values(&mut self, before: &Value, after: &Value, version: Option<u32>) {
        if before != after {
            self.places(&mut Path::root(), Some(before), Some(after), version);
        }
    }

    fn places(
        &mut self,
        path: &mut Path,
        before: Option<&Value>,
        after: Option<&Value>,
        version: Option<u32>,
    ) {
        match (before, after) {
            _ if self.changes.len() >= MOST_PLACES => {}
            (Some(before), Some(after)) if self.is_hidden(before, after) => {}
            (Some(Value::Object(before)), Some(Value::Object(after))) => {
                for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(key))) {
                    path.push(key);
                    self.places(path, before.get(key), after.get(key), version);
                    path.pop();
                }
            }
            (Some(Value::Array(before)), Some(Value::Array(after))) => {
                for index in 0..before.len().max(after.len()) {
                    path.push(index);
                    self.places(path, before.get(index), after.get(index), version);
                    path.pop();
                }
            }
            _ if before == after => {}
            _ => self.push(Difference::Value(path.clone(), version), before.cloned(), after.cloned()),
        }
    }
}
