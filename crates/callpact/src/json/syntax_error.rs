//! Why text is not JSON.

/// Why text is not JSON, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at byte {offset}")]
pub struct SyntaxError {
    /// What is wrong.
    pub kind: SyntaxErrorKind,
    /// The byte at which it was found.
    pub offset: usize,
}

/// What is wrong with text that is not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SyntaxErrorKind {
    /// The text stops before the value is whole.
    #[error("the text ends before the value is complete")]
    UnexpectedEnd,
    /// No value starts here.
    #[error("expected a JSON value")]
    Value,
    /// No key starts here.
    #[error("expected a key in double quotes")]
    Key,
    /// A key has no colon after it.
    #[error("expected `:` after the key")]
    Colon,
    /// A member or item is followed by neither a comma nor the closing bracket.
    #[error("expected `,` or the closing bracket")]
    Separator,
    /// A number is not in JSON's form.
    #[error("expected a number in JSON's form")]
    Number,
    /// A backslash starts no valid escape, or half a surrogate pair.
    #[error("expected a valid escape after the backslash")]
    Escape,
    /// A string holds a raw control character.
    #[error("expected the control character to be escaped")]
    Control,
    /// More text follows the value.
    #[error("expected nothing after the value")]
    Trailing,
    /// An object gives one key two different values.
    #[error("the key is given twice with different values")]
    DuplicateKey,
    /// The nesting passes the limit.
    #[error("the value is nested too deeply")]
    Depth,
    /// An envelope has more members and items than may be opened.
    #[error("the text has too many values")]
    Breadth,
    /// An exponent has more than 15 digits.
    #[error("the exponent has more than 15 digits")]
    Exponent,
    /// The bytes are not UTF-8.
    #[error("the text is not valid UTF-8")]
    Encoding,
    /// The bytes start with the byte order mark of UTF-16.
    #[error("the text is UTF-16, not UTF-8")]
    Utf16,
}

impl SyntaxErrorKind {
    #[cold]
    pub(crate) fn at(self, offset: usize) -> SyntaxError {
        SyntaxError { kind: self, offset }
    }

    /// This fault at `offset`, unless the text has simply run out there.
    #[cold]
    pub(crate) fn or_end(self, bytes: &[u8], offset: usize) -> SyntaxError {
        if offset < bytes.len() { self.at(offset) } else { Self::UnexpectedEnd.at(bytes.len()) }
    }
}
