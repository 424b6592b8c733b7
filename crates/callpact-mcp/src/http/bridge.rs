//! Taking lines and giving lines, as a server on standard input and output does, on behalf of one over HTTP.

use std::collections::HashMap;
use std::sync::Arc;

use callpact::Value;
use callpact_http::Bytes;
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;

use super::client::HttpClient;
use crate::MESSAGE_LIMIT;
use crate::message::{Batch, Message};

/// This many requests are sent at once. More wait for their turn, up to the next two limits.
const MOST_SENT: usize = 256;
const MOST_OPEN: usize = 1 << 15;
const MOST_OPEN_BYTES: usize = 2 * MESSAGE_LIMIT;

/// Sends each line as a request of its own, and gives the messages of the responses as lines.
pub(super) struct Bridge {
    client: Arc<HttpClient>,
    turns: Arc<Semaphore>,
    /// Each gives the id of its request, if it has one.
    requests: JoinSet<Value>,
    subscriptions: JoinSet<Value>,
    /// The requests that can be cancelled, and whether each is of a revision without sessions.
    by_id: HashMap<Value, (AbortHandle, bool)>,
    room: Arc<Semaphore>,
}

impl Bridge {
    pub(super) fn new(client: HttpClient) -> Self {
        Self {
            client: Arc::new(client),
            turns: Arc::new(Semaphore::new(MOST_SENT)),
            requests: JoinSet::new(),
            subscriptions: JoinSet::new(),
            by_id: HashMap::new(),
            room: Arc::new(Semaphore::new(MOST_OPEN_BYTES)),
        }
    }

    /// Takes one line from the client. Only the answer to `initialize` is waited for, as all that follows needs it.
    pub(super) async fn send(&mut self, line: Vec<u8>) {
        self.forget_finished();
        let (line, client) = (Bytes::from(line), self.client.clone());
        let batch = Batch::read(&line);
        let single = batch.as_ref().and_then(Batch::single);
        let ids = batch.as_ref().map(Batch::request_ids).unwrap_or_default();
        let is = |method| single.is_some_and(|message| message.is(method));
        let is_stateless = single.is_some_and(|message| message.protocol_version().is_some());
        if line.trim_ascii().is_empty()
            || single.is_some_and(|it| it.is("notifications/cancelled") && !self.cancel(it))
        {
            return;
        }
        if is("initialize") && !is_stateless {
            let (Ok(answer) | Err(answer)) = client.open_session(line.clone()).await;
            client.give(&answer).await;
        } else if ids.is_empty() {
            if timeout(client.patience, client.post(line.clone(), ids)).await.is_err() {
                (client.log)("the server did not take a notification or an answer in time");
            }
            if is("notifications/initialized") {
                client.listen();
            }
        } else {
            self.start(line.clone(), ids, is_stateless, is("subscriptions/listen")).await;
        }
    }

    async fn start(&mut self, line: Bytes, ids: Vec<Value>, is_stateless: bool, is_subscription: bool) {
        let (client, turns) = (self.client.clone(), self.turns.clone());
        let weight = line.len().max(MOST_OPEN_BYTES / MOST_OPEN);
        let Ok(room) = self.room.clone().try_acquire_many_owned(weight.try_into().unwrap_or(u32::MAX)) else {
            return client.fail(ids, "the request was not sent, because too many are open").await;
        };
        let id = if let [id] = &ids[..] { id.clone() } else { Value::Null };
        let (tasks, own_id) =
            (if is_subscription { &mut self.subscriptions } else { &mut self.requests }, id.clone());
        let task = tasks.spawn(async move {
            let _held = (room, turns.acquire().await);
            client.post(line, ids).await;
            own_id
        });
        if !id.is_null() {
            self.by_id.insert(id, (task, is_stateless));
        }
    }

    fn forget_finished(&mut self) {
        while let Some(ended) = self.requests.try_join_next().or_else(|| self.subscriptions.try_join_next()) {
            // The client may have used the id again by now.
            if let Ok(id) = ended
                && self.by_id.get(&id).is_some_and(|(task, _)| task.is_finished())
            {
                self.by_id.remove(&id);
            }
        }
    }

    /// Closes the stream of a request, and says whether the server must also be told.
    fn cancel(&mut self, notification: &Message) -> bool {
        match notification.params()["requestId"].to_value().and_then(|id| self.by_id.remove(&id)) {
            Some((task, is_stateless)) => {
                task.abort();
                !is_stateless
            }
            None => self.client.has_session(),
        }
    }

    /// Waits for the answers that are owed, for as long as the server may take, and gives an error for the rest.
    pub(super) async fn settle(&mut self) {
        let all = async { while self.requests.join_next().await.is_some() {} };
        if timeout(self.client.patience, all).await.is_err() {
            self.subscriptions.shutdown().await;
            let open = self.by_id.drain().filter(|(_, (task, _))| !task.is_finished());
            let ids: Vec<_> = open.map(|(id, _)| id).collect();
            self.requests.shutdown().await;
            self.client
                .fail(ids, "the server did not answer in time; the request may have taken effect")
                .await;
        }
    }

    /// Closes every stream, and ends the session.
    pub(super) async fn close(mut self) {
        self.requests.shutdown().await;
        self.subscriptions.shutdown().await;
        self.client.end_session().await;
    }
}
