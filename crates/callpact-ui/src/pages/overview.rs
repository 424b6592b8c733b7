//! The overview: rates by day, causes, versions and the queue.

use std::collections::BTreeMap;

use askama::Template;
use callpact_ledger::{CallOutcome, CauseCount, CauseKind, Overview, Switch, SwitchKind, Time, VersionShare};

use super::filters::{self, FilterBar};
use super::{Answer, OVERVIEW, Page, PageError, Visit};
use crate::chart::{Period, RateChart};
use crate::params::Params;
use crate::words;

/// How many causes of each kind, changes and tools are listed. A filter leads to the others.
const MOST_CAUSES: usize = 8;
const MOST_CHANGE_DAYS: usize = 12;
const MOST_VERSIONED: usize = 12;

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    bar: FilterBar,
    filters: Params,
    overview: &'a Overview,
    charts: [RateChart; 2],
    periods: Vec<Period>,
    /// The changes of each marked period, with its first day that has one.
    marks: Vec<(Time, Vec<&'a Switch>)>,
    rankings: [Ranking<'a>; 2],
    /// Each contract with all its calls and its versions.
    versions: Vec<(&'a str, u64, Vec<&'a VersionShare>)>,
}

struct Ranking<'a> {
    title: &'static str,
    class: &'static str,
    when_empty: &'static str,
    causes: Vec<&'a CauseCount>,
    /// The link that lists all causes, if some are left out.
    more: Option<String>,
}

pub(super) fn show(visit: &Visit) -> Result<Answer, PageError> {
    let overview = visit.site.ledger.overview(&filters::selection(&visit.query)?)?;
    let filters = filters::all(&visit.query);
    let mut periods = Period::covering(&overview.days);
    let most_causes = if visit.query.get("causes").is_some() { 500 } else { MOST_CAUSES };
    let ranking = |title, class, when_empty, is_repair: bool| {
        let mut causes: Vec<_> =
            overview.causes.iter().filter(|it| (it.cause.kind == CauseKind::Repair) == is_repair).collect();
        let more = (causes.len() > most_causes && most_causes == MOST_CAUSES)
            .then(|| filters.with("causes", "all").link(""));
        causes.truncate(most_causes);
        Ranking { title, class, when_empty, causes, more }
    };
    let page = OverviewPage {
        bar: FilterBar::new("", &visit.query, &overview.choices),
        marks: mark_changes(&mut periods, &overview.switches),
        charts: [CallOutcome::Refused, CallOutcome::Repaired]
            .map(|outcome| RateChart::new(&periods, outcome, &filters)),
        rankings: [
            ranking("Why calls were refused", "fault", "No call was refused.", false),
            ranking("What was repaired", "repair", "No call needed a repair.", true),
        ],
        versions: by_contract(&overview.versions),
        overview: &overview,
        periods,
        filters,
    };
    Ok(Answer::Page(Page::new(OVERVIEW, "Overview", &page)?))
}

/// Numbers the latest periods in which a model, prompt or version changed, and gives their changes in that order.
fn mark_changes<'a>(periods: &mut [Period], switches: &'a [Switch]) -> Vec<(Time, Vec<&'a Switch>)> {
    let mut by_period: BTreeMap<usize, Vec<&Switch>> = BTreeMap::new();
    for switch in switches {
        by_period.entry(periods.partition_point(|it| it.last_day < switch.day)).or_default().push(switch);
    }
    let (older, mut marks) = (by_period.len().saturating_sub(MOST_CHANGE_DAYS), Vec::new());
    for (index, switches) in by_period.into_iter().skip(older) {
        if let Some(period) = periods.get_mut(index) {
            marks.push((switches[0].day, switches));
            period.mark = Some(marks.len());
        }
    }
    marks
}

/// The contracts with the most calls. A plain tool has no versions.
fn by_contract(shares: &[VersionShare]) -> Vec<(&str, u64, Vec<&VersionShare>)> {
    let mut by_name: BTreeMap<&str, Vec<&VersionShare>> = BTreeMap::new();
    for share in shares {
        by_name.entry(&share.name).or_default().push(share);
    }
    by_name.retain(|_, shares| shares.iter().any(|it| it.version.is_some()));
    let mut contracts: Vec<_> = by_name
        .into_iter()
        .map(|(name, shares)| (name, shares.iter().map(|it| it.calls).sum::<u64>(), shares))
        .collect();
    contracts.sort_by_key(|(_, calls, _)| std::cmp::Reverse(*calls));
    contracts.truncate(MOST_VERSIONED);
    contracts
}

impl OverviewPage<'_> {
    /// What a change is of, as its filter is named.
    fn subject(&self, switch: &Switch) -> &'static str {
        match switch.kind {
            SwitchKind::Model => "model",
            SwitchKind::Prompt => "prompt",
            SwitchKind::Version => "version",
        }
    }

    fn calls_of_version(&self, share: &VersionShare) -> String {
        let named = self.filters.with("name", &share.name);
        share.version.map_or_else(|| named.clone(), |version| named.with("version", version)).link("calls")
    }
}
