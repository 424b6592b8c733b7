//! Running a [`Proxy`] between this process's standard streams and a server's.

use std::io::{self, BufRead, BufReader};
use std::process::{ChildStdout, Command, ExitStatus};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::outlet::Outlet;
use super::server::{GRACE, Interrupts, Server, exit_code, hung_up};
use super::{is_cut, read_line, read_rest};
use crate::{Action, Journal, Options, Outline, Proxy, lock};

/// How often timeouts and signals are looked at. No message waits for this.
const TICK: Duration = Duration::from_millis(100);
const CLOSING_TICK: Duration = Duration::from_millis(5);
const BUFFER: usize = 64 << 10;

/// Each direction has a thread that reads, decides and writes, so that no message has to wait for
/// another thread to wake.
struct Relay {
    proxy: Mutex<Proxy>,
    to_server: Outlet,
    to_client: Outlet,
    journal: Option<Arc<Journal>>,
    log: fn(&str),
}

/// Which outlets have something new.
#[derive(Default)]
struct Queued {
    for_server: bool,
    for_client: bool,
}

/// Starts `server` and stands between it and the client on standard input and output, until one ends.
///
/// It gives the server's exit status, and leaves none of its processes running. It takes over the
/// signals that end a process, so the caller should finish the journal and exit.
pub fn relay(
    server: Command,
    options: Options,
    journal: Option<Arc<Journal>>,
    log: fn(&str),
) -> io::Result<u8> {
    let interrupts = Interrupts::catch()?;
    let (mut server, input, output) = Server::start(server)?;
    let patience = options.patience;
    let proxy = Mutex::new(Proxy::new(Options { record: journal.is_some(), ..options }));
    let (to_server, to_client) = (Outlet::new(input), Outlet::new(io::stdout()));
    let relay = Arc::new(Relay { proxy, to_server, to_client, journal, log });
    let from_client = relay.spawn(|relay| relay.read_client());
    let from_server = relay.spawn(|relay| relay.read_server(output));

    let status = relay.supervise(&mut server, [&from_client, &from_server], &interrupts, patience)?;
    // What the server wrote last is still on its way, and a slow client may take its time over it.
    let ended = Instant::now();
    let wait_for = |thread: &JoinHandle<()>| {
        let slow_client = || relay.to_client.is_writing() && !interrupts.came();
        while !thread.is_finished() && (ended.elapsed() < GRACE || slow_client()) {
            thread::sleep(CLOSING_TICK);
        }
    };
    wait_for(&from_server);
    drop(server);
    relay.act(|proxy| proxy.server_ended(&status.to_string()));
    wait_for(&relay.spawn(|relay| relay.to_client.close()));
    Ok(exit_code(status))
}

