//! Gemma 4: `<|tool_call>call:N{k:<|"|>text<|"|>,n:7}<tool_call|>`. FunctionGemma has other marks.

use super::WrapperKind::Call;
use super::{Format, Found, Look, Wrapper};
use crate::reply::written::arguments::Arguments;
use crate::reply::written::cursor::Cursor;
use crate::reply::written::literal::{self, GEMMA_STRING_MARKS};

pub(super) const FORMAT: Format = Format {
    wrappers: &[
        Wrapper::new(Call, "<|tool_call>", "<tool_call|>"),
        Wrapper::new(Call, "<start_function_call>", "<end_function_call>"),
    ],
    // Gemini leaks the second and the third.
    words: &["call:", "declaration:", "default_api:"],
    read,
};

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    cursor.eat_any(FORMAT.words)?;
    cursor.eat("default_api:");
    let name = cursor.tool_name()?;
    if !cursor.sees("{") && !cursor.hit_end {
        return None;
    }
    let start = cursor.at;
    let arguments = literal::gemma_value(cursor).map(|json| {
        let has_marks = GEMMA_STRING_MARKS.iter().any(|mark| cursor.text[start..cursor.at].contains(mark));
        // A server that has dropped the wrapper has dropped the marks around strings too.
        if has_marks || cursor.wrapper.is_some() {
            Arguments::Json(json.into())
        } else {
            Arguments::Unmarked(json)
        }
    });
    Some(Found::call(name, arguments, Look::Marked))
}
