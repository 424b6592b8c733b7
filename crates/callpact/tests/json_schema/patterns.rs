//! Patterns mean what they do in ECMAScript.

use callpact::schema::{OverBudget, Pattern};
use proptest::prelude::*;

#[test]
fn matching_follows_ecmascript() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        (r"^\d\w\s$", &["1_\u{feff}"], &["١_ ", "1é ", "1_\u{85}", "1_ \n"]),
        (r"\Aa\\\z", &["a\\"], &["a\\\n", "b\na\\", "Aa\\z"]),
        (r"a\\z", &["a\\zb"], &["a\\"]),
        (r"^.$", &["🐲", "\u{85}"], &["\r", "\u{2028}", ""]),
        (r"\bé|a\b", &["aé", "xé"], &["é", "ab"]),
        (r"(?<!x)a\b", &["aé"], &["ab", "xa"]),
        (r"^[^][]?[\b\cJ]$", &["\n\u{8}", "a\n"], &["ab"]),
        (r"^[a&&b~~[]+$", &["&~[a"], &["c"]),
        (r"^[\w-.]\-\_{$", &["--_{", ".-_{"], &[",-_{"]),
        (r"^[^\D]\P{L}\p{Script=Greek}$", &["11α"], &["a1α", "1aα", "11a"]),
        (r"^\uD83D\uDC32\u{1F432}[\uD800-\uDFFF]?$", &["🐲🐲"], &["🐲"]),
        (r"^(?:(a)|b)\1(?<n>c)\k<n>$", &["aacc", "bcc"], &["acc", "bc"]),
        (r"^(?!\.)(?=.*\d)[a-z.\d]{2,4}$", &["a1", "1."], &[".1", "ab", "abcd1"]),
        (r"^(?=a)a|b$", &["a", "xb"], &["xa"]),
        (r"(?<=a+)b", &["aab"], &["b"]),
        (r"(?i)^ab(?-i:c)(?P<x>d)$", &["ABcD"], &["ABCD"]),
        (r"(?ms:^a.b$)", &["x\na\nb\ny"], &["xa\nb"]),
        (r"^[a-zé]{2,3}é$", &["aéé", "éaaé"], &["aé"]),
        (r"^.{1,1000000}$", &["é"], &[""]),
        (r"^(?:)*(?:|a)+(?:^)*b#  $", &["ab#  "], &["ab"]),
    ];
    for (source, matching, others) in cases {
        let pattern = Pattern::new(source).unwrap_or_else(|error| panic!("{source}: {error}"));
        matching.iter().for_each(|text| assert_eq!(pattern.is_match(text), Ok(true), "{source} {text:?}"));
        others.iter().for_each(|text| assert_eq!(pattern.is_match(text), Ok(false), "{source} {text:?}"));
    }
}

#[test]
fn mistakes_and_other_dialects_are_refused_when_read() {
    let sources = r"( ) [a * a** ^* a{2,1} a{,2} [b-a] \ \a a\Z (?m)a\z a\Ab \1 \k<n> \xZ \u12 \p{Nope} [[:alpha:]] (?#a) a++";
    for source in sources.split(' ').chain([&"(".repeat(100_000), "((a{1000}){1000}){1000}b"]) {
        assert!(Pattern::new(source).is_err(), "{source:.40}");
    }
    let deepest = format!("{}a{}", "(b|c".repeat(40), ")*".repeat(40));
    assert_eq!(Pattern::new(&deepest).unwrap().is_match("a"), Ok(true));
    assert_eq!(Pattern::new(&format!("(?=b){deepest}")).unwrap().is_match("b"), Ok(true));
}

#[test]
fn costly_input_gets_an_answer_or_runs_out_of_budget() {
    let text = "a".repeat(20_000);
    assert_eq!(Pattern::new("^(a+)+b$").unwrap().is_match(&text), Ok(false));
    assert_eq!(Pattern::new("^(?!(a*)*b)(?=(a|a)+$)").unwrap().is_match(&text), Ok(true));
    assert_eq!(Pattern::new("^(?:(?!ab).)*$").unwrap().is_match(&text), Ok(true));
    assert_eq!(Pattern::new(r"^(a|a(?=a))+\1[bc]").unwrap().is_match(&text[..60]), Err(OverBudget));
}

#[test]
fn only_patterns_that_javascript_runs_safely_are_called_backtrack_free() {
    for source in [r"^[a-z_]{1,40}$", r"^\d{4}-\d{2}$", r"^(get|put)$", r"^\w+@\w+$", "abc"] {
        assert!(Pattern::new(source).unwrap().is_backtrack_free(), "{source}");
    }
    for source in ["^(a+)+$", "^(?:a|a)*$", "^a*a*$", r"\s+$", "^(?=a)", r"^\_$", "(?i)a", r"^(?:a*)*$"] {
        assert!(!Pattern::new(source).unwrap().is_backtrack_free(), "{source}");
    }
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(400))]

    #[test]
    fn the_plain_loop_agrees_with_the_regex_crate(
        source in r"\^((a|b|é|\[ab\]|\[\^a\]|\[bé\])(|\*|\+|\?|\{2\}|\{1,2\}|\*\?)){0,4}\$?",
        texts in prop::collection::vec("[abé]{0,5}", 30),
    ) {
        let (ours, theirs) = (Pattern::new(&source).unwrap(), regex::Regex::new(&source).unwrap());
        for text in texts {
            prop_assert_eq!(ours.is_match(&text), Ok(theirs.is_match(&text)), "{}", text);
        }
    }

    #[test]
    fn whatever_is_read_also_compiles(
        source in r"(a|\.|\^|\$|\||\*|\?|\{0\}|\{1,2\}|\\b|\\1|\[\]|\(\)|\((\?[:=!]|\?<=)?(a|\\b|\^|\||\(\?=a\))*\)){1,6}",
    ) {
        if let Ok(pattern) = Pattern::new(&source) {
            prop_assert!(pattern.is_match("aa b").is_ok());
        }
    }
}
