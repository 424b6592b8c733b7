//! The client's messages.

use std::collections::HashSet;
use std::time::Instant;

use callpact::Value;

use super::{Action, Awaited, Fate, Forward, Hold, Proxy, SplitBatch};
use crate::listing::{Listing, NoList};
use crate::message::{self, Batch, INTERNAL_ERROR, INVALID_REQUEST, Message, PARSE_ERROR};
use crate::{MESSAGE_LIMIT, Outline};

/// A server that never answers cannot make the proxy remember more requests than this.
const MOST_PENDING: usize = 1 << 15;
const MOST_SPLIT_BATCHES: usize = 256;
const LONGEST_ID: usize = 256;

impl Proxy {
    /// Takes one line from the client.
    pub fn from_client(&mut self, line: Vec<u8>, now: Instant) -> Vec<Action> {
        self.client_line(line, now);
        std::mem::take(&mut self.actions)
    }

    fn client_line(&mut self, line: Vec<u8>, now: Instant) {
        match Batch::read(&line) {
            Some(batch) if self.must_wait(&batch, now) => self.hold_back(&batch, &line),
            Some(batch) => {
                let (forward, answers) = self
                    .route_to_server(&batch, |proxy, message| proxy.client_message(message, &Ok(()), now));
                self.send_on(forward.line(line), answers);
            }
            None if line.trim_ascii().is_empty() => self.actions.push(Action::ToServer(line)),
            None => {
                self.log("the client sent a line that is not one whole JSON-RPC message");
                // A more lenient server could still find a call in it, which nothing has checked.
                let id = message::id_in(&line);
                let code = if id.is_null() { PARSE_ERROR } else { INVALID_REQUEST };
                let error = message::error(&id, code, "not one whole JSON-RPC message");
                let observing = self.observes();
                self.actions.push(if observing {
                    Action::ToServer(line)
                } else {
                    Action::ToClient(message::line(&error))
                });
            }
        }
    }

