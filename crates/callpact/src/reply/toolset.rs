//! The tools that a model was offered.

use std::sync::Arc;

use super::call::quoted;
use super::part::Part;
use super::sse::Events;
use super::turn::Turn;
use super::{Reply, ReplyStream, apis};
use crate::check::{Code, Error};
use crate::document::Tool;
use crate::json::{Map, Path, Value, utf8};
use crate::json_schema::Import;
use crate::wire::{Target, ToolSpec, Wire, WireTools};
use crate::{Limits, Outcome, ParseOptions, Refusal, Schema, SchemaError};

/// The most names that the error for an unknown tool lists.
const NAMES_LISTED: usize = 12;
/// Twice the longest name that any provider allows. Comparing longer ones would be slow.
const LONGEST_COMPARED: usize = 256;
/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const ALIKE: f64 = 0.6;

/// One tool of a [`Toolset`].
#[derive(Clone, Debug)]
pub struct Offer {
    /// Its own name.
    pub name: String,
    /// What it does.
    pub description: Option<String>,
    /// The schema of its arguments.
    pub schema: Schema,
    /// Whether a call cannot be undone, so that less is repaired.
    pub destructive: bool,
}

impl Offer {
    /// A tool with no description, that is not destructive.
    pub fn new(name: impl Into<String>, schema: Schema) -> Self {
        Self { name: name.into(), description: None, schema, destructive: false }
    }

    /// A tool from a list in any provider's shape, with its destructive hint.
    pub fn from_tool(tool: &Tool, import: &Import) -> Result<Self, SchemaError> {
        Ok(Self {
            description: tool.description.as_deref().map(String::from),
            destructive: tool.is_destructive(),
            ..Self::new(tool.name.as_str(), tool.schema(import)?)
        })
    }
}

/// How a [`Toolset`] reads a response.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// How each call is parsed. `destructive` and `stop` add to what the tool and the response say.
    pub parse: ParseOptions,
    /// Whether to recover calls written as text: in `<tool_call>` tags, or as an object with `name` and
    /// `arguments`. Leave this off where a model may quote a call without meaning it.
    pub text_calls: bool,
    /// Which answer to read, from 0, where several were asked for. Without it such a response is refused.
    pub choice: Option<usize>,
}

/// The tools of a request, ready to read the response. Clones share one copy.
#[derive(Clone, Debug)]
pub struct Toolset {
    offers: Arc<Map<Offer>>,
    wire: Option<Arc<WireTools>>,
    limits: Limits,
}

impl Toolset {
    /// The toolset of `offers`. Two with one name are an error.
    pub fn new(offers: impl IntoIterator<Item = Offer>) -> Result<Self, SchemaError> {
        let mut by_name = Map::new();
        for offer in offers {
            if let Some(Offer { name, .. }) = by_name.insert(offer.name.clone(), offer) {
                return Err(SchemaError::new(Path::root(), format!("two tools are named {}", quoted(&name))));
            }
        }
        Ok(Self { offers: Arc::new(by_name), wire: None, limits: Limits::default() })
    }

    /// The toolset of a tool list in any provider's shape, or in MCP's.
    pub fn from_json(tools: &Value) -> Result<Self, SchemaError> {
        Self::from_tools(&Tool::list(tools)?, &Import::new())
    }

    /// The toolset of `tools`, whose schemas are read as `import` says.
    pub fn from_tools(tools: &[Tool], import: &Import) -> Result<Self, SchemaError> {
        Self::new(tools.iter().map(|tool| Offer::from_tool(tool, import)).collect::<Result<Vec<_>, _>>()?)
    }

    /// The same tools as sent in `target`'s form, so that calls' names and arguments are decoded.
    #[must_use]
    pub fn for_target(self, target: Target) -> Self {
        let specs = self.offers.values().map(|offer| ToolSpec {
            name: &offer.name,
            description: offer.description.as_deref(),
            schema: &offer.schema,
        });
        Self { wire: Some(Arc::new(WireTools::new(target, specs))), ..self }
    }

