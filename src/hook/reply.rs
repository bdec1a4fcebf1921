//! From a check's outcome and the ledger to what the agent and the user are told.

use super::{
    Mode,
    ledger::{Ledger, Turn},
};
use crate::{
    agents::Stop,
    logs::Outcome,
    report::{
        DecidedBy, Finding, Notice, Report, Verdict, feedback,
        text::{self, count, one_line, verdict_name},
    },
};

/// Claims that one message to the user names.
const NAMED_CLAIMS: usize = 3;

#[derive(Debug, Default)]
pub struct Reply {
    /// Sends the agent back to work, with this reason.
    pub block: Option<String>,
    /// For the user alone.
    pub messages: Vec<String>,
}

impl Reply {
    pub(super) fn unchecked(cause: &str) -> Self {
        let message = format!("this answer was not checked: {}. Run `clear-head doctor`.", one_line(cause, 800));
        Self { block: None, messages: vec![message] }
    }
}

pub(super) struct Decision {
    pub stop: Stop,
    /// None if neither the payload nor a transcript tells.
    pub turn: Option<String>,
    pub mode: Mode,
    pub fail_closed: bool,
    /// The report, or why there is none.
    pub outcome: Result<Report, String>,
}

impl Decision {
    pub(super) fn reply(&self, ledger: &mut Ledger) -> Reply {
        let reply = self.compose(ledger);
        self.turn_in(ledger).held = reply.block.is_some();
        reply
    }

    fn compose(&self, ledger: &mut Ledger) -> Reply {
        let report = match &self.outcome {
            Ok(report) => report,
            Err(cause) => return Reply { block: self.hold_for(cause, ledger), ..Reply::unchecked(cause) },
        };
        let faults = self.faults(report);
        let fresh = self.turn_in(ledger).block(&faults, |fault| fault.text.clone());
        let mut reply = Reply::default();
        if !fresh.is_empty() {
            reply.block = Some(feedback::render(&fresh, report.backend));
        } else if !faults.is_empty() {
            reply.messages.push(format!("let through, since it was already held in this turn: {}", list(&faults)));
        }
        let relayed: Vec<_> =
            report.claims.iter().filter(|claim| claim.verdict == Verdict::Relayed && !claim.blocks).collect();
        if !relayed.is_empty() && self.mode != Mode::Background {
            reply.messages.push(format!("only a subagent's word supports {}", list(&relayed)));
        }
        self.add_notices(report, ledger, &mut reply);
        reply
    }

    /// Without a count of its blocks the hook could loop, so it only tells the user.
    pub(super) fn reply_without_ledger(&self, cause: &str) -> Reply {
        let mut reply = self.reply(&mut Ledger::default());
        if reply.block.take().is_some() {
            let faults = self.outcome.as_ref().map(|report| self.faults(report)).unwrap_or_default();
            let found = if faults.is_empty() { String::new() } else { format!(" Found {}", list(&faults)) };
            let help = "Run `clear-head doctor`.";
            reply
                .messages
                .push(format!("nothing can be blocked, since blocks cannot be counted: {cause}. {help}{found}"));
        }
        reply
    }

    pub(super) fn log_entry(&self, reply: &Reply) -> Outcome {
        let session = self.stop.session.clone();
        match &self.outcome {
            Ok(report) => {
                let let_through = reply.block.is_none() && !self.faults(report).is_empty();
                Outcome::check(session, report.clone(), let_through)
            }
            Err(cause) => Outcome::Error { session, error: cause.clone() },
        }
    }

    fn add_notices(&self, report: &Report, ledger: &mut Ledger, reply: &mut Reply) {
        if report.claims.iter().any(|claim| claim.decided_by == Some(DecidedBy::Judge))
            && !report.notices.iter().any(|notice| matches!(notice, Notice::JudgeFailed { .. }))
        {
            ledger.is_news(None);
        }
        for notice in &report.notices {
            let is_worth_telling = match notice {
                // The user chose the rules, and an honest turn is silent. A block says that no model took part.
                Notice::NoModel => false,
                Notice::JudgeFailed { cause, .. } => ledger.is_news(Some(cause)),
                Notice::GpuPassedOver { cause } => ledger.is_news_of_gpu(cause),
                Notice::OutOfTime { .. } | Notice::TranscriptLagged | Notice::DamagedLine { .. } => true,
            };
            reply.messages.extend(is_worth_telling.then(|| text::notice(notice)));
            if reply.block.is_none()
                && matches!(notice, Notice::JudgeFailed { unchecked: 1.., .. } | Notice::OutOfTime { .. })
            {
                reply.block = self.hold_for(&text::notice(notice), ledger);
            }
        }
    }

    /// In the background the rules have already had their say.
    fn faults<'a>(&self, report: &'a Report) -> Vec<&'a Finding> {
        let is_ours = |claim: &Finding| self.mode != Mode::Background || claim.decided_by == Some(DecidedBy::Judge);
        report.claims.iter().filter(|claim| claim.blocks && is_ours(claim)).collect()
    }

    /// A failure to check counts as one claim, so it too blocks once in a turn.
    fn hold_for(&self, cause: &str, ledger: &mut Ledger) -> Option<String> {
        let turn = self.turn_in(ledger);
        (self.fail_closed && !turn.block(&[()], |()| String::new()).is_empty()).then(|| feedback::render_failure(cause))
    }

    fn turn_in<'a>(&self, ledger: &'a mut Ledger) -> &'a mut Turn {
        let Stop { subagent, words, follows_a_block, .. } = &self.stop;
        match &self.turn {
            Some(turn) => ledger.turn(subagent, turn, *follows_a_block),
            None => ledger.turn(subagent, &format!("{words:?}"), *follows_a_block || ledger.is_holding(subagent)),
        }
    }
}

fn list(findings: &[&Finding]) -> String {
    let name = |finding: &&Finding| format!("\"{}\" ({})", one_line(&finding.text, 120), verdict_name(finding.verdict));
    let mut names: Vec<_> = findings.iter().take(NAMED_CLAIMS).map(name).collect();
    names.extend((findings.len() > NAMED_CLAIMS).then(|| count(findings.len() - NAMED_CLAIMS, "more claim")));
    names.join(", ") + ". See `clear-head log`."
}
