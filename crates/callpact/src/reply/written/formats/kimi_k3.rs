//! Kimi K3: `<|open|>call tool="N"<|sep|>`, and for each argument
//! `<|open|>argument key="K" type="string"<|sep|>VALUE<|close|>argument<|sep|>`.

use super::elements::Marks;
use super::{Format, Found, Look, Wrapper, WrapperKind};
use crate::reply::written::arguments::{Argument, Arguments};
use crate::reply::written::cursor::Cursor;
use crate::reply::written::flaw::Flaw;

const SEPARATOR: &str = "<|sep|>";
const MARKS: Marks = Marks {
    argument: "<|open|>argument",
    end_of_value: "<|close|>argument<|sep|>",
    end_of_call: "<|close|>call<|sep|>",
};
const FILLERS: [&str; 3] = ["<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>"];

pub(super) const FORMAT: Format = Format {
    wrappers: &[Wrapper::new(WrapperKind::List, "<|open|>tools<|sep|>", "<|close|>tools<|sep|>")],
    words: &[],
    read,
};

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    if !cursor.eat("<|open|>call") {
        return cursor.eat_any(&FILLERS).map(|_| Found::Filler);
    }
    let name = cursor.attribute("tool").unwrap_or_default();
    cursor.attribute("index");
    Some(Found::call(name, arguments(cursor), Look::Marked))
}

fn arguments<'t>(cursor: &mut Cursor<'t>) -> Result<Arguments<'t>, Flaw> {
    cursor.expect(SEPARATOR)?;
    if cursor.eat("<|open|>json type=\"object\"<|sep|>") {
        let json = cursor.json_arguments()?;
        cursor.expect("<|close|>json<|sep|>")?;
        return cursor.expect(MARKS.end_of_call).map(|()| Arguments::Json(json.into()));
    }
    MARKS.members(cursor, |cursor| {
        let key = cursor.attribute("key").ok_or_else(|| cursor.unexpected())?;
        let kind = cursor.attribute("type");
        cursor.expect(SEPARATOR)?;
        let value = MARKS.value(cursor)?;
        Ok(match kind {
            Some("string") => (key, Argument::String(value)),
            Some(_) => (key, Argument::Json(value)),
            None => (key, Argument::Raw(value)),
        })
    })
}
