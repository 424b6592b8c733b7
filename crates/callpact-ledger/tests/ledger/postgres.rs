//! What only a server can do: TLS, passwords, and losing the connection.

use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use callpact_ledger::{ErrorKind, Filter, Ledger, RecordOptions};
use callpact_testkit::Place;

use crate::support::*;

/// The text between two marks in the place's URL.
fn between<'a>(place: &'a Place, start: &str, end: char) -> &'a str {
    place.location.split_once(start).unwrap().1.split(end).next().unwrap()
}

#[callpact_testkit::needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn tls_checks_what_the_url_asks_for() {
    let place = Place::postgres().unwrap();
    let ledger = Ledger::open(&place.location).unwrap();
    let sql = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = current_schema()";
    assert_eq!(place.psql(sql), "t");
    let password = between(&place, "callpact:", '@');
    assert!(!format!("{ledger} {ledger:?}").contains(password));

    let tls = format!(
        "sslmode={}&sslrootcert={}",
        between(&place, "sslmode=", '&'),
        between(&place, "sslrootcert=", '&')
    );
    let (other_root, other_name) = (("root.crt", "other.crt"), ("@127.0.0.1", "@localhost"));
    for (edits, fault) in [
        (&[other_root][..], Some("UnknownIssuer")),
        (&[other_root, ("verify-full", "require")], Some("UnknownIssuer")),
        (&[other_root, ("sslmode=verify-full&", "")], Some("UnknownIssuer")),
        (&[other_name], Some("not valid for name")),
        (&[other_name, ("verify-full", "verify-ca")], None),
        (&[("root.crt", "server.crt")], None),
        (&[(&tls, "sslmode=require")], None),
        (&[(&tls, "")], None),
        (&[(&tls, "sslmode=disable")], Some("no encryption")),
        (&[("root.crt", "absent.crt")], Some("sslrootcert")),
        (&[("@127", "0@127")], Some("password authentication failed")),
    ] {
        let url = edits.iter().fold(place.location.clone(), |url, (old, new)| url.replace(old, new));
        match (Ledger::open(&url).map_err(|error| error.to_string()), fault) {
            (Ok(_), None) => {}
            (Err(error), Some(fault)) if error.contains(fault) && !error.contains(password) => {}
            (outcome, _) => panic!("{edits:?}: {outcome:?}"),
        }
    }
}

#[callpact_testkit::needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn a_connection_cut_in_mid_batch_loses_nothing_and_is_made_again() {
    let place = Place::postgres().unwrap();
    let (server, relay) = (between(&place, "@", '/').to_owned(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = place.location.replace(&server, &relay.local_addr().unwrap().to_string());
    thread::spawn(move || {
        // The first connection ends inside the second batch.
        for (client, allowance) in relay.incoming().zip([600_000, u64::MAX]) {
            let (client, server) = (client.unwrap(), TcpStream::connect(&server).unwrap());
            let (mut to_client, mut from_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from_server, &mut to_client));
            _ = io::copy(&mut (&client).take(allowance), &mut &server);
            _ = (client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Both));
        }
    });
    let ledger = Ledger::open(url).unwrap();
    let recorder = ledger.recorder(&ticket(&[OPEN]), &RecordOptions::default()).unwrap();
    let calls = || (0..2000).map(|n| call(&n.to_string(), 2, URGENT));
    let mut acknowledged = Vec::new();
    let error =
        recorder.record_all(calls(), |receipt| acknowledged.push(receipt.unwrap().request_id)).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Connection && error.to_string().starts_with("lost the connection"),
        "{error}"
    );
    assert_eq!((acknowledged.len(), ids(&ledger, &Filter::default())), (1000, acknowledged));

    let mut added = 0;
    recorder.record_all(calls(), |receipt| added += u32::from(receipt.unwrap().is_new)).unwrap();
    assert_eq!((added, ledger.count(&Filter::default()).unwrap()), (1000, 2000));
}

