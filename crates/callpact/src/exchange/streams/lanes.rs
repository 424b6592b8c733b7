//! A reader for each choice of a stream, and how much of its text the client may see.

use crate::Refusal;
use crate::check::Code;
use crate::exchange::apis;
use crate::exchange::tries::ProvisionalTry;
use crate::reply::Growing;
use crate::reply::{ReadOptions, ReplyStream, TextHold, Toolset};
use crate::wire::Api;

/// Which text waits for the end of the turn.
enum Held {
    Nothing,
    /// A structured answer may yet be decoded, repaired or refused, and text cannot be taken back.
    Everything,
    /// Whatever may turn out to be a call that is written as text.
    PossibleCalls(Box<TextHold>),
}

/// What the client may see of the text in the latest event.
#[derive(PartialEq, Eq)]
pub(super) enum Showable {
    AsSent,
    /// This text, which may be empty, in its place.
    Instead(String),
}

/// One choice of a stream.
pub(super) struct Lane {
    reader: ReplyStream,
    held: Held,
    /// How many bytes of the text the client has seen.
    shown: usize,
    /// How long the text was, and how many calls had started, before the latest event.
    text_before: usize,
    calls_before: usize,
}

impl Lane {
    /// Whether any text may be held back.
    pub(super) fn holds_text(&self) -> bool {
        !matches!(self.held, Held::Nothing)
    }

    /// Whether text from before the latest event is being held back.
    pub(super) fn has_unshown_text(&self) -> bool {
        self.shown < self.text_before
    }

    pub(super) fn has_calls(&self) -> bool {
        self.reader.call_count() > 0
    }

    /// How many calls started in the latest event.
    pub(super) fn new_calls(&self) -> usize {
        self.reader.call_count().saturating_sub(self.calls_before)
    }

    /// The text that the client may see now. The caller must write it.
    pub(super) fn take_showable(&mut self) -> Showable {
        let text = self.reader.text();
        let safe = match &mut self.held {
            Held::Nothing => text.len(),
            // The event may have text that the reader did not take, and that will never be judged.
            Held::Everything => return Showable::Instead(String::new()),
            Held::PossibleCalls(hold) => hold.safe_len(text),
        };
        let showable = text.get(self.shown..safe).unwrap_or_default();
        let is_as_sent = match showable.is_empty() {
            true => text.len() == self.text_before,
            false => self.shown == self.text_before && safe == text.len(),
        };
        self.shown += showable.len();
        if is_as_sent { Showable::AsSent } else { Showable::Instead(showable.into()) }
    }
}

pub(super) struct Lanes {
    has_choices: bool,
    tools: Toolset,
    options: ReadOptions,
    /// By the choice's index. There is always one for the first.
    lanes: Vec<Option<Lane>>,
    /// How much of each choice's text was shown, once the lanes have been examined.
    shown: Vec<usize>,
}

impl Lanes {
    pub(super) fn new(api: Api, tools: Toolset, options: ReadOptions) -> Self {
        let has_choices = apis::shape(api).choices_key().is_some();
        let mut lanes = Self { has_choices, tools, options, lanes: Vec::new(), shown: Vec::new() };
        lanes.start_over();
        lanes
    }

    pub(super) fn start_over(&mut self) {
        self.lanes.clear();
        self.shown.clear();
        self.lane(0);
    }

    /// The lane of the choice `index`, which is opened if it is new.
    pub(super) fn lane(&mut self, index: usize) -> &mut Lane {
        if self.lanes.len() <= index {
            self.lanes.resize_with(index + 1, || None);
        }
        self.lanes[index].get_or_insert_with(|| {
            let choice = self.has_choices.then_some(index);
            let options = ReadOptions { choice, ..self.options.clone() };
            let held = match self.tools.offered_answer() {
                Some(_) => Held::Everything,
                None if options.text_calls => Held::PossibleCalls(Box::new(TextHold::new(&self.tools))),
                None => Held::Nothing,
            };
            Lane { reader: self.tools.stream_with(&options), held, shown: 0, text_before: 0, calls_before: 0 }
        })
    }

    /// Reads an event that has the choices `indices`. It is an error if a reader can make nothing of it.
    pub(super) fn read(&mut self, indices: &[usize], event: &[u8]) -> Result<(), Refusal> {
        for &index in indices {
            self.lane(index);
        }
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            let Some(lane) = lane else { continue };
            (lane.text_before, lane.calls_before) = (lane.reader.text().len(), lane.reader.call_count());
            // The first lane reads everything, so that it has the usage.
            if index == 0 || indices.is_empty() || indices.contains(&index) {
                lane.reader.push_event(event);
            }
            // A stop reason refuses the calls too, but what follows it is still part of the reply.
            let is_stop = |code| matches!(code, Code::Truncated | Code::Stopped);
            if let Some(fault) =
                lane.reader.refusal().filter(|it| it.errors().iter().any(|it| !is_stop(it.code)))
            {
                return Err(fault.clone());
            }
        }
        Ok(())
    }

    /// Whether any reader would take its choice for finished.
    pub(super) fn is_any_closed(&self) -> bool {
        self.lanes.iter().flatten().any(|lane| lane.reader.is_closed())
    }

    pub(super) fn examine(&mut self, examined: &mut ProvisionalTry) {
        self.shown = self.lanes.iter().map(|lane| lane.as_ref().map_or(0, |lane| lane.shown)).collect();
        for (index, lane) in std::mem::take(&mut self.lanes).into_iter().enumerate() {
            if let Some(lane) = lane {
                let is_closed = lane.reader.is_closed();
                examined.add(&self.tools, index, lane.reader.examine(), is_closed);
            }
        }
    }

    /// The first choice's structured answer so far.
    pub(super) fn growing_answer(&mut self) -> Option<Growing<'_>> {
        self.lanes.first_mut()?.as_mut()?.reader.growing_answer()
    }

    pub(super) fn shown(&self, index: usize) -> usize {
        self.shown.get(index).copied().unwrap_or(0)
    }
}
