//! Reading replies that have no call in their text, beside serde_json's parsing of the same responses.
//!
//! A toolset with no tools does not search the text, so it shows what the search costs.

use callpact::Value;
use callpact::reply::Toolset;
use callpact_testkit::Race;

const TOOLS: &str = r#"[
    {"name": "forecast", "inputSchema": {"type": "object", "properties": {"city": {"type": "string"}}}},
    {"name": "search", "inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}}}
]"#;

const SENTENCE: &str =
    "It will be sunny in Oslo on Monday, with a light wind from the south and 18 degrees. ";
const MARKDOWN: &str =
    "- See [the guide](https://example.com/guide) (part 2), where `a < b` and <b>x[0]</b> hold.\n";
const CODE: &str = r#"This reads the settings (once) and prints them:

```rust
fn load(path: &Path) -> Result<Vec<Setting>, Error> {
    let text = std::fs::read_to_string(path)?;
    for line in text.lines().filter(|line| !line.is_empty()) {
        println!("{line}");
    }
    parse(&text[1..])
}
```

The file has this form:

```json
{"name": "Oslo", "limits": {"days": 7, "hours": [6, 12, 18]}, "units": "metric"}
```

"#;

fn main() {
    let tools = Toolset::from_json(&TOOLS.parse().expect("JSON")).expect("tools");
    let no_tools = Toolset::new([]).expect("no clash");
    for (title, text) in [
        ("Short prose", SENTENCE.to_owned()),
        ("Long prose", SENTENCE.repeat(200)),
        ("Markdown with links and tags", MARKDOWN.repeat(100)),
        ("Prose with code and JSON", CODE.repeat(20)),
        ("The same as reasoning", format!("<think>{}</think>{SENTENCE}", CODE.repeat(20))),
    ] {
        let content = Value::from(&*text);
        let response =
            format!(r#"{{"choices":[{{"message":{{"content":{content}}},"finish_reason":"stop"}}]}}"#);
        assert!(tools.read(&response).calls().is_ok_and(<[_]>::is_empty));
        let times = Race::default()
            .enter("serde_json", || serde_json::from_str::<serde_json::Value>(&response).expect("JSON"))
            .enter("no tools", || no_tools.read(&response))
            .enter("tools", || tools.read(&response))
            .run(&format!("{title}, {} bytes", text.len()));
        let (search, rival) = (times.ratio("tools", "no tools"), times.ratio("tools", "serde_json"));
        println!("  {search:.2}x the reading with no search, and {rival:.2}x serde_json");
    }
}
