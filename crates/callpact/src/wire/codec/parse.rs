//! Decoding as a step of `parse`.

use super::Codec;
use crate::json::Value;
use crate::repair::RepairCode;
use crate::{ParseOptions, Refusal, Schema};

/// The repairs that give a value another place, where an encoding might have applied to it.
const MOVES: [RepairCode; 7] = [
    RepairCode::DecodedString,
    RepairCode::WrappedInArray,
    RepairCode::WrappedInObject,
    RepairCode::Unwrapped,
    RepairCode::RenamedKey,
    RepairCode::Alias,
    RepairCode::FlattenedKey,
];

impl Codec {
    /// Whether every wire value stands for itself.
    pub(in crate::wire) fn is_identity(&self) -> bool {
        !self.coded[self.graph().root().index()]
    }

    /// The decoded value for `original` to repair and check.
    ///
    /// A part that has no place in the wire schema is left as it came. If a repair would then move it
    /// to a place, JSON text could pass for a plain string there, so that the value is refused.
    pub(in crate::wire) fn decode_for(
        &self,
        original: &Schema,
        value: Value,
        options: &ParseOptions,
    ) -> Result<Value, Refusal> {
        let (decoded, stray) = self.decode_noting_strays(value, options.level())?;
        let moves = |_: &_| {
            let repaired = original.parse_value(decoded.clone(), options);
            repaired.is_ok_and(|it| it.repairs().iter().any(|repair| MOVES.contains(&repair.code)))
        };
        match stray.filter(moves) {
            Some(error) => Err(error.into()),
            None => Ok(decoded),
        }
    }
}
