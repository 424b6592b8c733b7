//! The limits past which input is refused.

use crate::check::{Code, Error};
use crate::json::{DEFAULT_DEPTH, MAX_DEPTH, Path};

/// The limits past which input is refused at once. Below them, time and memory are linear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most bytes of text: 64 MiB by default.
    pub input_bytes: usize,
    /// How deep arrays and objects may nest: 128 by default. Anything above 512 counts as 512.
    pub depth: usize,
    /// The most errors that one refusal reports: 100 by default.
    pub errors: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { input_bytes: 64 << 20, depth: DEFAULT_DEPTH, errors: 100 }
    }
}

impl Limits {
    #[inline]
    pub(crate) fn depth(&self) -> usize {
        self.depth.min(MAX_DEPTH)
    }

    /// Refuses an input of `bytes` bytes if that is past the limit.
    #[inline]
    pub fn admit(&self, bytes: usize) -> Result<(), crate::Refusal> {
        if bytes <= self.input_bytes {
            return Ok(());
        }
        Err(Error::new(Code::Limit, Path::root(), format!("at most {} bytes", self.input_bytes), "longer")
            .quoting(crate::Quotes::Nothing)
            .into())
    }
}
