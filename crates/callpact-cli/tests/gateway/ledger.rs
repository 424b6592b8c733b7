//! Recording calls.

use callpact_ledger::{Filter, Ledger};
use callpact_testkit::on_both_stores;

use crate::chat;
use crate::mock::{JSON, Mock};
use crate::process::{Gateway, callpact};

const HASH_KEY: (&str, &str) =
    ("CALLPACT_HASH_KEY", "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff");

#[test]
fn several_gateways_record_every_call_in_one_ledger_masked_and_with_no_key() {
    on_both_stores(|place| {
        // Each request is refused once, and is then accepted.
        let mock = Mock::start(|turn| {
            let is_retry = turn.request.text().contains("tool_call_id");
            let arguments = if is_retry { chat::VALID } else { chat::INVALID };
            turn.reply(200, &[JSON], chat::reply(&arguments.replace("Oslo", "PRIVATE")));
        });
        let options = ["--ledger", &place.location, "--sensitive", "/city"];
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    let gateway = Gateway::start_with(&mock.url(), &options, &[HASH_KEY]);
                    let mut client = gateway.connect();
                    for _ in 0..20 {
                        client.send(
                            "POST /v1/chat/completions?key=SECRET",
                            &["authorization: SECRET"],
                            chat::request(),
                        );
                        assert!(client.read().text().contains("PRIVATE"));
                    }
                    assert!(!gateway.stop().contains("PRIVATE"));
                });
            }
        });
        assert_eq!(Ledger::open(&place.location).unwrap().count(&Filter::default()).unwrap(), 120);
        let stored = String::from_utf8_lossy(&place.bytes()).into_owned();
        assert!(stored.contains("forecast") && !stored.contains("PRIVATE") && !stored.contains("SECRET"));
    });
}

#[test]
fn a_ledger_that_could_never_work_stops_the_gateway_at_its_start() {
    let (place, mock) = (callpact_testkit::Place::sqlite(), Mock::replying(&["{}".into()]));
    for (location, key, expected) in [
        ("postgress://user:SECRET@127.0.0.1/db", HASH_KEY.1, "a postgres:// URL"),
        (&place.location, "SECRET", HASH_KEY.0),
    ] {
        // The port is taken, so that a gateway which accepts the ledger ends too, with another error.
        let args = ["gateway", "--upstream", &mock.url(), "--listen", &mock.port.to_string()];
        let output = callpact(&args).args(["--ledger", location]).env(HASH_KEY.0, key).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{log}");
        assert!(log.contains(expected) && !log.contains("SECRET") && !log.contains("cannot listen"), "{log}");
    }
}

#[test]
fn no_request_waits_for_a_locked_ledger_and_no_call_is_lost() {
    let place = callpact_testkit::Place::sqlite();
    drop(Ledger::open(&place.location).unwrap());
    let gateway =
        Gateway::start(&Mock::replying(&[chat::reply(chat::VALID)]).url(), &["--ledger", &place.location]);
    let lock = rusqlite::Connection::open(&place.location).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    for _ in 0..10 {
        assert_eq!(gateway.chat(&chat::request()).status(), 200);
    }
    gateway.terminate();
    drop(lock);
    let (status, log) = gateway.wait();
    assert_eq!(status, Some(0), "{log}");
    assert_eq!(Ledger::open(&place.location).unwrap().count(&Filter::default()).unwrap(), 10, "{log}");
}
