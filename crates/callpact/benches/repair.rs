//! `parse` on real model outputs, beside Python's json_repair.
//!
//! `CALLPACT_PYTHON` names an interpreter that has `json_repair[schema]`; the default is `python3`.

use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use callpact::{Schema, Value};
use callpact_testkit::{public_data, read, repository, say_skipped};

/// As many rounds as json_repair gets.
const ROUNDS: usize = 5;

fn main() {
    if !callpact_testkit::has_public_data() {
        return;
    }
    let path = public_data("real/calls/raw-outputs.jsonl");
    let (mut count, mut accepted, mut ours) = (0, 0, 0.0);
    for record in read(&path).lines().map(|line| line.parse::<Value>().expect("JSON")) {
        let schema = Schema::from_json_schema(&record["schema"]).expect("a schema");
        let text = record["text"].as_str().expect("text");
        let seconds = |_| {
            let start = Instant::now();
            // json_repair gives a tree, so that one is built here too.
            drop(black_box(schema.parse(text).map(|call| call.into_parts()).map_err(|it| it.feedback())));
            start.elapsed().as_secs_f64()
        };
        ours += (0..ROUNDS).map(seconds).fold(f64::INFINITY, f64::min);
        accepted += usize::from(schema.parse(text).is_ok());
        count += 1;
    }
    println!("{count} real outputs, {accepted} accepted: callpact {:.2} ms", ours * 1e3);
    let Some((version, plain, guided)) = time_json_repair(&path) else {
        return say_skipped("json_repair is left out, as `json_repair[schema]` is not installed");
    };
    for (mode, theirs) in [("with the schema", guided), ("without a schema", plain)] {
        println!(
            "json_repair {version} {mode} {:.0} ms: callpact is {:.0}x as fast",
            theirs * 1e3,
            theirs / ours
        );
    }
}

/// Its version, and its seconds without schemas and with them.
fn time_json_repair(outputs: &Path) -> Option<(String, f64, f64)> {
    let python = std::env::var_os("CALLPACT_PYTHON").unwrap_or_else(|| "python3".into());
    let script = repository("crates/callpact/benches/time_json_repair.py");
    let output = Command::new(python).arg(script).arg(outputs).output().ok()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() || errors.contains("ModuleNotFoundError"), "{errors}");
    let mut words = std::str::from_utf8(&output.stdout).ok()?.split_whitespace();
    Some((words.next()?.into(), words.next()?.parse().ok()?, words.next()?.parse().ok()?))
}
