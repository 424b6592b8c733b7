//! Masking repairs and errors. They may quote only what the masked value shows anyway.

use std::collections::HashSet;

use callpact::check::show;
use callpact::json::Segment;
use callpact::{Code, Error, Path, Value};
use callpact_contract::contract::{FailureKind, Pointer};

use super::MASK;
use super::names::Names;
use super::walk::Trail;
use crate::finding::{path_of, set};

/// What an error can say of a value without quoting it.
const KINDS: [&str; 8] =
    ["", "missing", "null", "a boolean", "a number", "a string", "an array", "an object"];
/// The faults that `parse` describes in words of its own, which quote nothing.
const OF_FORM: [Code; 9] = [
    Code::Undeclared,
    Code::DuplicateKey,
    Code::Truncated,
    Code::Stopped,
    Code::Syntax,
    Code::NoValue,
    Code::Prose,
    Code::SchemaEcho,
    Code::Limit,
];
/// The repairs whose `was` is a key.
const OF_KEYS: [&str; 4] = ["renamed_key", "alias", "flattened_key", "unwrapped"];

pub(super) struct Findings<'a> {
    names: &'a Names,
    paths: &'a [Pointer],
    trail: &'a Trail,
    masked: HashSet<&'a [Segment]>,
    /// The visible values, as errors quote them.
    quotable: HashSet<String>,
}

impl<'a> Findings<'a> {
    pub(super) fn new(names: &'a Names, paths: &'a [Pointer], trail: &'a Trail, errors: &[Value]) -> Self {
        let visible = trail.visible.iter().flatten().filter(|_| !errors.is_empty());
        let masked = trail.masked.iter().map(|path| &path[..]).collect();
        Self { names, paths, trail, masked, quotable: visible.map(show).collect() }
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

    pub(super) fn mask_repair(&self, repair: &mut Value) {
        let (path, was) = (path_of(repair), &repair["was"]);
        let of_key = repair["code"].as_str().is_some_and(|code| OF_KEYS.contains(&code));
        let shown = was.is_null() || (self.is_visible(was) && (of_key || !self.is_hidden(&path)));
        if !shown {
            set(repair, "was", MASK);
        }
        set(repair, "path", self.shown_path(&path).to_json());
    }

    /// The words are made anew, since a callback's or a step's own may quote anything.
    pub(super) fn mask_error(&self, error: &mut Value) {
        let path = path_of(error);
        let text = |key: &str| error[key].as_str().unwrap_or_default();
        let (expected, actual) = (text("expected"), text("actual"));
        let of_form =
            error.get("stage").is_none() && OF_FORM.iter().any(|code| code.as_str() == text("code"));
        let quotes_rule =
            text("stage") == FailureKind::Invariant.as_str() && actual.starts_with("must satisfy ");
        if quotes_rule || (of_form && path.is_empty()) {
            return;
        }
        // A union's error spells out the faults in its branches.
        let quotes =
            expected.contains("(was ") || (text("code") == Code::Union.as_str() && expected.contains(": "));
        let expected = match quotes {
            true => "one of its alternatives",
            false if self.trail.secrets.are_in_text(expected) && path.is_empty() => "valid",
            false => expected,
        };
        let count = error.get("stage").is_none()
            && actual.bytes().all(|byte| byte.is_ascii_digit())
            && !self.trail.secrets.are_in_text(actual)
            && self.trail.visible.as_ref().is_some_and(|visible| !visible.is_empty());
        let shown = of_form
            || KINDS.contains(&actual)
            || (!self.is_hidden(&path) && (count || self.quotable.contains(actual)));
        let plain =
            Error::new(Code::Predicate, self.shown_path(&path), expected, if shown { actual } else { MASK });
        let plain = plain.to_json();
        for key in ["path", "expected", "actual", "problem", "message"] {
            set(error, key, plain[key].clone());
        }
    }
}
