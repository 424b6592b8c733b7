//! Bulk recording against plain inserts of the same rows, and the time and memory of replay.
//!
//! `.ci/postgres cargo bench -p callpact-ledger` measures both stores.

use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use callpact_contract::contract::Contract;
use callpact_ledger::{Call, Filter, Ledger, RecordOptions};
use callpact_testkit::{Place, Race, on_both_stores, read, repository};
use rusqlite::types::Value as Cell;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::types::ToSql;

/// The rows of one transaction, as in `record_all`.
const BATCH: usize = 1000;
const RACED: usize = 20 * BATCH;
const REPLAYED: [usize; 2] = [100_000, 1_000_000];
const CHILD: &str = "CALLPACT_BENCH_REPLAY";

fn contract(sensitive: bool) -> Contract {
    let text = read(repository("examples/rollout/ticket-v2.yaml"));
    Contract::from_text(&if sensitive { text } else { text.replace("sensitive: [/customerId]", "") }).unwrap()
}

/// Lines for `record`, half of them in the older version. One in ten needs repairs, and one in fifty is refused.
fn traffic() -> Vec<String> {
    let line = |n: usize| {
        let (title, actions) =
            (format!("Order {n} has not arrived yet"), r#"["track the parcel","write to the customer"]"#);
        let text = match (n % 2, n % 100) {
            (0, _) => format!(
                r#"{{"title":"{title}","priority":"{}","actions":{actions}}}"#,
                ["low", "medium", "high"][n % 3]
            ),
            (_, 1 | 51) => {
                format!(r#"{{"title":"{title}","priority":7,"customerId":"C-7{n:05}","actions":{actions}}}"#)
            }
            _ => format!(
                r#"{{"title":"{title}","priority":{},"customerId":"C-7{n:05}","actions":{actions}}}"#,
                n % 3 + 1
            ),
        };
        let text = if n % 20 / 2 == 3 {
            format!("```json\n{}\n```", text.replacen('{', r#"{"note":"again","#, 1))
        } else {
            text
        };
        let version = n % 2 + 1;
        callpact::object! {
            "request_id" => n, "schema_version" => version, "prompt_version" => format!("support-v{version}"),
            "model" => "small", "code_version" => "3f9c2ab", "stop" => "stop", "text" => text,
        }
    };
    (0..BATCH).map(|n| line(n).to_string()).collect()
}

/// Ids that rise, as those made from a time do.
fn id(number: usize) -> String {
    format!("req_{number:020}")
}

/// Reads, judges and stores the next `count` lines each time that it is called.
fn recording(place: &Place, contract: &Contract) -> impl FnMut(usize) + use<> {
    let recorder =
        Ledger::open(&place.location).unwrap().recorder(contract, &RecordOptions::default()).unwrap();
    let (lines, mut done) = (traffic(), 0);
    move |count| {
        let call =
            |n: usize| Call { request_id: id(n), ..Call::from_line(lines[n % BATCH].as_bytes()).unwrap() };
        recorder
            .record_all((done..done + count).map(call), |receipt| assert!(receipt.unwrap().is_new))
            .unwrap();
        done += count;
    }
}

/// The rows that recording makes of the traffic, without their numbers and ids.
struct Rows {
    columns: Vec<String>,
    cells: Vec<Vec<Cell>>,
}

impl Rows {
    fn of(contract: &Contract) -> Self {
        let place = Place::sqlite();
        recording(&place, contract)(BATCH);
        let connection = rusqlite::Connection::open(&place.location).unwrap();
        let mut select = connection.prepare("SELECT * FROM callpact_calls").unwrap();
        let columns: Vec<_> = select.column_names().skip(2).map(String::from).collect();
        let cells = select.query_map([], |row| (0..columns.len()).map(|index| row.get(index + 2)).collect());
        Self { cells: cells.unwrap().map(Result::unwrap).collect(), columns }
    }

    /// One prepared statement, run for each row, with the ledger's durability.
    fn into_sqlite(self, place: &Place) -> Box<dyn FnMut(usize)> {
        let mut connection = rusqlite::Connection::open(&place.location).unwrap();
        connection.execute_batch("PRAGMA synchronous = FULL").unwrap();
        let marks = ", ?".repeat(self.columns.len());
        let sql =
            format!("INSERT INTO callpact_calls (request_id, {}) VALUES (?{marks})", self.columns.join(", "));
        Box::new(move |first| {
            let transaction = connection.transaction().unwrap();
            let mut insert = transaction.prepare_cached(&sql).unwrap();
            for (offset, row) in self.cells.iter().enumerate() {
                let id = Cell::Text(id(first + offset));
                insert.execute(rusqlite::params_from_iter([&id].into_iter().chain(row))).unwrap();
            }
            drop(insert);
            transaction.commit().unwrap();
        })
    }

    /// One prepared statement for each batch, with an array for each column, over TLS.
    fn into_postgres(self, place: &Place) -> Box<dyn FnMut(usize)> {
        let (runtime, client) = connect(&place.location);
        let (mut marks, mut arrays) = (String::from("$1::TEXT[]"), Vec::<Box<dyn ToSql + Sync>>::new());
        for (index, name) in self.columns.iter().enumerate() {
            let sql = format!("SELECT pg_typeof((SELECT {name} FROM callpact_calls LIMIT 0))");
            let (kind, cells) = (place.psql(&sql), self.cells.iter().map(|row| row[index].clone()));
            marks += &format!(", ${}::{kind}[]", index + 2);
            arrays.push(match kind.as_str() {
                "bigint" => Box::new(
                    cells
                        .map(|it| if let Cell::Integer(it) = it { Some(it) } else { None })
                        .collect::<Vec<_>>(),
                ),
                "bytea" => Box::new(
                    cells.map(|it| if let Cell::Blob(it) = it { Some(it) } else { None }).collect::<Vec<_>>(),
                ),
                _ => Box::new(
                    cells.map(|it| if let Cell::Text(it) = it { Some(it) } else { None }).collect::<Vec<_>>(),
                ),
            });
        }
        let sql = format!(
            "INSERT INTO callpact_calls (request_id, {}) SELECT * FROM unnest({marks})",
            self.columns.join(", ")
        );
        let insert = runtime.block_on(client.prepare(&sql)).unwrap();
        Box::new(move |first| {
            let ids: Vec<_> = (first..first + BATCH).map(id).collect();
            let all: Vec<_> =
                [&ids as &(dyn ToSql + Sync)].into_iter().chain(arrays.iter().map(|it| &**it)).collect();
            assert_eq!(runtime.block_on(client.execute(&insert, &all)).unwrap(), BATCH as u64);
        })
    }
}

// The library has the same provider, for the reason that it gives.
#[allow(deprecated)]
fn connect(url: &str) -> (tokio::runtime::Runtime, tokio_postgres::Client) {
    let (start, rest) =
        url.split_once("sslmode=verify-full&sslrootcert=").expect("the server of .ci/postgres");
    let (root, end) = rest.split_once('&').unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(root).unwrap()).unwrap();
    let tls = rustls::ClientConfig::builder().with_root_certificates(Arc::new(roots)).with_no_client_auth();
    let (url, tls) =
        (format!("{start}sslmode=require&{end}"), tokio_postgres_rustls::MakeRustlsConnect::new(tls));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (client, connection) = runtime.block_on(tokio_postgres::connect(&url, tls)).unwrap();
    runtime.spawn(connection);
    (runtime, client)
}

fn store(place: &Place) -> &'static str {
    if place.is_postgres() { "PostgreSQL" } else { "SQLite" }
}

fn race(place: &Place, sensitive: bool) {
    let contract = contract(sensitive);
    let twin = if place.is_postgres() { Place::postgres().unwrap() } else { Place::sqlite() };
    drop(Ledger::open(&twin.location).unwrap());
    let rows = Rows::of(&contract);
    let mut insert = if twin.is_postgres() { rows.into_postgres(&twin) } else { rows.into_sqlite(&twin) };
    let (mut record, mut batches) = (recording(place, &contract), (0..).step_by(BATCH));
    let title = format!(
        "{}, {RACED} calls, {}",
        store(place),
        if sensitive { "masked" } else { "nothing sensitive" }
    );
    let times = Race::default()
        .enter("record", || record(RACED))
        .enter("inserts", || batches.by_ref().take(RACED / BATCH).for_each(&mut insert))
        .run(&title);
    println!(
        "  record runs at {:.2} of the rate of plain inserts (target: 0.5)",
        times.ratio("inserts", "record")
    );
}

/// Runs in a process of its own, whose peak of memory is the replay's.
fn replay(location: &str) {
    let (started, ledger) = (Instant::now(), Ledger::open_existing(location).unwrap());
    let report = ledger.replay(&contract(true), &Filter::default()).unwrap();
    let (seconds, calls) = (started.elapsed().as_secs_f64(), report.total().calls());
    assert!(report.passed());
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim();
    println!(
        "  {calls} calls in {seconds:.2} s, {:.1} µs each, with a peak of {peak}",
        seconds * 1e6 / calls as f64
    );
}

fn replay_at_each_size(place: &Place) {
    println!("{}, replay of masked calls (target: linear, under 200 MiB)", store(place));
    let (mut record, mut stored) = (recording(place, &contract(true)), 0);
    for size in REPLAYED {
        record(size - std::mem::replace(&mut stored, size));
        assert!(
            Command::new(std::env::current_exe().unwrap())
                .env(CHILD, &place.location)
                .status()
                .unwrap()
                .success()
        );
    }
}

fn main() {
    if let Ok(location) = std::env::var(CHILD) {
        return replay(&location);
    }
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let wanted = |part: &str| only.as_deref().is_none_or(|only| only == part);
    for sensitive in [false, true].into_iter().filter(|_| wanted("record")) {
        on_both_stores(|place| race(place, sensitive));
    }
    if wanted("replay") {
        on_both_stores(replay_at_each_size);
    }
}
