//! Moments and lengths of time, as users write them.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chrono::{DateTime, NaiveDate, NaiveTime, SecondsFormat};

use crate::{Error, ErrorKind, Result};

const DAY_MILLIS: i64 = 86_400_000;

/// A moment, to the millisecond. It displays as RFC 3339 in UTC.
///
/// It parses from RFC 3339, from a date (its start in UTC), from a count since 1970, or from an age such as `36h`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// This machine's present.
    pub fn now() -> Self {
        Self(0).after(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
    }

    /// The moment `age` ago.
    pub fn ago(age: Duration) -> Self {
        Self(Self::now().0.saturating_sub(milliseconds(age)))
    }

    /// The moment that many milliseconds after the start of 1970.
    pub const fn from_unix_millis(millis: i64) -> Self {
        Self(millis)
    }

    /// Milliseconds since the start of 1970.
    pub const fn unix_millis(self) -> i64 {
        self.0
    }

    /// The first moment of its day in UTC.
    #[must_use]
    pub const fn start_of_day(self) -> Self {
        Self(self.0.saturating_sub(self.0.rem_euclid(DAY_MILLIS)))
    }

    /// The first moment of the day after it.
    #[must_use]
    pub const fn next_day(self) -> Self {
        Self(self.start_of_day().0.saturating_add(DAY_MILLIS))
    }

    /// Its date in UTC, such as `2026-05-01`.
    pub fn date(self) -> String {
        DateTime::from_timestamp_millis(self.0)
            .map_or_else(|| self.to_string(), |it| it.date_naive().to_string())
    }

    pub(crate) fn after(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(milliseconds(wait)))
    }

    /// The offset may lack its colon, as `strftime` writes it, or after a space its minutes, as PostgreSQL does.
    pub(crate) fn from_rfc3339(text: &str) -> Option<Self> {
        let time = DateTime::parse_from_rfc3339(text);
        time.or_else(|_| DateTime::parse_from_str(text, "%Y-%m-%dT%H:%M:%S%.f%z"))
            .or_else(|_| DateTime::parse_from_str(text, "%Y-%m-%d %H:%M:%S%.f%#z"))
            .ok()
            .map(|time| Self(time.timestamp_millis()))
    }

    /// Seconds, milliseconds, microseconds or nanoseconds since 1970. The unit is the one that gives a time between
    /// the years 2001 and 2286, which at most one does.
    pub(crate) fn from_epoch(number: &str) -> Option<Self> {
        let count: f64 = number.parse().ok()?;
        let readings = [count * 1e3, count, count / 1e3, count / 1e6];
        readings
            .into_iter()
            .find(|millis| (1e12..1e13).contains(millis))
            .map(|millis| Self(millis.round() as i64))
    }
}

fn milliseconds(length: Duration) -> i64 {
    i64::try_from(length.as_millis()).unwrap_or(i64::MAX)
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let start = |date: NaiveDate| Self(date.and_time(NaiveTime::MIN).and_utc().timestamp_millis());
        let time = Self::from_rfc3339(text)
            .or_else(|| text.parse().ok().map(start))
            .or_else(|| Self::from_epoch(text));
        time.or_else(|| parse_duration(text).ok().map(Self::ago)).ok_or_else(|| {
            ErrorKind::Invalid.error("expected a time such as 2026-05-01, 2026-05-01T09:30:00Z or 7d (ago)")
        })
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match DateTime::from_timestamp_millis(self.0) {
            Some(time) => f.pad(&time.to_rfc3339_opts(SecondsFormat::Millis, true)),
            None => write!(f, "{} ms after 1970", self.0),
        }
    }
}

/// Reads a whole number and a unit: `ms`, `s`, `m`, `h`, `d` or `w`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    const UNITS: [(&str, u64); 6] =
        [("ms", 1), ("s", 1_000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000), ("w", 604_800_000)];
    let length = UNITS
        .iter()
        .find_map(|(unit, size)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(*size));
    length
        .map(Duration::from_millis)
        .ok_or_else(|| ErrorKind::Invalid.error("expected a length of time such as 45s, 10m, 12h, 30d or 2w"))
}
