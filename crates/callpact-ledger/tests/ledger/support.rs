//! The contract and the calls that most tests use.

use callpact::Value;
use callpact_contract::contract::Contract;
use callpact_ledger::{Call, Filter, Ledger, Record, RecordOptions, Recorder};
use callpact_testkit::{Place, read, repository};

pub(crate) const HIGH: &str = r#"{"title":"Cannot log in","priority":"high","actions":["reset"]}"#;
pub(crate) const LOW: &str = r#"{"title":"Typo","priority":"low","actions":[]}"#;
pub(crate) const URGENT: &str =
    r#"{"title":"Charged twice","priority":3,"customerId":"C-88213","actions":["refund"]}"#;

/// The example's two-version contract, after each of `edits`.
pub(crate) fn ticket(edits: &[(&str, &str)]) -> Contract {
    let edit = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "no {old:?} in the contract");
        text.replace(old, new)
    };
    contract(&edits.iter().fold(read(repository("examples/rollout/ticket-v2.yaml")), edit))
}

/// The edit that leaves nothing sensitive.
pub(crate) const OPEN: (&str, &str) = ("sensitive: [/customerId]\n", "");

pub(crate) fn contract(text: &str) -> Contract {
    Contract::from_text(text).unwrap_or_else(|error| panic!("{error}"))
}

pub(crate) fn open(place: &Place, contract: &Contract) -> (Ledger, Recorder) {
    let ledger = Ledger::open(&place.location).unwrap();
    let recorder = ledger.recorder(contract, &RecordOptions::default()).unwrap();
    (ledger, recorder)
}

pub(crate) fn call(id: &str, version: u32, text: &str) -> Call {
    Call { schema_version: Some(version), ..Call::new(id, text) }
}

pub(crate) fn record_all(recorder: &Recorder, calls: impl IntoIterator<Item = Call, IntoIter: Send>) {
    recorder.record_all(calls, |receipt| assert!(receipt.unwrap().is_new)).unwrap();
}

pub(crate) fn ids(ledger: &Ledger, filter: &Filter) -> Vec<String> {
    ledger.records(filter).unwrap().map(|record| record.unwrap().request_id).collect()
}

pub(crate) fn states(record: &Record) -> String {
    record.history.iter().map(|it| it.state.as_str()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub(crate) fn json(text: &str) -> Value {
    text.parse().unwrap()
}

/// Whether the ledger's files hold `text`, in any case.
pub(crate) fn holds(place: &Place, text: &str) -> bool {
    String::from_utf8_lossy(&place.bytes()).to_ascii_lowercase().contains(&text.to_ascii_lowercase())
}

/// Runs SQL behind the ledger's back.
pub(crate) fn run_sql(place: &Place, sql: &str) {
    if place.is_postgres() {
        place.psql(sql);
    } else {
        rusqlite::Connection::open(&place.location).unwrap().execute_batch(sql).unwrap();
    }
}

/// Counts the rows of a table, after whose name a `WHERE` may follow.
pub(crate) fn rows_in(place: &Place, table: &str) -> i64 {
    let sql = format!("SELECT COUNT(*) FROM {table}");
    if place.is_postgres() {
        return place.psql(&sql).parse().unwrap();
    }
    rusqlite::Connection::open(&place.location).unwrap().query_row(&sql, [], |row| row.get(0)).unwrap()
}
