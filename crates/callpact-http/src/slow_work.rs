//! Work that would keep a thread from its connections.

use std::num::NonZeroUsize;

use tokio::sync::Semaphore;

/// Runs long computations, one for each core at a time, while the connections are served on other threads.
pub struct SlowWork(Semaphore);

impl Default for SlowWork {
    fn default() -> Self {
        Self(Semaphore::new(std::thread::available_parallelism().map_or(1, NonZeroUsize::get)))
    }
}

impl SlowWork {
    /// Waits for a free core, and does `work`. This needs the runtime of [`block_on`](crate::block_on).
    pub async fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let _permit = self.0.acquire().await.expect("the semaphore is never closed");
        tokio::task::block_in_place(work)
    }
}
