//! One process of a local server, and the threads that serve it.

use std::io::{BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::LocalLimits;
use super::router::{Busy, Router, Sharing};
use super::stream::StreamReader;
use crate::message::{self, Batch, INTERNAL_ERROR, Message};
use crate::stdio::{GRACE, Server, is_cut, read_line, read_rest};
use crate::{MESSAGE_LIMIT, Outline, lock};

/// How often a process is looked at. No message waits for this.
const TICK: Duration = Duration::from_millis(250);

/// What all processes of one server have in common.
pub(super) struct Processes {
    pub(super) limits: LocalLimits,
    pub(super) log: fn(&str),
    pub(super) changes: OnceLock<Arc<AtomicU64>>,
    /// How many have been started and have not ended.
    pub(super) running: AtomicUsize,
}

pub(super) struct Process {
    router: Mutex<Router>,
    pub(super) all: Arc<Processes>,
    supervisor: OnceLock<Thread>,
}

impl Process {
    /// If the command cannot be started, the first request gets that as its error.
    pub(super) fn start(command: Command, sharing: Sharing, all: &Arc<Processes>) -> Arc<Self> {
        let (input, lines) = channel();
        let router = Mutex::new(Router::new(sharing, input));
        let process = Arc::new(Self { router, all: all.clone(), supervisor: OnceLock::new() });
        let own = process.clone();
        all.running.fetch_add(1, Ordering::AcqRel);
        // Linux ends the process with the thread that started it, so that thread lives as long as it should.
        let supervisor = thread::spawn(move || {
            let how = own.supervise(command, lines);
            own.router().end(how);
            own.all.running.fetch_sub(1, Ordering::AcqRel);
        });
        _ = process.supervisor.set(supervisor.thread().clone());
        process
    }

    pub(super) fn router(&self) -> MutexGuard<'_, Router> {
        lock(&self.router)
    }

    /// Whether it takes requests.
    pub(super) fn is_open(&self) -> bool {
        self.router().is_open()
    }

    pub(super) fn idle_time(&self) -> Duration {
        self.router().idle_time()
    }

    /// Closes its input, and stops it unless it then ends by itself.
    pub(super) fn stop(&self) {
        self.router().close();
        if let Some(supervisor) = self.supervisor.get() {
            supervisor.unpark();
        }
    }

    /// Sends `batch`, and gives the stream of its answers if it has requests. A client that `takes_events` may
    /// find other messages there too.
    pub(super) fn send(
        self: &Arc<Self>,
        batch: &Batch,
        takes_events: bool,
    ) -> Result<Option<StreamReader>, Busy> {
        let reading = self.router().send(batch, takes_events)?;
        Ok(reading.map(|reading| StreamReader::new(self.clone(), reading)))
    }

    /// The stream that goes on after `last_event`, or else that of the messages which belong to no request.
    pub(super) fn reopen(self: &Arc<Self>, last_event: Option<&[u8]>) -> Option<StreamReader> {
        let reading = self.router().reopen(last_event)?;
        Some(StreamReader::new(self.clone(), reading))
    }

    /// Runs the process to its end, and says what that was.
    fn supervise(self: &Arc<Self>, command: Command, lines: Receiver<Vec<u8>>) -> String {
        let program = command.get_program().to_string_lossy().into_owned();
        let (mut server, input, output) = match Server::start(command) {
            Ok(started) => started,
            Err(error) => return self.logged(format!("cannot run {program}: {error}")),
        };
        let (writing, reading) = (self.clone(), self.clone());
        thread::spawn(move || writing.write(input, &lines));
        let reader = thread::spawn(move || reading.read(output));
        while self.is_open() && self.idle_time() < self.all.limits.session_timeout {
            if !matches!(server.wait(Duration::ZERO), Ok(None)) {
                break;
            }
            thread::park_timeout(TICK);
        }
        self.router().close();
        let own_status = server.wait(GRACE).ok().flatten();
        let status = own_status.map_or_else(|| server.stop(), Ok);
        // What it wrote last is still on its way.
        let ended = Instant::now();
        while !reader.is_finished() && ended.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(2));
        }
        let how =
            format!("the server ended ({})", status.map_or_else(|it| it.to_string(), |it| it.to_string()));
        if own_status.is_some_and(|status| !status.success()) { self.logged(how) } else { how }
    }

    fn logged(&self, text: String) -> String {
        (self.all.log)(&text);
        text
    }

    fn write(&self, mut input: ChildStdin, lines: &Receiver<Vec<u8>>) {
        while let Ok(line) = lines.recv()
            && input.write_all(&line).is_ok()
        {
            self.router().note_written(line.len());
        }
    }

    fn read(&self, output: ChildStdout) {
        let (mut input, mut has_warned) = (BufReader::with_capacity(64 << 10, output), false);
        let limit = self.all.limits.http.max_body.min(MESSAGE_LIMIT);
        while let Some(line) = read_line(&mut input).ok().filter(|line| !line.is_empty()) {
            if is_cut(&line) || line.len() > limit {
                let mut outline = Outline::of(&line);
                if is_cut(&line) {
                    read_rest(&mut input, |piece| outline.push(piece));
                }
                self.refuse_too_long(&outline, limit);
            } else if let Some(batch) = Batch::read(&line) {
                self.deliver(&batch);
            } else if !line.trim_ascii().is_empty() && !std::mem::replace(&mut has_warned, true) {
                (self.all.log)(
                    "the server writes text that is not JSON-RPC among its messages; it is dropped",
                );
            }
        }
        self.stop();
    }

    fn deliver(&self, batch: &Batch) {
        for message in &batch.messages {
            if let Some(changes) =
                self.all.changes.get().filter(|_| message.is("notifications/tools/list_changed"))
            {
                changes.fetch_add(1, Ordering::Relaxed);
            }
            self.router().deliver(message);
        }
    }

    fn refuse_too_long(&self, outline: &Outline, limit: usize) {
        let complaint = self.logged(format!("a message of the server's has more than {limit} bytes"));
        let (json, text) = (outline.json(), format!("{complaint}; the request may have taken effect"));
        for id in Batch::read(&json).iter().flat_map(|batch| &batch.messages).filter_map(Message::response_id)
        {
            if let Some(error) = Batch::read(&message::line(&message::error(id, INTERNAL_ERROR, &text))) {
                self.deliver(&error);
            }
        }
    }
}
