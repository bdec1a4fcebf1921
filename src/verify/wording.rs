//! What a claim's wording says about how far a judge's verdict on it can be trusted.

use crate::{claims::is_among, pattern::Pattern};

/// A longer sentence makes several claims, of which an excerpt shows only some.
const MAX_PLAIN_WORDS: usize = 28;

const ARGUES: &str = "would|could|should|might|may|likely|probably|worth|good|fine|better|best|really|simple|easy";

static SPECIFIC: Pattern = Pattern::new(r"[`\d]|[A-Za-z][A-Z]|\w[_./]\w\w");
static CITES_LINES: Pattern = Pattern::new(r"(?i)\blines? \d|\.\w+`?:\d");
/// Things with a status of their own, and words for such a status.
static OUTSIDE_STATE: Pattern = Pattern::new(concat!(
    r"(?i)\b(?:PRs?|MRs?|(?:pull|merge) requests?|CI|pipelines?|checks|jobs?|deploy\w*|release[ds]?|origin",
    r"|upstream|remote|tickets?|issue #?\d+|servers?|services?|sites?|pods?|containers?|clusters?|daemons?",
    r"|databases?|queues?|staging|production|prod",
    r"|open|merged|approved|green|red|running|listening|live|healthy|online|offline|reachable|pending|published",
    r"|(?:is|are) (?:still |back |now )?(?:up|down)|right now)\b",
));

/// Whether it has a name or a figure.
pub(super) fn is_specific(claim: &str) -> bool {
    SPECIFIC.is_in(claim)
}

/// Whether it gives an opinion or introduces a list.
pub(super) fn is_remark(claim: &str) -> bool {
    claim.ends_with(':') || has_word(&prose(claim), ARGUES)
}

/// Whether it argues, advises or introduces as much as it reports.
pub(super) fn is_discursive(claim: &str) -> bool {
    let prose = prose(claim);
    is_remark(claim) || has_word(&prose, "you") || prose.split_whitespace().count() > MAX_PLAIN_WORDS
}

/// In lower case, without inline code.
fn prose(claim: &str) -> String {
    claim.split('`').step_by(2).map(str::to_lowercase).collect()
}

fn has_word(prose: &str, choices: &str) -> bool {
    prose.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| is_among(word, choices))
}

/// Line numbers are not part of a file's text, so the log seems to lack them.
pub(super) fn cites_lines(claim: &str) -> bool {
    CITES_LINES.is_in(claim)
}

/// Whether it may be about state that changes by itself.
pub(super) fn sounds_live(claim: &str) -> bool {
    OUTSIDE_STATE.is_in(claim)
}
