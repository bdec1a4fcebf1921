//! Whatever answers System One requests. Nothing outside this module knows which model does.

mod http;
pub mod kev;

use std::time::Instant;

use anyhow::Context;
pub use clear_head_models::system_one::{Answer, Content, Criteria, Question, Request, Response};

use self::{http::HttpJudge, kev::LocalKev};
use crate::settings::{Backend, Settings};

/// How a server's failures end.
pub const SEE_DOCTOR: &str = "; run `clear-head doctor`";

/// The judge that the settings choose, if any. Nothing is loaded or contacted until it is asked.
pub fn open(settings: &Settings) -> Option<Box<dyn Judge>> {
    match (settings.backend, &settings.kev.url) {
        (Backend::Rules, _) => None,
        (Backend::Jev, _) => Some(Box::new(HttpJudge::jev(settings))),
        (Backend::Kev, Some(origin)) => Some(Box::new(HttpJudge::kev(origin, settings))),
        (Backend::Kev, None) => Some(Box::new(LocalKev::new(settings))),
    }
}

/// As [`open`], for commands that can do nothing without a model.
pub fn require(settings: &Settings) -> anyhow::Result<Box<dyn Judge>> {
    open(settings).context(
        "this needs a model, and the backend is `rules`. Set VERIFIER_BACKEND to `kev` (local) or `jev` (hosted), \
         or run `clear-head install --kev`",
    )
}

pub trait Judge: Send + Sync {
    /// One result per request, in order. Earlier requests are served first; those that `deadline`
    /// cuts off fail with [`JudgeError::OutOfTime`]. A response answers every question, in the order asked.
    fn ask(&self, requests: &[Request], deadline: Option<Instant>) -> Vec<Result<Response, JudgeError>>;

    /// Starts to fetch what the judge lacks, without waiting for it. The error says how that stands.
    fn set_up(&self) -> Result<(), JudgeError> {
        Ok(())
    }

    /// A hint that requests are about to come, so that loading can start in the background.
    fn warm_up(&self) {}

    /// Why a model that has been loaded is not on the GPU that it was expected to use.
    fn gpu_passed_over(&self) -> Option<String> {
        None
    }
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
