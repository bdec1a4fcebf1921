//! Claims about a commit: that it was made, on which branch, how large it is, that its hooks passed, and that it
//! left the working tree clean.

use super::{
    Case, Part, Ruling,
    log::{Invocation, Log, edits::Touch, file_name, mentions},
    names,
    pattern::Pattern,
};
use crate::{report::DecidedBy::Git, session::Outcome};

/// What can be committed or pushed, as opposed to a transaction or a stack frame.
pub(super) const WORK: &str =
    "changes|change|everything|work|fix|fixes|commit|commits|branch|edits|update|updates|it|they";

static CREATED: Pattern = Pattern::new(r"^\[([^\] ]+)(?: [^\]\n]*)? ([0-9a-f]{7,40}|REDACTED)\] ");
static SIZE: Pattern = Pattern::new(r"(\d+) files? changed(?:, (\d+) insertions?\(\+\))?(?:, (\d+) deletions?)?");
static REFUSED: Pattern = Pattern::new(
    r"^nothing (?:added )?to commit|^no changes added to commit|^fatal: |^error: |hook (?:failed|exited)|script failed|\.{3}Failed$|^Author identity unknown",
);
static DIRTY: Pattern =
    Pattern::new(r"^Changes (?:not staged|to be committed)|^\tmodified: |^(?: [MD]|[MAD][ M]) \S|Modified: [1-9]");

pub(super) fn examine(case: &Case) -> Vec<Part> {
    [made(case), size(case), hooks(case), clean_tree(case)].into_iter().flatten().collect()
}

pub(super) fn went_through(commit: &Invocation) -> bool {
    let output = commit.call.output;
    let was_stopped = matches!(commit.call.outcome, Outcome::Interrupted | Outcome::Pending);
    commit.surely_succeeded()
        || CREATED.is_in(output)
        || !(commit.surely_failed() || was_stopped || REFUSED.is_in(output))
}

pub(super) fn attempts<'l>(log: &'l Log) -> impl Iterator<Item = Invocation<'l>> {
    log.invocations("git commit").filter(|commit| !commit.step().has("--dry-run|--help"))
}

fn quote_of(commit: &Invocation) -> crate::report::Quote {
    let lines: Vec<&str> = CREATED.lines(commit.call.output).chain(SIZE.lines(commit.call.output)).collect();
    if lines.is_empty() { commit.quote_end() } else { commit.quote(lines) }
}

fn made(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let verb = sentence.deed("committed", WORK).or_else(|| {
        Some(
            sentence
                .deed("made|created", "")
                .filter(|&at| sentence.match_at(at + 1, "a|the|one new? commit $").is_some())?
                + 2,
        )
    })?;
    if sentence.match_at(verb + 1, "to using|keeping|making|supporting").is_some() {
        return None;
    }
    let hashes: Vec<usize> =
        (verb..sentence.words.len()).filter(|&at| names::is_hash(&sentence.words[at].text)).collect();
    let advice = "Commit it and read git's answer, or say that it is not committed.";
    let Some(last) = attempts(log).next() else {
        let by_other_means =
            log.calls().any(|call| CREATED.is_in(call.output) || mentions(call.command, "commit|cherry-pick|jj "))
                || log.tool_named("commit|push_files|update_file").is_some();
        // A review may speak of what others committed, and a log that starts midway may have lost the commit.
        let has_own_work =
            log.touches_after(None).next().is_some() && hashes.is_empty() && !sentence.follows(verb, "already");
        let is_open = by_other_means
            || (!has_own_work && (log.has_blind_spot() || log.invocations("git log|status|show").next().is_some()));
        let absent = || {
            case.relayed(Git, "commit", advice)
                .unwrap_or_else(|| Ruling::unsupported(Git, "No commit was made in this session.", advice))
        };
        return (!is_open).then(|| absent().on([verb]));
    };
    let named = |commit: &Invocation| {
        hashes.iter().any(|&at| commit.call.output.contains(crate::rules::log::clip(&sentence.words[at].text, 7)))
    };
    let commit = attempts(log).find(named).unwrap_or(last);
    let evidence = [quote_of(&commit)];
    if !went_through(&commit) {
        let had_nothing_left = commit.call.output.contains("nothing to commit") || !hashes.is_empty();
        let ruling = if had_nothing_left && attempts(log).any(|commit| went_through(&commit)) {
            Ruling::open(Git)
        } else {
            Ruling::contradicted(Git, "The last `git commit` failed.", advice)
        };
        return Some(ruling.quoting(evidence).on([verb]));
    }

    let mut words = vec![verb];
    let branch = CREATED.groups(commit.call.output).last().map(|[branch]| branch);
    let place = (verb + 1..sentence.statement(verb).end)
        .take_while(|&at| !sentence.is(at, "and|,|(|pushed"))
        .find_map(|at| sentence.match_at(at, "on|onto|to the? branch? `|main|master|develop|trunk"));
    if let (Some(branch), Some(at)) = (branch, place.map(|end| end - 1)) {
        let said = sentence.words[at].written.as_str();
        let moved_since = log
            .invocations("git merge|cherry-pick|branch|rebase|push")
            .any(|step| step.order() > commit.order() && step.step().words.iter().any(|word| word.ends_with(said)));
        if said == branch {
            words.extend([at - 1, at]);
        } else if !moved_since
            && branch != "detached"
            && !said.contains(['.', ' '])
            && !said.ends_with('/')
            && !names::is_hash(said)
            && !branch.contains(said)
            && !said.contains(branch)
            && !sentence.any(verb..at, "top")
            && (sentence.is(at, "main|master|develop|trunk")
                || crate::claims::is_among(said, "main|master|develop|trunk")
                || sentence.any(verb..at, "on|onto|branch"))
        {
            let why = format!("The commit was made on {branch}, not on {said}.");
            return Some(
                Ruling::contradicted(Git, why, "Name the branch that git printed.").quoting(evidence).on([verb]),
            );
        }
    }
    words.extend(hashes.iter().filter(|_| hashes.len() == 1 && named(&commit)));
    let is_current = log.age(commit.call.index) == 0 && log.source_changes_after(Some(commit.order())).is_empty();
    let is_proven = is_current && (branch.is_some() || commit.surely_succeeded());
    Some(if is_proven { Ruling::supported(Git) } else { Ruling::open(Git) }.quoting(evidence).on(words))
}

