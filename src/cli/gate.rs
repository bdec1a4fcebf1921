//! `clear-head gate`: judges a diff, a file or standard input against a criterion.

use std::{io::IsTerminal, path::PathBuf, time::Instant};

use anyhow::{Context, ensure};
use serde_json::json;

use super::{Exit, complain, print, print_json};
use crate::{
    decide::{
        criterion::{self, Criterion, Judgement},
        probability,
        working_tree::{self, Changes},
    },
    evidence::redact::Redactor,
    judge,
    report::text::one_line,
    settings::{Backend, Settings},
    text,
};

const MAX_INPUT_BYTES: u64 = 8 << 20;

#[derive(clap::Args)]
pub(super) struct Args {
    /// What the input must satisfy, such as "every new function has a test"
    #[arg(required_unless_present = "criteria", conflicts_with = "criteria")]
    criterion: Option<String>,
    /// The criterion, as a flag
    #[arg(short, long, value_name = "TEXT")]
    criteria: Option<String>,
    /// The least probability that passes
    #[arg(short = 'p', long, visible_alias = "min-prob", default_value_t = 0.7, value_parser = threshold)]
    threshold: f64,
    /// Judge all uncommitted changes, untracked files included, instead of standard input
    #[arg(short, long, conflicts_with = "file")]
    diff: bool,
    /// Judge this file instead of standard input
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 0 when the input could not be judged
    #[arg(long)]
    fail_open: bool,
    /// The model to ask a remote judge for
    #[arg(short, long)]
    model: Option<String>,
}

fn threshold(text: &str) -> anyhow::Result<f64> {
    probability("threshold", text.parse()?)
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let started = Instant::now();
    let criterion = args.criterion.as_deref().or(args.criteria.as_deref()).unwrap_or_default();
    ensure!(!criterion.trim().is_empty(), "the criterion is empty");
    let outcome = judge_input(args, criterion);
    let judged = outcome.as_ref().ok();
    let passed = judged.map_or(args.fail_open, |(judgement, _)| judgement.probability >= args.threshold);

    if args.json {
        let mut result = json!({
            "passed": passed, "probability": judged.map(|(judgement, _)| judgement.probability),
            "criteria": criterion, "threshold": args.threshold, "elapsedMs": started.elapsed().as_millis() as u64,
        });
        match &outcome {
            Ok((judgement, unread)) => {
                result["parts"] = json!(judgement.parts);
                result["weakestPart"] = json!(judgement.weakest);
                result["unread"] = json!(unread);
            }
            Err(error) => result["error"] = json!(format!("{error:#}")),
        }
        print_json(&result)?;
    } else if let Some((judgement, unread)) = judged {
        print(&summary(passed, judgement, args.threshold, unread))?;
    }

    match outcome {
        Err(error) if !args.fail_open => return Err(error),
        Err(error) => complain(format!("warning: passing without a judgement, as --fail-open asks: {error:#}")),
        Ok(_) => {}
    }
    Ok(if passed { Exit::Clean } else { Exit::Findings })
}

/// The judgement, and the files whose content it does not cover.
fn judge_input(args: &Args, criterion: &str) -> anyhow::Result<(Judgement, Vec<String>)> {
    let settings = Settings::load()?;
    let judge = judge::require(&settings)?;
    let Changes { diff: input, unread } = if args.diff {
        working_tree::uncommitted(MAX_INPUT_BYTES)?
    } else {
        let has_input = args.file.is_some() || !std::io::stdin().is_terminal();
        ensure!(has_input, "there is nothing to judge; pass --diff or --file, or pipe the text in");
        Changes { diff: text::read(args.file.as_deref(), MAX_INPUT_BYTES)?, unread: Vec::new() }
    };
    let emptiness = if args.diff { "there are no uncommitted changes" } else { "the input is empty" };
    // How an editor ends lines and files must not sway the judge.
    let input = input.trim_end().replace("\r\n", "\n").replace('\r', "\n");
    ensure!(!input.is_empty(), "there is nothing to judge: {emptiness}");
    let name = args.file.as_deref().unwrap_or("-".as_ref()).to_string_lossy();
    let remote = settings.backend == Backend::Jev || settings.kev.url.is_some();
    let input = if remote { criterion::redact(&input, &name, Redactor::new(&settings)) } else { input };
    let criterion = Criterion { text: criterion, model: args.model.as_deref() };
    Ok((criterion.judge(&*judge, &input).context("the input could not be judged")?, unread))
}

fn summary(passed: bool, judgement: &Judgement, threshold: f64, unread: &[String]) -> String {
    let Judgement { probability, parts, weakest } = judgement;
    let shown = |name: &str| one_line(name, 200);
    let verdict =
        format!("{}: probability {probability}, threshold {threshold}\n", if passed { "PASS" } else { "FAIL" });
    let reading = match weakest {
        _ if *parts == 1 => String::new(),
        _ if passed => format!("Read in {parts} parts.\n"),
        Some(place) => format!("Read in {parts} parts; the weakest starts at {}\n", shown(place)),
        None => format!("Read in {parts} parts, none of which meets the criterion by itself.\n"),
    };
    let unread = unread.iter().map(|name| format!("Judged by its name only, since it is not text: {}\n", shown(name)));
    [verdict, reading].into_iter().chain(unread).collect()
}
