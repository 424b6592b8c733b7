//! Telling a call that is recorded again from another call with the same id, where no hash can.
//!
//! A masked record's hash is made with a key that is [kept outside the ledger](crate::outside_key). A writer
//! with another key compares the text's length and all that the masked text shows.

use callpact::Value;
use callpact::mask::MASK;

use crate::call::STORED_DEPTH;
use crate::store::Cell;

/// Whether a masked text and a new one, as the column `text` holds them, cannot have come from one text.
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
