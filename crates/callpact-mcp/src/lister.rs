//! A client that only lists a server's tools.

use std::time::{Duration, Instant};

use callpact::{Value, object};

use crate::listing::{Listing, NoList};
use crate::message::{self, Batch, META_PREFIX, METHOD_NOT_FOUND, Message};

/// The last revision that opens with `initialize`, and the first that does not.
const WITH_HANDSHAKE: &str = "2025-11-25";
const WITHOUT_HANDSHAKE: &str = "2026-07-28";
const LONGEST_COMPLAINT: usize = 300;

/// Why a server's tools could not be listed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ListError(pub(crate) String);

impl From<NoList> for ListError {
    fn from(why: NoList) -> Self {
        Self(why.to_string())
    }
}

/// A way to a server that takes and gives lines.
pub(crate) trait Connection {
    /// A server that has gone is noticed when its answer is due.
    fn send(&mut self, line: Vec<u8>);

    fn next_line(&mut self, patience: Duration) -> Result<Vec<u8>, ListError>;
}

struct Client<'a> {
    connection: &'a mut dyn Connection,
    start: Instant,
    patience: Duration,
}

/// Gives every page of a server's tools, as it lists them to a client with no capabilities.
pub(crate) fn list_tools(
    connection: &mut dyn Connection,
    patience: Duration,
) -> Result<Vec<Value>, ListError> {
    let mut client = Client { connection, start: Instant::now(), patience };
    client.open().and_then(|meta| client.list(meta))
}

impl Client<'_> {
    /// Opens the connection, and gives the `_meta` that each request needs, if any.
    fn open(&mut self) -> Result<Option<Value>, ListError> {
        let us = object! { "name" => "callpact", "version" => env!("CARGO_PKG_VERSION") };
        let hello = object! { "protocolVersion" => WITH_HANDSHAKE, "capabilities" => object! {}, "clientInfo" => us.clone() };
        let complaint = |answer: &Message| {
            let text = answer.span["error"]["message"].as_str().unwrap_or("it gave no reason".into());
            Ok(answer.span["result"]
                .is_absent()
                .then(|| text.chars().take(LONGEST_COMPLAINT).collect::<String>()))
        };
        let Some(first_complaint) = self.ask(&message::request(0.into(), "initialize", hello), complaint)?
        else {
            self.send(&object! { "jsonrpc" => "2.0", "method" => "notifications/initialized" });
            return Ok(None);
        };
        let meta = object! {
            format!("{META_PREFIX}protocolVersion") => WITHOUT_HANDSHAKE,
            format!("{META_PREFIX}clientCapabilities") => object! {},
            format!("{META_PREFIX}clientInfo") => us,
        };
        let discover = message::request(1.into(), "server/discover", object! { "_meta" => meta.clone() });
        match self.ask(&discover, complaint)? {
            None => Ok(Some(meta)),
            Some(_) => {
                Err(ListError(format!("both initialize and server/discover failed: {first_complaint}")))
            }
        }
    }

    fn list(&mut self, meta: Option<Value>) -> Result<Vec<Value>, ListError> {
        let (mut listing, mut tools, mut cursor) = (Listing::new(meta), Vec::new(), None);
        for id in 2.. {
            cursor = self.ask(&listing.request(id.into(), cursor)?, |answer| {
                let Some(page) = listing.read(answer)? else { return Ok(None) };
                for tool in page.tools {
                    let fault = || {
                        ListError(format!("tool {} of the server's list is not valid JSON", tools.len() + 1))
                    };
                    let tool = tool.to_value().ok_or_else(fault)?;
                    tools.push(tool);
                }
                Ok(page.next_cursor)
            })?;
            if cursor.is_none() {
                break;
            }
        }
        Ok(tools)
    }

    fn send(&mut self, message: &Value) {
        self.connection.send(message::line(message));
    }

    fn ask<T>(
        &mut self,
        request: &Value,
        read: impl FnOnce(&Message) -> Result<T, ListError>,
    ) -> Result<T, ListError> {
        self.send(request);
        loop {
            let line = self
                .connection
                .next_line(self.patience.checked_sub(self.start.elapsed()).ok_or(NoList::Late)?)?;
            for message in Batch::read(&line).iter().flat_map(|batch| &batch.messages) {
                match (&message.id, message.method.as_deref()) {
                    (Some(id), None) if *id == request["id"] => return read(message),
                    (Some(id), Some("ping")) => self.send(&message::result(id, object! {})),
                    (Some(id), Some(_)) => {
                        self.send(&message::error(id, METHOD_NOT_FOUND, "this client only lists tools"))
                    }
                    _ => {}
                }
            }
        }
    }
}
