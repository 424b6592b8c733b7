//! Calls whose arguments are written as elements, one for each key.
//!
//! GLM writes `<arg_key>K</arg_key><arg_value>V</arg_value>`, and others `<parameter name="K">V</parameter>`
//! inside `<invoke>`. A string stands there as it is, with no quotes and no escapes, and anything else is
//! JSON. So only the schema can tell whether `007` is a string.

use std::sync::LazyLock;

use regex::Regex;

use crate::check::{Code, Error};
use crate::guard::GuardedTool;
use crate::json::{Path, Value, write_string};
use crate::schema::Types;
use crate::{Refusal, Repair, RepairCode};

/// The patterns of a call's start, of one argument with its key and value, and of the call's end.
const FORMATS: [[&str; 3]; 2] = [
    [
        r"^<tool_call>[^<]*",
        r"^\s*<arg_key>([^<]+)</arg_key>\s*<arg_value>(.*?)</arg_value>",
        r"^\s*</tool_call>$",
    ],
    [
        r#"^<(?:[a-z]+:)?invoke name="[^"]*">"#,
        r#"^\s*<(?:[a-z]+:)?parameter name="([^"]+)">(.*?)</(?:[a-z]+:)?parameter>"#,
        r"^\s*</(?:[a-z]+:)?invoke>$",
    ],
];

/// The arguments of `call` as JSON text, and the repairs that this took.
pub(super) fn arguments(call: &str, tool: &GuardedTool) -> Result<(String, Vec<Repair>), Refusal> {
    static PATTERNS: LazyLock<[[Regex; 3]; 2]> = LazyLock::new(|| {
        FORMATS.map(|parts| parts.map(|part| Regex::new(&format!("(?s){part}")).expect("a valid pattern")))
    });
    let format =
        PATTERNS.iter().find_map(|[start, argument, end]| Some((start.find(call)?.end(), argument, end)));
    // A strict form gives keys other types than the tool's own schema, which is all that is asked here.
    let (mut at, argument, end) =
        format.filter(|_| !tool.wire().is_some_and(|wire| wire.strict())).ok_or_else(not_read)?;
    let view = tool.schema().view();
    let (mut json, mut repairs) = (String::from("{"), Vec::new());
    while let Some(found) = argument.captures(&call[at..]) {
        let (whole, [key, text]) = found.extract();
        at += whole.len();
        json.push_str(if json.len() > 1 { "," } else { "" });
        write_string(key, &mut json);
        json.push(':');
        typed(key, text, view.member_named(view.root(), key).kinds, &mut repairs)?.write(&mut json);
    }
    if end.is_match(&call[at..]) { Ok((json + "}", repairs)) } else { Err(not_read()) }
}

/// The refusal of a call that is cut off, or in markup that is not read.
fn not_read() -> Refusal {
    Error::new(Code::Syntax, Path::root(), "a call whose arguments are JSON", "in other markup").into()
}

/// The value that `text` stands for under a key that takes `types`.
fn typed(key: &str, text: &str, types: Types, repairs: &mut Vec<Repair>) -> Result<Value, Refusal> {
    let ambiguous = |actual| {
        Err(Error::new(Code::Ambiguous, Path::root().join(key), "given in a JSON call", actual).into())
    };
    if ["parameter name=", "<arg_key>", "<arg_value>"].iter().any(|opener| text.contains(opener)) {
        return ambiguous("a value that may hold the next key");
    }
    match text.parse::<Value>() {
        Ok(value) if !types.overlaps(Types::STRING) => Ok(value),
        // The model has no other way to write null for a string that may be null.
        Ok(Value::Null) if types.overlaps(Types::NULL) => {
            let path = Path::root().join(key);
            repairs.push(Repair { code: RepairCode::StringToNull, path, was: text.into() });
            Ok(Value::Null)
        }
        Ok(value) if value.as_str().is_none() && types.overlaps(Types::of(&value)) => {
            ambiguous("text that may be a string or another value")
        }
        _ => Ok(text.into()),
    }
}
