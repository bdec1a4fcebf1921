//! `pull`: download, prepare and self-test the local model.

use indicatif::DecimalBytes;

use super::{Exit, print};
use crate::{
    judge::kev::{self, Originals, Redo},
    settings::Settings,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Then delete the downloaded originals; the prepared model works without them
    #[arg(long)]
    prune: bool,
    /// Prepare and test again, from the commit that the model's branch or tag points to now
    #[arg(long)]
    force: bool,
    /// The process that a hook starts
    #[arg(long, hide = true, exclusive = true)]
    detached: bool,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let settings = Settings::load()?;
    if args.detached {
        kev::pull_detached(&settings)?;
        return Ok(Exit::Clean);
    }
    let redo = if args.force { Redo::Everything } else { Redo::WhatFailed };
    let originals = if args.prune { Originals::Prune } else { Originals::Keep };
    let (status, freed) = kev::pull_and_prune(&settings, redo, originals)?;
    print(&status.to_string())?;
    if args.prune {
        print(&format!("Freed {} of downloaded originals.\n", DecimalBytes(freed)))?;
    }
    print(if settings.runs_kev_in_process() {
        "The model is ready.\n"
    } else {
        "The model is ready. To use it, set VERIFIER_BACKEND=kev and leave KEV_URL unset.\n"
    })?;
    Ok(Exit::Clean)
}
