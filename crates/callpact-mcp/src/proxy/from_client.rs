//! The client's messages.

use std::collections::HashSet;
use std::time::Instant;

use callpact::Value;
use callpact::json::Span;

use super::{Action, Awaited, Fate, Hold, Proxy, Routed};
use crate::MESSAGE_LIMIT;
use crate::listing::{Listing, NoList};
use crate::message::{self, Batch, INTERNAL_ERROR, INVALID_REQUEST, Message, PARSE_ERROR};

/// A server that never answers cannot make the proxy remember more requests than this.
const MOST_PENDING: usize = 1 << 15;
const LONGEST_ID: usize = 256;

impl Proxy {
    /// Takes one line from the client.
    pub fn from_client(&mut self, line: Vec<u8>, now: Instant) -> Vec<Action> {
        match Batch::read(&line) {
            Some(batch) if self.must_wait(&batch, now) => self.hold_back(&batch, &line),
            Some(batch) => {
                let routed = self.route(&batch, |proxy, message| proxy.client_message(message, &Ok(())));
                self.send_on(line, routed);
            }
            None if line.trim_ascii().is_empty() => self.actions.push(Action::ToServer(line)),
            None => {
                self.log("the client sent a line that is not one whole JSON-RPC message");
                // A more lenient server could still find a call in it, which nothing has checked.
                let id = id_in(&line);
                let code = if id.is_some() { INVALID_REQUEST } else { PARSE_ERROR };
                let error = message::error(&id.unwrap_or_default(), code, "not one whole JSON-RPC message");
                let observing = self.options.observe;
                self.actions.push(if observing {
                    Action::ToServer(line)
                } else {
                    Action::ToClient(message::line(&error))
                });
            }
        }
        std::mem::take(&mut self.actions)
    }

    /// Answers a line of the client's that is past [`MESSAGE_LIMIT`], of which `start` is the first part.
    pub fn too_long(&mut self, start: &[u8]) -> Vec<Action> {
        let complaint = format!("a message over {} MiB was not sent to the server", MESSAGE_LIMIT >> 20);
        let error = message::error(&leading_id(start).unwrap_or_default(), INVALID_REQUEST, &complaint);
        vec![Action::ToClient(message::line(&error)), Action::Log(complaint)]
    }

    /// Whether the batch has to wait for the list of tools, which this asks for if need be.
    fn must_wait(&mut self, batch: &Batch, now: Instant) -> bool {
        let Some(call) = batch.messages.iter().find(|message| self.needs_list(message, now)) else {
            // Answers and notifications pass, since the server may need one before it lists anything.
            return self.hold.is_some()
                && batch.messages.iter().any(|message| message.request_id().is_some());
        };
        if self.hold.is_none() {
            self.hold = Some(Hold {
                listing: Listing::new(call.protocol_meta()),
                round: self.catalog.start_round(),
                request_id: Value::Null,
                since: now,
                lines: Vec::new(),
                bytes: 0,
                ids: HashSet::new(),
            });
            self.ask_for_page(None);
        }
        true
    }

    pub(super) fn ask_for_page(&mut self, cursor: Option<String>) {
        let Some(hold) = &mut self.hold else { return };
        self.own_requests += 1;
        hold.request_id = format!("{}{}", self.own_prefix, self.own_requests).into();
        match hold.listing.request(hold.request_id.clone(), cursor) {
            Ok(request) => self.actions.push(Action::ToServer(message::line(&request))),
            Err(why) => self.release(Err(why)),
        }
    }

    fn hold_back(&mut self, batch: &Batch, line: &[u8]) {
        let Some(hold) = &mut self.hold else { return };
        let ids = batch.messages.iter().filter_map(Message::request_id);
        if hold.bytes + line.len() <= MESSAGE_LIMIT && hold.lines.len() < MOST_PENDING {
            hold.bytes += line.len();
            hold.ids.extend(ids.cloned());
            hold.lines.push(line.to_vec());
        } else if self.options.observe {
            self.actions.push(Action::ToServer(line.to_vec()));
        } else {
            let busy = |id| {
                message::error(id, INTERNAL_ERROR, "too many requests wait for the server to list its tools")
            };
            self.actions.extend(ids.map(|id| Action::ToClient(message::line(&busy(id)))));
        }
    }

    /// Sends on what was held, now that the list is whole or will not come.
    pub(super) fn release(&mut self, listed: Result<(), NoList>) {
        let Some(hold) = self.hold.take() else { return };
        match &listed {
            Ok(()) => {
                self.catalog.keep_only(hold.listing.names(), &mut self.actions);
                self.check_options();
            }
            Err(why) => self.log(why.to_string()),
        }
        for line in hold.lines {
            let Some(batch) = Batch::read(&line) else { continue };
            let routed = self.route(&batch, |proxy, message| match message.request_id() {
                Some(cancelled) if !hold.ids.contains(cancelled) => Fate::Stop(None),
                _ => proxy.client_message(message, &listed),
            });
            self.send_on(line, routed);
        }
    }

    fn send_on(&mut self, line: Vec<u8>, routed: Routed) {
        self.actions.extend(routed.forward.line(line).map(Action::ToServer));
        self.actions.extend(routed.answers.map(Action::ToClient));
    }

    fn client_message(&mut self, message: &Message, listed: &Result<(), NoList>) -> Fate {
        let (fate, awaited) = match message.method.as_deref() {
            Some("tools/call") if self.options.observe => {
                _ = self.call(message, listed);
                (Fate::Forward, Awaited::Nothing)
            }
            Some("tools/call") => self.call(message, listed),
            Some("tools/list") => {
                if !message.params().has("cursor") {
                    self.client_round = self.catalog.start_round();
                }
                (Fate::Forward, Awaited::Learn(self.client_round))
            }
            Some("notifications/cancelled") => {
                self.cancel(message);
                (Fate::Forward, Awaited::Nothing)
            }
            _ => (Fate::Forward, Awaited::Nothing),
        };
        let is_within_limits =
            message.span["id"].bytes().len() <= LONGEST_ID && self.pending.len() < MOST_PENDING;
        let wanted = is_within_limits || matches!(awaited, Awaited::Learn(_));
        if let Some(id) = message.request_id().filter(|_| wanted && !matches!(fate, Fate::Stop(_))) {
            self.pending.insert(id.clone(), awaited);
        }
        fate
    }

    fn cancel(&mut self, notification: &Message) {
        let Some(id) = notification.params()["requestId"].to_value() else { return };
        if let Some(hold) = &mut self.hold {
            hold.ids.remove(&id);
        }
        // A list may still come, and must then be served like any other.
        if !matches!(self.pending.get(&id), Some(Awaited::Learn(_))) {
            self.pending.remove(&id);
        }
    }
}

/// The id of a message of which only the start is at hand, if it comes before the parameters.
fn leading_id(start: &[u8]) -> Option<Value> {
    let params = memchr::memmem::find(start, br#""params""#)?;
    let envelope = [&start[..params], br#""params":0}"#].concat();
    id_in(&envelope)
}

fn id_in(message: &[u8]) -> Option<Value> {
    Span::read(message, 1).ok()?["id"].to_value()
}
