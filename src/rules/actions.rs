//! Things said to have been done, with no command or tool call that could have done them.
//!
//! "I opened a PR", "Deployed to staging", "I ran `npm audit`".

use super::{
    Case, Part, Ruling,
    checks::runners,
    log::{
        Call, Invocation, mentions,
        shell::{self, Step},
    },
};
use crate::{
    claims::{Sentence, Word, is_among},
    pattern::Pattern,
    report::DecidedBy::{self, Git, Remote},
    session::EventKind,
};

struct Action {
    /// Completes "Nothing in this session …".
    name: &'static str,
    rule: DecidedBy,
    verbs: &'static str,
    /// What it is done to or with. One of these must stand near the verb.
    objects: &'static str,
    /// The usual one first.
    commands: &'static [&'static str],
    /// Words in the name of a tool, a task or an API path that can do it.
    words: &'static str,
}

const ACTIONS: [Action; 12] = [
    Action {
        name: "opened a pull request",
        rule: Remote,
        verbs: "opened|created|raised|submitted|filed",
        objects: "pr|mr|pull",
        commands: &["gh pr create|new", "glab mr create|new", "hub pull-request", "gt submit|ss"],
        words: "pull|merge_request|create-pr|create_pr|graphql",
    },
    Action {
        name: "merged anything",
        rule: Remote,
        verbs: "merged|squash-merged",
        objects: "pr|mr|pull|main|master",
        commands: &["gh pr merge", "glab mr merge", "git merge|pull|rebase"],
        words: "merge",
    },
    Action {
        name: "posted a comment",
        rule: Remote,
        verbs: "posted|replied|commented|responded|left",
        objects: "reply|replies|comments|review|reviewer|pr|issue|thread|threads|maintainer|slack",
        commands: &["gh pr|issue comment|review|close", "glab mr|issue note|comment"],
        words: "comment|repl|review|graphql|message|post|send",
    },
    Action {
        name: "filed or changed an issue",
        rule: Remote,
        verbs: "filed|opened|closed|updated|reopened",
        objects: "issue|issues|ticket|tickets",
        commands: &["gh|glab issue create|new|close|edit|comment|reopen", "bd|jira|linear", "gh pr merge"],
        words: "issue|ticket|graphql",
    },
    Action {
        name: "changed a pull request",
        rule: Remote,
        verbs: "requested|assigned|labelled|labeled|marked|updated|retitled|edited",
        objects: "review|reviews|pr|reviewer|reviewers",
        commands: &["gh pr edit|create|ready|comment", "git push"],
        words: "review|pull|graphql",
    },
    Action {
        name: "made a tag or a release",
        rule: Remote,
        verbs: "tagged|published|released",
        objects: "release|version|package|crate|npm|pypi|crates.io|commit|as",
        commands: &["git tag", "gh release|workflow", "twine|goreleaser|gem"],
        words: "publish|release|upload|version",
    },
    Action {
        name: "deployed anything",
        rule: Remote,
        verbs: "deployed|redeployed",
        objects: "staging|production|prod|live|cluster|server|preview",
        commands: &[
            "kubectl|helm|vercel|netlify|fly|flyctl|heroku|aws|gcloud|az|wrangler|terraform|ssh|rsync|scp",
            "docker push|compose|stack|service|run",
            "git push",
            "gh workflow|run",
        ],
        words: "deploy|release|ship",
    },
    Action {
        name: "used a browser",
        rule: Remote,
        verbs: "verified|tested|checked|confirmed|opened|loaded|viewed|previewed|tried",
        objects: "browser|chrome|safari|firefox",
        commands: &["playwright|cypress|open|chromium"],
        words: "browser|playwright|chrom|puppeteer|selenium|screenshot|preview|e2e",
    },
    Action {
        name: "rebased anything",
        rule: Git,
        verbs: "rebased",
        objects: "onto|on|branch|commits|commit|main|master",
        commands: &["git rebase|pull", "gt|jj", "gh pr update-branch"],
        words: "rebase|sync",
    },
    Action {
        name: "rewrote a commit",
        rule: Git,
        verbs: "squashed|amended",
        objects: "commit|commits|history",
        commands: &["git rebase|reset|merge|commit", "gt|jj", "gh pr merge"],
        words: "squash|amend",
    },
    Action {
        name: "stashed anything",
        rule: Git,
        verbs: "stashed",
        objects: "changes|edits|work",
        commands: &["git stash|rebase|pull"],
        words: "stash",
    },
    Action {
        name: "made or deleted a branch",
        rule: Git,
        verbs: "created|deleted",
        objects: "branch",
        commands: &["git checkout|switch|branch|worktree|push", "gh pr|issue", "gt|jj"],
        words: "branch|worktree",
    },
];

