//! What one repair adds to a call of 5 KB. An argument keeps only the cases that have it in their names.
//!
//! Each fault of `cases/one-repair` is put in each call at its first, middle and last place. The packages' benchmarks
//! time the same texts.

use callpact::{Accepted, ParseOptions, Schema, Value};
use callpact_testkit::{Race, case_lines};

/// The highest ratio to the clean call that is wanted, up to the value.
const MOST: f64 = 2.0;

fn lines(file: &str) -> Vec<Value> {
    case_lines(file).iter().map(|line| line.parse().expect("JSON")).collect()
}

/// Each text that `fault` makes of `clean`, with the name of its place.
fn damaged(clean: &str, fault: &Value) -> Vec<(&'static str, String)> {
    let text = |key: &str| fault[key].as_str().unwrap_or_default();
    let Some(from) = fault["from"].as_str() else {
        return vec![("around", format!("{}{clean}{}", text("before"), text("after")))];
    };
    let at = |start: usize| format!("{}{}{}", &clean[..start], text("to"), &clean[start + from.len()..]);
    match &clean.match_indices(from).map(|(start, _)| start).collect::<Vec<_>>()[..] {
        [] => Vec::new(),
        [only] => vec![("once", at(*only))],
        all @ [first, .., last] => {
            vec![("start", at(*first)), ("middle", at(all[all.len() / 2])), ("end", at(*last))]
        }
    }
}

fn main() {
    let filter = std::env::args().skip(1).find(|it| !it.starts_with("--")).unwrap_or_default();
    let (mut count, mut met) = (0, 0);
    for call in lines("one-repair/calls.jsonl") {
        let schema = Schema::from_json_schema(&call["schema"]).expect("a schema");
        let clean = call["value"].to_string();
        for fault in lines("one-repair/faults.jsonl") {
            for (place, text) in damaged(&clean, &fault) {
                let title = format!("{}, {}, {place}", call["name"], fault["name"]).replace('"', "");
                if !title.contains(&filter) {
                    continue;
                }
                let thorough = schema.parse_thoroughly(&text, &ParseOptions::default()).expect("a value");
                assert_eq!(Some(thorough.repairs()[0].code.as_str()), fault["code"].as_str());
                let times = Race::default()
                    .enter("clean", || schema.parse(&clean).map(Accepted::into_value))
                    .enter("repaired", || schema.parse(&text).map(Accepted::into_value))
                    .enter("clean verdict", || schema.parse(&clean))
                    .enter("repaired verdict", || schema.parse(&text))
                    .run(&title);
                assert_eq!(schema.parse(&text).expect("a value").to_json(), thorough.to_json());
                let (value, verdict) =
                    (times.ratio("repaired", "clean"), times.ratio("repaired verdict", "clean verdict"));
                println!(
                    "  {value:.2}x the clean call up to the value, and {verdict:.2}x for the verdict alone"
                );
                count += 1;
                met += usize::from(value <= MOST);
            }
        }
    }
    println!("{met} of {count} cost at most {MOST}x the clean call, up to the value");
}
