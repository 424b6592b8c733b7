//! Shorter spellings of written schemas.

use hashbrown::HashSet;

use crate::json::{Object, Value};
use crate::object;
use crate::wire::neutral::join;
use crate::wire::table::{Null, References, Table};

/// The keywords through which other schemas have a say in a null.
const APPLICATORS: [&str; 6] = ["$ref", "anyOf", "oneOf", "allOf", "not", "if"];

/// Adds annotations to a schema. They win over its own, but both descriptions are kept.
pub(super) fn annotate(table: &Table, schema: &mut Value, mut notes: Object) {
    if notes.is_empty() {
        return;
    }
    let own = match std::mem::take(schema) {
        Value::Object(own) if own.contains_key("$ref") && table.references == References::Bare => {
            Object::from_iter([("anyOf", vec![own].into())])
        }
        Value::Object(own) => own,
        Value::Bool(false) => Object::from_iter([("not", object! {})]),
        _ => Object::new(),
    };
    if let (Some(Value::String(outer)), Some(Value::String(inner))) =
        (notes.get_mut("description"), own.get("description"))
    {
        *outer = join(outer, inner);
    }
    // A model reads in order, so that the words come before the members that they are about.
    let mut written = Object::with_capacity(own.len() + notes.len());
    written.extend(own.get("type").map(|name| ("type", name.clone())));
    written.extend(notes);
    for (keyword, value) in own {
        if !written.contains_key(&keyword) {
            written.push_absent(keyword, value);
        }
    }
    *schema = written.into();
}

/// The shortest schema for any of `branches`.
pub(super) fn union(table: &Table, branches: Vec<Value>) -> Value {
    let (mut kept, mut nullable) = (Vec::<Value>::new(), false);
    let mut literals: Vec<(usize, Vec<Value>)> = Vec::new();
    let mut todo: Vec<_> = branches.into_iter().rev().collect();
    while let Some(mut branch) = todo.pop() {
        if is_null(&branch) {
            nullable = true;
        } else if let Some(inner) = only(&mut branch, "anyOf").and_then(Value::as_array_mut) {
            todo.extend(inner.drain(..).rev());
        } else if let Some(values) = bare_literals(&branch) {
            match literals.iter_mut().find(|(at, _)| kept[*at]["type"] == branch["type"]) {
                Some((_, earlier)) => earlier.extend_from_slice(values),
                None => {
                    literals.push((kept.len(), values.to_vec()));
                    kept.push(branch);
                }
            }
        } else {
            kept.push(branch);
        }
    }
    for (at, mut values) in literals.into_iter().filter(|(_, values)| values.len() > 1) {
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
        if let Some(members) = kept[at].as_object_mut() {
            set_enum(members, values);
        }
    }
    match <[Value; 1]>::try_from(kept) {
        Ok([lone]) if nullable => or_null(table, lone),
        Ok([lone]) => lone,
        Err(none) if none.is_empty() && nullable => object! { "type" => "null" },
        Err(branches) => listed(table, branches, nullable),
    }
}

fn listed(table: &Table, mut branches: Vec<Value>, nullable: bool) -> Value {
    match table.null {
        Null::Nullable if nullable => object! { "anyOf" => branches, "nullable" => true },
        _ => {
            branches.extend(nullable.then(|| object! { "type" => "null" }));
            object! { "anyOf" => branches }
        }
    }
}

fn or_null(table: &Table, lone: Value) -> Value {
    let Value::Object(mut members) = lone else {
        return if lone == Value::Bool(true) {
            lone
        } else {
            object! { "type" => "null" }
        };
    };
    let applicators: Vec<_> =
        APPLICATORS.into_iter().filter(|keyword| members.contains_key(keyword)).collect();
    let has_rules = ["type", "enum", "const"].iter().any(|keyword| members.contains_key(keyword));
    match applicators[..] {
        _ if table.null == Null::Nullable => _ = members.insert("nullable", true.into()),
        [] => add_null(&mut members),
        ["anyOf"] if !has_rules => {
            let branches = members.get_mut("anyOf").and_then(Value::as_array_mut);
            if let Some(branches) = branches.filter(|it| !it.iter().any(is_null)) {
                branches.push(object! { "type" => "null" });
            }
        }
        _ => {
            let lifted: Object = ["title", "description", "default"]
                .into_iter()
                .filter_map(|it| Some((it, members.remove(it)?)))
                .collect();
            let mut outer = listed(table, vec![members.into()], true);
            annotate(table, &mut outer, lifted);
            return outer;
        }
    }
    members.into()
}

fn add_null(members: &mut Object) {
    let null = Value::from("null");
    match members.get_mut("type") {
        Some(Value::Array(names)) if !names.contains(&null) => names.push(null),
        Some(name @ Value::String(_)) if *name != null => *name = vec![name.clone(), null].into(),
        _ => {}
    }
    if let Some(mut values) = literals(members).filter(|it| !it.iter().any(Value::is_null)).map(<[_]>::to_vec)
    {
        values.push(Value::Null);
        set_enum(members, values);
    }
}

fn set_enum(members: &mut Object, values: Vec<Value>) {
    members.remove("const");
    members.insert("enum", values.into());
}

fn literals(members: &Object) -> Option<&[Value]> {
    members.get("const").map(std::slice::from_ref).or_else(|| members.get("enum")?.as_array())
}

/// The literals of a schema that says nothing else but their type.
fn bare_literals(schema: &Value) -> Option<&[Value]> {
    let members = schema.as_object()?;
    literals(members).filter(|_| members.len() == 1 + usize::from(members.contains_key("type")))
}

fn is_null(schema: &Value) -> bool {
    let typed = schema["type"].as_str() == Some("null") && schema.as_object().is_some_and(|it| it.len() == 1);
    typed || bare_literals(schema).is_some_and(|values| values == [Value::Null])
}

/// The value of `keyword`, if the schema has no other.
fn only<'v>(schema: &'v mut Value, keyword: &str) -> Option<&'v mut Value> {
    schema.as_object_mut().filter(|members| members.len() == 1)?.get_mut(keyword)
}
