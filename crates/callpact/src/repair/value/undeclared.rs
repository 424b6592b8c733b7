//! Undeclared keys: dropping those that are known to say nothing at the call's level, and refusing the rest.
//!
//! A key is first compared with the absent declared keys, since a typo of one is always refused. Then
//! the first of these that it is decides: a copy of a kept value, the model talking, a note, a blank
//! value, or anything else. `intent.rs` says whether it shows an intent.

use super::ValueReading;
use super::intent::{Advice, Vacancies};
use super::object::{Member, MemberRole, Members};
use super::reading::{Stray, StrayKind, at};
use super::walk::{ValuePlace, ValueWalk};
use crate::check::{Code, Error, Quotes, Remedy, list, quoted};
use crate::json::{Path, Value};
use crate::repair::{Level, RepairCode, Unknown};
use crate::schema::spelling::Spelling;
use crate::schema::view::{Policy, Shape};

/// The folded names under which a model explains itself.
const TALK: &[&str] = &[
    "chainofthought",
    "confidence",
    "confidencelevel",
    "confidencescore",
    "explanation",
    "innermonologue",
    "innerthoughts",
    "justification",
    "rationale",
    "reason",
    "reasoning",
    "reasoningsteps",
    "reasons",
    "scratchpad",
    "thinking",
    "thought",
    "thoughtprocess",
    "thoughts",
    "why",
];

/// The folded names of keys that agent harnesses add to every tool, and that models trained on them repeat.
const HARNESS_KEYS: &[&str] = &[
    "$comment",
    "$schema",
    "_i",
    "_intent",
    "_meta",
    "randomstring",
    "requestheartbeat",
    "securityrisk",
    "taskprogress",
    "thoughtsignature",
    "toolaction",
    "toolcallid",
    "toolsummary",
    "tooluseid",
    "waitforprevious",
    "waitforprevioustools",
];

/// The folded names under which a model adds a remark that may be meant to be kept.
const NOTES: &[&str] = &[
    "analysis",
    "comment",
    "comments",
    "description",
    "dummy",
    "note",
    "notes",
    "placeholder",
    "reflection",
    "remark",
    "remarks",
    "summary",
];

pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}

fn is_talk(name: &Spelling, value: &Value) -> bool {
    // `"explanation": true` asks the tool for one.
    HARNESS_KEYS.contains(&name.folded.as_str())
        || (TALK.contains(&name.folded.trim_matches('_')) && value.as_bool().is_none())
}

fn is_note(name: &Spelling, value: &Value) -> bool {
    let name = name.folded.trim_matches('_');
    let items = value.as_array().unwrap_or(std::slice::from_ref(value));
    // `"comments": true` is an option, and a list of objects is a payload.
    let is_text = is_blank(value) || items.iter().all(|item| item.as_str().is_some());
    NOTES.contains(&name) && (is_text || matches!(name, "placeholder" | "dummy"))
}

impl<'a> ValueWalk<'a> {
    /// Judges the undeclared members. `is_emptied` says that no others are left.
    pub(super) fn strays(
        &mut self,
        shape: &'a Shape,
        members: &mut Members<'a>,
        is_emptied: bool,
        place: ValuePlace,
        reading: &mut ValueReading,
    ) {
        if is_echo(shape, members) {
            let expected = "the values that the schema describes";
            let error = Error::new(Code::SchemaEcho, Path::root(), expected, "the schema itself");
            return reading.fault(error.quoting(Quotes::Nothing));
        }
        let unknown = self.stage.options.unknown;
        let rejects = shape.policy == Policy::Reject || unknown == Unknown::Reject;
        let is_emptied = is_emptied && (shape.declares_keys || shape.has_key_rules);
        let mut vacancies = Vacancies::new();
        let mut faults = 0;
        for position in 0..members.all.len() {
            let Member { name, value, role: role @ (MemberRole::Stray | MemberRole::Copy), .. } =
                members.all[position]
            else {
                continue;
            };
            if faults >= self.stage.limits.errors.max(1) {
                members.remove(position);
                continue;
            }
            let verdict = if role == MemberRole::Copy || unknown == Unknown::Drop {
                Ok(StrayKind::Empty)
            } else {
                self.judge_stray(shape, members, position, place, &mut vacancies)
            };
            let verdict = match verdict {
                Ok(kind) if is_emptied && !self.may_leave_nothing(kind, place) => {
                    Err(self.with_keys(shape, "replaced", Remedy::Replace))
                }
                Ok(_) if rejects => Err(self.with_keys(shape, "removed", Remedy::Remove)),
                verdict => verdict,
            };
            match verdict {
                Ok(kind) => {
                    reading.strays.push(Stray { item: None, key: name.into(), kind });
                    reading.ignored += usize::from(kind != StrayKind::Empty);
                    if unknown != Unknown::Forward || shape.policy != Policy::Unstated {
                        reading.note(RepairCode::DroppedKey, at(name), value.clone());
                        members.remove(position);
                    }
                }
                Err(advice) => {
                    reading.fault(advice.into_error(at(name)));
                    reading.lost += 1;
                    members.remove(position);
                    faults += 1;
                }
            }
        }
    }

