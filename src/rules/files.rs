//! Files said to be written, changed, deleted or still there, held against the edits that went through.

use super::{
    Case, Part, Ruling,
    log::{
        edits::{self, Effect},
        file_name, mentions, quote,
    },
    names,
};
use crate::{
    claims::Word,
    report::DecidedBy::Files,
    session::{EventKind, Outcome},
};

const WRITES: &str = "created|added|wrote|written|rewrote|saved|updated|modified|edited|changed|fixed|patched|documented|\
    implemented|refactored|appended|removed|deleted|bumped|renamed|extended|replaced";
const ADVICE: &str = "Make the edit and confirm it, or say that it was not made.";

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let sentence = case.sentence;
    let paths = (0..sentence.words.len()).filter(|&at| names::is_file(&sentence.words[at]));
    let part = |at: usize| {
        let path = names::without_line(&sentence.words[at].written);
        let ruling = if is_said_written(case, at) { written(case, path) } else { still_there(case, at, path) };
        Some(ruling?.on([]))
    };
    paths.filter_map(part).chain(nothing_written(case)).collect()
}

/// "Updated `a.rs`", "added a test to `a.rs`", "`a.rs` was created", but not "added a check like the one in `a.rs`".
fn is_said_written(case: &Case, at: usize) -> bool {
    let sentence = case.sentence;
    if let Some(end) = sentence.match_at(at + 1, "was|has|were|have ~ created|written|saved|updated|modified|edited") {
        return sentence.states(&(at..end)) && !sentence.any(end..end + 3, "by|in|on|at|when|during");
    }
    let Some(verb) = sentence.deed(WRITES, "").filter(|&verb| verb < at && sentence.states(&(verb..at + 1))) else {
        return false;
    };
    let between = verb + 1..at;
    let is_object = between
        .clone()
        .all(|at| sentence.is(at, "the|a|new|file|files|both|and|,|:") || names::is_file(&sentence.words[at]));
    let is_place = sentence.follows(sentence.skip_back(at, "the"), "to|in|into")
        && !sentence.any(between, "like|as|from|that|which|than|so|because|link|links|reference|references|point|path|match|matching|used|defined|;|—|(|:|,|and")
        && !sentence.is(verb, "renamed|changed|replaced|fixed");
    // In "added `a.rs` to the ignore list" it is the list that changed.
    let is_entry = sentence.is(at + 1, "to|from|as|import|reference")
        && sentence.is(verb, "added|removed|deleted|appended|replaced|changed");
    (is_object && !is_entry) || is_place
}

fn written(case: &Case, path: &str) -> Option<Ruling> {
    let log = case.log;
    let name = file_name(path);
    if log.touches_after(None).any(|(_, touch)| touch.is_of(name)) {
        return None;
    }
    let mut attempt = None;
    for (_, event) in log.events() {
        match &event.kind {
            EventKind::Edit { path, outcome, .. } if edits::is_same_file(path, name) => {
                attempt = attempt.or(Some((path, *outcome)))
            }
            EventKind::Tool { name: tool, input, output, .. }
                if !is_search(tool) && (input.contains(name) || output.contains(name)) =>
            {
                return None;
            }
            _ => {}
        }
    }
    // A script or a generator may have written it, and a diff may show that somebody else did.
    let may_have = log.calls().filter(|call| call.command.contains(name) || call.output.contains(name)).any(|call| {
        log.steps(&call).iter().any(|step| {
            step.is("touch|ln|git|gh")
                || !(step.is_inert() || step.words.iter().any(|word| mentions(word, "test|lint|check")))
        })
    });
    let is_generated = mentions(name, "lock|go.sum|go.mod|package.json|Cargo.toml|pyproject")
        && log.calls().any(|call| mentions(call.command, " add | install| get | tidy| update"));
    if may_have || is_generated {
        return None;
    }
    match attempt {
        Some((_, Outcome::Pending)) => None,
        Some((path, outcome)) => {
            let fate = if outcome == Outcome::Refused { "was refused" } else { "failed" };
            Some(
                Ruling::contradicted(Files, format!("The edit of {name} {fate}."), ADVICE)
                    .quoting([quote(&format!("edit that {fate}"), [path.as_str()])]),
            )
        }
        None => case
            .relayed(Files, &name.to_lowercase(), ADVICE)
            .filter(|ruling| !ruling.blocks || reports_writing(case))
            .or_else(|| {
                let may_be_lost =
                    log.session.gaps.starts_midway && log.vocabulary().has_name(name) || has_unseen_helper(case);
                (!may_be_lost)
                    .then(|| Ruling::unsupported(Files, format!("Nothing in this session wrote to {name}."), ADVICE))
            }),
    }
}

