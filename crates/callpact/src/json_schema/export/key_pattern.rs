//! The keys of an index signature, as an entry of `patternProperties`.

use crate::schema::{Count, Graph, NodeId, Types};

/// How many nodes are looked at for one signature.
const MOST_NODES: usize = 256;

/// Which keys a node takes.
pub(super) enum Keys {
    All,
    Matching(String),
    /// No pattern says which.
    Unsayable,
}

pub(super) fn keys(graph: &Graph, key: NodeId) -> Keys {
    match patterns(graph, key, &mut { MOST_NODES }) {
        None => Keys::Unsayable,
        Some(patterns) if patterns.is_empty() => Keys::All,
        Some(patterns) => Keys::Matching(all_of(patterns)),
    }
}

/// Patterns that a key must all match.
fn patterns(graph: &Graph, id: NodeId, budget: &mut usize) -> Option<Vec<String>> {
    *budget = budget.checked_sub(1)?;
    let node = &graph[id];
    let mut found = Vec::new();
    if !node.types.overlaps(Types::STRING) {
        found.push(r"[^\s\S]".into());
    }
    if let Some(values) = &node.values {
        let words: Vec<_> = values.iter().filter_map(|value| value.as_str().map(escape)).collect();
        found.push(if words.is_empty() { r"[^\s\S]".into() } else { format!("^(?:{})$", words.join("|")) });
    }
    if let Some(rules) = &node.string {
        if rules.length != Count::ANY {
            let max = rules.length.max.map(|max| max.to_string()).unwrap_or_default();
            found.push(format!(r"^[\s\S]{{{},{max}}}$", rules.length.min));
        }
        found.extend(rules.patterns.iter().map(|pattern| pattern.source().to_owned()));
        for format in &rules.formats {
            found.push(format.pattern?.into());
        }
    }
    if let Some(logic) = &node.logic {
        if logic.one_of.is_some() || logic.not.is_some() || logic.condition.is_some() {
            return None;
        }
        for part in logic.conjuncts() {
            found.extend(patterns(graph, part, budget)?);
        }
        if let Some(union) = &logic.any_of {
            let branches =
                union.iter().map(|&branch| Some(format!("(?:{})", all_of(patterns(graph, branch, budget)?))));
            found.push(branches.collect::<Option<Vec<_>>>()?.join("|"));
        }
    }
    node.steps.is_empty().then_some(found)
}

fn all_of(mut patterns: Vec<String>) -> String {
    if patterns.len() == 1 {
        return patterns.remove(0);
    }
    patterns.iter().fold("^".to_owned(), |all, pattern| format!(r"{all}(?=[\s\S]*?(?:{pattern}))"))
}

fn escape(text: &str) -> String {
    text.chars().flat_map(|c| r"^$\.*+?()[]{}|".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
