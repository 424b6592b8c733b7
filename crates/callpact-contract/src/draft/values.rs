//! A value that keeps its place and changes its form: wraps, unwraps, conversions and maps.

use std::collections::{HashMap, HashSet};

use callpact::Value;
use callpact::json::Text;
use callpact::schema::spelling::{fold, words};
use callpact::schema::{NodeId, Types};
use callpact_analysis::diff::Verdict;

use super::compare::Comparison;
use super::names::{self, Description};
use super::proposal::Proposal;
use super::trial;
use crate::contract::{Part, Pointer, excerpt};

/// The most values that the words of a hole list.
const MOST_NAMED: usize = 8;
/// In a value shorter than this, a letter's case may be its meaning, as in `mb` and `Mb`.
const SHORTEST_WORD: usize = 3;

/// A place whose old values do not fit.
struct Misfit<'a> {
    at: &'a Pointer,
    old: NodeId,
    new: NodeId,
    old_types: Types,
    new_types: Types,
    old_description: Description,
    new_description: Description,
}

impl Misfit<'_> {
    /// A new form together with a new description, as from seconds to a date, may be a new meaning.
    fn keeps_meaning(&self) -> bool {
        self.old_description.allows(&self.new_description)
    }
}

/// A step that may be meant.
struct Possibility {
    step: Proposal,
    /// Whether it is, provided that there is no other.
    is_certain: bool,
}

impl Comparison {
    /// The step, or the hole, for a place whose values have another form. It is `None` if they have the same.
    pub(super) fn change_of_form(&mut self, at: &Pointer, old: NodeId, new: NodeId) -> Option<Proposal> {
        let misfit = Misfit {
            at,
            old,
            new,
            old_types: self.old.types(old),
            new_types: self.new.types(new),
            old_description: Description::of(self.old.description(old)),
            new_description: Description::of(self.new.description(new)),
        };
        let is_other_type = !(misfit.old_types & misfit.new_types).overlaps(!Types::NULL);
        if is_other_type && (misfit.old_types | misfit.new_types).overlaps(Types::CONTAINER) {
            return self.rewrapping(&misfit);
        }
        let conversion = self.conversion(&misfit);
        if let Some(Possibility { step, is_certain: true }) = conversion {
            return Some(step);
        }
        let is_named = self.old.is_enum(old) || (is_other_type && self.new.is_enum(new));
        if is_named && let Some(values) = self.old.listed(old) {
            return Some(self.map(&misfit, &values));
        }
        let decide = if misfit.keeps_meaning() {
            "not every value is proved to convert and be kept whole: convert it, with a `scale` if its unit changed"
        } else {
            "the type and the description have both changed: convert it only if it still means the same"
        };
        Some(Proposal::hole(at, decide, [conversion?.step.reviewed()]))
    }

    /// Whether the two have a type in common, and as objects also a key.
    pub(super) fn resembles(&mut self, old: NodeId, new: NodeId) -> bool {
        let shared = self.old.types(old) & self.new.types(new) & !Types::NULL;
        if shared != Types::OBJECT {
            return shared != Types::NONE;
        }
        let (old, new) = (self.old.members_of(old).declared, self.new.members_of(new).declared);
        let known: HashSet<_> = new.keys().map(fold).collect();
        (old.is_empty() && new.is_empty()) || old.keys().any(|key| known.contains(&fold(key)))
    }

    /// Whether the old values fit, or are containers whose insides a later round can compare.
    pub(super) fn carries_over(&mut self, old: NodeId, new: NodeId) -> bool {
        let types = self.old.types(old);
        let is_container =
            [Types::OBJECT, Types::ARRAY].contains(&types) && self.new.types(new).contains(types);
        self.fit(old, new).is_yes() || (is_container && self.resembles(old, new))
    }

    fn is_exact(&self, misfit: &Misfit, step: impl Fn(&Pointer) -> Proposal) -> bool {
        trial::is_exact(
            &step(&Pointer::default()),
            &self.old.schema(misfit.old),
            &self.new.schema(misfit.new),
        )
    }

    fn conversion(&mut self, misfit: &Misfit) -> Option<Possibility> {
        let (from, to) = (misfit.old_types & !Types::NULL, misfit.new_types);
        let name = match from {
            Types::NONE => return None,
            Types::STRING if to.overlaps(Types::STRING) => return None,
            Types::STRING if to.overlaps(Types::FRACTION) => "number",
            Types::STRING | Types::NUMBER if to & Types::NUMBER == Types::INTEGER => "integer",
            _ if Types::NUMBER.contains(from) && to & (Types::NUMBER | Types::STRING) == Types::STRING => {
                "string"
            }
            _ => return None,
        };
        let step = |at: &Pointer| Proposal::step("convert", at, [("to", name.into())]);
        Some(Possibility {
            step: step(misfit.at),
            is_certain: misfit.keeps_meaning() && self.is_exact(misfit, step),
        })
    }

