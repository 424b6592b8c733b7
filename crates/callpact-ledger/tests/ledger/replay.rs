//! Data replay and fixtures.

use callpact::Value;
use callpact_contract::contract::Contract;
use callpact_ledger::{
    Call, Difference, Error, Filter, Ledger, Record, Replay, ReplayOptions, Report, Requests,
};
use callpact_testkit::{Place, on_both_stores};

use crate::support::*;

const SWAPPED: (&str, &str) = ("[[low, 1], [medium, 2], [high, 3]]", "[[low, 1], [medium, 3], [high, 2]]");

fn traffic(place: &Place, contract: &Contract) -> Ledger {
    let (ledger, recorder) = open(place, contract);
    let calls = [
        call("high", 1, HIGH),
        call("low", 1, LOW),
        call("v2", 2, URGENT),
        call("bad", 2, &URGENT.replace(":3", ":4")),
    ];
    record_all(&recorder, calls);
    ledger
}

fn changes(report: &Report) -> Vec<String> {
    let shown = |value: &Option<Value>| value.as_ref().map_or("absent".into(), Value::to_string);
    let line = |it: &callpact_ledger::Change| {
        format!("{} {} {} {}", it.request_id, it.difference.as_str(), shown(&it.before), shown(&it.after))
    };
    report.changes.iter().map(line).collect()
}

