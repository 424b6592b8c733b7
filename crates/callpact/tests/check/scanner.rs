use callpact::json::{Scanner, SyntaxErrorKind, write_minified};
use callpact::{Code, Value};
use callpact_testkit::generate::{spell, value};
use proptest::prelude::*;

use crate::{import, validate};

fn fragments() -> impl Strategy<Value = String> {
    let pieces = [
        "{", "}", "[", "]", ",", ":", "\"", "\"a\"", "\"b\":", " ", "\n", "0", "12", "-", ".", "e", "E+",
        "true", "nul", "null", "\\", "\\n", "\\u00e9", "\\ud83d", "\\ude00", "é", "\u{1}", "\u{a0}",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..7).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(20_000))]

    #[test]
    fn the_scanner_takes_what_serde_json_takes(text in fragments(), frame in 0..3_usize) {
        let text = [text.clone(), format!("[{text}]"), format!("\"{text}\"")][frame].clone();
        let theirs = serde_json::from_str::<serde_json::Value>(&text);
        // Our numbers have no range.
        prop_assume!(!theirs.as_ref().is_err_and(|error| error.to_string().contains("out of range")));
        let ours = text.parse::<Value>().map(|it| serde_json::from_str::<serde_json::Value>(&it.to_string()).unwrap());
        prop_assert_eq!(ours.as_ref().ok(), theirs.as_ref().ok(), "{}", text);
        let mut scanner = Scanner::new(&text);
        prop_assert_eq!(scanner.skip(9).and_then(|()| scanner.finish()).is_ok(), theirs.is_ok(), "{}", text);
    }
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(300))]

    #[test]
    fn every_spelling_reads_as_the_same_value(value in value(), seed: u64) {
        let (text, expected) = (spell(&value, seed), value.to_string().parse::<Value>().unwrap());
        prop_assert_eq!(&text.parse::<Value>().unwrap(), &expected);
        prop_assert_eq!(&format!("{expected:#}").parse::<Value>().unwrap(), &expected);
        let mut minified = String::new();
        write_minified(&text, &mut minified);
        prop_assert_eq!(minified.parse::<Value>().unwrap(), expected);
    }

    #[test]
    fn a_proper_prefix_of_an_object_is_cut_off(value in value(), seed: u64) {
        let (text, schema) = (spell(&serde_json::json!({ "a": value }), seed), import("{}"));
        for (end, _) in text.trim_end().char_indices() {
            prop_assert_eq!(schema.validate(&text[..end]).unwrap_err().errors()[0].code, Code::Truncated);
        }
    }
}

#[test]
fn a_byte_order_mark_changes_nothing() {
    assert_eq!(validate(r#"{"type":"array"}"#, "\u{feff}[1]\r\n").unwrap().to_string(), "[1]");
    assert_eq!(validate(r#"{"type":"array"}"#, "\u{feff}1").unwrap_err().errors()[0].code, Code::Domain);
}

#[test]
fn a_key_may_repeat_only_with_the_same_value() {
    assert_eq!(validate("{}", r#"{"a":1,"a":1.0}"#).unwrap().to_string(), r#"{"a":1}"#);
    assert_eq!(r#"[{"a":1,"\u0061":2}]"#.parse::<Value>().unwrap_err().kind, SyntaxErrorKind::DuplicateKey);
}

#[test]
fn bytes_that_are_not_utf8_are_named() {
    let message = |bytes: &[u8]| import("{}").validate(bytes).unwrap_err().to_string();
    assert!(message(b"\"\xff\"").contains("UTF-8"));
    assert!(message(b"\xff\xfe1\0").contains("UTF-16"));
}
