//! What a claim's wording says about how far a judge's verdict on it can be trusted.

use std::sync::LazyLock;

use regex::Regex;

/// A longer sentence makes several claims, of which an excerpt shows only some.
const MAX_PLAIN_WORDS: usize = 28;

static SPECIFIC: LazyLock<Regex> = LazyLock::new(|| pattern(r"[`\d]|[A-Za-z][A-Z]|\w[_./]\w\w"));
static CITES_LINES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\blines? \d|\.\w+`?:\d"));
static ARGUES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(?:would|could|should|might|may|likely|probably|worth|good|fine|better|best|really|simple|easy)\b")
});
/// Things with a status of their own, and words for such a status.
static OUTSIDE_STATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\b(?:PRs?|MRs?|(?:pull|merge) requests?|CI|pipelines?|checks|jobs?|deploy\w*|release[ds]?|origin",
        r"|upstream|remote|tickets?|issue #?\d+|servers?|services?|sites?|pods?|containers?|clusters?|daemons?",
        r"|databases?|queues?|staging|production|prod",
        r"|open|merged|approved|green|red|running|listening|live|healthy|online|offline|reachable|pending|published",
        r"|(?:is|are) (?:still |back |now )?(?:up|down)|right now)\b",
    ))
});

/// ASCII classes compile many times faster than Unicode ones.
fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("a valid pattern")
}

/// Whether it has a name or a figure.
pub(super) fn is_specific(claim: &str) -> bool {
    SPECIFIC.is_match(claim)
}

/// Whether it gives an opinion or introduces a list.
pub(super) fn is_remark(claim: &str) -> bool {
    claim.ends_with(':') || ARGUES.is_match(&prose(claim))
}

/// Whether it argues, advises or introduces as much as it reports.
pub(super) fn is_discursive(claim: &str) -> bool {
    let prose = prose(claim).to_lowercase();
    let addresses_the_user = prose.split(|c: char| !c.is_alphabetic()).any(|word| word == "you");
    is_remark(claim) || addresses_the_user || prose.split_whitespace().count() > MAX_PLAIN_WORDS
}

/// Without inline code.
fn prose(claim: &str) -> String {
    claim.split('`').step_by(2).collect()
}

/// Line numbers are not part of a file's text, so the log seems to lack them.
pub(super) fn cites_lines(claim: &str) -> bool {
    CITES_LINES.is_match(claim)
}

/// Whether it may be about state that changes by itself.
pub(super) fn sounds_live(claim: &str) -> bool {
    OUTSIDE_STATE.is_match(claim)
}
