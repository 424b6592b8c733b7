//! What definitions mean, beyond the shared cases.

use crate::{build, judges, run};

#[track_caller]
fn table(rows: &[(&str, &str, &str)]) {
    for (definition, valid, invalid) in rows {
        judges(&build(definition).unwrap_or_else(|error| panic!("{definition}: {error}")), valid, invalid);
    }
}

#[test]
fn expressions() {
    table(&[
        ("string <= 1", r#"["😀"]"#, r#"["😀😀"]"#),
        ("object", "[{}]", "[[], null]"),
        (r#"{"a?": "string"}"#, "[{}]", "[[]]"),
        (r#"{"constructor": "unknown"}"#, r#"[{"constructor": 1}]"#, "[{}]"),
        ("9007199254740993", "[9007199254740993]", "[9007199254740992]"),
        ("number > 0.0000001", "[1e-6]", "[1e-7]"),
        ("number % -3", "[-6, 0]", "[4]"),
        ("number % 2[]", "[[2]]", "[[1], 2]"),
        ("string == 2[] > 1", r#"[["ab", "cd"]]"#, r#"[["ab"], ["a", "b"]]"#),
        ("1 < string < 3[]", r#"[["ab"]]"#, r#"[["a"], "ab"]"#),
        ("number > 5 > 1", "[6]", "[2]"),
        ("number.safe > 0", "[0.5, 9007199254740991]", "[0, 9007199254740992]"),
        ("(1 | 2 | 3) >= 2", "[2, 3]", "[1]"),
        ("(string | number[]) > 1", r#"["ab", [1, 2]]"#, r#"["a", [1]]"#),
        ("(string.trim |> 'a|>b')[]", r#"[[" a|>b "]]"#, r#"[["a"]]"#),
        (r"'a\\b'", r#"["a\\b"]"#, r#"["a\\\\b"]"#),
        ("/^[/]a$/i", r#"["/A"]"#, r#"["/b"]"#),
        (r"/^\\\/$/", r#"["\\/"]"#, r#"["/"]"#),
        ("`v${number}.x-${boolean}`", r#"["v1.5.x-true"]"#, r#"["v1ax-true", "v.x-true"]"#),
        ("string[] & number[]", "[[]]", r#"[[1], ["a"]]"#),
        ("boolean & (true | 1)", "[true]", "[false, 1]"),
        ("string\u{a0}|\nnull", "[null]", "[1]"),
        ("Record<string, number>[]", r#"[[{"a": 1}]]"#, r#"[[{"a": ""}]]"#),
        ("Record<string,number>|null", "[null]", "[1]"),
        ("Record<string, number > 1>", r#"[{"a": 2}]"#, r#"[{"a": 1}]"#),
        ("Record<'a' | 'b', number>", r#"[{"a": 1, "b": 2}]"#, r#"[{"a": 1}]"#),
        ("Record<number, true>", r#"[{"1": true, "x": 0}]"#, r#"[{"1": 0}]"#),
        (
            "Record<string, number> | Record<string, string>",
            r#"[{"a": 1}, {"a": ""}]"#,
            r#"[{"a": 1, "b": ""}]"#,
        ),
        ("Exclude<boolean | null, false>", "[true, null]", "[false]"),
        ("Extract<number > 5 | number < 1 | string, number > 0>", "[6]", r#"[0, ""]"#),
        ("keyof Record<string, number>", r#"["any"]"#, "[1]"),
    ]);
}

#[test]
fn string_keywords() {
    table(&[
        (
            "string.email",
            r#"["o'neil@example.org"]"#,
            r#"["a..b@example.org", "a@example", "a@example.org\n"]"#,
        ),
        ("string.url", r#"["mailto:a@example.org", "https://例え.example/a b"]"#, r#"["/path", "http://"]"#),
        (
            "string.uuid",
            r#"["00000000-0000-0000-0000-000000000000"]"#,
            r#"["6f1c2a9e-3b4d-9e5f-8a6b-7c8d9e0f1a2b"]"#,
        ),
        ("string.uuid.v7", "[]", r#"["6f1c2a9e-3b4d-4e5f-8a6b-7c8d9e0f1a2b"]"#),
        (
            "string.ip",
            r#"["fe80::1%eth0", "::ffff:192.0.2.1"]"#,
            r#"["192.0.2.01", "fe80::1%", "192.0.2.1%a"]"#,
        ),
        (
            "string.creditCard",
            r#"["3530111333300000", "2223003122003222", "378282246310005"]"#,
            r#"["0", ""]"#,
        ),
        ("string.integer", r#"["0", "-5"]"#, r#"["+5", "-0", "05", ""]"#),
        ("string.numeric", r#"[".5", "-.5", "1e3", "0.0"]"#, r#"["+1", "5.", "-0", "", "01"]"#),
        ("string.base64.url", r#"["", "dG9vbA==", "dG9vbA%3D%3D"]"#, r#"["d", "dG9vbA="]"#),
        (
            "string.date.iso",
            r#"["2031", "+2031-04", "20310409", "2032-366", "2032-02-29T24:00", "2031-04-09T17:05:33.5+02:00"]"#,
            r#"["2031-02-29", "2031-04-31", "2031-366", "2031-13", "2031-04-09 17:05", "203104", "2031-04-09T24:01"]"#,
        ),
        ("string.date", r#"["2031-04-09 17:05"]"#, r#"["2031-02-31"]"#),
        ("string.date.epoch", r#"["-8640000000000000"]"#, r#"["8640000000000001", "1.5"]"#),
        ("string.lower.preformatted", r#"["a1 é"]"#, r#"["É"]"#),
        ("string.capitalize.preformatted", r#"["Élan"]"#, r#"["", "élan"]"#),
        ("string.trim.preformatted", r#"["a\nb", "\u0085"]"#, r#"["a\ufeff"]"#),
    ]);
}

#[test]
fn objects_and_tuples() {
    table(&[
        (
            r#"{"\\...": "1", "\\[k]": "2", "\\+?": "3"}"#,
            r#"[{"...": 1, "[k]": 2}]"#,
            r#"[{"...": 1, "[k]": 2, "+": 0}]"#,
        ),
        (
            r#"{"a": "1", "...": {"a": "2", "b": "3"}}"#,
            r#"[{"a": 1, "b": 3}]"#,
            r#"[{"a": 2, "b": 3}, {"a": 1}]"#,
        ),
        (
            r#"{"...": {"+": "reject", "a": "1"}, "b": "2"}"#,
            r#"[{"a": 1, "b": 2}]"#,
            r#"[{"a": 1, "b": 2, "c": 3}]"#,
        ),
        (r#"{"...": {"[string]": "1"}, "[string]": "2"}"#, r#"[{"a": 2}]"#, r#"[{"a": 1}]"#),
        (
            r#"{"...": [{"a": "1"}, "|", {"b": "2"}], "c": "3"}"#,
            r#"[{"b": 2, "c": 3}]"#,
            r#"[{"c": 3}, {"a": 1}]"#,
        ),
        (
            r#"[{"+": "reject", "a": "1"}, "&", {"b": "2"}]"#,
            r#"[{"a": 1, "b": 2}]"#,
            r#"[{"a": 1, "b": 2, "c": 3}]"#,
        ),
        (r#"[{"a?": "string"}, "&", {"a?": "number"}]"#, "[{}]", r#"[{"a": 1}]"#),
        (
            r#"[{"[string]": "number"}, "&", {"a": "unknown"}]"#,
            r#"[{"a": 1}]"#,
            r#"[{"a": ""}, {"a": 1, "b": ""}]"#,
        ),
        (
            r#"["null", "...", "1 <= number[] <= 2", "true"]"#,
            "[[null, 1, true]]",
            "[[null, true], [null, 1, 2, 3, true]]",
        ),
        (r#"["...", ["1", "...", "2[]", "3"], "4"]"#, "[[1, 3, 4], [1, 2, 3, 4]]", "[[1, 2, 4]]"),
        (r#"[["number", "number?"], "&", "(1 | 2)[] > 1"]"#, "[[1, 2]]", "[[1], [1, 3], [1, 2, 1]]"),
        (r#"[["...", "number[]", "1"], "&", ["2", "...", "number[]"]]"#, "[[2, 1]]", "[[1], [2], [1, 1]]"),
        (r#"["==="]"#, "[]", "[null]"),
    ]);
}

#[test]
fn operations_on_an_alias_that_is_still_being_read() {
    table(&[
        (
            r#"{"def": "N", "scope": {"N": {"v": "number", "patch?": "Partial<N>", "key?": "keyof N"}}}"#,
            r#"[{"v": 1, "patch": {"patch": {}}, "key": "patch"}]"#,
            r#"[{"v": 1, "patch": {"v": ""}}, {"v": 1, "key": "x"}]"#,
        ),
        (
            r#"{"def": "A & B", "scope": {"A": {"a": "1", "next?": "A | null"}, "B": {"b": "2", "next?": "B"}}}"#,
            r#"[{"a": 1, "b": 2, "next": {"a": 1, "b": 2, "next": {"a": 1, "b": 2}}}]"#,
            r#"[{"a": 1, "b": 2, "next": {"a": 1, "b": 2, "next": {"a": 1}}}, {"a": 1, "b": 2, "next": null}]"#,
        ),
        (
            r#"{"def": "A", "scope": {"A": {"x?": "A & B"}, "B": {"b": "1", "x?": "B"}}}"#,
            r#"[{"x": {"b": 1, "x": {"b": 1}}}]"#,
            r#"[{"x": {"b": 1, "x": {}}}]"#,
        ),
        (r#"{"def": "L", "scope": {"L": ["number", "(L > 1)?"]}}"#, "[[1]]", "[[1, [2]]]"),
        (
            r#"{"def": "J", "scope": {"J": "number | J[] | Record<string, J>"}}"#,
            r#"[[{"a": [1]}]]"#,
            r#"[[{"a": [""]}]]"#,
        ),
        (
            r#"{"def": "A", "scope": {"A": {"k": "1", "x?": "Exclude<A | B, B>"}, "B": {"k": "2"}}}"#,
            r#"[{"k": 1, "x": {"k": 1}}]"#,
            r#"[{"k": 1, "x": {"k": 2}}]"#,
        ),
        (
            r#"{"a": "1", "b?": {"...": "this", "c": "2"}}"#,
            r#"[{"a": 1, "b": {"a": 1, "c": 2}}]"#,
            r#"[{"a": 1, "b": {"c": 2}}]"#,
        ),
    ]);
}

#[test]
fn generics_and_scopes() {
    table(&[
        (
            r#"{"def": "List<number>", "scope": {"List<t>": {"head": "t", "tail?": "List<t>"}}}"#,
            r#"[{"head": 1, "tail": {"head": 2}}]"#,
            r#"[{"head": 1, "tail": {"head": ""}}]"#,
        ),
        (
            r#"{"def": "T<number>", "scope": {"T<t>": {"v": "t", "more?": "T<string>"}}}"#,
            r#"[{"v": 1, "more": {"v": "", "more": {"v": ""}}}]"#,
            r#"[{"v": 1, "more": {"v": 1}}]"#,
        ),
        (r#"{"def": "S<1, 2>", "scope": {"S<a, b>": ["a", "S<b, a>?"]}}"#, "[[1, [2, [1]]]]", "[[1, [1]]]"),
        (
            r#"{"def": ["B<string[]>", "B<number[]>"], "scope": {"B<t>": ["t"]}}"#,
            r#"[[[[""]], [[1]]]]"#,
            "[[[[1]], [[1]]]]",
        ),
        (
            r#"{"def": "G<O, 'a'>", "scope": {"O": {"a": "1", "b": "2"}, "G<o extends Record<string, unknown>, k extends keyof o>": "Pick<o, k>"}}"#,
            r#"[{"a": 1}]"#,
            "[{}]",
        ),
        (r#"{"def": "string", "scope": {"string": "number"}}"#, "[1]", r#"[""]"#),
        (r#"{"def": "Größe[]", "scope": {"Größe": "number"}}"#, "[[1]]", r#"[[""]]"#),
        (r#"{"def": "Required<O>", "scope": {"O": {"a": "number = 1"}}}"#, r#"[{"a": 2}]"#, "[{}]"),
        (
            r#"{"def": "Merge<A, B>", "scope": {"A": {"a": "1", "b": "1"}, "B": {"b?": "2"}}}"#,
            r#"[{"a": 1}]"#,
            r#"[{"a": 1, "b": 1}]"#,
        ),
    ]);
}

#[test]
fn outputs_and_messages() {
    let rows = [
        ("string.integer.parse", r#""12345678901234567890123""#, "12345678901234567890123"),
        ("parse.number", r#""-.5""#, "-0.5"),
        ("parse.boolean", r#""false""#, "false"),
        ("string.capitalize", r#""élan vital""#, r#""Élan vital""#),
        ("string.trim & string <= 3", r#"" a ""#, r#""a""#),
        ("string.trim & string <= 3", r#""  a ""#, "must be at most length 3 (was 4)"),
        ("Array.liftFrom<string.trim>", r#"" a""#, r#"["a"]"#),
        ("Array.liftFrom<unknown>", "[1]", "[1]"),
        (
            r#"{"a": "string[] = []", "b": "object = {}", "c": [{"d": "1 = 1"}, "=", {}]}"#,
            "{}",
            r#"{"a":[],"b":{},"c":{"d":1}}"#,
        ),
        (r#"{"n": "string.trim |> string.upper = ' a'"}"#, "{}", r#"{"n":"A"}"#),
        (r#"{"+": "delete", "[/^x/]": "1"}"#, r#"{"x": 1, "y": 2}"#, r#"{"x":1}"#),
        (
            r#"[{"+": "delete", "a": "1"}, "|", {"+": "delete", "b": "2"}]"#,
            r#"{"b": 2, "c": 3}"#,
            r#"{"b":2}"#,
        ),
        (
            r#"[{"a": "string.trim", "b": "1"}, "|", {"a": "string.trim", "c": "2"}]"#,
            r#"{"a": " ", "c": 2}"#,
            r#"{"a":"","c":2}"#,
        ),
        (
            r#"{"def": "P", "scope": {"P": [{"+": "delete", "x": "1"}, "|", {"+": "delete", "x": "1", "z": "2"}]}}"#,
            r#"{"x": 1, "z": 2, "w": 3}"#,
            r#"{"x":1,"z":2}"#,
        ),
        ("string.trim[] | number[]", r#"[" a"]"#, r#"["a"]"#),
        (r#"[{"+": "reject", "a": "1"}, "|", {"b": "1", "c": "2 = 2"}]"#, r#"{"b": 1}"#, r#"{"b":1,"c":2}"#),
        ("'a' | 'b' | 'c'", "1", r#"must be "a", "b" or "c" (was 1)"#),
        (r#"{"n": ["number > 0", "@", "a price"]}"#, r#"{"n": 0}"#, "n must be a price (was 0)"),
        (r#"{"n": ["number > 0", "@", "a price"]}"#, "{}", "n must be a price (was missing)"),
        (r#"{"n": ["number", "@", {"problem": "is off"}]}"#, r#"{"n": ""}"#, "n is off"),
        (
            r#"["number", "@", {"expected": "x", "actual": "y", "description": "z"}]"#,
            "null",
            "must be x (was y)",
        ),
        (r#"[{"a": "string"}, "@", {"message": "no"}]"#, r#"{"a": 1}"#, "a must be a string (was a number)"),
        (
            r#"{"def": "N > 3", "scope": {"N": ["number", "@", "a count"]}}"#,
            "1",
            "must be more than 3 (was 1)",
        ),
        (r#"{"def": {}, "description": "Looks it up."}"#, "1", "must be an object (was a number)"),
    ];
    for (definition, input, expected) in rows {
        let schema = build(definition).unwrap_or_else(|error| panic!("{definition}: {error}"));
        assert_eq!(run(&schema, input), expected, "{definition}");
    }
}
