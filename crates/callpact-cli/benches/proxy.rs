//! The proxy's cost: round trips to the real "everything" server with and without it, and its memory.
//!
//! `.ci/mcp` installs that server.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

const WARM_UP: usize = 5_000;
const TIMED: usize = 20_000;
const CALLS: usize = 100_000;
/// Each client makes this many calls in its turn, so that both meet the same machine.
const TURN: usize = 50;

struct Client {
    process: Child,
    output: BufReader<ChildStdout>,
    calls: usize,
}

impl Client {
    fn start(command: &mut Command) -> Self {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("a server");
        let mut client =
            Self { output: BufReader::new(process.stdout.take().expect("a pipe")), process, calls: 0 };
        let hello = r#"{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}"#;
        client.ask("initialize", hello);
        client.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
        client
    }

    fn send(&mut self, line: &str) {
        self.process.stdin.as_mut().expect("a pipe").write_all(line.as_bytes()).expect("an open pipe");
    }

    fn ask(&mut self, method: &str, params: &str) -> String {
        self.calls += 1;
        self.send(&format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{},\"method\":\"{method}\",\"params\":{params}}}\n",
            self.calls
        ));
        let mut lines = (&mut self.output).lines().map_while(Result::ok);
        lines.find(|line| !line.contains(r#""method""#)).expect("an answer")
    }

    /// The microseconds that one call takes.
    fn call(&mut self) -> f64 {
        let start = Instant::now();
        assert!(self.ask("tools/call", r#"{"name":"get-sum","arguments":{"a":20,"b":22}}"#).contains("42"));
        start.elapsed().as_secs_f64() * 1e6
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}

fn main() {
    let server = callpact_testkit::repository("interop/node_modules/.bin/mcp-server-everything");
    if !server.exists() {
        return callpact_testkit::say_skipped("the everything server is not installed; run .ci/mcp");
    }
    let direct = Client::start(Command::new(&server).arg("stdio"));
    let proxied = Client::start(
        Command::new(env!("CARGO_BIN_EXE_callpact")).args(["proxy", "--"]).arg(&server).arg("stdio"),
    );
    // The least that anything between two pipes can cost.
    let copied = Client::start(Command::new("sh").args(["-c", r#"cat | "$0" stdio | cat"#]).arg(&server));
    let mut clients = [(direct, Vec::new()), (proxied, Vec::new()), (copied, Vec::new())];
    for _ in 0..(WARM_UP + TIMED) / TURN {
        clients.iter_mut().for_each(|(client, times)| times.extend((0..TURN).map(|_| client.call())));
    }
    let [direct, proxied, copied] = clients
        .each_mut()
        .map(|(_, times)| *times[WARM_UP..].select_nth_unstable_by(TIMED / 2, f64::total_cmp).1);
    println!("median round trip of a bare client (µs): direct {direct:.1}");
    for (name, time) in [("proxied", proxied), ("through cat", copied)] {
        println!("  {name} {time:.1}: {:+.1}%", (time / direct - 1.0) * 100.0);
    }

    let proxied = &mut clients[1].0;
    while proxied.calls <= CALLS {
        proxied.call();
    }
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", proxied.process.id())).unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("not known on this system");
    println!("peak memory of the proxy over {CALLS} calls: {}", peak.trim());
}
