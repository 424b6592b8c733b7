//! How long each page of `callpact ui` takes with ten thousand calls and with a million, and the server's peak memory.
//!
//! `cargo bench -p callpact-cli --bench ui` runs it on SQLite, and under `.ci/postgres` on PostgreSQL too. Two numbers
//! after `--` give other sizes. The calls are the demo's, so the queue and every group grow with the ledger.

#[allow(dead_code)]
#[path = "../tests/ui/server.rs"]
mod server;

use std::time::{Duration, Instant};

use callpact_ledger::Ledger;
use callpact_testkit::Place;
use server::Ui;

const RUNS: usize = 9;
const CONTRACTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../callpact-ui/src/demo");

struct Measured {
    /// Each page's name and its median time.
    pages: Vec<(&'static str, Duration)>,
    /// The time from the command's start to its link, which includes counting the calls.
    start: Duration,
    peak_mib: Option<u64>,
}

fn main() {
    let sizes: Vec<u64> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let sizes = sizes.try_into().unwrap_or([10_000, 1_000_000]);
    let sqlite: fn() -> Option<Place> = || Some(Place::sqlite());
    for (store, place) in [("SQLite", sqlite), ("PostgreSQL", Place::postgres)] {
        let [Some(small), Some(large)] = sizes.map(|calls| place().map(|place| measure(&place, calls)))
        else {
            continue;
        };
        println!("\n| {store} | {} calls | {} calls | Ratio |\n|---|--:|--:|--:|", sizes[0], sizes[1]);
        let starts = [("Starting the command", small.start, large.start)];
        let pages =
            small.pages.iter().zip(&large.pages).map(|(&(name, small), &(_, large))| (name, small, large));
        for (name, small, large) in pages.chain(starts) {
            println!("| {name} | {small:.1?} | {large:.1?} | {:.1} |", large.div_duration_f64(small));
        }
        if let (Some(small), Some(large)) = (small.peak_mib, large.peak_mib) {
            println!("| Peak memory | {small} MiB | {large} MiB | |");
        }
    }
}

fn measure(place: &Place, calls: u64) -> Measured {
    callpact_ui::demo::fill(&Ledger::open(&place.location).unwrap(), calls).unwrap();
    if place.is_postgres() {
        // A server that has run for a while has done this by itself.
        place.psql("VACUUM ANALYZE");
    }
    let (ticket, refund, started) =
        (format!("{CONTRACTS}/ticket.yaml"), format!("{CONTRACTS}/refund.yaml"), Instant::now());
    let ui = Ui::start(&["--ledger", &place.location, &ticket, &refund]);
    let start = started.elapsed();

    let link = |page: &str, start: &str| {
        ui.get(page).links(start).into_iter().next().unwrap_or_else(|| panic!("{page} has no {start}"))
    };
    let (group, day) = (link("review", "./group?"), link("", "./calls?from="));
    let call = link(&group, "./call?");
    let mut pages: Vec<_> = [
        ("Overview", ""),
        ("Overview of a model", "?model=pretend-1&name=refund"),
        ("Overview of a label", "?label=tenant%3Dpretend-bank"),
        ("Calls", "calls"),
        ("Calls, the second page", &link("calls", "./calls?after=")),
        ("Calls refused on a day", &day),
        ("Calls of a cause", &link("", "./calls?cause=")),
        ("Calls of an old model", "calls?model=pretend-1"),
        ("Calls of a common label", "calls?label=tenant%3Dpretend-bank"),
        ("Calls of a rare label", "calls?label=trace%3Dhttps://traces.example/7"),
        ("Calls that match nothing", "calls?model=pretend-1&prompt=support-b"),
        ("Calls in a rare state", "calls?state=dismissed"),
        ("Review", "review"),
        ("Review of a model", "review?model=pretend-2"),
        ("Review of a label", "review?label=tenant%3Dpretend-bank"),
        ("The largest group", &group),
        ("A call", &call),
        ("Changes", "changes"),
        ("Rollout", "rollout"),
    ]
    .map(|(name, page)| (name, median(|| _ = ui.get(page).has_status(200))))
    .into();

    let page = ui.get(&call);
    let (draft, revision) = (page.control("draft"), page.control("revision"));
    let typed = [("draft", &*draft), ("revision", &revision), ("value-f-priority", "0"), ("part", "editor")];
    pages.push(("The check while typing", median(|| _ = ui.post(&call, &typed).has_status(200))));
    let plan = [("do", "set"), ("at", "/priority"), ("value", "high")];
    pages.push(("The preview of the largest group", median(|| _ = ui.post(&group, &plan).has_status(200))));
    Measured { pages, start, peak_mib: peak_mib(&ui) }
}

fn median(request: impl Fn()) -> Duration {
    let mut times = [(); RUNS].map(|()| {
        let start = Instant::now();
        request();
        start.elapsed()
    });
    times.sort();
    times[RUNS / 2]
}

/// Only Linux tells it in this way.
fn peak_mib(ui: &Ui) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", ui.child.id())).ok()?;
    Some(status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse::<u64>().ok()? >> 10)
}
