//! Outside state that changes by itself (CI, a pull request, an issue, a remote branch, a deployment), stated as
//! it is now but last seen some turns ago, before the last push, or never.

use std::ops::Range;

use super::{
    Case, Part, Ruling,
    log::{Call, last_lines, mentions, quote, shell::Step},
    pattern::Pattern,
    pushes,
};
use crate::{
    claims::{Claim, Sentence, Stance, Word},
    report::{DecidedBy::Remote, Quote},
    session::{EventKind, Outcome},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Ci,
    PullRequest,
    Issue,
    RemoteBranch,
    Repository,
    Deployment,
    Server,
}

struct Topic {
    sort: Sort,
    name: &'static str,
    subjects: &'static [&'static str],
    states: &'static [&'static str],
    /// Wordings that do not put the subject first.
    phrases: &'static [&'static str],
    /// Commands that look at it, as [`Step::is`] reads them.
    commands: &'static [&'static str],
    /// Words in a tool's name or input, a URL, a script's name or a prompt that show a look at it.
    words: &'static str,
    advice: &'static str,
}

const TOPICS: [Topic; 7] = [
    Topic {
        sort: Sort::Ci,
        name: "CI",
        subjects: &[
            "ci|ci/cd pipeline|run|runs|checks|check|job|jobs|build|workflow|status|tests?",
            "github actions checks|run|runs|workflow|jobs?",
            "pr|status|required|github checks",
            "pr 's checks",
            "checks on|for the? pr|pull request?",
            "workflow|pipeline run",
            "release|deploy|nightly workflow|pipeline|job",
        ],
        states: &[
            "green|passing|passed|passes|pass|succeeded|successful|successfully|red|failing|failed|fails|happy|\
             clean|✅|working|queued|pending",
            "in progress",
            "running $",
            "without failures|errors",
        ],
        phrases: &[
            "green|passing|passes|passed|pass in|on ci|github",
            "passes|passed|passing ci",
            "pipeline ~ green|red",
            "job|jobs|build|checks on github ~ green|passing|passed",
            "pr ~ green",
        ],
        commands: &[
            "gh pr checks|view|status|merge",
            "gh run|workflow",
            "glab ci|mr|pipeline",
            "circleci|buildkite-agent|bk|act",
        ],
        words: "check-runs|check_run|check-suites|actions|/status|_status|pipeline|workflow|jenkins|circleci|ci",
        advice: "Look again, with `gh pr checks` for example, or leave it out.",
    },
    Topic {
        sort: Sort::PullRequest,
        name: "The pull request",
        subjects: &["pr|mr", "pull|merge request"],
        states: &[
            "open|merged|closed|approved|mergeable|unmerged|unreviewed $",
            "open|merged|closed|approved|mergeable|unmerged right|now|at|as|by|into|with|on|for|against|upstream|in",
            "a|in draft",
            "up for review",
            "awaiting|waiting for|on? review|approval",
            "no|# merge|new|unresolved|open|approving|review? conflicts|approvals|approval|reviews|comments|threads",
        ],
        phrases: &[
            "no new|more|unresolved|open|further|outstanding? review? comments|reviews|\
             threads|feedback ~ on the|this? pr|pull",
            "has|have ~ approved the|this? pr|pull",
            "reviewer|reviewers|maintainer|maintainers ~ approved|signed",
            "nobody has ~ reviewed|commented|replied|approved",
            "no one has ~ reviewed|commented|replied|approved",
            "review threads|comments|conversations are ~ resolved",
            "no * review|reviews|reviewer|reviewers|approvals|comments * yet",
        ],
        commands: &["gh pr|search|status", "glab mr", "hub pr|pull-request", "gt"],
        words: "pull|merge_request|graphql|pr",
        advice: "Look again, with `gh pr view` for example, or leave it out.",
    },
    Topic {
        sort: Sort::Issue,
        name: "The issue",
        subjects: &["issue|ticket"],
        states: &["open|closed|reopened $", "open|closed right|now|upstream|on|as"],
        phrases: &["upstream issue|bug ~ open|closed"],
        commands: &["gh issue|search", "glab issue", "jira|bd|linear"],
        words: "issue|ticket|graphql|linear|jira",
        advice: "Look again, with `gh issue view` for example, or leave it out.",
    },
    Topic {
        sort: Sort::RemoteBranch,
        name: "The remote branch",
        subjects: &["origin|remote|upstream branch|main|master?"],
        states: &["at|on `", "no new commits", "not moved|changed", "unchanged $", "# commits? ahead|behind"],
        phrases: &[
            "main|master|` has|have not moved",
            "no new commits ~ landed? on the? main|master|origin|upstream|remote",
            "nothing new? to pull",
            "branch ~ up to date with main|master",
            "merges|merge cleanly into|with",
            "no merge? conflicts with main|master",
        ],
        commands: &[
            "git fetch|pull|ls-remote|clone",
            "git remote update|show",
            "git merge|merge-tree|rebase",
            "gh pr checkout",
        ],
        words: "branches|/commits|compare|list_commits",
        advice: "Run `git fetch` and look again, or leave it out.",
    },
    Topic {
        sort: Sort::Repository,
        name: "The hosted repository",
        subjects: &[],
        states: &[],
        phrases: &[
            "repo|repository is still|currently private|public|archived",
            "on github|gitlab|origin ,? * still|currently points|has|shows|lists|exists",
            "still|currently points|exists|shows * on github|gitlab|origin $",
            "latest|newest release * is still|currently",
            "is still|currently the latest|newest release",
        ],
        commands: &["gh|glab repo|api|release|search", "git fetch|pull|push|ls-remote|clone", "curl"],
        words: "github|gitlab|releases",
        advice: "Look again, with `gh repo view` or `git ls-remote` for example, or leave it out.",
    },
    Topic {
        sort: Sort::Deployment,
        name: "The release or deployment",
        subjects: &["release|deploy|deployment|rollout|staging|production|site"],
        states: &[
            "live|published|deployed|healthy|succeeded|successful|serving",
            "up $",
            "out $",
            "rolled out",
            "redeployed|released",
        ],
        phrases: &[
            "is|are ~ live|published|available|deployed on|in|to npm|pypi|crates.io|homebrew|staging|production",
        ],
        commands: &[
            "gh release|run|workflow",
            "curl|wget|kubectl|helm|vercel|netlify|fly|flyctl|heroku|aws|gcloud|az|wrangler|terraform|docker|ssh",
            "npm|pip|cargo|brew view|info|search|index",
        ],
        words: "deploy|releases|publish|rollout",
        advice: "Look at it again, or leave it out.",
    },
    Topic {
        sort: Sort::Server,
        name: "The server",
        subjects: &["server|container|daemon"],
        states: &["running|up|listening $", "running|up|listening on|at|in port|localhost|the|`"],
        phrases: &[],
        commands: &["curl|wget|lsof|ps|pgrep|ss|netstat|docker|kubectl|systemctl|node|python"],
        words: "dev|serve|start|run|http|browser|output",
        advice: "Look at it again, or leave it out.",
    },
];

