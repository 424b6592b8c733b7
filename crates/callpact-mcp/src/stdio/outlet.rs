//! A stream that two threads write to.

use std::collections::VecDeque;
use std::io::{BufRead, Write};
use std::sync::{Mutex, MutexGuard};

use super::read_rest;
use crate::{Outline, lock};

/// Lines take their place in the order at once, and are written later, with no other lock held:
/// a peer that has stopped reading must not stop the traffic that comes from it.
pub(super) struct Outlet {
    queue: Mutex<VecDeque<Vec<u8>>>,
    /// `None` once it is closed or broken.
    sink: Mutex<Option<Box<dyn Write + Send>>>,
}

fn write(sink: &mut Option<Box<dyn Write + Send>>, bytes: &[u8]) {
    sink.take_if(|sink| sink.write_all(bytes).and_then(|()| sink.flush()).is_err());
}

impl Outlet {
    pub(super) fn new(sink: impl Write + Send + 'static) -> Self {
        Self { queue: Mutex::default(), sink: Mutex::new(Some(Box::new(sink))) }
    }

    pub(super) fn push(&self, line: Vec<u8>) {
        lock(&self.queue).push_back(line);
    }

    fn drained(&self) -> MutexGuard<'_, Option<Box<dyn Write + Send>>> {
        let mut sink = lock(&self.sink);
        while let Some(line) = { lock(&self.queue).pop_front() } {
            write(&mut sink, &line);
        }
        sink
    }

    /// Writes what is queued.
    pub(super) fn flush(&self) {
        drop(self.drained());
    }

    /// Writes what is queued, and closes the stream.
    pub(super) fn close(&self) {
        self.drained().take();
    }

    /// Writes `start`, and then the rest of its line as it comes from `input`, which is added to `outline`.
    /// It says whether the line was whole.
    pub(super) fn stream(&self, start: Vec<u8>, input: &mut impl BufRead, outline: &mut Outline) -> bool {
        let mut sink = self.drained();
        write(&mut sink, &start);
        drop(start);
        let has_ended = read_rest(input, |piece| {
            outline.push(piece);
            write(&mut sink, piece);
        });
        if !has_ended {
            write(&mut sink, b"\n");
        }
        has_ended
    }

    pub(super) fn is_writing(&self) -> bool {
        self.sink.try_lock().is_err()
    }

    pub(super) fn is_broken(&self) -> bool {
        self.sink.try_lock().is_ok_and(|sink| sink.is_none())
    }
}
