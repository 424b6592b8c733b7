//! What a record says of where a call came from, and of who changed it.

use callpact_ledger::{Call, Correction, ErrorKind, Filter, Labels};
use callpact_testkit::on_both_stores;

use crate::support::*;

fn labels(pairs: &[(&str, &str)]) -> Labels {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

#[test]
fn a_filter_chooses_a_label_by_its_whole_name_and_value() {
    let sets = [
        labels(&[]),
        labels(&[("tenant", "acme")]),
        labels(&[("link", "https://example.com/?a=%_"), ("tenant", "acme")]),
        labels(&[("tenant", "Acme")]),
        labels(&[("tenant", "acme2")]),
        labels(&[("sub.tenant", "acme")]),
        labels(&[("a", r#","tenant":"acme""#)]),
        labels(&[("a", "x,"), ("tenant", "é\0\\")]),
        labels(&[("tenant", "")]),
    ];
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[OPEN]));
        for (number, set) in sets.iter().enumerate() {
            recorder.record(Call { labels: set.clone(), ..call(&number.to_string(), 1, LOW) }).unwrap();
            assert_eq!(ledger.get(&number.to_string()).unwrap().labels, *set);
        }
        let chosen = sets
            .each_ref()
            .map(|set| ids(&ledger, &Filter { labels: set.clone(), ..Filter::default() }).concat());
        assert_eq!(chosen, ["012345678", "12", "2", "3", "4", "5", "6", "7", "8"]);
        let error =
            recorder.record(Call { labels: labels(&[(":", "x")]), ..call("bad", 1, LOW) }).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
    });
}

#[test]
fn a_line_gives_its_wire_form_server_and_refusal() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[OPEN]));
        recorder.record(call("first", 1, "{")).unwrap();
        let extra =
            r#""target":"openai-strict","server":"desk","labels":{"try":2,"none":null},"retry_of":"first""#;
        let line = format!(r#"{{"request_id":"second","schema_version":1,"text":{LOW},{extra}}}"#);
        recorder.record(Call::from_line(line.as_bytes()).unwrap()).unwrap();
        let shown = ledger.get("second").unwrap().to_json().to_string();
        assert!(shown.contains(&extra.replace(r#"2,"none":null"#, r#""2""#)), "{shown}");
        for filter in [
            Filter { target: Some("openai-strict".into()), ..Filter::default() },
            Filter { server: Some("desk".into()), ..Filter::default() },
            Filter { retry_of: Some("first".into()), ..Filter::default() },
        ] {
            assert_eq!(ids(&ledger, &filter), ["second"]);
            assert_eq!(["first", "second"].map(|id| filter.matches(&ledger.get(id).unwrap())), [false, true]);
        }
    });
}

#[test]
fn a_correction_names_its_author_and_the_second_of_two_is_refused() {
    on_both_stores(|place| {
        let contract = ticket(&[OPEN]);
        let (ledger, recorder) = open(place, &contract);
        recorder.record(call("a", 1, "{")).unwrap();
        let revision = Some(ledger.get("a").unwrap().revision());
        let by = |name: &str| Correction {
            text: LOW.into(),
            by: Some(name.into()),
            revision,
            ..Correction::default()
        };
        ledger.fix("a", &by("ann"), Some(&contract)).unwrap();
        assert_eq!(ledger.fix("a", &by("bob"), Some(&contract)).unwrap_err().kind(), ErrorKind::Conflict);
        let record = ledger.get("a").unwrap();
        assert_eq!(record.corrected_by.as_deref(), Some("ann"));
        assert_eq!(record.history.last().unwrap().by.as_deref(), Some("ann"));
    });
}

#[test]
fn a_providers_own_key_says_that_the_text_was_cut_off() {
    let place = callpact_testkit::Place::sqlite();
    let (_, recorder) = open(&place, &ticket(&[OPEN]));
    for (id, (keys, accepted)) in [
        (r#""finish_reason":"length""#, false),
        (r#""stop":"stop","finish_reason":"length""#, false),
        (r#""stop":"length","finish_reason":"stop""#, false),
        (r#""stop_reason":"max_tokens""#, false),
        (r#""finishReason":"SAFETY""#, false),
        (r#""finish_reason":"tool_calls","stop_reason":128008"#, true),
        (r#""finish_reason":null"#, true),
    ]
    .into_iter()
    .enumerate()
    {
        let line = format!(r#"{{"request_id":{id},"schema_version":1,"text":{LOW},{keys}}}"#);
        let receipt = recorder.record(Call::from_line(line.as_bytes()).unwrap()).unwrap();
        assert_eq!(receipt.accepted().is_some(), accepted, "{keys}");
    }
}
