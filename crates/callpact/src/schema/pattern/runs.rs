//! Patterns that are a row of character runs, such as `^[a-z_]{1,40}$`, matched with a plain loop.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

/// Longer rows are rare, and telling whether one is unambiguous takes quadratic time.
const MOST_RUNS: usize = 64;

/// A pattern that starts with `^`, in which the next character always tells where a run ends.
pub(super) struct Runs {
    runs: Vec<CharacterRun>,
    to_end: bool,
}

struct CharacterRun {
    /// By byte: whether it is an ASCII character of the class.
    ascii: [bool; 256],
    class: ClassUnicode,
    min: usize,
    max: usize,
}

impl Runs {
    pub(super) fn new(hir: &Hir) -> Option<Self> {
        let HirKind::Concat(parts) = hir.kind() else { return None };
        let is = |part: &Hir, look| *part.kind() == HirKind::Look(look);
        let (_, parts) = parts.split_first().filter(|(first, _)| is(first, Look::Start))?;
        let before_end = parts.split_last().filter(|(last, _)| is(last, Look::End)).map(|(_, parts)| parts);
        let mut runs = Vec::new();
        for part in before_end.unwrap_or(parts) {
            let (min, max, classes) = match part.kind() {
                HirKind::Repetition(it) => (it.min, it.max, classes(&it.sub).filter(|all| all.len() == 1)?),
                _ => (1, Some(1), classes(part)?),
            };
            if runs.len() + classes.len() > MOST_RUNS {
                return None;
            }
            runs.extend(classes.into_iter().map(|class| CharacterRun::new(class, min, max)));
        }
        let is_clear = |(at, run): (usize, &CharacterRun)| {
            let later = &runs[at + 1..];
            let reach = later.iter().position(|next| next.min > 0).map_or(later.len(), |last| last + 1);
            run.min == run.max || later[..reach].iter().all(|next| !run.overlaps(next))
        };
        runs.iter().enumerate().all(is_clear).then(|| Self { to_end: before_end.is_some(), runs })
    }

    #[inline]
    pub(super) fn is_match(&self, text: &str) -> bool {
        let bytes = text.as_bytes();
        let mut at = 0;
        for run in &self.runs {
            let window = &bytes[at..][..run.max.min(bytes.len() - at)];
            let mut count = window.iter().take_while(|&&byte| run.ascii[usize::from(byte)]).count();
            at += count;
            if window.get(count).is_some_and(|byte| !byte.is_ascii()) {
                for c in text[at..].chars().take(run.max - count).take_while(|&c| run.has(c)) {
                    at += c.len_utf8();
                    count += 1;
                }
            }
            if count < run.min {
                return false;
            }
        }
        !self.to_end || at == bytes.len()
    }
}

/// One class for each character that `hir` matches, if it is a literal or a class.
fn classes(hir: &Hir) -> Option<Vec<ClassUnicode>> {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => Some(vec![class.clone()]),
        HirKind::Literal(literal) => {
            let chars = std::str::from_utf8(&literal.0).ok()?.chars();
            Some(chars.map(|c| ClassUnicode::new([ClassUnicodeRange::new(c, c)])).collect())
        }
        _ => None,
    }
}

impl CharacterRun {
    fn new(class: ClassUnicode, min: u32, max: Option<u32>) -> Self {
        let mut ascii = [false; 256];
        for c in class.iter().flat_map(|range| range.start()..=range.end().min('\x7F')) {
            ascii[c as usize] = true;
        }
        Self { ascii, class, min: min as usize, max: max.map_or(usize::MAX, |max| max as usize) }
    }

    fn has(&self, c: char) -> bool {
        if c.is_ascii() {
            return self.ascii[c as usize];
        }
        let ranges = self.class.ranges();
        ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
    }

    fn overlaps(&self, other: &Self) -> bool {
        let mut both = self.class.clone();
        both.intersect(&other.class);
        !both.ranges().is_empty()
    }
}
