//! MiniMax. M2 is [`invoke`](super::invoke) inside `<minimax:tool_call>`.
//!
//! M3 puts a token before every tag, names elements after their keys, nests them, and writes a list's
//! items as `<item>`.

use super::WrapperKind::List;
use super::{Format, Found, Look, Wrapper};
use crate::reply::written::arguments::{Argument, Arguments, Member};
use crate::reply::written::cursor::Cursor;
use crate::reply::written::flaw::Flaw;

const TOKEN: &str = "]<]minimax[>[";
const START_TAG: &str = "]<]minimax[>[<";
const END_TAG: &str = "]<]minimax[>[</";

pub(super) const FORMAT: Format = Format {
    wrappers: &[
        Wrapper::new(List, "<minimax:tool_call>", "</minimax:tool_call>"),
        Wrapper::new(List, "]<]minimax[>[<tool_call>", "]<]minimax[>[</tool_call>"),
    ],
    words: &[],
    read,
};

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    let name = cursor.eat("]<]minimax[>[<invoke").then(|| cursor.attribute("name"))?.unwrap_or_default();
    let depth = cursor.tools.limits().depth();
    let members = cursor.expect(">").and_then(|()| elements(cursor, "invoke", depth));
    Some(Found::call(name, members.map(Arguments::Members), Look::Marked))
}

/// Reads the elements inside `parent`, and its end tag.
fn elements<'t>(cursor: &mut Cursor<'t>, parent: &str, depth: usize) -> Result<Vec<Member<'t>>, Flaw> {
    let (mut members, depth) = (Vec::new(), depth.checked_sub(1).ok_or(Flaw::TooDeep)?);
    loop {
        cursor.space();
        if cursor.sees(END_TAG) {
            return end_tag(cursor, parent).map(|()| members);
        }
        cursor.expect(START_TAG)?;
        let key = cursor.run(|byte| !b"<>\n".contains(&byte));
        cursor.expect(">")?;
        let content = cursor.until(TOKEN)?;
        cursor.go_back(cursor.at - TOKEN.len());
        let value = if cursor.sees(END_TAG) || !content.trim().is_empty() {
            end_tag(cursor, key).map(|()| Argument::Content(content))
        } else {
            elements(cursor, key, depth).map(Argument::Elements)
        };
        members.push((key, value?));
    }
}

fn end_tag(cursor: &mut Cursor, name: &str) -> Result<(), Flaw> {
    if cursor.eat(END_TAG) && cursor.eat(name) && cursor.eat(">") { Ok(()) } else { Err(cursor.unexpected()) }
}
