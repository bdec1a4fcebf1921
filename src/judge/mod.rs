//! Whatever answers System One requests. Nothing outside this module knows which model does.

use std::time::Instant;

pub use clear_head_models::system_one::{Answer, Content, Criteria, Question, Request, Response};

pub trait Judge: Send + Sync {
    /// One result per request, in order. Earlier requests are served first; those that `deadline`
    /// cuts off fail with [`JudgeError::OutOfTime`]. A response answers every question asked.
    fn ask(&self, requests: &[Request], deadline: Option<Instant>) -> Vec<Result<Response, JudgeError>>;

    /// A hint that requests are about to come, so that loading can start in the background.
    fn warm_up(&self) {}
}

/// Each message is safe to show the agent, and names the cause and a command that helps.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JudgeError {
    #[error("the deadline passed before the judge answered")]
    OutOfTime,
    /// This request is at fault, by its length for one; others may succeed.
    #[error("{0}")]
    Refused(String),
    /// The judge cannot run.
    #[error("{0}")]
    Unavailable(String),
}
