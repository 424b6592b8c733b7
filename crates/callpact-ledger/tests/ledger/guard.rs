//! Recording what a guard has judged.

use std::sync::{Arc, Mutex};

use callpact::guard::{Guard, HostCheck, Offer, Policy, Sent};
use callpact::reply::Toolset;
use callpact::wire::Target;
use callpact_ledger::{Call, Error, ErrorKind, Filter, Labels, Ledger, Record, RecordOptions, State};
use callpact_testkit::{Place, on_both_stores};

use crate::support::*;

fn guard(ledger: &Ledger, offer: Offer, policy: Policy) -> Guard {
    let recorder = ledger.guard_recorder(|error| panic!("{error}"));
    Guard::new([offer], policy).unwrap().with_recorder(Arc::new(recorder)).unwrap()
}

fn login() -> Offer {
    Offer::new(
        "log.in",
        callpact::def!({ "user": "string", "password?": "string", "tags?": { "[string]": "string" } })
            .unwrap(),
    )
}

fn hiding(path: &str) -> Policy {
    Policy { sensitive: vec![path.parse().unwrap()], ..Policy::default() }
}

fn stored(ledger: &Ledger, guard: &Guard, sent: Sent<'_>) -> Record {
    ledger.get(guard.judge(sent).labels().request_id.as_deref().unwrap()).unwrap()
}

