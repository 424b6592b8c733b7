//! Whether the words before a call announce it, or only show it.
//!
//! The two mistakes are not alike. A quotation that is taken for a call is refused with feedback, and a call
//! that is taken for a quotation is lost. So an announcement wins over any sign of a quotation beside it.

use std::sync::LazyLock;

use regex::Regex;

/// Only this many bytes before a call are read.
const LENGTH: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LeadIn {
    /// There are no words.
    None,
    /// The model says that it is about to act.
    Announces,
    /// The model gives an example, describes a format or reports what was.
    Shows,
    Neutral,
}

impl LeadIn {
    /// What the last line with words of `prose` does.
    pub(super) fn of(prose: &str) -> Self {
        let prose = prose.trim_end_matches(|it: char| !it.is_alphanumeric());
        let prose = &prose[prose.ceil_char_boundary(prose.len().saturating_sub(LENGTH))..];
        let line = prose.rsplit('\n').next().unwrap_or_default().to_lowercase().replace('’', "'");
        let ends = [". ", "! ", "? ", "。", "！"].map(|end| line.rfind(end).map_or(0, |at| at + end.len()));
        let (earlier, sentence) = line.split_at(ends.into_iter().max().unwrap_or_default());
        match sentence {
            "" => Self::None,
            _ if announces(sentence) => Self::Announces,
            _ if shows(sentence) => Self::Shows,
            _ if announces(earlier) => Self::Announces,
            _ => Self::Neutral,
        }
    }
}

fn announces(words: &str) -> bool {
    static INTENT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "(?:^|[^a-z])(?:let me|let's|let us|(?:i|we)(?:'ll| will| shall| need to| must| should| have to\
            |'m going to| am going to)|ich werde|je vais|voy a|vou) (?:now |first |just )?([a-z]+)\
            |(?:^[^a-z]*|i'm |i am )(?:now |first,? )?(?:call|check|look|search|fetch|runn|us|invok|query|gett|execut)ing \
            |one moment|please wait|我来|让我|我将|正在";
        Regex::new(pattern).expect("a valid pattern")
    });
    const OTHER_AIMS: &str = "not never show explain illustrate demonstrate describe give walk quote know be";
    let is_act = |verb: &str| !OTHER_AIMS.split(' ').any(|aim| aim == verb);
    INTENT.captures_iter(words).any(|found| found.get(1).is_none_or(|verb| is_act(verb.as_str())))
}

fn shows(words: &str) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "(?:^|[^a-z])(?:examples?|e\\.g\\.?|for instance|like (?:this|so)|looks? like|such as|syntax\
            |would (?:look|be|write|send|call)|you (?:can|could|might|may|would|write|send|call|use)\
            |i (?:called|sent|ran)|(?:says|said|contains|contained|reads|was|were|sample|template|format is)$\
            |beispiel|exemple|ejemplo|exemplo)(?:$|[ ,:;)*])|例如|示例|比如|例子|например";
        Regex::new(pattern).expect("a valid pattern")
    });
    SIGNS.is_match(words)
}
