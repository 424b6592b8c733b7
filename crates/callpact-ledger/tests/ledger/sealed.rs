//! Sealed originals, and corrections that are run with their real values.

#![cfg(feature = "seal")]

use callpact::Value;
use callpact_contract::contract::Contract;
use callpact_ledger::{
    Call, Correction, DEFAULT_LEASE, Edit, ErrorKind, Filter, KeyPair, Ledger, Plan, RecordOptions, Requests,
    Resolution, Scope, Selection, Settlement, State,
};
use callpact_testkit::{Place, on_both_stores};

use crate::support::*;

const MAIL: &str = "contract: mail
sensitive: [/to, /cc/*/to]
versions: {1: {def: {to: string.email, copies: 'number.integer <= 3', 'cc?': [{to: string, n: number}, '[]']}}}
decisions: {staff: self.to.endsWith('@example.com')}";
const GOOD: &str = r#"{"to":"zq7@example.com","copies":1}"#;
const BAD: &str = r#"Sure: {"to":"zq7@example.com","copies":5}"#;

fn fix(ledger: &Ledger, id: &str, text: &str) -> callpact_ledger::Result<callpact_ledger::Record> {
    ledger.fix(id, &Correction { text: text.into(), ..Correction::default() }, Some(&contract(MAIL)))
}

/// The value that recording a call gives to run.
fn deliver(ledger: &Ledger, contract: &Contract, id: &str, text: &str) -> Option<Value> {
    let recorder = ledger.recorder(contract, &RecordOptions::default()).unwrap();
    recorder.record(Call::new(id, text)).unwrap().accepted().map(|it| it.value.clone())
}

#[test]
fn only_the_holder_of_the_private_key_reviews_corrects_and_replays_the_real_value() {
    on_both_stores(|place| {
        let (keys, mail, all) = (KeyPair::generate(), contract(MAIL), Filter::default());
        let open = || Ledger::open(&place.location).unwrap();
        let writer = open().with_public_key(&keys.public).unwrap();
        let reviewer = open().with_private_key(&format!("# made today\n{}\n", keys.private)).unwrap();
        for (id, text) in [("good", GOOD), ("bad", BAD), ("moved", BAD), ("cut", &GOOD[..15])] {
            deliver(&writer, &mail, id, text);
            assert!(!format!("{:?}", writer.get(id).unwrap().to_json()).contains("zq7"));
            assert_eq!(reviewer.get(id).unwrap().text.as_deref(), Some(text));
        }
        let stranger = open().with_private_key(&KeyPair::generate().private).unwrap();
        assert_eq!(stranger.get("good").unwrap_err().to_string(), r#"call "good" is sealed to another key"#);

        let other = r#"{"to":"zq7-b@example.com","copies":3}"#;
        assert!(fix(&open(), "moved", other).unwrap_err().to_string().ends_with("give the public key"));
        fix(&writer, "moved", other).unwrap();
        fix(&reviewer, "bad", r#"{"to":"[masked]","copies":1}"#).unwrap();
        assert_eq!(reviewer.value_as("bad", &mail, 1).unwrap(), json(GOOD));
        assert_eq!(reviewer.get("bad").unwrap().decisions.get("staff"), Some(&true.into()));
        assert_eq!(deliver(&writer, &mail, "bad", BAD), Some(json(GOOD)));
        assert_eq!(deliver(&writer, &mail, "moved", BAD), None);
        assert_eq!(deliver(&reviewer, &mail, "moved", BAD), Some(json(other)));

        let replay =
            |ledger: &Ledger, old, new| ledger.replay(&contract(&MAIL.replace(old, new)), &all).unwrap();
        assert!(!replay(&writer, "'@example.com'", "'.com'").passed());
        assert!(replay(&reviewer, "'@example.com'", "'.com'").passed());
        for (old, new) in [("'@example.com'", "'.org'"), ("string.email", "'/^a/'")] {
            let report = replay(&reviewer, old, new);
            assert_eq!(report.regressions, 3);
            assert!(!report.to_json().to_string().contains("zq7"), "{}", report.to_json());
        }
        let fixtures: Vec<_> = reviewer.fixtures(&mail, &all, Requests::Omit).unwrap().collect();
        assert!(!format!("{fixtures:?}").contains("zq7") && !holds(place, "zq7"));
    });
}

#[test]
fn a_report_shows_no_sealed_value_when_the_contract_has_lost_its_sensitive_path() {
    let ledger = Ledger::open(":memory:").unwrap().with_private_key(&KeyPair::generate().private).unwrap();
    deliver(&ledger, &contract(MAIL), "good", GOOD);
    for sensitive in ["[]", "[/cc/*/to]"] {
        for changed in ["'/^a/'", "string.upper"] {
            let next = MAIL.replace("[/to, /cc/*/to]", sensitive).replace("string.email", changed);
            let report = ledger.replay(&contract(&next), &Filter::default()).unwrap();
            assert_eq!(report.regressions, 1);
            assert!(!report.to_json().to_string().to_lowercase().contains("zq7"), "{}", report.to_json());
        }
    }
}

