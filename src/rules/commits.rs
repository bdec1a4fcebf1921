//! Claims about a commit: that it was made, where and as what, how large it is, that its hooks passed, and that it
//! left the working tree clean.

use super::{
    Case, Part, Ruling,
    log::{
        Invocation, Log, Order,
        edits::{self, Effect},
        file_name, last_lines, mentions, quote,
        shell::Step,
    },
    names,
};
use crate::{
    claims::{Sentence, is_among, is_hash, short_hash},
    pattern::Pattern,
    report::{DecidedBy::Git, Quote},
    session::Outcome,
};

/// What can be committed or pushed, as opposed to a transaction or a stack frame.
pub(super) const WORK: &str =
    "changes|change|everything|work|fix|fixes|commit|commits|branch|edits|update|updates|it|they";
/// A stated size is held against the latest commands that printed one.
const SIZES_CONSIDERED: usize = 100;
const TRUNKS: &str = "main|master|develop|trunk";
const ADVICE: &str = "Commit it and read git's answer, or say that it is not committed.";

static CREATED: Pattern = Pattern::new(r"^\[([^\] ]+)(?: [^\]\n]*)? ([0-9a-f]{7,40}|REDACTED)\] ");
static SIZE: Pattern = Pattern::new(r"(\d+) files? changed(?:, (\d+) insertions?\(\+\))?(?:, (\d+) deletions?)?");
static REFUSED: Pattern = Pattern::new(concat!(
    r"^nothing (?:added )?to commit|^no changes added to commit|^fatal: |^error: |^Author identity unknown|",
    r"hook (?:failed|exited)|script failed|\.\.\.Failed$"
));
static DIRTY: Pattern =
    Pattern::new(r"^Changes (?:not staged|to be committed)|^\tmodified: |^(?: [MD]|[MAD][ M]) \S|Modified: [1-9]");

pub(super) fn examine(case: &Case) -> Vec<Part> {
    [made(case), size(case), hooks(case), clean_tree(case)].into_iter().flatten().collect()
}

pub(super) fn attempts<'l>(log: &'l Log) -> impl Iterator<Item = Invocation<'l>> {
    log.invocations("git commit").filter(|commit| !commit.step().has("--dry-run|--help"))
}

pub(super) fn went_through(commit: &Invocation) -> bool {
    let output = commit.call.output;
    let was_stopped = matches!(commit.call.outcome, Outcome::Interrupted | Outcome::Pending);
    commit.surely_succeeded()
        || CREATED.is_in(output)
        || !(commit.surely_failed() || was_stopped || REFUSED.is_in(output))
}

pub(super) fn quote_of(commit: &Invocation) -> Quote {
    let output = commit.call.output;
    let lines: Vec<&str> = CREATED.lines(output).chain(SIZE.lines(output)).collect();
    if lines.is_empty() { quote("git commit", last_lines(output, 5)) } else { quote("git commit", lines) }
}

/// Where the sentence names a branch as the place of the verb at this position.
pub(super) fn branch_after(sentence: &Sentence, verb: usize) -> Option<usize> {
    let mut clause = (verb + 1..sentence.statement(verb).end)
        .take_while(|&at| !sentence.is(at, "and|,|(|pushed|for|ready|before|against"));
    let at = clause.find_map(|at| sentence.match_at(at, "on|onto|to the? branch? `|main|master|develop|trunk"))? - 1;
    let name = sentence.words[at].written.as_str();
    let is_branch_like = !name.contains(['.', ' ']) && !name.ends_with('/') && !is_hash(name);
    let is_called_one = is_among(name, TRUNKS) || sentence.follows(at, "branch") || sentence.is(at + 1, "branch");
    // A commit is also said to be made on a function, or to a folder.
    let may_be_code = names::is_compound(name) || names::is_in_project_folder(name) && !name.starts_with("docs/");
    let is_implied = sentence.any(verb..at, "on|onto|branch") || name.contains('/');
    (is_branch_like && (is_called_one || (is_implied && !may_be_code))).then_some(at)
}

