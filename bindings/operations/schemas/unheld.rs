//! Schemas that are called once, for which JavaScript needs no handle.

use std::cell::Cell;

use callpact::Schema;
use callpact_host::js::{build, check};
use callpact_operation::operation;

use crate::bridge::Bridge;
use crate::fault::Result;
use crate::text::{Either, Json};

thread_local! {
    /// The newest schema that JavaScript holds no handle of, and its number.
    static NEWEST: Cell<Option<Schema>> = const { Cell::new(None) };
    static NUMBER: Cell<u32> = const { Cell::new(0) };
}

/// Builds a definition that is plain JSON, keeps it until the next one, and gives its number.
///
/// A handle costs the garbage collector more than the building does, and a schema that is called once
/// needs none. JavaScript builds the definition again if it does need one.
#[operation]
pub fn build_unheld(definition: Json, bridge: Bridge) -> Result<u32> {
    let schema = build::define_plain(definition.0, &bridge)?;
    NUMBER.set(NUMBER.get().wrapping_add(1));
    NEWEST.set(Some(schema));
    Ok(NUMBER.get())
}

/// `check` with the schema that has this number; `false` if that is no longer kept.
#[operation]
pub fn check_unheld(number: u32, description: Json, bridge: Bridge) -> Either<bool, Option<String>> {
    let newest = NEWEST.take();
    NEWEST.set(newest.clone());
    match newest.filter(|_| NUMBER.get() == number) {
        Some(schema) => Either::B(check::check(&schema, description.0, &bridge)),
        None => Either::A(false),
    }
}
