//! The server's messages.

use std::time::Instant;

use callpact::Value;

use super::catalog::Round;
use super::{Action, Awaited, Fate, Forward, Proxy};
use crate::listing::Page;
use crate::message::{self, Batch, Message, text_block};

/// A longer name of a server is not kept for the ledger.
const LONGEST_NAME: usize = 256;

impl Proxy {
    /// Takes one line from the server.
    pub fn from_server(&mut self, line: Vec<u8>, now: Instant) -> Vec<Action> {
        let forward = match Batch::read(&line) {
            Some(batch) => self.route(&batch, |proxy, message| proxy.server_message(message, now)).forward,
            None => {
                if !line.trim_ascii().is_empty() && !std::mem::replace(&mut self.warned_of_other_output, true)
                {
                    self.log(
                        "the server writes text that is not JSON-RPC to its standard output; it is passed on",
                    );
                }
                Forward::Unchanged
            }
        };
        self.actions.extend(forward.line(line).map(Action::ToClient));
        std::mem::take(&mut self.actions)
    }

    fn server_message(&mut self, message: &Message, now: Instant) -> Fate {
        if message.is("notifications/tools/list_changed") {
            self.catalog.outdate();
        }
        let Some(id) = message.id.as_ref().filter(|_| message.method.is_none()) else { return Fate::Forward };
        if self.server_name.is_none() {
            self.server_name =
                message.server_name().filter(|name| name.len() <= LONGEST_NAME && !name.contains('\0'));
        }
        if id.as_str().is_some_and(|id| id.starts_with(&self.own_prefix)) {
            self.own_page(id, message, now);
            return Fate::Stop(None);
        }
        let edited = match self.pending.remove(id) {
            Some(Awaited::Learn(round)) => self.served_page(message, round, now),
            Some(Awaited::AddNotice(notice)) => with_notice(message, &notice),
            Some(Awaited::Nothing) | None => None,
        };
        edited.map_or(Fate::Forward, Fate::Replace)
    }

    fn own_page(&mut self, id: &Value, response: &Message, now: Instant) {
        let Some(hold) = self.hold.as_mut().filter(|hold| hold.request_id == *id) else { return };
        match hold.listing.read(response) {
            Ok(Some(page)) => {
                self.catalog.learn(&page, hold.round, now, &mut self.actions);
                match page.next_cursor {
                    Some(cursor) => self.ask_for_page(Some(cursor)),
                    None => self.release(Ok(())),
                }
            }
            Ok(None) => self.release(Ok(())),
            Err(why) => self.release(Err(why)),
        }
    }

    /// Checks the options against the tools, after the first whole list.
    pub(super) fn check_options(&mut self) {
        if !std::mem::replace(&mut self.has_checked_options, true) {
            self.catalog.check_options(&mut self.actions);
        }
    }

    /// Learns from a page that the client asked for, and gives what it gets instead, if anything.
    fn served_page(&mut self, response: &Message, round: Round, now: Instant) -> Option<Vec<u8>> {
        let page = Page::read(response).ok()?;
        let names = self.catalog.learn(&page, round, now, &mut self.actions);
        if page.next_cursor.is_none() {
            self.check_options();
        }
        let served: Vec<_> = page
            .tools
            .iter()
            .zip(names)
            .filter_map(|(tool, name)| self.catalog.served(tool, name.as_deref()))
            .collect();
        let same = served.iter().map(|tool| &tool[..]).eq(page.tools.iter().map(|tool| tool.bytes()));
        (!same && !self.options.observe)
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
