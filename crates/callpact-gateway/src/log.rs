//! A log that never makes a request wait.
//!
//! Writing to standard error blocks while nobody reads it, and would then stop every connection of that thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

/// How many lines may wait. Any more are counted and dropped.
const QUEUED_LINES: usize = 4096;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Log {
    entries: SyncSender<Entry>,
    dropped: Arc<AtomicUsize>,
}

enum Entry {
    Line(String),
    /// Dropping this says that all earlier lines are written.
    Flush(#[expect(dead_code)] mpsc::Sender<()>),
}

impl Log {
    pub(crate) fn start(write: fn(&str)) -> Self {
        let (entries, queued) = mpsc::sync_channel(QUEUED_LINES);
        let log = Self { entries, dropped: Arc::default() };
        let dropped = log.dropped.clone();
        std::thread::spawn(move || {
            for entry in queued {
                if let Entry::Line(line) = &entry {
                    write(line);
                }
                if let count @ 1.. = dropped.swap(0, Ordering::Relaxed) {
                    write(&format!("{count} line(s) were dropped, as the log was not read in time"));
                }
            }
        });
        log
    }

    pub(crate) fn write(&self, line: String) {
        if self.entries.try_send(Entry::Line(line)).is_err() {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Waits a short while for the lines so far to be written.
    pub(crate) fn flush(&self) {
        let (sender, written) = mpsc::channel();
        _ = self.entries.try_send(Entry::Flush(sender));
        _ = written.recv_timeout(FLUSH_TIMEOUT);
    }
}
