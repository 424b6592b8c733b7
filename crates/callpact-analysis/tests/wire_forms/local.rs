//! The forms for local servers, judged by llama.cpp, Ollama, llguidance and xgrammar themselves.
//!
//! `.ci/local-models` starts the servers, and names the program that asks them in `CALLPACT_LOCAL_JUDGE`.
//! Without it, the verdicts that it recorded on our own cases are replayed.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use callpact::document::Tool;
use callpact::json_schema::Import;
use callpact::wire::{LossKind, Target, WireTool, WireTools};
use callpact::{Schema, Value, object};
use callpact_analysis::sample::samples_up_to;
use callpact_testkit::{case_lines, generate, named_by, seeded};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::json;

/// Each thing that judges, with the target that is meant for it.
const ENGINES: [(&str, Target); 5] = [
    ("llama.cpp", Target::LlamaCpp),
    ("llguidance", Target::Vllm),
    ("xgrammar", Target::Vllm),
    ("ollama", Target::Ollama),
    // Ollama gives an output format to llama.cpp's grammar builder.
    ("llama.cpp output", Target::Ollama),
];

/// The tools of one request, each with values that are valid and values that are not.
struct Request {
    name: String,
    tools: Vec<Tool>,
    valid: Vec<Vec<Value>>,
    invalid: Vec<Value>,
}

impl Request {
    /// `tools` with up to `limit` samples of each.
    fn sampled(name: &str, tools: Vec<Tool>, limit: usize) -> Self {
        let samples = |tool: &Tool| {
            let schema = Schema::from_json_schema(&tool.input_schema).unwrap();
            let mut samples = samples_up_to(&schema, limit);
            let closed = schema.wire(Target::Llm);
            samples.retain(|sample| sample.as_object().is_some() && closed.encode(sample).is_ok());
            samples
        };
        Self { name: name.into(), valid: tools.iter().map(samples).collect(), tools, invalid: Vec::new() }
    }

    fn wired(&self, target: Target) -> WireTools {
        WireTools::from_tools(target, &self.tools, &Import::new()).unwrap()
    }

    /// The question to `engine` about the tools as their author wrote them.
    fn as_published(&self, engine: &str) -> Value {
        let tool = |(tool, valid): (&Tool, &Vec<Value>)| {
            object! {
                "name" => tool.name.as_str(), "description" => tool.description.as_deref().unwrap_or_default(),
                "schema" => tool.input_schema.clone(), "original" => tool.input_schema.clone(),
                "valid" => valid.clone(), "invalid" => self.invalid.clone(),
            }
        };
        object! { "engine" => engine, "tools" => self.tools.iter().zip(&self.valid).map(tool).collect::<Value>() }
    }

    /// The question to `engine` about the tools in the form of `target`.
    fn as_wired(&self, engine: &str, target: Target) -> Value {
        let tool = |(at, tool): (usize, &WireTool)| {
            let wire = tool.wire();
            let narrows = wire.losses().iter().any(|loss| loss.kind == LossKind::Narrowed);
            let encoded =
                self.valid[at].iter().map(|value| wire.encode(value)).filter(|it| it.is_ok() || !narrows);
            // A form that reports no loss must block every invalid value.
            let invalid = if wire.losses().is_empty() { self.invalid.clone() } else { Vec::new() };
            object! {
                "name" => tool.wire_name(), "description" => tool.description().unwrap_or_default(),
                "schema" => wire.schema().clone(), "original" => self.tools[at].input_schema.clone(),
                "valid" => encoded.map(Result::unwrap).collect::<Value>(), "invalid" => invalid,
            }
        };
        let tools: Value = self.wired(target).tools().iter().enumerate().map(tool).collect();
        object! { "engine" => engine, "tools" => tools }
    }
}

fn tool(name: &str, schema: &Value) -> Tool {
    Tool::list(&vec![object! { "name" => name, "inputSchema" => schema.clone() }].into()).unwrap().remove(0)
}

