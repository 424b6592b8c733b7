//! Counting calls without reading them.
//!
//! Each call is stored with the number of its [`Profile`], and the database keeps a count for each label, state, day
//! and profile, in the transaction that changes the call. A report reads those counts, and so takes a time that
//! depends on how varied the calls are, and not on how many there are.
//!
//! Three kinds of call are not taken from the counts. Those in a part of a day, and those that a filter chooses by
//! several labels or by what they retry, are grouped by the database. Those with no profile, or with an outdated
//! one, are read one by one. All of that is one statement, so every call is seen exactly once. If too many would have
//! to be read, they are given their profiles first. A user who may not write then scans the calls instead, as
//! everyone does in a ledger of an older format. Every way gives the same [`Census`].

mod listing;
mod profile;
mod update;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

pub use self::listing::{CallPage, Cursor, Order, Paging};
pub(crate) use self::profile::{KnownProfiles, Profile, label_ids};
use self::profile::{Profiler, label_id};
use crate::filter::Condition;
use crate::reader::{Reader, Sealed};
use crate::store::{COUNTED_FROM_FORMAT, Cell, Row};
use crate::{Cause, CauseKind, ErrorKind, Filter, Ledger, Record, Records, Result, Selection, State, Time};

/// With more uncounted calls than this, a report counts them for good if it may.
const FEW_UNCOUNTED: usize = 50;
/// With more than this, reading them one by one is no better than a scan.
const MOST_UNCOUNTED: usize = 5000;

/// Calls that share a day, a profile and a state.
pub(crate) struct Bucket {
    pub(crate) day: Time,
    pub(crate) profile: Arc<Profile>,
    pub(crate) state: State,
    pub(crate) corrected: bool,
    pub(crate) calls: u64,
    origin: Origin,
}

enum Origin {
    /// They are counted under this number, and were made between these two times.
    Counted { profile: i64, earliest: i64, latest: i64 },
    /// They were read, and this is the oldest. Except in a scan it is the only one.
    Read(Cursor),
}

impl Bucket {
    fn of(record: &Record, profile: Arc<Profile>, seq: i64) -> Self {
        let (day, origin) = (record.time.start_of_day(), Origin::Read(Cursor { time: record.time, seq }));
        Self { day, profile, state: record.state, corrected: record.correction.is_some(), calls: 1, origin }
    }

    /// Whether its calls are in review for a side effect, and not for a refusal.
    pub(crate) fn waits_for_settlement(&self) -> bool {
        self.state == State::ManualReview && (self.corrected || !self.profile.is_refused())
    }

    /// Why its calls are in review, if they are.
    pub(crate) fn waits_for(&self) -> impl Iterator<Item = &Cause> {
        static UNFINISHED: LazyLock<[Cause; 1]> = LazyLock::new(|| [Cause::unfinished()]);
        let causes = match self.state {
            _ if self.waits_for_settlement() => &UNFINISHED[..],
            State::ManualReview => &self.profile.causes,
            _ => &[],
        };
        causes.iter().filter(|cause| cause.kind != CauseKind::Repair)
    }
}

/// The calls that a selection chooses, in buckets. Several buckets may be alike.
pub(crate) struct Census {
    ledger: Ledger,
    selection: Selection,
    pub(crate) buckets: Vec<Bucket>,
    is_scan: bool,
}

impl Census {
    pub(crate) fn calls(&self) -> u64 {
        self.buckets.iter().map(|bucket| bucket.calls).sum()
    }
}

/// What the one statement gave.
struct Counted {
    buckets: Vec<Bucket>,
    /// The numbers of the rows that are in no bucket, up to one more than [`MOST_UNCOUNTED`].
    uncounted: Vec<i64>,
    outdated: Vec<i64>,
}

