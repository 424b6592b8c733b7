//! The model's text, with each fault and repair marked where it is.
//!
//! The ledger stores a finding's path and what was there, but no position. So the text is outlined, and the path is
//! followed through the outline, past the wrappers and respelled keys that the repairs name. A finding that is about
//! the whole call, or whose place the text does not show, gets no mark and is only listed.

mod outline;

use std::ops::Range;

use callpact::json::Segment;
use callpact::repair::{candidates, flattened_path};
use callpact::{Code, Error, Limits, Path, Repair, RepairCode};

use self::outline::{Piece, outlines};

/// How many of a text's outermost values are tried as the one that the findings are about.
const MOST_OUTLINES: usize = 16;

/// A stretch of the text that is marked in one way.
#[derive(Debug)]
pub(crate) struct Stretch {
    pub(crate) text: String,
    /// `fault`, `repair`, or nothing.
    pub(crate) class: &'static str,
    /// The findings whose marks end here, by their numbers, each with its class.
    pub(crate) numbers: Vec<(usize, &'static str)>,
}

/// Where each of `errors`, and then each of `repairs`, is in `text`.
pub(crate) fn places(text: &str, errors: &[Error], repairs: &[Repair]) -> Vec<Option<Range<usize>>> {
    // Reasoning often holds drafts of the value.
    let after_thinking = text.rfind("</think>").unwrap_or(0);
    let mut values = outlines(text, after_thinking);
    if values.is_empty() {
        values = outlines(text, 0);
    }
    values.sort_by_key(|value| std::cmp::Reverse(value.range.len()));
    values.truncate(MOST_OUTLINES);
    let fit = |root: &&Piece| {
        let finder = Finder { text, root, repairs, searched_to: 0 };
        let paths = errors.iter().map(|it| &it.path).chain(repairs.iter().map(|it| &it.path));
        (paths.filter(|path| finder.follow(path).1).count(), root.is_object && !root.inner.is_empty())
    };
    let whole = Piece { range: 0..text.len(), ..Piece::default() };
    // Of those that fit equally well, an object is taken before what may be a tag in brackets, and then the longest.
    let root = values.iter().rev().max_by_key(fit).unwrap_or(&whole);
    let mut finder = Finder { text, root, repairs, searched_to: 0 };
    let mut places: Vec<_> = errors.iter().map(|error| finder.place_of_error(error, &values)).collect();
    for repair in repairs {
        places.push(finder.place_of_repair(repair));
    }
    places
}

/// Cuts `text` where the `places` start and end. The first `faults` of them are faults, which show over repairs.
pub(crate) fn stretches(text: &str, places: &[Option<Range<usize>>], faults: usize) -> Vec<Stretch> {
    let class_of = |index: usize| if index < faults { "fault" } else { "repair" };
    let placed = || places.iter().enumerate().filter_map(|(index, place)| Some((index, place.as_ref()?)));
    let mut cuts: Vec<_> =
        placed().flat_map(|(_, place)| [place.start, place.end]).chain([text.len()]).collect();
    cuts.retain(|&cut| text.is_char_boundary(cut));
    cuts.sort_unstable();
    cuts.dedup();
    let (mut start, mut stretches) = (0, Vec::new());
    for end in cuts {
        let covering = placed().find(|(_, place)| start < end && place.start <= start && end <= place.end);
        let ending = placed().filter(|(_, place)| place.end == end);
        stretches.push(Stretch {
            text: text[start..end].into(),
            class: covering.map_or("", |(index, _)| class_of(index)),
            numbers: ending.map(|(index, _)| (index + 1, class_of(index))).collect(),
        });
        start = end;
    }
    stretches
}

struct Finder<'a> {
    text: &'a str,
    root: &'a Piece,
    repairs: &'a [Repair],
    /// Where the last piece of text that was removed around the value ends. They are listed in order.
    searched_to: usize,
}

impl<'a> Finder<'a> {
    /// The piece at `path` and `true`, or else the last piece on the way and `false`.
    fn follow(&self, path: &[Segment]) -> (&'a Piece, bool) {
        let direct = self.follow_from(self.root, path);
        if direct.1 {
            return direct;
        }
        // A path may count from inside a wrapper, such as `{"name": …, "arguments": {…}}`.
        let wrapped = self.root.inner.iter().filter(|it| !it.inner.is_empty());
        wrapped.map(|it| self.follow_from(it, path)).find(|(_, is_whole)| *is_whole).unwrap_or(direct)
    }