#[test]
fn a_call_in_a_wire_form_is_stored_decoded_and_masked() {
    on_both_stores(|place| {
        let ledger = Ledger::open(&place.location).unwrap();
        let guard =
            guard(&ledger, login(), Policy { target: Some(Target::OpenAiStrict), ..hiding("/tags/pin") });
        let text = r#"{"user":"ann","password":null,"tags":[{"key":"pin","value":"hunter2"}]}"#;
        let record = stored(&ledger, &guard, Sent::text("log_in", text).by_model(Some("small")));
        assert_eq!(
            (record.name.as_str(), record.target.as_deref(), record.model.as_deref()),
            ("log.in", Some("openai-strict"), Some("small"))
        );
        assert_eq!(record.value, Some(json(r#"{"user":"ann","tags":{"pin":"[masked]"}}"#)));
        assert!(!holds(place, "hunter2"));
    });
}

#[test]
fn a_contracts_call_is_stored_as_its_own_recorder_stores_it() {
    let keyed = ticket(&[("write: 1", "write: 1\nversion_key: v")]);
    for contract in [ticket(&[]), keyed] {
        let (by_guard, directly) = (Ledger::open(":memory:").unwrap(), Ledger::open(":memory:").unwrap());
        let guard = guard(&by_guard, Offer::answer("support-ticket", contract.clone()), Policy::default());
        let recorder = directly.recorder(&contract, &RecordOptions::default()).unwrap();
        let breach = r#"{"title":"Down","priority":"high","actions":[]}"#;
        for (id, text) in
            [("a", HIGH), ("b", "{title: 'Typo', priority: 'LOW', actions: []}"), ("c", breach), ("d", "{")]
        {
            let record = stored(&by_guard, &guard, Sent::answer(text).with_request_id(Some(id)));
            recorder.record(Call { time: Some(record.time), ..call(id, 1, text) }).unwrap();
            let mut expected = directly.get(id).unwrap();
            expected.digest.clone_from(&record.digest);
            assert_eq!(record, expected);
        }
    }
}

#[test]
fn what_only_the_guard_knows_to_be_refused_goes_to_review() {
    let ledger = Ledger::open(":memory:").unwrap();
    let guard = guard(&ledger, Offer::new("file_ticket", ticket(&[])), Policy::default());
    let thrown = guard
        .conclude(guard.examine(Sent::text("file_ticket", LOW), None), HostCheck::Threw("KeyError".into()));
    let record = ledger.get(thrown.labels().request_id.as_deref().unwrap()).unwrap();
    assert_eq!((record.state, record.name.as_str()), (State::ManualReview, "support-ticket"));
    assert_eq!(record.labels, Labels::from([("tool".into(), "file_ticket".into())]));
    let odd_stop = "\0é".repeat(400);
    assert_eq!(
        stored(&ledger, &guard, Sent::text("file_ticket", LOW).stopped(Some(&odd_stop))).state,
        State::ManualReview
    );
}

#[test]
fn the_guards_sensitive_paths_hold_beside_a_contracts_own() {
    for edits in [&[][..], &[OPEN]] {
        let place = Place::sqlite();
        let ledger = Ledger::open(&place.location).unwrap();
        let guard = guard(&ledger, Offer::new("file_ticket", ticket(edits)), hiding("/title"));
        assert_eq!(stored(&ledger, &guard, Sent::text("file_ticket", HIGH)).state, State::Migrated);
        let refused = stored(&ledger, &guard, Sent::text("file_ticket", &HIGH.replace("high", "dire")));
        let correction = callpact_ledger::Correction { text: HIGH.into(), ..Default::default() };
        let fixed = ledger.fix(&refused.request_id, &correction, Some(&ticket(edits))).unwrap();
        assert_eq!(fixed.correction.unwrap().value, json(&HIGH.replace("Cannot log in", "[masked]")));
        assert!(holds(&place, "reset") && !holds(&place, "Cannot log in"));
    }
}

#[test]
fn a_call_of_an_unknown_tool_is_stored_and_masked_whole_if_anything_is_sensitive() {
    for (policy, is_kept) in [(Policy::default(), true), (hiding("/password"), false)] {
        let place = Place::sqlite();
        let ledger = Ledger::open(&place.location).unwrap();
        let record =
            stored(&ledger, &guard(&ledger, login(), policy), Sent::text("sign_in", r#"{"pw":"hunter2"}"#));
        assert_eq!((record.name.as_str(), record.state), ("(unknown tool)", State::ManualReview));
        assert_eq!(holds(&place, "hunter2"), is_kept);
    }
}

#[test]
fn every_call_is_recorded_with_the_recorders_labels() {
    let ledger = Ledger::open(":memory:").unwrap();
    let labels = |name: &str| Labels::from([(name.to_owned(), "eu".to_owned())]);
    let recorder = |name| ledger.guard_recorder(|error| panic!("{error}")).with_labels(labels(name));
    assert!(recorder("no spaces").is_err());
    let guard = Guard::new([login()], Policy::default()).unwrap();
    let tools = Toolset::from(guard.with_recorder(Arc::new(recorder("region").unwrap())).unwrap());
    // From its third call on, a schema is compiled and a clean call could skip the guard's stages.
    for name in ["log.in", "log.in", "log.in", "log.in", "unknown"] {
        assert_eq!(tools.parse(name, r#"{"user":"ann"}"#, &Default::default()).is_ok(), name == "log.in");
    }
    assert_eq!(ledger.count(&Filter { labels: labels("region"), ..Filter::default() }).unwrap(), 5);
}

#[test]
fn a_replay_with_a_recording_guard_records_and_reports_nothing() {
    let (ledger, all) = (Ledger::open(":memory:").unwrap(), Filter::default());
    let recording = guard(&ledger, login(), Policy::default());
    assert!(recording.judge(Sent::text("log.in", "{user: 'ann'}")).is_ok());
    let hooked = recording.on_event(|_| panic!("a replayed call is no event"));
    let replay = callpact_ledger::ToolReplay::new(hooked, &Default::default());
    assert_eq!(ledger.replay_tools(&replay, &all, || {}).unwrap().total().accepted, 1);
    assert_eq!(ledger.count(&all).unwrap(), 1);
}

#[test]
fn a_failure_to_store_is_reported_and_changes_no_verdict() {
    let (ledger, failures) = (Ledger::open(":memory:").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let heard = failures.clone();
    let recorder = ledger.guard_recorder(move |error: &Error| heard.lock().unwrap().push(error.kind()));
    let guard = Guard::new([login()], Policy::default()).unwrap().with_recorder(Arc::new(recorder)).unwrap();
    let judge = || guard.judge(Sent::text("log.in", r#"{"user":"ann"}"#)).is_ok();
    assert!(judge() && judge());
    assert_eq!(ledger.count(&Filter::default()).unwrap(), 2);
    ledger.close();
    assert!(judge());
    assert_eq!(*failures.lock().unwrap(), [ErrorKind::Closed]);
}

#[test]
fn a_request_is_not_kept_under_a_guards_sensitive_paths() {
    let place = Place::sqlite();
    let recorder = Ledger::open(&place.location).unwrap().guard_recorder(|error| panic!("{error}"));
    let guard = Guard::new([Offer::new("file_ticket", ticket(&[OPEN]))], hiding("/title")).unwrap();
    let judged = guard.judge(Sent::text("file_ticket", HIGH));
    let mut call = Call::from_judged(&judged).unwrap();
    call.request = Some("Cannot log in".into());
    recorder.store(&judged, call).unwrap();
    assert!(holds(&place, "reset") && !holds(&place, "Cannot log in"));
}

#[test]
fn calls_that_are_moved_bring_their_sensitive_paths() {
    on_both_stores(|place| {
        let (ledger, spill) = (Ledger::open(&place.location).unwrap(), Ledger::open(":memory:").unwrap());
        stored(&ledger, &guard(&ledger, login(), hiding("/user")), Sent::text("log.in", "{}"));
        let refused =
            stored(&spill, &guard(&spill, login(), hiding("/password")), Sent::text("log.in", "{}"));
        assert_eq!(spill.move_calls_to(&ledger).unwrap(), 1);
        let text = r#"{"user":"ann","password":"hunter2"}"#.into();
        let correction = callpact_ledger::Correction { text, ..Default::default() };
        let fixed = ledger.fix(&refused.request_id, &correction, None).unwrap();
        assert_eq!(fixed.correction.unwrap().value, json(r#"{"user":"[masked]","password":"[masked]"}"#));
    });
}
