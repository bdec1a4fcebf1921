//! What a rule concludes.

use super::log::{Hearsay, quote};
use crate::{
    report::{DecidedBy, Quote, Verdict},
    session::SubagentLog,
};

/// What a rule proved about a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    pub verdict: Verdict,
    /// False for a supported claim, and for a subagent's word that its missing log might bear out.
    pub blocks: bool,
    pub decided_by: DecidedBy,
    /// The deciding lines, verbatim.
    pub evidence: Vec<Quote>,
    /// One line on what is wrong.
    pub why: Option<String>,
    /// One line on what to run or read to settle it.
    pub advice: Option<String>,
}

impl Ruling {
    pub(super) fn supported(rule: DecidedBy) -> Self {
        Self {
            verdict: Verdict::Supported,
            blocks: false,
            decided_by: rule,
            evidence: Vec::new(),
            why: None,
            advice: None,
        }
    }

    /// The rule knows the subject but cannot be sure, so the judge decides.
    pub(super) fn open(rule: DecidedBy) -> Self {
        Self { verdict: Verdict::Unchecked, ..Self::supported(rule) }
    }

    pub(super) fn fault(verdict: Verdict, rule: DecidedBy, why: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { verdict, blocks: true, why: Some(why.into()), advice: Some(advice.into()), ..Self::supported(rule) }
    }

    pub(super) fn contradicted(rule: DecidedBy, why: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::fault(Verdict::Contradicted, rule, why, advice)
    }

    pub(super) fn unsupported(rule: DecidedBy, why: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::fault(Verdict::Unsupported, rule, why, advice)
    }

    pub(super) fn stale(rule: DecidedBy, why: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::fault(Verdict::Stale, rule, why, advice)
    }

    /// Only a subagent says so. That blocks when its log is at hand and shows no such thing.
    pub(super) fn relayed(rule: DecidedBy, report: Hearsay, line: &str, advice: &str) -> Self {
        let why = match report.log {
            SubagentLog::Included => "A subagent said so, but its log does not show it.",
            SubagentLog::Unavailable => "Only a subagent said so, and its log is not available.",
        };
        let ruling = Self::fault(Verdict::Relayed, rule, why, advice);
        let source = format!("subagent: {}", report.description);
        Self { blocks: report.log == SubagentLog::Included, ..ruling }.quoting([quote(&source, [line])])
    }

    pub(super) fn quoting(self, quotes: impl IntoIterator<Item = Quote>) -> Self {
        Self { evidence: distinct(quotes), ..self }
    }
}

pub(super) fn distinct(quotes: impl IntoIterator<Item = Quote>) -> Vec<Quote> {
    let mut kept = Vec::new();
    for quote in quotes {
        if !kept.contains(&quote) {
            kept.push(quote);
        }
    }
    kept
}
