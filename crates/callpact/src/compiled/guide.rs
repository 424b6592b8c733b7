//! The single pass on parts of a text, for a slower reader that wants to skip what is clean.

use super::failure_tree::FailedContainer;
use super::pass::Pass;
use super::program::{Kind, Op, Program};
use crate::Limits;
use crate::schema::Graph;

/// How many times over the text may be read by checks that fail.
const FAILED_READS: usize = 8;

/// Tells a reader of one text which of its values pass their checks.
pub(crate) struct Guide<'a> {
    pass: Pass<'a>,
    /// How many more bytes checks may read in vain.
    bytes_left: usize,
    /// Where the last value that failed starts.
    failed_at: Option<usize>,
    /// The containers in which it failed, from the innermost out. They are not tried again.
    failed_in: Vec<FailedContainer>,
    /// Whether what passed of that value needs edits.
    has_edits_before_failure: bool,
}

/// What a value at one place is checked for.
#[derive(Clone, Copy)]
pub(crate) struct PartCheck<'a> {
    op: &'a Op,
    /// Whether that is all that the schema asks there. Otherwise it is only the syntax, as inside a union.
    is_complete: bool,
}

/// A value that is strict JSON within the nesting limit, and repeats no key.
pub(crate) struct PassedPart {
    pub(crate) end: usize,
    /// Whether it is also known to fit its place as it is.
    pub(crate) is_clean: bool,
}

const SYNTAX_ONLY: PartCheck = PartCheck { op: &Op::Any, is_complete: false };

impl Program {
    /// A guide to `text`, which this program has not accepted. A schema with callbacks has none.
    pub(crate) fn guide<'a>(&'a self, graph: &'a Graph, text: &'a str, limits: &Limits) -> Option<Guide<'a>> {
        // A value that may be all the text is not tried again. At worst its parts are then tried for nothing.
        let may_be_whole = text.trim_ascii_end().ends_with(['}', ']']);
        (!self.has_callbacks).then(|| Guide {
            pass: Pass::new(self, graph, text, limits.depth()),
            bytes_left: text.len().saturating_mul(FAILED_READS),
            failed_at: may_be_whole.then(|| text.len() - text.trim_ascii_start().len()),
            failed_in: Vec::new(),
            has_edits_before_failure: false,
        })
    }
}

impl<'a> Guide<'a> {
    pub(crate) fn root(&self) -> PartCheck<'a> {
        PartCheck { op: &self.pass.program.root, is_complete: true }
    }

    /// Runs `check` on the value at `start`, which may nest `depth` deep. `None` says nothing.
    #[inline]
    pub(crate) fn pass_over(&mut self, check: PartCheck, start: usize, depth: usize) -> Option<PassedPart> {
        if self.bytes_left == 0 || self.failed_at == Some(start) || self.failed_container(start).is_some() {
            return None;
        }
        let scan = self.pass.any_value(*check.op, start, depth);
        let has_edits = !self.pass.edits.is_empty();
        self.pass.edits.clear();
        match scan {
            Ok(end) => {
                self.pass.failed.clear();
                Some(PassedPart { end, is_clean: check.is_complete && !has_edits })
            }
            Err(reached) => {
                self.pass.unsure = false;
                self.pass.keys.clear();
                self.bytes_left = self.bytes_left.saturating_sub(reached.saturating_sub(start));
                self.failed_at = Some(start);
                self.failed_in = std::mem::take(&mut self.pass.failed);
                self.has_edits_before_failure = has_edits;
                None
            }
        }
    }

    /// The items at the start of the array at `open` that passed before one failed, as their number and their end.
    /// `check` is that of its items. Either the first of them is an array, or none is.
    pub(crate) fn passed_items(&self, check: PartCheck<'a>, open: usize) -> Option<(usize, PassedPart)> {
        let array = self.failed_container(open).filter(|it| it.passed_items > 0)?;
        let text = self.pass.text.get(..array.resume)?;
        let takes_no_array = matches!(
            self.for_kind(check, Kind::Array),
            Op::Never
                | Op::Object(_)
                | Op::Tagged(_)
                | Op::Text { .. }
                | Op::RuledText(_)
                | Op::Number { .. }
        );
        if !takes_no_array && !text[open + 1..].trim_ascii_start().starts_with('[') {
            return None;
        }
        let end = text.trim_ascii_end().strip_suffix(',')?.trim_ascii_end().len();
        let is_clean = check.is_complete && !self.has_edits_before_failure;
        Some((array.passed_items, PassedPart { end, is_clean }))
    }

    fn failed_container(&self, open: usize) -> Option<&FailedContainer> {
        self.failed_in
            .binary_search_by(|it| open.cmp(&it.open))
            .ok()
            .map(|position| &self.failed_in[position])
    }

    /// The check of every item of an array that has `check`.
    pub(crate) fn items(&self, check: PartCheck<'a>) -> Option<PartCheck<'a>> {
        match self.for_kind(check, Kind::Array) {
            Op::Any => Some(PartCheck { op: &Op::Any, ..check }),
            &Op::List(list) => match &self.pass.program.lists[list as usize] {
                list if list.prefix.is_empty() => Some(PartCheck { op: &list.rest, ..check }),
                _ => Some(SYNTAX_ONLY),
            },
            Op::Compound(_) => Some(SYNTAX_ONLY),
            _ => None,
        }
    }

    /// The check of the member `key` of an object that has `check`.
    pub(crate) fn member(&self, check: PartCheck<'a>, key: &str) -> Option<PartCheck<'a>> {
        match self.for_kind(check, Kind::Object) {
            Op::Any => Some(PartCheck { op: &Op::Any, ..check }),
            &Op::Object(object) => match &self.pass.program.objects[object as usize] {
                object if object.key_rules.is_empty() && !object.strips => {
                    let declared = object.named.get(key).and_then(|named| named.op.as_ref());
                    Some(PartCheck { op: declared.unwrap_or(&object.undeclared), ..check })
                }
                _ => Some(SYNTAX_ONLY),
            },
            Op::Tagged(_) | Op::Compound(_) => Some(SYNTAX_ONLY),
            _ => None,
        }
    }

    fn for_kind(&self, check: PartCheck<'a>, kind: Kind) -> &'a Op {
        let (program, mut op) = (self.pass.program, check.op);
        while let Op::ByKind(table) = *op {
            op = &program.by_kind[table as usize][kind as usize];
        }
        op
    }
}
