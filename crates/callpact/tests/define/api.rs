//! The macros, the fluent methods, scopes, and what a binding builds on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use callpact::define::{Comparator, Dialect};
use callpact::json_schema::Export;
use callpact::schema::{Complaint, Host, HostAnswer, Undeclared, Wording};
use callpact::{Path, Schema, SchemaError, Scope, Value, def, definition};

use crate::{json, judges, run};

type Test = Result<(), SchemaError>;

fn export(schema: &Schema) -> String {
    schema.to_json_schema(&Export::default()).unwrap().to_string()
}

#[test]
fn the_macro_takes_schemas_expressions_and_data() -> Test {
    let (key, id) = (String::from("computed"), def!("number.integer > 0")?);
    let schema = def!({
        id: &id,
        r#type: format!("'{}'", "a"),
        "ids?": id.array().at_most_length(2)?,
        (key.as_str()): ["number", "=", -1.5],
        nested: [{ on: "boolean | null" }, "=", { on: null }],
        other: id.default(7),
        maybe: id.optional(),
        empty: [[], "?"],
    })?;
    let filled = r#"{"id":1,"type":"a","computed":-1.5,"nested":{"on":null},"other":7}"#;
    assert_eq!(run(&schema, r#"{"id":1,"type":"a"}"#), filled);
    assert_eq!(run(&schema, r#"{"id":1,"type":"a","ids":[1,0]}"#), "ids[1] must be positive (was 0)");
    assert!(def!({ a: "1", "a": "2" }).unwrap_err().to_string().ends_with("declared twice"));
    let error = def!({ outer: { n: id.default(0) } }).unwrap_err();
    assert_eq!(error.to_string(), "at outer.n[2]: the default must be positive (was 0)");
    Ok(())
}

#[test]
fn bounds_and_combinations() -> Test {
    let (number, string) = (def!("number")?, def!("string")?);
    judges(&number.at_least(0.5)?.less_than(9)?.divisible_by(2)?, "[2, 8]", "[0, 3, 10]");
    judges(&string.matching("^a")?.more_than_length(1)?.or("null")?, r#"["ab", null]"#, r#"["a", "bb"]"#);
    judges(&number.and("1 | 'a'")?, "[1]", r#"["a"]"#);
    assert_eq!(run(&def!("string.trim")?.to("string.upper")?, r#"" a""#), r#""A""#);
    for wrong in
        [string.at_least(1), number.at_most_length(1), number.matching("a"), number.at_most(f64::NAN)]
    {
        assert!(wrong.is_err());
    }
    judges(&Schema::enumerated(vec!["it's", "a|b", "it's"]), r#"["it's", "a|b"]"#, r#"["a"]"#);
    judges(&Schema::enumerated(Vec::<String>::new()), "[]", r#"[""]"#);
    Ok(())
}

#[test]
fn object_operations_work_on_definitions_and_on_imported_schemas() -> Test {
    let imported = r##"{"$ref": "#/$defs/user", "$defs": {"user": {"type": "object", "required": ["id"],
        "properties": {"id": {"type": "number"}, "tags": {"type": "array", "items": {"type": "string"}}}}}}"##;
    for user in [def!({ id: "number", "tags?": "string[]" })?, Schema::from_json_schema(&json(imported))?] {
        judges(&user.pick(["tags"])?, r#"[{"id": ""}]"#, r#"[{"tags": 1}]"#);
        judges(&user.omit(["tags"])?, r#"[{"id": 1, "tags": 1}]"#, "[{}]");
        judges(&user.partial()?, "[{}]", r#"[{"id": ""}]"#);
        judges(&user.required()?, r#"[{"id": 1, "tags": []}]"#, r#"[{"id": 1}]"#);
        judges(&user.merge(definition!({ id: "string" }))?, r#"[{"id": ""}]"#, r#"[{"id": 1}]"#);
        judges(&user.keyof()?, r#"["tags"]"#, r#"["x"]"#);
        judges(&user.get(["tags"])?.get([0])?, r#"[""]"#, "[1]");
        assert!(user.get(["tag"]).unwrap_err().to_string().ends_with("did you mean `tags`?"));
        judges(&user.or("null")?.exclude("null")?, r#"[{"id": 1}]"#, "[null]");
        judges(&user.or("null")?.extract("null")?, "[null]", r#"[{"id": 1}]"#);
        assert!(user.extends(&user.partial()?)? && !user.partial()?.extends(&user)?);
        assert!(user.overlaps(&def!({ x: "1" })?)? && !user.overlaps(&def!({ id: "string" })?)?);

        let (outer, input) = (def!({ user: &user })?, r#"{"user":{"id":1,"x":1},"y":1}"#);
        assert_eq!(run(&outer.on_undeclared_key(Undeclared::Strip)?, input), r#"{"user":{"id":1,"x":1}}"#);
        assert_eq!(run(&outer.on_deep_undeclared_key(Undeclared::Strip)?, input), r#"{"user":{"id":1}}"#);
    }
    Ok(())
}

#[test]
fn closures_run_in_order_on_the_output_so_far() -> Test {
    let length = def!("string.trim")?
        .narrow("more than spaces", |text| text.as_str() != Some(""))
        .pipe(|text| text.as_str().map(str::len))
        .try_pipe(|n| n.as_integer::<u32>().filter(|&n| n < 3).ok_or(Complaint::must_be("short")));
    let schema = def!({ word: &length })?;
    let input = json(r#"{"word":" ab "}"#);
    assert_eq!(schema.check(&input).unwrap(), Some(json(r#"{"word":2}"#)));
    assert_eq!(input.to_string(), r#"{"word":" ab "}"#);
    assert_eq!(run(&schema, r#"{"word":" "}"#), r#"word must be more than spaces (was "")"#);
    assert_eq!(run(&schema, r#"{"word":"abc"}"#), "word must be short (was 3)");
    assert!(length.or("string").is_err());

    let range = def!({ from: "number", to: "number" })?.narrow_with(|it| {
        match it["from"].as_number() <= it["to"].as_number() {
            true => Ok(()),
            false => {
                Err(Complaint { path: Path::root().join("to"), ..Complaint::must_be("at least `from`") })
            }
        }
    });
    assert_eq!(run(&range, r#"{"from":2,"to":1}"#), "to must be at least `from`");
    judges(
        &range.and(definition!({ from: "number > 0" }))?,
        r#"[{"from":1,"to":1}]"#,
        r#"[{"from":2,"to":1}]"#,
    );
    assert!(range.pick(["from"]).is_err(), "the closure would be dropped or starved");

    let counter = AtomicU32::new(0);
    let numbered =
        def!({ n: def!("number")?.default_with(move || counter.fetch_add(1, Ordering::Relaxed)) })?;
    assert_eq!([run(&numbered, "{}"), run(&numbered, "{}")], [r#"{"n":0}"#, r#"{"n":1}"#]);
    Ok(())
}

#[test]
fn descriptions_wording_and_verbatim_schemas() -> Test {
    let count = def!("number")?.describe("a count");
    assert_eq!(
        json(&export(&count.at_least(1)?)),
        json(r#"{"type":"number","minimum":1,"description":"a count"}"#)
    );
    let worded = count.configure(Wording { actual: Some("hidden".into()), ..Wording::default() });
    assert_eq!(run(&worded, "null"), "must be a count (was hidden)");

    let fixed = def!("string > 0")?.with_json_schema(json(r#"{"x-mine":1,"type":"string"}"#))?;
    assert!(export(&def!({ a: &fixed })?).contains(r#""a":{"x-mine":1,"type":"string"}"#));
    judges(&fixed.at_most_length(1)?, r#"["a"]"#, r#"["", "ab"]"#);
    assert!(export(&fixed.at_most_length(1)?).contains(r#""maxLength":1"#));
    assert!(def!("string.trim")?.with_json_schema(true).is_err());
    Ok(())
}

#[test]
fn a_described_recursive_document_exports_once() -> Test {
    let schema = crate::build(r#"{"def": "A", "scope": {"A": {"next?": "A"}}, "description": "A chain."}"#)?;
    let expected = r##"{"type":"object","description":"A chain.","properties":{"next":{"$ref":"#"}}}"##;
    assert_eq!(json(&export(&schema)), json(expected));
    judges(&crate::build(r#"{"def": "never", "description": "Nothing."}"#)?, "[]", "[null]");
    Ok(())
}

#[test]
fn scopes_export_their_public_aliases() -> Test {
    let geo = Scope::new(
        definition!({ "#Degrees": "number", root: ["Degrees", "Degrees"], Path: "root[]", "Box<t>": ["t"] }),
    )?;
    let module = geo.export()?;
    assert_eq!(module.keys().collect::<Vec<_>>(), ["root", "Path"]);
    let outer = Scope::default().with_module("geo", &module)?;
    judges(&outer.define("geo | geo.Path")?, "[[1, 2], [[1, 2]]]", "[[1]]");
    assert!(
        outer.with("Broken", "nothing")?.export().unwrap_err().to_string().starts_with("at scope.Broken:")
    );
    Ok(())
}

#[derive(Debug)]
struct Nothing;

impl Host for Nothing {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, _: &Value, _: &Path) -> HostAnswer<Value> {
        HostAnswer::Pass
    }
}

/// Dates are ISO strings here, so that plain JSON can stand in for a host language's values.
#[derive(Debug)]
struct Words;

impl Dialect for Words {
    fn word(&self, word: &str) -> Option<Schema> {
        match word {
            "undefined" => Some(Schema::foreign("undefined", Arc::new(Nothing))),
            "Date" => def!("string.date.iso").ok(),
            _ => word.strip_suffix('n').and_then(|digits| def!(digits).ok()),
        }
    }

    fn bound(&self, comparator: Comparator, literal: &str) -> Option<Schema> {
        let limit = literal.strip_prefix("d'")?.strip_suffix('\'')?.to_owned();
        let above = comparator == Comparator::Above;
        Some(def!("string").ok()?.narrow("in range", move |date| (date.as_str() > Some(&limit)) == above))
    }
}

#[test]
fn a_dialect_adds_words_and_a_definition_holds_hosts() -> Test {
    let scope = Scope::default().with_dialect(Arc::new(Words));
    judges(
        &scope.define("d'2030' < Date <= d'2040' | -10n")?,
        r#"["2035", -10]"#,
        r#"["2020", "2050", "20x5"]"#,
    );
    assert_eq!(run(&scope.define("number | undefined")?, "null"), "must be a number or undefined (was null)");
    let host: Arc<dyn Host> = Arc::new(Nothing);
    judges(&def!(["number", ":", host.clone()])?, "[1]", "[null]");
    assert!(def!({ a: host }).is_err());
    Ok(())
}
