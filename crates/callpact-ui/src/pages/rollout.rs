//! Each contract's phase, what blocks the next, what replay would change, and the keys worth adopting.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use askama::Template;
use callpact::Value;
use callpact_contract::contract::Contract;
use callpact_ledger::{
    Change, Difference, Extent, Filter, Phase, Proposal, Readiness, ReplayOptions, Rollout,
};

use super::{Answer, Page, PageError, ROLLOUT, Visit, sentence};
use crate::Site;
use crate::params::Params;
use crate::words;

const LISTED_CHANGES: usize = 10;
const LISTED_TOOLS: usize = 12;
/// As much as a main thread has, so that a value which `callpact status` can read is read here too.
const STACK_BYTES: usize = 8 << 20;

/// A replay of all of a contract's calls, which takes too long for a page to wait for.
#[derive(Default)]
struct WholeReplay {
    replayed: AtomicU64,
    result: OnceLock<callpact_ledger::Result<Rollout>>,
}

/// The latest whole replay of each contract, by its name.
#[derive(Default)]
pub(crate) struct WholeReplays(Mutex<HashMap<String, Arc<WholeReplay>>>);

impl WholeReplays {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<WholeReplay>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct ContractRollout {
    rollout: Rollout,
    /// How many calls a whole replay has read so far, if one is running.
    running: Option<u64>,
    failure: Option<String>,
    /// Whether there are more calls than a page replays by itself.
    is_sampled: bool,
}

#[derive(Template)]
#[template(path = "rollout.html")]
struct RolloutPage {
    contracts: Vec<ContractRollout>,
    /// The keys worth adopting in tools that have no contract.
    tools: Vec<Proposal>,
}

pub(super) fn show(visit: &Visit) -> Result<Answer, PageError> {
    let contracts = visit.site.options.contracts.iter().map(|contract| rollout_of(visit.site, contract));
    let page = RolloutPage {
        contracts: contracts.collect::<Result<_, _>>()?,
        tools: visit.site.ledger.tool_proposals(LISTED_TOOLS)?,
    };
    let reloads = page.contracts.iter().any(|it| it.running.is_some());
    Ok(Answer::Page(Page { reloads, ..Page::new(ROLLOUT, "Rollout", &page)? }))
}

fn replay_options(site: &Site) -> ReplayOptions {
    ReplayOptions { most_changes: LISTED_CHANGES, ..site.options.replay.clone() }
}

fn rollout_of(site: &Site, contract: &Contract) -> Result<ContractRollout, PageError> {
    let (all, go_on) = (Filter::default(), || ControlFlow::Continue(()));
    let sample = site.ledger.rollout(contract, &all, &replay_options(site), Extent::Sample, go_on)?;
    let whole = site.whole_replays.lock().get(contract.name()).cloned();
    let result = whole.as_ref().and_then(|it| it.result.get());
    // An earlier "safe" must not hide what the newest calls show.
    let still_holds = |whole: &&Rollout| {
        !sample.is_whole()
            && whole.status.write == sample.status.write
            && (sample.readiness() != Readiness::Blocked || whole.readiness() == Readiness::Blocked)
    };
    Ok(ContractRollout {
        running: whole.as_ref().filter(|_| result.is_none()).map(|it| it.replayed.load(Ordering::Relaxed)),
        is_sampled: !sample.is_whole(),
        failure: result.and_then(|it| it.as_ref().err()).map(sentence),
        rollout: result.and_then(|it| it.as_ref().ok()).filter(still_holds).cloned().unwrap_or(sample),
    })
}

/// Starts a whole replay of the contract that `form` names, unless one is running.
pub(super) fn replay_all(visit: &Visit, form: &Params) -> Result<Answer, PageError> {
    let site = visit.site;
    let contract = site
        .ledger
        .contract(form.text("name"))
        .ok_or_else(|| PageError::bad_request("There is no such contract."))?;
    let mut replays = site.whole_replays.lock();
    if replays.get(contract.name()).is_none_or(|it| it.result.get().is_some()) {
        let replay = Arc::new(WholeReplay::default());
        let (shared, ledger, own, options) =
            (replay.clone(), site.ledger.clone(), contract.clone(), replay_options(site));
        let run = move || {
            let count = || {
                shared.replayed.fetch_add(1, Ordering::Relaxed);
                ControlFlow::Continue(())
            };
            _ = shared.result.set(ledger.rollout(&own, &Filter::default(), &options, Extent::Whole, count));
        };
        let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run);
        started.map_err(|error| PageError::bad_request(format!("The replay could not start: {error}.")))?;
        replays.insert(contract.name().into(), replay);
    }
    Ok(Answer::Redirect("./rollout".into()))
}

impl ContractRollout {
    /// Each phase's name and meaning, and whether it is the present one.
    fn phases(&self) -> [(&'static str, String, bool); 3] {
        let (status, newest) = (&self.rollout.status, self.rollout.status.newest);
        [
            (Phase::ReadBoth, "Read both", format!("Version {newest} is understood, but not yet asked for.")),
            (Phase::WriteNew, "Write the new", format!("Models are asked for version {newest}.")),
            (Phase::RetireOld, "Retire the old", format!("Only version {newest} is left.")),
        ]
        .map(|(phase, name, meaning)| (name, meaning, phase == status.phase))
    }

    /// The class and the words of the verdict on the next phase.
    fn verdict(&self) -> (&'static str, String) {
        let status = &self.rollout.status;
        let step = match status.phase {
            Phase::ReadBoth => format!("ask models for version {}", status.newest),
            _ => "retire the older versions".into(),
        };
        match self.rollout.readiness() {
            Readiness::Safe => ("good", format!("It is safe to {step}.")),
            Readiness::Unknown => {
                ("", format!("The newest calls show no reason not to {step}. Replay all calls to be sure."))
            }
            _ if status.phase != Phase::RetireOld => ("fault", format!("It is not yet safe to {step}.")),
            _ if status.blockers.is_empty() => {
                ("good", "There is one version, so no rollout is under way.".into())
            }
            _ => ("fault", "No rollout is under way, but something needs a look.".into()),
        }
    }

    fn calls(&self) -> Params {
        Params::default().with("name", &self.rollout.status.name)
    }

    fn calls_in(&self, version: &Option<u32>) -> Params {
        version.map_or_else(|| self.calls(), |version| self.calls().with("version", version))
    }

    fn change_words(&self, change: &Change) -> String {
        match &change.difference {
            Difference::Refused => "Is now refused".into(),
            Difference::Accepted => "Is now accepted".into(),
            Difference::Value(path, _) => words::place_name(path),
            Difference::Decision(name) => format!("The decision “{name}”"),
            _ => "The outcome".into(),
        }
    }
}

fn patch(proposal: &Proposal) -> String {
    format!("{:#}", Value::from(proposal.patch.clone()))
}
