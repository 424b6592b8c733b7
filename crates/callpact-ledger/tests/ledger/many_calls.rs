//! Replay and status on all cores give what they give on one.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::thread;

use callpact::guard::{Guard, Offer, Policy};
use callpact::{Schema, Value};
use callpact_contract::contract::Loader;
use callpact_ledger::{Call, Extent, Filter, Ledger, RecordOptions, Replay, ReplayOptions, ToolReplay};
use callpact_testkit::{Place, on_both_stores};

use crate::support::*;

/// Enough for several pages and batches. Some are refused, and some need repairs.
fn calls() -> impl Iterator<Item = Call> + Send {
    (0..1500).map(|number| {
        let id = format!("r{number}");
        match number % 7 {
            0 => call(&id, 1, HIGH),
            1 => call(&id, 1, LOW),
            2 => call(&id, 2, &URGENT.replace(":3", ":4")),
            3 => call(&id, 2, &format!("Sure: {URGENT}")),
            _ => call(&id, 2, URGENT),
        }
    })
}

#[test]
fn the_report_and_the_status_are_those_of_one_thread() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        record_all(&recorder, calls());
        // The first edit recovers calls that then cannot go back, and the second changes decisions.
        let next = ticket(&[("integer <= 3", "integer <= 4"), ("== 3 ?", "== 1 ?")]);
        let all = Filter::default();
        for most_changes in [0, 40, 5000] {
            let options = ReplayOptions { most_changes, ..ReplayOptions::default() };
            let (replay, records) =
                (Replay::new(&next, &options), || ledger.records_under(&next, &all).unwrap());
            let in_turn = replay.run_with(records(), |_, _| Ok(Value::Null)).unwrap();
            assert_eq!((in_turn.regressions, in_turn.recovered), (1286, 214));
            let mut heard = 0;
            assert_eq!(ledger.replay_with(&next, &all, &options, || heard += 1).unwrap(), in_turn);
            assert_eq!((replay.run(records()).unwrap(), heard), (in_turn, 1500));
        }
        let (written, options) =
            (ticket(&[("write: 1", "write: 2"), ("[high, 3]", "[high, 2]")]), ReplayOptions::default());
        for contract in [next, written] {
            let in_turn =
                ledger.rollout(&contract, &all, &options, Extent::Whole, || ControlFlow::Continue(()));
            assert_eq!(ledger.status(&contract, &all, &options, || {}).unwrap(), in_turn.unwrap().status);
        }
    });
}

#[test]
fn a_function_of_the_program_is_called_in_order_on_the_callers_thread() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let note = {
        let seen = Arc::clone(&seen);
        move |value: &Value| {
            seen.lock().unwrap().push((thread::current().id(), value["n"].as_integer::<u32>().unwrap()));
            Ok(true.into())
        }
    };
    let text = "{contract: counted, versions: {1: {def: {n: number}}}, decisions: {noted: {call: note}}}";
    let contract = Loader::new().function("note", note).text(text).unwrap();
    let place = Place::sqlite();
    let (ledger, recorder) = open(&place, &contract);
    record_all(&recorder, (0..100).map(|n| call(&format!("r{n}"), 1, &format!(r#"{{"n":{n}}}"#))));
    seen.lock().unwrap().clear();
    assert!(ledger.replay(&contract, &Filter::default()).unwrap().passed());
    assert_eq!(*seen.lock().unwrap(), (0..100).map(|n| (thread::current().id(), n)).collect::<Vec<_>>());
}

#[test]
fn a_callback_of_a_plain_tool_is_called_on_the_callers_thread() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let note = {
        let seen = Arc::clone(&seen);
        move |_: &Value| {
            seen.lock().unwrap().push(thread::current().id());
            true
        }
    };
    let plain = Schema::define(&r#"{"n":"number"}"#.parse().unwrap()).unwrap();
    let place = Place::sqlite();
    let ledger = Ledger::open(&place.location).unwrap();
    let recorder = ledger.tool_recorder("count", &plain, &[], &RecordOptions::default()).unwrap();
    for n in 0..100 {
        recorder.record(Call::new(format!("r{n}"), format!(r#"{{"n":{n}}}"#))).unwrap();
    }
    let guard = Guard::new([Offer::new("count", plain.narrow("noted", note))], Policy::default()).unwrap();
    let (replay, all) = (ToolReplay::new(guard, &ReplayOptions::default()), Filter::default());
    let report = ledger.replay_tools(&replay, &all, || {}).unwrap();
    assert_eq!(report.total().accepted, 100);
    assert_eq!(replay.run(ledger.tool_records(&all).unwrap()).unwrap(), report);
    let seen = seen.lock().unwrap();
    assert!(seen.len() >= 200 && seen.iter().all(|&id| id == thread::current().id()));
}
