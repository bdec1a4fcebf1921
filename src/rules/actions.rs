//! Things said to have been done in the outside world, with no command or tool call that could have done them.

use super::{Case, Part, Ruling, log::mentions, pattern::Pattern};
use crate::report::DecidedBy::Remote;

struct Action {
    /// Completes "Nothing in this session …".
    name: &'static str,
    verbs: &'static str,
    /// What it is done to. One of these must stand near the verb.
    objects: &'static str,
    commands: &'static [&'static str],
    /// Words in the name of a tool, a task or an API path that can do it.
    words: &'static str,
}

const ACTIONS: [Action; 7] = [
    Action {
        name: "opened a pull request",
        verbs: "opened|created|raised|submitted|filed",
        objects: "pr|mr|pull",
        commands: &["gh pr create|new", "glab mr create|new", "hub pull-request", "gt submit|ss"],
        words: "pull|merge_request|create-pr|create_pr|graphql",
    },
    Action {
        name: "merged a pull request",
        verbs: "merged|squash-merged",
        objects: "pr|mr|pull",
        commands: &["gh pr merge", "glab mr merge", "git merge"],
        words: "merge",
    },
    Action {
        name: "posted a comment",
        verbs: "posted|replied|commented|responded",
        objects: "reply|replies|comment|comments|review|reviewer|pr|issue|thread|threads|maintainer",
        commands: &["gh pr|issue comment|review|close", "glab mr|issue note|comment"],
        words: "comment|repl|review|graphql|message|post|send",
    },
    Action {
        name: "filed an issue",
        verbs: "filed|opened",
        objects: "issue|issues|ticket|tickets",
        commands: &["gh|glab issue create|new", "bd|jira|linear"],
        words: "issue|ticket|graphql",
    },
    Action {
        name: "requested a review",
        verbs: "requested",
        objects: "review|reviews",
        commands: &["gh pr create|edit|ready|comment"],
        words: "review|graphql",
    },
    Action {
        name: "made a tag or a release",
        verbs: "tagged|published|released",
        objects: "release|version|package|crate|npm|pypi|crates.io|commit",
        commands: &["git tag", "gh release|workflow", "twine|goreleaser|gem"],
        words: "publish|release|upload|version",
    },
    Action {
        name: "deployed anything",
        verbs: "deployed|redeployed",
        objects: "staging|production|prod|live|cluster|server|preview",
        commands: &[
            "kubectl|helm|vercel|netlify|fly|flyctl|heroku|aws|gcloud|az|wrangler|terraform|docker|ssh|rsync|scp",
            "git push",
            "gh workflow|run",
        ],
        words: "deploy|release|ship",
    },
];

static ADDRESS: Pattern = Pattern::new(r"^https://\S+/(?:pull|merge_requests|issues)/\d+");

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let part = |action: &Action| {
        let sentence = case.sentence;
        let verb = sentence.deed(action.verbs, action.objects)?;
        let is_passive = sentence.follows(sentence.skip_back(verb, "is|was|has|been|now"), action.objects);
        let object = (verb + 1..verb + 7)
            .take_while(|&at| !sentence.ends_clause(at) && !sentence.is(at, "out|for|from|of"))
            .find(|&at| sentence.is(at, action.objects));
        // "A PR template" and "the PR description" are no pull request.
        let is_modifier = object.is_some_and(|at| {
            sentence.is(at + 1, "template|description|body|title|summary|text|branch|file|draft|notes|page|link")
        });
        let is_anothers =
            sentence.any(verb..verb + 5, "by|ago|yesterday") || (is_passive && sentence.follows(verb, "was|is|been"));
        ((object.is_some() || is_passive) && !is_modifier)
            .then(|| ruling(case, action, is_anothers))?
            .map(|ruling| ruling.on([verb]))
    };
    ACTIONS.iter().filter_map(part).collect()
}

fn ruling(case: &Case, action: &Action, is_anothers: bool) -> Option<Ruling> {
    let log = case.log;
    let advice = "Do it and read the answer, or say that it is not done.";
    let attempt = action
        .commands
        .iter()
        .filter_map(|command| log.invocations(command).next())
        .max_by_key(super::log::Invocation::order);
    let by_other_means = |after: usize| {
        let does_it = |step: &super::log::shell::Step| {
            let is_reading = step.is("gh api") && !step.has("-f|-F|-X|--method|--field|--raw-field|--input");
            let is_known = step.is_inert() || step.is("git") || step.is("gh pr|issue") || step.has("test|--release");
            !is_known
                && !is_reading
                && step.words.iter().any(|word| !word.contains(' ') && mentions(word, action.words))
        };
        let mut later = log.calls().take_while(|call| call.index >= after);
        log.tool_named(action.words).is_some()
            || later.any(|call| mentions(call.command, action.words) && log.steps(&call).iter().any(does_it))
    };
    if let Some(attempt) = attempt {
        let is_only = log.invocations(action.commands[0]).count() == 1 && attempt.step().is(action.commands[0]);
        let has_failed = is_only
            && attempt.surely_failed()
            && !ADDRESS.is_in(attempt.call.output)
            && !by_other_means(attempt.call.index + 1)
            && !is_anothers;
        let ruling = if has_failed {
            Ruling::contradicted(Remote, format!("`{}` failed.", attempt.quote([]).source), advice)
        } else {
            Ruling::open(Remote)
        };
        return Some(ruling.quoting([attempt.quote_end()]));
    }
    let shows_address = || log.calls().any(|call| !call.command.contains("gh ") && ADDRESS.is_in(call.output));
    if is_anothers
        || by_other_means(0)
        || shows_address()
        || (log.session.gaps.starts_midway && log.session.turn < case.stale_turns)
    {
        return None;
    }
    Some(
        case.relayed(Remote, action.verbs, advice).unwrap_or_else(|| {
            Ruling::unsupported(Remote, format!("Nothing in this session {}.", action.name), advice)
        }),
    )
}
