//! `uninstall`: takes the hook out of an agent's settings, and offers to remove the weights.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use indicatif::DecimalBytes;

use super::{Exit, say};
use crate::{
    install::{Target, prompt},
    judge::kev,
    settings::Settings,
};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    target: Target,
    /// Delete the model's weights without asking
    #[arg(long)]
    remove_weights: bool,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let (removed, path) = (args.target.uninstall()?, args.target.file()?);
    say(format_args!("{} {}", if removed { "Removed the hook from" } else { "No hook was in" }, path.display()))?;
    match Settings::load() {
        Ok(settings) => remove_weights(args, &settings)?,
        Err(error) if args.remove_weights => return Err(error),
        // Broken settings are a reason to uninstall, not an obstacle.
        Err(error) => say(format_args!("No weights were looked for: {error:#}"))?,
    }
    Ok(Exit::Clean)
}

fn remove_weights(args: &Args, settings: &Settings) -> Result<()> {
    let folders = kev::stored(settings);
    for folder in &folders {
        say(format_args!("Model weights: {} ({})", folder.display(), DecimalBytes(size_of(folder))))?;
    }
    if folders.is_empty() {
        return Ok(());
    }
    if !args.remove_weights && !prompt::confirm("Remove the weights? Hooks for other agents and projects share them.")?
    {
        return say(format_args!(
            "Kept them. `clear-head uninstall{} --remove-weights` deletes them.",
            args.target.flags()
        ));
    }
    for folder in &folders {
        fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    say("Removed the weights.")
}

fn size_of(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|entry| size_of(&entry.path())).sum()
        }
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    }
}
