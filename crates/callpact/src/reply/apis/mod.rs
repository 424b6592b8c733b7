//! Each provider's responses and events, read into a [`Turn`].

mod anthropic;
mod bedrock;
mod chat;
mod cohere;
mod gemini;
mod interactions;
mod ollama;
mod pieces;
mod responses;

pub(super) use anthropic::Blocks;
pub(crate) use gemini::finish_reason as gemini_finish_reason;
pub(super) use pieces::Pieces;

use super::envelope::misshapen;
use super::turn::Turn;
use crate::Refusal;
use crate::check::{Code, Error, quoted};
use crate::json::{Path, Span};
use crate::wire::Api;

const KNOWN: &str =
    "a response of OpenAI Chat, OpenAI Responses, Anthropic, Gemini, Bedrock, Ollama or Cohere";

type ReadTurn = fn(&mut Turn, &Span) -> Result<(), Refusal>;

/// How to tell and read what one API sends.
struct ApiReader {
    api: Api,
    is_whole: fn(&Span) -> bool,
    whole: ReadTurn,
    is_event: fn(&Span) -> bool,
    event: ReadTurn,
}

const READERS: [ApiReader; 8] = [
    chat::READER,
    responses::READER,
    anthropic::READER,
    gemini::READER,
    bedrock::READER,
    ollama::READER,
    cohere::READER,
    interactions::READER,
];

pub(super) fn not_a_response() -> Refusal {
    misshapen(KNOWN, "")
}

/// Reads a value that stands alone: a whole response, an error, or a stream's only event.
pub(super) fn read_whole(turn: &mut Turn, response: &Span) -> Result<(), Refusal> {
    let Some(reader) = READERS.iter().find(|reader| (reader.is_whole)(response)) else {
        read_event(turn, response)?;
        return turn.api.map(drop).ok_or_else(not_a_response);
    };
    turn.api = Some(reader.api);
    turn.note_labels(response);
    turn.fault = reported_error(&response["error"]).err();
    let read = (reader.whole)(turn, response);
    turn.closed = true;
    read
}

/// Reads one event of a stream. Those that say nothing about the answer, such as pings, are passed over.
pub(super) fn read_event(turn: &mut Turn, event: &Span) -> Result<(), Refusal> {
    // OpenAI's stream helper wraps each chunk. Its other events only repeat what the chunks say.
    let event = if event["chunk"].has("choices") { &event["chunk"] } else { event };
    for (key, member) in event.as_object().ok_or_else(not_a_response)?.iter() {
        if member.bytes().is_empty() {
            return Err(misshapen("an event that gives each key once", "a key that is given twice"));
        } else if key == "type" && member.is(r#""error""#) {
            reported_error(event["error"].or(event))?;
        } else if key == "error" || key.ends_with("Exception") {
            reported_error(member)?;
        }
    }
    let Some(reader) = READERS.iter().find(|reader| (reader.is_event)(event)) else { return Ok(()) };
    if *turn.api.get_or_insert(reader.api) != reader.api {
        return Err(misshapen("the events of one API", "a mixture"));
    }
    turn.note_labels(event);
    (reader.event)(turn, event)
}

/// Refuses a provider's error, if one is set.
fn reported_error(error: &Span) -> Result<(), Refusal> {
    if !error.is_set() {
        return Ok(());
    }
    let words = error["message"].text().or_else(|_| error.text()).unwrap_or_default();
    let actual = format!("an error from the provider: {}", quoted(&words));
    Err(Error::new(Code::Stopped, Path::root(), "a finished reply", actual).into())
}