    fn rewrapping(&mut self, misfit: &Misfit) -> Option<Proposal> {
        let mut possible = Vec::new();
        possible.extend(self.list_wrap(misfit));
        possible.extend(self.object_wraps(misfit));
        possible.extend(self.list_unwrap(misfit));
        possible.extend(self.object_unwrap(misfit));
        match &possible[..] {
            [] => None,
            [Possibility { step, is_certain: true }] => Some(step.clone()),
            _ => {
                let decide =
                    "the value has another form: take a candidate only if all its values then mean the same";
                Some(Proposal::hole(misfit.at, decide, possible.into_iter().map(|it| it.step)))
            }
        }
    }

    fn list_wrap(&mut self, misfit: &Misfit) -> Option<Possibility> {
        let item = self.new.item(misfit.new);
        if !self.resembles(misfit.old, item) {
            return None;
        }
        if (misfit.old_types & misfit.new_types).overlaps(Types::NULL) {
            let expression = ("expr", "value == null ? null : [value]".into());
            return Some(Possibility {
                step: Proposal::step("compute", misfit.at, [expression]),
                is_certain: false,
            });
        }
        // From a list to a list of lists, either the items or the whole may be wrapped.
        let is_certain = misfit.at.last() != Some(&Part::Every)
            && misfit.keeps_meaning()
            && self.holds_one_value(misfit)
            && self.carries_over(misfit.old, item);
        Some(Possibility { step: Proposal::step("wrap", misfit.at, []), is_certain })
    }

    /// Whether an old value is known to be one item. Free text may be several, as in `"a, b"`, unless its key was
    /// singular and has become plural with the list.
    fn holds_one_value(&mut self, misfit: &Misfit) -> bool {
        let became_plural = |(from, to): &(Pointer, Pointer)| match (from.last(), to.last()) {
            (Some(Part::Key(one)), Some(Part::Key(many))) => {
                to == misfit.at && names::is_plural_of(many, one)
            }
            _ => false,
        };
        !misfit.old_types.overlaps(Types::STRING)
            || self.old.is_enum(misfit.old)
            || (self.moves.iter().any(became_plural) && !misfit.old_description.is_of_several_values())
    }

    fn object_wraps(&mut self, misfit: &Misfit) -> Vec<Possibility> {
        let mut possible = Vec::new();
        let declared = self.new.members_of(misfit.new).declared;
        let is_only_key = declared.len() == 1;
        for (key, member) in declared {
            if self.resembles(misfit.old, member.node) {
                let inner = Description::of(self.new.description(member.node));
                let is_certain = !(misfit.old_types & misfit.new_types).overlaps(Types::NULL)
                    && stands_for_whole(misfit, &key, is_only_key, &misfit.old_description, &inner)
                    && self.carries_over(misfit.old, member.node);
                let step = Proposal::step("wrap", misfit.at, [("key", key.as_str().into())]);
                possible.push(Possibility { step, is_certain });
            }
        }
        possible
    }

    fn list_unwrap(&mut self, misfit: &Misfit) -> Option<Possibility> {
        let item = self.old.item(misfit.old);
        let step = |at: &Pointer| Proposal::step("unwrap", at, []);
        self.resembles(item, misfit.new).then(|| self.unwrapping(misfit, step, misfit.keeps_meaning()))
    }

    fn object_unwrap(&mut self, misfit: &Misfit) -> Option<Possibility> {
        let declared = self.old.members_of(misfit.old).declared;
        let [(key, member)] = declared.entries() else { return None };
        let inner = Description::of(self.old.description(member.node));
        let is_meant = stands_for_whole(misfit, key, true, &misfit.new_description, &inner);
        let step = |at: &Pointer| Proposal::step("unwrap", at, [("key", key.as_str().into())]);
        self.resembles(member.node, misfit.new).then(|| self.unwrapping(misfit, step, is_meant))
    }

    fn unwrapping(
        &self,
        misfit: &Misfit,
        step: impl Fn(&Pointer) -> Proposal,
        is_meant: bool,
    ) -> Possibility {
        if self.is_exact(misfit, &step) {
            Possibility { step: step(misfit.at), is_certain: is_meant }
        } else {
            Possibility { step: step(misfit.at).reviewed(), is_certain: false }
        }
    }

