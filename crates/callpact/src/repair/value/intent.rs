//! The signs that an undeclared key was meant to have an effect. Each check gives advice if it sees its sign.

use hashbrown::HashMap;

use super::ValueReading;
use super::object::Members;
use super::reading::{Stray, StrayKind, at};
use super::undeclared::{is_blank, unlisted};
use super::walk::{ValuePlace, ValueWalk};
use super::wrapper::is_envelope;
use crate::check::{Code, Error, Quotes, Remedy, list, quoted};
use crate::json::{Path, Segment, Text, Value};
use crate::schema::spelling::{Spelling, fold};
use crate::schema::view::Shape;
use crate::schema::{Types, Union};

/// Whether the key that a member's object or items declare is missing there, by the member's key.
pub(super) type Vacancies<'a> = HashMap<(usize, &'a str), bool>;

/// The keys under which the envelope of a call gives the tool's name or the call's id.
const ENVELOPE_LABELS: [&str; 5] = ["name", "action", "tool", "tool_name", "id"];

/// The characters other than letters and digits that are known to occur in the plain name of a key.
const NAME_MARKS: &str = " _-.$@/[]";

/// The most words that a name has, as `Date of birth` does.
const MOST_NAME_WORDS: usize = 3;

/// The most ideographs and kana that a name has. Their words are not set apart by spaces.
const MOST_NAME_IDEOGRAPHS: usize = 8;

/// The marks that divide or end a sentence.
const SENTENCE_MARKS: [char; 11] = [',', ';', '!', '?', '\n', '，', '、', '；', '。', '！', '？'];

/// Whether a key is a run of prose rather than a name. `before` gives the string that stands ahead of it.
fn is_prose<'v>(written: &str, before: impl Fn() -> Option<&'v str>) -> bool {
    let words = written.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count();
    let ideographs = written.chars().filter(|it| ('\u{3040}'..='\u{9fff}').contains(it)).count();
    let is_punctuated = written.contains(SENTENCE_MARKS) || written.ends_with('.');
    // `Best regards` is as short as a name, but it goes on from a string that stops in mid-sentence.
    let goes_on = || before().is_some_and(|text| text.ends_with([',', ':', ' ']));
    words > MOST_NAME_WORDS
        || ideographs > MOST_NAME_IDEOGRAPHS
        || (words > 0 && is_punctuated)
        || (words > 1 && goes_on())
}

/// What the model must do about an undeclared key, in words and as data. It quotes only the schema.
pub(super) struct Advice {
    expected: String,
    remedy: Remedy,
}

impl Advice {
    pub(super) fn new(expected: impl Into<String>, remedy: Remedy) -> Self {
        Self { expected: expected.into(), remedy }
    }

    pub(super) fn into_error(self, path: Path) -> Error {
        let error = Error::new(Code::Undeclared, path, self.expected, "undeclared");
        error.quoting(Quotes::Nothing).with_remedy(self.remedy)
    }

    fn rename(names: Vec<Text>) -> Self {
        let expected = format!("renamed to {}, if that is meant", list(names.iter().map(|it| quoted(it))));
        Self::new(expected, Remedy::RenameTo(names))
    }
}

impl<'a> ValueWalk<'a> {
    /// Advises a rename to the declared keys for which `is_meant` holds, given a position and a spelling.
    fn check_meant(
        &self,
        shape: &'a Shape,
        is_meant: impl Fn(usize, &Spelling) -> bool,
    ) -> Result<(), Advice> {
        let meant: Vec<Text> = (shape.keys.keys().zip(&self.stage.spellings(shape).of_key).enumerate())
            .filter(|(key, (_, spellings))| spellings.iter().any(|it| is_meant(*key, it)))
            .map(|(_, (name, _))| name.into())
            .collect();
        if meant.is_empty() { Ok(()) } else { Err(Advice::rename(meant)) }
    }

    /// The name is a typo of an absent key.
    pub(super) fn check_typo(
        &self,
        shape: &'a Shape,
        members: &Members,
        name: &Spelling,
    ) -> Result<(), Advice> {
        self.check_meant(shape, |key, declared| members.by_key[key].is_none() && name.is_typo_of(declared))
    }

    /// The name is no plain one, and holds a declared key with more after it, as `limit=5` does.
    /// The value is then in the name, so it does not help that the member is blank.
    pub(super) fn check_member_in_name(&self, shape: &'a Shape, written: &str) -> Result<(), Advice> {
        let is_plain = written.chars().all(|it| it.is_alphanumeric() || NAME_MARKS.contains(it))
            && !written.split(' ').skip(1).any(|word| word.starts_with(char::is_numeric));
        if is_plain {
            return Ok(());
        }
        let declared = &self.stage.declared_names(shape).keys;
        let is_declared =
            |word: &str| self.stage.vocabulary.has_exactly(word) || declared.contains_key(&fold(word));
        let words = written.split(|it: char| !(it.is_alphanumeric() || "_-".contains(it)));
        if words.filter(|word| !word.is_empty()).rev().skip(1).any(is_declared) {
            return Err(self.with_keys(
                shape,
                "written as a key and its value, each on its own",
                Remedy::Unwrap,
            ));
        }
        Ok(())
    }

