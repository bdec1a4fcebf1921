//! `replay`: logged claims put to another judge, with how far it agrees and what each threshold would do.

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use indicatif::ProgressBar;
use rustc_hash::FxHashSet;

use super::{Exit, complain, print, print_json};
use crate::{
    judge::{self, JudgeError},
    logs::{
        History, Outcome,
        agreement::{Agreement, Pair, logged_verdict},
    },
    report::{Finding, Verdict, text::count},
    settings::{Backend, Dirs, Origin, Settings},
    verify,
};

const CLAIMS_PER_BATCH: usize = 32;

#[derive(clap::Args)]
pub(super) struct Args {
    /// `kev`, `jev`, or the address of a System One server [default: the backend in use]
    judge: Option<String>,
    /// The same, as an option
    #[arg(long, value_name = "JUDGE", conflicts_with = "judge")]
    backend: Option<String>,
    /// How many of the latest claims to replay
    #[arg(short = 'n', long, default_value_t = 200)]
    limit: usize,
    /// The tables and every pair of verdicts, as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let settings = settings_for(args.judge.as_deref().or(args.backend.as_deref()))?;
    let judge = judge::require(&settings)?;
    let claims = logged_claims(&settings.dirs, args.limit)?;
    ensure!(!claims.is_empty(), "the log holds no claim with a verdict and evidence yet; see `clear-head log`");

    let (progress, mut pairs, mut refused) = (ProgressBar::new(claims.len() as u64), Vec::new(), Vec::new());
    for batch in claims.chunks(CLAIMS_PER_BATCH) {
        let requests: Vec<_> =
            batch.iter().map(|(claim, _)| verify::support_request(&claim.text, &claim.evidence)).collect();
        for ((claim, logged), result) in batch.iter().zip(judge.ask(&requests, None)) {
            match result {
                Ok(response) => {
                    let replayed = verify::support_probabilities(&response).context("the judge gave no verdict")?;
                    pairs.push(Pair::new(&claim.text, *logged, replayed));
                }
                Err(JudgeError::Refused(cause)) => refused.push(cause),
                Err(error) => bail!(error),
            }
        }
        progress.inc(batch.len() as u64);
    }
    progress.finish_and_clear();
    if let Some(cause) = refused.first() {
        ensure!(!pairs.is_empty(), "every claim was refused: {cause}");
        complain(format_args!("note: left out {} that the judge refused: {cause}", count(refused.len(), "claim")));
    }
    let agreement = Agreement::new(settings.backend, pairs);
    if args.json { print_json(&agreement) } else { print(&agreement.to_string()) }?;
    Ok(Exit::Clean)
}

fn settings_for(judge: Option<&str>) -> Result<Settings> {
    let Some(judge) = judge else { return Settings::load() };
    if let Ok(backend) = Backend::from_str(judge, true) {
        return Settings::load_for(backend);
    }
    let origin = Origin::parse(judge).context("the judge must be kev, jev, or an address such as http://host:8009")?;
    let mut settings = Settings::load_for(Backend::Kev)?;
    // The key belongs to the server that KEV_URL names.
    if settings.kev.url.replace(origin.clone()) != Some(origin) {
        settings.kev.api_key = None;
    }
    Ok(settings)
}

/// The latest distinct claims that were decided on evidence.
fn logged_claims(dirs: &Dirs, limit: usize) -> Result<Vec<(Finding, Verdict)>> {
    let history = History::read(dirs)?;
    let reports = history.rows().flatten().filter_map(|row| match row.body {
        Outcome::Check { report, .. } => Some(report),
        _ => None,
    });
    let mut seen = FxHashSet::default();
    let claims = reports.flat_map(|report| report.claims).filter(|claim| !claim.evidence.is_empty());
    let labelled = claims.filter_map(|claim| logged_verdict(&claim).map(|label| (claim, label)));
    let is_new = |(claim, _): &(Finding, Verdict)| {
        seen.insert((claim.text.clone(), claim.evidence.iter().map(|quote| quote.text.clone()).collect::<Vec<_>>()))
    };
    Ok(labelled.filter(is_new).take(limit).collect())
}
