//! Tool lists in each provider's shape.

use callpact::document::{self, Tool};
use callpact::json_schema::Import;

use crate::json;

#[test]
fn every_shape_gives_the_same_tool() {
    let schema = r#"{"type":"object","properties":{"type":{"type":"array","maxItems":2,"items":{"type":"integer","enum":[1]}}}}"#;
    let capitals = r#"{"type":"OBJECT","properties":{"type":{"type":"ARRAY","max_items":"2","items":{"type":"INTEGER","enum":["1"]}}}}"#;
    let expected = json(&format!(r#"{{"name":"f","description":"d","inputSchema":{schema}}}"#));
    for shape in [
        r#"{N,"inputSchema":S}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{"tools":[{N,"inputSchema":S}]}}"#,
        r#"{"model":"m","tools":[{"type":"function","function":{N,"parameters":S}}]}"#,
        r#"[{"type":"web_search"},{"type":"function",N,"parameters":S,"strict":true}]"#,
        r#"[{N,"input_schema":S},{"type":"bash_20250124","name":"bash"}]"#,
        r#"{"tools":[{"functionDeclarations":[{N,"parameters":C}]},{"googleSearch":{}}]}"#,
        r#"{"function_declarations":[{N,"parametersJsonSchema":S}]}"#,
        r#"{N,"parameters":C}"#,
        r#"{"toolConfig":{"tools":[{"toolSpec":{N,"inputSchema":{"json":S}}},{"cachePoint":{"type":"default"}}]}}"#,
    ] {
        let text = shape.replace("N,", r#""name":"f","description":"d","#);
        let file = json(&text.replace(":S", &format!(":{schema}")).replace(":C", &format!(":{capitals}")));
        let tools = Tool::list(&file).unwrap();
        assert_eq!(
            tools.iter().map(Tool::to_json).collect::<Vec<_>>(),
            std::slice::from_ref(&expected),
            "{shape}"
        );
        assert!(file.at(&tools[0].input_path).unwrap().get("properties").is_some(), "{shape}");
        assert!(document::schema(&file, None, &Import::new()).unwrap().validate(r#"{"type":[2]}"#).is_err());
    }
}

#[test]
fn annotations_and_built_in_tools_are_kept() {
    let file =
        json(r#"[{"name":"rm","annotations":{"destructiveHint":true}},{"name":"ls"},{"type":"web_search"}]"#);
    assert_eq!(
        Tool::list(&file).unwrap().iter().map(Tool::is_destructive).collect::<Vec<_>>(),
        [true, false]
    );
    assert_eq!(Tool::built_in(&file), [&file[2]]);
}

#[test]
fn a_mistake_is_named_with_its_place() {
    for (file, tool, expected) in [
        (r#"[{"name":"read"},{"name":"write"}]"#, Some("wirte"), r#"pick one of "write", "read""#),
        (r#"[{"name":"a"},{"name":"b"}]"#, None, "there are 2 tools"),
        (r#"[{"name":"a"},{"name":"a"}]"#, Some("a"), r#"at [1]: two tools are named "a""#),
        (r#"[{"description":"a"}]"#, None, "at [0]: expected a tool"),
        (
            r#"[{"name":"a","inputschema":{"properties":{}}}]"#,
            None,
            "at [0].inputschema: the tool's schema would",
        ),
        (r#"{"tools":[{"name":"a","inputSchema":{"enum":1}}]}"#, None, "at tools[0].inputSchema.enum:"),
        (
            r#"[{"name":"a","parameters":{"b":{"type":"string"}}}]"#,
            None,
            "at [0].parameters.b: this is not a",
        ),
        (r#"[{"name":"a","parameters":{"b":"string"}}]"#, None, "go under `properties`"),
        (r#"[{"name":"a","inputSchema":{"jsonSchema":{"type":"object"}}}]"#, None, "would be ignored"),
        (r#"{"tools":"string[]"}"#, None, "at tools: expected a list"),
        (r#"{"type":"object"}"#, Some("a"), "this is one schema"),
    ] {
        let message = document::schema(&json(file), tool, &Import::new()).unwrap_err().to_string();
        assert!(message.contains(expected), "{file}: {message}");
    }
}
