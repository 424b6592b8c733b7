//! No sensitive value reaches the store. Every planted one holds `zq7` or `9081726`.

use callpact::{Schema, Value};
use callpact_contract::contract::Contract;
use callpact_ledger::{Call, Correction, DriftOptions, Filter, Ledger, RecordOptions, Requests};
use callpact_testkit::{
    Place, case_lines, on_both_stores, on_both_stores_and_pooled, read, repository, seeded,
};
use proptest::prelude::*;

use crate::support::*;

fn patients() -> Contract {
    contract(&read(repository("cases/masking/contract.yaml")))
}

fn planted_calls() -> Vec<Call> {
    case_lines("masking/calls.jsonl").iter().map(|line| Call::from_line(line.as_bytes()).unwrap()).collect()
}

#[track_caller]
fn assert_private(text: &str) {
    let text = text.to_ascii_lowercase();
    for mark in ["zq7", "9081726"] {
        if let Some(at) = text.find(mark) {
            panic!(
                "leaked: {}",
                &text[text.floor_char_boundary(at.saturating_sub(300))..text.floor_char_boundary(at + 100)]
            );
        }
    }
}

#[test]
fn no_planted_value_is_in_the_files_or_in_any_report() {
    on_both_stores_and_pooled(|place| {
        let (contract, all) = (patients(), Filter::default());
        let (ledger, recorder) = open(place, &contract);
        record_all(&recorder, planted_calls());
        let schema = contract.version(2).unwrap().schema();
        let tool =
            ledger.tool_recorder("admit", schema, contract.sensitive(2), &RecordOptions::default()).unwrap();
        for call in planted_calls().into_iter().filter(|call| call.schema_version == Some(2)) {
            tool.record(Call { request_id: format!("tool {}", call.request_id), ..call }).unwrap();
        }
        let fix = |text: &str| {
            ledger.fix("cut off", &Correction { text: text.into(), ..Correction::default() }, Some(&contract))
        };
        assert_private(&format!(
            "{:?}",
            fix(r#"{"title":"x","patient":{"ssn":"zq7-fix"},"pin":"zq7"}"#).unwrap_err()
        ));
        fix(r#"{"title":"for S-zq7-fix","patient":{"ssn":"S-zq7-fix"}}"#).unwrap();
        ledger.run_once("clean", "mail", || Err::<(), _>("no such patient S-zq7-aa")).unwrap();

        ledger.records(&all).unwrap().for_each(|record| assert_private(&format!("{:?}", record.unwrap())));
        assert_private(&String::from_utf8_lossy(&place.bytes()));
        assert_private(
            &ledger.drift(None, &all, DriftOptions { fewest_calls: 1 }, || {}).unwrap().to_json().to_string(),
        );
        ledger
            .fixtures(&contract, &all, Requests::Keep)
            .unwrap()
            .for_each(|line| assert_private(&line.unwrap().to_string()));
        assert_eq!(ledger.replay(&contract, &all).unwrap().changes, []);
        assert!(holds(place, "visible-title"), "the search finds what is stored");
    });
}

#[test]
fn what_became_sensitive_later_is_masked_in_reports() {
    let (place, all) = (Place::sqlite(), Filter::default());
    let text = read(repository("cases/masking/contract.yaml"));
    let before: Vec<_> = text.lines().filter(|line| !line.starts_with("sensitive")).collect();
    let (ledger, recorder) = open(&place, &contract(&before.join("\n")));
    record_all(&recorder, planted_calls());
    assert!(holds(&place, "zq7"));
    ledger
        .fixtures(&patients(), &all, Requests::Omit)
        .unwrap()
        .for_each(|line| assert_private(&line.unwrap().to_string()));
    assert_eq!(ledger.replay(&patients(), &all).unwrap().changes, []);
    let stricter = ledger
        .replay(
            &contract(&text.replace("^S-", "^T-").replace("ward: {type: string}", "ward: {type: boolean}")),
            &all,
        )
        .unwrap();
    assert!(stricter.regressions > 0);
    assert_private(&stricter.to_json().to_string());
}

#[test]
fn what_is_not_sensitive_stays_readable() {
    let place = Place::sqlite();
    let (ledger, recorder) = open(&place, &ticket(&[]));
    let stored = |id: &str, text: &str| {
        recorder
            .record(Call { request: Some(json(r#"{"messages":["C-88213"]}"#)), ..call(id, 2, text) })
            .unwrap();
        ledger.get(id).unwrap()
    };
    let record = stored(
        "repaired",
        r#"Sure! {"Title":"Late","priority":"2","customer_id":"C-88213","actions":"call","note":"hi"}"#,
    );
    let text =
        r#"{"Title":"Late","priority":"2","customer_id":"[masked]","actions":"call","note":"[masked]"}"#;
    assert_eq!((record.text.as_deref(), &record.request), (Some(text), &None));
    assert_eq!(
        record.value,
        Some(json(r#"{"title":"Late","priority":2,"customerId":"[masked]","actions":["call"]}"#))
    );
    let was = |code: &str| {
        record.repairs.iter().find(|it| it["code"].as_str() == Some(code)).unwrap()["was"].clone()
    };
    assert_eq!(
        ["renamed_key", "string_to_number", "dropped_key"].map(was),
        ["Title", "2", "[masked]"].map(Value::from)
    );

    assert_eq!(stored("refused", &URGENT.replace(":3", ":5")).reason(), "priority must be at most 3 (was 5)");
    assert!(stored("rule", &URGENT.replace(r#""refund""#, "")).reason().ends_with("size(self.actions) > 0"));

    recorder.record(call("old", 1, &LOW.replace("Typo", "An unknown error"))).unwrap();
    assert_eq!(
        ledger.get("old").unwrap().value_as(&ticket(&[]), 2).unwrap()["title"].as_str(),
        Some("An unknown error")
    );

    let broken = stored("broken", &URGENT[..60]);
    assert_eq!((broken.text, broken.text_bytes, broken.digest.len()), (None, 60, 41));
}

#[test]
fn a_ledger_holds_nothing_that_confirms_a_guess_at_a_masked_value() {
    let pin = contract("{contract: c, sensitive: [/pin], versions: {1: {def: {pin: string, n: number}}}}");
    let place = Place::sqlite();
    let ledger = Ledger::open(&place.location).unwrap();
    let recorder = ledger.recorder(&pin, &RecordOptions::default()).unwrap();
    let call = |pin: u32, n: u32| Call::new("r", format!(r#"{{"pin":"{pin}","n":{n}}}"#));
    let fitting = |n| {
        let calls: Vec<_> = (2500..3000).map(|pin| recorder.prepare(call(pin, n)).unwrap()).collect();
        ledger.commit(&calls).unwrap().iter().filter(|it| it.is_ok()).count()
    };
    recorder.record(call(2718, 1)).unwrap();
    assert_eq!(fitting(1), 1);

    // With the mark of another key, this process is a reader who has only the ledger.
    let sql = "UPDATE callpact_calls SET digest = 'another' || substr(digest, instr(digest, ':'))";
    rusqlite::Connection::open(&place.location).unwrap().execute(sql, []).unwrap();
    assert_eq!((fitting(1), fitting(2)), (500, 0));
}

#[test]
fn a_masked_call_is_told_from_another_with_its_id_whatever_is_sensitive_by_then() {
    on_both_stores_and_pooled(|place| {
        let wider = ("[/customerId]", "[/customerId, /title]");
        let recorders = [ticket(&[]), ticket(&[wider]), ticket(&[OPEN])].map(|it| open(place, &it).1);
        for (index, first) in recorders.iter().enumerate() {
            let id = format!("r{index}");
            assert!(first.record(call(&id, 2, URGENT)).unwrap().is_new);
            for later in &recorders {
                assert!(!later.record(call(&id, 2, URGENT)).unwrap().is_new);
                for (old, new) in [("88213", "88214"), ("88213", "88231"), ("88213", "8821"), (":3", ":2")] {
                    let error = later.record(call(&id, 2, &URGENT.replace(old, new))).unwrap_err();
                    assert_eq!(error.kind(), callpact_ledger::ErrorKind::Conflict);
                }
            }
        }
        // All of these have the stored call's length.
        let other = |n| recorders[0].prepare(call("r0", 2, &URGENT.replace("twice", &format!("{n:05}"))));
        let others: Vec<_> = (0..1000).map(|n| other(n).unwrap()).collect();
        assert!(Ledger::open(&place.location).unwrap().commit(&others).unwrap().iter().all(Result::is_err));
    });
}

#[test]
fn a_request_is_kept_only_when_asked_for() {
    on_both_stores(|place| {
        let ledger = Ledger::open(&place.location).unwrap();
        let recorder = ledger
            .recorder(&ticket(&[]), &RecordOptions { keep_requests: true, ..RecordOptions::default() })
            .unwrap();
        recorder.record(Call { request: Some(json(r#"{"seed":1}"#)), ..call("a", 2, URGENT) }).unwrap();
        let record = ledger.get("a").unwrap();
        assert_eq!((record.to_json().get("request"), record.request), (None, Some(json(r#"{"seed":1}"#))));
    });
}

#[test]
fn a_tools_sensitive_path_must_be_in_its_schema() {
    let place = Place::sqlite();
    let ledger = Ledger::open(&place.location).unwrap();
    let schema = callpact::def!({ "card": "string", "tries": "number = 1" }).unwrap();
    let recorder = |path: &str| {
        ledger.tool_recorder("pay", &schema, &[path.parse().unwrap()], &RecordOptions::default())
    };
    assert!(recorder("/card").is_ok());
    assert_eq!(recorder("/crad").err().unwrap().to_string(), "pay has nothing at the sensitive path /crad");
}

#[test]
fn deep_and_wide_values_are_masked_without_running_out_of_stack_or_time() {
    let place = Place::sqlite();
    let ledger = Ledger::open(&place.location).unwrap();
    let schema = r##"{"properties":{"keys":{"items":{"type":"string"}},"notes":{"items":{"type":"string"}},"in":{"$ref":"#"}}}"##;
    let schema = Schema::from_json_schema(&json(schema)).unwrap();
    let tool =
        ledger.tool_recorder("t", &schema, &["/keys/*".parse().unwrap()], &RecordOptions::default()).unwrap();
    let list = |text: &str| (0..5000).map(|n| format!("{text}zq7-{n}")).collect::<Value>();
    let wide = callpact::object! { "keys" => list(""), "notes" => list("see ") }.to_string();
    let deep = format!(r#"{}{{"x":"zq7"}}{}"#, r#"{"in":"#.repeat(120), "}".repeat(120));
    for (id, text) in [("wide", wide), ("deep", deep), ("deeper", format!(r#"{}"zq7""#, "[".repeat(100_000)))]
    {
        tool.record(Call::new(id, text)).unwrap();
        assert_private(&format!("{:?}", ledger.get(id).unwrap()));
    }
}

/// Each planted call with a piece of its text cut out or repeated, or a character of JSON put in.
#[test]
fn no_damage_to_a_text_lets_a_value_through() {
    let (place, mut calls) = (Place::sqlite(), planted_calls());
    // These stand at places that are not sensitive, and only a name or a copy elsewhere gives them away.
    calls.retain(|call| {
        !["repeated", "sensitive name", "JSON in", "wrapper beside", "fragment", "think"]
            .iter()
            .any(|it| call.request_id.starts_with(it))
    });
    let (_, recorder) = open(&place, &patients());
    let marks =
        proptest::sample::select(&["", "\"", "'", ",", ":", "{", "}", "[", "]", "\\", "\n", "//"][..]);
    proptest!(seeded(1500), |(which in 0..calls.len(), at in any::<prop::sample::Index>(), cut in 0..3usize, mark in marks)| {
        let mut call = calls[which].clone();
        let start = call.text.floor_char_boundary(at.index(call.text.len()));
        call.text.replace_range(start..call.text.ceil_char_boundary(start + cut), mark);
        let text = call.text.clone();
        let stored = format!("{:?}", recorder.prepare(call).unwrap()).to_ascii_lowercase();
        prop_assert!(!stored.contains("zq7") && !stored.contains("9081726"), "{text}\n{stored}");
    });
}

#[test]
fn a_value_is_masked_wherever_its_part_of_the_schema_applies() {
    let person = "{properties: {ssn: {}, n: {}, kids: {items: {$ref: '#/$defs/P'}}}}";
    let unrolled = format!("schema: {}, $defs: {{P: {person}}}}}", &person[..person.len() - 1]);
    let deep = r#"{"ssn":"a","n":1,"kids":[{"ssn":"b","n":2,"kids":[{"ssn":"zq7","n":3}]}]}"#;
    let deep_masked = r#"{"ssn":"*","n":1,"kids":[{"ssn":"*","n":2,"kids":[{"ssn":"*","n":3}]}]}"#;
    for (paths, version, text, expected) in [
        ("/ssn", "def: {ssn: string, n: number, 'kids?': 'this[]'}", deep, deep_masked),
        ("/ssn", &unrolled, deep, deep_masked),
        (
            "/a/n",
            "def: {a: {n: number}, b: {n: number}}",
            r#"{"a":{"n":1},"b":{"n":2}}"#,
            r#"{"a":{"n":"*"},"b":{"n":2}}"#,
        ),
        (
            "/p/*/name",
            "def: {p: [{name: string}, '[]']}",
            r#"{"p":{"Hilde":{"age":4}}}"#,
            r#"{"p":{"* 1":"*"}}"#,
        ),
        (
            "/owed",
            "def: {owed: 'Record<string,number>', t: string}",
            r#"{"owed":{"al@x.org":5},"t":"for al@x.org"}"#,
            r#"{"owed":"*","t":"*"}"#,
        ),
        (
            "",
            "schema: {properties: {k: {writeOnly: true}, l: {items: {format: password}}, u: {}}}",
            r#"{"k":1,"l":["b"],"u":"c"}"#,
            r#"{"k":"*","l":["*"],"u":"c"}"#,
        ),
    ] {
        let place = Place::sqlite();
        let (ledger, recorder) = open(
            &place,
            &contract(&format!("{{contract: c, sensitive: [{paths}], versions: {{1: {{{version}}}}}}}")),
        );
        recorder.record(Call::new("a", text)).unwrap();
        assert_eq!(ledger.get("a").unwrap().text.unwrap().replace("[masked]", "*"), expected);
    }
    let typo = "{contract: c, sensitive: [/snn], versions: {1: {schema: {properties: {ssn: {}}, additionalProperties: true}}}}";
    assert!(Contract::from_text(typo).is_err() && Contract::from_text(&typo.replace("snn", "token")).is_ok());
}

#[test]
fn what_became_sensitive_later_is_masked_on_every_way_out() {
    on_both_stores(|place| {
        let before = read(repository("cases/masking/contract.yaml")).replace("\nsensitive", "\n#");
        let (ledger, recorder) = open(place, &contract(&before));
        record_all(&recorder, planted_calls());
        ledger.run_once("clean", "mail", || Err::<(), _>("no such patient S-zq7-aa")).unwrap();
        let (today, all) = (patients(), Filter::default());
        for record in ledger.records_under(&today, &all).unwrap().map(Result::unwrap) {
            assert_private(&format!("{record:?}"));
            assert_private(&format!(
                "{:?}",
                [1, 2].map(|version| (
                    record.value_as(&today, version),
                    ledger.value_as(&record.request_id, &today, version)
                ))
            ));
        }
        ledger.declare_sensitive(&today).unwrap();
        // A worker of the release before does not make the ledger forget the paths.
        open(place, &contract(&before)).1.record(Call::new("late", "{}")).unwrap();
        for record in ledger.records(&all).unwrap() {
            assert_private(&format!("{record:?}"));
        }
        assert_private(&format!("{:?}", ledger.dismiss("cut off", "unreadable")));
        assert_private(
            &ledger.drift(None, &all, DriftOptions { fewest_calls: 1 }, || {}).unwrap().to_json().to_string(),
        );
    });
}

#[test]
fn a_function_that_migrates_leaves_what_is_not_sensitive() {
    let text = "{contract: c, write: 1, sensitive: [/id], versions: {1: {def: {title: string, ssn: string, note: string}},
        2: {def: {title: string, id: string, note: string}, migrate: [call: {function: up}]}}}";
    let up = |old: &Value| {
        Ok(callpact::object! { "title" => old["title"].clone(), "id" => "zq7-b", "note" => "" })
    };
    let contract = callpact_contract::contract::Loader::new().function("up", up).text(text).unwrap();
    let place = Place::sqlite();
    let (ledger, recorder) = open(&place, &contract);
    recorder.record(call("a", 1, r#"{"title":"Down","ssn":"zq7-a","note":"id zq7-b"}"#)).unwrap();
    let record = ledger.get("a").unwrap();
    assert_eq!(record.value, Some(json(r#"{"title":"Down","ssn":"[masked]","note":"[masked]"}"#)));
    assert_eq!(record.migrated.unwrap().value["title"], "Down".into());
}

/// Makes the stored calls look like those of a writer with another hash key.
fn with_another_key(place: &Place) {
    run_sql(place, "UPDATE callpact_calls SET digest = 'another' || digest");
}

#[test]
fn with_another_key_all_that_the_masked_text_shows_is_compared() {
    let place = Place::sqlite();
    let recorders = [ticket(&[]), ticket(&[OPEN])].map(|it| open(&place, &it).1);
    recorders[0].record(call("r", 2, URGENT)).unwrap();
    with_another_key(&place);
    for recorder in recorders {
        assert!(!recorder.record(call("r", 2, URGENT)).unwrap().is_new);
        let error = recorder.record(call("r", 2, &URGENT.replace("twice", "today"))).unwrap_err();
        assert_eq!(error.kind(), callpact_ledger::ErrorKind::Conflict);
    }
}

#[test]
fn why_a_correction_cannot_be_restored_can_be_read_through_the_mask() {
    let place = Place::sqlite();
    let (contract, sent) = (ticket(&[]), URGENT.replace(":3", ":9"));
    let (ledger, recorder) = open(&place, &contract);
    recorder.record(call("r", 2, &sent)).unwrap();
    ledger.fix("r", &Correction { text: URGENT.into(), ..Default::default() }, Some(&contract)).unwrap();
    let mask = callpact::mask::Mask::new(contract.versions()[1].schema(), contract.sensitive(2));
    let shown = |text: &str| {
        let failure = recorder.record(call("r", 2, text)).unwrap().verdict.unwrap().unwrap_err();
        mask.outcome_json(&failure.to_json(), None)["errors"].to_string()
    };
    assert!(recorder.record(call("r", 2, &sent)).unwrap().accepted().is_some());
    run_sql(&place, r#"UPDATE callpact_calls SET correction_check = '{"digest":"0","kept":[]}'"#);
    assert!(shown(&sent).contains("the text does not give"));
    run_sql(&place, r#"UPDATE callpact_calls SET correction_check = '{"digest":"another:0","kept":[]}'"#);
    assert!(shown(&sent).contains("CALLPACT_HASH_KEY"));
    run_sql(&place, "UPDATE callpact_calls SET correction_check = NULL");
    assert!(shown(&sent).contains("0.1.0"));
    with_another_key(&place);
    assert!(shown(&sent.replace("88213", "88214")).contains("CALLPACT_HASH_KEY"));
}
