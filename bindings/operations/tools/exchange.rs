//! The exchange behind `guardedFetch` and `ask`. `callpact_host::js::exchange` says what each function does.

use std::cell::RefCell;

use callpact::exchange::Exchange;
use callpact_host::js::exchange::{self, JsRelay};
use callpact_host::js::guard::JsOffer;
use callpact_host::js::tape;
use callpact_operation::operation;

use crate::Handle;
use crate::fault::{Result, misuse};
use crate::guard::Recordable;
use crate::held::Held;
use crate::options::optional;
use crate::text::{Bytes, Either, Json, LongText, Uint8Array, long_text};

/// About the bytes of an exchange or a relay, without a request or a reply.
const BASE_WEIGHT: usize = 1 << 10;

type Relay = Held<RefCell<JsRelay>>;

fn unless_empty(bytes: Vec<u8>) -> Option<Uint8Array> {
    (!bytes.is_empty()).then(|| bytes.into())
}

#[operation]
pub fn exchange(
    listed: Vec<&Held<JsOffer>>,
    added: Vec<&Held<JsOffer>>,
    options: Option<Json>,
) -> Result<Held<Exchange>> {
    let [listed, added] =
        [listed, added].map(|offers| offers.into_iter().map(|it| &**it).collect::<Vec<_>>());
    Ok(Held::weighing(exchange::exchange(&listed, &added, &optional(options))?, BASE_WEIGHT))
}

/// Whether a request asks a model for a reply.
#[operation]
pub fn exchange_takes(exchange: &Held<Exchange>, method: String, url: String) -> bool {
    exchange.route(&method, &url).is_some()
}

/// The relay of a request that the exchange takes, or the JSON of its refusal.
#[operation]
pub fn exchange_open(exchange: &Held<Exchange>, url: String, body: Bytes) -> Result<Either<Relay, String>> {
    let route = exchange.route("POST", &url).ok_or_else(|| misuse("this is no request to a model"))?;
    let weight = BASE_WEIGHT + body.0.len();
    Ok(match exchange.open(&route, body.0) {
        Ok(relay) => Either::A(Held::weighing(RefCell::new(relay.into()), weight)),
        Err(failure) => Either::B(exchange::refused_request(&failure).to_string()),
    })
}

#[operation]
pub fn relay_request(relay: &Relay) -> Option<(LongText, String)> {
    relay.borrow().changed_request().map(|(body, edits)| (long_text(body), edits.to_string()))
}

#[operation]
pub fn relay_begin(relay: &Relay, status: u16, content_type: Option<String>) -> String {
    relay.borrow_mut().begin(status, content_type.as_deref()).to_string()
}

#[operation]
pub fn relay_push(relay: &Relay, chunk: Bytes) -> Option<Uint8Array> {
    relay.grow(chunk.0.len());
    unless_empty(relay.borrow_mut().relay().push(&chunk.0))
}

#[operation]
pub fn relay_wants_more(relay: &Relay) -> bool {
    relay.borrow_mut().relay().wants_more()
}

#[operation]
pub fn relay_keep_alive(relay: &Relay) -> Option<Uint8Array> {
    unless_empty(relay.borrow_mut().relay().keep_alive().to_vec())
}

#[operation]
pub fn keep_alive_seconds() -> u32 {
    callpact::exchange::KEEP_ALIVE_SECONDS as u32
}

#[operation]
pub fn relay_examine(relay: &Relay, breakage: Option<String>) -> Option<String> {
    relay.borrow_mut().examine(breakage.as_deref())
}

#[operation]
pub fn relay_conclude(relay: &Relay, answers: Json) -> (String, Option<Uint8Array>) {
    let (next, bytes) = relay.borrow_mut().conclude(&answers.0);
    (next.to_string(), unless_empty(bytes))
}

#[operation]
pub fn relay_abandon(relay: &Relay) {
    relay.borrow_mut().abandon();
}

#[operation]
pub fn relay_events(relay: &Relay) -> Option<String> {
    relay.borrow_mut().take_events().map(|events| events.to_string())
}

/// The tape of each report, and the call itself if it `is_recorded`.
#[operation]
pub fn relay_judged(relay: &Relay, is_recorded: bool) -> Vec<(String, Option<Held<Recordable>>)> {
    let (mut relay, mut judged) = (relay.borrow_mut(), Vec::new());
    for (guard, call, report) in relay.take_judged() {
        let recordable =
            is_recorded.then(|| Held::new(Recordable { guard: guard.clone(), call: call.clone() }));
        judged.push((tape::report(report), recordable));
    }
    judged
}

#[operation]
pub fn relay_has_secrets(relay: &Relay) -> bool {
    relay.borrow().has_secrets()
}

#[operation]
pub fn relay_partial_changes(relay: &Relay) -> Option<String> {
    relay.borrow_mut().take_partial_changes()
}

#[operation]
pub fn relay_items(relay: &Relay) -> Option<String> {
    relay.borrow_mut().take_items().map(|items| items.to_string())
}

#[operation]
pub fn relay_summary(relay: &Relay, wants_answer: bool) -> String {
    relay.borrow().summary(wants_answer).to_string()
}

#[operation]
pub fn relay_turn(relay: &Relay, response: Bytes) -> String {
    relay.borrow().turn(&response.0).to_string()
}

#[operation]
pub fn relay_result_messages(relay: &Relay, results: Json) -> Result<String> {
    Ok(relay.borrow().result_messages(&results.0)?.to_string())
}

/// The schema of a list of what `item` takes.
#[operation]
pub fn list_of(item: &Handle) -> Handle {
    Held::new(item.array())
}
