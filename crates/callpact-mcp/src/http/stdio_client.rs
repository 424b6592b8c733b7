//! The two users of a [`Bridge`]: a client on this process's standard streams, and the one that only lists tools.

use std::io::{self, BufReader, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use callpact::Value;
use callpact_http::Limits;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::bridge::Bridge;
use super::client::HttpClient;
use super::judge::{ClientTransport, Judge};
use super::{Remote, Setup};
use crate::lister::{self, Connection, ListError};
use crate::listing::NoList;
use crate::stdio::{Interrupts, hung_up, is_cut, read_line, read_rest};
use crate::{MESSAGE_LIMIT, Outline, message};

/// How often signals are looked at. No message waits for this.
const TICK: Duration = Duration::from_millis(100);

/// One client's messages need no more than one thread, and then none has to wake another.
fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// Stands between a client on standard input and output and `server`, until the client ends.
///
/// It takes over the signals that end a process, so the caller should exit afterwards.
pub fn bridge(server: Remote, setup: Setup) -> io::Result<()> {
    let interrupts = Interrupts::catch()?;
    let (patience, limits, log) = (setup.options.patience, setup.limits, setup.log);
    let judge = Judge::new(setup, ClientTransport::Stdio, |_| Arc::new(server));
    let ((input, mut from_client), (output, mut to_client)) = (mpsc::channel(1), mpsc::channel::<Vec<u8>>(4));
    let refusals = output.downgrade();
    thread::spawn(move || read_client(&input, &refusals, log));
    let writer = thread::spawn(move || {
        let mut stdout = io::stdout();
        while to_client
            .blocking_recv()
            .is_some_and(|line| stdout.write_all(&line).and_then(|()| stdout.flush()).is_ok())
        {}
    });
    let (runtime, mut bridge) =
        (runtime()?, Bridge::new(HttpClient::new(judge, output, patience, limits, log)));
    runtime.block_on(async {
        let relay = async {
            while let Some(line) = from_client.recv().await {
                bridge.send(line).await;
            }
            bridge.settle().await;
        };
        let interrupted = async {
            while !interrupts.came() && !writer.is_finished() && !hung_up(io::stdout()) {
                sleep(TICK).await;
            }
        };
        tokio::select! {
            () = relay => {}
            () = interrupted => {}
        }
        bridge.close().await;
    });
    // A name lookup cannot be cancelled, and must not keep the process alive.
    runtime.shutdown_background();
    // A slow client may take its time over the last answers.
    while !writer.is_finished() && !interrupts.came() {
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

fn read_client(lines: &mpsc::Sender<Vec<u8>>, refusals: &mpsc::WeakSender<Vec<u8>>, log: fn(&str)) {
    let mut input = BufReader::with_capacity(64 << 10, io::stdin());
    while let Some(line) = read_line(&mut input).ok().filter(|line| !line.is_empty()) {
        if !is_cut(&line) {
            _ = lines.blocking_send(line);
            continue;
        }
        let mut outline = Outline::of(&line);
        read_rest(&mut input, |piece| outline.push(piece));
        let (error, complaint) = message::too_long(&outline);
        log(&complaint);
        if let Some(refusals) = refusals.upgrade() {
            _ = refusals.blocking_send(error);
        }
    }
}

struct RemoteConnection {
    runtime: Runtime,
    to_server: mpsc::UnboundedSender<Vec<u8>>,
    from_server: mpsc::Receiver<Vec<u8>>,
}

impl Connection for RemoteConnection {
    fn send(&mut self, line: Vec<u8>) {
        _ = self.to_server.send(line);
    }

    fn next_line(&mut self, patience: Duration) -> Result<Vec<u8>, ListError> {
        let line = self.runtime.block_on(async { timeout(patience, self.from_server.recv()).await });
        line.ok().flatten().ok_or(NoList::Late.into())
    }
}

/// Gives every page of the tools of `server`, as it lists them to a client with no capabilities.
pub fn list_tools(server: Remote, patience: Duration) -> Result<Vec<Value>, ListError> {
    let runtime = runtime().map_err(|error| ListError(error.to_string()))?;
    let ((to_server, mut lines), (output, from_server)) = (mpsc::unbounded_channel(), mpsc::channel(1));
    let limits = Limits { max_body: MESSAGE_LIMIT, ..Limits::DEFAULT };
    let mut bridge = Bridge::new(HttpClient::new(Arc::new(server), output, patience, limits, |_| {}));
    let relay = runtime.spawn(async move {
        while let Some(line) = lines.recv().await {
            bridge.send(line).await;
        }
        bridge.close().await;
    });
    let mut connection = RemoteConnection { runtime, to_server, from_server };
    let tools = lister::list_tools(&mut connection, patience);
    let RemoteConnection { runtime, to_server, from_server } = connection;
    drop((to_server, from_server));
    runtime.block_on(async { _ = timeout(Duration::from_secs(2), relay).await });
    runtime.shutdown_background();
    tools
}
