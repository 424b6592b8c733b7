//! Each kind of fault and repair as a sentence. They are chosen by code, and never by a message's wording.

use callpact::json::Segment;
use callpact::mask::{read_error, read_path};
use callpact::{Code, Path, RepairCode, Value};
use callpact_contract::contract::FailureKind;
use callpact_ledger::{Cause, CauseKind};

use super::{capitalized, field_name, place_name};
use crate::text::shortened;

/// What a repair or a refusal has in common with the others of its group.
pub(crate) fn cause_words(cause: &Cause) -> String {
    let keys: Vec<_> =
        cause.path.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")).collect();
    let step = |key: &String| if key == "*" { "an item".into() } else { field_name(&shortened(key, 60)) };
    let name = match &keys[..] {
        [] => "The value".into(),
        _ => capitalized(&keys.iter().map(step).collect::<Vec<_>>().join(" › ")),
    };
    let place = Place { name, key: shortened(keys.last().map_or("", String::as_str), 60) };
    match cause.kind {
        CauseKind::Repair => repair_sentence(&cause.code, &place),
        CauseKind::Refusal => fault_sentence(&cause.code, cause.rule.as_deref(), &place),
        CauseKind::Unfinished => "An action may or may not have run".into(),
    }
}

/// A stored error as a sentence, and then the details in the checker's own words.
pub(crate) fn fault_words(error: &Value) -> (String, String) {
    let code = error["stage"].as_str().or(error["code"].as_str()).unwrap_or_default();
    let sentence = fault_sentence(code, error["step"].as_str(), &Place::of(&read_path(&error["path"])));
    let says_no_more = code == Code::Required.as_str() || code == Code::Truncated.as_str();
    (sentence, if says_no_more { String::new() } else { problem(error) })
}

/// A stored error for under its field, where the label says which one is meant.
pub(crate) fn fault_beside_field(error: &Value) -> String {
    match read_error(error).code {
        Code::Required => "This is required.".into(),
        Code::Undeclared => {
            "This field is not expected. Remove it, or put its value in the field that was meant.".into()
        }
        _ => problem(error),
    }
}

pub(crate) fn repair_words(repair: &Value) -> String {
    repair_sentence(repair["code"].as_str().unwrap_or_default(), &Place::of(&read_path(&repair["path"])))
}

fn problem(error: &Value) -> String {
    let problem = error["problem"].as_str().or(error["message"].as_str()).unwrap_or_default();
    format!("{}.", capitalized(shortened(problem, 400).trim_end_matches('.')))
}

struct Place {
    name: String,
    /// The last key, as the model spelled it.
    key: String,
}

impl Place {
    fn of(path: &Path) -> Self {
        let key = if let Some(Segment::Key(key)) = path.last() { shortened(key, 60) } else { String::new() };
        Self { name: place_name(path), key }
    }
}

/// `code` is an error's, or that of a stage after parsing.
fn fault_sentence(code: &str, rule: Option<&str>, Place { name, key }: &Place) -> String {
    let rule = rule.unwrap_or_default();
    match FailureKind::ALL.iter().find(|it| it.as_str() == code) {
        Some(FailureKind::NoVersion) => return "Nothing says which version this is".into(),
        Some(FailureKind::UnknownVersion) => return "The contract does not list this version".into(),
        Some(FailureKind::Step | FailureKind::Result) => {
            return format!("{name} cannot be moved to the newest version");
        }
        Some(FailureKind::Invariant) => return format!("The rule “{rule}” is not met"),
        Some(FailureKind::Decision) => return format!("The decision “{rule}” cannot be made"),
        _ => {}
    }
    match Code::ALL.iter().find(|it| it.as_str() == code) {
        Some(Code::Required) => format!("{name} is missing"),
        Some(Code::Undeclared) => format!("The field “{key}” is not expected"),
        Some(Code::Key) => format!("“{key}” is not an allowed name for a field"),
        Some(Code::Domain) => format!("{name} is the wrong kind of value"),
        Some(Code::Unit) => format!("{name} is not one of the allowed choices"),
        Some(Code::Min) => format!("{name} is below its minimum"),
        Some(Code::Max) => format!("{name} is above its maximum"),
        Some(Code::Divisor) => format!("{name} is not a whole number, or not an allowed multiple"),
        Some(Code::Pattern | Code::Format) => format!("{name} is not in the expected form"),
        Some(Code::Predicate) => format!("{name} fails one of the program’s own checks"),
        Some(Code::Unique) => format!("{name} has the same item twice"),
        Some(Code::Contains) => format!("{name} has too few or too many of a required item"),
        Some(Code::Union) => format!("{name} does not fit one of its allowed forms"),
        Some(Code::Not) => format!("{name} is ruled out"),
        Some(Code::DuplicateKey) => "A field was given twice, with different values".into(),
        Some(Code::Syntax) => "The answer is garbled".into(),
        Some(Code::Truncated) => "The answer was cut off".into(),
        Some(Code::Encoding) => "The answer is not readable text".into(),
        Some(Code::Limit) => format!("{name} is too large to be read safely"),
        Some(Code::Ambiguous) => format!("{name} can be read in more than one way"),
        Some(Code::Stopped) => "The model was stopped before it had finished".into(),
        Some(Code::NoValue) => "The answer holds no value".into(),
        Some(Code::Prose) => "Words beside the value may change its meaning".into(),
        Some(Code::Emptied) => format!("{name} was left empty"),
        Some(Code::WrongTool) => "The answer is meant for another tool".into(),
        Some(Code::SchemaEcho) => "The model repeated its instructions instead of answering".into(),
        Some(Code::UnknownTool) => "The model called a tool that it was not offered".into(),
        Some(Code::Response) => "The provider’s response could not be read".into(),
        Some(Code::Withheld) => "The call was held back, since another in its turn was refused".into(),
        Some(Code::LostCall) => "The model’s call did not arrive as a call".into(),
        _ => format!("{name} was refused ({code})"),
    }
}

