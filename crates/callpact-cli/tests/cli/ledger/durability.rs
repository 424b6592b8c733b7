//! `record` when it is killed, raced or out of room, and a reader who may not write.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use callpact_testkit::{Place, on_both_stores_and_pooled};

use super::{LOW, Workspace, ids, line};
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
    on_both_stores_and_pooled(|place| {
        let workspace = Workspace::at(place);
        let started = Instant::now();
        workspace.pipe("record ticket-v1.yaml --ledger timing.db", &lines(0..1)).exits(0);
        let start_up = started.elapsed();
        let mut acknowledged = Vec::new();
        for run in 0..KILLS {
            let mut child = workspace.command("record ticket-v1.yaml --json").spawn().unwrap();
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
        let stored = workspace.stored_ids();
        assert!(acknowledged.iter().all(|id| stored.binary_search(id).is_ok()));
        assert!(stored.len() < KILLS * CALLS_A_RUN, "some run was cut short");

        let again =
            workspace.pipe("record ticket-v1.yaml --json", &lines(0..KILLS * CALLS_A_RUN)).exits(0).stdout;
        assert_eq!(again.matches(r#""new":false"#).count(), stored.len());
        assert_eq!(workspace.stored_ids(), sorted_ids(KILLS * CALLS_A_RUN));
    });
}

#[test]
fn eight_processes_on_the_same_ids_store_each_once() {
    on_both_stores_and_pooled(|place| {
        let workspace = &Workspace::at(place);
        let record = |step: usize| {
            workspace
                .pipe("record ticket-v1.yaml --json", &lines((0..211).map(|n| n * step % 211)))
                .exits(0)
                .stdout
        };
        let outputs = std::thread::scope(|scope| {
            [1, 2, 3, 5, 8, 13, 105, 210]
                .map(|step| scope.spawn(move || record(step)))
                .map(|it| it.join().unwrap())
        });
        assert_eq!(outputs.concat().matches(r#""new":true"#).count(), 211);
        assert_eq!(workspace.stored_ids(), sorted_ids(211));
    });
}

/// Runs `script`, which records 4,000 calls until room runs out, and then records them again.
fn run_out_of_room(shell: &[&str], script: &str, complaint: &str) {
    let place = Place::sqlite();
    let workspace = Workspace::at(&place);
    workspace.folder.write("many.jsonl", lines(0..4000));
    let mut command = Command::new(shell[0]);
    command
        .args(&shell[1..])
        .args([script, env!("CARGO_BIN_EXE_callpact")])
        .current_dir(workspace.folder.path(""));
    let output = command.env("CALLPACT_LEDGER", &place.location).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let ran =
        Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) };
    let mut acknowledged = ids(&ran.exits(2).remarks(complaint).remarks("run again").stdout);
    acknowledged.sort();
    assert!(!acknowledged.is_empty());
    assert_eq!(workspace.stored_ids(), acknowledged);
    workspace
        .run("record ticket-v1.yaml many.jsonl")
        .exits(0)
        .prints(&format!("{} recorded before", acknowledged.len()));
    assert_eq!(workspace.stored_ids(), sorted_ids(4000));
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

/// Puts a SQLite ledger that release 0.1.0 wrote in `place`.
fn copy_old_ledger(place: &Place) {
    let old = callpact_testkit::repository("crates/callpact-ledger/tests/ledger/format-1.db");
    std::fs::copy(old, &place.location).unwrap();
}

const ALL_RECORDS: &str = "review list --state received --json";

/// A limit on the size of files has the kernel kill the command at an exact write.
#[test]
fn an_upgrade_that_is_killed_at_any_write_leaves_every_record() {
    let (mut kills_before_commit, mut upgrades) = (0, 0);
    for kibibytes in (0..64).step_by(4) {
        let place = Place::sqlite();
        let workspace = Workspace::at(&place);
        copy_old_ledger(&place);
        let (bytes, records) = (place.bytes(), workspace.run(ALL_RECORDS).exits(0).stdout);
        // While this connection is open the log's index has its full size, so only the upgrade's own writes grow a file.
        let reader = callpact_ledger::Ledger::open_existing(&place.location).unwrap();
        let script = format!(r#"ulimit -c 0 -f {kibibytes}; exec "$0" record ticket-v1.yaml /dev/null"#);
        let mut command = Command::new("bash");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_callpact")]).current_dir(workspace.folder.path(""));
        let status = command.env("CALLPACT_LEDGER", &place.location).output().unwrap().status;
        reader.close();
        if status.signal().is_some() {
            assert!(place.bytes() == bytes, "killed at {kibibytes} KiB");
            kills_before_commit += 1;
        } else {
            assert!(status.success() && place.bytes() != bytes);
            upgrades += 1;
        }
        assert_eq!(workspace.run(ALL_RECORDS).exits(0).stdout, records);
        workspace.pipe("record ticket-v1.yaml", &line("new", LOW)).exits(0);
    }
    assert!(kills_before_commit > 2 && upgrades > 0, "{kills_before_commit} kills, {upgrades} upgrades");
}

#[callpact_testkit::needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn an_upgrade_of_postgres_that_is_killed_half_way_leaves_the_old_tables() {
    let place = Place::postgres().unwrap();
    let workspace = Workspace::at(&place);
    place.psql(&callpact_testkit::read(callpact_testkit::repository(
        "crates/callpact-ledger/tests/ledger/format-1/postgres.sql",
    )));
    // The upgrade's last statement stalls here, after all the tables have been altered.
    place.psql(
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3); RETURN NEW; END'; \
         CREATE TRIGGER stall BEFORE UPDATE ON callpact_meta FOR EACH ROW EXECUTE FUNCTION stall()",
    );
    let tables = || {
        place.psql("TABLE callpact_meta; TABLE callpact_calls; TABLE callpact_claims; TABLE callpact_schemas")
    };
    let before = tables();
    let mut child = workspace.command("record ticket-v1.yaml").spawn().unwrap();
    while place.psql("SELECT 1 FROM pg_stat_activity WHERE application_name = current_schema() AND wait_event = 'PgSleep'").is_empty() {
        assert!(child.try_wait().unwrap().is_none());
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(tables(), before);
}

#[test]
fn a_user_who_may_only_read_sees_an_old_ledger_and_leaves_nothing_beside_it() {
    for folder_mode in [0o555, 0o777] {
        let place = Place::sqlite();
        let (workspace, file) = (Workspace::at(&place), Path::new(&place.location));
        let folder = file.parent().unwrap();
        copy_old_ledger(&place);
        let (bytes, records) = (place.bytes(), workspace.run(ALL_RECORDS).exits(0).stdout);
        let set_mode =
            |path: &Path, mode| std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
        // Permissions do not bind root, so the reader is then another user, who must be able to reach the command.
        let program = workspace.folder.path("callpact");
        assert!(
            Command::new("cp").arg(env!("CARGO_BIN_EXE_callpact")).arg(&program).status().unwrap().success()
        );
        set_mode(&workspace.folder.path(""), 0o755);
        let as_reader = |args: &str| {
            let mut command = Command::new(&program);
            command.args(args.split(' ')).env("CALLPACT_LEDGER", file).current_dir(folder);
            if folder.metadata().unwrap().uid() == 0 {
                command.uid(65534).gid(65534);
            }
            set_mode(file, 0o444);
            set_mode(folder, folder_mode);
            let ran =
                Ran::of(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()), b"");
            set_mode(folder, 0o755);
            set_mode(file, 0o644);
            ran
        };
        assert_eq!(as_reader(ALL_RECORDS).exits(0).stdout, records);
        as_reader("review dismiss r7").exits(2).remarks("may not change the ledger");
        assert!(place.bytes() == bytes && folder.read_dir().unwrap().count() == 1);

        let writer = callpact_ledger::Ledger::open(file).unwrap();
        workspace.pipe("record ticket-v1.yaml", &line("in-the-log", LOW)).exits(0);
        as_reader(ALL_RECORDS).exits(0).prints("in-the-log");
        writer.close();
    }
}
