//! Ledgers that release 0.1.0 wrote.
//!
//! `format-1/` holds a dump of one for each store, and what that release's `review show --json` printed of every
//! call. The files are never made anew: they stand for the ledgers that users have.

use callpact::Value;
use callpact_ledger::{Action, Call, Claim, DEFAULT_LEASE, ErrorKind, FORMAT, Filter, Labels, Ledger};
use callpact_testkit::{Place, on_both_stores, on_both_stores_and_pooled, read, repository};

use crate::support::*;

fn old_file(place: &Place, extension: &str) -> String {
    let store = if place.is_postgres() { "postgres" } else { "sqlite" };
    read(repository(&format!("crates/callpact-ledger/tests/ledger/format-1/{store}.{extension}")))
}

fn restore(place: &Place) {
    run_sql(place, &old_file(place, "sql"));
}

/// The same ledger in format 1, or as the upgrade to format 2 left it.
pub(crate) fn restore_in_format(place: &Place, format: usize) {
    restore(place);
    if format == 2 {
        let (bytewise, bytes) =
            if place.is_postgres() { (r#"TEXT COLLATE "C""#, "BYTEA") } else { ("TEXT", "BLOB") };
        let step = read(repository("crates/callpact-ledger/src/store/format-2.sql"));
        run_sql(place, &step.replace("{bytewise}", bytewise).replace("{bytes}", bytes));
        run_sql(place, "UPDATE callpact_meta SET value = '2' WHERE name = 'format'");
    }
}

pub(crate) fn stored_format(place: &Place) -> usize {
    let sql = "SELECT value FROM callpact_meta WHERE name = 'format'";
    let text: String = if place.is_postgres() {
        place.psql(sql)
    } else {
        rusqlite::Connection::open(&place.location).unwrap().query_row(sql, [], |row| row.get(0)).unwrap()
    };
    text.parse().unwrap()
}

#[track_caller]
fn assert_whole(ledger: &Ledger, place: &Place) {
    let expected: Vec<Value> = old_file(place, "jsonl").lines().map(json).collect();
    let records: Vec<_> = ledger.records(&Filter::default()).unwrap().map(Result::unwrap).collect();
    assert_eq!((records.len(), expected.len()), (13, 13));
    for (record, expected) in records.iter().zip(expected) {
        let actions = ledger.actions(&record.request_id).unwrap();
        let mut shown = record.to_json();
        shown.as_object_mut().unwrap().insert("actions", actions.iter().map(Action::to_json).collect());
        assert_eq!(shown, expected);
    }
}

#[test]
fn every_record_claim_and_history_entry_is_read_before_and_after_the_upgrade() {
    on_both_stores_and_pooled(|place| {
        restore(place);
        let reader = Ledger::open_existing(&place.location).unwrap();
        let labels = Labels::from([("tenant".into(), "acme".into())]);
        let labelled = Filter { labels: labels.clone(), ..Filter::default() };
        assert_whole(&reader, place);
        assert_eq!((reader.count(&labelled).unwrap(), stored_format(place)), (0, 1));

        let (writer, recorder) = open(place, &ticket(&[]));
        assert_eq!(stored_format(place), FORMAT);
        assert_whole(&writer, place);
        let claims = ["done", "running", "abandoned", "expired", "settled", "dismissed", "r1"]
            .map(|id| writer.claim(id, "send", DEFAULT_LEASE).unwrap().as_str());
        assert_eq!(claims, ["done", "running", "in_review", "in_review", "done", "dismissed", "won"]);
        let earlier = read(repository("examples/rollout/calls-v2.jsonl"));
        for line in earlier.lines() {
            assert!(!recorder.record(Call::from_line(line.as_bytes()).unwrap()).unwrap().is_new);
        }
        recorder.record(Call { labels, ..call("new", 2, URGENT) }).unwrap();
        assert_eq!(ids(&reader, &labelled), ["new"]);
    });
}

#[test]
fn the_first_write_of_a_reader_upgrades() {
    on_both_stores(|place| {
        restore(place);
        let ledger = Ledger::open_existing(&place.location).unwrap();
        assert_eq!(ledger.claim("r1", "send", DEFAULT_LEASE).unwrap(), Claim::Won);
        assert_eq!(stored_format(place), FORMAT);
    });
}

#[test]
fn an_upgrade_that_fails_at_its_last_statement_leaves_nothing_behind() {
    on_both_stores(|place| {
        restore(place);
        run_sql(place, "CREATE INDEX callpact_calls_by_retry ON callpact_calls (stop)");
        let error = Ledger::open(&place.location).unwrap_err();
        assert!(error.to_string().starts_with("cannot upgrade from format 1"), "{error}");
        assert_eq!(stored_format(place), 1);
        run_sql(place, "DROP INDEX callpact_calls_by_retry");
        assert_whole(&Ledger::open(&place.location).unwrap(), place);
    });
}

#[test]
fn format_2_is_read_whole_before_and_after_an_upgrade_that_first_fails() {
    on_both_stores(|place| {
        restore_in_format(place, 2);
        run_sql(place, "CREATE TABLE callpact_counts (id BIGINT)");
        let error = Ledger::open(&place.location).unwrap_err();
        assert!(error.to_string().starts_with("cannot upgrade from format 2"), "{error}");
        assert_whole(&Ledger::open_existing(&place.location).unwrap(), place);
        run_sql(place, "DROP TABLE callpact_counts");
        assert_whole(&Ledger::open(&place.location).unwrap(), place);
        assert_eq!(stored_format(place), FORMAT);
    });
}

#[test]
fn many_writers_upgrade_once() {
    on_both_stores(|place| {
        restore(place);
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| assert_whole(&Ledger::open(&place.location).unwrap(), place));
            }
        });
    });
}

#[callpact_testkit::needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn a_read_only_connection_to_postgres_reads_an_old_ledger() {
    let place = Place::postgres().unwrap();
    restore(&place);
    let ledger = Ledger::open(format!("{}%20-cdefault_transaction_read_only%3Don", place.location)).unwrap();
    assert_whole(&ledger, &place);
    let waiting = ledger.review(&Filter::default()).unwrap().map(|record| record.unwrap().request_id);
    assert!(waiting.collect::<Vec<_>>().contains(&"waiting".into()));
    assert_eq!(ledger.claim("r1", "send", DEFAULT_LEASE).unwrap_err().kind(), ErrorKind::ReadOnly);
    assert_eq!(stored_format(&place), 1);
}
