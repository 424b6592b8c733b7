//! A model's plain text, as it arrives.

use super::PartialChange;
use super::partial::{Partial, PartialReader};
use crate::wire::Wire;
use crate::{Limits, Outcome, ParseOptions, Schema};

/// Gathers text that is split anywhere, even inside a character, and parses it at the end.
///
/// ```
/// let schema = callpact::Schema::from_json_schema(&r#"{"required": ["city"]}"#.parse()?)?;
/// let mut stream = schema.stream();
/// stream.push(r#"{"city": "Os"#);
/// assert_eq!(stream.partial().and_then(|so_far| so_far.get("city")?.as_str()), Some("Os"));
/// stream.push(r#"lo"}"#);
/// assert!(stream.finish(&Default::default()).is_ok());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TextStream {
    reader: FinalParser,
    limits: Limits,
    text: Vec<u8>,
    received: usize,
    partial: PartialReader,
}

#[derive(Clone, Debug)]
enum FinalParser {
    Plain(Schema),
    Decoding(Box<Wire>),
}

impl Schema {
    /// A stream for one value of this schema.
    pub fn stream(&self) -> TextStream {
        TextStream::new(FinalParser::Plain(self.clone()), self.limits())
    }
}

impl Wire {
    /// A stream for one value in this wire form, which it decodes at the end.
    pub fn stream(&self) -> TextStream {
        TextStream::new(FinalParser::Decoding(Box::new(self.clone())), self.original().limits())
    }
}

impl TextStream {
    fn new(reader: FinalParser, limits: Limits) -> Self {
        Self { reader, limits, text: Vec::new(), received: 0, partial: PartialReader::default() }
    }

    /// Takes the next chunk. Past the size limit it keeps nothing more, and the result is a refusal.
    #[inline]
    pub fn push(&mut self, chunk: &(impl AsRef<[u8]> + ?Sized)) {
        let chunk = chunk.as_ref();
        self.received = self.received.saturating_add(chunk.len());
        if self.received <= self.limits.input_bytes {
            self.text.extend_from_slice(chunk);
        }
    }

    /// The object or array so far, once it has started. This reads only the text that is new.
    pub fn partial(&mut self) -> Option<Partial<'_>> {
        self.partial.read(&self.text, self.limits.depth)
    }

    /// What has changed in [`partial`](Self::partial) since this was last called, for a host that copies what a
    /// change alters. Changes to a very long value may wait for a later call, unless `has_ended` is set.
    #[doc(hidden)]
    pub fn take_partial_changes(&mut self, has_ended: bool) -> Vec<PartialChange> {
        self.partial();
        self.partial.take_changes(has_ended)
    }

    /// Parses the whole text. Give the provider's stop reason in `options`: text has no closing event.
    pub fn finish(&self, options: &ParseOptions) -> Outcome<'_> {
        self.limits.admit(self.received)?;
        match &self.reader {
            FinalParser::Plain(schema) => schema.parse_with(&self.text, options),
            FinalParser::Decoding(wire) => wire.parse(&self.text, options),
        }
    }
}
