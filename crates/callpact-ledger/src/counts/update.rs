//! Counting the calls that were stored with no profile, or whose profile is outdated.

use super::profile::Profiler;
use super::{Profile, label_ids, listed, uncounted_condition};
use crate::store::{COUNTED_FROM_FORMAT, Cell};
use crate::{ErrorKind, Ledger, Result};

/// How many calls one transaction counts, so that writers get their turn.
const COUNTED_AT_ONCE: usize = 500;

impl Ledger {
    /// Brings the stored counts up to date, and gives how many calls it counted. `progress` hears how many so far.
    ///
    /// That is needed once after an upgrade, and after a path has become sensitive. Reports do it when they must, so
    /// this only chooses the moment. It does nothing for a user who may only read, or in an older format.
    pub fn update_counts(&self, progress: impl FnMut(u64)) -> Result<u64> {
        if self.store.format()? < COUNTED_FROM_FORMAT {
            return Ok(0);
        }
        let (mut profiler, mut outdated) = (Profiler::new(self), Vec::new());
        let rows = match self.store.query("SELECT DISTINCT profile FROM callpact_counts WHERE label = 0", &[])
        {
            Err(error) if error.kind() == ErrorKind::ReadOnly => return Ok(0),
            rows => rows?,
        };
        for id in rows.iter().flatten().filter_map(Cell::integer) {
            if profiler.meaning(id)?.is_none() {
                outdated.push(id);
            }
        }
        self.count_anew(&outdated, &mut profiler, progress)
    }

    /// Gives today's profile to each call that has none, or one of `outdated`. The triggers then count it.
    pub(super) fn count_anew(
        &self,
        outdated: &[i64],
        profiler: &mut Profiler,
        mut progress: impl FnMut(u64),
    ) -> Result<u64> {
        let mut counted = 0;
        // With one profile to a statement, the index gives each batch at once.
        let conditions = outdated.iter().map(|id| (Some(*id), format!("profile = {id}")));
        for (old, condition) in conditions.chain([(None, uncounted_condition(&[]))]) {
            let sql = format!(
                "SELECT seq FROM callpact_calls WHERE {condition} \
                 ORDER BY profile, state, recorded_at, seq LIMIT {COUNTED_AT_ONCE}"
            );
            loop {
                let batch: Vec<_> =
                    self.store.query(&sql, &[])?.iter().flatten().filter_map(Cell::integer).collect();
                let changed = match self.count_batch(&batch, old, profiler) {
                    Err(error) if error.kind() == ErrorKind::ReadOnly => return Ok(counted),
                    changed => changed?,
                };
                counted += changed;
                progress(counted);
                if changed == 0 || batch.len() < COUNTED_AT_ONCE {
                    break;
                }
            }
        }
        Ok(counted)
    }

    /// Gives the rows with these numbers their profiles, and says for how many that is not `old`.
    fn count_batch(&self, numbers: &[i64], old: Option<i64>, profiler: &mut Profiler) -> Result<u64> {
        let (mut cells, mut rows) = (Vec::new(), Vec::new());
        for found in self.stored_by_number(numbers) {
            let record = profiler.reader.read(found?.1)?;
            let id = profiler.id_of(&Profile::of(&record))?;
            if Some(id) != old {
                cells.extend([record.request_id.into(), id.into(), label_ids(&record.labels)]);
                rows.push("(?, ?, CAST(? AS TEXT))");
            }
        }
        if rows.is_empty() {
            return Ok(0);
        }
        let update = format!(
            "WITH given (id, new_profile, new_label_ids) AS (VALUES {}) UPDATE callpact_calls \
             SET profile = new_profile, label_ids = new_label_ids FROM given WHERE request_id = given.id",
            rows.join(", ")
        );
        self.store.write(|driver| {
            // Whoever locks several calls does so in the order of their numbers, so that nobody waits in a ring.
            let (numbers, lock) = (listed(numbers), driver.dialect().for_update);
            driver.script(&format!(
                "SELECT seq FROM callpact_calls WHERE seq IN ({numbers}) ORDER BY seq{lock}"
            ))?;
            driver.query(&update, &cells)
        })?;
        Ok(rows.len() as u64)
    }
}
