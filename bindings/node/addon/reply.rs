//! The replies that a guard reads, whole or as streams.

use callpact::Value;
use callpact::reply::{ProvisionalReply, ReadOptions, Reply, ReplyStream};
use callpact_host::js::tape;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::bridge::Bridge;
use crate::fault::{Result, misuse};
use crate::guard::{Recordable, Reported, Tools, recordable, reported};
use crate::options::{for_parse, optional};
use crate::text::{Bytes, Json};

/// Empty once it has been finished.
type Stream = External<Option<ReplyStream>>;
/// A reply, and the tape of its report.
type Replied = (External<Reply>, String);

fn read_options(options: Option<Json>) -> Result<ReadOptions> {
    let options = optional(options);
    let read = options.reply()?;
    for_parse(&options)?;
    Ok(read)
}

fn replied(guard: &Tools, reply: ProvisionalReply, host: &Bridge) -> Replied {
    let reply = guard.conclude(reply, host);
    let report = tape::report(guard.reply_report(&reply));
    (External::new(reply), report)
}

#[napi(catch_unwind)]
pub fn reply_read(guard: &Tools, response: Bytes, options: Option<Json>, host: Bridge) -> Result<Replied> {
    Ok(replied(guard, guard.tools().examine_reply(&response.0, &read_options(options)?), &host))
}

/// Each call of the reply, for a ledger.
#[napi(catch_unwind)]
pub fn reply_recordables(guard: &Tools, reply: &External<Reply>) -> Vec<External<Recordable>> {
    reply.calls().unwrap_or_default().iter().map(|call| recordable(guard, call.judged().clone())).collect()
}

/// Judges the reply's text as the guard's structured answer.
#[napi(catch_unwind)]
pub fn reply_answer(
    guard: &Tools,
    reply: &External<Reply>,
    options: Option<Json>,
    host: Bridge,
    is_recorded: bool,
) -> Result<Reported> {
    guard.tools().offered_answer().ok_or_else(|| misuse("the toolset was given no `answer`"))?;
    let answer = guard.judge_sent(reply.sent_answer(), &read_options(options)?.parse, &host);
    Ok(reported(guard, answer, is_recorded))
}

/// The tape of the result that reports `message` as the failure of one call.
#[napi(catch_unwind)]
pub fn reply_error_result(reply: &External<Reply>, call: u32, message: String) -> Result<String> {
    let call = reply.calls().ok().and_then(|calls| calls.get(call as usize));
    Ok(tape::report(call.ok_or_else(|| misuse("no such call"))?.error_result_with(&message)))
}

#[napi(catch_unwind)]
pub fn reply_stream(guard: &Tools, options: Option<Json>) -> Result<Stream> {
    Ok(External::new(Some(guard.tools().stream_with(&read_options(options)?))))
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
pub fn reply_finish(guard: &Tools, stream: &mut Stream, host: Bridge) -> Result<Replied> {
    Ok(replied(guard, stream.take().ok_or_else(finished)?.examine(), &host))
}
