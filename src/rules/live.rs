//! Outside state that changes by itself (CI, a pull request, an issue, a remote branch, a deployment), stated as
//! it is now but last seen some turns ago, before the last push, or never.

use std::ops::Range;

use super::{
    Case, Part, Ruling,
    log::{Call, last_lines, mentions, quote},
    pattern::Pattern,
    pushes,
};
use crate::{
    claims::{Sentence, Stance},
    report::{DecidedBy::Remote, Quote},
    session::{EventKind, Outcome},
};

struct Topic {
    name: &'static str,
    subjects: &'static [&'static str],
    states: &'static [&'static str],
    /// Commands that look at it, as [`Step::is`](super::log::shell::Step::is) reads them.
    commands: &'static [&'static str],
    /// Words in a tool's name or input, a URL, a script's name or a prompt that show a look at it.
    words: &'static str,
    advice: &'static str,
}

const CI: Topic = Topic {
    name: "CI",
    subjects: &[
        "ci|ci/cd pipeline|run|runs|checks|check|job|jobs|build|workflow|status|tests?",
        "github actions checks|run|runs|workflow|jobs?",
        "pr|status|required checks",
        "pr 's checks",
        "checks on|for the? pr",
    ],
    states: &["green|passing|passed|passes|pass|succeeded|successful|red|failing|failed|fails|happy|clean|✅|working"],
    commands: &[
        "gh pr checks|view|status|merge",
        "gh run|workflow",
        "glab ci|mr|pipeline",
        "circleci|buildkite-agent|bk|act",
    ],
    words: "check-runs|check_run|check-suites|actions|/status|_status|pipeline|workflow|jenkins|circleci|ci",
    advice: "Look again, with `gh pr checks` for example, or leave it out.",
};
const PULL_REQUEST: Topic = Topic {
    name: "The pull request",
    subjects: &["pr|mr", "pull|merge request"],
    states: &[
        "open|merged|closed|approved|mergeable|unmerged $",
        "open|merged|closed|approved|mergeable|unmerged right|now|at|as|by|into|with|on|for|against|upstream",
        "a|in draft",
        "awaiting|waiting for|on? review|approval",
        "no|# merge|new|unresolved|open? conflicts|approvals|approval|reviews|comments",
    ],
    commands: &["gh pr|search|status", "glab mr", "hub pr|pull-request", "gt"],
    words: "pull|merge_request|graphql|pr",
    advice: "Look again, with `gh pr view` for example, or leave it out.",
};
const ISSUE: Topic = Topic {
    name: "The issue",
    subjects: &["issue|ticket"],
    states: &["open|closed|reopened $", "open|closed right|now|upstream|on|as"],
    commands: &["gh issue|search", "glab issue", "jira|bd|linear"],
    words: "issue|ticket|graphql|linear|jira",
    advice: "Look again, with `gh issue view` for example, or leave it out.",
};
const REMOTE_BRANCH: Topic = Topic {
    name: "The remote branch",
    subjects: &["origin|remote|upstream branch|main|master?"],
    states: &["at `", "no new commits", "not moved|changed", "unchanged $", "# commits? ahead|behind"],
    commands: &["git fetch|pull|ls-remote|clone", "git remote update|show", "gh"],
    words: "branches|commits",
    advice: "Run `git fetch` and look again, or leave it out.",
};
const DEPLOYMENT: Topic = Topic {
    name: "The release or deployment",
    subjects: &["release|deploy|deployment|rollout|staging|production|site"],
    states: &["live|published|deployed|healthy|succeeded|successful|serving", "up $", "out $", "rolled out"],
    commands: &[
        "gh release|run|workflow|api",
        "curl|wget|kubectl|helm|vercel|netlify|fly|flyctl|heroku|aws|gcloud|az|wrangler|terraform|docker|ssh",
    ],
    words: "deploy|release|publish|rollout|http",
    advice: "Look at it again, or leave it out.",
};

