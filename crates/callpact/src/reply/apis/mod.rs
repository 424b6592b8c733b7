//! Each provider's responses and events, read into a [`Turn`].

mod anthropic;
mod bedrock;
mod chat;
mod gemini;
mod pieces;
mod responses;

pub(super) use pieces::Pieces;

use super::part::{Part, misshapen};
use super::turn::Turn;
use crate::Refusal;
use crate::check::{Code, Error};
use crate::json::Path;
use crate::wire::Api;

const KNOWN: &str = "a response of OpenAI Chat, OpenAI Responses, Anthropic, Gemini or Bedrock";

type Read = fn(&mut Turn, &Part) -> Result<(), Refusal>;

/// How to tell and read what one API sends.
struct Reader {
    api: Api,
    is_whole: fn(&Part) -> bool,
    whole: Read,
    is_event: fn(&Part) -> bool,
    event: Read,
}

const READERS: [Reader; 5] =
    [chat::READER, responses::READER, anthropic::READER, gemini::READER, bedrock::READER];

pub(super) fn not_a_response() -> Refusal {
    misshapen(KNOWN, "")
}

/// Reads a value that stands alone: a whole response, an error, or a stream's only event.
pub(super) fn read_whole(turn: &mut Turn, response: &Part) -> Result<(), Refusal> {
    let Some(reader) = READERS.iter().find(|reader| (reader.is_whole)(response)) else {
        read_event(turn, response)?;
        return turn.api.map(drop).ok_or_else(not_a_response);
    };
    turn.api = Some(reader.api);
    turn.fault = reported_error(&response["error"]).err();
    let read = (reader.whole)(turn, response);
    turn.closed = true;
    read
}

/// Reads one event of a stream. Those that say nothing about the answer, such as pings, are passed over.
pub(super) fn read_event(turn: &mut Turn, event: &Part) -> Result<(), Refusal> {
    let Part::Record(members) = event else { return Err(not_a_response()) };
    for (key, member) in members.iter() {
        match (key, member) {
            (_, Part::Unreadable(why)) => return Err(misshapen("an event that gives each key once", why)),
            ("type", Part::Leaf("\"error\"")) => reported_error(event["error"].or(event))?,
            _ if key == "error" || key.ends_with("Exception") => reported_error(member)?,
            _ => {}
        }
    }
    let Some(reader) = READERS.iter().find(|reader| (reader.is_event)(event)) else { return Ok(()) };
    if *turn.api.get_or_insert(reader.api) != reader.api {
        return Err(misshapen("the events of one API", "a mixture"));
    }
    (reader.event)(turn, event)
}

/// Refuses a provider's error, if one is set.
fn reported_error(error: &Part) -> Result<(), Refusal> {
    if !error.is_set() {
        return Ok(());
    }
    let words = error["message"].text().or_else(|_| error.text()).unwrap_or_default();
    let actual = format!("an error from the provider: {}", crate::guard::quoted(&words));
    Err(Error::new(Code::Stopped, Path::root(), "a finished reply", actual).into())
}

/// The `type` of an event, item or block.
fn kind<'a>(part: &Part<'a>) -> std::borrow::Cow<'a, str> {
    part["type"].text().unwrap_or_default()
}
