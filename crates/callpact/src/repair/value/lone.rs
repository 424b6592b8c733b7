//! A value without the container that it belongs in: a lone item, or the bare list of an object's only key.

use super::ValueReading;
use super::walk::{Container, Content, ValuePlace, ValueWalk};
use super::wrapper::is_envelope;
use crate::json::{Object, Value};
use crate::repair::{Level, RepairCode};
use crate::schema::Types;
use crate::schema::spelling::fold;
use crate::schema::view::Shape;

/// The characters other than letters and digits that are known to occur in one name, path, tag or address.
const ITEM_MARKS: &str = " ._-/\\@:#*+=%'’\"()<>!。";

/// The further ones that a URL may have.
const URL_MARKS: &str = "?&~";

/// Signs that join items when they stand alone between them.
const JOINERS: [&str; 5] = ["&", "+", "/", "-", "*"];

/// In most languages the words for "and" and "or" have at most this many letters.
const CONJUNCTION_LETTERS: usize = 3;

/// The words of that length that are known to join no items.
const PHRASE_WORDS: &str = "a all an are as at be by can da de del di for has her his in is it its la le my new of \
    on our out the to up van von was";

/// The words with which a phrase says that there is nothing: `not mentioned`.
const DENIALS: [&str; 3] = ["no ", "not ", "none "];

/// The ways to say that there are no items, in lower case.
const WORDS_FOR_NOTHING: &str = "absent blank empty false missing n.a n/a na nan nil nka nkda no nobody none nothing null \
    omit omitted optional tbd unavailable undefined unknown unset unspecified \
    aucun aucune néant rien kein keine keiner nichts nada nadie ninguna ninguno nenhum nenhuma nessuna nessuno \
    geen ingen inga brak yok нет никто немає 无 無 暂无 没有 沒有 空 未知 未提及 未提供 不明 なし 없음 ไม่มี";

/// The ways to say that the items could not be read, decided or told, which name no item either.
const WORDS_FOR_NOT_KNOWN: &str = "illegible inaudible indecipherable indeterminate redacted uncertain unclear \
    undeterminable unidentifiable unintelligible unreadable unrecognizable unsure withheld";

/// Whether `text` can only be one item: not a list, and not a way to say that there are none.
pub(super) fn is_one_item(text: &str, level: Level) -> bool {
    let bare = text.trim_matches(|it: char| it.is_whitespace() || ".。()<>".contains(it));
    let mut lower = bare.to_lowercase();
    // A phrase may be written as a constant is, as in `NOT_FOUND`.
    if lower.chars().all(|it| it.is_alphabetic() || it == '_') {
        lower = lower.replace('_', " ");
    }
    let is_nothing = WORDS_FOR_NOTHING.split_whitespace().any(|word| word == lower)
        || WORDS_FOR_NOT_KNOWN.split_whitespace().any(|word| word == lower)
        || DENIALS.iter().any(|it| lower.starts_with(it))
        // A negated participle, such as `unassigned`, says what was not done.
        || (lower.starts_with("un") && lower.ends_with("ed") && lower.chars().all(char::is_alphabetic))
        || !text.contains(|it: char| it.is_alphanumeric() || "*/".contains(it));
    if is_nothing || !has_item_characters(text) {
        return false;
    }
    // An address, a hashtag and a sentence each have their mark once.
    let repeats_a_mark = ["@", "#", "。", "://"].into_iter().any(|mark| text.matches(mark).nth(1).is_some());
    // A slash is known to belong to a path or a name. Between figures it may part two numbers.
    let parts_figures =
        text.contains('/') && text.contains(char::is_numeric) && !text.contains(char::is_alphabetic);
    // A colon is known to follow a drive, a host or a scheme. Between two paths it makes a list of them.
    let parts_paths =
        !text.contains("://") && text.split(':').filter(|it| it.contains(['/', '\\'])).count() > 1;
    if repeats_a_mark || parts_figures || parts_paths || is_range(text) {
        return false;
    }
    // Quotes, brackets and tags are what is left of a list's syntax.
    if text.starts_with(['"', '\'', '(']) || text.contains("</") || may_hide_conjunction(text) {
        return false;
    }
    if !text.contains(char::is_whitespace) {
        return true;
    }
    let words = || text.split_whitespace();
    let is_flag = |word: &str| word.starts_with('-') && word.contains(char::is_alphabetic);
    // An address, a path, a hashtag or a number is whole without the word beside it.
    let is_whole = |word: &&str| {
        word.trim_end_matches('.').contains(['@', '/', '.', '#', '=', '"'])
            || word.ends_with(|last: char| last.is_ascii_digit())
    };
    level != Level::Destructive
        && !words().skip(1).zip(words().skip(2)).any(|(inner, _)| may_be_conjunction(inner))
        && !words().any(|word| JOINERS.contains(&word) || is_flag(word))
        && words().filter(is_whole).count() < 2
}

fn has_item_characters(text: &str) -> bool {
    let is_url = text.contains("://");
    let text =
        text.strip_prefix(['~', '$']).filter(|rest| !rest.starts_with(char::is_numeric)).unwrap_or(text);
    text.chars()
        .all(|it| it.is_alphanumeric() || ITEM_MARKS.contains(it) || (is_url && URL_MARKS.contains(it)))
}