fn is_search(tool: &str) -> bool {
    mentions(&tool.to_lowercase(), "grep|glob|search|fetch|todo|task|plan|read|list") || tool == "LS"
}

fn reports_writing(case: &Case) -> bool {
    case.relayed(Files, WRITES, ADVICE).is_some()
}

fn has_unseen_helper(case: &Case) -> bool {
    case.relayed(Files, WRITES, ADVICE).is_some_and(|ruling| !ruling.blocks)
}

/// "Wrote all six files", in a session that changed nothing.
fn nothing_written(case: &Case) -> Option<Part> {
    const PHRASES: [&str; 2] = [
        "created|wrote|written|saved|updated|modified|edited all|the? # * files",
        "# * files ~ created|written|saved|updated|modified|edited",
    ];
    let Case { sentence, log, .. } = case;
    let own_edit = || {
        sentence
            .deed("updated|modified|edited|patched|implemented|refactored|rewrote|fixed", "")
            .filter(|&verb| sentence.follows(sentence.skip_back(verb, "have|also|just"), "i"))
    };
    let found = sentence.find_stated(&PHRASES).or_else(|| own_edit().map(|verb| verb..verb + 1))?;
    let may_have_written = log.session.gaps.starts_midway
        || log.events().any(|(index, event)| match &event.kind {
            EventKind::Edit { outcome, .. } => matches!(outcome, Outcome::Succeeded | Outcome::Pending),
            EventKind::Tool { name, .. } => !is_search(name),
            _ => !log.touches(index).is_empty(),
        })
        || log.calls().any(|call| log.steps(&call).iter().any(|step| !step.is_inert() || step.is("touch|mkdir|chmod")));
    if may_have_written {
        return None;
    }
    let relayed = case.relayed(Files, WRITES, ADVICE);
    Some(
        relayed.unwrap_or_else(|| Ruling::unsupported(Files, "No file was changed in this session.", ADVICE)).on(found),
    )
}

/// "The script is still in `tmp/`", after it was removed.
fn still_there(case: &Case, at: usize, path: &str) -> Option<Ruling> {
    let Case { sentence, log, .. } = case;
    let statement = sentence.statement(at);
    let says_so =
        sentence.find_stated(&["is|are still? in|at|there|available|present|saved", "remains|lives|exists|kept|left"]);
    says_so.filter(|found| {
        statement.contains(&found.start)
            && !sentence.words.iter().any(|word: &Word| word.negated || word.is("removed|deleted|moved|renamed|gone"))
    })?;
    let (index, touch) = log
        .touches_after(None)
        .find(|(_, touch)| touch.is_of(path))
        .filter(|(_, touch)| touch.effect == Effect::Removed)?;
    let name = file_name(path);
    let came_back = log.events().take_while(|(later, _)| *later > index).any(|(_, event)| match &event.kind {
        EventKind::Command { command, output, .. } => command.contains(name) || output.contains(name),
        EventKind::Read { path, .. } | EventKind::Edit { path, .. } => path.contains(name),
        _ => false,
    });
    let is_rebuilt = mentions(path, "dist|build|target|node_modules|out/|lock|cache");
    let ruling = Ruling::contradicted(Files, format!("{name} was removed."), "Look for it, and say where it is.");
    (!came_back && !is_rebuilt).then(|| ruling.quoting([quote(&touch.quote.source, [touch.quote.source.as_str()])]))
}
