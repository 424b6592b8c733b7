//! Letting the threads that record at the same time share one transaction.
//!
//! Each thread puts its call in a queue. If no commit is under way, it becomes the writer: it takes all that is
//! queued, commits it and answers everyone. Calls that arrive meanwhile wait, and the first of them is made the next
//! writer. So nobody waits for a timer, a lone call is written at once, and each answer comes after its commit.

use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};

use crate::store::lock;
use crate::{ErrorKind, Result};

enum Message<Answer> {
    Answered(Result<Answer>),
    Write,
}

struct Waiting<Item, Answer> {
    items: Vec<(Item, Sender<Message<Answer>>)>,
    has_writer: bool,
}

pub(crate) struct CommitQueue<Item, Answer>(Mutex<Waiting<Item, Answer>>);

impl<Item, Answer> Default for CommitQueue<Item, Answer> {
    fn default() -> Self {
        Self(Mutex::new(Waiting { items: Vec::new(), has_writer: false }))
    }
}

/// Appoints the next writer when it is dropped, so that a panic leaves nobody waiting.
struct Writer<'a, Item, Answer>(&'a CommitQueue<Item, Answer>);

impl<Item, Answer> Drop for Writer<'_, Item, Answer> {
    fn drop(&mut self) {
        let mut waiting = lock(&self.0.0);
        waiting.has_writer = waiting.items.iter().any(|(_, thread)| thread.send(Message::Write).is_ok());
    }
}

impl<Item, Answer> CommitQueue<Item, Answer> {
    /// Has `item` committed, by this thread's `commit` or by another's. `commit` answers for each item in order.
    pub(crate) fn submit(
        &self,
        item: Item,
        commit: impl Fn(&[Item]) -> Result<Vec<Result<Answer>>>,
    ) -> Result<Answer> {
        let (sender, messages) = channel();
        {
            let mut waiting = lock(&self.0);
            if !std::mem::replace(&mut waiting.has_writer, true) {
                _ = sender.send(Message::Write);
            }
            waiting.items.push((item, sender));
        }
        for message in messages {
            if let Message::Answered(answer) = message {
                return answer;
            }
            let _writer = Writer(self);
            let (items, threads): (Vec<_>, Vec<_>) =
                std::mem::take(&mut lock(&self.0).items).into_iter().unzip();
            let answers =
                commit(&items).unwrap_or_else(|error| items.iter().map(|_| Err(error.clone())).collect());
            for (thread, answer) in threads.into_iter().zip(answers) {
                _ = thread.send(Message::Answered(answer));
            }
        }
        Err(ErrorKind::Store.error("the thread that was storing this call failed; record it again"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_arrives_during_a_commit_shares_the_next_and_its_failure() {
        let (queue, sizes) = (&CommitQueue::<u32, u32>::default(), &Mutex::new(Vec::new()));
        let commit = |items: &[u32]| {
            lock(sizes).push(items.len());
            if items.len() > 1 {
                return Err(ErrorKind::Full.error("full"));
            }
            while items == [0] && lock(&queue.0).items.len() < 7 {
                std::thread::yield_now();
            }
            Ok(vec![Ok(items[0] + 100)])
        };
        std::thread::scope(|scope| {
            let first = scope.spawn(move || queue.submit(0, commit));
            while lock(sizes).is_empty() {
                std::thread::yield_now();
            }
            let others = [1, 2, 3, 4, 5, 6, 7].map(|item| scope.spawn(move || queue.submit(item, commit)));
            assert_eq!(first.join().unwrap().unwrap(), 100);
            assert_eq!(others.map(|it| it.join().unwrap().unwrap_err().kind()), [ErrorKind::Full; 7]);
        });
        assert_eq!(queue.submit(8, commit).unwrap(), 108);
        assert_eq!(*lock(sizes), [1, 7, 1]);
    }
}