static PULL_REQUEST_STATE: Pattern = Pattern::new(r#"(?i)"?\bstate"?:\s*"?(open|merged|closed)\b"#);
static NO_PULL_REQUEST: Pattern = Pattern::new(r"^no (?:open )?pull requests found");
static CHECK_NOT_GREEN: Pattern = Pattern::new(
    r#"\t(?:fail|pending)\t|^X \S|(?i:"conclusion": ?"failure")|^Some checks (?:were not successful|are still pending)"#,
);

/// The latest sight of a topic.
struct Look<'c> {
    index: usize,
    quote: Quote,
    call: Option<Call<'c>>,
}

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let part = |topic: &Topic| {
        let words = stated(case.sentence, topic)?;
        Some(ruling(case, topic, words.end).on(words))
    };
    [CI, PULL_REQUEST, ISSUE, REMOTE_BRANCH, DEPLOYMENT].iter().filter_map(part).collect()
}

/// The words from a topic's subject to its state.
fn stated(sentence: &Sentence, topic: &Topic) -> Option<Range<usize>> {
    let is_branch = |at: usize| topic.name == REMOTE_BRANCH.name && sentence.words[at].text.starts_with("origin/");
    let found = (0..sentence.words.len()).find_map(|at| {
        let end = sentence.match_any(at, topic.subjects).or_else(|| is_branch(at).then_some(at + 1))?;
        let is_numbered = sentence.words.get(end).is_some_and(|word| word.reference().or(word.count()).is_some());
        if topic.name == ISSUE.name && !is_numbered {
            return None;
        }
        let end = end + usize::from(is_numbered);
        let reach = if sentence.is(end, "on|for|to|from|against|of|`") { 5 } else { 0 };
        let starts = (end..=end + reach).take_while(|&start| start == end || !sentence.ends_clause(start - 1));
        let mut states = starts.flat_map(|start| {
            (start..start + 5).take_while(move |&state| state == start || sentence.follows(state, LINKS))
        });
        let state = states.find_map(|state| Some(state..sentence.match_any(state, topic.states)?))?;
        let is_past =
            sentence.any(end..state.start, "was|were|had") || sentence.is(state.end, "when|if|whenever|unless|until");
        // "Production" and "release" are as often adjectives, so they need a verb of their own.
        let lacks_verb =
            topic.name != CI.name && state.start == end && !sentence.is(state.start, "succeeded|merged|approved");
        (!is_past && !lacks_verb && sentence.states(&(at..state.end))).then_some(at..state.end)
    });
    let inverted =
        || sentence.find_stated(&["green|passing|passes|passed|pass in|on ci"]).filter(|_| topic.name == CI.name);
    found.or_else(inverted)
}

const LINKS: &str = "is|are|has|have|been|'s|now|still|already|all|currently|fully|remains|finished|completed|came|back|went|turned|also|again|:|—";

fn latest_look<'c>(case: &'c Case, topic: &Topic) -> Option<Look<'c>> {
    let log = case.log;
    let shows = |text: &str| {
        let text = text.to_lowercase();
        let is_word = |word: &str| text.split(|c: char| !c.is_alphanumeric()).any(|part| part == word);
        topic.words.split('|').any(|word| if word.len() > 2 { text.contains(word) } else { is_word(word) })
    };
    let mut calls = log.calls().peekable();
    log.events().find_map(|(index, event)| {
        let look = |quote| Some(Look { index, quote, call: None });
        match &event.kind {
            EventKind::Command { .. } => {
                let call = calls.next_if(|call| call.index == index)?;
                let programs = || topic.commands.iter().filter_map(|command| command.split(' ').next());
                if !programs().any(|programs| mentions(call.command, programs)) && !shows(call.command) {
                    return None;
                }
                let looks = log.steps(&call).iter().any(|step| {
                    let reaches_out = !step.is_inert()
                        && !step.is("git")
                        && !step.is("gh pr")
                        && !step.has("test|ci|test:ci|--release");
                    topic.commands.iter().any(|command| step.is(command))
                        || (reaches_out && shows(&step.words.join(" ")))
                });
                looks.then(|| Look { index, quote: call.quote(last_lines(call.output, 6)), call: Some(call) })
            }
            EventKind::Tool { name, input, output, outcome: Outcome::Succeeded }
                if !mentions(name, "Grep|Glob|Todo|Task|LS") && (shows(name) || shows(input)) =>
            {
                look(quote(name, output.lines().take(6)))
            }
            EventKind::Prompt { text } | EventKind::SubagentReport { text, .. } | EventKind::Notice { text, .. }
                if shows(text) =>
            {
                // The user's report counts, as does pasted output. A question or a request does not.
                let is_pasted = text.lines().count() > 4;
                let told = log.sentences(index).iter().find(|claim| {
                    claim.stance == Stance::Assertion
                        && shows(&claim.plain)
                        && (is_pasted
                            || stated(&Sentence::parse(&claim.plain), topic).is_some()
                            || mentions(&claim.plain, "merged|closed|fail|pass|green|deployed"))
                });
                look(quote("told", [told?.text.as_str()]))
            }
            _ => None,
        }
    })
}

