//! Which version of a contract a call was asked for in, once `write` has changed.
//!
//! A client keeps the list that it was given, and its model may be writing a call while it gets a new one. Several
//! clients may also be one caller. So a call may be in any version that its caller has been offered, and only its
//! arguments can say which. If they fit two versions and mean something else in each, the call is refused.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use callpact::guard::{Guard, Judged, Sent};
use callpact_contract::contract::Contract;

/// How long after a client has got a new version a call of its model may still be in the old one.
const LONGEST_TURN: Duration = Duration::from_secs(600);

/// The versions of each contract that one caller has been offered.
pub(super) struct Offered {
    by_contract: HashMap<String, History>,
    /// If it is not, there is no telling when all its clients have a new list.
    is_one_client: bool,
}

struct History {
    latest: u32,
    /// Each earlier version, with the time at which another was offered in its place.
    earlier: Vec<(u32, Instant)>,
}

impl Offered {
    pub(super) fn new(is_one_client: bool) -> Self {
        Self { by_contract: HashMap::new(), is_one_client }
    }

    /// Notes that the caller is given the version that `contract` writes now.
    pub(super) fn note(&mut self, contract: &Contract, now: Instant) {
        let write = contract.write();
        let history = self.by_contract.entry(contract.name().into()).or_insert_with(|| {
            // A caller that is new to the proxy may still stand for clients that have kept an earlier list.
            let earlier = contract.written().into_iter().filter(|_| !self.is_one_client);
            History { latest: write, earlier: earlier.map(|version| (version, now)).collect() }
        });
        let before = std::mem::replace(&mut history.latest, write);
        history.earlier.push((before, now));
        history.earlier.retain(|&(version, _)| version != write);
    }

    /// The version that the caller was last given, if it has listed its tools.
    pub(super) fn latest(&self, contract: &Contract) -> Option<u32> {
        Some(self.by_contract.get(contract.name())?.latest)
    }

    /// The versions that a call may be in.
    pub(super) fn possible(&self, contract: &Contract, now: Instant) -> Vec<u32> {
        let Some(History { latest, earlier }) = self.by_contract.get(contract.name()) else {
            return contract.written();
        };
        let recent = earlier
            .iter()
            .filter(|(_, until)| !self.is_one_client || now.duration_since(*until) < LONGEST_TURN);
        recent.map(|&(version, _)| version).chain([*latest]).collect()
    }
}

/// Which of `guards`, one for each possible version, is to judge `sent`: the first that takes it, or else the very
/// first. One that takes it as it is comes before one that would repair it. `None` if there is no telling.
pub(super) fn choose(guards: Vec<Guard>, sent: &Sent) -> Option<Guard> {
    let tried: Vec<_> = guards.iter().map(|guard| (guard, guard.examine(sent.clone(), None))).collect();
    let is_exact = |judged: &Judged| {
        let repairs = judged.parsed().as_ref().map(|accepted| accepted.repairs());
        repairs.is_ok_and(|all| all.iter().all(|repair| repair.code == callpact::RepairCode::Default))
    };
    let has_exact = tried.iter().any(|(_, judged)| is_exact(judged));
    // An invariant's refusal says nothing against a version, so it is the schema that must take the call.
    let mut fitting =
        tried.iter().filter(|(_, it)| if has_exact { is_exact(it) } else { it.parsed().is_ok() });
    let Some((guard, first)) = fitting.next() else { return guards.first().cloned() };
    let meaning = |judged: &Judged| judged.outcome().ok().map(|accepted| accepted.value().clone());
    fitting.all(|(_, other)| meaning(other) == meaning(first)).then(|| Guard::clone(guard))
}
