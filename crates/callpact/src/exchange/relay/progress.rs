//! What a host that asks for a value, or runs a tool loop, takes from a relay beside the client's bytes.

use super::{Relay, Task};
use crate::exchange::items::ItemWatcher;
use crate::exchange::{ListItem, PartialChange, TryOutcome};
use crate::reply::{Call, ChangeWatcher, Pace};

/// What the host has been told of the answer.
#[derive(Debug, Default)]
pub(super) struct Progress {
    changes: ChangeWatcher,
    /// Whether the host holds changes of a try that was refused.
    must_restart: bool,
    items: ItemWatcher,
    has_given_all_items: bool,
}

impl Progress {
    pub(super) fn start_over(&mut self) {
        self.must_restart |= std::mem::take(&mut self.changes).has_started();
        self.items.start_over();
    }
}

impl Relay {
    /// What has been added to a streamed structured answer since this was last called, which a host does after
    /// each [`push`](Self::push). The changes are decoded from the wire form. The work is linear in the
    /// answer's length, however often that is.
    pub fn take_partial_changes(&mut self) -> Vec<PartialChange> {
        self.partial_changes(Pace::Immediate)
    }

    /// The same for a host that copies what a change alters. Changes to a very long answer may wait for a later call.
    #[doc(hidden)]
    pub fn take_paced_partial_changes(&mut self) -> Vec<PartialChange> {
        self.partial_changes(Pace::Copying)
    }

    fn partial_changes(&mut self, pace: Pace) -> Vec<PartialChange> {
        let mut changes = Vec::new();
        changes.extend(std::mem::take(&mut self.progress.must_restart).then_some(PartialChange::Restart));
        if let (Task::Judge { tools, .. }, Some(stream)) = (&self.task, &mut self.stream)
            && let Some(wire) = tools.offered_answer().and_then(|answer| answer.wire())
            && let Some(root) = stream.growing_answer().filter(|root| !root.may_be_prose())
        {
            changes.extend(self.progress.changes.changes(Some(wire), root, pace));
        }
        changes
    }

    /// The items of an answer that is a list which have become whole and valid since this was last called.
    /// A host calls it after each [`push`](Self::push), and once more at the end for those that are left.
    ///
    /// An item that a further try repeats is not given again. Only the [accepted answer](super::Try::answer)
    /// says that the list as a whole is valid, and how long it is. Under a contract, and for a destructive
    /// answer, no item comes before that.
    pub fn take_items(&mut self) -> Vec<ListItem> {
        let accepted = self.tries.last().filter(|attempt| attempt.outcome() == TryOutcome::Accepted);
        if let Some(Ok(answer)) = accepted.and_then(|attempt| attempt.answer()).map(|answer| answer.outcome())
        {
            let is_repeat = std::mem::replace(&mut self.progress.has_given_all_items, true);
            let list = answer.value().as_array().filter(|_| !is_repeat);
            return list.map(|list| self.progress.items.accepted(list)).unwrap_or_default();
        }
        if let (Task::Judge { tools, .. }, Some(stream)) = (&self.task, &mut self.stream)
            && let (Some(answer), Some(root)) = (tools.offered_answer(), stream.growing_answer())
        {
            return self.progress.items.streamed(answer, root);
        }
        Vec::new()
    }

    /// The text that the client was handed in the first choice: the repaired answer, or the model's words without
    /// the calls that were recovered from them.
    pub fn text(&self) -> &str {
        let as_written = || Some(self.tries.last()?.replies().next()?.text());
        self.handed_text.as_deref().or_else(as_written).unwrap_or_default()
    }

    /// The calls that the client was handed in the first choice, under the ids that it knows them by. Their
    /// [results](Call::result_with) carry the notices that the client's own copy of the reply lacks.
    pub fn calls(&self) -> Vec<Call> {
        let calls = self.tries.last().into_iter().flat_map(|attempt| attempt.calls());
        calls.zip(&self.handed_ids).map(|(call, id)| call.handed_on_as(id.as_deref())).collect()
    }
}
