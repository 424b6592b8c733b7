//! Text, bytes and JSON as arguments and as results.

use callpact::Value;

use crate::call::{Answer, Argument, expected};
use crate::fault::Result;
use crate::imports::{self, Slot};
use crate::options::read_json;

/// The UTF-8 of a string, or a copy of a `Uint8Array`.
pub struct Bytes(pub(crate) Vec<u8>);

/// The value that a string of JSON holds.
pub struct Json(pub(crate) Value);

/// Bytes for JavaScript.
pub struct Uint8Array(Vec<u8>);

/// A result that has one of two types.
pub enum Either<A, B> {
    A(A),
    B(B),
}

/// A string for JavaScript, which reads all text in one way here.
pub type LongText = String;

pub(crate) fn long_text(text: impl Into<String>) -> LongText {
    text.into()
}

/// A string of up to this many units gets room for its longest UTF-8 at once.
const SHORT: usize = 16 << 10;

#[allow(unsafe_code)]
fn copied(slot: Slot, is_lossy: bool) -> Result<Vec<u8>> {
    let unusable = || expected("a string or bytes");
    let length = usize::try_from(imports::length(slot)).map_err(|_| unusable())?;
    // One unit of UTF-16 takes at most three bytes. Most long text is nearly all ASCII.
    let most = length.saturating_mul(3);
    for room in [if length <= SHORT { most } else { length + length / 8 }, most] {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(room).map_err(|_| expected("small enough for the memory of WebAssembly"))?;
        // SAFETY: `bytes` has that much room, and JavaScript says how much of it has been written.
        unsafe {
            if let Ok(written) = imports::copy(slot, bytes.as_mut_ptr(), room, is_lossy).try_into() {
                bytes.set_len(written);
                return Ok(bytes);
            }
        }
    }
    Err(unusable())
}

/// Half a surrogate pair stays as bytes that are not UTF-8. JavaScript is slow to look for one, so it is asked to
/// only if the lossy copy has the U+FFFD that one would have become.
fn copied_exactly(slot: Slot) -> Result<Vec<u8>> {
    let bytes = copied(slot, true)?;
    let may_be_lossy =
        memchr::memchr_iter(0xef, &bytes).any(|at| bytes[at..].starts_with("\u{fffd}".as_bytes()));
    if may_be_lossy { copied(slot, false) } else { Ok(bytes) }
}

impl Argument for Bytes {
    fn read(slot: Slot) -> Result<Self> {
        copied_exactly(slot).map(Self)
    }
}

impl Argument for Json {
    fn read(slot: Slot) -> Result<Self> {
        read_json(&copied_exactly(slot)?).map(Self)
    }
}

impl Argument for String {
    fn read(slot: Slot) -> Result<Self> {
        Self::from_utf8(copied(slot, true)?).map_err(|_| expected("a string"))
    }
}

impl Answer for &str {
    fn push(self) {
        imports::push_text(self.as_ptr(), self.len());
    }
}

impl Answer for String {
    fn push(self) {
        self.as_str().push();
    }
}

impl From<Vec<u8>> for Uint8Array {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl Answer for Uint8Array {
    fn push(self) {
        imports::push_bytes(self.0.as_ptr(), self.0.len());
    }
}

impl<A: Answer, B: Answer> Answer for Either<A, B> {
    fn push(self) {
        match self {
            Self::A(answer) => answer.push(),
            Self::B(answer) => answer.push(),
        }
    }
}