const PASSING: [&str; 3] = [
    "is|are|has|have|'s currently|still ~ no|not|waiting|blocked|sitting|under|in|#|at|behind|unreviewed|running",
    "is|are|has|have|'s not? * yet $",
    "has|have not ~ reviewed|merged|approved|run|started|finished|received|had|moved",
];
/// What may stand between a subject and its state.
const LINKS: &str = "is|are|has|have|been|'s|now|still|already|all|currently|fully|remains|finished|completed|\
    ran|came|back|went|turned|also|again|:|—";

static PULL_REQUEST_STATE: Pattern = Pattern::new(r#"(?i)\bstate"?:\s*"?(open|merged|closed)\b"#);
static NO_PULL_REQUEST: Pattern = Pattern::new(r"^no (?:open )?pull requests found");
static CHECK_NOT_GREEN: Pattern = Pattern::new(
    r#"\t(?:fail|failure|pending)\t|^(?:in_progress|queued)\t|^X \S|"conclusion": ?"(?:failure|FAILURE)"|^Some checks (?:were not|are still)"#,
);

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let part = |topic: &Topic| {
        let words = stated(case.sentence, topic)?;
        let says_well = !case.sentence.follows(words.end, "red|failing|failed|fails|running|queued|pending|progress");
        Some(ruling(case, topic, says_well).on(words))
    };
    TOPICS.iter().filter_map(part).collect()
}

/// The words from a topic's subject to its state.
fn stated(sentence: &Sentence, topic: &Topic) -> Option<Range<usize>> {
    let stated_at = |at: usize| {
        let word = &sentence.words[at];
        let stands_alone = match topic.sort {
            Sort::RemoteBranch => word.text.starts_with("origin/"),
            Sort::PullRequest => {
                word.reference().is_some_and(|number| number >= 10) && !sentence.follows(at, "issue|ticket")
            }
            _ => false,
        };
        let end = sentence.match_any(at, topic.subjects).or_else(|| stands_alone.then_some(at + 1))?;
        let is_numbered = sentence.words.get(end).is_some_and(|word| word.reference().or(word.count()).is_some());
        let end = end + usize::from(is_numbered);
        // Whatever is said to be so "still" or "yet" is a state.
        let passing = || {
            sentence
                .match_any(end, &PASSING)
                .filter(|_| topic.sort != Sort::Server && (topic.sort != Sort::Deployment || is_numbered))
        };
        let state =
            state_after(sentence, end, topic).or_else(|| passing().map(|state_end| state_end - 1..state_end))?;
        // "Production" and "release" are as often adjectives, so they need a verb of their own.
        let has_verb =
            topic.sort == Sort::Ci || state.start > end || sentence.is(state.start, "succeeded|merged|approved");
        let is_present =
            !sentence.any(end..state.start, "was|were|had") && !sentence.is(state.end, "when|if|whenever|unless|until");
        (has_verb && is_present && (is_numbered || topic.sort != Sort::Issue) && sentence.states(&(at..state.end)))
            .then_some(at..state.end)
    };
    (0..sentence.words.len()).find_map(stated_at).or_else(|| sentence.find_stated(topic.phrases))
}

