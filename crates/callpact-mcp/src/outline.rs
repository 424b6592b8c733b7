//! The envelope of a message that is too long to hold.

/// An outline that grows past this is given up.
const LONGEST_OUTLINE: usize = 1 << 20;
/// A longer string is no id and no method, and is kept as an empty one.
const LONGEST_STRING: usize = 1024;

/// A message, or a batch of them, with every member's object or array left empty.
///
/// Some servers write the id after the result, so it is known only once the whole message has gone by. This
/// follows quotes and brackets through pieces of any size, and keeps only the bytes outside the members'
/// brackets: `{"result":{"content":[…]},"id":7}` leaves `{"result":{},"id":7}`.
#[derive(Default)]
pub struct Outline {
    kept: Vec<u8>,
    depth: usize,
    /// The length of `kept` at the start of the string that is open, if one is.
    string_start: Option<usize>,
    is_escaped: bool,
    is_string_dropped: bool,
    /// The length of `kept` before the latest comma of a single message.
    whole_members: usize,
}

impl Outline {
    /// The outline of `start`, to which more can be added.
    pub fn of(start: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.push(start);
        outline
    }

    /// Takes the next piece of the message.
    pub fn push(&mut self, mut piece: &[u8]) {
        while !piece.is_empty() && self.kept.len() <= LONGEST_OUTLINE {
            let used = match self.string_start {
                Some(start) => self.in_string(start, piece),
                None => {
                    self.between_strings(piece[0]);
                    1
                }
            };
            piece = &piece[used..];
        }
    }

    /// What has been kept, as JSON. Of a message that has not ended, it has the members that have.
    pub(crate) fn json(&self) -> Vec<u8> {
        match self.depth {
            0 => self.kept.clone(),
            _ => [&self.kept[..self.whole_members], b"}"].concat(),
        }
    }

    fn is_keeping(&self) -> bool {
        self.depth <= if self.kept.starts_with(b"[") { 2 } else { 1 }
    }

    fn between_strings(&mut self, byte: u8) {
        match byte {
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            b',' if self.depth == 1 => self.whole_members = self.kept.len(),
            _ => {}
        }
        if self.is_keeping() && !byte.is_ascii_whitespace() {
            self.kept.push(byte);
        }
        match byte {
            b'{' | b'[' => self.depth += 1,
            b'"' => (self.string_start, self.is_string_dropped) = (Some(self.kept.len()), !self.is_keeping()),
            _ => {}
        }
    }

    /// Reads up to the next quote or backslash, and gives how many bytes that took.
    fn in_string(&mut self, start: usize, piece: &[u8]) -> usize {
        let was_escaped = std::mem::take(&mut self.is_escaped);
        let special = if was_escaped { None } else { memchr::memchr2(b'"', b'\\', piece) };
        let used = if was_escaped { 1 } else { special.map_or(piece.len(), |at| at + 1) };
        self.is_string_dropped |= self.kept.len() - start + used > LONGEST_STRING;
        if self.is_string_dropped {
            self.kept.truncate(start);
        } else {
            self.kept.extend_from_slice(&piece[..used]);
        }
        match special.map(|at| piece[at]) {
            Some(b'\\') => self.is_escaped = true,
            Some(_) => {
                if self.is_string_dropped && self.is_keeping() {
                    self.kept.push(b'"');
                }
                self.string_start = None;
            }
            None => {}
        }
        used
    }
}

#[cfg(test)]
mod tests {
    use super::Outline;

    #[test]
    fn it_is_the_same_however_the_message_is_split() {
        let long = "\\\"x".repeat(1000);
        for (message, expected) in [
            (
                r#"{"result": {"id":1,"a":["}\\", "\"]"]}, "id":"a\"b"}"#.into(),
                r#"{"result":{},"id":"a\"b"}"#,
            ),
            (format!(r#"{{"result":"{long}","id":7}}"#), r#"{"result":"","id":7}"#),
            (r#"[{"id":1,"result":[{}]},{"id":2}]"#.into(), r#"[{"id":1,"result":[]},{"id":2}]"#),
            (r#"{"jsonrpc":"2.0","id":3,"params":{"a":1,"b":"cut"#.into(), r#"{"jsonrpc":"2.0","id":3}"#),
        ] {
            for size in [1, 2, 7, usize::MAX] {
                let mut outline = Outline::default();
                for piece in String::as_bytes(&message).chunks(size) {
                    outline.push(piece);
                }
                assert_eq!(String::from_utf8(outline.json()).unwrap(), expected);
            }
        }
    }
}
