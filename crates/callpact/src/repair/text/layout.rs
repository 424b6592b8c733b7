//! A text as a row of pieces, in which every byte but white space has its place.

use std::ops::Range;

use super::markup::Markup;
use crate::json::Path;
use crate::repair::{Repair, RepairCode};

/// A stretch of the text.
#[derive(Clone, Copy)]
pub(super) struct Piece<'t> {
    pub(super) kind: PieceKind<'t>,
    /// Prose keeps the white space around it, which shows whether it shares a line with the value.
    pub(super) text: &'t str,
}

#[derive(Clone, Copy)]
pub(super) enum PieceKind<'t> {
    /// The value that is kept.
    Value,
    Markup(Markup<'t>),
    Prose,
    /// Something that an earlier step has already found to say nothing, and the repair that removes it.
    Removed(RepairCode),
}

impl Piece<'_> {
    /// Whether it is the value that is kept, a copy of it, or a `{}` joined to it.
    pub(super) fn is_value(&self) -> bool {
        matches!(self.kind, PieceKind::Value | PieceKind::Removed(RepairCode::JoinedValue))
    }

    pub(super) fn is_prose(&self) -> bool {
        matches!(self.kind, PieceKind::Prose)
    }
}

/// All the pieces of one text, in order.
pub(in crate::repair) struct Layout<'t> {
    pub(super) pieces: Vec<Piece<'t>>,
}

impl<'t> Layout<'t> {
    /// Fills the gaps between the `known` pieces, which must not overlap.
    pub(super) fn new(text: &'t str, mut known: Vec<(Range<usize>, PieceKind<'t>)>) -> Self {
        known.sort_unstable_by_key(|(range, _)| range.start);
        let (mut layout, mut at) = (Self { pieces: Vec::new() }, 0);
        for (range, kind) in known {
            layout.push_gap(&text[at..range.start]);
            at = range.end;
            layout.pieces.push(Piece { kind, text: &text[range] });
        }
        layout.push_gap(&text[at..]);
        layout
    }

    fn push_gap(&mut self, gap: &'t str) {
        let is_mark = |byte: &u8| matches!(byte, b'<' | b'[' | b'`' | b'~' | b'\\');
        let (mut prose_start, mut at) = (0, 0);
        while let Some(length) = gap.as_bytes()[at..].iter().position(is_mark) {
            at += length;
            match Markup::at(&gap[at..]) {
                Some((Markup::Tag(_), length)) if is_inline_code(&gap[..at], &gap[at + length..]) => {
                    at += length
                }
                Some((markup, length)) => {
                    self.push_prose(&gap[prose_start..at]);
                    self.pieces.push(Piece { kind: PieceKind::Markup(markup), text: &gap[at..at + length] });
                    at += length;
                    prose_start = at;
                }
                None => at += 1,
            }
        }
        self.push_prose(&gap[prose_start..]);
    }

    fn push_prose(&mut self, text: &'t str) {
        let kind = match trim_space(text) {
            "" => return,
            "`" | "``" => PieceKind::Removed(RepairCode::Fence),
            "," if self.pieces.last().is_some_and(Piece::is_value) => {
                PieceKind::Removed(RepairCode::TrailingComma)
            }
            _ => PieceKind::Prose,
        };
        self.pieces.push(Piece { kind, text });
    }

    /// The record of removing all but the value.
    pub(in crate::repair) fn removals(&self) -> Vec<Repair> {
        let removal = |piece: &Piece| {
            let code = match piece.kind {
                PieceKind::Value => return None,
                PieceKind::Markup(Markup::Fence(_)) => RepairCode::Fence,
                PieceKind::Markup(Markup::Tag(_)) => RepairCode::Tag,
                PieceKind::Markup(Markup::EscapedSpace) => RepairCode::EscapedSpace,
                PieceKind::Prose => RepairCode::Prose,
                PieceKind::Removed(code) => code,
            };
            Some(Repair { code, path: Path::root(), was: trim_space(piece.text).into() })
        };
        self.pieces.iter().filter_map(removal).collect()
    }
}

/// Whether what stands between the two texts is only mentioned, as in `` `<div>` `` or `` `List<T>` ``.
fn is_inline_code(before: &str, after: &str) -> bool {
    let before = before.trim_end_matches(|it: char| it.is_ascii_alphanumeric());
    before.ends_with('`') && !before.ends_with("``") && after.starts_with('`')
}

/// JSON's white space has no form feed, which must not pass for it unrecorded.
fn trim_space(text: &str) -> &str {
    text.trim_matches([' ', '\t', '\n', '\r'])
}
