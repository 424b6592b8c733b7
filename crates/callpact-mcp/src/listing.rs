//! Asking a server for its tools, page by page.

use std::collections::HashSet;
use std::time::Duration;

use callpact::Value;
use callpact::json::{Object, Span};

use crate::MESSAGE_LIMIT;
use crate::message::{self, METHOD_NOT_FOUND, Message, PROTOCOL_ERRORS};

/// More pages than this mean that the cursors go round.
const MOST_PAGES: usize = 10_000;

/// One answer to `tools/list`.
pub(crate) struct Page<'a> {
    pub(crate) array: Span<'a>,
    /// Each is opened as far as its own members.
    pub(crate) tools: Vec<Span<'a>>,
    /// An empty one is a cursor like any other.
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
    Error(i32),
    /// The error would meet any request that is made in the same way.
    #[error("the server answered tools/list with error {}", .0["code"])]
    Protocol(Value),
    #[error("the server's answer to tools/list holds no list of tools")]
    Malformed,
    #[error("the server's list of tools has over {MOST_PAGES} pages")]
    Endless,
    #[error("the server did not list its tools in time")]
    Late,
    #[error("the server's list of tools is over {} MiB", MESSAGE_LIMIT >> 20)]
    TooLong,
    /// The transport failed, in this way.
    #[error("{0}")]
    Broken(String),
}

impl<'a> Page<'a> {
    pub(crate) fn read(response: &Message<'a>) -> Result<Self, NoList> {
        match response.error_code() {
            Some(METHOD_NOT_FOUND) => Err(NoList::Unsupported),
            Some(code) if PROTOCOL_ERRORS.contains(&code) => {
                Err(response.span["error"].to_value().map_or(NoList::Error(code), NoList::Protocol))
            }
            Some(code) => Err(NoList::Error(code)),
            None => Self::of_result(response).ok_or(NoList::Malformed),
        }
    }

    fn of_result(response: &Message<'a>) -> Option<Self> {
        let result = &response.span["result"];
        let array = result["tools"].opened(1);
        let tools = array
            .as_array()?
            .iter()
            .map(|tool| Span::read(tool.bytes(), 1).unwrap_or(tool.clone()))
            .collect();
        let next_cursor = result["nextCursor"].as_str().map(String::from);
        // A time that is negative or cannot be read counts as none at all.
        let milliseconds = || result["ttlMs"].to_value().and_then(|ttl| ttl.as_integer()).unwrap_or(0);
        let lifetime = result.has("ttlMs").then(|| Duration::from_millis(milliseconds()));
        Some(Self { array, tools, next_cursor, lifetime })
    }
}

/// The requests for one whole list.
pub(crate) struct Listing {
    meta: Option<Value>,
    pages: usize,
    bytes: usize,
    names: HashSet<String>,
    /// Whether the latest request had an empty cursor.
    asked_after_empty: bool,
}

impl Listing {
    pub(crate) fn new(meta: Option<Value>) -> Self {
        Self { meta, pages: 0, bytes: 0, names: HashSet::new(), asked_after_empty: false }
    }

    /// The page that answers the latest request, or `None` if the list turns out to have ended before it.
    ///
    /// Some servers write an empty cursor to mean that there is no next page. Asked for that page, they
    /// give the first again, or say that the cursor is not valid.
    pub(crate) fn read<'a>(&mut self, response: &Message<'a>) -> Result<Option<Page<'a>>, NoList> {
        let page = match Page::read(response) {
            Err(NoList::Error(_)) if self.asked_after_empty => return Ok(None),
            page => page?,
        };
        self.bytes += page.array.bytes().len();
        if self.bytes > MESSAGE_LIMIT {
            return Err(NoList::TooLong);
        }
        let mut has_new_tool = false;
        for name in page.tools.iter().filter_map(|tool| tool["name"].as_str()) {
            has_new_tool |= self.names.insert(name.into());
        }
        Ok((has_new_tool || !self.asked_after_empty).then_some(page))
    }

    /// Whether `request` is made in the way in which this asks for the list.
    pub(crate) fn is_made_like(&self, request: &Message) -> bool {
        self.meta == request.protocol_meta()
    }

    /// The names of the tools so far.
    pub(crate) fn names(&self) -> &HashSet<String> {
        &self.names
    }

    pub(crate) fn request(&mut self, id: Value, cursor: Option<String>) -> Result<Value, NoList> {
        self.pages += 1;
        self.asked_after_empty = cursor.as_deref() == Some("");
        let params = [("cursor", cursor.map(Value::from)), ("_meta", self.meta.clone())];
        let params: Object = params.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        if self.pages > MOST_PAGES {
            Err(NoList::Endless)
        } else {
            Ok(message::request(id, "tools/list", params.into()))
        }
    }
}
