//! Finding values that differ from each other.
//!
//! Where the items of a unique array come from different sets, this is a matching of positions to
//! values, which is found by moving earlier positions aside along augmenting paths.

use callpact::Value;
use callpact::schema::with_stack;
use hashbrown::{HashMap, HashSet};

use super::sets::Set;
use super::{Miss, Solver, shifted};

/// How many near copies in a row may fall outside a set before the search is asked again.
const MISSES: usize = 12;

impl Solver {
    /// Up to `count` different values of `set`, and the reason if there are fewer.
    pub(super) fn several(&mut self, set: Set, count: usize) -> (Vec<Value>, Miss) {
        let (mut values, mut seen) = (Vec::new(), HashSet::new());
        while values.len() < count {
            let found = self.sets.among(values.clone());
            let rest = self.sets.all([set, !found]);
            let seed = match self.charge(values.len()).and_then(|()| self.find(rest)) {
                Ok(seed) => seed,
                Err(miss) => return (values, miss),
            };
            let mut misses = 0;
            // Near copies cost far less than a search that must avoid all the values so far.
            for step in 0.. {
                let value = if step == 0 { Some(Value::clone(&seed)) } else { near(&seed, step) };
                let paid = self.charge(4 * super::weight(&seed)).is_ok();
                match value.filter(|value| !seen.contains(value) && (step == 0 || self.holds(set, value))) {
                    Some(value) => {
                        seen.insert(value.clone());
                        values.push(value);
                        misses = 0;
                    }
                    None => misses += 1,
                }
                if !paid || misses == MISSES || values.len() == count {
                    break;
                }
            }
        }
        (values, Miss::Empty)
    }

    /// One value for each slot, no two of them equal.
    pub(super) fn all_different(&mut self, slots: &[Set]) -> Result<Vec<Value>, Miss> {
        // A set that offers as many values as there are slots always has one left, so no more are sought.
        let (mut pools, mut miss) = (HashMap::new(), Miss::Empty);
        for &slot in slots {
            pools.entry(slot).or_insert_with(|| {
                let (values, shortage) = self.several(slot, slots.len());
                miss = miss.max(shortage);
                values
            });
        }
        if pools.len() == 1 {
            return pools.into_values().find(|values| values.len() == slots.len()).ok_or(miss);
        }
        let pools: Vec<&[Value]> = slots.iter().map(|slot| &pools[slot][..]).collect();
        let mut owners = HashMap::new();
        for slot in 0..slots.len() {
            if !self.claim(&pools, slot, &mut owners, &mut HashSet::new())? {
                return Err(miss);
            }
        }
        let mut items = vec![Value::Null; slots.len()];
        for (value, slot) in owners {
            items[slot] = value.clone();
        }
        Ok(items)
    }

    /// Gives `slot` a value, moving other slots to other values where it must.
    fn claim<'v>(
        &mut self,
        pools: &[&'v [Value]],
        slot: usize,
        owners: &mut HashMap<&'v Value, usize>,
        asked: &mut HashSet<usize>,
    ) -> Result<bool, Miss> {
        let pool = pools[slot];
        // Starting at its own position, a slot mostly meets a free value at once.
        let (before, after) = pool.split_at(slot.min(pool.len()));
        let mut chosen =
            after.iter().chain(before).find(|value| self.charge(1).is_err() || !owners.contains_key(*value));
        if chosen.is_none() {
            for value in pool {
                self.charge(1)?;
                let owner = owners[value];
                if asked.insert(owner) && with_stack(|| self.claim(pools, owner, owners, asked))? {
                    chosen = Some(value);
                    break;
                }
            }
        }
        self.charge(1)?;
        if let Some(value) = chosen {
            owners.insert(value, slot);
        }
        Ok(chosen.is_some())
    }
}

/// The `step`th value that is much like `seed`. Several ways of changing it take turns.
fn near(seed: &Value, step: usize) -> Option<Value> {
    Some(match seed {
        Value::Number(number) => shifted(number, step as i64)?.into(),
        Value::String(text) => {
            let (counter, way) = (step.div_ceil(3), step % 3);
            let letters = std::iter::successors(Some(counter), |rest| Some(rest / 26).filter(|&it| it > 0));
            let letters: String = letters.map(|rest| char::from(b'a' + (rest % 26) as u8)).collect();
            let ending = |end: &str| {
                let kept = text.chars().count().saturating_sub(end.len());
                text.chars().take(kept).chain(end.chars()).collect::<String>()
            };
            match way {
                1 => ending(&letters),
                2 => format!("{letters}{text}"),
                _ => ending(&counter.to_string()),
            }
            .into()
        }
        Value::Array(items) => {
            let (mut items, at) = (items.clone(), step.checked_rem(items.len())?);
            items[at] = near(&items[at], step.div_ceil(items.len()))?;
            items.into()
        }
        Value::Object(members) => {
            let (key, member) = &members.entries()[step.checked_rem(members.len())?];
            let mut changed = members.clone();
            changed.insert(key.clone(), near(member, step.div_ceil(members.len()))?);
            Value::Object(changed)
        }
        Value::Null | Value::Bool(_) => return None,
    })
}
