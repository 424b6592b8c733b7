//! Keys that only one version has: which are the same key, and what to ask about the others.
//!
//! A wrong move is worse than none, since the value still fits and now means something else. So a like
//! name, a like type, a like description and being the only change are no evidence, alone or together:
//! `min_price` and `max_price` can have all four. [`Evidence`] lists what is. A pair is moved only if neither
//! key has another partner with evidence as good.

use std::cmp::Reverse;

use callpact::json::Text;
use callpact::schema::spelling::{fold, words};
use callpact::schema::{NodeId, Types};
use callpact::{Value, object};

use super::compare::{Comparison, DEEPEST, MoveScope};
use super::names::{self, Description};
use super::proposal::{Proposal, ProposalKind};
use super::side::{Member, Side};
use crate::contract::{Part, Pointer};

/// How many levels of a gone or added object are searched for keys that have moved.
const LEVELS_SEARCHED: usize = 4;
/// The most moves, or values, that a hole offers.
const MOST_CANDIDATES: usize = 5;

/// A key that one version has and the other lacks.
pub(super) struct LoneKey {
    at: Pointer,
    /// How many of the objects around it the other version lacks too.
    depth: usize,
    member: Member,
    /// For an old key: whether the new version keeps it as an undeclared one.
    is_kept: bool,
    name: Text,
    folded: Text,
    words: Vec<Text>,
    /// The words of all keys on its path.
    path_words: Vec<Text>,
    types: Types,
    description: Description,
    aliases: Vec<Text>,
}

impl LoneKey {
    fn holder(&self) -> &[Part] {
        &self.at[..self.at.len() - 1]
    }
}

/// Why an old key and a new one are the same, the best reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// The new key lists the old name among its aliases.
    Alias,
    /// `issueNumber` and `issue_number`, which `parse` also takes for one key.
    Spelling,
    /// `/customer_id` and `/customer/id`.
    SamePathWords,
    /// `/city` and `/address/city`, where the object is known only to group such keys.
    OtherLevel,
    /// `assignee` and `assignees`, where one is a list and the other is not.
    Plural,
    /// `q` and `query`, with the same description. Not for numbers, whose names may be units.
    Abbreviation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum KeyVersion {
    Old,
    New,
}

impl Comparison {
    pub(super) fn gather_gone(&mut self, at: Pointer, member: Member, is_kept: bool, all: &mut Vec<LoneKey>) {
        let start = all.len();
        self.gather(KeyVersion::Old, at, member, 0, all);
        for key in &mut all[start..] {
            key.is_kept = is_kept;
        }
    }

    pub(super) fn gather_added(&mut self, at: Pointer, member: Member, all: &mut Vec<LoneKey>) {
        self.gather(KeyVersion::New, at, member, 0, all);
    }

    fn side(&mut self, version: KeyVersion) -> &mut Side {
        if version == KeyVersion::Old { &mut self.old } else { &mut self.new }
    }

    /// Adds the key at `at` to `all`, and then the keys of the object that it holds.
    fn gather(
        &mut self,
        version: KeyVersion,
        at: Pointer,
        member: Member,
        depth: usize,
        all: &mut Vec<LoneKey>,
    ) {
        let Some(Part::Key(name)) = at.last().filter(|_| self.admit_place()) else { return };
        let side = self.side(version);
        let words_of = |part: &Part| if let Part::Key(key) = part { words(key) } else { Vec::new() };
        let types = side.types(member.node);
        all.push(LoneKey {
            at: at.clone(),
            depth,
            member,
            is_kept: false,
            name: name.clone(),
            folded: fold(name),
            words: words(name),
            path_words: at.iter().flat_map(words_of).collect(),
            types,
            description: Description::of(side.description(member.node)),
            aliases: side.aliases(member.node),
        });
        if types.overlaps(Types::OBJECT) && depth < LEVELS_SEARCHED && at.len() < DEEPEST {
            for (key, inner) in side.members_of(member.node).declared {
                self.gather(version, at.with_keys(&[key]), inner, depth + 1, all);
            }
        }
    }

