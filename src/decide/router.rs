//! Finds the tools or skills that a task needs.
//!
//! Shared words only decide which candidates the judge sees first. It goes on, a round at a time, until one fits.

use std::time::Instant;

use anyhow::ensure;
use indexmap::IndexMap;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{ask_one, gate::words, noul, probability};
use crate::judge::{Judge, Question, Request};

const THRESHOLD: f64 = 0.65;
const ROUND: usize = 12;
/// A description says what the thing is for at its start; the rest is usage, and every token costs time.
const DESCRIPTION_CHARS: usize = 600;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    kind: Kind,
    query: String,
    threshold: Option<f64>,
    candidates: Vec<Candidate>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Tool,
    Skill,
}

#[derive(Debug, Deserialize)]
struct Candidate {
    name: String,
    description: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Found {
    /// The names that reached the threshold, best first.
    matches: Vec<String>,
    /// For each candidate that the judge saw.
    probabilities: IndexMap<String, f64>,
    /// How many it did not see.
    unjudged: usize,
}

/// No round starts after `give_up`. If the judge fails in any round, nothing is found.
pub fn find(judge: &dyn Judge, search: &Search, give_up: Instant) -> anyhow::Result<Found> {
    ensure!(!search.query.trim().is_empty(), "`query` is empty");
    let threshold = probability("threshold", search.threshold.unwrap_or(THRESHOLD))?;
    let candidates = search.likeliest_first();
    let mut found = Found { unjudged: candidates.len(), ..Found::default() };
    for round in candidates.chunks(ROUND) {
        let questions = round.iter().map(|candidate| (candidate.name.clone(), candidate.question(search.kind)));
        let response = ask_one(judge, &Request::new(format!("Task: {}", search.query), questions), None)?;
        for Candidate { name, .. } in round {
            found.probabilities.insert(name.clone(), noul(&response, name)?);
        }
        found.unjudged -= round.len();
        if round.iter().any(|candidate| found.probabilities[&candidate.name] >= threshold) || Instant::now() >= give_up
        {
            break;
        }
    }
    found.probabilities.sort_by(|_, a, _, b| b.total_cmp(a));
    found.matches =
        found.probabilities.iter().filter(|(_, fit)| **fit >= threshold).map(|(name, _)| name.clone()).collect();
    Ok(found)
}

impl Search {
    /// Of several with one name, only the likeliest.
    fn likeliest_first(&self) -> Vec<&Candidate> {
        let stemmer = Stemmer::create(Algorithm::English);
        let stems = |text: &str| words(text).iter().map(|word| stemmer.stem(word).into_owned()).collect();
        let wanted: FxHashSet<String> = stems(&self.query);
        let mut holders: FxHashMap<&String, Vec<usize>> = FxHashMap::default();
        for (index, candidate) in self.candidates.iter().enumerate() {
            for stem in stems(&candidate.introduction()).iter().filter_map(|stem| wanted.get(stem)) {
                holders.entry(stem).or_default().push(index);
            }
        }
        let mut ranked: Vec<(f64, &Candidate)> = self.candidates.iter().map(|candidate| (0.0, candidate)).collect();
        for holders in holders.values() {
            // A word that most candidates share says little about any of them.
            for &index in holders {
                ranked[index].0 += 1.0 / holders.len() as f64;
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut names = FxHashSet::default();
        ranked.into_iter().map(|(_, candidate)| candidate).filter(|candidate| names.insert(&candidate.name)).collect()
    }
}

impl Candidate {
    fn introduction(&self) -> String {
        let description: String =
            self.description.iter().flat_map(|text| text.chars()).take(DESCRIPTION_CHARS).collect();
        format!("{}: {description}", self.name)
    }

    fn question(&self, kind: Kind) -> Question {
        let question = match kind {
            Kind::Tool => "Does the task call for this tool?",
            // Asked whether a skill would help, a judge says yes to anything on the same topic.
            Kind::Skill => {
                "Does the task ask for the very work that this skill covers, on the product it is meant for?"
            }
        };
        Question::noul(format!("{question}\n{}", self.introduction()))
    }
}