/// One verdict for each question: `ok`, or a word for the fault, then a colon and its details.
fn ask(questions: impl IntoIterator<Item = Value>) -> Vec<String> {
    let questions: Vec<_> = questions.into_iter().collect();
    let count = questions.len();
    let mut judge = Command::new(named_by("CALLPACT_LOCAL_JUDGE"));
    let mut child = judge.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(Value::from(questions).to_string().as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    let verdicts = json(str::from_utf8(&output.stdout).unwrap());
    let verdicts: Vec<_> =
        verdicts.as_array().unwrap().iter().map(|it| it.as_str().unwrap().to_owned()).collect();
    assert_eq!(verdicts.len(), count);
    verdicts
}

fn kind(verdict: &str) -> &str {
    verdict.split(':').next().unwrap()
}

/// The faults that `engine` finds in the forms of `requests`.
fn faults(requests: &[Request], engine: &str, target: Target) -> Vec<String> {
    let verdicts = ask(requests.iter().map(|request| request.as_wired(engine, target)));
    let found = requests.iter().zip(verdicts).filter(|(_, verdict)| verdict != "ok");
    found.map(|(request, verdict)| format!("{engine}: {}: {verdict}", request.name)).collect()
}

/// Our own cases. Each has the schema of one required key, or whole `tools`.
fn keyword_cases() -> Vec<Request> {
    let request = |case: Value| {
        let name = case["name"].as_str().unwrap();
        if case.get("tools").is_some() {
            return Request::sampled(name, Tool::list(&case["tools"]).unwrap(), 20);
        }
        let properties = object! { "a" => case["schema"].clone() };
        let root = object! { "type" => "object", "properties" => properties, "required" => vec!["a"] };
        let values = |key: &str| -> Vec<Value> {
            case[key].as_array().unwrap_or_default().iter().map(|it| object! { "a" => it.clone() }).collect()
        };
        Request {
            name: name.into(),
            tools: vec![tool("t", &root)],
            valid: vec![values("valid")],
            invalid: values("invalid"),
        }
    };
    case_lines("local/keywords.jsonl").iter().map(|line| request(json(line))).collect()
}

/// The schemas of `request` as they are sent.
fn forms(request: &Request, target: Target) -> Value {
    request.wired(target).tools().iter().map(|tool| tool.wire().schema().clone()).collect()
}

#[test]
fn the_forms_of_our_cases_are_those_that_the_servers_accepted() {
    let (cases, recorded) = (keyword_cases(), case_lines("local/verdicts.jsonl"));
    assert_eq!(recorded.len(), cases.len());
    for (case, recorded) in cases.iter().zip(recorded.iter().map(|line| json(line))) {
        for (engine, target) in ENGINES {
            // As text, since a grammar depends on the order of keys.
            let (now, then) =
                (forms(case, target).to_string(), recorded["forms"][target.as_str()].to_string());
            assert_eq!(now, then, "{}: the form has changed; run `.ci/local-models record`", case.name);
            assert_eq!(recorded["wire"][engine].as_str(), Some("ok"), "{}: {engine}", case.name);
        }
    }
}

#[callpact_testkit::needs(CALLPACT_LOCAL_JUDGE)]
#[test]
fn engines_accept_our_cases() {
    let cases = keyword_cases();
    let questions = cases.iter().flat_map(|case| {
        ENGINES
            .into_iter()
            .flat_map(|(engine, target)| [case.as_published(engine), case.as_wired(engine, target)])
    });
    let verdicts = ask(questions);
    let (mut lines, mut found) = (String::new(), Vec::new());
    for (case, verdicts) in cases.iter().zip(verdicts.chunks(2 * ENGINES.len())) {
        let each = || ENGINES.into_iter().zip(verdicts.chunks(2));
        let column = |at: usize| {
            Value::Object(each().map(|((engine, _), pair)| (engine, kind(&pair[at]).into())).collect())
        };
        let sent = Value::Object(
            ENGINES.into_iter().map(|(_, target)| (target.as_str(), forms(case, target))).collect(),
        );
        let line = object! { "name" => case.name.as_str(), "published" => column(0), "wire" => column(1), "forms" => sent };
        lines += &format!("{line}\n");
        let failed = each().filter(|(_, pair)| pair[1] != "ok");
        found.extend(failed.map(|((engine, _), pair)| format!("{engine}: {}: {}", case.name, pair[1])));
    }
    if std::env::var_os("CALLPACT_RECORD").is_some() {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/../../cases/local/verdicts.jsonl"), lines)
            .unwrap();
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
    // The schemas as they are written show that the judge can find each kind of fault.
    for fault in ["refused", "no grammar", "blocks", "lets through", "empty", "lost"] {
        assert!(verdicts.iter().step_by(2).any(|verdict| kind(verdict) == fault), "{fault}");
    }
}

#[callpact_testkit::needs(CALLPACT_LOCAL_JUDGE)]
#[test]
fn engines_accept_generated_schemas() {
    let mut runner = TestRunner::new(seeded(1));
    let request = |_| {
        let mut inner = Value::from(generate::schema().new_tree(&mut runner).unwrap().current());
        let name = inner.to_string();
        // A reference to the root must keep its meaning, so the schema is nested as a resource of its own.
        if let Some(members) = inner.as_object_mut() {
            members.insert("$id", "urn:example:generated".into());
        }
        let root =
            object! { "type" => "object", "properties" => object! { "a" => inner }, "required" => vec!["a"] };
        Request::sampled(&name, vec![tool("t", &root)], 12)
    };
    let requests: Vec<_> = (0..200).map(request).collect();
    // Merging and leaving out impossible parts change the constraints, so they cannot be looked for in a prompt.
    let grammars = ENGINES.into_iter().filter(|&(engine, _)| engine != "ollama");
    let found: Vec<_> = grammars.flat_map(|(engine, target)| faults(&requests, engine, target)).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

/// Each engine writes a range of integers out digit by digit, which is easy to get wrong.
#[callpact_testkit::needs(CALLPACT_LOCAL_JUDGE)]
#[test]
fn engines_accept_integer_ranges() {
    let ends = [-1205i64, -110, -9, 0, 1, 9, 19, 101, 1000, 20_050, 999_999_999_999_998];
    let values: Vec<_> = ends.iter().flat_map(|end| [end - 1, *end, end + 1]).collect();
    let bounds = || ends.into_iter().map(Some).chain([None]);
    let mut requests = Vec::new();
    for (least, most) in bounds().flat_map(|least| bounds().map(move |most| (least, most))) {
        let range = least.unwrap_or(i64::MIN)..=most.unwrap_or(i64::MAX);
        let mut property = callpact::json::Object::from_iter([("type", "integer".into())]);
        property.extend(least.map(|least| ("minimum", least.into())));
        property.extend(most.map(|most| ("maximum", most.into())));
        let root = object! { "type" => "object", "properties" => object! { "a" => property } };
        let arguments = |is_valid: bool| -> Vec<_> {
            values
                .iter()
                .filter(|it| range.contains(it) == is_valid)
                .map(|&it| object! { "a" => it })
                .collect()
        };
        let (tools, valid) = (vec![tool("t", &root)], vec![arguments(true)]);
        requests.push(Request { name: root.to_string(), tools, valid, invalid: arguments(false) });
    }
    let found: Vec<_> =
        ENGINES[..3].iter().flat_map(|&(engine, target)| faults(&requests, engine, target)).collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[callpact_testkit::needs(CALLPACT_LOCAL_JUDGE, CALLPACT_DATA)]
#[test]
fn engines_accept_real_tools_alone_and_in_their_lists() {
    let (mut alone, mut files) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (file, tool) in crate::real::tools() {
        alone.push(Request::sampled(&format!("{file} {}", tool.name), vec![tool.clone()], 8));
        files.entry(file).or_default().push(tool);
    }
    let lists: Vec<_> = files.into_iter().map(|(file, tools)| Request::sampled(&file, tools, 2)).collect();
    println!("{} valid values", alone.iter().map(|request| request.valid[0].len()).sum::<usize>());
    let mut found = Vec::new();
    for (engine, target) in &ENGINES[..4] {
        for (what, requests) in [("tools", &alone), ("lists", &lists)] {
            let mut published = BTreeMap::<_, usize>::new();
            for verdict in ask(requests.iter().map(|request| request.as_published(engine))) {
                *published.entry(kind(&verdict).to_owned()).or_default() += 1;
            }
            let faults = faults(requests, engine, *target);
            println!(
                "{engine}, {} {what}: as published {published:?}; {} faults for {target}",
                requests.len(),
                faults.len()
            );
            found.extend(faults);
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
