//! One call or answer, as it came.

use std::borrow::Cow;

use crate::document::BuiltInInput;
use crate::json::{Path, Scanner, Text, Value, utf8};
use crate::{Refusal, Repair, RepairCode};

/// What a front end knows about a call beside its arguments. A recorder stores it unmasked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallLabels {
    /// What identifies the call in the ledger. The recorder makes one up if there is none.
    pub request_id: Option<String>,
    /// The model's name.
    pub model: Option<String>,
    /// The name of the MCP server that has the tool.
    pub server: Option<String>,
    /// Why the model stopped, in its provider's word.
    pub stop: Option<String>,
}

/// One call or structured answer, as it came.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sent<'a> {
    /// `None` for an answer.
    pub(super) name: Option<Text>,
    pub(super) namespace: Option<Text>,
    pub(super) text: Cow<'a, [u8]>,
    /// The arguments, where they came decoded.
    pub(super) value: Option<Value>,
    pub(super) labels: CallLabels,
    /// What was changed to get at the arguments.
    pub(super) repairs: Vec<Repair>,
    pub(super) fault: Option<Refusal>,
    /// Whether markup may be taken off the name. Only a reply hands the tool's own name on to the caller.
    pub(super) is_in_reply: bool,
    /// What its place in a reply says that it holds. Without this it is no call of an unlisted tool.
    pub(super) input: Option<BuiltInInput>,
}

impl<'a> Sent<'a> {
    fn new(name: Option<&str>, text: Cow<'a, [u8]>) -> Self {
        Self {
            name: name.map(Text::new),
            namespace: None,
            text,
            value: None,
            labels: CallLabels::default(),
            repairs: Vec::new(),
            fault: None,
            is_in_reply: false,
            input: None,
        }
    }

    /// A call of the tool `name`, with its arguments as the model wrote them.
    pub fn text(name: &str, arguments: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self::new(Some(name), arguments.as_ref().into())
    }

    pub(crate) fn owned(name: &str, arguments: String) -> Self {
        Self::new(Some(name), arguments.into_bytes().into())
    }

    /// A call whose arguments have been decoded already.
    pub fn value(name: &str, arguments: Value) -> Self {
        let sent = Self::owned(name, arguments.to_string());
        Self { value: Some(arguments), ..sent }
    }

    /// A call whose arguments are a member of a JSON message, as in MCP, given as that member's JSON.
    ///
    /// A member that is absent or `null` means no arguments, and a string holds their text.
    pub fn member(name: &str, json: Option<&'a [u8]>) -> Self {
        let json = json.filter(|&json| json != b"null").unwrap_or(b"{}");
        let string = utf8(json).ok().filter(|json| json.starts_with('"'));
        let Some(Ok(text)) = string.map(|json| Scanner::new(json).string()) else {
            return Self::text(name, json);
        };
        let decoded = Repair { code: RepairCode::DecodedString, path: Path::root(), was: (&*text).into() };
        Self::owned(name, text.into_owned()).after_repairs(vec![decoded])
    }

    /// The model's structured answer.
    pub fn answer(text: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self::new(None, text.as_ref().into())
    }

    /// A structured answer that has been decoded already.
    pub fn answer_value(answer: Value) -> Self {
        Self { name: None, ..Self::value("", answer) }
    }

    /// The same call, of a tool in `namespace`.
    pub fn in_namespace(self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.filter(|name| !name.is_empty()).map(Text::new), ..self }
    }

    /// The same call, from a reply that ended for this reason. Any but a normal end refuses it.
    pub fn stopped(mut self, reason: Option<&str>) -> Self {
        self.labels.stop = reason.map(String::from);
        self
    }

    /// The same call, by this model.
    pub fn by_model(mut self, model: Option<&str>) -> Self {
        self.labels.model = model.map(String::from);
        self
    }

    /// The same call, of a tool on this server.
    pub fn on_server(mut self, server: Option<&str>) -> Self {
        self.labels.server = server.map(String::from);
        self
    }

    /// The same call, to be recorded under this id.
    pub fn with_request_id(mut self, id: Option<&str>) -> Self {
        self.labels.request_id = id.map(String::from);
        self
    }

    /// The same call, which is refused whatever it holds, as when its stream broke off. It is still
    /// recorded and reported.
    pub fn refused(self, refusal: Refusal) -> Self {
        Self { fault: self.fault.or(Some(refusal)), ..self }
    }

    pub(crate) fn in_reply(self, input: Option<BuiltInInput>) -> Self {
        Self { is_in_reply: true, input, ..self }
    }

    pub(crate) fn after_repairs(self, repairs: Vec<Repair>) -> Self {
        Self { repairs, ..self }
    }
}
