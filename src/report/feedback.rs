//! The message that sends an agent back to work.
//!
//! Its structure is in how each line starts, and transcript text never starts a line.

use super::{
    Finding,
    text::{self, count, one_line, verdict_name},
};
use crate::settings::Backend;

/// Opens every message, so that it is known when it comes back in a transcript.
const OPENING: &str = "Clear Head held this answer:";
const CLOSING: &str = "Check each one, or correct or withdraw it, then give your whole answer again.";
/// Findings past this length get one line each, and past twice this length only a count. Hosts cut at 10,000.
const DETAILED_CHARS: usize = 2_500;
const EVIDENCE_LINES: usize = 6;
/// Hosts wrap a hook's message in these, and the agent trusts them.
const HOST_ELEMENTS: [&str; 3] = ["system-reminder", "hook_prompt", "task-notification"];

pub fn is_quoted_in(text: &str) -> bool {
    text.contains(OPENING)
}

pub fn render(findings: &[&Finding], backend: Backend) -> String {
    let by = if backend == Backend::Rules { " (exact rules; no model took part)" } else { "" };
    let mut message = format!("{OPENING} the session does not bear out {}{by}.\n", count(findings.len(), "claim"));
    for (index, finding) in findings.iter().enumerate() {
        if message.len() > 2 * DETAILED_CHARS {
            message.extend(["\n… and ", &(findings.len() - index).to_string(), " more.\n"]);
            break;
        }
        let verdict = verdict_name(finding.verdict).to_uppercase();
        let mut lines = vec![format!("{}. [{verdict}] \"{}\"", index + 1, one_line(&finding.text, 300))];
        if message.len() < DETAILED_CHARS {
            lines.push(format!("   Why: {}", text::why(finding)));
            for excerpt in text::excerpts(finding, EVIDENCE_LINES) {
                lines.push(format!("   From {}:", excerpt.source));
                lines.extend(excerpt.lines.iter().map(|line| format!("   | {line}")));
            }
            lines.extend(text::advice(finding).map(|advice| format!("   Next: {advice}")));
        }
        message.extend(["\n", &defuse(&lines.join("\n")), "\n"]);
    }
    message + "\n" + CLOSING
}

/// For `JEV_FAIL_CLOSED`: the answer is held because it could not be checked.
pub fn render_failure(cause: &str) -> String {
    let cause = defuse(&one_line(cause, 800));
    format!(
        "{OPENING} it could not be checked, and JEV_FAIL_CLOSED is set.\nCause: {cause}\n\
         Check your claims yourself, tell the user the cause, then give your whole answer again."
    )
}

fn defuse(text: &str) -> String {
    let text = text.replace(OPENING, "(an earlier block)");
    let mut pieces = text.split('<');
    let mut defused = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        // A model reads a tag in any case and spacing.
        let name = piece.trim_start_matches(['/', ' ']).to_ascii_lowercase();
        defused.extend([if HOST_ELEMENTS.iter().any(|element| name.starts_with(element)) { "‹" } else { "<" }, piece]);
    }
    defused
}
