//! The cautious reading of text: all of it is held while calls may be written in it, and none is removed.

#![allow(dead_code)]

use std::borrow::Cow;

use crate::json::Value;
use crate::reply::{Reply, Toolset};

pub(super) struct TextHold;

impl TextHold {
    pub(super) fn new(_: &Toolset) -> Self {
        Self
    }

    pub(super) fn safe_len(&mut self, _: &str) -> usize {
        0
    }
}

pub(super) trait ReplyText {
    fn text_without_calls(&self) -> Cow<'_, str>;
    fn feedback_message(&self) -> Option<Value>;
}

impl ReplyText for Reply {
    fn text_without_calls(&self) -> Cow<'_, str> {
        self.text().into()
    }

    fn feedback_message(&self) -> Option<Value> {
        None
    }
}
