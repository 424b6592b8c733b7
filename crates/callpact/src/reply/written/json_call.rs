//! A call as a JSON object with a name and arguments, or a list of such. Several formats share it.

use std::sync::LazyLock;

use regex::Regex;

use super::arguments::Arguments;
use super::cursor::Cursor;
use super::flaw::{Flaw, refusal};
use super::formats::{Found, Look, WrittenCall};
use crate::check::{Code, Error, quoted};
use crate::json::{Path, Span};
use crate::repair::{RepairCode, WRAPPERS};
use crate::reply::envelope::envelopes;
use crate::{Level, ParseOptions, Refusal, Schema};

/// The keys under which models nest a call, in imitation of an API.
const HOLDERS: [&str; 5] = ["tool_calls", "tool_call", "function_call", "functionCall", "function"];
/// The keys that may have the tool's name.
const NAMES: [&str; 4] = ["name", "tool_name", "tool", "function"];
/// The keys beside a call's name and arguments that carry no intent.
const LABELS: [&str; 5] = ["type", "id", "call_id", "tool_call_id", "index"];
/// What a refusal says that a call must be.
const CALL_SHAPE: &str = "an object with `name` and `arguments`";

/// Reads the object, or the list of objects, that starts here.
pub(super) fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let start = cursor.at;
    if cursor.eat("[") {
        cursor.space();
    }
    if !cursor.eat("{") || (cursor.wrapper.is_none() && !is_of_interest(cursor)) {
        return None;
    }
    cursor.go_back(start);
    let container = cursor.container();
    let is_json = match &container {
        // An object that was closed early takes the next key along, and is refused for it.
        Ok(container) => !cursor.further_member() && container.is_json,
        Err(_) => false,
    };
    let text = if container.is_ok() { &cursor.text[start..cursor.at] } else { &cursor.text[start..] };
    let mut gatherer = Gatherer { cursor, calls: Vec::new() };
    match container {
        Ok(_) if is_json => gatherer.valid(text),
        Ok(_) => gatherer.invalid(text, None),
        Err(flaw) => gatherer.invalid(text, Some(flaw)),
    }
    let calls = gatherer.calls;
    if calls.is_empty() {
        return Some(if is_json { Found::Data } else { Found::BrokenData { end: start + text.len() } });
    }
    Some(Found::Calls(calls, Look::of(cursor)))
}

/// Whether [`read`] has anything to read at the `{` that comes next, outside any wrapper.
pub(super) fn may_start(cursor: &mut Cursor) -> bool {
    let start = cursor.at;
    let is_object = cursor.eat("{") && is_of_interest(cursor);
    cursor.go_back(start);
    is_object
}

/// Whether what follows a `{` outside any wrapper is an object at all, and not a block of code.
///
/// While the text grows, it must also be an object that may yet be run, so that a structured answer is not
/// held back: its keys so far are a call's, and its name is a tool's.
fn is_of_interest(cursor: &mut Cursor) -> bool {
    const QUOTES: [&str; 4] = ["\"", "'", "“", "”"];
    loop {
        cursor.space();
        let is_quoted = cursor.eat_any(&QUOTES).is_some();
        let key = cursor.word();
        let holds_call = HOLDERS.contains(&key) || WRAPPERS.contains(&key);
        if !cursor.is_growing {
            return is_quoted || holds_call || NAMES.contains(&key);
        }
        cursor.eat_any(&QUOTES);
        if holds_call || cursor.expect(":").is_err() {
            return holds_call;
        }
        cursor.space();
        if NAMES.contains(&key) {
            cursor.eat_any(&QUOTES);
            cursor.eat("functions.");
            return cursor.tool_name().is_some();
        }
        if !LABELS.contains(&key) {
            return false;
        }
        cursor.run(|byte| !b",{}[]".contains(&byte));
        if !cursor.eat(",") {
            return false;
        }
    }
}

struct Gatherer<'c, 't> {
    cursor: &'c Cursor<'t>,
    calls: Vec<WrittenCall<'t>>,
}

impl Gatherer<'_, '_> {
    fn is_marked(&self) -> bool {
        self.cursor.wrapper.is_some()
    }

    fn is_offered(&self, name: &str) -> bool {
        self.cursor.tools.tool_called(None, name).is_some()
    }

    fn refuse(&mut self, name: &str, flaw: Flaw) {
        self.calls.push(WrittenCall { name: name.to_owned().into(), arguments: Err(flaw) });
    }

    fn valid(&mut self, json: &str) {
        if !self.is_marked() && !["\"arg", "\"parameters\"", "\"input\""].iter().any(|key| json.contains(key))
        {
            return self.without_arguments(json);
        }
        for part in envelopes(json) {
            match part {
                Ok(part) => self.gather(&part),
                Err(error) => self.refuse("", Flaw::Json(error.into())),
            }
        }
    }

