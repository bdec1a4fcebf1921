//! Outside state that changes by itself (CI, a pull request, an issue, a remote branch, a deployment), stated as
//! it is now but last seen some turns ago, before the last push, or never.

use std::ops::Range;

use super::{
    Case, Part, Ruling,
    log::{Call, Log, last_lines, mentions, quote, shell::Step, texts},
    pushes,
    topics::{Sort, TOPICS, Topic},
};
use crate::{
    claims::{Claim, Sentence, Stance, Word},
    pattern::Pattern,
    report::{DecidedBy::Remote, Quote},
    session::{EventKind, Outcome},
};

const POLLED_JOBS_CONSIDERED: usize = 20;

const PASSING: [&str; 3] = [
    "is|are|has|have|'s currently|still ~ no|not|waiting|blocked|sitting|under|in|#|at|behind|unreviewed|running",
    "is|are|has|have|'s not? * yet $",
    "has|have not ~ reviewed|merged|approved|run|started|finished|received|had|moved",
];
const HABITS: [&str; 2] = [
    "* when|if|whenever|unless|until|once|automatically",
    "on any|every|each push|commit|change|pr|error|warning|lint|failure",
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
        let words = stated(case.sentence, topic).filter(|words| !needs_no_look(case, topic, words))?;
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
        let is_numbered = sentence.words.get(end).is_some_and(|word| word.reference().or(word.count).is_some());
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
        let is_present = !sentence.any(end..state.start, "was|were|had");
        (has_verb && is_present && (is_numbered || topic.sort != Sort::Issue) && sentence.states(&(at..state.end)))
            .then_some(at..state.end)
    };
    let found = (0..sentence.words.len()).find_map(stated_at).or_else(|| sentence.find_stated(topic.phrases))?;
    // "CI passes `--release` to cargo" and "CI fails on any warning" tell how it works, not how it stands.
    let takes_object =
        sentence.follows(found.end, "pass|passes|fails") && sentence.is(found.end, "`|the|a|an|its|them");
    let is_of_all = found.start == 1 && sentence.match_at(0, "releases|builds|packages|images|changes are").is_some();
    let is_habit = is_of_all || sentence.match_any(found.end, &HABITS).is_some();
    (!takes_object && !is_habit).then_some(found)
}

/// "CI is running now" just after a push, "the PR is not open yet" when the agent opened none, and "#41 is merged"
/// when git's log says so.
fn needs_no_look(case: &Case, topic: &Topic, words: &Range<usize>) -> bool {
    let Case { sentence, log, .. } = case;
    match topic.sort {
        Sort::Ci => {
            let is_early = sentence.follows(words.end, "running|queued|pending|progress")
                || sentence.has("not run|started|finished|reported yet");
            is_early && !sentence.has("still") && pushes::latest(log).is_some_and(|push| log.age(push.index) == 0)
        }
        Sort::PullRequest => {
            let has_none = sentence.has("no pr") || sentence.has("pr|request ~ not ~ open|opened|created|up");
            let is_in_history = |number: u64| log.shows_verbatim(&format!("Merge pull request #{number} "));
            let was_merged = sentence.follows(words.end, "merged")
                && sentence.words.iter().filter_map(Word::reference).any(is_in_history);
            was_merged || (has_none && log.invocations("gh pr").next().is_none())
        }
        _ => false,
    }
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
    fn is_reported_by(&self, claim: &Claim, is_pasted: bool) -> bool {
        let gives_state = mentions(&claim.plain, "merged|closed|approved|fail|pass|green|deployed");
        claim.stance == Stance::Assertion
            && ((self.is_named_in(&claim.plain) && (gives_state || (is_pasted && self.sort == Sort::Ci)))
                || stated(&Sentence::parse(&claim.plain), self).is_some())
    }
}

/// Which commands that only write to a pull request count as a look at it. They show that it is open, and nothing of
/// its reviews or its fate.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TellingWrites {
    None,
    Opening,
    All,
}

/// The latest sight of a topic, as its event and a quote.
fn latest_look(case: &Case, topic: &Topic) -> Option<(usize, Quote)> {
    let Case { log, sentence, .. } = case;
    let writes = if sentence.has("open") && !sentence.has("still") {
        TellingWrites::All
    } else if sentence.has("open|draft|up|yet|waiting|awaiting") {
        TellingWrites::Opening
    } else {
        TellingWrites::None
    };
    let mut looks =
        log.search((topic, writes), |log, index, (topic, writes)| look(log, index, topic, writes).is_some());
    // A command in the background may have been polled long after it started.
    let polled = log.session.later_news.keys().copied().rev().take(POLLED_JOBS_CONSIDERED);
    let seen =
        looks.next().into_iter().chain(polled).filter_map(|index| Some((index, look(log, index, topic, writes)?)));
    let seen = seen.max_by_key(|(index, _)| recency(log, *index));
    let reports = log.search((), |log, index, ()| {
        matches!(log.event(index), EventKind::Prompt { .. } | EventKind::SubagentReport { .. })
    });
    let is_news = |index: &usize| {
        log.age(*index) < case.stale_turns
            && seen.as_ref().is_none_or(|seen| recency(log, *index) > recency(log, seen.0))
    };
    let told = reports.take_while(is_news).find_map(|index| {
        let is_pasted = texts(log.event(index)).iter().any(|text| text.lines().nth(4).is_some());
        let claim = log.sentences(index).iter().find(|claim| topic.is_reported_by(claim, is_pasted))?;
        Some((index, quote("told", [claim.text.as_str()])))
    });
    told.or(seen)
}

/// Sorts events by when they were last heard of.
fn recency(log: &Log, index: usize) -> (u32, usize) {
    (log.session.last_heard(index), index)
}

/// What a command or a tool showed of a topic, if it looked at it.
fn look(log: &Log, index: usize, topic: &Topic, writes: TellingWrites) -> Option<Quote> {
    if let EventKind::Tool { name, input, output, outcome: Outcome::Succeeded } = log.event(index) {
        let fetches_site = topic.sort == Sort::Deployment && name.contains("Fetch") && !input.contains("github");
        let looks = !mentions(name, "Grep|Glob|Todo|TaskC|TaskU|LS|Plan|Skill")
            && (topic.is_named_in(name) || fetches_site || (input.contains("http") && topic.is_named_in(input)));
        return looks.then(|| quote(name, output.lines().take(6)));
    }
    let mut programs = topic.commands.iter().filter_map(|command| command.split(' ').next());
    let call = log
        .call(index)
        .filter(|call| programs.any(|programs| mentions(call.command, programs)) || topic.is_named_in(call.command))?;
    let is_telling = |step: &Step| match writes {
        TellingWrites::None => !step.is("gh pr edit|comment|create"),
        TellingWrites::Opening => !step.is("gh pr edit|comment"),
        TellingWrites::All => true,
    };
    let looks = log.steps(&call).iter().any(|step| topic.is_looked_at_by(step) && is_telling(step));
    looks.then(|| call.quote(last_lines(call.output, 6)))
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
    let age = log.session.turn.saturating_sub(log.session.last_heard(index));
    let contradiction = || match topic.sort {
        Sort::Ci if says_well => failing_checks(case, &log.call(index)?),
        Sort::PullRequest => {
            log.call(index).and_then(|call| other_state(case, &call).or_else(|| other_standing(case, &call)))
        }
        _ => None,
    };
    if age >= case.stale_turns.max(1) {
        stale(format!("last looked at {age} turns ago")).quoting([quote])
    } else if topic.sort == Sort::Ci
        && says_well
        && push.is_some_and(|push| recency(log, push.index) > recency(log, index))
    {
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
