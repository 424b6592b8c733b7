//! Listing the tools of a server that is a process.

use std::io::{BufReader, Write};
use std::process::{ChildStdin, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use callpact::Value;

use super::server::{GRACE, Server};
use super::{is_cut, read_line};
use crate::lister::{self, Connection, ListError};
use crate::listing::NoList;

struct ProcessConnection {
    server: Server,
    input: ChildStdin,
    lines: Receiver<Vec<u8>>,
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
    let mut connection = ProcessConnection { server, input, lines };
    let tools = lister::list_tools(&mut connection, patience);
    let ProcessConnection { mut server, input, .. } = connection;
    drop(input);
    _ = server.wait(GRACE);
    tools
}

impl Connection for ProcessConnection {
    fn send(&mut self, line: Vec<u8>) {
        _ = self.input.write_all(&line);
    }

    fn next_line(&mut self, patience: Duration) -> Result<Vec<u8>, ListError> {
        match self.lines.recv_timeout(patience) {
            Ok(line) if is_cut(&line) => Err(NoList::TooLong.into()),
            Ok(line) => Ok(line),
            Err(RecvTimeoutError::Timeout) => Err(NoList::Late.into()),
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.server.wait(GRACE).ok().flatten();
                let how = status.map_or("it closed its output".into(), |it| it.to_string());
                Err(ListError(format!("the server ended ({how}) before it listed its tools")))
            }
        }
    }
}
