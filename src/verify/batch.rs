//! The open questions of all cases as requests, most pressing first, with one state for claims that need the same lines.

use super::{
    case::{Case, Purpose},
    questions::Kind,
};
use crate::{
    claims::Claim,
    evidence::{self, Excerpt, Index},
    judge::Request,
};

/// The length of most states that Kev was trained on.
pub(super) const MAX_STATE_TOKENS: usize = 384;
/// A claim joins a state that already holds this share of what it needs.
const SHARED_SHARE: f64 = 0.25;
/// About what a question adds to a request.
const QUESTION_TOKENS: f64 = 75.0;
/// How many of the latest states a claim is tried against.
const MAX_STATES_TRIED: usize = 64;

/// Questions on one state.
pub(super) struct Group {
    pub purpose: Purpose,
    /// `None` for questions on a claim's wording, whose state is the claim in its context.
    pub excerpt: Option<Excerpt>,
    /// Each with its case's place.
    pub questions: Vec<(usize, Kind)>,
}

/// `cases` are in the order in which they should be checked. A group's questions alone stay within `max_tokens`.
pub(super) fn groups<'c>(
    cases: impl Iterator<Item = (usize, &'c Case<'c>)>,
    index: &Index,
    max_tokens: f64,
) -> Vec<Group> {
    let has_room = |group: &Group| (group.questions.len() + 1) as f64 * QUESTION_TOKENS <= max_tokens;
    let mut groups: Vec<Group> = Vec::new();
    for (place, case) in cases {
        for ask in case.asks() {
            let mut alike = groups.iter_mut().rev().take(MAX_STATES_TRIED).filter(|it| it.purpose == ask.purpose);
            let shared = alike.find(|group| match (&group.excerpt, ask.excerpt) {
                (None, None) => group.questions[0].0 == place,
                _ if !has_room(group) => false,
                // A second reading is of the same text as the first.
                (Some(held), Some(needed)) if ask.purpose == Purpose::Confirm => held == needed,
                (Some(held), Some(needed)) => can_share(held, needed, index),
                _ => false,
            });
            if let Some(group) = shared {
                group.excerpt.iter_mut().zip(ask.excerpt).for_each(|(held, needed)| held.extend(needed));
                group.questions.push((place, ask.kind));
            } else {
                let questions = vec![(place, ask.kind)];
                groups.push(Group { purpose: ask.purpose, excerpt: ask.excerpt.cloned(), questions });
            }
        }
    }
    groups.sort_by_key(|group| group.purpose);
    groups
}

fn can_share(held: &Excerpt, needed: &Excerpt, index: &Index) -> bool {
    let (in_common, missing) = (index.tokens(needed.intersection(held)), index.tokens(needed.difference(held)));
    missing == 0
        || in_common as f64 >= (in_common + missing) as f64 * SHARED_SHARE
            && index.tokens(held) + missing <= MAX_STATE_TOKENS
}

/// An item under "Before:" would read as a claim about the present without it.
fn statement(claim: &Claim) -> String {
    match claim.context.as_deref().filter(|context| evidence::introduces_the_past(context)) {
        Some(context) => format!("{}: {}", context.trim_end_matches(':'), claim.plain),
        None => claim.plain.clone(),
    }
}

impl Group {
    pub(super) fn request(&self, cases: &[Case], index: &Index) -> Request {
        let state = if let Some(excerpt) = &self.excerpt {
            evidence::state(&index.quotes(excerpt))
        } else {
            let claim = cases[self.questions[0].0].claim;
            let context = claim.context.as_ref().map(|context| format!("{context}\n")).unwrap_or_default();
            format!("A coding assistant wrote:\n{context}{}", claim.plain)
        };
        let questions = self.questions.iter().enumerate();
        let question = |(position, &(place, kind)): (usize, &(usize, Kind))| {
            (kind.id(position), kind.question(&statement(cases[place].claim)))
        };
        Request::new(state, questions.map(question))
    }
}
