//! Writing drafts and adopted keys into contract files.

use callpact::document::{Document, Syntax};
use callpact::{ParseOptions, Value, object};
use callpact_contract::contract::Loader;
use callpact_contract::draft::{Adoption, DraftError, KeyToAdopt, adopt, draft};

use crate::drafts::drafted;
use crate::support::{contract, json, moved};

const YAML: &str = "# é\ncontract: c\nversions:\n  1: {def: {aB: string, x?: string}}\n";
const JSON: &str =
    "{\n  \"contract\": \"c\",\n  \"versions\": {\n    \"1\": {\"def\": {\"aB\": \"string\"}},\n";

/// `layout` has what a draft adds between `«` and `»`, and what it removes between `‹` and `›`.
#[track_caller]
fn assert_edit(layout: &str) {
    let without = |[open, close]: [char; 2]| -> String {
        let kept = layout.split(open).map(|piece| piece.split_once(close).map_or(piece, |(_, rest)| rest));
        kept.collect::<String>().replace(['«', '»', '‹', '›'], "")
    };
    let (before, after) = (without(['«', '»']), without(['‹', '›']));
    assert_eq!(drafted(&before).1, after);
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(drafted(&as_on_windows(&before)).1, as_on_windows(&after));
}

#[test]
fn yaml_keeps_every_other_byte() {
    for layout in [
        "  2:\n    def: DEF  # é\n«    migrate:\n      - MOVE\n»# end\nwrite: 1\n",
        "  2:\n    def: DEF«\n    migrate:\n      - MOVE»",
        "  2:\n      # first\n      def:\n          a_b: 'string'  # it's\n          x?: string\n          # y: 1\n«      migrate:\n          - MOVE\n»\n  # 3:\n",
        "  2:\n    def: DEF\n    prompt: |\n      text\n      # more\n«    migrate:\n      - MOVE\n»write: 1\n",
        "  2:\n    migrate:  # steps\n«      - MOVE\n»    def: DEF\n",
        "  2:\n    def: DEF\n    migrate:‹ []›  # steps\n«      - MOVE\n»",
        "  2:\n    def: DEF\n    migrate:‹ ~›\n«      - MOVE\n»",
        "  2:\n    migrate:\n    - {drop: {at: /x}}  # why\n«    - MOVE\n»    def: DEF\n",
        "  2:\n    migrate:\n      - drop:\n          at: \"/x\"\n«      - MOVE\n»\n    def: DEF\n",
        "  2:\n    def: DEF\n    migrate: [drop: {at: /x}«, {MOVE}»]  # ]\n",
        "  2:\n    def: DEF\n    migrate:\n      [drop: {at: /x}«, {MOVE}»]\n",
        "  2:\n    def: DEF\n    migrate: [\n      drop: {at: /x}«,»  # a, b\n«      {MOVE}\n»    ]\n",
        "  2:\n    def: DEF\n    migrate: [\n      {drop: {at: /x}},  # why\n«      {MOVE},\n»    ]\n",
        "  2: {def: DEF, prompt: 'a }'«, migrate: [{MOVE}]» }\n",
        "  2: {migrate:« [{MOVE}]», def: DEF}\n",
        "  2: &two\n    def: DEF\n«    migrate:\n      - MOVE\n»...\n",
    ] {
        let layout = layout.replace("DEF", "{a_b: string, x?: string}");
        assert_edit(&format!("{YAML}{}", layout.replace("MOVE", "move: {from: /aB, to: /a_b}")));
    }
}

