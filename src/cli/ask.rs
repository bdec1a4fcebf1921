//! `ask`: System One requests, judged as one batch.

use std::{fmt, path::PathBuf};

use anyhow::{Context, bail, ensure};
use serde::{
    Deserialize, Deserializer,
    de::{
        MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
use serde_json::json;

use super::{Exit, print_json};
use crate::{
    judge::{self, JudgeError, Request},
    protocols::surrogates,
    settings::Settings,
    text,
};

const MAX_INPUT_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub(super) struct Args {
    /// One request, a JSON array of them, or one a line [default: stdin]
    file: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let judge = judge::require(&Settings::load()?)?;
    let requests = parse(&text::read(args.file.as_deref(), MAX_INPUT_BYTES)?)?;
    let results = judge.ask(&requests, None);
    let failures: Vec<(usize, &JudgeError)> =
        results.iter().enumerate().filter_map(|(index, result)| Some((index + 1, result.as_ref().err()?))).collect();
    if failures.len() < results.len() {
        for result in &results {
            // A failure keeps its line, so that the nth line answers the nth request.
            match result {
                Ok(response) => print_json(response)?,
                Err(error) => print_json(&json!({"error": error.to_string()}))?,
            }
        }
    }
    match failures.first() {
        None => Ok(Exit::Clean),
        Some((_, JudgeError::Unavailable(cause))) => bail!("{cause}"),
        Some((number, error)) => bail!("request {number}: {error} ({} of {} failed)", failures.len(), results.len()),
    }
}

fn parse(input: &str) -> anyhow::Result<Vec<Request>> {
    let mut requests = Vec::new();
    for batch in serde_json::Deserializer::from_str(&surrogates::mend(input)).into_iter::<OneOrMany>() {
        requests.extend(batch.context("the input is not System One requests")?.0);
    }
    ensure!(
        !requests.is_empty(),
        r#"the input holds no request; one looks like {{"state": "…", "questions": {{"q": {{"type": "noul", "instructions": "…"}}}}}}"#
    );
    Ok(requests)
}

/// An untagged enum would lose an error's cause and position, and the source text of numbers.
struct OneOrMany(Vec<Request>);

impl<'de> Deserialize<'de> for OneOrMany {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Requests;

        impl<'de> Visitor<'de> for Requests {
            type Value = Vec<Request>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a request or an array of requests")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                Ok(vec![Request::deserialize(MapAccessDeserializer::new(map))?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items))
            }
        }

        deserializer.deserialize_any(Requests).map(Self)
    }
}
