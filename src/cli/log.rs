//! `log`: the hook's recent verdicts, with their evidence.

use std::{fmt::Write, time::Duration};

use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use indicatif::HumanDuration;

use super::{Exit, complain, print, print_json, say};
use crate::{
    logs::{self, History, Outcome, Row},
    report::{
        Finding, Report, Verdict,
        text::{self, count, one_line},
    },
    settings::Dirs,
};

const EVIDENCE_LINES: usize = 4;
const HEADING: Style = Style::new().bold();

#[derive(clap::Args)]
pub(super) struct Args {
    /// How many of the latest entries to show
    #[arg(short = 'n', long, default_value_t = 10)]
    limit: usize,
    /// Only answers with a claim that blocks
    #[arg(long)]
    blocked: bool,
    /// Only sessions whose id starts with this
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Also the sentences that were skipped or went unchecked
    #[arg(long)]
    all: bool,
    /// Each entry whole, as one line of JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    fn selects(&self, outcome: &Outcome) -> bool {
        let (session, blocked) = match outcome {
            Outcome::Check { session, report, .. } => (session.as_str(), report.blocked),
            Outcome::Error { session, .. } => (session.as_str(), false),
            Outcome::ServerError { .. } => ("", false),
        };
        (blocked || !self.blocked) && self.session.as_deref().is_none_or(|wanted| session.starts_with(wanted))
    }
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let dirs = Dirs::locate()?;
    let (history, mut unreadable) = (History::read(&dirs)?, 0);
    let readable = history.rows().inspect(|row| unreadable += usize::from(row.is_none())).flatten();
    let rows: Vec<_> = readable.filter(|row| args.selects(&row.body)).take(args.limit).collect();
    for row in rows.iter().rev() {
        if args.json {
            print_json(row)?;
        } else {
            let mut out = String::new();
            write_row(&mut out, row, args.all)?;
            print(&out)?;
        }
    }
    if rows.is_empty() && !args.json {
        say(format_args!("No such entries in {}. The hook adds one for each answer it checks.", dirs.state.display()))?;
    }
    if unreadable > 0 {
        complain(format_args!("note: left out {}, damaged or from a later release", count(unreadable, "line")));
    }
    Ok(Exit::Clean)
}

pub(super) fn ago(timestamp: u64) -> String {
    format!("{} ago", HumanDuration(Duration::from_secs(logs::now().saturating_sub(timestamp))))
}

fn write_row(out: &mut String, row: &Row<Outcome>, all: bool) -> std::fmt::Result {
    write!(out, "{HEADING}{}{HEADING:#}, ", ago(row.ts))?;
    match &row.body {
        Outcome::Check { session, report, let_through } => {
            let outcome = match (report.blocked, let_through) {
                (false, _) => "passed",
                (true, false) => "blocked",
                (true, true) => "let through",
            };
            write!(out, "session {}: {outcome} ", one_line(session, 40))?;
            write_report(out, report, all)?;
        }
        Outcome::Error { session, error } => {
            writeln!(out, "session {}: not checked: {}", one_line(session, 40), one_line(error, 600))?;
        }
        Outcome::ServerError { url, status, detail } => {
            writeln!(out, "{} answered HTTP {status}: {:?}", one_line(url, 200), one_line(detail, 300))?;
        }
    }
    writeln!(out)
}

fn write_report(out: &mut String, report: &Report, all: bool) -> std::fmt::Result {
    let sentences = count(report.claims.len(), "sentence");
    writeln!(out, "({}, {sentences}, {} ms)", report.backend, report.elapsed_ms)?;
    let decided = |finding: &&Finding| !matches!(finding.verdict, Verdict::Skipped | Verdict::Unchecked);
    for finding in report.claims.iter().filter(|finding| all || decided(finding)) {
        write_finding(out, finding)?;
    }
    report.notices.iter().try_for_each(|notice| writeln!(out, "  note: {}", text::notice(notice)))
}

fn write_finding(out: &mut String, finding: &Finding) -> std::fmt::Result {
    let style = match finding.verdict {
        _ if finding.blocks => AnsiColor::Red.on_default().bold(),
        Verdict::Supported => AnsiColor::Green.on_default(),
        _ => AnsiColor::Yellow.on_default(),
    };
    write!(out, "  {style}{:<12}{style:#}  {}", text::verdict_name(finding.verdict), one_line(&finding.text, 300))?;
    if let Some(probabilities) = finding.probabilities {
        write!(out, "  ({})", text::odds(probabilities))?;
    }
    writeln!(out)?;
    if finding.blocks {
        writeln!(out, "{:16}blocks: {}", "", text::why(finding))?;
    }
    for excerpt in text::excerpts(finding, EVIDENCE_LINES) {
        writeln!(out, "{:16}{}", "", excerpt.source)?;
        excerpt.lines.iter().try_for_each(|line| writeln!(out, "{:16}| {line}", ""))?;
    }
    Ok(())
}
