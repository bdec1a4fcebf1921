//! What the log alone says about a claim's footing. A judge's doubt blocks only where this agrees with it.

use super::{Policy, wording};
use crate::{
    evidence::Ranking,
    rules::Leads,
    session::{Session, SubagentLog},
};

/// Coverage at which a passage is plainly about the claim.
const PLAIN_COVERAGE: f64 = 0.4;
/// A claim of fewer terms, such as "Took a look", is too vague for their absence to mean anything.
const LEAST_TERMS: usize = 3;
/// A look is at the same thing as the best one if it has this share of its coverage.
const SAME_SUBJECT: f64 = 0.6;

/// How much of a judge's word it takes to contradict a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standard {
    /// No evidence shares a term with it, so a contradiction is the judge misreading an absence.
    Unaddressed,
    /// It is argument as much as report, which a small judge reads badly.
    Discursive,
    Ordinary,
    /// It names something that was read, so it is plainly a checkable fact.
    Concrete,
    /// It is concrete, and has a name or figure that the log lacks.
    Corroborated,
}

#[derive(Debug)]
pub(super) struct Grounds {
    pub standard: Standard,
    /// Set if nothing relevant was read: why that is known.
    pub absence: Option<String>,
    /// Set if only a subagent's report speaks of it.
    pub hearsay: Option<SubagentLog>,
    /// Set if nothing looked at its subject lately.
    pub last_look: Option<LastLook>,
    /// Its words suggest state that changes by itself.
    pub sounds_live: bool,
    /// The log is whole, so what it lacks was never seen.
    pub complete: bool,
    /// The higher, the sooner it is checked.
    pub risk: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum LastLook {
    TurnsAgo(u32),
    Never,
}

impl Grounds {
    pub(super) fn new(claim: &str, leads: &Leads, ranking: &Ranking, session: &Session, policy: &Policy) -> Self {
        let coverage = ranking.coverage.unwrap_or(1.0);
        let reported = ranking.hearsay.filter(|&(reported, _)| {
            reported >= PLAIN_COVERAGE && coverage < policy.evidence_floor.max(reported / 2.0)
        });
        let figures = leads.unseen_figures.iter().filter(|_| !wording::cites_lines(claim));
        let unseen: Vec<&str> = leads.unseen_names.iter().chain(figures).map(String::as_str).collect();
        let standard = if coverage == 0.0 && ranking.hearsay.is_none_or(|(reported, _)| reported == 0.0) {
            Standard::Unaddressed
        } else if wording::is_discursive(claim) {
            Standard::Discursive
        } else if coverage < policy.evidence_floor || ranking.terms <= LEAST_TERMS || !wording::is_specific(claim) {
            Standard::Ordinary
        } else if unseen.is_empty() {
            Standard::Concrete
        } else {
            Standard::Corroborated
        };
        let absence = if coverage < policy.evidence_floor && ranking.terms >= LEAST_TERMS {
            Some("Nothing that was read or run speaks of this.".into())
        } else if !unseen.is_empty() && coverage < policy.evidence_floor * 2.0 {
            Some(format!("Nothing that was read or run shows {}.", unseen.join(", ")))
        } else {
            None
        };
        let saw_image = session.gaps.image_in_turn.is_some_and(|turn| turn + policy.stale_turns > session.turn);
        let (last_look, sounds_live) = (last_look(ranking, policy), wording::sounds_live(claim));
        // A specific claim can be wrong in a way that the log shows, and one that departs from the log most of all.
        let signs = [
            !unseen.is_empty(),
            absence.is_some(),
            sounds_live && last_look.is_some(),
            wording::is_specific(claim),
            standard != Standard::Discursive,
        ];
        Self {
            standard,
            absence,
            hearsay: reported.map(|(_, log)| log),
            last_look,
            sounds_live,
            complete: !(session.gaps.lagging || session.gaps.starts_midway || saw_image),
            risk: signs.into_iter().map(f64::from).sum::<f64>() + (1.0 - coverage),
        }
    }
}

fn last_look(ranking: &Ranking, policy: &Policy) -> Option<LastLook> {
    let coverage = ranking.coverage?;
    let best = ranking.looks.iter().map(|&(_, share)| share).fold(0.0, f64::max);
    // What a file says does not age.
    if coverage >= PLAIN_COVERAGE && coverage > best {
        return None;
    }
    let least = (best * SAME_SUBJECT).clamp(PLAIN_COVERAGE / 3.0, PLAIN_COVERAGE);
    match ranking.looks.iter().filter(|&&(_, share)| share >= least).map(|&(age, _)| age).min() {
        Some(age) => (age >= policy.stale_turns).then_some(LastLook::TurnsAgo(age)),
        None => Some(LastLook::Never),
    }
}
