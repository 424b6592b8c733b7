//! MCP's stdio transport: a server as a child process, and one message a line.

mod client;
mod outlet;
mod relay;
mod server;

use std::io::{self, BufRead, Read};

pub use client::{ListError, list_tools};
pub use relay::relay;

use crate::MESSAGE_LIMIT;

/// Reads a line with its end, or the first [`MESSAGE_LIMIT`] bytes of one. It is empty at the end of input.
fn read_line(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line)?;
    Ok(line)
}

/// Whether [`read_line`] stopped at the limit.
fn is_cut(line: &[u8]) -> bool {
    line.len() == MESSAGE_LIMIT && !line.ends_with(b"\n")
}
