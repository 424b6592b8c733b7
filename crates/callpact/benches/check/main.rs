//! From bytes to a verdict, beside the `jsonschema` crate and jiter's skip.
//!
//! An argument keeps only the lines whose title contains it.

mod shapes;

use std::hint::black_box;

use callpact::json::Object;
use callpact::reply::{Offer, Toolset};
use callpact::{ParseOptions, Schema, Value};
use callpact_testkit::{Race, Times, public_data, read, repository};
use jsonschema::Validator;
use jsonschema::json::JsonText;

const WORKLOADS: [&str; 5] = ["flat-small", "query", "file-edit", "rows", "tree"];

/// One schema, built by each library, with the texts to check against it.
struct Job {
    ours: Schema,
    tools: Toolset,
    on_value: Validator,
    on_text: Validator<JsonText>,
    texts: Vec<Vec<u8>>,
}

impl Job {
    fn new(schema: &Value, texts: impl IntoIterator<Item = String>) -> Self {
        let theirs = to_serde(schema);
        let ours = Schema::from_json_schema(schema).expect("a schema");
        Self {
            tools: Toolset::new([Offer::new("run", ours.clone())]).expect("one tool"),
            ours,
            on_value: jsonschema::options().should_validate_formats(true).build(&theirs).expect("a schema"),
            on_text: (jsonschema::options_for::<JsonText>().should_validate_formats(true))
                .build(&theirs)
                .expect("a schema"),
            texts: texts.into_iter().map(String::into_bytes).collect(),
        }
    }
}

fn to_serde(value: &Value) -> serde_json::Value {
    serde_json::from_str(&value.to_string()).expect("JSON")
}

/// Runs `check` on every text, and fails unless it holds for each.
#[inline(always)]
fn each(jobs: &[Job], check: impl Fn(&Job, &[u8]) -> bool) {
    for job in jobs {
        job.texts.iter().for_each(|text| assert!(check(job, black_box(text))));
    }
}

fn best_rival(times: &Times) -> f64 {
    times.of("Value").min(times.of("json-text"))
}

/// Gives how many times faster than the faster rival `validate` is.
fn accept(title: &str, jobs: &[Job], parse: bool) -> f64 {
    let mut race =
        Race::default().enter("validate", || each(jobs, |job, text| job.ours.validate(text).is_ok()));
    if parse {
        race = race.enter("parse", || each(jobs, |job, text| job.ours.parse(text).is_ok()));
        let is_accepted =
            |job: &Job, text: &[u8]| job.tools.parse("run", text, &ParseOptions::default()).is_ok();
        race = race.enter("toolset", move || each(jobs, is_accepted));
    }
    let times = race
        .enter("Value", || {
            each(jobs, |job, text| job.on_value.is_valid(&serde_json::from_slice(text).unwrap()))
        })
        .enter("json-text", || {
            each(jobs, |job, text| job.on_text.is_valid(JsonText::parse(text).unwrap().root()))
        })
        .enter("jiter", || each(jobs, |_, text| jiter::Jiter::new(text).next_skip().is_ok()))
        .run(title);
    let gain = best_rival(&times) / times.of("validate");
    print!("  {gain:.2}x faster than jsonschema, {:.2}x the time of jiter", times.ratio("validate", "jiter"));
    if parse {
        print!("; parse takes {:.2}x the time of validate", times.ratio("parse", "validate"));
    }
    println!();
    gain
}

/// Filling defaults, beside the same text with none to fill.
fn fill(title: &str, schema: &Value, value: &Value) {
    let schema = Schema::from_json_schema(schema).expect("a schema");
    let (text, options) = (value.to_string(), ParseOptions { defaults: true, ..ParseOptions::default() });
    let parse = |text| schema.parse_with(black_box::<&str>(text), &options).expect("a valid value");
    let complete = parse(&text).value().to_string();
    assert!(parse(&text).has_repairs() && !parse(&complete).has_repairs());
    let times = Race::default()
        .enter("complete", || parse(&complete))
        .enter("parse", || parse(&text))
        .enter("with its text", || parse(&text).json().len())
        .enter("with its repairs", || parse(&text).repairs().len())
        .run(title);
    println!("  {:.2}x the time of complete text", times.ratio("parse", "complete"));
}

fn refuse(title: &str, jobs: &[Job]) {
    fn worded(messages: impl Iterator<Item = String>) -> bool {
        messages.map(black_box).count() > 0
    }
    let ours = |job: &Job, text: &[u8]| {
        job.ours
            .validate(text)
            .is_err_and(|refusal| worded(refusal.errors().iter().map(callpact::Error::message)))
    };
    let on_value = |job: &Job, text: &[u8]| {
        worded(
            job.on_value.iter_errors(&serde_json::from_slice(text).unwrap()).map(|error| error.to_string()),
        )
    };
    let on_text = |job: &Job, text: &[u8]| {
        worded(job.on_text.iter_errors(JsonText::parse(text).unwrap().root()).map(|error| error.to_string()))
    };
    let times = Race::default()
        .enter("validate", || each(jobs, ours))
        .enter("Value", || each(jobs, on_value))
        .enter("json-text", || each(jobs, on_text))
        .run(title);
    println!("  {:.2}x faster than jsonschema", best_rival(&times) / times.of("validate"));
}

