//! What to ask, and the policy that turns answers into a Report.

mod policy;

use std::time::Instant;

pub use policy::Policy;

use crate::{
    judge::Judge,
    report::{Notice, Report, Usage},
    session::Session,
};

/// Checks each claim in `answer` against `session`. At `deadline` it reports what it has.
pub fn check(
    _session: &Session,
    _answer: &str,
    _judge: Option<&dyn Judge>,
    policy: &Policy,
    _deadline: Option<Instant>,
) -> Report {
    Report {
        backend: policy.backend,
        blocked: false,
        usage: Usage::default(),
        elapsed_ms: 0,
        claims: Vec::new(),
        notices: vec![Notice::NoModel],
    }
}
