//! Taking lookarounds out of a pattern, so that automata can reason about the rest.

use std::ops::Range;

use callpact::schema::Pattern;

use super::sets::{Set, Sets};

/// The strings that `pattern` matches.
pub(super) fn matching(sets: &mut Sets, pattern: &Pattern) -> Set {
    let source = pattern.source();
    let Some(groups) = PatternGroups::of(source).filter(|groups| !groups.lookarounds.is_empty()) else {
        return sets.matching(pattern.clone());
    };
    if let Some(exact) = split_leading(sets, source, &groups) {
        return exact;
    }
    // Without its lookarounds a pattern matches no fewer strings.
    let mut relaxed = source.to_owned();
    for group in groups.lookarounds.iter().rev() {
        relaxed.replace_range(group.clone(), "(?:)");
    }
    let relaxed = Pattern::new(&relaxed).map_or(Set::ALL, |relaxed| sets.matching(relaxed));
    let whole = sets.matching(pattern.clone());
    sets.all([relaxed, whole])
}

/// `^(?!A)B` matches what `^B` does and `^A` does not.
fn split_leading(sets: &mut Sets, source: &str, groups: &PatternGroups) -> Option<Set> {
    let (mut parts, mut end) = (Vec::new(), 1);
    for group in groups.lookarounds.iter().filter(|_| source.starts_with('^') && !groups.alternates) {
        let sign = match &source[group.start..group.start + 3] {
            "(?=" if group.start == end => Set::ALL,
            "(?!" if group.start == end => Set::NONE,
            _ => break,
        };
        let inner = Pattern::new(&format!("^(?:{})", &source[group.start + 3..group.end - 1])).ok()?;
        parts.push((inner, sign));
        end = group.end;
    }
    if parts.is_empty() || source[end..].starts_with(['*', '+', '?', '{']) {
        return None;
    }
    parts.push((Pattern::new(&format!("^{}", &source[end..])).ok()?, Set::ALL));
    let parts: Vec<_> = parts.iter().map(|(part, sign)| matching(sets, part).signed_like(*sign)).collect();
    Some(sets.all(parts))
}

struct PatternGroups {
    /// The lookarounds that are inside no other.
    lookarounds: Vec<Range<usize>>,
    /// Whether there is a `|` outside all groups.
    alternates: bool,
}

impl PatternGroups {
    /// `None` if one part of the pattern may change the meaning of another, as a backreference does.
    fn of(source: &str) -> Option<Self> {
        let mut groups = Self { lookarounds: Vec::new(), alternates: false };
        let (mut depth, mut in_class, mut open) = (0_usize, false, None);
        let mut bytes = source.bytes().enumerate();
        while let Some((at, byte)) = bytes.next() {
            match byte {
                b'\\' if matches!(bytes.next()?.1, b'1'..=b'9' | b'k') => return None,
                b']' => in_class = false,
                _ if in_class => {}
                b'[' => in_class = true,
                b'|' => groups.alternates |= depth == 0,
                b'(' => {
                    let starts = |starts: &[&str]| starts.iter().any(|start| source[at..].starts_with(start));
                    if starts(&["(?"]) && !starts(&["(?:", "(?i:", "(?=", "(?!", "(?<"]) {
                        return None;
                    }
                    open = open.or(starts(&["(?=", "(?!", "(?<=", "(?<!"]).then_some((at, depth)));
                    depth += 1;
                }
                b')' => {
                    depth = depth.checked_sub(1)?;
                    groups
                        .lookarounds
                        .extend(open.take_if(|open| open.1 == depth).map(|open| open.0..at + 1));
                }
                _ => {}
            }
        }
        Some(groups)
    }
}