    /// All that `scope` needs: what was proposed in it, the certain moves, and holes for the other keys.
    pub(super) fn pair_keys(&mut self, scope: MoveScope) -> Vec<Proposal> {
        if !self.admit_pairs(&scope) {
            return Vec::new();
        }
        let MoveScope { gone, added, mut proposals, .. } = scope;
        let mut pairs = Vec::new();
        for old in &gone {
            for new in &added {
                pairs.extend(self.evidence(old, new, &gone, &added).map(|evidence| (evidence, old, new)));
            }
        }
        // An object is moved as a whole, in preference to its keys.
        pairs.sort_by_key(|(evidence, old, new)| (*evidence, old.depth + new.depth));
        let mut moves: Vec<(&LoneKey, &LoneKey)> = Vec::new();
        for &(evidence, old, new) in &pairs {
            let is_rival = |(other, from, to): &(Evidence, &LoneKey, &LoneKey)| {
                *other <= evidence && (from.at == old.at) != (to.at == new.at)
            };
            let is_taken = |(from, to): &(&LoneKey, &LoneKey)| from.at.meets(&old.at) || to.at.meets(&new.at);
            if !moves.iter().any(is_taken) && !pairs.iter().any(is_rival) {
                moves.push((old, new));
            }
        }
        proposals.extend(moves.iter().map(|(old, new)| Proposal::moving(&old.at, &new.at)));

        // Of an object that has lost keys to moves, each remaining key is a question of its own.
        let mut taken_apart: Vec<&[Part]> = Vec::new();
        for (position, old) in gone.iter().enumerate() {
            let is_open = old.depth == 0 || taken_apart.contains(&old.holder());
            if !is_open || moves.iter().any(|(from, _)| from.at.meets(&old.at)) {
                continue;
            }
            let has_keys = gone.get(position + 1).is_some_and(|next| next.depth > old.depth);
            if has_keys && self.has_lost_keys(old) {
                taken_apart.push(&old.at);
            } else {
                proposals.extend(self.disappearance(old, &added));
            }
        }
        for new in added.iter().filter(|it| it.depth == 0 && it.member.required) {
            proposals.push(self.absence(&new.at, None, new.member.node));
        }
        proposals
    }

    fn evidence(
        &mut self,
        old: &LoneKey,
        new: &LoneKey,
        gone: &[LoneKey],
        added: &[LoneKey],
    ) -> Option<Evidence> {
        let (was, is) = (&old.description, &new.description);
        let evidence = if old.holder() != new.holder() {
            if old.path_words == new.path_words && !old.words.is_empty() && !new.words.is_empty() {
                Evidence::SamePathWords
            } else if old.folded == new.folded && self.has_changed_level(old, new, gone, added) {
                Evidence::OtherLevel
            } else {
                return None;
            }
        } else if new.aliases.contains(&old.name) {
            Evidence::Alias
        } else if old.folded == new.folded {
            Evidence::Spelling
        } else if names::are_same_words(&old.words, &new.words)
            && old.types.overlaps(Types::ARRAY) != new.types.overlaps(Types::ARRAY)
            && was.allows(is)
            && self.is_item_and_list(old, new)
        {
            Evidence::Plural
        } else if names::is_abbreviation(&old.words, &new.words)
            && was.confirms(is)
            && !old.types.overlaps(Types::NUMBER)
            && self.fit(old.member.node, new.member.node).is_yes()
        {
            Evidence::Abbreviation
        } else {
            return None;
        };
        Some(evidence).filter(|_| !was.has_other_units(is))
    }

    fn is_item_and_list(&mut self, old: &LoneKey, new: &LoneKey) -> bool {
        let (mut was, mut is) = (old.member.node, new.member.node);
        if old.types.overlaps(Types::ARRAY) {
            was = self.old.item(was);
        } else {
            is = self.new.item(is);
        }
        self.resembles(was, is)
    }

