//! The process of `callpact ui`, and a client that has opened its link. The benchmark uses them too.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub(crate) struct Ui {
    /// `127.0.0.1:PORT`.
    pub(crate) host: String,
    pub(crate) token: String,
    /// The path of the pages.
    pub(crate) folder: String,
    pub(crate) cookie: String,
    pub(crate) child: Child,
    _home: TempDir,
}

pub(crate) struct Reply {
    pub(crate) status: u16,
    head: String,
    pub(crate) body: String,
}

impl Ui {
    pub(crate) fn start(options: &[&str]) -> Self {
        let home = TempDir::new().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_callpact"));
        command
            .args(["ui", "--listen", "0"])
            .args(options)
            .current_dir(&home)
            .env_clear()
            .env("HOME", home.path());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let Some((host, token)) =
            line.trim().strip_prefix("open http://").and_then(|it| it.split_once("/?token="))
        else {
            panic!(
                "it did not start: {}",
                String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr)
            );
        };
        let (folder, cookie) = Default::default();
        let mut ui = Self { host: host.into(), token: token.into(), folder, cookie, child, _home: home };
        let signed_in = ui.send(&format!("GET /?token={token}"), &[("Host", host)], "");
        ui.folder = signed_in.header("location").into();
        ui.cookie = signed_in.header("set-cookie").split(';').next().unwrap().into();
        ui
    }

    /// Sends `request`, a method and a path, with only these headers.
    pub(crate) fn send(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = body.len();
        let message = format!(
            "{request} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        let (mut stream, mut reply) = (TcpStream::connect(&self.host).unwrap(), String::new());
        stream.write_all(message.as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap_or_else(|| panic!("no answer to {request}"));
        Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    fn send_signed_in(&self, method: &str, page: &str, body: &str) -> Reply {
        let request = format!("{method} {}{}", self.folder, page.trim_start_matches("./"));
        self.send(&request, &[("Host", &self.host), ("Cookie", &self.cookie)], body)
    }

    pub(crate) fn get(&self, page: &str) -> Reply {
        self.send_signed_in("GET", page, "")
    }

    pub(crate) fn post(&self, page: &str, form: &[(&str, &str)]) -> Reply {
        let pairs: Vec<_> = form.iter().map(|(name, value)| format!("{name}={}", encoded(value))).collect();
        self.send_signed_in("POST", page, &pairs.join("&"))
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }

    #[track_caller]
    pub(crate) fn has_status(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    /// The page without its tags, and with single spaces.
    pub(crate) fn text(&self) -> String {
        let pieces: Vec<_> =
            self.body.split('<').map(|it| it.split_once('>').map_or(it, |(_, text)| text)).collect();
        unescaped(&pieces.concat().split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// The addresses that start with `start`, of all the links.
    pub(crate) fn links(&self, start: &str) -> Vec<String> {
        let addresses =
            self.body.split(" href=\"").skip(1).map(|rest| unescaped(rest.split('"').next().unwrap()));
        addresses.filter(|address| address.starts_with(start)).collect()
    }

    /// The value of the first control with this name.
    #[track_caller]
    pub(crate) fn control(&self, name: &str) -> String {
        let (_, rest) = self.body.split_once(&format!("name=\"{name}\" value=\"")).expect(name);
        unescaped(rest.split('"').next().unwrap())
    }
}

fn unescaped(html: &str) -> String {
    let entities = [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    entities.iter().fold(html.into(), |text, (entity, character)| text.replace(entity, character))
}