#[test]
fn a_report_shows_no_sealed_value_that_is_not_under_a_mask_of_the_text() {
    let mail = |sensitive: &str, to: &str, extra: &str, decision: &str| {
        contract(&format!(
            "contract: mail
sensitive: [/pin, {sensitive}]
versions: {{1: {{def: {{'pin?': string, 'to?': {to}, n: 'number <= 3', {extra}}}}}}}
decisions: {{who: '{decision}'}}"
        ))
    };
    let (old, fixed) = (mail("/to", "string", "", "self.n"), r#"{"to":"zq7","n":1}"#);
    let (echoing, by_key) = (mail("/to", "string", "", "self.to"), "'[string]': 'number >= 1'");
    for (old, text, correction, next) in [
        (&old, r#"{"n":5}"#, Some(fixed), mail("", "'/^a/'", "", "self.n")),
        (&echoing, fixed, None, old.clone()),
        (&old, r#"{"n":1,"zq7@example.com":2}"#, None, mail("/to", "string", by_key, "self.n")),
    ] {
        let ledger =
            Ledger::open(":memory:").unwrap().with_private_key(&KeyPair::generate().private).unwrap();
        deliver(&ledger, old, "one", text);
        if let Some(text) = correction {
            ledger.fix("one", &Correction { text: text.into(), ..Correction::default() }, Some(old)).unwrap();
        }
        let report = ledger.replay(&next, &Filter::default()).unwrap();
        assert!(!report.changes.is_empty(), "{text}");
        assert!(!report.to_json().to_string().to_lowercase().contains("zq7"), "{}", report.to_json());
    }
}

#[test]
fn a_report_shows_the_plain_values_of_a_sealed_call() {
    let ledger = Ledger::open(":memory:").unwrap().with_private_key(&KeyPair::generate().private).unwrap();
    deliver(&ledger, &contract(MAIL), "good", r#"Sure: {To: "zq7@example.com", copies: "2", note: 1}"#);
    let report = ledger.replay(&contract(&MAIL.replace("<= 3", "<= 1")), &Filter::default()).unwrap();
    assert!(report.to_json().to_string().contains("was 2"), "{}", report.to_json());
}

#[test]
fn with_the_private_key_a_plan_may_change_a_sensitive_value() {
    let (mail, other) = (contract(MAIL), GOOD.replace("zq7", "bob"));
    let ledger = Ledger::open(":memory:").unwrap().with_private_key(&KeyPair::generate().private).unwrap();
    let ledger = ledger.with_contracts([mail.clone()]);
    let set = Edit::Set { at: "/to".parse().unwrap(), value: "bob@example.com".into() };
    for (id, text, resolution) in [
        ("cut", &GOOD[..15], Resolution::Replace { text: other.clone(), version: None }),
        (
            "edited",
            r#"{"to":"zq7 at home","copies":1}"#,
            Resolution::Edit { edits: vec![set], version: None },
        ),
    ] {
        deliver(&ledger, &mail, id, text);
        let scope = Scope::Call { request_id: id.into(), revision: None };
        ledger.apply(&Plan { scope, resolution }, None, &Default::default()).unwrap();
        assert_eq!(deliver(&ledger, &mail, id, text), Some(json(&other)));
    }
}

#[test]
fn no_real_value_of_a_correction_is_hashed_where_that_can_be_avoided() {
    let (place, mail) = (Place::sqlite(), contract(MAIL));
    let writer = Ledger::open(&place.location).unwrap();
    let reviewer = writer.clone().with_private_key(&KeyPair::generate().private).unwrap();
    let (kept, other) = (r#"{"to":"[masked]","copies":1}"#, GOOD.replace("zq7", "bob"));
    for (id, name, correction, expected) in [
        ("kept", "zq7", kept, Some(GOOD)),
        ("typed", "bob", other.as_str(), Some(other.as_str())),
        ("changed", "zq7", other.as_str(), None),
    ] {
        let text = BAD.replace("zq7", name);
        deliver(&reviewer, &mail, id, &text);
        fix(&reviewer, id, correction).unwrap();
        assert_eq!(deliver(&writer, &mail, id, &text), expected.map(json), "{id}");
    }
    // Nor does it without the key, where the model's value cannot be the reviewer's.
    deliver(&writer, &mail, "faulty", &GOOD.replace('@', " "));
    fix(&writer, "faulty", GOOD).unwrap();
    let sql = "SELECT COUNT(DISTINCT json_extract(correction_check, '$.digest')) FROM callpact_calls";
    let file = rusqlite::Connection::open(&place.location).unwrap();
    assert_eq!(file.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap(), 1);
}

#[test]
fn a_text_that_is_not_known_to_be_the_calls_own_never_fills_its_correction() {
    let (place, mail) = (Place::sqlite(), contract(MAIL));
    let ledger = Ledger::open(&place.location).unwrap();
    deliver(&ledger, &mail, "r", BAD);
    fix(&ledger, "r", r#"{"to":"[masked]","copies":1}"#).unwrap();
    assert_eq!(deliver(&ledger, &mail, "r", BAD), Some(json(GOOD)));
    let sql = "UPDATE callpact_calls SET digest = 'another' || substr(digest, instr(digest, ':'))";
    rusqlite::Connection::open(&place.location).unwrap().execute(sql, []).unwrap();
    assert_eq!(deliver(&ledger, &mail, "r", &BAD.replace("zq7", "bob")), None);
}

#[test]
fn a_key_that_cannot_be_read_is_refused_and_not_shown() {
    let (ledger, keys) = (Ledger::open(":memory:").unwrap(), KeyPair::generate());
    let error = ledger.clone().with_public_key(&keys.private).unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && !error.to_string().contains("SECRET"));
    assert!(ledger.clone().with_private_key(&keys.public).is_err() && ledger.with_public_key("").is_err());
}

#[test]
fn redelivery_gives_the_correction_with_its_real_values_or_nothing() {
    let (place, mail) = (Place::sqlite(), contract(MAIL));
    let ledger = Ledger::open(&place.location).unwrap();
    let listed = r#"{"to":"zq7@example.com","copies":5,"cc":[{"to":"zq7-a","n":1},{"to":"zq7-b","n":2}]}"#;
    let shorter = r#"{"to":"[masked]","copies":1,"cc":[{"to":"[masked]","n":2}]}"#;
    for (id, text, correction, expected) in [
        ("given", BAD, GOOD, Some(GOOD)),
        ("kept", BAD, r#"{"to":"[masked]","copies":1}"#, Some(GOOD)),
        ("changed", BAD, r#"{"to":"bob@example.com","copies":1}"#, None),
        ("shifted", listed, shorter, None),
    ] {
        assert_eq!(deliver(&ledger, &mail, id, text), None);
        fix(&ledger, id, correction).unwrap();
        assert_eq!(deliver(&ledger, &mail, id, text), expected.map(json), "{id}");
        assert_eq!(ledger.get(id).unwrap().state == State::ManualReview, expected.is_none(), "{id}");
    }
    assert_eq!(ledger.get("kept").unwrap().value_as(&mail, 1).unwrap()["to"], "[masked]".into());
    assert_eq!(ledger.value_as("kept", &mail, 1).unwrap_err().kind(), ErrorKind::Refused);
    assert!(!holds(&place, "zq7"));
}

#[test]
fn a_correction_that_cannot_be_restored_returns_to_review_unless_it_was_acted_on() {
    on_both_stores(|place| {
        let (ledger, mail) = (Ledger::open(&place.location).unwrap(), contract(MAIL));
        let recorder = ledger.recorder(&mail, &RecordOptions::default()).unwrap();
        let state = |id: &str| recorder.record(Call::new(id, BAD)).unwrap().state;
        for id in ["idle", "claimed", "settled"] {
            state(id);
            fix(&ledger, id, &GOOD.replace("zq7", "bob")).unwrap();
        }
        for id in ["claimed", "settled"] {
            ledger.claim(id, "send", DEFAULT_LEASE).unwrap();
        }
        ledger.abandon("settled", "send", "lost").unwrap();
        let scope = Scope::Call { request_id: "settled".into(), revision: None };
        let resolution = Resolution::Settle { action: None, found: Settlement::DidNotRun };
        ledger.apply(&Plan { scope, resolution }, None, &Default::default()).unwrap();

        let states = ["idle", "claimed", "settled"].map(state);
        assert_eq!(states, [State::ManualReview, State::Migrated, State::Migrated]);
        assert_eq!(ledger.queue(&Selection::default(), 9).unwrap().calls, 1);
        assert!(ledger.get("idle").unwrap().to_json().to_string().contains("could not restore"));
        fix(&ledger, "idle", r#"{"to":"[masked]","copies":1}"#).unwrap();
        assert_eq!(deliver(&ledger, &mail, "idle", BAD), Some(json(GOOD)));
    });
}

#[test]
fn a_mask_that_a_reviewer_keeps_from_a_call_stored_in_the_clear_is_its_real_value() {
    let ledger = Ledger::open(":memory:").unwrap();
    deliver(&ledger, &contract(&MAIL.replace("sensitive", "#")), "a", BAD);
    fix(&ledger, "a", r#"{"to":"[masked]","copies":1}"#).unwrap();
    assert_eq!(deliver(&ledger, &contract(MAIL), "a", BAD), Some(json(GOOD)));
    assert!(ledger.replay(&contract(MAIL), &Filter::default()).unwrap().passed());
}

#[test]
fn a_tool_with_checks_of_its_own_is_corrected_only_with_their_verdict() {
    let (ledger, schema) =
        (Ledger::open(":memory:").unwrap(), callpact::def!({ "n": "number < 3" }).unwrap());
    let tool = ledger.tool_recorder("t", &schema, &[], &RecordOptions::default()).unwrap().with_own_checks();
    tool.record(Call::new("a", r#"{"n":9}"#)).unwrap();
    let correction = Correction { text: r#"{"n":2}"#.into(), ..Correction::default() };
    assert_eq!(ledger.fix("a", &correction, None).unwrap_err().kind(), ErrorKind::Refused);
    assert!(ledger.fix_tool("a", &correction, schema.validate("0").map(drop)).is_err());
    ledger.fix_tool("a", &correction, Ok(())).unwrap();
    assert_eq!(
        tool.record(Call::new("a", r#"{"n":9}"#)).unwrap().correction,
        Some(Box::new(Ok(json(r#"{"n":2}"#))))
    );
}
