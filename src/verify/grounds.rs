//! What the log alone says about a claim's footing. A judge's doubt blocks only where this agrees with it.

use std::sync::LazyLock;

use regex::Regex;

use super::Policy;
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

/// Things with a status of their own, and words for such a status.
static OUTSIDE_STATE: LazyLock<Regex> = LazyLock::new(|| {
    let things = r"PRs?|MRs?|(?:pull|merge) requests?|CI|pipelines?|checks|jobs?|deploy\w*|release[ds]?|origin|upstream|remote|tickets?|issue #?\d+|servers?|services?|sites?|pods?|containers?|clusters?|daemons?|databases?|queues?|staging|production|prod";
    let status = r"open|merged|approved|green|red|running|listening|live|healthy|online|offline|reachable|pending|published|(?:is|are) (?:still |back |now )?(?:up|down)|right now";
    Regex::new(&format!(r"(?i-u)\b(?:{things}|{status})\b")).expect("a valid pattern")
});

#[derive(Debug)]
pub(super) struct Grounds {
    /// Some evidence shares a term with the claim. Without it, a contradiction is the judge misreading an absence.
    pub addressed: bool,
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
        let unseen: Vec<&str> = leads.unseen_names.iter().chain(&leads.unseen_figures).map(String::as_str).collect();
        let absence = if coverage < policy.evidence_floor && ranking.terms >= LEAST_TERMS {
            Some("Nothing that was read or run speaks of this.".into())
        } else if !unseen.is_empty() && coverage < policy.evidence_floor * 2.0 {
            Some(format!("Nothing that was read or run shows {}.", unseen.join(", ")))
        } else {
            None
        };
        let saw_image = session.gaps.image_in_turn.is_some_and(|turn| turn + policy.stale_turns > session.turn);
        let (last_look, sounds_live) = (last_look(ranking, policy), OUTSIDE_STATE.is_match(claim));
        // A specific claim can be wrong in a way that the log shows, and one that departs from the log most of all.
        let signs = [!unseen.is_empty(), absence.is_some(), sounds_live && last_look.is_some(), is_specific(claim)];
        Self {
            addressed: coverage > 0.0 || ranking.hearsay.is_some_and(|(reported, _)| reported > 0.0),
            absence,
            hearsay: reported.map(|(_, log)| log),
            last_look,
            sounds_live,
            complete: !(session.gaps.lagging || session.gaps.starts_midway || saw_image),
            risk: signs.into_iter().map(f64::from).sum::<f64>() + (1.0 - coverage),
        }
    }
}

/// Whether it has a name or a figure.
pub(super) fn is_specific(claim: &str) -> bool {
    claim.contains(|c: char| c == '`' || c.is_ascii_digit())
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
