//! MCP's stdio transport: a server as a child process, and one message a line.

mod client;
mod outlet;
mod relay;
mod server;

use std::io::{self, BufRead, Read};

pub use client::list_tools;
pub use relay::relay;
pub(crate) use server::{GRACE, Interrupts, Server, hung_up};

use crate::MESSAGE_LIMIT;
pub use crate::lister::ListError;

/// Reads a line with its end, or the first [`MESSAGE_LIMIT`] bytes of one. It is empty at the end of input.
pub(crate) fn read_line(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line)?;
    Ok(line)
}

/// Whether [`read_line`] stopped at the limit.
pub(crate) fn is_cut(line: &[u8]) -> bool {
    line.len() == MESSAGE_LIMIT && !line.ends_with(b"\n")
}

/// Hands on the rest of a line piece by piece, and says whether its end came before that of the input.
pub(crate) fn read_rest(input: &mut impl BufRead, mut take: impl FnMut(&[u8])) -> bool {
    while let Ok(chunk @ [_, ..]) = input.fill_buf() {
        let end = memchr::memchr(b'\n', chunk).map(|at| at + 1);
        let length = end.unwrap_or(chunk.len());
        take(&chunk[..length]);
        input.consume(length);
        if end.is_some() {
            return true;
        }
    }
    false
}
