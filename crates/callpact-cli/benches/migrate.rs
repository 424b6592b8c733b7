//! `callpact migrate` against `jq` making the same change with no validation, and its memory on 1 GB.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use callpact_testkit::{Race, read, repository, say_skipped};

const LINES: usize = 100_000;
const STREAMED_BYTES: usize = 1_000_000_000;
const JQ: &str = r#".schemaVersion = 2 | .priority = {"low": 1, "medium": 2, "high": 3}[.priority] | .customerId //= "unknown""#;

fn tickets() -> String {
    (0..LINES).fold(String::new(), |mut text, number| {
        let priority = ["low", "medium", "high"][number % 3];
        let actions = [r#""refund""#, r#""reply","escalate""#, r#""call back","reset password","close""#]
            [number % 7 % 3];
        let title = format!("Ticket {number}: the invoice shows the wrong amount");
        _ = writeln!(
            text,
            r#"{{"schemaVersion":1,"title":"{title}","priority":"{priority}","actions":[{actions}]}}"#
        );
        text
    })
}

fn migrate() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_callpact"));
    command.arg("migrate").arg(repository("examples/support-ticket.yaml"));
    command
}

fn output(command: &mut Command, file: &Path) -> Vec<u8> {
    let ran = command.arg(file).output().unwrap();
    assert!(ran.status.success());
    ran.stdout
}

fn race(text: &str) {
    if Command::new("jq").arg("--version").output().is_err() {
        return say_skipped("the race against jq, which is not installed");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let ours = || output(&mut migrate(), file.path());
    let theirs = || output(Command::new("jq").args(["-c", JQ]), file.path());
    assert!(ours() == theirs(), "the two must write the same bytes");
    let mut race = Race::default().enter("migrate", ours).enter("jq", theirs);
    // jq uses one core.
    let pinned = || {
        let command = migrate();
        output(
            Command::new("taskset").args(["-c", "0"]).arg(command.get_program()).args(command.get_args()),
            file.path(),
        )
    };
    let can_pin = Command::new("taskset").args(["-c", "0", "true"]).status().is_ok_and(|it| it.success());
    if can_pin {
        race = race.enter("one core", pinned);
    }
    let times = race.run(&format!("{LINES} tickets, {} MB", text.len() / 1_000_000));
    println!("migrate is {:.1} times as fast as jq", times.ratio("jq", "migrate"));
    if can_pin {
        println!("on one core it is {:.1} times as fast", times.ratio("jq", "one core"));
    }
}

fn stream(text: &str) {
    let mut child = migrate().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let rounds = STREAMED_BYTES.div_ceil(text.len());
    let writer = std::thread::scope(|scope| {
        let writer = scope.spawn(move || {
            (0..rounds).for_each(|_| stdin.write_all(text.as_bytes()).unwrap());
            stdin
        });
        assert_eq!(BufReader::new(stdout).split(b'\n').take(rounds * LINES).count(), rounds * LINES);
        writer.join().unwrap()
    });
    // Its input is still open, so that the process is there to be asked.
    let status = format!("/proc/{}/status", child.id());
    match Path::new(&status).exists().then(|| read(&status)) {
        Some(status) => {
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim();
            println!("{} MB streamed with a peak of {peak}", rounds * text.len() / 1_000_000);
        }
        None => say_skipped("the peak of memory, which is read from /proc"),
    }
    drop(writer);
    assert!(child.wait().unwrap().success());
}

fn main() {
    let text = tickets();
    race(&text);
    stream(&text);
}
