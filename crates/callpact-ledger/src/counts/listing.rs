//! The calls behind a count, a page at a time.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::str::FromStr;

use super::{Bucket, Census, Origin};
use crate::filter::Condition;
use crate::reader::{Reader, Sealed};
use crate::store::{Cell, row};
use crate::{Error, ErrorKind, Ledger, Record, Result, Selection, State, Time};

/// The most calls on one page.
const LARGEST_PAGE: usize = 1000;
/// How many rows one statement fetches. They are few, since one call may take many megabytes.
const FETCHED_AT_ONCE: usize = 16;

/// In which order calls are listed. Those of one moment are in the order in which they were stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The latest call comes first.
    #[default]
    NewestFirst,
    /// The earliest call comes first.
    OldestFirst,
}

/// A call's place in a list. It displays as, and parses from, a short word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub(crate) time: Time,
    pub(crate) seq: i64,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.time.unix_millis(), self.seq)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = |(time, seq): (&str, &str)| {
            Some(Self { time: Time::from_unix_millis(time.parse().ok()?), seq: seq.parse().ok()? })
        };
        text.split_once('.')
            .and_then(read)
            .ok_or_else(|| ErrorKind::Invalid.error("that is no place in a list"))
    }
}

/// Which page of a list is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paging {
    /// The list's order.
    pub order: Order,
    /// The [`CallPage::next`] of the page before.
    pub after: Option<Cursor>,
    /// How many calls: 50 by default, and from 1 to 1,000.
    pub size: usize,
}

impl Default for Paging {
    fn default() -> Self {
        Self { order: Order::default(), after: None, size: 50 }
    }
}

/// One page of the calls that a selection chooses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallPage {
    /// The calls, each as [`Ledger::get`] gives it.
    pub records: Vec<Record>,
    /// How many are on all pages together.
    pub total: u64,
    /// Where the next page starts, if there is one.
    pub next: Option<Cursor>,
}

impl Ledger {
    /// One page of the calls that `selection` chooses.
    pub fn calls(&self, selection: &Selection, paging: &Paging) -> Result<CallPage> {
        let (census, size) = (self.census(selection)?, paging.size.clamp(1, LARGEST_PAGE));
        let mut places = census.first_calls(|_| true, &Paging { size: size + 1, ..*paging })?;
        let next = (places.len() > size).then(|| places[size - 1]);
        places.truncate(size);
        let mut reader = Reader::new(self, None, Sealed::Open);
        let records = self.stored_at(&places).map(|stored| reader.read(stored?)).collect::<Result<_>>()?;
        Ok(CallPage { records, total: census.calls(), next })
    }

    /// The place of a call in every list, for a page that starts after it.
    pub fn cursor_at(&self, request_id: &str) -> Result<Cursor> {
        let time = self.stored(request_id)?.time;
        let rows =
            self.store.query("SELECT seq FROM callpact_calls WHERE request_id = ?", &[request_id.into()])?;
        Ok(Cursor { time, seq: rows.first().and_then(|row| row[0].integer()).unwrap_or_default() })
    }

    /// The stored records at `places`, in that order, but for those that have been pruned.
    pub(crate) fn stored_at(&self, places: &[Cursor]) -> impl Iterator<Item = Result<Record>> {
        let numbers: Vec<_> = places.iter().map(|place| place.seq).collect();
        self.stored_by_number(&numbers).map(|found| found.map(|(_, record)| record))
    }

    /// The same for the rows with these numbers, each with its number.
    pub(crate) fn stored_by_number(
        &self,
        numbers: &[i64],
    ) -> impl Iterator<Item = Result<(i64, Record)>> + use<> {
        let (ledger, marks) = (self.clone(), ["?"; FETCHED_AT_ONCE].join(", "));
        let sql = format!("SELECT {}, seq FROM callpact_calls WHERE seq IN ({marks})", row::column_list());
        let chunks: Vec<_> = numbers.chunks(FETCHED_AT_ONCE).map(<[_]>::to_vec).collect();
        chunks.into_iter().flat_map(move |chunk| {
            let cells: Vec<_> =
                chunk.iter().cycle().take(FETCHED_AT_ONCE).map(|&seq| Cell::from(seq)).collect();
            let mut rows: HashMap<_, _> = match ledger.store.query(&sql, &cells) {
                Ok(rows) => rows.into_iter().map(|row| (row.last().and_then(Cell::integer), row)).collect(),
                Err(error) => return vec![Err(error)],
            };
            let found = chunk.into_iter().filter_map(|seq| Some((seq, rows.remove(&Some(seq))?)));
            found.map(|(seq, cells)| Ok((seq, row::decode(cells)?))).collect()
        })
    }
}

/// The first places of a list, gathered from sources in any order.
struct Leaders<'a> {
    paging: &'a Paging,
    places: Vec<Cursor>,
}

impl Leaders<'_> {
    fn comes_before(&self, one: Cursor, other: Cursor) -> bool {
        if self.paging.order == Order::OldestFirst { one < other } else { one > other }
    }

    fn add(&mut self, place: Cursor) {
        if self.paging.after.is_none_or(|after| self.comes_before(after, place)) {
            self.places.push(place);
        }
        if self.places.len() > self.paging.size.saturating_mul(2) {
            self.trim();
        }
    }

    /// Keeps the first places in order, and gives the last of them once no more are needed.
    fn trim(&mut self) -> Option<Cursor> {
        match self.paging.order {
            Order::OldestFirst => self.places.sort(),
            Order::NewestFirst => self.places.sort_by(|one, other| other.cmp(one)),
        }
        // A call whose state changes meanwhile can be met in two runs.
        self.places.dedup();
        self.places.truncate(self.paging.size);
        self.places.last().copied().filter(|_| self.places.len() == self.paging.size)
    }
}

