//! Taking schemas apart, comparing them, and sharing generics between scopes.

use callpact::{Schema, SchemaError, Scope, def, definition};

use crate::{build, json, judges, run};

#[test]
fn an_expression_is_the_definition() -> Result<(), SchemaError> {
    for text in [
        "string",
        "0 < number.integer <= 5",
        "number % 3 >= 6",
        r#""a" | "say \"b\\" | 3 | null"#,
        r"/^a\/b$/ & /c/ <= 9",
        "1 <= (string.email | boolean)[] <= 3",
        "(string >= 1)[]",
        "string.trim |> string >= 1",
        "string <= 4 & string.upper",
        "never[]",
    ] {
        assert_eq!(build(text)?.expression(), text);
    }
    for (definition, expression) in [
        (
            r#"{"a b?": "1", "c": "string = 'x'", "+": "reject"}"#,
            r#"{ "a b"?: 1, c: string = "x", +: reject }"#,
        ),
        (r#"["1", "2 = 2", "3?", "...", "4[]"]"#, "[1, 2 = 2, 3?, ...4[]]"),
        (r#"{"[string]": "this"}"#, "{ [string]: this }"),
        (r#"{"def": "Tree", "scope": {"Tree": {"kids": "Tree[]"}}}"#, "{ kids: Tree[] }"),
        ("[]", "[]"),
    ] {
        assert_eq!(build(definition)?.expression(), expression);
    }
    Ok(())
}

#[test]
fn the_expression_of_a_schema_that_doubles_is_cut_short() -> Result<(), SchemaError> {
    let mut scope = Scope::default().with("T0", "string")?;
    for level in 1..=60 {
        let half = format!("T{}", level - 1);
        scope = scope.with(&format!("T{level}"), definition!([half.as_str(), half.as_str()]))?;
    }
    let expression = scope.define("T60")?.expression();
    assert!(expression.len() < 1 << 20 && expression.contains('…'));
    Ok(())
}

#[test]
fn a_generic_keeps_the_names_of_its_own_scope() -> Result<(), SchemaError> {
    let home = Scope::new(
        definition!({ "Id": "number", "Row<t extends string>": { id: "Id", "next?": "Row<t>", v: "t" } }),
    )?;
    let user = Scope::new(definition!({ "Id": "'one'" }))?.with_generic("#Line", home.clone(), "Row")?;
    let valid = r#"[{"id": 1, "v": "one", "next": {"id": 2, "v": "one"}}]"#;
    judges(&user.define("Line<Id>")?, valid, r#"[{"id": "one", "v": "one"}, {"id": 1, "v": 1}]"#);
    assert!(user.define("Line<number>").is_err());
    assert!(Scope::default().with_generic("Line", home, "Absent").is_err());
    assert!(Scope::new(definition!({ "Box<t extends strng>": "t" }))?.export().is_err());
    Ok(())
}

#[test]
fn a_scope_sets_the_policy_of_objects_that_state_none() -> Result<(), SchemaError> {
    let schema = build(r#"{"def": {"a": {}, "b": {"+": "ignore"}}, "scope": {"+": "reject"}}"#)?;
    judges(
        &schema,
        r#"[{"a": {}, "b": {"x": 1}}]"#,
        r#"[{"a": {"x": 1}, "b": {}}, {"a": {}, "b": {}, "x": 1}]"#,
    );
    assert!(build(r#"{"def": {}, "scope": {"+": "strict"}}"#).is_err());
    Ok(())
}

#[test]
fn a_union_comes_apart_and_an_ordered_one_takes_the_first_fit() -> Result<(), SchemaError> {
    let branches = def!("'a' | 2 | boolean | string[]")?.branches()?;
    let written: Vec<_> = branches.iter().map(Schema::expression).collect();
    assert_eq!(written, [r#""a""#, "2", "true", "false", "string[]"]);
    assert!(def!("never")?.branches()?.is_empty());

    let ordered = Schema::first_of(&[def!("string.integer.parse")?, def!("string.upper")?]);
    assert_eq!([run(&ordered, r#""7""#), run(&ordered, r#""x""#)], ["7", r#""X""#]);
    Ok(())
}

#[test]
fn a_spread_of_a_union_gives_a_union_of_tuples() -> Result<(), SchemaError> {
    let schema = build(r#"["0", "...", "1[] | 2[]", "3"]"#)?;
    judges(&schema, "[[0, 3], [0, 1, 1, 3], [0, 2, 3]]", "[[0, 1, 2, 3], [0, 1]]");
    let choice = json(r#"[["1"], "|", ["2"]]"#);
    let doubling = (0..60).flat_map(|_| ["...".into(), choice.clone()]).collect();
    assert!(Schema::define(&doubling).is_err());
    Ok(())
}

#[test]
fn one_type_that_is_written_in_two_ways_extends_itself() -> Result<(), SchemaError> {
    for (one, other) in [
        ("number % 4 & number % 10", "number % 20"),
        ("never[]", "[]"),
        (r#"[{"a": "1"}, "|>", {"b": "2"}]"#, r#"{"a": "1", "b": "2"}"#),
        ("string.trim |> string > 0", "string.trim |> string >= 1"),
        (r#"[["1", "...", "number[]"], "&", ["...", "number[]", "2"]]"#, r#"["1", "...", "number[]", "2"]"#),
    ] {
        let (first, second) = (build(one)?, build(other)?);
        assert!(first.extends(&second)? && second.extends(&first)?, "{one}");
    }
    for (wide, narrow) in [
        ("number % 4 & number % 10", "number % 40"),
        ("string.trim |> string > 0", "string.trim |> string > 1"),
        ("string.trim |> string < 2", "string < 2"),
        (r#"[["1", "...", "number[]"], "&", ["...", "number[]", "1"]]"#, r#"["1", "...", "number[]", "1"]"#),
    ] {
        assert!(!build(wide)?.extends(&build(narrow)?)?, "{wide}");
    }
    Ok(())
}

#[test]
fn members_are_found_by_key_index_or_type_of_key() -> Result<(), SchemaError> {
    let map = def!({ "[string]": "number > 0", "small": "number < 9" })?;
    judges(&map.get(["small"])?, "[1]", "[0, 9]");
    judges(&map.get_each("string.digits")?, "[10]", "[0]");
    let tuple = def!(["string", "...", "null[]"])?;
    judges(&tuple.get(["0"])?, r#"["a"]"#, "[null]");
    judges(&tuple.get_each("Array.index")?, r#"["a", null]"#, "[1]");
    assert!(tuple.get(["01"]).is_err() && tuple.get_each("string").is_err());
    let mistake = def!({ "title": "string" })?.pick(["titel"]).unwrap_err();
    assert!(mistake.to_string().contains("did you mean `title`?"), "{mistake}");
    Ok(())
}

#[test]
fn a_pipe_or_a_bound_that_can_have_no_meaning_is_a_mistake() {
    for text in ["number > 5 |> number < 3", r#"[{"a": "1"}, "|>", {"a": "2"}]"#, "3 < 5 < 8"] {
        assert!(build(text).is_err(), "{text}");
    }
    for text in ["string.integer.parse |> number", r#"[{"a": "string.integer.parse"}, "|>", {"a": "2"}]"#] {
        assert!(build(text).is_ok(), "{text}");
    }
}
