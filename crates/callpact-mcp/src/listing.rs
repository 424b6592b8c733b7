//! Asking a server for its tools, page by page.

use std::time::Duration;

use callpact::Value;
use callpact::json::Object;

use crate::message::{self, METHOD_NOT_FOUND, Message};
use crate::spans::Span;

/// More pages than this mean that the cursors go round.
const MOST_PAGES: usize = 10_000;

/// One answer to `tools/list`.
pub(crate) struct Page<'a> {
    pub(crate) array: Span<'a>,
    pub(crate) tools: Vec<Span<'a>>,
    pub(crate) next_cursor: Option<String>,
    /// How long the server says that it holds.
    pub(crate) lifetime: Option<Duration>,
}

/// Why there is no list.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoList {
    #[error("the server does not list tools")]
    Unsupported,
    #[error("the server answered tools/list with error {0}")]
    Error(i64),
    #[error("the server's answer to tools/list holds no list of tools")]
    Malformed,
    #[error("the server's list of tools has over {MOST_PAGES} pages")]
    Endless,
    #[error("the server did not list its tools in time")]
    Late,
}

impl<'a> Page<'a> {
    pub(crate) fn read(response: &Message<'a>) -> Result<Self, NoList> {
        match response.members.get("error").and_then(|error| error.get("code")?.value()?.as_integer()) {
            Some(code) if code == i64::from(METHOD_NOT_FOUND) => Err(NoList::Unsupported),
            Some(code) => Err(NoList::Error(code)),
            None => Self::of_result(response).ok_or(NoList::Malformed),
        }
    }

    fn of_result(response: &Message<'a>) -> Option<Self> {
        let result = response.members.get("result")?.members()?;
        let array = result.get("tools")?;
        let next_cursor = result.get("nextCursor").and_then(Span::text).filter(|cursor| !cursor.is_empty());
        let lifetime =
            result.get("ttlMs").and_then(|ttl| ttl.value()?.as_integer()).map(Duration::from_millis);
        Some(Self { array, tools: array.items()?, next_cursor, lifetime })
    }
}

/// The requests for one whole list.
pub(crate) struct Listing {
    meta: Option<Value>,
    pages: usize,
}

impl Listing {
    pub(crate) fn new(meta: Option<Value>) -> Self {
        Self { meta, pages: 0 }
    }

    pub(crate) fn request(&mut self, id: Value, cursor: Option<String>) -> Result<Value, NoList> {
        self.pages += 1;
        let params = [("cursor", cursor.map(Value::from)), ("_meta", self.meta.clone())];
        let params: Object = params.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        if self.pages > MOST_PAGES {
            Err(NoList::Endless)
        } else {
            Ok(message::request(id, "tools/list", params.into()))
        }
    }
}