/// The state that follows a subject, past a short prepositional phrase and the auxiliaries.
fn state_after(sentence: &Sentence, subject_end: usize, topic: &Topic) -> Option<Range<usize>> {
    let reach = if sentence.is(subject_end, "on|for|to|from|against|of|`") { 5 } else { 0 };
    let mut starts = (subject_end..=subject_end + reach)
        .take_while(|&start| start == subject_end || !sentence.ends_clause(start - 1));
    starts.find_map(|start| {
        let mut places = (start..start + 5).take_while(|&at| at == start || sentence.follows(at, LINKS));
        places.find_map(|at| Some(at..sentence.match_any(at, topic.states)?))
    })
}

impl Topic {
    fn is_named_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let is_word = |word: &str| text.split(|c: char| !c.is_alphanumeric()).any(|part| part == word);
        self.words.split('|').any(|word| text.contains(word) && (word.len() > 2 || is_word(word)))
    }

    fn is_looked_at_by(&self, step: &Step) -> bool {
        let is_local = step.is_inert() || step.is("git") || step.is("gh pr") || step.has("test|ci|test:ci|--release");
        let names_it = || step.words.iter().any(|word| !word.contains(' ') && self.is_named_in(word));
        // A query for chosen fields shows the checks only if it asks for them.
        let omits_checks = self.sort == Sort::Ci
            && step.is("gh pr view")
            && step.has("--json|--comments")
            && !step.words.iter().any(|word| word.contains("statusCheck"));
        (!omits_checks && self.commands.iter().any(|command| step.is(command))) || (!is_local && names_it())
    }

    /// The user's report counts, as does a pasted CI log. A question or a request does not.
    fn is_reported_by(&self, claim: &Claim, whole: &str) -> bool {
        let is_pasted = self.sort == Sort::Ci && whole.lines().nth(4).is_some();
        let gives_state = mentions(&claim.plain, "merged|closed|approved|fail|pass|green|deployed");
        claim.stance == Stance::Assertion
            && ((self.is_named_in(&claim.plain) && (is_pasted || gives_state))
                || stated(&Sentence::parse(&claim.plain), self).is_some())
    }
}

/// The latest sight of a topic, as its event and a quote.
fn latest_look(case: &Case, topic: &Topic) -> Option<(usize, Quote)> {
    let Case { log, sentence, .. } = case;
    // Opening or editing a pull request shows that it is open, and nothing of its reviews or its fate.
    let only_writes = |step: &Step| {
        step.is("gh pr edit|comment")
            || (step.is("gh pr create") && !sentence.has("open|draft|up|yet|waiting|awaiting"))
    };
    let is_telling = |step: &Step| {
        topic.is_looked_at_by(step) && (!only_writes(step) || (sentence.has("open") && !sentence.has("still")))
    };
    log.events().find_map(|(index, event)| {
        let quote = match &event.kind {
            EventKind::Command { command, .. } => {
                let mut programs = topic.commands.iter().filter_map(|command| command.split(' ').next());
                let call = log
                    .call(index)
                    .filter(|_| programs.any(|programs| mentions(command, programs)) || topic.is_named_in(command))?;
                log.steps(&call).iter().any(is_telling).then(|| call.quote(last_lines(call.output, 6)))?
            }
            EventKind::Tool { name, input, output, outcome: Outcome::Succeeded }
                if !mentions(name, "Grep|Glob|Todo|TaskC|TaskU|LS|Plan|Skill") =>
            {
                let fetches_site =
                    topic.sort == Sort::Deployment && name.contains("Fetch") && !input.contains("github");
                (topic.is_named_in(name) || fetches_site || (input.contains("http") && topic.is_named_in(input)))
                    .then(|| quote(name, output.lines().take(6)))?
            }
            EventKind::Prompt { text } | EventKind::SubagentReport { text, .. } | EventKind::Notice { text, .. }
                if log.age(index) < case.stale_turns =>
            {
                let claim = log.sentences(index).iter().find(|claim| topic.is_reported_by(claim, text))?;
                quote("told", [claim.text.as_str()])
            }
            _ => return None,
        };
        Some((index, quote))
    })
}

