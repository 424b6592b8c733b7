//! The words that are known only to present a value.
//!
//! No program can tell what free prose means. But a sentence made only of these words, the tool's
//! name and the call's own words can neither forbid the call nor change it. So the list has no
//! negation, condition, contrast or past tense, and no word for an example or a doubt.

use std::cell::LazyCell;
use std::sync::LazyLock;

use hashbrown::HashSet;

use super::layout::Layout;
use crate::json::Value;

const WORDS: &str = "\
    a an the this that these those it its they their them there here i we you your me my us our user \
    s ll m re ve is are be am has have will can let going to of for in on at with from by as and so \
    now then up about into via per based according accordingly therefore thus finally all both each which what \
    sure ok okay alright certainly absolutely course yes great got understood please thank done good happy glad \
    hope help enjoy go ahead right away quick quickly \
    call use run invoke execute make send pass try proceed perform give provide need want see take start put one new info asked \
    get fetch retrieve look search find check query return show list calculate compute convert \
    inspect examine content file folder directory \
    create add set update save write read open book schedule record generate \
    tool function action input argument args parameter params request payload json object array value field \
    data information detail answer final output result response format schema question task \
    following follow below above given provided requested required specified appropriate relevant \
    formatted structured extracted generated valid complete current latest \
    note explanation explain reasoning reason rationale summary breakdown key point step case where \
    calculation solution analysis overall plan include legend repeat since because assuming after feel free";

/// Phrases that are harmless as a whole, and the words of languages that are written without spaces.
const PHRASES: &[&str] = &[
    "let me know",
    "would you like",
    "if you need anything else",
    "if you need any",
    "if you have any",
    "if you need",
    "if you have",
    "is there anything else",
    "anything else",
    "no problem",
    "还有别的吗",
    "没问题",
    "好的",
    "当然",
    "以下",
    "如下",
    "这是",
    "这笔账",
    "记为",
    "调用",
    "使用",
    "工具",
    "函数",
    "参数",
    "结果",
    "说明",
    "解释",
    "其中",
    "注意",
    "查询",
    "查看",
    "文件",
    "目录",
    "记录",
    "现在",
    "我",
    "你",
    "您",
    "来",
    "将",
    "帮",
    "为",
    "是",
    "的",
];

/// A shorter word of a string is not taken as the call's own, as it may be `no` or `not`.
const OWN_WORD_LENGTH: usize = 4;

/// The harmless words for one call.
pub(super) struct HarmlessWords<'a> {
    /// The call's own words take long to gather, and most prose has only listed ones.
    own: LazyCell<HashSet<String>, &'a dyn Fn() -> HashSet<String>>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The words of a tool's `names`, and of the keys and scalars of `value`.
pub(super) fn own_words<'a>(names: impl Iterator<Item = &'a str>, value: &Value) -> HashSet<String> {
    let mut own: HashSet<_> = names.flat_map(words).map(str::to_lowercase).collect();
    let mut left = vec![value];
    while let Some(value) = left.pop() {
        match value {
            Value::Array(items) => left.extend(items),
            Value::Object(members) => {
                for (key, member) in members.iter() {
                    own.extend(words(key).map(str::to_lowercase));
                    left.push(member);
                }
            }
            Value::String(text) => {
                let is_own = |word: &&str| word.len() >= OWN_WORD_LENGTH || word.len() == text.len();
                own.extend(words(text).filter(is_own).map(str::to_lowercase));
            }
            Value::Number(_) => own.extend(words(&value.to_string()).map(String::from)),
            _ => {}
        }
    }
    own
}

impl<'a> HarmlessWords<'a> {
    /// Those of the list, and the call's [own](own_words).
    pub(super) fn with_own(find_own: &'a dyn Fn() -> HashSet<String>) -> Self {
        Self { own: LazyCell::new(find_own) }
    }

    /// Whether every word of `prose` is harmless. A question is not.
    pub(super) fn cover(&self, prose: &str) -> bool {
        let prose = prose.to_lowercase();
        let is_separator = |it: char| !it.is_alphanumeric() && !is_sign(it);
        let mut rest = prose.trim_start_matches(is_separator);
        while let Some(first) = rest.chars().next() {
            let word = if is_sign(first) { &rest[..first.len_utf8()] } else { leading_word(rest) };
            rest = match PHRASES.iter().find_map(|phrase| rest.strip_prefix(phrase)) {
                Some(after) => after.trim_start_matches(['?', '？']),
                None if self.has(word) => &rest[word.len()..],
                None => return false,
            };
            rest = rest.trim_start_matches(is_separator);
        }
        true
    }

    fn has(&self, word: &str) -> bool {
        static GENERAL: LazyLock<HashSet<&str>> = LazyLock::new(|| WORDS.split_whitespace().collect());
        has_form(word, |form| GENERAL.contains(form)) || has_form(word, |form| self.own.contains(form))
    }
}

/// Whether `word` is known, as it is or without an English ending.
fn has_form(word: &str, is_known: impl Fn(&str) -> bool) -> bool {
    is_known(word)
        || ["s", "es", "ing"]
            .iter()
            .filter_map(|ending| word.strip_suffix(ending))
            .any(|stem| stem.len() > 1 && (is_known(stem) || is_known(&format!("{stem}e"))))
}

/// Whether `text`, apart from its markup, has only harmless words for a call of `tool` that is written as `call`.
pub(crate) fn only_presents(text: &str, tool: &str, call: &str) -> bool {
    let find_own = || own_words([tool].into_iter(), &call.into());
    let harmless = HarmlessWords::with_own(&find_own);
    Layout::new(text, Vec::new()).pieces.iter().all(|piece| !piece.is_prose() || harmless.cover(piece.text))
}

/// Whether the character says something without being a letter: a question mark, or a symbol such as ❌.
fn is_sign(character: char) -> bool {
    matches!(character, '?' | '？' | '\u{2600}'..='\u{27bf}' | '\u{1f300}'..) && !"✅✓✔👍".contains(character)
}

/// The word that `text` starts with. A long run of letters is cut, which keeps a search through it linear.
fn leading_word(text: &str) -> &str {
    const LONGEST: usize = 64;
    let letters = text.chars().take(LONGEST).take_while(|it| it.is_alphanumeric());
    &text[..letters.map(char::len_utf8).sum()]
}