    /// Answers a line of the client's that is past [`MESSAGE_LIMIT`].
    pub fn too_long(&mut self, outline: &Outline) -> Vec<Action> {
        let (error, complaint) = message::too_long(outline);
        vec![Action::ToClient(error), Action::Log(complaint)]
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
                round: self.caller.catalog().start_round(),
                request_id: Value::Null,
                since: now,
                lines: Vec::new(),
                bytes: 0,
                ids: HashSet::new(),
            });
            self.ask_for_page(None, now);
        }
        true
    }

    pub(super) fn ask_for_page(&mut self, cursor: Option<String>, now: Instant) {
        let Some(hold) = &mut self.hold else { return };
        self.own_requests += 1;
        hold.request_id = format!("{}{}", self.own_prefix, self.own_requests).into();
        match hold.listing.request(hold.request_id.clone(), cursor) {
            Ok(request) => self.actions.push(Action::ToServer(message::line(&request))),
            Err(why) => self.release(Err(why), now),
        }
    }

    fn hold_back(&mut self, batch: &Batch, line: &[u8]) {
        let Some(hold) = &mut self.hold else { return };
        let ids = batch.messages.iter().filter_map(Message::request_id);
        if hold.bytes + line.len() <= MESSAGE_LIMIT && hold.lines.len() < MOST_PENDING {
            hold.bytes += line.len();
            hold.ids.extend(ids.cloned());
            hold.lines.push(line.to_vec());
        } else if self.observes() {
            self.actions.push(Action::ToServer(line.to_vec()));
        } else {
            let busy = |id| {
                message::error(id, INTERNAL_ERROR, "too many requests wait for the server to list its tools")
            };
            self.actions.extend(ids.map(|id| Action::ToClient(message::line(&busy(id)))));
        }
    }

    /// Sends on what was held, now that the list is whole or will not come.
    pub(super) fn release(&mut self, listed: Result<(), NoList>, now: Instant) {
        let Some(mut hold) = self.hold.take() else { return };
        match &listed {
            Ok(()) => {
                self.caller.catalog().keep_only(hold.listing.names(), hold.round, &mut self.actions);
                self.check_options();
            }
            Err(why) => self.log(why.to_string()),
        }
        hold.ids.retain(|id| !self.caller.has_cancelled(id, hold.since));
        let protocol_error = match &listed {
            Err(NoList::Protocol(error)) if !self.observes() => Some(error),
            _ => None,
        };
        for line in hold.lines {
            let Some(batch) = Batch::read(&line) else { continue };
            let (forward, answers) =
                self.route_to_server(&batch, |proxy, message| match (message.request_id(), protocol_error) {
                    (Some(cancelled), _) if !hold.ids.contains(cancelled) => Fate::Stop(None),
                    (id, Some(error)) if message.is("tools/call") && hold.listing.is_made_like(message) => {
                        Fate::Stop(id.map(|id| message::failure(id, error.clone())))
                    }
                    (_, Some(_)) => Fate::Forward,
                    (_, None) => proxy.client_message(message, &listed, now),
                });
            match forward.line(line) {
                // The error says nothing about a request that names another revision, so that starts anew.
                Some(line) if protocol_error.is_some() => {
                    self.send_on(None, answers);
                    self.client_line(line, now);
                }
                line => self.send_on(line, answers),
            }
        }
    }

    /// Gives what the server gets of `batch`, and the line that answers the rest unless that waits for the server.
    fn route_to_server(
        &mut self,
        batch: &Batch,
        decide: impl FnMut(&mut Self, &Message) -> Fate,
    ) -> (Forward, Option<Vec<u8>>) {
        let routed = self.route(batch, decide);
        if batch.bracketed && !routed.answers.is_empty() {
            let ids = batch.messages.iter().filter_map(Message::request_id);
            let ids: Vec<_> = ids.filter(|id| self.pending.contains_key(id)).cloned().collect();
            let bytes = routed.answers.iter().map(Vec::len).sum();
            let has_room = self.split_batches.len() < MOST_SPLIT_BATCHES
                && self.split_batches.iter().map(|batch| batch.bytes).sum::<usize>() + bytes <= MESSAGE_LIMIT;
            if has_room && !ids.is_empty() {
                self.split_batches.push(SplitBatch { ids, answers: routed.answers, bytes });
                return (routed.forward, None);
            }
        }
        (routed.forward, batch.line_of(&routed.answers))
    }

    fn send_on(&mut self, line: Option<Vec<u8>>, answers: Option<Vec<u8>>) {
        self.actions.extend(line.map(Action::ToServer));
        self.actions.extend(answers.map(Action::ToClient));
    }

    fn client_message(&mut self, message: &Message, listed: &Result<(), NoList>, now: Instant) -> Fate {
        let (fate, awaited) = match message.method.as_deref() {
            Some("tools/call") if self.observes() => {
                _ = self.call(message, listed, now);
                (Fate::Forward, Awaited::Nothing)
            }
            Some("tools/call") => self.call(message, listed, now),
            Some("tools/list") => {
                let round = self.caller.catalog().client_round(message.params().has("cursor"));
                (Fate::Forward, Awaited::Learn(round))
            }
            Some("subscriptions/listen") => (Fate::Forward, Awaited::NoAnswer),
            Some("notifications/cancelled") => {
                self.cancel(message, now);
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

    fn cancel(&mut self, notification: &Message, now: Instant) {
        let Some(id) = notification.params()["requestId"].to_value() else { return };
        if let Some(hold) = &mut self.hold {
            hold.ids.remove(&id);
        }
        // A list may still come, and must then be served like any other.
        if !matches!(self.pending.get(&id), Some(Awaited::Learn(_))) {
            self.pending.remove(&id);
            self.answer_abandoned_batches();
        }
        if notification.params()["requestId"].bytes().len() <= LONGEST_ID {
            self.caller.note_cancellation(id, now);
        }
    }
}
