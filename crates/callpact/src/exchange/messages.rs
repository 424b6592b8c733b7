//! The messages that a tool loop appends to its history.

use super::apis;
use super::values::lossy_json;
use crate::json::Value;
use crate::reply::{Call, Reply};
use crate::wire::Api;

/// What a history must hold of a whole `response` that came through an exchange: one message, or the items of
/// the Responses API. Reasoning and signatures are kept, and members that providers refuse to take back are not.
///
/// There is nothing if the reply is empty, or if the exchange does not serve `api`.
pub fn assistant_messages(api: Api, response: &(impl AsRef<[u8]> + ?Sized)) -> Vec<Value> {
    let mut response = lossy_json(response.as_ref());
    match apis::choices_mut(api, &mut response).into_iter().next() {
        Some((_, choice)) if apis::SERVED.contains(&api) => {
            apis::shape(api).assistant_messages(std::mem::take(choice))
        }
        _ => Vec::new(),
    }
}

/// The same for a response that came straight from the provider, and that a toolset read as `reply`. Its calls
/// have the ids that their results name, and arguments that the provider takes back.
pub fn assistant_messages_of(reply: &Reply, response: &(impl AsRef<[u8]> + ?Sized)) -> Vec<Value> {
    let api = reply.api().filter(|api| apis::SERVED.contains(api));
    api.map_or_else(Vec::new, |api| apis::said(api, &lossy_json(response.as_ref()), 0, reply))
}

/// The messages that carry the results of one turn. Each result is a call's [`result_with`](Call::result_with),
/// [`error_result`](Call::error_result) or [`error_result_with`](Call::error_result_with).
pub fn result_messages<'c>(api: Api, results: impl IntoIterator<Item = (&'c Call, Value)>) -> Vec<Value> {
    apis::results(api, results.into_iter())
}
