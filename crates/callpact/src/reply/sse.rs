//! Server-sent events, from bytes that are split anywhere.

/// Gathers each event's `data`. The other fields say nothing that the data does not.
#[derive(Clone, Debug, Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
    /// Whether the body is JSON Lines, as Ollama sends. Its first line decides.
    is_json_lines: Option<bool>,
}

impl Events {
    /// Whether `text` starts as a stream of events does.
    pub(super) fn start(text: &str) -> bool {
        ["data:", "event:", "id:", "retry:", ":"].iter().any(|field| text.starts_with(field))
    }

    /// The bytes of the event that is not yet whole.
    pub(super) fn waiting(&self) -> usize {
        self.line.len() + self.data.len()
    }

    /// Takes more bytes, and hands on the data of each event that they complete.
    #[inline]
    pub(super) fn push(&mut self, mut chunk: &[u8], mut event: impl FnMut(&[u8])) {
        while let Some(first) = chunk.first() {
            if std::mem::take(&mut self.after_carriage_return) && *first == b'\n' {
                chunk = &chunk[1..];
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) else { break };
            self.line.extend_from_slice(&chunk[..end]);
            self.after_carriage_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            self.end_line(&mut event);
        }
        self.line.extend_from_slice(chunk);
    }

    /// Hands on a last event that lacks its blank line, as in a file whose end was trimmed.
    pub(super) fn finish(&mut self, event: impl FnMut(&[u8])) {
        self.push(b"\r\r", event);
    }

    fn end_line(&mut self, event: &mut impl FnMut(&[u8])) {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        let is_blank = line.trim_ascii().is_empty();
        let is_json_lines = !is_blank && *self.is_json_lines.get_or_insert(line.starts_with(b"{"));
        match line.strip_prefix(b"data:") {
            _ if is_json_lines => event(line),
            Some(data) if data.trim_ascii() == b"[DONE]" => {}
            Some(data) => {
                self.data.extend_from_slice(data);
                self.data.push(b'\n');
            }
            None if line.is_empty() && !self.data.is_empty() => {
                event(&self.data);
                self.data.clear();
            }
            None => {}
        }
        self.line.clear();
    }
}
