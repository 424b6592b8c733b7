//! Telling a call that is recorded again from another call with the same id.
//!
//! A record in the clear keeps a hash of its text. A masked record must not: whoever reads the ledger could
//! hash guesses at a masked value until one fits. It keeps a checksum of one byte, which one guess in 251
//! fits. The checksum is linear, so a value adds the same byte whatever stands around it, and many calls
//! with that value say no more about it than one does. The text's length and all that the masked text shows
//! are compared exactly.

use callpact::Value;
use callpact::mask::MASK;

use crate::call::STORED_DEPTH;
use crate::store::Cell;

/// The largest prime that fits a byte, so that a change of one byte always changes the checksum.
const MODULUS: u64 = 251;
/// Its powers take every value below the modulus, so that the order of the bytes counts.
const BASE: u64 = 107;

/// The bytes of `text` as the digits of one number, modulo [`MODULUS`].
pub(crate) fn checksum(text: &str) -> u64 {
    // Eight digits cannot overflow, which saves seven divisions.
    text.as_bytes()
        .chunks(8)
        .fold(0, |sum, digits| digits.iter().fold(sum, |sum, &digit| sum * BASE + u64::from(digit)) % MODULUS)
}

/// Whether two masked texts, as the column `text` holds them, cannot have come from one text.
pub(crate) fn shown_texts_differ(stored: &Cell, new: &Cell) -> bool {
    let read = |cell: &Cell| {
        let text = Value::read(cell.text()?, STORED_DEPTH).ok()?;
        Value::read(text.as_str()?, STORED_DEPTH).ok()
    };
    stored != new && read(stored).zip(read(new)).is_some_and(|(stored, new)| differ(&stored, &new))
}

/// A mask may stand for anything, since what is sensitive can change between two deliveries.
fn differ(one: &Value, other: &Value) -> bool {
    let is_masked = |value: &Value| value.as_str().is_some_and(|text| text.contains(MASK));
    match (one, other) {
        _ if is_masked(one) || is_masked(other) => false,
        (Value::Object(one), Value::Object(other)) => {
            let masks_keys = one.iter().chain(other.iter()).any(|(key, _)| key.starts_with(MASK));
            let mut shown = one.iter().filter(|(key, _)| !key.starts_with(MASK));
            (!masks_keys && one.len() != other.len())
                || shown.any(|(key, one)| other.get(key).map_or(!masks_keys, |other| differ(one, other)))
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() != other.len() || one.iter().zip(other).any(|(one, other)| differ(one, other))
        }
        _ => one != other,
    }
}
