//! Finding an array.
//!
//! Each rule becomes a demand that some number of the positions in a range hold values of a set.
//! Lengths are tried from the shortest up to the one at which every demand could have positions of its
//! own, since a longer array has an item that can be left out. For each length the demands are given
//! positions with backtracking, and then each position is filled from the intersection of its sets.

use std::ops::Range;

use callpact::Value;
use callpact::schema::with_stack;
use hashbrown::HashSet;

use super::case::Case;
use super::sets::{ItemRange, Set, Term};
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
struct ArraySlots {
    slots: Vec<Set>,
    /// The positions that no rule tells apart.
    middle: Range<usize>,
    /// Whether the items must all differ, or two must be equal.
    unique: Option<bool>,
}

impl ArraySlots {
    /// Two positions for which this is equal can be swapped, so only one of them need be tried.
    fn swap_class(&self, index: usize) -> (Set, Option<usize>) {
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
            self.charge(4 + length + counts.len())?;
            let mut array = ArraySlots {
                slots: vec![Set::ALL; length],
                middle: front..length.saturating_sub(back),
                unique,
            };
            match self.array_of_length(&mut array, &counts) {
                Ok(items) => return Ok(items.into()),
                Err(other) => miss = miss.max(other),
            }
        }
        Err(miss)
    }

    fn array_of_length(
        &mut self,
        array: &mut ArraySlots,
        counts: &[(Set, ItemRange, Set, u64)],
    ) -> Result<Vec<Value>, Miss> {
        let mut demands = Vec::new();
        for &(rule, span, of, count) in counts {
            let (range, count) =
                (span.within(array.slots.len()), usize::try_from(count).unwrap_or(usize::MAX));
            // Fewer than `count` are inside exactly when the others are outside.
            let (of, count) =
                if rule.is_complement() { (!of, range.len().saturating_sub(count - 1)) } else { (of, count) };
            if count > range.len() {
                return Err(Miss::Empty);
            } else if count == range.len() {
                self.charge(count)?;
                for slot in &mut array.slots[range] {
                    *slot = self.sets.all([*slot, of]);
                }
            } else if count > 0 {
                demands.push(Demand { range, of, count });
            }
        }
        if array.slots.iter().any(|&slot| self.find(slot) == Err(Miss::Empty)) {
            return Err(Miss::Empty);
        }
        self.place(array, &demands, 0, 0)
    }

    /// Meets the demands. The first already has `placed` positions, all before `from`.
    fn place(
        &mut self,
        array: &mut ArraySlots,
        demands: &[Demand],
        placed: usize,
        from: usize,
    ) -> Result<Vec<Value>, Miss> {
        let Some(demand) = demands.first() else { return self.fill(array) };
        if placed == demand.count {
            return self.place(array, &demands[1..], 0, 0);
        }
        let (mut miss, mut tried) = (Miss::Empty, HashSet::new());
        for index in from.max(demand.range.start)..=demand.range.end - (demand.count - placed) {
            self.charge(2)?;
            let before = array.slots[index];
            if !tried.insert(array.swap_class(index)) {
                continue;
            }
            array.slots[index] = self.sets.all([before, demand.of]);
            if self.find(array.slots[index]) != Err(Miss::Empty) {
                match with_stack(|| self.place(array, demands, placed + 1, index + 1)) {
                    Ok(items) => return Ok(items),
                    Err(other) => miss = miss.max(other),
                }
            }
            array.slots[index] = before;
        }
        Err(miss)
    }

    fn fill(&mut self, array: &ArraySlots) -> Result<Vec<Value>, Miss> {
        match array.unique {
            None => self.one_of_each(&array.slots),
            Some(true) => self.all_different(&array.slots),
            Some(false) => self.with_equal_pair(array),
        }
    }

    fn one_of_each(&mut self, slots: &[Set]) -> Result<Vec<Value>, Miss> {
        slots.iter().map(|&slot| self.find(slot).and_then(|item| self.copy(&item))).collect()
    }

    fn with_equal_pair(&mut self, array: &ArraySlots) -> Result<Vec<Value>, Miss> {
        let (mut miss, mut tried) = (Miss::Empty, HashSet::new());
        for (first, second) in
            (1..array.slots.len()).flat_map(|second| (0..second).map(move |it| (it, second)))
        {
            self.charge(1)?;
            let both = self.sets.all([array.slots[first], array.slots[second]]);
            if tried.insert(both) {
                let mut slots = array.slots.clone();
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