#[test]
fn a_migration_that_keeps_the_shape_but_changes_a_decision_is_caught() {
    on_both_stores(|place| {
        let ledger = traffic(place, &ticket(&[]));
        let before: Vec<_> = ledger.records(&Filter::default()).unwrap().map(Result::unwrap).collect();
        let same = ledger.replay(&ticket(&[]), &Filter::default()).unwrap();
        assert_eq!((same.passed(), same.coverage(), changes(&same)), (true, Some(0.75), vec![]));

        let swapped = ledger.replay(&ticket(&[SWAPPED]), &Filter::default()).unwrap();
        assert_eq!((swapped.passed(), swapped.regressions), (false, 1));
        assert_eq!(changes(&swapped), ["high value 3 2", r#"high decision "urgent" "normal""#]);
        assert!(ledger.records(&Filter::default()).unwrap().map(Result::unwrap).eq(before));
    });
}

#[test]
fn a_new_refusal_is_a_regression_and_a_new_acceptance_is_not() {
    on_both_stores(|place| {
        let ledger = traffic(place, &ticket(&[]));
        let replay = |edits: &[_]| ledger.replay(&ticket(edits), &Filter::default()).unwrap();
        let wider = ("<= 3\"", "<= 4\"");
        let report = replay(&[wider]);
        assert_eq!((report.passed(), report.recovered, report.coverage()), (true, 1, Some(1.0)));

        let report = replay(&[wider, ("{title: string, priority: \"'", "{title: string > 4, priority: \"'")]);
        let found: Vec<_> =
            report.changes.iter().map(|it| (it.request_id.as_str(), &it.difference)).collect();
        assert_eq!(
            (report.passed(), &found[..]),
            (false, &[("low", &Difference::Refused), ("bad", &Difference::Accepted)][..])
        );
    });
}

#[test]
fn a_key_that_is_now_dropped_is_a_changed_value() {
    let with =
        |keys: &str| contract(&format!("{{contract: c, write: 1, versions: {{1: {{def: {{{keys}}}}}}}}}"));
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &with("title: string, colour: string"));
        record_all(&recorder, (0..5).map(|n| call(&n.to_string(), 1, r#"{"title":"x","colour":"red"}"#)));
        let (today, options) =
            (with("title: string"), ReplayOptions { most_changes: 2, ..ReplayOptions::default() });
        let report = Replay::new(&today, &options)
            .run(ledger.records_under(&today, &Filter::default()).unwrap())
            .unwrap();
        assert_eq!(changes(&report), [r#"0 value "red" absent"#, r#"1 value "red" absent"#]);
        assert_eq!((report.regressions, report.changes_left_out), (5, 3));
    });
}

#[test]
fn the_callers_business_function_is_compared() {
    on_both_stores(|place| {
        let ledger = traffic(place, &ticket(&[]));
        let run = |contract: &Contract| {
            let hours = |value: &Value, _| {
                value["priority"].as_integer::<u32>().map(|it| (24 / it).into()).ok_or("no priority".into())
            };
            let records = ledger.records_under(contract, &Filter::default()).unwrap();
            changes(&Replay::new(contract, &ReplayOptions::default()).run_with(records, hours).unwrap())
        };
        assert_eq!(run(&ticket(&[])), [""; 0]);
        assert_eq!(run(&ticket(&[SWAPPED])).last().unwrap(), "high outcome 8 12");
    });
}

#[test]
fn a_mask_counts_as_valid_and_the_rules_that_need_it_are_named() {
    let contract = contract(
        "
contract: c
write: 1
sensitive: [/mail, /pin, /cards/*]
versions: {1: {schema: {type: object, required: [mail, pin], properties: {
  mail: {type: string, format: email}, pin: {type: integer, minimum: 1000}, size: {type: integer},
  cards: {type: array, uniqueItems: true, items: {type: string}}}}}}
invariants: {odd: self.pin % 2 == 1}
decisions: {staff: self.mail.endsWith('@example.com'), big: self.size > 5}",
    );
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &contract);
        let good = r#"{"mail":"a@example.com","pin":1235,"size":9}"#;
        let texts = [
            good.into(),
            format!("Here: {}", good.replace("1235", r#""1235""#).replace("mail", "Mail")),
            good.replace('}', r#","cards":["a","b"]}"#),
            good.replace("1235", "12"),
            good.replace("1235", "1236"),
            good[..30].into(),
        ];
        record_all(&recorder, texts.iter().enumerate().map(|(n, text)| call(&n.to_string(), 1, text)));
        assert_eq!(
            ledger.get("0").unwrap().to_json()["decisions"],
            json(r#"{"staff":"[masked]","big":true}"#)
        );
        let report = ledger.replay(&contract, &Filter::default()).unwrap();
        assert_eq!((changes(&report), report.total().accepted, report.total().skipped), (vec![], 3, 3));
        let unjudged: Vec<_> = report.unjudged.iter().map(|(rule, calls)| (rule.as_str(), *calls)).collect();
        assert_eq!(unjudged, [("decision `staff`", 3), ("invariant `odd`", 3), ("parsing", 1)]);
    });
}

#[test]
fn fixtures_replay_as_the_ledger_does() {
    on_both_stores(|place| {
        let ledger = traffic(place, &ticket(&[OPEN]));
        for today in [ticket(&[OPEN, SWAPPED]), ticket(&[SWAPPED])] {
            let fixtures = ledger.fixtures(&today, &Filter::default(), Requests::Omit).unwrap();
            let lines: Vec<_> = fixtures.map(|line| line.unwrap().to_string()).collect();
            assert_eq!(lines.concat().contains("C-88213"), !today.has_sensitive());
            let records = lines.iter().map(|line| Record::from_fixture(line.as_bytes()));
            let report = Replay::new(&today, &ReplayOptions::default()).run(records).unwrap();
            let stored = ledger.replay(&today, &Filter::default()).unwrap();
            assert_eq!(
                (report.regressions, report.changes, report.versions),
                (1, stored.changes, stored.versions)
            );
        }
    });
}

#[test]
fn a_fixture_written_by_hand_must_be_accepted_with_its_decisions() {
    let run = |text: &str, queue: &str| {
        let line = callpact::object! {
            "request_id" => "a", "schema_version" => 1, "text" => text, "decisions" => callpact::object! { "queue" => queue },
        };
        let records = [Record::from_fixture(line.to_string().as_bytes())];
        Replay::new(&ticket(&[]), &ReplayOptions::default()).run::<Error>(records).unwrap().passed()
    };
    assert_eq!([run(HIGH, "urgent"), run(LOW, "urgent"), run("?", "urgent")], [true, false, false]);
    assert!(Record::from_fixture(br#"{"fixture":2}"#).unwrap_err().to_string().contains("format 2"));
}

#[test]
fn a_change_that_needs_a_masked_value_does_not_pass() {
    let released = "contract: c
sensitive: [/acct, /pin]
invariants: {odd: self.pin % 2 == 1}
decisions: {long: size(self.acct) > 3}
versions:
  1: {def: {acct: string.email, pin: number.integer, n: number}}\n";
    let place = Place::sqlite();
    let (ledger, recorder) = open(&place, &contract(released));
    recorder.record(Call::new("a", r#"{"acct":"a@example.com","pin":7,"n":1}"#)).unwrap();
    let fixtures = ledger.fixtures(&contract(released), &Filter::default(), Requests::Omit).unwrap();
    let line = fixtures.map(|line| line.unwrap().to_string()).collect::<String>();
    let second = |acct: &str, steps: &str| {
        format!(
            "{released}  2: {{def: {{acct: {acct}, pin: number.integer, n: number}}, migrate: [{steps}]}}"
        )
    };
    for (today, unproved) in [
        (released.to_owned(), &[][..]),
        (released.replace("n: number}", "n: number < 5}"), &[]),
        (second("string.email", ""), &[]),
        (second("string", "compute: {at: /n, expr: self.n + 1.0}"), &[]),
        (released.replace("string.email", "'/^b/'"), &["the schema of version 1"]),
        (released.replace("== 1", "== 0"), &["invariant `odd`"]),
        (released.replace("> 3", "> 30"), &["decision `long`"]),
        (released.replace("decisions", "#"), &["the removal of decision `long`"]),
        (second("'/^[0-9]{8}$/'", ""), &["the schema of version 2"]),
    ] {
        let today = contract(&today);
        let report = ledger.replay(&today, &Filter::default()).unwrap();
        assert_eq!(
            (report.unproved.keys().collect::<Vec<_>>(), report.passed()),
            (
                unproved.iter().map(ToString::to_string).collect::<Vec<_>>().iter().collect(),
                unproved.is_empty()
            )
        );
        let run =
            |options| Replay::new(&today, &options).run([Record::from_fixture(line.as_bytes())]).unwrap();
        assert_eq!(run(ReplayOptions::default()), report);
        let accept = unproved.iter().map(|name| name.replace('`', "")).collect();
        assert!(run(ReplayOptions { accept, ..ReplayOptions::default() }).passed());
    }
    assert!(
        !ledger
            .replay(&contract(&released.replace("contract: c", "contract: d")), &Filter::default())
            .unwrap()
            .passed()
    );
}

#[test]
fn a_changed_step_at_a_masked_place_does_not_pass() {
    let text = "{contract: c, write: 1, sensitive: [/cents, /id], versions: {1: {def: {cents: string.numeric}},
        2: {def: {cents: number, id: string}, migrate: [convert: {at: /cents, to: number, scale: 2}, add: {at: /id, value: none}]}}}";
    let place = Place::sqlite();
    let (ledger, recorder) = open(&place, &contract(text));
    recorder.record(call("a", 1, r#"{"cents":"7.90"}"#)).unwrap();
    let passes =
        |old, new| ledger.replay(&contract(&text.replace(old, new)), &Filter::default()).unwrap().passed();
    assert_eq!(
        [passes("", ""), passes("scale: 2", "scale: 3"), passes("none", "other")],
        [true, false, false]
    );
}

#[test]
fn a_function_is_judged_on_a_masked_call_if_it_says_what_it_reads() {
    let with = |reads: &str, least: i64| {
        let text = format!(
            "{{contract: c, sensitive: [/id], versions: {{1: {{def: {{id: string, n: number}}}}}}, decisions: {{big: {{call: big{reads}}}}}}}"
        );
        let big = move |value: &Value| Ok((value["n"].as_integer() >= Some(least)).into());
        callpact_contract::contract::Loader::new().function("big", big).text(&text).unwrap()
    };
    for (reads, expected) in [("", [(false, 0), (false, 0)]), (", reads: [/n]", [(true, 0), (false, 1)])] {
        let place = Place::sqlite();
        let (ledger, recorder) = open(&place, &with(reads, 3));
        recorder.record(Call::new("a", r#"{"id":"x","n":5}"#)).unwrap();
        let reports = [3, 9].map(|least| ledger.replay(&with(reads, least), &Filter::default()).unwrap());
        assert_eq!(reports.map(|report| (report.passed(), report.regressions)), expected);
    }
}

#[test]
fn fixtures_of_the_first_release_still_replay() {
    let run = |contract: &Contract| {
        let records =
            include_str!("fixtures-1.jsonl").lines().map(|line| Record::from_fixture(line.as_bytes()));
        Replay::new(contract, &ReplayOptions::default()).run(records).unwrap()
    };
    let same = run(&ticket(&[]));
    assert_eq!((same.passed(), same.total().accepted), (true, 6));
    assert!(run(&ticket(&[SWAPPED])).regressions > 0);
    assert!(!run(&ticket(&[("self.priority < 3", "size(self.customerId) > 3")])).passed());
}