impl Relay {
    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) -> JoinHandle<()> {
        let (relay, supervisor) = (Arc::clone(self), thread::current());
        thread::spawn(move || {
            work(&relay);
            supervisor.unpark();
        })
    }

    fn act(&self, decide: impl FnOnce(&mut Proxy) -> Vec<Action>) -> Queued {
        let (mut queued, mut remarks, mut recorded_in) = (Queued::default(), Vec::new(), None);
        let mut proxy = lock(&self.proxy);
        for action in decide(&mut proxy) {
            match action {
                Action::ToServer(line) => {
                    self.to_server.push(line);
                    queued.for_server = true;
                }
                Action::ToClient(line) => {
                    self.to_client.push(line);
                    queued.for_client = true;
                }
                Action::Log(text) => remarks.push(text),
                Action::Record(call) => {
                    if let Some(journal) = &self.journal {
                        journal.record(call);
                        recorded_in = Some(journal);
                    }
                }
            }
        }
        drop(proxy);
        for text in remarks {
            (self.log)(&text);
        }
        if let Some(journal) = recorded_in {
            journal.wait_for_room();
        }
        queued
    }

    fn read_client(&self) {
        let mut input = BufReader::with_capacity(BUFFER, io::stdin());
        while let Some(line) = read_line(&mut input).ok().filter(|line| !line.is_empty()) {
            let queued = if !is_cut(&line) {
                self.act(|proxy| proxy.from_client(line, Instant::now()))
            } else if lock(&self.proxy).observes() {
                self.to_server.stream(line, &mut input, &mut Outline::default());
                continue;
            } else {
                let mut outline = Outline::of(&line);
                read_rest(&mut input, |piece| outline.push(piece));
                self.act(|proxy| proxy.too_long(&outline))
            };
            if queued.for_server {
                self.to_server.flush();
            }
            if queued.for_client {
                self.to_client.flush();
            }
        }
    }

    fn read_server(self: &Arc<Self>, output: ChildStdout) {
        let mut input = BufReader::with_capacity(BUFFER, output);
        while let Some(line) = read_line(&mut input).ok().filter(|line| !line.is_empty()) {
            let queued = if is_cut(&line) {
                self.long_line_from_server(line, &mut input)
            } else {
                // Half a line from a server that died must not swallow the errors that follow it.
                let line = if line.ends_with(b"\n") { line } else { [&line[..], b"\n"].concat() };
                self.act(|proxy| proxy.from_server(line, Instant::now()))
            };
            if queued.for_server {
                // The server may not read until it has been read from.
                self.spawn(|relay| relay.to_server.flush());
            }
            self.to_client.flush();
        }
    }

    fn long_line_from_server(&self, start: Vec<u8>, input: &mut impl BufRead) -> Queued {
        let mut outline = Outline::of(&start);
        let may_pass = lock(&self.proxy).may_pass_unread(&outline);
        let has_ended = if may_pass {
            self.to_client.stream(start, input, &mut outline)
        } else {
            read_rest(input, |piece| outline.push(piece))
        };
        // Half a line answers nothing, so its request gets its error when the server has ended.
        if !has_ended {
            return Queued::default();
        }
        self.act(|proxy| proxy.from_server_unread(&outline, may_pass, Instant::now()))
    }

    /// Waits until the server has ended, or has to be ended.
    fn supervise(
        self: &Arc<Self>,
        server: &mut Server,
        [from_client, from_server]: [&JoinHandle<()>; 2],
        interrupts: &Interrupts,
        patience: Duration,
    ) -> io::Result<ExitStatus> {
        let (mut closing_since, mut settled_since, mut input_closed) = (None, None, false);
        while server.wait(Duration::ZERO)?.is_none() && !interrupts.came() {
            let queued = self.act(|proxy| proxy.tick(Instant::now()));
            if queued.for_client || queued.for_server {
                self.spawn(|relay| relay.to_client.flush());
                self.spawn(|relay| relay.to_server.flush());
            }
            let nobody_listens =
                from_server.is_finished() || self.to_client.is_broken() || hung_up(io::stdout());
            let all_sent = from_client.is_finished() && !lock(&self.proxy).is_holding();
            if (all_sent || nobody_listens) && !std::mem::replace(&mut input_closed, true) {
                self.spawn(|relay| relay.to_server.close());
            }
            // A thread that waits on a hung server cannot see the client's input end.
            if input_closed || hung_up(io::stdin()) {
                let since = *closing_since.get_or_insert_with(Instant::now);
                let owed = !nobody_listens && (!all_sent || lock(&self.proxy).is_busy());
                // However long the last answer took, the server then has its time to end.
                settled_since = (!owed).then(|| settled_since.unwrap_or_else(Instant::now));
                if settled_since.map_or(since.elapsed() > GRACE + patience, |it| it.elapsed() > GRACE) {
                    (self.log)("the server did not end by itself, and is stopped");
                    break;
                }
            }
            thread::park_timeout(if closing_since.is_some() { CLOSING_TICK } else { TICK });
        }
        server.stop()
    }
}