/// Whether `text` is written as `1..3` is. In a path, two points stand beside a slash.
fn is_range(text: &str) -> bool {
    text.split_once("..").is_some_and(|(start, _)| start.ends_with(char::is_alphanumeric))
}

/// Whether "and" may stand in `text` without spaces around it, as it does in scripts that have no capitals.
fn may_hide_conjunction(text: &str) -> bool {
    let is_uncased = |it: char| it.is_alphabetic() && !it.is_lowercase() && !it.is_uppercase();
    let is_word = |side: &str| side.chars().nth(1).is_some();
    // Korean and Arabic join it to one of the two words, and Chinese and Japanese to both.
    (text.contains(' ') && text.contains(is_uncased))
        || text
            .split_once(['和', '与', '與', '及', '或', 'と', 'や'])
            .is_some_and(|(left, right)| is_word(left) && is_word(right))
}

/// Whether a word between two others may be "and" or "or" in some language. One with only its first letter
/// in capitals is part of a name.
fn may_be_conjunction(word: &str) -> bool {
    let is_name = word.starts_with(char::is_uppercase) && !word.chars().skip(1).any(char::is_uppercase);
    word.chars().count() <= CONJUNCTION_LETTERS
        && word.chars().all(|it| it.is_lowercase() || it.is_uppercase())
        && !is_name
        && !PHRASE_WORDS.split_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}

/// Whether the member is a command line with several words, where a list would have one item for each.
pub(super) fn is_command_line(name: &str, value: &Value) -> bool {
    const KEYS: [&str; 7] = ["args", "arguments", "argv", "cmd", "command", "entrypoint", "flags"];
    value.as_str().is_some_and(|text| KEYS.contains(&name) && text.contains(char::is_whitespace))
}

impl<'a> ValueWalk<'a> {
    /// Reads `value` as the only item of an array.
    pub(super) fn lone_item(
        &mut self,
        shape: &'a Shape,
        value: &'a Value,
        place: ValuePlace,
    ) -> ValueReading {
        let array = Value::Array(vec![value.clone()]);
        let place = ValuePlace { may_wrap: false, ..place };
        // The item is read where it stands, so that what is known about its parts is found again.
        let sent = Container { value: &array, content: Content::Items(std::slice::from_ref(value)) };
        let inner = self.container(shape, sent, place);
        // Where an item is no number, 0 may be how many there are.
        if inner.value.is_some() && *value == Value::from(0) {
            return ValueReading::default();
        }
        ValueReading::replacing(RepairCode::WrappedInArray, value, array).then(inner)
    }

    /// Reads an object as the only item of an array, if it has a key that an item declares.
    ///
    /// Any other object may as well hold the list, or say why there is none.
    pub(super) fn lone_object(
        &mut self,
        shape: &'a Shape,
        value: &'a Value,
        members: &Object,
        place: ValuePlace,
    ) -> ValueReading {
        let declared = &self.stage.declared_names(shape).keys;
        let is_declared = |key: &str| declared.contains_key(&fold(key));
        let holds_items = |(key, member): (&str, &Value)| {
            !is_declared(key)
                && member.as_array().unwrap_or_default().iter().any(|it| it.as_object().is_some())
        };
        if place.may_wrap && members.keys().any(is_declared) && !members.iter().any(holds_items) {
            return self.lone_item(shape, value, place);
        }
        ValueReading::default()
    }

    /// Reads a list as the value of the only key that an object declares.
    pub(super) fn bare_list(
        &mut self,
        shape: &'a Shape,
        value: &'a Value,
        items: &[Value],
        place: ValuePlace,
    ) -> Option<ValueReading> {
        let object = self.only_object(shape)?;
        let [(name, key)] = object.keys.entries() else { return None };
        let inner = self.declared_shape(object, 0);
        let names = self.stage.declared_names(inner);
        // The list may also be one of whole calls, and `[]` is how some languages write `{}`.
        let is_of_call = |it: &str| {
            let it = fold(it);
            it == fold(name) || (is_envelope(&it) && !names.keys.contains_key(&it))
        };
        let holds_calls = items.iter().filter_map(Value::as_object).any(|it| it.keys().any(is_of_call));
        if !names.wanted.overlaps(Types::ARRAY) || holds_calls || (items.is_empty() && !key.required) {
            return None;
        }
        let mut reading = ValueReading::replacing(RepairCode::WrappedInObject, value, Value::Null);
        let list = self.repair(inner, value, place.inside());
        let list = reading.absorb(name.as_str(), list).unwrap_or_else(|| value.clone());
        reading.value = Some(crate::object! { name.as_str() => list });
        Some(self.judged(shape, value, reading)).filter(|reading| !reading.refused)
    }

    /// The shape for an object, if no union or condition leaves a choice.
    fn only_object(&self, mut shape: &'a Shape) -> Option<&'a Shape> {
        while let Some(union) = self.stage.open_union(shape) {
            let mut objects =
                union.iter().filter(|&&it| self.stage.graph().kinds(it).overlaps(Types::OBJECT));
            let (Some(&only), None) = (objects.next(), objects.next()) else { return None };
            shape = self.stage.with_branches(shape, &[only]);
        }
        (!shape.has_conditions && !shape.has_key_rules).then_some(shape)
    }
}