#[test]
fn a_server_that_never_answers_is_given_up() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let error =
        Ledger::open(format!("postgres://me:hunter2@{}/db?connect_timeout=1", silent.local_addr().unwrap()))
            .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connection);
    assert!(
        error.to_string().contains("did not answer in time") && !error.to_string().contains("hunter2"),
        "{error}"
    );
}

/// The server is shared, so that a trigger raises the error of a full disk in its stead.
#[callpact_testkit::needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn a_full_disk_is_a_clear_error_and_harms_nothing() {
    let place = Place::postgres().unwrap();
    let (ledger, recorder) = open(&place, &ticket(&[]));
    recorder.record(call("a", 1, LOW)).unwrap();
    place.psql(
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'; \
         CREATE TRIGGER no_room AFTER INSERT ON callpact_calls FOR EACH ROW WHEN (NEW.request_id = 'c') EXECUTE FUNCTION no_room()",
    );
    let calls = || [call("b", 1, LOW), call("c", 1, LOW)];
    let error = recorder.record_all(calls(), |receipt| panic!("acknowledged {receipt:?}")).unwrap_err();
    assert!(error.kind() == ErrorKind::Full && error.to_string().ends_with("the disk is full"), "{error}");
    assert_eq!(ids(&ledger, &Filter::default()), ["a"]);
    place.psql("DROP TRIGGER no_room ON callpact_calls");
    record_all(&recorder, calls());
}

#[callpact_testkit::needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn it_can_be_called_from_async_code() {
    let place = Place::postgres().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let record = || open(&place, &ticket(&[])).1.record(call("a", 1, LOW)).unwrap().is_new;
    assert!(runtime.block_on(async { record() }));
}

#[callpact_testkit::needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn an_option_of_the_url_works_or_is_named() {
    let place = Place::postgres().unwrap();
    for (options, fault) in [
        ("target_session_attrs=primary", None),
        ("target_session_attrs=read-write", None),
        ("target_session_attrs=prefer-standby", None),
        ("gssencmode=disable&client_encoding=UTF8&keepalives_count=2&channel_binding=require", None),
        ("target_session_attrs=standby", Some("not of the kind that target_session_attrs asks for")),
        ("target_session_attrs=leader", Some("target_session_attrs must be")),
        ("pgbouncer=true", Some(r#"the option "pgbouncer" is not supported"#)),
        ("channel_binding=always", Some("channel_binding has a value")),
    ] {
        match (Ledger::open(format!("{}&{options}", place.location)), fault) {
            (Ok(_), None) => {}
            (Err(error), Some(fault)) if error.to_string().contains(fault) => {}
            (outcome, _) => panic!("{options}: {outcome:?}"),
        }
    }
}

#[callpact_testkit::needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn the_second_host_is_tried_when_the_first_is_silent() {
    let (place, silent) = (Place::postgres().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = place.location.replace('@', &format!("@{},", silent.local_addr().unwrap()));
    Ledger::open(format!("{url}&connect_timeout=3")).unwrap();
}

/// PgBouncer's certificate is of version 1.
#[callpact_testkit::needs(CALLPACT_TEST_PGBOUNCER)]
#[test]
fn a_certificate_of_version_1_serves_unless_its_issuer_or_name_must_be_checked() {
    let (place, direct) = (Place::pooled().unwrap(), Place::postgres().unwrap());
    let root = between(&direct, "sslrootcert=", '&');
    let open = |tls: &str| Ledger::open(place.location.replace("sslmode=require", tls));
    open("sslmode=prefer").unwrap();
    open(&format!("sslmode=verify-ca&sslrootcert={}", root.replace("root.crt", "pooler.crt"))).unwrap();
    let error = open(&format!("sslmode=verify-full&sslrootcert={root}")).unwrap_err();
    assert!(error.to_string().contains("X.509 version 1"), "{error}");
}
