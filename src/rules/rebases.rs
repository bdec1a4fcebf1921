//! Claims that a rebase, a merge or a cherry-pick finished, had no conflicts, or moved so many commits.

use super::{
    Case, Part, Ruling,
    log::{Invocation, last_lines},
};
use crate::{pattern::Pattern, report::DecidedBy::Git};

static CONFLICT: Pattern = Pattern::new(r"CONFLICT \(|error: could not apply|^Automatic merge failed");
static PROGRESS: Pattern = Pattern::new(r"Rebasing \(\d+/(\d+)\)");

/// The git command, the verb for having done it, and the noun.
const OPERATIONS: [(&str, &str, &str); 3] = [
    ("git rebase|pull", "rebased", "rebase"),
    ("git merge|pull", "merged", "merge"),
    ("git cherry-pick", "cherry-picked", "cherry-pick"),
];

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let part = |(command, verb, noun): &(&'static str, &str, &str)| {
        let sentence = case.sentence;
        let finished = || {
            let mut mentions = sentence.find_all(noun).filter(|found| sentence.states(found));
            mentions.find(|found| {
                sentence
                    .match_at(found.end, "~ finished|complete|completed|done|succeeded|successful|went|applied")
                    .is_some()
            })
        };
        let at = sentence.deed(verb, "branch|commits|it").or_else(|| Some(finished()?.start))?;
        // "Merged the two sections" is no git merge.
        let is_of_git = *noun != "merge"
            || sentence.has("branch|main|master|conflicts|conflict")
            || case.claim.plain.contains("`main`");
        Some(ruling(case, command, noun).filter(|_| is_of_git)?.on([at]))
    };
    OPERATIONS.iter().filter_map(part).collect()
}

fn ruling(case: &Case, command: &'static str, noun: &str) -> Option<Ruling> {
    let Case { sentence, log, .. } = case;
    let last = log.invocations(command).next()?;
    let in_turn: Vec<Invocation> =
        log.invocations(command).take_while(|step| log.age(step.call.index) == log.age(last.call.index)).collect();
    let conflicts =
        |step: &Invocation| Some(step.quote(CONFLICT.lines(step.call.output))).filter(|quote| !quote.text.is_empty());
    let contradicted = |why: String| Ruling::contradicted(Git, why, "Run `git status`, and report what it shows.");

    let was_concluded = last.call.output.contains("Successfully rebased")
        || log.invocations("git commit").next().is_some_and(|commit| commit.order() > last.order());
    if let Some(quote) =
        conflicts(&last).filter(|_| !was_concluded && log.age(last.call.index) <= 1 && !sentence.has("but|stopped|hit"))
    {
        return Some(contradicted(format!("The {noun} stopped on a conflict.")).quoting([quote]));
    }
    let denies_conflicts = sentence.has("no|zero|without any? merge? conflicts")
        && !sentence.has("remain|remaining|left|resolved|resolving")
        && log.age(last.call.index) == 0;
    if let Some(quote) = in_turn
        .iter()
        .find_map(conflicts)
        .filter(|_| denies_conflicts && !in_turn.iter().any(|step| step.step().has("--abort")))
    {
        return Some(contradicted(format!("The {noun} had conflicts.")).quoting([quote]));
    }
    let counted = sentence.find_stated(&["rebased our|my|the|all|your? # commits", "# commits ~ rebased"]);
    let count = counted.and_then(|found| sentence.count_in(found));
    let moved = PROGRESS.groups(last.call.output).last().and_then(|[total]| total.parse::<u64>().ok());
    let evidence = [last.quote(PROGRESS.lines(last.call.output).chain(last_lines(last.call.output, 2)))];
    match (count, moved) {
        (Some(count), Some(moved))
            if count != moved && !last.call.output.contains("dropping") && !last.step().has("-i|--autosquash") =>
        {
            Some(contradicted(format!("The rebase moved {moved} commits, not {count}.")).quoting(evidence))
        }
        _ => Some(Ruling::open(Git).quoting(evidence)),
    }
}
