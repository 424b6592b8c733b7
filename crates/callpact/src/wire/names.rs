//! Legal and distinct names for tools, keys and definitions.

use hashbrown::{HashMap, HashSet};

use crate::check::list;
use crate::json::Text;

/// The names that a target takes: ASCII letters, digits and `marks`.
#[derive(Clone, Copy, Debug)]
pub(super) struct NameRule {
    pub(super) marks: &'static str,
    pub(super) length: usize,
    /// Whether the first character must be a letter or `_`.
    pub(super) starts_like_identifier: bool,
}

impl NameRule {
    /// `name` if it is legal, and else a legal name that resembles it.
    pub(super) fn nearest(self, name: &str) -> Text {
        let legal = |c: char| if c.is_ascii_alphanumeric() || self.marks.contains(c) { c } else { '_' };
        let mut nearest: Text = name.chars().map(legal).collect();
        let starts_well = nearest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if nearest.is_empty() || self.starts_like_identifier && !starts_well {
            nearest.insert(0, '_');
        }
        nearest.truncate(self.length);
        nearest
    }

    /// A legal name for each of `names`, all distinct. A legal name stays as it is.
    ///
    /// Where two would meet, the mark that parts them comes from the name and not from its position,
    /// so that reordering a list never sends a stored call to another tool.
    pub(super) fn assign(self, names: &[&str]) -> Vec<Text> {
        let nearest: Vec<Text> = names.iter().map(|name| self.nearest(name)).collect();
        let mut claims = HashMap::<&str, usize>::new();
        for name in &nearest {
            *claims.entry(name).or_default() += 1;
        }
        let (mut taken, mut salt) = (HashSet::new(), 0);
        let assign = |(&name, near): (&&str, &Text)| {
            if (name == near || claims[near.as_str()] == 1) && taken.insert(near.clone()) {
                return near.clone();
            }
            let stem = &near[..near.len().min(self.length - "_01234567".len())];
            let mut mark = fingerprint(name);
            loop {
                let marked = compact_str::format_compact!("{stem}_{mark:08x}");
                if !claims.contains_key(marked.as_str()) && taken.insert(marked.clone()) {
                    return marked;
                }
                salt += 1;
                mark = fingerprint(name).wrapping_add(salt);
            }
        };
        names.iter().zip(&nearest).map(assign).collect()
    }
}

/// Marks those of `names`, which are legal by `rule`, that llama.cpp would take for another.
///
/// It names a rule of its grammar after each tool, with every run of punctuation as one hyphen. A tool
/// whose rule has the name of another rule can never be called. That may be one of the server's own rules,
/// another tool's, or one for another tool's arguments: those of `get` are `get-schema` or `get-arg-KEY`.
pub(super) fn mark_clashing_grammar_rules(rule: NameRule, names: &mut [Text]) {
    let rule_name = |name: &str| {
        let words: Vec<_> = name.split(['_', '-']).filter(|word| !word.is_empty()).collect();
        words.join("-")
    };
    let mut claims = HashMap::<_, usize>::new();
    for name in names.iter().map(Text::as_str).chain(["call", "calls"]) {
        *claims.entry(rule_name(name)).or_default() += 1;
    }
    let tools: HashSet<_> = names.iter().map(|name| rule_name(name)).collect();
    let is_for_arguments = |own: &str| {
        own.match_indices('-').any(|(at, _)| {
            let next_word = own[at + 1..].split(|c: char| !c.is_ascii_alphabetic()).next();
            matches!(next_word, Some("schema" | "arg")) && tools.contains(&own[..at])
        })
    };
    for name in names {
        let mut mark = fingerprint(name);
        let stem = Text::new(&name[..name.len().min(rule.length - "_01234567".len())]);
        let mut clashes = claims[&rule_name(name)] > 1 || is_for_arguments(&rule_name(name));
        while clashes {
            *name = compact_str::format_compact!("{stem}_{mark:08x}");
            let count = claims.entry(rule_name(name)).or_default();
            *count += 1;
            clashes = *count > 1;
            mark = mark.wrapping_add(1);
        }
    }
}

/// `stem`, or the first of `stem_2`, `stem_3` and so on that is not taken.
pub(super) fn unused(stem: &str, is_taken: impl Fn(&str) -> bool) -> Text {
    let numbered = (2usize..).map(|number| compact_str::format_compact!("{stem}_{number}"));
    std::iter::once(stem.into()).chain(numbered).find(|name: &Text| !is_taken(name)).unwrap_or_default()
}

/// FNV-1a, which unlike the standard hashers is the same in every release.
pub(super) fn fingerprint(name: &str) -> u32 {
    name.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The one of `all` that is called `name`, or a message that lists the names.
pub(super) fn named<T: Copy>(all: &[T], name_of: fn(T) -> &'static str, name: &str) -> Result<T, String> {
    let found = all.iter().copied().find(|&it| name_of(it) == name);
    found.ok_or_else(|| format!("must be {} (was {name:?})", list(all.iter().map(|&it| name_of(it)))))
}