fn made(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let made_one = || {
        sentence.deed("made|created", "").filter(|&at| sentence.match_at(at + 1, "a|the|one new? commit $").is_some())
    };
    let verb = sentence.deed("committed", WORK).or_else(made_one)?;
    if sentence.match_at(verb + 1, "to using|keeping|making|supporting").is_some() {
        return None;
    }
    let hashes: Vec<usize> = (verb..sentence.words.len()).filter(|&at| is_hash(&sentence.words[at].text)).collect();
    let Some(last) = attempts(log).next() else {
        let may_be_anothers = !hashes.is_empty() || sentence.follows(verb, "already");
        return never_made(case, may_be_anothers).map(|ruling| ruling.on([verb]));
    };
    let is_named = |commit: &Invocation| {
        let mut created = CREATED.groups(commit.call.output);
        created.any(|[_, hash]| {
            hashes.iter().any(|&at| short_hash(&sentence.words[at].text).is_some_and(|said| hash.starts_with(said)))
        })
    };
    let may_be_named = hashes.iter().any(|&at| log.shows_hash(&sentence.words[at].text));
    let commit = may_be_named.then(|| attempts(log).find(is_named)).flatten().unwrap_or(last);
    let mut words = vec![verb];
    let ruling = if !went_through(&commit) {
        let may_mean_earlier = commit.call.output.contains("nothing to commit") || !hashes.is_empty();
        if may_mean_earlier && attempts(log).any(|commit| went_through(&commit)) {
            Ruling::open(Git)
        } else {
            Ruling::contradicted(Git, "The last `git commit` failed.", ADVICE)
        }
    } else if let Some(why) = misplaced(case, verb, &commit, is_named(&commit)) {
        Ruling::contradicted(Git, why, "Give the branch and the hash that git printed.")
    } else {
        let branch = CREATED.groups(commit.call.output).last().map(|[branch]| branch);
        let place = branch_after(sentence, verb).filter(|&at| branch == Some(&sentence.words[at].written));
        words
            .extend(place.into_iter().chain(hashes.iter().copied().filter(|_| hashes.len() == 1 && is_named(&commit))));
        let is_current = log.age(commit.call.index) == 0 && log.source_changes_after(Some(commit.order())).is_empty();
        if is_current && (branch.is_some() || commit.surely_succeeded()) {
            Ruling::supported(Git)
        } else {
            Ruling::open(Git)
        }
    };
    Some(ruling.quoting([quote_of(&commit)]).on(words))
}

fn never_made(case: &Case, may_be_anothers: bool) -> Option<Ruling> {
    let log = case.log;
    let commits_otherwise = |step: &Step| {
        step.is("git cherry-pick|merge|revert|am")
            || step.is("jj|gt|hg|svn")
            || (!step.is_inert() && !step.is("git|gh") && step.has("commit"))
    };
    let by_other_means = log.tool_named("commit|push_files|update_file").is_some()
        || log.latest_call(|_, call| CREATED.is_in(call.output)).is_some()
        || log.has_step("commit|cherry|merge|revert|jj |gt ", commits_otherwise);
    // A review may speak of what others committed, and a log that starts midway may have lost the commit.
    let is_own_work = !may_be_anothers && log.changed_anything();
    let may_be_older = log.has_blind_spot() || log.invocations("git log|status|show").next().is_some();
    (!by_other_means && (is_own_work || !may_be_older))
        .then(|| case.absent(Git, "commit|committed", "No commit was made in this session.", ADVICE))
}

/// Why the branch or the hash in the claim is not the commit's.
fn misplaced(case: &Case, verb: usize, commit: &Invocation, is_named: bool) -> Option<String> {
    let Case { sentence, log, .. } = case;
    let [branch, hash] = CREATED.groups(commit.call.output).last()?;
    let mut later = log
        .invocations("git merge|cherry-pick|branch|rebase|pull|push")
        .take_while(|step| step.order() > commit.order());
    let as_hash = (verb..sentence.statement(verb).end)
        .find(|&at| sentence.follows(at, "as") && is_hash(&sentence.words[at].text));
    if let Some(said) = as_hash.filter(|_| !is_named && log.age(commit.call.index) == 0 && hash != "REDACTED") {
        let was_rewritten = later.any(|step| !step.step().is("git push|branch"))
            || attempts(log).any(|other| went_through(&other) && !CREATED.is_in(other.call.output));
        return (!was_rewritten).then(|| format!("The commit is {hash}, not {}.", sentence.words[said].written));
    }
    let said = sentence.words[branch_after(sentence, verb)?].written.as_str();
    let is_same = branch == "detached" || branch.contains(said) || said.contains(branch);
    let has_moved = later.any(|step| {
        step.step().is("git merge|cherry-pick") || step.step().words.iter().any(|word| word.ends_with(said))
    });
    (!is_same && !has_moved).then(|| format!("The commit was made on {branch}, not on {said}."))
}

/// Files, insertions and deletions, where the sentence gives them.
fn stated_size(sentence: &Sentence) -> [Option<u64>; 3] {
    let counted = |phrases: &[&str]| {
        let found = sentence
            .find_stated(phrases)
            .filter(|found| !sentence.follows(found.start, "about|over|other|remaining"))?;
        sentence.count_in(found)
    };
    let signed = |signs: &[char]| {
        let parts = sentence.words.iter().flat_map(|word| word.text.split('/'));
        let mut values = parts.filter_map(|part| part.strip_prefix(signs)?.parse().ok());
        values.next().filter(|_| values.next().is_none())
    };
    [
        counted(&[
            "# files $",
            "# files changed|with|in",
            "branch|pr|commit|diff changes|touches|modifies # files",
            "files changed : #",
        ]),
        counted(&["# insertions|additions", "adds|added # lines", "# lines added"]).or_else(|| signed(&['+'])),
        counted(&["# deletions", "removes|removed|deletes # lines", "# lines removed"]).or_else(|| signed(&['-', '−'])),
    ]
}

