//! Drafts, older spellings, references and mistakes.

use callpact::json_schema::{Draft, Import};
use callpact::{Schema, Value, object};

use crate::{import, json, verdict};

#[track_caller]
fn judges(options: &Import, schema: &str, valid: &str, invalid: &str) {
    let built =
        Schema::from_json_schema_with(&json(schema), options).unwrap_or_else(|e| panic!("{e}: {schema}"));
    for (values, expected) in [(valid, true), (invalid, false)] {
        for value in json(&format!("[{values}]")).as_array().unwrap() {
            assert_eq!(verdict(&built, value), expected, "{schema} on {value}");
        }
    }
}

#[test]
fn older_spellings_count_where_no_draft_is_named() {
    for (schema, valid, invalid) in [
        (r#"{"minimum":0,"exclusiveMinimum":true,"exclusiveMaximum":false,"maximum":2}"#, "1,2", "0,3"),
        (r#"{"items":[{"type":"string"}],"additionalItems":false}"#, r#"[],["a"]"#, r#"[1],["a",1]"#),
        (r#"{"dependencies":{"a":["b"],"c":{"maxProperties":1}}}"#, r#"{"c":1}"#, r#"{"a":1},{"b":1,"c":1}"#),
        (r##"{"definitions":{"a":{"$id":"#a","type":"null"}},"$ref":"#a"}"##, "null", "1"),
        (r#"{"type":"object","properties":null,"required":null}"#, "{}", "1"),
        (r#"{"maxLength":1e30,"minLength":1.0}"#, r#""a""#, r#""""#),
    ] {
        judges(&Import::new(), schema, valid, invalid);
    }
}

#[test]
fn nullable_lets_null_through_whatever_else_is_said() {
    for schema in [
        r#"{"nullable":true,"type":"integer"}"#,
        r#"{"type":"integer","enum":[1],"nullable":true}"#,
        r#"{"oneOf":[{"const":1},{"const":2}],"nullable":true}"#,
        r##"{"$ref":"#/components/schemas/A","nullable":true,"components":{"schemas":{"A":{"const":1}}}}"##,
    ] {
        judges(&Import::new(), schema, "1,null", "true");
    }
    judges(&Import::new(), r#"{"type":"integer","nullable":false}"#, "1", "null");
}

#[test]
fn each_draft_has_its_own_keywords() {
    let tree = r##"{"$id":"urn:strict","$recursiveAnchor":true,"$ref":"urn:tree","unevaluatedProperties":false,
        "$defs":{"tree":{"$id":"urn:tree","$recursiveAnchor":true,"properties":{"kid":{"$recursiveRef":"#"}}}}}"##;
    let sibling = r##"{"$ref":"#/definitions/a","maximum":1,"definitions":{"a":{"minimum":0}}}"##;
    let contains = r#"{"items":[true],"contains":{"const":1},"unevaluatedItems":false}"#;
    for (draft, schema, valid, invalid) in [
        (Draft::V4, r#"{"const":1,"maximum":3,"exclusiveMaximum":true}"#, "2", "3"),
        (
            Draft::V4,
            r#"{"items":{"$ref":"urn:a"},"definitions":{"a":{"id":"urn:a","enum":[1]}}}"#,
            "[1]",
            "[2]",
        ),
        (Draft::V6, r#"{"if":true,"then":false,"const":1}"#, "1", "2"),
        (Draft::V7, sibling, "2", "-1"),
        (Draft::V2019, sibling, "1", "-1,2"),
        (Draft::V2019, tree, r#"{"kid":{"kid":{}}}"#, r#"{"kid":{"other":1}}"#),
        (Draft::V2019, contains, "[1]", "[2],[2,1]"),
    ] {
        judges(&Import::new().draft(draft), schema, valid, invalid);
        let declared = schema.replacen('{', &format!(r#"{{"$schema":"{}","#, draft.uri()), 1);
        judges(&Import::new().draft(Draft::V2020), &declared, valid, invalid);
    }
}

#[test]
fn known_formats_are_asserted_unless_they_are_off() {
    judges(&Import::new(), r#"{"format":"date"}"#, r#""2024-02-29",1"#, r#""2023-02-29""#);
    judges(&Import::new().formats(false), r#"{"format":"date"}"#, r#""soon""#, "");
    judges(&Import::new(), r#"{"format":"colour"}"#, r#""soon""#, "");
    for name in "date-time date time duration email hostname ipv4 ipv6 uri uuid regex".split(' ') {
        let format = callpact::json_schema::format(name).unwrap();
        assert!((format.test)(format.example) && !(format.test)("(é"), "{name}");
    }
}

#[test]
fn a_mistake_is_named_with_its_place() {
    for (schema, expected) in [
        (
            r#"{"properties":{"a":{"minLength":-1}}}"#,
            "at properties.a.minLength: `minLength` must be a whole",
        ),
        (r#"{"type":["string","int"]}"#, r#"at type[1]: `type` must be"#),
        (r#"{"type":"float"}"#, r#"did you mean "number"?"#),
        (r#"{"items":{"pattern":"(a"}}"#, "at items.pattern: `pattern` has an invalid regular expression"),
        (r#"{"properties":{"a":"string"}}"#, r#"at properties.a: expected a schema"#),
        (r#"{"items":{"required":true}}"#, "at items.required: `required` must be a list"),
        (r#"{"anyOf":[]}"#, "at anyOf: `anyOf` must be a list of one or more"),
        (r#"{"multipleOf":0}"#, "`multipleOf` must be a number above 0"),
        (r#"{"exclusiveMinimum":true}"#, "must be beside `minimum`"),
        (r#"{"x-aliases":"a"}"#, "`x-aliases` must be a list of strings"),
        (r##"{"$ref":"#/$defs/Adress","$defs":{"Address":{}}}"##, r#"did you mean "Address"?"#),
        (r##"{"$ref":"#nowhere"}"##, r#"at $ref: no schema has the anchor "nowhere""#),
        (
            r##"{"$ref":"#a","$defs":{"x":{"$anchor":"a"},"y":{"$anchor":"a","const":1}}}"##,
            "different schemas",
        ),
        (
            r#"{"$ref":"urn:a","$defs":{"x":{"$id":"urn:a"},"y":{"$id":"urn:a","const":1}}}"#,
            "different schemas",
        ),
        (r##"{"$ref":"#/enum","enum":[1]}"##, "not a schema"),
        (
            r#"{"not":{"$ref":"https://example.com/a"}}"#,
            r#"at not.$ref: the document "https://example.com/a""#,
        ),
        (r##"{"$ref":"#/$defs/a","$defs":{"a":{"allOf":[{"$ref":"#"}]}}}"##, "refers to itself"),
        (r#"{"$schema":"http://json-schema.org/draft-03/schema#"}"#, "at $schema: `$schema` names a dialect"),
        (r#"{"$schema":"https://json-schema.org/draft/2020-12/schema","items":[{}]}"#, "`prefixItems`"),
    ] {
        let message = Schema::from_json_schema(&json(schema)).unwrap_err().to_string();
        assert!(message.contains(expected), "{schema}: {message}");
    }
    let metaschema = object! { "$vocabulary" => object! { "urn:own" => true } };
    let options = Import::new().document("urn:meta", metaschema);
    let error = Schema::from_json_schema_with(&object! { "$schema" => "urn:meta" }, &options).unwrap_err();
    assert!(error.to_string().contains("urn:own"), "{error}");
}

#[test]
fn only_relative_references_reach_files() {
    let options = Import::new().files(|path| match path {
        "../lib/a b.json" => Ok(json(r##"{"items":{"$ref":"deep/../c.json#/n"}}"##)),
        "../lib/c.json" => Ok(json(r#"{"n":{"type":"null"},"bad":{"enum":1}}"#)),
        _ => panic!("asked for {path}"),
    });
    judges(&options, r#"{"$ref":"../lib/a%20b.json"}"#, "[null]", "[1]");
    judges(&options, r#"{"$id":"https://example.com/v1/x","$ref":"../lib/a b.json"}"#, "[null]", "[1]");
    let error = |to: &str| Schema::from_json_schema_with(&object! { "$ref" => to }, &options).unwrap_err();
    assert_eq!(
        error("../lib/c.json#/bad").to_string(),
        r#"at $ref: in "../lib/c.json" at bad.enum: `enum` must be a list"#
    );
    for to in ["/a.json", "%2Fa.json", "//example.com/a.json", "file:///a.json", "C:/a.json", r"\a.json"] {
        assert!(error(to).message.contains("nothing is fetched"), "{to}");
    }
}

#[test]
fn annotations_are_kept() {
    let schema = import(r#"{"title":"T","description":"D","default":1,"x-aliases":["b"],"examples":[2]}"#);
    let notes = schema.graph()[schema.graph().root()].notes.as_deref().unwrap();
    assert_eq!((notes.title.as_deref(), notes.description.as_deref()), (Some("T"), Some("D")));
    assert_eq!((&notes.default, &notes.aliases), (&Some(1.into()), &vec!["b".into()]));
    assert_eq!(Value::from(notes.extra.clone()), json(r#"{"examples":[2]}"#));
}

/// `levels` definitions, each made by `level` from a reference to the next.
pub(crate) fn chain(levels: usize, level: impl Fn(Value) -> Value) -> Schema {
    let to = |index: usize| object! { "$ref" => format!("#/$defs/d{index}") };
    let defs = (0..levels).map(|index| (format!("d{index}"), level(to(index + 1))));
    let defs = Value::Object(defs.chain([(format!("d{levels}"), json(r#"{"type":"null"}"#))]).collect());
    Schema::from_json_schema(&object! { "allOf" => vec![to(0)], "$defs" => defs }).unwrap()
}

#[test]
fn doubling_references_and_long_chains_stay_linear() {
    let schema = chain(5000, |next| object! { "allOf" => vec![next.clone(), next] });
    assert!(schema.graph().size() < 15_010);
    assert!(schema.allows(&Value::Null) && !schema.allows(&Value::Bool(true)));
}
