//! Limits on the rates of repair and refusal, for a job that is to fail above them.

use std::fmt;
use std::str::FromStr;

use crate::{Counts, Error, ErrorKind, Result};

/// A share of calls, from 0 to 1. It parses from `5%` or `0.05`, and displays as a percentage.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Rate(pub f64);

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // Moving the point in the text rounds once, as dividing two counts does. A rate at its limit then equals it.
        let share = match text.strip_suffix('%') {
            Some(percent) => format!("{}e-2", percent.trim_end()).parse::<f64>().ok(),
            // A bare 1 is more likely meant as 1% than as a limit that nothing can exceed.
            None => text.parse().ok().filter(|&share| share < 1.0),
        };
        let share = share.filter(|share| (0.0..=1.0).contains(share));
        share.map(Self).ok_or_else(|| ErrorKind::Invalid.error("expected a rate such as 5% or 0.05"))
    }
}

impl fmt::Display for Rate {
    /// It has one decimal, and more where that would show some calls as none, or nearly all as all.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = self.0 * 100.0;
        let distance = percent.min(100.0 - percent);
        let decimals = if distance > 0.0 { (-distance.log10().floor()).clamp(1.0, 9.0) as usize } else { 1 };
        f.pad(&format!("{}%", format!("{percent:.decimals$}").trim_end_matches('0').trim_end_matches('.')))
    }
}

/// The highest rates that pass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RateLimits {
    /// That of repairs.
    pub repairs: Option<Rate>,
    /// That of refusals.
    pub refusals: Option<Rate>,
}

impl RateLimits {
    /// What keeps `counts` from passing. Where there is a limit, having no calls does.
    pub fn breaches(&self, counts: &Counts) -> Vec<String> {
        if counts.calls == 0 && *self != Self::default() {
            return vec!["there are no calls, so no rate is known".into()];
        }
        let mut breaches = Vec::new();
        for (what, part, rate, limit) in [
            ("repaired", counts.repaired, counts.repair_rate(), self.repairs),
            ("refused", counts.refused, counts.refusal_rate(), self.refusals),
        ] {
            if let Some((rate, limit)) = rate.map(Rate).zip(limit).filter(|(rate, limit)| rate > limit) {
                breaches.push(format!("{part} of {} calls {what}: {rate} is above {limit}", counts.calls));
            }
        }
        breaches
    }
}
