//! `record` when it is killed, raced or out of room.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use callpact_testkit::{Place, on_both_stores};

use super::{Desk, LOW, ids, line};
use crate::support::Ran;

fn lines(numbers: impl Iterator<Item = usize>) -> String {
    numbers.map(|number| line(number, LOW)).collect()
}

fn sorted_ids(count: usize) -> Vec<String> {
    let mut ids: Vec<_> = (0..count).map(|number| number.to_string()).collect();
    ids.sort();
    ids
}

const KILLS: usize = 24;
/// The kills that fall before the first answer: while the ledger is made or opened.
const EARLY_KILLS: usize = 8;
const CALLS_A_RUN: usize = 120;

#[test]
fn a_kill_at_any_point_loses_nothing_that_was_acknowledged() {
    on_both_stores(|place| {
        let desk = Desk::at(place);
        let started = Instant::now();
        desk.pipe("record ticket-v1.yaml --ledger timing.db", &lines(0..1)).exits(0);
        let start_up = started.elapsed();
        let mut acknowledged = Vec::new();
        for run in 0..KILLS {
            let mut child = desk.command("record ticket-v1.yaml --json").spawn().unwrap();
            let (mut stdin, mut stdout) =
                (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
            // Small writes make many transactions. Input stays open, so that the command is alive when it is killed.
            let feeder = std::thread::spawn(move || {
                for first in (run * CALLS_A_RUN..(run + 1) * CALLS_A_RUN).step_by(6) {
                    _ = stdin.write_all(lines(first..first + 6).as_bytes());
                    std::thread::sleep(Duration::from_micros(500));
                }
                stdin
            });
            let mut output = String::new();
            if run < EARLY_KILLS {
                std::thread::sleep(start_up.mul_f64((run + 2) as f64 / 8.0));
            } else {
                assert_ne!(stdout.read_line(&mut output).unwrap(), 0, "the ledger opens after a kill");
                std::thread::sleep(Duration::from_micros(300) * (run - EARLY_KILLS) as u32);
            }
            child.kill().unwrap();
            stdout.read_to_string(&mut output).unwrap();
            assert_eq!(child.wait().unwrap().code(), None);
            drop(feeder.join());
            acknowledged.extend(ids(&output));
        }
        let stored = desk.stored_ids();
        assert!(acknowledged.iter().all(|id| stored.binary_search(id).is_ok()));
        assert!(stored.len() < KILLS * CALLS_A_RUN, "some run was cut short");

        let again = desk.pipe("record ticket-v1.yaml --json", &lines(0..KILLS * CALLS_A_RUN)).exits(0).stdout;
        assert_eq!(again.matches(r#""new":false"#).count(), stored.len());
        assert_eq!(desk.stored_ids(), sorted_ids(KILLS * CALLS_A_RUN));
    });
}

#[test]
fn eight_processes_on_the_same_ids_store_each_once() {
    on_both_stores(|place| {
        let desk = &Desk::at(place);
        let record = |step: usize| {
            desk.pipe("record ticket-v1.yaml --json", &lines((0..211).map(|n| n * step % 211)))
                .exits(0)
                .stdout
        };
        let outputs = std::thread::scope(|scope| {
            [1, 2, 3, 5, 8, 13, 105, 210]
                .map(|step| scope.spawn(move || record(step)))
                .map(|it| it.join().unwrap())
        });
        assert_eq!(outputs.concat().matches(r#""new":true"#).count(), 211);
        assert_eq!(desk.stored_ids(), sorted_ids(211));
    });
}

/// Runs `script`, which records 4,000 calls until room runs out, and then records them again.
fn run_out_of_room(shell: &[&str], script: &str, complaint: &str) {
    let place = Place::sqlite();
    let desk = Desk::at(&place);
    desk.folder.write("many.jsonl", lines(0..4000));
    let mut command = Command::new(shell[0]);
    command
        .args(&shell[1..])
        .args([script, env!("CARGO_BIN_EXE_callpact")])
        .current_dir(desk.folder.path(""));
    let output = command.env("CALLPACT_LEDGER", &place.location).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let ran =
        Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) };
    let mut acknowledged = ids(&ran.exits(2).remarks(complaint).remarks("run again").stdout);
    acknowledged.sort();
    assert!(!acknowledged.is_empty());
    assert_eq!(desk.stored_ids(), acknowledged);
    desk.run("record ticket-v1.yaml many.jsonl")
        .exits(0)
        .prints(&format!("{} recorded before", acknowledged.len()));
    assert_eq!(desk.stored_ids(), sorted_ids(4000));
}

#[test]
fn a_limit_on_file_size_is_a_clear_error_and_harms_nothing() {
    let script = r#"trap '' XFSZ; ulimit -f 1000; exec "$0" record ticket-v1.yaml many.jsonl --json"#;
    run_out_of_room(&["bash", "-c"], script, "size limit");
}

#[callpact_testkit::needs(CALLPACT_CAN_MOUNT)]
#[test]
fn a_full_disk_is_a_clear_error_and_harms_nothing() {
    // The small disk exists only for this shell, and goes with it.
    let shell = ["unshare", "--map-root-user", "--mount", "sh", "-c"];
    let mount = "mkdir small && mount -t tmpfs -o size=1000k tmpfs small";
    let record = r#""$0" record ticket-v1.yaml many.jsonl --json --ledger small/ledger.db"#;
    let script = format!(
        r#"{mount} && {record}; status=$?; cp small/* "$(dirname "$CALLPACT_LEDGER")"; exit $status"#
    );
    run_out_of_room(&shell, &script, "the disk is full");
}