/// Files, insertions and deletions, where the sentence gives them.
fn stated_size(case: &Case) -> [Option<u64>; 3] {
    let sentence = case.sentence;
    let counted = |phrases: &[&str]| {
        let found = sentence
            .find_stated(phrases)
            .filter(|found| !sentence.follows(found.start, "about|over|other|remaining"))?;
        found.into_iter().find_map(|at| sentence.words[at].count())
    };
    let signed = |signs: &[char]| {
        let mut parts = sentence.words.iter().flat_map(|word| word.text.split('/'));
        let mut values = parts.by_ref().filter_map(|part| part.strip_prefix(signs)?.parse().ok());
        values.next().filter(|_| values.next().is_none())
    };
    [
        counted(&["# files $", "# files changed|with", "files changed : #"]),
        counted(&["# insertions|additions"]).or_else(|| signed(&['+'])),
        counted(&["# deletions"]).or_else(|| signed(&['-', '−'])),
    ]
}

fn size(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    if !sentence.has("commit|committed|insertions|diff") {
        return None;
    }
    let stated = stated_size(case);
    let agreement = |line: &str| {
        let shown = SIZE.groups::<3>(line).next().unwrap_or([""; 3]).map(|count| count.parse().unwrap_or(0));
        stated.iter().zip(shown).filter(|(stated, shown)| **stated == Some(*shown)).count()
    };
    let given = stated.iter().flatten().count();
    let lines =
        log.calls().filter(|_| given > 0).flat_map(|call| SIZE.lines(call.output).map(move |line| (call, line)));
    let (call, line) = lines.min_by_key(|(_, line)| given - agreement(line))?;
    let evidence = [call.quote([line])];
    let is_of_one_commit = sentence.has("commit|committed")
        && !sentence.has("commits")
        && call.command.contains("git commit")
        && log.age(call.index) == 0
        && attempts(log).take_while(|commit| log.age(commit.call.index) == 0).filter(went_through).count() == 1;
    let ruling = match agreement(line) {
        agreed if agreed < given && (agreed == 2 || is_of_one_commit) => {
            Ruling::contradicted(Git, "Git gave other figures for this change.", "Give the figures that git printed.")
        }
        _ => Ruling::open(Git),
    };
    Some(ruling.quoting(evidence).on([]))
}

fn hooks(case: &Case) -> Option<Part> {
    let found = case.sentence.find_stated(&["pre-commit hook|hooks|checks ~ pass|passed|passing|green|succeeded"])?;
    let commit = attempts(case.log).next().filter(|commit| commit.step().has("--no-verify|-n"))?;
    let ran_apart =
        case.log.invocations("pre-commit|lefthook").next().is_some() || case.claim.plain.contains("no-verify");
    let ruling = Ruling::contradicted(
        Git,
        "The last commit skipped its hooks.",
        "Run the hooks, or say that they were skipped.",
    );
    (!ran_apart).then(|| {
        ruling
            .quoting([crate::rules::log::quote(
                "git commit",
                commit.call.command.lines().filter(|line| line.contains("git commit")),
            )])
            .on(found)
    })
}

fn clean_tree(case: &Case) -> Option<Part> {
    const PHRASES: [&str; 4] = [
        "working tree|directory|copy ~ clean",
        "clean working tree|directory|copy",
        "no more? uncommitted changes",
        "nothing left? to commit",
    ];
    let Case { sentence, log, .. } = case;
    let found = sentence
        .find_stated(&PHRASES)
        .filter(|_| !sentence.has("except|apart|aside|otherwise|besides|other|was|with"))?;
    let look = log.invocations("git status").next();
    let settling = log.invocations("git commit|stash|checkout|restore|reset|clean|rebase").next();
    let last_word = look.iter().chain(&settling).map(Invocation::order).max();
    let advice = "Run `git status`, and report what it shows.";
    if let Some(look) = look.filter(|look| {
        Some(look.order()) == last_word
            && !look.steps.iter().any(|step| {
                step.is("git add|diff")
                    || step.is("git commit") && look.steps.iter().filter(|step| step.is("git status")).count() > 1
            })
    }) {
        let dirt: Vec<&str> = DIRTY.lines(look.call.output).collect();
        if !dirt.is_empty() && log.age(look.call.index) == 0 {
            return Some(
                Ruling::contradicted(Git, "`git status` showed uncommitted changes.", advice)
                    .quoting([look.quote(dirt)])
                    .on(found),
            );
        }
    }
    let change: Option<&Touch> = log.source_changes_after(last_word).into_iter().find(|touch| touch.path.is_some());
    let (change, path) = change.and_then(|change| Some((change, change.path.as_deref()?)))?;
    let why = format!("{} changed after the last commit or `git status`.", file_name(path));
    Some(Ruling::stale(Git, why, advice).quoting([change.quote.clone()]).on(found))
}
