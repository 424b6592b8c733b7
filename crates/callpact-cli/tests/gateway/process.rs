//! The gateway's process.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;

use tempfile::TempDir;

use crate::mock::JSON;
use crate::wire::{Client, Message};

pub(crate) struct Gateway {
    pub(crate) port: u16,
    child: Child,
    log: Option<JoinHandle<String>>,
    _home: TempDir,
}

/// `callpact` with `args`, and with none of the user's environment.
pub(crate) fn callpact(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_callpact"));
    command.args(args).env_clear().stdin(Stdio::null());
    command
}

impl Gateway {
    pub(crate) fn start(upstream: &str, options: &[&str]) -> Self {
        Self::start_with(upstream, options, &[])
    }

    pub(crate) fn start_with(upstream: &str, options: &[&str], variables: &[(&str, &str)]) -> Self {
        let home = TempDir::new().unwrap();
        let mut command = callpact(&["gateway", "--upstream", upstream, "--listen", "0"]);
        command.args(options).env("HOME", home.path()).envs(variables.iter().copied());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut log = String::new();
        let port = loop {
            let line = lines.next().unwrap_or_else(|| panic!("the gateway ended: {log}"));
            match line.strip_prefix("listening on http://127.0.0.1:") {
                Some(port) => break port.parse().unwrap(),
                None => log += &(line + "\n"),
            }
        };
        let log = std::thread::spawn(move || lines.fold(log, |log, line| log + &line + "\n"));
        Self { port, child, log: Some(log), _home: home }
    }

    pub(crate) fn connect(&self) -> Client {
        Client::connect(self.port)
    }

    pub(crate) fn get(&self, path: &str) -> Message {
        self.connect().send(&format!("GET {path}"), &[], "").read()
    }

    /// Sends a request to Chat Completions, and leaves the response unread.
    pub(crate) fn begin_chat(&self, body: &str) -> Client {
        let mut client = self.connect();
        client.send("POST /v1/chat/completions", &[JSON], body);
        client
    }

    pub(crate) fn chat(&self, body: &str) -> Message {
        self.begin_chat(body).read()
    }

    pub(crate) fn terminate(&self) {
        let kill = Command::new("sh").args(["-c", "kill $0", &self.child.id().to_string()]).status();
        assert!(kill.unwrap().success());
    }

    /// Waits for the process to end, and gives its exit status and its log.
    pub(crate) fn wait(mut self) -> (Option<i32>, String) {
        (self.child.wait().unwrap().code(), self.log.take().unwrap().join().unwrap())
    }

    /// Stops it as a supervisor would, and gives its log.
    #[track_caller]
    pub(crate) fn stop(self) -> String {
        self.terminate();
        let (status, log) = self.wait();
        assert_eq!(status, Some(0), "{log}");
        log
    }

    /// The most memory that it has had, in MiB.
    #[cfg(target_os = "linux")]
    pub(crate) fn peak_mib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap()
            >> 10
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
