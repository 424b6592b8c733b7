//! Correcting and dismissing refused calls.

use callpact::Schema;
use callpact_ledger::{Call, Claim, Correction, DEFAULT_LEASE, ErrorKind, Filter, RecordOptions, State};
use callpact_testkit::on_both_stores;

use crate::support::*;

fn correction(text: &str) -> Correction {
    Correction { text: text.into(), ..Correction::default() }
}

#[test]
fn a_correction_is_validated_and_the_original_is_kept() {
    on_both_stores(|place| {
        let contract = ticket(&[OPEN]);
        let (ledger, recorder) = open(place, &contract);
        recorder.record(call("a", 1, &HIGH.replace("high", "asap"))).unwrap();
        let original = ledger.get("a").unwrap();
        let fix = |text: &str| ledger.fix("a", &correction(text), Some(&contract));
        for (text, fault) in [
            (HIGH.replace("high", "soon"), "priority must be"),
            (HIGH.replace(r#""reset""#, ""), "size(self.actions) > 0"),
            (HIGH.replacen('{', r#"{"extra":1,"#, 1), "extra"),
        ] {
            let error = fix(&text).unwrap_err();
            assert!(error.kind() == ErrorKind::Refused && error.to_string().contains(fault), "{error}");
        }
        let other = ticket(&[("support-ticket", "other")]);
        assert_eq!(ledger.fix("a", &correction(HIGH), Some(&other)).unwrap_err().kind(), ErrorKind::Invalid);
        assert_eq!(ledger.get("a").unwrap(), original);

        let fixed = fix(HIGH).unwrap();
        assert_eq!(ledger.get("a").unwrap(), fixed);
        assert_eq!((&fixed.text, &fixed.errors), (&original.text, &original.errors));
        assert_eq!(states(&fixed), "received rejected manual_review migrated");
        assert_eq!(fixed.decisions.get("queue"), Some(&"urgent".into()));
        assert_eq!(fixed.value_as(&contract, 2).unwrap()["priority"], json("3"));
        assert_eq!(ledger.review(&Filter::default()).unwrap().count(), 0);
        assert_eq!(ledger.claim("a", "mail", DEFAULT_LEASE).unwrap(), Claim::Won);
        assert_eq!(fix(LOW).unwrap_err().kind(), ErrorKind::State);
        assert_eq!(ledger.dismiss("a", "late").unwrap_err().kind(), ErrorKind::State);
    });
}

#[test]
fn a_mask_may_stay_in_a_correction_only_where_nothing_rests_on_it() {
    on_both_stores(|place| {
        let contract = ticket(&[("customerId: string", "customerId: '/^(C-\\d+|unknown)$/'")]);
        let (ledger, recorder) = open(place, &contract);
        let calls = [("priority", URGENT.replace(":3", ":5")), ("customer", URGENT.replace("C-", "X-"))];
        record_all(&recorder, calls.map(|(id, text)| call(id, 2, &text)));
        let masked = URGENT.replace("C-88213", "[masked]");
        let fix = |id, text: &str| ledger.fix(id, &correction(text), Some(&contract));
        assert_eq!(fix("priority", &masked).unwrap().accepted(), Some((&json(&masked), Some(2))));
        assert!(fix("customer", &masked).unwrap_err().to_string().contains("give the real value"));
        assert_eq!(fix("customer", URGENT).unwrap().accepted(), Some((&json(&masked), Some(2))));
        assert_eq!(ledger.get("customer").unwrap().value_as(&contract, 2).unwrap(), json(&masked));
    });
}

#[test]
fn a_call_with_no_version_gets_one_from_its_reviewer() {
    on_both_stores(|place| {
        let contract = ticket(&[]);
        let (ledger, recorder) = open(place, &contract);
        // Only the version that is not written takes it.
        recorder.record(Call::new("a", URGENT)).unwrap();
        assert_eq!(ledger.value_as("a", &contract, 1).unwrap_err().kind(), ErrorKind::State);
        assert_eq!(
            ledger.fix("a", &correction(URGENT), Some(&contract)).unwrap_err().kind(),
            ErrorKind::Refused
        );
        ledger.fix("a", &Correction { version: Some(1), ..correction(LOW) }, Some(&contract)).unwrap();
        assert_eq!(ledger.value_as("a", &contract, 1).unwrap(), json(LOW));
        assert!(ledger.replay(&contract, &Filter::default()).unwrap().passed());
    });
}

#[test]
fn a_plain_tools_call_is_corrected_against_the_schema_that_it_was_recorded_with() {
    on_both_stores(|place| {
        let (ledger, _) = open(place, &ticket(&[]));
        let schema = Schema::define(&json(r#"{"n":"number > 0","token":"string"}"#)).unwrap();
        let tool = ledger
            .tool_recorder("pay", &schema, &["/token".parse().unwrap()], &RecordOptions::default())
            .unwrap();
        tool.record(Call::new("a", r#"{"n":0,"token":"tok-secret"}"#)).unwrap();
        let fix = |text| ledger.fix("a", &correction(text), None);
        assert_eq!(
            fix(r#"{"n":-1,"token":"tok-secret"}"#).unwrap_err().faults()[0]["path"],
            json(r#"["n"]"#)
        );
        let fixed = fix(r#"{"n":1,"token":"tok-secret"}"#).unwrap();
        assert_eq!(
            (fixed.state, fixed.accepted()),
            (State::Migrated, Some((&json(r#"{"n":1,"token":"[masked]"}"#), None)))
        );
        assert!(!holds(place, "tok-secret"));
    });
}
