//! The `examples` blocks of the docs, in which each line is an input and what `callpact parse` makes of it.
//!
//! ```text
//! def: {days: number}
//! tool: book
//! options: --defaults
//! # A remark.
//! {"days":"3"}   → {"days":3} (string_to_number)
//! {}             → refused (required)   # A remark.
//! ```
//!
//! `def:` gives a definition, `schema:` the content of any other schema file, and `file:` the path of one.
//! `tool:` makes that schema the arguments of a tool. Each holds until it is given again, and a block starts
//! with its page's first schema, no tool and no options.
//!
//! In an input, `⏎` is a line break, and `@PATH` is that file's content. A block that is labelled
//! `examples validate` runs `validate`. In one labelled `examples text`, an input is the text of a reply.

use callpact::{Code, RepairCode, Value, object};
use callpact_docs::{Block, pages, repository};
use callpact_testkit::read;

use crate::support::{Folder, json};

struct Example {
    line: usize,
    /// The content of the schema's file.
    schema: String,
    /// The tool whose arguments the schema describes.
    tool: Option<String>,
    /// The command line.
    args: String,
    input: String,
    result: String,
}

/// The content of the schema file that `line` gives, if it gives one.
fn schema_in(line: &str) -> Option<String> {
    match line.split_once(": ")? {
        ("def", _) => Some(line.into()),
        ("schema", content) => Some(content.into()),
        ("file", path) => Some(read(repository().join(path))),
        _ => None,
    }
}

fn examples(blocks: &[Block]) -> Vec<Example> {
    let first_schema = blocks.iter().flat_map(|block| &block.lines).find_map(|line| schema_in(line));
    let mut examples = Vec::new();
    for block in blocks {
        let (command, is_reply_text) = match block.label.as_str() {
            "examples" => ("parse", false),
            "examples validate" => ("validate", false),
            "examples text" => ("parse --response", true),
            label => panic!("line {}: unknown label {label:?}", block.line),
        };
        let mut schema = first_schema.clone().expect("a schema on the page");
        let (mut tool, mut options) = (None, "");
        for (line, text) in (block.line + 1..).zip(&block.lines) {
            if let Some((input, result)) = text.split_once('→') {
                let result = result.split_once("  # ").map_or(result, |(result, _remark)| result);
                examples.push(Example {
                    line,
                    schema: schema.clone(),
                    tool: tool.clone(),
                    args: format!("{command} schema.yaml --json {options}"),
                    input: input_of(input.trim(), is_reply_text),
                    result: result.trim().into(),
                });
            } else if let Some(given) = schema_in(text) {
                schema = given;
            } else if let Some(given) = text.strip_prefix("tool: ") {
                tool = Some(given.to_owned());
            } else if let Some(given) = text.strip_prefix("options: ") {
                options = given;
            } else {
                assert!(text.is_empty() || text.starts_with("# "), "line {line} is not an example: {text}");
            }
        }
    }
    examples
}

fn input_of(written: &str, is_reply_text: bool) -> String {
    let text = match written.strip_prefix('@') {
        Some(path) => read(repository().join(path)),
        None => written.replace('⏎', "\n"),
    };
    if !is_reply_text {
        return text;
    }
    let choice = object! { "message" => object! { "content" => text }, "finish_reason" => "stop" };
    object! { "choices" => vec![choice] }.to_string()
}

/// What `--json` printed, as a page writes it.
fn result_of(printed: &Value) -> String {
    if let Some(calls) = printed["calls"].as_array() {
        if !calls.is_empty() {
            return calls.iter().map(result_of).collect::<Vec<_>>().join("; ");
        }
        if printed["ok"] == true.into() {
            return "no call".into();
        }
    }
    let (verdict, entries) = match printed.get("value") {
        Some(value) => (value.to_string(), &printed["repairs"]),
        None => ("refused".into(), &printed["errors"]),
    };
    let mut codes: Vec<_> = entries.as_array().unwrap().iter().filter_map(|it| it["code"].as_str()).collect();
    codes.dedup();
    if codes.is_empty() { verdict } else { format!("{verdict} ({})", codes.join(", ")) }
}

fn faults(page: &str, blocks: &[Block]) -> Vec<String> {
    let mut faults = Vec::new();
    for Example { line, schema, tool, args, input, result } in examples(blocks) {
        let folder = Folder::with(&[("schema.yaml", &schema)]);
        if let Some(name) = tool {
            let arguments = folder.run("export schema.yaml --json").exits(0).json();
            folder.write("schema.yaml", object! { "name" => name, "inputSchema" => arguments }.to_string());
        }
        let ran = folder.pipe(&args, input);
        let actual = if ran.stdout.is_empty() { ran.stderr } else { result_of(&json(&ran.stdout)) };
        if actual != result {
            faults.push(format!("{page}:{line}: the page has {result}, and the command gives {actual}"));
        }
    }
    faults
}

fn blocks_of(page: &str, language: &str) -> Vec<Block> {
    pages(&repository(), language).into_iter().find(|(name, _)| name == page).expect("the page").1
}

/// The codes in the results of a page's `examples` blocks: those of refusals, or else those of repairs.
fn codes_in_examples(page: &str, of_refusals: bool) -> Vec<String> {
    let mut codes = Vec::new();
    for Example { result, .. } in examples(&blocks_of(page, "examples")) {
        if let Some((verdict, listed)) = result.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("))
            && (verdict == "refused") == of_refusals
        {
            codes.extend(listed.split(", ").map(String::from));
        }
    }
    codes
}

/// Whether a block in `language` has a line that starts with `start` and holds `text`. Other tests run those blocks.
fn has_line(page: &str, language: &str, start: &str, text: &str) -> bool {
    let blocks = blocks_of(page, language);
    blocks.iter().flat_map(|block| &block.lines).any(|line| line.starts_with(start) && line.contains(text))
}

#[test]
fn every_example_gives_its_result() {
    let pages = pages(&repository(), "examples");
    let faults: Vec<_> = pages.iter().flat_map(|(name, blocks)| faults(name, blocks)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_repair_code_has_an_example() {
    let page = "docs/reference/parsing.md";
    let shown = codes_in_examples(page, false);
    for code in RepairCode::ALL {
        let is_printed = has_line(page, "console", r#"{"ok":true"#, &format!(r#""code":"{code}""#));
        assert!(is_printed || shown.contains(&code.to_string()), "{page} has no example of {code}");
    }
}

#[test]
fn every_error_code_has_an_example() {
    let page = "docs/reference/errors.md";
    let shown = codes_in_examples(page, true);
    for code in Code::ALL {
        let is_printed = has_line(page, "console", r#"{"ok":false"#, &format!(r#""code":"{code}""#));
        let is_asserted = has_line(page, "rust", "assert_eq!", &format!("Code::{code:?})"));
        assert!(
            is_printed || is_asserted || shown.contains(&code.to_string()),
            "{page} has no example of {code}"
        );
    }
}

#[test]
fn only_a_result_that_differs_is_a_fault() {
    let count = |example: &str| {
        let lines = vec!["def: number".into(), example.into()];
        faults("page", &[Block { line: 1, label: "examples".into(), lines }]).len()
    };
    assert_eq!(count(r#""3" → 3 (string_to_number)   # A remark."#), 0);
    assert_eq!(count("true → refused (domain)"), 0);
    for wrong in [r#""3" → 3"#, "3 → 4", "3 → refused (domain)", "true → refused (unit)", "true → refused"]
    {
        assert_eq!(count(wrong), 1, "{wrong}");
    }
}
