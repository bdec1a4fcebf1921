//! Puts the cases to the judge in rounds, until nothing is left to ask or time runs out.
//!
//! A slow judge gets a few requests a round, so that a suspicion is confirmed before the remaining claims are read.
//! A fast one gets them all at once.

use std::time::{Duration, Instant};

use super::{
    batch::{self, Group},
    case::{Case, Purpose},
    questions,
};
use crate::{
    evidence::{Excerpt, Index},
    judge::{Judge, JudgeError, Response},
    settings::Backend,
};

/// What is assumed of Kev until it has answered: a slow CPU.
const SLOW_TOKENS_PER_SECOND: f64 = 50.0;
/// So quick an answer came from a cache, and says nothing of the model's pace.
const CACHED: Duration = Duration::from_millis(10);
/// A round may take this share of the time left, which leaves enough to follow it up.
const ROUND_SHARE: f64 = 0.3;
/// No verdict waits for a wider look. An answer's riskiest doubts get one within these tokens or, if more, this time.
const WIDENING_TOKENS: f64 = 600.0;
const WIDENING_SECONDS: f64 = 2.0;

#[derive(Debug, Default)]
pub(super) struct Hearing {
    pub input_tokens: usize,
    /// The first failure other than the deadline.
    pub failure: Option<String>,
    /// The places of the cases that a failure cut short.
    pub failed: Vec<usize>,
}

pub(super) fn hold(
    cases: &mut [Case],
    index: &Index,
    judge: &dyn Judge,
    backend: Backend,
    deadline: Option<Instant>,
) -> Hearing {
    let mut hearing = Hearing::default();
    let mut waiting: Vec<usize> = (0..cases.len()).collect();
    waiting.sort_by(|&a, &b| cases[b].grounds.risk.total_cmp(&cases[a].grounds.risk));
    let mut pace = if backend == Backend::Jev { f64::INFINITY } else { SLOW_TOKENS_PER_SECOND };
    let mut spent_widening = 0.0;
    loop {
        let left = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let allowance = left.as_secs_f64() * ROUND_SHARE * pace;
        let groups = batch::groups(waiting.iter().map(|&place| (place, &cases[place])), index, allowance);
        let (mut requests, mut tokens) = (Vec::new(), 0.0);
        for group in &groups {
            let request = group.request(cases, index);
            let cost = questions::estimated_tokens(&request) as f64;
            if !requests.is_empty() && tokens + cost > allowance {
                break;
            }
            if group.purpose == Purpose::Widen {
                if spent_widening > 0.0 && spent_widening + cost > WIDENING_TOKENS.max(WIDENING_SECONDS * pace) {
                    break;
                }
                spent_widening += cost;
            }
            requests.push(request);
            tokens += cost;
        }
        if requests.is_empty() || left.is_zero() {
            return hearing;
        }

        let started = Instant::now();
        let results = judge.ask(&requests, deadline);
        if backend != Backend::Jev && started.elapsed() > CACHED {
            pace = tokens / started.elapsed().as_secs_f64();
        }
        let over = results.contains(&Err(JudgeError::OutOfTime));
        let down = results.iter().all(|result| matches!(result, Err(JudgeError::Unavailable(_))));
        for (group, result) in groups.iter().zip(results) {
            if let Err(JudgeError::Refused(cause) | JudgeError::Unavailable(cause)) =
                result.and_then(|response| hearing.record(group, &response, cases))
            {
                let affected = |place: &mut usize| down || group.questions.iter().any(|(it, _)| it == place);
                hearing.failed.extend(waiting.extract_if(.., affected));
                hearing.failure.get_or_insert(cause);
            }
        }
        if over {
            return hearing;
        }
    }
}

impl Hearing {
    fn record(&mut self, group: &Group, response: &Response, cases: &mut [Case]) -> Result<(), JudgeError> {
        self.input_tokens += response.usage.input_tokens;
        let nothing = Excerpt::new();
        for (position, &(place, kind)) in group.questions.iter().enumerate() {
            let (id, shown) = (kind.id(position), group.excerpt.as_ref().unwrap_or(&nothing));
            response.answers.get(&id).and_then(|answer| cases[place].record(kind, answer, shown)).ok_or_else(|| {
                JudgeError::Refused(format!("the judge gave no usable answer to `{id}`; run `clear-head doctor`"))
            })?;
        }
        Ok(())
    }
}