    /// The same tools with other limits, on a response and on each call.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        for (_, offer) in Arc::make_mut(&mut self.offers).iter_mut() {
            offer.schema = offer.schema.clone().with_limits(limits);
        }
        match self.wire.take() {
            Some(wire) => self.for_target(wire.target()),
            None => self,
        }
    }

    /// The limits on a response.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// The tools, in the order given.
    pub fn offers(&self) -> impl ExactSizeIterator<Item = &Offer> {
        self.offers.values()
    }

    /// The tools in the target's form, for the request, if there is a target.
    pub fn wire(&self) -> Option<&WireTools> {
        self.wire.as_deref()
    }

    /// The tool that a model calls `name`: by its wire name, or else its own.
    pub fn find(&self, name: &str) -> Option<&Offer> {
        self.offers.get(self.wire().and_then(|wire| wire.find(name)).map_or(name, |tool| tool.name()))
    }

    /// Parses the arguments of one call of the tool `name`.
    pub fn parse<'a>(
        &self,
        name: &str,
        arguments: &'a (impl AsRef<[u8]> + ?Sized),
        options: &ParseOptions,
    ) -> Outcome<'a> {
        match self.prepare(name, options)? {
            (_, Some(wire), options) => wire.parse(arguments, &options),
            (schema, None, options) => schema.parse_with(arguments, &options),
        }
    }

    /// [`parse`](Self::parse) for arguments that arrive already as JSON.
    pub fn parse_value(&self, name: &str, arguments: Value, options: &ParseOptions) -> Outcome<'static> {
        match self.prepare(name, options)? {
            (_, Some(wire), options) => wire.parse_value(arguments, &options),
            (schema, None, options) => schema.parse_value(arguments, &options),
        }
    }

    /// Reads a whole response of OpenAI Chat, OpenAI Responses, Anthropic, Gemini or Bedrock.
    ///
    /// A recorded stream is read too: server-sent events, or events as JSON Lines or in a list.
    pub fn read(&self, response: &(impl AsRef<[u8]> + ?Sized)) -> Reply {
        self.read_with(response, &ReadOptions::default())
    }

    /// [`read`](Self::read) with options.
    pub fn read_with(&self, response: &(impl AsRef<[u8]> + ?Sized), options: &ReadOptions) -> Reply {
        let (bytes, mut turn) = (response.as_ref(), Turn::new(options));
        let text = self.limits.admit(bytes.len()).and_then(|()| Ok(utf8(bytes)?));
        match text.map(|text| text.trim_start_matches('\u{feff}').trim_start()) {
            Ok(text) if Events::start(text) => {
                let mut stream = self.stream_with(options);
                stream.push_sse(text);
                return stream.finish();
            }
            text => {
                text.and_then(|text| read_json(&mut turn, text)).unwrap_or_else(|fault| turn.refuse(fault))
            }
        }
        Reply::new(turn, self, options)
    }

    /// A stream for one response.
    pub fn stream(&self) -> ReplyStream {
        self.stream_with(&ReadOptions::default())
    }

    /// [`stream`](Self::stream) with options.
    pub fn stream_with(&self, options: &ReadOptions) -> ReplyStream {
        ReplyStream::new(self.clone(), options.clone())
    }

    fn prepare(
        &self,
        name: &str,
        options: &ParseOptions,
    ) -> Result<(&Schema, Option<&Wire>, ParseOptions), Refusal> {
        let offer = self.find(name).ok_or_else(|| self.unknown(name))?;
        let wire = self.wire().and_then(|wire| wire.tools().get(self.offers.position(&offer.name)?));
        let destructive = options.destructive || offer.destructive;
        let options = ParseOptions { destructive, tool: Some(name.into()), ..options.clone() };
        Ok((&offer.schema, wire.map(|tool| tool.wire()), options))
    }

    /// A name is only ever suggested: running the tool that it resembles would be a guess.
    fn unknown(&self, name: &str) -> Error {
        let names: Vec<_> = match self.wire() {
            Some(wire) => wire.tools().iter().map(|tool| tool.wire_name()).collect(),
            None => self.offers.keys().collect(),
        };
        let expected = match nearest(name, &names) {
            Some(nearest) => format!("a call of a known tool, perhaps {}", quoted(nearest)),
            None if names.is_empty() => "an answer with no tool call".into(),
            None if names.len() > NAMES_LISTED => "a call of a known tool".into(),
            None => format!(
                "a call of {}",
                names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(" or ")
            ),
        };
        Error::new(Code::UnknownTool, Path::root(), expected, quoted(name))
    }
}

fn read_json(turn: &mut Turn, text: &str) -> Result<(), Refusal> {
    let mut parts = Part::sequence(text).peekable();
    match (parts.next().ok_or_else(apis::not_a_response)??, parts.peek()) {
        (Part::List(events), None) => events.iter().try_for_each(|event| apis::read_event(turn, event))?,
        (response, None) => apis::read_whole(turn, &response)?,
        (first, Some(_)) => {
            [Ok(first)].into_iter().chain(parts).try_for_each(|event| apis::read_event(turn, &event?))?
        }
    }
    turn.api.map(drop).ok_or_else(apis::not_a_response)
}

/// The name most like `name`, apart from case, separators and a prefix such as `functions.`.
fn nearest<'n>(name: &str, names: &[&'n str]) -> Option<&'n str> {
    let fold = |name: &str| -> String {
        name.chars()
            .take(LONGEST_COMPARED)
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect()
    };
    let name = fold(name);
    let likeness = |known: &str| {
        let known = fold(known);
        let longest = name.chars().count().max(known.chars().count()).max(1);
        let edited = 1.0 - strsim::osa_distance(&name, &known) as f64 / longest as f64;
        let contained = name.len().min(known.len()) > 3 && (name.contains(&known) || known.contains(&name));
        if contained { ALIKE + (1.0 - ALIKE) * edited } else { edited }
    };
    let scored = names.iter().rev().map(|known| (likeness(known), *known));
    scored.filter(|(score, _)| *score >= ALIKE).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}
