//! Diffs of tool lists.

use callpact::document::Tool;
use callpact::json_schema::Import;
use callpact_analysis::diff::{Objects, ToolList, ToolsDiff, Verdict};

use crate::support::value;

fn diff(old: &str, new: &str) -> ToolsDiff {
    let (documents, import) = ([old, new].map(value), &Import::new());
    let tools = documents.each_ref().map(|it| Tool::list(it).unwrap());
    let built_in = documents.each_ref().map(|it| Tool::built_in(it).into_iter().cloned().collect::<Vec<_>>());
    let [old, new] = [0, 1].map(|side| ToolList { tools: &tools[side], built_in: &built_in[side], import });
    ToolsDiff::between(old, new, Objects::AsParsed)
}

fn codes(diff: &ToolsDiff) -> Vec<String> {
    let changes =
        diff.tools.iter().flat_map(|tool| tool.all_changes().map(move |(part, change)| (tool, part, change)));
    changes
        .map(|(tool, part, it)| {
            format!("{}{} {part} {}", if it.breaking { "!" } else { "" }, tool.name, it.code.as_str())
        })
        .collect()
}

#[test]
fn tools_are_added_removed_and_renamed() {
    let old = "[{name: keep}, {name: drop, inputSchema: {type: object, required: [id]}}, {name: find, description: Search}]";
    let new = "[{name: search, description: Search}, {name: keep}, {name: make}]";
    let changed = diff(old, new);
    assert_eq!(
        codes(&changed),
        ["!drop tool tool_removed", "!find tool tool_renamed", "make tool tool_added"]
    );
    assert_eq!(changed.unchanged, 1);
    assert_eq!(changed.backward(), Verdict::No { witness: value("{name: drop, arguments: {id: a}}") });
    assert!(!diff("[{name: a}]", "[{name: a}, {name: b}]").is_breaking());
}

#[test]
fn a_providers_shape_is_no_change() {
    let mcp = "{tools: [{name: a, description: d, inputSchema: {type: object, required: [x]}}]}";
    let openai =
        "[{type: function, function: {name: a, description: d, parameters: {required: [x], type: object}}}]";
    assert_eq!(diff(mcp, openai).tools, []);
}

#[test]
fn a_wider_input_is_safe_and_a_wider_output_is_not() {
    let tool = |input, output| {
        format!("[{{name: a, inputSchema: {{enum: {input}}}, outputSchema: {{enum: {output}}}}}]")
    };
    assert_eq!(
        codes(&diff(&tool("[1]", "[1, 2]"), &tool("[1, 2]", "[1]"))),
        ["a input enum_widened", "a output enum_narrowed"]
    );
    let wider = diff(&tool("[1]", "[1]"), &tool("[1]", "[1, 2]"));
    assert_eq!(codes(&wider), ["!a output enum_widened"]);
    assert_eq!(wider.backward(), Verdict::No { witness: value("{name: a, result: 2}") });
    let (without, with) = ("[{name: a}]", "[{name: a, outputSchema: {type: object}}]");
    assert_eq!(codes(&diff(without, with)), ["a tool output_added"]);
    assert_eq!(codes(&diff(with, without)), ["!a tool output_removed"]);
    assert!(diff(with, without).is_breaking());
}

#[test]
fn descriptions_titles_and_hints_are_for_review() {
    let changed = diff(
        "[{name: a, description: Reads, annotations: {readOnlyHint: true}}]",
        "[{name: a, description: Writes, title: A, annotations: {readOnlyHint: false}}]",
    );
    assert_eq!(
        codes(&changed),
        ["a tool description_changed", "a tool annotation_changed", "a tool annotation_changed"]
    );
    assert!(!changed.is_breaking());
}

#[test]
fn a_providers_own_tools_are_not_overlooked() {
    let (none, search, limited) = ("[]", "[{type: web_search}]", "[{type: web_search, max_uses: 1}]");
    assert_eq!(codes(&diff(search, none)), ["!web_search tool tool_removed"]);
    assert_eq!(codes(&diff(none, search)), ["web_search tool tool_added"]);
    assert_eq!(codes(&diff(search, limited)), ["web_search tool annotation_changed"]);
}

#[test]
fn a_schema_that_cannot_be_built_is_unknown_unless_it_is_unchanged() {
    let (good, bad) = ("[{name: a, inputSchema: {type: object}}]", "[{name: a, inputSchema: {type: thing}}]");
    assert_eq!(diff(good, bad).backward().as_str(), "unknown");
    assert!(diff(good, bad).is_breaking());
    assert_eq!(diff(bad, bad).tools, []);
}

#[test]
fn a_way_of_calling_that_is_gone_does_not_pass() {
    let tool = |support| format!("[{{name: a, execution: {{taskSupport: {support}}}}}]");
    let (plain, optional, required) = ("[{name: a}]", tool("optional"), tool("required"));
    for (old, new, verdicts) in [
        (plain, &optional, ["yes", "unknown"]),
        (plain, &required, ["unknown", "unknown"]),
        (plain, &tool("forbidden"), ["yes", "yes"]),
        (optional.as_str(), &required, ["unknown", "yes"]),
    ] {
        let diff = diff(old, new);
        assert_eq!([diff.backward().as_str(), diff.forward().as_str()], verdicts, "{old} {new}");
    }
}

#[test]
fn a_rename_that_keeps_the_old_name_has_its_schemas_compared() {
    let old = "[{name: find, inputSchema: {maximum: 9}}]";
    let new = |most| format!("[{{name: search, aliases: [find], inputSchema: {{maximum: {most}}}}}]");
    let renamed = diff(old, &new(9));
    assert_eq!(codes(&renamed), ["find tool tool_renamed"]);
    assert_eq!([renamed.backward().as_str(), renamed.forward().as_str()], ["yes", "no"]);
    assert_eq!(codes(&diff(old, &new(5))), ["find tool tool_renamed", "!find input bound_narrowed"]);
    assert_eq!(codes(&diff(&new(9), old)), ["!search tool tool_renamed"]);
}

#[test]
fn an_alias_that_is_lost_or_leads_elsewhere_breaks() {
    let old = "[{name: a, aliases: [x]}, {name: b}]";
    assert_eq!(codes(&diff(old, "[{name: a}, {name: b}]")), ["!a tool alias_changed"]);
    assert_eq!(codes(&diff("[{name: a}, {name: b}]", old)), ["a tool alias_changed"]);
    assert!(diff(old, "[{name: a}, {name: b, aliases: [x]}]").is_breaking());
    assert!(diff(old, "[{name: c, aliases: [a]}, {name: b}]").is_breaking());
    assert!(!diff(old, "[{name: c, aliases: [a, x]}, {name: b}]").is_breaking());
}

#[test]
fn the_same_change_in_two_tools_has_two_ids() {
    let tools = |most| {
        format!(
            "[{{name: a, inputSchema: {{maximum: {most}}}}}, {{name: b, inputSchema: {{maximum: {most}}}}}]"
        )
    };
    let ids: Vec<_> = diff(&tools(9), &tools(5)).changes().map(|change| change.id.clone()).collect();
    assert!(ids.len() == 2 && ids[0] != ids[1]);
}
