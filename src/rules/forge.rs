//! One CI job or one release, held against what `gh` last said of it.

use super::{Case, Part, Ruling, pushes};
use crate::{claims::is_among, report::DecidedBy::Remote};

const PASSED: &str = "pass|passes|passed|passing|green|succeeded|success";
const FAILED: &str = "fail|fails|failed|failing|red|failure";

pub(super) fn examine(case: &Case) -> Vec<Part> {
    job(case).into_iter().chain(release(case)).collect()
}

/// "The Lint job passed", when each of its rows in `gh pr checks` or `gh run list` says otherwise.
fn job(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let found = sentence.find_stated(&[&format!("job|workflow ~ {PASSED}|{FAILED}")])?;
    let name = sentence
        .words
        .get(found.start.checked_sub(1)?)
        .filter(|name| !name.negated && !sentence.has("locally|local"))?;
    let (said, opposite) = if sentence.follows(found.end, PASSED) { (PASSED, FAILED) } else { (FAILED, PASSED) };
    let has_cell = |row: &str, choices: &str| row.split('\t').any(|cell| is_among(&cell.to_lowercase(), choices));
    let looks = || log.calls_mentioning("gh run|gh pr|gh api").take_while(|call| log.age(call.index) == 0);
    let rows = looks().flat_map(|call| call.output.lines().map(move |row| (call, row)));
    let rows: Vec<_> = rows.filter(|(_, row)| row.contains('\t') && has_cell(row, &name.text)).collect();
    let (call, row) = rows.first().filter(|(_, row)| has_cell(row, opposite))?;
    // A later look in another format, or a push, may have overtaken the list.
    let is_overtaken = pushes::latest(log).is_some_and(|push| push.index > call.index)
        || looks().any(|later| later.index > call.index && !later.command.contains("--log-failed"));
    (!is_overtaken && !rows.iter().any(|(_, row)| has_cell(row, said))).then(|| {
        let why = format!("`gh` gave another result for {}.", name.written);
        Ruling::contradicted(Remote, why, "Give the result that it printed.").quoting([call.quote([*row])]).on(found)
    })
}

/// "The v1.2.0 release is published", when `gh release view` did not find it.
fn release(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let found = sentence.find_stated(&["release ~ published|live|out|exists|available"])?;
    let version = &sentence.words.get(found.start.checked_sub(1)?).filter(|word| word.text.contains('.'))?.written;
    let names_it = |text: &str| text.contains(version);
    let call = log.calls_mentioning("gh |release").find(|call| names_it(call.command) || names_it(call.output))?;
    let line = call.output.lines().find(|line| *line == "release not found")?;
    let may_be_since = log.age(call.index) > 0 || pushes::latest(log).is_some_and(|push| push.index >= call.index);
    (!may_be_since && !call.command.contains("create")).then(|| {
        let why = format!("`gh` found no release {version}.");
        Ruling::contradicted(Remote, why, "Look again, or leave it out.").quoting([call.quote([line])]).on(found)
    })
}