    /// The name of the blank member at `position` is prose: the rest of a string that a bare quote cut.
    pub(super) fn check_prose_in_name(
        &self,
        shape: &'a Shape,
        members: &Members,
        position: usize,
    ) -> Result<(), Advice> {
        let before = || members.sent_at(position.checked_sub(1)?).as_str();
        if is_prose(members.all[position].name, before) {
            let what = "moved into the string that it belongs to, with its quotes escaped, or else removed";
            return Err(self.with_keys(shape, what, Remedy::Unwrap));
        }
        Ok(())
    }

    /// The name is near that of a vacant key, or is declared one level down and missing there.
    pub(super) fn check_name(
        &self,
        shape: &'a Shape,
        members: &Members,
        name: &Spelling,
        known: &mut Vacancies<'a>,
    ) -> Result<(), Advice> {
        self.check_meant(shape, |key, declared| members.is_vacant(key) && name.resembles(declared))?;
        for (key, outer) in shape.keys.keys().enumerate() {
            let declared = &self.stage.declared_names(self.declared_shape(shape, key)).keys;
            // The name may start with the member's, as `filter_status` does.
            let prefix = self.stage.spellings(shape).of_key[key][0].folded.as_str();
            let inner =
                declared.get(&name.folded).or_else(|| declared.get(name.folded.strip_prefix(prefix)?));
            let Some(inner) = inner.map(Text::as_str) else { continue };
            let lacks = |object: &Value| object.get(inner).is_none_or(is_blank);
            let is_missing = *known.entry((key, inner)).or_insert_with(|| match members.value_of(key) {
                Some(Value::Array(items)) if !items.is_empty() => items.iter().any(lacks),
                given => given.is_none_or(lacks),
            });
            if is_missing {
                let expected = format!("moved into {}, as {}", quoted(outer), quoted(inner));
                return Err(Advice::new(expected, Remedy::MoveTo(at(outer).join(inner))));
            }
        }
        Ok(())
    }

    /// The name is a form of a key that has another value, or a vacant key would take the value as it is.
    pub(super) fn check_free_key(
        &self,
        shape: &'a Shape,
        members: &Members,
        name: &Spelling,
        value: &Value,
    ) -> Result<(), Advice> {
        let mut takers = Vec::new();
        for (key, declared) in shape.keys.keys().enumerate() {
            if self.stage.spellings(shape).of_key[key].iter().any(|it| name.is_form_of(it))
                && members.value_of(key).is_some_and(|kept| unlisted(kept) != unlisted(value))
            {
                let expected =
                    format!("removed, with the one value that is meant under {}", quoted(declared));
                return Err(Advice::new(expected, Remedy::RenameTo(vec![declared.into()])));
            }
            // A key that only a test names, such as one that `not` forbids, is no place for a value.
            let is_offered =
                || self.stage.objects(shape).any(|rules| rules.properties.contains_key(declared));
            if members.is_vacant(key)
                && self.stage.allows(self.declared_shape(shape, key), value)
                && is_offered()
            {
                takers.push(quoted(declared));
            }
        }
        if takers.is_empty() || is_envelope(&name.folded) {
            return Ok(());
        }
        // Only its value links the key to a declared one, so it may as well be a key that the schema lacks.
        Err(Advice::new(
            format!("renamed to {} if that is meant, or else removed", list(takers)),
            Remedy::Remove,
        ))
    }

    /// The key is the envelope of a call, or it holds a declared key at any depth or in leaked markup.
    pub(super) fn check_content(
        &mut self,
        shape: &'a Shape,
        written: &str,
        name: &Spelling,
        value: &'a Value,
        place: ValuePlace,
    ) -> Result<(), Advice> {
        let vocabulary = self.stage.vocabulary;
        let marked_up = value.as_str().filter(|text| text.contains('<') && text.contains('>'));
        let mut words =
            marked_up.unwrap_or_default().split(|it: char| !(it.is_alphanumeric() || "_-".contains(it)));
        if written.contains(['<', '>']) || words.any(|word| !word.is_empty() && vocabulary.has_exactly(word))
        {
            return Err(self.with_keys(
                shape,
                "written as plain JSON members, without markup",
                Remedy::Unwrap,
            ));
        }
        if is_envelope(&name.folded) || self.content(value, place).is_some_and(|it| vocabulary.is_used_in(it))
        {
            return Err(self.unwrap_advice(shape));
        }
        Ok(())
    }

