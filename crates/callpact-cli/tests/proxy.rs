//! `callpact proxy` and a live `snapshot` as processes, against servers that are shell scripts.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use callpact::Value;
use tempfile::TempDir;

/// `answer RESULT` answers the request in `$line`, and `serve` is a server with one tool that echoes its calls.
const PRELUDE: &str = r#"
answer() { id=${line#*\"id\":}; printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" "$1"; }
tool='{"name":"login","inputSchema":{"type":"object","properties":{"password":{"type":"string"},"tries":{"type":"integer"}}},"outputSchema":{"type":"object"}}'
serve() {
  while read -r line; do
    case $line in
      *'"cursor"'*) answer "{\"tools\":[$tool]}" ;;
      *tools/list*) answer '{"tools":[],"nextCursor":"2"}' ;;
      *'"id"'*) answer "{\"got\":$line}" ;;
    esac
  done
}
"#;
const PING: &str = "{\"id\":7,\"method\":\"ping\"}\n";

fn call(arguments: &str) -> String {
    format!(
        "{{\"id\":1,\"method\":\"tools/call\",\"params\":{{\"name\":\"login\",\"arguments\":{arguments}}}}}\n"
    )
}

fn callpact(folder: &TempDir, arguments: &str, script: Option<&str>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_callpact"));
    command.env("XDG_STATE_HOME", folder.path().join("state"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command.args(
        script
            .into_iter()
            .flat_map(|script| ["--".into(), "sh".into(), "-c".into(), [PRELUDE, script].concat()]),
    );
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

struct Running {
    folder: TempDir,
    process: Child,
    output: BufReader<ChildStdout>,
}

/// The exit status, the rest of standard output, and standard error.
type Ending = (i32, String, String);

impl Running {
    fn start(options: &str, script: &str) -> Self {
        Self::start_in(TempDir::new().unwrap(), options, script)
    }

    fn start_in(folder: TempDir, options: &str, script: &str) -> Self {
        let mut process = callpact(&folder, &format!("proxy {options}"), Some(script)).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()), folder, process }
    }

    fn send(&mut self, text: &str) -> &mut Self {
        self.process.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
        self
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line
    }

    fn message(&mut self) -> Value {
        self.line().parse().unwrap()
    }

    fn hang_up(&mut self) -> &mut Self {
        self.process.stdin.take();
        self
    }

    /// Standard error is shared with the server's processes, so this returns only once all have ended.
    fn end(&mut self) -> Ending {
        let (start, mut rest, mut remarks) = (Instant::now(), String::new(), String::new());
        self.output.read_to_string(&mut rest).unwrap();
        self.process.stderr.take().unwrap().read_to_string(&mut remarks).unwrap();
        assert!(start.elapsed() < Duration::from_secs(200), "a process was left to sleep its time out");
        (self.process.wait().unwrap().code().unwrap_or(-1), rest, remarks)
    }

    fn signal(&mut self, name: &str) -> &mut Self {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.process.id())])
                .status()
                .unwrap()
                .success()
        );
        self
    }
}

