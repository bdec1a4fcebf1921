//! Gathers the requests that arrive while the model is busy into its next batch.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use crate::judge::{Judge, JudgeError, Request, Response};

/// The most requests that may be on their way in or waiting.
pub(super) const CAPACITY: usize = 256;
/// A batch is answered as a whole, so a larger one would keep its first request waiting.
const BATCH: usize = 64;

type Reply = oneshot::Sender<Result<Response, JudgeError>>;

pub(super) struct Queue(mpsc::Sender<(Request, Reply)>);

/// Room for one request.
pub(super) struct Place<'a>(mpsc::Permit<'a, (Request, Reply)>);

impl Queue {
    /// Must be called within a runtime.
    pub(super) fn start(judge: Arc<dyn Judge>) -> Self {
        let (sender, mut receiver) = mpsc::channel::<(Request, Reply)>(CAPACITY);
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while receiver.recv_many(&mut waiting, BATCH).await > 0 {
                let wanted = waiting.drain(..).filter(|(_, reply)| !reply.is_closed());
                let (requests, replies): (Vec<_>, Vec<_>) = wanted.unzip();
                let judge = Arc::clone(&judge);
                // A panic drops this batch's replies and spares the next.
                let results = tokio::task::spawn_blocking(move || judge.ask(&requests, None)).await;
                for (reply, result) in replies.into_iter().zip(results.unwrap_or_default()) {
                    reply.send(result).ok();
                }
            }
        });
        Self(sender)
    }

    /// None if the queue is full.
    pub(super) fn reserve(&self) -> Option<Place<'_>> {
        self.0.try_reserve().ok().map(Place)
    }
}

impl Place<'_> {
    pub(super) async fn ask(self, request: Request) -> Result<Response, JudgeError> {
        let (reply, answered) = oneshot::channel();
        self.0.send((request, reply));
        answered.await.unwrap_or_else(|_| Err(JudgeError::Unavailable("the model crashed on this batch".into())))
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Mutex, time::Instant};

    use super::*;

    /// Refuses each request with its own state, and notes the size of each batch.
    #[derive(Default)]
    struct Echo(Mutex<Vec<usize>>);

    impl Judge for Echo {
        fn ask(&self, requests: &[Request], _: Option<Instant>) -> Vec<Result<Response, JudgeError>> {
            assert!(requests.iter().all(|request| request.state.text() != "crash"));
            self.0.lock().unwrap().push(requests.len());
            requests.iter().map(|request| Err(JudgeError::Refused(request.state.text().into()))).collect()
        }
    }

    async fn ask(queue: &Queue, state: &str) -> String {
        queue.reserve().unwrap().ask(Request::new(state, [])).await.unwrap_err().to_string()
    }

    #[tokio::test]
    async fn waiting_requests_share_a_batch_and_keep_their_own_answers() {
        let judge = Arc::new(Echo::default());
        let queue = Queue::start(judge.clone());
        let answers = tokio::join!(ask(&queue, "a"), ask(&queue, "b"), ask(&queue, "c"));
        assert_eq!(answers, ("a".into(), "b".into(), "c".into()));
        assert_eq!(*judge.0.lock().unwrap(), [3]);
    }

    #[tokio::test]
    async fn a_full_queue_refuses_until_there_is_room() {
        let queue = Queue::start(Arc::new(Echo::default()));
        let mut places: Vec<_> = (0..CAPACITY).map(|_| queue.reserve().unwrap()).collect();
        assert!(queue.reserve().is_none());
        places.pop();
        assert_eq!(ask(&queue, "a").await, "a");
    }

    #[tokio::test]
    async fn a_crash_fails_only_its_batch() {
        let queue = Queue::start(Arc::new(Echo::default()));
        assert!(ask(&queue, "crash").await.contains("crashed"));
        assert_eq!(ask(&queue, "a").await, "a");
    }
}
