//! Whether a value is in a set.

use callpact::Value;
use callpact::schema::{Types, with_stack};
use hashbrown::{HashMap, HashSet};

use super::Solver;
use super::sets::{Set, Sets, Term};

/// Small tests end before remembering results would pay.
const STEPS_BEFORE_MEMO: u64 = 256;
/// What running a pattern, a format or a node costs beside a plain step.
const TEST_STEPS: usize = 4;

impl Solver {
    /// Whether `value` is in `set` if it passes every host check. Once the steps are used up, the
    /// answer means nothing.
    pub(super) fn holds(&mut self, set: Set, value: &Value) -> bool {
        self.test(&[]).holds(set, value)
    }

    /// Whether one of `values` is shown to be in `set` in at most `steps` steps.
    pub(crate) fn holds_any(&mut self, set: Set, values: &[Value], steps: u64) -> bool {
        self.steps_left = steps;
        values.iter().any(|value| self.holds(set, value)) && self.steps_left > 0
    }

    /// Whether the scalar `value` is in all of `sets`. It is `None` if that takes a host check that fails.
    pub(super) fn membership(&mut self, sets: &[Set], value: &Value) -> Option<bool> {
        // Each check that a run meets is made to fail in a further run, until every outcome has been tried.
        let (mut waiting, mut seen) = (vec![Vec::new()], HashSet::new());
        while let Some(failing) = waiting.pop() {
            let mut test = self.test(&failing);
            if sets.iter().all(|&set| test.holds(set, value)) {
                return failing.is_empty().then_some(true);
            }
            for check in test.passed_checks {
                let mut more = [&failing[..], &[check]].concat();
                more.sort_unstable();
                if seen.insert(more.clone()) {
                    waiting.push(more);
                }
            }
        }
        Some(false)
    }

    fn test<'s>(&'s mut self, failing_checks: &'s [Set]) -> MembershipTest<'s> {
        let memo_below = self.steps_left.saturating_sub(STEPS_BEFORE_MEMO);
        let passed_checks = Vec::new();
        MembershipTest {
            sets: &self.sets,
            steps_left: &mut self.steps_left,
            memo_below,
            memo: None,
            failing_checks,
            passed_checks,
        }
    }

    pub(super) fn holds_all(&mut self, sets: &[Set], value: &Value) -> bool {
        sets.iter().all(|&set| self.holds(set, value))
    }
}

struct MembershipTest<'s> {
    sets: &'s Sets,
    steps_left: &'s mut u64,
    memo_below: u64,
    /// Results by the value's address, which keep shared parts linear.
    memo: Option<HashMap<(Set, usize), bool>>,
    /// The host checks that are taken to fail, and the others that have been met.
    failing_checks: &'s [Set],
    passed_checks: Vec<Set>,
}

impl MembershipTest<'_> {
    fn charge(&mut self, steps: usize) {
        *self.steps_left = self.steps_left.saturating_sub(steps as u64);
    }

    fn holds(&mut self, set: Set, value: &Value) -> bool {
        self.charge(1);
        *self.steps_left > 0 && self.term(set.positive(), value) != set.is_complement()
    }

    fn term(&mut self, set: Set, value: &Value) -> bool {
        let sets = self.sets;
        match (sets.term(set), value) {
            (Term::All(parts), _) => self.all(set, parts, value),
            (Term::Later(slot), _) => self.holds(sets.later[*slot], value),
            (Term::Type(types), _) => types.contains(Types::of(value)),
            (Term::Among(values), _) => values.contains(value),
            (Term::Above { limit, exclusive }, Value::Number(it)) => {
                it > limit || (!exclusive && it == limit)
            }
            (Term::MultipleOf(divisor), Value::Number(number)) => number.is_multiple_of(divisor),
            (Term::Size(Types::STRING, min), Value::String(text)) => text.chars().count() as u64 >= *min,
            (Term::Size(Types::ARRAY, min), Value::Array(items)) => items.len() as u64 >= *min,
            (Term::Size(Types::OBJECT, min), Value::Object(members)) => members.len() as u64 >= *min,
            (Term::Pattern(pattern), Value::String(text)) => {
                self.charge(TEST_STEPS + text.len() / 16);
                let matches = pattern.is_match(text);
                if matches.is_err() {
                    // A pattern that gave up has no answer, so nothing that follows may be trusted.
                    *self.steps_left = 0;
                }
                matches.unwrap_or(false)
            }
            (Term::Format(format), Value::String(text)) => {
                self.charge(TEST_STEPS + text.len() / 16);
                (format.test)(text)
            }
            (Term::Items { span, of, count }, Value::Array(items)) => {
                let mut matches = items[span.within(items.len())].iter().filter(|item| self.holds(*of, item));
                usize::try_from(count - 1).is_ok_and(|last| matches.nth(last).is_some())
            }
            (Term::Unique, Value::Array(items)) => {
                self.charge(super::weight(value));
                items.iter().collect::<HashSet<_>>().len() == items.len()
            }
            (Term::Key(key, of), Value::Object(members)) => {
                members.get(key).is_some_and(|it| self.holds(*of, it))
            }
            (Term::SomeKey { keys, value }, Value::Object(members)) => {
                members.iter().any(|(key, member)| self.holds_key(*keys, key) && self.holds(*value, member))
            }
            (Term::Opaque(index), _) => {
                // A callback must see only values that have passed the rules before it.
                let owner = sets.opaque[*index].owners.iter().find(|owner| self.holds(owner.0, value));
                self.charge(TEST_STEPS * super::weight(value));
                owner.is_some_and(|(_, schema, node)| schema.node_allows(*node, value))
            }
            (Term::NamedCheck(_), _) if !self.failing_checks.contains(&set) => {
                self.passed_checks.push(set);
                true
            }
            _ => false,
        }
    }

    fn all(&mut self, set: Set, parts: &[Set], value: &Value) -> bool {
        if *self.steps_left >= self.memo_below {
            return parts.iter().all(|&part| self.holds(part, value));
        }
        let key = (set, std::ptr::from_ref(value).addr());
        if let Some(&known) = self.memo.get_or_insert_default().get(&key) {
            return known;
        }
        let holds = with_stack(|| parts.iter().all(|&part| self.holds(part, value)));
        self.memo.get_or_insert_default().insert(key, holds);
        holds
    }

    /// A key is tested as a temporary value, whose address will be used again.
    fn holds_key(&mut self, keys: Set, key: &str) -> bool {
        let memo = self.memo.take();
        let holds = self.holds(keys, &key.into());
        self.memo = memo;
        holds
    }
}
