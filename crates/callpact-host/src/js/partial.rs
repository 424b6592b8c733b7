//! Changes to partial values, on their way to `partial.ts`.

use callpact::reply::{PartialChange, ReplyStream};
use callpact::{Value, object};

use super::tape;

fn to_json(changes: &[PartialChange]) -> Value {
    changes.iter().map(PartialChange::to_json).collect()
}

/// The tape of `changes`, if there are any.
pub fn changes_tape(changes: &[PartialChange]) -> Option<String> {
    (!changes.is_empty()).then(|| tape::report(to_json(changes)))
}

/// The tape of how many calls have started, and of those that have changed since this was last called.
pub fn calls_tape(stream: &mut ReplyStream) -> String {
    let (count, calls) = stream.take_call_changes();
    let changed = calls.iter().map(|call| {
        object! { "position" => call.position, "id" => call.id, "name" => call.name, "changes" => to_json(&call.changes) }
    });
    tape::report(object! { "count" => count, "changed" => changed.collect::<Value>() })
}