    fn follow_from(&self, mut piece: &'a Piece, path: &[Segment]) -> (&'a Piece, bool) {
        for (depth, segment) in path.iter().enumerate() {
            let next = match segment {
                Segment::Index(index) if !piece.is_object && !piece.inner.is_empty() => {
                    piece.inner.get(*index)
                }
                // A lone value was read as a list of one.
                Segment::Index(0) => Some(piece),
                Segment::Index(_) => None,
                Segment::Key(key) => self.member(piece, key, &path[..=depth]),
            };
            let is_flattened =
                |it: &&Piece| name_of(it).and_then(flattened_path).is_some_and(|it| *it == path[depth..]);
            match next {
                Some(next) => piece = next,
                None => return piece.inner.iter().find(is_flattened).map_or((piece, false), |it| (it, true)),
            }
        }
        (piece, true)
    }

    /// The member that was read as `key`, whose whole path is `path`.
    fn member(&self, object: &'a Piece, key: &str, path: &[Segment]) -> Option<&'a Piece> {
        let named = |name: &str| object.inner.iter().find(|it| name_of(it) == Some(name));
        let is_renaming =
            |it: &&Repair| matches!(it.code, RepairCode::RenamedKey | RepairCode::Alias) && *it.path == *path;
        // A refused call has no repairs that could tell of a respelled key.
        let letters = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
        named(key).or_else(|| named(self.repairs.iter().find(is_renaming)?.was.as_str()?)).or_else(|| {
            object.inner.iter().find(|it| name_of(it).is_some_and(|name| letters(name) == letters(key)))
        })
    }

    /// The value at `path`, or the string that it was written inside.
    fn value_at(&self, path: &Path) -> Option<Range<usize>> {
        let (piece, is_whole) = self.follow(path);
        let is_string = self.text[piece.range.clone()].starts_with(['"', '\'']);
        (!path.is_empty() && (is_whole || is_string)).then(|| piece.range.clone())
    }

    fn key_at(&self, path: &Path) -> Option<Range<usize>> {
        match self.follow(path) {
            (Piece { key: Some((_, key)), .. }, true) => Some(key.clone()),
            _ => self.value_at(path),
        }
    }

    fn member_at(&self, path: &Path) -> Option<Range<usize>> {
        Some(self.key_at(path)?.start..self.value_at(path)?.end)
    }

    fn place_of_error(&self, error: &Error, values: &[Piece]) -> Option<Range<usize>> {
        let (text, root) = (self.text, &self.root.range);
        match error.code {
            Code::Truncated => Some(text.trim_end().len()..text.trim_end().len()),
            Code::Syntax | Code::DuplicateKey => {
                // The offset of a fault is not stored, and reading the text again gives it.
                let offset =
                    candidates(text, Limits::default()).err().and_then(|it| it.errors().first()?.offset);
                let character =
                    offset.and_then(|at| Some(at..at + text.get(at..)?.chars().next()?.len_utf8()));
                character.or_else(|| self.member_at(&error.path))
            }
            Code::Required => {
                let (object, is_whole) = self.follow(error.path.split_last()?.1);
                let end = object.inner.last().map_or(object.range.start + 1, |last| last.range.end);
                (is_whole && object.is_object).then_some(end..end).or_else(|| self.value_at(&error.path))
            }
            Code::Undeclared | Code::Key => self.member_at(&error.path),
            Code::Ambiguous if error.path.is_empty() => {
                values.iter().map(|it| it.range.clone()).find(|it| it != root)
            }
            Code::NoValue => trimmed(text, 0..text.len()),
            Code::Prose => {
                // With prose on both sides, nothing says which was refused.
                trimmed(text, root.end..text.len()).xor(trimmed(text, 0..root.start))
            }
            _ => self.value_at(&error.path),
        }
    }

    fn place_of_repair(&mut self, repair: &Repair) -> Option<Range<usize>> {
        use RepairCode::*;
        let (path, was) = (&repair.path, repair.was.as_str().unwrap_or_default());
        let (piece, is_whole) = self.follow(path);
        let written = |within: Range<usize>| self.find(was, within);
        let member = piece.key.as_ref().map_or(piece.range.start, |(_, key)| key.start)..piece.range.end;
        match repair.code {
            Bom | Fence | Tag | Prose | Think | JoinedValue | SurplusBracket => {
                let (from, root) = (self.searched_to, &self.root.range);
                let place =
                    written(from..root.start).or_else(|| written(from.max(root.end)..self.text.len()))?;
                self.searched_to = place.end;
                Some(place)
            }
            TrailingComma => match piece.trailing_comma.filter(|_| is_whole) {
                Some(at) => Some(at..at + 1),
                None => written(self.root.range.end..self.text.len()),
            },
            Comment | EscapedSpace => written(member).or_else(|| written(0..self.text.len())),
            Quotes | PythonLiteral | ControlCharacter | InvalidEscape | InnerQuote => {
                written(member).filter(|_| is_whole)
            }
            BareKey | RenamedKey | Alias | RepeatedKey => self.key_at(path),
            DroppedKey | NullAsAbsent => self.member_at(path),
            FlattenedKey => written(self.root.range.clone()),
            Unwrapped => {
                self.root.inner.iter().find(|it| it.is_object)?.key.as_ref().map(|(_, key)| key.clone())
            }
            Default => None,
            _ => self.value_at(path),
        }
    }

    fn find(&self, wanted: &str, within: Range<usize>) -> Option<Range<usize>> {
        let start = within.start + self.text.get(within)?.find(wanted).filter(|_| !wanted.is_empty())?;
        Some(start..start + wanted.len())
    }
}

fn name_of(piece: &Piece) -> Option<&str> {
    piece.key.as_ref().map(|(name, _)| name.as_str())
}

/// `range` without the white space at its ends, if anything is left.
fn trimmed(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let piece = &text[range.clone()];
    let start = range.end - piece.trim_start().len();
    Some(start..start + piece.trim().len()).filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text with `«…»` around what is marked, after a real parse.
    fn marked(text: &str) -> String {
        let schema = callpact::def!({
            "title": "string", "n?": "number.integer > 0", "level?": "'low' | 'high'", "tags?": "string[]",
            "o?": { "a?": "number > 0", "dry_run?": "boolean" }
        });
        let (errors, repairs) = match schema.unwrap().parse(text) {
            Ok(accepted) => (Vec::new(), accepted.repairs().to_vec()),
            Err(refusal) => (refusal.into_errors(), Vec::new()),
        };
        let stretches = stretches(text, &places(text, &errors, &repairs), errors.len());
        assert_eq!(stretches.iter().map(|it| it.text.as_str()).collect::<String>(), text);
        let show = |it: &Stretch| match (it.class, it.numbers.len()) {
            ("", 0) => it.text.clone(),
            ("", _) => format!("{}«»", it.text),
            _ => format!("«{}»", it.text),
        };
        stretches.iter().map(show).collect()
    }

    #[test]
    fn each_fault_and_repair_is_marked_where_it_is() {
        for expected in [
            r#"{"title": "-3", "n": «-3»}"#,
            r#"Sure [1]: {title: 'n: -3', N: «-3», o: {«dry_rnu: true»}}"#,
            r#"{"n": 1«»}"#,
            r#"{"title": "a" «"»n": 3}"#,
            r#"{"title": "é«»"#,
            r#"{"arguments": {"title": "a", "n": «-1»}}"#,
            r#"{"title": "a", "o.a": «-1»}"#,
            r#"{"title": "a", "o": «"{\"a\": -1}"»}"#,
            r#"{"title": "a", "tags": ["x", «{}», "y"]}"#,
            r#"<think>{"title": "a", "n": -2, "level": "low"}</think>{"title": "a", "n": «-1»}"#,
            r#"{"title": "one"} «{"title": "b"}»"#,
            "«I cannot help.»",
            r#"«[TOOL_CALLS]»{"title":""}"#,
            "«Here:»\n«```json»\n{\"title\": \"Here:\", \"n\": «\"3\"»«,»}\n«```»",
            "{«title»: «'x'», «// c»\n «\"Level\"»: «\"HIGH\"», \"tags\": «\"a\"», «\"zed\": \"z\"»}",
            r#"{«"arguments"»: {"title": "a", «"n": null»}}"#,
        ] {
            assert_eq!(marked(&expected.replace(['«', '»'], "")), expected);
        }
    }

    #[test]
    fn every_part_of_an_odd_text_is_kept() {
        let text = "é{“a”: [(1, ‘ß’), /* ] */ {:,=}], \\n 'it's': \"\\é\", #x\n n: -1,,} ]日本 [[[";
        let cuts = || (0..=text.len()).filter(|&at| text.is_char_boundary(at));
        for end in cuts() {
            for start in cuts().filter(|&start| start <= end) {
                marked(&text[start..end]);
            }
        }
        marked(&"[".repeat(100_000));
    }
}
