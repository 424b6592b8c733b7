//! A rate by day.
//!
//! The SVG holds only lines, and stretches to any width. The axes, links and tips are HTML around it, so they stay
//! readable on a narrow screen, and no stored text is ever written into the SVG. The style sheet gives the colours.

use askama::Template;
use callpact_ledger::{CallOutcome, Counts, Day, Time};
use plotters::prelude::*;

use crate::params::Params;
use crate::words::{counted, day, number, share};

/// Over a longer time, each column stands for several days.
const MOST_COLUMNS: i64 = 120;
pub(crate) const DAY_MILLIS: i64 = 86_400_000;
const SIZE: (u32, u32) = (1200, 400);

/// One column of a chart: a day, or several.
pub(crate) struct Period {
    pub(crate) first_day: Time,
    pub(crate) last_day: Time,
    pub(crate) counts: Counts,
    /// The number in the list of changes of the first that falls in it.
    pub(crate) mark: Option<usize>,
}

impl Period {
    /// Every period from the first of `days` to the last, also those with no calls.
    pub(crate) fn covering(days: &[Day]) -> Vec<Self> {
        let day_number = |it: &Day| it.start.unix_millis().div_euclid(DAY_MILLIS);
        let (Some(first), Some(last)) = (days.first().map(day_number), days.last().map(day_number)) else {
            return Vec::new();
        };
        let length = (last - first) / MOST_COLUMNS + 1;
        let start = |day: i64| Time::from_unix_millis(day.min(last).saturating_mul(DAY_MILLIS));
        let empty = |index: i64| Self {
            first_day: start(first + index * length),
            last_day: start(first + index * length + length - 1),
            counts: Counts::default(),
            mark: None,
        };
        let mut periods: Vec<_> = (0..=(last - first) / length).map(empty).collect();
        for it in days {
            let counts = &mut periods[((day_number(it) - first) / length) as usize].counts;
            counts.calls += it.counts.calls;
            counts.repaired += it.counts.repaired;
            counts.refused += it.counts.refused;
        }
        periods
    }

    pub(crate) fn name(&self) -> String {
        match self.first_day == self.last_day {
            true => day(self.first_day),
            false => format!("{} to {}", day(self.first_day), day(self.last_day)),
        }
    }

    /// `filters`, narrowed to this period.
    pub(crate) fn within(&self, filters: &Params) -> Params {
        filters.with("from", self.first_day.date()).with("to", self.last_day.date())
    }
}

struct Column {
    link: Option<String>,
    period: String,
    reading: String,
    mark: Option<usize>,
}

#[derive(Template)]
#[template(path = "chart.html")]
pub(crate) struct RateChart {
    title: &'static str,
    class: &'static str,
    /// The top of the scale, in percent.
    top: f64,
    svg: String,
    columns: Vec<Column>,
    ends: [String; 2],
}

impl RateChart {
    /// The share of the calls that were repaired, or else refused. Each column leads to those calls among `filters`.
    pub(crate) fn new(periods: &[Period], outcome: CallOutcome, filters: &Params) -> Self {
        let (title, class, part): (_, _, fn(&Counts) -> u64) = match outcome {
            CallOutcome::Repaired => ("Repaired", "repair", |counts| counts.repaired),
            _ => ("Refused", "fault", |counts| counts.refused),
        };
        let percent = |it: &Period| {
            (it.counts.calls > 0).then(|| 100.0 * part(&it.counts) as f64 / it.counts.calls as f64)
        };
        let rates: Vec<_> = periods.iter().map(percent).collect();
        let highest = rates.iter().flatten().copied().fold(0.0, f64::max);
        let top = [1.0, 2.0, 4.0, 10.0, 20.0, 30.0, 40.0, 60.0, 80.0]
            .into_iter()
            .find(|&top| top >= highest)
            .unwrap_or(100.0);
        let column = |it: &Period| Column {
            link: (it.counts.calls > 0)
                .then(|| it.within(filters).with("outcome", outcome.as_str()).link("calls")),
            period: it.name(),
            reading: format!(
                "{} {}: {} of {}",
                share(part(&it.counts), it.counts.calls),
                outcome.as_str(),
                number(part(&it.counts)),
                counted(it.counts.calls, "call")
            ),
            mark: it.mark,
        };
        let ends = [periods.first().map(|it| it.first_day), periods.last().map(|it| it.last_day)];
        Self {
            title,
            class,
            top,
            svg: draw(&rates, top).expect("drawing into a string cannot fail"),
            columns: periods.iter().map(column).collect(),
            ends: ends.map(|it| it.map(day).unwrap_or_default()),
        }
    }
}

/// A line through the middle of each column. It has gaps where there were no calls, since those days have no rate.
fn draw(rates: &[Option<f64>], top: f64) -> Result<String, Box<dyn std::error::Error>> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&area).build_cartesian_2d(0.0..rates.len() as f64, 0.0..top)?;
        let points: Vec<_> =
            rates.iter().enumerate().map(|(index, rate)| Some((index as f64 + 0.5, (*rate)?))).collect();
        for run in points.split(Option::is_none).filter(|run| !run.is_empty()) {
            let mut line: Vec<_> = run.iter().flatten().copied().collect();
            // The line reaches the edges of its columns, so that a lone day shows too.
            let (first, last) = (line[0], line[line.len() - 1]);
            line.insert(0, (first.0 - 0.5, first.1));
            line.push((last.0 + 0.5, last.1));
            chart.draw_series(AreaSeries::new(line, 0.0, BLACK).border_style(BLACK))?;
        }
        area.present()?;
    }
    Ok(svg.replacen("<svg ", "<svg preserveAspectRatio=\"none\" aria-hidden=\"true\" ", 1))
}
