//! The JSON of a provider's events, from bytes that are split anywhere.

use super::frames::{BYTE_ORDER_MARK, Frames};

/// Gives the `data` of server-sent events, whose other fields say nothing more, or else the lines of JSON Lines.
#[derive(Clone, Debug, Default)]
pub(super) struct Events {
    frames: Frames,
    /// Whether the body is JSON Lines, as Ollama sends. Its first visible character decides.
    is_json_lines: Option<bool>,
}

impl Events {
    /// Whether `text` starts as a stream of events does.
    pub(super) fn start(text: &str) -> bool {
        ["data:", "event:", "id:", "retry:", ":"].iter().any(|field| text.starts_with(field))
    }

    /// The bytes of the event that is not yet whole.
    pub(super) fn waiting(&self) -> usize {
        self.frames.waiting()
    }

    /// Takes more bytes, and hands on the data of each event that they complete.
    #[inline]
    pub(super) fn push(&mut self, mut chunk: &[u8], mut event: impl FnMut(&[u8])) {
        if self.is_json_lines.is_none() {
            let is_visible = |byte: &u8| !byte.is_ascii_whitespace() && !BYTE_ORDER_MARK.contains(byte);
            let Some(first) = chunk.iter().position(is_visible) else { return };
            chunk = &chunk[first..];
            self.is_json_lines = Some(chunk[0] == b'{');
            if chunk[0] == b'{' {
                self.frames = Frames::of_lines();
            }
        }
        let is_json_lines = self.is_json_lines == Some(true);
        self.frames.push(chunk, |frame| {
            let data = if is_json_lines { Some(frame.raw.into()) } else { frame.data() };
            let data = data.as_deref().unwrap_or_default().trim_ascii();
            let data = data.strip_prefix(BYTE_ORDER_MARK).unwrap_or(data);
            // Where a server leaves out the blank lines, OpenAI's last word comes with the data before it.
            let data = data.strip_suffix(b"[DONE]").unwrap_or(data);
            if !data.is_empty() {
                event(data);
            }
        });
    }

    /// Hands on a last event that lacks its blank line, as in a file whose end was trimmed.
    pub(super) fn finish(&mut self, event: impl FnMut(&[u8])) {
        self.push(b"\r\r", event);
    }
}
