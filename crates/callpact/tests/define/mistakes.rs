//! Definition errors: their words, their places, and the limits.

use callpact::{Schema, Value, object};

use crate::{build, judges};

#[test]
fn an_error_points_at_its_span_and_says_what_was_meant() {
    let rows = [
        ("string | strng[]", "strng", "did you mean `string`?"),
        ("1 <= integer <= 5", "integer", "did you mean `number.integer`?"),
        ("email | null", "email", "did you mean `string.email`?"),
        ("string.uiud", "string.uiud", "did you mean `string.uuid`?"),
        ("metric | imperial", "metric", "write `'metric'` for that text"),
        ("'é' | Date", "Date", "`string.date.iso`"),
        ("Array<string>", "Array", "`T[]`"),
        ("number > 1.50", "1.50", "write `1.5`"),
        ("1e3", "1e3", "write `1000`"),
        ("null | 5 < number < 2 | string", "5 < number < 2", "no number is in this range"),
        ("null | string & number", "string & number", "no value satisfies"),
        ("5 > number > 1", "5 >", "lower limit first"),
        ("string.trim > 0", "string.trim > 0", "through a pipe"),
        ("string >= -1", "string >= -1", "non-negative integer"),
        ("(string", "", "expected `)`, found the end"),
        ("(string?)", "?", "expected `)`"),
        ("string 界", "界", "expected an operator"),
        ("null | /a(/", "/a(/", "bad pattern"),
        ("/a)(b/i", "/a)(b/i", "bad pattern"),
        ("10n", "10n", "only in JavaScript"),
        ("number < 1n5", "1n5", "number"),
        ("1n.5", "1n.5", "only in JavaScript"),
        ("Pick<object>", "Pick<object>", "write `Pick<O, K>`"),
        ("string.trim | string", "string.trim | string", "convert it differently"),
        ("string.trim & string.lower", "string.trim & string.lower", "chain them"),
    ];
    for (definition, place, words) in rows {
        let error = build(definition).expect_err(definition);
        assert_eq!(&definition[error.span.clone().unwrap()], place, "{error}");
        assert!(error.to_string().contains(words), "{definition}: {error}");
    }
}

