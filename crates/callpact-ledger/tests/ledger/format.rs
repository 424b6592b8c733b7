//! What is and is not opened as a ledger.

use std::fs;

use callpact_ledger::{Claim, DEFAULT_LEASE, ErrorKind, FORMAT, Filter, Ledger, State};
use callpact_testkit::{Place, on_both_stores, repository};

use crate::support::*;

/// The file is never made anew: it stands for the ledgers that users have.
#[test]
fn a_ledger_of_format_1_opens() {
    let place = Place::sqlite();
    fs::copy(repository("crates/callpact-ledger/tests/ledger/format-1.db"), &place.location).unwrap();
    let contract = ticket(&[]);
    let (ledger, recorder) = open(&place, &contract);
    assert_eq!(ids(&ledger, &Filter::default()), ["r1", "r2", "r3", "r4", "r5", "r6", "r7"]);
    let repaired = ledger.get("r3").unwrap();
    assert_eq!(
        (repaired.time.to_string().as_str(), repaired.model.as_deref()),
        ("2026-03-02T09:02:00.000Z", Some("small"))
    );
    assert_eq!(repaired.repairs[0]["was"].as_str(), Some("since Monday"));
    assert_eq!(states(&ledger.get("r6").unwrap()), "received rejected manual_review migrated");
    assert_eq!(ledger.value_as("r6", &contract, 1).unwrap()["priority"].as_str(), Some("high"));
    assert_eq!(
        (ledger.get("r7").unwrap().state, ledger.get("r7").unwrap().text),
        (State::ManualReview, None)
    );
    assert_eq!(ledger.claim("r1", "mail", DEFAULT_LEASE).unwrap(), Claim::Done);
    assert!(!recorder.record(call("r5", 2, URGENT)).unwrap().is_new);
    assert!(recorder.record(call("r8", 2, URGENT)).unwrap().is_new);
    let report = ledger.replay(&contract, &Filter::default()).unwrap();
    assert_eq!((report.passed(), report.total().accepted), (true, 7));
}

#[test]
fn a_newer_format_is_refused_untouched() {
    on_both_stores(|place| {
        open(place, &ticket(&[])).1.record(call("a", 1, LOW)).unwrap();
        run_sql(place, &format!("UPDATE callpact_meta SET value = '{}' WHERE name = 'format'", FORMAT + 1));
        let snapshot = || {
            if place.is_postgres() { place.psql("TABLE callpact_meta").into_bytes() } else { place.bytes() }
        };
        let before = snapshot();
        let error = Ledger::open(&place.location).unwrap_err();
        assert!(
            error.kind() == ErrorKind::NewerFormat && error.to_string().contains("upgrade callpact"),
            "{error}"
        );
        assert!(snapshot() == before);
    });
}

#[test]
fn a_file_that_is_not_a_ledger_is_refused_untouched() {
    let database = Place::sqlite();
    run_sql(&database, "CREATE TABLE orders (id); INSERT INTO orders VALUES (1)");
    for content in [b"x".to_vec(), b"notes\n".to_vec(), LOW.repeat(500).into_bytes(), database.bytes()] {
        let place = Place::sqlite();
        fs::write(&place.location, &content).unwrap();
        let error = Ledger::open(&place.location).unwrap_err();
        assert!(
            error.kind() == ErrorKind::NotALedger && error.to_string().contains("not a callpact ledger"),
            "{error}"
        );
        assert!(place.bytes() == content);
    }
    assert_eq!(Ledger::open(std::env::temp_dir()).unwrap_err().kind(), ErrorKind::NotALedger);
}

#[test]
fn other_tables_of_the_same_name_are_refused_untouched() {
    on_both_stores(|place| {
        run_sql(place, "CREATE TABLE callpact_calls (id BIGINT)");
        assert_eq!(Ledger::open(&place.location).unwrap_err().kind(), ErrorKind::NotALedger);
        run_sql(place, "CREATE TABLE callpact_meta (id BIGINT)");
    });
}

#[test]
fn a_reader_makes_no_ledger() {
    on_both_stores(|place| {
        assert!(
            Ledger::open_existing(&place.location).unwrap_err().to_string().contains("there is no ledger")
        );
        assert!(place.bytes().is_empty());
    });
}

#[test]
fn a_damaged_record_is_an_error_that_names_it() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        recorder.record(call("a", 1, LOW)).unwrap();
        run_sql(place, "UPDATE callpact_calls SET history = '[['");
        assert_eq!(ledger.get("a").unwrap_err().to_string(), r#"the record of call "a" is damaged"#);
    });
}

#[cfg(unix)]
#[test]
fn a_new_ledger_is_private_and_ignored_by_git() {
    use std::os::unix::fs::PermissionsExt;
    let root = tempfile::tempdir().unwrap();
    let _open = Ledger::open(root.path().join(callpact_ledger::DEFAULT_LOCATION)).unwrap();
    let folder = root.path().join(".callpact");
    let mode = |name| fs::metadata(folder.join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!([".", "ledger.db", "ledger.db-wal", "ledger.db-shm"].map(mode), [0o700, 0o600, 0o600, 0o600]);
    assert_eq!(fs::read_to_string(folder.join(".gitignore")).unwrap(), "*\n");
}

#[test]
fn a_faulty_address_is_never_shown() {
    let own = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    for location in [
        "postgres://me:hunter2@127.0.0.1:port/db",
        "postgres://me:hun@ter2@HOST/db",
        "postgres://me:hun?ter2@HOST/db",
        "postgres://127.0.0.1:hunter2/db",
        "postgres://HOST/db?password=hun&ter2=1",
        "postgres://me:hunter2@HOST/db?sslmode=always",
        "postgres:/me:hunter2@HOST/db",
        "mysql://me:hunter2@HOST/db",
        "host=HOST password=hunter2",
    ] {
        let error = Ledger::open_existing(location.replace("HOST", &own)).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Invalid && !format!("{error:?}").contains("ter2"),
            "{location}: {error}"
        );
    }
}
