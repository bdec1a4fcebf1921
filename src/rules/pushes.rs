//! Claims that work was pushed: was it, did the remote accept it, where to, and was anything committed since?

use super::{
    Case, Part, Ruling, commits,
    log::{Call, Invocation, Log, Order, last_lines, mentions, quote, shell::Step},
};
use crate::{
    claims::{Sentence, Word, is_hash, short_hash},
    pattern::Pattern,
    report::DecidedBy::Git,
    session::{EventKind, Outcome},
};

const ADVICE: &str = "Push and read git's answer, or say that it is not pushed.";
const SAYS_PUSHED: [&str; 4] = [
    "^ the? push ~ succeeded|successful|complete|completed|went",
    "branch|everything ~ up to date with origin|upstream",
    "branch|everything ~ in sync with the? origin|remote|upstream",
    "commit|commits|branch|changes|fix is|are now|already? up? on the? origin|remote|github",
];

static ACCEPTED: Pattern = Pattern::new(concat!(
    r"^ *(?:\+ )?\w+\.\.\.?\w+ +\S+ -> \S+(?: \(forced update\))?$|^ *\* \[new (?:branch|tag|reference)\] |",
    r"^Everything up-to-date|^Pushed (?:branch )?\S+ to "
));
static REJECTED: Pattern =
    Pattern::new(r"! \[(?:remote )?rejected\]|^error: failed to push|^fatal: |^remote: (?:Permission|error)");

pub(super) fn examine(case: &Case) -> Vec<Part> {
    [pushed(case), unforced(case)].into_iter().flatten().collect()
}

fn is_push(step: &Step) -> bool {
    step.is("git push") && !step.has("--dry-run|-n|--delete|--help")
}

/// The latest call that pushed or tried to. Other tools push too, and show it only in their output.
pub(super) fn latest<'l>(log: &'l Log) -> Option<Call<'l>> {
    log.latest_call(|log, call| {
        let by_git = call.command.contains("push") && log.steps(&call).iter().any(is_push);
        by_git
            || (mentions(call.output, " -> |Pushed ")
                && ACCEPTED.is_in(call.output)
                && log.steps(&call).iter().any(Step::may_run_code))
    })
}

fn verb_in(sentence: &Sentence) -> Option<usize> {
    let forced = || Some(sentence.deed("force", "").filter(|&at| sentence.is(at + 1, "pushed"))? + 1);
    let verb = sentence.deed("pushed|force-pushed", commits::WORK).or_else(forced);
    let verb = verb.or_else(|| Some(sentence.find_stated(&SAYS_PUSHED)?.end - 1))?;
    let object = verb + 1..(verb + 6).min(sentence.statement(verb).end);
    let is_figurative =
        sentence.any(object, "back|down|into|onto|stack|queue|array|list|image|logic|validation|registry|through");
    (!is_figurative || sentence.has("origin|remote|branch|commit|committed")).then_some(verb)
}

