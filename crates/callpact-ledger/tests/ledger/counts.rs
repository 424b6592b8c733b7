//! The stored counts, which must always equal a plain scan of the calls.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use callpact::Schema;
use callpact_ledger::{
    Call, CallOutcome, Cause, DEFAULT_LEASE, Edit, Extent, Filter, InReview, Labels, Ledger, Order, Paging,
    Plan, Readiness, Record, RecordOptions, ReplayOptions, Resolution, Reviewer, Scope, Selection,
    Settlement, State, Time,
};
use callpact_testkit::{Place, on_both_stores, on_both_stores_and_pooled};

use crate::support::*;

const HOUR: i64 = 3_600_000;

/// A seeded source of small numbers.
struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % sides
    }

    /// A moment in five days, of which two lie before 1970.
    fn time(&mut self) -> Time {
        Time::from_unix_millis((self.roll(120) as i64 - 48) * HOUR)
    }

    fn call(&mut self, id: String) -> Call {
        let (version, text) = match self.roll(8) {
            0 => (2, URGENT.replace(":3", ":5")),
            1 => (2, URGENT.replace(":3", ":0").replace(r#""Charged twice""#, "[]")),
            2 => (1, LOW.replace('}', r#","note":"n"}"#)),
            3 => (1, HIGH.replace(r#""reset""#, "").replace("high", "High")),
            4 => (1, LOW[..20].into()),
            5 => (2, URGENT.into()),
            _ => (1, LOW.into()),
        };
        let mut labels = Labels::new();
        for name in ["tenant", "region"].into_iter().take(self.roll(3)) {
            labels.insert(name.into(), self.roll(2).to_string());
        }
        let model = [None, Some("small"), Some("large")][self.roll(3)].map(String::from);
        let retry_of = (self.roll(9) == 0).then(|| "first".into());
        Call { model, labels, retry_of, time: Some(self.time()), ..call(&id, version, &text) }
    }

    fn selection(&mut self) -> Selection {
        let (mut filter, causes) =
            (Filter::default(), ["refusal:max:/priority", "repair:dropped_key:/note", "unfinished:action"]);
        for _ in 0..self.roll(4) {
            match self.roll(9) {
                0 => filter.since = Some(self.time()),
                1 => filter.until = Some(self.time()),
                2 => filter.since = Some(self.time().start_of_day()),
                3 => filter.model = Some("small".into()),
                4 => filter.schema_version = Some(2),
                5 => filter.state = Some(State::ALL[self.roll(7)]),
                6 => _ = filter.labels.insert("tenant".into(), "1".into()),
                7 => _ = filter.labels.insert("region".into(), "0".into()),
                _ => filter.retry_of = Some("first".into()),
            }
        }
        let cause = causes.get(self.roll(8)).map(|it| it.parse().unwrap());
        Selection { filter, cause, outcome: CallOutcome::ALL.get(self.roll(10)).copied() }
    }
}

/// Holds every report on `selection` against the records themselves.
#[track_caller]
fn assert_equal_to_scan(ledger: &Ledger, selection: &Selection) {
    let overview = ledger.overview(selection).unwrap();
    let mut records: Vec<Record> = ledger.records(&Filter::default()).unwrap().map(Result::unwrap).collect();
    records.retain(|record| selection.matches(record));
    records.sort_by_key(|record| record.time);
    let (mut days, mut causes) = (BTreeMap::<_, [u64; 3]>::new(), BTreeMap::<_, u64>::new());
    for record in &records {
        let day = days.entry(record.time.start_of_day()).or_default();
        *day = [
            day[0] + 1,
            day[1] + u64::from(!record.repairs.is_empty()),
            day[2] + u64::from(!record.errors.is_empty()),
        ];
        for cause in record.causes() {
            *causes.entry((record.name.clone(), cause)).or_default() += 1;
        }
    }
    let counted =
        overview.days.iter().map(|it| (it.start, [it.counts.calls, it.counts.repaired, it.counts.refused]));
    assert_eq!(counted.collect::<BTreeMap<_, _>>(), days, "{selection:?}");
    assert_eq!(
        overview
            .causes
            .iter()
            .map(|it| ((it.name.clone(), it.cause.clone()), it.calls))
            .collect::<BTreeMap<_, _>>(),
        causes
    );
    let waiting: Vec<_> =
        records.iter().filter(|it| it.state == State::ManualReview).map(|it| it.time).collect();
    assert_eq!(
        (overview.in_review, overview.oldest_in_review),
        (waiting.len() as u64, waiting.first().copied())
    );

    let mut expected: Vec<_> = records.into_iter().map(|record| record.request_id).collect();
    for order in [Order::OldestFirst, Order::NewestFirst] {
        let (mut paging, mut listed) =
            (Paging { order, after: None, size: expected.len() / 2 + 1 }, Vec::new());
        loop {
            let page = ledger.calls(selection, &paging).unwrap();
            assert_eq!(page.total, expected.len() as u64);
            listed.extend(page.records.into_iter().map(|record| record.request_id));
            paging.after = page.next;
            if page.next.is_none() {
                break;
            }
        }
        assert_eq!(listed, expected, "{selection:?}");
        expected.reverse();
    }
}

#[track_caller]
fn assert_queue_equal_to_scan(ledger: &Ledger) {
    let (filter, waiting) = (Filter::default(), ledger.review(&Filter::default()).unwrap());
    let (queue, waiting) =
        (ledger.queue(&Selection::default(), 100).unwrap(), waiting.map(Result::unwrap).collect::<Vec<_>>());
    assert_eq!(queue.calls, waiting.len() as u64);
    for group in &queue.groups {
        let times: Vec<_> =
            waiting.iter().filter(|it| group.selection(&filter).matches(it)).map(|it| it.time).collect();
        assert_eq!(
            (group.calls, Some(&group.oldest)),
            (times.len() as u64, times.iter().min()),
            "{}",
            group.cause
        );
    }
    assert!(waiting.iter().all(|record| queue.groups.iter().any(|it| it.selection(&filter).matches(record))));
}

/// Copies of stored calls, in the columns that a release of format 1 writes.
fn insert_as_format_1(place: &Place, prefix: &str, most: usize) {
    let columns = "name, schema_version, model, recorded_at, state, masked, digest, text_bytes, text, value, repairs, \
                   errors, history";
    run_sql(
        place,
        &format!(
            "INSERT INTO callpact_calls (request_id, {columns}) SELECT '{prefix}' || request_id, {columns} \
             FROM callpact_calls WHERE correction IS NULL ORDER BY seq DESC LIMIT {most}"
        ),
    );
}

fn change_group(ledger: &Ledger, selection: Selection, resolution: Resolution) -> Option<String> {
    let plan = Plan { scope: Scope::Group(selection), resolution };
    let token = ledger.preview(&plan, 0).unwrap().token;
    ledger.apply(&plan, Some(&token), &Reviewer::default()).ok()?.change
}

fn set_priority() -> Resolution {
    Resolution::Edit {
        edits: vec![Edit::Set { at: "/priority".parse().unwrap(), value: 1.into() }],
        version: None,
    }
}

#[test]
fn the_counts_equal_a_scan_whatever_happens_to_the_calls() {
    on_both_stores(|place| {
        let (contract, mut dice) = (ticket(&[]), Dice(21));
        let (ledger, recorder) = open(place, &contract);
        let (ledger, mut changes) = (ledger.with_contracts([contract]), Vec::new());
        for round in 0..11 {
            let calls: Vec<_> = (0..12).map(|n| dice.call(format!("{round}-{n}"))).collect();
            // The first is there twice, and must be counted once.
            recorder.record_all([&calls[..], &calls[..1]].concat(), |receipt| _ = receipt.unwrap()).unwrap();
            match round % 8 {
                0 => changes.extend(change_group(&ledger, Selection::default(), set_priority())),
                1 => {
                    for id in ids(&ledger, &Filter { state: Some(State::Migrated), ..Filter::default() })
                        .iter()
                        .step_by(3)
                    {
                        ledger.claim(id, "send", DEFAULT_LEASE).unwrap();
                        _ = ledger.abandon(id, "send", "lost");
                    }
                }
                2 => insert_as_format_1(place, &format!("old{round}-"), if round < 8 { 5 } else { 60 }),
                3 => changes.extend(change_group(
                    &ledger,
                    Filter { model: Some("small".into()), ..Filter::default() }.into(),
                    Resolution::Dismiss,
                )),
                4 => changes.extend(change_group(
                    &ledger,
                    Selection::default(),
                    Resolution::Settle { action: None, found: Settlement::Ran },
                )),
                5 => assert!(
                    changes.drain(..).filter(|id| ledger.undo(id, &Reviewer::default()).is_ok()).count() > 1
                ),
                6 => run_sql(
                    place,
                    "UPDATE callpact_calls SET state = 'processed' WHERE state = 'migrated' AND seq % 2 = 0; DELETE FROM callpact_calls WHERE seq % 7 = 0",
                ),
                _ => assert!(
                    ledger
                        .prune(
                            Time::from_unix_millis(-5 * HOUR),
                            &Filter::default(),
                            InReview::Delete,
                            |_| {}
                        )
                        .unwrap()
                        .deleted
                        > 0
                ),
            }
            assert_equal_to_scan(&ledger, &Selection::default());
            assert_queue_equal_to_scan(&ledger);
            for _ in 0..3 {
                assert_equal_to_scan(&ledger, &dice.selection());
            }
        }
        ledger.prune(Time::now(), &Filter::default(), InReview::Delete, |_| {}).unwrap();
        for table in ["counts", "changes", "changed_calls"] {
            assert_eq!(rows_in(place, &format!("callpact_{table}")), 0, "{table}");
        }
    });
}

#[test]
fn writers_reviewers_and_a_pruner_at_once_keep_the_counts_right() {
    on_both_stores_and_pooled(|place| {
        let contract = ticket(&[OPEN]);
        let (ledger, _) = open(place, &contract);
        std::thread::scope(|scope| {
            for worker in 0..4 {
                let contract = &contract;
                scope.spawn(move || {
                    let ((ledger, recorder), mut dice) = (open(place, contract), Dice(worker));
                    let ledger = ledger.with_contracts([contract.clone()]);
                    for round in 0..3 {
                        record_all(&recorder, (0..12).map(|n| dice.call(format!("{worker}-{round}-{n}"))));
                        match worker {
                            0 => {
                                _ = ledger
                                    .prune(dice.time(), &Filter::default(), InReview::Delete, |_| {})
                                    .unwrap()
                            }
                            1 => _ = change_group(&ledger, Selection::default(), Resolution::Dismiss),
                            _ => {
                                if let Some(id) = change_group(&ledger, Selection::default(), set_priority())
                                {
                                    _ = ledger.undo(&id, &Reviewer::default());
                                }
                            }
                        }
                    }
                });
            }
        });
        assert_equal_to_scan(&ledger, &Selection::default());
        assert_queue_equal_to_scan(&ledger);
    });
}

#[test]
fn a_key_that_becomes_sensitive_leaves_the_counts() {
    on_both_stores(|place| {
        let schema = Schema::from_json_schema(&json(
            r#"{"type":"object","properties":{"scores":{"type":"object","additionalProperties":{"type":"integer"}}}}"#,
        ))
        .unwrap();
        let ledger = Ledger::open(&place.location).unwrap();
        let tool =
            |paths: &[_]| ledger.tool_recorder("rate", &schema, paths, &RecordOptions::default()).unwrap();
        let shown = || {
            format!("{:?}", (ledger.overview(&Selection::default()), ledger.queue(&Selection::default(), 9)))
        };
        let open = tool(&[]);
        for n in 0..3 {
            open.record(Call::new(n.to_string(), r#"{"scores":{"kestrel":"high"}}"#)).unwrap();
        }
        assert!(shown().contains("kestrel"));
        tool(&["/scores".parse().unwrap()]).record(Call::new("later", "{}")).unwrap();
        for counted in [3, 0] {
            assert!(!shown().contains("kestrel"), "{}", shown());
            assert_equal_to_scan(&ledger, &Selection::default());
            assert_eq!(ledger.update_counts(|_| {}).unwrap(), counted);
        }
    });
}

#[test]
fn an_older_format_gives_the_same_reports_before_and_after_its_upgrade() {
    for format in [1, 2] {
        on_both_stores(|place| {
            crate::upgrade::restore_in_format(place, format);
            let reader = Ledger::open_existing(&place.location).unwrap();
            // This leaves out the claims whose lease has ended, which the first report would write down.
            run_sql(place, "DELETE FROM callpact_claims WHERE state = 'running'");
            let reports = || {
                assert_equal_to_scan(&reader, &Selection::default());
                assert_queue_equal_to_scan(&reader);
                (reader.overview(&Selection::default()).unwrap(), reader.changes(9).unwrap())
            };
            let before = reports();
            assert_eq!((before.0.total.calls, crate::upgrade::stored_format(place)), (13, format));
            let writer = Ledger::open(&place.location).unwrap();
            assert_eq!(reports(), before);
            assert_eq!(writer.update_counts(|_| {}).unwrap(), 13);
            assert_eq!((reports(), rows_in(place, "callpact_calls WHERE profile IS NULL")), (before, 0));
        });
    }
}

#[callpact_testkit::needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn roles_that_could_read_or_write_the_calls_still_can_after_the_upgrade() {
    let place = Place::postgres().unwrap();
    crate::upgrade::restore_in_format(&place, 2);
    let name = &place.name;
    place.psql(&format!(
        "CREATE ROLE {name}_r; CREATE ROLE {name}_w; GRANT USAGE ON SCHEMA {name} TO {name}_r, {name}_w; \
         GRANT SELECT ON ALL TABLES IN SCHEMA {name} TO {name}_r; \
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {name} TO {name}_w; \
         GRANT USAGE ON ALL SEQUENCES IN SCHEMA {name} TO {name}_w"
    ));
    drop(Ledger::open(&place.location).unwrap());
    let as_role = |role| Ledger::open(format!("{}%20-crole%3D{name}_{role}", place.location)).unwrap();
    let (reader, writer) = (as_role("r"), as_role("w"));
    writer.recorder(&ticket(&[]), &RecordOptions::default()).unwrap().record(call("new", 1, "?")).unwrap();
    writer.dismiss("new", "noise").unwrap();
    for n in 0..3 {
        insert_as_format_1(&place, &format!("{n}-"), 100);
    }
    assert_eq!((reader.update_counts(|_| {}).unwrap(), reader.changes(9).unwrap().len()), (0, 1));
    assert_equal_to_scan(&reader, &Selection::default());
    place.psql(&format!("REVOKE ALL ON callpact_counts FROM {name}_r"));
    assert_equal_to_scan(&reader, &Selection::default());
    place.psql(&format!("DROP OWNED BY {name}_r, {name}_w; DROP ROLE {name}_r, {name}_w"));
}

#[test]
fn a_new_model_prompt_or_version_is_marked_on_its_day() {
    let place = Place::sqlite();
    let (ledger, recorder) = open(&place, &ticket(&[]));
    let days = ["aa", "aab", "aa", "aab", "bbb", "aa"];
    for (day, models) in (0..).zip(days) {
        for (n, model) in models.chars().enumerate() {
            let time = Some(Time::from_unix_millis(day * 24 * HOUR));
            recorder
                .record(Call { model: Some(model.into()), time, ..call(&format!("{day}{n}"), 1, LOW) })
                .unwrap();
        }
    }
    let switches = ledger.overview(&Selection::default()).unwrap().switches;
    let marks: Vec<_> =
        switches.iter().map(|it| format!("{} {} {}", it.day.date(), it.kind, it.value)).collect();
    assert_eq!(marks, ["1970-01-02 model b", "1970-01-06 model a"]);
}

#[test]
fn a_cause_is_one_word_that_reads_back() {
    let error =
        json(r#"{"code":"predicate","stage":"step","step":"map /a:b=c","path":["it's $(x)",3,"é/%"]}"#);
    let cause = Cause::of_error(&error);
    assert_eq!(cause.to_string(), "refusal:step=map%20/a%3Ab%3Dc:/it%27s%20%24%28x%29/*/%C3%A9~1%25");
    assert_eq!(cause.to_string().parse::<Cause>().unwrap(), cause);
    assert!(["", "max", "refusal:", "refusal:max:priority"].iter().all(|it| it.parse::<Cause>().is_err()));
}

#[test]
fn a_sample_can_block_a_rollout_and_never_calls_it_safe() {
    on_both_stores(|place| {
        let contract = ticket(&[OPEN]);
        let (ledger, recorder) = open(place, &contract);
        let noted = LOW.replace('}', r#","note":"n"}"#);
        record_all(&recorder, (0..210).map(|n| call(&n.to_string(), 1, if n == 0 { HIGH } else { &noted })));
        let run = |contract, extent| {
            let go_on = || ControlFlow::Continue(());
            ledger.rollout(contract, &Filter::default(), &ReplayOptions::default(), extent, go_on).unwrap()
        };
        let (sample, whole) = (run(&contract, Extent::Sample), run(&contract, Extent::Whole));
        assert_eq!((sample.readiness(), sample.replayed, sample.calls), (Readiness::Unknown, 200, 210));
        assert_eq!((whole.readiness(), &whole.status.traffic), (Readiness::Safe, &sample.status.traffic));
        assert_eq!((sample.proposals[0].keys[0].calls, whole.proposals[0].keys[0].calls), (200, 209));
        let (old_slip, new_slip) =
            (ticket(&[OPEN, ("== 3 ?", "== 4 ?")]), ticket(&[OPEN, ("'normal'", "'slow'")]));
        assert_eq!(run(&old_slip, Extent::Sample).readiness(), Readiness::Unknown);
        assert_eq!(run(&old_slip, Extent::Whole).readiness(), Readiness::Blocked);
        assert_eq!(run(&new_slip, Extent::Sample).readiness(), Readiness::Blocked);
    });
}
