//! The server's messages.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::Instant;

use callpact::Value;

use super::catalog::Round;
use super::{Action, Awaited, Fate, Proxy, SplitBatch};
use crate::listing::{NoList, Page};
use crate::message::{self, Batch, HEADER_MISMATCH, INTERNAL_ERROR, Message, text_block};
use crate::mirror::Mirroring;
use crate::{MESSAGE_LIMIT, Outline};

/// A longer name of a server is not kept for the ledger.
const LONGEST_NAME: usize = 256;

impl Proxy {
    /// Takes one line from the server.
    pub fn from_server(&mut self, line: Vec<u8>, now: Instant) -> Vec<Action> {
        let Some(batch) = Batch::read(&line) else {
            let has_warned = &self.caller.common.has_warned_of_other_output;
            if !line.trim_ascii().is_empty() && !has_warned.swap(true, Ordering::Relaxed) {
                self.log("the server writes text that is not JSON-RPC among its messages");
            }
            self.actions.push(Action::ToClient(line));
            return std::mem::take(&mut self.actions);
        };
        let own_answers = self.answers_due_with(&batch);
        let forward = self.route(&batch, |proxy, message| proxy.server_message(message, now)).forward;
        let is_array = batch.bracketed;
        match forward.line(line) {
            Some(line) if is_array && !own_answers.is_empty() => {
                let line = line.trim_ascii_end();
                let merged = [&line[..line.len() - 1], b",", &own_answers.join(&b','), b"]\n"].concat();
                self.actions.push(Action::ToClient(merged));
            }
            // A server that answers a batch piece by piece is followed in that.
            line => {
                let own_lines = own_answers.into_iter().map(|answer| [&answer[..], b"\n"].concat());
                self.actions.extend(own_lines.chain(line).map(Action::ToClient));
            }
        }
        std::mem::take(&mut self.actions)
    }

    /// Takes the proxy's answers to the client's batches of which `batch` answers the rest, or refuses the whole.
    fn answers_due_with(&mut self, batch: &Batch) -> Vec<Vec<u8>> {
        if self.split_batches.is_empty() {
            return Vec::new();
        }
        let answered: HashSet<_> = batch.messages.iter().filter_map(Message::response_id).collect();
        let is_refusal = answered.is_empty() && batch.messages.iter().any(|it| it.error_code().is_some());
        let is_due = |split: &mut SplitBatch| is_refusal || split.ids.iter().any(|id| answered.contains(id));
        self.split_batches.extract_if(.., is_due).flat_map(|split| split.answers).collect()
    }

    /// Whether a line of the server's that is past [`MESSAGE_LIMIT`], and starts as `outline` has it, may go to
    /// the client unread. A list of tools may not, so neither may a line that could turn out to be one.
    pub fn may_pass_unread(&self, outline: &Outline) -> bool {
        let is_list = |awaited: &Awaited| matches!(awaited, Awaited::Learn(_)) && !self.observes();
        match self.pending.get(&message::id_in(&outline.json())) {
            Some(awaited) => !is_list(awaited),
            None => self.hold.is_none() && !self.pending.values().any(is_list),
        }
    }

    /// Takes the outline of a whole line of the server's that is past [`MESSAGE_LIMIT`]. Unless the line
    /// `was_passed` to the client, the requests that it answers get an error.
    pub fn from_server_unread(&mut self, outline: &Outline, was_passed: bool, now: Instant) -> Vec<Action> {
        let json = outline.json();
        let complaint = format!("the server's answer is over {} MiB", MESSAGE_LIMIT >> 20);
        for id in Batch::read(&json).iter().flat_map(|batch| &batch.messages).filter_map(Message::response_id)
        {
            if self.hold.as_ref().is_some_and(|hold| hold.request_id == *id) {
                self.release(Err(NoList::TooLong), now);
            }
            match self.pending.remove(id) {
                Some(_) if !was_passed => {
                    let error = message::error(
                        id,
                        INTERNAL_ERROR,
                        &format!("{complaint}; the request may have taken effect"),
                    );
                    self.actions
                        .extend([Action::ToClient(message::line(&error)), Action::Log(complaint.clone())]);
                }
                Some(Awaited::AddNotice(_)) => {
                    self.log(format!("{complaint}, so it does not name the keys that were dropped"))
                }
                _ => {}
            }
        }
        self.answer_abandoned_batches();
        std::mem::take(&mut self.actions)
    }

