//! Toolsets, and the replies that they read.

use callpact::reply::{Offer, ReadOptions, Reply, ReplyStream, Toolset};
use callpact::{Mark, Schema, Value};
use callpact_host::Options;
use callpact_host::js::parse::{outcome_tape, read_value, unsettled};
use callpact_host::js::tape;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::Handle;
use crate::fault::{Result, misuse};
use crate::options::{for_parse, optional, options};
use crate::text::{Bytes, Json};

type Tools = External<Toolset>;
/// Empty once it has been finished.
type Stream = External<Option<ReplyStream>>;

fn aimed(tools: Toolset, options: &Options) -> Result<Tools> {
    Ok(External::new(match options.read_all(Options::target)? {
        Some(target) => tools.for_target(target),
        None => tools,
    }))
}

/// `tools` lists `{name, description, destructive}`, in the order of `schemas`.
#[napi(catch_unwind)]
pub fn toolset(tools: Json, schemas: Vec<&Handle>, options: Option<Json>) -> Result<Tools> {
    let offers = tools.0.as_array().unwrap_or_default().iter().zip(schemas).map(|(tool, schema)| {
        let tool = self::options(tool.clone());
        Ok(Offer {
            description: tool.text("description")?,
            mark: if tool.is_set("destructive")? { Mark::Destructive } else { Mark::Unmarked },
            ..Offer::new(tool.required("name")?, Schema::clone(schema))
        })
    });
    aimed(Toolset::new(offers.collect::<Result<Vec<_>>>()?)?, &optional(options))
}

#[napi(catch_unwind)]
pub fn toolset_from_list(list: Json, options: Option<Json>) -> Result<Tools> {
    let tools = Toolset::from_json(&list.0);
    aimed(tools?, &optional(options))
}

/// The tape of `{target, tools, request}`.
#[napi(catch_unwind)]
pub fn toolset_wire(tools: &Tools, options: Option<Json>) -> Result<String> {
    let wire = tools.wire().ok_or_else(|| misuse("a toolset needs a `target` to be sent"))?;
    Ok(tape::report(wire.to_json(optional(options).api(wire.target())?)))
}

/// The own name of the tool that a model calls `name`.
#[napi(catch_unwind)]
pub fn toolset_find(tools: &Tools, name: String) -> Option<String> {
    tools.find(&name).map(|offer| offer.name.clone())
}

#[napi(catch_unwind)]
pub fn toolset_parse(tools: &Tools, name: String, text: Bytes, options: Option<Json>) -> Result<String> {
    Ok(outcome_tape(&tools.parse(&name, &text.0, &for_parse(&optional(options))?.0)))
}

#[napi(catch_unwind)]
pub fn toolset_parse_value(
    tools: &Tools,
    name: String,
    json: Bytes,
    options: Option<Json>,
) -> Result<String> {
    let options = for_parse(&optional(options))?.0;
    Ok(outcome_tape(&read_value(&json.0).and_then(|value| tools.parse_value(&name, value, &options))))
}

fn read_options(options: Option<Json>) -> Result<ReadOptions> {
    let options = optional(options);
    let read = options.reply()?;
    for_parse(&options)?;
    Ok(read)
}

fn replied(reply: Reply) -> (External<Reply>, String) {
    let mut json = reply.to_json();
    if let Some(calls) = json.as_object_mut().and_then(|it| it.get_mut("calls")?.as_array_mut()) {
        for call in calls {
            *call = unsettled(std::mem::take(call));
        }
    }
    (External::new(reply), tape::report(json))
}

#[napi(catch_unwind)]
pub fn toolset_read(
    tools: &Tools,
    response: Bytes,
    options: Option<Json>,
) -> Result<(External<Reply>, String)> {
    Ok(replied(tools.read_with(&response.0, &read_options(options)?)))
}

/// The tape of the result that reports `message` as the failure of one call.
#[napi(catch_unwind)]
pub fn reply_error_result(reply: &External<Reply>, call: u32, message: String) -> Result<String> {
    let call = reply.calls().ok().and_then(|calls| calls.get(call as usize));
    Ok(tape::report(call.ok_or_else(|| misuse("no such call"))?.error_result_with(&message)))
}

#[napi(catch_unwind)]
pub fn reply_stream(tools: &Tools, options: Option<Json>) -> Result<Stream> {
    Ok(External::new(Some(tools.stream_with(&read_options(options)?))))
}

fn finished() -> crate::fault::Thrown {
    misuse("the stream has been finished")
}

fn open(stream: &mut Stream) -> Result<&mut ReplyStream> {
    Option::as_mut(stream).ok_or_else(finished)
}

#[napi(catch_unwind)]
pub fn reply_push_event(stream: &mut Stream, event: Bytes) -> Result<()> {
    open(stream).map(|stream| stream.push_event(&event.0))
}

#[napi(catch_unwind)]
pub fn reply_push_sse(stream: &mut Stream, chunk: Bytes) -> Result<()> {
    open(stream).map(|stream| stream.push_sse(&chunk.0))
}

#[napi(catch_unwind)]
pub fn reply_text(stream: &mut Stream) -> Result<String> {
    open(stream).map(|stream| stream.text().into())
}

#[napi(catch_unwind)]
pub fn reply_partial_calls(stream: &mut Stream) -> Result<String> {
    Ok(tape::report(open(stream)?.partial_calls().map(|call| call.to_json()).collect::<Value>()))
}

#[napi(catch_unwind)]
pub fn reply_partial_answer(stream: &mut Stream) -> Result<Option<String>> {
    Ok(open(stream)?.partial_answer().map(|partial| tape::report(partial.to_json())))
}

#[napi(catch_unwind)]
pub fn reply_finish(stream: &mut Stream) -> Result<(External<Reply>, String)> {
    Ok(replied(stream.take().ok_or_else(finished)?.finish()))
}
