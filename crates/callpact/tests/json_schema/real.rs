//! Tools and calls from real servers and models.

use callpact::document::Tool;
use callpact::json::Object;
use callpact::json_schema::Import;
use callpact::schema::{Graph, NodeId, Types};
use callpact::{Schema, Value, object};
use callpact_testkit::{public_data, read};

use crate::{exports, json, json_files, oracle, verdict};

fn real_tools() -> Vec<Tool> {
    let files = json_files(&public_data("real/tools"));
    files.iter().flat_map(|file| Tool::list(&json(&read(file))).unwrap()).collect()
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn every_tool_imports() {
    let tools = real_tools();
    let import = Import::new();
    let faults = tools.iter().filter_map(|tool| tool.schema(&import).and(tool.result_schema(&import)).err());
    assert_eq!((tools.len(), faults.collect::<Vec<_>>()), (561, vec![]));
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn every_call_gets_its_label() {
    let calls = public_data("real/calls/calls.jsonl");
    let mut count = 0;
    for case in read(calls).lines().map(json) {
        let schema = Schema::from_json_schema_with(&case["schema"], &Import::new().formats(false)).unwrap();
        for test in case["tests"].as_array().unwrap() {
            assert_eq!(Some(verdict(&schema, &test["data"])), test["valid"].as_bool(), "{}", case["id"]);
            count += 1;
        }
    }
    assert_eq!(count, 2823);
}

/// A value that mostly follows the node, and strays now and then.
fn guess(graph: &Graph, id: NodeId, depth: usize, roll: &mut impl FnMut(usize) -> usize) -> Value {
    let node = &graph[graph.resolve(id)];
    let strays = [Value::Null, true.into(), (-1).into(), json("2.5"), "".into(), json("[]"), object! {}];
    if depth == 0 || roll(25) == 0 {
        return strays[roll(strays.len())].clone();
    }
    if let Some(values) = node.values.as_ref().filter(|values| !values.is_empty()) {
        return values[roll(values.len())].clone();
    }
    if let Some(rules) = &node.object {
        let mut members = Object::new();
        for (key, property) in rules.properties.iter() {
            if roll(if property.required { 30 } else { 2 }) > 0 {
                members.insert(key, guess(graph, property.node, depth - 1, roll));
            }
        }
        members.extend((roll(10) == 0).then_some(("undeclared", 1.into())));
        return members.into();
    }
    if let Some(rules) = &node.array {
        let length = rules.prefix.len().max(roll(3));
        return (0..length)
            .map(|at| guess(graph, rules.item(at, length).unwrap_or(NodeId::ANY), depth - 1, roll))
            .collect();
    }
    match &node.in_place()[..] {
        [] if node.types.overlaps(Types::STRING) => {
            match node.string.as_ref().and_then(|it| it.formats.first()) {
                Some(format) => format.example.into(),
                None => ["a", "abc123"][roll(2)].into(),
            }
        }
        [] if node.types.overlaps(Types::NUMBER) => [0, 1, 10, 1000][roll(4)].into(),
        [] => strays.into_iter().find(|value| node.types.overlaps(Types::of(value))).unwrap_or_default(),
        parts => guess(graph, parts[roll(parts.len())], depth, roll),
    }
}

#[callpact_testkit::needs(CALLPACT_DATA)]
#[test]
fn exported_tools_get_the_same_verdicts_from_another_validator_and_after_import() {
    let tools = real_tools();
    let mut state = 1_u64;
    let mut roll = |sides: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % sides
    };
    let mut by_verdict = [0, 0];
    for tool in tools {
        let schema = tool.schema(&Import::new()).unwrap();
        let graph = schema.graph();
        let values: Vec<_> = (0..20).map(|_| guess(graph, graph.root(), 8, &mut roll)).collect();
        values.iter().for_each(|value| by_verdict[usize::from(schema.allows(value))] += 1);
        for export in exports() {
            let written = schema.to_json_schema(&export).unwrap();
            let (other, again) = (oracle(&written, true), Schema::from_json_schema(&written).unwrap());
            for value in &values {
                let verdicts = [other.is_valid(&value.to_serde().unwrap()), again.allows(value)];
                assert_eq!(
                    verdicts,
                    [schema.allows(value); 2],
                    "{} {export:?}: {value}\n{written}",
                    tool.name
                );
            }
        }
    }
    println!("invalid and valid values: {by_verdict:?}");
    assert!(by_verdict.iter().all(|&count| count > 2000), "{by_verdict:?}");
}
