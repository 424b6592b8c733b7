//! Properties of callpact that hold on any bytes. Each function panics where its property does not.
//!
//! An input that needs a schema has it first, then a zero byte, then the text.

mod damage;
mod exchange;
mod schemas;
mod seeds;
mod text_calls;
mod texts;

use callpact::{Schema, Value};
pub use damage::{DamageOutcome, damage, damage_outcomes};
pub use exchange::exchange;
pub use schemas::{define, import, wire};
pub use seeds::seeds;
pub use text_calls::text_calls;
pub use texts::{repair, scanner, streams, tiers};

/// A property's name, and its check.
pub type Property = (&'static str, fn(&[u8]));

/// Every property.
pub const PROPERTIES: [Property; 10] = [
    ("scanner", scanner),
    ("tiers", tiers),
    ("repair", repair),
    ("damage", damage),
    ("streams", streams),
    ("exchange", exchange),
    ("text_calls", text_calls),
    ("define", define),
    ("import", import),
    ("wire", wire),
];

fn halves(input: &[u8]) -> (&[u8], &[u8]) {
    input.iter().position(|&byte| byte == 0).map_or((input, b"{}"), |at| (&input[..at], &input[at + 1..]))
}

fn json(bytes: &[u8]) -> Option<Value> {
    std::str::from_utf8(bytes).ok()?.parse().ok()
}

/// The schema of a definition file, or of JSON Schema.
fn schema(source: &[u8]) -> Option<Schema> {
    let source = json(source)?;
    if source.get("def").is_some() {
        Schema::define_document(&source)
    } else {
        Schema::from_json_schema(&source)
    }
    .ok()
}
