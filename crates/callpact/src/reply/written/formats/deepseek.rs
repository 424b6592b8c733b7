//! DeepSeek V3, R1 and V3.1. Between `<｜tool▁call▁begin｜>` and `<｜tool▁call▁end｜>`, V3 has
//! `function<｜tool▁sep｜>N` and the arguments in a fence, and V3.1 has `N<｜tool▁sep｜>{…}`.

use super::{Format, Found, Look, Wrapper, WrapperKind};
use crate::reply::written::cursor::Cursor;
use crate::reply::written::flaw::Flaw;

const CALLS: Wrapper = Wrapper::new(WrapperKind::List, "<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>");

pub(super) const FORMAT: Format = Format { wrappers: &[], words: &[], read };

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    if !(cursor.sees("<｜tool") || cursor.sees("<|tool")) {
        return None;
    }
    if token(cursor, &["calls", "begin"]) {
        return Some(Found::Opens(&CALLS));
    }
    if token(cursor, &["calls", "end"]) {
        return Some(Found::Closes(CALLS.kind));
    }
    if !token(cursor, &["call", "begin"]) {
        return None;
    }
    cursor.space();
    let mut name = cursor.name();
    let json = expect(cursor, &["sep"]).and_then(|()| {
        cursor.space();
        // In V3.1 a tool may be called `function`, and then its arguments come next.
        if name == "function" && !cursor.sees("{") {
            name = cursor.name();
        }
        let json = cursor.fenced_json_arguments()?;
        expect(cursor, &["call", "end"]).map(|()| json)
    });
    Some(Found::json_call(name, json, Look::Marked))
}

fn expect(cursor: &mut Cursor, words: &[&str]) -> Result<(), Flaw> {
    cursor.space();
    if token(cursor, words) { Ok(()) } else { Err(cursor.unexpected()) }
}

/// Passes the token that has `words` after `tool`. The distilled models spell its bars and joints in ASCII too.
fn token(cursor: &mut Cursor, words: &[&str]) -> bool {
    let start = cursor.at;
    let is_next = cursor.eat_any(&["<｜tool", "<|tool"]).is_some()
        && words.iter().all(|word| cursor.eat_any(&["▁", "_", " "]).is_some() && cursor.eat(word))
        && cursor.eat_any(&["｜>", "|>"]).is_some();
    if !is_next {
        cursor.go_back(start);
    }
    is_next
}
