//! Finding an object.
//!
//! The keys that must be present come first. Then each demand that *some* key has a certain value is
//! met, by trying the keys that are there, the other named keys and a new key, with backtracking. New
//! keys are found by the search for strings. Last, keys are added until the object is large enough.

use callpact::Value;
use callpact::json::{Map, Object, Text};
use callpact::schema::{Types, with_stack};

use super::case::Case;
use super::sets::{Set, Term};
use super::translate::names;
use super::{Miss, Solver, TOO_LARGE};

/// The most keys in an object that is built.
const LARGEST: u64 = 1 << 14;
/// The name for a key that no rule names, where the rules allow it.
const INVENTED: &str = "extra";
const CROWDED: Miss = Miss::Unsure("it depends on several undeclared keys at once");

/// Some keys, and a set for their values.
#[derive(Clone, Copy)]
struct MemberRule {
    keys: Set,
    value: Set,
}

struct PartialObject<'c> {
    case: &'c Case,
    /// The keys so far, each with the set that its value must be in.
    members: Map<Set>,
    /// Every key that a rule names.
    named: Vec<Text>,
    min: u64,
    max: u64,
}

impl Solver {
    /// Fails if a key that the newest rules name must be present and can have no value, or would be one too many.
    pub(super) fn check_keys(&mut self, case: &Case, first_new: usize) -> Result<(), Miss> {
        let required = |rules: &&Vec<Set>| rules.iter().any(|rule| !rule.is_complement());
        let (_, max) = case.sizes(&self.sets)?;
        if first_new < case.keyed.len()
            && max < case.by_key.len() as u64
            && case.by_key.values().filter(required).count() as u64 > max
        {
            return Err(Miss::Empty);
        }
        for &rule in &case.keyed[first_new..] {
            let Term::Key(key, _) = &*self.sets.shared(rule) else { continue };
            let rules = &case.by_key[key];
            if rules.last() == Some(&rule) && required(&rules) {
                let value = self.member(case, key)?;
                if let Err(miss) = self.find(value)
                    && miss.is_final()
                {
                    return Err(miss);
                }
            }
        }
        Ok(())
    }

    /// The rules of the case that some key must match (`wanted`), or that none may.
    fn key_rules(&self, case: &Case, wanted: bool) -> Vec<MemberRule> {
        let rules = case.rules.iter().filter(|rule| rule.is_complement() != wanted);
        let members = |&rule| match *self.sets.term(rule) {
            Term::SomeKey { keys, value } => Some(MemberRule { keys, value }),
            _ => None,
        };
        rules.filter_map(members).collect()
    }

    /// The set that the value of `key` must be in, if the key is present.
    fn member(&mut self, case: &Case, key: &str) -> Result<Set, Miss> {
        let mut parts = Vec::new();
        for &rule in case.by_key.get(key).into_iter().flatten() {
            if let Term::Key(_, value) = self.sets.term(rule) {
                parts.push(value.signed_like(rule));
            }
        }
        for barred in self.key_rules(case, false) {
            parts.extend(self.holds(barred.keys, &key.into()).then_some(!barred.value));
        }
        self.charge(2 + parts.len())?;
        Ok(self.sets.all(parts))
    }

    pub(super) fn object(&mut self, case: &Case) -> Result<Value, Miss> {
        let (min, max) = case.sizes(&self.sets)?;
        let mut partial = PartialObject { case, members: Map::new(), named: Vec::new(), min, max };
        self.charge(4 + case.keyed.len() / 2)?;
        for &rule in &case.keyed {
            let Term::Key(key, _) = &*self.sets.shared(rule) else { continue };
            let rules = &case.by_key[key];
            if rules[0] == rule {
                partial.named.push(key.clone());
                if rules.iter().any(|rule| !rule.is_complement()) {
                    let value = self.member(case, key)?;
                    partial.members.insert(key.clone(), value);
                }
            }
        }
        if partial.members.len() as u64 > max
            || partial.members.values().any(|&it| self.find(it) == Err(Miss::Empty))
        {
            return Err(Miss::Empty);
        }
        let demands = self.key_rules(case, true);
        if demands.len() > 1 && demands.iter().any(|&it| self.meet(&mut partial, &[it]) == Err(Miss::Empty)) {
            return Err(Miss::Empty);
        }
        self.meet(&mut partial, &demands)
    }

