//! `callpact ui` over HTTP. What needs a browser is in `interop/ui`.

mod access;
mod pages;
mod server;

use server::Reply;

impl Reply {
    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "{words:?} is not in: {}", self.text());
        self
    }
}
