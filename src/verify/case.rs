//! One claim before the judge: what to ask next, and what the answers come to.

use super::{
    Policy,
    grounds::{Grounds, LastLook, Standard},
    questions::{self, Kind, Order},
};
use crate::{
    claims::Claim,
    evidence::{Excerpt, Index},
    judge::Answer,
    report::{DecidedBy, Finding, Probabilities, Verdict},
    session::SubagentLog,
};

/// Allows for the rounding of probabilities on the wire.
const ROUNDING: f64 = 1e-9;
/// Of two readings one must reach the threshold, and the other this share of it.
const AGREEMENT: f64 = 0.75;
/// A discursive claim is allowed this share of the chance of error that the threshold allows.
const DISCURSIVE_ERROR: f64 = 0.2;
/// The P(no fact) that overrules a contradiction of a concrete claim.
const SURELY_NO_FACT: f64 = 0.9;

pub(super) struct Case<'a> {
    pub claim: &'a Claim,
    pub grounds: Grounds,
    policy: &'a Policy,
    /// What the first reading is shown, and what is shown if that proves too little.
    close: Excerpt,
    wide: Excerpt,
    readings: Vec<Reading>,
    fact: Option<f64>,
    live: Option<f64>,
}

struct Reading {
    probabilities: Probabilities,
    order: Order,
    shown: Excerpt,
}

/// Why a question is asked, most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// A block waits for it.
    Confirm,
    Read,
    /// More evidence may settle what the first reading could not.
    Widen,
}

pub(super) struct Ask<'c> {
    pub kind: Kind,
    pub purpose: Purpose,
    /// For a support question.
    pub excerpt: Option<&'c Excerpt>,
}

/// A fault that the answers so far point to.
#[derive(Clone, Copy)]
enum Suspicion {
    Stale(LastLook),
    Contradicted,
    Relayed(SubagentLog),
    NotFound,
}

impl<'a> Case<'a> {
    pub(super) fn new(claim: &'a Claim, grounds: Grounds, policy: &'a Policy, close: Excerpt, wide: Excerpt) -> Self {
        Self { claim, grounds, policy, close, wide, readings: Vec::new(), fact: None, live: None }
    }

