//! How many questions of inclusion are decided, and how long the slowest whole diff takes.

use std::time::{Duration, Instant};

use callpact::json_schema::Import;
use callpact::{Schema, Value};
use callpact_analysis::diff::{Diff, Objects};
use callpact_testkit::{case_lines, public_data, read};

fn main() {
    for name in ["compat.jsonl", "compat-hard.jsonl"] {
        measure(name, &case_lines(name), Objects::Exact);
    }
    if callpact_testkit::has_public_data() {
        let path = public_data("real/history/pairs.jsonl");
        let lines: Vec<_> = read(path).lines().map(String::from).collect();
        measure("real pairs, exact", &lines, Objects::Exact);
        measure("real pairs, default", &lines, Objects::AsParsed);
    }
}

fn measure(name: &str, lines: &[String], objects: Objects) {
    let import = Import::new().formats(objects == Objects::AsParsed);
    let (mut decided, mut refuted, mut wrong) = (0, 0, 0);
    let (mut total, mut slowest) = (Duration::ZERO, (Duration::ZERO, String::new()));
    for line in lines {
        let case: Value = line.parse().expect("a line of JSON");
        let start = Instant::now();
        let [old, new] =
            ["old", "new"].map(|side| Schema::from_json_schema_with(&case[side], &import).expect("a schema"));
        let diff = Diff::between(&old, &new, objects);
        let time = start.elapsed();
        (total, slowest) = (total + time, slowest.max((time, case["id"].to_string())));

        let verdicts = [diff.backward.as_str(), diff.forward.as_str()];
        decided += verdicts.iter().filter(|&&verdict| verdict != "unknown").count();
        refuted += verdicts.iter().filter(|&&verdict| verdict == "no").count();
        wrong += usize::from(
            case["backward"].as_bool().is_some_and(|it| verdicts[0] == if it { "no" } else { "yes" }),
        );
    }
    let ((time, id), asked) = (slowest, 2 * lines.len());
    println!(
        "{name}: {decided} of {asked} decided, {refuted} no, {wrong} wrong; {total:.1?} in all, slowest {time:.1?} ({id})"
    );
}
