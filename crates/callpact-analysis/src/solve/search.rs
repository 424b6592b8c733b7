//! The search for a value of a set.
//!
//! The set is narrowed to one kind of value at a time, and taken apart into a [`Case`]: plain rules
//! that must all hold, and unions of which one option must. A value is built from the plain rules
//! alone. If it happens to satisfy the unions too, the search is over. If not, the broken union with
//! the fewest possible options is split, and each option is assumed in turn and then taken back. When
//! every option of every kind has ended in a contradiction, the set is proved empty.
//!
//! Building an object or an array searches for its members, so searches nest, and a recursive schema
//! leads back to a set that is still open. There the set is taken to be empty: if it has any value,
//! it has a smallest one, which holds no other. Results that rest on this assumption are provisional
//! until the open search ends. They are kept if it ends empty, and forgotten if not.

use std::rc::Rc;

use callpact::Value;
use callpact::schema::{Types, with_stack};
use hashbrown::HashMap;

use super::case::Case;
use super::sets::{Set, Term};
use super::{Answer, Miss, Solver};

/// The kinds of value, in the order in which they make a good example.
pub(crate) const KINDS: [Types; 7] = [
    Types::STRING,
    Types::INTEGER,
    Types::FRACTION,
    Types::BOOLEAN,
    Types::OBJECT,
    Types::ARRAY,
    Types::NULL,
];
/// How many unions in a row are split where no value could be built to show which of them matter.
const BLIND_SPLITS: usize = 3;
/// Inputs that conversions and callbacks often take or refuse.
const PROBES: &str = r#"["", "a", "1", "0", "-1", "1.5", " ", " a ", "A", "{}", "[]", "null", "true", "2024-01-31",
    "https://example.com", 0, 1, 2, 3, -1, 10, 100, 0.5, -0.5]"#;
const OPAQUE: Miss = Miss::Unsure(
    "it depends on a conversion, a callback or a check of the program's own, which can only be run",
);

/// What is known about the sets that were searched.
#[derive(Default)]
pub(super) struct SearchMemo {
    entries: HashMap<Set, MemoEntry>,
    /// The sets that are [`MemoEntry::EmptyIf`] and no longer open, oldest first.
    provisional: Vec<Set>,
    /// How many searches are open, one inside the other, and how many this round allows.
    depth: usize,
    depth_limit: usize,
    /// The least depth of an open set that the current search took to be empty.
    relied_on: usize,
}

enum MemoEntry {
    Done(Answer),
    /// Empty if the set that is open at this depth is. A set is taken to be empty inside its own
    /// search, since its smallest value cannot hold another.
    EmptyIf(usize),
    /// Undecided with this many levels left.
    Deep(usize),
}

/// A choice to split on.
struct Split {
    /// Its options that lead to no plain contradiction.
    options: Vec<Set>,
    /// The worst miss of its other options.
    miss: Miss,
}

impl Solver {
    pub(super) fn find_within(&mut self, set: Set, depth_limit: usize) -> Answer {
        self.known.depth_limit = depth_limit;
        self.find(set)
    }

    /// A value of `set`, which stands for a part of the value that is being built.
    pub(super) fn find(&mut self, set: Set) -> Answer {
        self.charge(1)?;
        let known = &mut self.known;
        let (depth, levels_left) = (known.depth, known.depth_limit - known.depth);
        match known.entries.get(&set) {
            Some(MemoEntry::Done(answer)) => return answer.clone(),
            Some(&MemoEntry::EmptyIf(open)) => {
                known.relied_on = known.relied_on.min(open);
                return Err(Miss::Empty);
            }
            Some(&MemoEntry::Deep(tried)) if levels_left <= tried => return Err(Miss::Deep),
            _ if levels_left == 0 => return Err(Miss::Deep),
            _ => {}
        }
        known.entries.insert(set, MemoEntry::EmptyIf(depth));
        known.depth += 1;
        let (outer, mark) = (std::mem::replace(&mut known.relied_on, usize::MAX), known.provisional.len());

        let answer = with_stack(|| self.find_any_kind(set));

        let known = &mut self.known;
        known.depth = depth;
        let relied_on = std::mem::replace(&mut known.relied_on, outer);
        // What was found empty on the assumption that `set` is stands or falls with it.
        let mut dependents = known.provisional.split_off(mark);
        dependents.push(set);
        if self.steps_left == 0 || answer != Err(Miss::Empty) {
            for set in &dependents {
                known.entries.remove(set);
            }
            self.charge(0)?;
            let entry = if answer == Err(Miss::Deep) {
                MemoEntry::Deep(levels_left)
            } else {
                MemoEntry::Done(answer.clone())
            };
            self.known.entries.insert(set, entry);
        } else if relied_on < depth {
            known.relied_on = outer.min(relied_on);
            known.entries.extend(dependents.iter().map(|&set| (set, MemoEntry::EmptyIf(relied_on))));
            known.provisional.append(&mut dependents);
        } else {
            known.entries.extend(dependents.into_iter().map(|set| (set, MemoEntry::Done(Err(Miss::Empty)))));
        }
        answer
    }

    fn find_any_kind(&mut self, set: Set) -> Answer {
        let mut miss = Miss::Empty;
        for kind in KINDS {
            let found = match (kind, self.sets.narrow(set, kind)) {
                (_, Set::NONE) => continue,
                (Types::NULL, set) => self.pick(&[set], [Value::Null]),
                (Types::BOOLEAN, set) => self.pick(&[set], [true.into(), false.into()]),
                (_, set) => {
                    self.charge(8)?;
                    let mut case = Case::new(kind);
                    self.assume(&mut case, set).and_then(|()| self.explore(&mut case, BLIND_SPLITS))
                }
            };
            match found {
                Ok(value) => return Ok(Rc::new(value)),
                Err(other) => miss = miss.max(other),
            }
        }
        Err(miss)
    }

