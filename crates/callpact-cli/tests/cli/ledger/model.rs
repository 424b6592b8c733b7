//! Model replay, against a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use callpact::{Value, object};
use callpact_testkit::Place;

use super::{LOW, Workspace};
use crate::support::{Ran, json};

const KEY: &str = "sk-test-0123456789";

struct Request {
    head: String,
    body: Value,
    at: Instant,
}

struct Server {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Gives `answers` in turn, and the last one from then on. An empty one leaves the client waiting.
    fn start(answers: Vec<String>) -> Self {
        let (listener, requests) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
        let (url, log) = (format!("http://{}/v1", listener.local_addr().unwrap()), requests.clone());
        std::thread::spawn(move || {
            let mut waiting = Vec::new();
            for (turn, stream) in listener.incoming().enumerate() {
                let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
                while stream.read_line(&mut head).unwrap() > 2 {}
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
                let mut body = vec![0; length.parse().unwrap()];
                stream.read_exact(&mut body).unwrap();
                log.lock().unwrap().push(Request {
                    head,
                    body: json(str::from_utf8(&body).unwrap()),
                    at: Instant::now(),
                });
                _ = stream.get_mut().write_all(answers[turn.min(answers.len() - 1)].as_bytes());
                waiting.push(stream);
            }
        });
        Self { url, requests }
    }

    fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

fn answer(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

fn completion(message: Value, stop: &str) -> String {
    let choice = object! { "index" => 0, "message" => message, "finish_reason" => stop };
    answer("200 OK", &object! { "object" => "chat.completion", "choices" => vec![choice] }.to_string())
}

fn content(text: &str) -> String {
    completion(object! { "role" => "assistant", "content" => text }, "stop")
}

/// Replays `calls` stored calls, and one with no request, against `answers`.
fn replay(calls: usize, answers: &[String], options: &str) -> (Ran, Server) {
    let (place, server) = (Place::sqlite(), Server::start(answers.to_vec()));
    let workspace = Workspace::at(&place);
    let request = |n| object! { "model" => "old", "stream" => true, "n" => 2, "messages" => vec![object! { "content" => n }] };
    let call = |n| object! { "request_id" => n, "model" => "old", "text" => LOW, "request" => (n < calls).then(|| request(n)) };
    workspace
        .pipe("record ticket-v1.yaml", &(0..=calls).map(|n| format!("{}\n", call(n))).collect::<String>())
        .exits(0);
    let before = place.bytes();
    let mut command =
        workspace.command(&format!("replay ticket-v1.yaml --model new --endpoint {} {options}", server.url));
    let ran = Ran::of(command.env("CALLPACT_API_KEY", KEY).env("OTHER_KEY", "sk-other"), b"");
    assert!(!ran.stdout.contains(KEY) && !ran.stderr.contains(KEY), "{ran:?}");
    assert!(place.bytes() == before);
    (ran, server)
}

#[test]
fn acceptance_and_decisions_are_compared() {
    let function = object! { "name" => "file_ticket", "arguments" => LOW.replace("Typo", "Other words") };
    let calls = vec![object! { "id" => "1", "type" => "function", "function" => function }];
    let answers = [
        completion(object! { "role" => "assistant", "tool_calls" => calls }, "tool_calls"),
        content(&LOW.replace("low", "high")),
        content(&LOW.replace("low", KEY)),
        completion(object! { "role" => "assistant", "content" => LOW }, "length"),
    ];
    let (ran, server) = replay(4, &answers, "--json");
    let report = ran.exits(1).json();
    let changes =
        report["changes"].as_array().unwrap().iter().map(|it| format!("{} {}", it["request_id"], it["code"]));
    assert_eq!(changes.collect::<Vec<_>>(), [r#""1" "decision""#, r#""2" "refused""#, r#""3" "refused""#]);
    assert_eq!(report["skipped"], json(r#"[{"reason":"it has no stored request","calls":1}]"#));

    let first = &server.requests.lock().unwrap()[0];
    assert!(
        first.head.starts_with("POST /v1/chat/completions ") && first.head.contains(&format!("Bearer {KEY}"))
    );
    assert_eq!(first.body, json(r#"{"model":"new","messages":[{"content":0}]}"#));
}

#[test]
fn a_retry_waits_as_long_as_it_is_asked_to() {
    let answers = [answer("429 Too Many Requests\r\nRetry-After: 1", ""), content(LOW)];
    let (ran, server) = replay(1, &answers, "--key-env OTHER_KEY --recorded-model old");
    ran.exits(0).prints("2 requests sent");
    let requests = server.requests.lock().unwrap();
    assert!(
        requests[1].at - requests[0].at >= Duration::from_secs(1)
            && requests[1].head.contains("Bearer sk-other")
    );
}

#[test]
fn a_wait_that_is_too_long_ends_the_replay() {
    for wait in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let (ran, server) = replay(3, &[answer(&format!("503 Busy\r\nRetry-After: {wait}"), "")], "");
        ran.exits(2).remarks("asks for a wait");
        assert_eq!(server.count(), 1);
    }
}

#[test]
fn retries_and_requests_are_bounded() {
    let busy = [answer("500 Oops\r\nRetry-After: 0", KEY)];
    let (ran, server) = replay(9, &busy, "--retries 2");
    ran.exits(1).prints("3 not answered").prints("asked no more");
    assert_eq!(server.count(), 3 * 3);

    let (ran, server) = replay(9, &busy, "--retries 50 --max-requests 5");
    ran.exits(1).prints("cap on requests");
    assert_eq!(server.count(), 5);

    let (ran, server) = replay(9, &[content(LOW)], "--max-requests 4");
    ran.exits(0).prints("skipped for 5 calls: the cap on requests was reached");
    assert_eq!(server.count(), 4);
}

#[test]
fn silence_and_nonsense_fail_the_replay() {
    replay(1, &[String::new()], "--timeout 200ms --retries 0").0.exits(1).prints("did not answer in time");
    replay(1, &[answer("200 OK", "<html>")], "").0.exits(1).prints("no chat completion");
}

#[test]
fn a_wrong_key_or_a_redirect_stops_at_the_first_request() {
    let elsewhere = Server::start(vec![content(LOW)]);
    for status in
        ["401 Unauthorized".into(), format!("307 Temporary Redirect\r\nLocation: {}", elsewhere.url)]
    {
        let (ran, server) = replay(3, &[answer(&status, &format!("Incorrect key {KEY}"))], "");
        ran.exits(2).remarks(&status[..3]);
        assert_eq!((server.count(), elsewhere.count()), (1, 0));
    }
}

#[test]
fn a_providers_error_is_no_answer_and_no_regression() {
    let answers = [
        answer("200 OK", r#"{"object":"chat.completion","choices":[],"error":{"message":"overloaded"}}"#),
        completion(object! { "role" => "assistant", "content" => "" }, "error"),
        content(LOW),
    ];
    let report = replay(3, &answers, "--json").0.exits(1).json();
    let counts = ["regressions", "failed", "accepted"].map(|key| report[key].as_integer::<u64>());
    assert_eq!(counts, [Some(0), Some(2), Some(1)]);
}
