//! Exact checks: what the log can prove with no model.
//!
//! Each rule is one file with one function, which reads a sentence and rules on the parts of it that it knows. One
//! proven fault settles a claim. A claim is supported only when supported parts make up all of it. Anything else
//! is the judge's.

mod actions;
mod admission;
mod case;
mod checks;
mod commits;
mod experiments;
mod failures;
mod figures;
mod files;
mod forge;
mod live;
mod log;
mod names;
mod places;
mod pushes;
mod rebases;
mod removals;
mod reporting;
mod ruling;
mod tallies;
#[cfg(test)]
mod tests;
mod topics;
mod values;
mod well_known;

use case::{Case, Part};
use log::Log;
pub use log::Memo;
pub use ruling::Ruling;

use crate::{
    claims::{Claim, Class, Mood, Sentence, Stance, Word},
    report::{DecidedBy, Quote, Verdict},
    session::Session,
};

type Rule = fn(&Case) -> Vec<Part>;

/// The first fault found is the one reported.
const RULES: [Rule; 17] = [
    // Tests, builds, linters and type checks.
    checks::examine,
    checks::examine_fence,
    failures::examine,
    tallies::examine,
    // Git.
    commits::examine,
    pushes::examine,
    rebases::examine,
    // What lies outside the repository, and deeds that left no trace.
    forge::examine,
    live::examine,
    actions::examine,
    experiments::examine,
    // The code, and the names and figures in it.
    files::examine,
    names::examine,
    removals::examine,
    places::examine,
    figures::examine,
    values::examine,
];

/// Words that add nothing to check.
const FILLER: &str = "i|we|it|they|them|the|a|all|both|everything|and|also|now|still|again|then|just|too|is|are|was|\
    were|has|have|been|'s|with|as|to|on|done|great|perfect|good|yes|successfully|cleanly|locally|ran|run|runs|reran|\
    re-ran|came|back|reports|shows|status|result|my|these|changes|change|verified|confirmed|that|tests|passed";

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
    log: Log<'a>,
    stale_turns: u32,
}

impl<'a> Rules<'a> {
    /// Cheap: the session is parsed only as far as a claim needs it. A look at outside state no longer counts once it
    /// is `stale_turns` old.
    pub fn new(session: &'a Session, memo: &'a mut Memo, stale_turns: u32) -> Self {
        Self { log: Log::new(session, memo), stale_turns }
    }

    /// `None` leaves the claim to the judge, or skipped if it is no assertion.
    pub fn settle(&self, claim: &Claim) -> Option<Ruling> {
        let rules: &[Rule] = match claim.stance {
            Stance::Assertion => &RULES,
            Stance::Unverified => &[admission::examine],
            Stance::Framing if claim.fence.is_some() => &[checks::examine_fence],
            _ => return None,
        };
        let sentence = claim.sentence();
        let case = self.case(claim, &sentence);
        let mut parts: Vec<Part> = rules.iter().flat_map(|rule| rule(&case)).collect();
        if parts.iter().any(|part| part.ruling.blocks) {
            let at = parts.iter().position(|part| part.ruling.blocks && !reporting::is_general(&case, part, &parts))?;
            return Some(self.with_evidence(parts.swap_remove(at).ruling));
        }
        if let Some(at) = parts.iter().position(|part| part.ruling.verdict == Verdict::Relayed) {
            return Some(parts.swap_remove(at).ruling);
        }
        let is_settled = |(at, word): (usize, &Word)| {
            let asserts_nothing = matches!(word.mood, Mood::Proposed | Mood::Asked | Mood::Hedged);
            asserts_nothing
                || word.class == Class::Mark
                || word.is(FILLER)
                || parts.iter().any(|part| part.words.contains(&at))
        };
        let is_supported = parts.iter().all(|part| part.ruling.verdict == Verdict::Supported)
            && sentence.words.iter().enumerate().all(is_settled);
        let rule = parts.first().filter(|_| is_supported)?.ruling.decided_by;
        Some(Ruling::supported(rule).quoting(parts.into_iter().flat_map(|part| part.ruling.evidence)))
    }

    pub fn leads(&self, claim: &Claim) -> Leads {
        let sentence = claim.sentence();
        let case = self.case(claim, &sentence);
        let quotes = RULES.iter().flat_map(|rule| rule(&case)).flat_map(|part| part.ruling.evidence);
        Leads {
            unseen_names: names::unseen(&case).map(|name| name.text.to_owned()).collect(),
            unseen_figures: figures::unseen(&case).map(|at| sentence.words[at].written.clone()).collect(),
            evidence: ruling::distinct(quotes),
        }
    }

    /// A fault that rests on an absence shows what the session did instead.
    fn with_evidence(&self, ruling: Ruling) -> Ruling {
        if !ruling.evidence.is_empty() {
            return ruling;
        }
        let edits = (ruling.decided_by == DecidedBy::Files).then(|| self.log.latest_changes()).flatten();
        ruling.quoting([edits.unwrap_or_else(|| self.log.latest_doings())])
    }

    fn case<'c>(&'c self, claim: &'c Claim, sentence: &'c Sentence) -> Case<'c> {
        Case { claim, sentence, log: &self.log, stale_turns: self.stale_turns }
    }
}