    /// Refuses an object that starts with a tool's name and has no other keys but that tool's. It may be a call
    /// whose `arguments` were left out, or were written beside the name.
    fn without_arguments(&mut self, json: &str) {
        // In a sentence, such an object is data.
        let before = self.cursor.text[..self.cursor.at].strip_suffix(json).map(|it| it.trim_end_matches(' '));
        if !before.is_some_and(|it| it.is_empty() || it.ends_with(['\n', '>'])) {
            return;
        }
        let mut start = Cursor::new(json, 0, self.cursor.tools);
        let has_name = ["{", "\"name\"", ":", "\""].into_iter().all(|mark| start.expect(mark).is_ok());
        let Some(name) = has_name.then(|| start.tool_name()).flatten().filter(|_| start.sees("\"")) else {
            return;
        };
        let (Some(tool), Ok(object)) = (self.cursor.tools.tool(name), Span::read(json.as_bytes(), 1)) else {
            return;
        };
        let view = tool.schema().view();
        let is_the_tools = |key: &str| key == "name" || view.declares(view.root(), key);
        if object.as_object().is_some_and(|members| members.keys().all(is_the_tools)) {
            self.refuse(name, Flaw::Json(refusal(Code::Required, Path::root(), CALL_SHAPE, "")));
        }
    }

    /// Takes `text` under the rules of `parse`, if it was meant as a call. It has a flaw if it is never closed.
    fn invalid(&mut self, text: &str, flaw: Option<Flaw>) {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"name["'”]?[ \n]*:[ \n]*["'“]([^"'”<>\n]+)"#).expect("a valid pattern")
        });
        static ANY_CONTAINER: LazyLock<Schema> = LazyLock::new(|| {
            let schema = crate::object! { "type" => vec!["object".into(), crate::Value::from("array")] };
            Schema::from_json_schema(&schema).expect("a valid schema")
        });
        // An object that has stopped being JSON does not own a name in a later paragraph.
        let own = match flaw {
            Some(Flaw::CutOff) => text[1..].find("\n\n").map_or(text, |end| &text[..end + 1]),
            _ => text,
        };
        let named = own.contains("name").then(|| NAME.captures(own)?.get(1)).flatten();
        let name = named.map_or("", |name| name.as_str());
        if !(self.is_marked() || self.is_offered(name) || (!name.is_empty() && own.contains("arguments"))) {
            return;
        }
        if let Some(flaw) = flaw {
            let is_open = matches!(flaw, Flaw::OpenValue);
            return self.refuse(name, if is_open { flaw } else { Flaw::Json(flaw.into()) });
        }
        let destructive = self
            .cursor
            .tools
            .tool_called(None, name)
            .is_some_and(|tool| tool.level_when_called(name) == Level::Destructive);
        let options = ParseOptions { destructive, ..ParseOptions::default() };
        match ANY_CONTAINER.clone().with_limits(self.cursor.tools.limits()).parse_with(text, &options) {
            Ok(call) if call.repairs().iter().any(|repair| repair.code == RepairCode::Prose) => {
                self.refuse(name, Flaw::Json(Flaw::Malformed.into()));
            }
            Ok(call) => self.valid(&call.value().to_string()),
            Err(fault) => self.refuse(name, Flaw::Json(fault)),
        }
    }

    fn not_a_call(&mut self) {
        self.refuse("", Flaw::Json(refusal(Code::Required, Path::root(), CALL_SHAPE, "")));
    }

    fn gather(&mut self, part: &Span) {
        let first = self.calls.len();
        if let Some(items) = part.as_array() {
            let mut has_other_item = false;
            for item in items {
                let before = self.calls.len();
                self.gather(item);
                has_other_item |= self.calls.len() == before;
            }
            // An item of a list of calls that is no call would be lost.
            if has_other_item && self.calls.len() > first {
                self.not_a_call();
            }
            return;
        }
        let name = NAMES.into_iter().find(|key| part[*key].is_string());
        let holder =
            HOLDERS.into_iter().find(|key| name.is_none() && part.as_object().is_some() && part.has(key));
        let arguments =
            WRAPPERS.into_iter().find(|key| part.as_object().is_some_and(|it| it.contains_key(key)));
        match (holder, name) {
            (Some(holder), _) => self.gather(&part[holder]),
            (_, Some(name)) => self.call(part, name, arguments),
            _ if self.is_marked() => self.not_a_call(),
            _ => {}
        }
        let used = [name, holder.or(arguments)];
        let is_stray = |key: &&str| !LABELS.contains(key) && !used.contains(&Some(*key)) && part.has(key);
        if let Some(stray) = part.as_object().and_then(|members| members.keys().find(is_stray)) {
            let (expected, actual) =
                ("a call with only `name` and `arguments`", format!("beside {}", quoted(stray)));
            let fault = Refusal::from(Error::new(Code::Undeclared, Path::root(), expected, actual));
            for call in self.calls[first..].iter_mut().filter(|call| call.arguments.is_ok()) {
                call.arguments = Err(Flaw::Json(fault.clone()));
            }
        }
    }

    fn call(&mut self, object: &Span, name_key: &str, arguments_key: Option<&str>) {
        let name = object[name_key].text().unwrap_or_default();
        let is_definition = arguments_key == Some("parameters") && object.has("description");
        let is_call = (name_key, arguments_key) == ("name", Some("arguments"))
            || (arguments_key.is_some() && self.is_offered(&name));
        if self.is_marked() || (is_call && !is_definition) {
            let json = arguments_key.map_or(Ok(None), |key| object[key].json());
            let arguments = json.map(|json| Arguments::Json(json.unwrap_or("{}").to_owned().into()));
            let arguments = arguments.map_err(|error| Flaw::Json(error.into()));
            self.calls.push(WrittenCall { name: name.into_owned().into(), arguments });
        }
    }
}
