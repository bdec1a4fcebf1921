//! Exact checks: what the log can prove with no model.
//!
//! Each rule is one file with one function, which reads a sentence and rules on the parts of it that it knows. One
//! proven fault settles a claim. A claim is supported only when supported parts make up all of it. Anything else
//! is the judge's.

mod actions;
mod admission;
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
mod pattern;
mod places;
mod pushes;
mod rebases;
mod removals;
mod ruling;
mod tallies;
mod values;

use checks::Runs;
use log::Log;
pub use ruling::Ruling;

use crate::{
    claims::{Claim, Class, Mood, Sentence, Stance, Word, is_among},
    report::{DecidedBy, Quote, Verdict},
    session::{EventKind, Session},
};

const RULES: [fn(&Case) -> Vec<Part>; 16] = [
    checks::examine,
    failures::examine,
    tallies::examine,
    commits::examine,
    pushes::examine,
    rebases::examine,
    forge::examine,
    live::examine,
    actions::examine,
    experiments::examine,
    files::examine,
    names::examine,
    removals::examine,
    places::examine,
    figures::examine,
    values::examine,
];

const REPORT_LINE_BYTES: usize = 2000;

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
    runs: Runs,
    stale_turns: u32,
}

/// A claim, and all that a rule may consult about it.
struct Case<'a> {
    claim: &'a Claim,
    sentence: &'a Sentence,
    log: &'a Log<'a>,
    runs: &'a Runs,
    stale_turns: u32,
}

/// A ruling on some of a sentence's words.
struct Part {
    words: Vec<usize>,
    ruling: Ruling,
}

impl Case<'_> {
    /// The ruling on a deed that the log lacks: RELAYED if a subagent's report holds one of the `|`-separated
    /// `words`, and otherwise UNSUPPORTED.
    fn absent(&self, rule: DecidedBy, words: &str, why: &str, advice: &str) -> Ruling {
        let is_it = |text: &str| text.split(|c: char| !c.is_alphanumeric()).any(|word| is_among(word, words));
        // A review's "this must be updated" reports nothing done.
        let is_advice =
            |word: &Word| word.negated || matches!(word.mood, Mood::Indirect | Mood::Proposed | Mood::Hedged);
        let tells = |line: &&str| {
            is_it(&line.to_lowercase())
                && !Sentence::parse(log::clip(line, REPORT_LINE_BYTES))
                    .words
                    .iter()
                    .filter(|word| is_it(&word.text))
                    .all(is_advice)
        };
        let reports = self.log.hearsay().filter_map(|report| Some((report, report.text.lines().find(tells)?)));
        let rulings = reports.map(|(report, line)| Ruling::relayed(rule, report, line, advice));
        rulings.min_by_key(|ruling| ruling.blocks).unwrap_or_else(|| Ruling::unsupported(rule, why, advice))
    }

    /// The log starts midway, and so recently that the agent may speak of what came before it.
    fn may_predate_log(&self) -> bool {
        self.log.session.gaps.starts_midway && self.log.session.turn < self.stale_turns
    }

    /// The agent was just shown an image, which the rules cannot read, and may be describing it rather than its work.
    fn saw_picture(&self) -> bool {
        let session = self.log.session;
        session.gaps.image_in_turn.is_some_and(|turn| {
            let mut since = self.log.events().take_while(|(_, event)| event.turn >= turn);
            turn + 1 >= session.turn && !since.any(|(_, event)| matches!(event.kind, EventKind::Edit { .. }))
        })
    }
}

impl Ruling {
    fn on(self, words: impl IntoIterator<Item = usize>) -> Part {
        Part { words: words.into_iter().collect(), ruling: self }
    }
}

impl<'a> Rules<'a> {
    /// Cheap: the session is parsed only as far as a claim needs it.
    pub fn new(session: &'a Session) -> Self {
        let log = Log::new(session);
        Self { runs: Runs::new(&log), log, stale_turns: 3 }
    }

    /// Sets the age, in turns, at which a look at outside state no longer counts.
    #[must_use]
    pub fn stale_after(self, turns: u32) -> Self {
        Self { stale_turns: turns, ..self }
    }

    /// `None` leaves the claim to the judge, or skipped if it is no assertion.
    pub fn settle(&self, claim: &Claim) -> Option<Ruling> {
        if !matches!(claim.stance, Stance::Assertion | Stance::Unverified) {
            return None;
        }
        let sentence = Sentence::parse(&claim.plain);
        let case = self.case(claim, &sentence);
        if claim.stance == Stance::Unverified {
            return Some(admission::ruling());
        }
        let mut parts = Vec::new();
        for part in RULES.iter().flat_map(|rule| rule(&case)) {
            if part.ruling.blocks {
                return Some(part.ruling);
            }
            parts.push(part);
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
        let sentence = Sentence::parse(&claim.plain);
        let case = self.case(claim, &sentence);
        let quotes = RULES.iter().flat_map(|rule| rule(&case)).flat_map(|part| part.ruling.evidence);
        Leads {
            unseen_names: names::unseen(&case).map(|name| name.text.to_owned()).collect(),
            unseen_figures: figures::unseen(&case).map(|at| sentence.words[at].written.clone()).collect(),
            evidence: ruling::distinct(quotes),
        }
    }

    fn case<'c>(&'c self, claim: &'c Claim, sentence: &'c Sentence) -> Case<'c> {
        Case { claim, sentence, log: &self.log, runs: &self.runs, stale_turns: self.stale_turns }
    }
}
