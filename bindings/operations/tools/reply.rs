//! The replies that a guard reads, whole or as streams.

use std::cell::{RefCell, RefMut};

use callpact::reply::{ProvisionalReply, ReadOptions, Reply, ReplyStream};
use callpact_host::js::partial::{calls_tape, changes_tape};
use callpact_host::js::plain::{plain_outline, plain_reply};
use callpact_host::js::tape;
use callpact_operation::operation;

use crate::bridge::Bridge;
use crate::fault::{Result, misuse};
use crate::guard::{Recordable, Reported, Tools, recordable, reported};
use crate::held::Held;
use crate::options::{OPTIONS_WEIGHT, OptionsParts, for_parse, optional, options_parts};
use crate::text::{Bytes, Either, Json, LongText, long_text};

/// About the bytes of a reply without its texts.
const REPLY_WEIGHT: usize = 2 << 10;

/// Empty once it has been finished.
type Stream = Held<RefCell<Option<ReplyStream>>>;
/// A reply, and the tape of its report.
type Replied = (Held<Reply>, String);

fn read_options(options: Option<Json>) -> Result<ReadOptions> {
    let options = optional(options);
    let read = options.reply()?;
    for_parse(&options)?;
    Ok(read)
}

fn replied(guard: &Tools, reply: ProvisionalReply, host: &Bridge) -> Replied {
    let reply = guard.conclude(reply, host);
    let report = tape::report(guard.reply_report(&reply));
    // A reply keeps each call as it was sent and as a value, and its report has both.
    let weight = REPLY_WEIGHT + report.len() * 2 + reply.reasoning_size();
    (Held::weighing(reply, weight), report)
}

/// The options of `reply_read`, which JavaScript keeps so that they are read once.
#[operation]
pub fn reply_options(options: Option<Json>) -> Result<Held<ReadOptions>> {
    Ok(Held::weighing(read_options(options)?, OPTIONS_WEIGHT))
}

/// What those options say of each call.
#[operation]
pub fn reply_call_options(options: &Held<ReadOptions>) -> OptionsParts {
    options_parts(options.parse.clone())
}

/// The [`plain_outline`] of a response.
#[operation]
pub fn reply_outline(
    guard: &Tools,
    response: Bytes,
    size: u32,
    options: Option<&Held<ReadOptions>>,
) -> Option<LongText> {
    let none = ReadOptions::default();
    plain_outline(guard, &response.0, size as usize, options.map_or(&none, |it| it)).map(long_text)
}

/// If it `may_be_plain` and is so, the reply is only its [`plain_reply`], and `host` is not called.
#[operation]
pub fn reply_read(
    guard: &Tools,
    response: Bytes,
    options: Option<&Held<ReadOptions>>,
    host: Bridge,
    may_be_plain: bool,
) -> Either<LongText, Replied> {
    let none = ReadOptions::default();
    let options = options.map_or(&none, |it| it);
    let reply = guard.tools().examine_reply(&response.0, options);
    match may_be_plain.then(|| plain_reply(guard, &reply, &options.parse)).flatten() {
        Some(fields) => Either::A(long_text(fields)),
        None => Either::B(replied(guard, reply, &host)),
    }
}

/// Each call of the reply, for a ledger.
#[operation]
pub fn reply_recordables(guard: &Tools, reply: &Held<Reply>) -> Vec<Held<Recordable>> {
    reply.calls().unwrap_or_default().iter().map(|call| recordable(guard, call.judged().clone())).collect()
}

/// Judges the reply's text as the guard's structured answer.
#[operation]
pub fn reply_answer(
    guard: &Tools,
    reply: &Held<Reply>,
    options: Option<Json>,
    host: Bridge,
    is_recorded: bool,
) -> Result<Reported> {
    guard.tools().offered_answer().ok_or_else(|| misuse("the toolset was given no `answer`"))?;
    let answer = guard.judge_sent(reply.sent_answer(), &read_options(options)?.parse, &host);
    Ok(reported(guard, answer, is_recorded))
}

#[operation]
pub fn reply_reasoning(reply: &Held<Reply>) -> String {
    reply.reasoning().into()
}

/// The tape of the result that reports `message` as the failure of one call.
#[operation]
pub fn reply_error_result(reply: &Held<Reply>, call: u32, message: String) -> Result<String> {
    let call = reply.calls().ok().and_then(|calls| calls.get(call as usize));
    Ok(tape::report(call.ok_or_else(|| misuse("no such call"))?.error_result_with(&message)))
}

#[operation]
pub fn reply_stream(guard: &Tools, options: Option<Json>) -> Result<Stream> {
    Ok(Held::new(RefCell::new(Some(guard.tools().stream_with(&read_options(options)?)))))
}

fn finished() -> crate::fault::Thrown {
    misuse("the stream has been finished")
}

fn open(stream: &Stream) -> Result<RefMut<'_, ReplyStream>> {
    RefMut::filter_map(stream.borrow_mut(), Option::as_mut).map_err(|_| finished())
}

#[operation]
pub fn reply_push_event(stream: &Stream, event: Bytes) -> Result<()> {
    stream.grow(event.0.len());
    open(stream).map(|mut stream| stream.push_event(&event.0))
}

#[operation]
pub fn reply_push_sse(stream: &Stream, chunk: Bytes) -> Result<()> {
    stream.grow(chunk.0.len());
    open(stream).map(|mut stream| stream.push_sse(&chunk.0))
}

#[operation]
pub fn reply_new_text(stream: &Stream) -> Result<(String, bool)> {
    let mut stream = open(stream)?;
    let (text, is_all) = stream.take_new_text();
    Ok((text.into(), is_all))
}

#[operation]
pub fn reply_call_changes(stream: &Stream) -> Result<String> {
    Ok(calls_tape(&mut *open(stream)?))
}

#[operation]
pub fn reply_answer_changes(stream: &Stream) -> Result<Option<String>> {
    Ok(changes_tape(&open(stream)?.take_answer_changes()))
}

#[operation]
pub fn reply_finish(guard: &Tools, stream: &Stream, host: Bridge) -> Result<Replied> {
    Ok(replied(guard, stream.take().ok_or_else(finished)?.examine(), &host))
}
