//! How the time of each report grows with the ledger. The target is three times at most, from 10,000 calls to a million.
//!
//! `.ci/postgres cargo bench -p callpact-ledger --bench reports` measures both stores. A number after `--` is taken
//! for the larger size.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use callpact_contract::contract::Contract;
use callpact_ledger::{
    Call, CallOutcome, Extent, Filter, Labels, Ledger, Paging, RecordOptions, ReplayOptions, Selection,
    State, Time,
};
use callpact_testkit::{Place, on_both_stores, read, repository};

const SMALL: usize = 10_000;
const DAYS: i64 = 30;
const DAY_MILLIS: i64 = 86_400_000;
const START: i64 = 20_000 * DAY_MILLIS;

/// Call `n` of `size`, which are spread over the same days whatever their number. A tenth waits in review.
fn call(n: usize, size: usize) -> Call {
    let chance = (n as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    let text =
        format!(r#"{{"title":"Order {n}","priority":2,"customerId":"C-7{n:06}","actions":["track"]}}"#);
    let (version, text) = match chance % 100 {
        0..6 => (2, text.replace(":2,", ":7,")),
        6..8 => (2, text.replace(":2,", ":3,").replace(r#""track""#, "")),
        8..10 => (2, text[..30].into()),
        10..18 => (2, text.replacen('{', r#"{"note":"again","#, 1)),
        18..22 => (2, format!("```json\n{text}\n```")),
        22..60 => (1, format!(r#"{{"title":"Order {n}","priority":"low","actions":[]}}"#)),
        _ => (2, text),
    };
    Call {
        schema_version: Some(version),
        model: Some(["small", "medium", "large"][(chance / 100 % 3) as usize].into()),
        labels: Labels::from([
            ("tenant".into(), (chance / 300 % 5).to_string()),
            ("trace".into(), n.to_string()),
        ]),
        time: Some(Time::from_unix_millis(START + DAYS * DAY_MILLIS / size as i64 * n as i64)),
        ..Call::new(format!("req_{n:020}"), text)
    }
}

/// The median time of each report on a ledger with `size` calls.
fn measure(place: &Place, size: usize) -> Vec<(String, Duration)> {
    let contract = Contract::from_text(&read(repository("examples/rollout/ticket-v2.yaml"))).unwrap();
    let ledger = Ledger::open(&place.location).unwrap().with_contracts([contract.clone()]);
    let recorder = ledger.recorder(&contract, &RecordOptions::default()).unwrap();
    recorder
        .record_all((0..size).map(|n| call(n, size)), |receipt| assert!(receipt.unwrap().is_new))
        .unwrap();

    let mut times = Vec::new();
    let mut time = |name: String, report: &dyn Fn()| {
        let mut runs = [(); 9].map(|()| {
            let started = Instant::now();
            report();
            started.elapsed()
        });
        runs.sort();
        times.push((name, runs[runs.len() / 2]));
    };
    let day = Time::from_unix_millis(START + 10 * DAY_MILLIS);
    let labelled = |name: &str, value: &str| Filter {
        labels: Labels::from([(name.into(), value.into())]),
        ..Filter::default()
    };
    let cause = Selection { cause: "refusal:max:/priority".parse().ok(), ..Selection::default() };
    for (name, selection) in [
        ("all", Selection::default()),
        ("one day", Filter { since: Some(day), until: Some(day.next_day()), ..Filter::default() }.into()),
        ("one model", Filter { model: Some("large".into()), ..Filter::default() }.into()),
        ("one tenant", labelled("tenant", "3").into()),
        ("one trace", labelled("trace", "5000").into()),
        ("dismissed", Filter { state: Some(State::Dismissed), ..Filter::default() }.into()),
        ("repaired", Selection { outcome: Some(CallOutcome::Repaired), ..Selection::default() }),
        ("one cause", cause.clone()),
    ] {
        time(format!("overview, {name}"), &|| _ = ledger.overview(&selection).unwrap());
        time(format!("calls, {name}"), &|| _ = ledger.calls(&selection, &Paging::default()).unwrap());
        time(format!("queue, {name}"), &|| _ = ledger.queue(&selection, 100).unwrap());
    }
    time("faulty values".into(), &|| _ = ledger.faulty_values(&cause).unwrap());
    time("rollout from a sample".into(), &|| {
        let go_on = || ControlFlow::Continue(());
        ledger
            .rollout(&contract, &Filter::default(), &ReplayOptions::default(), Extent::Sample, go_on)
            .unwrap();
    });
    times
}

fn main() {
    let large = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1_000_000);
    on_both_stores(|place| {
        let twin = if place.is_postgres() { Place::postgres().unwrap() } else { Place::sqlite() };
        println!("{}, {SMALL} and {large} calls", if place.is_postgres() { "PostgreSQL" } else { "SQLite" });
        for ((name, small), (_, large)) in measure(&twin, SMALL).into_iter().zip(measure(place, large)) {
            println!("  {name:<24} {small:>9.2?} {large:>9.2?} {:>5.1} times", large.div_duration_f64(small));
        }
    });
}
