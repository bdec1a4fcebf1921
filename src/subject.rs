//! What `hook`, `check` and `audit` examine: an answer and its session, with the secrets taken out of both.

use std::time::Instant;

use anyhow::ensure;

use crate::{
    agents::{Moment, limits},
    evidence::redact::{Redacted, Redactor},
    judge::Judge,
    report::Report,
    session::Session,
    settings::Settings,
    verify::{self, Memo, Policy},
};

/// Nothing downstream sees a secret, so no request, report or log can hold even part of one.
pub struct Subject {
    session: Session,
    answer: Redacted,
    policy: Policy,
}

impl Subject {
    pub fn new(mut session: Session, answer: &str, settings: &Settings) -> anyhow::Result<Self> {
        check_length(answer)?;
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

/// One transcript's answers in order, each checked as a [`Subject`] would be, without redacting or parsing an event twice.
pub struct Series {
    /// The redacted copy, as of the latest answer.
    session: Session,
    redactor: Redactor,
    memo: Memo,
    policy: Policy,
}

impl Series {
    pub fn new(settings: &Settings) -> Self {
        let (session, memo) = Default::default();
        Self { session, redactor: Redactor::new(settings), memo, policy: settings.policy }
    }

    pub fn check(&mut self, moment: Moment, judge: Option<&dyn Judge>) -> anyhow::Result<Report> {
        // Even an answer that is refused moves the session on.
        self.advance(moment);
        check_length(&moment.answer.text)?;
        let answer = self.redactor.redact(&moment.answer.text);
        let mut report = verify::check_with(&mut self.memo, &self.session, &answer.text, judge, &self.policy, None);
        answer.restore_spans(&mut report);
        Ok(report)
    }

    fn advance(&mut self, Moment { answer, session, unchanged }: Moment) {
        let mut events = std::mem::take(&mut self.session.events);
        events.splice(unchanged.., session.events[unchanged..].iter().cloned());
        let (cwd, later_news) = (session.cwd.clone(), session.later_news.clone());
        self.session = Session { events, cwd, later_news, ..*session };
        self.redactor.learn(&answer.text);
        let first_changed = self.redactor.scrub_from(&mut self.session, unchanged);
        self.memo.forget_from(first_changed);
    }
}

fn check_length(answer: &str) -> anyhow::Result<()> {
    let limit = limits::ANSWER_BYTES;
    ensure!(answer.len() as u64 <= limit, "the answer is longer than the limit of {} MiB", limit >> 20);
    Ok(())
}
