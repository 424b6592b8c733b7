//! The memory that the bodies of all open requests share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use callpact_http::{Error, ErrorKind};

pub(crate) struct Budget {
    limit: usize,
    used: AtomicUsize,
}

/// One request's part of a [`Budget`], which is given back when this is dropped.
pub(crate) struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0) })
    }

    pub(crate) fn empty_share(self: &Arc<Self>) -> Share {
        Share { budget: self.clone(), bytes: 0 }
    }
}

impl Share {
    /// Takes `bytes` more. A request that is alone may pass the limit, since waiting would never make room for it.
    pub(crate) fn grow(&mut self, bytes: usize) -> Result<(), Error> {
        let Budget { limit, used } = &*self.budget;
        self.bytes += bytes;
        let total = used.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if total <= *limit || total == self.bytes {
            return Ok(());
        }
        Err(ErrorKind::Overloaded.error(format_args!(
            "the open requests have more than {limit} bytes together, which is the limit of --max-open-bodies"
        )))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
