//! Vertex AI's `partialArgs`, which stream a call as values at paths, written out as JSON text.

use crate::Refusal;
use crate::json::{Segment, Span, write_string};
use crate::reply::envelope::misshapen;
use crate::reply::raw_call::RawCall;
use crate::reply::turn::Turn;

/// A call whose arguments are still coming.
#[derive(Clone, Debug)]
pub(in crate::reply) struct Pieces {
    call: usize,
    /// Where the last value went. Every container on the way to it is open.
    path: Vec<Segment>,
    in_string: bool,
}

impl Pieces {
    pub(super) fn start(turn: &mut Turn, mut raw: RawCall) -> Self {
        raw.arguments.push('{');
        Self { call: turn.open(None, raw), path: Vec::new(), in_string: false }
    }

    pub(super) fn mixed() -> Refusal {
        misshapen("a call with its arguments whole or in pieces", "both")
    }

    pub(super) fn add(&mut self, turn: &mut Turn, pieces: &Span) {
        let written = self.write_all(pieces);
        turn.extend(self.call, written.map(Into::into));
    }

    fn write_all(&mut self, pieces: &Span) -> Result<String, Refusal> {
        let mut text = String::new();
        for piece in pieces.items()? {
            self.write(piece, &mut text)?;
        }
        Ok(text)
    }

    pub(super) fn finish(mut self, turn: &mut Turn) {
        let mut text = String::new();
        self.close_to(1, &mut text);
        turn.extend(self.call, Ok((text + "}").into()));
    }

    fn write(&mut self, piece: &Span, out: &mut String) -> Result<(), Refusal> {
        let member = |camel, snake| piece[camel].or(&piece[snake]);
        let written = member("jsonPath", "json_path").text()?;
        let path = segments(&written).ok_or_else(|| misshapen("a path such as $.a[0].b", ""))?;
        let string = member("stringValue", "string_value");
        let other = member("numberValue", "number_value").or(member("boolValue", "bool_value"));
        let continues = self.in_string && path == self.path && !other.is_set();
        if !continues {
            self.move_to(path, out)?;
        }
        if continues || string.is_set() {
            let mut quoted = String::new();
            write_string(&string.text()?, &mut quoted);
            self.in_string = member("willContinue", "will_continue").is("true");
            out.push_str(&quoted[usize::from(continues)..quoted.len() - usize::from(self.in_string)]);
        } else if let Some(scalar) = other.json()? {
            out.push_str(scalar);
        } else if !piece["nullValue"].is_absent() || piece.has("null_value") {
            out.push_str("null");
        } else {
            return Err(misshapen("a piece of arguments with a value", ""));
        }
        Ok(())
    }

    /// Writes what stands between the last value and one at `path`.
    fn move_to(&mut self, path: Vec<Segment>, out: &mut String) -> Result<(), Refusal> {
        let out_of_order = || misshapen("pieces of arguments in order", "");
        let shared = path.iter().zip(&self.path).take_while(|(new, old)| new == old).count();
        match (self.path.get(shared), path.get(shared)) {
            (None, Some(Segment::Key(_))) if shared == 0 => {}
            (Some(Segment::Key(_)), Some(Segment::Key(_))) => {}
            (Some(Segment::Index(old)), Some(Segment::Index(new))) if old + 1 == *new => {}
            _ => return Err(out_of_order()),
        }
        let separator = if self.path.is_empty() { "" } else { "," };
        self.close_to(shared + 1, out);
        out.push_str(separator);
        for (step, segment) in path[shared..].iter().enumerate() {
            match segment {
                Segment::Key(key) => {
                    out.push_str(if step > 0 { "{" } else { "" });
                    write_string(key, out);
                    out.push(':');
                }
                Segment::Index(_) if step == 0 => {}
                Segment::Index(0) => out.push('['),
                Segment::Index(_) => return Err(out_of_order()),
            }
        }
        self.path = path;
        Ok(())
    }

    /// Closes the open string, and all but the outer `kept` containers.
    fn close_to(&mut self, kept: usize, out: &mut String) {
        if std::mem::take(&mut self.in_string) {
            out.push('"');
        }
        let inner = self.path.drain(kept.min(self.path.len())..).rev();
        out.extend(inner.map(|segment| if matches!(segment, Segment::Key(_)) { '}' } else { ']' }));
    }
}

/// The steps of `$.a[0]['b c']`.
fn segments(path: &str) -> Option<Vec<Segment>> {
    let mut rest = path.strip_prefix('$')?;
    let mut segments = Vec::new();
    while !rest.is_empty() {
        let (segment, after) = if let Some(name) = rest.strip_prefix('.') {
            let (name, after) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
            (name.into(), after)
        } else if let Some(quoted) = rest.strip_prefix("['").or(rest.strip_prefix("[\"")) {
            let (name, after) = quoted.split_once(&rest[1..2]).filter(|(name, _)| !name.contains('\\'))?;
            (name.into(), after.strip_prefix(']')?)
        } else {
            let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
            (Segment::Index(index.parse::<u32>().ok()? as usize), after)
        };
        segments.push(segment);
        rest = after;
    }
    Some(segments)
}