    /// Meets each demand with a key that is there, a named key or a new one. `partial` is left as it was.
    fn meet(&mut self, partial: &mut PartialObject, demands: &[MemberRule]) -> Result<Value, Miss> {
        let Some((demand, rest)) = demands.split_first() else { return self.finish(partial) };
        let has_room = (partial.members.len() as u64) < partial.max;
        let absent = partial.named.iter().filter(|key| has_room && !partial.members.contains_key(key));
        let keys: Vec<Text> = partial.members.keys().map(Text::from).chain(absent.cloned()).collect();
        let mut miss = Miss::Empty;
        for key in keys {
            if self.holds(demand.keys, &key.as_str().into()) {
                match self.meet_with(partial, &key, demand.value, rest) {
                    Ok(value) => return Ok(value),
                    Err(other) => miss = miss.max(other),
                }
            }
        }
        if has_room {
            let found = self.new_keys(partial, *demand, 1).and_then(|keys| {
                // Only one new name is tried, and another might have met a later demand too.
                let doubt = if rest.is_empty() { Miss::Empty } else { CROWDED };
                self.meet_with(partial, &keys[0], demand.value, rest).map_err(|miss| miss.max(doubt))
            });
            return found.map_err(|other| miss.max(other));
        }
        Err(miss)
    }

    fn meet_with(
        &mut self,
        partial: &mut PartialObject,
        key: &str,
        value: Set,
        rest: &[MemberRule],
    ) -> Result<Value, Miss> {
        let before = partial.members.get(key).copied();
        let allowed = before.map_or_else(|| self.member(partial.case, key), Ok)?;
        let value = self.sets.all([allowed, value]);
        self.find(value)?;
        partial.members.insert(key, value);
        let found = with_stack(|| self.meet(partial, rest));
        match before {
            Some(before) => partial.members.insert(key, before),
            None => partial.members.remove(key),
        };
        found
    }

    /// `count` keys that are neither named nor present, and that can meet `demand`.
    fn new_keys(
        &mut self,
        partial: &PartialObject,
        demand: MemberRule,
        count: usize,
    ) -> Result<Vec<Text>, Miss> {
        self.charge(partial.named.len() + partial.members.len())?;
        let taken =
            names(&mut self.sets, partial.named.iter().map(Text::as_str).chain(partial.members.keys()));
        let mut open = vec![self.sets.of_type(Types::STRING), demand.keys, !taken];
        let (mut found, mut miss) = (Vec::new(), Miss::Empty);
        let barred = self.key_rules(partial.case, false);
        while found.len() < count {
            let left = self.sets.all(open.iter().copied());
            let (keys, shortage) = match self.first_in(&[left], [INVENTED.into()]) {
                Some(key) => (vec![key], Miss::Empty),
                None => self.several(left, count - found.len()),
            };
            if keys.is_empty() {
                return Err(miss.max(shortage));
            }
            for key in &keys {
                let applying: Vec<&MemberRule> =
                    barred.iter().filter(|rule| self.holds(rule.keys, key)).collect();
                let value = self.sets.all(applying.iter().map(|rule| !rule.value).chain([demand.value]));
                match self.find(value) {
                    Ok(_) => found.extend(key.as_str().map(Text::from)),
                    Err(other) => {
                        // Every key under the same rules fails in the same way.
                        let applying: Vec<_> = applying.iter().map(|rule| rule.keys).collect();
                        open.push(!self.sets.all(applying));
                        miss = miss.max(other);
                    }
                }
            }
            self.charge(4 * keys.len())?;
            open.push(!self.sets.among(keys));
        }
        Ok(found)
    }

    /// The object, with further keys until it is large enough.
    fn finish(&mut self, partial: &PartialObject) -> Result<Value, Miss> {
        if partial.min > LARGEST {
            return Err(TOO_LARGE);
        }
        let (mut object, mut miss) = (Object::new(), Miss::Empty);
        for (key, &value) in partial.members.iter() {
            let value = self.find(value)?;
            object.insert(key, self.copy(&value)?);
        }
        let mut add = |solver: &mut Self, key: &str| {
            if (object.len() as u64) < partial.min && !object.contains_key(key) {
                let value = solver.member(partial.case, key).and_then(|set| solver.find(set))?;
                object.insert(key, solver.copy(&value)?);
            }
            Ok(partial.min.saturating_sub(object.len() as u64))
        };
        let mut missing = partial.min.saturating_sub(partial.members.len() as u64);
        for key in &partial.named {
            if missing == 0 {
                break;
            }
            match add(self, key) {
                Ok(left) => missing = left,
                Err(other) => miss = miss.max(other),
            }
        }
        if missing > 0 {
            let anything = MemberRule { keys: Set::ALL, value: Set::ALL };
            let missing = usize::try_from(missing).unwrap_or(usize::MAX);
            for key in self.new_keys(partial, anything, missing).map_err(|other| miss.max(other))? {
                add(self, &key)?;
            }
        }
        Ok(Value::Object(object))
    }
}
