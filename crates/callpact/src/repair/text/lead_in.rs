//! A lead-in that shows a call without making it, because its last sentence is a question or is negated.
//!
//! A model may say anything before a call, so no list of harmless words can judge that prose. Only the
//! grammar of the sentence that meets the call is read. A negation counts unless a later clause is known to
//! announce the call afresh, as in `It is not there, so I will create it`.

use std::sync::LazyLock;

use regex::Regex;

use super::layout::Layout;
use super::markup::is_listed;
use super::thinking::Thinking;
use super::wording::is_thought;

/// The words of negation in widely written languages.
const NEGATIONS: &str = "not no never cannot dont without avoid neither nor unable \
    nicht nie niemals kein keine keinen ne pas jamais nunca não non niet ikke inte не нельзя никогда";

/// The same for languages that do not set it apart with spaces.
const JOINED_NEGATIONS: &str =
    "不要 不能 不会 不应 不该 不可 不用 无法 勿 别运行 别执行 ないで ません 마세요";

/// The words of a label such as `Action Input:`.
const LABEL_WORDS: &str = "action input tool function call name arguments args parameters json";

/// Whether the last sentence of `prose` is a question or is negated. Labels after that sentence do not hide it.
pub(super) fn withholds_call(prose: &str) -> bool {
    for line in prose.lines().rev().take_while(|line| !is_thought(line)) {
        for sentence in sentences(line).into_iter().rev().filter(|it| it.contains(char::is_alphanumeric)) {
            let plain = sentence.to_lowercase().replace('’', "'").replace('*', "");
            if is_question(&plain) || is_negated(&plain) {
                return true;
            }
            if !is_label(&plain) {
                return false;
            }
        }
    }
    false
}

/// The same for `text` with its markup and reasoning. There is no verdict if it has no words beside those.
pub(crate) fn text_withholds_call(text: &str) -> Option<bool> {
    let after_reasoning =
        text.rmatch_indices(['<', '[', '◁']).find_map(|(at, _)| match Thinking::at(&text[at..]) {
            Some(Thinking::Ends(mark)) => Some(&text[at + mark.len()..]),
            _ => None,
        });
    let layout = Layout::new(after_reasoning.unwrap_or(text), Vec::new());
    let prose: String = layout.pieces.iter().filter(|it| it.is_prose()).map(|it| it.text).collect();
    prose.contains(char::is_alphanumeric).then(|| withholds_call(&prose))
}

fn sentences(line: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, mark) in line.match_indices(['.', '!', '?', '。', '！', '？']) {
        let end = at + mark.len();
        if !mark.is_ascii() || line[end..].starts_with(' ') {
            sentences.push(&line[start..end]);
            start = end;
        }
    }
    sentences.push(&line[start..]);
    sentences
}

/// Whether `sentence` is only the head of a call, as `Action: search` and `search(` are.
fn is_label(sentence: &str) -> bool {
    let is_one_word = |text: &str| text.split_whitespace().nth(1).is_none();
    match sentence.split_once(':') {
        Some((label, name)) => {
            label.split_whitespace().all(|it| is_listed(LABEL_WORDS, it)) && is_one_word(name)
        }
        None => sentence.contains('(') && is_one_word(sentence),
    }
}

/// A question that ends in a colon shows itself by the order of its first words.
fn is_question(sentence: &str) -> bool {
    static INVERTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("^ *(shall|should|may|can|could|would|do) (i|we|you) ").expect("a valid pattern")
    });
    let ending = sentence.rsplit(char::is_alphanumeric).next().unwrap_or_default();
    ending.contains(['?', '？', '؟']) || INVERTED.is_match(sentence)
}

fn is_negated(sentence: &str) -> bool {
    static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
        let starts = "(let me|let's|i'll|i will|i need to|we'll|we need to)";
        Regex::new(&format!("( so|[,;—–-]|, but) ?{starts} |，(我来|让我|我将)")).expect("a valid pattern")
    });
    let clause = &sentence[ANNOUNCEMENT.find_iter(sentence).last().map_or(0, |found| found.end())..];
    let clause = clause.trim_start().strip_prefix("no problem").unwrap_or(clause);
    // What follows `why` or `whether` is the matter that the call looks into.
    let mut words = (clause.split(|it: char| !it.is_alphanumeric() && !"'-_`".contains(it)))
        .take_while(|word| !matches!(*word, "why" | "whether"));
    words.any(|word| word.ends_with("n't") || NEGATIONS.split_whitespace().any(|it| it == word))
        || JOINED_NEGATIONS.split_whitespace().any(|it| clause.contains(it))
}