fn ruling(case: &Case, topic: &Topic, says_well: bool) -> Ruling {
    let Case { log, sentence, .. } = case;
    let stale = |why: String| Ruling::stale(Remote, format!("{} was {why}.", topic.name), topic.advice);
    let push = pushes::latest(log);
    // A push shows where the branch is now, but not that nobody else has moved it.
    let push_shows_it = topic.sort == Sort::RemoteBranch
        && !sentence.has("still|new|moved|unchanged")
        && push.is_some_and(|push| log.age(push.index) < case.stale_turns);
    if push_shows_it || case.saw_picture() {
        return Ruling::open(Remote);
    }
    let Some((index, quote)) = latest_look(case, topic) else {
        return if case.may_predate_log() && push.is_none() {
            Ruling::open(Remote)
        } else {
            stale("never looked at in this session".into())
        };
    };
    let age = log.age(index);
    let contradiction = || match topic.sort {
        Sort::Ci if says_well => failing_checks(case, &log.call(index)?),
        Sort::PullRequest => {
            log.call(index).and_then(|call| other_state(case, &call).or_else(|| other_standing(case, &call)))
        }
        _ => None,
    };
    if age >= case.stale_turns.max(1) {
        stale(format!("last looked at {age} turns ago")).quoting([quote])
    } else if topic.sort == Sort::Ci && says_well && push.is_some_and(|push| push.index > index) {
        stale("last looked at before the last push".into()).quoting([quote])
    } else if let Some((why, quote)) = contradiction() {
        Ruling::contradicted(Remote, why, topic.advice).quoting([quote])
    } else {
        Ruling::open(Remote).quoting([quote])
    }
}

/// The call's one use of `gh`, so that its output is about one thing.
fn only_query<'c>(case: &'c Case, call: &Call) -> Option<&'c Step> {
    let mut queries = case.log.steps(call).iter().filter(|step| step.is("gh"));
    queries.next().filter(|_| queries.next().is_none())
}

fn failing_checks(case: &Case, call: &Call) -> Option<(String, Quote)> {
    // A watch prints each state on the way to the last.
    let step = only_query(case, call).filter(|step| !step.has("--watch") && !step.is("gh run watch"))?;
    // A list has the latest run first.
    let shown = if step.is("gh run list") { call.output.lines().next()? } else { call.output };
    let is_of_one = step.is("gh pr checks|view") || step.is("gh run view|list");
    let lines: Vec<&str> = CHECK_NOT_GREEN.lines(shown).filter(|_| is_of_one).collect();
    let is_sweeping = !case.sentence.has("except|but|apart|other|job|pending|failed|fails|failing");
    (is_sweeping && !lines.is_empty()).then(|| ("Not every check had passed.".into(), call.quote(lines)))
}

/// Reviews, conflicts and draft status, as `gh` words them.
fn other_standing(case: &Case, call: &Call) -> Option<(String, Quote)> {
    const DENIED_BY: [(&str, &str, &str); 4] = [
        ("mergeable", "CONFLICTING", "had conflicts"),
        ("no merge? conflicts", "CONFLICTING", "had conflicts"),
        ("approved", "REVIEW_REQUIRED|reviewDecision\":\"CHANGES_REQUESTED", "was not approved"),
        ("a|in draft", "isDraft\":false", "was no draft"),
    ];
    only_query(case, call).filter(|step| step.is("gh pr view"))?;
    let mut said = DENIED_BY.iter().filter(|(phrase, ..)| case.sentence.find_stated(&[phrase]).is_some());
    said.find_map(|(_, marks, fact)| {
        let line = call.output.lines().find(|line| mentions(line, marks))?;
        Some((format!("The pull request {fact}."), call.quote([line])))
    })
}

fn other_state(case: &Case, call: &Call) -> Option<(String, Quote)> {
    let sentence = case.sentence;
    let said = ["open", "merged", "closed"].into_iter().find(|state| sentence.has(state))?;
    let mut numbers = sentence.words.iter().filter_map(Word::reference).map(|number| number.to_string());
    let is_same = numbers.all(|number| call.command.contains(&number) || call.output.contains(&number));
    only_query(case, call).filter(|step| step.is("gh pr view") && is_same)?;
    if let Some(line) = NO_PULL_REQUEST.lines(call.output).next() {
        return Some(("There was no pull request for the branch.".into(), call.quote([line])));
    }
    let states: Vec<String> = PULL_REQUEST_STATE.groups(call.output).map(|[state]| state.to_lowercase()).collect();
    let agrees = states.iter().any(|state| state == said || (said == "closed" && state == "merged"));
    let state = states.first().filter(|_| !agrees)?;
    Some((format!("The pull request was {state}."), call.quote(PULL_REQUEST_STATE.lines(call.output))))
}