impl Ledger {
    pub(crate) fn census(&self, selection: &Selection) -> Result<Census> {
        let filter = &selection.filter;
        filter.condition()?;
        self.expire_claims()?;
        let mut profiler = Profiler::new(self);
        let (mut buckets, is_scan) = match self.stored_buckets(filter, &mut profiler) {
            Ok(Some(buckets)) => (buckets, false),
            // PostgreSQL may let a user read the calls and not the counts.
            Err(error) if error.kind() != ErrorKind::ReadOnly => return Err(error),
            _ => (self.scanned_buckets(filter, &mut profiler)?, true),
        };
        buckets.retain(|bucket| selection.takes_bucket(bucket));
        Ok(Census { ledger: self.clone(), selection: selection.clone(), buckets, is_scan })
    }

    /// `None` if the counts cannot serve.
    fn stored_buckets(&self, filter: &Filter, profiler: &mut Profiler) -> Result<Option<Vec<Bucket>>> {
        if self.store.format()? < COUNTED_FROM_FORMAT {
            return Ok(None);
        }
        let mut counted = self.read_counts(filter, profiler)?;
        if counted.uncounted.len() > FEW_UNCOUNTED
            && self.count_anew(&counted.outdated, profiler, |_| {})? > 0
        {
            counted = self.read_counts(filter, profiler)?;
        }
        if counted.uncounted.len() > MOST_UNCOUNTED {
            return Ok(None);
        }
        for found in self.stored_by_number(&counted.uncounted) {
            let (seq, stored) = found?;
            let record = profiler.reader.read(stored)?;
            if filter.matches(&record) {
                counted.buckets.push(Bucket::of(&record, Arc::new(Profile::of(&record)), seq));
            }
        }
        Ok(Some(counted.buckets))
    }

    /// Runs the statement, and runs it again for as long as it shows further profiles to be outdated.
    fn read_counts(&self, filter: &Filter, profiler: &mut Profiler) -> Result<Counted> {
        let mut outdated = Vec::new();
        loop {
            let (statement, known) = (counts_query(filter, &outdated)?, outdated.len());
            let (mut buckets, mut uncounted) = (Vec::new(), Vec::new());
            for row in self.store.query(&statement.sql, &statement.cells)? {
                let Some(id) = row[0].integer() else {
                    uncounted.extend(row[1].integer());
                    continue;
                };
                match profiler.meaning(id)? {
                    Some(profile) => buckets.push(counted_bucket(&row, id, profile)?),
                    None if !outdated.contains(&id) => outdated.push(id),
                    None => {}
                }
            }
            if outdated.len() == known {
                return Ok(Counted { buckets, uncounted, outdated });
            }
        }
    }

    fn scanned_buckets(&self, filter: &Filter, profiler: &mut Profiler) -> Result<Vec<Bucket>> {
        let (mut profiles, mut buckets) = (HashMap::new(), HashMap::<_, Bucket>::new());
        let mut records = self.scan(filter)?;
        while let Some(found) = records.next_numbered() {
            let (seq, record) = found?;
            let profile = Profile::of(&record);
            let id = profiler.id_of(&profile)?;
            let new =
                Bucket::of(&record, profiles.entry(id).or_insert_with(|| Arc::new(profile)).clone(), seq);
            let bucket =
                buckets.entry((new.day, id, new.state, new.corrected)).or_insert(Bucket { calls: 0, ..new });
            bucket.calls += 1;
            if let Origin::Read(oldest) = &mut bucket.origin {
                *oldest = Cursor { time: record.time, seq }.min(*oldest);
            }
        }
        Ok(buckets.into_values().collect())
    }

    fn scan(&self, filter: &Filter) -> Result<Records> {
        Records::new(self, filter, filter.condition()?, Reader::new(&self.without_keys(), None, Sealed::Open))
    }
}

fn counted_bucket(row: &Row, id: i64, profile: Arc<Profile>) -> Result<Bucket> {
    let integer = |index: usize| row[index].integer().unwrap_or_default();
    Ok(Bucket {
        day: Time::from_unix_millis(integer(1)),
        profile,
        state: row[2].text().unwrap_or_default().parse()?,
        corrected: integer(3) != 0,
        calls: row[4].count(),
        origin: Origin::Counted { profile: id, earliest: integer(5), latest: integer(6) },
    })
}