    /// What kind of harmless key the member at `position` is, or what the model must do about it.
    fn judge_stray(
        &mut self,
        shape: &'a Shape,
        members: &Members<'a>,
        position: usize,
        place: ValuePlace,
        vacancies: &mut Vacancies<'a>,
    ) -> Result<StrayKind, Advice> {
        let Member { name: written, value, .. } = members.all[position];
        let name = Spelling::of(written);
        self.check_typo(shape, members, &name)?;
        self.check_member_in_name(shape, written)?;
        if self.is_copy(shape, members, &name, value) {
            return Ok(StrayKind::Empty);
        }
        let (is_talk, is_note) = (is_talk(&name, value), is_note(&name, value));
        let (kind, highest_level) = if is_blank(value) {
            self.check_prose_in_name(shape, members, position)?;
            self.check_empty_envelope(shape, members, &name)?;
            if self.level == Level::Destructive && !is_talk {
                self.check_name(shape, members, &name, vacancies)?;
            }
            let kind = if value.is_null() || is_talk { StrayKind::Empty } else { StrayKind::Blank };
            (kind, if is_talk || is_note { Level::Destructive } else { Level::Action })
        } else {
            // A `reason` that the schema asks for under a longer name is an argument, and not talk.
            self.check_name(shape, members, &name, vacancies)?;
            if !is_talk && !place.is_pooled {
                self.check_free_key(shape, members, &name, value)?;
            }
            self.check_tool_label(&name, value, place)?;
            self.check_content(shape, written, &name, value, place)?;
            let kind = if is_talk { StrayKind::Talk } else { StrayKind::Content };
            // Some models cannot call a tool without an argument. A getter that takes none has nothing to lose.
            let is_needless = || self.takes_no_arguments() && self.stage.options.is_for_getter();
            (kind, if is_talk || is_note || is_needless() { Level::Action } else { Level::Data })
        };
        if self.level > highest_level {
            let what = "removed, and only if the call is still meant without it";
            return Err(self.with_keys(shape, what, Remedy::Remove));
        }
        Ok(kind)
    }

    /// Whether dropping a key of this kind may leave its object empty.
    ///
    /// A call without arguments is an ordinary call, while an empty filter or an empty answer is not.
    fn may_leave_nothing(&self, kind: StrayKind, place: ValuePlace) -> bool {
        let is_plain_call = self.stage.options.is_tool_call() && self.level != Level::Destructive;
        self.stage.options.unknown == Unknown::Drop
            || (matches!(kind, StrayKind::Empty | StrayKind::Talk) && place.is_root() && is_plain_call)
    }

    /// Whether the value is one that a declared member of a related name, or the member's object, has too.
    fn is_copy(&self, shape: &'a Shape, members: &Members, name: &Spelling, value: &Value) -> bool {
        let tool =
            std::cell::LazyCell::new(|| Spelling::of(self.stage.options.tool.as_deref().unwrap_or("")));
        let spellings = &self.stage.spellings(shape).of_key;
        members.by_key.iter().enumerate().any(|(key, position)| {
            let Some(position) = *position else { return false };
            let (declared, kept) = (&spellings[key][0], || members.value_of(key));
            let is_same = || {
                kept()
                    .into_iter()
                    .chain([members.sent_at(position)])
                    .any(|it| unlisted(it) == unlisted(value))
            };
            // Two flags, or two blanks, are equal by chance.
            let is_telling = value.as_bool().is_none() && !is_blank(value);
            let inner = self.stage.declared_names(self.declared_shape(shape, key)).keys.get(&name.folded);
            (is_telling && name.means_no_more_than(declared, &tool) && is_same())
                || inner.is_some_and(|inner| kept().and_then(|kept| kept.get(inner)) == Some(value))
        })
    }

    /// The advice that the key must be `what`, followed by the keys that the object declares.
    pub(super) fn with_keys(&self, shape: &'a Shape, what: &str, remedy: Remedy) -> Advice {
        if !shape.declares_keys {
            return Advice::new(what, remedy);
        }
        let mut names: Vec<_> = self.stage.objects(shape).flat_map(|rules| rules.properties.keys()).collect();
        names.sort_by_key(|name| shape.keys.position(name));
        names.dedup();
        Advice::new(format!("{what}; a key here is {}", list(names.into_iter().map(quoted))), remedy)
    }
}

/// The only item of a list, or else the value itself.
pub(super) fn unlisted(value: &Value) -> &Value {
    if let Some([only]) = value.as_array() { only } else { value }
}

/// Whether the object has an undeclared `properties` that lists declared keys, beside `"type": "object"`.
fn is_echo(shape: &Shape, members: &Members) -> bool {
    let named = |name| members.all.iter().find(|member| member.name == name);
    let listed =
        named("properties").filter(|it| it.role == MemberRole::Stray).and_then(|it| it.value.as_object());
    listed.is_some_and(|listed| listed.keys().any(|key| shape.keys.contains_key(key)))
        && named("type").is_some_and(|member| member.value.as_str() == Some("object"))
}
