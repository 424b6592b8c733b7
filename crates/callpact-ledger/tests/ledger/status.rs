//! The phases of a rollout.

use callpact_ledger::{Filter, Phase, ReplayOptions};
use callpact_testkit::on_both_stores;

use crate::support::*;

#[test]
fn status_says_what_stands_in_the_way_of_the_next_phase() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        let status = |edits: &[_], filter: &Filter| {
            ledger.status(&ticket(edits), filter, &ReplayOptions::default(), || {}).unwrap()
        };
        let (all, written) = (Filter::default(), ("write: 1", "write: 2"));
        assert_eq!(status(&[], &all).blockers, ["there is no call to try version 2 on"]);

        record_all(&recorder, [call("a", 1, HIGH), call("b", 1, "?")]);
        let ready = status(&[], &all);
        assert_eq!((ready.phase, ready.next_is_safe()), (Phase::ReadBoth, Some(true)));
        assert_eq!(
            [Some(1), Some(2)].map(|it| ready.traffic[&it]).map(|it| (it.calls, it.in_review)),
            [(2, 1), (0, 0)]
        );
        assert_eq!(status(&[("== 3 ?", "== 2 ?")], &all).blockers, ["replay finds a regression in 1 call"]);
        assert_eq!(status(&[written], &all).blockers[0], "no call in version 2 has been accepted yet");

        recorder.record(call("c", 2, URGENT)).unwrap();
        let writing = status(&[written], &all);
        assert_eq!((writing.phase, writing.blockers.len()), (Phase::WriteNew, 1));
        assert!(writing.blockers[0].starts_with("version 1 is needed to read 2 calls"));
        assert_eq!(status(&[written], &Filter { schema_version: Some(2), ..all }).next_is_safe(), Some(true));
        let back = writing.way_back.unwrap();
        assert_eq!((back.to, back.values, back.stuck), (1, 1, 0));
    });
}

#[test]
fn status_names_the_values_that_cannot_go_back() {
    on_both_stores(|place| {
        let contract = ticket(&[OPEN, ("<= 3\"", "<= 4\"")]);
        let (ledger, recorder) = open(place, &contract);
        let texts = [
            ("lossy", URGENT.into()),
            ("whole", URGENT.replace("C-88213", "unknown")),
            ("stuck", URGENT.replace(":3", ":4")),
        ];
        record_all(&recorder, texts.map(|(id, text)| call(id, 2, &text)));
        let status = ledger.status(&contract, &Filter::default(), &ReplayOptions::default(), || {}).unwrap();
        assert_eq!(status.blockers, ["1 call could not be rolled back"]);
        let back = status.way_back.unwrap();
        assert_eq!((back.values, back.lossy, back.stuck), (3, 1, 1));
        assert!(back.reasons[0].starts_with("stuck: step"), "{:?}", back.reasons);
    });
}

#[test]
fn a_release_with_no_way_back_or_with_calls_that_fit_two_versions_is_not_safe() {
    let blockers = |second: &str| {
        let text = format!(
            "{{contract: c, write: 1, versions: {{1: {{def: {{n: '/^[0-9]+[.][0-9][0-9]$/'}}}}, 2: {second}}}}}"
        );
        let (place, contract) = (callpact_testkit::Place::sqlite(), contract(&text));
        let (ledger, recorder) = open(&place, &contract);
        record_all(
            &recorder,
            [call("a", 1, r#"{"n":"7.90"}"#), callpact_ledger::Call::new("b", r#"{"n":"7.90"}"#)],
        );
        ledger
            .status(&contract, &Filter::default(), &ReplayOptions::default(), || {})
            .unwrap()
            .blockers
            .join("; ")
    };
    let cents = "{def: {n: number.integer >= 0}, migrate: [convert: {at: /n, to: integer, scale: 2}]}";
    assert!(blockers(cents).starts_with("there is no way back to version 1"), "{}", blockers(cents));
    let wider = "{def: {n: '/^[0-9]+[.][0-9][0-9]$/', 'note?': string}}";
    assert_eq!(blockers(wider), "1 call without `schema_version` went to review");
}