fn build(title: &str, schema: &Value) {
    let theirs = to_serde(schema);
    let times = Race::default()
        .enter("callpact", || Schema::from_json_schema(black_box(schema)).unwrap())
        .enter("jsonschema", || jsonschema::validator_for(black_box(&theirs)).unwrap())
        .run(title);
    println!("  {:.2}x faster than jsonschema", times.ratio("jsonschema", "callpact"));
}

/// The value with every object's keys in reverse, which also puts union tags last.
fn reversed(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(reversed).collect(),
        Value::Object(members) => {
            let entries = members.entries().iter().rev().map(|(key, value)| (key.clone(), reversed(value)));
            Value::Object(entries.collect::<Object>())
        }
        scalar => scalar.clone(),
    }
}

/// The value with each object's keys in an order of their own, so that no order can be foreseen.
fn shuffled(value: &Value, seed: &mut u64) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| shuffled(item, seed)).collect(),
        Value::Object(members) => {
            let mut entries: Vec<_> =
                members.iter().map(|(key, value)| (key, shuffled(value, seed))).collect();
            for at in 1..entries.len() {
                *seed = seed.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
                entries.swap(at, (*seed >> 33) as usize % (at + 1));
            }
            Value::Object(entries.into_iter().collect())
        }
        scalar => scalar.clone(),
    }
}

/// One line with a space after each comma and colon, as Python writes it.
fn spaced(value: &Value) -> String {
    let indented = format!("{value:#}");
    let lines = indented.lines().map(str::trim_start);
    lines.flat_map(|line| [line, if line.ends_with(',') { " " } else { "" }]).collect()
}

/// A way to write a value, and the words that a title gains for it.
type Spelling = (&'static str, fn(&Value) -> String);

const SPELLINGS: [Spelling; 5] = [
    ("", Value::to_string),
    (", keys reversed", |value| reversed(value).to_string()),
    (", keys shuffled", |value| shuffled(value, &mut 1).to_string()),
    (", spaced", spaced),
    (", indented", |value| format!("{value:#}")),
];

fn real_calls(records: &[Value], valid: bool, spell: fn(&Value) -> String) -> Vec<Job> {
    let job = |record: &Value| {
        let tests = record["tests"].as_array().unwrap_or_default().iter();
        let texts = tests.filter(|test| test["valid"] == valid.into()).map(|test| spell(&test["data"]));
        Job::new(&record["schema"], texts)
    };
    records.iter().map(job).collect()
}

fn main() {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let wanted = |title: String| Some(title).filter(|title| title.contains(&filter));
    let file = |name: &str, file: &str| -> Value {
        read(repository("cases/workloads").join(name).join(file)).parse().expect("JSON")
    };
    let calls = callpact_testkit::has_public_data().then(|| read(public_data("real/calls/calls.jsonl")));
    let calls: Option<Vec<Value>> =
        calls.map(|text| text.lines().map(|it| it.parse().expect("JSON")).collect());

    for (how, spell) in SPELLINGS {
        let mut gains = Vec::new();
        for name in WORKLOADS {
            let job = Job::new(&file(name, "schema.json"), [spell(&file(name, "valid.json"))]);
            gains.extend(wanted(format!("accept {name}{how}")).map(|title| accept(&title, &[job], true)));
        }
        if gains.len() == WORKLOADS.len() {
            println!(
                "geometric mean{how}: {:.2}x",
                gains.iter().product::<f64>().powf(1.0 / gains.len() as f64)
            );
        }
        if let Some((calls, title)) = calls.as_ref().zip(wanted(format!("accept real calls{how}"))) {
            // Some of these have undeclared keys, which `parse` would act on.
            accept(&title, &real_calls(calls, true, spell), false);
        }
    }
    for shape in &shapes::SHAPES {
        for rows in [1, 200] {
            let (schema, value) = shape.with_rows(rows);
            for (how, spell) in &SPELLINGS[..2] {
                if let Some(title) = wanted(format!("shape {}, {rows} row(s){how}", shape.name)) {
                    accept(&title, &[Job::new(&schema, [spell(&value)])], true);
                }
            }
            if let Some(title) = wanted(format!("fill {rows} row(s)")).filter(|_| shape.name == "defaults") {
                fill(&title, &schema, &value);
            }
        }
    }
    for name in WORKLOADS {
        if let Some(title) = wanted(format!("refuse {name}")) {
            refuse(&title, &[Job::new(&file(name, "schema.json"), [file(name, "invalid.json").to_string()])]);
        }
    }
    if let Some((calls, title)) = calls.as_ref().zip(wanted("refuse real calls".into())) {
        refuse(&title, &real_calls(calls, false, Value::to_string));
    }
    for name in WORKLOADS {
        if let Some(title) = wanted(format!("build {name}")) {
            build(&title, &file(name, "schema.json"));
        }
    }
}
