//! Results on standard output, and remarks on standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use callpact::Value;

use crate::escape::{one_line, printable};
use crate::failure::Failure;

/// A command's two streams. Control characters never reach a terminal through it.
///
/// Writing cannot fail: after the first error the rest is dropped, and [`finish`](Self::finish)
/// reports it unless the reader has simply gone away. So a closed pipe leaves the verdict as it is.
pub(crate) struct Output {
    stdout: BufWriter<Stdout>,
    error: Option<io::Error>,
    json: bool,
    terminal: bool,
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        let terminal = io::stdout().is_terminal();
        Self { stdout: BufWriter::new(io::stdout()), error: None, json, terminal }
    }

    /// Whether `--json` was given.
    pub(crate) fn wants_json(&self) -> bool {
        self.json
    }

    /// Prints text for people, and a line end.
    pub(crate) fn line(&mut self, text: impl Display) {
        self.write(&printable(&format!("{text}\n")));
    }

    /// Prints a value as one line of JSON.
    pub(crate) fn json(&mut self, value: &Value) {
        self.data(&format!("{value}\n"));
    }

    /// Prints a value that is the command's whole result: one line under `--json`, else indented.
    pub(crate) fn document(&mut self, value: &Value) {
        if self.json { self.json(value) } else { self.data(&format!("{value:#}\n")) }
    }

    /// Prints text for programs, adding no line end. A file or pipe gets it byte for byte.
    pub(crate) fn data(&mut self, text: &str) {
        if self.terminal { self.write(&printable(text)) } else { self.write(text) }
    }

    /// Prints a line on standard error, after the results so far.
    pub(crate) fn remark(&mut self, text: impl Display) {
        self.flush();
        _ = io::stderr().write_all(printable(&format!("{text}\n")).as_bytes());
    }

    /// Sends on the results so far.
    pub(crate) fn flush(&mut self) {
        if self.error.is_none() {
            self.error = self.stdout.flush().err();
        }
    }

    /// Whether results can no longer be written.
    pub(crate) fn is_closed(&self) -> bool {
        self.error.is_some()
    }

    fn write(&mut self, text: &str) {
        if self.error.is_none() {
            self.error = self.stdout.write_all(text.as_bytes()).err();
        }
    }

    pub(crate) fn finish(mut self) -> Result<(), Failure> {
        self.flush();
        match self.error {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::io("write", "standard output", &error))
            }
            _ => Ok(()),
        }
    }
}

/// Writes one line of a server's log.
pub(crate) fn log(text: &str) {
    // One write, as an MCP server shares the stream.
    _ = io::stderr().write_all(format!("callpact: {}\n", one_line(text)).as_bytes());
}
