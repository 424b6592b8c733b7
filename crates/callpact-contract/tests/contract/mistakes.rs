//! Mistakes in a contract file, each with its line.

use callpact_contract::contract::Contract;

use crate::support::{assert_has, ticket_text, two};

fn mistakes(text: &str) -> Vec<(usize, String)> {
    let error = Contract::from_text(text).expect_err(text);
    error.mistakes.into_iter().map(|it| (it.line.unwrap(), it.error.to_string())).collect()
}

#[test]
fn each_mistake_has_its_line() {
    for (right, wrong, line, words) in [
        ("contract: support-ticket", "contract: [a]", 1, "must be a name"),
        ("version_key:", "versionkey:", 2, "did you mean `version_key`?"),
        ("write: 1", "write: 3", 3, "one of the versions: 1, 2"),
        ("[/customerId]", "[/customerID]", 4, "has nothing at /customerID"),
        ("[/customerId]", "[customerId]", 4, "a path starts with `/`"),
        ("destructive: false", "destructive: no way", 5, "true or false"),
        ("  1:\n    prompt", "  v1:\n    prompt", 7, "a whole number"),
        ("prompt: support-v1", "migrate: [drop: {at: /a}]", 8, "none before it"),
        ("title: string, priority: \"'", "title: strng, priority: \"'", 9, "strng"),
        ("prompt: support-v2", "promt: support-v2", 11, "did you mean `prompt`?"),
        ("prompt: support-v2", "schema: {type: object}", 11, "has a schema already"),
        ("prompt: support-v2", "accept: [map /prio]", 11, "no step is called"),
        ("prompt: support-v2", "otherwise: skip", 11, "must be `review`"),
        ("- map:", "- mapp:", 14, "did you mean `map`?"),
        ("[medium, 2]", "[low, 2]", 14, "has a pair already"),
        ("[medium, 2]", "[medium]", 14, "must be a pair"),
        (", value: unknown", "", 15, "either `value` or `otherwise: review`"),
        ("value: unknown", "valeu: unknown", 15, "did you mean `value`?"),
        ("at: /customerId,", "at: /schemaVersion,", 15, "callpact stamps it"),
        ("invariants:", "invariant:", 16, "did you mean `invariants`?"),
        ("self.priority < 3", "self.priority < < 3", 17, "not valid CEL"),
        ("self.priority < 3", "priority < 3", 17, "`self.priority`"),
        ("size(self", "length(self", 17, "no function `length`"),
        ("'normal'\"", "value\"", 19, "`value` is not defined"),
        ("destructive: false", "write: 2", 5, "write"),
    ] {
        let text = ticket_text().replacen(right, wrong, 1);
        for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
            let found = mistakes(&text);
            assert_eq!((found.len(), found[0].0), (1, line), "{wrong}: {found:?}");
            assert_has(&found[0].1, words);
        }
    }
}

#[test]
fn one_run_shows_every_independent_mistake() {
    let text =
        ticket_text().replace("write: 1", "write: 9").replace("- add:", "- ad:").replace("size(", "sise(");
    assert_eq!(mistakes(&text).iter().map(|(line, _)| *line).collect::<Vec<_>>(), [3, 15, 17]);
}

#[test]
fn steps_that_have_no_single_meaning_are_refused() {
    for (step, words) in [
        ("move: {from: /a, to: /a/b}", "use `wrap` or `unwrap`"),
        ("move: {from: /a/*/x, to: /b}", "inside one element"),
        ("drop: {at: /a/*}", "ends in a key"),
        ("drop: {at: /a~b}", "`~0`"),
        ("drop: {at: /a, when: {/b/*/k: 1}}", "a `*` in `when`"),
        ("drop: {at: /a, when: {a: 1}}", "changes this tag"),
        ("{drop: {at: /a}, add: {at: /b, value: 1}}", "start each step with `-`"),
        ("{drop: {at: /a}, back: []}", "only map, compute and call"),
        ("convert: {at: /a, to: integer, scale: 100}", "`scale: 2` multiplies by 100"),
        ("convert: {at: /a, to: float}", "integer, number or string"),
        ("wrap: {}", "needs `at`"),
        ("drop", "must be a step"),
    ] {
        let found = mistakes(&two("{a: string}", "{a: string}", step));
        assert_eq!(found[0].0, 7);
        assert_has(&found[0].1, words);
    }
}

#[test]
fn what_is_no_contract_is_refused() {
    for text in [
        "[]",
        "def: {a: string}",
        "contract: c",
        "contract: c\nversions: {}",
        "contract: c\nversions: {1: 5}",
        "{",
    ] {
        assert_eq!(mistakes(text).len(), 1, "{text}");
    }
}
