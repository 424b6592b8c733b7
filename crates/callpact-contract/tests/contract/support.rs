//! Short ways to write contracts and values.

use callpact::Value;
use callpact_contract::contract::Contract;

#[track_caller]
pub(crate) fn json(text: &str) -> Value {
    text.parse().unwrap_or_else(|error| panic!("{error}: {text}"))
}

#[track_caller]
pub(crate) fn contract(text: &str) -> Contract {
    Contract::from_text(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The text of a contract with two versions. Each is a definition, or JSON Schema after `schema:`.
pub(crate) fn two(old: &str, new: &str, steps: &str) -> String {
    let [old, new] =
        [old, new].map(|it| if it.starts_with("schema:") { it.to_owned() } else { format!("def: {it}") });
    format!("contract: c\nversions:\n  1:\n    {old}\n  2:\n    {new}\n    migrate: [{steps}]\n")
}

pub(crate) fn ticket_text() -> String {
    callpact_testkit::read(callpact_testkit::repository("examples/support-ticket.yaml"))
}

pub(crate) fn ticket() -> Contract {
    contract(&ticket_text())
}

/// The migrated value as text, so that the order of keys and the spelling of numbers count, or the
/// failure's message.
pub(crate) fn moved(contract: &Contract, value: &str, from: u32, to: u32) -> String {
    contract.migrate(json(value), Some(from), to).map_or_else(|it| it.to_string(), |it| it.to_string())
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}
