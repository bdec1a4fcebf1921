//! A number of failures or findings that differs from every one that a tool printed.
//!
//! "The linter reported 2 issues", when it printed `0 issues.`

use super::{Case, Part, Ruling, checks, log::texts, pattern::Pattern};
use crate::{report::DecidedBy, session::EventKind};

const PHRASES: [&str; 4] = [
    "reported|reports|flagged|flags|found|raised|printed|showed|shows|with only|just? # lint|type|compile|compiler? issue|issues|error|errors|problem|problems|warning|warnings|failure|failures",
    "# test|tests|spec|specs ~ fail|fails|failed|failing",
    "# test|tests|spec|specs ~ skipped",
    "# failing|failed test|tests",
];

static PRINTED: Pattern = Pattern::new(
    r"(?i)\b(\d+) (?:tests? )?(?:issue|error|problem|warning|offense|fail|skip|ignored)|(?:fail(?:ed|ures)?|errors|skipped):? +(\d+)",
);

pub(super) fn examine(case: &Case) -> Vec<Part> {
    miscount(case).into_iter().collect()
}

fn miscount(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let found =
        sentence.find_stated(&PHRASES).filter(|_| !sentence.has("new|other|more|additional|remaining|of|ci"))?;
    let said = sentence.count_in(found.clone()).filter(|count| *count > 0)?.to_string();
    let calls = checks::calls_named_in(case);
    let printed = calls.iter().find_map(|call| Some((call, PRINTED.lines(call.output).last()?)))?;
    // Failures may have been counted off a list, in part or from the user's paste.
    let is_listed = calls.iter().any(|call| {
        PRINTED
            .groups::<2>(call.output)
            .any(|counts| counts.iter().any(|count| count.parse::<u64>().ok() > said.parse().ok()))
    });
    let shown = log.events().filter(|(_, event)| {
        !matches!(event.kind, EventKind::Read { .. } | EventKind::Edit { .. } | EventKind::Said { .. })
    });
    let was_printed = shown
        .flat_map(|(_, event)| texts(event))
        .any(|text| PRINTED.groups::<2>(text).any(|counts| counts.contains(&said.as_str())));
    let is_part = is_listed && sentence.any(found.end..found.end + 2, "in|for|about|from|on|because|due");
    let has_uncounted = calls
        .iter()
        .any(|call| !matches!(call.outcome, crate::session::Outcome::Succeeded) && !PRINTED.is_in(call.output));
    let ruling = Ruling::contradicted(
        DecidedBy::Figures,
        format!("No run printed {said} of those."),
        "Give the count that was printed.",
    );
    (!was_printed && !is_part && !has_uncounted && !log.has_blind_spot())
        .then(|| ruling.quoting([printed.0.quote([printed.1])]).on(found))
}
