//! Qwen3-Coder, Qwen3.5, Nemotron 3 and Seed-OSS: `<function=N><parameter=K>VALUE</parameter></function>`.
//!
//! Functionary 3.1 and Llama 3.1 have the same outer tag, with the arguments as JSON inside.

use super::elements::Marks;
use super::{Format, Found, Look, Wrapper, WrapperKind};
use crate::reply::written::arguments::{Argument, Arguments};
use crate::reply::written::cursor::Cursor;
use crate::reply::written::flaw::Flaw;

const SEED: &str = "<seed:tool_call>";
const MARKS: Marks =
    Marks { argument: "<parameter=", end_of_value: "</parameter>", end_of_call: "</function>" };

pub(super) const FORMAT: Format =
    Format { wrappers: &[Wrapper::new(WrapperKind::Call, SEED, "</seed:tool_call>")], words: &[], read };

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let name = cursor.eat("<function=").then(|| cursor.name())?;
    Some(Found::call(name, arguments(cursor), Look::Marked))
}

fn arguments<'t>(cursor: &mut Cursor<'t>) -> Result<Arguments<'t>, Flaw> {
    cursor.expect(">")?;
    let body = cursor.at;
    cursor.space();
    if cursor.sees("{") {
        let json = cursor.json_arguments()?;
        cursor.space();
        // The object shows its own end, so the closing tag may have been dropped as a stop sequence.
        if cursor.peek().is_some() {
            cursor.expect(MARKS.end_of_call)?;
        }
        return Ok(Arguments::Json(json.into()));
    }
    let start = cursor.at;
    let members = MARKS.members(cursor, |cursor| {
        let key = cursor.run(|byte| !b"<>\n".contains(&byte));
        cursor.expect(">")?;
        let value = MARKS.value(cursor)?;
        Ok((key, Argument::RawPython(without_added_breaks(value, cursor.wrapper))))
    });
    // A tag that is only mentioned ends where the sentence goes on.
    members.inspect_err(|_| cursor.go_back(if cursor.at == start { body } else { cursor.at }))
}

/// Qwen adds exactly one line break at each end of a value, and Seed adds none.
fn without_added_breaks<'t>(value: &'t str, wrapper: Option<&Wrapper>) -> &'t str {
    let line_break = if value.starts_with("\r\n") { "\r\n" } else { "\n" };
    if wrapper.map_or(!value.starts_with(line_break), |wrapper| wrapper.open == SEED) {
        return value;
    }
    let value = value.strip_prefix(line_break).unwrap_or(value);
    value.strip_suffix(line_break).unwrap_or(value)
}