    fn server_message(&mut self, message: &Message, now: Instant) -> Fate {
        let common = &self.caller.common;
        // A server that finds fault with the headers may declare others than those of the list.
        if message.is("notifications/tools/list_changed") || message.error_code() == Some(HEADER_MISMATCH) {
            common.changes.fetch_add(1, Ordering::Relaxed);
        }
        if message.is("notifications/cancelled")
            && let Some(id) = message.params()["requestId"].to_value()
            && matches!(self.pending.get(&id), Some(Awaited::NoAnswer))
        {
            self.pending.remove(&id);
        }
        let Some(id) = message.response_id() else { return Fate::Forward };
        if common.server_name.get().is_none()
            && let Some(name) =
                message.server_name().filter(|it| it.len() <= LONGEST_NAME && !it.contains('\0'))
        {
            _ = common.server_name.set(name);
        }
        if id.as_str().is_some_and(|id| id.starts_with(&self.own_prefix)) {
            self.own_page(id, message, now);
            return Fate::Stop(None);
        }
        let edited = match self.pending.remove(id) {
            Some(Awaited::Learn(round)) => self.served_page(message, round, now),
            Some(Awaited::AddNotice(notice)) => with_notice(message, &notice),
            Some(Awaited::Nothing | Awaited::NoAnswer) => None,
            // A list that comes on a resumed stream, or a second time, must hide what any other would.
            None => self.served_page(message, Round::UNSEEN, now),
        };
        edited.map_or(Fate::Forward, Fate::Replace)
    }

    fn own_page(&mut self, id: &Value, response: &Message, now: Instant) {
        let Some(hold) = self.hold.as_mut().filter(|hold| hold.request_id == *id) else { return };
        match hold.listing.read(response) {
            Ok(Some(page)) => {
                self.caller.catalog().learn(&page, hold.round, now, &mut self.actions);
                match page.next_cursor {
                    Some(cursor) => self.ask_for_page(Some(cursor), now),
                    None => self.release(Ok(()), now),
                }
            }
            Ok(None) => self.release(Ok(()), now),
            Err(why) => self.release(Err(why), now),
        }
    }

    /// Checks the options against the tools, after the first whole list.
    pub(super) fn check_options(&mut self) {
        if !self.caller.common.has_checked_options.swap(true, Ordering::Relaxed) {
            self.caller.catalog().check_options(&mut self.actions);
        }
    }

    /// Learns from a page that the client asked for, and gives what it gets instead, if anything.
    fn served_page(&mut self, response: &Message, round: Round, now: Instant) -> Option<Vec<u8>> {
        let page = Page::read(response).ok()?;
        let mut catalog = self.caller.catalog();
        let names = catalog.learn(&page, round, now, &mut self.actions);
        let mut served = Vec::new();
        for (tool, name) in page.tools.iter().zip(&names) {
            if let (Mirroring::Proxy, Some(name)) = (&self.mirroring, name)
                && let Err(fault) = catalog.param_headers(name)
            {
                self.actions.push(Action::Log(format!("{name}: it cannot be called over HTTP: {fault}")));
                continue;
            }
            served.extend(catalog.served(tool, name.as_deref()));
        }
        drop(catalog);
        if page.next_cursor.is_none() && round != Round::UNSEEN {
            self.check_options();
        }
        let same = served.iter().map(|tool| &tool[..]).eq(page.tools.iter().map(|tool| tool.bytes()));
        (!same && !self.observes())
            .then(|| response.span.edited(vec![page.array.replacing(message::array(&served))]))
    }
}

/// The response with `notice` as one more text block. An error has no place for it, nor has a result that
/// is not yet the tool's.
fn with_notice(response: &Message, notice: &str) -> Option<Vec<u8>> {
    let result = &response.span["result"];
    let is_interim = result["resultType"].as_str().is_some_and(|kind| kind != "complete");
    if result.as_object().is_none() || is_interim || result.has("task") {
        return None;
    }
    let (block, content) = (text_block(notice), &result["content"]);
    let edit = match content.bytes().first() {
        _ if content.is_repeated() => return None,
        Some(b'[') => content.appending(&block.to_string()),
        Some(_) => return None,
        None => result.setting("content", &format!("[{block}]")),
    };
    Some(response.span.edited(vec![edit]))
}
