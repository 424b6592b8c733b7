//! The one reader of server-sent events, which keeps each event whole with all its fields.

use std::borrow::Cow;

pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Splits a body of server-sent events into [`Frame`]s. The bytes may come split anywhere.
#[derive(Clone, Debug, Default)]
pub struct Frames {
    /// The start of the frame that is not yet whole.
    waiting: Vec<u8>,
    is_inside_line: bool,
    after_carriage_return: bool,
    /// Whether each line is a frame, as in JSON Lines.
    is_lines: bool,
}

/// The lines of one event, or of a comment that stands alone, and the blank line after them.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// Its bytes. Joined, those of all frames are the body.
    pub raw: &'a [u8],
}

impl Frames {
    /// A splitter that ends a frame at the end of every line.
    pub(super) fn of_lines() -> Self {
        Self { is_lines: true, ..Self::default() }
    }

    /// How many bytes wait for the end of their frame. The caller must limit this.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Takes more bytes, and hands on each frame that they complete.
    pub fn push(&mut self, chunk: &[u8], mut frame: impl FnMut(Frame<'_>)) {
        let (mut start, mut at) = (0, 0);
        if !chunk.is_empty() && std::mem::take(&mut self.after_carriage_return) && chunk[0] == b'\n' {
            at = 1;
        }
        while let Some(length) = memchr::memchr2(b'\n', b'\r', &chunk[at..]) {
            let is_blank = !std::mem::take(&mut self.is_inside_line) && length == 0;
            at += length + 1;
            if chunk[at - 1] == b'\r' {
                self.after_carriage_return = at == chunk.len();
                at += usize::from(chunk.get(at) == Some(&b'\n'));
            }
            if !is_blank && !self.is_lines {
                continue;
            }
            if self.waiting.is_empty() {
                frame(Frame { raw: &chunk[start..at] });
            } else {
                self.waiting.extend_from_slice(&chunk[start..at]);
                frame(Frame { raw: &std::mem::take(&mut self.waiting) });
            }
            start = at;
        }
        self.is_inside_line |= at < chunk.len();
        self.waiting.extend_from_slice(&chunk[start..]);
    }

    /// What is left at the end of the body: a last frame that lacks its blank line, or half of one.
    pub fn rest(&self) -> Frame<'_> {
        Frame { raw: &self.waiting }
    }
}

impl<'a> Frame<'a> {
    /// The value of each line of the field `name`. A comment is a field with an empty name.
    #[inline]
    pub fn values(self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.raw.strip_prefix(BYTE_ORDER_MARK).unwrap_or(self.raw);
        let lines = std::iter::from_fn(move || {
            let end = memchr::memchr2(b'\n', b'\r', rest).or((!rest.is_empty()).then_some(rest.len()))?;
            let line = &rest[..end];
            rest = rest.get(end + 1..).unwrap_or_default();
            Some(line)
        });
        lines.filter_map(move |line| {
            let value = line.strip_prefix(name.as_bytes())?.strip_prefix(b":")?;
            Some(value.strip_prefix(b" ").unwrap_or(value))
        })
    }

    /// The value of a field such as `event`, `id` or `retry`.
    pub fn field(self, name: &str) -> Option<&'a [u8]> {
        self.values(name).last()
    }

    /// The lines of `data`, joined by line feeds, if it has any.
    #[inline]
    pub fn data(self) -> Option<Cow<'a, [u8]>> {
        let mut lines = self.values("data");
        let mut data = Cow::Borrowed(lines.next()?);
        for line in lines {
            data.to_mut().push(b'\n');
            data.to_mut().extend_from_slice(line);
        }
        Some(data)
    }
}
