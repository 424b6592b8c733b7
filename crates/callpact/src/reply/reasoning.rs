//! The reasoning that a provider gives apart from the text.

use std::sync::OnceLock;

use crate::json::Span;

/// It is often most of a response and is seldom asked for, so it is kept as it came and decoded on demand.
#[derive(Clone, Debug, Default)]
pub(super) struct Reasoning {
    /// Its pieces as JSON strings, each followed by [`SEPARATOR`].
    pieces: Vec<u8>,
    decoded: OnceLock<String>,
}

/// No valid JSON string holds this byte.
const SEPARATOR: u8 = b'\n';

impl Reasoning {
    /// Adds a piece. Nothing runs on reasoning, so what is not a string is passed over.
    pub(super) fn push(&mut self, piece: &Span) {
        if piece.is_string() && !piece.is(r#""""#) {
            self.pieces.reserve(piece.bytes().len() + 1);
            self.pieces.extend_from_slice(piece.bytes());
            self.pieces.push(SEPARATOR);
            self.decoded.take();
        }
    }

    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// How many bytes it takes up, undecoded.
    pub(super) fn size(&self) -> usize {
        self.pieces.len()
    }

    pub(super) fn text(&self) -> &str {
        let decode = |piece| Span::read(piece, 0).ok()?.as_str();
        self.decoded.get_or_init(|| self.pieces.split(|&byte| byte == SEPARATOR).filter_map(decode).collect())
    }
}
