//! Side effects run at most once.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use callpact_ledger::{Claim, DEFAULT_LEASE, ErrorKind, Filter, Ledger, RecordOptions, Settlement, State};
use callpact_testkit::{on_both_stores, on_both_stores_and_pooled};

use crate::support::*;

#[test]
fn one_claimant_wins_and_finishing_makes_the_call_processed() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        record_all(&recorder, [call("a", 1, HIGH), call("refused", 1, "?")]);
        let claim = |id, action| ledger.claim(id, action, DEFAULT_LEASE).unwrap();
        assert_eq!(
            [claim("a", "mail"), claim("a", "mail"), claim("a", "page")],
            [Claim::Won, Claim::Running, Claim::Won]
        );
        ledger.finish("a", "mail").unwrap();
        assert_eq!((claim("a", "mail"), ledger.get("a").unwrap().state), (Claim::Done, State::Migrated));
        ledger.finish("a", "page").unwrap();
        assert_eq!(states(&ledger.get("a").unwrap()), "received validated migrated processed");
        assert_eq!(recorder.record(call("a", 1, HIGH)).unwrap().state, State::Processed);

        assert_eq!(claim("refused", "mail"), Claim::InReview);
        assert_eq!(ledger.mark_processed("refused").unwrap_err().kind(), ErrorKind::State);
        ledger.dismiss("refused", "spam").unwrap();
        assert_eq!(claim("refused", "mail"), Claim::Dismissed);
        assert_eq!(ledger.claim("absent", "mail", DEFAULT_LEASE).unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(ledger.finish("a", "unclaimed").unwrap_err().kind(), ErrorKind::NotFound);
    });
}

#[test]
fn a_claim_left_unfinished_goes_to_review_and_runs_again_only_on_a_persons_word() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        let all = ["retried", "ran", "did not", "slow"];
        for id in all {
            recorder.record(call(id, 1, HIGH)).unwrap();
            assert_eq!(ledger.claim(id, "mail", Duration::ZERO).unwrap(), Claim::Won);
        }
        let claim = |id| ledger.claim(id, "mail", DEFAULT_LEASE).unwrap();
        assert_eq!([claim("retried"), claim("retried")], [Claim::InReview; 2]);
        let queue: Vec<_> = ledger.review(&Filter::default()).unwrap().map(Result::unwrap).collect();
        assert!(queue.iter().map(|record| record.request_id.as_str()).eq(all));
        assert_eq!(queue[1].reason(), "mail was claimed and never finished");

        assert_eq!(ledger.settle("ran", "mail", Settlement::Ran).unwrap().state, State::Processed);
        assert_eq!(ledger.settle("did not", "mail", Settlement::DidNotRun).unwrap().state, State::Migrated);
        ledger.finish("slow", "mail").unwrap();
        assert_eq!(ledger.get("slow").unwrap().state, State::Processed);
        assert_eq!(all.map(claim), [Claim::InReview, Claim::Done, Claim::Won, Claim::Done]);
        assert_eq!(
            ledger.settle("did not", "mail", Settlement::DidNotRun).unwrap_err().kind(),
            ErrorKind::State
        );
    });
}

#[test]
fn a_failed_effect_goes_to_review() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[OPEN]));
        recorder.record(call("a", 1, HIGH)).unwrap();
        let run = |outcome: Result<u8, &'static str>| ledger.run_once("a", "mail", || outcome).unwrap();
        assert_eq!(
            [run(Err("no route")), run(Ok(1))],
            [(Claim::Won, Some(Err("no route"))), (Claim::InReview, None)]
        );
        assert_eq!(ledger.get("a").unwrap().reason(), "mail failed: no route");
    });
}

const RACED: usize = 60;
const RACER: &str = "CALLPACT_TEST_RACER";

/// Makes the ledger, records every call in bulk and singly, and claims each, from its own starting point.
fn race(start: usize, location: &str) {
    let contract = ticket(&[]);
    println!("\nready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    let ledger = Ledger::open(location).unwrap();
    let recorder = ledger.recorder(&contract, &RecordOptions::default()).unwrap();
    let mut order: Vec<_> = (0..RACED).map(|n| ((n + start * 7) % RACED).to_string()).collect();
    if start % 2 == 1 {
        order.reverse();
    }
    let announce = |receipt: callpact_ledger::Result<callpact_ledger::Receipt>| {
        Some(receipt.unwrap())
            .filter(|it| it.is_new)
            .into_iter()
            .for_each(|it| println!("won record {}", it.request_id));
    };
    recorder
        .record_all(order.iter().filter(|id| id.as_str() < "4").map(|id| call(id, 1, HIGH)), announce)
        .unwrap();
    for id in (0..RACED).map(|n| n.to_string()) {
        announce(recorder.record(call(&id, 1, HIGH)));
        let effect = || writeln!(std::io::stdout(), "won claim {id}");
        assert_ne!(ledger.run_once(&id, "mail", effect).unwrap().0, Claim::InReview);
    }
}

#[test]
fn eight_processes_racing_leave_one_record_and_one_claim_each() {
    if let Some((start, location)) = std::env::var(RACER).ok().as_deref().and_then(|it| it.split_once(' ')) {
        return race(start.parse().unwrap(), location);
    }
    on_both_stores_and_pooled(|place| {
        let start = |number| {
            let mut racer = Command::new(std::env::current_exe().unwrap());
            racer
                .args(["eight_processes_racing", "--nocapture"])
                .env(RACER, format!("{number} {}", place.location));
            let mut racer = racer.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let mut lines = BufReader::new(racer.stdout.take().unwrap()).lines().map(Result::unwrap);
            assert!(lines.any(|line| line == "ready"));
            (racer, lines)
        };
        let mut racers: Vec<_> = (0..8).map(start).collect();
        racers.iter_mut().for_each(|(racer, _)| drop(racer.stdin.take()));
        let mut wins = Vec::new();
        for (mut racer, lines) in racers {
            wins.extend(lines.filter(|line| line.starts_with("won ")));
            assert!(racer.wait().unwrap().success());
        }
        let mut expected: Vec<_> =
            (0..RACED).flat_map(|n| [format!("won claim {n}"), format!("won record {n}")]).collect();
        wins.sort();
        expected.sort();
        assert_eq!(wins, expected);

        let ledger = Ledger::open_existing(&place.location).unwrap();
        let records: Vec<_> = ledger.records(&Filter::default()).unwrap().map(Result::unwrap).collect();
        assert_eq!(records.len(), RACED);
        for record in records {
            assert_eq!(states(&record), "received validated migrated processed");
            assert_eq!(ledger.actions(&record.request_id).unwrap().len(), 1);
        }
    });
}
