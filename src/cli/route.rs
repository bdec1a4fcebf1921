//! `clear-head route`: picks the tools or skills that a task needs. The Pi package calls it.

use std::{path::PathBuf, time::Instant};

use anyhow::Context;

use super::{Exit, print_json};
use crate::{decide::router, judge, protocols::surrogates, settings::Settings, text};

const MAX_INPUT_BYTES: u64 = 8 << 20;

#[derive(clap::Args)]
pub(super) struct Args {
    /// JSON with `kind` (tool or skill), `query`, `candidates` and optionally `threshold` [default: standard input]
    file: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let settings = Settings::load()?;
    let judge = judge::require(&settings)?;
    let search = text::read(args.file.as_deref(), MAX_INPUT_BYTES)?;
    let search = serde_json::from_str(&surrogates::mend(&search))
        .context("cannot read the search; see `clear-head route --help`")?;
    let found = router::find(&*judge, &search, Instant::now() + settings.deadline)?;
    print_json(&found)?;
    Ok(Exit::Clean)
}