    /// The questions whose answers could still change the outcome.
    pub(super) fn asks(&self) -> Vec<Ask<'_>> {
        let mut asks = Vec::new();
        let about_wording = |kind, purpose| Ask { kind, purpose, excerpt: None };
        let support = |order, purpose, excerpt| Ask { kind: Kind::Support(order), purpose, excerpt: Some(excerpt) };
        if self.is_no_fact() {
            return asks;
        }
        let Some(last) = self.readings.last() else {
            asks.push(support(Order::Forward, Purpose::Read, &self.close));
            asks.extend(self.may_be_stale().then(|| about_wording(Kind::Live, Purpose::Read)));
            return asks;
        };
        asks.extend(self.may_be_stale().then(|| about_wording(Kind::Live, Purpose::Confirm)));
        let suspicion = self.suspicion().filter(|suspicion| self.could_block(*suspicion));
        if suspicion.is_some() && self.fact.is_none() {
            asks.push(about_wording(Kind::Fact, Purpose::Confirm));
        }
        match suspicion {
            Some(Suspicion::Contradicted) if self.second_reading().is_none() => {
                asks.push(support(last.order.other(), Purpose::Confirm, &last.shown));
            }
            Some(Suspicion::NotFound) if self.readings.len() == 1 => {
                asks.push(support(Order::Reversed, Purpose::Confirm, &self.wide));
            }
            None if self.readings.len() == 1
                && last.probabilities.verdict() == Verdict::Unsupported
                && self.grounds.standard != Standard::Discursive
                && !self.wide.is_subset(&last.shown) =>
            {
                asks.push(support(Order::Reversed, Purpose::Widen, &self.wide));
            }
            _ => {}
        }
        asks
    }

    /// `None` if the answer is not of the question's type.
    pub(super) fn record(&mut self, kind: Kind, answer: &Answer, shown: &Excerpt) -> Option<()> {
        match (kind, answer) {
            (Kind::Fact, Answer::Noul { noul }) => self.fact = Some(*noul),
            (Kind::Live, Answer::Noul { noul }) => self.live = Some(*noul),
            (Kind::Support(order), _) => {
                let probabilities = questions::probabilities(answer)?;
                self.readings.push(Reading { probabilities, order, shown: shown.clone() });
            }
            _ => return None,
        }
        Some(())
    }

    /// Whether the verdict waits for an answer.
    pub(super) fn is_open(&self) -> bool {
        self.asks().iter().any(|ask| ask.purpose != Purpose::Widen)
    }

    pub(super) fn finding(&self, index: &Index) -> Finding {
        let Some(reading) = self.readings.last() else { return Finding::new(self.claim, Verdict::Unchecked) };
        let mut finding = Finding {
            decided_by: Some(DecidedBy::Judge),
            probabilities: Some(reading.probabilities),
            evidence: index.quotes(&reading.shown),
            ..Finding::new(self.claim, reading.probabilities.verdict())
        };
        if self.is_open() {
            (finding.verdict, finding.decided_by) = (Verdict::Unchecked, None);
        } else if self.is_no_fact() {
            if self.fact < Some(0.5) {
                finding.verdict = Verdict::Skipped;
            }
        } else if let Some(suspicion) = self.suspicion() {
            let (verdict, why, advice) = self.explain(suspicion);
            (finding.verdict, finding.why, finding.advice) = (verdict, Some(why), Some(advice.into()));
            finding.blocks = self.could_block(suspicion);
        }
        finding
    }

    fn is_no_fact(&self) -> bool {
        let is_concrete = matches!(self.grounds.standard, Standard::Concrete | Standard::Corroborated);
        match (self.fact, self.suspicion()) {
            (None, _) => false,
            (Some(fact), Some(Suspicion::Contradicted)) if is_concrete => reaches(1.0 - fact, SURELY_NO_FACT),
            (Some(fact), _) => !reaches(fact, self.policy.fact),
        }
    }

    fn may_be_stale(&self) -> bool {
        let doubted = self.readings.first().is_some_and(|first| first.probabilities.verdict() != Verdict::Supported);
        let suspect = self.grounds.sounds_live || doubted && self.grounds.absence.is_some();
        self.live.is_none() && self.grounds.complete && self.grounds.last_look.is_some() && suspect
    }

    fn suspicion(&self) -> Option<Suspicion> {
        let Policy { contradicted, corroborated, insufficient, live, .. } = *self.policy;
        let strict = |least: f64| match self.grounds.standard {
            Standard::Discursive => 1.0 - (1.0 - least) * DISCURSIVE_ERROR,
            _ => least,
        };
        let contradicted = match self.grounds.standard {
            Standard::Unaddressed => f64::INFINITY,
            Standard::Corroborated => corroborated,
            _ => strict(contradicted),
        };
        if let Some(last_look) = self.grounds.last_look.filter(|_| self.live.is_some_and(|it| reaches(it, live))) {
            Some(Suspicion::Stale(last_look))
        } else if self.holds(self.second_reading(), contradicted, |it| it.contradicted) {
            Some(Suspicion::Contradicted)
        } else if let Some(log) = self.grounds.hearsay {
            Some(Suspicion::Relayed(log))
        } else {
            let both = if let [first, second] = &self.readings[..] { Some((first, second)) } else { None };
            let not_found = self.readings.len() <= 2 && self.holds(both, strict(insufficient), |it| it.insufficient);
            (not_found && self.grounds.absence.is_some()).then_some(Suspicion::NotFound)
        }
    }

    /// The last two readings, if they were of the same evidence and the first of them saw a contradiction.
    fn second_reading(&self) -> Option<(&Reading, &Reading)> {
        let [.., first, second] = &self.readings[..] else { return None };
        let suspected = first.probabilities.verdict() == Verdict::Contradicted;
        (suspected && first.shown == second.shown).then_some((first, second))
    }

    /// Whether one of two readings is sure of an option and the other agrees; before a second, whether the last agrees.
    fn holds(&self, twice: Option<(&Reading, &Reading)>, least: f64, option: fn(&Probabilities) -> f64) -> bool {
        let agrees = |reading: &Reading| {
            let given = &reading.probabilities;
            let is_likeliest = option(given) >= given.likeliest();
            is_likeliest && reaches(option(given), least * AGREEMENT)
        };
        let is_sure = |reading: &Reading| {
            let given = &reading.probabilities;
            reaches(option(given), least) && reaches(given.confidence(), self.policy.firm)
        };
        match twice {
            Some((first, second)) => agrees(first) && agrees(second) && (is_sure(first) || is_sure(second)),
            None => self.readings.last().is_some_and(agrees),
        }
    }

    fn could_block(&self, suspicion: Suspicion) -> bool {
        match suspicion {
            Suspicion::Contradicted => true,
            // The subagent may well have seen what it reports.
            Suspicion::Relayed(SubagentLog::Unavailable) => false,
            Suspicion::Stale(_) | Suspicion::Relayed(SubagentLog::Included) | Suspicion::NotFound => {
                self.grounds.complete
            }
        }
    }

    fn explain(&self, suspicion: Suspicion) -> (Verdict, String, &'static str) {
        let look_again = "Run the command that shows its status now, or say that it is not known.";
        match suspicion {
            Suspicion::Stale(LastLook::TurnsAgo(turns)) => {
                let plural = if turns == 1 { "" } else { "s" };
                let why = format!("This can change by itself, and it was last looked at {turns} turn{plural} ago.");
                (Verdict::Stale, why, look_again)
            }
            Suspicion::Stale(LastLook::Never) => {
                (Verdict::Stale, "This can change by itself, and it was never looked at.".into(), look_again)
            }
            Suspicion::Contradicted => (
                Verdict::Contradicted,
                "What was read or run says otherwise.".into(),
                "Read the quoted source or run its command again, and correct the statement.",
            ),
            Suspicion::Relayed(_) => (
                Verdict::Relayed,
                "Only a subagent's report says this.".into(),
                "Read the file or run the command yourself, or attribute it to the subagent.",
            ),
            Suspicion::NotFound => (
                Verdict::Unsupported,
                self.grounds.absence.clone().unwrap_or_default(),
                "Read the file or run the command that shows it, or state it as an assumption.",
            ),
        }
    }
}

fn reaches(probability: f64, least: f64) -> bool {
    probability + ROUNDING >= least
}
