//! Faults that a program's own checks found, which reach a binding as JSON.

use callpact::check::{Quotes, show};
use callpact::json::{Segment, Text};
use callpact::schema::{Complaint, Wording};
use callpact::{Code, Error, ParseOptions, Path, Refusal, Value};

/// Reads a list of keys and indexes.
pub fn path(json: &Value) -> Path {
    let segment = |it: &Value| match it.as_integer() {
        Some(index) => Segment::Index(index),
        None => Segment::Key(it.as_str().map_or_else(|| it.to_string().into(), Text::from)),
    };
    json.as_array().unwrap_or_default().iter().map(segment).collect()
}

/// Reads `{path, expected, actual, problem, message}`, any of which may be absent. The value at fault may
/// be given as `input` in place of `actual`.
pub fn complaint(json: &Value) -> Complaint {
    let text = |key: &str| json[key].as_str().map(Text::from);
    let wording = Wording {
        expected: text("expected"),
        actual: json.get("input").map(|input| show(input).into()).or_else(|| text("actual")),
        problem: text("problem"),
        message: text("message"),
    };
    Complaint { path: path(&json["path"]), wording }
}

/// The refusal for `faults`, each of which has a `code` and the keys of a [`complaint`], if there are any.
pub fn refusal(faults: &[Value]) -> Option<Refusal> {
    let error = |fault: &Value| {
        let code = Code::ALL.iter().find(|code| fault["code"].as_str() == Some(code.as_str()));
        let Complaint { path, wording } = complaint(fault);
        let error = Error::new(code.copied().unwrap_or(Code::Predicate), path, "valid", "");
        // The program chose these words, and may have put any part of the input in them.
        error.reworded(&wording).quoting(Quotes::Anything)
    };
    (!faults.is_empty()).then(|| Refusal::new(faults.iter().map(error).collect()))
}

/// The refusal of a message whose content is `null`, as it is where a model declines to answer.
pub fn no_content() -> Refusal {
    Error::new(Code::NoValue, Path::root(), "a JSON value", "a message with no content")
        .quoting(Quotes::Nothing)
        .into()
}

/// `refusal`, whose feedback asks for a call again if `options` are those of a tool.
pub fn under(refusal: Refusal, options: &ParseOptions) -> Refusal {
    if options.is_tool_call() { refusal.for_call() } else { refusal }
}
