//! One case of a search: what is taken to hold of a value of one kind, and what follows from that.

use callpact::json::Text;
use callpact::schema::Types;
use hashbrown::{HashMap, HashSet};

use super::sets::{Set, Sets, Term};
use super::{Miss, Solver};

pub(super) struct Case {
    pub(super) kind: Types,
    /// Everything that is assumed, in order, so that it can be taken back.
    trail: Vec<Set>,
    assumed: HashSet<Set>,
    /// Unions, of which some option must hold.
    pub(super) choices: Vec<Set>,
    /// Rules about one named key, and the same by key.
    pub(super) keyed: Vec<Set>,
    pub(super) by_key: HashMap<Text, Vec<Set>>,
    /// Tests that can only be run.
    pub(super) opaque: Vec<Set>,
    /// All other rules.
    pub(super) rules: Vec<Set>,
}

impl Case {
    pub(super) fn new(kind: Types) -> Self {
        Self {
            kind,
            trail: Vec::new(),
            assumed: HashSet::new(),
            choices: Vec::new(),
            keyed: Vec::new(),
            by_key: HashMap::new(),
            opaque: Vec::new(),
            rules: Vec::new(),
        }
    }

    pub(super) fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Takes back all that was assumed since `mark`.
    pub(super) fn undo(&mut self, sets: &Sets, mark: usize) {
        for set in self.trail.split_off(mark).into_iter().rev() {
            self.assumed.remove(&set);
            self.file(sets, set, |list| _ = list.pop());
        }
    }

    /// Changes each list to which `set` belongs.
    fn file(&mut self, sets: &Sets, set: Set, change: impl Fn(&mut Vec<Set>)) {
        match sets.term(set) {
            Term::All(_) if set.is_complement() => change(&mut self.choices),
            Term::All(_) => {}
            Term::Key(key, _) => {
                change(&mut self.keyed);
                change(self.by_key.entry(key.clone()).or_default());
            }
            Term::Opaque(_) | Term::NamedCheck(_) => change(&mut self.opaque),
            _ => change(&mut self.rules),
        }
    }

    /// The options of `choice` that are not plainly ruled out, with inner unions spread out.
    /// `None` if one is assumed already, so that splitting on it again would get no further.
    pub(super) fn options(&self, sets: &Sets, choice: Set) -> Option<Vec<Set>> {
        let (mut options, mut seen, mut work) =
            (Vec::new(), HashSet::new(), Vec::from_iter(parts(sets, choice).rev()));
        while let Some(set) = work.pop() {
            if self.assumed.contains(&set) {
                return None;
            }
            if self.assumed.contains(&!set) || !seen.insert(set) {
                continue;
            }
            match sets.term(set) {
                Term::All(_) if set.is_complement() => work.extend(parts(sets, set).rev()),
                _ => options.push(set),
            }
        }
        Some(options)
    }

    /// The range of sizes that the rules leave.
    pub(super) fn sizes(&self, sets: &Sets) -> Result<(u64, u64), Miss> {
        let (mut min, mut max) = (0, u64::MAX);
        for &rule in &self.rules {
            match *sets.term(rule) {
                Term::Size(_, size) if rule.is_complement() => max = max.min(size - 1),
                Term::Size(_, size) => min = min.max(size),
                _ => {}
            }
        }
        if min > max { Err(Miss::Empty) } else { Ok((min, max)) }
    }
}

/// The parts of an intersection, or the options of a union.
fn parts(sets: &Sets, set: Set) -> impl DoubleEndedIterator<Item = Set> {
    let parts = if let Term::All(parts) = sets.term(set) { &parts[..] } else { &[] };
    parts.iter().map(move |part| part.signed_like(set))
}

impl Solver {
    /// Adds `set` to the case with all that plainly follows. [`Miss::Empty`] is a contradiction.
    pub(super) fn assume(&mut self, case: &mut Case, set: Set) -> Result<(), Miss> {
        let mut work = vec![set];
        while !work.is_empty() {
            let first_new = case.keyed.len();
            while let Some(set) = work.pop() {
                self.charge(2)?;
                if set == Set::NONE || case.assumed.contains(&!set) {
                    return Err(Miss::Empty);
                }
                if case.assumed.insert(set) {
                    case.trail.push(set);
                    case.file(&self.sets, set, |list| list.push(set));
                    work.extend(parts(&self.sets, set).rev().filter(|_| !set.is_complement()));
                }
            }
            self.check_keys(case, first_new)?;
            let mut looked_at = 0;
            for &choice in &case.choices {
                let options = parts(&self.sets, choice).inspect(|_| looked_at += 1);
                let mut left = options.filter(|&option| !case.assumed.contains(&!option));
                match (left.next(), left.next()) {
                    (None, _) => return Err(Miss::Empty),
                    (Some(only), None) if !case.assumed.contains(&only) => work.push(only),
                    _ => {}
                }
            }
            self.charge(looked_at / 2)?;
        }
        Ok(())
    }
}