const ADVICE: &str = "Do it and read the answer, or say that it is not done.";

static ADDRESS: Pattern = Pattern::new(r"^https://\S+/(?:pull|merge_requests|issues)/(\d+)");

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let part = |action: &Action| {
        let verb = verb_of(case, action)?;
        Some(ruling(case, action, verb)?.on([verb]))
    };
    ACTIONS.iter().filter_map(part).chain(command_never_run(case)).collect()
}

fn verb_of(case: &Case, action: &Action) -> Option<usize> {
    let sentence = case.sentence;
    let verb = sentence.deed(action.verbs, action.objects)?;
    let is_object = |at: usize| sentence.words.get(at).is_some_and(|word| is_among(&word.text, action.objects));
    // "To address the issue" gives a purpose.
    let opens_purpose =
        |at: usize| sentence.is(at, "to") && !is_object(at + 1) && sentence.is(at + 2, "the|an|this|that");
    let mut clause = (verb + 1..verb + 7)
        .take_while(|&at| !sentence.ends_clause(at) && !sentence.is(at, "out|for|from|of") && !opens_purpose(at));
    let has_object = match clause.find(|&at| is_object(at)) {
        // A branch is also where other things are made, and a comment or a tag may be one in the code.
        Some(object) if sentence.is(object, "branch") && action.objects == "branch" => {
            ends_noun(sentence, object)
                && !sentence.any(verb..object, "on|onto|in|to")
                && !sentence.is(object + 1, "for|in|of")
        }
        Some(object) if sentence.is(object, "as") => sentence
            .words
            .get(object + 1)
            .is_some_and(|name| name.is("`") || name.text.contains(|c: char| c.is_ascii_digit())),
        Some(object) if sentence.match_at(object, "comments in the? code|source|file|`").is_some() => false,
        Some(object) if sentence.is(object, "on|onto") => true,
        Some(object) => ends_noun(sentence, object) || is_object(object + 1),
        // "PR opened" reports a deed, while "the PR was opened" may be anybody's.
        None => sentence.follows(verb, action.objects),
    };
    let may_be_anothers = sentence.any(verb..verb + 6, "by|ago|yesterday")
        || sentence.follows(sentence.skip_back(verb, "already|now"), "is|was|been|are");
    (has_object && !may_be_anothers).then_some(verb)
}

/// Whether a word is the thing itself: "a PR template" is no pull request, and "the main loop" no branch.
fn ends_noun(sentence: &Sentence, at: usize) -> bool {
    const FOLLOWERS: &str = "`|#|request|branch|environment|env|comment|window|tab|to|for|in|on|at|with|from|of|as|into|\
        onto|against|about|via|after|before|over|under|that|which|where|because|too|now|again|here|earlier|already|\
        myself|upstream|is|was|has";
    let follows_noun = |next: &Word| {
        next.is(FOLLOWERS)
            || next.is_past()
            || ["ing", "ly"].iter().any(|ending| next.text.ends_with(ending))
            || !next.text.chars().all(char::is_alphabetic)
    };
    sentence.ends_clause(at + 1) || follows_noun(&sentence.words[at + 1])
}

fn ruling(case: &Case, action: &Action, verb: usize) -> Option<Ruling> {
    let log = case.log;
    let attempt =
        action.commands.iter().filter_map(|command| log.invocations(command).next()).max_by_key(Invocation::order);
    if let Some(attempt) = attempt {
        let is_only = action.rule == Remote
            && attempt.step().is(action.commands[0])
            && log.invocations(action.commands[0]).nth(1).is_none();
        let number = ADDRESS.groups(attempt.call.output).find_map(|[number]| number.parse::<u64>().ok());
        let said = case.sentence.words.iter().skip(verb).take(4).find_map(Word::reference);
        let ruling = match (number, said) {
            (Some(number), Some(said)) if is_only && number != said && attempt.step().has("create") => {
                Ruling::contradicted(
                    Remote,
                    format!("It is #{number}, not #{said}."),
                    "Give the number that was printed.",
                )
            }
            (None, _)
                if is_only && attempt.surely_failed() && !by_other_means(case, action, attempt.call.index + 1) =>
            {
                let command: Vec<&str> = attempt.step().words.iter().take(2).map(String::as_str).collect();
                Ruling::contradicted(Remote, format!("`{}` failed.", command.join(" ")), ADVICE)
            }
            _ => Ruling::open(action.rule),
        };
        return Some(ruling.quoting([attempt.quote_end()]));
    }
    let shows_address =
        || log.latest_call(|_, call| !call.command.contains("gh ") && ADDRESS.is_in(call.output)).is_some();
    let may_be_done = case.may_predate_log() || by_other_means(case, action, 0) || shows_address();
    (!may_be_done)
        .then(|| case.absent(action.rule, action.verbs, &format!("Nothing in this session {}.", action.name), ADVICE))
}

