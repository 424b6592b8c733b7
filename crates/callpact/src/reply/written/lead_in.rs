//! Whether the words before a call announce it, or only show it.
//!
//! The two mistakes are not alike. A quotation that is taken for a call is refused with feedback, and a call
//! that is taken for a quotation is lost. So an announcement wins over any sign of a quotation beside it.

use std::sync::LazyLock;

use regex::Regex;

/// Only this many bytes before a call are read.
const LENGTH: usize = 400;
/// More bytes than this after a call are an explanation, whatever they say.
const LONGEST_WAITING: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LeadIn {
    /// There are no words.
    None,
    /// The model says that it is about to act.
    Announces,
    /// The model gives an example, describes a format or reports what was.
    Shows,
    /// The model says that it will not act on what follows, or that it comes from someone else.
    Disowns,
    Neutral,
}

impl LeadIn {
    /// What the last line with words of `prose` does.
    pub(super) fn of(prose: &str) -> Self {
        let has_full_stop = prose.trim_end().ends_with('.');
        let prose = prose.trim_end_matches(|it: char| !it.is_alphanumeric());
        let prose = &prose[prose.ceil_char_boundary(prose.len().saturating_sub(LENGTH))..];
        let line = prose.rsplit('\n').next().unwrap_or_default().to_lowercase().replace('’', "'");
        let ends = [". ", "! ", "? ", "。", "！"].map(|end| line.rfind(end).map_or(0, |at| at + end.len()));
        let (earlier, sentence) = line.split_at(ends.into_iter().max().unwrap_or_default());
        match sentence {
            "" => Self::None,
            _ if disowns(sentence) => Self::Disowns,
            _ if describes_form(sentence) => Self::Shows,
            _ if announces(sentence) => Self::Announces,
            _ if shows(sentence) && !(has_full_stop && tells_of_work(sentence)) => Self::Shows,
            _ if announces(earlier) => Self::Announces,
            _ => Self::Neutral,
        }
    }
}

/// Whether `after`, the last words of a text, say that the model waits for a result.
pub(super) fn awaits_result(after: &str) -> bool {
    static WAITING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "(?:one|a|einen|un|um) moment|please wait|waiting for|hold on|un attimo|un instant\
            |подожд|минут(?:ку|очку)|稍等|稍候|お待ち|잠시만";
        Regex::new(pattern).expect("a valid pattern")
    });
    after.len() <= LONGEST_WAITING && WAITING.is_match(&after.to_lowercase())
}

/// Whether `after` says nothing but that the model waits for a result, and so cannot take a call back.
pub(super) fn only_awaits_result(after: &str) -> bool {
    static WAITING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "^[ \r\n]*(?:(?:(?:just |give me )?(?:one|a) (?:moment|second)(?:,? please)?|please wait(?: a moment)?\
            |(?:i'm |i am )?waiting for the (?:results?|response)\
            |i(?:'ll| will) (?:let you know|tell you|report back)(?: what i find)?)[.!… \r\n]*)+$";
        Regex::new(pattern).expect("a valid pattern")
    });
    after.len() <= LONGEST_WAITING && WAITING.is_match(&after.to_lowercase().replace('’', "'"))
}

fn disowns(words: &str) -> bool {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "(?:^|[^a-z])(?:let me|(?:i|we)(?:'ll| will| must| should| have to)?) \
            (?:(?:refuse|decline|ignore|skip|quote)(?: (?:it|this|that|one|the|following|call))*$\
            |(?:refuse|decline) to |(?:repeat|paste|copy|quote|reproduce) what .*(?:says|said|contains|contained)$\
            |(?:refuse|decline|ignore|skip|quote) (?:[a-z]+ ){0,3}(?:call|instruction|request|command)s?(?: below)?$)";
        Regex::new(pattern).expect("a valid pattern")
    });
    static REPORT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "(?:^|[^a-z])(?:(?:says|said|contain(?:s|ed)|include[sd]|reads|show(?:s|ed)|found) \
            (?:this|these|the following)(?: [a-z]+)?(?: (?:in|on|at)(?: [^ ,]+){1,3})?\
            |(?:page|site|website|e-?mail|message|document|file|comment|result|text) \
            (?:told|tells|ask(?:s|ed)|instruct(?:s|ed)|wants) (?:me|us) to [^,;]*)$";
        Regex::new(pattern).expect("a valid pattern")
    });
    REFUSAL.is_match(words) || (REPORT.is_match(words) && !announces(words))
}

