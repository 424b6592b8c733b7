//! A client's socket, which gives up on a client that stops reading and closes without losing the last response.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

/// While a connection closes: how long the client may be silent, and how long it may go on sending.
const LINGER_SILENCE: Duration = Duration::from_millis(250);
const LINGER_TOTAL: Duration = Duration::from_secs(5);

/// The most bytes that one read gives. Whenever a read fills hyper's buffer, hyper doubles it, and keeps it for as long
/// as the connection is open. One byte less than 16 KiB holds it at that size, however large the requests are.
const MAX_READ_BYTES: usize = (16 << 10) - 1;

/// Measures how long something has been waited for. It costs nothing until the first wait.
pub(crate) struct StallTimer {
    timeout: Duration,
    sleep: Option<Pin<Box<Sleep>>>,
    is_running: bool,
}

impl StallTimer {
    pub(crate) fn new(timeout: Duration) -> Self {
        Self { timeout, sleep: None, is_running: false }
    }

    /// Notes progress, so that the next wait has the whole timeout.
    pub(crate) fn clear(&mut self) {
        self.is_running = false;
    }

    /// Starts the timer unless it runs, and gives the timeout once that has passed.
    pub(crate) fn poll_expired(&mut self, context: &mut Context<'_>) -> Poll<Duration> {
        let sleep = self.sleep.get_or_insert_with(|| Box::pin(sleep(self.timeout)));
        if !std::mem::replace(&mut self.is_running, true) {
            sleep.as_mut().reset(Instant::now() + self.timeout);
        }
        sleep.as_mut().poll(context).map(|()| self.timeout)
    }
}

pub(crate) struct ClientSocket {
    stream: TcpStream,
    timer: StallTimer,
    closing_since: Option<Instant>,
}

impl ClientSocket {
    pub(crate) fn new(stream: TcpStream, timeout: Duration) -> Self {
        // Without this the kernel holds a small event back until the one before it is acknowledged.
        _ = stream.set_nodelay(true);
        Self { stream, timer: StallTimer::new(timeout), closing_since: None }
    }

    fn limit_wait(
        &mut self,
        written: Poll<io::Result<usize>>,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.timer.clear();
            return written;
        }
        self.timer.poll_expired(context).map(|_| Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for ClientSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut (&mut self.stream).take(MAX_READ_BYTES as u64)).poll_read(context, buffer)
    }
}

impl AsyncWrite for ClientSocket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.limit_wait(written, context)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.limit_wait(written, context)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    /// Closing a socket that has unread bytes resets it, and the client would lose the response that says why its
    /// request was refused. So what the client still sends is read and dropped, for a short while.
    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if this.closing_since.is_none() {
            ready!(Pin::new(&mut this.stream).poll_shutdown(context))?;
            (this.closing_since, this.timer) = (Some(Instant::now()), StallTimer::new(LINGER_SILENCE));
        }
        let mut dropped = [0; 16 << 10];
        while this.closing_since.is_some_and(|since| since.elapsed() < LINGER_TOTAL) {
            let mut buffer = ReadBuf::new(&mut dropped);
            match Pin::new(&mut this.stream).poll_read(context, &mut buffer) {
                Poll::Ready(Ok(())) if !buffer.filled().is_empty() => this.timer.clear(),
                Poll::Ready(_) => break,
                Poll::Pending => return this.timer.poll_expired(context).map(|_| Ok(())),
            }
        }
        Poll::Ready(Ok(()))
    }
}
