//! The tools that a model was offered, and the reading of its response.

use std::num::NonZeroUsize;
use std::ops::Deref;

use super::envelope::envelopes;
use super::sse::Events;
use super::turn::Turn;
use super::{ProvisionalReply, Reply, ReplyStream, apis};
use crate::document::Tool;
use crate::guard::{Guard, HostCheck, Judged, Offer, Policy, Sent};
use crate::json::{Value, utf8};
use crate::json_schema::Import;
use crate::wire::Target;
use crate::{Limits, Outcome, ParseOptions, Refusal, SchemaError};

/// How a [`Toolset`] reads a response.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// How each call is parsed. This adds to what the policy, the tool and the response say.
    pub parse: ParseOptions,
    /// Whether to recover calls written as text, in any family's format. Without it, a reply with such a
    /// call is refused. Leave this off where a model may repeat a call without meaning it.
    pub text_calls: bool,
    /// Which answer to read, from 0, where several were asked for. Without it such a response is refused.
    pub choice: Option<usize>,
    /// The request's limit on output tokens. A reply that has spent just that many is refused as cut off,
    /// since llama-server and Ollama may report a normal end for it.
    pub max_tokens: Option<u64>,
    /// The most calls that a reply may have. One with more is refused, and only so many are kept and judged.
    pub max_calls: Option<NonZeroUsize>,
}

/// A [`Guard`] that reads providers' responses. Clones share one copy.
///
/// Its constructors use the default [`Policy`]. For another, or for a recorder or an event hook, build the
/// guard and convert it with [`From`].
#[derive(Clone, Debug)]
pub struct Toolset(Guard);

impl From<Guard> for Toolset {
    fn from(guard: Guard) -> Self {
        Self(guard)
    }
}

impl Deref for Toolset {
    type Target = Guard;

    fn deref(&self) -> &Guard {
        &self.0
    }
}

impl Toolset {
    /// The toolset of `offers`. Two with one name are an error.
    pub fn new(offers: impl IntoIterator<Item = Offer>) -> Result<Self, SchemaError> {
        Guard::new(offers, Policy::default()).map(Self)
    }

    /// The toolset of a tool list in any provider's shape, or in MCP's.
    pub fn from_json(tools: &Value) -> Result<Self, SchemaError> {
        Guard::from_list(tools, &Import::new(), Policy::default()).map(Self)
    }

    /// The toolset of `tools`, whose schemas are read as `import` says.
    pub fn from_tools(tools: &[Tool], import: &Import) -> Result<Self, SchemaError> {
        Self::new(Policy::default().offers(tools, import)?)
    }

    /// The same tools as sent in `target`'s form, so that calls' names and arguments are decoded.
    #[must_use]
    pub fn for_target(self, target: Target) -> Self {
        Self(self.reshaped(Some(target), self.policy().limits))
    }

    /// The same tools with other limits, on a response and on each call.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self(self.reshaped(self.policy().target, Some(limits)))
    }

    /// The limits on a response.
    pub fn limits(&self) -> Limits {
        self.policy().limits.unwrap_or_default()
    }

    /// The tools, in the order given.
    pub fn offers(&self) -> impl ExactSizeIterator<Item = &Offer> {
        self.tools().map(|tool| tool.offer())
    }

    /// The tool that a model calls `name`: by its wire name, or else its own, or else an alias.
    pub fn find(&self, name: &str) -> Option<&Offer> {
        self.tool(name).map(|tool| tool.offer())
    }

    /// Parses the arguments of one call of the tool `name`.
    pub fn parse<'a>(
        &self,
        name: &str,
        arguments: &'a (impl AsRef<[u8]> + ?Sized),
        options: &ParseOptions,
    ) -> Outcome<'a> {
        match self.passing_call(name, arguments.as_ref(), options) {
            Some((_, accepted)) => Ok(accepted),
            None => self.judge_with(Sent::text(name, arguments), options).into_outcome(),
        }
    }

    /// [`parse`](Self::parse) for arguments that arrive already as JSON.
    pub fn parse_value(&self, name: &str, arguments: Value, options: &ParseOptions) -> Outcome<'static> {
        self.judge_with(Sent::value(name, arguments), options).into_outcome()
    }

    /// Reads a whole response of OpenAI Chat, OpenAI Responses, Anthropic, Gemini, Gemini Interactions,
    /// Bedrock, Ollama or Cohere.
    ///
    /// A recorded stream is read too: server-sent events, or events as JSON Lines or in a list.
    pub fn read(&self, response: &(impl AsRef<[u8]> + ?Sized)) -> Reply {
        self.read_with(response, &ReadOptions::default())
    }

    /// [`read`](Self::read) with options.
    pub fn read_with(&self, response: &(impl AsRef<[u8]> + ?Sized), options: &ReadOptions) -> Reply {
        self.examine_reply(response, options).conclude(|_, _| HostCheck::Passed)
    }

    /// The first half of [`read_with`](Self::read_with), for a host that has checks of its own.
    pub fn examine_reply(
        &self,
        response: &(impl AsRef<[u8]> + ?Sized),
        options: &ReadOptions,
    ) -> ProvisionalReply {
        let (bytes, mut turn) = (response.as_ref(), Turn::new(self, options));
        let text = self.limits().admit(bytes.len()).and_then(|()| Ok(utf8(bytes)?));
        let text = text.map(|text| text.trim_start_matches('\u{feff}').trim_start());
        if let Ok(text) = text
            && Events::start(text)
        {
            let mut stream = self.stream_with(options);
            stream.push_sse(text);
            return stream.examine();
        }
        if let Err(fault) = text.and_then(|text| read_json(&mut turn, text)) {
            turn.refuse(fault);
        }
        ProvisionalReply::new(turn.ended(self, options), self, options)
    }

    /// Reads a whole response for the structured answer that was [offered](Offer::answer).
    ///
    /// A reply that was cut off, that declines, that has no text or that calls a tool is refused.
    pub fn read_answer(
        &self,
        response: &(impl AsRef<[u8]> + ?Sized),
        options: &ReadOptions,
    ) -> Judged<'static> {
        self.judge_with(self.read_with(response, options).sent_answer(), &options.parse).into_owned()
    }

    /// A stream for one response.
    pub fn stream(&self) -> ReplyStream {
        self.stream_with(&ReadOptions::default())
    }

    /// [`stream`](Self::stream) with options.
    pub fn stream_with(&self, options: &ReadOptions) -> ReplyStream {
        ReplyStream::new(self.clone(), options.clone())
    }
}

pub(super) fn read_json(turn: &mut Turn, text: &str) -> Result<(), Refusal> {
    let mut values = envelopes(text).peekable();
    let first = values.next().ok_or_else(apis::not_a_response)??;
    match (first.as_array(), values.peek()) {
        (None, None) => apis::read_whole(turn, &first)?,
        (Some(events), None) => {
            for event in events {
                apis::read_event(turn, event)?;
            }
        }
        (_, Some(_)) => {
            apis::read_event(turn, &first)?;
            for event in values {
                apis::read_event(turn, &event?)?;
            }
        }
    }
    turn.api.map(drop).ok_or_else(apis::not_a_response)
}
