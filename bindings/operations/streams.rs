//! Reading a model's output as a stream.

use std::cell::RefCell;

use callpact::reply::TextStream;
use callpact_host::js::parse::outcome_tape;
use callpact_host::js::partial::changes_tape;
use callpact_operation::operation;

use crate::Handle;
use crate::fault::Result;
use crate::held::Held;
use crate::options::{for_parse, optional};
use crate::text::{Bytes, Json};

pub(crate) type Stream = Held<RefCell<TextStream>>;

#[operation]
pub fn schema_stream(schema: &Handle) -> Stream {
    Held::new(schema.stream().into())
}

#[operation]
pub fn stream_push(stream: &Stream, chunk: Bytes) {
    stream.grow(chunk.0.len());
    stream.borrow_mut().push(&chunk.0);
}

#[operation]
pub fn stream_partial_changes(stream: &Stream, has_ended: bool) -> Option<String> {
    changes_tape(&stream.borrow_mut().take_partial_changes(has_ended))
}

#[operation]
pub fn stream_finish(stream: &Stream, options: Option<Json>) -> Result<String> {
    Ok(outcome_tape(&stream.borrow().finish(&for_parse(&optional(options))?.0)))
}
