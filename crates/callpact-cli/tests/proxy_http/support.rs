//! A mock server, a plain client and the proxy's process. None shares code with the proxy's own HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use callpact::Value;
use tempfile::TempDir;

pub(crate) const TOOLS: &str = r#"[
    {"name":"find.all","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","additionalProperties":false,"properties":
        {"regionName":{"type":"string","x-mcp-header":"Region"},"limit":{"type":"integer","x-mcp-header":"Limit"},"password":{"type":"string"}}}},
    {"name":"odd","inputSchema":{"type":"object","properties":{"ratio":{"type":"number","x-mcp-header":"Ratio"}}}}]"#;
pub(crate) const META: &str = r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}"#;
pub(crate) const INITIALIZE: &str =
    r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}"#;
pub(crate) const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
/// The headers of a call of `find.all` in revision 2026-07-28.
pub(crate) const MIRRORED: [&str; 3] =
    ["mcp-protocol-version: 2026-07-28", "mcp-method: tools/call", "mcp-name: find.all"];

pub(crate) fn request(id: u32, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{{params}}}}}"#)
}

pub(crate) fn call(id: u32, arguments: &str) -> String {
    request(id, "tools/call", &format!(r#""name":"find.all","arguments":{arguments}"#))
}

pub(crate) fn stateless_call(id: u32, arguments: &str) -> String {
    call(id, &format!(r#"{arguments},"_meta":{{{META}}}"#))
}

pub(crate) fn cancellation(id: u32) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{id}}}}}"#)
}

/// Waits for something that must come about.
#[track_caller]
pub(crate) fn eventually(mut is_so: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if is_so() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it never came about");
}

#[track_caller]
pub(crate) fn error_text(answer: &Value) -> &str {
    answer["error"]["message"].as_str().unwrap_or_else(|| panic!("{answer}"))
}

/// The first line and the headers of a request or a response.
#[derive(Clone, Debug)]
pub(crate) struct Head(Vec<String>);

impl Head {
    fn read(input: &mut impl BufRead) -> Self {
        Self(input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) fn word(&self, index: usize) -> &str {
        self.0[0].split(' ').nth(index).unwrap()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) head: Head,
    pub(crate) body: Value,
}

impl Seen {
    /// The JSON-RPC method, or else HTTP's.
    pub(crate) fn method(&self) -> &str {
        self.body["method"].as_str().unwrap_or(self.head.word(0))
    }

    pub(crate) fn arguments(&self) -> String {
        self.body["params"]["arguments"].to_string()
    }