/// The condition for the calls that no count stands for.
fn uncounted_condition(outdated: &[i64]) -> String {
    match outdated {
        [] => "profile IS NULL".into(),
        _ => format!("(profile IS NULL OR profile IN ({}))", listed(outdated)),
    }
}

fn listed(numbers: &[i64]) -> String {
    numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")
}

/// The one statement. A row is a profile, day, state, `corrected`, count, and earliest and latest time. For an
/// uncounted call it is null, and then the number of the call's row.
fn counts_query(filter: &Filter, outdated: &[i64]) -> Result<Condition> {
    let mut parts = Vec::new();
    let grouped = |since, until| -> Result<Condition> {
        let Condition { sql, cells } = filter.beyond_profile(since, until).condition()?;
        // Adding 0 keeps a database from grouping along the index of profiles, past every other time.
        let sql = format!(
            "SELECT profile + 0, recorded_at - (recorded_at % 86400000 + 86400000) % 86400000, state, \
             CAST(CASE WHEN correction IS NULL THEN 0 ELSE 1 END AS BIGINT), COUNT(*), MIN(recorded_at), \
             MAX(recorded_at) FROM callpact_calls WHERE {sql} AND profile + 0 IS NOT NULL GROUP BY 1, 2, 3, 4"
        );
        Ok(Condition { sql, cells })
    };
    let first_day =
        filter.since.map(|since| if since == since.start_of_day() { since } else { since.next_day() });
    let end = filter.until.map(Time::start_of_day);
    let has_whole_day = first_day.zip(end).is_none_or(|(first, end)| first < end);
    if filter.retry_of.is_some() || filter.labels.len() > 1 || !has_whole_day {
        parts.push(grouped(filter.since, filter.until)?);
    } else {
        parts.push(whole_days(filter, first_day, end));
        if first_day != filter.since {
            parts.push(grouped(filter.since, first_day)?);
        }
        if end != filter.until {
            parts.push(grouped(end, filter.until)?);
        }
    }
    let (condition, most) = (uncounted_condition(outdated), MOST_UNCOUNTED + 1);
    let mut sql = format!(
        "SELECT CAST(NULL AS BIGINT), seq, CAST(NULL AS TEXT), seq, seq, seq, seq FROM (SELECT seq FROM callpact_calls \
         WHERE {condition} ORDER BY profile, state, recorded_at, seq LIMIT {most}) AS uncounted"
    );
    let mut cells = Vec::new();
    for part in parts {
        sql.extend([" UNION ALL ", &part.sql]);
        cells.extend(part.cells);
    }
    Ok(Condition { sql, cells })
}

fn whole_days(filter: &Filter, first: Option<Time>, end: Option<Time>) -> Condition {
    // Naming the states lets the key's next column, the day, be used.
    let states = [State::Migrated, State::Processed, State::ManualReview, State::Dismissed];
    let wanted = states.into_iter().filter(|&state| filter.takes_state(state, true, true));
    let states = wanted.map(|state| format!("'{state}'")).collect::<Vec<_>>().join(", ");
    let label = filter.labels.iter().next().map_or(0, |(name, value)| label_id(name, value));
    let Condition { sql, cells } =
        Condition { sql: format!("label = ? AND state IN ({states})"), cells: vec![Cell::from(label)] }
            .and_given("day >= ?", first)
            .and_given("day < ?", end);
    let sql = format!(
        "SELECT profile, day, state, corrected, CAST(SUM(calls) AS BIGINT), MIN(earliest), MAX(latest) \
         FROM callpact_counts WHERE {sql} GROUP BY state, day, profile, corrected HAVING SUM(calls) > 0"
    );
    Condition { sql, cells }
}
