//! The record of one change.

use crate::json::{Path, Value};

crate::check::codes! {
    /// The kind of a repair.
    #[non_exhaustive]
    RepairCode:
    /// A byte order mark was skipped.
    Bom = "bom",
    /// A code fence around the value was removed.
    Fence = "fence",
    /// A tag or special token around the value was removed.
    Tag = "tag",
    /// Prose around the value was removed.
    Prose = "prose",
    /// A think-block was removed.
    Think = "think",
    /// A comma before a closing bracket was removed.
    TrailingComma = "trailing_comma",
    /// A comment was removed.
    Comment = "comment",
    /// `\n`, `\r` or `\t`, written out between tokens, was read as white space.
    EscapedSpace = "escaped_space",
    /// A key had no quotes.
    BareKey = "bare_key",
    /// A string was in single or curly quotes.
    Quotes = "quotes",
    /// Python's `True`, `False`, `None` or tuple was read as JSON.
    PythonLiteral = "python_literal",
    /// A string held a raw control character.
    ControlCharacter = "control_character",
    /// A backslash that starts no escape was kept as a backslash.
    InvalidEscape = "invalid_escape",
    /// A bare quote between two letters, or beside CJK punctuation, was kept as part of its string.
    InnerQuote = "inner_quote",
    /// A key was given twice with the same value.
    RepeatedKey = "repeated_key",
    /// Empty text was read as `{}`.
    EmptyText = "empty_text",
    /// `{}` or an identical copy beside the value was removed.
    JoinedValue = "joined_value",
    /// One closing bracket too many was removed.
    SurplusBracket = "surplus_bracket",
    /// An object or array was sent as a string.
    DecodedString = "decoded_string",
    /// A number was sent as a string.
    StringToNumber = "string_to_number",
    /// A boolean was sent as a string.
    StringToBoolean = "string_to_boolean",
    /// Null was sent as the string `"null"` or `"None"`.
    StringToNull = "string_to_null",
    /// A string was sent as a number.
    NumberToString = "number_to_string",
    /// An enum value differed from the declared one in case or separators.
    EnumSpelling = "enum_spelling",
    /// A key differed from the declared one in case or separators, or stood in a second pair of quotes.
    RenamedKey = "renamed_key",
    /// A key was sent under a declared alias.
    Alias = "alias",
    /// `null`, a word for it or `""` was read as an absent key, or `null` as no arguments.
    NullAsAbsent = "null_as_absent",
    /// A lone value was put in an array.
    WrappedInArray = "wrapped_in_array",
    /// A bare list was put under the only key of its object.
    WrappedInObject = "wrapped_in_object",
    /// The arguments were taken out of a wrapper.
    Unwrapped = "unwrapped",
    /// A key such as `a[0].b` was read as a path.
    FlattenedKey = "flattened_key",
    /// An absent key got its default.
    Default = "default",
    /// An undeclared key was dropped.
    DroppedKey = "dropped_key",
    /// The call was recovered from the model's text.
    CallInText = "call_in_text",
    /// Markup was taken off the tool's name, as in `functions.search`.
    NameMarkup = "name_markup",
    /// The tool was called by a name that it had before it was renamed.
    ToolAlias = "tool_alias",
    /// Each chunk of a stream held all the arguments so far, so only the last was read.
    CumulativeChunks = "cumulative_chunks",
}

/// One change that `parse` made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    /// The kind of change.
    pub code: RepairCode,
    /// Where it was made: for syntax, in the value as it was written; otherwise in the accepted value.
    /// A removed key's path ends in that key.
    pub path: Path,
    /// What was there: the value, the old name of a key, or the piece of text.
    pub was: Value,
}

impl Repair {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let (code, was) = (self.code.as_str(), self.was.clone());
        crate::object! { "code" => code, "path" => self.path.to_json(), "was" => was }
    }
}

crate::serialize_as_json!(Repair);
