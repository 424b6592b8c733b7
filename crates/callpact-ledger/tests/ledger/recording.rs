//! Recording, reading back and pruning.

use std::time::Duration;

use callpact::Schema;
use callpact_ledger::{Call, Claim, ErrorKind, Filter, InReview, RecordOptions, State, Time};
use callpact_testkit::on_both_stores;

use crate::support::*;

#[test]
fn a_record_keeps_the_call_and_what_it_came_to() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[OPEN]));
        let text =
            "```json\n{\"title\":\"Zoë\\u0000\",\"priority\":\"High\",\"actions\":[\"a\"],\"note\":1}\n```\0";
        let line = callpact::object! {
            "request_id" => "r'1; --?", "schema_version" => 1, "prompt_version" => "p", "model" => "m", "code_version" => "abc",
            "stop" => "stop", "time" => "2026-03-02T10:00:00+01:00", "request" => json(r#"{"seed":12345678901234567890}"#), "text" => text,
        };
        let receipt = recorder.record(Call::from_line(line.to_string().as_bytes()).unwrap()).unwrap();
        let newest = json(r#"{"title":"Zoë\u0000","priority":3,"actions":["a"],"customerId":"unknown"}"#);
        assert_eq!(receipt.accepted().unwrap().value, newest);

        let record = ledger.get("r'1; --?").unwrap();
        let stored = record.to_json();
        for key in ["schema_version", "prompt_version", "model", "code_version", "stop", "request", "text"] {
            assert_eq!(stored[key], line[key], "{key}");
        }
        assert_eq!(record.time.to_string(), "2026-03-02T09:00:00.000Z");
        assert_eq!(stored["value"]["priority"].as_str(), Some("high"));
        assert_eq!(record.latest(), Some((&newest, Some(2))));
        assert_eq!(stored["decisions"], json(r#"{"queue":"urgent"}"#));
        assert!(
            record
                .repairs
                .contains(&json(r#"{"code":"dropped_key","path":["note"],"was":1,"type":"number.integer"}"#))
        );
        assert_eq!(states(&record), "received validated migrated");
    });
}

#[test]
fn a_refusal_at_any_stage_goes_to_review_with_its_reason() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[OPEN]));
        let cases = [
            (call("cut", 1, &HIGH[..20]), "received rejected manual_review", "complete"),
            (
                Call { stop: Some("length".into()), ..call("stop", 1, HIGH) },
                "received rejected manual_review",
                "length",
            ),
            (Call::new("no version", URGENT), "received rejected manual_review", "version"),
            (call("version 9", 9, HIGH), "received rejected manual_review", "1, 2"),
            (
                call("rule", 1, &LOW.replace("low", "high")),
                "received validated rejected manual_review",
                "urgent-has-action",
            ),
        ];
        for (call, history, reason) in cases {
            let receipt = recorder.record(call.clone()).unwrap();
            let record = ledger.get(&receipt.request_id).unwrap();
            assert_eq!((states(&record).as_str(), &record.text), (history, &Some(call.text)));
            assert!(record.reason().contains(reason), "{}", record.reason());
            assert_eq!(record.accepted(), None);
        }
    });
}