#[test]
fn calls_are_answered_after_the_client_has_finished_and_nothing_is_stored() {
    let mut proxy = Running::start("", "serve; echo goodbye >&2; exit 4");
    let (code, answers, remarks) = proxy.send(&call(r#"{"tries":"3","password":"hunter2"}"#)).hang_up().end();
    assert!(answers.contains(r#"{"tries":3,"password":"hunter2"}"#), "{answers}");
    assert!(
        remarks.contains("callpact: login: call repaired")
            && remarks.contains("goodbye")
            && !remarks.contains("hunter2")
    );
    assert_eq!((code, proxy.folder.path().read_dir().unwrap().count()), (4, 0));
}

#[test]
fn a_server_has_time_to_end_after_a_slow_last_answer() {
    let mut proxy = Running::start("", "read -r line; sleep 2.5; answer '{}'; sleep 0.3; echo saved >&2");
    let (code, _, remarks) = proxy.send(PING).hang_up().end();
    assert_eq!((code, remarks.as_str()), (0, "saved\n"));
}

#[test]
fn a_crash_answers_open_requests_and_leaves_no_process() {
    let mut proxy = Running::start("", "sleep 300 & read -r line; printf '{\"half'; kill -KILL $$");
    let (code, answers, _) = proxy.send(PING).end();
    let error: Value = answers.strip_prefix("{\"half\n").unwrap().parse().unwrap();
    assert_eq!((code, &error["id"]), (137, &7.into()));
    assert!(error["error"]["message"].as_str().unwrap().contains("SIGKILL"));
}

#[test]
fn a_server_that_hangs_is_refused_and_then_killed() {
    let mut proxy = Running::start("--timeout 1", "trap '' TERM; sleep 300 & wait");
    assert_eq!(proxy.send(&call("{}")).message()["result"]["isError"], true.into());
    let (code, _, remarks) = proxy.hang_up().end();
    assert!(code == 137 && remarks.contains("did not list its tools in time"), "{code} {remarks}");
}

#[test]
fn a_client_that_goes_away_is_noticed_while_the_server_is_not_reading() {
    let mut proxy = Running::start("--timeout 1", "sleep 300");
    let large = format!("{{\"id\":1,\"method\":\"ping\",\"params\":\"{}\"}}\n", "x".repeat(1 << 20));
    assert_eq!(proxy.send(&large).hang_up().end().0, 143);
}

#[test]
fn a_signal_ends_the_server_too() {
    let mut proxy = Running::start("", "sleep 300 & echo '{}'; wait");
    proxy.line();
    assert_eq!(proxy.signal("TERM").end().0, 143);
    if cfg!(target_os = "linux") {
        let mut proxy = Running::start("", "echo '{}'; exec sleep 300");
        proxy.line();
        assert_eq!(proxy.signal("KILL").end().0, -1);
    }
}

#[test]
fn rubbish_is_passed_on_with_one_warning() {
    let mut proxy = Running::start("", "echo starting; echo '{ready'; serve");
    let (code, answers, remarks) = proxy.send(PING).hang_up().end();
    assert!(answers.starts_with("starting\n{ready\n{\"jsonrpc\""), "{answers}");
    assert_eq!((code, remarks.lines().count()), (0, 1));
}

#[test]
fn half_a_line_is_not_sent_on() {
    let (code, answers, _) = Running::start("", "cat >&2").send(&call("{}")[..50]).hang_up().end();
    assert_eq!((code, &answers.parse::<Value>().unwrap()["error"]["code"]), (0, &(-32700).into()));
}

#[test]
fn huge_answers_pass_whole_in_bounded_memory() {
    for bytes in [50_000_000, 200_000_000] {
        let script = format!(
            r#"read -r line; printf '{{"result":"'; head -c {bytes} /dev/zero | tr '\0' x; echo '","id":8}}'; serve"#
        );
        let mut proxy = Running::start("", &script);
        assert_eq!(
            proxy.send(&PING.replace('7', "8")).line().len(),
            bytes + r#"{"id":7,"result":""}"#.len() + 1
        );
        assert_eq!(proxy.send(PING).message()["id"], 7.into());
        if let Ok(status) = std::fs::read_to_string(format!("/proc/{}/status", proxy.process.id())) {
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
            assert!(peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 150_000, "{peak}");
        }
        assert_eq!(proxy.hang_up().end(), (0, String::new(), String::new()));
    }
}

#[test]
fn a_request_past_the_limit_is_refused_and_the_next_one_served() {
    let mut proxy = Running::start("", "serve");
    let refusal = proxy.send(&call(&format!("\"{}\"", "x".repeat(65 << 20)))).message();
    assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&1.into(), &(-32600).into()));
    assert_eq!(proxy.send(PING).message()["id"], 7.into());
    assert_eq!(proxy.hang_up().end().0, 0);
}

#[test]
fn a_ledger_gets_every_call_with_its_secrets_masked() {
    for target in ["", "--for openai-strict"] {
        let mut proxy = Running::start(&format!("--ledger calls.db --sensitive /password {target}"), "serve");
        for arguments in [
            r#"{"password":"hunter2","tries":"1"}"#,
            r#"{"pasword":"hunter2"}"#,
            r#""{\"password\":\"hunter2""#,
        ] {
            proxy.send(&call(arguments)).line();
        }
        assert_eq!(proxy.hang_up().end().0, 0);
        let report = |command| {
            String::from_utf8(callpact(&proxy.folder, command, None).output().unwrap().stdout).unwrap()
        };
        assert_eq!(report("review list --ledger calls.db").matches("login").count(), 2);
        assert!(report("drift --ledger calls.db").contains("tries"));
        let mut paths = vec![proxy.folder.path().to_owned()];
        while let Some(path) = paths.pop() {
            match path.read_dir() {
                Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => {
                    assert!(!String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains("hunter2"))
                }
            }
        }
    }
}

/// The records of the ledger at `location`, the oldest first.
fn records(folder: &TempDir, location: &str) -> Vec<Value> {
    let mut list = callpact(folder, "review list --state received --json --ledger", None);
    let output = String::from_utf8(list.arg(location).output().unwrap().stdout).unwrap();
    output.lines().map(|line| line.parse().unwrap()).collect()
}

fn recorded_tries(folder: &TempDir, location: &str) -> Vec<u32> {
    records(folder, location).iter().map(|record| record["value"]["tries"].as_integer().unwrap()).collect()
}

fn spill_file(folder: &TempDir) -> Option<String> {
    let files = folder.path().join("state/callpact").read_dir().ok()?;
    files.map(|file| file.unwrap().path().display().to_string()).find(|name| name.ends_with(".db"))
}

#[test]
fn the_calls_after_large_ones_are_recorded_too() {
    let script = r#"read -r line; answer "{\"tools\":[$tool]}"; cat >/dev/null"#;
    let mut proxy = Running::start("--ledger calls.db --timeout 1", script);
    let large = "x".repeat(9 << 20);
    for tries in 0..8 {
        let password = if tries < 4 { &large } else { "" };
        proxy.send(&call(&format!(r#"{{"tries":{tries},"password":"{password}"}}"#)));
    }
    let (_, _, remarks) = proxy.hang_up().end();
    assert_eq!(recorded_tries(&proxy.folder, "calls.db"), [0, 1, 2, 3, 4, 5, 6, 7], "{remarks}");
}

#[test]
fn a_ledger_that_fails_stops_no_call_and_gets_them_all_later() {
    let (folder, options) = (TempDir::new().unwrap(), "--ledger blocked/calls.db --sensitive /password");
    let blocker = folder.path().join("blocked");
    std::fs::write(&blocker, "").unwrap();
    let answered = |proxy: &mut Running, tries: u32| {
        let arguments = format!(r#"{{"tries":{tries},"password":"hunter2"}}"#);
        assert!(proxy.send(&call(&arguments)).message()["result"].get("got").is_some());
    };
    let mut first = Running::start_in(folder, options, "serve");
    answered(&mut first, 1);
    let (code, _, remarks) = first.hang_up().end();
    assert!(
        code == 0 && remarks.contains("calls go on") && remarks.contains("1 call(s) are kept in"),
        "{remarks}"
    );
    let spill = spill_file(&first.folder).unwrap();
    assert_eq!(records(&first.folder, &spill)[0]["value"]["password"].as_str(), Some("[masked]"));

    let mut second = Running::start_in(first.folder, options, "serve");
    answered(&mut second, 2);
    while recorded_tries(&second.folder, &spill) != [1, 2] {
        std::thread::sleep(Duration::from_millis(20));
    }
    std::fs::remove_file(blocker).unwrap();
    while recorded_tries(&second.folder, "blocked/calls.db") != [1, 2] {
        std::thread::sleep(Duration::from_millis(20));
    }
    answered(&mut second, 3);
    let (_, _, remarks) = second.hang_up().end();
    assert!(remarks.contains("2 call(s) that were kept for the ledger are now in it"), "{remarks}");
    assert_eq!(recorded_tries(&second.folder, "blocked/calls.db"), [1, 2, 3]);
    assert!(records(&second.folder, &spill).is_empty());
}

#[test]
fn calls_that_wait_for_a_locked_ledger_outlast_a_kill_after_the_hang_up() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("calls.db");
    callpact_ledger::Ledger::open(&file).unwrap().close();
    let rival = rusqlite::Connection::open(file).unwrap();
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut first = Running::start_in(folder, "--ledger calls.db", "serve");
    first.send(&call(r#"{"tries":1}"#)).line();
    first.hang_up();
    while spill_file(&first.folder).is_none_or(|spill| records(&first.folder, &spill).is_empty()) {
        std::thread::sleep(Duration::from_millis(20));
    }
    first.signal("KILL").end();
    drop(rival);
    let mut second = Running::start_in(first.folder, "--ledger calls.db", "serve");
    second.hang_up().end();
    assert_eq!(recorded_tries(&second.folder, "calls.db"), [1]);
}

#[test]
fn a_call_is_sealed_also_on_its_way_through_the_spill_file() {
    let (folder, keys) = (TempDir::new().unwrap(), callpact_ledger::KeyPair::generate());
    let options = format!("--ledger blocked/calls.db --sensitive /password --public-key {}", keys.public);
    std::fs::write(folder.path().join("blocked"), "").unwrap();
    let mut first = Running::start_in(folder, &options, "serve");
    first.send(&call(r#"{"password":"hunter2"}"#)).hang_up().end();
    std::fs::remove_file(first.folder.path().join("blocked")).unwrap();
    let mut second = Running::start_in(first.folder, &options, "serve");
    second.hang_up().end();
    std::fs::write(second.folder.path().join("key"), keys.private).unwrap();
    let password = |options: &str| {
        let list = format!("review list --state received --json --ledger blocked/calls.db {options}");
        String::from_utf8(callpact(&second.folder, &list, None).output().unwrap().stdout)
            .unwrap()
            .contains("hunter2")
    };
    assert_eq!([password(""), password("--private-key key")], [false, true]);
}

#[test]
fn a_call_that_can_be_stored_nowhere_is_counted() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("state"), "").unwrap();
    let mut proxy = Running::start_in(folder, "--ledger /dev/null/calls.db", "serve");
    assert!(proxy.send(&call("{}")).message()["result"].get("got").is_some());
    let (code, _, remarks) = proxy.hang_up().end();
    assert!(code == 0 && remarks.contains("1 call(s) were not recorded"), "{remarks}");
}

#[test]
fn a_snapshot_is_what_the_live_server_lists() {
    let folder = TempDir::new().unwrap();
    let snapshot = |options: &str, script| {
        let output = callpact(&folder, &format!("snapshot --out tools.json {options}"), Some(script))
            .output()
            .unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    assert_eq!(snapshot("", "serve"), (0, "wrote 1 tool to tools.json\n".into()));
    let without_handshake =
        r#"read -r line; echo '{"id":0,"error":{"code":-32601}}'; grep --line-buffered 2026-07-28 | serve"#;
    assert_eq!(snapshot("--check", without_handshake).0, 0);
    let (code, report) =
        snapshot("--check", r#"tool=$(echo "$tool" | sed 's/"object"}}$/"array"}}/'); serve"#);
    assert!(code == 1 && report.contains("login"), "{report}");
    for (script, cause) in [("exit 3", "exit status: 3"), ("sleep 300", "in time")] {
        let (code, report) = snapshot("--timeout 1", script);
        assert!(code == 2 && report.contains(cause), "{report}");
    }
}

#[test]
fn a_server_that_cannot_start_is_named() {
    let output = callpact(&TempDir::new().unwrap(), "proxy -- no-such-server", None).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot run no-such-server"));
}

#[test]
fn a_ledger_or_a_key_that_could_never_work_is_an_error_at_the_start() {
    let (folder, key) = (TempDir::new().unwrap(), callpact_ledger::KeyPair::generate().public);
    std::fs::write(folder.path().join("client.json"), r#"{"mcpServers":{"a":{"command":"cat"}}}"#).unwrap();
    std::fs::write(folder.path().join("schema.json"), r#"{"type":"object"}"#).unwrap();
    let ending = |arguments: &str, (name, value): (&str, &str)| {
        let output = callpact(&folder, arguments, None).env(name, value).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let (good, bad) = (("CALLPACT_PUBLIC_KEY", key.as_str()), ("CALLPACT_HASH_KEY", "SECRET"));
    let alone = format!("--public-key {key}");
    for (options, variable, expected) in [
        ("--ledger postgress://user:SECRET@127.0.0.1/db", good, "a postgres:// URL"),
        ("--ledger calls.db", bad, bad.0),
        (&alone, good, "needs --ledger"),
    ] {
        for command in
            ["proxy OPTIONS -- true", "proxy OPTIONS --wrap client.json", "parse schema.json OPTIONS"]
        {
            let (code, remarks) = ending(&command.replace("OPTIONS", options), variable);
            assert!(
                code == 2 && remarks.contains(expected) && !remarks.contains("SECRET"),
                "{command}: {remarks}"
            );
        }
    }
    assert_eq!(ending("proxy -- true", good).0, 0);
}
