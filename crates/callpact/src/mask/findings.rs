//! Masking repairs and errors. They may quote only what the masked value shows anyway.

use std::collections::HashSet;

use super::names::Names;
use super::walk::Trail;
use super::{MASK, MaskedCall, Pointer};
use crate::check::{Input, Quotes, kind, show};
use crate::json::{Object, Segment};
use crate::{Code, Error, Path, Repair, RepairCode, Value};

/// The repairs whose `was` is a key.
const OF_KEYS: [RepairCode; 4] =
    [RepairCode::RenamedKey, RepairCode::Alias, RepairCode::FlattenedKey, RepairCode::Unwrapped];

pub(super) struct FindingMask<'a> {
    names: &'a Names,
    paths: &'a [Pointer],
    trail: &'a Trail,
    masked: HashSet<&'a [Segment]>,
    /// The places that have a masked one inside.
    around_masked: HashSet<&'a [Segment]>,
    /// The visible values, as errors quote them.
    quotable: HashSet<String>,
    /// Whether the errors come from parsing a text that could be read. Later ones quote values that steps made.
    errors_are_of_text: bool,
}

impl<'a> FindingMask<'a> {
    pub(super) fn new(names: &'a Names, paths: &'a [Pointer], trail: &'a Trail, call: &MaskedCall) -> Self {
        let visible = trail.visible.iter().flatten().filter(|_| !call.errors.is_empty());
        Self {
            names,
            paths,
            trail,
            masked: trail.masked.iter().map(|path| &path[..]).collect(),
            around_masked: trail
                .masked
                .iter()
                .flat_map(|path| (0..path.len()).map(|it| &path[..it]))
                .collect(),
            quotable: visible.map(show).collect(),
            errors_are_of_text: call.value.is_none() && call.text.is_some(),
        }
    }

    pub(super) fn apply(&self, call: &mut MaskedCall) {
        for repair in &mut call.repairs {
            self.mask_repair(repair);
        }
        for error in &mut call.errors {
            self.mask_error(error);
        }
    }

    fn is_visible(&self, value: &Value) -> bool {
        self.trail.visible.as_ref().is_some_and(|visible| visible.contains(value))
    }

    fn is_hidden(&self, path: &Path) -> bool {
        self.paths.iter().any(|pointer| pointer.covers(path))
            || (0..=path.len()).any(|length| self.masked.contains(&path[..length]))
    }

    fn shown_path(&self, path: &Path) -> Path {
        let shown = |segment: &Segment| match segment {
            Segment::Key(key) if !self.names.is_declared(key) && !self.is_visible(&key.clone().into()) => {
                MASK.into()
            }
            _ => segment.clone(),
        };
        path.iter().map(shown).collect()
    }

    fn mask_repair(&self, repair: &mut Repair) {
        let may_be_visible = OF_KEYS.contains(&repair.code) || !self.is_hidden(&repair.path);
        // An alias is the word of the tool's owner, and no part of the arguments.
        let is_alias = repair.code == crate::RepairCode::ToolAlias;
        if !(is_alias || repair.was.is_null() || (may_be_visible && self.is_visible(&repair.was))) {
            repair.was = MASK.into();
        }
        repair.path = self.shown_path(&repair.path);
    }

    /// An error that may quote the input is worded anew from the parts that can be shown.
    fn mask_error(&self, error: &mut Error) {
        let path = self.shown_path(&error.path);
        if error.quotes == Quotes::Nothing && path == error.path {
            return;
        }
        let hidden = self.is_hidden(&error.path);
        // A callback may say anything of the value that it was given, however short or reworded.
        let saw_only_visible =
            self.errors_are_of_text && !hidden && !self.around_masked.contains(&error.path[..]);
        let is_free_text = error.quotes == Quotes::Anything;
        let expected = match error.code {
            Code::Union if is_free_text => "one of its alternatives",
            _ if is_free_text && (!saw_only_visible || self.trail.secrets.are_in_text(&error.expected)) => {
                "valid"
            }
            _ => &error.expected,
        };
        let actual = error.actual.as_str();
        let is_count = self.errors_are_of_text
            && actual.bytes().all(|byte| byte.is_ascii_digit())
            && !self.trail.secrets.are_in_text(actual);
        let shown = error.quotes == Quotes::Nothing
            || actual.is_empty()
            || names_a_type(actual)
            || (!hidden && (is_count || self.quotable.contains(actual)));
        let mut plain = Error::new(error.code, path, expected, if shown { actual } else { MASK });
        (plain.offset, plain.node) = (error.offset, error.node);
        *error = match error.remedy() {
            Some(remedy) => plain.with_remedy(remedy.clone()),
            None => plain,
        };
    }
}

/// Whether `actual` is what an error says of any value of some type.
fn names_a_type(actual: &str) -> bool {
    let values =
        [Value::Null, true.into(), 0.into(), "".into(), Value::Array(Vec::new()), Object::new().into()];
    values.iter().any(|value| kind(&value.view()) == actual)
}
