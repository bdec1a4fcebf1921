//! Whether a prepared model, on this device, gives the outputs that were published for its checkpoint.

use std::{fmt, fs, path::Path, time::Instant};

use serde::{Deserialize, Serialize};

use super::Error;
use crate::{
    DeviceChoice, Kev,
    hub::{digest::Digest, manifest::Pin},
    system_one::{Request, Response},
};

/// Published outputs that any checkpoint may bring along, in the format of [`KEV_4B_OUTPUTS`].
pub(super) const REFERENCE_FILE: &str = "self-test.json";

/// Kev-4b 1.0 in float32 under its author's code. The figures are from the fixtures of john-rocky/coreai-model-zoo;
/// the texts are from `TheoLeeCJ/SemIf` (MIT, © 2026 `TheoLeeCJ`).
const KEV_4B_OUTPUTS: &str = include_str!("kev-4b-outputs.json");

/// Limits on the largest change of a probability within a question: for any one, and on average.
const WORST_DRIFT: f64 = 0.10;
const MEAN_DRIFT: f64 = 0.03;

#[derive(Serialize, Deserialize)]
pub(super) struct Case {
    request: Request,
    /// For each question, one probability per option.
    probs: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SelfTest {
    /// The setting under which it ran.
    choice: String,
    /// The device, and why that one.
    pub placement: String,
    /// None where no outputs are published to compare with.
    pub drift: Option<Drift>,
    pub tokens_per_second: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Drift {
    pub questions: usize,
    pub worst: f64,
    pub mean: f64,
}

/// The published outputs for the checkpoint in `folder`. Kev-4b is known by its contents, wherever they came from.
pub(super) fn reference_for(folder: &Path) -> Result<Option<Vec<Case>>, Error> {
    let pinned_head = Digest::Sha256(Pin::default_model().files["head.pt"].sha256.clone());
    if pinned_head.matches(&folder.join("head.pt"), drop).unwrap_or(false) {
        return Ok(Some(kev_4b_outputs()));
    }
    let path = folder.join(REFERENCE_FILE);
    path.exists().then(|| read_reference(&path)).transpose()
}

pub(super) fn read_reference(path: &Path) -> Result<Vec<Case>, Error> {
    let bad = |why: String| Error::BadReference { path: path.to_owned(), why };
    let text = fs::read_to_string(path).map_err(|error| bad(error.to_string()))?;
    let cases: Vec<Case> =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| bad(error.to_string()))?;
    let fits = |case: &Case| {
        let options = case.request.questions.values().map(|question| question.options().len());
        options.eq(case.probs.iter().map(Vec::len))
    };
    match cases.iter().position(|case| !fits(case)) {
        Some(index) => Err(bad(format!("entry {} does not have one probability for each option", index + 1))),
        None if cases.is_empty() => Err(bad("it is empty".into())),
        None => Ok(cases),
    }
}

fn kev_4b_outputs() -> Vec<Case> {
    serde_json::from_str(KEV_4B_OUTPUTS).expect("the published outputs are valid")
}

impl SelfTest {
    /// Without a reference the model answers Kev-4b's requests, which shows only that it runs, and how fast.
    pub(super) fn run(
        kev: &Kev,
        choice: DeviceChoice,
        reference: Option<&[Case]>,
        deadline: Option<Instant>,
    ) -> crate::Result<Self> {
        let stand_in = kev_4b_outputs();
        let requests: Vec<Request> = reference.unwrap_or(&stand_in).iter().map(|case| case.request.clone()).collect();
        let answer = |requests| kev.answer(requests, deadline).into_iter().collect::<crate::Result<Vec<Response>>>();
        // The first pass pays for page faults and for a GPU's start, which are no part of the speed.
        answer(&requests[..1])?;
        let started = Instant::now();
        let responses = answer(&requests)?;
        let tokens: usize = responses.iter().map(|response| response.usage.input_tokens).sum();
        Ok(Self {
            choice: choice.to_string(),
            placement: kev.placement().to_string(),
            tokens_per_second: tokens as f64 / started.elapsed().as_secs_f64(),
            drift: reference.map(|cases| Drift::between(cases, &responses)),
        })
    }

    pub fn failed(&self) -> bool {
        self.drift.is_some_and(|drift| !drift.is_tolerable())
    }

    pub(super) fn ran_under(&self, choice: DeviceChoice) -> bool {
        self.choice == choice.to_string()
    }

    /// Under `auto`, a new build or a new card may put the model on a device that has not been tested.
    pub(super) fn ran_on(&self, kev: &Kev) -> bool {
        let device = |placement: &str| placement.split([',', '(']).next().map(str::to_owned);
        device(&self.placement) == device(&kev.placement().to_string())
    }
}

impl Drift {
    fn between(cases: &[Case], responses: &[Response]) -> Self {
        let published = cases.iter().flat_map(|case| &case.probs);
        let answers = responses.iter().flat_map(|response| response.answers.values());
        let drifts: Vec<f64> = (published.zip(answers))
            .map(|(published, answer)| {
                published.iter().zip(answer.probabilities()).map(|(a, b)| (a - b).abs()).fold(0.0, larger)
            })
            .collect();
        Self {
            questions: drifts.len(),
            worst: drifts.iter().copied().fold(0.0, larger),
            mean: drifts.iter().sum::<f64>() / drifts.len() as f64,
        }
    }

    fn is_tolerable(self) -> bool {
        self.worst <= WORST_DRIFT && self.mean <= MEAN_DRIFT
    }
}

/// `f64::max` would pass over a probability that is not a number.
fn larger(so_far: f64, drift: f64) -> f64 {
    so_far.max(if drift.is_nan() { 1.0 } else { drift })
}

impl fmt::Display for SelfTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Drift { questions, worst, mean }) = self.drift else {
            return write!(f, "runs, but was not compared: no outputs are published for it (no {REFERENCE_FILE})");
        };
        let result = if self.failed() { "failed the self-test" } else { "passed" };
        write!(
            f,
            "{result}: {questions} published outputs differ by {worst:.4} at worst and {mean:.4} on average \
             (limits {WORST_DRIFT:.2} and {MEAN_DRIFT:.2})"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system_one::{Answer, Usage};

    /// Kev-4b's published outputs, with the nth request's top probability lowered by the nth shift.
    fn drift(shifts: [f64; 9]) -> Drift {
        let cases = kev_4b_outputs();
        let respond = |(case, shift): (&Case, f64)| {
            let (id, question) = case.request.questions.first().unwrap();
            let mut probabilities = case.probs[0].clone();
            *probabilities.iter_mut().max_by(|a, b| a.total_cmp(b)).unwrap() -= shift;
            let answer = Answer::from_probabilities(&question.criteria, &probabilities);
            Response { model: String::new(), answers: [(id.clone(), answer)].into(), usage: Usage::default() }
        };
        Drift::between(&cases, &cases.iter().zip(shifts).map(respond).collect::<Vec<_>>())
    }

    #[test]
    fn both_the_worst_and_the_mean_drift_are_limited() {
        let last = |shift| [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, shift];
        assert_eq!(drift([0.0; 9]).questions, 9);
        assert!(drift(last(0.099)).is_tolerable() && drift([0.029; 9]).is_tolerable());
        assert!(!drift(last(0.101)).is_tolerable() && !drift([0.031; 9]).is_tolerable());
        assert!(!drift(last(f64::NAN)).is_tolerable());
    }
}
