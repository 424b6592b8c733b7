//! GLM 4.5 to 4.7: `<tool_call>N<arg_key>K</arg_key><arg_value>VALUE</arg_value></tool_call>`.

use super::elements::Marks;
use super::{Format, Found, Look, hermes};
use crate::reply::written::arguments::Argument;
use crate::reply::written::cursor::Cursor;
use crate::reply::written::flaw::Flaw;

const MARKS: Marks =
    Marks { argument: "<arg_key>", end_of_value: "</arg_value>", end_of_call: hermes::CLOSE };

pub(super) const FORMAT: Format = Format { wrappers: &[], words: &[], read };

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let name = cursor.tool_name()?;
    cursor.space();
    let has_no_arguments = cursor.wrapper.is_some() && cursor.sees(MARKS.end_of_call);
    if !cursor.sees(MARKS.argument) && !has_no_arguments {
        return None;
    }
    let arguments = MARKS.members(cursor, |cursor| {
        let key = cursor.run(|byte| !b"<>".contains(&byte)).trim();
        cursor.expect("</arg_key>")?;
        cursor.expect("<arg_value>")?;
        let value = MARKS.value(cursor)?;
        if value.contains("<arg_value>") { Err(Flaw::HoldsNextKey) } else { Ok((key, Argument::Raw(value))) }
    });
    // The closing tag is the wrapper's too.
    if arguments.is_ok() {
        cursor.go_back(cursor.at - MARKS.end_of_call.len());
    }
    Some(Found::call(name, arguments, Look::Marked))
}