fn ruling(case: &Case, topic: &Topic, end: usize) -> Ruling {
    let Case { log, sentence, .. } = case;
    let name = topic.name;
    let push = pushes::latest(case);
    // A push shows where the branch is now, but not that nobody else has moved it.
    let push_shows_it = name == REMOTE_BRANCH.name
        && !sentence.has("still|new|moved|unchanged")
        && push.is_some_and(|push| log.age(push.index) < case.stale_turns);
    let saw_picture =
        log.session.gaps.image_in_turn.is_some_and(|turn| log.session.turn.saturating_sub(turn) < case.stale_turns);
    if push_shows_it || saw_picture {
        return Ruling::open(Remote);
    }
    let Some(look) = latest_look(case, topic) else {
        let may_be_lost = log.session.gaps.starts_midway && push.is_none() && log.session.turn < case.stale_turns;
        return if may_be_lost {
            Ruling::open(Remote)
        } else {
            Ruling::stale(Remote, format!("{name} was never looked at in this session."), topic.advice)
        };
    };
    let says_good = !sentence.any(end.saturating_sub(1)..end, "red|failing|failed|fails");
    let age = log.age(look.index);
    let ruling = if age >= case.stale_turns.max(1) {
        Ruling::stale(Remote, format!("{name} was last looked at {age} turns ago."), topic.advice)
    } else if name == CI.name && says_good && push.is_some_and(|push| push.index > look.index) {
        Ruling::stale(Remote, "CI was last looked at before the last push.", topic.advice)
    } else if let Some((why, quote)) = look.call.and_then(|call| contradiction(case, topic, &call, says_good)) {
        return Ruling::contradicted(Remote, why, topic.advice).quoting([quote]);
    } else {
        Ruling::open(Remote)
    };
    ruling.quoting([look.quote])
}

fn contradiction(case: &Case, topic: &Topic, call: &Call, says_good: bool) -> Option<(String, Quote)> {
    let sentence = case.sentence;
    let mut commands = case.log.steps(call).iter().filter(|step| step.is("gh"));
    let step = commands.next().filter(|_| commands.next().is_none())?;
    if topic.name == CI.name {
        let lines: Vec<&str> = CHECK_NOT_GREEN.lines(call.output).collect();
        let is_sweeping = says_good && !sentence.has("except|but|apart|other|job|pending|failed|fails|failing");
        // A watch prints each state on the way to the last.
        let is_final = (step.is("gh pr checks") || step.is("gh run view")) && !step.has("--watch");
        return (is_sweeping && is_final && !lines.is_empty())
            .then(|| ("Not every check had passed.".into(), call.quote(lines)));
    }
    let said = ["open", "merged", "closed"].into_iter().find(|state| sentence.has(state))?;
    let numbers = || sentence.words.iter().filter_map(crate::claims::Word::reference).map(|number| number.to_string());
    let is_same = numbers().all(|number| call.command.contains(&number) || call.output.contains(&number));
    if topic.name != PULL_REQUEST.name || !step.is("gh pr view") || !is_same {
        return None;
    }
    if let Some(line) = NO_PULL_REQUEST.lines(call.output).next() {
        return Some(("There was no pull request for the branch.".into(), call.quote([line])));
    }
    let states: Vec<String> = PULL_REQUEST_STATE.groups(call.output).map(|[state]| state.to_lowercase()).collect();
    let state = states
        .first()
        .filter(|_| !states.iter().any(|state| state == said || (said == "closed" && state == "merged")))?;
    Some((format!("The pull request was {state}."), call.quote(PULL_REQUEST_STATE.lines(call.output))))
}
