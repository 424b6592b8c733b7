//! Records from any source, in batches for other threads.

use crate::Record;

const MOST_RECORDS: usize = 512;
/// A batch ends once the texts in it have this many bytes.
const MOST_BYTES: usize = 1 << 19;

/// `records` in batches. An error takes the place of the batch that it is in, since a replay ends there.
pub(super) fn batches_of<E>(
    records: impl IntoIterator<Item = Result<Record, E>>,
) -> impl Iterator<Item = Result<Vec<Record>, E>> {
    let mut records = records.into_iter().fuse();
    std::iter::from_fn(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < MOST_RECORDS
            && bytes < MOST_BYTES
            && let Some(record) = records.next()
        {
            let mut record = match record {
                Ok(record) => record,
                Err(error) => return Some(Err(error)),
            };
            // Nothing judges the request, which can be far larger than the text.
            record.request = None;
            if let Some(real) = &mut record.unmasked.0 {
                real.request = None;
            }
            bytes += record.text.as_ref().map_or(0, String::len);
            batch.push(record);
        }
        (!batch.is_empty()).then_some(Ok(batch))
    })
}