    pub(super) fn first_in(
        &mut self,
        sets: &[Set],
        values: impl IntoIterator<Item = Value>,
    ) -> Option<Value> {
        values.into_iter().find(|value| self.holds_all(sets, value))
    }

    /// The first of `values` that is in all of `sets`, where no other value can be.
    fn pick(&mut self, sets: &[Set], values: impl IntoIterator<Item = Value>) -> Result<Value, Miss> {
        let mut miss = Miss::Empty;
        for value in values {
            match self.membership(sets, &value) {
                Some(true) => return Ok(value),
                Some(false) => {}
                None => miss = OPAQUE,
            }
        }
        Err(miss)
    }

    /// A value of `case`. The value that its plain rules give is tried first, and only a union that
    /// this value breaks is split.
    fn explore(&mut self, case: &mut Case, blind_splits: usize) -> Result<Value, Miss> {
        let lists = case.rules.iter().filter_map(|&rule| Some((self.sets.listed(rule)?.len(), rule)));
        if let Some((_, shortest)) = lists.min()
            && let Term::Among(values) = &*self.sets.shared(shortest)
        {
            let all = [&case.rules[..], &case.choices, &case.opaque].concat();
            return self.pick(&all, values.iter().cloned());
        }
        let built = self.build(case);
        let (broken, blind_splits): (Vec<_>, _) = match &built {
            Ok(value) => {
                (case.choices.iter().copied().filter(|&it| !self.holds(it, value)).collect(), blind_splits)
            }
            Err(Miss::Unsure(_)) if blind_splits > 0 => (case.choices.clone(), blind_splits - 1),
            Err(_) => return built,
        };

        let Some(Split { options, mut miss }) = self.best_split(case, &broken)? else {
            let value = built?;
            return if broken.is_empty() && self.holds_all(&case.opaque, &value) {
                Ok(value)
            } else {
                self.probe(case)
            };
        };
        for option in options {
            let mark = case.mark();
            let found =
                self.assume(case, option).and_then(|()| with_stack(|| self.explore(case, blind_splits)));
            case.undo(&self.sets, mark);
            let Err(other) = found else { return found };
            miss = miss.max(other);
            // Ruling out a rule that led nowhere keeps the other options from trying its values again.
            let is_rule =
                !matches!(self.sets.term(option), Term::All(_) | Term::Opaque(_) | Term::NamedCheck(_));
            if other.is_final() && is_rule && case.choices.len() > 2 {
                self.assume(case, !option).map_err(|other| miss.max(other))?;
            }
            self.charge(1)?;
        }

        Err(miss)
    }

    /// A value that keeps the case's plain rules.
    fn build(&mut self, case: &Case) -> Result<Value, Miss> {
        match case.kind {
            Types::STRING => self.string(case),
            Types::ARRAY => self.array(case),
            Types::OBJECT => self.object(case),
            _ => self.number(case),
        }
    }

    /// The open choice that has the fewest options.
    fn best_split(&mut self, case: &mut Case, choices: &[Set]) -> Result<Option<Split>, Miss> {
        let mut best: Option<Split> = None;
        for &choice in choices {
            let Some(options) = case.options(&self.sets, choice) else { continue };
            self.charge(options.len())?;
            let mut miss = Miss::Empty;
            if choices.len() == 1 {
                return Ok(Some(Split { options, miss }));
            }
            let to_beat = best.as_ref().map_or(usize::MAX, |best| best.options.len());
            let mut possible = Vec::new();
            for option in options {
                if possible.len() == to_beat {
                    break;
                }
                match self.try_option(case, option) {
                    Err(failure) if failure.is_final() => miss = miss.max(failure),
                    _ => possible.push(option),
                }
            }
            let count = possible.len();
            if count < to_beat {
                best = Some(Split { options: possible, miss });
                if count <= 1 {
                    break;
                }
            }
        }
        Ok(best)
    }

    /// Fails if `option` plainly contradicts the case. The case is left as it was.
    fn try_option(&mut self, case: &mut Case, option: Set) -> Result<(), Miss> {
        let (mark, rules) = (case.mark(), case.rules.len());
        let mut outcome = self.assume(case, option);
        // Assuming checks only rules about named keys; the others show their faults in building.
        if outcome.is_ok()
            && case.rules.len() > rules
            && case.rules.iter().all(|&it| self.sets.listed(it).is_none())
        {
            outcome = self.build(case).map(drop);
        }
        case.undo(&self.sets, mark);
        outcome
    }

    /// Tries likely inputs on a case whose plain rules give a value that its opaque tests refuse.
    fn probe(&mut self, case: &Case) -> Result<Value, Miss> {
        let (mut values, mut miss) = (Vec::new(), OPAQUE);
        for &test in &case.opaque {
            let Term::Opaque(index) = *self.sets.term(test) else { continue };
            for target in self.sets.opaque[index].targets.clone() {
                for wanted in [target, !target] {
                    match self.find(wanted) {
                        Ok(value) => values.extend([value.to_string().into(), self.copy(&value)?]),
                        Err(other) => miss = miss.max(other),
                    }
                }
            }
        }
        self.charge(PROBES.len())?;
        values.extend(PROBES.parse::<Value>().iter().filter_map(Value::as_array).flatten().cloned());
        values.retain(|value| Types::of(value) == case.kind);
        let all = [&case.rules[..], &case.keyed, &case.choices, &case.opaque].concat();
        self.first_in(&all, values).ok_or(miss)
    }
}
