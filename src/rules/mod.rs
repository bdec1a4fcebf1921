//! Exact checks: what the log can prove with no model.

use crate::{
    claims::Claim,
    report::{DecidedBy, Quote, Verdict},
    session::Session,
};

/// What a rule proved about a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    pub verdict: Verdict,
    /// False for a supported claim, and for a fault that the log suggests but cannot prove.
    pub blocks: bool,
    pub decided_by: DecidedBy,
    /// The deciding lines, verbatim and not yet redacted.
    pub evidence: Vec<Quote>,
    /// One line on what is wrong.
    pub why: Option<String>,
    /// One line on what to run or read to settle it.
    pub advice: Option<String>,
}

/// What the rules know about a claim that they could not settle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Leads {
    /// Identifiers, paths and hashes in the claim that appear nowhere in the session.
    pub unseen_names: Vec<String>,
    /// Figures in the claim that appear nowhere in the session, in any notation. They may have been computed.
    pub unseen_figures: Vec<String>,
    /// Lines that bear on part of the claim, such as the summary of the latest test run.
    pub evidence: Vec<Quote>,
}

pub struct Rules<'a> {
    session: &'a Session,
    stale_turns: u32,
}

impl<'a> Rules<'a> {
    /// Cheap: the session is parsed only as far as a claim needs it.
    pub fn new(session: &'a Session) -> Self {
        Self { session, stale_turns: 3 }
    }

    /// Sets the age, in turns, at which a look at outside state no longer counts.
    #[must_use]
    pub fn stale_after(self, turns: u32) -> Self {
        Self { stale_turns: turns, ..self }
    }

    /// `None` leaves the claim to the judge, or skipped if it is no assertion.
    pub fn settle(&self, _claim: &Claim) -> Option<Ruling> {
        let _ = (self.session, self.stale_turns);
        None
    }

    pub fn leads(&self, _claim: &Claim) -> Leads {
        Leads::default()
    }
}