    pub(crate) fn answer(&self, result: &str) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, self.body["id"])
    }

    /// What an ordinary server with sessions responds.
    pub(crate) fn usual(&self) -> String {
        match self.method() {
            "initialize" => {
                json("200 OK\r\nmcp-session-id: one", &self.answer(r#"{"protocolVersion":"2025-11-25"}"#))
            }
            "tools/list" => json("200 OK", &self.answer(&format!(r#"{{"tools":{TOOLS}}}"#))),
            "GET" => json("405 No", ""),
            _ if self.body.get("id").is_none() || self.body.get("method").is_none() => {
                json("202 Accepted", "")
            }
            _ => json("200 OK", &self.answer(r#"{"content":[]}"#)),
        }
    }
}

pub(crate) fn json(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n{body}")
}

pub(crate) fn events(events: &str) -> String {
    format!("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n{events}")
}

/// Waits until the proxy closes the connection.
pub(crate) fn hang(socket: &mut TcpStream) -> String {
    _ = socket.read(&mut [0]);
    String::new()
}

pub(crate) struct Mock {
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    /// A server that writes what `respond` gives, and then closes the connection.
    pub(crate) fn start(respond: impl Fn(&Seen, &mut TcpStream) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock =
            Self { url: format!("http://{}/mcp", listener.local_addr().unwrap()), seen: Arc::default() };
        let (all, respond) = (mock.seen.clone(), Arc::new(respond));
        std::thread::spawn(move || {
            for socket in listener.incoming() {
                let (all, respond, mut input) =
                    (all.clone(), respond.clone(), BufReader::new(socket.unwrap()));
                std::thread::spawn(move || {
                    let (head, mut body) = (Head::read(&mut input), String::new());
                    let length = head.get("content-length").map_or(0, |it| it.parse().unwrap());
                    if head.0.is_empty() || input.by_ref().take(length).read_to_string(&mut body).is_err() {
                        return;
                    }
                    let seen = Seen { head, body: body.parse().unwrap_or_default() };
                    all.lock().unwrap().push(seen.clone());
                    let response = respond(&seen, input.get_mut());
                    _ = input.get_mut().write_all(response.as_bytes());
                });
            }
        });
        mock
    }

    pub(crate) fn usual() -> Self {
        Self::start(|seen, _| seen.usual())
    }

    pub(crate) fn seen(&self, method: &str) -> Vec<Seen> {
        self.seen.lock().unwrap().iter().filter(|seen| seen.method() == method).cloned().collect()
    }

    #[track_caller]
    pub(crate) fn last(&self, method: &str) -> Seen {
        self.seen(method).pop().unwrap()
    }
}

pub(crate) struct Response {
    pub(crate) head: Head,
    body: BufReader<TcpStream>,
}

impl Response {
    pub(crate) fn status(&self) -> u16 {
        self.head.word(1).parse().unwrap()
    }

    pub(crate) fn text(mut self) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        text
    }

    /// The next value of this field in a stream of events.
    #[track_caller]
    pub(crate) fn field(&mut self, name: &str) -> String {
        let mut lines = self.body.by_ref().lines().map(Result::unwrap);
        lines
            .find_map(|line| {
                Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned())
                    .filter(|it| !it.is_empty())
            })
            .unwrap()
    }

    /// The body, or the next message of a stream.
    #[track_caller]
    pub(crate) fn message(&mut self) -> Value {
        let mut text = String::new();
        match self.head.get("content-type") {
            Some("text/event-stream") => text = self.field("data"),
            _ => _ = self.body.read_to_string(&mut text).unwrap(),
        }
        text.parse().unwrap_or_else(|_| panic!("{text}"))
    }
}

pub(crate) fn callpact(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_callpact"));
    command.env("XDG_STATE_HOME", folder.path().join("state")).env("TEST_KEY", "hunter2");
    command.current_dir(folder).args(arguments.split_whitespace());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(crate) struct Proxy {
    pub(crate) folder: TempDir,
    process: Child,
    output: BufReader<ChildStdout>,
    log: BufReader<ChildStderr>,
    pub(crate) address: String,
}

impl Proxy {
    pub(crate) fn start(folder: TempDir, options: &str, script: Option<&str>) -> Self {
        let mut command = callpact(&folder, &format!("proxy {options}"));
        let mut process =
            command.args(script.iter().flat_map(|script| ["--", "sh", "-c", script])).spawn().unwrap();
        let (output, log) = (process.stdout.take().unwrap(), process.stderr.take().unwrap());
        let (output, log, address) = (BufReader::new(output), BufReader::new(log), String::new());
        let mut proxy = Self { folder, process, output, log, address };
        if options.contains("--listen") {
            proxy.log.read_line(&mut proxy.address).unwrap();
            proxy.address =
                proxy.address.trim().strip_prefix("listening on http://").expect(&proxy.address).into();
        }
        proxy
    }

    pub(crate) fn bridge(mock: &Mock, options: &str) -> Self {
        Self::start(TempDir::new().unwrap(), &format!("--url {} {options}", mock.url), None)
    }

    pub(crate) fn before(mock: &Mock, options: &str) -> Self {
        Self::bridge(mock, &format!("--listen 0 {options}"))
    }

    /// Sends a request, and does not wait for its response. HTTP/1.0 spares reading chunks.
    pub(crate) fn begin(&self, target: &str, headers: &[&str], body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let mut head = format!("{target} HTTP/1.0\r\naccept: application/json, text/event-stream\r\n");
        if !headers.iter().any(|header| header.starts_with("host")) {
            head += &format!("host: {}\r\n", self.address);
        }
        for header in headers {
            head += &format!("{header}\r\n");
        }
        socket.write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
        socket
    }

    pub(crate) fn ask(&self, target: &str, headers: &[&str], body: &str) -> Response {
        let mut body = BufReader::new(self.begin(target, headers, body));
        Response { head: Head::read(&mut body), body }
    }

    pub(crate) fn post(&self, headers: &[&str], body: &str) -> Response {
        self.ask("POST /mcp", headers, body)
    }

    pub(crate) fn send(&mut self, line: &str) -> &mut Self {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
        self
    }

    #[track_caller]
    pub(crate) fn message(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.parse().unwrap_or_else(|_| panic!("{line}"))
    }

    /// The answer to `line`, by whichever transport the proxy has.
    pub(crate) fn answer(&mut self, line: &str) -> Value {
        if self.address.is_empty() { self.send(line).message() } else { self.post(&[], line).message() }
    }

    /// The most memory that it has used, where the system says.
    pub(crate) fn peak_mib(&self) -> Option<u32> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).ok()?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(peak.trim_end_matches("kB").trim().parse::<u32>().ok()? / 1024)
    }

    /// Ends it in the usual way, and gives the rest of its output and of its log. The log is shared with a local
    /// server's processes, so this returns only once all have ended.
    pub(crate) fn end(&mut self) -> (String, String) {
        self.process.stdin.take();
        if !self.address.is_empty() {
            Command::new("sh").args(["-c", &format!("kill {}", self.process.id())]).status().unwrap();
        }
        let (mut rest, mut log) = Default::default();
        self.output.read_to_string(&mut rest).unwrap();
        self.log.read_to_string(&mut log).unwrap();
        assert_eq!(self.process.wait().unwrap().code(), Some(0), "{log}");
        (rest, log)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
