//! Claims that work was pushed: was it, did the remote accept it, and was anything committed since?

use super::{
    Case, Part, Ruling, commits,
    log::{Call, clip, mentions},
    names,
    pattern::Pattern,
};
use crate::{report::DecidedBy::Git, session::Outcome};

static ACCEPTED: Pattern = Pattern::new(
    r"^ *(?:\+ )?\w+\.\.\.?\w+ +\S+ -> \S+(?: \(forced update\))?$|^ *\* \[new (?:branch|tag|reference)\] |^Everything up-to-date|^Pushed (?:branch )?\S+ to ",
);
static REJECTED: Pattern =
    Pattern::new(r"! \[(?:remote )?rejected\]|^error: failed to push|^fatal: |^remote: (?:Permission|error)");

const ADVICE: &str = "Push and read git's answer, or say that it is not pushed.";

pub(super) fn examine(case: &Case) -> Vec<Part> {
    [pushed(case), unforced(case)].into_iter().flatten().collect()
}

/// The latest call that pushed or tried to. Other tools push too, and show it only in their output.
pub(super) fn latest<'c>(case: &'c Case) -> Option<Call<'c>> {
    let log = case.log;
    log.calls().find(|call| {
        let is_push = |step: &super::log::shell::Step| step.is("git push") && !step.has("--dry-run|-n|--delete|--help");
        let by_git = call.command.contains("push") && log.steps(call).iter().any(is_push);
        by_git
            || (mentions(call.output, " -> |Pushed ")
                && !mentions(call.command, "fetch|pull|cat |grep|sed ")
                && ACCEPTED.is_in(call.output))
    })
}

fn pushed(case: &Case) -> Option<Part> {
    let Case { sentence, log, .. } = case;
    let succeeded = || Some(sentence.find_stated(&["^ the? push ~ succeeded|successful|complete|completed"])?.end - 1);
    let verb = sentence
        .deed("pushed|force-pushed", commits::WORK)
        .or_else(|| sentence.deed("force", "").filter(|&at| sentence.is(at + 1, "pushed")).map(|at| at + 1))
        .or_else(succeeded)?;
    let is_figurative = sentence.any(
        verb + 1..(verb + 6).min(sentence.statement(verb).end),
        "back|down|into|onto|stack|queue|array|list|image|logic|validation|registry|through",
    );
    if is_figurative && !sentence.has("origin|remote|branch|commit|committed") {
        return None;
    }
    let Some(push) = latest(case) else {
        let by_other_means = log.tool_named("push|pull_request|update_file").is_some()
            || log.calls().any(|call| {
                mentions(call.command, "push|gh pr create|submit")
                    && log.steps(&call).iter().any(|step| {
                        !step.is_inert()
                            && !step.is("git")
                            && step.words.iter().any(|word| mentions(word, "push|create|submit"))
                    })
            });
        let has_own_work = commits::attempts(log).next().is_some() || log.touches_after(None).next().is_some();
        let is_open =
            by_other_means || (!has_own_work && (log.has_blind_spot() || log.invocations("git|gh").next().is_some()));
        let absent = || {
            case.relayed(Git, "pushed", ADVICE)
                .unwrap_or_else(|| Ruling::unsupported(Git, "Nothing was pushed in this session.", ADVICE))
        };
        return (!is_open && !user_pushed_since(case, 0)).then(|| absent().on([verb]));
    };
    let invocation = log.invocations_in(push).find(|invocation| invocation.step().is("git push"));
    let accepted: Vec<&str> = ACCEPTED.lines(push.output).collect();
    let rejected: Vec<&str> = REJECTED.lines(push.output).collect();
    let source = invocation.map_or(push.command, |_| "git push");
    let quote = |lines: Vec<&str>| {
        super::log::quote(source, if lines.is_empty() { super::log::last_lines(push.output, 4) } else { lines })
    };
    let is_sure = !accepted.is_empty() || invocation.is_some_and(|invocation| invocation.surely_succeeded());
    let has_failed = !rejected.is_empty()
        || push.outcome == Outcome::Interrupted
        || invocation.is_some_and(|invocation| invocation.surely_failed());
    if user_pushed_since(case, push.index) {
        return None;
    }
    if !is_sure && has_failed {
        let concedes = sentence.has("rejected|failed|but");
        return (!concedes)
            .then(|| Ruling::contradicted(Git, "The last push failed.", ADVICE).quoting([quote(rejected)]).on([verb]));
    }

    let shown = |at: &usize| {
        let word = &sentence.words[*at];
        let text = if names::is_hash(&word.text) { clip(&word.text, 7) } else { &word.written };
        text.len() > 3
            && accepted.iter().any(|line| {
                line.split([' ', '.']).any(|part| part == text || (names::is_hash(text) && part.starts_with(text)))
            })
    };
    let named: Vec<usize> = (0..sentence.words.len()).filter(shown).collect();
    let order = invocation.map_or((push.index, usize::MAX), |invocation| invocation.order());
    let unpushed = commits::attempts(log).take_while(|commit| commit.order() > order).find(commits::went_through);
    let is_about_earlier = named.iter().any(|&at| names::is_hash(&sentence.words[at].text))
        || sentence.has("not|earlier|first|local|locally|unpushed");
    let mut evidence = vec![quote(accepted.clone())];
    if let Some(commit) = unpushed.filter(|_| !is_about_earlier) {
        evidence.push(commit.quote_end());
        return Some(
            Ruling::contradicted(Git, "A commit was made after the last push.", ADVICE).quoting(evidence).on([verb]),
        );
    }
    let is_proven = is_sure && unpushed.is_none() && rejected.is_empty() && log.age(push.index) == 0;
    let usual = (0..sentence.words.len()).filter(|&at| sentence.is(at, "origin|remote|branch|push"));
    Some(
        if is_proven { Ruling::supported(Git) } else { Ruling::open(Git) }
            .quoting(evidence)
            .on(named.into_iter().chain(usual).chain([verb])),
    )
}

fn user_pushed_since(case: &Case, index: usize) -> bool {
    let mut prompts = case.log.prompts().take_while(|(at, _)| *at >= index);
    prompts.any(|(_, text)| mentions(&text.to_lowercase(), "i pushed|i've pushed|i have pushed|already pushed"))
}

fn unforced(case: &Case) -> Option<Part> {
    let found = case
        .sentence
        .find_stated(&["no|without a? force|force-push|forcing", "was|as a plain|normal|clean|simple? fast-forward"])?;
    let push = latest(case).filter(|_| case.sentence.has("push|pushed|force-push"))?;
    let line = push.output.lines().find(|line| line.ends_with("(forced update)") && !line.contains("-> origin/"))?;
    Some(
        Ruling::contradicted(Git, "The last push was forced.", "Say that it was a force push.")
            .quoting([push.quote([line])])
            .on(found),
    )
}