    /// The map for the old `values`, or else a hole with its skeleton.
    ///
    /// A value pairs with itself, or with the one new value that differs from it only in spelling. Their
    /// order says nothing, and nor does being the last one left on each side.
    fn map(&mut self, misfit: &Misfit, values: &[Value]) -> Proposal {
        let goal = self.new.schema(misfit.new);
        let old_values: HashSet<_> = values.iter().collect();
        let mut unused = self.new.listed(misfit.new).unwrap_or_default();
        unused.retain(|value| !old_values.contains(value));
        let (old_spellings, new_spellings) = (by_spelling(values), by_spelling(&unused));
        let are_all_new = values.iter().all(|value| value.is_null() || !goal.allows(value));

        let (mut pairs, mut unpaired, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        for value in values {
            let spelling = spelling_of(value);
            let is_telling = are_all_new || spelling.len() >= SHORTEST_WORD;
            let partner = match new_spellings.get(&spelling).map(Vec::as_slice) {
                _ if goal.allows(value) => Some(value),
                Some([only]) if is_telling && old_spellings[&spelling].len() == 1 => Some(*only),
                _ => None,
            };
            match partner {
                Some(partner) => _ = taken.insert(partner),
                None => unpaired.push(value),
            }
            // A pair that lacks its second half is a mistake in a contract, so a skeleton cannot run as it is.
            pairs.push([value].into_iter().chain(partner).cloned().collect::<Value>());
        }
        let step = Proposal::step("map", misfit.at, [("pairs", pairs.into())]);
        if unpaired.is_empty() {
            return step;
        }
        let unused: Vec<_> = unused.iter().filter(|value| !taken.contains(value)).collect();
        let offer = if unused.is_empty() { String::new() } else { format!(" (new: {})", named(&unused)) };
        let decide = format!(
            "complete the pairs for {}{offer}, or remove them and give the map `otherwise: review`",
            named(&unpaired)
        );
        Proposal::hole(misfit.at, &decide, [step])
    }

    /// The hole for a place that takes fewer values than it did.
    pub(super) fn narrowing(&mut self, at: &Pointer, old: NodeId, new: NodeId, fit: Verdict) -> Proposal {
        let (old_values, new_values) = (self.old.schema(old), self.new.schema(new));
        let is_null_refused = old_values.allows(&Value::Null) && !new_values.allows(&Value::Null);
        let fault = match fit {
            _ if self.old.types(old) == Types::JSON => {
                "old values may hold anything here, if only as an undeclared key".to_owned()
            }
            _ if is_null_refused => "null no longer fits".to_owned(),
            Verdict::No { witness } => format!("a value such as {} no longer fits", named(&[&witness])),
            Verdict::Unknown { .. } | Verdict::Yes => "it is not proved that every value fits".to_owned(),
        };
        let decide =
            format!("{fault}: write a step for such values, or give the version `otherwise: review`");
        let listed = self.new.listed(new).filter(|_| self.new.is_enum(new)).unwrap_or_default();
        let kept = listed.into_iter().filter(|value| old_values.allows(value));
        let pairs: Vec<_> = kept.map(|value| Value::from(vec![value.clone(), value])).collect();
        let map =
            (!pairs.is_empty()).then(|| Proposal::step("map", at, [("pairs", pairs.into())]).reviewed());
        Proposal::hole(at, &decide, map)
    }
}

/// Whether the `key` of an object holds what the other version has in place of that object.
///
/// `price` to `{amount}` says nothing new, while `price` to `{cents}` or `body` to `{url}` may.
fn stands_for_whole(
    misfit: &Misfit,
    key: &str,
    is_only_key: bool,
    bare: &Description,
    inner: &Description,
) -> bool {
    let place =
        misfit.at.iter().rev().find_map(|part| if let Part::Key(key) = part { Some(key) } else { None });
    let says_nothing_new = match place {
        Some(place) => names::is_main_part(key) || names::are_same_words(&words(place), &words(key)),
        None => names::is_main_part(key) || (is_only_key && !misfit.old_types.overlaps(Types::NUMBER)),
    };
    says_nothing_new && (bare.confirms(inner) || (bare.allows(inner) && misfit.keeps_meaning()))
}

fn spelling_of(value: &Value) -> Text {
    value.as_str().map_or_else(|| value.to_string().into(), fold)
}

fn by_spelling(values: &[Value]) -> HashMap<Text, Vec<&Value>> {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for value in values {
        groups.entry(spelling_of(value)).or_default().push(value);
    }
    groups
}

fn named(values: &[&Value]) -> String {
    // Single quotes read better than escaped double ones inside the string that the words are written in.
    let name = |value: &&Value| match excerpt(value) {
        text if text.contains(['\\', '\'']) => text.to_string(),
        text => text.as_str().replace('"', "'"),
    };
    let names: Vec<_> = values.iter().take(MOST_NAMED).map(name).collect();
    let more = if values.len() > MOST_NAMED { ", …" } else { "" };
    format!("{}{more}", names.join(", "))
}