#[test]
fn the_version_comes_from_the_call_then_the_value_then_the_only_one() {
    on_both_stores(|place| {
        let (ledger, keyed) = open(place, &ticket(&[("write: 1", "write: 1\nversion_key: v")]));
        keyed.record(Call::new("keyed", URGENT.replacen('{', r#"{"v":2,"#, 1))).unwrap();
        let (_, single) =
            open(place, &contract("{contract: one, write: 4, versions: {4: {def: {a: number}}}}"));
        single.record(Call::new("single", r#"{"a":1}"#)).unwrap();
        for (id, version) in [("keyed", 2), ("single", 4)] {
            let record = ledger.get(id).unwrap();
            assert_eq!((record.state, record.schema_version), (State::Migrated, Some(version)));
        }
    });
}

#[test]
fn the_same_call_changes_nothing_and_other_text_is_an_error() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        recorder.record(call("a", 2, URGENT)).unwrap();
        let before = ledger.get("a").unwrap();
        // The two differ only in what is masked.
        let other = URGENT.replace("88213", "88214");
        let calls = [
            ("a", URGENT),
            ("b", URGENT),
            ("a", &other),
            ("", URGENT),
            ("b", URGENT),
            ("b", &other),
            ("c", "?"),
        ];
        let mut answers = Vec::new();
        let answer = |receipt: callpact_ledger::Result<callpact_ledger::Receipt>| {
            answers.push(receipt.map(|it| it.is_new).map_err(|error| error.kind()));
        };
        recorder.record_all(calls.map(|(id, text)| call(id, 2, text)), answer).unwrap();
        let (conflict, invalid) = (Err(ErrorKind::Conflict), Err(ErrorKind::Invalid));
        assert_eq!(answers, [Ok(false), Ok(true), conflict, invalid, Ok(false), conflict, Ok(true)]);
        assert_eq!(ledger.get("a").unwrap(), before);
        assert_eq!(ids(&ledger, &Filter::default()), ["a", "b", "c"]);

        let (_, elsewhere) = open(place, &ticket(&[("support-ticket", "other")]));
        assert!(
            elsewhere.record(call("a", 2, URGENT)).unwrap_err().to_string().contains("for support-ticket")
        );
    });
}

#[test]
fn a_faulty_line_is_explained_and_never_quoted() {
    let long = format!(r#"{{"request_id":"{}","text":""}}"#, "x".repeat(513));
    let deep = format!(r#"{{"request_id":"a","text":"","request":{}"#, "[".repeat(100_000));
    for (line, complaint) in [
        (r#"{"text":"SECRET"}"#, "request_id must be given"),
        (r#"{"request_id":"a"}"#, "text must be given"),
        (r#"{"request_id":"a","text":"","schema_version":"SECRET"}"#, "schema_version must be"),
        (r#"{"request_id":"a","text":"","time":"SECRET"}"#, "time must be"),
        (r#"{"request_id":"a","text":"","model":"SECRET\u0000"}"#, "no NUL"),
        (r#"{"request_id":"a","text":SECRET}"#, "must be JSON"),
        (r#"["SECRET"]"#, "a JSON object"),
        (&long, "at most 512 bytes"),
        (&deep, "must be JSON"),
    ] {
        let message = Call::from_line(line.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(complaint) && !message.contains("SECRET"), "{message}");
    }
}

#[test]
fn a_plain_tool_is_keyed_by_its_name_and_schema() {
    on_both_stores(|place| {
        let (ledger, _) = open(place, &ticket(&[]));
        let tool = |definition: &str| {
            let schema = Schema::define(&json(definition)).unwrap();
            (ledger.tool_recorder("search", &schema, &[], &RecordOptions::default()).unwrap(), schema)
        };
        let ((old, schema), (new, _)) = (tool(r#"{"q":"string"}"#), tool(r#"{"q":"string","n":"number"}"#));
        assert_ne!(old.fingerprint(), new.fingerprint());
        let text = r#"{"q":7}"#;
        assert_eq!(
            old.record_parsed(Call::new("1", text), &schema.parse(text)).unwrap().state,
            State::Migrated
        );
        assert_eq!(new.record(Call::new("2", text)).unwrap().state, State::ManualReview);
        let record = ledger.get("1").unwrap();
        assert_eq!(
            (record.name.as_str(), record.fingerprint.as_deref()),
            ("search", Some(old.fingerprint()))
        );
        assert_eq!((record.value, record.repairs.len()), (Some(json(r#"{"q":"7"}"#)), 1));
    });
}

#[test]
fn filters_choose_the_same_calls_in_the_store_and_out_of_it_over_many_pages() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        let texts = [
            (1, LOW),
            (2, URGENT),
            (1, "?"),
            (2, r#"{"title":"","priority":3,"customerId":"","actions":[]}"#),
        ];
        let calls = (0..300).map(|n: i64| Call {
            model: Some(format!("m{}", n % 3)),
            prompt_version: (n % 5 > 0).then(|| format!("p{}", n % 5)),
            time: Some(Time::from_unix_millis(n * 7 % 300)),
            ..call(&format!("{}", 1000 - n), texts[n as usize % 4].0, texts[n as usize % 4].1)
        });
        record_all(&recorder, calls);
        let all: Vec<_> = ledger.records(&Filter::default()).unwrap().map(Result::unwrap).collect();
        assert!(all.iter().map(|record| record.request_id.parse::<i64>().unwrap()).eq((701..=1000).rev()));

        let (any, at) = (Filter::default, |millis| Some(Time::from_unix_millis(millis)));
        for (filter, count) in [
            (Filter { since: at(100), until: at(150), ..any() }, 50),
            (Filter { since: at(300), ..any() }, 0),
            (Filter { model: Some("m1".into()), prompt_version: Some("p2".into()), ..any() }, 20),
            (Filter { name: Some("support-ticket".into()), schema_version: Some(2), ..any() }, 150),
            (Filter { name: Some("other".into()), ..any() }, 0),
            (Filter { state: Some(State::ManualReview), ..any() }, 150),
            (Filter { state: Some(State::Rejected), ..any() }, 150),
            (Filter { state: Some(State::Validated), ..any() }, 225),
        ] {
            let matching: Vec<_> =
                all.iter().filter(|it| filter.matches(it)).map(|it| it.request_id.clone()).collect();
            assert_eq!(ids(&ledger, &filter), matching, "{filter:?}");
            assert_eq!((ledger.count(&filter).unwrap(), matching.len() as u64), (count, count), "{filter:?}");
        }
    });
}

#[test]
fn prune_deletes_old_calls_from_the_files_and_keeps_open_work() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[OPEN]));
        let (day, hour) = (Duration::from_secs(86_400), Duration::from_secs(3600));
        let aged = |id: &str, text: &str| Call { time: Some(Time::ago(day * 40)), ..call(id, 1, text) };
        // Old and new calls share pages.
        let bulk = (0..2400).map(|n| match n % 8 {
            0 => call(&format!("new{n}"), 1, &LOW.replace("Typo", "fresh-title")),
            _ => aged(&format!("stale-id-{}", n * 7919 % 2400), &LOW.replace("Typo", "stale-title")),
        });
        record_all(&recorder, bulk.chain([aged("refused", "?"), aged("running", LOW), aged("done", LOW)]));
        assert_eq!(ledger.claim("running", "mail", hour).unwrap(), Claim::Won);
        ledger.run_once("done", "stale-action", || Ok::<_, String>(())).unwrap();
        assert!(holds(place, "stale-"));
        let kept: Vec<_> =
            ids(&ledger, &Filter::default()).into_iter().filter(|id| id.starts_with("new")).collect();
        assert!(
            kept.into_iter().eq((0..2400).step_by(8).map(|n| format!("new{n}"))),
            "batches keep their order"
        );

        let prune =
            |in_review| ledger.prune(Time::ago(day * 30), &Filter::default(), in_review, |_| {}).unwrap();
        assert_eq!(prune(InReview::Keep).to_json(), json(r#"{"deleted":2101,"kept":2}"#));
        assert_eq!(ledger.actions("done").unwrap(), []);
        assert_eq!(prune(InReview::Delete).to_json(), json(r#"{"deleted":1,"kept":1}"#));
        assert_eq!(ledger.count(&Filter::default()).unwrap(), 301);
        assert!(holds(place, "fresh-title"));
        // What a server leaves in its pages and its log is its own to clear.
        assert!(place.is_postgres() || !holds(place, "stale-"));
    });
}