fn repair_sentence(code: &str, Place { name, key }: &Place) -> String {
    use RepairCode::*;
    match RepairCode::ALL.iter().find(|it| it.as_str() == code) {
        Some(Bom) => "An invisible mark at the start was removed".into(),
        Some(Fence) => "Code-block marks around the value were removed".into(),
        Some(Tag) => "A tag around the value was removed".into(),
        Some(Prose) => "Words around the value were removed".into(),
        Some(Think) => "The model’s reasoning was removed".into(),
        Some(TrailingComma) => "A spare comma was removed".into(),
        Some(Comment) => "A comment was removed".into(),
        Some(EscapedSpace) => "A written-out line break was read as a space".into(),
        Some(BareKey) => format!("The name “{key}” had no quotes"),
        Some(Quotes) => format!("{name} had the wrong kind of quotes"),
        Some(PythonLiteral) => format!("{name} was written as in Python"),
        Some(ControlCharacter) => format!("{name} held a raw line break or control character"),
        Some(InvalidEscape) => format!("{name} held a stray backslash, which was kept"),
        Some(InnerQuote) => format!("{name} held a stray quote, which was kept"),
        Some(RepeatedKey) => format!("{name} was given twice, with the same value"),
        Some(EmptyText) => "An empty answer was read as one with no fields".into(),
        Some(JoinedValue) => "An empty or repeated value was removed".into(),
        Some(SurplusBracket) => "A spare closing bracket was removed".into(),
        Some(DecodedString) => format!("{name} was packed in a text, and was unpacked"),
        Some(StringToNumber) => format!("{name} was sent as text, and read as a number"),
        Some(StringToBoolean) => format!("{name} was sent as text, and read as yes or no"),
        Some(StringToNull) => format!("{name} was sent as text, and read as no value"),
        Some(NumberToString) => format!("{name} was sent as a number, and read as text"),
        Some(EnumSpelling) => format!("{name} was respelled to match an allowed choice"),
        Some(RenamedKey) => format!("{name} came under another spelling of its name"),
        Some(Alias) => format!("{name} came under one of its other names"),
        Some(NullAsAbsent) => format!("{name} was empty, and read as not given"),
        Some(WrappedInArray) => format!("{name} was a single value, and was put in a list"),
        Some(WrappedInObject) => "A bare list was put under its field".into(),
        Some(Unwrapped) => "The value was taken out of a wrapper".into(),
        Some(FlattenedKey) => format!("{name} was rebuilt from a name with dots or brackets"),
        Some(Default) => format!("{name} was not given, and got its default"),
        Some(DroppedKey) => format!("The extra field “{key}” was dropped"),
        Some(CallInText) => "The call was recovered from the model’s text".into(),
        Some(NameMarkup) => "Markup was taken off the tool’s name".into(),
        Some(ToolAlias) => "The tool was called by an earlier name".into(),
        Some(CumulativeChunks) => "The provider repeated parts of the answer".into(),
        _ => format!("{name} was repaired ({code})"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_has_a_sentence_of_its_own() {
        let place = Place::of(&["days"].into_iter().collect());
        let stages = FailureKind::ALL.iter().filter(|it| **it != FailureKind::Invalid).map(|it| it.as_str());
        for code in Code::ALL.iter().map(|it| it.as_str()).chain(stages) {
            assert!(!fault_sentence(code, None, &place).ends_with(')'), "{code}");
        }
        for code in RepairCode::ALL {
            assert!(!repair_sentence(code.as_str(), &place).ends_with(')'), "{code}");
        }
    }
}
