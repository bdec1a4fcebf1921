//! What `hook`, `check` and `audit` examine: an answer and its session, with the secrets taken out of both.

use std::time::Instant;

use anyhow::ensure;

use crate::{
    agents::limits,
    evidence::redact::{Redacted, Redactor},
    judge::Judge,
    report::Report,
    session::Session,
    settings::Settings,
    verify::{self, Policy},
};

/// Nothing downstream sees a secret, so no request, report or log can hold even part of one.
pub struct Subject {
    session: Session,
    answer: Redacted,
    policy: Policy,
}

impl Subject {
    pub fn new(mut session: Session, answer: &str, settings: &Settings) -> anyhow::Result<Self> {
        let limit = limits::ANSWER_BYTES;
        ensure!(answer.len() as u64 <= limit, "the answer is longer than the limit of {} MiB", limit >> 20);
        let mut redactor = Redactor::new(settings);
        redactor.learn(answer);
        redactor.scrub(&mut session);
        Ok(Self { session, answer: redactor.redact(answer), policy: settings.policy })
    }

    /// The report's spans are those of the answer as it was given.
    pub fn check(&self, judge: Option<&dyn Judge>, deadline: Option<Instant>) -> Report {
        let mut report = verify::check(&self.session, &self.answer.text, judge, &self.policy, deadline);
        self.answer.restore_spans(&mut report);
        report
    }
}