#[test]
fn an_error_names_its_place_in_the_document() {
    let rows = [
        (
            r#"{"a": [{"b?": "nmber"}, "[]"]}"#,
            r#"at a[0]["b?"]: `nmber` is not a keyword or an alias; did you mean `number`?"#,
        ),
        (
            r#"{"a": null}"#,
            r#"at a: a bare `null` is not a definition; for that value, write it in quotes: "null""#,
        ),
        (r#"{"a": "number > 5 = 1"}"#, "at a: the default must be more than 5 (was 1)"),
        (r#"{"a": [{"b": "1"}, "=", {}]}"#, "at a[2]: the default's b must be 1 (was missing)"),
        (r#"[{"a": "number = 1"}, "&", {"a?": "number > 5"}]"#, "the default must be more than 5 (was 1)"),
        (
            r#"[{"a": "number = 1"}, "&", {"a": "number = 2"}]"#,
            "the two sides of this intersection give different defaults",
        ),
        (r#"{"a": "string = auto"}"#, "at a: expected a literal, found `auto`; text needs quotes"),
        (r#"{"[string]": "number = 1"}"#, r#"at ["[string]"]: `?` and `=` apply only"#),
        (
            r#"{"a": "string = ''", "[string]": "string > 0"}"#,
            r#"at ["[string]"]: the default must be non-empty"#,
        ),
        (r#"{"[number]": "1"}"#, r#"at ["[number]"]: an index signature's key"#),
        (
            r#"["1", "@", {"descripton": ""}]"#,
            "at [2].descripton: `@` has no setting `descripton`; did you mean `description`?",
        ),
        (r#"["1", "|", "2", "|", "3"]"#, "`|` takes one operand on each side"),
        (r#"["1?", "2 = 2"]"#, "at [1]: a defaulted element cannot follow an optional one"),
        (r#"["...", "1[]", "...", "2[]"]"#, "at [3]: a tuple can have only one variadic part"),
        (r#"[{"a": "1"}, "|", {"b": "1 = 1"}]"#, "two branches of this union"),
        (r#"[{"+": "delete", "a": "1"}, "|", {"b": "1"}]"#, "two branches of this union"),
        (
            r#"{"def": "Usr", "scope": {"User": "1"}}"#,
            "at def: `Usr` is not a keyword or an alias; did you mean `User`?",
        ),
        (r#"{"def": "1", "scope": {"Unused": {"a": "x"}}}"#, "at scope.Unused.a: `x` is not"),
        (
            r##"{"def": "A", "scope": {"A": "1", "#A": "2"}}"##,
            r##"at scope["#A"]: the alias `A` is declared twice"##,
        ),
        (r#"{"def": "B", "scope": {"B<t>": "t"}}"#, "at def: `B` takes 1 argument(s), not 0; write `B<t>`"),
        (
            r#"{"def": "N<string>", "scope": {"N<t extends number>": "t % 2"}}"#,
            "at def: `t` of `N` must extend `number`",
        ),
        (r#"{"def": "1", "scopes": {}}"#, "at scopes: a definition file holds only"),
        (r#"{"def": "1", "scope": []}"#, "at scope: a scope must be an object"),
    ];
    for (definition, start) in rows {
        let error = build(definition).expect_err(definition).to_string();
        assert!(error.starts_with(start), "{definition}: {error}");
    }
}

fn with_scope(root: &str, aliases: impl IntoIterator<Item = (String, Value)>) -> Value {
    object! { "def" => root, "scope" => aliases.into_iter().collect::<callpact::json::Object>() }
}

#[test]
fn what_would_never_end_is_refused() {
    let rows = [
        ("this", "in terms of itself"),
        ("this | null", "in terms of itself"),
        (r#"{"...": "this"}"#, "in terms of itself"),
        (r#"{"def": "A", "scope": {"A": "A"}}"#, "`A` is defined in terms of itself"),
        (r#"{"def": "1", "scope": {"A": "B | 1", "B": ["A", "@", "b"]}}"#, "in terms of itself"),
        (r#"{"def": "A", "scope": {"A": "string.json.parse |> A"}}"#, "in terms of itself"),
        (r#"{"def": "A", "scope": {"A": "Partial<A>"}}"#, "in terms of itself"),
        (r#"{"def": "A", "scope": {"A": ["1", "...", "A"]}}"#, "in terms of itself"),
        (r#"{"def": "G<1>", "scope": {"G<t>": "G<t>"}}"#, "in terms of itself"),
        (
            r#"{"def": "G<1>", "scope": {"G<t>": {"a?": "G<t[]>", "b?": "G<t[][]>"}}}"#,
            "never stops expanding",
        ),
        (r#"{"a": ["this", "=", {}], "b": ["this", "=", {}]}"#, "the default never ends"),
    ];
    for (definition, words) in rows {
        let error = build(definition).expect_err(definition).to_string();
        assert!(error.contains(words), "{definition}: {error}");
    }
}

#[test]
fn what_is_too_deep_or_doubles_at_each_level_is_refused() {
    for (before, after) in [("(", ")"), ("", "[]"), ("keyof ", ""), ("Partial<", ">"), ("", " > 0[]")] {
        let deep = [&before.repeat(100_000), "string", &after.repeat(100_000)].concat();
        assert!(build(&deep).unwrap_err().message.contains("nests more than 256"), "{before}{after}");
    }
    let nested = (0..300).fold(Value::from("1"), |inner, _| object! { "a" => inner });
    assert!(Schema::define(&nested).unwrap_err().message.contains("nests more than 256"));

    let generic = |at: usize| {
        (format!("G{at}<t>"), vec![format!("G{}<t[]>", at + 1), format!("G{}<t[][]>", at + 1)].into())
    };
    let generics = with_scope("G0<1>", (0..60).map(generic).chain([("G60<t>".into(), "t".into())]));
    assert!(Schema::define_document(&generics).unwrap_err().message.contains("too large"));

    let filled = |at: usize| Value::from(vec![format!("D{}", at + 1).into(), "=".into(), object! {}]);
    let defaults = (0..60).map(|at| (format!("D{at}"), object! { "a" => filled(at), "b" => filled(at) }));
    let defaults = with_scope("D0", defaults.chain([("D60".into(), object! {})]));
    assert!(Schema::define_document(&defaults).unwrap_err().message.contains("the default grows"));
}

#[test]
fn what_is_only_large_builds() {
    let words: Vec<_> = (0..50_000).map(|at| format!("'w{at}'")).collect();
    judges(&build(&words.join(" | ")).unwrap(), r#"["w49999"]"#, r#"["w"]"#);

    let chain = (0..5_000)
        .map(|at| (format!("A{at}"), object! { "next?" => format!("A{} | null", (at + 1) % 5_000) }));
    judges(
        &Schema::define_document(&with_scope("A0", chain)).unwrap(),
        r#"[{"next": {}}]"#,
        r#"[{"next": 1}]"#,
    );

    let names: Vec<_> = (0..3_000).map(|at| format!("T{at}")).collect();
    let tagged = names
        .iter()
        .map(|name| (name.clone(), object! { "kind" => format!("'{name}'"), "n" => "number = 1" }));
    let tagged = Schema::define_document(&with_scope(&names.join("|"), tagged)).unwrap();
    judges(&tagged, r#"[{"kind": "T7"}]"#, r#"[{"kind": "T"}]"#);
}
