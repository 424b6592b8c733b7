//! A client that only lists a server's tools.

use std::io::{BufReader, Write};
use std::process::{ChildStdin, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use callpact::{Value, object};

use super::server::{GRACE, Server};
use super::{is_cut, read_line};
use crate::MESSAGE_LIMIT;
use crate::listing::{Listing, NoList};
use crate::message::{self, Batch, META_PREFIX, METHOD_NOT_FOUND, Message};

/// The last revision that opens with `initialize`, and the first that does not.
const WITH_HANDSHAKE: &str = "2025-11-25";
const WITHOUT_HANDSHAKE: &str = "2026-07-28";

/// Why a server's tools could not be listed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ListError(String);

impl From<NoList> for ListError {
    fn from(why: NoList) -> Self {
        Self(why.to_string())
    }
}

struct Client {
    server: Server,
    input: ChildStdin,
    lines: Receiver<Vec<u8>>,
    start: Instant,
    patience: Duration,
}

/// Starts `server`, and gives every page of its tools as it lists them to a client with no capabilities.
pub fn list_tools(server: Command, patience: Duration) -> Result<Vec<Value>, ListError> {
    let program = server.get_program().to_string_lossy().into_owned();
    let (server, input, output) =
        Server::start(server).map_err(|error| ListError(format!("cannot start {program}: {error}")))?;
    let (sender, lines) = sync_channel(1);
    std::thread::spawn(move || {
        let mut output = BufReader::new(output);
        while read_line(&mut output).is_ok_and(|line| !line.is_empty() && sender.send(line).is_ok()) {}
    });
    let mut client = Client { server, input, lines, start: Instant::now(), patience };
    let tools = client.open().and_then(|meta| client.list(meta));
    let Client { mut server, input, .. } = client;
    drop(input);
    _ = server.wait(GRACE);
    tools
}

impl Client {
    /// Opens the connection, and gives the `_meta` that each request needs, if any.
    fn open(&mut self) -> Result<Option<Value>, ListError> {
        let us = object! { "name" => "callpact", "version" => env!("CARGO_PKG_VERSION") };
        let hello = object! { "protocolVersion" => WITH_HANDSHAKE, "capabilities" => object! {}, "clientInfo" => us.clone() };
        let succeeded = |answer: &Message| Ok(!answer.span["result"].is_absent());
        if self.ask(&message::request(0.into(), "initialize", hello), succeeded)? {
            self.send(&object! { "jsonrpc" => "2.0", "method" => "notifications/initialized" });
            return Ok(None);
        }
        let meta = object! {
            format!("{META_PREFIX}protocolVersion") => WITHOUT_HANDSHAKE,
            format!("{META_PREFIX}clientCapabilities") => object! {},
            format!("{META_PREFIX}clientInfo") => us,
        };
        let discover = message::request(1.into(), "server/discover", object! { "_meta" => meta.clone() });
        let refused = || ListError("the server refused both initialize and server/discover".into());
        self.ask(&discover, succeeded)?.then_some(Some(meta)).ok_or_else(refused)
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
        // A server that has gone is noticed when its answer is due.
        _ = self.input.write_all(&message::line(message));
    }

    fn ask<T>(
        &mut self,
        request: &Value,
        read: impl FnOnce(&Message) -> Result<T, ListError>,
    ) -> Result<T, ListError> {
        self.send(request);
        loop {
            let line = self.next_line()?;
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

    fn next_line(&mut self) -> Result<Vec<u8>, ListError> {
        match self.lines.recv_timeout(self.patience.checked_sub(self.start.elapsed()).ok_or(NoList::Late)?) {
            Ok(line) if is_cut(&line) => Err(too_much()),
            Ok(line) => Ok(line),
            Err(RecvTimeoutError::Timeout) => Err(NoList::Late.into()),
            Err(RecvTimeoutError::Disconnected) => {
                let how = self
                    .server
                    .wait(GRACE)
                    .ok()
                    .flatten()
                    .map_or("it closed its output".into(), |it| it.to_string());
                Err(ListError(format!("the server ended ({how}) before it listed its tools")))
            }
        }
    }
}

fn too_much() -> ListError {
    ListError(format!("the server sent over {} MiB", MESSAGE_LIMIT >> 20))
}