    /// The key labels the arguments as those of another tool.
    pub(super) fn check_tool_label(
        &self,
        name: &Spelling,
        value: &Value,
        place: ValuePlace,
    ) -> Result<(), Advice> {
        let options = self.stage.options;
        let (Some(tool), Some(label)) = (options.tool.as_deref(), value.as_str()) else { return Ok(()) };
        let names_tool = match name.folded.trim_matches('_') {
            "tool" | "toolname" | "functionname" | "recipientname" => true,
            // These may also hold the name of a person or a file, or the verb of this tool's own name.
            "name" | "action" => {
                let is_identifier = !label.trim_start_matches("functions.").contains([' ', '.', '/'])
                    && label.starts_with(|it: char| it.is_ascii_lowercase());
                is_identifier && !tool.split(['_', '-', '.']).any(|word| word == label)
            }
            _ => false,
        };
        if names_tool && place.is_root() && !options.is_own_name(label) {
            return Err(Advice::new("removed, or else call the tool that it names", Remedy::Remove));
        }
        Ok(())
    }

    /// The key holds the empty arguments of an envelope, whose label would pass for an argument.
    pub(super) fn check_empty_envelope(
        &self,
        shape: &'a Shape,
        members: &Members,
        name: &Spelling,
    ) -> Result<(), Advice> {
        let is_label = |label| shape.keys.position(label).is_some_and(|key| members.by_key[key].is_some());
        if is_envelope(&name.folded) && ENVELOPE_LABELS.into_iter().any(is_label) {
            return Err(self.unwrap_advice(shape));
        }
        Ok(())
    }

    fn unwrap_advice(&self, shape: &'a Shape) -> Advice {
        self.with_keys(
            shape,
            "removed, with what is meant of its content under the declared keys",
            Remedy::Unwrap,
        )
    }

    /// Refuses the keys that the member `name` dropped, if they are declared and vacant here.
    pub(super) fn check_strays_below(
        &self,
        shape: &'a Shape,
        members: &Members,
        name: &str,
        strays: &[Stray],
        reading: &mut ValueReading,
    ) {
        let spellings = self.stage.spellings(shape);
        let misplaced = strays
            .iter()
            .filter(|stray| matches!(stray.kind, StrayKind::Talk | StrayKind::Content))
            .filter_map(|stray| {
                Some((stray, *spellings.meanings(&stray.key).iter().find(|&&key| members.is_vacant(key))?))
            });
        for (stray, key) in misplaced.take(self.stage.limits.errors.max(1)) {
            let declared = &shape.keys.entries()[key].0;
            let steps = [Some(name.into()), stray.item.map(Segment::Index), Some(stray.key.as_str().into())];
            let expected = format!("moved up one level, as {}", quoted(declared));
            let advice = Advice::new(expected, Remedy::MoveUp(declared.clone()));
            reading.fault(advice.into_error(steps.into_iter().flatten().collect()));
        }
    }

    /// Refuses the keys that a branch of `union` dropped from `sent`, if they point to another branch.
    pub(super) fn check_other_branches(&self, union: &'a Union, sent: &Value, reading: &mut ValueReading) {
        let is_suspect = |stray: &&Stray| stray.item.is_none() && stray.kind == StrayKind::Content;
        let suspects: Vec<_> = reading.strays.iter().filter(is_suspect).map(|it| it.key.clone()).collect();
        if suspects.is_empty() || Types::of(sent) != Types::OBJECT {
            return;
        }
        let all = self.stage.widen(self.stage.shape_of(union));
        let spellings = all.keys.keys().zip(&self.stage.spellings(all).of_key);
        let unsent: Vec<_> =
            spellings.filter(|(key, _)| sent.get(key).is_none()).flat_map(|(_, it)| it).collect();
        let missing_tag = union.tag(self.stage.graph()).filter(|tag| tag.select_in(sent).is_none());
        let literals = missing_tag.iter().flat_map(|tag| &tag.literals);
        let tag_names: Vec<_> = literals.filter_map(Value::as_str).map(fold).collect();
        let advice_for = |key: &str| {
            let name = Spelling::of(key);
            if all.keys.contains_key(key)
                || unsent.iter().any(|declared| name.is_typo_of(declared) || name.is_form_of(declared))
            {
                let expected = "removed, or sent with the alternative that declares it";
                return Some(Advice::new(expected, Remedy::Replace));
            }
            let tag = missing_tag?.path.last()?;
            tag_names.contains(&fold(sent.get(key)?.as_str()?)).then(|| Advice::rename(vec![tag.clone()]))
        };
        let refused = suspects.iter().filter_map(|key| Some(advice_for(key)?.into_error(at(key))));
        for error in refused.take(self.stage.limits.errors.max(1)) {
            reading.fault(error);
        }
    }
}
