//! A server's reply, held to the questions that were asked.

use indexmap::IndexMap;

use crate::judge::{Answer, Criteria, Request, Response};

const MAX_MODEL_NAME_BYTES: usize = 100;

/// The answers and their options come back in the order asked, with no free text of the server's.
pub(super) fn read(body: &[u8], request: &Request) -> Result<Response, &'static str> {
    let mut response: Response = serde_json::from_slice(body).map_err(|_| "it is not a System One response")?;
    let mut given = std::mem::take(&mut response.answers);
    for (id, question) in &request.questions {
        let answer = given.swap_remove(id).ok_or("a question has no answer")?;
        response.answers.insert(id.clone(), checked(answer, &question.criteria)?);
    }
    let in_name = |c: char| c.is_ascii_alphanumeric() || "-_./:@~+".contains(c);
    let name = response.model.split(|c| !in_name(c)).next().unwrap_or_default();
    response.model = name.chars().take(MAX_MODEL_NAME_BYTES).collect();
    Ok(response)
}

fn checked(answer: Answer, criteria: &Criteria) -> Result<Answer, &'static str> {
    match (answer, criteria) {
        (Answer::Noul { noul }, Criteria::Noul { .. }) => Ok(Answer::Noul { noul: probability(noul)? }),
        (Answer::Choice { choice, probabilities, confidence }, Criteria::Choice(options)) => {
            if !options.contains_key(&choice) {
                return Err("a choice is not one of the options");
            }
            let probabilities = distribution(&probabilities, options.keys().cloned())?;
            Ok(Answer::Choice { choice, probabilities, confidence: probability(confidence)? })
        }
        (Answer::Score { score, probabilities, confidence, .. }, Criteria::Score(levels)) => {
            if !(0.0..=(levels.len() - 1) as f64).contains(&score) {
                return Err("a score is outside its levels");
            }
            let names = (0..levels.len()).map(|level| level.to_string());
            let legend = names.clone().zip(levels.iter().map(|level| level.text().into())).collect();
            let probabilities = distribution(&probabilities, names)?;
            Ok(Answer::Score { score, legend, probabilities, confidence: probability(confidence)? })
        }
        _ => Err("an answer is not of its question's type"),
    }
}

fn probability(value: f64) -> Result<f64, &'static str> {
    // Single-precision arithmetic on the server can overshoot a little.
    if (-1e-6..=1.0 + 1e-6).contains(&value) {
        Ok(value.clamp(0.0, 1.0))
    } else {
        Err("a probability is outside 0 to 1")
    }
}

fn distribution(
    given: &IndexMap<String, f64>,
    options: impl Iterator<Item = String>,
) -> Result<IndexMap<String, f64>, &'static str> {
    let mut ordered = IndexMap::new();
    for option in options {
        let value = *given.get(&option).ok_or("an option has no probability")?;
        ordered.insert(option, probability(value)?);
    }
    // The hosted API rounds each to two decimals.
    let slack = 0.01 * (ordered.len() + 1) as f64;
    if (ordered.values().sum::<f64>() - 1.0).abs() > slack {
        return Err("the probabilities do not add up to 1");
    }
    Ok(ordered)
}
