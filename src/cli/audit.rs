//! `audit`: what would have been blocked in past sessions.

use std::{path::PathBuf, time::Duration};

use anyhow::{bail, ensure};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Exit, print, print_json};
use crate::{
    agents::Agent,
    audit,
    file::{self, Mode},
    judge,
    report::{html, terminal, text::one_line},
    settings::Settings,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Transcripts, or folders to search for them [default: every agent's own folder]
    paths: Vec<PathBuf>,
    /// Only transcripts that changed in the last N days
    #[arg(long, value_name = "N")]
    days: Option<u32>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Write the result to FILE as one self-contained page; to stdout without FILE
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", conflicts_with = "json")]
    html: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> anyhow::Result<Exit> {
    let settings = Settings::load()?;
    let page = args.html.as_deref().filter(|file| *file != "-");
    // `audit --html SESSION.jsonl` must not put the page in the transcript's place.
    if let Some(file) = page.filter(|file| file.exists() && file.extension().is_none_or(|e| e != "html" && e != "htm"))
    {
        bail!("--html would overwrite {}; name a new file or an .html file, after the paths", file.display());
    }
    let own_folders = || Agent::value_variants().iter().filter_map(|agent| agent.transcript_folder());
    let paths =
        if args.paths.is_empty() { own_folders().filter(|folder| folder.is_dir()).collect() } else { args.paths };
    let mut files = audit::find(&paths)?;
    if let Some(days) = args.days {
        files.retain(|file| file.modified.elapsed().unwrap_or_default() <= Duration::from_hours(24) * days);
    }

    let style = ProgressStyle::with_template("Checking {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = ProgressBar::new(files.iter().map(|file| file.bytes).sum()).with_style(style);
    bar.tick();
    let audit = audit::run(&files, &settings, judge::open(&settings).as_deref(), |file| bar.inc(file.bytes));
    bar.finish_and_clear();
    if let (0, Some(error)) = (audit.transcripts, audit.errors.first()) {
        bail!("{}", one_line(error, 1_000));
    }
    ensure!(audit.transcripts > 0, "found no transcripts; name a file or a folder, as in `clear-head audit PATH`");

    if let Some(file) = page {
        // The page quotes the transcripts, which only their owner may read.
        file::replace(file, html::audit(&audit).as_bytes(), Mode::OwnerOnly)?;
        print(&format!("{}Wrote {}\n", terminal::audit_summary(&audit), file.display()))?;
    } else if args.html.is_some() {
        print(&html::audit(&audit))?;
    } else if args.json {
        print_json(&audit)?;
    } else {
        print(&terminal::audit(&audit))?;
    }
    Ok(if audit.blocked.is_empty() { Exit::Clean } else { Exit::Findings })
}
