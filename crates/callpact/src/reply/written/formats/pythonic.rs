//! Calls in Python: `[N(k='v'), M()]` of Llama 4 and LFM, `N.call(k="v")` of Llama 3's built-in tools, and
//! `print(default_api.N(k="v"))` of Gemini.

use super::WrapperKind::Call;
use super::{Format, Found, Look, Wrapper, WrittenCall};
use crate::reply::written::arguments::Arguments;
use crate::reply::written::cursor::{Cursor, is_in_name};
use crate::reply::written::literal;

pub(in crate::reply::written) const GEMINI_PREFIX: &str = "default_api.";

pub(super) const FORMAT: Format = Format {
    wrappers: &[
        Wrapper::new(Call, "<|python_start|>", "<|python_end|>"),
        Wrapper::new(Call, "<|tool_call_start|>", "<|tool_call_end|>"),
    ],
    words: &["print(", GEMINI_PREFIX],
    read,
};

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    if cursor.eat("[") {
        return if is_link(cursor) { None } else { list(cursor) };
    }
    let starts_line = cursor.starts_line();
    let is_printed = cursor.eat("print(");
    let is_marked = cursor.eat(GEMINI_PREFIX) || cursor.wrapper.is_some();
    let name = if is_marked { cursor.name() } else { cursor.tool_name()? };
    if name.is_empty() || !cursor.eat("(") || !(is_marked || looks_like_call(cursor, starts_line)) {
        return None;
    }
    let mut call = call(cursor, name);
    if is_printed && call.arguments.is_ok() {
        call.arguments = cursor.expect(")").and(call.arguments);
    }
    Some(Found::Calls(vec![call], if is_marked { Look::Marked } else { Look::Code }))
}

/// Whether what follows a `[` is a Markdown link, such as `[search(es)](url)`, whose text could hold no argument.
fn is_link(cursor: &Cursor) -> bool {
    let mut ahead = cursor.clone();
    ahead.run(|byte| !b"[]{=\"'\n".contains(&byte));
    cursor.wrapper.is_none() && ahead.sees("](")
}

/// Whether what follows `N(` is more than mathematics or an aside: it starts with a keyword, a string or an
/// object, or else the call is all of its line.
fn looks_like_call(cursor: &mut Cursor, starts_line: bool) -> bool {
    let start = cursor.at;
    cursor.space();
    let is_call = if cursor.word().is_empty() {
        cursor.eat_any(&["\"", "'", "{"]).is_some()
    } else {
        cursor.space();
        cursor.eat("=")
    };
    cursor.go_back(start);
    let fills_line = starts_line && cursor.run(|byte| byte != b'\n').trim_end().ends_with(')');
    cursor.go_back(start);
    is_call || fills_line
}

/// Reads the arguments of a call of `name`, from after their opening bracket.
fn call<'t>(cursor: &mut Cursor<'t>, name: &'t str) -> WrittenCall<'t> {
    let name = name.strip_suffix(".call").filter(|_| !cursor.is_offered(name)).unwrap_or(name);
    let arguments = literal::python_keywords(cursor).map(|json| Arguments::Json(json.into()));
    WrittenCall { name: name.into(), arguments }
}

/// Reads a list from after its opening bracket. One flaw refuses all its calls, as where the list ends is
/// then a guess.
fn list<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let mut calls: Vec<WrittenCall> = Vec::new();
    let flaw = loop {
        cursor.space();
        if !calls.is_empty() && cursor.eat("]") {
            break None;
        }
        cursor.eat(GEMINI_PREFIX);
        let name = cursor.run(is_in_name);
        if name.is_empty() || !cursor.eat("(") {
            break Some(cursor.unexpected());
        }
        let call = call(cursor, name);
        let flaw = call.arguments.as_ref().err().cloned();
        calls.push(call);
        if flaw.is_some() {
            break flaw;
        }
        cursor.space();
        if !cursor.eat(",") {
            break cursor.expect("]").err();
        }
    };
    if !calls.iter().any(|call| cursor.wrapper.is_some() || cursor.is_offered(&call.name)) {
        return None;
    }
    if let Some(flaw) = flaw {
        for call in &mut calls {
            call.arguments = Err(flaw.clone());
        }
    }
    Some(Found::Calls(calls, Look::of(cursor)))
}
