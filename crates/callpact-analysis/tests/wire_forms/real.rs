//! The 561 tools of real MCP servers.

use std::collections::BTreeSet;

use callpact::document::Tool;
use callpact::json_schema::Import;
use callpact::wire::{LossKind, Target, Wire, WireTools};
use callpact::{Schema, Value};
use callpact_testkit::{public_data, read};

use crate::{json, rules};

/// Each tool, with the name of its file.
pub(crate) fn tools() -> Vec<(String, Tool)> {
    let mut tools = Vec::new();
    for file in public_data("real/tools").read_dir().unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        tools.extend(
            Tool::list(&json(&read(file.path()))).unwrap().into_iter().map(|tool| (name.clone(), tool)),
        );
    }
    assert_eq!(tools.len(), 561);
    tools
}

/// The tool as the only one of a request.
fn alone(tool: &Tool, target: Target) -> Wire {
    let tools = WireTools::from_tools(target, std::slice::from_ref(tool), &Import::new()).unwrap();
    tools.tools()[0].wire().clone()
}

/// Every schema in `schema`, itself included.
fn walk(schema: &Value) -> Vec<&Value> {
    let (mut found, mut next) = (vec![schema], 0);
    while let Some(&schema) = found.get(next) {
        let maps = ["properties", "$defs"].into_iter().filter_map(|keyword| schema[keyword].as_object());
        found.extend(maps.flat_map(|members| members.values()));
        found
            .extend(["anyOf", "oneOf", "allOf"].into_iter().filter_map(|it| schema[it].as_array()).flatten());
        found.extend(["items", "additionalProperties"].into_iter().filter_map(|keyword| schema.get(keyword)));
        next += 1;
    }
    found
}

#[callpact_testkit::needs(CALLPACT_DATA, CALLPACT_PROVIDER_RULES)]
#[test]
fn every_tool_keeps_every_known_rule_and_most_stay_strict() {
    let tools = tools();
    let mut cases = Vec::new();
    for target in Target::ALL {
        let wires: Vec<_> = tools.iter().map(|(_, tool)| alone(tool, target)).collect();
        let strict = wires.iter().filter(|wire| wire.strict()).count();
        println!("{target}: {strict} strict");
        match target {
            Target::OpenAiStrict => assert!(strict >= 550, "{strict}"),
            Target::AnthropicStrict => assert!(strict >= 500, "{strict}"),
            Target::Vllm => assert_eq!(strict, tools.len()),
            _ => assert_eq!(strict, 0),
        }
        cases.extend(tools.iter().zip(&wires).map(|((_, tool), wire)| rules::case(&tool.name, wire)));
    }
    assert_eq!(rules::violations(cases), []);
}

/// With `CALLPACT_EXHAUSTIVE` set this tries every sample for every target. Without it each tool gets its
/// first few samples, for `llm` and for one other target in turn.
#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn every_form_agrees_with_the_closed_original() {
    let tools = tools();
    let exhaustive = std::env::var_os("CALLPACT_EXHAUSTIVE").is_some();
    let (mut values, mut narrowed) = ([0; Target::ALL.len()], BTreeSet::new());
    for ((file, tool), turn) in tools.iter().zip(Target::ALL.into_iter().cycle()) {
        let schema = Schema::from_json_schema(&tool.input_schema).unwrap();
        let verifier = crate::verifier(&schema, if exhaustive { 2000 } else { 3 });
        let is_tried = |target| exhaustive || target == Target::Llm || target == turn;
        for (target, values) in Target::ALL.into_iter().zip(&mut values).filter(|it| is_tried(it.0)) {
            let wire = alone(tool, target);
            let found = verifier.verify(&wire).unwrap();
            assert!(found.passed() && found.round_trips > 0, "{} for {target}: {found:?}", tool.name);
            *values += found.values();
            if wire.losses().iter().any(|loss| loss.kind == LossKind::Narrowed) {
                assert!(
                    tool.input_schema["properties"].as_object().is_none_or(|it| it.is_empty()),
                    "{}",
                    tool.name
                );
                narrowed.insert((file, &tool.name));
            }
            assert!(target != Target::Llm || wire.losses().is_empty(), "{}", tool.name);
        }
    }
    println!("values for each target: {values:?}; tools that are sent as taking no key: {}", narrowed.len());
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn the_llm_form_keeps_required_sets_and_descriptions() {
    let tools = tools();
    let required = |schema| -> BTreeSet<BTreeSet<String>> {
        let lists =
            walk(schema).into_iter().filter_map(|it| it["required"].as_array()).filter(|it| !it.is_empty());
        lists.map(|keys| keys.iter().map(Value::to_string).collect()).collect()
    };
    let wires: Vec<_> = tools.iter().map(|(_, tool)| alone(tool, Target::Llm)).collect();
    for ((_, tool), wire) in tools.iter().zip(&wires) {
        let (before, after) = (required(&tool.input_schema), required(wire.schema()));
        if walk(&tool.input_schema).iter().any(|it| it.get("allOf").is_some()) {
            // Pooled parts have one set between them.
            assert!(before.iter().all(|part| after.iter().any(|set| set.is_superset(part))), "{}", tool.name);
            assert!(before.iter().flatten().collect::<BTreeSet<_>>() == after.iter().flatten().collect());
        } else {
            assert_eq!(before, after, "{}", tool.name);
        }
        let descriptions = |schema| walk(schema).into_iter().filter_map(|it| it["description"].as_str());
        let kept: BTreeSet<_> = descriptions(wire.schema()).collect();
        for description in descriptions(&tool.input_schema).filter(|it| !it.is_empty()) {
            assert!(kept.iter().any(|it| it.contains(description)), "{}: {description}", tool.name);
        }
    }
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn the_llm_form_is_smaller() {
    const CLOSING: usize = r#","additionalProperties":false"#.len();
    let tools = tools();
    let (mut all, mut lightdash) = ((0, 0), (0, 0));
    for (file, tool) in &tools {
        let (before, after) =
            (tool.input_schema.to_string().len(), alone(tool, Target::Llm).schema().to_string().len());
        let is_open =
            |it: &&Value| it.get("properties").is_some() && it.get("additionalProperties").is_none();
        let closing = CLOSING * walk(&tool.input_schema).into_iter().filter(is_open).count();
        assert!(after <= before + closing, "{}: {before} + {closing} < {after}", tool.name);
        for total in
            [Some(&mut all), (file == "lightdash.json").then_some(&mut lightdash)].into_iter().flatten()
        {
            *total = (total.0 + before, total.1 + after);
        }
    }
    println!("bytes before and after: {all:?}; lightdash.json: {lightdash:?}");
    assert!(all.1 * 100 <= all.0 * 86 && lightdash.1 * 100 <= lightdash.0 * 52);
}
