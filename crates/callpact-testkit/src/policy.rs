//! The cases of tool policy, which every front end runs.
//!
//! Each line of `cases/tool-policy.jsonl` has an `id`, `tools` in MCP's shape, a `call` with `name` and
//! `arguments`, and perhaps `options`: `unknown` (`strip` if absent), `target`, and `destructive` and
//! `read_only` (names, or `true` for all). `expect` is one of:
//!
//! - `{"value", "repairs"}`: the tool runs with this value, after repairs with exactly these codes;
//! - `{"refused"}`: it does not run, and the errors have at least these codes;
//! - `{"setup_error"}`: the options are refused, with a message that has this text.
//!
//! `not_for` lists the front ends to which a case does not apply. The exchange learns its tools from each request,
//! so it only warns of a name that none has.

use serde_json::Value;

/// What a front end made of a case.
#[derive(Debug)]
pub enum PolicyResult {
    /// The value that the tool ran with, and the codes of the repairs.
    Ran(Value, Vec<String>),
    /// The codes of the errors.
    Refused(Vec<String>),
    /// The complaint about the options.
    SetupError(String),
}

impl PolicyResult {
    /// The result that the JSON form of an outcome stands for.
    pub fn of_outcome(json: &str) -> Self {
        let json: Value = json.parse().unwrap();
        let codes = |list: &Value| {
            list.as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap().to_owned()).collect()
        };
        match json["ok"].as_bool().unwrap() {
            true => Self::Ran(json["value"].clone(), codes(&json["repairs"])),
            false => Self::Refused(codes(&json["errors"])),
        }
    }

    fn meets(&self, expect: &Value) -> bool {
        match self {
            Self::Ran(value, repairs) => {
                expect.get("value") == Some(value) && expect["repairs"] == Value::from(repairs.clone())
            }
            Self::Refused(codes) => expect["refused"].as_array().is_some_and(|wanted| {
                wanted.iter().all(|code| codes.iter().any(|found| code.as_str() == Some(found)))
            }),
            Self::SetupError(message) => {
                expect["setup_error"].as_str().is_some_and(|it| message.contains(it))
            }
        }
    }
}

/// Runs the line of each case that applies to `front_end`, and panics with all that give another result.
pub fn run_policy_cases(front_end: &str, mut run: impl FnMut(&str) -> PolicyResult) {
    let mut failures = Vec::new();
    for line in crate::case_lines("tool-policy.jsonl") {
        let case: Value = line.parse().unwrap();
        if case["not_for"].as_array().is_some_and(|names| names.contains(&front_end.into())) {
            continue;
        }
        let result = run(&line);
        if !result.meets(&case["expect"]) {
            failures.push(format!("{}: expected {}, got {result:?}", case["id"], case["expect"]));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
