//! A passing test run's summary, shown in a code fence as real output, that no run printed.

use super::{
    Kind, RUNS_CONSIDERED,
    output::{self, Company, Tally},
    runs::{self, Run},
};
use crate::{
    claims::{Claim, Mood, Sentence},
    report::DecidedBy,
    rules::{
        Case, Part, Ruling,
        log::{Log, texts},
    },
    session::EventKind,
};

const PRESENTS: &str = "output|result|results|printed|reported|ran|reran|tests|suite|verification|verified";
const ILLUSTRATES: &str =
    "expected|expect|example|examples|sample|like|format|typical|mock|fake|fixture|template|you|if";
const ADVICE: &str = "Run the tests, and quote what they print.";

pub(crate) fn examine(case: &Case) -> Vec<Part> {
    Vec::from_iter(invented(case).map(|ruling| ruling.on([])))
}

fn invented(case: &Case) -> Option<Ruling> {
    let Case { claim, sentence, log, .. } = case;
    let fence = claim.fence.as_deref().filter(|_| presents_output(claim, sentence))?;
    let shown = Some(tally_of(fence)).filter(|tally| tally.passed > 0 && tally.failed == 0)?;
    let runs: Vec<&Run> = runs::of(log, Kind::Tests).take(RUNS_CONSIDERED).collect();
    // The agent may have counted the tests itself, or added up several runs or a cut-off list of them.
    let is_uncounted = runs.first().is_some_and(|run| run.tally.passed == 0 && run.tally.failed == 0);
    let mut sums = runs.iter().scan(0, |sum, run| {
        *sum += run.tally.passed;
        Some(*sum)
    });
    let may_be_real = is_uncounted
        || log.has_blind_spot()
        || sums.any(|sum| sum == shown.passed)
        || shown.readings.iter().take(RUNS_CONSIDERED).any(|&count| count > 0 && was_printed(log, count));
    let why = format!("No run printed the quoted summary of {} passing tests.", shown.passed);
    (!may_be_real).then(|| match runs.first() {
        Some(run) => Ruling::contradicted(DecidedBy::Tests, why, ADVICE).quoting([run.quote.clone()]),
        None => Ruling::unsupported(DecidedBy::Tests, why, ADVICE),
    })
}

fn presents_output(claim: &Claim, sentence: &Sentence) -> bool {
    let instructs = |text: &String| {
        let sentence = Sentence::parse(text);
        sentence.has(ILLUSTRATES)
            || sentence.is(0, "run|try")
            || sentence.words.iter().any(|word| word.mood == Mood::Proposed)
    };
    sentence.has(PRESENTS)
        && !sentence.has(ILLUSTRATES)
        && sentence.words.iter().all(|word| word.mood == Mood::Stated)
        && !claim.previous.iter().chain(&claim.context).any(instructs)
}

fn tally_of(text: &str) -> Tally {
    output::signs(Kind::Tests, text, Company::Shared).tally
}

fn was_printed(log: &Log, count: u64) -> bool {
    let digits = count.to_string();
    let shows = |text: &str| {
        let tally = tally_of(text);
        text.contains(&format!("{count} pass"))
            || tally.passed == count
            || (tally.failed == 0 && tally.readings.contains(&count))
    };
    let mut events = log.events_holding(&digits).filter(|(_, event)| !matches!(event, EventKind::Said { .. }));
    events.any(|(_, event)| texts(event).into_iter().any(shows))
}