    /// Whether two keys of the same name are one key that went into an object, or came out of one.
    ///
    /// Most objects change what a key means, as in `/exclude/tags` or `/manager/email`, so each one between the two
    /// must be known not to. Where the object is in both versions, the key may as well be that object's own, and the
    /// descriptions must speak for the move.
    fn has_changed_level(
        &mut self,
        old: &LoneKey,
        new: &LoneKey,
        gone: &[LoneKey],
        added: &[LoneKey],
    ) -> bool {
        let (outer, inner) = if old.at.len() < new.at.len() { (old, new) } else { (new, old) };
        let Some(between) = inner.holder().strip_prefix(outer.holder()) else { return false };
        let only_groups =
            |part: &Part| matches!(part, Part::Key(object) if names::only_groups(object, &old.folded));
        if !between.iter().all(only_groups) || !self.carries_over(old.member.node, new.member.node) {
            return false;
        }
        let is_only_namesake = |all: &[LoneKey]| all.iter().filter(|it| it.folded == old.folded).count() == 1;
        old.description.confirms(&new.description)
            || (inner.at.len() - outer.at.len() == inner.depth
                && is_only_namesake(gone)
                && is_only_namesake(added)
                && old.description.allows(&new.description))
    }

    fn has_lost_keys(&self, old: &LoneKey) -> bool {
        old.types == Types::OBJECT && self.moves.iter().any(|(from, _)| from.starts_with(&old.at))
    }

    /// What to do about a key that the new version lacks, and that is not known to have moved.
    fn disappearance(&mut self, old: &LoneKey, added: &[LoneKey]) -> Option<Proposal> {
        let drop = Proposal::step("drop", &old.at, []);
        if self.has_lost_keys(old) {
            let left = self.old.members_of(old.member.node);
            if left.declared.is_empty() && left.others == NodeId::NEVER {
                // All its keys are gone, so that it can only be `{}`.
                return Some(drop);
            }
        }

        let likeness = |new: &LoneKey| {
            let hints = [
                old.folded == new.folded || new.aliases.contains(&old.name),
                old.description.confirms(&new.description),
                names::share_a_word(&old.words, &new.words) || names::is_abbreviation(&old.words, &new.words),
            ];
            let has_like_type = (old.types & new.types).overlaps(!Types::NULL);
            2 * hints.into_iter().filter(|&hint| hint).count() + usize::from(has_like_type)
        };
        let mut targets: Vec<_> =
            added.iter().map(|new| (likeness(new), new)).filter(|it| it.0 > 0).collect();
        targets.sort_by_key(|(likeness, new)| (Reverse(*likeness), new.depth));
        targets.truncate(MOST_CANDIDATES);

        let has_other_units = |(_, new): &(usize, &LoneKey)| {
            names::units_differ(&old.words, &new.words) || old.description.has_other_units(&new.description)
        };
        let decide = match targets.first() {
            None if old.is_kept => return None,
            None => "the new version lacks this key: move it, or drop it and lose its values",
            Some(best) if has_other_units(best) => {
                "this key is gone, and a new one has another unit: if they are one quantity, move it and convert it"
            }
            Some(_) => {
                "this key is gone: move it if a new key means the same, or drop it and lose its values"
            }
        };
        let moves = targets.iter().map(|(_, new)| Proposal::moving(&old.at, &new.at));
        let mut hole = Proposal::hole(&old.at, decide, moves.chain([drop]));
        if old.is_kept {
            hole.kind = ProposalKind::HoleUnseenByGate;
        }
        Some(hole)
    }

    /// What to do about a required key that old values may lack. `old` is given if they may have it.
    pub(super) fn absence(&mut self, at: &Pointer, old: Option<Member>, new: NodeId) -> Proposal {
        let add = |value| Proposal::step("add", at, [("value", value)]);
        // The old version says itself what its absence meant. What the new one says is about new values.
        if let Some(default) = old.filter(|old| !old.is_pooled).and_then(|old| self.old.default(old.node)) {
            return add(default);
        }
        let decide = match old {
            Some(_) => "this key is now required: add a value where it is absent, or send those to review",
            None => {
                "this key is new and required: unless a key moves here, add the value that old values get"
            }
        };
        let mut values = match (self.new.default(new), self.new.listed(new)) {
            (Some(default), _) => vec![default],
            (None, Some(listed)) if listed.len() <= MOST_CANDIDATES => listed,
            _ => vec![Value::Null, Value::Array(Vec::new()), object! {}],
        };
        let schema = self.new.schema(new);
        values.retain(|value| schema.allows(value));
        let review = Proposal::step("add", at, []).reviewed();
        Proposal::hole(at, decide, values.into_iter().map(add).chain([review]))
    }
}
