//! The providers' known rules, as checked by a script that shares no code with callpact.

use std::io::Write;
use std::process::{Command, Stdio};

use callpact::wire::{Target, Wire};
use callpact::{Schema, Value, object};
use callpact_testkit::{case_lines, named_by};

const SCRIPT: &str = "
import json, sys
sys.path.insert(0, sys.argv[1])
from provider_rules import TARGETS, violations
checked = [case for case in json.loads(sys.stdin.buffer.read()) if case['target'] in TARGETS]
found = [[case['name'], case['target'], rule] for case in checked for rule in violations(case['target'], case['schema'])]
print(json.dumps({'checked': len(checked), 'found': found}))
";

/// A named schema to check under the rules that its provider will apply.
pub(crate) fn case(name: &str, wire: &Wire) -> Value {
    let target = wire.target().fallback().filter(|_| !wire.strict()).unwrap_or(wire.target());
    // Bedrock applies the model's own rules.
    let target = if target == Target::Bedrock { Target::Anthropic } else { target };
    object! { "name" => name, "target" => target.as_str(), "schema" => wire.schema().clone() }
}

/// The rules that `cases` break, from one run of the script.
pub(crate) fn violations(cases: Vec<Value>) -> Vec<Value> {
    let folder = named_by("CALLPACT_PROVIDER_RULES");
    let mut python = Command::new("python3");
    python.args(["-B", "-c", SCRIPT]).arg(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = python.spawn().expect("python3");
    child.stdin.take().unwrap().write_all(Value::from(cases).to_string().as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    let report = crate::json(str::from_utf8(&output.stdout).unwrap());
    assert!(report["checked"].as_integer::<usize>().unwrap() > 0);
    report["found"].as_array().unwrap().to_vec()
}

#[callpact_testkit::needs(CALLPACT_PROVIDER_RULES)]
#[test]
fn reported_faults_break_a_rule_as_written_and_none_in_any_form() {
    let (mut written, mut encoded) = (Vec::new(), Vec::new());
    for fault in case_lines("schema-faults.jsonl").iter().map(|line| crate::json(line)) {
        let (name, schema) =
            (fault["id"].as_str().unwrap(), Schema::from_json_schema(&fault["schema"]).unwrap());
        written.push(object! { "name" => name, "target" => fault["target"].clone(), "schema" => fault["schema"].clone() });
        for target in Target::ALL {
            let wire = schema.wire(target);
            assert_eq!(
                wire.strict(),
                target.fallback().is_some() || target == Target::Vllm,
                "{name} for {target}"
            );
            assert_eq!(callpact_analysis::verify::verify(&wire).unwrap().faults, [], "{name} for {target}");
            encoded.push(case(name, &wire));
        }
    }
    let found = violations(written.clone());
    assert!(written.iter().all(|fault| found.iter().any(|it| it[0] == fault["name"])));
    assert_eq!(violations(encoded), []);
}
