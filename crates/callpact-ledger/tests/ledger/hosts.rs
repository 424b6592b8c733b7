//! A ledger in a process that also does other things with its file. Python's tests add forks and a second SQLite.

use std::fs;
use std::path::Path;

use callpact_ledger::{Claim, DEFAULT_LEASE, ErrorKind, Filter, Ledger, RecordOptions};
use callpact_testkit::{Place, on_both_stores, on_both_stores_and_pooled};

use crate::support::*;

fn count_from_outside(connection: &rusqlite::Connection) -> i64 {
    connection.query_row("SELECT COUNT(*) FROM callpact_calls", [], |row| row.get(0)).unwrap()
}

#[test]
fn threads_that_record_the_same_calls_store_and_claim_each_once() {
    on_both_stores_and_pooled(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        let work = || {
            let (mut new, mut won) = (0, 0);
            for id in (0..20).map(|number| number.to_string()) {
                let receipt = recorder.record(call(&id, 1, LOW)).unwrap();
                assert_eq!(receipt.request_id, id);
                new += u32::from(receipt.is_new);
                won += u32::from(ledger.claim(&id, "send", DEFAULT_LEASE).unwrap() == Claim::Won);
                assert_eq!(recorder.record(call(&id, 1, HIGH)).unwrap_err().kind(), ErrorKind::Conflict);
            }
            (new, won)
        };
        let counts =
            std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(work)).map(|it| it.join().unwrap()));
        assert_eq!(counts.iter().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1)), (20, 20));
    });
}

#[test]
fn a_closed_ledger_refuses_through_every_clone() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        recorder.record(call("a", 1, LOW)).unwrap();
        ledger.clone().close();
        assert_eq!(recorder.record(call("b", 1, LOW)).unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(ledger.get("a").unwrap_err().kind(), ErrorKind::Closed);
        assert!(!Path::new(&format!("{}-wal", place.location)).exists());
        assert_eq!(ids(&open(place, &ticket(&[])).0, &Filter::default()), ["a"]);
    });
}

#[test]
fn a_ledger_in_memory_makes_no_file_and_starts_empty() {
    for _ in 0..2 {
        let ledger = Ledger::open(":memory:").unwrap();
        let recorder = ledger.recorder(&ticket(&[]), &RecordOptions::default()).unwrap();
        assert!(recorder.record(call("a", 1, LOW)).unwrap().is_new);
        assert_eq!(ids(&ledger, &Filter::default()), ["a"]);
    }
    assert!(!Path::new(":memory:").exists());
    assert_eq!(Ledger::open_existing(":memory:").unwrap_err().kind(), ErrorKind::NotALedger);
    assert_eq!(Ledger::open("file::memory:").unwrap_err().kind(), ErrorKind::Invalid);
}

#[cfg(unix)]
#[test]
fn nothing_is_acknowledged_into_a_file_that_was_deleted_or_replaced() {
    let place = Place::sqlite();
    let (_, recorder) = open(&place, &ticket(&[]));
    recorder.record(call("a", 1, LOW)).unwrap();
    fs::remove_dir_all(Path::new(&place.location).parent().unwrap()).unwrap();
    let refusal = || recorder.record(call("b", 1, LOW)).unwrap_err().to_string();
    assert!(refusal().contains("deleted or replaced"));
    let (other, _) = open(&place, &ticket(&[]));
    assert!(refusal().contains("deleted or replaced"));
    assert_eq!(other.count(&Filter::default()).unwrap(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_hosts_own_connection_and_the_ledger_keep_their_locks_through_each_others_closing() {
    let place = Place::sqlite();
    let descriptors = || {
        let targets =
            fs::read_dir("/proc/self/fd").unwrap().filter_map(|it| fs::read_link(it.ok()?.path()).ok());
        targets.filter(|target| target.to_string_lossy().starts_with(&place.location)).count()
    };
    let (ledger, recorder) = open(&place, &ticket(&[]));
    recorder.record(call("first", 1, LOW)).unwrap();
    fs::read(&place.location).unwrap();
    run_sql(&place, "SELECT * FROM callpact_calls");
    recorder.record(call("second", 1, LOW)).unwrap();

    let own = rusqlite::Connection::open(&place.location).unwrap();
    assert_eq!(count_from_outside(&own), 2);
    ledger.close();
    let at_first = descriptors();
    for number in 3..30 {
        open(&place, &ticket(&[])).1.record(call(&number.to_string(), 1, LOW)).unwrap();
        assert_eq!((count_from_outside(&own), descriptors()), (number, at_first));
    }
    drop(own);
    Ledger::open(&place.location).unwrap().close();
    assert_eq!(descriptors(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_backup_that_is_under_way_stops_no_writer_and_holds_what_was_acknowledged() {
    let (place, copy) = (Place::sqlite(), Place::sqlite());
    let (_, recorder) = open(&place, &ticket(&[]));
    recorder.record(call("before", 1, LOW)).unwrap();
    let backup = rusqlite::Connection::open(&place.location).unwrap();
    backup.execute_batch("BEGIN").unwrap();
    assert_eq!(count_from_outside(&backup), 1);
    recorder.record(call("during", 1, LOW)).unwrap();
    backup.execute_batch(&format!("COMMIT; VACUUM INTO '{}'", copy.location)).unwrap();
    assert_eq!(ids(&Ledger::open(&copy.location).unwrap(), &Filter::default()), ["before", "during"]);
}