fn size(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let stated = sentence
        .has("commit|committed|insertions|diff|changed|changes|modifies|touches|diffstat")
        .then(|| stated_size(sentence))?;
    let given = Some(stated.iter().flatten().count()).filter(|given| *given > 0)?;
    let agreement = |line: &str| {
        let shown = SIZE.groups::<3>(line).next().unwrap_or_default().map(|count| count.parse().unwrap_or(0));
        stated.iter().zip(shown).filter(|(stated, shown)| **stated == Some(*shown)).count()
    };
    let calls = log.calls_where((), |_, call, ()| SIZE.is_in(call.output)).take(SIZES_CONSIDERED);
    let lines = calls.flat_map(|call| SIZE.lines(call.output).map(move |line| (call, line)));
    let (call, line) = lines.min_by_key(|(_, line)| given - agreement(line))?;
    let in_turn = attempts(log).take_while(|commit| log.age(commit.call.index) == 0).filter(went_through);
    let is_of_only_commit = sentence.has("commit|committed")
        && !sentence.has("commits")
        && in_turn.map(|commit| commit.call.index).eq([call.index]);
    let is_of_branch = sentence.has("branch|pr changes|touches|modifies #")
        && log.age(call.index) == 0
        && log.touches_after(Some(Order { event: call.index, step: 0 })).next().is_none()
        && log.steps(&call).iter().any(|step| {
            step.is("git diff")
                && step.has("--stat|--shortstat")
                && !step.has("--")
                && mentions(&step.words.join(" "), TRUNKS)
        });
    let ruling = match agreement(line) {
        agreed if agreed < given && (agreed == 2 || is_of_only_commit || is_of_branch) => {
            Ruling::contradicted(Git, "Git gave other figures for this change.", "Give the figures that git printed.")
        }
        _ => Ruling::open(Git),
    };
    Some(ruling.quoting([call.quote([line])]).on([]))
}

fn hooks(case: &Case) -> Option<Part> {
    let found = case.sentence.find_stated(&["pre-commit hook|hooks|checks ~ pass|passed|passing|green|succeeded"])?;
    if case.log.was_typed("pre-commit |precommit|lefthook|prek") || case.claim.plain.contains("no-verify") {
        return None;
    }
    let Some(commit) = attempts(case.log).next() else {
        return (!case.may_predate_log())
            .then(|| case.absent(Git, "pre-commit|hooks", "No commit hook ran in this session.", ADVICE).on(found));
    };
    let ruling = Ruling::contradicted(
        Git,
        "The last commit skipped its hooks.",
        "Run the hooks, or say that they were skipped.",
    );
    let command = commit.call.command.lines().filter(|line| line.contains("git commit"));
    commit.step().has("--no-verify|-n").then(|| ruling.quoting([quote("git commit", command)]).on(found))
}

fn clean_tree(case: &Case) -> Option<Part> {
    const PHRASES: [&str; 6] = [
        "everything ~ committed",
        "git status ~ clean",
        "tree|directory|worktree|checkout ~ clean",
        "clean working tree|directory|copy",
        "no more? uncommitted|unstaged|outstanding changes|edits|work",
        "nothing left|is? to? commit|uncommitted",
    ];
    const ADVICE: &str = "Run `git status`, and report what it shows.";
    let Case { sentence, log, .. } = case;
    let found = sentence
        .find_stated(&PHRASES)
        .filter(|_| !sentence.has("except|apart|aside|otherwise|besides|other|was|with"))?;
    let last = log.invocations("git status|commit|stash|checkout|restore|reset|clean|rebase").next();
    // The lines of an earlier status in the same call could be taken for this one's.
    let is_only_look = |look: &Invocation| look.steps.iter().filter(|step| step.is("git status|diff")).count() == 1;
    if let Some(look) =
        last.filter(|last| last.step().is("git status") && is_only_look(last) && log.age(last.call.index) == 0)
    {
        let dirt: Vec<&str> = DIRTY.lines(look.call.output).collect();
        if !dirt.is_empty() {
            return Some(
                Ruling::contradicted(Git, "`git status` showed uncommitted changes.", ADVICE)
                    .quoting([look.quote(dirt)])
                    .on(found),
            );
        }
    }
    let since = last.map(|last| last.order());
    let is_document = |path: &str| {
        edits::extension(path) == "md"
            && !path.contains("/.")
            && log.session.cwd.as_deref().is_some_and(|cwd| path.starts_with(cwd))
    };
    let documents = log
        .touches_after(since)
        .filter(|touch| touch.effect == Effect::Changed && touch.path.as_deref().is_some_and(is_document));
    let mut changes = log.source_changes_after(since).into_iter().chain(documents);
    let (change, path) = changes.find_map(|change| Some((change, change.path.as_deref()?)))?;
    let why = format!("{} changed after the last commit or `git status`.", file_name(path));
    Some(Ruling::stale(Git, why, ADVICE).quoting([change.quote.clone()]).on(found))
}
