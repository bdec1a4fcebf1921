//! Findings as rustc prints errors: the sentence, the evidence under it, and what to run.
//!
//! The text always carries colour. Printing it through `anstream` strips that where it does not belong.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{
    DecidedBy, Finding, Notice, Report, Verdict,
    text::{self, count, one_line, verdict_name},
};
use crate::audit::Audit;

const WIDTH: usize = 92;
const EVIDENCE_LINES: usize = 10;

/// Blocking findings as errors, and other doubts as warnings. `place` gives a finding's file and line.
pub fn report(report: &Report, place: impl Fn(&Finding) -> (String, usize)) -> String {
    let doubts = report.claims.iter().filter(|claim| {
        claim.blocks
            || matches!(claim.verdict, Verdict::Contradicted | Verdict::Stale | Verdict::Relayed | Verdict::Unverified)
    });
    let mut output: String = doubts
        .map(|claim| {
            let (path, line) = place(claim);
            finding(claim, &path, line)
        })
        .collect();
    let level = if report.blocked { Level::ERROR.with_name("blocked") } else { Level::NOTE.with_name("passed") };
    output.push_str(&summary(level, &outcome(report), &report.notices));
    output
}

pub fn audit(audit: &Audit) -> String {
    let findings = audit
        .blocked
        .iter()
        .flat_map(|answer| answer.claims.iter().map(|claim| finding(claim, &answer.transcript, answer.line as usize)));
    findings.chain([audit_summary(audit)]).collect()
}

pub fn audit_summary(audit: &Audit) -> String {
    let warning =
        |error: &String| render(Group::with_title(Level::WARNING.primary_title(one_line(error, 1_000)))) + "\n";
    let closing = summary(Level::INFO.with_name("audit"), &audit.headline(), &audit.notices);
    audit.errors.iter().map(warning).chain([closing]).collect()
}

fn finding(finding: &Finding, path: &str, line: usize) -> String {
    let level = if finding.blocks { Level::ERROR } else { Level::WARNING };
    let rows = wrap(&one_line(&finding.text, 1_000));
    let mut start = 0;
    let underlines = rows.iter().map(|row| {
        let span = start..start + row.len();
        start = span.end + 1;
        AnnotationKind::Primary.span(span)
    });
    // The rows are our own wrapping, so they get no numbers.
    let sentence = Snippet::source(rows.join("\n")).path(one_line(path, 500)).line_start(line).line_numbering(false);
    let mut group = Group::with_title(level.primary_title(text::why(finding)).id(verdict_name(finding.verdict)))
        .element(sentence.annotations(underlines));
    for excerpt in text::excerpts(finding, EVIDENCE_LINES) {
        let quote = format!("{}\n{}", excerpt.source, excerpt.lines.join("\n"));
        group = group.element(Level::NOTE.with_name("evidence").message(quote));
    }
    if let (Some(DecidedBy::Judge), Some(odds)) = (finding.decided_by, finding.probabilities) {
        group = group.element(Level::NOTE.with_name("model").message(text::odds(odds)));
    }
    render(group.elements(text::advice(finding).map(|advice| Level::HELP.message(advice)))) + "\n\n"
}

/// The closing line, with what the user must know about the check itself under it.
fn summary(level: Level, outcome: &str, notices: &[Notice]) -> String {
    let notes = notices.iter().map(|notice| Level::NOTE.message(text::notice(notice)));
    render(level.primary_title(outcome).elements(notes)) + "\n"
}

fn outcome(report: &Report) -> String {
    use Verdict::{Contradicted, Relayed, Stale, Supported, Unchecked, Unsupported, Unverified};
    let mut total = 0;
    let mut parts = Vec::new();
    for verdict in [Contradicted, Unsupported, Stale, Relayed, Unverified, Supported, Unchecked] {
        let number = report.claims.iter().filter(|claim| claim.verdict == verdict).count();
        total += number;
        parts.extend((number > 0).then(|| format!("{number} {}", verdict_name(verdict))));
    }
    if total == 0 {
        "the answer makes no claim".into()
    } else {
        format!("{} ({})", count(total, "claim"), parts.join(", "))
    }
}

fn render(group: Group) -> String {
    // Wide enough that a row of double-width characters is never cut.
    Renderer::styled().term_width(4 * WIDTH).render(&[group])
}

fn wrap(line: &str) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for word in line.split(' ') {
        match rows.last_mut().filter(|row| row.chars().count() + word.chars().count() < WIDTH) {
            Some(row) => row.extend([" ", word]),
            None => rows.extend(word.chars().collect::<Vec<_>>().chunks(WIDTH).map(String::from_iter)),
        }
    }
    rows
}