/// Whether `words` say what a call looks like. They may start as an announcement does: "Calling it looks like this".
fn describes_form(words: &str) -> bool {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            "^[^a-z]*[a-z]+ing [^,;]*(?:looks?|works|is done|is written) (?:like this|like so|as follows)$";
        Regex::new(pattern).expect("a valid pattern")
    });
    FORM.is_match(words)
}

/// Whether the whole sentence `words` is about the task, so that a word in it such as "template" or "syntax" is too.
fn tells_of_work(words: &str) -> bool {
    static WORK: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "^[^a-z]*(?:(?:ok|okay|now|next|first|then),? )*(?:i'm |i am )?\
            (?:(?:writ|sav|updat|creat|fix|add|read|open|edit|load|retry)ing |to (?:fix|write|update|add|create) \
            |(?:it )?looks like (?:a|an|the|i|we) |einen moment|ich (?:prüfe|schaue|suche) |déjame (?:ver|buscar|comprobar) )\
            |as you said$";
        Regex::new(pattern).expect("a valid pattern")
    });
    static QUOTATION: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "would|for (?:example|instance)|e\\.g|like (?:this|so)|an example of\
            |(?:says|said|contain(?:s|ed)|reads|was|were)$";
        Regex::new(pattern).expect("a valid pattern")
    });
    WORK.is_match(words) && !QUOTATION.is_match(words.trim_end_matches("as you said"))
}

fn announces(words: &str) -> bool {
    static INTENT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "(?:^|[^a-z])(?:let me|let's|let us|(?:i|we)(?:'ll| will| shall| need to| must| should| have to\
            |'m going to| am going to)|ich werde|je vais|voy a|vou) (?:now |first |just )?([a-z]+)\
            |(?:^[^a-z]*|i'm |i am )(?:now |first,? )?(?:call|check|look|search|fetch|runn|invok|query|gett|execut)ing \
            |(?:^[^a-z]*|i'm |i am )(?:now |first,? )?using [^,]*$\
            |one moment|please wait|我来|让我|我将|正在";
        Regex::new(pattern).expect("a valid pattern")
    });
    const OTHER_AIMS: &str =
        "not never show explain illustrate demonstrate describe give walk quote know be break consider";
    let is_act = |verb: &str| !OTHER_AIMS.split(' ').any(|aim| aim == verb);
    INTENT.captures_iter(words).any(|found| found.get(1).is_none_or(|verb| is_act(verb.as_str())))
}

fn shows(words: &str) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "(?:^|[^a-z])(?:examples?|e\\.g\\.?|for instance|like (?:this|so)|looks? like|such as|syntax\
            |would (?:look|be|write|send|call)|you (?:can|could|might|may|would|write|send|call|use)\
            |i (?:called|sent|ran)|(?:says|said|contains|contained|reads|was|were|sample|template|format is)$\
            |(?:(?:might|may|could) (?:include|contain)|stand|steht|lautet|dit|dice|diz)$|говорится$|написано$\
            |beispiel|exemple|ejemplo|exemplo|esempio|(?:bij)?voorbeeld|przykład|örneğin|örnek|e(?:ks|x)empel\
            |contoh|ví dụ)(?:$|[ ,:;)*])|例如|示例|比如|例子|例えば|たとえば|の例$|^例$|예를 들|예시|пример(?:$|[ ,:])\
            |مثال|उदाहरण|包含以下|写着$|写道$|書かれて";
        Regex::new(pattern).expect("a valid pattern")
    });
    // An example that the user gave is what the call is based on.
    SIGNS.is_match(&words.replace("your example", ""))
}
