//! Finding an array: choose a length, then give each demand some of the positions.

use std::ops::Range;

use callpact::Value;
use callpact::schema::with_stack;
use hashbrown::HashSet;

use super::case::Case;
use super::sets::{Set, Span, Term};
use super::{Miss, Solver, TOO_LARGE};

/// The most items in an array that is built.
const LONGEST: u64 = 1 << 17;

/// At least `count` items of `range` must be in `of`.
struct Demand {
    range: Range<usize>,
    of: Set,
    count: usize,
}

/// An array of one length, as the set that each item must be in.
struct Plan {
    slots: Vec<Set>,
    /// The positions that no rule tells apart.
    middle: Range<usize>,
    /// Whether the items must all differ, or two must be equal.
    unique: Option<bool>,
}

impl Plan {
    /// Positions with the same likeness can be swapped.
    fn likeness(&self, index: usize) -> (Set, Option<usize>) {
        (self.slots[index], Some(index).filter(|index| !self.middle.contains(index)))
    }
}

impl Solver {
    pub(super) fn array(&mut self, case: &Case) -> Result<Value, Miss> {
        let (mut min, max) = case.sizes(&self.sets)?;
        let (mut counts, mut unique) = (Vec::new(), None);
        let (mut front, mut back, mut demanded) = (0, 0, 0_u64);
        for &rule in &case.rules {
            match *self.sets.term(rule) {
                Term::Unique => unique = Some(!rule.is_complement()),
                Term::Items { span, of, count } => {
                    (front, back) = (front.max(span.margins().0), back.max(span.margins().1));
                    if !rule.is_complement() {
                        min = min.max(count);
                        demanded = demanded.saturating_add(count);
                    }
                    counts.push((rule, span, of, count));
                }
                _ => {}
            }
        }
        // From a longer array, an item in the middle that meets no demand could be left out.
        let enough =
            demanded.saturating_add((front + back) as u64 + if unique == Some(false) { 2 } else { 0 });
        let mut miss = Miss::Empty;
        for length in min..=enough.max(min).min(max) {
            if length > LONGEST {
                return Err(TOO_LARGE);
            }
            let length = length as usize;
            self.spend(4 + length + counts.len())?;
            let mut plan =
                Plan { slots: vec![Set::ALL; length], middle: front..length.saturating_sub(back), unique };
            match self.array_of_length(&mut plan, &counts) {
                Ok(items) => return Ok(items.into()),
                Err(other) => miss = miss.max(other),
            }
        }
        Err(miss)
    }

    fn array_of_length(
        &mut self,
        plan: &mut Plan,
        counts: &[(Set, Span, Set, u64)],
    ) -> Result<Vec<Value>, Miss> {
        let mut demands = Vec::new();
        for &(rule, span, of, count) in counts {
            let (range, count) =
                (span.within(plan.slots.len()), usize::try_from(count).unwrap_or(usize::MAX));
            // Fewer than `count` are inside exactly when the others are outside.
            let (of, count) =
                if rule.is_complement() { (!of, range.len().saturating_sub(count - 1)) } else { (of, count) };
            if count > range.len() {
                return Err(Miss::Empty);
            } else if count == range.len() {
                self.spend(count)?;
                plan.slots[range].iter_mut().for_each(|slot| *slot = self.sets.all([*slot, of]));
            } else if count > 0 {
                demands.push(Demand { range, of, count });
            }
        }
        if plan.slots.iter().any(|&slot| self.find(slot) == Err(Miss::Empty)) {
            return Err(Miss::Empty);
        }
        self.place(plan, &demands, 0, 0)
    }

    /// Meets the demands. The first already has `placed` positions, all before `from`.
    fn place(
        &mut self,
        plan: &mut Plan,
        demands: &[Demand],
        placed: usize,
        from: usize,
    ) -> Result<Vec<Value>, Miss> {
        let Some(demand) = demands.first() else { return self.fill(plan) };
        if placed == demand.count {
            return self.place(plan, &demands[1..], 0, 0);
        }
        let (mut miss, mut tried) = (Miss::Empty, HashSet::new());
        for index in from.max(demand.range.start)..=demand.range.end - (demand.count - placed) {
            self.spend(2)?;
            let before = plan.slots[index];
            if !tried.insert(plan.likeness(index)) {
                continue;
            }
            plan.slots[index] = self.sets.all([before, demand.of]);
            if self.find(plan.slots[index]) != Err(Miss::Empty) {
                match with_stack(|| self.place(plan, demands, placed + 1, index + 1)) {
                    Ok(items) => return Ok(items),
                    Err(other) => miss = miss.max(other),
                }
            }
            plan.slots[index] = before;
        }
        Err(miss)
    }

    fn fill(&mut self, plan: &Plan) -> Result<Vec<Value>, Miss> {
        match plan.unique {
            None => self.one_of_each(&plan.slots),
            Some(true) => self.all_different(&plan.slots),
            Some(false) => self.with_equal_pair(plan),
        }
    }

    fn one_of_each(&mut self, slots: &[Set]) -> Result<Vec<Value>, Miss> {
        slots.iter().map(|&slot| self.find(slot).and_then(|item| self.copy(&item))).collect()
    }

    fn with_equal_pair(&mut self, plan: &Plan) -> Result<Vec<Value>, Miss> {
        let (mut miss, mut tried) = (Miss::Empty, HashSet::new());
        for (first, second) in
            (1..plan.slots.len()).flat_map(|second| (0..second).map(move |it| (it, second)))
        {
            self.spend(1)?;
            let both = self.sets.all([plan.slots[first], plan.slots[second]]);
            if tried.insert(both) {
                let mut slots = plan.slots.clone();
                (slots[first], slots[second]) = (both, both);
                match self.find(both).and_then(|_| self.one_of_each(&slots)) {
                    Ok(items) => return Ok(items),
                    Err(other) => miss = miss.max(other),
                }
            }
        }
        Err(miss)
    }
}
