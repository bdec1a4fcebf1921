//! Typed answers, and how each is derived from a question's probabilities.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Criteria;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub model: String,
    pub answers: IndexMap<String, Answer>,
    #[serde(default)]
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The state once, plus every question.
    pub input_tokens: usize,
    pub output_tokens: usize,
}

/// `confidence` is the lead over an even spread, not the top probability.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Answer {
    Noul { noul: f64 },
    Choice { choice: String, probabilities: IndexMap<String, f64>, confidence: f64 },
    Score { score: f64, legend: IndexMap<String, Value>, probabilities: IndexMap<String, f64>, confidence: f64 },
}

impl Answer {
    /// Builds the answer from one probability per option, in the order of `Question::options`.
    pub fn from_probabilities(criteria: &Criteria, probabilities: &[f64]) -> Self {
        let count = probabilities.len() as f64;
        let top =
            (0..probabilities.len()).fold(0, |top, i| if probabilities[i] > probabilities[top] { i } else { top });
        let by_name = |names: Vec<String>| names.into_iter().zip(probabilities.iter().copied().map(rounded)).collect();
        let unless_alone = |confidence: f64| if probabilities.len() == 1 { 1.0 } else { rounded(confidence) };
        match criteria {
            Criteria::Noul { .. } => Self::Noul { noul: rounded(probabilities[1]) },
            Criteria::Choice(options) => {
                let names: Vec<String> = options.keys().cloned().collect();
                Self::Choice {
                    choice: names[top].clone(),
                    confidence: unless_alone((probabilities[top] - 1.0 / count) / (1.0 - 1.0 / count)),
                    probabilities: by_name(names),
                }
            }
            Criteria::Score(levels) => {
                let names: Vec<String> = (0..levels.len()).map(|level| level.to_string()).collect();
                let distance_from = |level: usize| {
                    probabilities.iter().enumerate().map(|(i, p)| p * i.abs_diff(level) as f64).sum::<f64>()
                };
                let even_spread =
                    (0..levels.len()).map(|i| (i as f64 - (count - 1.0) / 2.0).abs()).sum::<f64>() / count;
                Self::Score {
                    score: rounded(distance_from(0)),
                    legend: names.iter().cloned().zip(levels.iter().map(|level| level.text().into())).collect(),
                    confidence: unless_alone((1.0 - distance_from(top) / even_spread).max(0.0)),
                    probabilities: by_name(names),
                }
            }
        }
    }

    /// One probability per option, in the answer's own order; for a noul, no and then yes.
    pub fn probabilities(&self) -> Vec<f64> {
        match self {
            Self::Noul { noul } => vec![1.0 - noul, *noul],
            Self::Choice { probabilities, .. } | Self::Score { probabilities, .. } => {
                probabilities.values().copied().collect()
            }
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round_ties_even() / 1e4
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::system_one::Question;

    fn answer(question: Value, probabilities: &[f64]) -> Value {
        let question: Question = serde_json::from_value(question).unwrap();
        serde_json::to_value(Answer::from_probabilities(&question.criteria, probabilities)).unwrap()
    }

    #[test]
    fn each_type_derives_its_fields() {
        assert_eq!(answer(json!({"type": "noul"}), &[0.123_44, 0.876_56]), json!({"type": "noul", "noul": 0.8766}));
        assert_eq!(
            answer(json!({"type": "choice", "criteria": {"b": null, "a": null, "c": null}}), &[0.4, 0.4, 0.2]),
            json!({"type": "choice", "choice": "b", "probabilities": {"b": 0.4, "a": 0.4, "c": 0.2}, "confidence": 0.1})
        );
        assert_eq!(
            answer(json!({"type": "score", "criteria": ["low", "fair", "high"]}), &[0.1, 0.2, 0.7]),
            json!({"type": "score", "score": 1.6, "legend": {"0": "low", "1": "fair", "2": "high"},
                   "probabilities": {"0": 0.1, "1": 0.2, "2": 0.7}, "confidence": 0.4})
        );
    }
}
