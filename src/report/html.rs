//! An audit as one page that needs nothing else and runs nothing.

use html_escape::encode_text as escape;

use super::{
    Finding,
    text::{self, count, one_line, verdict_name},
};
use crate::audit::{Audit, BlockedAnswer};

const STYLE: &str = include_str!("audit.css");
const EVIDENCE_LINES: usize = 12;

pub fn audit(audit: &Audit) -> String {
    let figures = [
        (audit.transcripts, "transcripts"),
        (audit.answers, "answers"),
        (audit.claims, "claims"),
        (audit.unchecked, "left unchecked"),
        (audit.blocked.iter().map(|answer| answer.claims.len()).sum(), "claims that block"),
    ];
    let figures = figures.map(|(number, name)| format!("<div><dt>{name}</dt><dd>{number}</dd></div>")).concat();
    let notes = audit.notices.iter().map(text::notice).chain(audit.errors.iter().map(|error| one_line(error, 1_000)));
    let notes: String = notes.map(|note| paragraph("note", &note)).collect();
    let transcripts: String = audit.blocked.chunk_by(|a, b| a.transcript == b.transcript).map(transcript).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Clear Head audit</title>
<style>
{STYLE}</style>
<main>
<p class="muted">Clear Head audit, with the {backend} backend</p>
<h1>{headline}</h1>
<dl>{figures}</dl>
{notes}{transcripts}</main>
</html>
"#,
        backend = audit.backend,
        headline = audit.headline(),
    )
}

fn transcript(answers: &[BlockedAnswer]) -> String {
    let findings = answers.iter().flat_map(|answer| answer.claims.iter().map(|claim| finding(claim, answer.line)));
    format!(
        "<details open><summary><code>{}</code> <span class=\"muted\">{}</span></summary>\n{}</details>\n",
        escape(&one_line(&answers[0].transcript, 500)),
        count(answers.len(), "answer"),
        findings.collect::<String>()
    )
}

fn finding(finding: &Finding, line: u64) -> String {
    let figure = |excerpt: text::Excerpt| {
        let (source, lines) = (escape(&excerpt.source), excerpt.lines.join("\n"));
        format!("<figure><figcaption>{source}</figcaption><pre>{}</pre></figure>\n", escape(&lines))
    };
    format!(
        "<article class=\"{verdict}\"><header><b>{verdict}</b> <span class=\"muted\">line {line}</span></header>\n\
         <blockquote>{claim}</blockquote>\n{why}{evidence}{advice}</article>\n",
        verdict = verdict_name(finding.verdict),
        claim = prose(&one_line(&finding.text, 2_000)),
        why = paragraph("why", &text::why(finding)),
        evidence = text::excerpts(finding, EVIDENCE_LINES).into_iter().map(figure).collect::<String>(),
        advice = text::advice(finding).map(|advice| paragraph("advice", &advice)).unwrap_or_default(),
    )
}

fn paragraph(class: &str, text: &str) -> String {
    format!("<p class=\"{class}\">{}</p>\n", prose(text))
}

/// Escaped, with what stands between backticks set as code.
fn prose(text: &str) -> String {
    let text = escape(text);
    if text.matches('`').count() % 2 == 1 {
        return text.into();
    }
    let tags = ["<code>", "</code>"].into_iter().cycle();
    let mut parts: Vec<_> = text.split('`').zip(tags).flat_map(<[&str; 2]>::from).collect();
    parts.pop();
    parts.concat()
}
