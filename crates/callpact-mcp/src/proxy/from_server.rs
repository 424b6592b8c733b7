//! The server's messages.

use std::time::Instant;

use callpact::Value;

use super::catalog::Edition;
use super::{Action, Awaited, Fate, Proxy};
use crate::listing::Page;
use crate::message::{Batch, Message, text_block};
use crate::spans::{self, Span};

impl Proxy {
    /// Takes one line from the server.
    pub fn from_server(&mut self, line: Vec<u8>, now: Instant) -> Vec<Action> {
        let changed = match Batch::read(&line) {
            Some(batch) => self.sort(&batch, |proxy, message| proxy.server_message(message, now)).changed,
            None => {
                if !line.trim_ascii().is_empty() && !std::mem::replace(&mut self.warned_of_rubbish, true) {
                    self.log(
                        "the server writes text that is not JSON-RPC to its standard output; it is passed on",
                    );
                }
                None
            }
        };
        self.actions.extend(changed.unwrap_or(Some(line)).map(Action::ToClient));
        std::mem::take(&mut self.actions)
    }

    fn server_message(&mut self, message: &Message, now: Instant) -> Fate {
        if message.is("notifications/tools/list_changed") {
            self.catalog.outdate();
        }
        let Some(id) = message.id.as_ref().filter(|_| message.method.is_none()) else { return Fate::Forward };
        if id.as_str().is_some_and(|id| id.starts_with(&self.own_prefix)) {
            self.own_page(id, message, now);
            return Fate::Stop(None);
        }
        let edited = match self.pending.remove(id) {
            Some(Awaited::Learn(edition)) => self.served_page(message, edition, now),
            Some(Awaited::AddNotice(notice)) => with_notice(message, &notice),
            Some(Awaited::Nothing) | None => None,
        };
        edited.map_or(Fate::Forward, Fate::Replace)
    }

    fn own_page(&mut self, id: &Value, response: &Message, now: Instant) {
        let Some(hold) = self.hold.as_mut().filter(|hold| hold.request_id == *id) else { return };
        match Page::read(response) {
            Ok(page) => {
                hold.listed.extend(
                    self.catalog.learn(&page, hold.edition, now, &mut self.actions).into_iter().flatten(),
                );
                self.check_sensitive_paths(&page);
                match page.next_cursor {
                    Some(cursor) => self.ask_for_page(Some(cursor)),
                    None => self.release(Ok(())),
                }
            }
            Err(why) => self.release(Err(why)),
        }
    }

    /// Checks them once, after the last page of the first list.
    fn check_sensitive_paths(&mut self, page: &Page) {
        if page.next_cursor.is_none() {
            for path in std::mem::take(&mut self.options.sensitive) {
                if !self.catalog.has_path(&path, &mut self.actions) {
                    self.log(format!("no tool has the sensitive path {path}; check its spelling"));
                }
            }
        }
    }

    /// Learns from a page that the client asked for, and gives what it gets instead, if anything.
    fn served_page(&mut self, response: &Message, edition: Edition, now: Instant) -> Option<Vec<u8>> {
        let page = Page::read(response).ok()?;
        let names = self.catalog.learn(&page, edition, now, &mut self.actions);
        self.catalog.encode(&mut self.actions);
        self.check_sensitive_paths(&page);
        let served: Vec<_> = page
            .tools
            .iter()
            .zip(names)
            .filter_map(|(&tool, name)| self.catalog.served(tool, name.as_deref()))
            .collect();
        let same = served.iter().map(|tool| &tool[..]).eq(page.tools.iter().map(|tool| tool.bytes()));
        (!same && !self.options.observe)
            .then(|| response.span.edited(vec![(page.array.range(), spans::array(&served))]))
    }
}

/// The response with `notice` as one more text block. An error, or a result that is not yet the tool's, has no place for it.
fn with_notice(response: &Message, notice: &str) -> Option<Vec<u8>> {
    let result = response.members.get("result")?;
    let members = result.members()?;
    let interim = members.get("resultType").and_then(Span::text).is_some_and(|kind| kind != "complete");
    if interim || members.get("task").is_some() {
        return None;
    }
    let block = text_block(notice).to_string();
    let edit = match members.only("content").ok()? {
        Some(content) => content.items().map(|_| content.appending(&block))?,
        None => result.appending(&format!(r#""content":[{block}]"#)),
    };
    Some(response.span.edited(vec![edit]))
}