/// The calls of one profile and state, which lie side by side in the index of profiles, in order of time.
struct Run {
    profile: i64,
    state: State,
    corrected: bool,
    calls: u64,
    earliest: i64,
    latest: i64,
}

impl Census {
    /// The places of the first calls in the buckets that are `wanted`. The size of the page has no limit here.
    ///
    /// It merges the runs that the counts show to have calls, starting with those that reach furthest to the front.
    /// Once the page is full, each further run is asked only for calls ahead of the page's last, and a run that ends
    /// behind that is not read at all.
    pub(crate) fn first_calls(
        &self,
        wanted: impl Fn(&Bucket) -> bool,
        paging: &Paging,
    ) -> Result<Vec<Cursor>> {
        let mut leaders = Leaders { paging, places: Vec::new() };
        let wants_oldest = *paging == Paging { order: Order::OldestFirst, after: None, size: 1 };
        if self.is_scan && !wants_oldest {
            return self.scan_for_first_calls(wanted, leaders);
        }
        let mut runs = BTreeMap::new();
        for bucket in self.buckets.iter().filter(|bucket| wanted(bucket)) {
            match bucket.origin {
                Origin::Read(place) => leaders.add(place),
                Origin::Counted { profile, earliest, latest } => {
                    let (state, corrected) = (bucket.state, bucket.corrected);
                    let new = Run { profile, state, corrected, calls: 0, earliest, latest };
                    let run = runs.entry((profile, state, corrected)).or_insert(new);
                    run.calls += bucket.calls;
                    (run.earliest, run.latest) = (run.earliest.min(earliest), run.latest.max(latest));
                }
            }
        }
        let mut runs: Vec<_> = runs.into_values().collect();
        runs.sort_by_key(|run| match paging.order {
            Order::OldestFirst => (i128::from(run.earliest), u64::MAX - run.calls),
            Order::NewestFirst => (-i128::from(run.latest), u64::MAX - run.calls),
        });
        for run in runs {
            let last = if leaders.places.len() >= paging.size { leaders.trim() } else { None };
            for place in self.read_run(&run, paging, last)? {
                leaders.add(place);
            }
        }
        leaders.trim();
        Ok(leaders.places)
    }

    /// The place of the oldest call in the buckets that are `wanted`.
    pub(crate) fn oldest(&self, wanted: impl Fn(&Bucket) -> bool) -> Result<Option<Cursor>> {
        Ok(self.first_calls(wanted, &Paging { order: Order::OldestFirst, after: None, size: 1 })?.pop())
    }

    /// The first places in `run` that lie between the page before and `last`.
    fn read_run(&self, run: &Run, paging: &Paging, last: Option<Cursor>) -> Result<Vec<Cursor>> {
        let filter = &self.selection.filter;
        let (low, high, direction) = match paging.order {
            Order::OldestFirst => (paging.after, last, "ASC"),
            Order::NewestFirst => (last, paging.after, "DESC"),
        };
        let start = Time::from_unix_millis(run.earliest)
            .max(filter.since.unwrap_or(Time::from_unix_millis(i64::MIN)));
        let start = Cursor { time: start, seq: i64::MIN };
        let end = Cursor { time: Time::from_unix_millis(run.latest), seq: i64::MAX };
        let until = filter.until.map(|time| Cursor { time, seq: i64::MIN });
        let low = low.map_or(start, |low| low.max(start));
        let high = [high, until].into_iter().flatten().fold(end, Cursor::min);
        if low >= high {
            return Ok(Vec::new());
        }
        let Condition { sql, mut cells } = filter.beyond_profile(None, None).condition()?;
        let (state, is) = (run.state, if run.corrected { "IS NOT" } else { "IS" });
        // Given one profile, PostgreSQL may walk the index of times past every other call. Given a list, it cannot.
        let sql = format!(
            "SELECT recorded_at, seq FROM callpact_calls WHERE {sql} AND profile IN (?, ?) AND state = '{state}' \
             AND correction {is} NULL AND (recorded_at, seq) > (?, ?) AND (recorded_at, seq) < (?, ?) \
             ORDER BY profile {direction}, recorded_at {direction}, seq {direction} LIMIT ?"
        );
        let most = i64::try_from(paging.size).unwrap_or(i64::MAX);
        let (from, to) = (low.time.unix_millis(), high.time.unix_millis());
        cells.extend([run.profile, run.profile, from, low.seq, to, high.seq, most].map(Cell::from));
        let place = |row: &Vec<Cell>| {
            Some(Cursor { time: Time::from_unix_millis(row[0].integer()?), seq: row[1].integer()? })
        };
        Ok(self.ledger.store.query(&sql, &cells)?.iter().filter_map(place).collect())
    }

    fn scan_for_first_calls(
        &self,
        wanted: impl Fn(&Bucket) -> bool,
        mut leaders: Leaders,
    ) -> Result<Vec<Cursor>> {
        let mut records = self.ledger.scan(&self.selection.filter)?;
        while let Some(found) = records.next_numbered() {
            let (seq, record) = found?;
            let bucket = Bucket::of(&record, super::Profile::of(&record).into(), seq);
            if self.selection.takes_bucket(&bucket) && wanted(&bucket) {
                leaders.add(Cursor { time: record.time, seq });
            }
        }
        leaders.trim();
        Ok(leaders.places)
    }
}
