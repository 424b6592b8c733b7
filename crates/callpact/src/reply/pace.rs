//! How often a host that never alters a partial value can afford to make the next one.
//!
//! Such a host shares the finished parts between partial values, and copies the arrays, objects and string that are
//! still open. A long open array would then be copied after every chunk, which is quadratic. So in a long text the
//! copy of a large value must be paid for out of an allowance that grows with each byte and each request, and the
//! changes wait until it can be. The total work is then linear, and the display is behind by at most one byte of text
//! for every 4 items or 512 bytes of string that are open, and 4 bytes for each member. A value that has ended is
//! always shown whole.
//!
//! The allowance for a chunk is less than the time that reading it takes. A larger one would be linear too, but
//! copying would then take most of the time, and it is several times as slow once a value outgrows the cache.

use crate::json::Value;

/// The changes in a text of up to this many bytes never wait.
const SHORT_TEXT: usize = 16 << 10;
/// A value of up to this size is copied at no cost.
const SMALL_ARRAY: usize = 1024;
const SMALL_OBJECT: usize = 256;
const SMALL_STRING: usize = 128 << 10;
/// Costs are counted in the time that copying one item of an array takes.
const MEMBER_COST: usize = 16;
const STRING_BYTES_PER_ITEM: usize = 128;
const ALLOWANCE_PER_BYTE: usize = 4;
/// This lets a host that polls catch up with a stream that has stalled.
const ALLOWANCE_PER_REQUEST: usize = 64;

/// When a host is told of changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    /// As soon as it asks, since it makes them in place.
    Immediate,
    /// As soon as it can afford to copy what they alter.
    Copying,
}

/// A value that has started and is not yet whole.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenValue {
    /// How many of its children or bytes the host has been told of.
    pub(super) reported: usize,
    kind: OpenKind,
}

#[derive(Clone, Copy, Debug)]
enum OpenKind {
    String,
    Array,
    Object,
}

impl OpenValue {
    /// `empty` is what the host holds for it at first. A wire form's wrapper has nothing, and one child.
    pub(super) fn starting_as(empty: Option<&Value>) -> Self {
        let kind = match empty {
            Some(Value::String(_)) => OpenKind::String,
            Some(Value::Object(_)) => OpenKind::Object,
            _ => OpenKind::Array,
        };
        Self { reported: 0, kind }
    }

    fn copy_cost(&self) -> usize {
        match self.kind {
            OpenKind::String if self.reported > SMALL_STRING => self.reported / STRING_BYTES_PER_ITEM,
            OpenKind::Array if self.reported > SMALL_ARRAY => self.reported,
            OpenKind::Object if self.reported > SMALL_OBJECT => self.reported.saturating_mul(MEMBER_COST),
            _ => 0,
        }
    }
}

/// What is left of the allowance for one value.
#[derive(Clone, Debug, Default)]
pub(super) struct CopyBudget {
    left: usize,
    bytes_counted: usize,
}

impl CopyBudget {
    /// Counts one request after `bytes_read` bytes in all, and says whether `open` can be copied.
    pub(super) fn allows(&mut self, open: &[OpenValue], bytes_read: usize) -> bool {
        let new_bytes = bytes_read.saturating_sub(std::mem::replace(&mut self.bytes_counted, bytes_read));
        let earned = new_bytes.saturating_mul(ALLOWANCE_PER_BYTE).saturating_add(ALLOWANCE_PER_REQUEST);
        self.left = self.left.saturating_add(earned);
        self.price(open) <= self.left
    }

    pub(super) fn charge(&mut self, open: &[OpenValue]) {
        self.left = self.left.saturating_sub(self.price(open));
    }

    fn price(&self, open: &[OpenValue]) -> usize {
        if self.bytes_counted <= SHORT_TEXT {
            return 0;
        }
        open.iter().map(OpenValue::copy_cost).fold(0, usize::saturating_add)
    }
}