#[test]
fn json_stays_json() {
    for layout in [
        "    \"2\": {\n      DEF«,»  // why\n«      \"migrate\": [MOVE]\n»    }\n",
        "    \"2\": {\n      \"migrate\": ‹[]›«[MOVE]»,\n      DEF\n    }\n",
        "    \"2\": {\n      DEF,\n      \"migrate\": ‹null›«[MOVE]» /* none */\n    }\n",
        "    \"2\": {\n\t\t\tDEF,\n«\t\t\t\"migrate\": [MOVE],\n»    }\n",
        "    \"2\": {DEF«, \"migrate\": [MOVE]»}\n",
    ] {
        let layout = layout.replace("DEF", r#""def": {"a_b": "string"}"#);
        let layout = layout.replace("MOVE", r#"{"move": {"from": "/aB", "to": "/a_b"}}"#);
        assert_edit(&format!("{JSON}{layout}  }}\n}}\n"));
    }
}

#[test]
fn long_holes_are_written_in_every_layout() {
    for text in [
        format!("{YAML}  2: {{def: {{b: number}}}}\n"),
        format!("{YAML}  2: {{def: {{b: number}},\n    migrate: []}}\n"),
        format!("{YAML}  2:\n    def: {{b: number}}\n    migrate: [drop: {{at: /x}}]\n"),
        format!("{YAML}  2:\n    def: {{b: number}}\n").replace('\n', "\r"),
        "{contract: c, versions: {1: {def: {aB: string}}, 2: {def: {b: number}}}}".to_owned(),
    ] {
        assert!(drafted(&text).0.holes.contains(&"hole /b".to_owned()));
    }
    let spread = format!("{JSON}    \"2\": {{\"def\": {{\"b\": \"number\"}}}}\n  }}\n}}");
    for text in [json(&spread).to_string(), format!("{:#}", json(&spread)), spread] {
        let (draft, written) = drafted(&text);
        assert_eq!(json(&written)["versions"]["2"]["migrate"], draft.steps.into());
        assert_eq!(written.contains('\n'), text.contains('\n'));
    }
}

#[test]
fn what_an_anchor_shares_is_not_edited() {
    for newest in [
        "  2: {def: {aB: string}, migrate: &steps [drop: {at: /x}]}\n  3: {def: {a_b: string}, migrate: *steps}\n",
        "  3: {def: {a_b: string}, migrate: &steps [drop: {at: /x}]}\n  2: {def: {aB: string}, migrate: *steps}\n",
    ] {
        let text = format!("{YAML}{newest}");
        let written =
            draft(&contract(&text)).unwrap().written_into(&Document::read(&text, Syntax::Yaml).unwrap());
        assert!(matches!(written, Err(DraftError::NotEditable { line: 5 | 6 })), "{written:?}");
    }
}

fn adopted(text: &str, version: u32, paths: &[&str]) -> Adoption {
    let key = |path: &&str| KeyToAdopt { version, path: path.parse().unwrap(), definition: "string".into() };
    let keys: Vec<_> = paths.iter().map(key).collect();
    adopt(&Loader::new(), &Document::read(text, Syntax::Yaml).unwrap(), &keys).unwrap()
}

fn parsed(text: &str, version: u32, value: &Value) -> Value {
    contract(text).read(&value.to_string(), Some(version), &ParseOptions::default()).unwrap().value
}

#[test]
fn a_key_is_adopted_where_it_was_sent() {
    let value = json(r#"{"t":"a","mood":"x","lines":[{"n":1,"sku":"y"}]}"#);
    for schema in [
        r#"def: {t: string, lines?: [{n: number}, "[]"]}"#,
        r#"def: {t: string, lines: "Line[] | null"}, scope: {Line: {n: number}}"#,
        "schema: {type: object, properties: {t: {}, lines: {items: {$ref: '#/$defs/l'}}}, $defs: {l: {properties: {n: {}}}}}",
    ] {
        let before = format!("contract: c\nversions:\n  1: {{{schema}}}  # first\n");
        let adoption = adopted(&before, 1, &["/mood", "/lines/*/sku"]);
        assert!(adoption.text.starts_with(&before));
        assert_eq!(adoption.to_json()["up"]["verdict"].as_str(), Some("total"));
        assert_eq!(parsed(&adoption.text, 2, &value), value);
        assert_eq!(parsed(&adoption.text, 1, &value), json(r#"{"t":"a","lines":[{"n":1}]}"#));
    }
}

#[test]
fn the_next_version_keeps_defaults_and_takes_its_own_number() {
    let text = "{contract: c, version_key: v, versions: {1: {def: {v: '1', n: number = 3}}}}";
    assert_eq!(moved(&contract(&adopted(text, 1, &["/a"]).text), r#"{"v":2}"#, 2, 1), r#"{"v":1,"n":3}"#);
}

#[test]
fn a_key_of_an_older_version_is_adopted_unless_its_place_has_changed() {
    let text = "contract: c\nversions:\n  1: {def: {a: {n: number}}}\n  2:\n    def: {b: {n: number}, k?: string}\n    \
                migrate: [move: {from: /a, to: /b}]\n";
    let adoption = adopted(text, 1, &["/a/x", "/k", "/y"]);
    assert_eq!((adoption.adopted, adoption.skipped.len()), (vec!["/y".parse().unwrap()], 2));
    assert_eq!(adopted(text, 1, &["/k"]).text, text);
}

#[test]
fn any_name_stays_text() {
    let names = [
        "",
        "+",
        "...",
        "[string]",
        "a?",
        "<<",
        "*",
        "&a",
        "!t",
        "# c",
        "null",
        "1",
        "007",
        "a: b",
        "- x",
        "//",
        "/*",
        "'\"",
        "a\\b",
        "\n\r\t\0",
        "\u{85}\u{7f}\u{2028}\u{feff}\u{ffff}",
        "é😀",
        "$ref",
        "__proto__",
        "~0/",
    ];
    for text in [
        "contract: c\nversions:\n  1:\n    def: {t: string}\n",
        "{contract: c, versions: {1: {schema: {properties: {t: {}}}}}}",
        r#"{"contract": "c", "versions": {"1": {"def": {"t": "string"}}}}"#,
    ] {
        for name in names {
            let path = callpact_contract::contract::Pointer::default().with_keys(&[name.into()]).to_string();
            let (written, value) = (adopted(text, 1, &[&path]).text, object! { "t" => "a", name => "b" });
            assert_eq!(parsed(&written, 2, &value), value, "{written}");
            assert_eq!(parsed(&written, 2, &object! { "t" => "a" }), object! { "t" => "a" }, "{written}");
        }
    }
}