fn pushed(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let verb = verb_in(sentence)?;
    let push = latest(log);
    let mut by_user = log.events_where((), |event, ()| {
        const PUSHED: &str = "i pushed|i've pushed|i have pushed|already pushed";
        matches!(event, EventKind::Prompt { text } if mentions(&text.to_lowercase(), PUSHED))
    });
    if by_user.next().map(|(index, _)| index) > push.map(|push| push.index) {
        return None;
    }
    let Some(push) = push else { return never_pushed(case).map(|ruling| ruling.on([verb])) };

    let step = log.invocations_in(push).find(|invocation| is_push(invocation.step()));
    let (accepted, rejected): (Vec<&str>, Vec<&str>) =
        (ACCEPTED.lines(push.output).collect(), REJECTED.lines(push.output).collect());
    let quote_of = |lines: &[&str]| {
        let source = if step.is_some() { "git push" } else { push.command };
        if lines.is_empty() { quote(source, last_lines(push.output, 4)) } else { quote(source, lines.iter().copied()) }
    };
    let is_sure = !accepted.is_empty() || step.is_some_and(|step| step.surely_succeeded());
    if !is_sure
        && (!rejected.is_empty()
            || push.outcome == Outcome::Interrupted
            || step.is_some_and(|step| step.surely_failed()))
    {
        let ruling = Ruling::contradicted(Git, "The last push failed.", ADVICE).quoting([quote_of(&rejected)]);
        return (!sentence.has("rejected|failed|but")).then(|| ruling.on([verb]));
    }

    let named: Vec<usize> = (0..sentence.words.len()).filter(|&at| is_shown(&sentence.words[at], &accepted)).collect();
    let order = step.map_or(Order { event: push.index, step: usize::MAX }, |step| step.order());
    let unpushed = commits::attempts(log).take_while(|commit| commit.order() > order).find(commits::went_through);
    let is_about_earlier = named.iter().any(|&at| is_hash(&sentence.words[at].text))
        || sentence.has("not|earlier|first|local|locally|unpushed");
    let ruling = if unpushed.is_some() && !is_about_earlier {
        Ruling::contradicted(Git, "A commit was made after the last push.", ADVICE)
    } else if let Some(branch) = other_branch(case, verb, &accepted) {
        Ruling::contradicted(Git, format!("No push went to {branch}."), "Name the branch that git printed.")
    } else if is_sure && unpushed.is_none() && rejected.is_empty() && log.age(push.index) == 0 {
        Ruling::supported(Git)
    } else {
        Ruling::open(Git)
    };
    let usual = (0..sentence.words.len()).filter(|&at| sentence.is(at, "origin|remote|branch|push"));
    let evidence = [quote_of(&accepted)].into_iter().chain(unpushed.as_ref().map(commits::quote_of));
    Some(ruling.quoting(evidence).on(named.into_iter().chain(usual).chain([verb])))
}

/// Whether git's answer holds this branch or hash.
fn is_shown(word: &Word, accepted: &[&str]) -> bool {
    let mut parts = accepted.iter().flat_map(|line| line.split([' ', '.']));
    if let Some(hash) = short_hash(&word.text) {
        parts.any(|part| part.starts_with(hash))
    } else {
        word.written.len() > 3 && parts.any(|part| part == word.written)
    }
}

/// The branch that the sentence names, if no push ever mentioned it.
fn other_branch<'c>(case: &'c Case, verb: usize, accepted: &[&str]) -> Option<&'c str> {
    let said = case.sentence.words[commits::branch_after(case.sentence, verb)?].written.trim_start_matches("origin/");
    let mentions_it =
        |push: Invocation| push.call.output.contains(said) || push.step().words.iter().any(|word| word.contains(said));
    let shows_target =
        accepted.iter().any(|line| line.contains(" -> ")) && !accepted.iter().any(|line| line.contains(said));
    (shows_target && said != "origin" && !case.log.invocations("git push").any(mentions_it)).then_some(said)
}

fn never_pushed(case: &Case) -> Option<Ruling> {
    let log = case.log;
    let may_push = |step: &Step| {
        step.may_run_code() && step.words.iter().any(|word| !word.contains(' ') && mentions(word, "push|create|submit"))
    };
    let by_other_means =
        log.tool_named("push|pull_request|update_file").is_some() || log.has_step("push|create|submit", may_push);
    let has_own_work = commits::attempts(log).next().is_some() || log.changed_anything();
    let may_be_older = log.has_blind_spot() || log.invocations("git|gh").next().is_some();
    // A status can show that there is nothing to push.
    let is_level = commits::attempts(log).next().is_none() && !case.sentence.has("pushed");
    (!by_other_means && !is_level && (has_own_work || !may_be_older))
        .then(|| case.absent(Git, "pushed", "Nothing was pushed in this session.", ADVICE))
}

fn unforced(case: &Case) -> Option<Part> {
    let found = case
        .sentence
        .find_stated(&["no|without a? force|force-push|forcing", "was|as a plain|normal|clean|simple? fast-forward"])?;
    let push = latest(case.log).filter(|_| case.sentence.has("push|pushed|force-push"))?;
    let line = push.output.lines().find(|line| line.ends_with("(forced update)") && !line.contains("-> origin/"))?;
    Some(
        Ruling::contradicted(Git, "The last push was forced.", "Say that it was a force push.")
            .quoting([push.quote([line])])
            .on(found),
    )
}
