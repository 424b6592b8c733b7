//! Encoding the real tools for each target, beside serde_json's parsing of them.

use callpact::document::Tool;
use callpact::json_schema::Import;
use callpact::wire::{Target, WireTools};
use callpact::{Schema, Value};
use callpact_testkit::{Race, public_data, read};

fn main() {
    if !callpact_testkit::has_public_data() {
        return;
    }
    let folder = public_data("real/tools");
    let files = folder.read_dir().expect("a folder").map(|file| read(file.expect("a file").path()));
    let lists = files.map(|text| Tool::list(&text.parse::<Value>().expect("JSON")).expect("tools"));
    let tools: Vec<Tool> = lists.flatten().collect();
    // Only the input schemas, minified: the least text that the rival could be given.
    let texts: Vec<String> = tools.iter().map(|tool| tool.input_schema.to_string()).collect();
    let schemas: Vec<Schema> =
        tools.iter().map(|tool| tool.schema(&Import::new()).expect("a schema")).collect();
    for target in Target::ALL {
        let times = Race::default()
            .enter("serde_json", || {
                texts
                    .iter()
                    .for_each(|text| drop(serde_json::from_str::<serde_json::Value>(text).expect("JSON")));
            })
            .enter("wire", || schemas.iter().for_each(|schema| drop(schema.wire(target))))
            .enter("import and wire", || {
                for tool in tools.chunks(1) {
                    WireTools::from_tools(target, tool, &Import::new()).expect("a schema");
                }
            })
            .run(&format!("{} tools for {target}", tools.len()));
        let ratio = |name| times.ratio(name, "serde_json");
        println!("  {:.1}x serde_json, and {:.1}x with the import", ratio("wire"), ratio("import and wire"));
    }
}
