//! `--lines`, and the engine behind every command that reads JSON Lines.

use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc;
use std::time::Duration;

use crate::support::json;
use crate::validate::forecast;

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn results_keep_their_order_and_their_line_numbers() {
    let line = |n: usize| if n.is_multiple_of(7) { "{\n".into() } else { format!("{{\"city\":\"{n}\"}}\n") };
    let ran = forecast().pipe("validate s.json --lines --json", (1..=30_000).map(line).collect::<String>());
    let results = ran.exits(1).remarks("30000 lines: 25715 accepted, 4285 refused").json_lines();
    assert_eq!(results.len(), 30_000);
    for (n, result) in (1_usize..).zip(results) {
        assert_eq!(result["line"].as_integer(), Some(n));
        assert_eq!(result["value"]["city"].as_str(), (!n.is_multiple_of(7)).then_some(&*n.to_string()));
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = forecast().pipe("validate s.json --lines", "{\"city\":\"a\"}\n{\"city\":\"b\"}\n").exits(0);
    for saved in [
        "\u{feff}{\"city\":\"a\"}\r\n{\"city\":\"b\"}\r\n",
        "\n{\"city\":\"a\"}\n \t\r\n\n{\"city\":\"b\"}",
        "\u{feff}\r\n{\"city\":\"a\"}\n\u{feff}{\"city\":\"b\"}\n\n",
    ] {
        assert_eq!(forecast().pipe("validate s.json --lines", saved), clean);
    }
    forecast().pipe("validate s.json --lines", "").exits(0).remarks("0 lines");
}

#[test]
fn a_bad_line_is_reported_and_the_rest_go_on() {
    let long = |bytes: usize| format!("{{\"city\":\"{}\"}}\r\n", "a".repeat(bytes - 11)).into_bytes();
    let input = [long(100), b"\n\xff\n".to_vec(), long(101), long(3 << 20), long(11), long(1 << 20)].concat();
    let ran =
        forecast().pipe("validate s.json --lines --json --max-bytes 100", input.trim_ascii_end()).exits(1);
    let seen = |result: &callpact::Value| format!("{} {}", result["line"], result["errors"][0]["code"]);
    let expected = ["1 null", "3 \"encoding\"", "4 \"limit\"", "5 \"limit\"", "6 null", "7 \"limit\""];
    assert_eq!(ran.json_lines().iter().map(seen).collect::<Vec<_>>(), expected);
}

#[test]
fn a_run_ends_with_counts_by_code() {
    let input = "{\"city\":\"a\",\"days\":\"3\"}\n{\"city\":\"a\"}\n{\"days\":99}\n{}\n";
    let counts = "4 lines: 2 accepted (1 repaired), 2 refused\n  repair  string_to_number  1\n  \
                  error   required          2\n  error   max               1\n";
    let ran = forecast().pipe("parse s.json --lines", input).exits(1).prints("line 4: refused: city must");
    assert_eq!(ran.stdout.lines().count(), 4);
    assert_eq!(ran.stderr, format!("line 1: string_to_number at days (was \"3\")\n{counts}"));
    let quiet = forecast().pipe("parse s.json --lines --quiet", input).exits(1);
    assert_eq!((&*quiet.stdout, &*quiet.stderr), ("", counts));
    let counted = forecast().pipe("parse s.json --lines --quiet --json", input).exits(1).json();
    assert_eq!((&counted["repaired"], &counted["errors"]), (&json("1"), &json(r#"{"required":2,"max":1}"#)));
}

#[test]
fn a_field_holds_text_or_a_value() {
    let records = [
        (r#"{"id": 1, "out": "{\"city\": \"a\"}"}"#, None),
        (r#"{"out": {"city": "a"}, "id": {"out": 1}}"#, None),
        (r#"{"id": 3}"#, Some("required")),
        (r#"{"out": {"city": "a"}, "out": {"city": "b"}}"#, Some("duplicate_key")),
        (r#"{"out": {"city": "a"}"#, Some("truncated")),
        ("[1]", Some("domain")),
    ];
    let input = records.map(|(record, _)| record).join("\n");
    let results = forecast().pipe("validate s.json --lines --field out --json", input).json_lines();
    let codes: Vec<_> = results.iter().map(|result| result["errors"][0]["code"].as_str()).collect();
    assert_eq!(codes, records.map(|(_, code)| code));
    forecast().pipe("validate s.json --field out", records[0].0).exits(0).prints(r#"{"city":"a"}"#);
}

#[test]
fn a_slow_pipe_is_answered_line_by_line_until_the_reader_leaves() {
    let folder = forecast();
    let mut child = folder.command("validate s.json --lines").spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (answer, answers) = mpsc::channel();
    let reader = std::thread::spawn(move || {
        BufReader::new(stdout).lines().take(2).for_each(|line| answer.send(line.unwrap()).unwrap());
    });
    stdin.write_all(b"{\"city\":\"a\"}\n{\"ci").unwrap();
    assert_eq!(answers.recv_timeout(PATIENCE).unwrap(), r#"{"city":"a"}"#);
    stdin.write_all(b"ty\":\"b\"}\n").unwrap();
    assert_eq!(answers.recv_timeout(PATIENCE).unwrap(), r#"{"city":"b"}"#);
    reader.join().unwrap();

    // Standard input stays open, so only the closed output can end the run.
    let (end, ended) = mpsc::channel();
    std::thread::spawn(move || end.send(child.wait_with_output().unwrap()));
    let output = (0..600).find_map(|_| {
        _ = stdin.write_all(b"{\"city\":\"c\"}\n");
        ended.recv_timeout(PATIENCE / 600).ok()
    });
    assert_eq!(output.map(|output| (output.status.code(), output.stderr)), Some((Some(0), Vec::new())));
}

#[test]
#[cfg(target_os = "linux")]
fn one_enormous_line_is_not_kept() {
    let folder = forecast();
    let mut child = folder.command("validate s.json --lines --max-bytes 1M").spawn().unwrap();
    let (mut stdin, megabyte) = (child.stdin.take().unwrap(), vec![b'a'; 1 << 20]);
    (0..200).for_each(|_| stdin.write_all(&megabyte).unwrap());
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    drop(stdin);
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(1));
    assert!(peak.unwrap().trim().parse::<u32>().unwrap() < 100 << 10, "{status}");
}