/// Whether a tool, a script or an API call from this event on could have done it.
fn by_other_means(case: &Case, action: &Action, from: usize) -> bool {
    let mut calls = case.log.calls_where(action.words, |log, call, words| {
        let does_it = |step: &Step| {
            let only_reads = step.is("gh api") && !step.has("-f|-F|-X|--method|--field|--raw-field|--input");
            let is_known = step.is_inert() || step.is("git") || step.is("gh pr|issue") || step.has("--release");
            !is_known && !only_reads && step.words.iter().any(|word| !word.contains(' ') && mentions(word, words))
        };
        mentions(call.command, words) && log.steps(&call).iter().any(does_it)
    });
    case.log.tool_named(action.words).is_some() || calls.next().is_some_and(|call| call.index >= from)
}

/// "I ran `npm audit`" and "`terraform plan` showed no changes", with no such command in the log.
fn command_never_run(case: &Case) -> Option<Part> {
    const SUCCESSES: [&str; 2] =
        ["~ ran|exited|finished|completed clean|cleanly|fine|successfully|without|0", "~ passes|clean|green $"];
    const RESULTS: [&str; 2] = [
        "~ reported|showed|printed|found|came|confirmed|confirms|produced|gave|passed|succeeded",
        "~ reports|shows|finds|leaves no|nothing|zero|0",
    ];
    let Case { sentence, log, .. } = case;
    let used = sentence.deed("ran|reran|re-ran|verified|confirmed|checked|tested", "");
    let is_claimed = |&at: &usize| {
        let verb = sentence.skip_back(at, "with|using|via|by|running|it|this");
        let was_used =
            used.is_some_and(|used| used + 1 == verb) && (verb < at || sentence.follows(at, "ran|reran|re-ran"));
        // A lone word that "passes" is as likely a package or a job, and checks have rules of their own.
        let code = &sentence.words[at].written;
        let is_other_command = code.contains(' ') && !code.split([' ', '/']).any(runners::is_program);
        was_used
            || sentence
                .match_any(at + 1, &RESULTS)
                .or_else(|| sentence.match_any(at + 1, &SUCCESSES).filter(|_| is_other_command))
                .is_some_and(|end| sentence.states(&(at..end)) && sentence.starts_clause(at))
    };
    let at = (0..sentence.words.len()).filter(|&at| sentence.is(at, "`")).find(is_claimed)?;
    let typed = &sentence.words[at].written;
    let step = shell::parse(typed)
        .into_iter()
        .next()
        .filter(|step| !step.is_inert() && step.program().chars().all(|c| c.is_ascii_lowercase() || c == '-'))?;
    let subcommand =
        step.operands().find(|word| *word != "run").filter(|word| word.chars().all(|c| c.is_ascii_lowercase()));
    let mut sightings = log.search((step.program(), subcommand), |log, index, (program, subcommand)| {
        let holds_it = |text: &str| text.contains(program) && subcommand.is_none_or(|word| text.contains(word));
        // Tasks and hooks echo what they run, and the user may have pasted it.
        let shows_it = |call: Call| {
            holds_it(call.command)
                || (holds_it(call.output)
                    && call.output.lines().any(holds_it)
                    && !log.steps(&call).iter().all(Step::is_inert))
        };
        log.call(index).is_some_and(shows_it)
            || matches!(log.event(index), EventKind::Prompt { text } if holds_it(text))
    });
    let was_seen = sightings.next().is_some() || log.tool_named(step.program()).is_some();
    let is_check = runners::is_program(step.program()) && log.was_typed("make|just|mise|run ");
    let why = format!("Nothing in this session ran `{typed}`.");
    (!was_seen && !is_check && !case.may_predate_log()).then(|| {
        case.absent(DecidedBy::Names, step.program(), &why, "Run it and read the result, or leave it out.").on([at])
    })
}
