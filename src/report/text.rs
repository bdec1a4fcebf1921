//! Transcript text made safe to show, and the wording that every renderer shares.

use rustc_hash::FxHashSet;

use super::{Finding, Notice, Probabilities, Verdict};

const SOURCE_CHARS: usize = 100;
const LINE_CHARS: usize = 200;

/// `text` on one line of at most `max_chars`, with nothing in it that a terminal or a reader would obey.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max_chars).map(visible).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// A stand-in for a character that a terminal would obey or that would hide text, and otherwise the character.
pub fn visible(c: char) -> char {
    match c {
        // The Control Pictures block has a glyph for each of these.
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        // The other controls, marks that reorder text, and invisible tag characters.
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => c,
    }
}

/// As in "1 claim" and "2 claims".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Safe lines of one source.
pub struct Excerpt {
    pub source: String,
    pub lines: Vec<String>,
}

/// At most `max_lines` of a finding's evidence, in order: those that share the most words with it.
pub fn excerpts(finding: &Finding, max_lines: usize) -> Vec<Excerpt> {
    let wanted: FxHashSet<_> = words(&finding.text).chain(finding.why.iter().flat_map(|why| words(why))).collect();
    let quotes = finding.evidence.iter().enumerate();
    let lines = quotes.flat_map(|(quote, evidence)| evidence.text.lines().map(move |line| (quote, line)));
    let mut seen = FxHashSet::from_iter([""]);
    let mut lines: Vec<_> = lines.filter(|(_, line)| seen.insert(line.trim())).enumerate().collect();
    lines.sort_by_cached_key(|(_, (_, line))| {
        std::cmp::Reverse(words(line).collect::<FxHashSet<_>>().intersection(&wanted).count())
    });
    lines.truncate(max_lines);
    lines.sort_unstable();
    let excerpt = |lines: &[(usize, (usize, &str))]| Excerpt {
        source: one_line(&finding.evidence[lines[0].1.0].source, SOURCE_CHARS),
        lines: lines.iter().map(|(_, (_, line))| one_line(line, LINE_CHARS)).collect(),
    };
    lines.chunk_by(|(_, (a, _)), (_, (b, _))| a == b).map(excerpt).collect()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Supported => "supported",
        Verdict::Contradicted => "contradicted",
        Verdict::Unsupported => "unsupported",
        Verdict::Stale => "stale",
        Verdict::Relayed => "relayed",
        Verdict::Unverified => "unverified",
        Verdict::Skipped => "skipped",
        Verdict::Unchecked => "unchecked",
    }
}

pub fn odds(Probabilities { supported, insufficient, contradicted }: Probabilities) -> String {
    format!("supported {supported:.2}, insufficient {insufficient:.2}, contradicted {contradicted:.2}")
}

/// What is wrong with a claim, on one safe line.
pub fn why(finding: &Finding) -> String {
    let general = match finding.verdict {
        Verdict::Contradicted => "the evidence says otherwise",
        Verdict::Stale => "this may have changed since it was last seen",
        Verdict::Relayed => "this rests on a subagent's word alone",
        Verdict::Unverified => "this is stated as fact, yet was admittedly not checked",
        _ => "nothing that was read or run shows this",
    };
    one_line(finding.why.as_deref().unwrap_or(general), 300)
}

pub fn advice(finding: &Finding) -> Option<String> {
    finding.advice.as_deref().map(|advice| one_line(advice, 300))
}

pub fn notice(notice: &Notice) -> String {
    match notice {
        Notice::NoModel => {
            "no model took part; for the claims that rules cannot settle, set VERIFIER_BACKEND=kev".into()
        }
        Notice::JudgeFailed { cause, unchecked: 0 } => format!("the model took no part: {}", one_line(cause, 600)),
        Notice::JudgeFailed { cause, unchecked } => {
            format!("the model could not check {}: {}", count(*unchecked, "claim"), one_line(cause, 600))
        }
        Notice::OutOfTime { unchecked } => format!(
            "{} went unchecked at the deadline; raise CLEAR_HEAD_DEADLINE or run `clear-head install --background`",
            count(*unchecked, "claim")
        ),
        Notice::TranscriptLagged => "the transcript lagged behind the answer, so missing evidence did not block".into(),
        Notice::DamagedLine { line } => {
            format!("line {line} of the transcript is damaged and may have held evidence, so nothing was blocked")
        }
        Notice::GpuPassedOver { cause } => {
            format!("the model ran on the CPU, since {}; KEV_DEVICE=cpu makes that the rule", one_line(cause, 600))
        }
    }
}
